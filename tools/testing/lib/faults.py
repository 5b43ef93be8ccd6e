# SPDX-License-Identifier: GPL-2.0
"""What the tests of faults share: a card, the kernel's log and a process."""

import contextlib
import functools
import itertools
import json
import os
import random
import re
import time

import pytest
from helpers import directions, pci_address
from tavorlab import wait_for

DRIVER = "/sys/bus/pci/drivers/ib_tavor"
PARAMETERS = "/sys/module/ib_tavor/parameters"
NOTICE_SECONDS = 2
RETURN_SECONDS = 5
LEAVE_SECONDS = 5
# Emulated, the debug kernel can compute for longer than those limits. It gets
# this much more, still short of a command's timeout, and a stock kernel none.
DEBUG_SLOWNESS = 8
PATIENCE = 90
PORT_ACTIVE = 4
SEED = int(os.environ.get("TAVOR_SEED", 1))

# Only these tests use these machines, so they need not restore the subnet: a
# test that needs one calls Card.activate().
one_card = pytest.mark.lab(kernel="debug", nodes=1, memory=768)
# After a bus reset Linux waits for a faster port's link, and QEMU's stays down.
# Only native hot-plug notices a surprise removal.
two_express_cards = pytest.mark.lab(
    kernel="debug", nodes=1, memory=768, cards=2, card="id=6278", ram=True,
    qemu="-global pcie-root-port.x-speed=2_5 "
    "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off")
two_nodes = pytest.mark.lab(kernel="debug")

#: The verbs of verb-steps, in an order that uses each once.
SET_UP = """open query_device query_port query_gid alloc_pd reg_mr
    create_channel create_cq resize_cq create_srq modify_srq query_srq create_ud
    init_ud create_ah attach_mcast create_qp init_qp rtr_qp rts_qp drain_qp
    resume_qp query_qp""".split()
TEAR_DOWN = """fail_qp query_failed_qp reset_qp destroy_qp detach_mcast
    destroy_ah destroy_ud destroy_srq destroy_cq destroy_channel dereg_mr
    dealloc_pd close""".split()
LIFE = SET_UP + TEAR_DOWN


def choose(steps, long, count=5):
    """A sweep's steps: all of them in its long form, or else a sample."""
    return steps if long else random.Random(SEED).sample(steps, count)


def on_stock(machines):
    return pytest.mark.lab(**machines.kwargs | {"kernel": "6.12"})


def timed(machines, *debug_marks):
    """Run a test on these, and on a stock kernel for its time limits."""
    return pytest.mark.parametrize("lab", [
        pytest.param("debug", marks=[machines, *debug_marks]),
        pytest.param("stock", marks=on_stock(machines))], indirect=True)


class KernelLog:
    """The kernel's log from now on. Times are the guest's, in seconds."""

    def __init__(self, node):
        self.node = node
        self._marks = itertools.count()
        self._follower = node.start("dmesg --clear; echo '<6>test: following' "
                                    ">/dev/kmsg; exec dmesg --follow")
        self.wait("test: following")

    def wait(self, pattern, after=0):
        """The time of the first line that matches, later than a time."""
        def found():
            return [time for time in self._times(pattern) if time > after]

        if not self.node.agent.wait(lambda: bool(found()), PATIENCE):
            pytest.fail(f"the log has no '{pattern}'")
        return found()[0]

    def _times(self, pattern):
        return [float(match[1]) for match in re.finditer(
            rf"^\[ *([\d.]+)\] .*(?:{pattern})", self._follower.stdout, re.M)]

    def mark(self, command="true"):
        """Run a command, and return the time just after it."""
        text = f"test: mark {next(self._marks)}."
        self.node.run(f"{command} && echo '<6>{text}' >/dev/kmsg")
        return self.wait(re.escape(text))

    def within(self, seconds, start, end, what):
        if self.node.config.kernel == "debug":
            seconds *= DEBUG_SLOWNESS
        print(f"{what}: {end - start:.2f} s")
        if not 0 <= end - start <= seconds:
            pytest.fail(f"{what} took {end - start:.2f} s, not {seconds} s")

    def count(self, pattern):
        self.mark()
        return len(self._times(pattern))

    def close(self):
        self._follower.kill()


class Process:
    """A running verb-steps, on the device that a sysfs folder lists."""

    def __init__(self, node, folder):
        self.node = node
        self.job = node.start(f"cd {folder} && exec verb-steps *", stdin=None)
        self._asked = 0

    def begin(self, *verbs):
        self.job.write("".join(f"{verb}\n" for verb in verbs).encode())
        self._asked += len(verbs)

    def answers(self):
        """Wait for all the answers so far."""
        self.node.agent.wait(lambda: self.job.status is not None or
                             self.job.stdout.count("\n") >= self._asked,
                             PATIENCE)
        lines = self.job.stdout.splitlines()
        if len(lines) != self._asked:
            pytest.fail(f"{len(lines)} answers to {self._asked} verbs, and "
                        f"status {self.job.status}: {self.job.stderr}")
        return lines

    def call(self, verb):
        self.begin(verb)
        return self.answers()[-1]

    def must(self, *verbs):
        first = self._asked
        self.begin(*verbs)
        for verb, answer in zip(verbs, self.answers()[first:]):
            if answer != "ok":
                pytest.fail(f"{verb} gave {answer}")
        return self

    def kill(self):
        self.job.kill()
        self.job.wait(check=False)


class Card:
    """One of a node's cards, as the model, the driver and devlink see it."""

    def __init__(self, node, index=0, address=None):
        self.node, self.index = node, index
        self.address = address or pci_address(node, index)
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

    def _json(self, words):
        return json.loads(self.node.out(f"devlink -j {words}"))

    def reporter(self, command):
        return self._json(f"health {command} {self.devlink} reporter fw_fatal")

    def health(self):
        return self.reporter("show")["health"][self.devlink][0]

    def recover(self, check=True):
        return self.node.run(f"devlink health recover {self.devlink} "
                             "reporter fw_fatal", check=check)

    def activate(self):
        """Make a subnet of the card's two ports, unless there is one."""
        def active():
            stats = self.stats()
            return stats["port1_state"] == stats["port2_state"] == PORT_ACTIVE

        if not active():
            guid = self.node.guid(1, self.index)
            self.node.run(f"lab-sm start {guid:#x} --sweep 1")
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
        tables = self._json(f"resource show {self.devlink}")["resources"]
        stats = self.stats()
        return {table["name"]: table["occ"] for table in tables[self.devlink]
                if table["name"] != "av"} | {
            f"card's {name}": stats[name]
            for name in ("objects", "qps", "cqs", "srqs", "regions")}

    def check_holds(self, expected):
        """Wait for the kernel to catch up with a process's end, or a start."""
        deadline = time.monotonic() + 30
        while (held := self.holdings()) != expected:
            if time.monotonic() > deadline:
                pytest.fail(f"the card holds {held}, not {expected}")
            time.sleep(0.2)

    def check_released(self):
        """Without a driver, nothing of the only card may be left anywhere."""
        stats = self.stats()
        left = self.node.out(f"grep -hs {self.address} /proc/interrupts "
                             "/sys/kernel/debug/dma-api/dump | head; "
                             "grep ib_tavor /proc/iomem; "
                             f"ls {self.path}/infiniband 2>/dev/null; true")
        if left or stats["objects"] or stats["bus_master"]:
            pytest.fail(f"{stats['objects']} objects, bus_master "
                        f"{stats['bus_master']}, and in the host: {left}")

    def commands(self, action):
        """An action's commands, each as (NAME, n) for the nth so named."""
        before = self.stats()
        action()
        return [(name.removeprefix("cmd_"), nth + 1)
                for name, count in self.stats().items()
                if name.startswith("cmd_")
                for nth in range(count - before[name])]

    def commands_of_verbs(self):
        """The commands of each verb of LIFE that makes any."""
        process = self.process()
        found = {verb: self.commands(lambda: process.must(verb))
                 for verb in LIFE}
        process.kill()
        return {verb: made for verb, made in found.items() if made}


@functools.cache
def quiet_card(node, index=0):
    """A card, without what makes commands and objects behind a test's back."""
    # In the debug kernel, IPoIB would double the time of each start and stop.
    node.run("modprobe -r ib_ipoib" if node.config.kernel == "debug"
             else f"ip link set ib{2 * index} down")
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
