# SPDX-License-Identifier: GPL-2.0
"""Users stay apart, and a user's mistakes end with that user."""

import re

import pytest
from faults import one_card
from helpers import AS_NOBODY
from kernel_log import KernelLog
from tavorlab import wait_for

pytestmark = [one_card, pytest.mark.every_card,
              pytest.mark.usefixtures("active_card")]

FLOOD = 60
# The kernel's rate limit lets this many lines through in each window.
BURST, WINDOW_SECONDS = 10, 5


def check_rate_limited(log, start, pattern):
    # An earlier message may have opened a window that ends during the flood.
    allowed = BURST * (2 + (log.mark() - start) // WINDOW_SECONDS)
    assert allowed < FLOOD, "the flood was too slow to show anything"
    assert 0 < log.count(pattern) <= log.count("ib_tavor 0") <= allowed


@pytest.mark.parametrize("case", [
    "foreign_pd", "pd_under_a_cq", "foreign_ring_key", "foreign_data_key",
    "foreign_doorbell", "doorbell_after_close", "other_pages", "replies"])
def test_stranger_is_refused(node, card, case):
    before = card.holdings()
    node.run(f"{AS_NOBODY} stay-apart {case}")
    card.check_holds(before)


def test_kernels_key_is_of_no_use_to_a_process(node, card):
    keys = re.findall(r"local_dma_lkey (0x\w+)", node.out("rdma res show pd"))
    assert keys
    node.run(f"{AS_NOBODY} stay-apart kernel_key {int(keys[0], 16)}")


def test_short_long_and_unwritable_buffers(node, card):
    idle = card.holdings()
    job = node.start(f"{AS_NOBODY} odd-buffers", stdin=None)
    job.expect("before: 0 refused")
    before = card.holdings()
    job.write(b"\n")
    assert int(job.expect(r"after: (\d+) refused")[1]) > 250
    card.check_holds(before)
    job.write(b"\n")
    job.wait()
    card.check_holds(idle)


# Before the flood, which uses up the rate limit
def test_overrun_is_told_to_the_owner_and_logged_with_its_name(node):
    log = KernelLog(node)
    cqn, pid = node.out("stay-apart overrun 1").split()
    assert log.count(re.escape(f"CQ {cqn} of stay-apart[{pid}] overran")) == 1


def test_flood_of_overruns_does_not_flood_the_log(node, card):
    log, overruns = KernelLog(node), card.counter("cq_overruns")
    start = log.mark()
    node.run(f"{AS_NOBODY} stay-apart overrun {FLOOD}")
    check_rate_limited(log, start, "overran")
    assert card.counter("cq_overruns") == overruns + FLOOD


def test_flood_of_command_errors_does_not_flood_the_log(node, card):
    process = card.process().must("open", "alloc_pd", "create_srq")
    log, errors = KernelLog(node), card.counter("command_errors")
    start = log.mark()
    card.fault(f"cmd-fail op=QUERY_SRQ count={FLOOD}")
    process.begin(*["query_srq"] * FLOOD)
    assert process.answers()[-FLOOD:] == ["EIO"] * FLOOD
    check_rate_limited(log, start, "QUERY_SRQ .* failed")
    assert card.counter("command_errors") == errors + FLOOD
    process.must("query_srq")


def test_flood_of_ecc_errors_does_not_flood_the_log(node, card):
    log, corrected = KernelLog(node), card.counter("ecc_corrections")
    start = log.mark()
    for _ in range(FLOOD):
        card.fault("event type=ecc")
    wait_for(lambda: card.counter("ecc_corrections") == corrected + FLOOD,
             "the corrections to be counted")
    check_rate_limited(log, start, "corrected an ECC error")
