# SPDX-License-Identifier: GPL-2.0
"""Experiments that count commands, accesses, doorbells, bytes and locks."""

import re
from collections import Counter

from tavorlab import Lab, LabError, Node

from . import tools
from .tools import MIB, Figures, count, least, workload

SMALL_REGION = MIB
ROUNDS = 256
PINGS = 128
CQS = 4
TRACING = "/sys/kernel/tracing"
LOCK_FUNCTIONS = ("_raw_spin_lock", "_raw_spin_lock_irq",
                  "_raw_spin_lock_irqsave", "_raw_spin_lock_bh",
                  "_raw_read_lock", "_raw_read_lock_irqsave")


def _load_once(lab: Lab, driver: str) -> Figures:
    node = lab[1]

    def subnet() -> None:
        tools.start_subnet(lab)
        tools.settle(lab)

    figures = {f"modprobe {name}": value for name, value in count(
        lab, lambda: tools.load(lab, driver)).items()}
    node.run("modprobe ib_umad")
    figures |= {f"opensm {name}": value
                for name, value in count(lab, subnet).items()}
    lab.stop_sm()
    with node.cables_out():
        node.run(f"rmmod ib_umad ib_{driver}")
    return figures


def loading(lab: Lab, driver: str, repeats: int = tools.REPEATS) -> Figures:
    """Load the driver, start OpenSM and unload. Needs a machine without one."""
    tools.warm_up(lab, driver)
    return tools.medians(lambda: _load_once(lab, driver), repeats)


def command(lab: Lab, driver: str) -> Figures:
    figures = least(lab, lambda: workload(lab[1], "command", ROUNDS), ROUNDS)
    if figures["commands"] != 1:
        raise LabError(f"ib_{driver} issued {figures['commands']:g} commands "
                       "to query a QP, not one")
    return figures


def multicast(lab: Lab, driver: str) -> Figures:
    return least(lab, lambda: workload(lab[1], "multicast", ROUNDS), ROUNDS)


def address(lab: Lab, driver: str) -> Figures:
    return least(lab, lambda: workload(lab[1], "address", ROUNDS), ROUNDS)


def qp(lab: Lab, driver: str) -> Figures:
    return least(lab, lambda: workload(lab[1], "qp", ROUNDS), ROUNDS)


def small_pages(lab: Lab, driver: str) -> Figures:
    with tools.registrar(lab[1], "small", SMALL_REGION) as program:
        return least(lab, lambda: program.ask("cycle", 64), 64)


def huge_pages(lab: Lab, driver: str) -> Figures:
    with tools.huge_registrar(lab[1]) as program:
        return count(lab, lambda: program.ask("cycle", 1))


def ping(lab: Lab, driver: str) -> Figures:
    for node in lab:
        node.configure_ipoib()
    line = f"ping -n -q -W 30 {lab[2].address}"
    lab[1].wait_until(f"{line} -c 1")
    # One at a time, and far enough apart that no two share an interrupt.
    series = f"{line} -c {PINGS} -i 0.02 | grep ' 0% packet loss'"
    tries = [count(lab, lambda: lab[1].run(series), PINGS)
             for _ in range(tools.REPEATS)]
    return sorted(tries, key=lambda one: one["doorbells"])[len(tries) // 2]


def locks_by_interrupt(trace: str) -> list[set[str]]:
    """The locks that each completion interrupt of a trace took."""
    interrupts: list[set[str]] = []
    running: dict[str, set[str]] = {}
    for cpu, event, details in re.findall(r"\[(\d+)\].*?\d: (\w+): (.*)",
                                          trace):
        if event == "irq_handler_entry" and re.search(r"ib_\w+-comp", details):
            interrupts.append(running.setdefault(cpu, set()))
        elif event == "irq_handler_exit":
            running.pop(cpu, None)
        elif cpu in running:
            running[cpu].update(re.findall(r"lock=(\w+)", details))
    return interrupts


def _trace_locks(node: Node, cqs: int) -> tuple[Figures, list[set[str]]]:
    probes = "".join(f"p:locks/{name} {name} lock=$arg1\n"
                     for name in LOCK_FUNCTIONS)
    events = "events/{locks,irq/irq_handler_*}/enable"
    node.run(f"cd {TRACING} && cat >kprobe_events && echo >trace && "
             # Only in hard interrupts, or the buffer would overflow.
             "echo 'common_flags & 8' >events/locks/filter && "
             f"echo 1 | tee {events}", stdin=probes.encode())
    figures = workload(node, "vectors", cqs)
    trace = node.out(f"cd {TRACING} && echo 0 | tee {events} && cat trace && "
                     "echo >kprobe_events")
    return figures, locks_by_interrupt(trace)


def vectors(lab: Lab, driver: str, cqs: int = CQS) -> Figures:
    """Fire a CQ on each vector, with kprobes on the kernel's spinlocks."""
    # On x86, an interrupt moves to its CPU only after it has fired once.
    workload(lab[1], "vectors", cqs)
    # Kprobes do not nest: an interrupt that arrives inside one shows no lock.
    # Another consumer's completions, such as a MAD's, add interrupts.
    for _ in range(tools.REPEATS):
        figures, interrupts = _trace_locks(lab[1], cqs)
        if len(interrupts) == cqs and all(interrupts):
            break
    else:
        raise LabError(f"expected {cqs} completion interrupts that each take "
                       f"a lock, but traced {interrupts}")
    takers = Counter(lock for locks in interrupts for lock in locks)
    return figures | {"shared": sum(each > 1 for each in takers.values())}
