# SPDX-License-Identifier: GPL-2.0
"""Queue pairs with memory, and transfers between them, on top of pyverbs."""

import ctypes
import enum
import errno
import mmap
import os
import types
from typing import Any

from pyverbs.addr import AH, GID, AHAttr, GlobalRoute
from pyverbs.base import PyverbsCM
from pyverbs.cq import CQ, cqe_status_to_str
from pyverbs.device import Context, translate_event_type
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.pyverbs_error import PyverbsRDMAError
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.srq import SRQ, SrqAttr, SrqInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

try:
    from pyverbs import enums
except ImportError:  # Newer releases have only this name.
    from pyverbs import libibverbs_enums as enums

from .cards import Card, Port
from .outcome import (Failed, Skipped, blocking_for, expect, expect_data,
                      poll_for)

#: The constants of libibverbs, without their IBV_.
IBV = types.SimpleNamespace(**{
    name.removeprefix("IBV_"): member.value
    for kind in vars(enums).values() if isinstance(kind, enum.EnumMeta)
    for name, member in getattr(kind, "__members__").items()})
REMOTE_ACCESS = (IBV.ACCESS_REMOTE_WRITE | IBV.ACCESS_REMOTE_READ
                 | IBV.ACCESS_REMOTE_ATOMIC)
BUFFER_SIZE = 1 << 16
DEPTH = 8
GRH_SIZE = 40
#: Bytes after a message that the card must leave alone.
GUARD = 8
QKEY = 0x7a707a70
FIRST_PSN = 0xfffff0
LIBIBVERBS = ctypes.CDLL("libibverbs.so.1")


def anonymous(size: int, flags: int = 0) -> mmap.mmap:
    return mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | flags)


def address_of(memory: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class Device:
    """An open card. Leaving the block destroys all that was made on it."""

    def __init__(self, card: Card) -> None:
        self.context = Context(name=card.device.name)
        self.limits = self.context.query_device()
        self.pd = PD(self.context)
        # pyverbs would only print the errors of objects that it collects.
        self.kept: list[object] = []

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        # On a card that has failed, closing could hang and hide the cause.
        if not error:
            self.context.close()

    def shared_queue(self) -> Any:
        """ib_mthca reports a max_srq even if firmware has no SRQs."""
        try:
            return SRQ(self.pd, SrqInitAttr(SrqAttr(DEPTH)))
        except PyverbsRDMAError as error:
            if error.error_code == errno.EOPNOTSUPP:
                raise Skipped("this firmware has no SRQs")
            raise

    def expect_event(self, kind: int) -> None:
        """Wait for an asynchronous event, passing over any others."""
        with blocking_for(translate_event_type(kind)):
            while True:
                event = self.context.get_async_event()
                event.ack()
                if event.event_type == kind:
                    return


class End:
    """A QP with its own CQ and registered memory."""

    def __init__(self, device: Device, port: Port, transport: int,
                 memory: memoryview | None = None, cq: Any = None,
                 srq: Any = None) -> None:
        self.device, self.port, self.srq = device, port, srq
        self.link = device.context.query_port(port.number)
        self.mtu: int = 128 << self.link.active_mtu
        self.memory = memory or memoryview(anonymous(BUFFER_SIZE))
        self.address = address_of(self.memory)
        self.mr = MR(device.pd, len(self.memory),
                     IBV.ACCESS_LOCAL_WRITE | REMOTE_ACCESS, self.address)
        self.cq = cq or CQ(device.context, 2 * DEPTH)
        self.qp = QP(device.pd, QPInitAttr(
            transport, scq=self.cq, rcq=self.cq, srq=srq,
            cap=QPCap(DEPTH, DEPTH)))
        self.header = GRH_SIZE if transport == IBV.QPT_UD else 0
        self._target: tuple[Any, int, int] | None = None
        device.kept.append(self)

    def start(self, peer: "End | None" = None, qkey: int = QKEY) -> "End":
        """Make the QP ready to send: to a peer, or else to itself."""
        peer = peer or self
        attr = QPAttr(port_num=self.port.number, path_mtu=min(
            self.link.active_mtu, peer.link.active_mtu))
        # A port has no LID before its first link, but a path needs one.
        attr.ah_attr = AHAttr(dlid=peer.link.lid or 1,
                              port_num=self.port.number)
        attr.dest_qp_num = peer.qp.qp_num
        attr.qkey = qkey
        attr.qp_access_flags = REMOTE_ACCESS
        attr.sq_psn = attr.rq_psn = FIRST_PSN
        attr.max_rd_atomic = attr.max_dest_rd_atomic = 1
        attr.min_rnr_timer = 12
        # About 0.25 s for each try
        attr.timeout, attr.retry_cnt, attr.rnr_retry = 16, 6, 6
        self.qp.to_rts(attr)
        if self.header:
            self.aim(peer.link.lid, peer.qp.qp_num, qkey)
        return self

    def aim(self, lid: int, qpn: int, qkey: int, gid: bytes = b"") -> None:
        """Say where a UD QP's next datagrams go."""
        route = GlobalRoute(GID(gid.hex(":", 2))) if gid else None
        handle = AH(self.device.pd, attr=AHAttr(
            dlid=lid, port_num=self.port.number, is_global=bool(gid), gr=route))
        self._target = handle, qpn, qkey

    def post_receive(self, size: int, offset: int = 0) -> None:
        """Offer a buffer. Its offset comes back as the completion's wr_id."""
        entry = SGE(self.address + offset, self.header + size, self.mr.lkey)
        (self.srq or self.qp).post_recv(RecvWR(offset, 1, [entry]))

    def request(self, opcode: int, size: int, offset: int = 0) -> Any:
        request = SendWR(offset, opcode, 1, sg=[
            SGE(self.address + offset, size, self.mr.lkey)])
        if self._target:
            request.set_wr_ud(*self._target)
        return request

    def run(self, request: Any, what: str) -> None:
        self.qp.post_send(request)
        expect(f"the wr_id of {what}", self.completion(what).wr_id,
               request.wr_id)

    def send(self, data: bytes, what: str) -> None:
        self.memory[:len(data)] = data
        self.run(self.request(IBV.WR_SEND, len(data)), what)

    def completion(self, what: str, status: int = IBV.WC_SUCCESS) -> Any:
        done, = poll_for(f"completion of {what}", lambda: self.cq.poll()[1])
        if done.status != status:
            raise Failed(f"{what} ended with {cqe_status_to_str(done.status)}"
                         f" (vendor code {done.vendor_err:#x})")
        expect(f"the QP of {what}", done.qp_num, self.qp.qp_num)
        return done

    def receive(self, what: str) -> bytes:
        done = self.completion(f"the receive for {what}")
        return bytes(self.memory[done.wr_id + self.header:
                                 done.wr_id + done.byte_len])

    def set_membership(self, gid: bytes, lid: int, member: bool) -> None:
        """Attach to a multicast group or detach, which pyverbs cannot do."""
        # pyverbs' qp.pxd has the struct ibv_qp * as the class's first field.
        qp = ctypes.c_void_p.from_address(id(self.qp) + PyverbsCM.__basicsize__)
        verb = "ibv_attach_mcast" if member else "ibv_detach_mcast"
        if error := LIBIBVERBS[verb](qp, gid, ctypes.c_uint16(lid)):
            raise Failed(f"{verb}: {os.strerror(error)}")


def connect(one: End, other: End) -> tuple[End, End]:
    return one.start(other), other.start(one)


def loop(device: Device, port: Port, transport: int) -> tuple[End, End]:
    """Two QPs on one port, whose packets turn round inside the card."""
    return connect(End(device, port, transport), End(device, port, transport))


def _prepare(source: End, target: End, size: int, offset: int = 0) -> bytes:
    """Fill the source. Return what the target should hold afterwards."""
    data, guard = os.urandom(size), os.urandom(GUARD)
    source.memory[:size] = data
    target.memory[offset:offset + size + GUARD] = bytes(size) + guard
    return data + guard


def send(source: End, target: End, size: int) -> None:
    what = f"a send of {size} bytes"
    expected = _prepare(source, target, size, target.header)
    target.post_receive(size)
    source.run(source.request(IBV.WR_SEND, size), what)
    end = target.header + size
    expect_data(what, target.receive(what) + target.memory[end:end + GUARD],
                expected)


def write(source: End, target: End, size: int) -> None:
    what = f"an RDMA write of {size} bytes"
    expected = _prepare(source, target, size)
    # Only immediate data tells the target that a write has arrived.
    target.post_receive(1)
    request = source.request(IBV.WR_RDMA_WRITE_WITH_IMM, size)
    request.imm_data = size
    request.set_wr_rdma(target.mr.rkey, target.address)
    source.run(request, what)
    expect(f"the immediate data of {what}",
           target.completion(f"the receive for {what}").imm_data, size)
    expect_data(what, bytes(target.memory[:size + GUARD]), expected)


def read(source: End, target: End, size: int) -> None:
    what = f"an RDMA read of {size} bytes"
    expected = _prepare(source, target, size)
    request = target.request(IBV.WR_RDMA_READ, size)
    request.set_wr_rdma(source.mr.rkey, source.address)
    target.run(request, what)
    expect_data(what, bytes(target.memory[:size + GUARD]), expected)
