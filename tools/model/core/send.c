/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The send queue. Each doorbell is kept, and its chain is run from the
 * doorbell's own fields.
 */
#include "qemu/osdep.h"
#include "qp.h"

enum {
    MAX_DOORBELLS = 1 << 16,
    DATAGRAM_UNITS = 3,
    BIND_UNITS = 2,
};

bool tavor_send_doorbell(TavorQP *qp, TavorLink link)
{
    if (qp_state(qp) < QP_RTS ||
        g_queue_get_length(&qp->sq.doorbells) >= MAX_DOORBELLS) {
        return false;
    }
    g_queue_push_tail(&qp->sq.doorbells, g_memdup2(&link, sizeof(link)));
    tavor_qp_wake(qp);
    return true;
}

static bool begin_chain(TavorSendQueue *sq)
{
    g_autofree TavorLink *link = g_queue_pop_head(&sq->doorbells);

    if (link) {
        sq->next = *link;
        sq->chains_begun++;
    }
    return link;
}

/* The units before the data segments, or 0 if the QP cannot do this. */
static unsigned header_units(const TavorQP *qp, unsigned opcode)
{
    bool reliable = qp_service(qp) == SERVICE_RC;

    switch (opcode) {
    case SEND_NOP:
        return 1;
    case SEND_SEND:
    case SEND_SEND_IMMEDIATE:
        return qp_service(qp) == SERVICE_UD ? 1 + DATAGRAM_UNITS : 1;
    case SEND_WRITE:
    case SEND_WRITE_IMMEDIATE:
        return qp_is_connected(qp) && qp_get(qp, QPC_SEND_WRITE) ? 2 : 0;
    case SEND_READ:
        return reliable && qp_get(qp, QPC_SEND_READ) ? 2 : 0;
    case SEND_COMPARE_SWAP:
    case SEND_FETCH_ADD:
        return reliable && qp_get(qp, QPC_SEND_ATOMIC) ? 3 : 0;
    case SEND_BIND:
        return qp_is_connected(qp) ? 1 + BIND_UNITS : 0;
    default:
        return 0;
    }
}

static TavorSyndrome parse(TavorQP *qp, TavorSend *send)
{
    unsigned opcode = send->link.opcode, header = header_units(qp, opcode);

    if (!header || header > send->link.units) {
        return SYNDROME_LOCAL_OPERATION;
    }
    if (opcode == SEND_NOP || opcode == SEND_BIND) {
        return SYNDROME_NONE;
    }
    if (!tavor_wqe_parse_list(qp->object.card, &send->data,
                              send_fetches_data(send) ? LIST_SCATTER
                                                      : LIST_GATHER,
                              send->wqe + header * WQE_UNIT,
                              send->wqe + send->link.units * WQE_UNIT)) {
        return SYNDROME_LOCAL_OPERATION;
    }
    if (opcode == SEND_COMPARE_SWAP || opcode == SEND_FETCH_ADD
            ? send->data.length != sizeof(uint64_t)
            : send->data.length > BIT_ULL(qp_get(qp, QPC_LOG_MESSAGE))) {
        return SYNDROME_LOCAL_LENGTH;
    }
    send->packets = qp_packets(qp, send->data.length);
    return SYNDROME_NONE;
}

/* A busy card follows the link and only counts the doorbell. */
static void check_link_to_next_chain(TavorQP *qp, const TavorSend *send)
{
    const TavorLink *rung = g_queue_peek_head(&qp->sq.doorbells);
    TavorLink link = tavor_link_in(send->wqe);

    if (rung && (link.address != rung->address || link.units != rung->units ||
                 link.opcode != rung->opcode || link.fence != rung->fence)) {
        tavor_misuse(qp->object.card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                     "QP 0x%x: the link in WQE 0x%x is not the doorbell for "
                     "WQE 0x%x", qp->object.number, send->link.address,
                     rung->address);
    }
}

TavorSend *tavor_send_fetch(TavorQP *qp)
{
    TavorSendQueue *sq = &qp->sq;
    TavorSend *send;

    if (!sq->next.units && !begin_chain(sq)) {
        return NULL;
    }
    send = g_malloc0(sizeof(*send) + sq->next.units * WQE_UNIT);
    send->link = sq->next;
    send->chain = sq->chains_begun;
    QTAILQ_INSERT_TAIL(&sq->fetched, send, entry);
    sq->fetched_count++;
    if (!tavor_wqe_read(qp, NULL, send->link, send->wqe)) {
        tavor_qp_fail(qp, EVENT_QP_FATAL);
        return NULL;
    }
    sq->next = tavor_link_in(send->wqe);
    if (!sq->next.units || tavor_get(send->wqe, LINK_OWN_DOORBELL)) {
        check_link_to_next_chain(qp, send);
        sq->next.units = 0;
    }
    send->syndrome = parse(qp, send);
    return send;
}

static void drop_oldest(TavorSendQueue *sq)
{
    TavorSend *send = QTAILQ_FIRST(&sq->fetched);

    QTAILQ_REMOVE(&sq->fetched, send, entry);
    sq->fetched_count--;
    g_free(send);
}

/* Completes the oldest WQE. */
void tavor_send_complete(TavorQP *qp)
{
    TavorSend *send = QTAILQ_FIRST(&qp->sq.fetched);
    uint8_t cqe[ENTRY_SIZE] = { 0 };

    tavor_set(cqe, CQE_IS_SEND, true);
    tavor_set(cqe, CQE_OPCODE, send->link.opcode);
    tavor_set(cqe, CQE_BYTES, send->data.length);
    tavor_set(cqe, CQE_CREDITS, qp->requester.credits);
    tavor_wqe_complete(qp, send->link, send->wqe, cqe, false);
    tavor_set(qp->context, QPC_SSN, qp_get(qp, QPC_SSN) + 1);
    drop_oldest(&qp->sq);
}

void tavor_send_flush(TavorQP *qp)
{
    TavorSendQueue *sq = &qp->sq;
    const TavorSend *oldest = QTAILQ_FIRST(&sq->fetched);

    if (oldest) {
        tavor_wqe_fail(qp, true, oldest->link, oldest->syndrome,
                       sq->chains_begun - oldest->chain + sq->doorbells.length);
    } else if (sq->next.units) {
        tavor_wqe_fail(qp, true, sq->next, SYNDROME_FLUSHED,
                       sq->doorbells.length);
    } else {
        while (begin_chain(sq)) {
            tavor_wqe_fail(qp, true, sq->next, SYNDROME_FLUSHED, 0);
        }
    }
    tavor_send_discard(qp);
}

void tavor_send_discard(TavorQP *qp)
{
    while (qp->sq.fetched_count) {
        drop_oldest(&qp->sq);
    }
    g_queue_clear_full(&qp->sq.doorbells, g_free);
    qp->sq.next.units = 0;
    tavor_requester_start(qp);
}
