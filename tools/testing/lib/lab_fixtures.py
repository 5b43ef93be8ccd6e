# SPDX-License-Identifier: GPL-2.0
"""The 'lab' fixture: booted machines, shared between tests, checked after each.

Documentation/testing.rst tells how to write a test.
"""

import os
import shutil
from pathlib import Path

import pytest
from faults import quiet_card
from helpers import ping_both_ways
from kernel_consumer import Consumer
from lab_process import lab_command
from run_plan import SCANS_FOR_LEAKS, config_of
from tavorlab import Lab, coverage


def pytest_addoption(parser):
    parser.addoption("--coverage", type=Path, metavar="DIR",
                     help="collect the debug kernel's gcov counts in DIR")


class Pool:
    """Keeps the last machines up. Idle ones would only slow the others."""

    def __init__(self, counts):
        self.lab = None
        self.counts = counts

    def get(self, config):
        if self.lab and self.lab.config != config:
            self.discard()
        if not self.lab:
            lab = Lab(config)
            lab.start()
            self.lab = lab
        return self.lab

    def discard(self, healthy=True):
        lab, self.lab = self.lab, None
        if lab:
            try:
                if healthy and self.counts:
                    coverage.collect(lab, self.counts)
            finally:
                lab.stop()


POOL = pytest.StashKey[Pool]()
FAILED = pytest.StashKey[bool]()


def is_worker(config):
    return hasattr(config, "workerinput")


def pytest_sessionstart(session):
    counts = session.config.getoption("coverage")
    if counts:
        counts = counts.resolve() / "counts"
        if not is_worker(session.config):
            shutil.rmtree(counts, ignore_errors=True)
    session.config.stash[POOL] = Pool(counts)


def pytest_sessionfinish(session):
    session.config.stash[POOL].discard()


@pytest.fixture
def lab(request, repeat_on):
    """Machines as the test's lab marks describe them, up and healthy."""
    pool = request.config.stash[POOL]
    machines = pool.get(config_of(request.node))
    drivers = [node.driver for node in machines]
    yield machines
    if request.node.stash.get(FAILED, False):
        pool.discard(healthy=False)
    elif request.node.get_closest_marker("spoils") or \
            drivers != [node.driver for node in machines]:
        pool.discard()


@pytest.fixture
def node(lab):
    """Node 1."""
    return lab[1]


@pytest.fixture
def card(node):
    """Node 1's first card, left to the test. For the machines of faults.py."""
    return quiet_card(node)


@pytest.fixture
def active_card(card):
    """The same, with both ports ACTIVE."""
    card.activate()
    return card


@pytest.fixture
def consumer(node):
    """A kernel consumer on node 1."""
    with Consumer(node) as session:
        yield session


@pytest.fixture
def own_sm(lab, request):
    """For a test that replaces OpenSM: the usual one comes back afterwards."""
    yield
    if not request.node.stash.get(FAILED, False):
        lab.bring_up()
        if len(lab.nodes) == 2:
            ping_both_ways(lab)


@pytest.fixture
def own_lab_name(monkeypatch):
    """Keeps a test's 'lab up' apart from the user's, and ends it afterwards."""
    name = f"test-{os.getpid()}"
    monkeypatch.setenv("TAVOR_LAB_NAME", name)
    yield name
    lab_command("down")


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs once the test's body has passed, and can still fail the test."""
    lab = item.funcargs.get("lab")
    if not lab:
        return
    for job in [job for node in lab for job in list(node.agent.jobs.values())]:
        job.kill()
        job.wait(check=False)
    problems = []
    if SCANS_FOR_LEAKS in item.stash:
        problems = [f"{node.name}: kmemleak reports\n{report}"
                    for node in lab if (report := node.leaks())]
    if problems := lab.problems() + problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if lab and call.excinfo and call.when != "teardown" and \
            not call.excinfo.errisinstance(pytest.skip.Exception):
        item.stash[FAILED] = True
        report.sections.append(("lab", "\n".join([
            f"The logs are in {lab.logs}", *lab.problems(),
            *(node.last_words() for node in lab)])))


def pytest_terminal_summary(terminalreporter, config):
    pool = config.stash[POOL]
    if pool.counts and pool.counts.exists() and not is_worker(config):
        terminalreporter.line(coverage.report(pool.counts))
