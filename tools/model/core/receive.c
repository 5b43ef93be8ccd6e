/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Receive WQEs, from their loading to their completion. */
#include "qemu/osdep.h"
#include "family.h"

/*
 * Makes a WQE the one that the QP fills. Returns false if it cannot be read,
 * which fails the QP and its SRQ.
 */
bool tavor_receive_load(TavorQP *qp, TavorWQELink link, TavorListKind kind)
{
    TavorReceive *receive = &qp->receive;

    receive->held = true;
    receive->link = link;
    if (!tavor_wqe_read(qp, qp->srq, link, receive->wqe)) {
        receive->syndrome = SYNDROME_LOCAL_PROTECTION;
        if (qp->srq) {
            tavor_srq_fail(qp->srq);
        }
        tavor_qp_fail(qp, EVENT_QP_FATAL);
        return false;
    }
    receive->syndrome =
        tavor_wqe_parse_list(qp->object.card, &receive->data, kind,
                             receive->wqe + WQE_UNIT,
                             receive->wqe + link.units * WQE_UNIT);
    return true;
}

/* Returns false if there is no WQE. One that is bad fails when it is used. */
bool tavor_receive_take(TavorQP *qp)
{
    if (qp->receive.held || qp_family(qp)->fetch_receive(qp)) {
        return true;
    }
    qp->object.card->stats.packets_without_wqe++;
    return false;
}

/* On failure the QP is in ERROR, and the flush reports the syndrome. */
bool tavor_receive_store(TavorQP *qp, uint32_t offset, const void *buf,
                         size_t size)
{
    TavorReceive *receive = &qp->receive;

    if (!receive->syndrome) {
        if ((uint64_t)offset + size > receive->data.length) {
            receive->syndrome = SYNDROME_LOCAL_LENGTH;
        } else if (!tavor_scatter(qp, &receive->data, offset, buf, size)) {
            receive->syndrome = SYNDROME_LOCAL_PROTECTION;
        }
    }
    if (receive->syndrome) {
        tavor_qp_set_state(qp, QP_ERROR);
    }
    return !receive->syndrome;
}

void tavor_receive_complete(TavorQP *qp, const TavorPacket *packet,
                            uint32_t length)
{
    uint8_t cqe[ENTRY_SIZE] = { 0 };

    tavor_set(cqe, CQE_SOURCE_QPN, packet->source_qpn);
    tavor_set(cqe, CQE_SL, packet->sl);
    tavor_set(cqe, CQE_GRH, packet->has_grh && !qp_is_connected(qp));
    tavor_set(cqe, CQE_PATH_BITS,
              tavor_port_path_bits(qp_port(qp), packet->dlid));
    tavor_set(cqe, CQE_SLID, packet->slid);
    tavor_set(cqe, CQE_IMMEDIATE, packet->immediate);
    tavor_set(cqe, CQE_BYTES, length);
    tavor_set(cqe, CQE_OPCODE, packet->opcode);
    if (qp_family(qp)->report_checksums && qp_service(qp) == SERVICE_UD) {
        qp_family(qp)->report_checksums(qp, packet, cqe);
    }
    qp->receive.held = false;
    tavor_wqe_complete(qp, qp->receive.link, qp->receive.wqe, cqe,
                       packet->solicited);
}

void tavor_receive_flush(TavorQP *qp)
{
    qp_family(qp)->flush_receives(qp);
    qp->receive.held = false;
    if (qp->srq && !qp->last_wqe_reported) {
        qp->last_wqe_reported = true;
        tavor_event_raise(qp->object.card, EVENT_LAST_WQE, qp->object.number);
    }
}
