# SPDX-License-Identifier: GPL-2.0
"""Checks of large regions, whose pages the card finds through its table."""

import contextlib
import mmap
import re
from pathlib import Path

from .cards import Card, Port
from .outcome import Skipped
from .verbs import (GUARD, IBV, Device, End, address_of, anonymous, connect,
                    read, write)

HUGE_PAGE = 2 << 20
SIZE = 2 * HUGE_PAGE
# MAP_HUGETLB | MAP_HUGE_2MB
MAP_HUGE = 0x40000 | 21 << 26
#: A region starts and ends this far inside a page.
MARGIN = 5000


def _small_pages() -> memoryview:
    memory = anonymous(SIZE)
    # A kernel that has no transparent huge pages refuses the advice.
    with contextlib.suppress(OSError):
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return memoryview(memory)


def _transparent_huge_pages() -> memoryview | None:
    mapping = anonymous(SIZE + HUGE_PAGE)
    start = -address_of(memoryview(mapping)) % HUGE_PAGE
    try:
        mapping.madvise(mmap.MADV_HUGEPAGE, start, SIZE)
    except OSError:
        return None
    memory = memoryview(mapping)[start:start + SIZE]
    for offset in range(0, SIZE, HUGE_PAGE):
        memory[offset] = 1
    huge = re.search(rf"^0*{address_of(memory):x}-.*?^AnonHugePages: +(\d+)",
                     Path("/proc/self/smaps").read_text(), re.M | re.S)
    return memory if huge and int(huge[1]) * 1024 >= SIZE else None


def _exchange(port: Port, memory: memoryview) -> None:
    """The other end has small pages, so that two errors cannot cancel out."""
    region = memory[MARGIN:-MARGIN]
    with Device(port.card) as device:
        tested, other = connect(End(device, port, IBV.QPT_RC, region),
                                End(device, port, IBV.QPT_RC, _small_pages()))
        write(other, tested, len(region) - GUARD)
        read(tested, other, len(region) - GUARD)


def pages(card: Card) -> str:
    _exchange(card.active_port(), _small_pages())
    return f"RDMA to and from {SIZE >> 20} MiB of small pages"


def huge_pages(card: Card) -> str:
    port = card.active_port()
    memory: memoryview | None
    try:
        kind, memory = "reserved", memoryview(anonymous(SIZE, MAP_HUGE))
    except OSError:
        kind, memory = "transparent", _transparent_huge_pages()
    if not memory:
        raise Skipped("no huge pages are free, reserved or transparent")
    _exchange(port, memory)
    return f"RDMA to and from {SIZE >> 20} MiB of {kind} huge pages"
