# SPDX-License-Identifier: GPL-2.0
"""The 'lab' fixture: booted machines, shared between tests, checked after each.

Documentation/lab.rst tells how to write a test.
"""

import shutil
from pathlib import Path

import pytest
from helpers import ping_both_ways
from tavorlab import Config, Lab, coverage


def pytest_addoption(parser):
    parser.addoption("--kernel", default=Config.kernel,
                     help="the kernel for tests that do not name one")
    parser.addoption("--driver", default="tavor", choices=("tavor", "mthca"),
                     help="the driver that stands in for 'tavor'")
    parser.addoption("--long", action="store_true",
                     help="add the long tests, and lengthen the sweeps")
    parser.addoption("--coverage", type=Path, metavar="DIR",
                     help="collect the debug kernel's gcov counts in DIR")


def config_of(item):
    """Merge a test's lab marks. The closest mark wins."""
    fields = {"kernel": item.config.getoption("kernel"), "driver": "tavor"}
    for node in item.listchain():
        for mark in node.own_markers:
            if mark.name == "lab":
                fields |= mark.kwargs
    fields["driver"] = fields["driver"].replace(
        "tavor", item.config.getoption("driver"))
    return Config(**fields)


def machines_of(item):
    return config_of(item) if "lab" in item.fixturenames else None


def turn_of(item):
    """Tests with equal turns share a boot, or their file's fixtures."""
    return machines_of(item) or item.path


# Before xdist reads the marks that keep a turn with one worker
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Run the tests of one turn together, those that spoil machines last."""
    if not config.getoption("long"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items
                    if not item.get_closest_marker("long")]
    turns = {}

    def place(item):
        turn, machines = turn_of(item), machines_of(item)
        number = turns.setdefault(turn, len(turns))
        item.add_marker(pytest.mark.xdist_group(str(number)))
        # The slow turns go first, so that the workers end together.
        return (not machines or machines.kernel != "debug", number,
                bool(item.get_closest_marker("spoils")))

    items.sort(key=place)


def pytest_collection_finish(session):
    """A scan is slow and finds earlier leaks too, so one for each boot does."""
    due = set()
    for item in reversed(session.items):
        if item.get_closest_marker("spoils") or session.config.option.long:
            due.discard(turn_of(item))
        if item.get_closest_marker("leaks") and turn_of(item) not in due:
            item.stash[SCANS] = True
            due.add(turn_of(item))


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
SCANS = pytest.StashKey[bool]()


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
def lab(request):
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
def own_sm(lab, request):
    """For a test that replaces OpenSM: the usual one comes back afterwards."""
    yield
    if not request.node.stash.get(FAILED, False):
        lab.bring_up()
        if len(lab.nodes) == 2:
            ping_both_ways(lab)


@pytest.fixture
def driver(request):
    """The driver under test: "tavor", or what --driver puts in its place."""
    return request.config.getoption("driver")


@pytest.fixture
def long(request):
    """Whether a sweep should take its long form."""
    return request.config.getoption("long")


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
    if SCANS in item.stash:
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


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and POOL in config.stash and not config.option.collectonly:
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, ()))
            for outcome in ("passed", "failed", "error", "skipped"))
        reporter.line(f"{passed} passed, {failed + errors} failed"
                      + (f", {skipped} skipped" if skipped else ""))
