/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Receive queues, shared or not. Each is a linked list of WQEs, and a doorbell
 * gives the card credits for more of them.
 */
#include "qemu/osdep.h"
#include "ddr.h"

enum { MAX_CREDITS = 0xffff };

bool tavor_ddr_receive_doorbell(TavorDDRReceiveQueue *rq, TavorWQELink link,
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

static bool fetch_from_srq(TavorQP *qp, TavorDDRSRQ *srq)
{
    TavorWQELink link = srq->rq.next;

    if (!srq->rq.credits) {
        return false;
    }
    tavor_srq_check_limit(&srq->common, --srq->rq.credits);
    link.units = tavor_get(srq->context, SRQC_WQE_UNITS);
    if (tavor_receive_load(qp, link, LIST_OPEN_SCATTER)) {
        srq->rq.next = tavor_wqe_link(qp->receive.wqe);
    } else {
        srq->rq.credits = 0;
    }
    return true;
}

bool tavor_ddr_fetch_receive(TavorQP *qp)
{
    TavorDDRReceiveQueue *rq = &tavor_ddr_qp(qp)->rq;

    if (qp->srq) {
        return fetch_from_srq(qp, container_of(qp->srq, TavorDDRSRQ, common));
    }
    if (!rq->credits) {
        return false;
    }
    rq->credits--;
    if (tavor_receive_load(qp, rq->next, LIST_SCATTER)) {
        rq->next = tavor_wqe_link(qp->receive.wqe);
    }
    return true;
}

uint32_t tavor_ddr_receives_posted(const TavorQP *qp)
{
    return tavor_ddr_qp(qp)->rq.credits;
}

/* One error CQE names the first WQE, and counts those behind it. */
void tavor_ddr_flush_receives(TavorQP *qp)
{
    TavorDDRReceiveQueue *rq = &tavor_ddr_qp(qp)->rq;

    if (qp->receive.held) {
        tavor_wqe_fail(qp, false, qp->receive.link, qp->receive.syndrome,
                       rq->credits);
    } else if (rq->credits) {
        tavor_wqe_fail(qp, false, rq->next, SYNDROME_FLUSHED, rq->credits - 1);
    }
    rq->credits = 0;
}

TavorStatus tavor_ddr_sw2hw_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_object_check_free(t, cmd, TABLE_SRQ) ?:
                         tavor_uar_check(t, cmd, tavor_get(cmd->in, SRQC_UAR));
    TavorDDRSRQ *srq;

    if (status) {
        return status;
    }
    if (!tavor_get(cmd->in, SRQC_WQE_UNITS)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER, "WQEs of no size");
    }
    srq = tavor_object_new(t, TABLE_SRQ, cmd->modifier, sizeof(*srq));
    memcpy(srq->context, cmd->in, SRQC_SIZE);
    srq->common.pd = tavor_get(cmd->in, SRQC_PD);
    srq->common.key = tavor_get(cmd->in, SRQC_KEY);
    srq->common.wqe_base = tavor_get(cmd->in, SRQC_WQE_BASE);
    srq->common.limit = tavor_get(cmd->in, SRQC_LIMIT);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorDDRSRQ *srq = tavor_object_require(t, cmd, TABLE_SRQ, cmd->modifier,
                                            &status);

    if (srq) {
        memcpy(cmd->out, srq->context, SRQC_SIZE);
        tavor_set(cmd->out, SRQC_STATE, srq->common.failed);
        tavor_set(cmd->out, SRQC_LIMIT, srq->common.limit);
        tavor_set(cmd->out, SRQC_NEXT_WQE, srq->rq.next.address >> 6);
        tavor_set(cmd->out, SRQC_COUNT, srq->rq.credits);
    }
    return status;
}

TavorStatus tavor_ddr_hw2sw_srq(Tavor *t, TavorCommand *cmd)
{
    return tavor_ddr_query_srq(t, cmd) ?:
           tavor_object_release(t, cmd, TABLE_SRQ);
}
