# SPDX-License-Identifier: GPL-2.0
"""The check of IPoIB, whose queues are the kernel's.

A UD QP of ours plays the interface's neighbour, so the check needs no second
host and no IP address.
"""

import os
import socket
import struct
from pathlib import Path

from . import mad
from .cards import Port, read
from .outcome import Failed, Skipped, blocking_for, expect_data, poll_for
from .verbs import IBV, Device, End

#: More than IPoIB's receive queue holds, so that each ring wraps.
PACKETS = 260
SIZE = 1000
# Of the protocols that IPoIB carries, this is one that Linux never answers.
ETH_P_RARP = 0x8035
IPOIB_HEADER = struct.pack(">H2x", ETH_P_RARP)
IFF_UP = 1
MEMBER_RECORD = 0x38
# The rest of an SA header, its component mask, and the record's first fields
MEMBER = struct.Struct(">24xQ16s16sI")
BY_BOTH_GIDS = 3


def _interface(port: Port) -> Path:
    for path in port.card.path.glob("net/*"):
        if int(read(path / "dev_port")) == port.number - 1 and \
                not (path / "parent").exists():
            if not int(read(path / "flags"), 0) & IFF_UP:
                raise Skipped(f"{path.name} is down")
            return path
    raise Skipped("the port has no interface: ib_ipoib is not loaded")


def _address(path: Path) -> tuple[int, bytes]:
    """The QP number and the GID in a hardware address."""
    address = bytes.fromhex(read(path).replace(":", ""))
    return int.from_bytes(address[1:4], "big"), address[4:]


def _qkey(port: Port, interface: Path) -> int:
    """An interface takes its Q_Key from its broadcast group."""
    _, group = _address(interface / "broadcast")
    try:
        status, answer = mad.Agent(port, 1).get(
            port.value("sm_lid"), mad.CLASS_SA, MEMBER_RECORD,
            MEMBER.pack(BY_BOTH_GIDS, group, port.gid, 0),
            sl=port.value("sm_sl"))
    except mad.NoAnswer:
        if mad.Agent(port, 0).manager_answers():
            raise Failed("the subnet manager answers on QP0, but not on QP1")
        raise Skipped("the subnet manager does not answer")
    if status:
        raise Skipped(f"{interface.name} is not in its broadcast group "
                      f"(status {status:#x})")
    return int(MEMBER.unpack_from(answer)[-1])


def ipoib(port: Port) -> str:
    port.need_subnet()
    interface = _interface(port)
    name, qkey = interface.name, _qkey(port, interface)
    poll_for(f"carrier on {name}", lambda: read(interface / "carrier") == "1")
    qpn, gid = _address(interface / "address")
    with Device(port.card) as device, \
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind((name, ETH_P_RARP))
        end = End(device, port, IBV.QPT_UD).start(qkey=qkey)
        end.aim(end.link.lid, qpn, qkey)
        # On a raw socket, a frame starts with a hardware address.
        our_address = end.qp.qp_num.to_bytes(4, "big") + gid
        for _ in range(PACKETS):
            what = f"a packet to {name}"
            packet = IPOIB_HEADER + os.urandom(SIZE)
            end.send(packet, what)
            with blocking_for(f"packet on {name}"):
                frame = raw.recv(2 * SIZE)
            expect_data(what, frame[len(our_address):], packet)

            what = f"a packet from {name}"
            packet = IPOIB_HEADER + os.urandom(SIZE)
            end.post_receive(len(packet))
            raw.send(our_address + packet)
            expect_data(what, end.receive(what), packet)
    return f"{PACKETS} packets to {name}, and as many from it"
