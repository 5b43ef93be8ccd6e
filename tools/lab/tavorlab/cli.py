# SPDX-License-Identifier: GPL-2.0
"""The lab's command line."""

import argparse
import dataclasses
import os
import re
import shlex
import signal
import sys
from pathlib import Path
from typing import Callable, NoReturn, Sequence

from . import background, base, build, host, layers, lint, machine, terminal
from .cards import KINDS
from .config import MAX_NODES, Config, check_packages
from .errors import LabError, Timeout, UsageError, say
from .lab import Lab

USAGE_STATUS = 2
TIMEOUT_STATUS = 124
RUN_SECONDS = 600
PARTS = ("root", "linux", "kernel", "qemu", "model", "driver", "guest")


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < 1e9:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a time in seconds")


def _node(text: str) -> int:
    if match := re.fullmatch(r"(?:node)?([0-9]+)", text):
        return int(match[1])
    raise argparse.ArgumentTypeError(f"'{text}' is not a node, like 2 or node2")


def _add_machine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--nodes", type=int, choices=range(1, MAX_NODES + 1),
        default=Config.nodes, metavar=f"1..{MAX_NODES}",
        help="2 (default): back to back; 1: a card's ports cabled together; "
        "more: behind a switch")
    add("--kernel-tree", type=Path, metavar="DIR",
        help="boot the kernel that you have built in DIR")
    add("--driver", default=Config.driver,
        help="tavor (default), mthca or none; or one a node: tavor,mthca")
    add("--card", action="append", default=[], metavar="[NODE:]KEY=VALUE",
        help=f"id={'|'.join(KINDS)}, vendor=HEX, ddr=MIB, and on or off for "
        "ddr-hidden, msix, srq and bridge; or any property of the model. "
        "FIRST+SECOND is a value for each card")
    add("--cards", type=int, default=Config.cards, metavar="N",
        help="cards in each node (default %(default)s)")
    add("--param", action="append", default=[], metavar="NAME=VALUE",
        dest="parameters", help="a parameter for the driver's module")
    add("--share", type=Path, metavar="DIR",
        help="mount DIR read-write at /mnt/share")
    add("--memory", type=int, default=Config.memory, metavar="MIB",
        help="memory of each node (default %(default)s)")
    add("--cpus", type=int, default=Config.cpus, metavar="N",
        help="CPUs of each node (default %(default)s)")
    add("--pcap", type=Path, metavar="FILE",
        help="save the packets of node 1's first card")
    add("--append", default="", metavar="WORDS",
        help="add to the kernel's command line")
    for flag, text in (
            ("--switch", "cable every port to one switch"),
            ("--gdb", "stop node 1 for gdb before its driver gets the card"),
            ("--iommu", "put the card behind an Intel IOMMU"),
            ("--icount", "make a guest's nanosecond one instruction"),
            ("--ram", "run from a small root in RAM, as suspend needs"),
            ("--systemd", "boot systemd, with only the root's own modules"),
            ("--sanitize", "build the model with ASan and UBSan")):
        add(flag, action="store_true", help=text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lab", description="Boot machines that hold a Tavor card model.")
    actions = parser.add_subparsers(dest="action", required=True)
    made = {name: actions.add_parser(name, help=text, description=text)
            for name, text in (
        ("run", "boot, run a command as root on every node, power off"),
        ("shell", "boot, and open a shell on node 1"),
        ("up", "boot, and leave the machines running"),
        ("build", "build what is stale, and boot nothing"),
        ("exec", "run a command in the Debian root, in this checkout"))}
    for name, action in made.items():
        action.add_argument(
            "--kernel", choices=base.KERNELS, default=Config.kernel,
            help="a stock Debian kernel (default %(default)s), or debug")
    for name in ("run", "shell", "up"):
        _add_machine_options(made[name])
    for name in ("run", "shell", "up", "exec"):
        made[name].add_argument(
            "--package", action="append", default=[], metavar="NAME",
            dest="packages", help="add a Debian package to the root")
    made["run"].add_argument("--timeout", type=_seconds, metavar="SECONDS",
                             help="the time that the command gets (default "
                             f"{RUN_SECONDS}, or with --gdb no limit)")
    made["shell"].add_argument("--timeout", type=_seconds, metavar="SECONDS",
                               help="the time that the shell gets")
    made["build"].add_argument("parts", nargs="*", metavar="PART", help=(
        f"{', '.join(PARTS)} (default: all that a run needs)"))
    made["exec"].add_argument("--qemu", action="store_true",
                              help="mount QEMU's tree at /opt/qemu; QEMU "
                              "with the model is then /opt/model/qemu")
    made["exec"].add_argument("--share", type=Path, metavar="DIR",
                              help="mount DIR read-write at /mnt/share")
    for name in ("run", "exec"):
        made[name].add_argument("command", nargs="+", metavar="COMMAND")
    ssh = actions.add_parser("ssh", help="open a shell, or run a command, on "
                             "a node that is up")
    ssh.add_argument("node", type=_node, metavar="NODE")
    ssh.add_argument("command", nargs=argparse.REMAINDER,
                     metavar="COMMAND").required = False
    actions.add_parser("status", help="list the labs that are up")
    actions.add_parser("down", help="end the lab that is up")
    actions.add_parser("lint", help="run the linters").add_argument(
        "paths", nargs="*", type=Path, metavar="PATH",
        help="files or folders (default: the whole checkout)")
    actions.add_parser("setup", help="install the host's packages for the lab "
                       "and the tests, with sudo if need be")
    return parser


def _config(options: argparse.Namespace) -> Config:
    wants_ssh = options.action == "up" or options.nodes > 1 and not options.ram
    values = vars(options) | {"ssh": wants_ssh,
                              "card": " ".join(options.card),
                              "parameters": shlex.join(options.parameters),
                              "packages": tuple(options.packages)}
    return Config(**{field.name: values[field.name]
                     for field in dataclasses.fields(Config)
                     if field.name in values})


def _boot(config: Config, options: argparse.Namespace) -> int:
    with Lab(config) as lab:
        try:
            if options.action == "shell":
                status = terminal.shell(lab[1], options.timeout)
            else:
                status = terminal.run(
                    lab, shlex.join(options.command),
                    options.timeout or (None if config.gdb else RUN_SECONDS))
        except Timeout as error:
            say(str(error))
            status = TIMEOUT_STATUS
        except LabError as error:
            # If a machine has stopped, problems() tells the rest.
            say(str(error).splitlines()[0])
            status = 1
        problems = lab.problems()
    for problem in problems:
        say(problem)
    return status or bool(problems)


def _build(kernel: str, parts: Sequence[str]) -> int:
    steps: dict[str, Callable[[], object]] = {
        "root": layers.root, "linux": base.linux_source, "qemu": base.qemu_tree,
        "kernel": lambda: base.kernel(kernel), "model": build.qemu,
        "driver": lambda: print(build.driver(base.kernel(kernel)) / "modules"),
        "guest": lambda: build.payload(base.kernel(kernel), need_driver=False)}
    for part in parts:
        steps[part]()
    if not parts:
        machine.images(Config(kernel=kernel))
    return 0


def _exec(options: argparse.Namespace) -> NoReturn:
    line = base.enter(options.command, options.kernel, options.qemu,
                      options.share,
                      layers.with_packages(layers.root(), options.packages),
                      build.qemu() if options.qemu else None)
    os.execvp(line[0], line)


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.action == "setup":
        host.set_up()
        return 0
    if options.action == "lint":
        return lint.main(options.paths)
    if options.action == "build":
        for part in set(options.parts) - set(PARTS):
            parser.error(f"unknown part '{part}': "
                         f"choose from {', '.join(PARTS)}")
        return _build(options.kernel, options.parts)
    if options.action == "ssh":
        background.enter(options.node, options.command)
    if options.action == "status":
        return background.status()
    if options.action == "down":
        return background.down()
    check_packages(options.packages)
    if options.action == "exec":
        _exec(options)
    if options.action == "up":
        return background.up(_config(options))
    return _boot(_config(options), options)


def _leave(number: int, frame: object) -> NoReturn:
    """Unwind, so that machines stop and half-made builds are removed."""
    raise SystemExit(128 + number)


def guard(program: Callable[[], int]) -> NoReturn:
    """Run a program that uses the lab, and exit with its status."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _leave)
    try:
        sys.exit(int(program()))
    except (LabError, OSError) as error:
        say(str(error))
        sys.exit(USAGE_STATUS if isinstance(error, UsageError) else 1)
