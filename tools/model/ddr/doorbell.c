/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The UAR pages: assembles doorbells and hands them to their objects. */
#include "qemu/osdep.h"
#include "../core/command.h"
#include "../core/qp.h"
#include "../trace.h"

enum {
    FIRMWARE_PAGE = 0,
    MASTER_PAGE = 1,            /* may ring any object */

    DOORBELL_SEND = 0x10,
    DOORBELL_RECEIVE = 0x18,
    DOORBELL_CQ = 0x20,
    DOORBELL_EQ = 0x28,

    DB_SEND_FENCE = FLAG(0, 5),
    DB_RECEIVE_UNITS = FLD(0, 5, 0),
    DB_QUEUE_NUMBER = FLD(4, 31, 8),
    DB_CREDITS = FLD(4, 7, 0),
    DB_COMMAND = FLD(0, 31, 24),
    DB_CQN = FLD(0, 23, 0),
    DB_EQN = FLD(0, 5, 0),
    DB_PARAMETER = WORD(4),
};

uint32_t tavor_uar_count(const Tavor *t)
{
    return MAX_UARS >> tavor_get(t->hca, HCA_LOG_UAR_PAGE);
}

/* Only a kernel has event queues, so their pages are the kernel's. */
bool tavor_uar_is_kernel(const Tavor *t, uint32_t page)
{
    return page <= MASTER_PAGE || page >= tavor_uar_count(t) ||
           t->eqs_on_uar[page];
}

TavorStatus tavor_uar_check(Tavor *t, const TavorCommand *cmd, uint32_t page)
{
    if (page >= tavor_uar_count(t)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "UAR page %u is beyond BAR 2", page);
    }
    return STATUS_OK;
}

static bool may_ring(Tavor *t, uint32_t page, uint32_t owner,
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

static void *find(Tavor *t, uint32_t page, TavorTableKind kind, uint32_t number)
{
    void *object = tavor_object_find(t, kind, number);

    /* A QP in RESET is unowned too, and consumers are free to post to it. */
    if (!object && (kind != TABLE_QP || tavor_object_index(t, kind, number) <
                                        tavor_table_reserved(kind))) {
        tavor_misuse(t, page, VIOLATION_OBJECT, "doorbell for unowned %s 0x%x",
                     tavor_table_name(kind), number);
    }
    return object;
}

static TavorQP *find_qp(Tavor *t, uint32_t page, const uint8_t *doorbell)
{
    uint32_t qpn = tavor_get(doorbell, DB_QUEUE_NUMBER);
    TavorQP *qp = find(t, page, TABLE_QP, qpn);

    return qp && may_ring(t, page, qp_get(qp, QPC_UAR), TABLE_QP, qpn) ? qp
                                                                       : NULL;
}

static bool ring_send(Tavor *t, uint32_t page, const uint8_t *doorbell)
{
    TavorQP *qp = find_qp(t, page, doorbell);
    TavorLink link = tavor_link_in(doorbell);

    t->stats.doorbells_send++;
    link.fence = tavor_get(doorbell, DB_SEND_FENCE);
    return qp && tavor_send_doorbell(qp, link);
}

static bool ring_receive(Tavor *t, uint32_t page, const uint8_t *doorbell)
{
    uint32_t number = tavor_get(doorbell, DB_QUEUE_NUMBER);
    unsigned credits = tavor_get(doorbell, DB_CREDITS) ?: 256;
    TavorLink link = {
        .address = tavor_link_in(doorbell).address,
        .units = tavor_get(doorbell, DB_RECEIVE_UNITS),
    };
    TavorSRQ *srq;

    if (link.units) {
        TavorQP *qp = find_qp(t, page, doorbell);

        t->stats.doorbells_receive++;
        if (!qp || qp->srq) {
            return false;
        }
        if (qp_state(qp) == QP_ERROR) {
            tavor_qp_wake(qp);
        }
        return tavor_receive_doorbell(&qp->rq, link, credits);
    }
    t->stats.doorbells_srq++;
    srq = find(t, page, TABLE_SRQ, number);
    return srq && may_ring(t, page, tavor_get(srq->context, SRQC_UAR),
                           TABLE_SRQ, number) &&
           tavor_receive_doorbell(&srq->queue, link, credits);
}

static void *find_ring(Tavor *t, uint32_t page, TavorTableKind kind,
                       uint32_t number)
{
    TavorRing *ring = find(t, page, kind, number);

    return ring && may_ring(t, page, tavor_get(ring->context, RING_UAR), kind,
                            number) ? ring : NULL;
}

static bool dispatch(Tavor *t, uint32_t page, unsigned offset,
                     const uint8_t *doorbell)
{
    unsigned command = tavor_get(doorbell, DB_COMMAND);
    uint32_t parameter = tavor_get(doorbell, DB_PARAMETER);
    void *ring;

    if (t->state != FIRMWARE_RUNNING || page == FIRMWARE_PAGE) {
        tavor_violation(t, VIOLATION_DOORBELL, "doorbell on page %u, %s", page,
                        page ? "while the HCA is closed" : "the firmware's");
        return false;
    }
    switch (offset) {
    case DOORBELL_SEND:
        return ring_send(t, page, doorbell);
    case DOORBELL_RECEIVE:
        return ring_receive(t, page, doorbell);
    case DOORBELL_CQ:
        ring = find_ring(t, page, TABLE_CQ, tavor_get(doorbell, DB_CQN));
        return ring && tavor_cq_doorbell(ring, command, parameter);
    default:
        ring = find_ring(t, page, TABLE_EQ, tavor_get(doorbell, DB_EQN));
        return ring && tavor_eq_doorbell(ring, command, parameter);
    }
}

static void ring(Tavor *t, uint32_t page, unsigned offset, uint64_t value)
{
    uint8_t doorbell[8];

    trace_tavor_doorbell(page, offset, value >> 32, value);
    stq_be_p(doorbell, value);
    t->stats.doorbells++;
    if (!dispatch(t, page, offset, doorbell)) {
        t->stats.doorbells_dropped++;
    }
}

void tavor_uar_write(Tavor *t, hwaddr address, uint64_t value, unsigned size)
{
    uint32_t page_size = UAR_AREA_SIZE / tavor_uar_count(t);
    uint32_t page = address / page_size, offset = address % page_size;
    TavorUARLatch latch;

    if (page >= tavor_uar_count(t) || size < 4 || offset % size ||
        offset < DOORBELL_SEND || offset > DOORBELL_EQ + 4) {
        t->stats.doorbells_dropped++;
        tavor_misuse(t, page, VIOLATION_DOORBELL,
                     "%u-byte write to page %u + 0x%x", size, page, offset);
        return;
    }
    latch = t->latches[page];
    t->latches[page].offset = 0;
    if (latch.offset != (offset % 8 ? offset - 4 : 0)) {
        t->stats.doorbells_dropped++;
        tavor_misuse(t, page, VIOLATION_DOORBELL,
                     "torn doorbell at page %u + 0x%x", page, offset);
        if (offset % 8) {
            return;
        }
    }
    if (size == 8) {
        ring(t, page, offset, value);
    } else if (offset % 8) {
        ring(t, page, latch.offset, deposit64(value, 32, 32, latch.word));
    } else {
        t->latches[page] = (TavorUARLatch) { value, offset };
    }
}
