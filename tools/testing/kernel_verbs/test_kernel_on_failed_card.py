# SPDX-License-Identifier: GPL-2.0
"""What a kernel consumer sees of a card that fails, or reports nonsense."""

import errno
import itertools

import pytest
from faults import one_card, parameters
from kernel_consumer import (
    ARM_NEXT, Consumer, End, Event, State, Status, Type, check_traffic, connect,
    deliver, loop, refused)
from kernel_log import KernelLog
from tavorlab import wait_for

pytestmark = [one_card, pytest.mark.every_card, pytest.mark.every_kernel,
              pytest.mark.usefixtures("tavor_only", "active_card")]


def busy_ends(consumer):
    """An end of each transport, with 3 sends and 4 receives outstanding."""
    ends = [loop(consumer, transport, managed=True)[0] for transport in Type]
    for end in ends:
        end.hold_sends()
        end.send_many([0, 1], flags=0)
        end.send(2)
        end.receive_many(range(4))
    return ends


# A catastrophic error

def check_creates_fail(consumer, end, fresh):
    refused(errno.EIO, consumer, "pd", size=4096)
    refused(errno.EIO, consumer, "cq", size=1)
    refused(errno.EIO, consumer, "srq", pd=end.pd, max_wr=1)
    refused(errno.EIO, consumer, "ah", pd=end.pd, port=1, dlid=1)
    refused(errno.EIO, consumer, "qp", pd=end.pd, type=Type.RC,
            send_cq=end.send_cq, recv_cq=end.recv_cq)
    refused(errno.EIO, fresh.bring_up)


def check_work_is_flushed(consumer, end):
    """The core polls these CQs only when the driver says that it should."""
    end.sent(0, 1, 2, status=Status.FLUSHED)
    end.received(0, 1, 2, 3, status=Status.FLUSHED)
    for ids in [10], range(11, 18):
        end.send_many(ids)
        end.receive_many(ids)
        end.sent(*ids, status=Status.FLUSHED)
        end.received(*ids, status=Status.FLUSHED)
    assert end.query().qp_state == State.ERR
    assert consumer("drain", on=end.qp).ms < 5000
    end.expect_nothing_more()


@pytest.mark.leaks
def test_stopped_card_flushes_work_and_lets_go(node, card, consumer):
    ends = busy_ends(consumer)
    shared, _ = loop(consumer, Type.RC, managed=True, srq=True)
    # A QP that is reset and used again is due a second last-WQE event.
    shared.modify(State.ERR)
    shared.expect_event(Event.LAST_WQE, shared.qp)
    shared.modify(State.RESET)
    shared.bring_up()
    sender, receiver = loop(consumer, Type.RC)
    deliver(sender, receiver, [0, 1])
    receiver.receive_many([2])
    fresh = End(consumer, 1, Type.RC)
    fresh.aim(fresh)
    # A QP in the reset state must get none.
    End(consumer, 1, Type.RC, srq=True)
    log = KernelLog(node)
    with parameters(node, catas_reset_disable=1):
        node.run("labctl fault catastrophic")
        log.wait("the card stays stopped")

    events = consumer.events(3)
    assert sorted(event for event, _ in events) == [
        Event.DEVICE_FATAL, Event.LAST_WQE, Event.LAST_WQE]
    check_creates_fail(consumer, sender, fresh)
    for end in ends:
        check_work_is_flushed(consumer, end)
    assert consumer("drain", on=shared.qp).ms < 5000

    # What the card had completed comes first, and wakes a consumer that asks.
    consumer("arm", on=receiver.recv_cq, flags=ARM_NEXT)
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)
    receiver.received(0, 1)
    receiver.received(2, status=Status.FLUSHED)

    sender.modify(State.ERR)
    receiver.receive_many([3])
    receiver.modify(State.RESET)
    receiver.expect_nothing_more()
    for part in shared.qp, shared.srq, shared.send_cq, shared.pd:
        consumer("destroy", on=part)
    card.recover()


def test_unpolled_successes_outlast_the_card(node, card, consumer):
    """Even on a direct CQ. KUnit checks the exception for ib_srp."""
    direct, plain = connect(
        End(consumer, 1, Type.RC, cq=consumer("cq", size=16, direct=True)),
        End(consumer, consumer.far_port, Type.RC))
    deliver(direct, plain, [0])
    plain.receive_many([1, 2])
    direct.send_many([1, 2])
    plain.received(0, 1, 2)
    direct.receive_many([3, 4])
    plain.send_many([3, 4])
    plain.sent(3)
    plain.hold_sends()

    with parameters(node, catas_reset_disable=1):
        node.fault("catastrophic")
        assert consumer.events(1) == [(Event.DEVICE_FATAL, 0)]
        direct.sent(1, 2)
        direct.received(3, 4)
        direct.expect_nothing_more()
        plain.sent(4)
    card.recover()


def test_recovery_removes_a_busy_consumer(node, card, consumer):
    ends = busy_ends(consumer)
    node.dmesg(clear=True)
    node.run("labctl fault catastrophic")
    assert consumer.events(1) == [(Event.DEVICE_FATAL, 0)]
    node.wait_until("dmesg | grep -q 'mthca0 recovered'")
    assert vars(consumer("status")) == dict(attached=0, flushes=7 * len(ends))

    card.activate()
    with Consumer(node) as successor:
        check_traffic(*loop(successor, Type.RC))


def test_numbers_and_keys_differ_after_each_restart(node, card):
    """Peers still hold the old ones."""
    numbers, keys = [], []
    for _ in range(2):
        with parameters(node, catas_reset_disable=1):
            card.fault("catastrophic")
            wait_for(lambda: card.health()["state"] == "error", "the report")
        card.recover()
        with Consumer(node) as consumer:
            ends = [End(consumer, 1, Type.RC) for _ in range(4)]
            numbers.append({end.qp.qpn for end in ends})
            keys.append([end.pd.rkey for end in ends])
    assert not numbers[0] & numbers[1]
    assert keys[0] != keys[1]
    for run in keys:
        assert len({later - key for key, later in zip(run, run[1:])}) > 1


# Forged completions and events

@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
def test_forged_completions_are_counted_and_dropped(node, card, consumer, srq):
    sender, receiver = loop(consumer, Type.RC, srq=srq)
    qpn = receiver.qp.qpn
    receiver.receive_many([0])
    # No such QP, a stale number, another CQ's QP; WQEs not posted or not there
    lies = [f"object={qpn + 1000}", f"object={qpn ^ 1 << 23}",
            f"object={sender.qp.qpn}", "wqe=0x100", "wqe=0x7fffffc0"]
    kinds = ["", "send", "syndrome=5 count=9", "send syndrome=5 count=9"]
    before = card.counter("stray_completions")
    for lie, kind in itertools.product(lies, kinds):
        node.fault(f"cqe qpn={qpn} {kind} {lie}")
        receiver.expect_nothing_more()
    assert card.counter("stray_completions") == before + len(lies) * len(kinds)

    sender.send()
    receiver.received(0)


@pytest.mark.parametrize("lie", ["wqe=0x7fffffc0", "object=0xabcdef"])
def test_queue_goes_on_after_a_wrong_completion(node, consumer, lie):
    sender, receiver = loop(consumer, Type.RC)
    node.dmesg(clear=True)
    node.fault(f"cqe-replace qpn={receiver.qp.qpn} {lie}")
    deliver(sender, receiver, [0, 1])
    receiver.received(0, status=Status.GENERAL)
    receiver.received(1)
    check_traffic(sender, receiver)
    assert node.dmesg().count("has an entry for no request") == 1


def test_forged_events_are_counted_and_dropped(node, card, consumer):
    sender, receiver = loop(consumer, Type.RC, srq=True)
    consumer("arm", on=receiver.recv_cq, flags=ARM_NEXT)
    lies = [f"{kind} object=0xabcdef" for kind in (
        "completion", "cq-error", "qp-fatal", "last-wqe", "srq-limit",
        "srq-fatal")]
    lies += [f"qp-fatal object={sender.qp.qpn ^ 1 << 23}", "port-change port=3",
             "command token=0xffff", f"0x7f qpn={sender.qp.qpn}"]
    total = card.counter("stray_events") + len(lies)
    for lie in lies:
        node.fault(f"event type={lie}")
    wait_for(lambda: card.counter("stray_events") == total, "stray_events")
    assert consumer.events() == []

    check_traffic(sender, receiver)
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)


def test_overrun_reaches_the_owner_and_the_log_names_it(node, card, consumer):
    cq = consumer("cq", size=3)
    end = End(consumer, 1, Type.UD, cq=cq)
    end.aim(end)
    end.bring_up()
    before = card.counter("cq_overruns")
    node.dmesg(clear=True)
    end.send_many(range(cq.size + 1))

    assert sorted(consumer.events(2)) == [(Event.CQ_ERROR, cq.handle),
                                          (Event.QP_FATAL, end.qp.handle)]
    assert "of kernel module verbs_consumer overran" in node.dmesg()
    assert card.counter("cq_overruns") == before + 1
    end.sent(*range(cq.size))
    check_traffic(*loop(consumer, Type.RC))


def test_events_for_numbers_out_of_range_are_counted_and_dropped(card):
    process = card.busy_process()
    strays, failures = map(card.counter, ("stray_events", "card_failures"))
    kinds = ("completion", "cq-error", "qp-fatal", "last-wqe", "srq-limit",
             "srq-fatal", "ee-fatal", "port-change", "command", 0x3f)
    events = [(kind, number) for kind in kinds for number in (0, 0xffffff)]
    for kind, number in events:
        card.fault(f"event type={kind} object={number}")
    wait_for(lambda: card.counter("stray_events") == strays + len(events),
             "the events to be counted")
    assert card.counter("card_failures") == failures
    card.wait_for_traffic()
    process.must("query_qp")
