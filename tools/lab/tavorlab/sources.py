# SPDX-License-Identifier: GPL-2.0
"""Snapshots of the checkout, so that a build and its key see the same files."""

import fnmatch
import os
from pathlib import Path
from typing import NamedTuple

from . import cache

LAB = Path(__file__).resolve().parents[1]
CHECKOUT = LAB.parents[1]
RECIPES = LAB / "recipes"
# What make, Python or an editor may have left among the sources.
PRODUCTS = (".*", "*~", "*.o", "*.ko", "*.mod", "*.mod.c", "*.gcno", "*.pyc",
            "modules.order", "Module.symvers")
MANIFEST = ".sources"


class File(NamedTuple):
    data: bytes
    executable: bool


Snapshot = dict[str, File]


def snapshot(*names: str, top: Path = CHECKOUT) -> Snapshot:
    """Read the files at and under these paths. Absent ones give nothing."""
    paths = (path for name in names
             for path in (top / name, *(top / name).rglob("*")))
    return {
        str(path.relative_to(top)):
            File(path.read_bytes(), os.access(path, os.X_OK))
        for path in sorted(paths) if path.is_file()
        and not any(fnmatch.fnmatch(path.name, name) for name in PRODUCTS)}


def key(files: Snapshot) -> str:
    return cache.digest(part for name, file in files.items()
                        for part in (f"{name} {file.executable}", file.data))


def recipe_key(*names: str) -> str:
    """Digest recipes. Rewording a comment does not cost a rebuild."""
    return cache.digest(
        line for name in names
        for line in (RECIPES / name).read_text().splitlines()
        if line and (not line.startswith("#") or "CONFIG_" in line))


def mirror(files: Snapshot, folder: Path) -> None:
    """Bring a build's copy up to date, touching only what has changed."""
    manifest = folder / MANIFEST
    if manifest.exists():
        for name in set(manifest.read_text().splitlines()) - set(files):
            (folder / name).unlink(missing_ok=True)
    manifest.write_text("\n".join(files))
    for name, file in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != file.data:
            path.parent.mkdir(parents=True, exist_ok=True)
            # It may be a hard link.
            path.unlink(missing_ok=True)
            path.write_bytes(file.data)
        path.chmod(0o755 if file.executable else 0o644)
