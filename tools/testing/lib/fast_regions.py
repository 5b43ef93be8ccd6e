# SPDX-License-Identifier: GPL-2.0
"""Fast regions of the kernel consumer, and a peer that uses their keys."""

import contextlib

from kernel_consumer import (LOCAL_WRITE, REMOTE_ATOMIC, REMOTE_READ,
                             REMOTE_WRITE, SIGNALLED, Op, State, Status, Type,
                             loop, noise)

PAGE = 4096
IOVA = 0x7700_0000_0000
EVERY_RIGHT = LOCAL_WRITE | REMOTE_WRITE | REMOTE_READ | REMOTE_ATOMIC
MEM_MGT_EXTENSIONS = 1 << 21


class Region:
    """A region from alloc_mr, over the buffer of an End's PD."""

    def __init__(self, end, pages=8):
        self.end = end
        self.mr = end.consumer("mr", pd=end.pd, pages=pages)
        self.key = self.mr.key

    def map(self, *pieces, page_size=PAGE, after=1, **changes):
        """Map (offset, length) pieces, so that the first page is at IOVA."""
        if pieces:
            changes.setdefault("iova", IOVA + pieces[0][0] % page_size)
        found = self.end.consumer("map", on=self.mr, pieces=list(pieces),
                                  page_size=page_size, after=after, **changes)
        self.key, self.iova, self.length = found.key, found.iova, found.length
        return found.mapped

    def registration(self, id=0, access=EVERY_RIGHT, flags=SIGNALLED, **more):
        return dict(id=id, opcode=Op.REG_MR, mr=self.mr, rkey=self.key,
                    access=access, flags=flags) | more

    def invalidation(self, id=0, flags=SIGNALLED):
        return dict(id=id, opcode=Op.LOCAL_INV, rkey=self.key, flags=flags)

    def register(self, *pieces, access=EVERY_RIGHT, **mapping):
        assert self.map(*pieces, **mapping) == len(pieces)
        self.end.post(self.registration(access=access))
        self.end.sent(0)
        return self

    def invalidate(self):
        self.end.post(self.invalidation())
        self.end.sent(0)


class Pair:
    """An owner of regions, and its peer."""

    def __init__(self, consumer, **options):
        self.consumer = consumer
        self.owner, self.peer = loop(consumer, Type.RC, **options)

    def reconnect(self):
        for end in self.owner, self.peer:
            end.modify(State.RESET)
        for end in self.owner, self.peer:
            end.bring_up()

    def allows(self, key, address, length=8, opcode=Op.WRITE):
        """Have the peer use a key, with the start of its own buffer."""
        self.peer.post(dict(opcode=opcode, sges=[(0, length)], flags=SIGNALLED,
                            address=address, rkey=key))
        status = self.consumer.poll(self.peer.send_cq, 1)[0].status
        assert status in (Status.OK, Status.REMOTE_ACCESS)
        if status != Status.OK:
            self.reconnect()
        return status == Status.OK

    def check_reaches(self, region, *pieces):
        """Fail unless a write of the whole region fills just these pieces."""
        size = 8 * PAGE
        data, expected = noise(region.length, region.key), bytearray(size)
        self.peer.store(data)
        for half in 0, size // 2:
            self.owner.store(bytes(size // 2), half)
        assert self.allows(region.key, region.iova, region.length)

        for offset, length in pieces:
            expected[offset:offset + length] = data[:length]
            data = data[length:]
        assert not data
        assert expected == b"".join(self.owner.load(size // 2, half)
                                    for half in (0, size // 2))


def offers_fast_reg(consumer):
    return bool(consumer("query_device").device_cap_flags & MEM_MGT_EXTENSIONS)


@contextlib.contextmanager
def sync_takes(node, seconds):
    usual = node.card_property("sync-us")
    node.card_property("sync-us", round(seconds * 1e6))
    yield
    node.card_property("sync-us", usual)
