# SPDX-License-Identifier: GPL-2.0
"""The referee of the mem-free cards: what it calls, and what it lets pass."""

import pytest
from bare_card import (CARD, CQ, CQN, DATA, KERNEL_PAGE, KEY, MS, OUTBOX, QPN,
                       RAM_END, RC, RESET, SEND, UC, USER_PAGE, packet, pointer,
                       region, smp, words)
from bare_mem_free import (AUX, AUX_PAGES, CHECKSUMS, CONSUMER_RECORD, CQ_TABLE,
                           EQ_TABLE, EXTENDED_QP_TABLE, FIRMWARE,
                           FIRMWARE_PAGES, ICM, ICM_SIZE, KERNEL_RECORDS, MGM,
                           MPT, MTT, PAGE, QP_TABLE, RDB, RECEIVE_RECORD, SLOTS,
                           SPARE, SRQN, SRQ_TABLE, START_UP, UAR_CONTEXTS,
                           BareMemFreeCard, cq_records, hca, piece, qp_records,
                           receive_slot, record, send_slot, srq)
from model_cases import Mistakes, running

mistake = Mistakes()
NOP, SEND_DATA = 0x00, 0x0a
OTHER_RING, OTHER_CQN, OTHER_KEY = 0x40000, 0xc1, 0x4040
QP_ENTRY = QP_TABLE + QPN * 256
EXTENDED_ENTRY = EXTENDED_QP_TABLE + QPN * 64
SRQ_ENTRY = SRQ_TABLE + SRQN * 32
TRANSLATED = {0: 0x2fd00, 0x18: words(0, 2 * PAGE), 0x30: MTT + 2 * PAGE - 8}
#: The last page of what the firmware needs of each table.
RESERVED = {"QP": QP_TABLE + 1023 * 256, "SRQ": SRQ_TABLE, "MPT": MPT,
            "extended QP": EXTENDED_QP_TABLE + 1023 * 64, "EQ": EQ_TABLE,
            "CQ": CQ_TABLE + 127 * 64, "multicast": MGM, "reserved MTT": MTT}


@pytest.fixture
def card():
    with running(BareMemFreeCard) as started:
        yield started


@pytest.fixture
def cold_card():
    """Its firmware has not been started."""
    with BareMemFreeCard() as card:
        card.map_bars()
        yield card
        assert card.calls() == []


def restart(card):
    card.qmp("system_reset")
    card.start()


# Entries that are not mapped, and unmapping what is live

def make_qp(card):
    return card.command("RST2INIT", card.qp_box(), QPN)


def make_users_qp(card):
    card.prepare_qp(page=USER_PAGE)
    return card.command("RST2INIT", card.qp_box(changes={0x0c: USER_PAGE}), QPN)


def make_responder(card):
    card.must("TO_RESET", 0, QPN, 3)
    return make_qp(card) or card.command("INIT2RTR", card.qp_box(), QPN)


def make_cq(card, page=KERNEL_PAGE):
    status = card.command("SW2HW_CQ",
                          card.cq_box(OTHER_CQN, OTHER_RING, page=page),
                          OTHER_CQN)
    card.label(cq_records(OTHER_CQN)[1], CONSUMER_RECORD, OTHER_CQN, page)
    return status


def make_srq(card, page=KERNEL_PAGE):
    card.prepare_srq()
    return card.command("SW2HW_SRQ", srq(changes={0x0c: 2 << 29 | page}), SRQN)


def make_region(card):
    return card.command("SW2HW_MPT", region(0x40, TRANSLATED), 0x40)


RESET_QP = "TO_RESET", 0, QPN, 3
FREE_CQ, FREE_SRQ = ("HW2SW_CQ", 0, OTHER_CQN), ("HW2SW_SRQ", 0, SRQN)
FREE_REGION = "HW2SW_MPT", 0, 0x40
USERS_RECORDS = UAR_CONTEXTS + USER_PAGE * PAGE
USES = {
    "qp": (QP_ENTRY, make_qp, RESET_QP, "QP", "the entry of QP 0x404"),
    "extended-qp": (EXTENDED_ENTRY, make_qp, RESET_QP, "extended QP",
                    "the entry of extended QP 0x404"),
    "rdb": (RDB, make_responder, RESET_QP, "RDB", "RDB entries of a live QP"),
    "cq": (CQ_TABLE + OTHER_CQN * 64, make_cq, FREE_CQ, "CQ",
           "the entry of CQ 0xc1"),
    "srq": (SRQ_ENTRY, make_srq, FREE_SRQ, "SRQ", "the entry of SRQ 0x80"),
    "mpt": (MPT + PAGE, make_region, FREE_REGION, "MPT",
            "the entry of MPT 0x40"),
    "first-mtt": (MTT + PAGE, make_region, FREE_REGION, "MTT",
                  "MTT entries of a live region"),
    "last-mtt": (MTT + 2 * PAGE, make_region, FREE_REGION, "MTT",
                 "MTT entries of a live region"),
    "qp-records": (USERS_RECORDS, make_users_qp, RESET_QP, "UAR context",
                   "a doorbell record of QP 0x404"),
    "cq-records": (USERS_RECORDS, lambda card: make_cq(card, USER_PAGE),
                   FREE_CQ, "UAR context", "a doorbell record of CQ 0xc1"),
    "srq-record": (USERS_RECORDS, lambda card: make_srq(card, USER_PAGE),
                   FREE_SRQ, "UAR context", "a doorbell record of SRQ 0x80")}


@pytest.mark.parametrize("address, make, release, area, use", USES.values(),
                         ids=USES)
def test_page_must_be_mapped_while_its_object_lives(card, address, make,
                                                    release, area, use):
    assert card.unmap(address) == 0
    assert make(card) == 0x03
    card.expect("icm", f"bytes of the {area} area at")
    assert (card.map(address), make(card), card.calls()) == (0, 0, [])
    assert card.unmap(address) == 0x06
    card.expect("icm", f"hold {use}")
    card.must(*release)
    assert card.unmap(address) == 0


def test_reserved_entries_must_be_mapped_while_the_hca_is_open(cold_card):
    card = cold_card
    card.start_firmware()
    for table, address in RESERVED.items():
        assert card.unmap(address) == 0
        assert card.command("INIT_HCA", hca()) == 0x03
        card.expect("icm", f"bytes of the {table} area at")
        assert card.map(address) == 0
    card.must("INIT_HCA", hca())
    for table, address in RESERVED.items():
        assert card.unmap(address) == 0x06
        card.expect("icm", f"hold the firmware's {table} entries")
    card.must("CLOSE_HCA")
    assert card.unmap(0, ICM_SIZE // PAGE) == 0


def test_areas_must_be_mapped_while_the_hca_is_open(card):
    names = "firmware_pages", "aux_pages", "icm_pages", "icm_pages_left"

    def pages():
        return [card.stats()[name] for name in names]

    for command in "UNMAP_ICM_AUX", "UNMAP_FA":
        assert card.command(command) == 0x04
        card.expect("icm", f"{command}: the HCA is still open")
    assert pages() == [1536, 4, 512, 0]
    card.must("CLOSE_HCA")
    assert card.unmap(0, 500) == 0
    card.must("UNMAP_ICM_AUX")
    assert pages() == [1536, 0, 0, 12]
    card.must("UNMAP_FA")
    assert (pages(), card.stats()["firmware_state"]) == ([0, 0, 0, 12], 0)


def test_areas_need_their_last_page(cold_card):
    def pages(start, count):
        """iPXE gives an ICM address here too, which means nothing."""
        return b"".join(piece(start + number * PAGE, 0, 0x5000)
                        for number in range(count)), count

    card = cold_card
    card.must("MAP_FA", piece(FIRMWARE, 10) + piece(SPARE, 8), 2)
    card.must("MAP_FA", *pages(DATA, 3))
    assert card.command("RUN_FW") == 0x04
    card.expect("icm", "the firmware area has 1283 of 1284 pages")
    card.must("MAP_FA", *pages(DATA + 3 * PAGE, 1))
    card.must("RUN_FW")

    assert card.command("MAP_ICM_AUX", *pages(AUX, 1)) == 0x04
    card.expect("command", "SET_ICM_SIZE must come first")
    card.must("SET_ICM_SIZE", ICM_SIZE)
    card.must("MAP_ICM_AUX", *pages(AUX, AUX_PAGES - 1))
    assert card.map(0) == 0x04
    card.expect("icm", "the auxiliary area is not all mapped")
    card.must("MAP_ICM_AUX", *pages(AUX + 2 * PAGE, 1))
    assert card.map(0) == 0
    assert card.command("SET_ICM_SIZE", ICM_SIZE) == 0x04
    card.expect("command", "the auxiliary area is mapped already")
    card.set("fault", "icm-check")


def test_only_a_page_of_records_may_be_replaced_while_it_is_live(card):
    card.create_qp()
    assert card.map(QP_ENTRY, SPARE) == 0x06
    card.expect("icm", "MAP_ICM: the 1 pages at 0x40000 hold the entry of QP")
    card.post_receive(pointer(8))
    card.write(DATA + PAGE, card.read(record(0), PAGE))
    card.clear(record(0), PAGE)
    assert card.map(KERNEL_RECORDS, DATA + PAGE) == 0
    card.send(packet(0x04, b"abcd"))
    assert card.completions() == [(0x04, 4)], "the new page counts"


# Marks

def test_overwritten_mark_is_named(card):
    for address, what in (
            (FIRMWARE + (FIRMWARE_PAGES - 1) * PAGE, "page 1283 of the firmw"),
            (AUX + (AUX_PAGES - 1) * PAGE, "page 2 of the auxiliary area"),
            (ICM + QP_TABLE + 63 * PAGE, "the firmware's QP entries"),
            (ICM + MTT, "the firmware's reserved MTT entries"),
            (ICM + QP_ENTRY, "the entry of QP 0x404"),
            (ICM + EXTENDED_ENTRY, "the entry of extended QP 0x404"),
            (ICM + SRQ_ENTRY, "the entry of SRQ 0x80"),
            (ICM + CQ_TABLE + CQN * 64, "the entry of CQ 0x80"),
            (ICM + EQ_TABLE, "the entry of EQ 0x0")):
        assert (make_qp(card), make_srq(card)) == (0, 0)
        card.clear(address, 8)
        card.set("fault", "icm-check")
        card.expect("icm", f"the host has overwritten {what}")
        card.set("fault", "icm-check")
        assert card.calls() == [], "one mistake is called once"
        restart(card)


def test_when_marks_are_checked(card):
    def close():
        card.must("CLOSE_HCA")

    def die():
        card.set("fault", "catastrophic")

    def nothing():
        pass

    for before, address, then in (
            (nothing, FIRMWARE + 700 * PAGE, lambda: card.run(2000 * MS)),
            (nothing, ICM + QP_ENTRY, lambda: card.run(100 * MS)),
            (die, AUX, lambda: card.run(2000 * MS)),
            (nothing, ICM + QP_ENTRY, lambda: card.must(*RESET_QP)),
            (nothing, ICM + QP_ENTRY, close),
            (close, AUX, lambda: card.must("UNMAP_ICM_AUX")),
            (close, FIRMWARE, lambda: card.must("UNMAP_FA")),
            (nothing, FIRMWARE, lambda: card.write(RESET, words(1)))):
        assert make_qp(card) == 0
        before()
        card.clear(address, 8)
        assert card.calls() == []
        then()
        card.expect("icm", "the host has overwritten")
        restart(card)


def test_memory_that_the_card_does_not_hold_is_the_hosts(card):
    def reuse(address, size=PAGE):
        card.clear(address, size)
        card.set("fault", "icm-check")
        card.run(2000 * MS)
        assert card.calls() == []
        assert card.read(address, 8) == bytes(8)

    reuse(FIRMWARE + FIRMWARE_PAGES * PAGE)
    reuse(AUX + AUX_PAGES * PAGE)
    assert make_qp(card) == 0
    card.must(*RESET_QP)
    reuse(ICM + QP_ENTRY, 256)
    card.must("CLOSE_HCA")
    reuse(ICM, ICM_SIZE)
    card.must("UNMAP_ICM_AUX")
    reuse(AUX)
    card.must("UNMAP_FA")
    reuse(FIRMWARE)
    restart(card)
    card.configure(CARD, 4, 2)
    reuse(FIRMWARE)
    card.write(RESET, words(1))
    card.run(100 * MS)
    card.map_bars()
    reuse(AUX)


# What shipped drivers do

def test_liberties_with_the_map(card):
    def pages():
        return card.stats()["icm_pages"]

    assert (card.map(RDB, SPARE), pages()) == (0, 512), "mapped already"
    card.must("MAP_ICM", piece(SPARE, 6, ICM_SIZE + PAGE), 1)
    assert pages() == 576, "beyond the size, and aligned only on the bus"
    assert [card.unmap(RDB, 64) for _ in range(2)] == [0, 0]
    assert pages() == 512
    card.must("CLOSE_HCA")
    assert (card.unmap(SRQ_TABLE, 64), pages()) == (0, 480), "the next tables"
    assert (card.unmap(ICM_SIZE - PAGE, 100), pages()) == (0, 415)


def test_layout_of_a_boot_driver(cold_card):
    """Dirty pages, tight tables, and UAR contexts that ICM's size omits."""
    card = cold_card
    card.start_firmware()
    card.write(ICM + MGM, b"\xff" * 1024)
    card.must("INIT_HCA", hca({0x4c: SRQ_TABLE | 6, 0xf4: MPT + PAGE,
                               0x13c: ICM_SIZE}))
    card.must("READ_MGM", 0, 15)
    assert card.read(OUTBOX, 64) == bytes(64)
    card.create_region(KEY)
    card.must("CLOSE_HCA")
    assert card.stats()["objects_left_at_close"] == 1


def test_special_qps_are_named_before_they_are_mapped(card):
    assert card.unmap(QP_TABLE + 0x400 * 256) == 0
    card.must("CONF_SPECIAL_QP", 0, 0x400)


def test_key_whose_page_is_not_mapped_is_only_invalid(card):
    assert card.unmap(MPT + PAGE) == 0
    card.create_qp()
    card.send(packet(0x0a, words(0, DATA, OTHER_KEY, 4) + b"wxyz"))
    assert card.sent()[0].body[0] == 0x62


def test_second_port_of_an_mt25204_may_be_tried():
    with running(BareMemFreeCard, "device-id=0x6274") as card:
        assert card.command("MAD_IFC", smp(1, 0x15), 2, 3) == 0x03
        assert card.command("INIT_IB", words(0x4310, 32, 64), 2) == 0x03
        assert card.calls() == []
        assert card.command("SET_IB", bytes(64), 2) == 0x03
        card.expect("command", "no port 2")


@pytest.mark.parametrize("doorbells", ["immediate", "posted"])
def test_link_after_a_rejected_request(doorbells):
    with running(BareMemFreeCard, f"doorbells={doorbells}") as card:
        card.create_qp()
        card.write_send(SEND_DATA, pointer(4))
        card.write(send_slot(0), words(send_slot(0) | NOP, 0x81))
        card.ring_sends(0, 1, NOP)
        # A posted doorbell arrives when this has replaced the link.
        card.write_send(NOP)
        card.run(MS)
        assert card.completions() == [(NOP, 0)]


def test_a_process_may_spoil_its_own_records(card):
    card.create_qp(UC, changes={0x0c: USER_PAGE})
    card.write(record(qp_records(QPN)[1], USER_PAGE), words(SLOTS + 1, 0))
    card.send(packet(0x24, b"abcd"))
    card.ring_sends(0, SLOTS + 1, NOP)
    assert card.completions() == []
    stats = card.stats()
    assert (stats["packets_without_wqe"], stats["doorbells_dropped"]) == (1, 1)


# The other rules

def reopen(card, changes):
    card.must("CLOSE_HCA")
    assert card.command("INIT_HCA", hca(changes)) == 0x03


@mistake("dma", "faulted")
def page_outside_memory(card):
    card.map(QP_ENTRY, RAM_END)
    make_qp(card)


@mistake("command", "no piece of 2^1 pages")
def misaligned_piece(card):
    assert card.command("MAP_ICM", piece(SPARE + PAGE, 1, RDB), 1) == 0x03


@mistake("command", "cannot have 257 entries")
def page_list_too_long(card):
    assert card.command("MAP_ICM", piece(SPARE, 0, RDB) * 256, 257) == 0x03


@mistake("command", "no room for 2^0 pages")
def page_beyond_the_largest_icm(card):
    assert card.map(511 << 30, SPARE) == 0x08


@mistake("command", "there are no 1 pages")
def unmapping_part_of_a_page(card):
    assert card.command("UNMAP_ICM", RDB + 8, 1) == 0x03


@mistake("command", "firmware state 2")
def firmware_area_extended_too_late(card):
    assert card.command(*START_UP[0]) == 0x04


@mistake("command", "no checksum offload")
def checksums_that_were_not_offered(card):
    reopen(card, CHECKSUMS)


@mistake("command", "only an MT25204")
def key_optimisation_on_an_mt25208(card):
    reopen(card, {0x0c: 1})


@mistake("layout", "is outside the size of ICM")
def table_beyond_the_size_of_icm(card):
    reopen(card, {0xf4: ICM_SIZE})


@mistake("layout", "UAR context table at 0xb4000 overlaps that of the MPT")
def uar_contexts_over_a_table(card):
    reopen(card, {0x13c: MPT})


@mistake("command", "has no doorbell record 512")
def record_beyond_its_context(card):
    assert card.command("SW2HW_SRQ", srq(changes={8: 512}), SRQN) == 0x03


@mistake("command", "no queue has 2^3 WQEs of 32 bytes")
def stride_too_small(card):
    context = srq(changes={0x0c: 1 << 29 | KERNEL_PAGE})
    assert card.command("SW2HW_SRQ", context, SRQN) == 0x03


@mistake("doorbell", "record 300 of the low group is not below record 200")
def groups_of_records_mixed(card):
    card.create_qp(RC, changes={0x84: 300, 0xa4: 200})


@mistake("doorbell", "has type 4 for queue 0x404, not 3 for 0x404")
def record_with_the_wrong_label(card):
    card.create_qp()
    card.label(qp_records(QPN)[0], RECEIVE_RECORD, QPN)
    card.post_send(NOP)


@mistake("doorbell", "the doorbell counts 1 WQEs, the record 0")
def doorbell_before_its_record(card):
    card.create_qp()
    card.write_send(NOP)
    card.ring(SEND, 1 << 24 | NOP, QPN << 8 | 1)


@mistake("doorbell", "no room for 1 WQEs from number 8")
def send_ring_overfilled(card):
    card.create_qp()
    card.post_sends([(SEND_DATA, b"")] * SLOTS)
    assert len(card.sent()) == SLOTS
    card.post_send(SEND_DATA)


@mistake("doorbell", "write to page 2 + 0x18")
def receive_doorbell_of_the_other_family(card):
    card.ring(0x18, 0, QPN << 8 | 1)


@mistake("doorbell", "has no command 4")
def unknown_arming_command(card):
    card.ring(CQ, 4 << 24 | CQN)


@mistake("object", "unowned EQ 0x21")
def arming_no_eq(card):
    card.arm_eq(33)


@mistake("ring", "announces 9 WQEs, of at most 8")
def receive_ring_overfilled(card):
    card.create_qp(UC)
    card.write(record(qp_records(QPN)[1]), words(SLOTS + 1))
    card.send(packet(0x24, b"abcd"))


@mistake("ring", "1 entries of CQ 0x80 consumed, of 0")
def consumer_record_passes_the_producer(card):
    card.consume(1)
    card.must("QUERY_CQ", 0, CQN)


@mistake("ring", "armed after entry 1, of 0")
def arming_beyond_the_producer(card):
    card.arm_cq(1)


@mistake("wqe", "has a link that is not its doorbell")
def first_wqe_not_linked(card):
    card.create_qp()
    card.write_send(SEND_DATA)
    card.ring_sends(0, 1, NOP)


@mistake("wqe", "has a malformed link")
def link_without_its_constant_bit(card):
    card.create_qp()
    card.write_send(NOP)
    card.write_send(NOP)
    card.write(send_slot(0) + 4, words(1))
    card.ring_sends(0, 2, NOP)


@mistake("wqe", "is larger than its slot")
def wqe_beyond_its_slot(card):
    card.create_qp()
    card.post_send(NOP, bytes(512))


@mistake("wqe", "lacks bit 0")
def control_word_without_its_constant_bit(card):
    card.create_qp()
    card.post_send(NOP, control=(0, 0))


@mistake("wqe", "does not link to the next slot")
def receive_ring_not_preset(card):
    card.create_qp(UC)
    card.clear(receive_slot(0), 8)
    card.post_receive(pointer(8))
    card.send(packet(0x24, b"abcd"))


@pytest.mark.parametrize("name", mistake)
def test_mistake_is_called(card, name):
    mistake.check(name, card)
