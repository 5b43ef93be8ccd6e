# SPDX-License-Identifier: GPL-2.0
"""A kernel consumer's transfers, within a host and between hosts."""

import contextlib
import errno
import struct

import pytest
from fast_regions import Region, offers_fast_reg
from kernel_consumer import (
    ARM_NEXT, ARM_SOLICITED, FENCE, GRH_SIZE, INLINE, SIGNALLED, SOLICITED,
    WITH_GRH, WITH_IMMEDIATE, Consumer, Done, End, Event, Op, State, Status,
    Type, check_traffic, connect, deliver, each, loop, noise, refused,
    require_tavor)

pytestmark = pytest.mark.main

IMMEDIATE = 0xc0ffee01
ROUTES = {"loopback": dict(nodes=1), "tavor": dict(),
          "to_mthca": dict(driver="tavor,mthca"),
          "from_mthca": dict(driver="tavor,mthca")}


def routes(*left_out, quick=("loopback",)):
    """Run a test over ROUTES. Those not in 'quick' are for the long run."""
    return pytest.mark.parametrize("pair", [
        pytest.param(name, marks=[pytest.mark.lab(**fields)]
                     + [pytest.mark.long] * (name not in quick))
        for name, fields in ROUTES.items() if name not in left_out],
        indirect=True)


#: A mistake that sender and receiver share would not show between ib_tavors.
routes_with_mthca = routes(quick=("loopback", "to_mthca", "from_mthca"))


@pytest.fixture
def pair(lab, request):
    """Makes a requester and a responder, and connects them."""
    with contextlib.ExitStack() as stack:
        consumers = [stack.enter_context(Consumer(node)) for node in lab]
        if request.param == "from_mthca":
            consumers.reverse()
        far_port = 1 if len(consumers) == 2 else consumers[0].far_port

        def make(transport, srq=None, inline=0, **options):
            return connect(
                End(consumers[0], 1, transport, inline=inline, **options),
                End(consumers[-1], far_port, transport, srq=srq, **options))

        yield make


@routes_with_mthca
@each()
def test_send(pair, transport):
    sender, receiver = pair(transport)
    header = receiver.header
    data = noise(2048 if header else 3100)
    sender.store(data, 1)
    receiver.receive(1, [(3, header + 5), (100, 1000), (2001, 4000)])
    receiver.receive(2, [(8000, header)] if header else [])
    sender.post(sender.work(3, Op.SEND, [(1, 700), (701, len(data) - 700)]),
                sender.work(4, Op.SEND_IMM, [], immediate=IMMEDIATE))

    assert {done.opcode for done in sender.sent(3, 4)} == {Done.SEND}
    full, empty = receiver.received(1, 2)
    assert (full.opcode, full.length, full.flags) == (
        Done.RECEIVE, header + len(data), 0)
    assert (empty.opcode, empty.length, empty.flags, empty.immediate) == (
        Done.RECEIVE, header, WITH_IMMEDIATE, IMMEDIATE)
    assert receiver.load(6, 3 + header) == data[:5] + b"\0"
    assert receiver.load(1001, 100) == data[5:1005] + b"\0"
    assert receiver.load(len(data) - 1004, 2001) == data[1005:] + b"\0"


@routes_with_mthca
@each(Type.RC, Type.UC)
def test_write(pair, transport):
    writer, target = pair(transport)
    data = noise(3000)
    writer.store(data)
    target.receive(1, [])
    writer.post(writer.work(2, Op.WRITE, [(0, 7), (7, 1493)], remote=1),
                writer.work(3, Op.WRITE_IMM, [(1500, 1500)], remote=1501,
                            immediate=IMMEDIATE))

    assert {done.opcode for done in writer.sent(2, 3)} == {Done.WRITE}
    done, = target.received(1)
    assert (done.opcode, done.length, done.flags, done.immediate) == (
        Done.RECEIVE_WRITE, 1500, WITH_IMMEDIATE, IMMEDIATE)
    assert target.load(3002) == b"\0" + data + b"\0"


@routes_with_mthca
def test_read(pair):
    reader, source = pair(Type.RC)
    data = noise(3000)
    source.store(data, 5)
    reader.send(1, Op.READ, [(2000, 1001), (0, 1999)], remote=5)

    done, = reader.sent(1)
    assert (done.opcode, done.length) == (Done.READ, 3000)
    assert reader.load(3002) == data[1001:] + b"\0" + data[:1001] + b"\0"


@routes_with_mthca
def test_atomics(pair):
    requester, target = pair(Type.RC)
    start, added, swapped = 0x1122334455667788, 0x1ffffffff, 0xfedcba9876543210
    target.store(struct.pack("<Q", start), 64)
    requester.post(
        requester.work(0, Op.FETCH_ADD, [(0, 8)], remote=64, compare_add=added),
        requester.work(1, Op.COMPARE_SWAP, [(8, 8)], remote=64,
                       compare_add=start, swap=1),
        requester.work(2, Op.COMPARE_SWAP, [(16, 8)], remote=64,
                       compare_add=start + added, swap=swapped))

    assert [(done.opcode, done.length) for done in requester.sent(0, 1, 2)] == [
        (Done.FETCH_ADD, 8), (Done.COMPARE_SWAP, 8), (Done.COMPARE_SWAP, 8)]
    assert struct.unpack("<3Q", requester.load(24)) == (
        start, start + added, start + added)
    assert target.load(8, 64) == struct.pack("<Q", swapped)


@routes_with_mthca
def test_datagram_with_a_grh_names_its_sender(pair):
    sender, receiver = pair(Type.UD)
    sender.aim(receiver, sl=3, ah_flags=WITH_GRH, dgid=receiver.link.gid,
               hop_limit=9, traffic_class=0xc6, flow_label=0xfedcb)
    deliver(sender, receiver, [0])

    done, = receiver.received(0)
    assert (done.flags, done.src_qp, done.slid, done.sl) == (
        WITH_GRH, sender.qp.qpn, sender.link.lid, 3)
    grh = receiver.load(GRH_SIZE)
    assert (grh[:4].hex(), grh[7]) == ("6c6fedcb", 9)
    assert grh[8:] == sender.link.gid + receiver.link.gid


@routes_with_mthca
def test_multicast(pair):
    sender, receiver = pair(Type.UD)
    group = dict(on=receiver.qp, gid=b"\xff\x12" + noise(14), lid=0xc123)
    receiver.consumer("multicast", attach=True, **group)
    handle = sender.consumer("ah", pd=sender.pd, port=1, dlid=group["lid"],
                             ah_flags=WITH_GRH, dgid=group["gid"])
    receiver.receive_many([0, 1])
    sender.send(ah=handle, qpn=0xffffff, sges=[(0, 1)])
    assert receiver.received(0)[0].length == GRH_SIZE + 1

    receiver.consumer("multicast", attach=False, **group)
    sender.post(sender.work(ah=handle, qpn=0xffffff), sender.work(sges=[]))
    assert receiver.received(1)[0].length == GRH_SIZE


@routes("from_mthca", "to_mthca")
@each()
def test_inline_data_is_copied_at_once(node, pair, transport):
    require_tavor(node, "has no inline data in kernel QPs")
    sender, receiver = pair(transport, inline=200)
    most = sender.qp.max_inline_data
    assert most >= 200
    sender.store(noise(most))
    receiver.receive(1)
    sender.hold_sends()
    refused(errno.EINVAL, sender.send, sges=[(0, most), (0, 1)], flags=INLINE)
    sender.send(2, sges=[(0, 3), (9, 0), (3, most - 3)], lkey=0xdead,
                flags=INLINE | SIGNALLED)
    sender.store(bytes(most))
    sender.modify(State.RTS)

    sender.sent(2)
    assert receiver.received(1)[0].length == receiver.header + most
    assert receiver.load(most, receiver.header) == noise(most)

    for id, sges in enumerate(([], [(0, 0)])):
        receiver.receive(id)
        sender.send(id, sges=sges, flags=INLINE | SIGNALLED)
        sender.sent(id)
        assert receiver.received(id)[0].length == receiver.header


@routes()
@pytest.mark.parametrize("calls", [1, 2])
def test_fence_waits_for_a_read(pair, calls):
    """The fence is in a link within one call, and in the doorbell after it."""
    requester, peer = pair(Type.RC)
    peer.store(noise(12000))
    peer.receive(1, [(16000, 64)])
    read = requester.work(2, Op.READ, [(0, 12000)])
    send = requester.work(3, sges=[(11990, 10)], flags=FENCE | SIGNALLED)
    requester.hold_sends()
    for requests in [[read, send]] if calls == 1 else [[read], [send]]:
        requester.post(*requests)
    requester.modify(State.RTS)

    requester.sent(2, 3)
    peer.received(1)
    assert peer.load(10, 16000) == noise(12000)[-10:]


@routes()
@each()
def test_unsignalled_sends_retire_with_a_later_one(pair, transport):
    sender, receiver = pair(transport, depth=5)
    for _ in range(3):
        receiver.receive_many(range(5))
        sender.send_many(range(4), flags=0)
        sender.send(4)
        sender.sent(4)
        receiver.received(*range(5))
    sender.expect_nothing_more()


@routes()
def test_qp_can_signal_all(pair):
    writer, _ = pair(Type.RC, signal_all=True)
    writer.send_many(range(3), opcode=Op.WRITE, flags=0)
    writer.sent(0, 1, 2)


@routes()
@each()
def test_solicited_arming_waits_for_a_solicited_message(pair, transport):
    sender, receiver = pair(transport)
    receiver.consumer("arm", on=receiver.recv_cq, flags=ARM_SOLICITED)
    check_traffic(sender, receiver)
    assert receiver.consumer.events() == []

    receiver.receive_many([1, 2])
    sender.send(flags=SOLICITED)
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)
    receiver.received(1)
    receiver.consumer("arm", on=receiver.recv_cq, flags=ARM_NEXT)
    sender.send(flags=0)
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)


@routes("from_mthca", "to_mthca")
@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
@each()
def test_entries_of_length_zero_are_empty(pair, transport, srq):
    sender, receiver = pair(transport, srq=srq)
    require_tavor(sender.consumer.node, "lets the card take them for 2 GiB")
    header = receiver.header
    sender.store(b"abcdef")
    receiver.receive(1, [(500, 0), (0, header + 2), (600, 0), (100, 4)])
    receiver.receive(2, [(700, header)])
    sender.post(sender.work(3, sges=[(0, 0), (0, 3), (9, 0), (3, 3)]),
                sender.work(4, sges=[(0, 0)]))

    sender.sent(3, 4)
    assert [done.length - header for done in receiver.received(1, 2)] == [6, 0]
    assert receiver.load(3, header) + receiver.load(4, 100) == b"ab\0cdef"


@routes()
@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
def test_receive_list_longer_than_a_doorbell(pair, srq):
    count = 300
    sender, receiver = pair(Type.RC, depth=count, sges=1, srq=srq)
    sender.store(noise(count))
    receiver.post_receives(*(dict(id=n, sges=[(n, 1)]) for n in range(count)))
    sender.post(*(sender.work(n, sges=[(n, 1)], flags=0)
                  for n in range(count)))

    receiver.received(*range(count))
    assert receiver.load(count) == noise(count)


@routes()
@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
def test_full_queues_take_the_start_of_a_list(pair, srq):
    sender, receiver = pair(Type.RC, depth=6, srq=srq)
    sends = sender.qp.max_send_wr
    receives = receiver.srq.max_wr if srq else receiver.qp.max_recv_wr
    # On a mem-free card a queue may grow to fill its ring.
    most = 8 if receiver.consumer.node.kind().mem_free else 6
    assert 6 <= receives <= sends <= most
    for _ in range(2):
        assert refused(errno.ENOMEM, receiver.receive_many,
                       range(10)).posted == receives
        assert refused(errno.ENOMEM, sender.send_many,
                       range(10)).posted == sends
        assert refused(errno.ENOMEM, sender.send).posted == 0
        receiver.received(*range(receives))
        for id in range(receives, sends):
            receiver.receive(id)
            receiver.received(id)
        sender.sent(*range(sends))
    receiver.expect_nothing_more()


@routes()
@each()
def test_queues_of_depth_one(pair, transport):
    sender, receiver = pair(transport, depth=1)
    for id in range(4):
        deliver(sender, receiver, [id])
        receiver.received(id)


@routes()
@each()
def test_queues_wrap_around(pair, transport):
    """Lists of each length cross the ends of both queues and both CQs."""
    sender, receiver = pair(transport, depth=7)
    data, first = noise(64), 0
    sender.store(data)
    for length in 3, 7, 5, 1, 6, 7, 2, 4, 7:
        ids = range(first, first + length)
        receiver.receive_many(ids)
        sender.post(*(sender.work(id, sges=[(id, 1)] * (1 + id % 4))
                      for id in ids))
        sender.sent(*ids)
        assert [done.length for done in receiver.received(*ids)] == [
            receiver.header + 1 + id % 4 for id in ids]
        first += length
    assert receiver.load(64 * first)[receiver.header::64] == data[:first]


@routes()
def test_bad_remote_key_flushes_the_rest_in_order(pair):
    writer, target = pair(Type.RC)
    writer.receive_many([7, 8])
    writer.hold_sends()
    writer.post(writer.work(1, Op.WRITE),
                writer.work(2, Op.WRITE, rkey=target.pd.rkey ^ 1 << 30),
                writer.work(3, Op.WRITE, flags=0))
    writer.send_many([4, 5], opcode=Op.WRITE)
    writer.modify(State.RTS)

    writer.sent(1)
    writer.sent(2, status=Status.REMOTE_ACCESS)
    writer.sent(3, 4, 5, status=Status.FLUSHED)
    writer.received(7, 8, status=Status.FLUSHED)
    writer.expect_nothing_more()
    target.expect_event(Event.ACCESS_ERROR, target.qp)
    assert writer.query().qp_state == target.query().qp_state == State.ERR


@routes()
def test_message_longer_than_its_buffer(pair):
    sender, receiver = pair(Type.RC)
    receiver.receive_many([1, 2])
    sender.send(3, sges=[(0, 65)])
    sender.sent(3, status=Status.REMOTE_REQUEST)
    receiver.received(1, status=Status.LOCAL_LENGTH)
    receiver.received(2, status=Status.FLUSHED)


@routes()
def test_srq_limit_fires_once(pair):
    sender, receiver = pair(Type.RC, srq=True)
    consumer, srq = receiver.consumer, receiver.srq
    receiver.receive_many(range(6))
    consumer("limit", on=srq, srq_limit=4)
    sender.send_many([0, 1])
    receiver.received(0, 1)
    assert consumer("query_srq", on=srq).srq_limit == 4
    assert consumer.events() == []

    sender.send_many([2, 3])
    receiver.received(2, 3)
    assert consumer("query_srq", on=srq).srq_limit == 0
    receiver.expect_event(Event.SRQ_LIMIT, srq)


@routes("from_mthca")
@pytest.mark.tavor_only("refuses it")
def test_send_with_invalidate_goes_out_as_a_send(pair):
    sender, receiver = pair(Type.RC, inline=8)
    sender.store(noise(8))
    receiver.receive_many([0, 1])
    sender.post(sender.work(0, Op.SEND_INV),
                sender.work(1, Op.SEND_INV, flags=SIGNALLED | INLINE))
    assert [done.opcode for done in sender.sent(0, 1)] == [Done.SEND] * 2
    assert [done.flags for done in receiver.received(0, 1)] == [0, 0]
    assert receiver.load(8) == receiver.load(8, 64) == noise(8)

    for empty in [], [(0, 0)]:
        refused(errno.EINVAL, sender.send, 0, Op.SEND_INV, empty)
    refused(errno.EINVAL, pair(Type.UC)[0].send, 0, Op.SEND_INV)


@pytest.mark.lab(nodes=1)
def test_no_fast_registration_by_default(consumer):
    end, _ = loop(consumer, Type.RC)
    assert not offers_fast_reg(consumer)
    refused(errno.EOPNOTSUPP, Region, end)
    refused(errno.EINVAL, end.send, 0, Op.LOCAL_INV)
