/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the object that a doorbell names, if its UAR page may ring for it. */
#include "qemu/osdep.h"
#include "family.h"

bool tavor_doorbell_may_ring(Tavor *t, uint32_t page, uint32_t owner,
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

void *tavor_doorbell_find(Tavor *t, uint32_t page, TavorTableKind kind,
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

TavorQP *tavor_doorbell_find_qp(Tavor *t, uint32_t page,
                                const uint8_t *doorbell)
{
    uint32_t qpn = tavor_get(doorbell, DB_QUEUE_NUMBER);
    TavorQP *qp = tavor_doorbell_find(t, page, TABLE_QP, qpn);

    if (qp &&
        tavor_doorbell_may_ring(t, page, qp_get(qp, QPC_UAR), TABLE_QP, qpn)) {
        return qp;
    }
    return NULL;
}

void *tavor_doorbell_find_ring(Tavor *t, uint32_t page, TavorTableKind kind,
                               uint32_t number)
{
    TavorRing *ring = tavor_doorbell_find(t, page, kind, number);

    if (ring && tavor_doorbell_may_ring(t, page, ring->uar, kind, number)) {
        return ring;
    }
    return NULL;
}
