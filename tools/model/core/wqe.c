/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What send and receive WQEs share: fetching, data segments and completion. */
#include "qemu/osdep.h"
#include "family.h"

enum {
    INLINE_HEADER = 4,
    /* A segment of length 0 with either key ends an open scatter list. */
    END_KEY_LINUX = 0x100,
    END_KEY_VAPI = 1,
};

bool tavor_wqe_read(TavorQP *qp, const TavorSRQ *srq, TavorWQELink link,
                    uint8_t *wqe)
{
    uint64_t base = srq ? srq->wqe_base : qp_get(qp, QPC_WQE_BASE);
    TavorAccess access = {
        .key = srq ? srq->key : qp_get(qp, QPC_WQE_KEY),
        .pd = qp_get(qp, QPC_PD),
        .right = RIGHT_LOCAL_READ,
        .address = base << 32 | link.address,
    };

    if (link.units && tavor_region_copy(qp->object.card, &access, wqe,
                                        link.units * WQE_UNIT, false)) {
        return true;
    }
    tavor_misuse(qp->object.card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                 "QP 0x%x cannot read a WQE of %u units at 0x%x",
                 qp->object.number, link.units, link.address);
    return false;
}

static uint32_t segment_data_length(const uint8_t *segment)
{
    if (tavor_get(segment, SEGMENT_INLINE)) {
        return tavor_get(segment, SEGMENT_INLINE_LENGTH);
    }
    /* The card reads a length of 0 as 2 GiB. */
    return tavor_get(segment, SEGMENT_LENGTH) ?: 2 * GiB;
}

static ptrdiff_t segment_size(const uint8_t *segment)
{
    if (tavor_get(segment, SEGMENT_INLINE)) {
        return ROUND_UP(INLINE_HEADER + segment_data_length(segment), WQE_UNIT);
    }
    return WQE_UNIT;
}

static bool segment_ends_list(const uint8_t *segment)
{
    uint32_t key = tavor_get(segment, SEGMENT_KEY);

    return !ldl_be_p(segment) && (key == END_KEY_LINUX || key == END_KEY_VAPI);
}

TavorSyndrome tavor_wqe_parse_list(Tavor *t, TavorSegments *list,
                                   TavorListKind kind, const uint8_t *start,
                                   const uint8_t *end)
{
    const uint8_t *at;

    list->start = start;
    list->length = 0;
    for (at = start; at < end; at += segment_size(at)) {
        if (kind == LIST_OPEN_SCATTER && segment_ends_list(at)) {
            break;
        }
        if (tavor_get(at, SEGMENT_INLINE)) {
            if (kind != LIST_GATHER || segment_size(at) > end - at) {
                return SYNDROME_LOCAL_OPERATION;
            }
            if (!segment_data_length(at)) {
                return SYNDROME_EMPTY_INLINE;
            }
            t->stats.inline_segments++;
        }
        list->length += segment_data_length(at);
    }
    list->end = at;
    return SYNDROME_NONE;
}

static bool segments_copy(TavorQP *qp, const TavorSegments *list,
                          uint64_t offset, uint8_t *buf, size_t size,
                          bool write)
{
    for (const uint8_t *at = list->start; size && at < list->end;
         at += segment_size(at)) {
        uint32_t length = segment_data_length(at);
        size_t part;

        if (offset >= length) {
            offset -= length;
            continue;
        }
        part = MIN(size, length - offset);
        if (tavor_get(at, SEGMENT_INLINE)) {
            memcpy(buf, at + INLINE_HEADER + offset, part);
        } else {
            TavorAccess access = {
                .key = tavor_get(at, SEGMENT_KEY),
                .pd = qp_get(qp, QPC_PD),
                .right = write ? RIGHT_LOCAL_WRITE : RIGHT_LOCAL_READ,
                .address = ldq_be_p(at + SEGMENT_ADDRESS) + offset,
            };

            if (!tavor_region_copy(qp->object.card, &access, buf, part,
                                   write)) {
                return false;
            }
        }
        offset = 0;
        buf += part;
        size -= part;
    }
    return !size;
}

bool tavor_gather(TavorQP *qp, const TavorSegments *list, uint64_t offset,
                  void *buf, size_t size)
{
    return segments_copy(qp, list, offset, buf, size, false);
}

bool tavor_scatter(TavorQP *qp, const TavorSegments *list, uint64_t offset,
                   const void *buf, size_t size)
{
    return segments_copy(qp, list, offset, (uint8_t *)buf, size, true);
}

static void wqe_post_cqe(TavorQP *qp, bool is_send, TavorWQELink link,
                         uint8_t *cqe, TavorUrgency urgency)
{
    TavorCQ *cq = is_send ? qp->send_cq : qp->receive_cq;

    tavor_set(cqe, CQE_QPN, qp->object.number);
    tavor_set(cqe, CQE_WQE, qp_family(qp)->name_wqe(qp, link, cqe));
    tavor_fault_replace_cqe(qp->object.card, &cq->faults[is_send], cqe);
    if (!tavor_cq_post(cq, cqe, urgency)) {
        tavor_qp_fail(qp, EVENT_QP_FATAL);
    }
}

/* The caller has filled in what differs between sends and receives. */
void tavor_wqe_complete(TavorQP *qp, TavorWQELink link, const uint8_t *wqe,
                        uint8_t *cqe, bool solicited)
{
    bool is_send = tavor_get(cqe, CQE_IS_SEND);
    TavorUrgency urgency = solicited ? URGENCY_SOLICITED : URGENCY_NORMAL;

    if (tavor_get(wqe, WQE_EVENT) && qp_get(qp, QPC_WQE_EVENTS)) {
        urgency = URGENCY_FORCED;
    }
    if (tavor_get(wqe, WQE_SIGNAL) ||
        qp_get(qp, is_send ? QPC_SIGNAL_SENDS : QPC_SIGNAL_RECEIVES)) {
        wqe_post_cqe(qp, is_send, link, cqe, urgency);
    }
}

/* The driver takes the CQE to cover the WQEs of @doorbells later doorbells. */
void tavor_wqe_fail(TavorQP *qp, bool is_send, TavorWQELink link,
                    TavorSyndrome syndrome, uint32_t doorbells)
{
    uint8_t cqe[ENTRY_SIZE] = { 0 };

    qp->object.card->stats.error_completions++;
    tavor_set(cqe, CQE_SYNDROME, syndrome ?: SYNDROME_FLUSHED);
    tavor_set(cqe, CQE_VENDOR_CODE, syndrome >> 8);
    tavor_set(cqe, CQE_DOORBELLS, doorbells);
    tavor_set(cqe, CQE_OPCODE,
              is_send ? CQE_OPCODE_SEND_ERROR : CQE_OPCODE_RECEIVE_ERROR);
    wqe_post_cqe(qp, is_send, link, cqe, URGENCY_SOLICITED);
}
