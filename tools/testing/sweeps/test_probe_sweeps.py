# SPDX-License-Identifier: GPL-2.0
"""Fail each allocation and each command of probe and remove in turn.

Each step costs a reset, so only the long run takes them all.
"""

import re

import pytest
from allocations import failing_allocations
from faults import DRIVER, one_card
from seed import sample

pytestmark = [one_card, pytest.mark.leaks, pytest.mark.every_card,
              pytest.mark.every_kernel]

MORE_THAN_ANY = 1000000
FEWEST_ALLOCATIONS = 50
# The RDMA core's clients make the other commands, and do without them.
VITAL = re.compile("SYS_EN|QUERY_(FW|DDR|DEV_LIM|ADAPTER)|INIT_HCA|.*_EQ|NOP"
                   "|CONF_SPECIAL_QP|ENABLE_LAM|MAP_FA|RUN_FW|SET_ICM_SIZE"
                   "|MAP_ICM_AUX")
# These prove that events can move, and the driver falls back if they cannot.
PROOF = [("MAP_EQ", 3), ("NOP", 2), ("MAP_EQ", 4), ("NOP", 3)]


def check_clean(card, bound):
    if bound:
        card.unbind()
    card.check_released()


@pytest.mark.debug_only
def test_each_allocation_of_probe(node, card, long):
    def probe(nth):
        """Return the result, and how many allocations short of nth it was."""
        answer, left = node.out(
            f"failing-write {nth} {DRIVER}/bind {card.address}").split()
        print(nth, answer, left)
        check_clean(card, answer == "ok")
        return answer, int(left)

    card.unbind()
    with failing_allocations(node, only_the_drivers=True):
        count = MORE_THAN_ANY - probe(MORE_THAN_ANY)[1]
        assert count > FEWEST_ALLOCATIONS
        assert probe(1) == ("ENOMEM", 0)
        for nth in sample(range(2, count + 1), long, 2):
            answer, left = probe(nth)
            # The core keeps the MAD layer's errno to itself, which leaves EIO.
            assert answer in ("ok", "ENOMEM", "EIO"), nth
            # The kernel's caches can spare a later probe a few allocations.
            assert not left or (answer == "ok" and nth > FEWEST_ALLOCATIONS)
    card.bind()
    card.check_works()


def test_each_command_of_probe(node, card, long):
    card.unbind()
    steps = card.commands(card.bind)
    card.unbind()
    vital = [step for step in steps
             if VITAL.fullmatch(step[0]) and step not in PROOF]
    others = [step for step in steps if step not in vital]
    for step in sample(vital, long, 1) + sample(others, long, 1):
        error = card.fail_command(
            *step, lambda: node.run(card.binding, check=False).stderr)
        print(*step, error.strip() or "ok")
        assert error or step not in vital
        check_clean(card, not error)
    card.bind()
    card.check_works()


def test_each_command_of_remove(card, long):
    steps = card.commands(card.unbind)
    for step in sample(steps, long, 1):
        print(*step)
        card.bind()
        card.fail_command(*step, card.unbind)
        card.check_released()
    card.bind()
    card.check_works()
