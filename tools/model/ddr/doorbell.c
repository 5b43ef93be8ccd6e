/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes doorbells, and hands them to the queues that they name. */
#include "qemu/osdep.h"
#include "ddr.h"

enum {
    DB_SEND_FENCE = FLAG(0, 5),
    DB_RECEIVE_UNITS = FLD(0, 5, 0),
    DB_QUEUE_NUMBER = FLD(4, 31, 8),
    DB_CREDITS = FLD(4, 7, 0),
    DB_COMMAND = FLD(0, 31, 24),
    DB_CQN = FLD(0, 23, 0),
    DB_EQN = FLD(0, 5, 0),
    DB_PARAMETER = WORD(4),
};

static bool page_may_ring(Tavor *t, uint32_t page, uint32_t owner,
                          TavorTableKind kind, uint32_t number)
{
    if (page != owner && page != MASTER_PAGE) {
        tavor_misuse(t, page, VIOLATION_DOORBELL,
                     "%s 0x%x of page %u rung through page %u",
                     tavor_table_name(kind), number, owner, page);
        return false;
    }
    return true;
}

static void *doorbell_find_object(Tavor *t, uint32_t page, TavorTableKind kind,
                                  uint32_t number)
{
    void *object = tavor_object_find(t, kind, number);

    /* The card does not own a QP in RESET, but posting to it is legal. */
    if (!object && (kind != TABLE_QP || tavor_object_index(t, kind, number) <
                                        tavor_table_reserved(t, kind))) {
        tavor_misuse(t, page, VIOLATION_OBJECT, "doorbell for unowned %s 0x%x",
                     tavor_table_name(kind), number);
    }
    return object;
}

static TavorQP *doorbell_find_qp(Tavor *t, uint32_t page,
                                 const uint8_t *doorbell)
{
    uint32_t qpn = tavor_get(doorbell, DB_QUEUE_NUMBER);
    TavorQP *qp = doorbell_find_object(t, page, TABLE_QP, qpn);

    if (qp && page_may_ring(t, page, qp_get(qp, QPC_UAR), TABLE_QP, qpn)) {
        return qp;
    }
    return NULL;
}

static bool decode_send_doorbell(Tavor *t, uint32_t page,
                                 const uint8_t *doorbell)
{
    TavorQP *qp = doorbell_find_qp(t, page, doorbell);
    TavorWQELink link = tavor_wqe_link(doorbell);

    t->stats.doorbells_send++;
    link.fence = tavor_get(doorbell, DB_SEND_FENCE);
    return qp && tavor_ddr_send_doorbell(qp, link);
}

static bool decode_receive_doorbell(Tavor *t, uint32_t page,
                                    const uint8_t *doorbell)
{
    uint32_t number = tavor_get(doorbell, DB_QUEUE_NUMBER);
    unsigned credits = tavor_get(doorbell, DB_CREDITS) ?: 256;
    TavorWQELink link = {
        .address = tavor_wqe_link(doorbell).address,
        .units = tavor_get(doorbell, DB_RECEIVE_UNITS),
    };
    TavorDDRSRQ *srq;

    if (link.units) {
        TavorQP *qp = doorbell_find_qp(t, page, doorbell);

        t->stats.doorbells_receive++;
        if (!qp || qp->srq) {
            return false;
        }
        if (qp_state(qp) == QP_ERROR) {
            tavor_qp_wake(qp);
        }
        return tavor_ddr_receive_doorbell(&tavor_ddr_qp(qp)->rq, link, credits);
    }
    t->stats.doorbells_srq++;
    srq = doorbell_find_object(t, page, TABLE_SRQ, number);
    return srq && page_may_ring(t, page, tavor_get(srq->context, SRQC_UAR),
                                TABLE_SRQ, number) &&
           tavor_ddr_receive_doorbell(&srq->rq, link, credits);
}

static void *doorbell_find_ring(Tavor *t, uint32_t page, TavorTableKind kind,
                                uint32_t number)
{
    TavorRing *ring = doorbell_find_object(t, page, kind, number);

    return ring && page_may_ring(t, page, ring->uar, kind, number) ? ring
                                                                   : NULL;
}

bool tavor_ddr_doorbell(Tavor *t, uint32_t page, unsigned offset,
                               const uint8_t *doorbell)
{
    unsigned command = tavor_get(doorbell, DB_COMMAND);
    uint32_t parameter = tavor_get(doorbell, DB_PARAMETER);
    void *ring;

    switch (offset) {
    case DOORBELL_SEND:
        return decode_send_doorbell(t, page, doorbell);
    case DOORBELL_RECEIVE:
        return decode_receive_doorbell(t, page, doorbell);
    case DOORBELL_CQ:
        ring = doorbell_find_ring(t, page, TABLE_CQ,
                                  tavor_get(doorbell, DB_CQN));
        return ring && tavor_ddr_cq_doorbell(ring, command, parameter);
    default:
        ring = doorbell_find_ring(t, page, TABLE_EQ,
                                  tavor_get(doorbell, DB_EQN));
        return ring && tavor_ddr_eq_doorbell(ring, command, parameter);
    }
}
