/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Receive queues, shared or not. */
#include "qemu/osdep.h"
#include "command.h"
#include "qp.h"

enum { MAX_CREDITS = 0xffff };

bool tavor_receive_doorbell(TavorReceiveQueue *rq, TavorLink link,
                            unsigned credits)
{
    if (rq->credits + credits > MAX_CREDITS) {
        return false;
    }
    if (!rq->credits) {
        rq->next = link;
    }
    rq->credits += credits;
    return true;
}

static void check_limit(TavorSRQ *srq)
{
    if (srq->queue.credits < tavor_get(srq->context, SRQC_LIMIT)) {
        tavor_set(srq->context, SRQC_LIMIT, 0);
        tavor_event_raise(srq->object.card, EVENT_SRQ_LIMIT,
                          srq->object.number);
    }
}

/* Returns false if there is no WQE. One that is bad fails when it is used. */
bool tavor_receive_take(TavorQP *qp)
{
    TavorReceiveQueue *rq = qp->srq ? &qp->srq->queue : &qp->rq;
    TavorReceive *receive = &qp->receive;
    Tavor *t = qp->object.card;

    if (receive->held) {
        return true;
    }
    if (!rq->credits) {
        t->stats.packets_without_wqe++;
        return false;
    }
    rq->credits--;
    receive->held = true;
    receive->link = rq->next;
    receive->syndrome = SYNDROME_NONE;
    if (qp->srq) {
        receive->link.units = tavor_get(qp->srq->context, SRQC_WQE_UNITS);
        check_limit(qp->srq);
    }
    if (!tavor_wqe_read(qp, qp->srq, receive->link, receive->wqe)) {
        receive->syndrome = SYNDROME_LOCAL_PROTECTION;
        if (qp->srq) {
            tavor_set(qp->srq->context, SRQC_STATE, 1);
            tavor_event_raise(t, EVENT_SRQ_FATAL, qp->srq->object.number);
            rq->credits = 0;
        }
        tavor_qp_fail(qp, EVENT_QP_FATAL);
        return true;
    }
    rq->next = tavor_link_in(receive->wqe);
    if (!tavor_wqe_parse_list(t, &receive->data,
                              qp->srq ? LIST_SHARED_SCATTER : LIST_SCATTER,
                              receive->wqe + WQE_UNIT,
                              receive->wqe + receive->link.units * WQE_UNIT)) {
        receive->syndrome = SYNDROME_LOCAL_OPERATION;
    }
    return true;
}

/* On failure the QP is in ERROR, and the flush reports the syndrome. */
bool tavor_receive_store(TavorQP *qp, uint32_t offset, const void *buf,
                         size_t size)
{
    TavorReceive *receive = &qp->receive;

    if (!receive->syndrome) {
        if ((uint64_t)offset + size > receive->data.length) {
            receive->syndrome = SYNDROME_LOCAL_LENGTH;
        } else if (!tavor_scatter(qp, &receive->data, offset, buf, size)) {
            receive->syndrome = SYNDROME_LOCAL_PROTECTION;
        }
    }
    if (receive->syndrome) {
        tavor_qp_set_state(qp, QP_ERROR);
    }
    return !receive->syndrome;
}

void tavor_receive_complete(TavorQP *qp, const TavorPacket *packet,
                            uint32_t length)
{
    uint8_t cqe[ENTRY_SIZE] = { 0 };

    tavor_set(cqe, CQE_SOURCE_QPN, packet->source_qpn);
    tavor_set(cqe, CQE_SL, packet->sl);
    tavor_set(cqe, CQE_GRH, packet->has_grh && !qp_is_connected(qp));
    tavor_set(cqe, CQE_PATH_BITS,
              tavor_port_path_bits(qp_port(qp), packet->dlid));
    tavor_set(cqe, CQE_SLID, packet->slid);
    tavor_set(cqe, CQE_IMMEDIATE, packet->immediate);
    tavor_set(cqe, CQE_BYTES, length);
    tavor_set(cqe, CQE_OPCODE, packet->opcode);
    qp->receive.held = false;
    tavor_wqe_complete(qp, qp->receive.link, qp->receive.wqe, cqe,
                       packet->solicited);
}

void tavor_receive_flush(TavorQP *qp)
{
    if (qp->receive.held) {
        tavor_wqe_fail(qp, false, qp->receive.link, qp->receive.syndrome,
                       qp->rq.credits);
    } else if (qp->rq.credits) {
        tavor_wqe_fail(qp, false, qp->rq.next, SYNDROME_FLUSHED,
                       qp->rq.credits - 1);
    }
    qp->receive.held = false;
    qp->rq.credits = 0;
    if (qp->srq && !qp->last_wqe_reported) {
        qp->last_wqe_reported = true;
        tavor_event_raise(qp->object.card, EVENT_LAST_WQE, qp->object.number);
    }
}

TavorStatus tavor_sw2hw_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_object_check_free(t, cmd, TABLE_SRQ) ?:
                         tavor_uar_check(t, cmd, tavor_get(cmd->in, SRQC_UAR));
    TavorSRQ *srq;

    if (status) {
        return status;
    }
    if (!tavor_get(cmd->in, SRQC_WQE_UNITS)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER, "WQEs of no size");
    }
    srq = tavor_object_new(t, TABLE_SRQ, cmd->modifier, sizeof(*srq));
    memcpy(srq->context, cmd->in, SRQC_SIZE);
    tavor_set(srq->context, SRQC_STATE, 0);
    return STATUS_OK;
}

TavorStatus tavor_query_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorSRQ *srq = tavor_object_require(t, cmd, TABLE_SRQ, cmd->modifier,
                                         &status);

    if (srq) {
        memcpy(cmd->out, srq->context, SRQC_SIZE);
        tavor_set(cmd->out, SRQC_NEXT_WQE, srq->queue.next.address >> 6);
        tavor_set(cmd->out, SRQC_COUNT, srq->queue.credits);
    }
    return status;
}

TavorStatus tavor_hw2sw_srq(Tavor *t, TavorCommand *cmd)
{
    return tavor_query_srq(t, cmd) ?: tavor_object_release(t, cmd, TABLE_SRQ);
}

TavorStatus tavor_arm_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorSRQ *srq = tavor_object_require(t, cmd, TABLE_SRQ, cmd->modifier,
                                         &status);

    if (srq) {
        tavor_set(srq->context, SRQC_LIMIT, cmd->input);
    }
    return status;
}
