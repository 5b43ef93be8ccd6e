# SPDX-License-Identifier: GPL-2.0
"""What the tests of faults share: their machines, and the card under test."""

import contextlib
import functools
import json
import re
import time

import pytest
from card_memory import tables
from helpers import directions, pci_address
from tavorlab import wait_for
from verb_steps import LIFE, SET_UP, TEAR_DOWN, Process

DRIVER = "/sys/bus/pci/drivers/ib_tavor"
PARAMETERS = "/sys/module/ib_tavor/parameters"
# The driver's promises: to notice a failure, to be back, and to be removed
NOTICE_SECONDS = 2
RETURN_SECONDS = 5
LEAVE_SECONDS = 5
PORT_ACTIVE = 4
#: For the kernel's command line. Tests fail one card many times a minute.
NO_BACK_OFF = "ib_tavor.relapse_ms=0"
FAST_REG = "ib_tavor.fast_reg=1"
#: Lets a device change its namespace.
OWN_NAMESPACES = "ib_core.netns_mode=0"

# Tests on these machines need not restore the subnet: a test that needs one
# calls Card.activate().
# quick_card is the card on which 'make test' runs a test marked every_card.
one_card = pytest.mark.lab(kernel="debug", nodes=1, memory=768,
                           append=f"{OWN_NAMESPACES} {NO_BACK_OFF}")
# After a bus reset Linux waits for the link of a port faster than 2.5 GT/s, and
# QEMU's stays down. Only native hot-plug notices a surprise removal.
two_express_cards = pytest.mark.lab(
    kernel="debug", nodes=1, memory=768, cards=2, card="id=6278", ram=True,
    quick_card="6274", append=NO_BACK_OFF,
    qemu="-global pcie-root-port.x-speed=2_5 "
    "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off")
two_cpus = pytest.mark.lab(kernel="debug", nodes=1, memory=768, cpus=2,
                           iommu=True, quick_card="6282",
                           append=f"{OWN_NAMESPACES} {NO_BACK_OFF} {FAST_REG}")
#: For tests of what only mem-free cards have. They share a boot with two_cpus.
mem_free = pytest.mark.lab(**two_cpus.kwargs, card="id=6282")
#: The model notices a page that is freed too early once it has been zeroed.
sinai = pytest.mark.lab(nodes=1, card="id=6274", append="init_on_free=1")
two_nodes = pytest.mark.lab(kernel="debug", append=NO_BACK_OFF)


def on_stock(machines):
    return pytest.mark.lab(**machines.kwargs | {"kernel": "6.12"})


def timed(machines, *debug_marks):
    """Run a test on these debug machines, and in the long run on stock ones.

    Only a stock kernel is held to the exact time limits.
    """
    kernels = pytest.mark.parametrize("lab", [
        pytest.param("debug", marks=[pytest.mark.debug_only, *debug_marks]),
        pytest.param("stock", marks=[on_stock(machines), pytest.mark.long])],
        indirect=True)
    return lambda test: kernels(machines(test))


class Card:
    """One of a node's cards, as the model, the driver and devlink see it."""

    def __init__(self, node, index=0, address=None):
        self.node, self.index = node, index
        self.address = address or pci_address(node, index)
        self.kind = node.kind(index)
        #: The command that starts its firmware
        self.start_command = "RUN_FW" if self.kind.mem_free else "SYS_EN"
        self.path = f"/sys/bus/pci/devices/{self.address}"
        self.devlink = f"pci/{self.address}"
        self.unbinding = f"echo {self.address} >{DRIVER}/unbind"
        self.binding = f"echo {self.address} >{DRIVER}/bind"

    def fault(self, fault):
        self.node.fault(fault, self.index)

    def stats(self):
        return self.node.stats(self.index)

    def name(self):
        """The RDMA device's name, or "" if there is none."""
        return self.node.out(f"shopt -s nullglob; cd {self.path}; "
                             "set -- infiniband/*; echo ${1#*/}")

    def above(self):
        """The address of the bridge or the port that the card is behind."""
        return self.node.out(f"basename $(dirname $(realpath {self.path}))")

    def counter(self, name):
        return int(self.node.out(
            f"echo $(<{self.path}/infiniband/*/hw_counters/{name})"))

    def unbind(self):
        self.node.run(self.unbinding)

    def bind(self):
        self.node.run(self.binding)

    def reporter(self, command):
        return json.loads(self.node.out(
            f"devlink -j health {command} {self.devlink} reporter fw_fatal"))

    def health(self):
        return self.reporter("show")["health"][self.devlink][0]

    def recover(self, check=True):
        return self.node.run(f"devlink health recover {self.devlink} "
                             "reporter fw_fatal", check=check)

    def activate(self):
        """Make a subnet of the card's ports, unless there is one."""
        def active():
            stats = self.stats()
            return all(stats[f"port{port}_state"] == PORT_ACTIVE
                       for port in self.kind.ports)

        if not active():
            guid = self.node.guid(1, self.index)
            self.node.run(f"lab-sm start {guid:#x} --sweep 1 --stay_on_fatal")
            wait_for(active, "the ports to become ACTIVE")
            self.node.run("lab-sm stop")

    def process(self):
        return Process(self.node, f"{self.path}/infiniband")

    def busy_process(self):
        """A process that holds every kind of object, and keeps writing."""
        self.activate()
        process = self.process().must(*SET_UP).must("write", "start_traffic")
        self.wait_for_traffic()
        return process

    def wait_for_traffic(self):
        enough = self.stats()["completions"] + 10
        wait_for(lambda: self.stats()["completions"] > enough, "traffic")

    def check_works(self):
        self.activate()
        self.process().must(*SET_UP).must("write", *TEAR_DOWN).kill()

    def holdings(self):
        """What the card holds, and the entries of each table that are in use.

        Address vectors are left out: they follow the subnet manager.
        """
        found, stats = tables(self.node, self.devlink), self.stats()
        return {name: found[name].used for name in found if name != "av"} | {
            f"card's {name}": stats.get(name) for name in (
                "objects", "qps", "cqs", "srqs", "regions", "doorbell_pages")}

    def check_holds(self, expected):
        """Wait for these holdings: the kernel frees some objects late."""
        deadline = time.monotonic() + 30
        while (held := self.holdings()) != expected:
            if time.monotonic() > deadline:
                pytest.fail(f"the card holds {held}, not {expected}")
            time.sleep(0.2)

    def check_released(self):
        """Fail if an unbound card still has objects, DMA or an interrupt."""
        stats = self.stats()
        left = self.node.out(f"grep -hs {self.address} /proc/interrupts "
                             "/sys/kernel/debug/dma-api/dump | head; "
                             "grep ib_tavor /proc/iomem; "
                             f"ls {self.path}/infiniband 2>/dev/null; true")
        if stats.get("icm_pages") or stats.get("firmware_pages"):
            left += f"pages that the card has mapped: {stats}"
        if left or stats["objects"] or stats["bus_master"]:
            pytest.fail(f"{stats['objects']} objects, bus_master "
                        f"{stats['bus_master']}, and in the host: {left}")

    def commands(self, action):
        """The commands that an action causes: (NAME, n) is the nth NAME."""
        before = self.stats()
        action()
        return [(name.removeprefix("cmd_"), nth + 1)
                for name, count in self.stats().items()
                if name.startswith("cmd_")
                for nth in range(count - before[name])]

    def fail_command(self, command, nth, action):
        """Run an action in which the card refuses the nth such command."""
        fired = self.stats()["faults_fired"]
        self.fault(f"cmd-fail op={command} nth={nth}")
        result = action()
        wait_for(lambda: self.stats()["faults_fired"] == fired + 1, command, 20)
        return result

    def commands_of_verbs(self):
        """The commands of each verb of LIFE that makes any."""
        process = self.process()
        found = {verb: self.commands(lambda: process.must(verb))
                 for verb in LIFE}
        process.kill()
        return {verb: made for verb, made in found.items() if made}


@functools.cache
def quiet_card(node, index=0):
    """A card without IPoIB and OpenSM, which would add their own commands."""
    # In the debug kernel, IPoIB would double the time of each start and stop.
    node.run("modprobe -r ib_ipoib" if node.config.kernel == "debug"
             else "ip link set $(ls /sys/bus/pci/devices/"
             f"{pci_address(node, index)}/net | head -n 1) down")
    # A multicast leave that no SM answers would delay the next removal.
    node.run("sleep 0.5; lab-sm stop")
    return Card(node, index)


@contextlib.contextmanager
def parameters(node, **values):
    """Set module parameters for a while."""
    def store(settings):
        node.run(" && ".join(f"echo {value} >{PARAMETERS}/{name}"
                             for name, value in settings.items()))

    usual = {name: node.out(f"cat {PARAMETERS}/{name}") for name in values}
    store(values)
    yield
    store(usual)


def keep_pinging(lab):
    """Start large pings both ways, slow enough to leave the guests time."""
    jobs = []
    for source, target in directions(lab):
        line = f"ping -n -s 8000 {target.address}"
        source.wait_until(f"{line} -c 1 -W 5")
        milliseconds = float(re.search(
            r"mdev = ([\d.]+)", source.out(f"{line} -c 3 -A -W 5"))[1])
        jobs.append(source.start(
            f"{line} -i {max(0.02, 10 * milliseconds / 1000):.3f}"))
        jobs[-1].expect("bytes from")
    return jobs
