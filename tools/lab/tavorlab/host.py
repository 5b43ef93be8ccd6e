# SPDX-License-Identifier: GPL-2.0
"""The few programs that the host itself needs, and installing them."""

import os
import shutil
import subprocess
import sys
from typing import Sequence

from .errors import LabError, say

#: The Debian packages behind each program.
PACKAGES = {"bwrap": "bubblewrap",
            "mmdebstrap": "mmdebstrap debian-archive-keyring",
            "newuidmap": "uidmap"}
PYTEST_PACKAGE = "python3-pytest-xdist"


def _install(packages: Sequence[str]) -> None:
    if not packages:
        return
    install = "apt-get install -y " + " ".join(packages)
    sudo = ["sudo"] if os.geteuid() else []
    refusal = LabError(f"the host lacks packages: run 'sudo {install}'")
    if not all(map(shutil.which, ["apt-get", *sudo])):
        raise refusal
    say(f"running '{' '.join([*sudo, install])}'")
    # A source that has nothing to do with these packages may be unreachable.
    script = f"apt-get -qq update; {install} -qq --no-install-recommends"
    if subprocess.run([*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "sh",
                       "-c", script], stdout=sys.stderr).returncode:
        raise refusal


def _missing(*programs: str) -> list[str]:
    return [PACKAGES[name] for name in programs if not shutil.which(name)]


def require(*programs: str) -> None:
    """Install those of PACKAGES' programs that the host lacks."""
    _install(_missing(*programs))


def _has_pytest() -> bool:
    pytest = shutil.which("pytest-3") or shutil.which("pytest")
    return pytest is not None and "xdist" in subprocess.getoutput(
        f"cd / && {pytest} --version --version")


def set_up() -> None:
    """Install all that the lab and the tests need."""
    _install(_missing(*PACKAGES) + ([] if _has_pytest() else [PYTEST_PACKAGE]))
