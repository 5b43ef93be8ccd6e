# SPDX-License-Identifier: GPL-2.0
"""The linters. Each takes files of the checkout and raises if it objects."""

import os
import re
import subprocess
from pathlib import Path
from typing import Callable, Sequence

from . import base, build, includes, layers, sources
from .errors import LabError, say
from .sources import CHECKOUT

KERNEL_CODE = r"(drivers|include|kunit|tools/\w+/kernel)/|Kbuild$"
MODEL = "tools/model/"
GUEST_CODE = r"tools/\w+/guest/.*\.[ch]$"
# The first pattern that matches a file gives its licence.
LICENCES = {r"(drivers|include|kunit)/|Kbuild$": "GPL-2.0 OR Linux-OpenIB",
            MODEL: "GPL-2.0-or-later", "": "GPL-2.0"}


def checkout_files() -> list[str]:
    """Every source file, whether git knows of it yet or not."""
    tops = [path.name for path in CHECKOUT.iterdir()
            if path.name not in (".git", "build")]
    return [name for name in sources.snapshot(*tops) if "_cache/" not in name]


def _matching(files: Sequence[str], pattern: str) -> list[str]:
    return [name for name in files if re.match(pattern, name)]


def _written_in(files: Sequence[str], suffix: str, program: str) -> list[str]:
    line = rb"#!\S*/(env )?" + program.encode()
    return [name for name in files if name.endswith(suffix)
            or re.match(line, (CHECKOUT / name).read_bytes())]


def _run(command: str, files: Sequence[str], batch: int = 1000,
         qemu: bool = False, layer: str = "linters") -> None:
    if not files:
        return
    line = ["env", "-C", str(CHECKOUT), "xargs", "-0", f"-n{batch}",
            f"-P{os.cpu_count()}", *command.split()]
    result = subprocess.run(
        base.enter(line, qemu=qemu, root=layers.root(layer)), text=True,
        input="\0".join(files), stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT)
    if result.returncode:
        raise LabError(result.stdout.strip())


def licences(files: Sequence[str]) -> None:
    wrong = []
    for name in {*_matching(files, r".*(\.[ch]|Kbuild|Kconfig|Makefile)$"),
                 *_written_in(files, ".py", ""),
                 *_written_in(files, ".sh", "")}:
        licence = next(licence for pattern, licence in LICENCES.items()
                       if re.match(pattern, name))
        if not re.search(rf"SPDX-License-Identifier: {licence}( \*/)?\n",
                         (CHECKOUT / name).read_text()[:1000]):
            wrong.append(f"{name}: its SPDX line should say {licence}")
    if wrong:
        raise LabError("\n".join(sorted(wrong)))


def layer_rule(files: Sequence[str]) -> None:
    code = {name: (CHECKOUT / name).read_text()
            for name in _matching(files, rf"{includes.DRIVER}/.*\.[ch]$")}
    if wrong := list(includes.objections(code)):
        raise LabError("\n".join(wrong))


def checkpatch(files: Sequence[str]) -> None:
    _run("/opt/linux/scripts/checkpatch.pl --strict --no-tree --terse "
         "--show-types --file", _matching(files, KERNEL_CODE), batch=8)


def _compile_modules(files: Sequence[str], kernel: str,
                     sparse: bool = False) -> None:
    """Every build of the lab's has W=1, and keeps its warnings."""
    code = _matching(files, KERNEL_CODE)
    others = _matching(code, "tools/")
    built = build.other_modules(base.kernel(kernel), sparse) if others else []
    if len(others) < len(code):
        built.append(build.driver(base.kernel(kernel), sparse))
    if warnings := "".join((path / "warnings").read_text() for path in built):
        raise LabError(f"With the kernel '{kernel}':\n{warnings.strip()}")


def sparse(files: Sequence[str]) -> None:
    """Only the debug kernel builds all the code, KUnit suites included."""
    _compile_modules(files, "debug", sparse=True)


def stock_kernels(files: Sequence[str]) -> None:
    """Slow, so left out unless a Kbuild is among the files."""
    if _matching(files, "(.*/)?Kbuild$"):
        for kernel in base.KERNELS:
            if kernel != "debug":
                _compile_modules(files, kernel)


def model_checkpatch(files: Sequence[str]) -> None:
    _run("/opt/qemu/src/scripts/checkpatch.pl --no-tree --terse --file",
         _matching(files, MODEL + r".*\.[ch]$"), batch=8, qemu=True)


def model_warnings(files: Sequence[str]) -> None:
    if _matching(files, MODEL):
        build.qemu()


def guest_warnings(files: Sequence[str]) -> None:
    if _matching(files, GUEST_CODE):
        build.programs()


def flake8(files: Sequence[str]) -> None:
    _run("flake8", _written_in(files, ".py", "python"))


def mypy(files: Sequence[str]) -> None:
    _run("mypy", _matching(_written_in(files, ".py", "python"),
                           r"tools/(?!testing/)"))


def shellcheck(files: Sequence[str]) -> None:
    _run("shellcheck", _written_in(files, ".sh", r"(ba)?sh\b"))


def sphinx(files: Sequence[str]) -> None:
    if _matching(files, "Documentation/") and \
            (CHECKOUT / "Documentation/conf.py").exists():
        _run("sphinx-build -q -W --keep-going Documentation", ["/tmp/html"],
             layer="manual")


LINTERS: Sequence[Callable[[Sequence[str]], None]] = (
    licences, flake8, mypy, shellcheck, layer_rule, checkpatch, stock_kernels,
    model_checkpatch, model_warnings, guest_warnings, sphinx, sparse)


def main(paths: Sequence[Path]) -> int:
    files = checkout_files()
    chosen = set() if paths else set(files)
    for path in paths:
        under = {name for name in files
                 if (CHECKOUT / name).is_relative_to(path.resolve())}
        if not under:
            raise LabError(f"the checkout has no source file at {path}")
        chosen |= under
    failed = []
    for linter in LINTERS:
        try:
            linter(sorted(chosen))
        except LabError as error:
            print(f"== {linter.__name__}\n{error}", flush=True)
            failed.append(linter.__name__)
    say(f"objections from {', '.join(failed)}" if failed
        else f"{len(chosen)} files are clean")
    return bool(failed)
