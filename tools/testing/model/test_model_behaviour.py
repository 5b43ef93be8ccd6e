# SPDX-License-Identifier: GPL-2.0
"""The model follows the reference where no run of ib_mthca would show it."""

import pytest
from bare_card import (BAR0, BAR2, BRIDGE, BY_EVENT, CARD, CAUSES, CQ, CQ_RING,
                       CQN, DATA, EQ, ERROR_BUFFER, GO, HCR, KERNEL_PAGE, KEY,
                       LID, MS, MTT, OUTBOX, PEER_LID, PEER_QPN, QPN, RESET,
                       UC, WQES, BareCard, Packet, box, packet, pointer,
                       port_info, region, smp, word, words)
from tavorlab import LabError

OTHER_RING = 0x40000
NOP, SEND, READ, BIND = 0x00, 0x0a, 0x10, 0x18
ACK = 0x11


@pytest.fixture
def card():
    with BareCard() as started:
        started.start()
        yield started
        assert started.violations() == {}, started.log()


def complete_one(card):
    card.post_send(NOP)
    card.run()


def answer(card, psn, syndrome=0x1f):
    card.send(packet(ACK, words(syndrome << 24), psn=psn))


def psns(card):
    return [sent.psn for sent in card.sent()]


def test_limits_are_those_of_a_real_card(card):
    card.must("QUERY_DEV_LIM")
    assert card.read(OUTBOX, 0x100) == box({
        0x10: 0x10100a18, 0x14: 0x600a0000, 0x18: 0x00110718, 0x1c: 0x00180006,
        0x20: 0x40400418, 0x24: 0x18, 0x28: 0x00070007, 0x2c: 0x18,
        0x34: 0x000f4382, 0x38: 5, 0x3c: 0x00030006, 0x44: 0x00370347,
        0x48: 0x1003000c, 0x50: 0x003c03f0, 0x60: 0x0006000d, 0x64: 0x00180000,
        0x80: 0x01000100, 0x84: 0x00200020, 0x88: 0x00400040,
        0x8c: 0x00200020}, 0x100)


def test_reset_takes_time_and_wipes_both_functions(card):
    card.configure(CARD, 0x70, 0x000c0000)
    card.configure(BRIDGE, 0x78, 0xffff0000)
    card.write(RESET, words(1))
    card.run(80 * MS)
    assert card.configure(BRIDGE, 0) == 0xffffffff
    card.run(20 * MS)
    assert card.configure(BRIDGE, 0) == 0x5a4615b3
    assert card.configure(BRIDGE, 0x78) == 0x00200020
    card.configure(BRIDGE, 0x18, 0x010100)
    assert [card.configure(CARD, at) for at in (0x10, 0x20, 0x70)] == [4, 12, 7]
    assert card.stats()["objects"] == 0


def test_command_ends_after_its_write_and_keeps_its_words(card):
    card.post("MGID_HASH", bytes(15) + b"\x0b", modifier=9)
    assert card.register(HCR + 0x18) & GO
    card.run()
    assert card.read(HCR + 8, 12) == words(9, 0, 3)


def test_doorbell_in_two_halves(card):
    card.create_qp()
    card.write(WQES, bytes(16))
    card.write(BAR2 + KERNEL_PAGE * 4096 + 0x10, words(WQES | NOP))
    assert card.completions() == []
    card.write(BAR2 + KERNEL_PAGE * 4096 + 0x14, words(QPN << 8 | 1))
    assert card.completions() == [(NOP, 0)]


@pytest.mark.parametrize("state, interrupts", [(1, 1), (2, 0), (3, 3)])
def test_eq_arming_states(card, state, interrupts):
    card.create_eq(33, OTHER_RING, state)
    card.must("MAP_EQ", 1 << 0x0a, 33)
    before = card.stats()["interrupts"]
    for token in range(3):
        card.command("NOP", flags=BY_EVENT, token=token)
    assert card.events(OTHER_RING) == [(0x0a, token) for token in range(3)]
    assert card.stats()["interrupts"] == before + interrupts
    assert card.register(CAUSES - 4) == (2 if interrupts else 0)
    card.ring(EQ, 2 << 24 | 33)
    assert card.stats()["interrupts"] == before + interrupts + 1


def test_full_eq_reports_its_overflow(card):
    card.create_eq(1, OTHER_RING, log=2)
    card.write(OTHER_RING + 4 * 32 + 31, b"\x80")
    card.must("MAP_EQ", 1 << 0x0a, 1)
    for token in range(5):
        card.command("NOP", flags=BY_EVENT, token=token)
    assert [kind for kind, _ in card.events(OTHER_RING)] == [0x0a] * 3 + [0x0f]


def test_cq_arming(card):
    fired = [(0, CQN)]
    card.create_qp()
    complete_one(card)
    card.ring(CQ, 2 << 24 | CQN, 0)
    assert card.events() == []
    complete_one(card)
    assert card.events() == fired
    card.ring(CQ, 2 << 24 | CQN, 0xffffffff)
    assert card.events() == [], "only the EQ's doorbell leaves Fired"
    card.ring(EQ, 3 << 24, CQN)
    card.ring(CQ, 3 << 24 | CQN, 0xffffffff)
    assert card.events() == [], "nothing was solicited"
    card.ring(CQ, 4 << 24 | CQN, 1)
    card.ring(CQ, 5 << 24 | CQN, 3)
    complete_one(card)
    assert card.events() == []
    complete_one(card)
    assert card.events() == fired


def test_cq_overrun_kills_the_qp(card):
    card.create_cq(CQN + 1, OTHER_RING, log=1)
    card.create_qp(changes={0x7c: CQN + 1})
    complete_one(card)
    complete_one(card)
    assert card.events() == [(0x04, CQN + 1), (0x05, QPN)]


@pytest.mark.parametrize("modifier, indices", [(0, (0, 2)), (1, (3, 1))])
def test_resize_sets_the_indices(card, modifier, indices):
    card.create_qp()
    for _ in range(5):
        complete_one(card)
    smaller = box({8: OTHER_RING, 0x0c: 2 << 24, 0x1c: KEY})
    assert card.command("RESIZE_CQ", smaller, CQN, modifier) == 0x40
    card.ring(CQ, 1 << 24 | CQN, 2)
    card.must("RESIZE_CQ", smaller, CQN, modifier)
    card.must("QUERY_CQ", 0, CQN)
    assert card.read(OUTBOX + 0x28, 8) == words(*indices)


def test_large_pages_written_by_command(card):
    pages = words(0, 0x600001, 0, 0x200001)
    card.must("WRITE_MTT", words(0, MTT + 1024, 0, 0) + pages, 2)
    assert card.read(MTT + 1024, 16) == pages
    card.must("SW2HW_MPT", region(0x11, {
        0: 0x2fd00, 4: 9, 0x14: 0x9ff001, 0x18: words(0, 8192),
        0x30: MTT + 1024}), 0x11)
    card.write(0x7ffffd, b"abc")
    card.write(0x200000, b"def")
    card.create_qp(UC)
    card.post_send(SEND, words(1 << 31 | 2) + b"<<".ljust(12)
                   + pointer(6, 0x9ffffd, 0x11))
    assert card.sent() == [Packet(0x24, PEER_QPN, 0, b"<<abcdef")]


def test_window_opens_only_its_range(card):
    card.must("SW2HW_MPT", region(0x12, {0: 0x20000}), 0x12)
    card.create_qp()
    card.post_send(BIND, words(1 << 30, 0, 0x5512, KEY, 0, DATA, 0, 8))
    assert card.completions() == [(BIND, 0)]
    assert card.command("HW2SW_MPT", 0, KEY & 0xff) == 0x21
    for psn, address in enumerate((DATA + 4, DATA + 8)):
        card.send(packet(0x0a, words(0, address, 0x5512, 4) + b"wxyz", psn=psn))
    assert card.read(DATA + 4, 8) == b"wxyz\0\0\0\0"
    assert card.sent()[-1].body[0] == 0x62
    assert card.events() == [(0x11, QPN)]


def test_one_error_completion_stands_for_many(card):
    card.create_qp()
    card.write(WQES + 64, words(WQES + 128 | SEND, 0x81, 0, 0))
    card.post_send(SEND, link=(WQES + 64 | SEND, 1))
    card.post_send(SEND, at=WQES + 128)
    card.must("TO_ERROR", 0, QPN)
    entry, = card.entries(CQ_RING)
    assert (word(entry, 0x10), word(entry, 0x18)) == (0x05000001, WQES | 1)


def test_empty_inline_segment_is_an_operation_error(card):
    card.create_qp()
    card.post_send(SEND, words(1 << 31) + bytes(12))
    entry, = card.entries(CQ_RING)
    assert (entry[28], word(entry, 0x10)) == (0xff, 0x02700000)
    assert (card.sent(), card.qp_state()) == ([], 6)


def test_requester_goes_back_and_then_gives_up(card):
    card.create_qp()
    card.post_send(SEND, pointer(700))
    assert [(sent.opcode, len(sent.body)) for sent in card.sent()] == [
        (0, 256), (1, 256), (2, 188)]
    answer(card, 1, 0x60)
    assert psns(card) == [1, 2]
    card.run(60 * MS)
    assert psns(card) == []
    card.run(100 * MS)
    assert psns(card) == [1, 2]
    card.run(200 * MS)
    assert card.completions() == [(0xff, 0x15)]


def test_requester_waits_out_an_rnr_nak(card):
    card.create_qp()
    card.post_send(SEND)
    for _ in range(3):
        assert psns(card) == [0]
        answer(card, 0, 0x20 | 20)
        card.run(10 * MS)
        assert psns(card) == []
        card.run(MS)
    assert card.completions() == [(0xff, 0x16)]


def test_read_restarts_at_the_missing_part(card):
    card.create_qp()
    card.post_send(READ, words(0, 0x5000, 9, 0) + pointer(600))
    card.sent()
    card.send(packet(0x0d, bytes(4) + b"a" * 256))
    card.send(packet(0x0f, bytes(4) + b"c" * 88, psn=2))
    assert card.sent() == [Packet(0x0c, PEER_QPN, 1, words(0, 0x5100, 9, 344))]
    card.send(packet(0x0d, bytes(4) + b"b" * 256, psn=1))
    card.send(packet(0x0f, bytes(4) + b"c" * 88, psn=2))
    assert card.completions() == [(READ, 600)]
    assert card.read(DATA, 600) == b"a" * 256 + b"b" * 256 + b"c" * 88


def test_repeated_atomic_is_not_executed_again(card):
    card.create_qp()
    card.write(DATA, (40).to_bytes(8, "little"))
    for _ in range(2):
        card.send(packet(0x14, words(0, DATA, KEY, 0, 2, 0, 0)))
    assert [sent.body[4:] for sent in card.sent()] == [words(0, 40)] * 2
    assert card.read(DATA, 8) == (42).to_bytes(8, "little")


def test_drained_event_waits_for_the_acknowledgement(card):
    card.create_qp()
    card.post_send(SEND)
    card.must("RTS2SQD", 0, 1 << 31 | QPN)
    assert (card.qp_state(), card.events()) == (7, [])
    answer(card, 0)
    assert (card.events(), card.qp_state()) == ([(0x03, QPN)], 5)


def test_armed_qp_migrates_when_its_retries_run_out(card):
    card.create_qp()
    card.must("RTS2RTS", card.qp_box(
        changes={0: 0, 0x40: 1 << 24, 0x44: 9}, options=1 << 10 | 1), QPN)
    card.post_send(SEND)
    card.run(500 * MS)
    assert card.events() == [(0x01, QPN)]
    card.send(packet(ACK, words(0), slid=9))
    assert card.completions() == [(SEND, 0)]


def test_static_rate_spaces_packets(card):
    card.create_qp(UC, changes={0x24: LID, 0x28: 1 << 8})
    card.run(MS)
    card.post_send(SEND, pointer(150_000))
    card.run(300_000)
    assert card.completions() == []
    card.run(200_000)
    assert card.completions() == [(SEND, 150_000)]


def test_slow_peer_holds_the_sender_back_and_loses_nothing(card):
    count = 20_000
    card.create_qp(UC)
    card.post_send(SEND, pointer(count * 256))
    card.run(MS)
    assert card.completions() == []
    heard = []
    for _ in range(count):
        heard += psns(card)
        if len(heard) >= count:
            break
    assert heard == list(range(count))


def test_firmware_answers_smps_while_qp0_is_its_own(card):
    card.send(packet(0x64, bytes(8) + smp(1, 0x11), qpn=0))
    reply, = card.sent()
    assert (reply.body[8 + 3], word(reply.body, 8 + 64)) == (0x81, 0x01010102)


def test_wrong_m_key_traps_until_the_lease_ends(card):
    card.mad(smp(2, 0x15, port_info(0, {4: 77, 24: 2, 32: 2 << 14})))
    assert card.command("MAD_IFC", smp(1, 0x15, mkey=5), 9 << 16 | 1) == 0x30
    trap, = card.sent()
    assert trap.body[8 + 64:][:16] == words(0x82000001, 256 << 16 | LID, 0,
                                            9 << 16)
    card.run(2000 * MS)
    info = card.mad(smp(1, 0x15), check_key=True)[64:]
    assert (word(info, 16), word(info, 44)) == (LID << 16 | PEER_LID, 1 << 16)


def test_command_faults_hit_the_chosen_command(card):
    card.set("fault", "cmd-fail op=NOP nth=2 status=6; cmd-late:op=4:ms=5")
    assert [card.command("NOP") for _ in range(3)] == [0, 6, 0]
    card.command("QUERY_FW", flags=BY_EVENT, token=1)
    card.command("NOP", flags=BY_EVENT, token=2)
    card.run(5 * MS)
    assert card.events() == [(0x0a, 2), (0x0a, 1)]
    assert card.stats()["faults_fired"] == 2


def test_dead_card_goes_on_with_dma_until_it_is_stopped(card):
    card.create_qp()
    card.set("fault", "catastrophic cause=5")
    assert card.register(ERROR_BUFFER) >> 24 == 5
    for psn, master in enumerate((4, 0)):
        card.configure(CARD, 4, 2 | master)
        card.send(packet(0x0a, words(0, DATA + psn, KEY, 1) + b"x", psn=psn))
    assert card.read(DATA, 2) == b"x\0"
    assert card.stats()["dma_blocked"] == 1


def test_reset_cures_all_ones(card):
    card.set("fault", "all-ones")
    assert card.register(BAR0) == 0xffffffff
    card.write(RESET, words(1))
    card.run(100 * MS)
    card.start()


def test_ignored_reset_changes_nothing(card):
    card.set("fault", "reset-ignored")
    card.write(RESET, words(1))
    assert card.configure(CARD, 0x10) == BAR0 | 4
    card.run(100 * MS)
    assert card.configure(BRIDGE, 0x18) & 0xffffff == 0x010100
    assert card.configure(CARD, 4) & 6 == 6
    card.must("QUERY_CQ", 0, CQN)
    assert card.stats()["faults_fired"] == 1
    card.set("fault", "none")
    card.write(RESET, words(1))
    assert card.configure(BRIDGE, 0) == 0xffffffff


def test_glitch_of_the_cause_register_keeps_the_cause(card):
    for fault, spoiled in ("ecr-glitch", 1), ("ecr-glitch count=2", 2):
        card.set("fault", fault)
        assert card.register(ERROR_BUFFER) == 0
        assert [card.register(CAUSES) for _ in range(spoiled + 1)] == \
            [0xffffffff] * spoiled + [1]


def test_replaced_completion(card):
    def next_send():
        card.post_send(NOP)
        entry, = card.entries(CQ_RING)
        return word(entry, 0), word(entry, 0x18), entry[28]

    card.create_qp()
    card.set("fault", f"cqe-replace qpn={QPN} opcode=0x1f wqe=0")
    assert next_send() == (QPN, WQES | 1, NOP), "it waits for a receive"
    card.set("fault", f"cqe-replace cqn={CQN} send object=0x999")
    assert next_send() == (0x999, WQES | 1, NOP)
    assert next_send() == (QPN, WQES | 1, NOP)
    card.post_receive(pointer(8))
    card.send(packet(0x04, b"abcd"))
    entry, = card.entries(CQ_RING)
    assert (word(entry, 0), word(entry, 0x14), word(entry, 0x18),
            entry[28]) == (QPN, 4, 0, 0x1f)
    card.set("fault", f"cqe-replace cqn={CQN} send wqe=0; none")
    assert next_send() == (QPN, WQES | 1, NOP)


def test_firmware_version_can_be_chosen():
    with BareCard("firmware=3.3.1005") as card:
        card.map_bars()
        card.must("SYS_EN")
        card.must("QUERY_FW")
        assert card.read(OUTBOX, 8) == words(3, 1005 << 16 | 3)


@pytest.mark.parametrize("version", ["3.5", "3.x.0", "3.5.65536"])
def test_bad_firmware_version_is_explained(version):
    with BareCard(f"firmware={version}") as card:
        assert "firmware must be three numbers" in card.refusal()


def test_forged_entries(card):
    card.create_qp()
    card.set("fault", f"cqe qpn={QPN} object=0x999 wqe=0x7fffffc1")
    entry, = card.entries(CQ_RING)
    assert (word(entry, 0), word(entry, 0x18)) == (0x999, 0x7fffffc1)
    card.set("fault", "event type=last-wqe object=0x999")
    assert card.events() == [(0x13, 0x999)]


@pytest.mark.parametrize("name, value, complaint", [
    ("fault", "gremlins", "unknown fault"),
    ("fault", "cmd-late", "needs ms="),
    ("fault", "cmd-fail op=FLY", "bad value"),
    ("fault", "irq-lost nth=2", "does not take"),
    ("fault", "bar-missing bar=2", "only from power-on"),
    ("fault", "cq-overrun cqn=0x99", "no CQ 0x99"),
    ("fault", "cqe-replace cqn=0x80", "needs object=, wqe= or opcode="),
    ("cable", "3 pull", "expected 1 or 2"),
    ("cable", "1 loss 101", "expected 1 or 2")])
def test_bad_request_is_explained(card, name, value, complaint):
    with pytest.raises(LabError, match=complaint):
        card.set(name, value)
