# SPDX-License-Identifier: GPL-2.0
"""Experiments that weigh host memory. They need a machine without a driver."""

import re

from tavorlab import Lab, Node

from . import tools
from .tools import Figures

#: Longer than either driver keeps memory that it no longer needs
IDLE_SECONDS = 7


def _free_kib(node: Node) -> int:
    """Includes the pages on the per-CPU lists, which MemFree leaves out."""
    text = node.out("sleep 0.5; echo 1 >/proc/sys/vm/stat_refresh; "
                    "cat /proc/zoneinfo")
    return 4 * sum(map(int, re.findall(r"(?:pages free|count:) +(\d+)", text)))


def _unload(node: Node, driver: str) -> None:
    with node.cables_out():
        node.run(f"rmmod ib_{driver}")
    node.run("echo 1 | tee /sys/kernel/slab/*/shrink >/dev/null")


def loading(lab: Lab, driver: str) -> Figures:
    def once() -> Figures:
        free = _free_kib(lab[1])
        tools.load(lab, driver)
        taken = free - _free_kib(lab[1])
        _unload(lab[1], driver)
        return {"memory": taken}

    tools.warm_up(lab, driver)
    return tools.medians(once)


def objects(lab: Lab, driver: str, number: int) -> Figures:
    """The memory of the driver and of a process. The commands of its life."""
    node = lab[1]

    def once() -> Figures:
        free = _free_kib(node)
        tools.load(lab, driver)
        before = tools.counters(lab)["commands"]
        crowd = tools.crowd(node, "all", number)
        taken = free - _free_kib(node)
        crowd.write(b"")
        crowd.wait(tools.PATIENCE)
        node.run(f"sleep {IDLE_SECONDS}")
        commands = tools.counters(lab)["commands"] - before
        _unload(node, driver)
        return {"memory": taken, "commands": commands}

    node.run("modprobe ib_uverbs")
    tools.warm_up(lab, driver)
    return tools.medians(once)
