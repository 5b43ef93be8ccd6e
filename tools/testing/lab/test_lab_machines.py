# SPDX-License-Identifier: GPL-2.0
"""What the lab offers to tests."""

import os
import re
import time

import pytest
from faults import one_card
from helpers import labs, pci_address
from tavorlab import LabError, Timeout, base

pytestmark = pytest.mark.lab(nodes=1, driver="none", cards=2, card="id=6278",
                             cpus=2)


def test_streams_and_status(node):
    data = os.urandom(1 << 18).hex()
    result = node.run("cat; echo oops >&2; exit 4", check=False,
                      stdin=data.encode())
    assert (result.status, result.stderr) == (4, "oops\n")
    assert result.stdout == data
    with pytest.raises(LabError, match="status 1"):
        node.run("false")


def test_command_that_overruns_is_killed(node):
    with pytest.raises(Timeout):
        node.run("sleep 777 | cat", timeout=0.5)
    node.wait_until("! pgrep -x sleep", 10)


def test_waiting_ends_with_the_condition_or_the_time(node):
    node.start("sleep 0.3; touch '/tmp/it has come'")
    node.wait_until("test -e '/tmp/it has come' || exit 1")
    node.run("rm '/tmp/it has come'")
    with pytest.raises(Timeout, match="waiting for 'false' on node 1"):
        node.wait_until("false", 0.5)


def test_every_module_of_a_stock_kernel_is_found(node):
    def names(index):
        return {line.split("/")[-1] for line in re.findall(
            r"^(\S+?)\.ko", index, re.MULTILINE)}

    kernel = base.kernel(node.config.kernel)
    if kernel.name == "debug":
        pytest.skip("the debug kernel has few modules")
    index = f"{kernel.modules}/modules.dep"
    stock = names((kernel.root / index[1:]).read_text())
    assert len(stock) > 1000
    assert stock < names(node.out(f"cat {index}"))
    node.run("modprobe -a bonding nfs tun && ip tuntap add mode tun && "
             "grep -w nfs /proc/filesystems && ip link add type bond")


def test_guest_clock_keeps_the_hosts_pace(node):
    """Each reading of the guest's clock lies between two of the host's."""
    def read():
        return (time.monotonic(), float(node.out("cut -d' ' -f1 /proc/uptime")),
                time.monotonic())

    first = read()
    node.run("sleep 1")
    last = read()
    assert last[0] - first[2] - 0.03 < last[1] - first[1] < \
        last[2] - first[0] + 0.03


def test_labctl_stats_change_nothing(node):
    first, second = node.out("labctl stats"), node.out("labctl stats")
    assert first == second
    counters = {name: int(value)
                for name, value in map(str.split, first.splitlines())}
    assert counters == node.stats()
    assert counters.keys() >= {"commands", "mmio_reads", "mmio_writes",
                               "ddr_writes", "interrupts", "violations",
                               "objects"}


@pytest.mark.parametrize("words, message", [
    ("", "usage"), ("cable 1", "usage"), ("--card", "usage"),
    ("--card 2 stats", "no card 2"), ("--card x stats", "cannot understand"),
    ("fault gremlins", "gremlins"), ("cable 3 pull", "labctl: ")])
def test_labctl_refuses(node, words, message):
    result = node.run(f"labctl {words}", check=False)
    assert result.status and message in result.stderr


@pytest.mark.spoils
def test_card_is_unplugged_and_plugged(node):
    first, second = pci_address(node, 0), pci_address(node, 1)
    node.unplug(0)
    assert pci_address(node, 0) == second
    node.plug(0)
    node.wait_until(f"test -e /sys/bus/pci/devices/{first}")


@pytest.mark.parametrize("steady, moving", [(0, 1), (1, 0)])
@pytest.mark.long
def test_reads_reach_their_card_while_the_map_changes(node, steady, moving):
    assert int(node.out(f"moving-map {pci_address(node, steady)} "
                        f"{pci_address(node, moving)}")) == 0


def test_patched_code_does_not_trap(node):
    """Without the lab's correction, QEMU traps in about one round of 15."""
    assert int(node.out("patched-code")) == 0


@pytest.mark.long
@pytest.mark.lab(cards=0, cpus=1, ram=True)
@labs(usual=dict(), latest=dict(kernel="latest"))
def test_suspend_from_ram(node):
    node.suspend()
    assert "Waking up from system sleep state S3" in node.dmesg()


@one_card
@pytest.mark.lab(cards=1, cpus=1, card="", driver="tavor")
def test_debug_kernel_has_its_checks(node):
    node.run("grep -qw kasan_report /proc/kallsyms")
    node.run("cd /sys/kernel/debug && ls kmemleak dma-api/dump failslab "
             "gcov/reset /proc/lockdep_stats /proc/self/fail-nth && "
             "grep -q 'debug_locks: *1' /proc/lockdep_stats && "
             "grep -qx N dma-api/disabled")
