# SPDX-License-Identifier: GPL-2.0
"""A kernel consumer's CQs, QP states, flushes and address handles."""

import errno

import pytest
from kernel_consumer import (
    ARM_NEXT, REMOTE_READ, REPORT_MISSED, REQUIRED, WITH_GRH, End, Event, Mask,
    Op, State, Status, Type, check_traffic, connect, deliver, each, loop,
    noise, refused, require_tavor)

pytestmark = [pytest.mark.lab(nodes=1), pytest.mark.main]

RESET, INIT, RTR, RTS, SQD, SQE, ERR = State
LEGAL = {RESET: {RESET, INIT}, INIT: {RESET, INIT, RTR, ERR},
         RTR: {RESET, RTS, ERR}, RTS: {RESET, RTS, SQD, ERR},
         SQD: {RESET, RTS, SQD, ERR}, SQE: {RESET, RTS, ERR},
         ERR: {RESET, ERR}}
RATE_2_5_GBPS, RATE_10_GBPS = 2, 3


# Completion queues

def resize(consumer, cq, size):
    if not consumer.can_resize:
        pytest.skip("this kernel cannot resize a kernel consumer's CQ")
    cq.size = consumer("resize", on=cq, size=size).size
    assert cq.size >= size


def into_cq(consumer, size):
    """A sender, and a receiver whose CQ has this size."""
    cq = consumer("cq", size=size)
    return connect(
        End(consumer, 1, Type.RC, depth=128),
        End(consumer, consumer.far_port, Type.RC, depth=128, cq=cq))


@pytest.mark.parametrize("old, new", [(15, 63), (63, 7), (15, 15), (20, 70)])
@pytest.mark.parametrize("wrapped", [False, True], ids=["straight", "wrapped"])
def test_resize_keeps_pending_entries(consumer, old, new, wrapped):
    sender, receiver = into_cq(consumer, old)
    ring = 1 << old.bit_length()
    for count in (ring // 2, ring // 2 - 3) if wrapped else (2,):
        deliver(sender, receiver, range(count))
        receiver.received(*range(count))
    deliver(sender, receiver, range(6))

    resize(consumer, receiver.recv_cq, new)
    deliver(sender, receiver, range(6, new))
    receiver.received(*range(new))
    deliver(sender, receiver, range(new))
    receiver.received(*range(new))
    receiver.expect_nothing_more()
    assert consumer.events() == []


def test_resize_refuses_sizes_that_lose_entries(consumer):
    sender, receiver = into_cq(consumer, 15)
    resize(consumer, receiver.recv_cq, 31)
    deliver(sender, receiver, range(10))
    too_small = dict(tavor=errno.EINVAL,
                     mthca=errno.ENOMEM)[consumer.node.driver]
    for size, code in ((0, errno.EINVAL), (7, too_small),
                       (consumer("query_device").max_cqe + 1, errno.EINVAL)):
        assert refused(code, consumer, "resize", on=receiver.recv_cq,
                       size=size).size == 31
    receiver.received(*range(10))


def test_resize_keeps_the_cq_armed(consumer):
    sender, receiver = into_cq(consumer, 7)
    consumer("arm", on=receiver.recv_cq, flags=ARM_NEXT)
    resize(consumer, receiver.recv_cq, 100)
    assert consumer.events() == []
    deliver(sender, receiver, [0])
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)


def test_resize_in_the_middle_of_a_flush(consumer):
    _, receiver = into_cq(consumer, 15)
    receiver.receive_many(range(5))
    receiver.modify(ERR)
    receiver.received(0, 1, status=Status.FLUSHED)
    resize(consumer, receiver.recv_cq, 100)
    receiver.received(2, 3, 4, status=Status.FLUSHED)
    receiver.expect_nothing_more()


def test_arming_reports_missed_completions(consumer):
    require_tavor(consumer.node, "never reports them")
    sender, receiver = loop(consumer, Type.RC)
    arm = dict(on=receiver.recv_cq, flags=ARM_NEXT | REPORT_MISSED)
    assert not consumer("arm", **arm).missed
    deliver(sender, receiver, [0, 1])
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)
    receiver.received(0)
    assert consumer("arm", **arm).missed
    receiver.received(1)
    assert not consumer("arm", **arm).missed


def test_arming_fires_for_a_completion_that_came_first(consumer):
    sender, receiver = loop(consumer, Type.RC)
    deliver(sender, receiver, [0])
    consumer("arm", on=receiver.recv_cq, flags=ARM_NEXT)
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)


@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
@pytest.mark.parametrize("how", ["destroy", "reset"])
def test_completions_go_with_their_qp(consumer, how, srq):
    cq = consumer("cq", size=15)
    kept = End(consumer, consumer.far_port, Type.RC, cq=cq, srq=srq)
    gone = End(consumer, consumer.far_port, Type.RC, cq=cq, srq=kept.srq,
               pd=kept.pd)
    to_kept, _ = connect(End(consumer, 1, Type.RC), kept)
    to_gone, _ = connect(End(consumer, 1, Type.RC), gone)
    for _ in range(2):
        deliver(to_kept, kept, range(6))
        kept.received(*range(6))
    # From entry 12 of 16 on, so that the survivors move across the ring's end
    gone.send(opcode=Op.WRITE)
    for id in range(4):
        deliver(to_kept, kept, [id])
        deliver(to_gone, gone, [10 + id])

    if how == "destroy":
        consumer("destroy", on=gone.qp)
    else:
        gone.modify(RESET)
    kept.received(0, 1, 2, 3)
    kept.expect_nothing_more()
    # The card has the CQ's room again, and an SRQ all its WQEs.
    deliver(to_kept, kept, range(8))
    kept.send_many(range(7), opcode=Op.WRITE)
    assert len(consumer.poll(cq, 15)) == 15
    assert consumer.events() == []


# Flushing

@each()
def test_flush_keeps_the_order_of_posting(consumer, transport):
    end, peer = loop(consumer, transport)
    deliver(end, peer, range(5))
    deliver(peer, end, range(5))
    end.received(*range(5))
    end.hold_sends()
    for ids in [0, 1, 2], [3], [4, 5, 6, 7]:
        end.send_many(ids, flags=0)
        end.receive_many(ids)

    end.modify(ERR)
    end.sent(*range(8), status=Status.FLUSHED)
    end.received(*range(8), status=Status.FLUSHED)
    for ids in [8], [9, 10, 11]:
        end.send_many(ids)
        end.receive_many(ids)
    end.sent(*range(8, 12), status=Status.FLUSHED)
    end.received(*range(8, 12), status=Status.FLUSHED)
    end.expect_nothing_more()


@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
@each()
def test_drain(consumer, transport, srq):
    if transport == Type.UD:
        require_tavor(consumer.node, "reads the core's marker as a datagram")
    end, _ = loop(consumer, transport, managed=True, srq=srq)
    end.hold_sends()
    end.send_many(range(3))
    end.receive_many(range(4))

    # With an SRQ, the core gives up on the last-WQE event after 60 s.
    assert consumer("drain", on=end.qp).ms < 30000
    assert consumer("status").flushes == (3 if srq else 7)
    end.sent(0, 1, 2, status=Status.FLUSHED)
    end.received(*range(0 if srq else 4), status=Status.FLUSHED)
    end.expect_nothing_more()


@each()
def test_last_wqe_event_leaves_the_srq_to_other_qps(consumer, transport):
    failing, _ = loop(consumer, transport, srq=True)
    sender, other = connect(
        End(consumer, consumer.far_port, transport),
        End(consumer, 1, transport, pd=failing.pd, srq=failing.srq))
    failing.receive_many(range(3))
    failing.modify(ERR)
    failing.expect_event(Event.LAST_WQE, failing.qp)
    failing.expect_nothing_more()
    sender.send_many(range(3))
    other.received(0, 1, 2)


@each(Type.UC, Type.UD)
def test_send_error_stops_only_the_send_queue(consumer, transport):
    end, peer = loop(consumer, transport)
    end.post(end.work(1, lkey=end.pd.lkey ^ 1 << 30), end.work(2))
    end.sent(1, status=Status.LOCAL_PROTECTION)
    end.send(3)
    end.sent(2, 3, status=Status.FLUSHED)
    check_traffic(peer, end)

    end.modify(RTS, Mask.CUR_STATE, cur_qp_state=SQE)
    check_traffic(end, peer)


# States

def enter(end, state):
    end.modify(RESET)
    end.bring_up(until=state)
    if state == SQD:
        end.hold_sends()
    elif state == SQE:
        end.send(lkey=end.pd.lkey ^ 1 << 30)
        end.sent(0, status=Status.LOCAL_PROTECTION)
    elif state == ERR:
        end.modify(ERR)
    assert end.query().qp_state == state


def lone_end(consumer, transport):
    end = End(consumer, 1, transport)
    end.aim(end)
    return end


def required(transport, start, goal):
    return REQUIRED[transport].get(goal, 0) if goal == start + 1 else 0


# RC has no send queue error: its errors stop the whole QP.
each_state = pytest.mark.parametrize("transport, start", [
    pytest.param(transport, state, id=f"{transport.name}-{state.name}")
    for transport in Type for state in State
    if (transport, state) != (Type.RC, SQE)])


@each_state
def test_transitions(consumer, transport, start):
    end = lone_end(consumer, transport)
    enter(end, start)
    before = end.query()
    for goal in {*State, len(State)} - LEGAL[start]:
        if goal in list(State) or consumer.node.driver == "tavor":
            for mask in {0, REQUIRED[transport].get(goal, 0)}:
                refused(errno.EINVAL, end.modify, goal, mask)
    assert end.query() == before

    for goal in sorted(LEGAL[start]):
        enter(end, start)
        # The card itself may have left the state that the driver knows.
        claim = Mask.CUR_STATE if (start, goal) == (SQE, RTS) else 0
        end.modify(goal, required(transport, start, goal) | claim,
                   cur_qp_state=start)
        assert end.query().qp_state == goal


@each()
def test_transition_needs_its_attributes_and_no_others(consumer, transport):
    end = lone_end(consumer, transport)
    for goal, mask in REQUIRED[transport].items():
        before = end.query()
        for wrong in Mask.CAP, Mask.SQD_EVENT, *(b for b in Mask if b & mask):
            refused(errno.EINVAL, end.modify, goal, mask ^ wrong)
        assert end.query() == before
        end.modify(goal, mask)


def test_attribute_out_of_range_changes_nothing(consumer):
    limits = consumer("query_device")
    wrong = {INIT: [("port_num", 0), ("port_num", consumer.far_port + 1),
                    ("pkey_index", limits.max_pkeys)],
             RTR: [("path_mtu", 0), ("path_mtu", 5),
                   ("max_dest_rd_atomic", limits.max_qp_rd_atom + 1)],
             RTS: [("max_rd_atomic", limits.max_qp_init_rd_atom + 1)]}
    end = lone_end(consumer, Type.RC)
    for goal, mask in REQUIRED[Type.RC].items():
        before = end.query()
        for name, value in wrong[goal]:
            refused(errno.EINVAL, end.modify, goal, mask, **{name: value})
        assert end.query() == before
        end.modify(goal, mask)
    check_traffic(end, end)


@pytest.mark.two_ports("to move the QP to")
def test_query_reads_back_what_sqd_changed(consumer):
    require_tavor(consumer.node, "reads back only some attributes")
    end = lone_end(consumer, Type.RC)
    enter(end, SQD)
    changes = dict(
        port_num=2, timeout=11, retry_cnt=5, rnr_retry=2, max_rd_atomic=8,
        max_dest_rd_atomic=2, min_rnr_timer=7, qp_access_flags=REMOTE_READ,
        alt_port_num=1, alt_timeout=9)
    end.address = dict(port=2, dlid=77, sl=4, static_rate=RATE_2_5_GBPS)
    alternate = dict(port=1, dlid=88, sl=5, ah_flags=WITH_GRH, dgid=noise(16),
                     hop_limit=3, flow_label=0x12345, traffic_class=6)
    end.modify(SQD, Mask.PORT | Mask.AV | Mask.TIMEOUT | Mask.RETRY
               | Mask.RNR_RETRY | Mask.RD_ATOMIC | Mask.DEST_RD_ATOMIC
               | Mask.RNR_TIMER | Mask.ACCESS | Mask.ALT_PATH,
               alternate, **changes)

    found = end.query()
    del end.attributes["qkey"]
    assert (end.attributes | changes).items() <= vars(found).items()
    assert end.address.items() <= vars(found.address).items()
    assert alternate.items() <= vars(found.alternate).items()


@each()
def test_posting_too_early_is_refused(consumer, transport):
    require_tavor(consumer.node, "does not check the state")
    end = lone_end(consumer, transport)
    refused(errno.EINVAL, end.receive)
    for goal, mask in REQUIRED[transport].items():
        refused(errno.EINVAL, end.send)
        end.modify(goal, mask)
        end.receive_many([goal])
    end.send_many(range(3))
    end.received(INIT, RTR, RTS)


@each()
def test_reset_qp_starts_afresh(consumer, transport):
    one, other = loop(consumer, transport)
    deliver(one, other, range(3))
    other.received(0, 1, 2)
    other.receive_many(range(3))
    one.hold_sends()
    one.send_many(range(3))
    for end in one, other:
        end.modify(RESET)
        end.bring_up()
    deliver(one, other, range(10, 18))
    other.received(*range(10, 18))
    one.expect_nothing_more()


def test_first_packet_in_rtr_raises_an_event(consumer):
    sender = End(consumer, 1, Type.RC)
    receiver = End(consumer, consumer.far_port, Type.RC)
    sender.aim(receiver)
    receiver.aim(sender)
    sender.bring_up()
    receiver.bring_up(until=RTR)
    check_traffic(sender, receiver)
    receiver.expect_event(Event.ESTABLISHED, receiver.qp)


def test_destroy_waits_for_an_event_handler_that_sleeps(consumer):
    require_tavor(consumer.node, "calls handlers from its interrupt")
    end = End(consumer, 1, Type.UD, srq=True, linger_ms=2000)
    end.aim(end)
    end.bring_up()
    end.modify(ERR)
    end.expect_event(Event.LAST_WQE, end.qp)
    consumer("destroy", on=end.qp)
    assert consumer.events() == [(Event.HANDLED, end.qp.handle)]


# Limits and address handles

@each()
def test_longest_lists_can_be_had(consumer, transport):
    require_tavor(consumer.node, "reports more entries than fit")
    most = consumer("query_device").max_send_sge
    refused(errno.EINVAL, End, consumer, 1, transport, sges=most + 1)
    sender, receiver = loop(consumer, transport, sges=most)
    sender.store(noise(most))
    entries = [(n, 1) for n in range(most)]
    receiver.receive(1, [(n, 1) for n in range(most - 1)] + [(most - 1, 100)])
    refused(errno.EINVAL, sender.send, sges=entries + [(0, 1)])
    sender.send(sges=entries)
    receiver.received(1)
    assert receiver.load(most, receiver.header) == noise(most)


@pytest.mark.parametrize("atomic", [False, True], ids=["sleeping", "atomic"])
@pytest.mark.parametrize("port", [
    1, pytest.param(2, marks=pytest.mark.two_ports("to address"))])
def test_query_ah(consumer, port, atomic):
    require_tavor(consumer.node, "cannot read a vector in card memory")
    pd = consumer("pd", size=4096)
    local = dict(port=port, dlid=0x1234, sl=9, src_path_bits=0x45,
                 static_rate=RATE_2_5_GBPS, ah_flags=0)
    routed = local | dict(ah_flags=WITH_GRH, dgid=noise(16), sgid_index=0,
                          hop_limit=7, traffic_class=0xc6, flow_label=0xfedcb,
                          static_rate=RATE_10_GBPS)
    for address in local, routed:
        handle = consumer("ah", pd=pd, atomic=atomic, **address)
        assert address.items() <= vars(consumer("query_ah", on=handle)).items()
    wide = consumer("ah", pd=pd, **local | dict(sl=16 + 9))
    assert consumer("query_ah", on=wide).sl == 9
    refused(errno.EINVAL, consumer, "ah", pd=pd, **local | dict(port=3))


@pytest.mark.lab(kernel="6.12")
def test_max_ah_handles_can_be_had_and_used(consumer):
    require_tavor(consumer.node, "reports no max_ah")
    sender, receiver = loop(consumer, Type.UD)
    most = consumer("query_device").max_ah
    assert most >= 32768
    # Card memory is then full, so this handle is in the host's.
    sender.destination["ah"] = last = consumer(
        "ah", pd=sender.pd, spares=most - 1, **sender.address)
    assert consumer("query_ah", on=last).dlid == receiver.link.lid
    check_traffic(sender, receiver)
    sender.destination["ah"] = last.handle - most // 2
    check_traffic(sender, receiver)
