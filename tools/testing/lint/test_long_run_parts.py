# SPDX-License-Identifier: GPL-2.0
"""The parts of 'make test-long' hold each test of the whole, once."""

import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
CHECKOUT = TESTS.parents[1]


def make(*words):
    return subprocess.run(["make", "-s", *words], cwd=CHECKOUT, text=True,
                          capture_output=True)


def pytest_command(*variables):
    return make("-n", "-o", "setup", "test-long", *variables).stdout.split()


@pytest.fixture(scope="module")
def parts():
    refusal = make("test-long", "PART=nonsense")
    assert refusal.returncode and "no part 'nonsense'" in refusal.stderr
    return refusal.stderr.split("are: ")[1].split(".")[0].split()


def test_help_names_each_part(parts):
    assert set(parts) <= set(make("help").stdout.split())


def test_each_file_of_tests_is_in_one_part(parts):
    whole, files = pytest_command(), []
    for part in parts:
        *command, folder = pytest_command(f"PART={part}")
        assert command == whole
        files += (CHECKOUT / folder).rglob("test_*.py")
    assert sorted(files) == sorted(TESTS.rglob("test_*.py"))
