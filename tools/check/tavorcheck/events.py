# SPDX-License-Identifier: GPL-2.0
"""Checks of interrupts. Their events come from QP transitions, with no link."""

import time

from pyverbs.cq import CQ, CompChannel
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr

from .cards import Card
from .outcome import Skipped, blocking_for, expect
from .verbs import DEPTH, IBV, Device, End

ROUNDS = 4
#: On an SRQ, these outgrow ib_tavor's first event queue.
MANY_QPS = 1030
#: ib_tavor gives the memory back this long after they have gone.
SHRINK_SECONDS = 5


def vectors(card: Card) -> str:
    """Each completion vector interrupts, and does so again once rearmed."""
    with Device(card) as device:
        count = device.context.num_comp_vectors
        for vector in range(count):
            channel = CompChannel(device.context)
            cq = CQ(device.context, DEPTH, None, channel, vector)
            end = End(device, card.ports[0], IBV.QPT_RC, cq=cq)
            for number in range(ROUNDS):
                end.start().post_receive(1, number)
                cq.req_notify()
                end.qp.modify(QPAttr(IBV.QPS_ERR), IBV.QP_STATE)
                with blocking_for(f"event on completion vector {vector}"):
                    channel.get_cq_event(cq)
                flushed = end.completion("a flush", IBV.WC_WR_FLUSH_ERR)
                expect("the wr_id of a flush", flushed.wr_id, number)
                end.qp.modify(QPAttr(IBV.QPS_RESET), IBV.QP_STATE)
    kind = "MSI-X" if (card.path / "msi_irqs").exists() else "INTx"
    return f"{kind}, {ROUNDS} completion events on each of {count}"


def _drain(end: End) -> None:
    drain = QPAttr(IBV.QPS_SQD)
    drain.en_sqd_async_notify = 1
    for _ in range(ROUNDS):
        end.qp.modify(drain, IBV.QP_STATE | IBV.QP_EN_SQD_ASYNC_NOTIFY)
        end.device.expect_event(IBV.EVENT_SQ_DRAINED)
        end.qp.modify(QPAttr(IBV.QPS_RTS), IBV.QP_STATE)


def events(card: Card) -> str:
    with Device(card) as device:
        _drain(End(device, card.ports[0], IBV.QPT_RC).start())
    return f"{ROUNDS} asynchronous events"


def growth(card: Card) -> str:
    """Events arrive once ib_tavor has moved them to larger queues, and back.

    On a mem-free card the last QP also lies in newly mapped memory.
    """
    with Device(card) as device:
        if device.limits.max_qp < 2 * MANY_QPS:
            raise Skipped("the card has too few QPs to spare")
        srq = device.shared_queue()
        end = End(device, card.ports[0], IBV.QPT_RC, srq=srq).start()
        idle = QPInitAttr(IBV.QPT_RC, scq=end.cq, rcq=end.cq, srq=srq,
                          cap=QPCap(1, 0))
        device.kept += (QP(device.pd, idle) for _ in range(MANY_QPS))
        _drain(end)
        end.qp.modify(QPAttr(IBV.QPS_ERR), IBV.QP_STATE)
        device.expect_event(IBV.EVENT_QP_LAST_WQE_REACHED)
        _drain(End(device, card.ports[0], IBV.QPT_RC).start())
    time.sleep(SHRINK_SECONDS + 1)
    events(card)
    return f"asynchronous events beside {MANY_QPS} QPs, and after them"
