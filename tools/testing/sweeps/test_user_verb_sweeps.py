# SPDX-License-Identifier: GPL-2.0
"""Fail each allocation and command of each user verb, and kill it in each."""

import itertools
import re

import pytest
from allocations import failing_allocations
from faults import one_card, parameters
from seed import sample
from tavorlab import wait_for
from verb_steps import LIFE, TEAR_DOWN

pytestmark = [one_card, pytest.mark.leaks, pytest.mark.every_card,
              pytest.mark.every_kernel]

# A card that refuses these keeps memory that is about to be freed.
RELEASES = re.compile("HW2SW_.*|2RST_QP|UNMAP_ICM")
ALLOCATING = {"open", "alloc_pd", "reg_mr", "create_cq", "resize_cq",
              "create_srq", "create_qp", "attach_mcast"}


@pytest.mark.debug_only
def test_each_allocation_of_each_verb(node, card, long):
    """Fail a verb's first allocation, then its second, until none is left.

    A verb that succeeds in spite of a failure cannot be called again, so its
    sweep goes on in the process's next pass through all the verbs. The quick
    run ends once each verb that must allocate has been refused.
    """
    idle, refusals = card.holdings(), set()
    process = card.process()
    unswept = {verb: itertools.count(1) for verb in LIFE}

    def sweep(verb):
        for nth in unswept[verb]:
            answer = process.call(f"{verb} {nth}")
            if answer == "ok":
                del unswept[verb]
            if answer.startswith("ok"):
                return
            assert answer.endswith(" fired"), (verb, nth, answer)
            refusals.add((verb, answer))

    with failing_allocations(node):
        while unswept:
            for verb in LIFE:
                if verb in unswept:
                    sweep(verb)
                else:
                    process.must(verb)
            if not long and {verb for verb, _ in refusals} >= ALLOCATING:
                break
    card.check_holds(idle)
    # The library looks for the device's file under a second name, and EAGAIN is
    # the core's word for a doorbell page that gets no page table.
    assert {(verb, answer) for verb, answer in refusals if answer not in (
        "ENOMEM fired", "EFAULT fired")} <= {
        ("open", "ENOENT fired"), ("open", "EAGAIN fired")}
    assert {verb for verb, _ in refusals} >= ALLOCATING


def is_release(verb, command):
    return bool(RELEASES.fullmatch(command)) or \
        (verb, command) == ("detach_mcast", "WRITE_MGM")


def test_each_command_of_each_verb_that_can_refuse(card):
    idle, failures = card.holdings(), card.counter("card_failures")
    commands, process = card.commands_of_verbs(), card.process()
    assert len(commands) > 20
    for verb in LIFE:
        # The core asks for the QP's port, and does without the answer.
        optional = "QUERY_QP" if verb.endswith("_mcast") else None
        for command, nth in commands.get(verb, ()):
            if command != optional and not is_release(verb, command):
                answer = card.fail_command(command, nth,
                                           lambda: process.call(verb))
                # That is the library's word for a ring it cannot register.
                assert answer == ("ENOMEM" if command == "MAP_ICM"
                                  else "EIO") or \
                    (verb, answer) == ("resize_cq", "ENOMEM"), (verb, command)
        if optional:
            card.fail_command(optional, 1, lambda: process.must(verb))
        else:
            process.must(verb)
    card.check_holds(idle)
    assert card.counter("card_failures") == failures


def test_each_command_that_releases_memory(card, long):
    """The verb succeeds, since the card is stopped before it returns."""
    idle = card.holdings()
    steps = [(verb, *step) for verb, made in card.commands_of_verbs().items()
             for step in made if is_release(verb, step[0])]
    with parameters(card.node, catas_reset_disable=1):
        for verb, command, nth in sample(steps, long, 2):
            print(verb, command, nth)
            place = LIFE.index(verb)
            process = card.process().must(*LIFE[:place])
            card.fail_command(command, nth, lambda: process.must(verb))
            assert not card.stats()["bus_master"]
            assert command in card.reporter("diagnose")["cause"]
            process.must(*(later for later in LIFE[place + 1:]
                           if later in TEAR_DOWN[3:] and verb in TEAR_DOWN))
            process.kill()
            card.recover()
            card.check_holds(idle)


def kill_during(card, verb, command, nth, milliseconds=300):
    """Kill a process while the card sits on one command of a verb."""
    process = card.process().must(*LIFE[:LIFE.index(verb)])
    fired = card.stats()["faults_fired"]
    card.fault(f"cmd-late op={command} nth={nth} "
               f"ms={milliseconds}")
    process.begin(verb)
    wait_for(lambda: card.stats()["faults_fired"] > fired, command)
    process.kill()
    # On a busy host, the signal can come too late.
    if process.job.stdout.count("\n") > LIFE.index(verb):
        kill_during(card, verb, command, nth, 2 * milliseconds)


def test_process_killed_in_any_verb_leaves_nothing(card, long):
    idle, failures = card.holdings(), card.counter("card_failures")
    commands = card.commands_of_verbs()
    assert len(commands) > 20
    steps = [(verb, *step) for verb, made in commands.items() for step in made]
    for step in sample(steps, long, 4):
        print(*step)
        kill_during(card, *step)
        card.check_holds(idle)
    assert card.counter("card_failures") == failures
