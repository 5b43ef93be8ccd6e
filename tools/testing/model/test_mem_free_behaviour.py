# SPDX-License-Identifier: GPL-2.0
"""The mem-free cards follow the reference where ib_mthca would not show it."""

import pytest
from bare_card import (BAR0, CQN, CQ_RING, DATA, DDR, KEY, LID, MS, OUTBOX,
                       QKEY, QPN, UC, UD, BareCard, box, packet, pointer,
                       region, word, words)
from bare_mem_free import (ARM_AT_COUNTER, ARM_SOLICITED, CHECKSUMS, EQ_ARM,
                           EQ_CONSUMERS, MTT, PAGE, SLOTS, SPARE, SRQN,
                           SRQ_WQES, START_UP, TCP, UDP, BareMemFreeCard,
                           datagram_segment, hca, ip_packet,
                           ones_complement_sum, qp_records, record, send_slot,
                           srq)
from model_cases import running
from tavorlab import LabError

OTHER_RING = 0x40000
NOP, SEND, UC_SEND, UD_SEND = 0x00, 0x0a, 0x24, 0x64
FIRED = [(0, CQN)]
IP_SUM, TRANSPORT_SUM = 1 << 4, 1 << 5
# Its size is odd, and the places of both protocols' checksums hold zeros.
SEGMENT = b"ports!" + bytes(12) + b"\xff\xfe\xfd payload"
IP_CHECKSUM, TCP_CHECKSUM, UDP_CHECKSUM = 14, 40, 30


@pytest.fixture
def card():
    with running(BareMemFreeCard) as started:
        yield started


def complete(card, count):
    card.post_sends([(NOP, b"")] * count)
    card.run()


def test_answers_are_those_of_a_real_mt25204():
    with BareMemFreeCard("device-id=0x6274") as card:
        card.map_bars()
        card.must("QUERY_FW")
        assert card.read(OUTBOX, 8) == words(1284 << 16 | 1, 2)
        assert [card.register(OUTBOX + at) for at in (0x24, 0x44, 0x4c)] == [
            BAR0 + 0xf00d8, EQ_ARM, EQ_CONSUMERS]
        assert card.command("ENABLE_LAM") == 0x22
        for command in START_UP[:2]:
            card.must(*command)
        card.must("QUERY_DEV_LIM")
        assert card.read(OUTBOX, 0x100) == box({
            0x10: 0x0e0e0a18, 0x14: 0x600a0400, 0x18: 0x00110718,
            0x1c: 0x11180006, 0x20: 0x4040041b, 0x28: 0x00070007, 0x2c: 0x18,
            0x34: 0x000f4341, 0x38: 5, 0x3c: 0x000f0006, 0x44: 0x00370347,
            0x48: 0x1003000c, 0x50: 0x001e01f0, 0x54: 0x001e01f0,
            0x60: 0x0006000d, 0x64: 0x40170000, 0x80: 0x01000100,
            0x84: 0x00200040, 0x88: 0x00400040, 0x8c: 0x00200020,
            0x90: 0x00080040, 0xa0: (523264 << 20).to_bytes(8, "big")}, 0x100)
        assert card.violations() == {}


def test_local_memory_is_disabled_by_sys_dis():
    with BareMemFreeCard("local-memory=on,ddr=16") as card:
        card.map_bars()
        card.must("ENABLE_LAM")
        assert card.read(OUTBOX, 16) == words(0, DDR, 0, DDR + (16 << 20) - 1)
        assert [card.command("SYS_DIS") for _ in range(2)] == [0, 0x04]
        card.expect("command", "no local memory is enabled")


@pytest.mark.parametrize("family, properties, complaint", [
    (BareMemFreeCard, "ddr=16", "only with local-memory=on"),
    (BareMemFreeCard, "device-id=0x5e8c,local-memory=on", "an MT25204 cannot"),
    (BareMemFreeCard, "fault=ecr-glitch", "has no event cause register"),
    (BareCard, "ipoib-checksum=on", "only a mem-free card takes")])
def test_option_of_another_card_is_explained(family, properties, complaint):
    with family(properties) as card:
        assert complaint in card.refusal()


def test_first_family_refuses_the_faults_of_this_one():
    with BareCard() as card:
        for fault in "icm-check", "error-receives-lost":
            with pytest.raises(LabError, match="this card has no"):
                card.set("fault", fault)


def test_translations_are_read_through_the_map(card):
    """The two entries lie in pages of ICM that are far apart on the bus."""
    for number, host_page in (1, SPARE), (2, SPARE - 0x800000):
        assert card.map(MTT + number * PAGE, host_page) == 0
    card.write(SPARE + PAGE - 8, words(0, DATA + 5 * PAGE | 1))
    card.write(SPARE - 0x800000, words(0, DATA | 1))
    card.write(DATA + 6 * PAGE - 3, b"abc")
    card.write(DATA, b"def")
    card.must("SW2HW_MPT", region(0x77000011, {
        0: 0x2fd00, 0x18: words(0, 2 * PAGE), 0x30: MTT + 2 * PAGE - 8}), 0x11)
    card.create_qp(UC)
    card.post_send(SEND, pointer(6, PAGE - 3, 0x00001177))
    assert [sent.body for sent in card.sent()] == [b"abcdef"]


def test_key_rule_of_the_mt25204():
    def register(key):
        return card.command("SW2HW_MPT", region(key), key & 0xff)

    with running(BareMemFreeCard, "device-id=0x6274", {0x0c: 1}) as card:
        assert (register(0x000011), register(0x800018)) == (0, 0)
        for key in 0x800012, 0x000019:
            assert register(key) == 0x03
            card.expect("command", f"bits 3 and 23 of {key:#x} differ")
        card.must("CLOSE_HCA")
        assert card.command("INIT_HCA", hca({0x0c: 1, 0xf8: 24})) == 0x03
        card.expect("command", "up to 2^23 MPT entries")
        card.must("INIT_HCA", hca())
        assert (register(0x800012), register(0x000019)) == (0, 0)


def test_only_the_count_ends_a_batch(card):
    card.create_qp(UC)
    for sizes in range(1, SLOTS), (11, 12, 13):
        card.post_sends([(SEND, pointer(size)) for size in sizes])
        assert card.completions() == [(SEND, size) for size in sizes]
    card.must("QUERY_QP", 0, QPN)
    assert card.register(OUTBOX + 8 + 0xb4) == 10


def test_link_is_taken_with_its_slot(card):
    """After a rejected request, Linux spoils the link in a slot it reuses."""
    card.create_qp(UC, changes={0x24: LID, 0x28: 2 << 8})
    card.post_sends([(SEND, pointer(100_000)), (SEND, pointer(4))])
    assert card.completions() == []
    card.write(send_slot(0), words(send_slot(0) | NOP, 0x81))
    card.run(MS)
    assert card.completions() == [(SEND, 100_000), (SEND, 4)]


def test_sends_before_rts_wait_for_the_next_doorbell(card):
    card.prepare_qp()
    for name in "RST2INIT", "INIT2RTR":
        card.must(name, card.qp_box(UC), QPN)
    card.post_send(SEND, pointer(1))
    card.must("RTR2RTS", card.qp_box(UC), QPN)
    assert card.completions() == []
    card.post_send(SEND, pointer(2))
    assert card.completions() == [(SEND, 1), (SEND, 2)]


@pytest.mark.parametrize("rate, microseconds", [(1, 800), (2, 1600), (3, 400)])
def test_static_rates(card, rate, microseconds):
    """A QP may be 200 us ahead of its rate."""
    card.create_qp(UC, changes={0x24: LID, 0x28: rate << 8})
    card.run(MS)
    card.post_send(SEND, pointer(200_000))
    card.run((microseconds - 300) * 1000)
    assert card.completions() == []
    card.run(150_000)
    assert card.completions() == [(SEND, 200_000)]


def test_scatter_list_may_outgrow_the_size_in_its_link(card):
    card.create_qp(UC)
    card.send(packet(UC_SEND, b"lost"))
    card.post_receive(b"".join(pointer(2, DATA + 4 * n) for n in range(3)))
    card.send(packet(UC_SEND, b"aabbcc"))
    assert card.completions() == [(UC_SEND, 6)]
    assert card.read(DATA, 10) == b"aa\0\0bb\0\0cc"


def test_srq_follows_its_links(card):
    card.prepare_srq(order=(0, 5, 2, 1, 3, 4, 6, 7))
    card.must("SW2HW_SRQ", srq(), SRQN)
    card.must("ARM_SRQ", 2, SRQN)
    card.create_qp(UC, changes={0xac: 1 << 24 | SRQN})
    for _ in range(4):
        card.post_shared_receive(pointer(8))
    for slot, events in (0, []), (5, []), (2, [(0x14, SRQN)]):
        card.send(packet(UC_SEND, b"abcd"))
        entry, = card.entries(CQ_RING)
        assert word(entry, 0x18) == SRQ_WQES + 64 * slot
        assert card.events() == events
        card.clear(SRQ_WQES + 64 * slot, 4)
    card.must("QUERY_SRQ", 0, SRQN)
    assert card.read(OUTBOX + 0x1c, 8) == words(1, 3)


def test_each_flushed_wqe_has_its_completion(card):
    card.create_qp()
    card.post_sends([(SEND, b"")] * 3)
    for _ in range(2):
        card.post_receive(pointer(8))
    card.must("TO_ERROR", 0, QPN)
    assert card.completions() == [(0xff, 0x05)] * 3 + [(0xfe, 0x05)] * 2


def test_receives_posted_in_error_can_be_lost(card):
    card.set("fault", "error-receives-lost")
    card.create_qp()
    card.post_receive(pointer(8))
    card.must("TO_ERROR", 0, QPN)
    card.post_receive(pointer(8))
    card.run(500 * MS)
    assert card.completions() == [(0xfe, 0x05)]
    card.set("fault", "none")
    card.run(MS)
    assert card.completions() == [(0xfe, 0x05)]


def test_large_flushes_take_turns(card):
    """Or one store to a shared record could keep QEMU busy for seconds."""
    qps, wqes, ignores_overrun = (QPN, QPN + 1), 1 << 14, {0: 1 << 17}
    card.create_cq(CQN + 1, OTHER_RING, changes=ignores_overrun)
    for qpn in qps:
        card.create_qp(qpn=qpn, changes={
            0x08: 1 << 29 | 14 << 19 | 2 << 16 | 2 << 8, 0x9c: CQN + 1})
    for qpn in qps:
        card.must("TO_ERROR", 0, qpn)
        card.write(record(qp_records(qpn)[1]), words(wqes))
    for polls in 1, 2:
        card.run(MS)
        assert card.stats()["error_completions"] == polls * wqes


def test_consumer_record_is_read_before_an_overrun(card):
    card.create_cq(CQN + 1, OTHER_RING, log=2)
    card.create_qp(changes={0x7c: CQN + 1})
    complete(card, 3)
    card.consume(1, CQN + 1)
    complete(card, 1)
    assert card.events() == []
    complete(card, 1)
    assert card.events() == [(0x04, CQN + 1), (0x05, QPN)]


def test_counters_run_on_through_a_resize(card):
    card.create_qp()
    complete(card, 6)
    smaller = box({8: OTHER_RING, 0x0c: 2 << 24, 0x1c: KEY})
    assert card.command("RESIZE_CQ", smaller, CQN, 1) == 0x40
    card.consume(5)
    card.write(OTHER_RING, (bytes(31) + b"\x80") * 4)
    card.must("RESIZE_CQ", smaller, CQN, 1)
    complete(card, 1)
    assert card.read(OTHER_RING, 128)[31::32] == b"\x80\x80\0\x80"
    card.must("QUERY_CQ", 0, CQN)
    assert card.read(OUTBOX + 0x28, 8) == words(5, 7)


def test_cq_arming(card):
    card.create_qp()
    card.arm_cq(0, command=ARM_SOLICITED)
    complete(card, 1)
    assert card.events() == []
    card.arm_cq(0)
    assert card.events() == FIRED, "widened, and the entry is there"
    card.arm_cq(3, sequence=2, command=ARM_AT_COUNTER)
    complete(card, 1)
    assert card.events() == []
    complete(card, 1)
    assert card.events() == FIRED


def offloading(layout=CHECKSUMS):
    return running(BareMemFreeCard, "ipoib-checksum=on", layout)


def transmit(card, payload, flags):
    card.write(DATA, payload)
    card.post_send(SEND, datagram_segment() + pointer(len(payload)),
                   control=(flags | 1, 0))
    sent, = card.sent()
    return sent.body[8:]


def verdict(card, payload):
    """Whether the CQE calls the IP header good, and its sum."""
    card.post_receive(pointer(300))
    card.send(packet(UD_SEND, words(QKEY, 5) + payload))
    entry = card.entries(CQ_RING)[-1]
    assert word(entry, 0x14) == 40 + len(payload)
    return entry[0x0c] & 1, entry[4] << 8 | entry[8]


def spoil(payload, *offsets):
    return box({0: payload} | dict.fromkeys(offsets, b"??"), len(payload))


def test_checksums_are_inserted():
    with offloading() as card:
        card.create_qp(UD)
        for protocol, at in (TCP, TCP_CHECKSUM), (UDP, UDP_CHECKSUM):
            good = ip_packet(protocol, SEGMENT)
            bad = spoil(good, IP_CHECKSUM, at)
            assert transmit(card, bad, IP_SUM | TRANSPORT_SUM) == good
            assert transmit(card, bad, IP_SUM) == spoil(good, at)
            assert transmit(card, bad, TRANSPORT_SUM) == spoil(good,
                                                               IP_CHECKSUM)
        fragment = spoil(ip_packet(UDP, SEGMENT, 0x2000), UDP_CHECKSUM)
        for untouched in fragment, b"\x86\xdd" + bad[2:], bad[:-1]:
            assert transmit(card, untouched, IP_SUM | TRANSPORT_SUM) == \
                untouched
        assert card.stats()["checksums_inserted"] == 4


def test_checksums_are_reported():
    with offloading() as card:
        card.create_qp(UD)
        for protocol in TCP, UDP:
            good = ip_packet(protocol, SEGMENT)
            assert verdict(card, good) == (1, 0xffff)
        assert verdict(card, good[:24] + b"qq" + good[26:]) == (1, 0x0102)
        assert verdict(card, spoil(good, IP_CHECKSUM)) == (0, 0)
        assert verdict(card, ip_packet(UDP, SEGMENT, 0x2000)) == (1, 0)
        assert verdict(card, ip_packet(1, SEGMENT)) == (1, 0)
        assert card.stats()["checksums_verified"] == 2


def test_checksums_without_the_pseudo_header():
    good = ip_packet(UDP, SEGMENT)
    pseudo_sum = ones_complement_sum(good[16:24]
                                     + words(UDP << 16 | len(SEGMENT)))
    seeded = box({0: good, UDP_CHECKSUM: pseudo_sum.to_bytes(2, "big")},
                 len(good))
    with offloading({0x14: 1 << 3}) as card:
        card.create_qp(UD)
        assert transmit(card, seeded, TRANSPORT_SUM) == good
        assert verdict(card, good) == (1, 0xffff - pseudo_sum)


def test_checksums_are_off_until_init_hca_asks():
    good = ip_packet(TCP, SEGMENT)
    bad = spoil(good, IP_CHECKSUM, TCP_CHECKSUM)
    with offloading({}) as card:
        card.must("QUERY_DEV_LIM")
        assert card.register(OUTBOX + 0x44) & 0x80
        card.create_qp(UD)
        assert transmit(card, bad, IP_SUM | TRANSPORT_SUM) == bad
        assert verdict(card, good) == (0, 0)
