# SPDX-License-Identifier: GPL-2.0
"""alloc_mr, map_mr_sg, REG_MR and LOCAL_INV."""

import errno

import pytest
from fast_regions import (EVERY_RIGHT, IOVA, PAGE, Pair, Region,
                          offers_fast_reg, sync_takes)
from faults import FAST_REG
from kernel_consumer import (FENCE, LOCAL_WRITE, REMOTE_ATOMIC, REMOTE_READ,
                             REMOTE_WRITE, SIGNALLED, Consumer, Done, End, Op,
                             State, Status, Type, connect, loop, noise, refused)

pytestmark = [pytest.mark.main, pytest.mark.lab(nodes=1, append=FAST_REG),
              pytest.mark.tavor_only("has no fast registration")]

#: Long enough for a test to look around while it lasts
SLOW_SYNC = 2
SCATTERED = (3 * PAGE + 77, PAGE - 77), (PAGE, PAGE), (6 * PAGE, 1001)


@pytest.fixture
def pair(consumer):
    return Pair(consumer)


@pytest.fixture
def region(pair):
    """A live region that the card has cached."""
    region = Region(pair.owner).register((0, PAGE))
    assert pair.allows(region.key, IOVA)
    return region


def test_device_says_so(consumer):
    assert offers_fast_reg(consumer)
    assert consumer("query_device").max_fast_reg_page_list_len == 512


def test_key_opens_exactly_its_bytes(pair):
    region = Region(pair.owner)
    assert not pair.allows(region.key, 0, 1)
    region.register(*SCATTERED)
    pair.check_reaches(region, *SCATTERED)
    for opcode in Op.WRITE, Op.READ:
        for offset in -1, 0, region.length - 1, region.length:
            assert pair.allows(region.key, region.iova + offset, 1, opcode) == (
                0 <= offset < region.length)
    for bit in 0, 31:
        assert not pair.allows(region.key ^ 1 << bit, region.iova)


def test_key_opens_exactly_its_rights(pair):
    region = Region(pair.owner)
    needs = {Op.READ: REMOTE_READ, Op.WRITE: REMOTE_WRITE,
             Op.FETCH_ADD: REMOTE_ATOMIC}
    for granted in needs.values():
        region.register((0, PAGE), access=LOCAL_WRITE | granted)
        for opcode, right in needs.items():
            allowed = pair.allows(region.key, IOVA, 8, opcode)
            assert allowed == (right == granted)


def test_larger_pages_and_a_shorter_range(pair, region):
    pieces = (5 * PAGE, 3 * PAGE), (0, 100)
    region.register(*pieces, page_size=4 * PAGE)
    pair.check_reaches(region, *pieces)
    region.register((0, PAGE), iova=IOVA + 10, length=20)
    pair.check_reaches(region, (10, 20))


def test_local_key(pair):
    region, data = Region(pair.owner), noise(64)
    pair.owner.store(data[:32], 3 * PAGE - 32)
    pair.owner.store(data[32:], 0)
    region.map((3 * PAGE - 32, 32), (0, 32))
    pair.peer.receive()
    pair.owner.post(region.registration(flags=0, access=0), pair.owner.work(
        1, sges=[(0, 64)], base=region.iova, lkey=region.key))
    pair.owner.sent(1)
    pair.peer.received(0)
    assert pair.peer.load(64) == data


def test_key_is_dead_when_its_invalidation_completes(node, pair, region):
    with sync_takes(node, 0.3):
        region.invalidate()
        assert not pair.allows(region.key, IOVA)
    region.invalidate()


def test_key_is_dead_after_dereg_mr(node, pair, region):
    with sync_takes(node, 0.3):
        pair.consumer("destroy", on=region.mr)
        assert not pair.allows(region.key, IOVA)


@pytest.mark.lab(kernel="6.12")
@pytest.mark.every_kernel
@pytest.mark.parametrize("invalidated", (True, False))
def test_old_key_never_reaches_new_pages(node, pair, invalidated):
    """As SRP and iSER do, the region is reused before its sync has ended.

    This needs the default readings, where an old key works all through a sync.
    """
    old_pages, new_pages = [(0, PAGE), (PAGE, PAGE)], (4 * PAGE, 2 * PAGE)
    region = Region(pair.owner).register(*old_pages)
    # The card now holds the key, and has yet to look up the second page.
    assert pair.allows(region.key, IOVA)
    old_key, requests = region.key, [region.invalidation(flags=0)] * invalidated
    region.map(new_pages)
    pair.peer.store(noise(8))

    with sync_takes(node, SLOW_SYNC):
        syncs = node.stats()["syncs"]
        pair.owner.post(*requests, region.registration(1))
        was_open = pair.allows(old_key, IOVA + PAGE)
        assert was_open or node.stats()["syncs"] > syncs
        assert pair.owner.load(2 * PAGE, 4 * PAGE) == bytes(2 * PAGE)
    if was_open:
        pair.owner.sent(1)
    region.register(new_pages)
    pair.check_reaches(region, new_pages)


def test_requests_complete_in_order(node, pair, region):
    owner, other = pair.owner, Region(pair.owner)
    other.map((PAGE, 8))
    pair.peer.receive_many(range(3))
    before = owner.work(0), region.invalidation(1), owner.work(2)
    region.map((0, 8))
    owner.post(*before, region.registration(3), other.registration(4, flags=0),
               other.invalidation(5), owner.work(6))
    assert [done.opcode for done in owner.sent(0, 1, 2, 3, 5, 6)] == [
        Done.SEND, Done.LOCAL_INV, Done.SEND, Done.REG_MR, Done.LOCAL_INV,
        Done.SEND]
    pair.peer.received(0, 1, 2)
    assert pair.allows(region.key, IOVA)
    assert not pair.allows(other.key, IOVA)


def test_only_its_own_queue_waits_for_a_sync(node, pair, region):
    owner, peer = pair.owner, pair.peer
    depth = owner.qp.max_send_wr
    peer.receive_many(range(1, depth))
    with sync_takes(node, SLOW_SYNC):
        syncs = node.stats()["syncs"]
        owner.post(region.invalidation())
        reply = refused(errno.ENOMEM, owner.send_many, range(1, depth + 1))
        assert reply.posted == depth - 1
        owner.receive()
        peer.send()
        owner.received(0)
        early = pair.consumer.pending(owner.send_cq)
        if node.stats()["syncs"] == syncs:
            assert not early
    owner.sent(*range(len(early), depth))
    peer.received(*range(1, depth))


def test_one_sync_serves_many(node, consumer):
    pair = Pair(consumer, depth=32)
    regions = [Region(pair.owner).register((0, 8)) for _ in range(16)]
    syncs = node.stats()["syncs"]
    with sync_takes(node, 0.2):
        pair.owner.post(*(region.invalidation(id)
                          for id, region in enumerate(regions)))
        pair.owner.sent(*range(16))
    assert 1 <= node.stats()["syncs"] - syncs <= 2


def test_each_way_to_make_a_key(pair, region):
    keys = {region.key}
    # iSER and SRP; NFS and NVMe; RDS, which reads the key afterwards
    for change in dict(before=1, after=0), dict(after=1), dict(after=0x55):
        region.register((PAGE, 99), **change)
        region.map(after=0)
        assert region.key not in keys
        pair.check_reaches(region, (PAGE, 99))
        assert not any(pair.allows(key, IOVA) for key in keys)
        keys.add(region.key)


def test_flush_invalidates_but_does_not_register(node, pair, region):
    """The peer watches through another connection in the owner's PD."""
    consumer, other = pair.consumer, Region(pair.owner)
    end, _ = connect(End(consumer, 1, Type.RC, pd=pair.owner.pd, managed=True),
                     End(consumer, consumer.far_port, Type.RC))
    other.map((0, 8))
    end.modify(State.ERR)
    with sync_takes(node, 0.3):
        end.post(region.invalidation(1, flags=0), other.registration(2))
        consumer("drain", on=end.qp)
        assert not pair.allows(region.key, IOVA)
    end.sent(1, 2, status=Status.FLUSHED)
    assert not pair.allows(other.key, IOVA)


@pytest.mark.parametrize("state", (State.ERR, State.RESET))
def test_registration_that_waits_ends_with_its_qp(node, pair, region, state):
    with sync_takes(node, SLOW_SYNC):
        syncs = node.stats()["syncs"]
        region.map((PAGE, 8))
        pair.owner.post(region.registration())
        pair.owner.modify(state)
        in_time = node.stats()["syncs"] == syncs
    pair.reconnect()
    Region(pair.owner).register((0, 8))
    assert not (in_time and pair.allows(region.key, IOVA))


def test_reset_and_destroy_drop_what_waits(node, pair, region):
    with sync_takes(node, 0.5):
        pair.owner.post(region.invalidation(1), pair.owner.work(2))
        pair.reconnect()
        region.register((0, 8))
        pair.owner.expect_nothing_more()
        pair.owner.post(region.invalidation(3), region.registration(4))
        pair.consumer("destroy", on=pair.owner.qp)
        pair.consumer("destroy", on=region.mr)
    assert not pair.consumer.pending(pair.owner.send_cq)


def test_bad_regions_are_refused(pair, region):
    consumer, pd = pair.consumer, pair.owner.pd
    for pages in 0, 513:
        refused(errno.EINVAL, consumer, "mr", pd=pd, pages=pages)
    refused(errno.EOPNOTSUPP, consumer, "mr", pd=pd, pages=1, type=1)
    for page_size in 2048, 3 * PAGE:
        refused(errno.EINVAL, region.map, (0, 8), page_size=page_size, iova=0)
    # A mapping ends where the region is full, or where the pieces have a gap.
    assert Region(pair.owner, pages=2).map(*SCATTERED) == 2
    assert region.map((0, 8), (PAGE, 8)) == 1


def test_bad_requests_are_refused(pair, region):
    owner, foreign = pair.owner, Region(pair.peer).register((0, 8))
    unmapped = Region(owner)
    for request in (
            foreign.registration(), foreign.invalidation(),
            unmapped.registration(), region.registration(mr=0),
            region.registration(rkey=region.key ^ 1 << 12),
            region.registration(access=EVERY_RIGHT & ~LOCAL_WRITE),
            dict(opcode=Op.LOCAL_INV, rkey=owner.pd.lkey)):
        assert refused(errno.EINVAL, owner.post, request).posted == 0
    pair.check_reaches(region, (0, PAGE))

    for change in dict(length=0), dict(length=101), dict(iova=IOVA + 9):
        region.map((10, 100), **change)
        refused(errno.EINVAL, owner.post, region.registration())
    for transport in Type.UC, Type.UD:
        end, _ = loop(pair.consumer, transport, pd=owner.pd)
        refused(errno.EINVAL, end.post, region.invalidation() | end.destination)


def test_fenced_invalidation_needs_an_empty_queue(pair, region):
    fenced = region.invalidation(1, flags=SIGNALLED | FENCE)
    read = pair.owner.work(0, Op.READ)
    assert refused(errno.EINVAL, pair.owner.post, read, fenced).posted == 1
    pair.owner.sent(0)
    pair.owner.post(fenced)
    pair.owner.sent(1)


def test_one_region_again_and_again(node, long):
    """Keys come round after 256 registrations, or on a 5a44 after 32768."""
    with Consumer(node) as consumer:
        pd = consumer("pd", size=1 << 15)
        pair = Pair(consumer, pd=pd, inline=8)
        region = Region(pair.owner)
        for count in [10000] * 10 if long else [300]:
            assert consumer("churn", on=pair.owner.qp, mr=region.mr,
                            count=count).rounds == count
        region.map(after=0)
        assert pair.allows(region.key, region.iova)
        region.invalidate()
        assert not pair.allows(region.key, region.iova)
