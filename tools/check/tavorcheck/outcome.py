# SPDX-License-Identifier: GPL-2.0
"""How a check fails, skips and waits."""

import contextlib
import signal
import time
from typing import Callable, Iterator, TypeVar

#: Seconds for something that takes a sound card far less than one.
PATIENCE = 5
T = TypeVar("T")


class Failed(Exception):
    """The card or the driver did something wrong."""


class Skipped(Exception):
    """The host lacks something that the check needs."""


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Failed(f"{what} is {found}, not {expected}")


def expect_data(what: str, found: bytes, expected: bytes) -> None:
    expect(f"the length of {what}", len(found), len(expected))
    if found != expected:
        at = next(at for at, byte in enumerate(found) if byte != expected[at])
        raise Failed(f"wrong data in {what}: byte {at} is {found[at]:#04x}, "
                     f"not {expected[at]:#04x}")


def poll_for(what: str, attempt: Callable[[], T], seconds: float = PATIENCE,
             pause: float = 0.0005) -> T:
    """Repeat an attempt until its result is true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        late = time.monotonic() > deadline
        if result := attempt():
            return result
        if late:
            raise Failed(f"no {what} within {seconds:g} s")
        time.sleep(pause)


@contextlib.contextmanager
def blocking_for(what: str) -> Iterator[None]:
    """Put a time limit on a call that has none, but yields to a signal."""
    def give_up(*_: object) -> None:
        raise Failed(f"no {what} within {PATIENCE} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    try:
        yield
    finally:
        signal.alarm(0)
