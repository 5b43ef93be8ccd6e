# SPDX-License-Identifier: GPL-2.0
"""Checks of each transport, through a process's own queues."""

import os

from pyverbs.srq import SrqAttr

from . import cards, mad
from .cards import Card, Port
from .outcome import Skipped, expect_data
from .verbs import (BUFFER_SIZE, DEPTH, GUARD, IBV, Device, End, connect, loop,
                    read, send, write)


def _sizes(end: End) -> tuple[int, ...]:
    return 1, 63, end.mtu, end.mtu + 1, BUFFER_SIZE - GUARD


def _atomics(requester: End, responder: End) -> None:
    # Eight equal bytes that never carry are the same in either byte order.
    def word(byte: int) -> bytes:
        return bytes([byte]) * 8

    responder.memory[:8] = word(0x11)
    for what, opcode, operands, before, after in (
            ("a fetch-and-add", IBV.WR_ATOMIC_FETCH_AND_ADD, [0x22],
             0x11, 0x33),
            ("a compare-and-swap", IBV.WR_ATOMIC_CMP_AND_SWP, [0x33, 0x55],
             0x33, 0x55)):
        request = requester.request(opcode, 8)
        request.set_wr_atomic(responder.mr.rkey, responder.address, *(
            int.from_bytes(word(byte), "big") for byte in operands))
        requester.run(request, what)
        expect_data(what, bytes(requester.memory[:8]) + responder.memory[:8],
                    word(before) + word(after))


def _reliable_traffic(one: End, other: End) -> None:
    for size in _sizes(one):
        send(one, other, size)
        write(other, one, size)
        read(one, other, size)


def rc(port: Port) -> str:
    port.need_subnet()
    with Device(port.card) as device:
        ends = loop(device, port, IBV.QPT_RC)
        _reliable_traffic(*ends)
        if device.limits.atomic_caps == IBV.ATOMIC_NONE:
            return "sends, RDMA writes and reads"
        _atomics(*ends)
    return "sends, RDMA writes and reads, atomics"


def uc(port: Port) -> str:
    port.need_subnet()
    with Device(port.card) as device:
        one, other = loop(device, port, IBV.QPT_UC)
        for size in _sizes(one):
            send(one, other, size)
            write(other, one, size)
    return "sends and RDMA writes"


def ud(port: Port) -> str:
    port.need_subnet()
    with Device(port.card) as device:
        one, other = loop(device, port, IBV.QPT_UD)
        for size in _sizes(one)[:3]:
            send(one, other, size)
            send(other, one, size)
    return f"sends of up to {one.mtu} bytes"


def srq(card: Card) -> str:
    with Device(card) as device:
        shared = device.shared_queue()
        port = card.active_port()
        sender, receiver = connect(End(device, port, IBV.QPT_RC),
                                   End(device, port, IBV.QPT_RC, srq=shared))
        # The second round uses the WQEs that the first gave back.
        for _ in range(2):
            for number in range(DEPTH):
                receiver.post_receive(1024, 1024 * number)
            shared.modify(SrqAttr(srq_limit=DEPTH // 2), IBV.SRQ_LIMIT)
            for _ in range(DEPTH):
                what, data = "a send to an SRQ", os.urandom(1024)
                sender.send(data, what)
                expect_data(what, receiver.receive(what), data)
            device.expect_event(IBV.EVENT_SRQ_LIMIT_REACHED)
    return "sends, and the limit event"


def _partner(port: Port) -> Port:
    agent = mad.Agent(port, 0)
    for other in (other for card in cards.find() for other in card.ports):
        try:
            other.need_subnet()
        except (Skipped, OSError):
            continue
        if other.gid != port.gid and \
                other.value("sm_lid") == port.value("sm_lid") and \
                agent.reaches(other):
            return other
    raise Skipped("no other port of this host answers on its subnet")


def cable(port: Port) -> str:
    """The one check of a process's traffic that leaves the card."""
    port.need_subnet()
    other = _partner(port)
    with Device(port.card) as near, Device(other.card) as far:
        _reliable_traffic(*connect(End(near, port, IBV.QPT_RC),
                                   End(far, other, IBV.QPT_RC)))
    return f"RC with port {other.number} of {other.card.address}"
