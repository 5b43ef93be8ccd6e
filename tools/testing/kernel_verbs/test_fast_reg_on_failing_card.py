# SPDX-License-Identifier: GPL-2.0
"""Fast registration when memory, a command or the whole card fails."""

import errno
import itertools
import json

import pytest
from allocations import failing_allocations
from fast_regions import IOVA, PAGE, Pair, Region, offers_fast_reg
from faults import parameters, two_cpus
from kernel_consumer import (Consumer, Status, Type, VerbError, check_traffic,
                             loop, refused)
from kernel_log import KernelLog

pytestmark = [two_cpus, pytest.mark.every_card, pytest.mark.every_kernel,
              pytest.mark.usefixtures("tavor_only", "active_card")]

TRIALS = "write", "new_pages", "bounds", "revocation", "rights"


def diagnose(card, check=True):
    return card.node.run(f"devlink -j health diagnose {card.devlink} "
                         "reporter fast_reg", check=check)


def test_trials_tell_whether_keys_die(card):
    report = json.loads(diagnose(card).stdout)
    assert [report[name] for name in TRIALS] == ["passed"] * len(TRIALS)
    assert report["sync_ns"] >= 1000 * card.node.card_property("sync-us")


def test_key_outlives_its_invalidation_without_the_sync(node, consumer):
    """So the tests which find that it does not are tests of the sync."""
    pair = Pair(consumer)
    region = Region(pair.owner).register((0, PAGE))
    assert pair.allows(region.key, IOVA)
    node.fault("sync-ignored")
    region.invalidate()
    assert pair.allows(region.key, IOVA)
    node.fault("none")
    region.register((0, PAGE)).invalidate()


@pytest.mark.leaks
@pytest.mark.debug_only
def test_each_allocation_can_fail(node, card):
    def sweep(verb, **arguments):
        for nth in itertools.count(1):
            consumer.fail_nth = nth
            try:
                consumer(verb, **arguments)
            except VerbError as error:
                assert error.errno == errno.ENOMEM
            unspent, consumer.fail_nth = consumer.fail_nth, 0
            if unspent:
                return nth - 1

    before = card.holdings()
    with failing_allocations(node), Consumer(node) as consumer:
        pair = Pair(consumer)
        owner = pair.owner
        assert sweep("mr", pd=owner.pd, pages=512) >= 3
        assert sweep("qp", pd=owner.pd, type=Type.RC, send_cq=owner.send_cq,
                     recv_cq=owner.recv_cq, max_send_wr=8) >= 5
        Region(owner).register((0, PAGE)).invalidate()
    card.check_holds(before)


def test_each_command_of_alloc_mr_can_fail(node, card):
    before = card.holdings()
    with Consumer(node) as consumer:
        pd = consumer("pd", size=PAGE)
        steps = card.commands(lambda: consumer("mr", pd=pd, pages=1))
        steps = [step for step in steps if step[0] == "SW2HW_MPT"]
        assert len(steps) == (1 if card.kind.mem_free else 2)
        for step in steps:
            card.fail_command(*step, lambda: refused(
                errno.EIO, consumer, "mr", pd=pd, pages=1))
    card.check_holds(before)


@pytest.mark.leaks
@pytest.mark.parametrize("fault", (
    "cmd-fail", pytest.param("cmd-hang", marks=pytest.mark.long)))
def test_failed_sync_stops_the_card_and_flushes(node, card, fault):
    """An invalidation must not succeed while the key may still work."""
    with parameters(node, catas_reset_disable=1), Consumer(node) as consumer:
        pair = Pair(consumer)
        region = Region(pair.owner).register((0, PAGE))
        with parameters(node, cmd_timeout_ms=3000):
            node.fault(f"{fault} op=SYNC_TPT")
            pair.owner.post(region.invalidation(0), region.registration(1),
                            pair.owner.work(2))
            pair.owner.sent(0, 1, 2, status=Status.FLUSHED)
        assert not card.stats()["bus_master"]

        region.map((PAGE, 8))
        pair.owner.post(region.registration(3), region.invalidation(4))
        pair.owner.sent(3, 4, status=Status.FLUSHED)
        refused(errno.EIO, Region, pair.owner)
        assert diagnose(card, check=False).status
    card.recover()
    with Consumer(node) as consumer:
        assert offers_fast_reg(consumer)


@pytest.mark.parametrize("fault, reason", (
    ("nop-refused", "the card refuses a NOP request"),
    pytest.param("cmd-fail op=SYNC_TPT", "the card stopped during the proof",
                 marks=pytest.mark.long),
    pytest.param("nop-refused quiet", "it could not be proved: -ETIMEDOUT",
                 marks=pytest.mark.long)))
def test_card_that_fails_the_proof_does_all_else(node, card, fault, reason):
    log = KernelLog(node)
    card.unbind()
    card.fault(fault)
    card.bind()
    card.fault("none")
    assert log.count("fast registration") == log.count(reason) == 1
    assert "no fast registration" in diagnose(card, check=False).stderr
    card.activate()
    with Consumer(node) as consumer:
        assert not offers_fast_reg(consumer)
        one, other = loop(consumer, Type.RC)
        refused(errno.EOPNOTSUPP, Region, one)
        check_traffic(one, other)
    card.unbind()
    card.bind()
