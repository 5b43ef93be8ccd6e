# SPDX-License-Identifier: GPL-2.0
"""The long builds, which depend on their recipes and on nothing else."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import cache, host, sandbox

LAB = Path(__file__).resolve().parents[1]
CHECKOUT = LAB.parents[1]
RECIPES = LAB / "recipes"
KERNELS = ("6.12", "6.1", "latest", "debug")


def recipe_key(*names: str) -> str:
    """Digest recipes. Rewording a comment does not cost a rebuild."""
    return cache.digest(
        line for name in names
        for line in (RECIPES / name).read_text().splitlines()
        if line and (not line.startswith("#") or "CONFIG_" in line))


def run_recipe(what: str, recipe: str, *arguments: str,
               read: sandbox.Mounts = {}, write: sandbox.Mounts = {}) -> str:
    """Run a recipe inside the root and return its output."""
    return cache.step(what, sandbox.wrap(
        root(), [f"/opt/recipes/{recipe}", *arguments],
        read={"/opt/recipes": RECIPES, **read}, write=write))


@functools.cache
def root() -> Path:
    """The Debian root."""
    def make(new: Path) -> None:
        host.require(*host.PACKAGES)
        sandbox.check_host()
        cache.step("the Debian root", [str(RECIPES / "root.sh"), str(new)])

    key = recipe_key("root.sh", "root-setup.sh", "root.packages")
    return cache.entry("root", key, make)


@functools.cache
def qemu_tree() -> Path:
    """QEMU's source and objects, to which a model is added."""
    def make(new: Path) -> None:
        run_recipe("QEMU", "qemu.sh", write={"/opt/qemu": new})

    return cache.entry("qemu-tree", recipe_key("qemu.sh"), make)


@functools.cache
def linux_source() -> Path:
    def make(new: Path) -> None:
        run_recipe("the kernel source", "linux.sh", write={"/opt/linux": new})

    return cache.entry("linux-source", recipe_key("linux.sh"), make)


def _debug_kernel() -> Path:
    def make(new: Path) -> None:
        run_recipe("the debug kernel", "debug.sh", write={"/opt/debug": new},
                   read={"/opt/linux": linux_source()})

    key = recipe_key("linux.sh", "debug.sh", "debug.config")
    return cache.entry("debug-kernel", key, make)


@dataclass(frozen=True)
class Kernel:
    """A kernel. Its paths are those seen inside the root, given mounts."""

    name: str
    release: str
    key: str
    image: str
    headers: str
    modules: str
    mounts: sandbox.Mounts


@functools.cache
def kernel(name: str) -> Kernel:
    if name == "debug":
        tree = _debug_kernel()
        release = (tree / "release").read_text().strip()
        return Kernel(name, release, tree.name, "/opt/debug/vmlinuz",
                      "/opt/debug/build", f"/opt/debug/lib/modules/{release}",
                      {"/opt/debug": tree, "/opt/linux": linux_source()})
    release = (root() / "etc/lab-kernels" / name).read_text().strip()
    modules = f"/usr/lib/modules/{release}"
    return Kernel(name, release, root().name, f"/boot/vmlinuz-{release}",
                  f"{modules}/build", modules, {})


def enter(command: Sequence[str | Path], kernel_name: str = KERNELS[0],
          qemu: bool = False, share: Path | None = None) -> list[str]:
    """The host command that runs a command in the root, in the checkout."""
    chosen = kernel(kernel_name)
    read = {"/opt/linux": linux_source(), **chosen.mounts}
    if qemu:
        read["/opt/qemu"] = qemu_tree()
    write = {str(CHECKOUT): CHECKOUT}
    if share:
        write["/mnt/share"] = share.resolve()
    here = Path.cwd() if Path.cwd().is_relative_to(CHECKOUT) else CHECKOUT
    variables = ["--setenv", "KDIR", chosen.headers,
                 "--setenv", "TERM", os.environ.get("TERM", "dumb")]
    return sandbox.wrap(root(), command, read=read, write=write,
                        options=variables, folder=here)
