/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Send rings. A doorbell announces a batch of WQEs, and describes the first.
 * Each other WQE is described by the link in the slot before its own.
 */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    DB_WQES = FLD(0, 31, 24),
    DB_COUNTER = FLD(0, 23, 8),
    /* The WQEs that one flush reads at most. */
    MAX_INSPECTED = 1024,
};

typedef struct SendBatch {
    uint16_t first;
    TavorWQELink link;
    bool rung_in_error;
} SendBatch;

static void send_misuse(TavorQP *qp, uint32_t address, const char *problem)
{
    tavor_misuse(qp->object.card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                 "QP 0x%x: WQE 0x%x %s", qp->object.number, address, problem);
}

/* Reads the link in the slot of WQE @counter, which describes the next WQE. */
static bool read_link(TavorQP *qp, uint16_t counter, uint8_t *link)
{
    TavorWQELink start = {
        .address = work_queue_slot(&tavor_icm_qp(qp)->sq, counter),
        .units = 1,
    };

    return tavor_wqe_read(qp, NULL, start, link);
}

/*
 * After Linux and libmthca have rejected a request, they put the next link in
 * its WQE's own slot. That shows only until a further WQE is posted, so only
 * the link to a WQE that is alone, and the newest, can be held to its doorbell.
 */
static void check_link_to_batch(TavorQP *qp, SendBatch *batch)
{
    uint8_t before[WQE_UNIT], own[WQE_UNIT];
    TavorWQELink link, *rung = &batch->link;

    if (!read_link(qp, batch->first - 1, before)) {
        return;
    }
    link = tavor_wqe_link(before);
    if (tavor_get(before, LINK_ALWAYS_SET) && tavor_links_equal(link, *rung)) {
        return;
    }
    if (!read_link(qp, batch->first, own) ||
        tavor_wqe_link(own).address == rung->address) {
        return;
    }
    /* A doorbell that comes late may find a further WQE half posted. */
    if (qp->object.card->readings.doorbells_posted &&
        tavor_get(own, LINK_ALWAYS_SET)) {
        return;
    }
    send_misuse(qp, rung->address, "has a link that is not its doorbell");
    if (qp->object.card->readings.sends_follow_links && link.units &&
        (qp->sq.fetched_count || tavor_icm_qp(qp)->batches.length)) {
        link.address = rung->address;
        *rung = link;
    }
}

/*
 * A batch may start beyond the end of the last one, since doorbells before RTS
 * are dropped. The WQEs in between are found by their links.
 */
static bool batch_fits(const TavorICMQP *qp, uint16_t first, unsigned count)
{
    uint16_t completed = qp->sq.counter - qp->common.sq.fetched_count;
    uint16_t skipped = first - qp->announced;
    uint16_t waiting = qp->announced - completed;

    return count && waiting + skipped + count <= work_queue_size(&qp->sq);
}

static bool take_batch(TavorICMQP *qp, SendBatch *batch, unsigned count)
{
    TavorQP *common = &qp->common;
    uint16_t end = batch->first + count;
    uint32_t recorded;

    if (!batch_fits(qp, batch->first, count)) {
        tavor_misuse(common->object.card, qp->sq.record.uar, VIOLATION_DOORBELL,
                     "QP 0x%x: no room for %u WQEs from number %u, after %u",
                     common->object.number, count, batch->first, qp->announced);
        return false;
    }
    if (tavor_record_read(&qp->sq.record, &recorded)) {
        if ((int16_t)(recorded - end) < 0) {
            tavor_misuse(common->object.card, qp->sq.record.uar,
                         VIOLATION_DOORBELL,
                         "QP 0x%x: the doorbell counts %u WQEs, the record %u",
                         common->object.number, end, recorded);
        } else if (count == 1 && (uint16_t)recorded == end) {
            check_link_to_batch(common, batch);
        }
    }
    qp->announced = end;
    g_queue_push_tail(&qp->batches, g_memdup2(batch, sizeof(*batch)));
    tavor_qp_wake(common);
    return true;
}

bool tavor_icm_send_doorbell(Tavor *t, uint32_t page, const uint8_t *doorbell)
{
    TavorQP *qp = tavor_doorbell_find_qp(t, page, doorbell);
    SendBatch batch = {
        .first = tavor_get(doorbell, DB_COUNTER),
        .link = tavor_wqe_link(doorbell),
    };

    t->stats.doorbells_send++;
    if (!qp || qp_state(qp) < QP_RTS) {
        return false;
    }
    batch.link.address = work_queue_slot(&tavor_icm_qp(qp)->sq, batch.first);
    batch.link.fence = tavor_get(doorbell, DB_SEND_FENCE);
    batch.rung_in_error = qp_state(qp) == QP_ERROR ||
                          qp_state(qp) == QP_SQ_ERROR;
    return take_batch(tavor_icm_qp(qp), &batch, tavor_get(doorbell, DB_WQES));
}

/* Steps to the next WQE. Returns true if a doorbell has described it. */
static bool next_wqe(TavorICMQP *qp, TavorWQELink *link)
{
    const SendBatch *batch = g_queue_peek_head(&qp->batches);
    uint16_t counter = qp->sq.counter++;

    if (!batch || batch->first != counter) {
        *link = (TavorWQELink) { .address = work_queue_slot(&qp->sq, counter) };
        return false;
    }
    *link = batch->link;
    qp->batch_rung_in_error = batch->rung_in_error;
    g_free(g_queue_pop_head(&qp->batches));
    return true;
}

/* Completes @link, of the WQE that next_wqe() has stepped to. */
static void follow_link(TavorICMQP *qp, TavorWQELink *link)
{
    uint32_t slot = link->address;
    uint8_t before[WQE_UNIT];

    if (qp->has_next_link) {
        memcpy(before, qp->next_link, WQE_UNIT);
    } else if (!read_link(&qp->common, qp->sq.counter - 2, before)) {
        return;
    }
    *link = tavor_wqe_link(before);
    if (link->address != slot || !tavor_get(before, LINK_ALWAYS_SET)) {
        send_misuse(&qp->common, slot, "has a malformed link");
        link->address = slot;
    }
}

TavorSend *tavor_icm_fetch_send(TavorQP *common)
{
    TavorICMQP *qp = tavor_icm_qp(common);
    TavorWQELink link;
    TavorSend *send;

    if (qp->sq.counter == qp->announced) {
        return NULL;
    }
    if (!next_wqe(qp, &link)) {
        follow_link(qp, &link);
    }
    if (link.units * WQE_UNIT > work_queue_stride(&qp->sq)) {
        send_misuse(common, link.address, "is larger than its slot");
    }
    send = tavor_send_load(common, link, qp->sq.counter);
    if (!send) {
        return NULL;
    }
    /* Take the link now: once this WQE completes, its slot is the driver's. */
    qp->has_next_link = qp->sq.counter != qp->announced;
    memcpy(qp->next_link, send->wqe, WQE_UNIT);
    if (qp_service(common) != SERVICE_MLX &&
        !tavor_get(send->wqe, WQE_ALWAYS_SET)) {
        send_misuse(common, link.address, "lacks bit 0 of its control word");
    }
    return send;
}

/* Each WQE gets its own error CQE. */
void tavor_icm_flush_sends(TavorQP *common)
{
    TavorICMQP *qp = tavor_icm_qp(common);
    Tavor *t = common->object.card;
    int budget = t->readings.flushed_wqes_read && tavor_can_dma(t)
                 ? MAX_INSPECTED : 0;
    const TavorSend *send;

    qp->has_next_link = false;
    QTAILQ_FOREACH(send, &common->sq.fetched, entry) {
        bool is_oldest = send == QTAILQ_FIRST(&common->sq.fetched);

        tavor_wqe_fail(common, true, send->link,
                       is_oldest ? send->syndrome : SYNDROME_FLUSHED, 0);
    }
    while (qp->sq.counter != qp->announced) {
        TavorWQELink link;
        bool described = next_wqe(qp, &link);

        if (qp->batch_rung_in_error && budget-- > 0) {
            uint8_t wqe[WQE_MAX_SIZE];

            if (!described) {
                follow_link(qp, &link);
            }
            tavor_send_inspect(common, link, wqe);
        }
        tavor_wqe_fail(common, true, link, SYNDROME_FLUSHED, 0);
    }
}

/* A UD WQE holds its vector. */
bool tavor_icm_read_address_vector(TavorQP *qp G_GNUC_UNUSED,
                                   const uint8_t *wqe, uint8_t *vector)
{
    memcpy(vector, wqe + WQE_UD_VECTOR, PATH_SIZE);
    return true;
}
