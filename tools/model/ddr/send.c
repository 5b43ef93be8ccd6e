/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Send queues. The model keeps every doorbell, and starts each chain from the
 * doorbell's own description of the first WQE.
 */
#include "qemu/osdep.h"
#include "ddr.h"

enum { MAX_DOORBELLS = 1 << 16 };

bool tavor_ddr_send_doorbell(TavorQP *qp, TavorWQELink link)
{
    GQueue *doorbells = &tavor_ddr_qp(qp)->sq.doorbells;

    if (qp_state(qp) < QP_RTS || doorbells->length >= MAX_DOORBELLS) {
        return false;
    }
    g_queue_push_tail(doorbells, g_memdup2(&link, sizeof(link)));
    tavor_qp_wake(qp);
    return true;
}

static bool begin_chain(TavorDDRSendQueue *sq)
{
    g_autofree TavorWQELink *link = g_queue_pop_head(&sq->doorbells);

    if (link) {
        sq->next = *link;
        sq->chains_begun++;
    }
    return link;
}

/*
 * A real card that is still busy follows the link in the last WQE, and ignores
 * the doorbell's contents. So the two must agree.
 */
static void check_link_to_next_chain(TavorQP *qp, const TavorSend *send)
{
    const TavorWQELink *rung =
        g_queue_peek_head(&tavor_ddr_qp(qp)->sq.doorbells);
    TavorWQELink link = tavor_wqe_link(send->wqe);

    if (rung && (link.address != rung->address || link.units != rung->units ||
                 link.opcode != rung->opcode || link.fence != rung->fence)) {
        tavor_misuse(qp->object.card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                     "QP 0x%x: the link in WQE 0x%x is not the doorbell for "
                     "WQE 0x%x", qp->object.number, send->link.address,
                     rung->address);
    }
}

TavorSend *tavor_ddr_fetch_send(TavorQP *qp)
{
    TavorDDRSendQueue *sq = &tavor_ddr_qp(qp)->sq;
    TavorSend *send;

    if (!sq->next.units && !begin_chain(sq)) {
        return NULL;
    }
    send = tavor_send_load(qp, sq->next, sq->chains_begun);
    if (!send) {
        return NULL;
    }
    sq->next = tavor_wqe_link(send->wqe);
    if (!sq->next.units || tavor_get(send->wqe, LINK_OWN_DOORBELL)) {
        check_link_to_next_chain(qp, send);
        sq->next.units = 0;
    }
    return send;
}

/* One error CQE stands for the rest of its chain and for a count of others. */
void tavor_ddr_flush_sends(TavorQP *qp)
{
    TavorDDRSendQueue *sq = &tavor_ddr_qp(qp)->sq;
    const TavorSend *oldest = QTAILQ_FIRST(&qp->sq.fetched);

    if (oldest) {
        tavor_wqe_fail(qp, true, oldest->link, oldest->syndrome,
                       sq->chains_begun - oldest->position +
                       sq->doorbells.length);
    } else if (sq->next.units) {
        tavor_wqe_fail(qp, true, sq->next, SYNDROME_FLUSHED,
                       sq->doorbells.length);
    } else {
        while (begin_chain(sq)) {
            tavor_wqe_fail(qp, true, sq->next, SYNDROME_FLUSHED, 0);
        }
    }
    tavor_ddr_discard_sends(qp);
}

void tavor_ddr_discard_sends(TavorQP *qp)
{
    TavorDDRSendQueue *sq = &tavor_ddr_qp(qp)->sq;

    g_queue_clear_full(&sq->doorbells, g_free);
    sq->next.units = 0;
}

/* A UD WQE holds only the address of its vector. */
bool tavor_ddr_read_address_vector(TavorQP *qp, const uint8_t *wqe,
                                   uint8_t *vector)
{
    Tavor *t = qp->object.card;
    bool protected = tavor_get(t->hca, HCA_PROTECTED_AV);
    TavorAccess access = {
        .key = protected ? tavor_get(t->hca, HCA_AV_KEY)
                         : tavor_get(wqe, WQE_UD_AV_KEY),
        .pd = protected ? tavor_get(t->hca, HCA_AV_PD) : qp_get(qp, QPC_PD),
        .right = RIGHT_LOCAL_READ,
        .address = ldq_be_p(wqe + WQE_UD_AV_ADDRESS) & -PATH_SIZE,
    };
    const char *other;
    uint64_t offset;

    if (tavor_ddr_offset(t, access.address, PATH_SIZE, &offset)) {
        other = tavor_table_or_mtt_overlap(t, offset, PATH_SIZE);
        if (other) {
            tavor_misuse(t, qp_get(qp, QPC_UAR), VIOLATION_LAYOUT,
                         "an address vector overlaps the %s area", other);
        }
    }
    if (protected && !tavor_get(t->hca, HCA_AV_TRANSLATE)) {
        return tavor_dma(t, access.address, vector, PATH_SIZE, false);
    }
    return tavor_region_copy(t, &access, vector, PATH_SIZE, false);
}
