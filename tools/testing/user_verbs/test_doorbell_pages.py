# SPDX-License-Identifier: GPL-2.0
"""The pages in which a process keeps a mem-free card's doorbell records."""

import pytest
from faults import mem_free
from helpers import AS_NOBODY
from programs import converse

pytestmark = [mem_free, pytest.mark.usefixtures("tavor_only")]

PAGES_OF_A_CONTEXT = 64


@pytest.mark.parametrize("case, fault", [
    ("bad_records_are_refused", "none"),
    ("first_page_goes_if_the_second_is_bad", "none"),
    ("pages_count_as_locked_memory", "none"),
    ("pages_go_if_the_card_refuses",
     "cmd-fail op=SW2HW_CQ; cmd-fail op=SW2HW_SRQ")])
def test_pages_are_checked_charged_and_released(node, card, case, fault):
    before = card.holdings()
    card.fault(fault)
    node.run(f"{AS_NOBODY} doorbell-pages {case}")
    card.check_holds(before)


@pytest.mark.leaks
def test_pages_go_with_the_device(node, card):
    def remove():
        assert card.stats()["doorbell_pages"] == kernels + PAGES_OF_A_CONTEXT
        card.unbind()

    kernels = card.stats()["doorbell_pages"]
    converse((node, "doorbell-pages pages_go_with_the_device"), remove=remove)
    card.check_released()
    card.bind()
