# SPDX-License-Identifier: GPL-2.0
"""The suites of kunit/, run once in the debug kernel: a test for each case."""

import functools
import re

import pytest
from faults import one_card
from tavorlab import base, build

# The suites need no card, but this saves a boot.
pytestmark = [one_card, pytest.mark.usefixtures("card")]

CASES = sorted({
    case for path in (base.CHECKOUT / "kunit").rglob("*.c")
    for case in re.findall(r"\bKUNIT_CASE\w*\((\w+)", path.read_text())})
# A case's lines are indented once, and those of its parameters twice.
CASE = re.compile(r"^    (not ok|ok) \d+ (\w+)(.*)$", re.MULTILINE)


@functools.cache
def run_suites(node):
    """Return each case's verdicts and its log. Suites may share a case name."""
    modules = (build.driver(base.kernel("debug")) / "modules").iterdir()
    node.run("modprobe -a " + " ".join(path.stem for path in modules), 900)
    report = node.run("cat /sys/kernel/debug/kunit/*/results").stdout
    results, start = {}, 0
    for match in CASE.finditer(report):
        results.setdefault(match[2], []).append(
            (match[1] + match[3], report[start:match.end()]))
        start = match.end()
    return results


@pytest.mark.leaks
def test_suites_hold_the_cases_in_the_source(node):
    assert CASES and sorted(run_suites(node)) == CASES


@pytest.mark.parametrize("case", CASES)
def test_case(node, case):
    for verdict, log in run_suites(node)[case]:
        if verdict.startswith("ok # SKIP"):
            pytest.skip(verdict.removeprefix("ok # SKIP").strip())
        assert verdict == "ok", log
