# SPDX-License-Identifier: GPL-2.0
"""The short builds: those that depend on the checkout.

Each result is a cache entry that never changes, so a running machine is safe
from later builds. Objects stay in a workspace, to be used again.
"""

import os
import re
import shutil
from pathlib import Path
from typing import Mapping, Sequence

from . import base, cache, layers, sandbox, sources
from .base import Kernel
from .errors import LabError, say
from .sources import CHECKOUT, LAB, recipe_key

KEEP = 24
DRIVER_SOURCES = ("Kbuild", "drivers", "include", "kunit", "scripts")
DEBUG_VARIABLES = ("CONFIG_INFINIBAND_TAVOR_KUNIT_TEST=m", "GCOV_PROFILE=y")
MODULE_FOLDERS = {"the test modules": "tools/testing/kernel",
                  "the benchmark modules": "tools/bench/kernel"}
AGENT_FOLDER = {"the guest agent": "tools/lab/guest"}
PROGRAM_FOLDERS = {**AGENT_FOLDER, "the test programs": "tools/testing/guest",
                   "the benchmark programs": "tools/bench/guest"}
CHECKER = CHECKOUT / "tools/check"
SYMBOLS = ("KCFLAGS=-g",)
SPARSE = ("C=2", "CF=-Wsparse-error")
MODEL_DEFAULTS = {
    "trace-events": sources.File(b"", False),
    "trace.h": sources.File(b'#include "trace/trace-hw_tavor.h"\n', False)}


def model_sources() -> sources.Snapshot:
    files = sources.snapshot(".", top=CHECKOUT / "tools/model")
    return MODEL_DEFAULTS | files if files else {}


def _with_model(what: str, recipe: str, layer: str) -> Path:
    """Run a recipe in QEMU's tree, with the checkout's model in it."""
    tree, files = base.qemu_tree(), model_sources()
    if not files:
        raise LabError("there is no model in tools/model")

    def make(new: Path) -> None:
        sources.mirror(files, tree / "src/hw/tavor")
        base.run_recipe(what, recipe, root=layers.root(layer),
                        write={"/opt/qemu": tree, "/opt/out": new})

    key = cache.digest([tree.name, recipe_key(recipe), sources.key(files)])
    return cache.entry("qemu", key, make, KEEP)


def qemu(sanitize: bool = False) -> Path:
    """A folder that holds QEMU with the checkout's model, as 'qemu'."""
    if sanitize:
        return _with_model("the sanitized model", "sanitize.sh", "tools")
    return _with_model("the model", "model.sh", "base")


def _compile(what: str, files: sources.Snapshot, command: Sequence[str],
             kernel: Kernel, sparse: bool = False) -> Path:
    """Run a recipe on files, with a kernel's compiler and headers."""
    recipe = [recipe_key(command[0]), *command]
    # Sparse changes no object, so it shares the workspace.
    checks = SPARSE if sparse else ()

    def make(new: Path) -> None:
        root = layers.root("linters") if sparse else kernel.root
        with cache.workspace(cache.digest([
                kernel.workspace or kernel.key, *recipe,
                str(CHECKOUT)])) as work:
            sources.mirror(files, work)
            base.run_recipe(what, *command, *checks, root=root,
                            read=kernel.mounts,
                            write={"/opt/work": work, "/opt/out": new})

    key = cache.digest([cache.digest([kernel.key, *recipe]), *checks,
                        sources.key(files)])
    return cache.entry("-".join(what.split()[1:]), key, make, KEEP)


def driver(kernel: Kernel, sparse: bool = False, symbols: bool = False) -> Path:
    """ib_tavor, and in the debug kernel its KUnit suites."""
    files = sources.snapshot(*DRIVER_SOURCES)
    if "Kbuild" not in files:
        raise LabError("there is no Kbuild at the top of the checkout")
    variables = (*kernel.variables, *SYMBOLS * symbols,
                 *DEBUG_VARIABLES * (kernel.name == "debug"))
    return _compile("the driver", files,
                    ["modules.sh", kernel.headers, ".", *variables], kernel,
                    sparse)


def other_modules(kernel: Kernel, sparse: bool = False) -> list[Path]:
    return [_compile(what, sources.snapshot(folder, "include"),
                     ["modules.sh", kernel.headers, folder, *kernel.variables],
                     kernel, sparse)
            for what, folder in MODULE_FOLDERS.items()
            if (CHECKOUT / folder / "Kbuild").exists()]


def programs(folders: Mapping[str, str] = PROGRAM_FOLDERS) -> list[Path]:
    return [_compile(what, files,
                     ["programs.mk", "-j2", "-C", f"/opt/work/{folder}"],
                     base.kernel(base.KERNELS[0]))
            for what, folder in folders.items()
            if (files := sources.snapshot(folder))]


def _driver_if_any(kernel: Kernel, needed: bool, symbols: bool) -> list[Path]:
    try:
        return [driver(kernel, symbols=symbols)]
    except LabError as error:
        if needed:
            raise
        reason = re.sub(r":\n.*\n", ". ", str(error), flags=re.DOTALL)
        say(f"going on without ib_tavor: {reason}")
        return []


def _boot_files(kernel: Kernel) -> Path:
    def make(new: Path) -> None:
        base.run_recipe(
            "the boot files", "boot.sh", kernel.image, kernel.modules,
            "packed" if kernel.name == "tree" else "unpacked",
            root=kernel.root, write={"/opt/out": new},
            read={"/opt/guest": LAB / "guest", **kernel.mounts})

    key = cache.digest([kernel.key, kernel.release, recipe_key("boot.sh"),
                        (LAB / "guest/init").read_bytes()])
    return cache.entry("boot", key, make, 2 * len(base.KERNELS))


def _remaining_modules(kernel: Kernel) -> Path:
    boot = _boot_files(kernel)

    def make(new: Path) -> None:
        base.run_recipe(
            "the kernel's other modules", "all-modules.sh", kernel.modules,
            root=kernel.root, write={"/opt/out": new},
            read={"/opt/boot": boot, **kernel.mounts})

    key = cache.digest([boot.name, recipe_key("all-modules.sh")])
    return cache.entry("all-modules", key, make, len(base.KERNELS))


def _add_checker(files: sources.Snapshot, contents: Path) -> None:
    """tavor-check lies as in the package: in its own folder, behind a link."""
    (contents / "check").mkdir()
    sources.mirror(files, contents / "check")
    (contents / "bin/tavor-check").symlink_to("../check/tavor-check")


def _link_tree(source: Path, destination: Path) -> None:
    shutil.copytree(source, destination, copy_function=os.link,
                    dirs_exist_ok=True)


def payload(kernel: Kernel, need_driver: bool = True,
            minimal: bool = False, symbols: bool = False) -> Path:
    """What a guest finds in /opt/lab: its kernel, modules and programs."""
    stock = [_boot_files(kernel)]
    modules = _driver_if_any(kernel, need_driver, symbols)
    binaries = programs(AGENT_FOLDER if minimal else PROGRAM_FOLDERS)
    checker = {} if minimal else sources.snapshot(".", top=CHECKER)
    if not minimal:
        stock.append(_remaining_modules(kernel))
        modules += other_modules(kernel)

    def make(new: Path) -> None:
        for part in stock:
            _link_tree(part, new)
        for part in binaries:
            _link_tree(part, new / "bin")
        if checker:
            _add_checker(checker, new)
        for part in modules:
            _link_tree(part / "modules",
                       new / "modules" / kernel.release / "updates")
        cache.step("the module index", sandbox.wrap(
            kernel.root, ["depmod", "-b", "/opt/out", kernel.release],
            write={"/opt/out/lib": new}), quiet=True)

    key = cache.digest([sources.key(checker), *(
        part.name for part in (*stock, *modules, *binaries))])
    return cache.entry("payload", key, make, KEEP)


def ram_root(contents: Path) -> Path:
    """A folder whose 'initrd' is a whole small root, with a payload in it."""
    def make(new: Path) -> None:
        base.run_recipe("the RAM root", "ram.sh", root=layers.root("tools"),
                        read={"/opt/lab": contents}, write={"/opt/out": new})

    key = cache.digest([contents.name, recipe_key("ram.sh")])
    return cache.entry("ram-root", key, make)
