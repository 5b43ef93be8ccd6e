# SPDX-License-Identifier: GPL-2.0
"""Stores to the MPT and the MTT, the translation cache and SYNC_TPT."""

import pytest
from bare_card import (BY_EVENT, DATA, GO, HCR, LID, MS, QPN, UC, BareCard,
                       packet, pointer, words)
from bare_fast_region import (ALL_RIGHTS, INDEX, LOCAL_READ_ONLY, NEW_KEY,
                              OLD_KEY, PAGE, THIRD_KEY, FastRegion, synchronize)
from bare_mem_free import MPT, MTT, BareMemFreeCard
from model_cases import each_value, running

US = 1000
SEND, UC_WRITE_ONLY, COMMAND_DONE = 0x0a, 0x2a, 0x0a
PAGES = 4
only_ddr = pytest.mark.parametrize("family", [BareCard], ids=["ddr"])
only_icm = pytest.mark.parametrize("family", [BareMemFreeCard], ids=["icm"])


@pytest.fixture(params=[BareCard, BareMemFreeCard], ids=["ddr", "icm"])
def family(request):
    return request.param


@pytest.fixture
def card(request, family):
    with running(family, getattr(request, "param", "")) as started:
        started.create_qp(UC)
        yield started


@pytest.fixture
def fast(card):
    """OLD_KEY opens page 0, and has been used."""
    region = FastRegion(card)
    assert region.allocate() == 0
    region.map(OLD_KEY, [0])
    assert reaches(card, OLD_KEY) == 0
    return region


def write_remotely(card, key, address):
    """A peer writes a byte. Returns where it went, from DATA on, or None."""
    card.clear(DATA, PAGES * PAGE)
    card.send(packet(UC_WRITE_ONLY, words(0, address, key, 1) + b"x"))
    card.run()
    offset = card.read(DATA, PAGES * PAGE).find(b"x")
    return offset if offset >= 0 else None


def reaches(card, key, address=0):
    """The page that a peer reaches with a key, or None."""
    offset = write_remotely(card, key, address)
    return None if offset is None else offset // PAGE


def sync_is_running(card):
    return bool(card.register(HCR + 0x18) & GO)


# The cache

def test_key_opens_exactly_its_bytes_and_rights(card, fast):
    fast.map(NEW_KEY, [2, 1], start=0x7ffd, length=5)
    assert [write_remotely(card, NEW_KEY, at) for at in range(0x7ffc, 0x8003)] \
        == [None, 0x2ffd, 0x2ffe, 0x2fff, 0x1000, 0x1001, None]
    fast.map(THIRD_KEY, [0], rights=LOCAL_READ_ONLY)
    assert reaches(card, THIRD_KEY) is None
    synchronize(card)
    fast.map(OLD_KEY, [2], length=2 * PAGE, changes={
        0x04: words(1, card.stored_key(OLD_KEY))})
    assert reaches(card, OLD_KEY, PAGE) == 3, "pages of 8 KiB"


@each_value("translations")
def test_old_key_lives_until_the_sync(card, fast, value):
    cached = value == "cached"
    fast.invalidate()
    assert reaches(card, OLD_KEY) == (0 if cached else None)
    fast.map(NEW_KEY, [1])
    assert reaches(card, NEW_KEY) == 1
    assert reaches(card, OLD_KEY) == (0 if cached else None)
    assert (card.stats()["stale_translations"] > 0) == cached
    synchronize(card)
    assert (reaches(card, OLD_KEY), reaches(card, NEW_KEY)) == (None, 1)
    assert card.stats()["syncs"] == 1


def test_old_key_reaches_new_pages_that_it_has_not_cached(card, fast):
    fast.map(NEW_KEY, [0, 1])
    assert reaches(card, NEW_KEY) == 0
    fast.map(THIRD_KEY, [2, 3])
    assert [reaches(card, NEW_KEY, at) for at in (0, PAGE)] == [0, 3]


@only_ddr
def test_other_keys_evict_nothing(card, fast):
    """The QP sends to its own port, and signals no completions."""
    card.create_qp(UC, QPN + 1, {0x24: LID, 0x70: 0xaf42e000})
    for number in range(1000, 9000):
        key = number << 16 | OLD_KEY & 0xffff
        fast.map(key, [1])
        card.post_send(SEND, pointer(1, 0, key), QPN + 1)
        card.run()
    assert card.stats()["packets_looped"] == 8000
    assert reaches(card, OLD_KEY) == 0


def test_mpt_command_evicts(card, fast):
    fast.map(NEW_KEY, [1])
    card.must("HW2SW_MPT", 0, INDEX)
    assert reaches(card, OLD_KEY) is None
    assert fast.allocate() == 0
    assert reaches(card, OLD_KEY) is None
    fast.map(OLD_KEY, [2])
    assert reaches(card, OLD_KEY) == 2


@each_value("mtt-cache")
def test_new_key_on_the_same_translation_entries(card, fast, value):
    fast.map(NEW_KEY, [1])
    assert reaches(card, NEW_KEY) == (0 if value == "by-address" else 1)
    synchronize(card)
    assert reaches(card, NEW_KEY) == 1

    card.must("HW2SW_MPT", 0, INDEX)
    assert fast.allocate() == 0
    fast.map(THIRD_KEY, [2])
    assert reaches(card, THIRD_KEY) == 2, "commands keep the cache right"


# SYNC_TPT

@each_value("sync-empties")
def test_accesses_during_a_sync(card, fast, value):
    at_start = value == "start"
    card.set("sync-us", 5000)
    fast.map(NEW_KEY, [0])
    card.post("SYNC_TPT")
    card.run()
    assert reaches(card, OLD_KEY) == (None if at_start else 0)
    assert reaches(card, NEW_KEY) == 0
    fast.invalidate()
    assert sync_is_running(card)
    card.run(5 * MS)
    assert not sync_is_running(card)
    assert reaches(card, OLD_KEY) is None
    assert reaches(card, NEW_KEY) == (0 if at_start else None)


@only_ddr
@pytest.mark.parametrize("card, microseconds", [
    ("", 100), ("sync-us=700", 700)], indirect=["card"])
def test_sync_takes_its_time_and_holds_up_no_command(card, microseconds):
    card.command("SYNC_TPT", flags=BY_EVENT, token=1)
    card.command("NOP", flags=BY_EVENT, token=2)
    assert card.events() == [(COMMAND_DONE, 2)]
    # Each command, and each look at the events, takes 20 us.
    card.run((microseconds - 85) * US)
    assert (card.events(), card.stats()["syncs"]) == ([], 0)
    assert (card.events(), card.stats()["syncs"]) == ([(COMMAND_DONE, 1)], 1)


@pytest.mark.parametrize("fault, last_word, syncs", [
    ("sync-ignored", 0, 1), ("cmd-fail op=SYNC_TPT", 1 << 24, 0),
    ("cmd-hang op=SYNC_TPT", GO, 0)], ids=["ignored", "failed", "hung"])
def test_faulty_sync_revokes_nothing(card, fast, fault, last_word, syncs):
    card.set("fault", fault)
    fast.invalidate()
    synchronize(card)
    assert card.register(HCR + 0x18) & (0xff << 24 | GO) == last_word
    assert reaches(card, OLD_KEY) == 0
    stats = card.stats()
    assert (stats["syncs"], stats["faults_fired"]) == (syncs, 1)


def test_ignored_sync_is_not_held_against_the_driver(card, fast):
    card.set("fault", "sync-ignored")
    fast.invalidate()
    synchronize(card)
    fast.map(OLD_KEY, [1], length=8)
    assert reaches(card, OLD_KEY) == 0
    fast.invalidate()
    synchronize(card)
    assert fast.allocate() == 0


# Who owns the entry

def test_entry_is_free_after_an_invalidation_and_a_sync(card, fast):
    def counted():
        stats = card.stats()
        return stats["regions"], stats["objects"], stats["mtt_entries"]

    live, retired = (2, 5, 1), (1, 4, 0)
    synchronize(card)
    assert counted() == live
    assert fast.allocate() == 0x09
    card.expect("object", "already owns the entry of MPT 0x40")

    assert reaches(card, OLD_KEY) == 0
    card.post("SYNC_TPT")
    card.run()
    assert reaches(card, OLD_KEY) == 0
    fast.invalidate()
    card.run(MS)
    assert fast.allocate() == 0x09, "the sync began too early"
    card.expect("object", "already owns the entry of MPT 0x40")
    assert card.command("HW2SW_MPT", 0, INDEX) == 0x09
    card.expect("object", "software has invalidated MPT 0x40")

    synchronize(card)
    assert counted() == retired
    fast.map(OLD_KEY, [0])
    assert (reaches(card, OLD_KEY), counted()) == (0, live)
    fast.invalidate()
    synchronize(card)
    assert fast.allocate() == 0

    fast.invalidate()
    synchronize(card)
    card.must("CLOSE_HCA")
    assert card.stats()["objects_left_at_close"] == retired[1]


@only_icm
@pytest.mark.parametrize("page, use", [
    (MPT + PAGE, "the entry of MPT 0x40"),
    (MTT + PAGE, "MTT entries of a live region")], ids=["mpt", "mtt"])
def test_unmapping_waits_for_the_sync(card, fast, page, use):
    for step in lambda: synchronize(card), fast.invalidate:
        assert reaches(card, OLD_KEY) == 0
        step()
        assert card.unmap(page) == 0x06
        card.expect("icm", use)
    synchronize(card)
    assert card.unmap(page) == 0
    assert reaches(card, OLD_KEY) is None

    assert card.map(page) == fast.allocate() == 0
    fast.map(NEW_KEY, [1])
    assert reaches(card, NEW_KEY) == 1


@only_icm
def test_looking_at_the_counters_is_no_dma(card, fast):
    synchronize(card)
    assert card.stats()["dma_reads"] == card.stats()["dma_reads"]


# The referee

def test_malformed_entry_is_reported_when_it_is_used(card, fast):
    def check(says, key=NEW_KEY, **fields):
        sound = card.read(fast.entry, 64)
        fast.map(key, [0], **fields)
        assert card.calls() == []
        assert reaches(card, key) is None
        card.expect("region", says)
        fast.invalidate()
        card.write(fast.entry + 4, sound[4:])

    key = card.stored_key(NEW_KEY)
    check("pages cannot have 2^32 bytes", changes={0x04: words(20, key)})
    check("are outside the", changes={0x18: words(256, 0)})
    check("not in word 0x20", changes={0x20: words(0)})
    check("another PD", changes={0x0c: words(8)})
    check("another PD", changes={0x30: words(fast.mtt + 64)})
    check("another PD", rights=ALL_RIGHTS | 1 << 9)
    if isinstance(card, BareMemFreeCard):
        assert card.unmap(MTT + 2 * PAGE) == 0
        fast.map(NEW_KEY, [0], length=513 * PAGE)
        assert reaches(card, NEW_KEY) is None
        card.expect("icm", "stored MPT entry: needs 4104 bytes of the MTT")
    else:
        check("memory cycles", rights=ALL_RIGHTS & ~(1 << 17))


def test_entry_must_have_been_given_to_the_card(card, fast):
    card.must("HW2SW_MPT", 0, INDEX)
    fast.map(NEW_KEY, [0])
    assert reaches(card, NEW_KEY) is None
    card.expect("region", "had no SW2HW_MPT")
    assert reaches(card, 0) is None, "a peer's guess is no violation"


def test_sinai_holds_stored_keys_to_its_rule():
    with running(BareMemFreeCard, "device-id=0x6274", {0x0c: 1}) as card:
        card.create_qp(UC)
        fast = FastRegion(card)
        assert fast.allocate() == 0
        for key in 0x4000, 0x40ff:
            fast.map(key, [1])
            assert reaches(card, key) == 1
        fast.map(1 << 31 | 0x4000, [1])
        assert reaches(card, 1 << 31 | 0x4000) is None
        card.expect("region", "bits 3 and 23 of 0x800040 differ")


@pytest.mark.parametrize("card", ["translations=cached", "translations=fresh"],
                         indirect=True)
def test_key_that_is_used_again_without_a_sync(card, fast):
    for what, fields in (("pages", dict(pages=[1])),
                         ("fields", dict(pages=[1], length=8))):
        fast.map(OLD_KEY, **fields)
        card.post_send(SEND, pointer(1, 0, OLD_KEY))
        card.expect("region", f"the {what} of key")
        synchronize(card)
        assert reaches(card, OLD_KEY) == 1


@only_ddr
def test_stores_to_a_live_entry(card, fast):
    fast.write_pages([0])
    fast.write_entry(OLD_KEY)
    assert card.calls() == [], "they change nothing"
    fast.write_pages([1])
    card.expect("region", "store to an MTT entry of the live MPT entry 0x40")
    card.write(fast.entry + 0x1c, words(8))
    card.expect("region", "store to byte 0x1c of the live MPT entry 0x40")

    fast.map(NEW_KEY, [0, 1])
    fast.write_pages([0, 2])
    card.expect("region", "store to an MTT entry")


@only_ddr
def test_remap_as_illumos_does_it(card, fast):
    fast.invalidate(b"\x0f")
    fast.write_pages([1])
    assert reaches(card, OLD_KEY) == 0
    fast.write_entry(NEW_KEY)
    assert reaches(card, NEW_KEY) == 1
