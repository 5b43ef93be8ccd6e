# SPDX-License-Identifier: GPL-2.0
"""Checks of what ib_tavor has and ib_mthca lacks: counters and recovery."""

import time

from pyverbs.pyverbs_error import PyverbsError

from .cards import PORT_ACTIVE, PORT_DOWN, Card, read
from .outcome import Failed, Skipped, poll_for
from .verbs import IBV, Device

ERROR_COUNTERS = ("command_errors", "card_failures", "ecc_corrections",
                  "stray_events", "stray_completions")
LINK_SECONDS = 15
#: For OpenSM to start again, or for its sweep, which comes every 10 s.
SUBNET_SECONDS = 45
PAUSE = 0.1


def _need_tavor(card: Card, reason: str) -> None:
    if card.driver != "ib_tavor":
        raise Skipped(f"{card.driver or 'a card without a driver'} {reason}")


def snapshot(card: Card) -> str:
    _need_tavor(card, "has no counters")
    return " ".join(read(card.device / "hw_counters" / name)
                    for name in ERROR_COUNTERS)


def counters(card: Card) -> str:
    now = snapshot(card).split()
    before = card.counters_before.split() or ["0"] * len(now)
    rows = list(zip(ERROR_COUNTERS, before, now))
    if grown := [f"{name} grew from {old} to {new}"
                 for name, old, new in rows if new != old]:
        raise Failed(", ".join(grown))
    return "; ".join(["no errors during the checks", *(
        f"{name} was {old} before" for name, old, _ in rows if old != "0")])


def _open(card: Card) -> Device | None:
    try:
        return Device(card)
    except (Failed, PyverbsError):
        return None


def reset(card: Card) -> str:
    """Restart the card while a process holds it, if it works at all."""
    _need_tavor(card, "does not survive a reset")
    if not (card.path / "reset").exists():
        raise Skipped("Linux has no way to reset this card's slot")
    holder = _open(card)
    states = {port: port.value("state") for port in card.ports if holder}
    start = time.monotonic()
    (card.path / "reset").write_text("1")
    if holder:
        holder.expect_event(IBV.EVENT_DEVICE_FATAL)
    poll_for("working device after the reset", lambda: _open(card), pause=PAUSE)
    seconds = time.monotonic() - start

    linked = [port for port in states if states[port] != PORT_DOWN]
    poll_for("link after the reset", lambda: all(
        port.value("state") != PORT_DOWN for port in linked),
        LINK_SECONDS, PAUSE)
    poll_for("return of the active ports (does the subnet manager need a "
             "restart?)", lambda: all(
                 port.value("state") == PORT_ACTIVE for port in states
                 if states[port] == PORT_ACTIVE), SUBNET_SECONDS, PAUSE)
    return f"the card was back after {seconds:.1f} s"
