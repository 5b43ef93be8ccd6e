/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Send WQEs, from their loading to their completion. */
#include "qemu/osdep.h"
#include "family.h"

enum {
    DATAGRAM_UNITS = 3,
    BIND_UNITS = 2,
};

/* The units before the data segments, or 0 if the QP cannot do this. */
static unsigned send_header_units(const TavorQP *qp, unsigned opcode)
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

static TavorSyndrome send_parse(TavorQP *qp, TavorSend *send)
{
    unsigned opcode = send->link.opcode, header = send_header_units(qp, opcode);
    TavorListKind kind = send_is_read_or_atomic(send) ? LIST_SCATTER
                                                      : LIST_GATHER;
    TavorSyndrome syndrome;

    if (!header || header > send->link.units) {
        return SYNDROME_LOCAL_OPERATION;
    }
    if (opcode == SEND_NOP || opcode == SEND_BIND) {
        return SYNDROME_NONE;
    }
    syndrome = tavor_wqe_parse_list(qp->object.card, &send->data, kind,
                                    send->wqe + header * WQE_UNIT,
                                    send->wqe + send->link.units * WQE_UNIT);
    if (syndrome) {
        return syndrome;
    }
    if (opcode == SEND_COMPARE_SWAP || opcode == SEND_FETCH_ADD
            ? send->data.length != sizeof(uint64_t)
            : send->data.length > BIT_ULL(qp_get(qp, QPC_LOG_MESSAGE))) {
        return SYNDROME_LOCAL_LENGTH;
    }
    send->packets = qp_packets(qp, send->data.length);
    return SYNDROME_NONE;
}

static TavorSend *send_new(TavorWQELink link)
{
    TavorSend *send = g_malloc0(sizeof(*send) + link.units * WQE_UNIT);

    send->link = link;
    return send;
}

static void send_apply_faults(TavorQP *qp, TavorSend *send)
{
    Tavor *t = qp->object.card;

    if (send->link.opcode == SEND_SEND && qp_service(qp) == SERVICE_RC) {
        send->invalidates = tavor_fault_send_invalidates(t);
    } else if (send->link.opcode == SEND_NOP && t->faults.nop_refused) {
        t->stats.faults_fired++;
        send->syndrome = SYNDROME_LOCAL_OPERATION;
    } else if (send->link.opcode == SEND_NOP && t->faults.nop_stalls) {
        t->stats.faults_fired++;
        send->stalls = true;
    }
}

/* Returns NULL if the WQE cannot be read, which fails the QP. */
TavorSend *tavor_send_load(TavorQP *qp, TavorWQELink link, uint32_t position)
{
    TavorSend *send = send_new(link);

    send->position = position;
    QTAILQ_INSERT_TAIL(&qp->sq.fetched, send, entry);
    qp->sq.fetched_count++;
    if (!tavor_wqe_read(qp, NULL, link, send->wqe)) {
        tavor_qp_fail(qp, EVENT_QP_FATAL);
        return NULL;
    }
    send->syndrome = send_parse(qp, send);
    send_apply_faults(qp, send);
    return send;
}

/*
 * Reads a WQE that will only be flushed into @wqe, and checks it. Returns false
 * if it cannot be read. Connected QPs are not checked further, since drivers
 * drain them with requests that the QP may never have been allowed to send.
 */
bool tavor_send_inspect(TavorQP *qp, TavorWQELink link, uint8_t *wqe)
{
    g_autofree TavorSend *send = send_new(link);

    if (!tavor_wqe_read(qp, NULL, link, send->wqe)) {
        return false;
    }
    memcpy(wqe, send->wqe, link.units * WQE_UNIT);
    if (!qp_is_connected(qp) && link.opcode != SEND_NOP) {
        send->syndrome = send_parse(qp, send);
        tavor_datagram_inspect(qp, send);
    }
    return true;
}

static void send_free_oldest(TavorSendQueue *sq)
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
    send_free_oldest(&qp->sq);
}

void tavor_send_flush(TavorQP *qp)
{
    qp_family(qp)->flush_sends(qp);
    tavor_send_discard(qp);
}

void tavor_send_discard(TavorQP *qp)
{
    while (qp->sq.fetched_count) {
        send_free_oldest(&qp->sq);
    }
    tavor_requester_start(qp);
}
