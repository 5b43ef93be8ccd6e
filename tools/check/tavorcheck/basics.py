# SPDX-License-Identifier: GPL-2.0
"""Checks of the driver and of firmware's commands. They need no link."""

from pyverbs.pyverbs_error import PyverbsError
from pyverbs.qp import QPAttr

from .cards import DRIVERS, Card, read
from .outcome import Failed, expect
from .verbs import FIRST_PSN, IBV, Device, End, connect

PAIRS = 16


def device(card: Card) -> str:
    if card.driver not in DRIVERS:
        raise Failed(f"the card is bound to {card.driver or 'no driver'}: "
                     "see 'lspci -k' and the kernel's log")
    name = card.device.name
    try:
        with Device(card) as opened:
            End(opened, card.ports[0], IBV.QPT_RC)
    except PyverbsError as error:
        raise Failed(f"{name} does not work, and may be stopped: {error}")
    return (f"{name}, {card.driver}, board {read(card.device / 'board_id')}, "
            f"firmware {opened.limits.fw_version}")


def contexts(card: Card) -> str:
    """Each QP has its own entry in the card's table, and its state."""
    port = card.ports[0]
    mask = IBV.QP_STATE | IBV.QP_DEST_QPN | IBV.QP_SQ_PSN | IBV.QP_RQ_PSN
    with Device(card) as opened:
        pairs = [connect(End(opened, port, IBV.QPT_RC),
                         End(opened, port, IBV.QPT_RC)) for _ in range(PAIRS)]
        for end, peer in pairs + [pair[::-1] for pair in pairs]:
            found, _ = end.qp.query(mask)
            expect(f"(state, peer, PSN, PSN) of QP {end.qp.qp_num:#x}",
                   (int(found.qp_state), found.dest_qp_num, found.sq_psn,
                    found.rq_psn),
                   (IBV.QPS_RTS, peer.qp.qp_num, FIRST_PSN, FIRST_PSN))
    return f"{2 * PAIRS} QPs read back as they were set"


def flush(card: Card) -> str:
    """The kernel drains a QP so, and a mem-free card gets no doorbell."""
    with Device(card) as opened:
        end = End(opened, card.ports[0], IBV.QPT_RC).start()
        end.qp.modify(QPAttr(IBV.QPS_ERR), IBV.QP_STATE)
        end.post_receive(1)
        end.completion("a receive on a failed QP", IBV.WC_WR_FLUSH_ERR)
    return "a receive that is posted to a failed QP is flushed"
