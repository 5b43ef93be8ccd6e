# SPDX-License-Identifier: GPL-2.0
"""Builds in a kernel tree to which the driver is added, as install.rst says."""

import re
from pathlib import Path
from typing import Sequence

from . import base, cache, layers, sources
from .sources import CHECKOUT, recipe_key

#: The lines that install.rst has one add to a kernel tree.
HOOKS = re.compile(r"^``(drivers/\S+)`` +``(.*)``$", re.MULTILINE)
KEEP = 12


def _additions(folders: Sequence[str]) -> sources.Snapshot:
    files = sources.snapshot("drivers", "include", *folders)
    manual = (CHECKOUT / "Documentation/install.rst").read_text()
    for name, line in HOOKS.findall(manual):
        text = (base.linux_source() / name).read_text()
        # Before the other drivers, and so inside Kconfig's "if INFINIBAND".
        text = re.sub(r"^(?=.*mthca/)", line + "\n", text, flags=re.MULTILINE)
        files[name] = sources.File(text.encode(), False)
    return files


def build(what: str, command: Sequence[str],
          folders: Sequence[str] = ()) -> Path:
    """Run in-tree.sh or a recipe like it, with more of the checkout's folders.

    Builds of one name share their objects: Kbuild knows which are stale.
    """
    root, linux = layers.root("cross"), base.linux_source()
    setting = cache.digest([what, root.name, linux.name])
    files = _additions(folders)

    def make(new: Path) -> None:
        with cache.workspace(setting) as work:
            if not (work / "objects").exists():
                layers.link_copy([linux], work / "linux")
                (work / "objects").mkdir()
            sources.mirror(files, work / "linux")
            base.run_recipe(
                what, *command, root=root, read={"/opt/linux": work / "linux"},
                write={"/opt/work": work / "objects", "/opt/out": new})

    key = cache.digest([setting, recipe_key("in-tree.sh", command[0]),
                        *command, sources.key(files)])
    return cache.entry("in-tree", key, make, KEEP)
