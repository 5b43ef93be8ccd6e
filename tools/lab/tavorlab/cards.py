# SPDX-License-Identifier: GPL-2.0
"""The kinds of card that the model can be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CardKind:
    #: The PCI device id, as in '--card id='.
    id: str
    #: The numbers of its ports.
    ports: tuple[int, ...] = (1, 2)
    #: It is a PCI Express card, and so sits in a hot-plug slot.
    express: bool = True
    #: Its firmware and tables lie in host memory.
    mem_free: bool = False


DEFAULT_ID = "5a44"
KINDS = {kind.id: kind for kind in (
    CardKind("5a44", express=False),
    CardKind("6278"),
    CardKind("6282", mem_free=True),
    CardKind("6274", ports=(1,), mem_free=True),
    CardKind("5e8c", ports=(1,), mem_free=True))}
