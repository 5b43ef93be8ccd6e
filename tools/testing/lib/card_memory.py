# SPDX-License-Identifier: GPL-2.0
"""What the driver shows of its tables, and regions to fill them with."""

import json
from collections import namedtuple

import pytest
from programs import converse

PAGE = 4096
SEGMENT_PAGES = 8
SMALL_POOL_SEGMENTS = 16384

#: Tables small enough to fill in seconds.
small_tables = pytest.mark.lab(
    nodes=1, parameters="num_qp=2048 num_cq=512 num_mpt=2048 num_mcg=64 "
    f"num_mtt={SMALL_POOL_SEGMENTS} num_udav=1")

Table = namedtuple("Table", "size used")


def _resources(node, device):
    shown = json.loads(node.out(f"devlink -j resource show {device}"))
    (resources,) = shown["resources"].values()
    return {resource["name"]: resource for resource in resources}


def tables(node, device="$(devlink dev)"):
    """'devlink resource' by table, for a device or the node's only one."""
    return {name: Table(table["size"], table["occ"])
            for name, table in _resources(node, device).items()
            if name != "host_pages"}


def host_pages(node, device="$(devlink dev)"):
    """The pages behind each table of a mem-free card, and their "total"."""
    whole = _resources(node, device)["host_pages"]
    return {part["name"]: part["occ"] for part in whole["resources"]} | {
        "total": whole["occ"]}


def pool(node):
    """The translation pool's counters, without their prefix."""
    text = node.out("cd /sys/class/infiniband/mthca0/hw_counters && "
                    "grep . mtt_*")
    return {name.removeprefix("mtt_"): int(value) for name, value in
            (line.split(":") for line in text.splitlines())}


def observe(node, command, look, **options):
    """Run a program. Return its output, and what look() saw at each pause."""
    seen = []
    (result,) = converse((node, command), look=lambda: seen.append(look(node)),
                         **options)
    return result.stdout, seen


class Regions:
    """A process that holds regions of scattered 4 KiB pages."""

    def __init__(self, node, most_pages):
        self._job = node.start(f"hmc-regions serve small {most_pages * PAGE}",
                               stdin=None)
        self._asked = 0
        self._answer()

    def __enter__(self):
        return self

    def __exit__(self, kind, *exception):
        self._job.write(b"")
        self._job.wait(300, check=kind is None)

    def _answer(self):
        return int(self._job.expect(rf"^answer {self._asked}: (\S+)\n")[1])

    def _ask(self, words):
        self._asked += 1
        self._job.write(f"{words}\n".encode())
        return self._answer()

    def register(self, pages):
        """Return the region's number, or a negative errno."""
        return self._ask(f"register {pages}")

    def release(self, *regions):
        for region in regions:
            assert self._ask(f"release {region}") == 0
