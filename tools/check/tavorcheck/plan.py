# SPDX-License-Identifier: GPL-2.0
"""Which checks there are, and in what order they run.

A check is a function of a Card or of a Port, listed below. It returns a few
words on what it proved, or raises Failed or Skipped. It runs in a process of
its own.
"""

from functools import partial
from typing import Callable, Collection, Iterator

from . import (basics, events, fast_registration, groups, health, interfaces,
               management, memory, transports)
from .cards import Card, Port
from .child import Outcome, Verdict, isolated

CARD_CHECKS: list[Callable[[Card], str]] = [
    basics.contexts, basics.flush, events.vectors, events.events, events.growth,
    memory.pages, memory.huge_pages, transports.srq, groups.multicast,
    fast_registration.fast_reg]
PORT_CHECKS: list[Callable[[Port], str]] = [
    management.tables, management.qp0, management.qp1, transports.rc,
    transports.uc, transports.ud, transports.cable, interfaces.ipoib]

#: Called with a check's name and a function that runs it.
Runner = Callable[[str, Callable[[], Outcome]], Outcome]


def _name(check: Callable[..., str]) -> str:
    return check.__name__.replace("_", "-")


NAMES = [*map(_name, CARD_CHECKS), *map(_name, PORT_CHECKS)]


def _chosen(card: Card, names: Collection[str]
            ) -> Iterator[tuple[str, Callable[[], str]]]:
    for card_check in CARD_CHECKS:
        if _name(card_check) in names:
            yield _name(card_check), partial(card_check, card)
    for port in card.ports:
        for check in PORT_CHECKS:
            if _name(check) in names:
                yield f"{_name(check)}/{port.number}", partial(check, port)
    yield "counters", partial(health.counters, card)


def check_card(card: Card, names: Collection[str], seconds: float,
               run: Runner) -> None:
    before = isolated(partial(health.snapshot, card), seconds)
    card.counters_before = \
        before.text if before.verdict is Verdict.PASSED else ""
    first = run("device", partial(isolated, partial(basics.device, card),
                                  seconds))
    obstacle = "" if first.verdict is Verdict.PASSED else "device failed"
    for name, check in _chosen(card, names):
        if obstacle:
            run(name, partial(Outcome, Verdict.SKIPPED, obstacle))
        elif run(name, partial(isolated, check, seconds)).stuck:
            # Each further check would only leave one more process stuck.
            obstacle = f"{name} did not finish"


def reset_card(card: Card, seconds: float, run: Runner) -> bool:
    """Whether the card was reset, and came back."""
    limit = seconds + health.LINK_SECONDS + health.SUBNET_SECONDS
    return run("reset", partial(isolated, partial(health.reset, card), limit)
               ).verdict is Verdict.PASSED
