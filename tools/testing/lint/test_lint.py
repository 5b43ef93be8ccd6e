# SPDX-License-Identifier: GPL-2.0
"""The linters, so that one run and one count cover everything."""

import pytest
from tavorlab import lint


@pytest.mark.parametrize("linter", lint.LINTERS)
def test_no_objection(linter):
    linter(lint.checkout_files())
