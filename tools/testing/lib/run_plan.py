# SPDX-License-Identifier: GPL-2.0
"""Which tests a run has, on which machines, and in what order."""

import re

import pytest
from tavorlab import Config

OTHER_STOCK_KERNELS = ("6.1", "latest")
STOCK_KERNELS = (Config.kernel, *OTHER_STOCK_KERNELS)
# Seeds 1 to 3 have every reading between them, and all 20 have every pair.
READINGS, LONG_READINGS = range(1, 4), range(1, 21)
# The first stands for a test's own card, which has its tables in card memory.
CARDS = DDR, ARBEL, SINAI = "ddr", "6282", "6274"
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
    """None, or the kernel, reading or card on which a test is repeated."""


@pytest.fixture
def long(request, repeat_on):
    """Whether a test should take its long form. A repeat does not."""
    return request.config.getoption("long") and not repeat_on


def lab_fields(test):
    """Merge a test's lab marks. The closest mark wins."""
    return {name: value for node in test.listchain()
            for mark in node.own_markers if mark.name == "lab"
            for name, value in mark.kwargs.items()}


def repeat(name, card, *marks, short=True):
    """A value of repeat_on. One that is not short may take the long form."""
    return pytest.param(name if short else None, id=name,
                        marks=[pytest.mark.on_card(card), *marks])


def main_repeats(option):
    """The cards take turns at the seeds, and each meets every kernel."""
    cards = [DDR] if option.card else CARDS
    for seed in LONG_READINGS if option.long else READINGS:
        yield repeat(f"reading{seed}", cards[(seed - 1) % len(cards)],
                     pytest.mark.reading(seed))
    for kernel in STOCK_KERNELS:
        for card in cards:
            yield repeat(kernel if card == DDR else f"{kernel}-{card}", card,
                         pytest.mark.lab(kernel=kernel), pytest.mark.long,
                         short=kernel != Config.kernel or card == ARBEL)


def card_repeats(quick_card):
    for card in CARDS:
        yield repeat(card, card, *[pytest.mark.long] * (card != quick_card),
                     short=card == ARBEL)


def kernel_repeats():
    for kernel in OTHER_STOCK_KERNELS:
        for card in CARDS:
            yield repeat(f"{kernel}-{card}", card, pytest.mark.long,
                         pytest.mark.on_kernel(kernel))


def pytest_generate_tests(metafunc):
    """Repeat tests under the model's readings, on other kernels and cards."""
    test, option = metafunc.definition, metafunc.config.option
    fields = lab_fields(test)
    main = test.get_closest_marker("main")
    if main and not option.kernel and "kernel" not in fields:
        metafunc.parametrize("repeat_on", list(main_repeats(option)))
    elif (main or test.get_closest_marker("every_card")) and not option.card:
        repeats = list(card_repeats(fields.get("quick_card", DDR)))
        if test.get_closest_marker("every_kernel") and not option.kernel:
            repeats += kernel_repeats()
        metafunc.parametrize("repeat_on", repeats)


def with_card(words, other):
    """Card options for another card, unless they hold a test to its own."""
    if words == "id=6278" and other.startswith("id="):
        # All that it wants is PCI Express.
        return other
    return words if CHOOSES_A_CARD.search(words) else f"{other} {words}".strip()


def config_of(item):
    option = item.config.option
    fields = {"kernel": option.kernel or Config.kernel, "driver": "tavor",
              "card": ""} | lab_fields(item)
    fields.pop("quick_card", None)
    if kernel := item.get_closest_marker("on_kernel"):
        fields["kernel"] = kernel.args[0]
    card = item.get_closest_marker("on_card")
    if card and card.args[0] != DDR:
        # A second card is of the other family.
        other = "+6278" if fields.get("cards") == 2 else ""
        fields["card"] = with_card(fields["card"], f"id={card.args[0]}{other}")
    elif option.card:
        fields["card"] = with_card(fields["card"], option.card)
    if reading := item.get_closest_marker("reading"):
        fields["card"] = f"{fields['card']} reading={reading.args[0]}"
    fields["driver"] = fields["driver"].replace("tavor", option.driver)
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
        has = item.get_closest_marker
        return has("on_kernel") and has("debug_only") or has("long") and (
            not config.option.long or has("reading"))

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
        if item.get_closest_marker("leaks") and group not in scanned_later \
                and not item.get_closest_marker("on_kernel"):
            item.stash[SCANS_FOR_LEAKS] = True
            scanned_later.add(group)
