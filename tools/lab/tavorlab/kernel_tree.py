# SPDX-License-Identifier: GPL-2.0
"""A kernel that the user has built. The lab only reads its folder."""

import os
import re
from pathlib import Path
from typing import Sequence

from . import base, cache, layers
from .base import Kernel
from .errors import UsageError
from .sources import recipe_key

IMAGE = "arch/x86/boot/bzImage"
RELEASE = "include/config/kernel.release"
PRODUCTS = (".config", IMAGE, RELEASE, "Module.symvers", "modules.order")
#: Without these, built in or as modules, a node cannot start.
NEEDED = ("X86_64 MODULES BLK_DEV_INITRD DEVTMPFS TMPFS DEBUG_FS TRACING "
          "SERIAL_8250_CONSOLE VIRTIO_PCI VIRTIO_CONSOLE NET_9P_VIRTIO 9P_FS "
          "OVERLAY_FS INFINIBAND_USER_MAD INFINIBAND_USER_ACCESS "
          "INFINIBAND_ADDR_TRANS INFINIBAND_IPOIB").split()
#: Built in, these would take the cards before the lab has loaded its driver.
DRIVERS = ("INFINIBAND_MTHCA", "INFINIBAND_TAVOR")


def check(tree: Path, also_needed: Sequence[str]) -> None:
    def need(files: Sequence[Path]) -> None:
        for file in files:
            if not file.is_file():
                raise UsageError(f"{tree} is not a built kernel: it has no "
                                 f"{os.path.relpath(file, tree)}")

    need([tree / name for name in PRODUCTS])
    options = dict(re.findall(r"^CONFIG_(\w+)=([ym])$",
                              (tree / ".config").read_text(), re.MULTILINE))
    if missing := [f"CONFIG_{name}" for name in (*NEEDED, *also_needed)
                   if name not in options]:
        raise UsageError(f"the kernel in {tree} lacks {', '.join(missing)}")
    for name in DRIVERS:
        if options.get(name) == "y":
            raise UsageError(f"the kernel in {tree} has CONFIG_{name} built "
                             "in, so the lab cannot choose the driver")
    need(modules(tree))


def modules(tree: Path) -> list[Path]:
    return [(tree / name).with_suffix(".ko")
            for name in (tree / "modules.order").read_text().split()]


def _source(tree: Path) -> Path:
    """Kbuild leaves a link in a folder that O= named."""
    source = (tree / "source").resolve()
    # That is where 'lab exec' shows the lab's own copy.
    if source == Path("/opt/linux") and not source.exists():
        return base.linux_source()
    return source if (tree / "source").is_symlink() else tree


def kernel(tree: Path) -> Kernel:
    tree, root = tree.resolve(), layers.root("tools")
    release = (tree / RELEASE).read_text().strip()

    def make(new: Path) -> None:
        base.run_recipe("the kernel tree's modules", "tree-modules.sh", release,
                        root=root, read={"/opt/tree": tree},
                        write={"/opt/out": new})

    built = [*(tree / name for name in PRODUCTS), *modules(tree)]
    installed = cache.entry("tree-modules", cache.digest([
        recipe_key("tree-modules.sh"),
        *(f"{path} {path.stat().st_mtime_ns}" for path in built)]), make)
    mounts = {"/opt/tree": tree, "/opt/installed": installed}
    headers, variables = "/opt/tree", []
    if (source := _source(tree)) != tree:
        headers, variables = "/opt/source", ["O=/opt/tree"]
        mounts[headers] = source
    return Kernel("tree", release, installed.name, f"/opt/tree/{IMAGE}",
                  headers, f"/opt/installed/lib/modules/{release}", root,
                  mounts, tuple(variables), workspace=str(tree))
