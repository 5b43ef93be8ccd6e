# SPDX-License-Identifier: GPL-2.0
"""A region that is mapped by stores to the tables, on a card of either family.

The steps are those of Documentation/hardware/fast-regions.rst.
"""

from bare_card import DATA, MS, region, words

PAGE = 4096
# Word 0 of an MPT entry: a translated region with these rights.
ALL_RIGHTS, LOCAL_READ_ONLY = 0x2fd00, 0x20500
#: The index, and three keys that have it in both families.
INDEX = 0x40
OLD_KEY, NEW_KEY, THIRD_KEY = 0x14040, 0x24040, 0x34040


def synchronize(card):
    card.post("SYNC_TPT")
    card.run(MS)


class FastRegion:
    """Its MPT and MTT entries lie in the second page of their tables."""

    def __init__(self, card, mtt_offset=PAGE):
        self.card = card
        self.mtt = card.MTT + mtt_offset
        self.entry = card.TABLES_ON_BUS + card.MPT + INDEX * 64

    def allocate(self):
        """Returns the command's status."""
        return self.card.command("SW2HW_MPT", region(INDEX, {
            0: ALL_RIGHTS, 0x18: bytes(8), 0x30: self.mtt}), INDEX)

    def invalidate(self, first_byte=b"\xf0"):
        self.card.write(self.entry, first_byte)

    def write_pages(self, pages):
        """The pages are numbered from DATA."""
        self.card.write(self.card.TABLES_ON_BUS + self.mtt, b"".join(
            words(0, DATA + page * PAGE | 1) for page in pages))

    def write_entry(self, key, start=0, length=PAGE, rights=ALL_RIGHTS,
                    changes={}):
        key = self.card.stored_key(key)
        fields = {0x04: words(0, key), 0x10: words(0, start, 0, length, key)}
        for offset, value in (fields | changes).items():
            self.card.write(self.entry + offset, value)
        self.card.write(self.entry, words(rights))

    def map(self, key, pages, **fields):
        self.invalidate()
        self.write_pages(pages)
        self.write_entry(key, **{"length": len(pages) * PAGE} | fields)
