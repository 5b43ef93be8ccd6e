# SPDX-License-Identifier: GPL-2.0
"""A process causes as many events at once as it can."""

import re

import pytest
from faults import Card, two_cpus
from helpers import AS_NOBODY, in_long_run, masking
from kernel_log import KernelLog
from programs import converse
from tavorlab import wait_for

pytestmark = [pytest.mark.lab(nodes=1), pytest.mark.every_card]

#: Each QP and CQ takes a doorbell record from both ends of a process's 64
#: pages. libmthca leaves a gap between those, and the program has a few queues.
MEM_FREE_QUEUES = 31 * 512 - 8
#: More than the entries of a vector's first EQ
FORGED_ARMS = 3000


def burst(node, case, qps, events_each):
    """Return how many QPs took part. The EQs must hold all their events."""
    card = Card(node)
    before, actions, held = card.stats(), masking(node), {}

    def mask():
        actions["mask"]()
        held.update(card.stats())

    def unmask():
        expected = held["events"] + events_each * (held["qps"] - 20)
        wait_for(lambda: (stats := card.stats())["events"] >= expected
                 or stats["eq_overflows"], "the events", 300)
        actions["unmask"]()

    result, = converse((node, f"verbs-burst {case} {qps}"), timeout=900,
                       mask=mask, unmask=unmask)
    assert card.stats()["eq_overflows"] == card.counter("card_failures") == 0
    assert held["eqs"] > before["eqs"]
    wait_for(lambda: card.stats()["objects"] == before["objects"],
             "the added EQs to be given back", 60)
    return int(re.search(r"(\d+) QPs", result.stdout)[1])


@pytest.mark.parametrize("qps", [9000, *in_long_run(0)])
def test_job_on_an_srq_loses_its_peer(node, qps):
    """0 is all that are left, or that a process has doorbell records for."""
    most = MEM_FREE_QUEUES if node.kind().mem_free else 64500
    assert burst(node, "peer_is_lost", qps, 1) >= (qps or most)


@pytest.mark.parametrize("qps", [3000, *in_long_run(20000)])
def test_armed_cqs_overrun(node, qps):
    """Each has a completion event and an error, and its QP fails."""
    if node.kind().mem_free:
        qps = min(qps, MEM_FREE_QUEUES // 2)
    assert burst(node, "cqs_overrun", qps, 3) == qps


@two_cpus
@pytest.mark.spoils
def test_forged_arming_stops_nobody(node):
    """It overflows a mem-free card's EQ, and then the one that replaces it."""
    card, log = Card(node), KernelLog(node)
    mem_free, before = card.kind.mem_free, card.stats()
    for floods in 1, 2:
        converse((node, f"{AS_NOBODY} stay-apart forged_arming {FORGED_ARMS}"),
                 **masking(node))
        assert card.stats()["eq_overflows"] == floods * mem_free
        assert log.count("a process overflowed") == floods * mem_free
        wait_for(lambda: card.stats()["eqs"] == before["eqs"] - mem_free,
                 "the overflowed EQ to be given back", 60)
    arms = card.stats()["doorbells_cq_arm"] - before["doorbells_cq_arm"]
    assert arms >= 2 * FORGED_ARMS
    card.check_works()
    assert card.counter("card_failures") == 0
