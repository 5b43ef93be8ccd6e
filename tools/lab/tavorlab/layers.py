# SPDX-License-Identifier: GPL-2.0
"""The Debian root, and the layers on it, each made on first use.

A layer is a whole root: a copy of the one below, changed by a script. The
copy's large folders are hard links, so it costs little time and room. That is
safe because dpkg and its kin replace a file, and do not write into it.
"""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from . import cache, host, sandbox, sources
from .sources import RECIPES, recipe_key

#: The lists in recipes/layers, each added to the one before.
ORDER = ("base", "tools", "linters", "manual", "6.1", "latest", "cross", "ssh")
#: Scripts do write into the files here.
COPIED_FOLDERS = ("etc", "var")
#: Where a layer keeps its script's output, and what that left in /opt/out.
LOG, OUT = "var/log/layer.log", "var/layer"
KEEP = 24


def link_copy(paths: Sequence[Path], destination: Path) -> None:
    subprocess.run(["cp", "--archive", "--link", *paths, destination],
                   check=True)


def _clone(below: Path, new: Path) -> None:
    link_copy([path for path in below.iterdir()
               if path.name not in COPIED_FOLDERS], new)
    for name in COPIED_FOLDERS:
        shutil.copytree(below / name, new / name, symlinks=True)


def _contents(name: str) -> list[str]:
    lines = (RECIPES / "layers" / name).read_text().splitlines()
    return [word for line in lines for word in line.partition("#")[0].split()]


def _bootstrap() -> Path:
    def make(new: Path) -> None:
        host.require(*host.PACKAGES)
        sandbox.check_host()
        cache.step("the Debian root", [str(RECIPES / "root.sh"), str(new)])

    return cache.entry("root", recipe_key("root.sh"), make)


def _apt(below: Path, kind: str, what: str, *arguments: str,
         keep: int = 2) -> Path:
    def make(new: Path) -> None:
        _clone(below, new)
        shutil.copy("/etc/resolv.conf", new / "etc")
        # Packages give files to other users, and the sandbox has only one.
        command = ["env", "FAKEROOTDONTTRYCHOWN=1",
                   *(f"{name}={value}" for name, value in os.environ.items()
                     if name.endswith("_proxy")),
                   "fakeroot", "/opt/recipes/apt.sh", *arguments]
        cache.step(what, sandbox.wrap(
            new, command, read={"/opt/recipes": RECIPES}, writable=True,
            network=True))

    key = cache.digest([below.name, recipe_key("apt.sh"), *arguments])
    return cache.entry(kind, key, make, keep)


@functools.cache
def root(name: str = ORDER[-1]) -> Path:
    """The root with the lab's layers up to this one."""
    place = ORDER.index(name)
    below = root(ORDER[place - 1]) if place else _bootstrap()
    return _apt(below, f"root-{name}", f"the {name} layer", *_contents(name))


def with_packages(below: Path, packages: Sequence[str]) -> Path:
    """A root with some Debian packages more, and their dependencies."""
    if not packages:
        return below
    return _apt(below, "root-packages", "the added packages' layer",
                *sorted(set(packages)), keep=KEEP)


def add(below: Path, what: str, script: str,
        files: sources.Snapshot = {}) -> Path:
    """What a shell script makes of a root, at the host's speed.

    The script has no network, and starts in a folder that holds the files.
    """
    def make(new: Path) -> None:
        _clone(below, new)
        (new / OUT).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=new) as start:
            sources.mirror(files, Path(start))
            (new / LOG).write_text(cache.step(what, sandbox.wrap(
                new, ["sh", "-e", "-c", script], writable=True,
                write={"/opt/start": Path(start), "/opt/out": new / OUT},
                folder=Path("/opt/start"))))

    key = cache.digest([below.name, script, sources.key(files)])
    return cache.entry("layer", key, make, KEEP)
