# SPDX-License-Identifier: GPL-2.0
"""Four unlike hosts behind a switch, and what the subnet's tools say of it."""

import re

import pytest
from helpers import fields
from tavorlab import switch

MPI_PACKAGES = ("libmpich-dev", "libopenmpi-dev", "mpich", "openmpi-bin")
#: The tests of the switch and of MPI share this one boot.
four_hosts = pytest.mark.lab(
    nodes=4, driver="tavor,tavor,mthca,tavor", ssh=True, packages=MPI_PACKAGES,
    card="1:id=5a44 2:id=6282 3:id=6278 4:id=6274")


def switch_lid(node):
    return int(re.search(rf"{switch.GUID:#018x}.* lid (\d+)",
                         node.out("ibswitches"))[1])


def port_counters(node, lid, port):
    """What perfquery on a node reads from a port, with data in bytes."""
    found = fields(node.out(f"perfquery {lid} {port}"))
    return {name: int(value, 0) * (4 if name.endswith("Data") else 1)
            for name, value in found.items()}


def ring(lab):
    """Each node, with the next."""
    return zip(lab.nodes, [*lab.nodes[1:], lab[1]])
