# SPDX-License-Identifier: GPL-2.0
"""What machines to boot."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import kernel_tree
from .architectures import ARCHITECTURES
from .base import KERNELS
from .cards import DEFAULT_ID, KINDS, CardKind
from .errors import UsageError

DRIVERS = ("tavor", "mthca", "none")
MIN_MEMORY = 256
MIN_DEBUG_MEMORY = 512
MAX_NODES = 8
MAX_CARDS = 4
MAX_CPUS = 8
SWITCH_PORTS = 24
ON_OFF = ("on|off", "on or off")
# The card options that the lab checks; the model checks all others.
CARD_VALUES = {
    "id": ("|".join(KINDS), f"one of {', '.join(KINDS)}"),
    "vendor": ("[0-9a-f]{4}", "four hexadecimal digits, such as 1867"),
    "ddr": ("[0-9]+", "a number of MiB"),
    "bridge": ON_OFF, "ddr-hidden": ON_OFF, "msix": ON_OFF, "srq": ON_OFF}


def _check(holds: bool, message: str) -> None:
    if not holds:
        raise UsageError(message)


def check_packages(names: Sequence[str]) -> None:
    for name in names:
        _check(bool(re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name)),
               f"'{name}' is not the name of a Debian package")


@dataclass(frozen=True)
class Config:
    """The machines of a lab. Equal configurations can share machines."""

    nodes: int = 2
    #: Cable every port to one switch. More than two nodes imply it.
    switch: bool = False
    #: One name for all nodes, or one for each: "tavor,mthca".
    driver: str = "tavor"
    kernel: str = "6.12"
    #: The folder of a built kernel, to boot instead.
    kernel_tree: Path | None = None
    #: Stop node 1 for gdb, before its driver gets the cards.
    gdb: bool = False
    #: Run sshd on every node.
    ssh: bool = False
    #: KEY=VALUE words for every card; "2:KEY=VALUE" is for node 2 only.
    #: "KEY=FIRST+SECOND" gives each card of a node its own value.
    card: str = ""
    #: How many cards each node has.
    cards: int = 1
    #: NAME=VALUE words for the driver's modprobe.
    parameters: str = ""
    cpus: int = 1
    memory: int = 2048
    iommu: bool = False
    share: Path | None = None
    #: Where to save the packets of node 1's first card.
    pcap: Path | None = None
    #: Make a guest's nanosecond one instruction.
    icount: bool = False
    #: Run from a small root in RAM, which survives a suspend.
    ram: bool = False
    #: Boot systemd and udev, with only the root's own modules.
    systemd: bool = False
    #: Debian packages to add to the root.
    packages: tuple[str, ...] = ()
    #: Build only what the demo needs: no layer, no test program, few modules.
    minimal: bool = False
    #: Another root than the lab's, from tavorlab.layers.
    root: Path | None = None
    #: A folder whose 'initrd' is booted in place of the lab's.
    initrd: Path | None = None
    #: Build the model with ASan and UBSan.
    sanitize: bool = False
    #: Leave the far end of every cable to the caller, in Node.cable_ends.
    loose_cables: bool = False
    #: More words for the kernel's command line and for QEMU's.
    append: str = ""
    qemu: str = ""
    #: Make node 2 a small host of this architecture, with ib_tavor built in.
    architecture: str = ""

    def __post_init__(self) -> None:
        _check(1 <= self.nodes <= MAX_NODES,
               f"a lab has 1 to {MAX_NODES} nodes")
        if self.nodes > 2:
            object.__setattr__(self, "switch", True)
        _check(self.kernel in KERNELS, f"unknown kernel '{self.kernel}': "
               f"choose from {', '.join(KERNELS)}")
        for name in self.drivers:
            _check(name in DRIVERS, f"unknown driver '{name}': "
                   f"choose from {', '.join(DRIVERS)}")
        _check(len(self.drivers) == self.nodes,
               f"name one driver, or one for each node: '{self.driver}'")
        least = MIN_DEBUG_MEMORY if self.kernel == "debug" else MIN_MEMORY
        _check(self.memory >= least, f"a node needs at least {least} MiB")
        _check(0 <= self.cards <= MAX_CARDS,
               f"a node has 0 to {MAX_CARDS} cards")
        _check(1 <= self.cpus <= MAX_CPUS, f"a node has 1 to {MAX_CPUS} CPUs")
        self._check_combinations()
        for word in shlex.split(self.parameters):
            _check(bool(re.match(r"[\w-]+(=|$)", word)),
                   f"parameter '{word}' is not NAME=VALUE")
        if self.kernel_tree:
            kernel_tree.check(self.kernel_tree, [
                *["INFINIBAND_MTHCA"] * ("mthca" in self.drivers),
                *["INTEL_IOMMU"] * self.iommu])
        check_packages(self.packages)
        _check(not self.share or self.share.is_dir(),
               f"cannot share {self.share}: it is not a folder")
        if self.pcap:
            _check(self.pcap.parent.is_dir(), f"cannot write {self.pcap}: "
                   f"there is no folder {self.pcap.parent}")
        self.card_options(1)
        if self.architecture:
            _check(self.architecture in ARCHITECTURES,
                   f"unknown architecture '{self.architecture}': "
                   f"choose from {', '.join(ARCHITECTURES)}")
            _check(self.drivers[1:2] == ["tavor"] and self.cards == 1
                   and not self.parameters,
                   "node 2 of another architecture has one card and ib_tavor, "
                   "which is built in and takes its parameters from 'append'")

    def _check_combinations(self) -> None:
        driverless = set(self.drivers) == {"none"}
        for clash, message in (
            (not self.cards and not driverless,
             "without a card, the driver must be 'none'"),
            (not self.cards and (self.switch or self.pcap),
             "without a card, there is nothing for a switch or a capture"),
            (driverless and self.parameters,
             "with the driver 'none', no module takes the parameters"),
            (self.switch and 2 * self.nodes * self.cards > SWITCH_PORTS,
             f"the switch has ports for {SWITCH_PORTS // 2} cards"),
            (self.switch and self.loose_cables,
             "cables are either loose or in the switch"),
            (self.icount and (self.nodes > 1 or self.cpus > 1 or self.switch),
             "counting instructions takes one node with one CPU and no switch"),
            (self.ram and (self.share or self.systemd or self.packages),
             "a node that runs from RAM has no share, no systemd and no added "
             "packages"),
            (self.ram and self.ssh,
             "a node that runs from RAM has no sshd, which 'lab up' needs"),
            (self.kernel_tree and self.kernel != Config.kernel,
             "name a kernel or a kernel tree, not both"),
            (self.systemd and (self.kernel_tree or self.kernel == "debug"),
             "systemd finds only the modules of Debian's kernels"),
            (self.systemd and "tavor" in self.drivers and not self.root,
             "systemd finds no ib_tavor: the driver must be 'mthca' or 'none'"),
            (self.systemd and self.gdb,
             "systemd would bind the cards before gdb could attach"),
        ):
            _check(not clash, message)

    @property
    def drivers(self) -> list[str]:
        """Each node's driver."""
        names = self.driver.split(",")
        return names * self.nodes if len(names) == 1 else names

    def card_options(self, node: int, card: int = 0) -> dict[str, str]:
        options = {}
        for word in self.card.split():
            match = re.fullmatch(r"(?:(\d+):)?([\w-]+)=([^,]+)", word)
            if not match:
                raise UsageError(f"card option '{word}' is not KEY=VALUE")
            only, key, joined = match.groups()
            values = joined.split("+")
            _check(not only or 1 <= int(only) <= self.nodes,
                   f"card option '{word}': there is no node {only}")
            pattern, expected = CARD_VALUES.get(key, (".*", ""))
            _check(len(values) in (1, self.cards), f"card option '{word}': "
                   "give one value, or one for each card of a node")
            _check(all(re.fullmatch(pattern, value) for value in values),
                   f"card option '{word}': {key} must be {expected}")
            if not only or int(only) == node:
                options[key] = values[card % len(values)]
        return options

    def card_kind(self, node: int, card: int = 0) -> CardKind:
        return KINDS[self.card_options(node, card).get("id", DEFAULT_ID)]

    def cabled_ports(self, node: int, card: int = 0) -> tuple[int, ...]:
        """A card's ports, less any that the other node's card lacks."""
        ends = [node] if self.loose_cables or self.switch \
            else range(1, self.nodes + 1)
        return min((self.card_kind(end, card).ports for end in ends), key=len)

    def switch_port(self, node: int, port: int = 1, card: int = 0) -> int:
        """Where a cable enters the switch. Each card has two ports there."""
        return 2 * ((node - 1) * self.cards + card) + port
