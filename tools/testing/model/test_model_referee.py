# SPDX-License-Identifier: GPL-2.0
"""The model calls each kind of violation, once, for a driver's mistakes."""

import pytest
from bare_card import (BAR0, BAR2, BRIDGE, BY_EVENT, CARD, CQ, CQ_RING, CQN,
                       DDR, EQ, EQ_RING, HCR, KERNEL_PAGE, KEY, MGM, MLX, MPT,
                       MS, MTT, PD, QP_TABLE, QPN, RAM_END, RDB, RESET, SEND,
                       UD, USER_PAGE, VECTOR, WQES, BareCard, box, hca, packet,
                       pointer, region, words)
from model_cases import Mistakes, running

mistake = Mistakes()
KERNEL_DOORBELLS = BAR2 + KERNEL_PAGE * 4096
FIRMWARE_AREA = DDR + (10 << 20)


def reopen(card, changes):
    card.must("CLOSE_HCA")
    assert card.command("INIT_HCA", hca(changes)) == 0x03


def translated(mtt):
    return region(0x11, {0: 0x2fd00, 0x18: words(0, 8192), 0x30: mtt})


def send_datagram(card, vector_at):
    card.create_qp(UD)
    card.post_send(0x0a, box({4: KEY, 12: vector_at}, 48))


@mistake("register", "2-byte access")
def narrow_write_to_the_command_register(card):
    card.write(HCR, b"\0\0")


@mistake("register", "nothing to read")
def read_of_no_register(card):
    card.register(BAR0 + 0x1000)


@mistake("busy", "go bit is set")
def write_over_a_busy_command_register(card):
    card.post("NOP")
    card.write(HCR + 8, words(1))


@mistake("busy", "token 0x5")
def token_used_twice(card):
    card.set("fault", "cmd-hang")
    for _ in range(2):
        card.command("NOP", flags=BY_EVENT, token=5)


@mistake("busy", "more than 64")
def too_many_commands(card):
    card.set("fault", "cmd-hang count=0")
    for token in range(65):
        card.command("NOP", flags=BY_EVENT, token=token)


@mistake("reset", "BAR 2")
def doorbell_during_reset(card):
    card.write(RESET, words(1))
    card.run(50 * MS)
    card.ring(EQ, 2 << 24)


@mistake("reset", "configuration write")
def restoring_too_early(card):
    card.write(RESET, words(1))
    card.configure(CARD, 4, 6)


@mistake("config", "flash window")
def restoring_the_flash_window(card):
    card.configure(CARD, 0x58, 0)


@mistake("config", "BAR 4 has no address")
def bar_not_restored(card):
    card.write(RESET, words(1))
    card.run(100 * MS)
    assert card.configure(BRIDGE, 0x18) & 0xffffff == 0
    card.map_bars()
    card.configure(CARD, 0x20, 0)
    assert card.command("SYS_EN") == 0x07


@mistake("command", "unknown opcode 0x77")
def unknown_opcode(card):
    assert card.command(0x77) == 0x02


@mistake("command", "firmware state 2")
def wrong_firmware_state(card):
    assert card.command("SYS_DIS") == 0x04


@mistake("command", "no port 3")
def port_out_of_range(card):
    assert card.command("SET_IB", bytes(64), 3) == 0x03


@mistake("command", "does not belong")
def key_in_the_wrong_entry(card):
    assert card.command("SW2HW_MPT", region(0x11), 0x12) == 0x03


@mistake("command", "links to 9")
def multicast_link_to_an_unused_entry(card):
    assert card.command("WRITE_MGM", box({0: 9 << 6}), 1) == 0x03


@mistake("layout", "overlaps that of the QP")
def overlapping_tables(card):
    reopen(card, {0xf4: QP_TABLE + 0x4000})


@mistake("layout", "overlaps that of the firmware")
def table_in_the_firmware_area(card):
    reopen(card, {0xc4: FIRMWARE_AREA})


@mistake("layout", "UAR scratch table")
def no_scratch_room_for_the_master_page(card):
    reopen(card, {0x134: MGM - 32})


@mistake("layout", "not aligned")
def misaligned_table(card):
    reopen(card, {0xf4: MPT + 0x1000})


@mistake("layout", "reserved MTT")
def region_in_reserved_segments(card):
    assert card.command("SW2HW_MPT", translated(MTT), 0x11) == 0x20


@mistake("layout", "overlaps the RDB")
def two_qps_with_one_rdb(card):
    card.create_qp(changes={0x98: RDB})
    card.must("RST2INIT", card.qp_box(), QPN + 1)
    assert card.command("INIT2RTR", card.qp_box(changes={0x98: RDB + 96}),
                        QPN + 1) == 0x03


@mistake("layout", "write to the multicast area")
def direct_write_to_a_context_table(card):
    card.write(MGM, words(1))


@mistake("object", "QP 0x3ff is reserved")
def reserved_qp(card):
    assert card.command("RST2INIT", card.qp_box(), 0x3ff) == 0x05


@mistake("object", "does not own CQ 0x1080")
def stale_cq_number(card):
    assert card.command("HW2SW_CQ", 0, CQN + 0x1000) == 0x09


@mistake("object", "already owns")
def region_created_twice(card):
    assert card.command("SW2HW_MPT", region(KEY), KEY & 0xff) == 0x09


@mistake("object", "still uses CQ")
def cq_released_before_its_qp(card):
    card.create_qp()
    assert card.command("HW2SW_CQ", 0, CQN) == 0x06


@mistake("object", "unowned CQ")
def doorbell_for_no_cq(card):
    card.ring(CQ, 2 << 24 | CQN + 1)


@mistake("dma", "read of 64 bytes")
def mailbox_outside_memory(card):
    assert card.command("SET_IB", RAM_END, 1) == 0x01


@mistake("dma", "not present")
def translation_entry_not_written(card):
    card.write(MTT + 1024, bytes(8))
    card.must("SW2HW_MPT", translated(MTT + 1024), 0x11)
    card.create_qp()
    card.post_send(0x0a, pointer(8, 0, 0x11))
    assert card.completions() == [(0xff, 0x04)]


@mistake("doorbell", "torn")
def half_a_doorbell(card):
    card.write(KERNEL_DOORBELLS + EQ + 4, words(0))


@mistake("doorbell", "rung through page 2")
def doorbell_through_the_wrong_page(card):
    card.create_qp(changes={0x0c: USER_PAGE})
    card.post_send(0x0a)
    assert card.sent() == []


@mistake("doorbell", "HCA is closed")
def doorbell_after_close(card):
    card.must("CLOSE_HCA")
    card.ring(EQ, 2 << 24)


@mistake("ring", "1 entries of CQ 0x80 consumed, of 0")
def consumer_passes_producer(card):
    card.ring(CQ, 1 << 24 | CQN, 0)


@mistake("ring", "marked as software's")
def entry_not_handed_back(card):
    card.write(CQ_RING + 31, b"\0")
    card.create_qp()
    card.post_send(0x00)


@mistake("wqe", "cannot read")
def wqe_key_is_wrong(card):
    card.create_qp(changes={0x6c: KEY + 0x10000})
    card.post_send(0x0a)
    assert card.events() == [(0x05, QPN)]


@mistake("wqe", "is not the doorbell")
def previous_wqe_not_linked(card):
    card.create_qp()
    card.post_send(0x0a)
    card.post_send(0x0a, at=WQES + 64)


@mistake("wqe", "does not end in 2")
def address_vector_without_its_quirk(card):
    card.write(VECTOR, box({0: 1 << 24 | PD, 4: 2}, 32))
    send_datagram(card, VECTOR)


@mistake("wqe", "contradicts")
def management_packet_with_the_wrong_length(card):
    card.must("CONF_SPECIAL_QP", 0, 0x400)
    card.create_qp(MLX, 0x400)
    headers = packet(0x64, bytes(8 + 256), qpn=0)[:28]
    card.post_send(0x0a, words(1 << 31 | 28) + headers, qpn=0x400,
                   control=(0, 1 << 16))


@pytest.mark.parametrize("name", mistake)
def test_mistake_is_called(name):
    with running(BareCard) as card:
        mistake.check(name, card)


def test_every_kind_has_a_mistake():
    with BareCard() as card:
        kinds = {name.removeprefix("violations_") for name in card.stats()
                 if name.startswith("violations_")}
    # test_mem_free_referee.py and test_model_fast_regions.py have the others.
    assert kinds - {"icm", "region"} == {
        kind for kind, _, _ in mistake.values()}


def test_address_vector_may_end_in_a_swapped_2():
    with BareCard() as card:
        card.start()
        card.write(VECTOR, box({0: 1 << 24 | PD, 4: 2, 0x1c: 2 << 24}, 32))
        send_datagram(card, VECTOR)
        assert len(card.sent()) == 1
        assert card.violations() == {}


def test_eq_may_be_released_with_its_events_mapped():
    with BareCard() as card:
        card.start()
        card.must("HW2SW_EQ", 0, 0)
        card.create_eq(0, EQ_RING)
        card.set("cable", "1 pull")
        assert card.events() == [], "the mapping ends with the EQ"
        assert card.violations() == {}


def test_scratch_table_needs_room_only_for_the_pages_in_use():
    scratch = MGM - 1024 * 32
    with BareCard() as card:
        card.start({0x134: scratch})
        card.create_cq(CQN + 1, CQ_RING, page=1023)
        card.write(scratch + 1022 * 32, bytes(8))
        assert card.violations() == {}
        card.write(scratch + 1023 * 32, bytes(8))
        assert card.violations() == {"layout": 1}
        card.create_cq(CQN + 2, CQ_RING, page=1024)
        card.ring(CQ, 2 << 24 | CQN, page=1025)
        assert card.violations() == {"layout": 3}
        assert "page 1024 overlaps the multicast area" in card.log()


def test_a_process_is_ignored_but_not_refereed():
    with BareCard() as card:
        card.start()
        card.create_qp()
        card.post_send(0x0a, page=USER_PAGE)
        card.ring(CQ, 1 << 24 | CQN, page=USER_PAGE)
        card.ring(EQ, 4 << 24, page=USER_PAGE)
        card.write(BAR2 + USER_PAGE * 4096 + SEND, b"\0")
        assert card.sent() == []
        assert card.stats()["doorbells_dropped"] == 4
        assert card.violations() == {}
