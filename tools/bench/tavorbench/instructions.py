# SPDX-License-Identifier: GPL-2.0
"""Experiments that need a machine which counts instructions."""

import statistics
from typing import Callable

from tavorlab import Lab

from . import tools
from .counts import ROUNDS, SMALL_REGION
from .tools import FAR_ADDRESS, Figures, workload

RUNS = 5
STREAM_MIB = 17
CROWDS = 6000, 60_000


def _median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(RUNS))


def _cycles(lab: Lab, name: str) -> float:
    return _median(lambda: workload(lab[1], name, ROUNDS)["instructions"])


def single(lab: Lab, driver: str) -> Figures:
    return workload(lab[1], "datapath", 1)


def chain(lab: Lab, driver: str) -> Figures:
    return workload(lab[1], "datapath", 16)


def address(lab: Lab, driver: str) -> Figures:
    return {"instructions": _cycles(lab, "address")}


def qp(lab: Lab, driver: str) -> Figures:
    return {"instructions": _cycles(lab, "qp")}


def small_pages(lab: Lab, driver: str) -> Figures:
    def cost(size: int) -> float:
        with tools.registrar(lab[1], "small", size) as program:
            return _median(lambda: sum(program.ask("cycle", 64).values()))

    return {"page": cost(4096), "MiB": cost(SMALL_REGION)}


def huge_pages(lab: Lab, driver: str) -> Figures:
    with tools.huge_registrar(lab[1]) as program:
        return tools.medians(lambda: program.ask("cycle", 1), RUNS)


def stream(lab: Lab, driver: str, mode: str = "datagram") -> Figures:
    def once() -> Figures:
        figures: Figures = {}
        return tools.count(lab, lambda: figures.update(tools.parse(lab[1].out(
            f"bench-stream /run/netns/far {FAR_ADDRESS} {STREAM_MIB}",
            tools.PATIENCE))), STREAM_MIB) | figures

    with tools.far_end(lab[1], mode):
        return tools.medians(once, RUNS)


def _growth(name: str, few: float, many: float) -> Figures:
    return {f"{name} few": few, f"{name} many": many,
            f"{name} growth": many / few}


def live_qps(lab: Lab, driver: str) -> Figures:
    create, poll = [], []
    for size in (1000, 10_000):
        workload(lab[1], "crowd", size)
        create.append(_cycles(lab, "qp"))
        poll.append(workload(lab[1], "scattered", 16)["poll-send"])
    lab[1].run("rmmod verbs_bench && modprobe verbs_bench", tools.PATIENCE)
    return _growth("qp", *create) | _growth("poll", *poll)


def live_regions(lab: Lab, driver: str) -> Figures:
    """Releasing the regions would take as long again, so they stay."""
    program, costs = tools.Registrar(lab[1], "small", 4096), []
    for size in (10_000, 100_000):
        program.ask("keep", size)
        costs.append(_median(lambda: program.ask("cycle", ROUNDS)["register"]))
    return _growth("register", *costs)


def _for_each_qp(name: str, cost: Callable[[int], float]) -> Figures:
    """Leaves out what one QP costs, which would flatter the larger crowd."""
    fixed = cost(1)
    return _growth(name, *((cost(size) - fixed) / size for size in CROWDS))


def exit_of_a_crowd(lab: Lab, driver: str) -> Figures:
    def cost(size: int) -> float:
        tools.crowd(lab[1], "qps", size)
        return tools.instructions(
            lab[1], "pid=$(</tmp/crowd); kill $pid; pidwait -F /tmp/crowd || :")

    return _for_each_qp("exit", cost)


def recovery_of_a_crowd(lab: Lab, driver: str) -> Figures:
    """Without IPoIB and a subnet, whose timeouts would add to the count."""
    node = lab[1]

    def cost(size: int) -> float:
        crowd = tools.crowd(node, "qps", size)
        node.run("dmesg --clear")
        spent = tools.instructions(
            node, "labctl fault catastrophic; grep -q recovered <(dmesg -w)")
        crowd.write(b"")
        crowd.wait(tools.PATIENCE)
        return spent

    lab.stop_sm()
    node.run("rmmod ib_ipoib; "
             "echo 0 >/sys/module/ib_tavor/parameters/relapse_ms")
    return _for_each_qp("recovery", cost)
