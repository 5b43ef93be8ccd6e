# SPDX-License-Identifier: GPL-2.0
"""What the lab raises, and how it talks to its user."""

import sys


class LabError(Exception):
    """A failure whose message is all that the user needs to see."""


class UsageError(LabError):
    """Options that are wrong, or that cannot work together."""


class Timeout(LabError):
    """A command or a machine took longer than it was given."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)
