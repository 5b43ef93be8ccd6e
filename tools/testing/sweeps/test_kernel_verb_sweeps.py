# SPDX-License-Identifier: GPL-2.0
"""Fail each allocation and each command of each kernel verb in turn."""

import errno
import itertools

import pytest
from allocations import failing_allocations
from card_memory import tables
from faults import one_card, parameters
from kernel_consumer import (REQUIRED, Consumer, End, Event, Mask, State, Type,
                             VerbError, noise)
from seed import sample

pytestmark = [one_card, pytest.mark.every_card, pytest.mark.every_kernel,
              pytest.mark.usefixtures("tavor_only", "active_card")]

GROUP = dict(gid=b"\xff\x12" + noise(14), lid=0xc123)
#: The core asks for the QP's state first, and does without an answer.
CORE_QUERIES = {"multicast": 1}
#: What release() can release, and which of its commands is to fail.
RELEASES = [("qp", 1), ("qp", 2), ("send_cq", 1), ("send_cq", 2), ("srq", 1),
            ("srq", 2), ("pd", 1), ("pd", 2), ("detach", 2), ("reset", 1),
            ("resize", 3)]


def steps(consumer):
    """Yield a name and a call for each verb. It gets that call's result."""
    def step(verb, *more, **first):
        return verb, lambda: consumer(verb, *more, **first)

    pd = yield step("pd", size=4096)
    cq = yield step("cq", size=300)
    yield step("cq", size=1, managed=True)
    if consumer.can_resize:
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


def holdings(card):
    """With address vectors too: no subnet manager runs here."""
    return card.holdings(), tables(card.node)


@pytest.mark.leaks
@pytest.mark.debug_only
def test_each_allocation_can_fail(node, card):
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

    before = holdings(card)
    with failing_allocations(node), Consumer(node) as consumer:
        failures = for_each_step(consumer, sweep)
    # The resize is not here: its ring falls back to single pages.
    assert {name for name in failures if failures[name]} >= {
        "pd", "cq", "srq", "qp", "ah", "multicast"}, failures
    assert holdings(card) == before


def test_each_command_that_builds_can_fail(node, card):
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

    before = holdings(card), card.counter("card_failures")
    with Consumer(node) as consumer:
        failures = for_each_step(consumer, sweep)
        if consumer.can_resize:
            assert failures.pop("resize") == 2
        assert failures == dict(
            pd=2, cq=4, srq=2, limit=1, query_srq=1, query_port=1, ah=0, qp=1,
            modify=6, query_qp=1, multicast=2)
    assert (holdings(card), card.counter("card_failures")) == before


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


@pytest.mark.leaks
def test_each_command_that_releases_can_fail(node, card, long):
    """The verb succeeds all the same, as it stops the card."""
    with Consumer(node) as consumer:
        releases = [step for step in RELEASES
                    if step[0] != "resize" or consumer.can_resize]
    with parameters(node, catas_reset_disable=1):
        for name, nth in sample(releases, long, 2):
            print(name, nth)
            before = tables(node)
            # With the ports go the core's handles for the subnet manager.
            before["av"] = before["av"]._replace(used=0)
            with Consumer(node) as consumer:
                release(consumer, name, f"cmd-fail nth={nth}")
                # The QP's last-WQE event may arrive before this one.
                assert any((Event.DEVICE_FATAL, 0) in consumer.events(1)
                           for _ in range(2))
            assert tables(node) == before
            card.recover()
