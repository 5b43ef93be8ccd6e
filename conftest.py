# SPDX-License-Identifier: GPL-2.0
"""Load the plugins in tools/testing/lib.

They add options, which pytest takes only from a conftest.py at the top.
"""

pytest_plugins = ["run_plan", "lab_fixtures", "run_summary"]
