# SPDX-License-Identifier: GPL-2.0
"""The first and last lines of a run: its seed, and its counts."""

import pytest
from seed import SEED

SEED_LINE = f"seed {SEED}: TAVOR_SEED={SEED} repeats this run's samples"
STARTED = pytest.StashKey[bool]()


def pytest_sessionstart(session):
    session.config.stash[STARTED] = True


def pytest_report_header():
    return SEED_LINE


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and STARTED in config.stash and not config.option.collectonly:
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, ()))
            for outcome in ("passed", "failed", "error", "skipped"))
        reporter.line(SEED_LINE)
        reporter.line(f"{passed} passed, {failed + errors} failed"
                      + (f", {skipped} skipped" if skipped else ""))
