# SPDX-License-Identifier: GPL-2.0
"""The driver's line coverage, from gcov in the debug kernel."""

import base64
import subprocess
from pathlib import Path

from . import base, build, layers, sandbox
from .lab import Lab

# The kernel's files claim to be empty, so tar can only take copies of them.
FETCH = """cd /sys/kernel/debug/gcov/opt/work 2>/dev/null || exit 0
mkdir /tmp/gcov && find . -name '*.gcda' | xargs cp --parents -t /tmp/gcov &&
busybox tar -c -C /tmp/gcov . | base64"""


def _notes() -> Path:
    return build.driver(base.kernel("debug")) / "gcov"


def collect(lab: Lab, counts: Path) -> None:
    """Save each node's counts in a folder of its own."""
    if lab.config.kernel != "debug":
        return
    for node in lab:
        if archive := node.out(FETCH):
            folder = counts / f"{lab.logs.name}-{node.number}"
            folder.mkdir(parents=True)
            subprocess.run(["tar", "-x", "-C", folder], check=True,
                           input=base64.b64decode(archive))
            for data in folder.rglob("*.gcda"):
                notes = data.with_suffix(".gcno")
                notes.write_bytes(
                    (_notes() / notes.relative_to(folder)).read_bytes())


def report(counts: Path) -> str:
    """Return a table by file, and write web pages beside the counts."""
    command = ["gcovr", "--root=/opt/work", "--filter=/opt/work/drivers/",
               "--gcov-ignore-errors=no_working_dir_found",
               "--gcov-ignore-parse-errors=all", "--merge-mode-functions",
               "merge-use-line-min", "--txt=-",
               "--html-details=/opt/out/index.html", f"/opt/out/{counts.name}"]
    return subprocess.run(
        sandbox.wrap(layers.root("linters"), command,
                     write={"/opt/out": counts.parent},
                     read={"/opt/work": _notes(),
                           **base.kernel("debug").mounts}),
        text=True, stdout=subprocess.PIPE, check=True).stdout
