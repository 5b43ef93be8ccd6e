# SPDX-License-Identifier: GPL-2.0
"""On a mem-free card, each reading does what Documentation/model.rst says."""

import pytest
from bare_card import (CQN, CQ_RING, DATA, EQ_RING, MS, QPN, UC, UD, USER_PAGE,
                       packet, pointer, region, word, words)
from bare_mem_free import (AUX, EQ_TABLE, FIRMWARE, ICM, ICM_SIZE,
                           KERNEL_RECORDS, MTT, PAGE, RDB, RECEIVE_STRIDE,
                           SLOTS, SPARE, START_UP, BareMemFreeCard,
                           datagram_segment, hca, piece, receive_slot,
                           send_slot)
from model_cases import POINTS, each_value, running

OTHER_RING = 0x40000
NOP, SEND, RECEIVE_FLUSHED = 0x00, 0x0a, (0xfe, 0x05)
FIRED = [(0, CQN)]


@pytest.fixture
def card(request):
    with running(BareMemFreeCard, request.param) as started:
        yield started


@each_value("error-receives")
def test_receive_posted_in_the_error_state(card, value):
    card.create_qp()
    card.must("TO_ERROR", 0, QPN)
    card.post_receive(pointer(8))
    assert card.completions() == []
    card.run(MS)
    assert card.completions() == [RECEIVE_FLUSHED] * (value == "soon")
    card.run(99 * MS)
    assert card.completions() == [RECEIVE_FLUSHED] * (value == "late")


@each_value("last-receive")
def test_address_of_the_last_receive_slot(card, value):
    card.create_qp(UC)
    for _ in range(SLOTS):
        card.post_receive(pointer(8))
        card.send(packet(0x24, b"abcd"))
    for _ in range(SLOTS):
        card.post_receive(pointer(8))
    card.must("TO_ERROR", 0, QPN)
    expected = [receive_slot(number) for number in range(2 * SLOTS)]
    if value == "below":
        expected[-1] = receive_slot(0) - RECEIVE_STRIDE
    assert [word(entry, 0x18) for entry in card.entries(CQ_RING)] == expected


@each_value("cq-sequence")
def test_sequence_numbers(card, value):
    def fires(sequence):
        card.arm_cq(0, sequence)
        return card.events() == FIRED

    card.create_qp()
    card.post_send(NOP)
    card.run()
    assert [fires(sequence) for sequence in (3, 3, 0, 2)] == [
        True, False, True, value == "changed"]


@each_value("cq-errors")
def test_where_a_cq_error_goes(card, value):
    card.create_eq(1, OTHER_RING)
    card.create_cq(CQN + 1, OTHER_RING + 0x8000, changes={0x10: 1})
    card.set("fault", f"cq-overrun cqn={CQN + 1}")
    ring = OTHER_RING if value == "context" else EQ_RING
    assert card.events(ring) == [(0x04, CQN + 1)]
    assert card.events(EQ_RING) + card.events(OTHER_RING) == []


@each_value("eq-refire")
def test_arming_an_eq_with_entries(card, value):
    def arming_fires():
        before = card.stats()["interrupts"]
        card.arm_eq(33)
        return card.stats()["interrupts"] - before

    card.create_eq(33, OTHER_RING, state=10)
    card.set("fault", "event type=ecc eqn=33")
    assert arming_fires() == 1, "no interrupt has covered the entry"
    assert arming_fires() == (value == "on")
    card.consume_events(33, 1)
    assert arming_fires() == 0


@each_value("table-addresses")
def test_offsets_in_place_of_addresses(card, value):
    def register(index, mtt):
        return card.command("SW2HW_MPT", region(index, {
            0: 0x2fd00, 0x18: words(0, PAGE), 0x30: mtt}), index)

    assert register(0x11, MTT + PAGE) == 0
    card.create_qp(UC)
    if value == "absolute":
        assert register(0x12, PAGE) == 0x20
        card.expect("layout", "outside the largest MTT")
    else:
        assert register(0x12, PAGE) == 0
        card.write(ICM + MTT + PAGE, words(0, DATA | 1))
        card.write(DATA, b"abcd")
        card.post_send(SEND, pointer(4, 0, 0x1200))
        assert [sent.body for sent in card.sent()] == [b"abcd"]

    card.must("RST2INIT", card.qp_box(qpn=QPN + 1), QPN + 1)
    status = card.command("INIT2RTR", card.qp_box(changes={0x98: 128}), QPN + 1)
    if value == "absolute":
        assert status == 0x03
        card.expect("layout", "overlaps the QP area")
    else:
        assert (status, card.unmap(RDB)) == (0, 0x06)
        card.expect("icm", "RDB entries of a live QP")


@pytest.mark.parametrize("value", POINTS["dirty-pages"])
def test_dirty_pages(value):
    def with_dirt(address, *command):
        card.write(address + PAGE - 1, b"\1")
        assert card.command(*command) == (0x01 if refused else 0)
        if refused:
            card.clear(address, PAGE)
            card.must(*command)

    refused = value == "refused"
    map_fa, run_fw, set_size, map_aux, map_icm = START_UP
    with BareMemFreeCard(f"dirty-pages={value}") as card:
        card.map_bars()
        with_dirt(FIRMWARE + 9 * PAGE, *map_fa)
        card.must(*run_fw)
        card.must(*set_size)
        with_dirt(AUX, *map_aux)
        for may_be_dirty in EQ_TABLE, KERNEL_RECORDS:
            card.write(ICM + may_be_dirty, b"\1")
        card.must(*map_icm)
        with_dirt(ICM + RDB, "INIT_HCA", hca())
        with_dirt(SPARE, "MAP_ICM", piece(SPARE, 0, ICM_SIZE), 1)
        assert card.stats()["dirty_pages_refused"] == 4 * refused

        assert card.map(KERNEL_RECORDS, FIRMWARE) == 0
        assert card.map(RDB, FIRMWARE) == (0x01 if refused else 0)
        assert card.stats()["icm_pages"] == 513, "a refusal unmaps nothing"
        assert card.violations() == {}


@each_value("cq-arm")
def test_arming_ahead_of_the_consumer_record(card, value):
    card.create_qp()
    card.post_send(NOP)
    card.run()
    card.arm_cq(1)
    assert card.events() == FIRED * (value == "index")


@each_value("send-queue")
def test_link_that_contradicts_its_doorbell(card, value):
    """On a process's page, where that is no violation."""
    card.create_qp(changes={0x0c: USER_PAGE})
    for number, busy in enumerate((False, True)):
        card.write_send(SEND, pointer(4) + pointer(4))
        card.ring_sends(number, 1, SEND, units=2)
        sent, = card.sent()
        assert len(sent.body) == (8 if busy and value == "links" else 4)


@each_value("flushed-wqe")
def test_send_posted_in_the_error_state(card, value):
    card.create_qp(UD)
    card.must("TO_ERROR", 0, QPN)
    card.post_sends([(SEND, datagram_segment()), (SEND, b"")])
    assert card.completions() == [(0xff, 0x05)] * 2
    if value == "read":
        card.expect("wqe", f"{send_slot(1):#x} is not a well-formed send")
