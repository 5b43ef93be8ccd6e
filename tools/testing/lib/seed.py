# SPDX-License-Identifier: GPL-2.0
"""The seed of a run, and the samples that follow from it."""

import os
import random

import pytest
from tavorlab import sources


def _seed():
    """A digest of the driver and the model: each change tries other steps."""
    digest = sources.key(sources.snapshot("drivers", "include", "tools/model"))
    text = os.environ.get("TAVOR_SEED") or str(int(digest, 16) % 1_000_000)
    if not text.isdecimal():
        raise pytest.UsageError(f"TAVOR_SEED must be a number, not '{text}'")
    return int(text)


SEED = _seed()


def sample(steps, long, count):
    """All of a sweep's steps in the long run, or else some, by the seed."""
    return list(steps) if long else random.Random(SEED).sample(steps, count)
