# SPDX-License-Identifier: GPL-2.0
"""What a kernel consumer sees of a card that fails or lies."""

import errno
import itertools
import json

import pytest
from allocations import failing_allocations
from faults import parameters
from helpers import pci_address
from kernel_consumer import (
    ARM_NEXT, REQUIRED, Consumer, End, Event, Mask, State, Status, Type,
    VerbError, check_traffic, connect, deliver, loop, noise, refused,
    require_tavor)
from tavorlab import wait_for

pytestmark = pytest.mark.lab(nodes=1)
on_debug = pytest.mark.lab(kernel="debug")

NO_RESET = "/sys/module/ib_tavor/parameters/catas_reset_disable"
GROUP = dict(gid=b"\xff\x12" + noise(14), lid=0xc123)
#: The core asks for the QP's state first, and does without an answer.
CORE_QUERIES = {"multicast": 1}


@pytest.fixture
def consumer(node):
    require_tavor(node, "does not survive these")
    with Consumer(node) as session:
        yield session


def counter(node, name):
    return int(node.out(f"cat /sys/class/infiniband/mthca0/hw_counters/{name}"))


def recover(node):
    node.run(f"devlink health recover pci/{pci_address(node)} "
             "reporter fw_fatal")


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
@on_debug
def test_stopped_card_flushes_work_and_lets_go(lab, node, consumer):
    ends = busy_ends(consumer)
    shared, _ = loop(consumer, Type.RC, managed=True, srq=True)
    # The event of its first life does not count for the second.
    shared.modify(State.ERR)
    shared.expect_event(Event.LAST_WQE, shared.qp)
    shared.modify(State.RESET)
    shared.bring_up()
    sender, receiver = loop(consumer, Type.RC)
    deliver(sender, receiver, [0, 1])
    receiver.receive_many([2])
    fresh = End(consumer, 1, Type.RC)
    fresh.aim(fresh)
    # Its owner is not ready for a last-WQE event.
    unready = End(consumer, 1, Type.RC, srq=True)
    unready.aim(unready)
    unready.bring_up(State.INIT)
    node.run(f"echo 1 >{NO_RESET}")
    node.run("labctl fault catastrophic")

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

    node.run(f"echo 0 >{NO_RESET}")
    recover(node)
    lab.bring_up()


@on_debug
def test_only_direct_cqs_lose_their_unpolled_sends(lab, node, consumer):
    direct, plain = connect(
        End(consumer, 1, Type.RC, cq=consumer("cq", size=16, direct=True)),
        End(consumer, 2, Type.RC))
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
        direct.sent(1, 2, status=Status.FLUSHED)
        direct.received(3, 4)
        direct.expect_nothing_more()
        plain.sent(4)
    recover(node)
    lab.bring_up()


@on_debug
def test_recovery_removes_a_consumer_with_work_outstanding(lab, node, consumer):
    ends = busy_ends(consumer)
    node.dmesg(clear=True)
    node.run("labctl fault catastrophic")
    assert consumer.events(1) == [(Event.DEVICE_FATAL, 0)]
    node.wait_until("dmesg | grep -q 'mthca0 recovered'")
    assert vars(consumer("status")) == dict(attached=0, flushes=7 * len(ends))

    lab.bring_up()
    with Consumer(node) as successor:
        check_traffic(*loop(successor, Type.RC))


# Completions and events that cannot be

@pytest.mark.parametrize("srq", [None, True], ids=["own", "shared"])
@on_debug
def test_forged_completions_are_counted_and_dropped(node, consumer, srq):
    sender, receiver = loop(consumer, Type.RC, srq=srq)
    qpn = receiver.qp.qpn
    receiver.receive_many([0])
    # No such QP, a stale number, another CQ's QP; WQEs not posted or not there
    lies = [f"object={qpn + 1000}", f"object={qpn ^ 1 << 23}",
            f"object={sender.qp.qpn}", "wqe=0x100", "wqe=0x7fffffc0"]
    kinds = ["", "send", "syndrome=5 count=9", "send syndrome=5 count=9"]
    before = counter(node, "stray_completions")
    for lie, kind in itertools.product(lies, kinds):
        node.fault(f"cqe qpn={qpn} {kind} {lie}")
        receiver.expect_nothing_more()
    assert counter(node, "stray_completions") == before + len(lies) * len(kinds)

    sender.send()
    receiver.received(0)


@on_debug
def test_forged_events_are_counted_and_dropped(node, consumer):
    sender, receiver = loop(consumer, Type.RC, srq=True)
    consumer("arm", on=receiver.recv_cq, flags=ARM_NEXT)
    lies = [f"{kind} object=0xabcdef" for kind in (
        "completion", "cq-error", "qp-fatal", "last-wqe", "srq-limit",
        "srq-fatal")]
    lies += [f"qp-fatal object={sender.qp.qpn ^ 1 << 23}", "port-change port=3",
             "command token=0xffff", f"0x7f qpn={sender.qp.qpn}"]
    total = counter(node, "stray_events") + len(lies)
    for lie in lies:
        node.fault(f"event type={lie}")
    wait_for(lambda: counter(node, "stray_events") == total, "stray_events")
    assert consumer.events() == []

    check_traffic(sender, receiver)
    receiver.expect_event(Event.COMPLETION, receiver.recv_cq)


@on_debug
def test_overrun_reaches_the_owner_and_the_log_names_it(node, consumer):
    cq = consumer("cq", size=3)
    end = End(consumer, 1, Type.UD, cq=cq)
    end.aim(end)
    end.bring_up()
    before = counter(node, "cq_overruns")
    node.dmesg(clear=True)
    end.send_many(range(cq.size + 1))

    assert sorted(consumer.events(2)) == [(Event.CQ_ERROR, cq.handle),
                                          (Event.QP_FATAL, end.qp.handle)]
    assert "of kernel module verbs_consumer overran" in node.dmesg()
    assert counter(node, "cq_overruns") == before + 1
    end.sent(*range(cq.size))
    check_traffic(*loop(consumer, Type.RC))


# Sweeps

def steps(consumer):
    """Yield a name and a call for each verb. It gets that call's result."""
    def step(verb, *more, **first):
        return verb, lambda: consumer(verb, *more, **first)

    pd = yield step("pd", size=4096)
    cq = yield step("cq", size=300)
    yield step("cq", size=1, managed=True)
    yield step("resize", on=cq, size=5000)
    srq = yield step("srq", pd=pd, max_wr=100, max_sge=2)
    yield step("limit", on=srq, srq_limit=1)
    yield step("query_srq", on=srq)
    yield step("query_port", port=1)
    for atomic in False, True:
        yield step("ah", pd=pd, port=1, dlid=1, atomic=atomic)
    qp = yield step("qp", pd=pd, type=Type.UD, send_cq=cq, recv_cq=cq,
                    max_send_wr=100, max_recv_wr=100)
    for state, mask in REQUIRED[Type.UD].items():
        yield step("modify", on=qp, mask=Mask.STATE | mask, qp_state=state,
                   port_num=1)
    yield step("query_qp", on=qp)
    yield step("multicast", on=qp, attach=True, **GROUP)
    consumer("multicast", on=qp, attach=False, **GROUP)
    for state in State.SQD, State.RTS, State.ERR:
        yield step("modify", on=qp, mask=Mask.STATE, qp_state=state)


def for_each_step(consumer, sweep):
    """Return how many failures 'sweep' caused in each verb."""
    failures, result, script = {}, None, steps(consumer)
    while True:
        try:
            name, call = script.send(result)
        except StopIteration:
            return failures
        count, result = sweep(name, call)
        failures[name] = failures.get(name, 0) + count


@pytest.fixture
def quiet(lab, node):
    """Leaves the card to the test, and gives a function that takes stock."""
    require_tavor(node, "does not survive these")
    lab.stop_sm()
    node.run("ip link set ib0 down")
    command = f"devlink -j resource show pci/{pci_address(node)}"

    def tables():
        listing, = json.loads(node.out(command))["resources"].values()
        return {table["name"]: table["occ"] for table in listing}

    yield tables
    lab.bring_up()


@on_debug
@pytest.mark.leaks
def test_each_allocation_can_fail(node, quiet):
    def attempt(call, nth):
        consumer.fail_nth = nth
        try:
            return False, call()
        except VerbError as error:
            assert (error.errno, consumer.fail_nth) == (errno.ENOMEM, 0), error
            return True, None

    def sweep(name, call):
        failures = 0
        for nth in itertools.count(1):
            failed, result = attempt(call, nth)
            failures += failed
            unspent, consumer.fail_nth = consumer.fail_nth, 0
            # A verb that did without one allocation may still need the next.
            if not failed and (unspent or name in ("modify", "multicast")):
                return failures, result

    before = quiet(), node.stats()["objects"]
    with failing_allocations(node), Consumer(node) as consumer:
        failures = for_each_step(consumer, sweep)
    # The resize is not here: its ring falls back to single pages.
    assert {name for name in failures if failures[name]} >= {
        "pd", "cq", "srq", "qp", "ah", "multicast"}, failures
    assert (quiet(), node.stats()["objects"]) == before


@on_debug
def test_each_command_that_builds_can_fail(node, quiet):
    def sweep(name, call):
        first = 1 + CORE_QUERIES.get(name, 0)
        for nth in itertools.count(first):
            before = node.stats()
            # A resize ends by releasing the old ring: see the next test.
            if (name, nth) != ("resize", 3):
                node.fault(f"cmd-fail nth={nth}")
            try:
                result, code = call(), 0
            except VerbError as error:
                code = error.errno
            node.fault("none")
            after = node.stats()
            if after["faults_fired"] == before["faults_fired"]:
                assert not code, name
                return nth - first, result
            assert code == errno.EIO, (name, nth)
            assert after["objects"] == before["objects"], (name, nth)

    before = quiet(), node.stats()["objects"], counter(node, "card_failures")
    with Consumer(node) as consumer:
        assert for_each_step(consumer, sweep) == dict(
            pd=2, cq=4, resize=2, srq=2, limit=1, query_srq=1, query_port=1,
            ah=0, qp=1, modify=6, query_qp=1, multicast=2)
    assert (quiet(), node.stats()["objects"],
            counter(node, "card_failures")) == before


def release(consumer, name, fault):
    """Make what a verb releases, and call it with a fault in force."""
    end = End(consumer, 1, Type.UD, srq=True)
    end.aim(end)
    end.bring_up()
    if name == "detach":
        consumer("multicast", on=end.qp, attach=True, **GROUP)
    elif name in ("srq", "send_cq"):
        consumer("destroy", on=end.qp)
    elif name == "pd":
        end.pd = consumer("pd", size=4096)

    consumer.node.fault(fault)
    if name == "detach":
        consumer("multicast", on=end.qp, attach=False, **GROUP)
    elif name == "reset":
        end.modify(State.RESET)
    elif name == "resize":
        consumer("resize", on=end.send_cq, size=100)
    else:
        consumer("destroy", on=getattr(end, name))


@on_debug
@pytest.mark.leaks
def test_each_command_that_releases_can_fail(node, quiet, long):
    """The verb succeeds all the same, as it stops the card."""
    commands = [("qp", 1), ("send_cq", 2), ("detach", 2)]
    if long:
        commands += [("qp", 2), ("send_cq", 1), ("srq", 1), ("srq", 2),
                     ("pd", 1), ("pd", 2), ("reset", 1), ("resize", 3)]
    node.run(f"echo 1 >{NO_RESET}")
    for name, nth in commands:
        before = quiet()
        with Consumer(node) as consumer:
            release(consumer, name, f"cmd-fail nth={nth}")
            # The QP's last-WQE event takes another way, and may be first.
            assert any((Event.DEVICE_FATAL, 0) in consumer.events(1)
                       for _ in range(2)), name
        assert quiet() == before, (name, nth)
        recover(node)
    node.run(f"echo 0 >{NO_RESET}")
