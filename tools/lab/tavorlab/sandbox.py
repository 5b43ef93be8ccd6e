# SPDX-License-Identifier: GPL-2.0
"""Enter the Debian root with bubblewrap."""

import functools
import os
import subprocess
from pathlib import Path
from typing import Mapping, Sequence

from . import host
from .errors import LabError

PATH = "/usr/sbin:/usr/bin"
# Where a folder appears inside the root, and the folder.
Mounts = Mapping[str, Path]


@functools.cache
def check_host() -> None:
    host.require("bwrap")
    trial = subprocess.run(
        ["bwrap", "--ro-bind", "/", "/", *_isolation(), "--unshare-net",
         "true"],
        stderr=subprocess.PIPE, text=True)
    if trial.returncode:
        raise LabError(f"{trial.stderr.strip()}\nThe lab needs user "
                       "namespaces: allow them, or run it as root.")


def _isolation() -> list[str]:
    # With its own process namespace, nothing inside outlives bubblewrap.
    options = ["--unshare-pid", "--unshare-ipc", "--die-with-parent",
               "--proc", "/proc", "--dev", "/dev"]
    if os.geteuid() != 0:
        options += ["--unshare-user", "--uid", "0", "--gid", "0"]
    return options


def wrap(root: Path, command: Sequence[str | Path], *, read: Mounts = {},
         write: Mounts = {}, options: Sequence[str] = (),
         folder: Path = Path("/"), writable: bool = False,
         network: bool = False) -> list[str]:
    """Return the host command that runs a command inside the root."""
    check_host()
    line = ["bwrap", *_isolation(), "--perms", "1777", "--tmpfs", "/tmp",
            "--clearenv", "--setenv", "PATH", PATH, "--setenv", "HOME", "/tmp",
            "--setenv", "LANG", "C.UTF-8"]
    if not network:
        line.append("--unshare-net")
    for name in ("usr", "etc", "var", "boot"):
        line += ["--bind" if writable else "--ro-bind", str(root / name),
                 f"/{name}"]
    for name in ("bin", "sbin", "lib", "lib64"):
        line += ["--symlink", f"usr/{name}", f"/{name}"]
    line += ["--tmpfs", "/var/tmp", "--dir", "/run/lock"]
    for flag, mounts in (("--bind", write), ("--ro-bind", read)):
        for inside, outside in mounts.items():
            line += [flag, str(outside), inside]
    return [*line, *options, "--chdir", str(folder), "--", *map(str, command)]
