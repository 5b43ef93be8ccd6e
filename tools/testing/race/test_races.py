# SPDX-License-Identifier: GPL-2.0
"""Kernel verbs raced on two CPUs, by the module that kernel/race.h describes.

The module checks each request, and runs until its counters meet a test's goals.
So a slow host makes a test longer, but neither weaker nor likelier to fail.
"""

from types import SimpleNamespace

import pytest
from faults import FAST_REG, Card
from tavorlab import wait_for

# Without a driver the lab loads no IPoIB, which is slow to come and go.
pytestmark = [pytest.mark.every_card, pytest.mark.lab(
    kernel="debug", nodes=1, cpus=2, memory=768, driver="none",
    append=FAST_REG)]

FOLDER = "/sys/kernel/debug/verbs_race"
TIMEOUT = 900
#: How many times as much work a long run does
LONG = 10
#: Goals that each CPU must meet in any run, but for one that the card cuts off
BUSY = dict(sends=300, receives=100, srq_receives=100, completions=300,
            refusals=100)


class Race:
    """A run of the module. The goals are those of a short run."""

    def __init__(self, node, long, options, goals):
        self.goals = {name: goal * (LONG if long else 1)
                      for name, goal in goals.items()}
        if "card_fails" in options:
            self.goals["fatal_events"] = 1
        self.job = node.start(" && ".join([
            f"cd {FOLDER}", *(f"echo 1 >option/{name}" for name in options),
            *(f"echo {goal} >goal/{name}" for name, goal in self.goals.items()),
            "exec cat run"]))

    def finish(self):
        """Wait for the end, and return each counter's total."""
        report = self.job.wait(TIMEOUT).stdout
        print(report)
        *lines, verdict = report.splitlines()
        assert verdict == "ok"
        rows = [line.split() for line in lines]
        scores = {name: int(score) for name, score, _ in rows}
        for name, goal in self.goals.items():
            assert scores[name] >= goal, name
        return SimpleNamespace(**{name: int(total) for name, _, total in rows})


@pytest.fixture
def card(node, driver):
    node.run(f"test -d {FOLDER} || modprobe -a ib_{driver} ib_umad verbs_race")
    card = Card(node)
    card.activate()
    return card


@pytest.fixture
def start(card, long):
    return lambda *options, **goals: Race(card.node, long, options, goals)


@pytest.fixture
def race(start):
    return lambda *options, **goals: start(*options, **BUSY | goals).finish()


def check_all_delivered(counts):
    assert counts.sends == counts.receives + counts.srq_receives
    assert counts.sends == counts.deliveries


def test_post_against_poll(race):
    check_all_delivered(race(overlaps=300, wraps=1000))


def test_no_event_is_lost(race):
    counts = race("events", overlaps=100, events=200)
    check_all_delivered(counts)
    assert counts.events <= counts.arms


@pytest.mark.parametrize("options", [[], ["events"]], ids=["polled", "armed"])
def test_resize_against_poll(race, options):
    check_all_delivered(race("resize", *options, resizes=50))


def test_error_state_against_post(race):
    counts = race("error", "events", errors=20, flushes=500, overlaps=100)
    assert counts.discards == 0


def test_destroy_against_poll(race):
    race("destroy", destroys=40, discards=40)


def test_reset_against_post_and_poll(race, tavor_only):
    race("reset", resets=40, discards=40)


def test_registration_against_post_and_poll(race, tavor_only):
    check_all_delivered(race("regions", "events", registrations=100))


def fail_card_under(card, run):
    """Fail the card amid a run's traffic. Return once it works again."""
    recoveries = card.health()["recover"]
    enough = card.stats()["completions"] + 500
    wait_for(lambda: card.stats()["completions"] > enough
             or run.job.status is not None, "traffic", TIMEOUT)
    card.fault("catastrophic")
    counts = run.finish()
    wait_for(lambda: card.health()["recover"] > recoveries, "the recovery")
    card.activate()
    assert counts.deliveries
    return counts


def test_software_flush_against_post(card, start, race, tavor_only):
    """The run holds the stopped card until it has flushed enough."""
    counts = fail_card_under(card, start("card_fails", "events", flushes=2000))
    assert counts.discards == 0
    check_all_delivered(race())


@pytest.mark.leaks
def test_card_failure_amid_everything(card, start, race, tavor_only):
    everything = "events", "resize", "regions", "error", "reset", "destroy"
    fail_card_under(card, start("card_fails", *everything))
    race(*everything, errors=3, resets=3, destroys=3, resizes=10)
