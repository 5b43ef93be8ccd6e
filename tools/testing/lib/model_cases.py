# SPDX-License-Identifier: GPL-2.0
"""What the guestless tests of both families of cards share."""

import contextlib

import pytest

# The default comes first.
POINTS = {
    "eq-always-armed": ("once", "level", "never", "refused"),
    "early-tables": ("answered", "refused"),
    "high-vectors": ("delivered", "lost"),
    "cq-arm": ("parameter", "index"),
    "cq-refire": ("on", "off"),
    "reserved-bits": ("zero", "junk"),
    "release-status": ("ok", "failed"),
    "intx-order": ("after", "before"),
    "doorbells": ("immediate", "posted"),
    "send-queue": ("doorbells", "links"),
    "translations": ("cached", "fresh"),
    "flushed-wqe": ("unread", "read"),
    "error-receives": ("soon", "late"),
    "last-receive": ("slot", "below"),
    "cq-sequence": ("changed", "next"),
    "cq-errors": ("mapped", "context"),
    "eq-refire": ("on", "off"),
    "table-addresses": ("ored", "absolute"),
    "dirty-pages": ("accepted", "refused"),
    "mtt-cache": ("by-key", "by-address"),
    "sync-empties": ("end", "start")}


def each_value(point):
    """Run a test with 'card' under each value of a point, named in 'value'."""
    return pytest.mark.parametrize("card, value", [
        pytest.param(f"{point}={value}", value, id=value)
        for value in POINTS[point]], indirect=["card"])


@contextlib.contextmanager
def running(family, properties="", layout={}):
    """A started card. A violation that the test has not taken fails it."""
    with family(properties) as card:
        card.start(layout)
        yield card
        calls = card.calls()
        assert not calls, calls


class Mistakes(dict):
    """Functions, by name, that each break one rule on a running card."""

    def __call__(self, kind, says):
        def register(function):
            self[function.__name__] = kind, says, function
        return register

    def check(self, name, card):
        kind, says, make = self[name]
        assert not card.violations(), card.calls()
        make(card)
        card.expect(kind, says)
        assert card.violations() == {kind: 1}, card.violations()
        assert card.stats()["violations"] == 1
