/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Receive rings. They have no doorbell: the card reads the record as needed. */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    WATCH_SOON_NS = SCALE_MS,
    WATCH_LATE_NS = 100 * SCALE_MS,
    QPS_PER_POLL = 256,
    /* A poll takes no further QP once it has flushed this many. */
    WQES_PER_POLL = 1 << LOG_MAX_WQES,
};

/* Drivers post more entries than a link's size covers, so take the slot. */
static TavorWQELink take_slot(TavorWorkQueue *rq)
{
    return (TavorWQELink) {
        .address = work_queue_slot(rq, rq->counter++),
        .units = 1 << rq->log_units,
    };
}

uint32_t tavor_icm_receives_posted(const TavorQP *qp)
{
    return qp->srq ? 0 : tavor_record_count_wqes(&tavor_icm_qp(qp)->rq);
}

/* The model does not need the link, but a real card may follow it. */
static void check_link(TavorQP *qp, const TavorWorkQueue *rq)
{
    TavorWQELink link = tavor_wqe_link(qp->receive.wqe);

    if (link.address != work_queue_slot(rq, rq->counter) || !link.units) {
        tavor_misuse(qp->object.card, rq->record.uar, VIOLATION_WQE,
                     "QP 0x%x: receive WQE 0x%x does not link to the next slot",
                     qp->object.number, qp->receive.link.address);
    }
}

bool tavor_icm_fetch_receive(TavorQP *qp)
{
    TavorWorkQueue *rq = &tavor_icm_qp(qp)->rq;

    if (qp->srq) {
        return tavor_icm_fetch_from_srq(qp);
    }
    if (!tavor_record_count_wqes(rq)) {
        return false;
    }
    if (tavor_receive_load(qp, take_slot(rq), LIST_OPEN_SCATTER)) {
        check_link(qp, rq);
    }
    return true;
}

static uint32_t flush_posted(TavorICMQP *qp)
{
    uint32_t count = tavor_record_count_wqes(&qp->rq);

    for (uint32_t i = 0; i < count; i++) {
        tavor_wqe_fail(&qp->common, false, take_slot(&qp->rq), SYNDROME_FLUSHED,
                       0);
    }
    return count;
}

static void schedule_poll(Tavor *t)
{
    int64_t delay = t->readings.error_receives_late ? WATCH_LATE_NS
                                                    : WATCH_SOON_NS;

    timer_mod_anticipate_ns(&tavor_icm(t)->watch_timer, tavor_now() + delay);
}

/* Each WQE gets its own error CQE. Later ones are found only by polling. */
void tavor_icm_flush_receives(TavorQP *common)
{
    TavorICMQP *qp = tavor_icm_qp(common);
    Tavor *t = common->object.card;

    if (common->receive.held) {
        tavor_wqe_fail(common, false, common->receive.link,
                       common->receive.syndrome, 0);
    }
    if (!common->srq && !QTAILQ_IN_USE(qp, watch_entry)) {
        flush_posted(qp);
        QTAILQ_INSERT_TAIL(&tavor_icm(t)->watched, qp, watch_entry);
        schedule_poll(t);
    }
}

/* The QPs take turns, so that many of them cost no more than a few. */
static void poll_some_watched(TavorICM *icm)
{
    const TavorICMQP *last = QTAILQ_LAST(&icm->watched);
    TavorICMQP *qp = NULL;
    int budget = WQES_PER_POLL;

    for (int i = 0; i < QPS_PER_POLL && qp != last && budget > 0; i++) {
        qp = QTAILQ_FIRST(&icm->watched);
        QTAILQ_REMOVE(&icm->watched, qp, watch_entry);
        QTAILQ_INSERT_TAIL(&icm->watched, qp, watch_entry);
        budget -= flush_posted(qp);
    }
}

void tavor_icm_poll_watched(void *card)
{
    Tavor *t = card;
    bool was_engaged = tavor_engine_enter(t);

    if (tavor_can_dma(t) && !t->faults.error_receives_lost) {
        poll_some_watched(tavor_icm(t));
    }
    if (!QTAILQ_EMPTY(&tavor_icm(t)->watched)) {
        schedule_poll(t);
    }
    tavor_engine_leave(t, was_engaged);
}
