/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared receive queues: linked lists, whose record counts the WQEs posted. */
#include "qemu/osdep.h"
#include "icm.h"

typedef struct TavorICMSRQ {
    TavorSRQ common;
    uint8_t context[SRQC_SIZE];
    TavorWorkQueue wq;
    uint32_t next_wqe;
} TavorICMSRQ;

bool tavor_icm_fetch_from_srq(TavorQP *qp)
{
    TavorICMSRQ *srq = container_of(qp->srq, TavorICMSRQ, common);
    TavorWQELink link = {
        .address = srq->next_wqe,
        .units = 1 << srq->wq.log_units,
    };
    uint32_t available = srq->common.failed ? 0
                                            : tavor_record_count_wqes(&srq->wq);

    if (!available) {
        return false;
    }
    srq->wq.counter++;
    tavor_srq_check_limit(&srq->common, available - 1);
    /* Take the link now: the driver changes it once the WQE has completed. */
    if (tavor_receive_load(qp, link, LIST_OPEN_SCATTER)) {
        srq->next_wqe = tavor_wqe_link(qp->receive.wqe).address;
    }
    return true;
}

TavorStatus tavor_icm_sw2hw_srq(Tavor *t, TavorCommand *cmd)
{
    uint32_t uar = tavor_get(cmd->in, SRQC_UAR);
    uint32_t index = tavor_get(cmd->in, SRQC_RECORD);
    unsigned log_wqes = tavor_get(cmd->in, SRQC_LOG_WQES);
    unsigned log_units = tavor_get(cmd->in, SRQC_LOG_UNITS);
    /* The spare WQE takes an SRQ of the largest depth to twice that size. */
    TavorStatus status =
        tavor_object_check_free(t, cmd, TABLE_SRQ) ?:
        tavor_icm_check_ring(t, cmd, log_wqes, LOG_MAX_WQES + 1, log_units) ?:
        tavor_uar_check(t, cmd, uar) ?: tavor_record_check(t, cmd, uar, index);
    TavorICMSRQ *srq;

    if (status) {
        return status;
    }
    if (tavor_get(cmd->in, SRQC_NUMBER) != cmd->modifier) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "the context of SRQ 0x%x has the number 0x%x",
                            cmd->modifier, tavor_get(cmd->in, SRQC_NUMBER));
    }
    srq = tavor_object_new(t, TABLE_SRQ, cmd->modifier, sizeof(*srq));
    memcpy(srq->context, cmd->in, SRQC_SIZE);
    srq->common.pd = tavor_get(cmd->in, SRQC_PD);
    srq->common.key = tavor_get(cmd->in, SRQC_KEY);
    srq->common.wqe_base = tavor_get(cmd->in, SRQC_WQE_BASE);
    srq->common.limit = tavor_get(cmd->in, SRQC_LIMIT);
    srq->next_wqe = tavor_get(cmd->in, SRQC_NEXT_WQE) << 6;
    srq->wq.log_wqes = log_wqes;
    srq->wq.log_units = log_units;
    srq->wq.record = tavor_record_claim(&srq->common.object, RECORD_SRQ, uar,
                                        index);
    return STATUS_OK;
}

TavorStatus tavor_icm_query_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorICMSRQ *srq = tavor_object_require(t, cmd, TABLE_SRQ, cmd->modifier,
                                            &status);

    if (srq) {
        memcpy(cmd->out, srq->context, SRQC_SIZE);
        tavor_set(cmd->out, SRQC_STATE, srq->common.failed);
        tavor_set(cmd->out, SRQC_NEXT_WQE, srq->next_wqe >> 6);
        tavor_set(cmd->out, SRQC_LIMIT, srq->common.limit);
        tavor_set(cmd->out, SRQC_AVAILABLE, tavor_record_count_wqes(&srq->wq));
        tavor_set(cmd->out, SRQC_COUNTER, srq->wq.counter);
    }
    return status;
}

TavorStatus tavor_icm_hw2sw_srq(Tavor *t, TavorCommand *cmd)
{
    return tavor_icm_query_srq(t, cmd) ?:
           tavor_object_release(t, cmd, TABLE_SRQ);
}
