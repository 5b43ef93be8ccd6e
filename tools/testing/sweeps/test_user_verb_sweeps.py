# SPDX-License-Identifier: GPL-2.0
"""Fail each allocation and each command in turn, and call verbs at random.

A probe costs a reset, so only the long form takes every step of it.
"""

import itertools
import random
import re

import pytest
from allocations import failing_allocations
from faults import (DRIVER, LIFE, SEED, TEAR_DOWN, KernelLog, choose, one_card,
                    parameters, quiet_card)
from tavorlab import wait_for

pytestmark = [one_card, pytest.mark.leaks]

LIVES = 12
MORE_THAN_ANY = 1000000
# The RDMA core's clients make the other commands, and do without them.
VITAL = re.compile("SYS_EN|QUERY_(FW|DDR|DEV_LIM|ADAPTER)|INIT_HCA|.*_EQ|NOP"
                   "|CONF_SPECIAL_QP")
# A card that refuses these keeps memory that is about to be freed.
RELEASES = re.compile("HW2SW_.*|2RST_QP")


@pytest.fixture
def card(node):
    return quiet_card(node)


def test_each_allocation_of_each_verb(node, card, long):
    """A verb that does without an allocation goes on in the next life."""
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
        for _ in range(MORE_THAN_ANY if long else LIVES):
            for verb in LIFE:
                if verb in unswept:
                    sweep(verb)
                else:
                    process.must(verb)
            if not unswept:
                break
    print("not swept to their end:", unswept)
    card.check_holds(idle)
    # The library looks for the device's file under a second name, and EAGAIN is
    # the core's word for a doorbell page that gets no page table.
    assert {(verb, answer) for verb, answer in refusals if answer not in (
        "ENOMEM fired", "EFAULT fired")} <= {
        ("open", "ENOENT fired"), ("open", "EAGAIN fired")}
    assert {verb for verb, _ in refusals} >= {
        "open", "alloc_pd", "reg_mr", "create_cq", "resize_cq", "create_srq",
        "create_qp", "attach_mcast"}


def fail_command(card, command, nth, action):
    fired = card.stats()["faults_fired"]
    card.fault(f"cmd-fail op={command} nth={nth}")
    result = action()
    wait_for(lambda: card.stats()["faults_fired"] == fired + 1, command, 20)
    return result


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
                answer = fail_command(card, command, nth,
                                      lambda: process.call(verb))
                # That is the library's word for a ring it cannot register.
                assert answer == "EIO" or \
                    (verb, answer) == ("resize_cq", "ENOMEM"), (verb, command)
        if optional:
            fail_command(card, optional, 1, lambda: process.must(verb))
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
        for verb, command, nth in choose(steps, long, 2):
            print(verb, command, nth)
            place = LIFE.index(verb)
            process = card.process().must(*LIFE[:place])
            fail_command(card, command, nth, lambda: process.must(verb))
            assert not card.stats()["bus_master"]
            assert command in card.reporter("diagnose")["cause"]
            process.must(*(later for later in LIFE[place + 1:]
                           if later in TEAR_DOWN[3:] and verb in TEAR_DOWN))
            process.kill()
            card.recover()
            card.check_holds(idle)


def check_clean(card, bound):
    if bound:
        card.unbind()
    card.check_released()


def test_each_allocation_of_probe(node, card, long):
    def probe(nth):
        answer, left = node.out(
            f"failing-write {nth} {DRIVER}/bind {card.address}").split()
        print(nth, answer, left)
        check_clean(card, answer == "ok")
        return answer, int(left)

    card.unbind()
    with failing_allocations(node, only_the_drivers=True):
        count = MORE_THAN_ANY - probe(MORE_THAN_ANY)[1]
        assert count > 50
        answers = [probe(nth) for nth in choose(range(1, count + 1), long)]
    # The core keeps the MAD layer's errno to itself, which leaves EIO.
    assert set(answers) - {("ok", 0), ("EIO", 0)} == {("ENOMEM", 0)}
    card.bind()
    card.check_works()


def test_each_command_of_probe(node, card, long):
    card.unbind()
    steps = card.commands(card.bind)
    card.unbind()
    vital = [step for step in steps if VITAL.fullmatch(step[0])]
    others = [step for step in steps if step not in vital]
    for step in choose(vital, long, 3) + choose(others, long, 3):
        error = fail_command(
            card, *step, lambda: node.run(card.binding, check=False).stderr)
        print(*step, error.strip() or "ok")
        assert error or step not in vital
        check_clean(card, not error)
    card.bind()
    card.check_works()


def test_each_command_of_remove(card, long):
    steps = card.commands(card.unbind)
    for step in choose(steps, long, 2):
        print(*step)
        card.bind()
        fail_command(card, *step, card.unbind)
        card.check_released()
    card.bind()
    card.check_works()


def counts_of(job):
    asked = job.stdout.count("counts ")
    job.write(b"\n")
    job.expect(rf"\A(?:(?:(?!counts ).*\n)*counts .*\n){{{asked + 1}}}")
    line = re.findall(r"counts (.*)\n", job.stdout)[-1]
    return {name: int(count)
            for name, count in re.findall(r"(\w+)=(\d+)", line)}


def await_progress(job, calls):
    goal = sum(counts_of(job).values()) + calls
    wait_for(lambda: sum(counts_of(job).values()) > goal, "random verbs", 300)


@pytest.mark.lab(cpus=2, iommu=True)
def test_random_verbs_with_faults_and_kills(node, card, long):
    chance, idle = random.Random(SEED), card.holdings()
    card.activate()
    job, log = node.start(f"random-verbs {SEED}", stdin=None), KernelLog(node)
    for _ in range(20 if long else 2):
        for fault in ("cmd-fail", "cmd-late ms=300") * 2:
            command = chance.choice(["SW2HW_MPT", "SW2HW_CQ", "SW2HW_SRQ",
                                     "RST2INIT_QP", "QUERY_QP", "RESIZE_CQ"])
            fired = card.stats()["faults_fired"]
            card.fault(f"{fault} op={command} nth={chance.randint(1, 5)}")
            wait_for(lambda: card.stats()["faults_fired"] > fired, command)
            await_progress(job, 400)
        card.fault("none")
        start = log.mark()
        card.fault(chance.choice(["catastrophic", "all-ones", "eq-overflow",
                                  "cmd-fail op=HW2SW_MPT"]))
        log.wait("recovered", after=start)
        card.activate()

    wait_for(lambda: all(counts_of(job).values()), "every verb to succeed")
    print(counts_of(job))
    job.write(b"")
    job.wait()
    card.check_holds(idle)
    card.check_works()
