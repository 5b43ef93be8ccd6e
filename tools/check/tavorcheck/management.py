# SPDX-License-Identifier: GPL-2.0
"""Checks of the management agents, and of the kernel's queues for MADs."""

import os
import struct

from . import mad
from .cards import Port
from .outcome import Failed, expect, expect_data

#: More than the MAD layer's receive queue holds, so that each ring wraps.
MADS = 520
#: A vendor's class that nobody serves. Linux returns such a Get as it came.
UNSERVED_CLASS = 0x0f
#: A name, its folder in sysfs, its attribute, and an entry's format there.
TABLES = (("GUID", "gids", mad.GUID_INFO, "Q"),
          ("P_Key", "pkeys", mad.PKEY_TABLE, "H"))
BLOCK_SIZE = 64


def _firmware_table(agent: mad.Agent, attribute: int, code: str, length: int
                    ) -> list[int]:
    """Firmware may refuse the blocks after the first, which are then empty."""
    entries: list[int] = []
    while len(entries) < length:
        block = len(entries) * struct.calcsize(code) // BLOCK_SIZE
        try:
            data = agent.get_directed(attribute, 0, block)
        except mad.BadStatus:
            if not block:
                raise
            data = bytes(BLOCK_SIZE)
        entries += (entry for entry, in struct.iter_unpack(f">{code}", data))
    return entries[:length]


def tables(port: Port) -> str:
    """What the driver tells the RDMA core is what firmware's agent says."""
    agent = mad.Agent(port, 0)
    lengths = []
    for name, folder, attribute, code in TABLES:
        entries = port.table(folder)
        expected = _firmware_table(agent, attribute, code, len(entries))
        for index, (entry, wanted) in enumerate(zip(entries, expected)):
            # The message must not give a GUID away.
            if entry % (1 << 64) != wanted:
                raise Failed(f"{name} {index} is not as firmware has it")
        lengths.append(f"{len(entries)} {name}s")
    return f"{' and '.join(lengths)} are as firmware has them"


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
