# SPDX-License-Identifier: GPL-2.0
"""The long builds, which depend on their recipes and on nothing else."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import cache, layers, sandbox
from .sources import CHECKOUT, RECIPES, recipe_key

KERNELS = ("6.12", "6.1", "latest", "debug")


def run_recipe(what: str, recipe: str, *arguments: str,
               root: Path | None = None, read: sandbox.Mounts = {},
               write: sandbox.Mounts = {}) -> str:
    """Run a recipe in a root, by default the base. Return its output."""
    return cache.step(what, sandbox.wrap(
        root or layers.root("base"), [f"/opt/recipes/{recipe}", *arguments],
        read={"/opt/recipes": RECIPES, **read}, write=write))


@functools.cache
def qemu_tree() -> Path:
    """QEMU's source and objects, to which a model is added."""
    def make(new: Path) -> None:
        run_recipe("QEMU", "qemu.sh", write={"/opt/qemu": new})

    patches = sorted(RECIPES.glob("patches/*.patch"))
    key = cache.digest([recipe_key("qemu.sh", "qemu-cc.sh"),
                        *map(Path.read_bytes, patches)])
    return cache.entry("qemu-tree", key, make)


@functools.cache
def linux_source() -> Path:
    def make(new: Path) -> None:
        run_recipe("the kernel source", "linux.sh", root=layers.root("tools"),
                   write={"/opt/linux": new})

    return cache.entry("linux-source", recipe_key("linux.sh"), make)


def _debug_kernel() -> Path:
    def make(new: Path) -> None:
        run_recipe("the debug kernel", "debug.sh", root=layers.root("tools"),
                   read={"/opt/linux": linux_source()},
                   write={"/opt/debug": new})

    key = recipe_key("linux.sh", "debug.sh", "debug.config")
    return cache.entry("debug-kernel", key, make)


@dataclass(frozen=True)
class Kernel:
    """A kernel. Its paths are those seen inside its root, given mounts."""

    name: str
    release: str
    key: str
    image: str
    headers: str
    modules: str
    root: Path
    mounts: sandbox.Mounts
    #: What make needs, beside the headers, to build a module for it.
    variables: tuple[str, ...] = ()
    #: Stands for the key, if set, so that objects outlast a kernel's rebuild.
    workspace: str = ""


@functools.cache
def kernel(name: str) -> Kernel:
    if name == "debug":
        tree = _debug_kernel()
        release = (tree / "release").read_text().strip()
        return Kernel(name, release, tree.name, "/opt/debug/vmlinuz",
                      "/opt/debug/build", f"/opt/debug/lib/modules/{release}",
                      layers.root("tools"),
                      {"/opt/debug": tree, "/opt/linux": linux_source()})
    root = layers.root(name if name in layers.ORDER else "base")
    release = (root / "etc/lab-kernels" / name).read_text().strip()
    modules = f"/usr/lib/modules/{release}"
    return Kernel(name, release, root.name, f"/boot/vmlinuz-{release}",
                  f"{modules}/build", modules, root, {})


def enter(command: Sequence[str | Path], kernel_name: str = KERNELS[0],
          qemu: bool = False, share: Path | None = None,
          root: Path | None = None, model: Path | None = None) -> list[str]:
    """The host command that runs a command in the checkout, inside a root."""
    chosen = kernel(kernel_name)
    read = {"/opt/linux": linux_source(), **chosen.mounts}
    if qemu:
        read["/opt/qemu"] = qemu_tree()
    if model:
        read["/opt/model"] = model
    write = {str(CHECKOUT): CHECKOUT}
    if share:
        write["/mnt/share"] = share.resolve()
    here = Path.cwd() if Path.cwd().is_relative_to(CHECKOUT) else CHECKOUT
    variables = ["--setenv", "KDIR", chosen.headers,
                 "--setenv", "TERM", os.environ.get("TERM", "dumb")]
    return sandbox.wrap(root or layers.root(), command, read=read,
                        write=write, options=variables, folder=here)
