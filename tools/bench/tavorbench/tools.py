# SPDX-License-Identifier: GPL-2.0
"""What the experiments share: ways to start work and to count it."""

import contextlib
import statistics
import time
from typing import Callable, Iterator

from tavorlab import Lab, LabError, Node, wait_for
from tavorlab.agent import Job

Figures = dict[str, float]

MIB = 1 << 20
HUGE_REGION = 256 * MIB
HUGE_PAGE = 2 * MIB
FAR_ADDRESS = "192.0.2.2"
PATIENCE = 900
REPEATS = 3
QUIET_SECONDS = 0.5
RUN_FILE = "/sys/kernel/debug/verbs_bench/run"
CLOCK_FILE = "/sys/kernel/debug/verbs_bench/clock"
INIT, ACTIVE = 2, 4


def parse(text: str) -> Figures:
    return {name: float(value)
            for name, value in map(str.split, text.splitlines())}


def counters(lab: Lab) -> Figures:
    """The model's counters, summed over all nodes."""
    cards = [node.stats() for node in lab]
    total: Figures = {name: sum(card[name] for card in cards)
                      for name in cards[0]}
    total["accesses"] = total["mmio_reads"] + total["mmio_writes"]
    return total


def count(lab: Lab, work: Callable[[], object], units: int = 1) -> Figures:
    """What the counters gain for each of the units that the work does."""
    before = counters(lab)
    work()
    return {name: (value - before[name]) / units
            for name, value in counters(lab).items()}


def least(lab: Lab, work: Callable[[], object], units: int = 1) -> Figures:
    """The same, from several tries: the error poll can only add to a count."""
    tries = [count(lab, work, units) for _ in range(REPEATS)]
    return {name: min(one[name] for one in tries) for name in tries[0]}


def medians(measure: Callable[[], Figures], repeats: int = REPEATS) -> Figures:
    tries = [measure() for _ in range(repeats)]
    return {name: statistics.median(one[name] for one in tries)
            for name in tries[0]}


def instructions(node: Node, command: str) -> int:
    """What the whole machine runs during a command."""
    return int(node.out(f"""set -e
        start=$(<{CLOCK_FILE})
        {{ {command}; }} >&2
        echo $(($(<{CLOCK_FILE}) - start))""", PATIENCE))


def settle(lab: Lab) -> None:
    """Wait until no driver is still issuing commands."""
    wait_for(lambda: not count(
        lab, lambda: time.sleep(QUIET_SECONDS))["commands"],
        "the commands to end")


def wait_ports(lab: Lab, state: int) -> None:
    """Asks the model, since asking the driver would cost commands."""
    wait_for(lambda: all(node.stats()[f"port{port}_state"] >= state
                         for node in lab for port in (1, 2)),
             f"the ports to reach state {state}")


def start_subnet(lab: Lab) -> None:
    """Have OpenSM make the ports active, and sweep no more."""
    lab.start_sm(options="--sweep 0")
    wait_ports(lab, ACTIVE)


def warm_up(lab: Lab, driver: str) -> None:
    """Leave the RDMA core loaded, and the driver's file in the cache."""
    with lab[1].cables_out():
        lab[1].run(f"modprobe ib_{driver} && rmmod ib_{driver}")


def load(lab: Lab, driver: str) -> None:
    lab[1].run(f"modprobe ib_{driver}")
    wait_ports(lab, INIT)
    settle(lab)


def bring_up(lab: Lab, driver: str, parameters: str = "") -> None:
    """Take machines that have no driver to active ports, without IPv6."""
    for node in lab:
        node.run("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6")
        node.load(driver, parameters)
    wait_ports(lab, INIT)
    start_subnet(lab)
    settle(lab)
    lab[1].run("modprobe verbs_bench")
    if lab.config.icount:
        nops = workload(lab[1], "calibrate", 100)["nops"]
        # Keeping the result of the counted call takes a few more.
        if not 1000 <= nops <= 1003:
            raise LabError(f"the guest counts 1000 instructions as {nops:g}")


def workload(node: Node, name: str, number: int) -> Figures:
    """Run a workload of the verbs_bench module."""
    return parse(node.out(f"echo {name} {number} >{RUN_FILE} && cat {RUN_FILE}",
                          PATIENCE))


class Registrar:
    """A running bench-register."""

    def __init__(self, node: Node, pages: str, size: int) -> None:
        self.job = node.start(f"bench-register {pages} {size}", stdin=None)
        self._answers = 0
        self.ask("keep", 0)

    def ask(self, verb: str, number: int) -> Figures:
        self._answers += 1
        self.job.write(f"{verb} {number}\n".encode())
        return parse(self.job.expect(
            rf"((?:^re.*\n)*)done {self._answers}\n", PATIENCE)[1])


@contextlib.contextmanager
def registrar(node: Node, pages: str, size: int) -> Iterator[Registrar]:
    program = Registrar(node, pages, size)
    yield program
    program.job.write(b"")
    program.job.wait(PATIENCE)


@contextlib.contextmanager
def huge_registrar(node: Node) -> Iterator[Registrar]:
    pool = "/proc/sys/vm/nr_hugepages"
    node.run(f"echo {HUGE_REGION // HUGE_PAGE} >{pool}", PATIENCE)
    with registrar(node, "huge", HUGE_REGION) as program:
        yield program
    node.run(f"echo 0 >{pool}")


def crowd(node: Node, kinds: str, number: int) -> Job:
    """A bench-crowd that holds its objects. Its process id is in /tmp/crowd."""
    job = node.start(f"echo $$ >/tmp/crowd; exec bench-crowd {kinds} {number}",
                     stdin=None)
    job.expect("ready", PATIENCE)
    return job


@contextlib.contextmanager
def far_end(node: Node, mode: str) -> Iterator[None]:
    """IPoIB from port 1 to port 2, whose namespace keeps traffic off 'lo'."""
    node.run(f"""set -e
        echo {mode} | tee /sys/class/net/ib[01]/mode
        ip netns add far
        ip link set ib1 netns far
        ip -n far address add {FAR_ADDRESS}/24 dev ib1
        ip -n far link set ib1 up""")
    if mode == "connected":
        node.run("ip link set ib0 mtu 65520; ip -n far link set ib1 mtu 65520")
    node.configure_ipoib()
    node.wait_until(f"ping -n -c 1 -W 1 {FAR_ADDRESS}")
    yield
    node.run("ip link set ib0 down && ip -n far link set ib1 netns 1 && "
             "ip netns delete far")
