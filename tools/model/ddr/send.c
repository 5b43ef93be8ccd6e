/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Send queues. The model keeps every doorbell, and starts each chain from the
 * doorbell's own description of the first WQE. With send-queue=links, a busy
 * queue replaces that description by the link that it has fetched.
 */
#include "qemu/osdep.h"
#include "ddr.h"

enum {
    MAX_DOORBELLS = 1 << 16,
    /* The WQEs that one flush reads at most, since a chain can be endless. */
    MAX_INSPECTED = 1024,
};

typedef struct SendDoorbell {
    TavorWQELink link;
    bool rung_in_error;
} SendDoorbell;

static bool wqe_ends_chain(const uint8_t *wqe)
{
    return !tavor_get(wqe, LINK_UNITS) || tavor_get(wqe, LINK_OWN_DOORBELL);
}

/*
 * Whether the link in the last WQE of a chain is followed. Linux leaves a link
 * to the WQE itself after it has rejected a request, so such a link is not.
 */
static bool link_is_followed(const TavorQP *qp, const TavorSend *send)
{
    return qp->object.card->readings.sends_follow_links && send->link.units &&
           tavor_wqe_link(send->wqe).units &&
           tavor_wqe_link(send->wqe).address != send->link.address;
}

/*
 * A real card that is still busy may follow the link in the last WQE, and
 * ignore the doorbell's contents. So the two must agree.
 */
static void link_to_next_chain(TavorQP *qp, const TavorSend *send,
                               TavorWQELink *rung)
{
    TavorWQELink link = tavor_wqe_link(send->wqe);

    if (!tavor_links_equal(link, *rung)) {
        tavor_misuse(qp->object.card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                     "QP 0x%x: the link in WQE 0x%x is not the doorbell for "
                     "WQE 0x%x", qp->object.number, send->link.address,
                     rung->address);
    }
    if (link_is_followed(qp, send)) {
        *rung = link;
    }
}

bool tavor_ddr_send_doorbell(TavorQP *qp, TavorWQELink link)
{
    TavorDDRSendQueue *sq = &tavor_ddr_qp(qp)->sq;
    const TavorSend *newest = QTAILQ_LAST(&qp->sq.fetched);
    SendDoorbell doorbell = {
        .link = link,
        .rung_in_error = qp_state(qp) == QP_ERROR ||
                         qp_state(qp) == QP_SQ_ERROR,
    };

    if (qp_state(qp) < QP_RTS || sq->doorbells.length >= MAX_DOORBELLS) {
        return false;
    }
    /* The card has its own copy of this link, from when it fetched the WQE. */
    if (newest && !sq->next.units && !sq->doorbells.length &&
        link_is_followed(qp, newest)) {
        link_to_next_chain(qp, newest, &doorbell.link);
    }
    g_queue_push_tail(&sq->doorbells, g_memdup2(&doorbell, sizeof(doorbell)));
    tavor_qp_wake(qp);
    return true;
}

static bool begin_chain(TavorDDRSendQueue *sq)
{
    g_autofree SendDoorbell *doorbell = g_queue_pop_head(&sq->doorbells);

    if (doorbell) {
        sq->next = doorbell->link;
        sq->chains_begun++;
    }
    return doorbell;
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
    if (wqe_ends_chain(send->wqe)) {
        SendDoorbell *waiting = g_queue_peek_head(&sq->doorbells);

        if (waiting) {
            link_to_next_chain(qp, send, &waiting->link);
        }
        sq->next.units = 0;
    }
    return send;
}

static void inspect_chains_rung_in_error(TavorQP *qp)
{
    int budget = MAX_INSPECTED;

    for (GList *at = tavor_ddr_qp(qp)->sq.doorbells.head; at; at = at->next) {
        const SendDoorbell *doorbell = at->data;
        TavorWQELink link = doorbell->link;
        uint8_t wqe[WQE_MAX_SIZE];

        while (doorbell->rung_in_error && budget-- > 0 &&
               tavor_send_inspect(qp, link, wqe) && !wqe_ends_chain(wqe)) {
            link = tavor_wqe_link(wqe);
        }
    }
}

/* One error CQE stands for the rest of its chain and for a count of others. */
void tavor_ddr_flush_sends(TavorQP *qp)
{
    TavorDDRSendQueue *sq = &tavor_ddr_qp(qp)->sq;
    const TavorSend *oldest = QTAILQ_FIRST(&qp->sq.fetched);
    Tavor *t = qp->object.card;

    if (t->readings.flushed_wqes_read && tavor_can_dma(t)) {
        inspect_chains_rung_in_error(qp);
    }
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
