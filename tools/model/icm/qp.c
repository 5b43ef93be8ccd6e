/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rings of a QP, which its context describes once, at RST2INIT. */
#include "qemu/osdep.h"
#include "icm.h"

static const TavorField ring_fields[] = {
    QPC_LOG_SEND_WQES, QPC_LOG_SEND_UNITS, QPC_SEND_RING, QPC_SEND_RECORD,
    QPC_LOG_RECEIVE_WQES, QPC_LOG_RECEIVE_UNITS, QPC_RECEIVE_RING,
    QPC_RECEIVE_RECORD,
};

TavorStatus tavor_icm_check_ring(Tavor *t, const TavorCommand *cmd,
                                 unsigned log_wqes, unsigned max_log_wqes,
                                 unsigned log_units)
{
    if (log_wqes > max_log_wqes || log_units < MIN_LOG_UNITS ||
        log_units > MAX_LOG_UNITS) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "no queue has 2^%u WQEs of %u bytes", log_wqes,
                            WQE_UNIT << log_units);
    }
    return STATUS_OK;
}

TavorStatus tavor_icm_check_queues(Tavor *t, const TavorCommand *cmd,
                                   const uint8_t *context)
{
    uint32_t uar = tavor_get(context, QPC_UAR);
    uint32_t send_index = tavor_get(context, QPC_SEND_RECORD);
    TavorStatus status =
        tavor_icm_check_ring(t, cmd, tavor_get(context, QPC_LOG_SEND_WQES),
                             LOG_MAX_WQES,
                             tavor_get(context, QPC_LOG_SEND_UNITS));

    if (status || tavor_get(context, QPC_HAS_SRQ)) {
        return status ?: tavor_record_check(t, cmd, uar, send_index);
    }
    return tavor_icm_check_ring(t, cmd,
                                tavor_get(context, QPC_LOG_RECEIVE_WQES),
                                LOG_MAX_WQES,
                                tavor_get(context, QPC_LOG_RECEIVE_UNITS)) ?:
           tavor_record_check_pair(t, cmd, uar, send_index,
                                   tavor_get(context, QPC_RECEIVE_RECORD));
}

void tavor_icm_start_queues(TavorQP *qp, const uint8_t *context)
{
    uint32_t uar = qp_get(qp, QPC_UAR);

    for (size_t i = 0; i < ARRAY_SIZE(ring_fields); i++) {
        tavor_copy_field(qp->context, context, ring_fields[i]);
    }
    tavor_icm_qp(qp)->sq = (TavorWorkQueue) {
        .record = tavor_record_claim(&qp->object, RECORD_SEND, uar,
                                     qp_get(qp, QPC_SEND_RECORD)),
        .start = qp_get(qp, QPC_SEND_RING) << 6,
        .log_wqes = qp_get(qp, QPC_LOG_SEND_WQES),
        .log_units = qp_get(qp, QPC_LOG_SEND_UNITS),
    };
    if (qp->srq) {
        return;
    }
    tavor_icm_qp(qp)->rq = (TavorWorkQueue) {
        .record = tavor_record_claim(&qp->object, RECORD_RECEIVE, uar,
                                     qp_get(qp, QPC_RECEIVE_RECORD)),
        .start = qp_get(qp, QPC_RECEIVE_RING) << 6,
        .log_wqes = qp_get(qp, QPC_LOG_RECEIVE_WQES),
        .log_units = qp_get(qp, QPC_LOG_RECEIVE_UNITS),
    };
}

void tavor_icm_query_queues(const TavorQP *qp, uint8_t *context)
{
    tavor_set(context, QPC_SEND_COUNTER, tavor_icm_qp(qp)->sq.counter);
    tavor_set(context, QPC_RECEIVE_COUNTER, tavor_icm_qp(qp)->rq.counter);
}

void tavor_icm_free_queues(TavorQP *common)
{
    TavorICMQP *qp = tavor_icm_qp(common);

    g_queue_clear_full(&qp->batches, g_free);
    if (QTAILQ_IN_USE(qp, watch_entry)) {
        QTAILQ_REMOVE(&tavor_icm(common->object.card)->watched, qp,
                      watch_entry);
    }
}

/* Old firmware names the slot before the ring in place of the ring's last. */
uint32_t tavor_icm_name_wqe(const TavorQP *qp, TavorWQELink link,
                            const uint8_t *cqe)
{
    const TavorWorkQueue *rq = &tavor_icm_qp(qp)->rq;

    if (qp->object.card->readings.last_receive_below && !qp->srq &&
        tavor_get(cqe, CQE_OPCODE) == CQE_OPCODE_RECEIVE_ERROR &&
        link.address == work_queue_slot(rq, work_queue_size(rq) - 1)) {
        return rq->start - work_queue_stride(rq);
    }
    return link.address;
}
