# SPDX-License-Identifier: GPL-2.0
"""Checks of the management agents, and of the kernel's queues for MADs."""

import os
import struct

from . import mad
from .cards import Port
from .outcome import expect, expect_data

#: More than the MAD layer's receive queue holds, so that each ring wraps.
MADS = 520
#: A vendor's class that nobody serves. Linux returns such a Get as it came.
UNSERVED_CLASS = 0x0f


def tables(port: Port) -> str:
    """What the driver tells the RDMA core is what firmware's agent says."""
    agent = mad.Agent(port, 0)
    expect_data("the port's GUID", port.gid[8:],
                agent.get_directed(mad.NODE_INFO, 0)[mad.PORT_GUID])
    pkeys = struct.unpack(">32H", agent.get_directed(mad.PKEY_TABLE, 0))
    for index, pkey in enumerate(pkeys):
        expect(f"P_Key {index}", port.value(f"pkeys/{index}"), pkey)
    return f"the GUID and {len(pkeys)} P_Keys are as firmware has them"


def qp0(port: Port) -> str:
    port.need_link()
    agent = mad.Agent(port, 0)
    first = agent.get_directed(mad.NODE_INFO, 1)
    expect("the base version of the neighbour's NodeInfo", first[0], 1)
    for _ in range(MADS - 1):
        expect_data("the neighbour's NodeInfo",
                    agent.get_directed(mad.NODE_INFO, 1), first)
    return f"{MADS} answers from the other end of the cable"


def qp1(port: Port) -> str:
    port.need_subnet()
    agent, lid = mad.Agent(port, 1), port.value("lid")
    # Each Get and each answer passes through both queues.
    for _ in range(MADS // 2):
        data = os.urandom(mad.BODY_SIZE)
        _, answer = agent.get(lid, UNSERVED_CLASS, 0, data, tries=1)
        expect_data("a MAD", answer, data)
    return f"{MADS} MADs to the port itself"
