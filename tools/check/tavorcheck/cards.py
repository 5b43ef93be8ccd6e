# SPDX-License-Identifier: GPL-2.0
"""The host's cards and their ports, as sysfs shows them.

Reading a port's attribute can be a firmware command, which may never end. So
only checks do that, each in its own process.
"""

from pathlib import Path

from .outcome import Failed, Skipped

PCI_DEVICES = Path("/sys/bus/pci/devices")
VENDOR_IDS = ("0x15b3", "0x1867")
DEVICE_IDS = ("0x5a44", "0x6278", "0x6282", "0x6274", "0x5e8c")
DRIVERS = ("ib_tavor", "ib_mthca")
PORT_DOWN, PORT_ACTIVE = 1, 4
FULL_MEMBER = 0x8000


def read(path: Path) -> str:
    return path.read_text(errors="replace").strip()


class Card:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.address = path.name
        #: What counters.snapshot() gave before the checks.
        self.counters_before = ""

    @property
    def driver(self) -> str:
        link = self.path / "driver"
        return link.readlink().name if link.is_symlink() else ""

    @property
    def device(self) -> Path:
        """The RDMA device, under whatever name udev has given it."""
        for path in self.path.glob("infiniband/*"):
            return path
        raise Failed("the card has no RDMA device; see the kernel's log")

    @property
    def ports(self) -> list["Port"]:
        return [Port(self, int(path.name))
                for path in sorted(self.path.glob("infiniband/*/ports/*"))]

    def active_port(self) -> "Port":
        reasons = []
        for port in self.ports:
            try:
                port.need_subnet()
                return port
            except Skipped as reason:
                reasons.append(str(reason))
        raise Skipped("; ".join(dict.fromkeys(reasons)))


class Port:
    def __init__(self, card: Card, number: int) -> None:
        self.card = card
        self.number = number

    def attribute(self, name: str) -> str:
        return read(self.card.device / f"ports/{self.number}/{name}")

    def value(self, name: str) -> int:
        """An attribute such as '0x1f' or '4: ACTIVE', as a number."""
        return int(self.attribute(name).partition(":")[0], 0)

    def table(self, name: str) -> list[int]:
        """All the 'gids' or the 'pkeys'."""
        files = (self.card.device / f"ports/{self.number}/{name}").iterdir()
        return [int(read(path).replace(":", ""), 16)
                for path in sorted(files, key=lambda path: int(path.name))]

    @property
    def gid(self) -> bytes:
        return bytes.fromhex(self.attribute("gids/0").replace(":", ""))

    def need_link(self) -> None:
        if self.value("state") == PORT_DOWN:
            raise Skipped("no link")

    def need_subnet(self) -> None:
        self.need_link()
        if self.value("state") != PORT_ACTIVE:
            raise Skipped("no subnet manager has made the port active")
        if not self.value("pkeys/0") & FULL_MEMBER:
            raise Skipped("as a limited member of its first partition, the "
                          "port may not send to itself")


def find() -> list[Card]:
    return [Card(path) for path in sorted(PCI_DEVICES.glob("*"))
            if read(path / "vendor") in VENDOR_IDS
            and read(path / "device") in DEVICE_IDS]
