# SPDX-License-Identifier: GPL-2.0
"""The NOP WQE, and the sends with invalidate that only later cards know."""

import pytest
from bare_card import (CQN, CQ_RING, DATA, EQ_RING, KEY, MS, QPN, RC, UC,
                       BareCard, packet, pointer, words)
from bare_mem_free import BareMemFreeCard
from model_cases import running

NOP, WRITE, SEND, SEND_IMMEDIATE = 0x00, 0x08, 0x0a, 0x0b
SEND_ERROR, RECEIVE_ERROR, FLUSHED, BAD_OPERATION = 0xff, 0xfe, 0x05, 0x02
ACK, NAK_INVALID, INVALID_REQUEST, ERROR_STATE = 0x11, 0x61, 0x10, 6
MTU = 256

pytestmark = pytest.mark.parametrize("family", [BareCard, BareMemFreeCard],
                                     ids=["ddr", "icm"])


@pytest.fixture
def card(request, family):
    with running(family, getattr(request, "param", "")) as started:
        yield started


def post(card, opcode, segments=b"", qpn=QPN):
    """Each request is fetched before the next is posted."""
    card.post_send(opcode, segments, qpn)
    card.run()


def test_nop_completes_in_order(card):
    card.create_qp()
    for opcode, segments in (SEND, pointer(4)), (NOP, b""):
        post(card, opcode, segments)
    assert (len(card.sent()), card.completions()) == (1, [])
    post(card, SEND, pointer(8))
    card.send(packet(ACK, words(0), psn=0))
    assert card.completions() == [(SEND, 4), (NOP, 0)]
    assert [sent.psn for sent in card.sent()] == [1], "a NOP takes no PSN"


def test_nop_needs_no_link(family):
    with family() as card:
        card.map_bars()
        card.open_hca()
        card.create_region(KEY)
        card.create_eq(0, EQ_RING)
        card.create_cq(CQN, CQ_RING)
        for qpn, service in enumerate((RC, UC), QPN):
            card.create_qp(service, qpn)
            post(card, NOP, qpn=qpn)
            assert card.completions() == [(NOP, 0)]
        stats = card.stats()
        assert (stats["port1_state"], stats["packets_dropped"]) == (1, 0)
        assert card.calls() == []


@pytest.mark.parametrize("card", ["fault=nop-refused"], indirect=True)
def test_card_that_refuses_nop(card):
    card.create_qp()
    post(card, NOP)
    assert card.completions() == [(SEND_ERROR, BAD_OPERATION)]
    assert card.qp_state() == ERROR_STATE

    card.set("fault", "nop-refused quiet")
    card.create_qp(qpn=QPN + 1)
    post(card, NOP, qpn=QPN + 1)
    card.run(1000 * MS)
    assert card.completions() == []
    card.must("TO_ERROR", 0, QPN + 1)
    assert card.completions() == [(SEND_ERROR, FLUSHED)]
    assert card.stats()["faults_fired"] == 2


def test_card_that_sends_with_invalidate(card):
    def opcodes(opcode, segments, qpn=QPN):
        post(card, opcode, segments, qpn)
        return [(sent.opcode, len(sent.body)) for sent in card.sent()]

    card.set("fault", "send-invalidate nth=2")
    card.create_qp()
    card.create_qp(UC, QPN + 1)
    assert opcodes(SEND, pointer(8)) == [(0x04, 8)]
    assert opcodes(SEND, pointer(8)) == [(0x17, 4 + 8)]
    assert opcodes(SEND, pointer(MTU + 8)) == [(0x00, MTU), (0x16, 4 + 8)]
    assert opcodes(SEND_IMMEDIATE, pointer(8)) == [(0x05, 4 + 8)]
    assert opcodes(WRITE, bytes(16) + pointer(8)) == [(0x0a, 16 + 8)]
    assert opcodes(SEND, pointer(8), QPN + 1) == [(0x24, 8)]
    assert card.stats()["faults_fired"] == 2


def test_send_with_invalidate_is_an_invalid_request(card):
    messages = ([(0x17, words(KEY))], [(0x17, words(KEY) + b"abcd")],
                [(0x00, bytes(MTU)), (0x16, words(KEY) + b"abcd")])
    for qpn, message in enumerate(messages, QPN):
        card.create_qp(qpn=qpn)
        card.post_receive(pointer(2 * MTU), qpn)
        for psn, (opcode, body) in enumerate(message):
            card.send(packet(opcode, body, qpn, psn, ack=False))
        nak, = card.sent()
        assert (nak.opcode, nak.psn, nak.body[0]) == (ACK, psn, NAK_INVALID)
        assert card.events() == [(INVALID_REQUEST, qpn)]
        assert card.completions() == [(RECEIVE_ERROR, FLUSHED)]
        assert b"abcd" not in card.read(DATA, 2 * MTU)
