# SPDX-License-Identifier: GPL-2.0
"""Run tools/lab/lab as a user does, and watch what it starts."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from tavorlab import sources

LAB = sources.LAB / "lab"
BARE = ("--nodes", "1", "--driver", "none")
#: For unshare: become a user with no capability, who still owns the cache.
UNPRIVILEGED = ("--map-user=1000", "--map-group=1000")


def lab_command(*arguments, program=LAB, **options):
    result = subprocess.run([program, *arguments], text=True, timeout=3000,
                            capture_output=True, **options)
    assert "Traceback" not in result.stderr
    return result


def descendants(pid):
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*")
                for child in (path / "children").read_text().split()]
    return children + [below for child in children
                       for below in descendants(child)]


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


def lab_up(*arguments, **options):
    """Return what it said."""
    result = lab_command("up", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stderr


def lab_facts():
    """What 'lab status' says of the test's lab."""
    found = re.search(rf"^{os.environ['TAVOR_LAB_NAME']}\n((    .*\n)+)",
                      lab_command("status").stdout, re.MULTILINE)
    return dict(re.findall(r"(\w+): (.*)", found[1])) if found else {}
