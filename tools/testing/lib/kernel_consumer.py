# SPDX-License-Identifier: GPL-2.0
"""Kernel verbs from a test, through the module in kernel/."""

import enum
import errno
import functools
import os
import queue
import random
from types import SimpleNamespace as Record

import pytest
from tavorlab import LabError
from tavorlab.agent import STDOUT

WAIT_MS = 60000
QKEY = 0x12345678
GRH_SIZE = 40
#: As many completions as fit in a reply.
POLL_BATCH = 256

# The core's constants, from rdma/ib_verbs.h
Type = enum.IntEnum("Type", "RC UC UD", start=2)
State = enum.IntEnum("State", "RESET INIT RTR RTS SQD SQE ERR", start=0)
Op = enum.IntEnum("Op", dict(
    WRITE=0, WRITE_IMM=1, SEND=2, SEND_IMM=3, READ=4, COMPARE_SWAP=5,
    FETCH_ADD=6, LOCAL_INV=7, SEND_INV=9, REG_MR=0x20))
Done = enum.IntEnum("Done", dict(
    SEND=0, WRITE=1, READ=2, COMPARE_SWAP=3, FETCH_ADD=4, LOCAL_INV=6,
    REG_MR=0x20, RECEIVE=128, RECEIVE_WRITE=129))
Status = enum.IntEnum("Status", dict(
    OK=0, LOCAL_LENGTH=1, LOCAL_PROTECTION=4, FLUSHED=5, REMOTE_REQUEST=9,
    REMOTE_ACCESS=10, RNR_RETRIES=13, GENERAL=21))
Event = enum.IntEnum("Event", dict(
    CQ_ERROR=0, QP_FATAL=1, ACCESS_ERROR=3, ESTABLISHED=4, SQ_DRAINED=5,
    DEVICE_FATAL=8, SRQ_LIMIT=15, LAST_WQE=16, HANDLED=254, COMPLETION=255))
Mask = enum.IntFlag(
    "Mask", "STATE CUR_STATE SQD_EVENT ACCESS PKEY_INDEX PORT QKEY AV MTU "
    "TIMEOUT RETRY RNR_RETRY RQ_PSN RD_ATOMIC ALT_PATH RNR_TIMER SQ_PSN "
    "DEST_RD_ATOMIC MIGRATION CAP DEST_QPN")
FENCE, SIGNALLED, SOLICITED, INLINE = 1, 2, 4, 8
WITH_GRH, WITH_IMMEDIATE = 1, 2
ARM_SOLICITED, ARM_NEXT, REPORT_MISSED = 1, 2, 4
LOCAL_WRITE, REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC = 1, 2, 4, 8

_PATH = Mask.AV | Mask.MTU | Mask.DEST_QPN | Mask.RQ_PSN
_PORT = Mask.PORT | Mask.PKEY_INDEX
#: What each step from RESET to RTS must be given.
REQUIRED = {
    Type.RC: {State.INIT: _PORT | Mask.ACCESS,
              State.RTR: _PATH | Mask.DEST_RD_ATOMIC | Mask.RNR_TIMER,
              State.RTS: Mask.SQ_PSN | Mask.TIMEOUT | Mask.RETRY
              | Mask.RNR_RETRY | Mask.RD_ATOMIC},
    Type.UC: {State.INIT: _PORT | Mask.ACCESS, State.RTR: _PATH,
              State.RTS: Mask.SQ_PSN},
    Type.UD: {State.INIT: _PORT | Mask.QKEY, State.RTR: Mask(0),
              State.RTS: Mask.SQ_PSN}}


def each(*types):
    """Run a test for some transports, or for all, as its 'transport'."""
    return pytest.mark.parametrize("transport", types or list(Type),
                                   ids=lambda transport: transport.name)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


class VerbError(OSError):
    """A verb's negative result. Its 'reply' holds what else it said."""


def refused(code, verb, *arguments, **keywords):
    """Fail unless a call gives this errno, and return its reply."""
    with pytest.raises(VerbError) as caught:
        verb(*arguments, **keywords)
    assert errno.errorcode[caught.value.errno] == errno.errorcode[code]
    return caught.value.reply


def _format(value):
    if isinstance(value, bytes):
        return "x" + value.hex()
    if isinstance(value, list):
        return ",".join(f"{offset}:{length}" for offset, length in value)
    return str(int(getattr(value, "handle", value)))


def _parse(text):
    pairs = (word.split("=") for word in text.split())
    return Record(**{key: bytes.fromhex(value[1:]) if value[0] == "x"
                     else int(value) for key, value in pairs})


class Consumer:
    """A session of the module on one node. Leaving it destroys its objects."""

    def __init__(self, node):
        self.node = node
        #: Where a lab of one node leads port 1's cable: port 2, or port 1.
        self.far_port = node.kind().ports[-1]
        #: Fail this allocation of the next verb. Then 0 if it got that far.
        self.fail_nth = 0
        self._output = queue.SimpleQueue()
        self._job = node.start("exec verbs-consumer", None,
                               lambda *chunk: self._output.put(chunk))

    def __enter__(self):
        return self

    def __exit__(self, failure, *details):
        # The lab ends a test's jobs before its fixtures get here.
        if self._job.status is None:
            self._job.write(b"")
            self._job.wait(check=not failure)

    @functools.cached_property
    def can_resize(self):
        """The newest kernels have no verb to resize a kernel CQ."""
        cq = self("cq", size=1)
        try:
            self("resize", on=cq, size=2)
        except VerbError as error:
            assert error.errno == errno.ENOPKG
            return False
        finally:
            self("destroy", on=cq)
        return True

    def _exchange(self, line):
        self._job.write(line.encode() + b"\n")
        reply = b""
        while not reply.endswith(b"\n"):
            try:
                stream, data = self._output.get(timeout=3 * WAIT_MS / 1000)
            except queue.Empty:
                raise LabError(f"no reply to '{line[:200]}'") from None
            if stream != STDOUT:
                raise LabError(data.decode())
            reply += data
        return reply.decode()

    def records(self, verb, *more, **first):
        """Run a verb, and return the records of its reply."""
        first["fail_nth"] = self.fail_nth
        line = verb + " " + ";".join(
            " ".join(f"{key}={_format(value)}" for key, value in record.items())
            for record in (first, *more))
        *records, result = map(_parse, self._exchange(line).split(";"))
        self.fail_nth = result.fail_nth
        if result.err:
            error = VerbError(-result.err,
                              f"{os.strerror(-result.err)}: {line[:200]}")
            error.reply = records[0]
            raise error
        return [record for record in records if vars(record)]

    def __call__(self, verb, *more, **first):
        """Run a verb that has at most one record to give."""
        return next(iter(self.records(verb, *more, **first)), None)

    def poll(self, cq, count):
        """Wait for exactly this many completions."""
        found = []
        while wanted := min(count - len(found), POLL_BATCH):
            batch = self.records("poll", on=cq, count=wanted, ms=WAIT_MS)
            found += batch
            assert len(batch) == wanted, f"{len(found)} of {count}: {batch}"
        return found

    def pending(self, cq):
        """The completions that are there now."""
        return self.records("poll", on=cq, count=POLL_BATCH)

    def events(self, count=0):
        """Wait for some events, and return all as (Event, handle)."""
        return [(Event(event.type), event.handle) for event in
                self.records("events", count=count, ms=WAIT_MS)]


class End:
    """A QP with its PD, buffer and CQs, some of which may be another's."""

    def __init__(self, consumer, port, transport, depth=8, sges=4, inline=0,
                 signal_all=False, managed=False, pd=None, cq=None, srq=None,
                 linger_ms=0):
        self.consumer, self.transport = consumer, transport
        self.port = port
        self.link = consumer("query_port", port=port)
        self.pd = pd or consumer("pd", size=1 << 15)
        self.send_cq, self.recv_cq = (
            cq or consumer("cq", size=2 * depth, managed=managed)
            for _ in range(2))
        #: 'srq' is an SRQ, or True for a new one.
        self.srq = srq if srq is not True else consumer(
            "srq", pd=self.pd, max_wr=depth, max_sge=sges)
        self.qp = consumer(
            "qp", pd=self.pd, type=transport, send_cq=self.send_cq,
            recv_cq=self.recv_cq, srq=self.srq or 0, signal_all=signal_all,
            max_send_wr=depth, max_recv_wr=depth, max_send_sge=sges,
            max_recv_sge=sges, max_inline_data=inline, linger_ms=linger_ms)
        #: The bytes before a message in a receive buffer.
        self.header = GRH_SIZE if transport == Type.UD else 0
        # The PSNs wrap after three packets. A timeout is 4 s.
        self.attributes = dict(
            port_num=port, qkey=QKEY, path_mtu=3, rq_psn=0xfffffd,
            sq_psn=0xfffffd, max_rd_atomic=4, max_dest_rd_atomic=4,
            min_rnr_timer=20, timeout=20, retry_cnt=7, rnr_retry=7,
            qp_access_flags=REMOTE_WRITE | REMOTE_READ | REMOTE_ATOMIC)
        self.peer = self.address = None
        self.destination = {}

    def aim(self, peer, **address):
        self.peer = peer
        self.address = dict(port=self.port, dlid=peer.link.lid) | address
        self.attributes["dest_qp_num"] = peer.qp.qpn
        if self.transport == Type.UD:
            self.destination = dict(
                ah=self.consumer("ah", pd=self.pd, **self.address),
                qpn=peer.qp.qpn, qkey=QKEY)

    def modify(self, state, mask=0, alternate={}, **attributes):
        self.consumer("modify", self.address, alternate, on=self.qp,
                      mask=Mask.STATE | mask, qp_state=state,
                      **self.attributes | attributes)

    def bring_up(self, until=State.RTS):
        for state, mask in REQUIRED[self.transport].items():
            if state <= until:
                self.modify(state, mask)

    def query(self):
        found, address, alternate = self.consumer.records("query_qp",
                                                          on=self.qp)
        return Record(**vars(found), address=address, alternate=alternate)

    def hold_sends(self):
        """Enter SQD, where sends wait on every transport."""
        self.modify(State.SQD, Mask.SQD_EVENT, en_sqd_async_notify=1)
        self.expect_event(Event.SQ_DRAINED, self.qp)

    def store(self, data, offset=0):
        self.consumer("store", on=self.pd, offset=offset, size=len(data),
                      data=data)

    def load(self, size, offset=0):
        return self.consumer("load", on=self.pd, offset=offset, size=size).data

    def work(self, id=0, opcode=Op.SEND, sges=[(0, 8)], flags=SIGNALLED,
             remote=0, **more):
        """A send request. 'remote' is an offset in the peer's buffer."""
        target = self.destination or dict(
            address=self.peer.pd.address + remote, rkey=self.peer.pd.rkey)
        return dict(id=id, opcode=opcode, sges=sges, flags=flags,
                    **target | more)

    def post(self, *requests):
        self.consumer("send", *requests, on=self.qp)

    def send(self, *arguments, **keywords):
        self.post(self.work(*arguments, **keywords))

    def send_many(self, ids, **keywords):
        self.post(*(self.work(id, **keywords) for id in ids))

    def post_receives(self, *requests):
        self.consumer("srq_receive" if self.srq else "receive", *requests,
                      on=self.srq or self.qp)

    def receive(self, id=0, sges=[(0, 4096)]):
        self.post_receives(dict(id=id, sges=sges))

    def receive_many(self, ids):
        """Request n takes the 64 bytes at 64 * n."""
        self.post_receives(*(dict(id=id, sges=[(64 * id, 64)]) for id in ids))

    def _completed(self, cq, ids, status):
        found = self.consumer.poll(cq, len(ids))
        assert [(done.id, done.status, done.qpn) for done in found] == [
            (id, status, self.qp.qpn) for id in ids]
        return found

    def sent(self, *ids, status=Status.OK):
        """Wait for these sends, in this order."""
        return self._completed(self.send_cq, ids, status)

    def received(self, *ids, status=Status.OK):
        return self._completed(self.recv_cq, ids, status)

    def expect_nothing_more(self):
        assert self.consumer.pending(self.send_cq) == []
        assert self.consumer.pending(self.recv_cq) == []

    def expect_event(self, event, subject):
        assert self.consumer.events(1) == [(event, subject.handle)]


def connect(one, other):
    one.aim(other)
    other.aim(one)
    one.bring_up()
    other.bring_up()
    return one, other


def loop(consumer, transport, **options):
    """Two connected ends on a node whose ports are cabled together."""
    return connect(End(consumer, 1, transport, **options),
                   End(consumer, consumer.far_port, transport, **options))


def deliver(sender, receiver, ids):
    """Send messages, and leave their completions in the receiver's CQ."""
    receiver.receive_many(ids)
    sender.send_many(ids)
    sender.sent(*ids)


def check_traffic(sender, receiver):
    sender.store(noise(8, receiver.qp.qpn))
    deliver(sender, receiver, [0])
    receiver.received(0)
    assert receiver.load(8, receiver.header) == noise(8, receiver.qp.qpn)


def require_tavor(node, why):
    if node.driver != "tavor":
        pytest.skip(f"ib_mthca {why}")
