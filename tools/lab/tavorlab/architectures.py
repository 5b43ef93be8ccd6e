# SPDX-License-Identifier: GPL-2.0
"""Nodes that are not x86-64: a small kernel, and a few programs in RAM."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import base, build, cache, in_tree, layers, sources
from .sources import RECIPES, recipe_key


@dataclass(frozen=True)
class Architecture:
    #: The kernel's ARCH.
    linux: str
    #: The target of its compiler.
    triplet: str
    #: Debian's name for it.
    debian: str
    #: What QEMU boots, as a file of the kernel's build.
    image: str
    #: QEMU's words for the machine, if the lab's own PC will not do.
    board: str = ""
    console: str = "ttyS0"
    #: Card options, if the machine takes no PCI Express root port.
    express_place: str = ""


ARCHITECTURES = {
    "i386": Architecture("i386", "i686-linux-gnu", "i386",
                         "arch/x86/boot/bzImage"),
    # x-vof=on would boot sooner, but Linux would see nothing behind a bridge.
    "ppc64": Architecture(
        "powerpc", "powerpc64-linux-gnu", "ppc64", "vmlinux",
        "-machine pseries,accel=tcg,cap-cfpc=broken,cap-sbbc=broken,"
        "cap-ibs=broken,cap-ccf-assist=off -cpu POWER9", "hvc0",
        "bus=pci.0 addr=4")}
TEST_MODULES = "tools/testing/kernel"
#: The source packages of the root. Debian has no binaries for ppc64.
SYSTEM = ("bash", "busybox", "rdma-core")
PROGRAMS = ("tools/lab/guest/lab-agent.c", "tools/lab/guest/lab-sm", *(
    f"tools/testing/guest/{name}" for name in (
        "lib/check.c", "lib/check.h", "lib/endpoint.c", "lib/endpoint.h",
        "tcp-stream.c", "verbs-consumer.c", "verbs-errors.c",
        "verbs-traffic.c")))


def qemu(name: str) -> Path:
    """A folder that holds a QEMU for an architecture, as 'qemu'."""
    if not ARCHITECTURES[name].board:
        return build.qemu()
    tree, files = base.qemu_tree(), build.model_sources()
    root = layers.with_packages(layers.root("base"), ["libfdt-dev"])
    recipe = f"qemu-{name}.sh"
    setting = cache.digest([tree.name, root.name, recipe_key(recipe)])

    def make(new: Path) -> None:
        with cache.workspace(setting) as work:
            for folder in "build", "model":
                (work / folder).mkdir(exist_ok=True)
            sources.mirror(files, work / "model")
            base.run_recipe(
                f"QEMU for {name}", recipe, root=root,
                read={"/opt/x86": tree / "build", "/opt/qemu/cc": tree / "cc",
                      "/opt/qemu/src": tree / "src",
                      "/opt/qemu/src/hw/tavor": work / "model"},
                write={"/opt/qemu/build": work / "build", "/opt/out": new})

    key = cache.digest([setting, sources.key(files)])
    return cache.entry(f"qemu-{name}", key, make)


def kernel(name: str) -> Path:
    """A folder with 'kernel', which has the driver, and with lib/modules."""
    target = ARCHITECTURES[name]
    options = [option for part in ("common", name) for option in re.findall(
        r"^CONFIG_(.*)", (RECIPES / f"small/{part}.config").read_text(),
        re.MULTILINE)]
    # The native compiler can build a kernel for any PC.
    prefix = f"{target.triplet}-" if target.board else ""
    return in_tree.build(
        f"the kernel for {name}",
        ["small/kernel.sh", target.linux, prefix, Path(target.image).name,
         target.image, *options], [TEST_MODULES])


def _compilers() -> Path:
    return layers.with_packages(layers.root("cross"), [
        "cmake", *(f"source:{package}" for package in SYSTEM),
        *(package for target in ARCHITECTURES.values() for package in (
            f"gcc-{target.triplet}", f"libc6-dev-{target.debian}-cross"))])


def _system(name: str, package: str) -> Path:
    root = _compilers()
    command = "small/system.sh", ARCHITECTURES[name].triplet, package

    def make(new: Path) -> None:
        base.run_recipe(f"{package} for {name}", *command, root=root,
                        write={"/opt/out": new})

    key = cache.digest([root.name, recipe_key(command[0]), *command])
    return cache.entry(f"{package}-{name}", key, make)


def initrd(name: str) -> Path:
    """A folder whose 'initrd' is the whole root of such a node."""
    parts = [*(_system(name, package) for package in SYSTEM), kernel(name)]
    files = sources.snapshot(*PROGRAMS)

    def make(new: Path) -> None:
        with tempfile.TemporaryDirectory() as work:
            sources.mirror(files, Path(work))
            base.run_recipe(
                f"the root for {name}", "small/initrd.sh",
                ARCHITECTURES[name].triplet, root=_compilers(),
                read={"/opt/work": Path(work),
                      **{f"/opt/parts/{part.name}": part for part in parts}},
                write={"/opt/out": new})

    key = cache.digest([recipe_key("small/initrd.sh", "small/init"),
                        sources.key(files), *(part.name for part in parts)])
    return cache.entry(f"initrd-{name}", key, make, build.KEEP)
