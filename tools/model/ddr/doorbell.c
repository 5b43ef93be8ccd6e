/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes doorbells, and hands them to the queues that they name. */
#include "qemu/osdep.h"
#include "ddr.h"

enum {
    DB_RECEIVE_UNITS = FLD(0, 5, 0),
    DB_CREDITS = FLD(4, 7, 0),
    DB_COMMAND = FLD(0, 31, 24),
    DB_EQN = FLD(0, 5, 0),
};

static bool decode_send_doorbell(Tavor *t, uint32_t page,
                                 const uint8_t *doorbell)
{
    TavorQP *qp = tavor_doorbell_find_qp(t, page, doorbell);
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
        TavorQP *qp = tavor_doorbell_find_qp(t, page, doorbell);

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
    srq = tavor_doorbell_find(t, page, TABLE_SRQ, number);
    return srq &&
           tavor_doorbell_may_ring(t, page, tavor_get(srq->context, SRQC_UAR),
                                   TABLE_SRQ, number) &&
           tavor_ddr_receive_doorbell(&srq->rq, link, credits);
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
        ring = tavor_doorbell_find_ring(t, page, TABLE_CQ,
                                        tavor_get(doorbell, DB_CQN));
        return ring && tavor_ddr_cq_doorbell(ring, command, parameter);
    default:
        ring = tavor_doorbell_find_ring(t, page, TABLE_EQ,
                                        tavor_get(doorbell, DB_EQN));
        return ring && tavor_ddr_eq_doorbell(ring, command, parameter);
    }
}
