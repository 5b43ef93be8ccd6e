# SPDX-License-Identifier: GPL-2.0
"""Fast registration. Only the kernel has it, so the driver does the trials."""

import json
import shutil
import subprocess
from pathlib import Path

from .cards import Card, read
from .outcome import Failed, Skipped

PARAMETER = Path("/sys/module/ib_tavor/parameters/fast_reg")


def fast_reg(card: Card) -> str:
    if card.driver != "ib_tavor" or read(PARAMETER) != "Y":
        raise Skipped("it needs ib_tavor with fast_reg=1")
    if not shutil.which("devlink"):
        raise Skipped("it needs devlink, from iproute2")
    card.active_port()

    result = subprocess.run(
        ["devlink", "--json", "health", "diagnose", f"pci/{card.address}",
         "reporter", "fast_reg"], capture_output=True, text=True)
    if result.returncode:
        raise Failed(" ".join(result.stderr.split()))
    report = json.loads(result.stdout)
    if failures := [f"{trial}: {verdict}" for trial, verdict in report.items()
                    if isinstance(verdict, str) and verdict != "passed"]:
        raise Failed("; ".join(failures) + ". Do not use fast_reg=1")
    return ("keys open what they should, and die; SYNC_TPT takes "
            f"{report['sync_ns'] / 1000:.0f} us")
