# SPDX-License-Identifier: GPL-2.0
"""'make demo', as a newcomer runs it."""

import re
import subprocess

import pytest
from helpers import copy_checkout, in_root
from tavorlab import Config, base, machine


def make_demo(clone, *variables):
    result = subprocess.run(["make", "demo", *variables], cwd=clone, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout
    for expected in ("modprobe ib_tavor", "CA type: MT23108", "State: Active",
                     "PORT_ACTIVE", "64 bytes from 192.0.2.2"):
        assert expected in result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def warm_demo(tmp_path_factory):
    """The clone that the demo ran in, and its output."""
    machine.images(Config(minimal=True))
    clone = copy_checkout(tmp_path_factory.mktemp("clone"))
    return clone, make_demo(clone, "ARGS=--pcap demo.pcap")


def test_second_clone_reuses_the_cache(warm_demo):
    assert "lab: building" not in warm_demo[1]


def test_tshark_decodes_the_capture(warm_demo):
    def packets(display_filter):
        return in_root("tshark", "-r", "/mnt/share/demo.pcap", "-Y",
                       display_filter, share=warm_demo[0]).stdout.splitlines()

    assert packets("_ws.malformed || _ws.expert.severity == error || "
                   "!infiniband") == []
    summary = "\n".join(packets("infiniband"))
    for expected in ("SubnSet(PortInfo)", "SubnAdmSet(MCMemberRecord)", "ARP",
                     "Echo (ping) request", "Echo (ping) reply"):
        assert expected in summary


def test_arguments_for_pytest_do_not_reach_a_make_in_a_test():
    output = subprocess.check_output(
        ["make", "-s", "test", "PYTEST=sh -c 'make -sn demo' --", "ARGS=-x"],
        cwd=base.CHECKOUT, text=True)
    assert output.split() == ["tools/lab/demo"]


@pytest.mark.long
def test_demo_with_an_empty_cache(tmp_path):
    output = make_demo(copy_checkout(tmp_path / "clone"),
                       f"TAVOR_LAB_CACHE={tmp_path / 'cache'}")
    assert re.findall("^lab: building (.*)", output, re.MULTILINE) == [
        "the Debian root", "the base layer", "the driver", "QEMU", "the model",
        "the boot files", "the guest agent"]
