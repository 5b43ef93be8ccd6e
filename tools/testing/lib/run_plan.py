# SPDX-License-Identifier: GPL-2.0
"""Which tests a run has, on which machines, and in what order."""

import pytest
from tavorlab import Config

OTHER_STOCK_KERNELS = ("6.1", "latest")
SCANS_FOR_LEAKS = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--kernel", help="the kernel for tests that do not name "
                     f"one (default: {Config.kernel})")
    parser.addoption("--driver", default="tavor", choices=("tavor", "mthca"),
                     help="the driver that stands in for 'tavor'")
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
    """None, or the kernel on which the long run is repeating the test."""


@pytest.fixture
def long(request, repeat_on):
    """Whether a test should take its long form. A repeat does not."""
    return request.config.getoption("long") and not repeat_on


def pytest_generate_tests(metafunc):
    test, option = metafunc.definition, metafunc.config.option
    named = option.kernel or any("kernel" in mark.kwargs
                                 for mark in test.iter_markers("lab"))
    if option.long and test.get_closest_marker("every_kernel") and not named:
        metafunc.parametrize("repeat_on", [
            pytest.param(None, id=Config.kernel),
            *(pytest.param(name, marks=pytest.mark.lab(kernel=name))
              for name in OTHER_STOCK_KERNELS)])


def config_of(item):
    """Merge a test's lab marks. The closest mark wins."""
    option = item.config.option
    fields = {"kernel": option.kernel or Config.kernel, "driver": "tavor"}
    for node in item.listchain():
        for mark in node.own_markers:
            if mark.name == "lab":
                fields |= mark.kwargs
    fields["driver"] = fields["driver"].replace("tavor", option.driver)
    return Config(**fields)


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
    if not config.option.long:
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items
                    if not item.get_closest_marker("long")]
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
