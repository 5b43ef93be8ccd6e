# SPDX-License-Identifier: GPL-2.0
"""The file that an owner sends: the checks' lines, and facts about the host."""

import contextlib
import os
import shlex
from functools import partial
from pathlib import Path
from typing import Iterator, NoReturn, Sequence, TextIO

from .cards import DRIVERS, Card, read
from .child import isolated
from .scrub import scrub

#: The programs that the facts come from, and their Debian packages.
PROGRAMS = {"lspci": "pciutils", "ibv_devinfo": "ibverbs-utils",
            "devlink": "iproute2", "dmesg": "util-linux"}
# The rest of the log may name users and other hosts. The last two patterns are
# for the kernel's warnings and their call traces.
LOG_PATTERNS = ("ib_tavor", "mthca", "infiniband", "ib_(core|u?mad|uverbs)",
                "ipoib", r"\] ib\w+(\.\w+)?: ", "DMAR:", "AMD-Vi:", "AER:",
                "WARNING:|BUG:|Oops|blocked for more",
                r"\+0x[0-9a-f]+/0x[0-9a-f]+")
LOG_LINES = 2000
#: Titles, and their shell commands.
Facts = Iterator[tuple[str, str]]


def _private_names(cards: Sequence[Card]) -> set[str]:
    hosts = {os.uname().nodename}
    with contextlib.suppress(OSError):
        hosts.add(read(Path("/etc/hostname")))
    names = hosts | {host.partition(".")[0] for host in hosts}
    for card in cards:
        for path in card.path.glob("infiniband/*/node_desc"):
            with contextlib.suppress(OSError):
                names.add(read(path))
    return names


def host_facts(cards: Sequence[Card]) -> Facts:
    """Those that need nothing of a driver, and so can come before a crash."""
    yield "System", ("uname -srvm; grep PRETTY_NAME /etc/os-release; "
                     "cd /sys/module && grep -s '' " + " ".join(
                         f"{name}/*version {name}/parameters/*"
                         for name in DRIVERS))
    for card in cards:
        yield f"{card.address}: PCI", f"lspci -nnvv -s {card.address}"


def driver_facts(cards: Sequence[Card]) -> Facts:
    for card in cards:
        address = card.address
        yield f"{address}: interrupts", f"grep -F {address} /proc/interrupts"
        for device in card.path.glob("infiniband/*"):
            yield f"{address}: attributes", \
                f"ibv_devinfo -v -d {shlex.quote(device.name)}"
        if card.driver == "ib_tavor":
            yield f"{address}: health", (
                f"devlink health diagnose pci/{address} reporter fw_fatal; "
                f"cd {card.path}/infiniband/*/hw_counters && grep '' *")
    pattern = "|".join([*LOG_PATTERNS, *(card.address for card in cards)])
    yield "Kernel log", \
        f"dmesg | grep -E {shlex.quote(pattern)} | tail -n {LOG_LINES}"


def _shell(command: str) -> NoReturn:
    os.execv("/bin/sh", ["sh", "-c", command])


class Report:
    def __init__(self, file: TextIO, cards: Sequence[Card]) -> None:
        self._file = file
        self._private = _private_names(cards)

    def write(self, text: str) -> None:
        """Reach the disk at once, in case the next check crashes the host."""
        self._file.write(scrub(text, self._private))
        self._file.flush()
        # A pipe or a terminal has no disk.
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())

    def add_facts(self, facts: Facts, seconds: float) -> None:
        for title, command in facts:
            text = isolated(partial(_shell, command), seconds).text
            self.write(f"\n== {title}\n{text}\n")
