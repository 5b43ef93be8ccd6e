# SPDX-License-Identifier: GPL-2.0
"""Which tests a run has, on which machines, and in what order."""

import re

import pytest
from tavorlab import Config

OTHER_STOCK_KERNELS = ("6.1", "latest")
# Seeds 1 to 3 have every reading between them, and all 20 have every pair.
READINGS, LONG_READINGS = range(1, 4), range(1, 21)
# A test keeps its card if it names an id, or sets what mem-free cards lack.
CHOOSES_A_CARD = re.compile(r"(?<![\w-])(id|ddr|ddr-hidden|bridge)=")
SCANS_FOR_LEAKS = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--kernel", help="the kernel for tests that do not name "
                     f"one (default: {Config.kernel})")
    parser.addoption("--driver", default="tavor", choices=("tavor", "mthca"),
                     help="the driver that stands in for 'tavor'")
    parser.addoption("--card", default="", metavar="WORDS",
                     help="card options, such as 'id=6282', for the tests that "
                     "do not choose a card")
    parser.addoption("--long", action="store_true",
                     help="add the long tests, lengthen the sweeps and, unless "
                     "--kernel is given, repeat the main tests on more kernels")


@pytest.fixture
def driver(request):
    """The driver under test: "tavor", or what --driver puts in its place."""
    return request.config.getoption("driver")


@pytest.fixture
def tavor_only(driver):
    if driver != "tavor":
        pytest.skip("ib_mthca does not survive a card that fails")


@pytest.fixture
def repeat_on():
    """None, or the kernel or the reading on which a main test is repeated."""


@pytest.fixture
def long(request, repeat_on):
    """Whether a test should take its long form. A repeat does not."""
    return request.config.getoption("long") and not repeat_on


def pytest_generate_tests(metafunc):
    """Repeat the main tests under the model's readings and on other kernels."""
    test, option = metafunc.definition, metafunc.config.option
    named = option.kernel or any("kernel" in mark.kwargs
                                 for mark in test.iter_markers("lab"))
    if not test.get_closest_marker("main") or named:
        return
    metafunc.parametrize("repeat_on", [
        *(pytest.param(f"reading{seed}", marks=pytest.mark.reading(seed))
          for seed in (LONG_READINGS if option.long else READINGS)),
        pytest.param(None, id=Config.kernel, marks=pytest.mark.long),
        *(pytest.param(name, marks=[pytest.mark.lab(kernel=name),
                                    pytest.mark.long])
          for name in OTHER_STOCK_KERNELS)])


def config_of(item):
    """Merge a test's lab marks. The closest mark wins."""
    option = item.config.option
    fields = {"kernel": option.kernel or Config.kernel, "driver": "tavor"}
    for node in item.listchain():
        for mark in node.own_markers:
            if mark.name == "lab":
                fields |= mark.kwargs
    if option.card and not CHOOSES_A_CARD.search(fields.get("card", "")):
        fields["card"] = f"{option.card} {fields.get('card', '')}".strip()
    if reading := item.get_closest_marker("reading"):
        fields["card"] = f"{fields.get('card', '')} reading={reading.args[0]}"
    fields["driver"] = fields["driver"].replace("tavor", option.driver)
    if option.driver == "mthca" and fields["kernel"] == "debug":
        # It leaves parts of a new region unset, which stock kernels zero.
        fields["append"] = f"{fields.get('append', '')} init_on_alloc=1"
    return Config(**fields)


def pytest_runtest_setup(item):
    """Skip before any machine boots."""
    if mark := item.get_closest_marker("two_ports"):
        if len(config_of(item).cabled_ports(1)) < 2:
            pytest.skip(f"needs a second port {mark.args[0]}")
    if mark := item.get_closest_marker("tavor_only"):
        if item.config.option.driver != "tavor":
            pytest.skip(f"ib_mthca {mark.args[0]}")


def group_of(item):
    """A group stays with one worker, to share a boot or a file's fixtures."""
    return config_of(item) if "lab" in item.fixturenames else item.path


def slowest_first(group):
    """Short groups come last and fill the gaps, so the workers end together.

    The linters boot nothing, and so can run while the debug kernel is built.
    """
    if not isinstance(group, Config):
        return (-1, 0) if group.name == "test_lint.py" else (2, 0)
    return group.kernel != "debug", -group.nodes


# Before xdist reads the xdist_group marks
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Run each group's tests together, those that spoil machines last."""
    def left_out(item):
        return item.get_closest_marker("long") and (
            not config.option.long or item.get_closest_marker("reading"))

    config.hook.pytest_deselected(items=list(filter(left_out, items)))
    items[:] = [item for item in items if not left_out(item)]
    numbers = {}

    def place(item):
        group = group_of(item)
        number = numbers.setdefault(group, len(numbers))
        item.add_marker(pytest.mark.xdist_group(str(number)))
        return (slowest_first(group), number,
                bool(item.get_closest_marker("spoils")))

    items.sort(key=place)


def pytest_collection_finish(session):
    """Pick the 'leaks' tests after which kmemleak is asked.

    A scan is slow and finds earlier leaks too, so it follows only the last such
    test of each boot. The long run scans after each.
    """
    scanned_later = set()
    for item in reversed(session.items):
        group = group_of(item)
        if item.get_closest_marker("spoils") or session.config.option.long:
            scanned_later.discard(group)
        if item.get_closest_marker("leaks") and group not in scanned_later:
            item.stash[SCANS_FOR_LEAKS] = True
            scanned_later.add(group)
