# SPDX-License-Identifier: GPL-2.0
"""The linters, so that one run and one count cover everything."""

import subprocess

import pytest
from helpers import copy_checkout
from tavorlab import lint


@pytest.mark.parametrize("linter", lint.LINTERS)
def test_no_objection(linter):
    linter(lint.checkout_files())


@pytest.mark.long
def test_warning_in_a_module_fails_lint_and_no_build(tmp_path):
    def lab(*words):
        return subprocess.run([tmp_path / "tools/lab/lab", *words], text=True,
                              capture_output=True, cwd=tmp_path)

    source = next(copy_checkout(tmp_path).glob("tools/bench/kernel/*.c"))
    source.write_text(source.read_text() + "\nstatic int never_used;\n")
    assert lab("build", "guest").returncode == 0
    linted = lab("lint", source)
    assert linted.returncode == 1 and "never_used" in linted.stdout
