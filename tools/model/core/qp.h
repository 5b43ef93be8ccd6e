/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Queue pairs and their work queues. */
#ifndef HW_TAVOR_CORE_QP_H
#define HW_TAVOR_CORE_QP_H

#include "../wire/transport.h"
#include "ring.h"

/* What a doorbell or the previous WQE says about a WQE. */
typedef struct TavorWQELink {
    uint32_t address;
    uint8_t units;              /* its size, in WQE_UNITs */
    uint8_t opcode;
    bool fence;
} TavorWQELink;

/* The data segments of a WQE. */
typedef struct TavorSegments {
    const uint8_t *start, *end;
    uint64_t length;
} TavorSegments;

/* A send WQE that the card is working on. */
struct TavorSend {
    QTAILQ_ENTRY(TavorSend) entry;
    TavorWQELink link;
    uint32_t position;          /* in its queue, as the family counts */
    TavorSyndrome syndrome;
    TavorSegments data;
    uint32_t psn, packets;
    bool started;
    bool stalls, invalidates;   /* under faults */
    uint8_t wqe[];
};

/* The send WQEs that have been loaded and not completed, oldest first. */
typedef struct TavorSendQueue {
    QTAILQ_HEAD(, TavorSend) fetched;
    unsigned fetched_count;
} TavorSendQueue;

/* The families' SRQ contexts have nothing in common but these values. */
typedef struct TavorSRQ {
    TavorObject object;
    uint32_t pd, key;
    uint32_t wqe_base;          /* the upper half of its WQEs' addresses */
    uint16_t limit;
    bool failed;
} TavorSRQ;

/* The receive WQE that a QP is filling. */
typedef struct TavorReceive {
    bool held;                  /* false: there is none */
    TavorWQELink link;
    TavorSyndrome syndrome;
    TavorSegments data;
    uint8_t wqe[WQE_MAX_SIZE];
} TavorReceive;

struct TavorQP {
    TavorObject object;
    uint8_t context[QPC_SIZE];
    TavorCQ *send_cq, *receive_cq;
    TavorSRQ *srq;

    TavorSendQueue sq;
    TavorRequester requester;
    TavorReceive receive;
    TavorResponder responder;
    bool wants_drained_event, last_wqe_reported, migration_failed;

    QTAILQ_ENTRY(TavorQP) entry;
    TavorQPList *list;          /* runnable, blocked or none */
    IntervalTreeNode wake_time; /* in Tavor.sleeping unless start is 0 */
    int64_t paced_until;
};

static inline uint32_t qp_get(const TavorQP *qp, TavorField field)
{
    return tavor_get(qp->context, field);
}

static inline uint32_t qp_path(const TavorQP *qp, TavorField field)
{
    return tavor_get(qp->context + QPC_PRIMARY, field);
}

static inline TavorQPState qp_state(const TavorQP *qp)
{
    return qp_get(qp, QPC_STATE);
}

static inline TavorService qp_service(const TavorQP *qp)
{
    return qp_get(qp, QPC_SERVICE);
}

static inline bool qp_is_connected(const TavorQP *qp)
{
    return qp_service(qp) == SERVICE_RC || qp_service(qp) == SERVICE_UC;
}

static inline bool qp_can_receive(const TavorQP *qp)
{
    return qp_state(qp) >= QP_RTR && qp_state(qp) != QP_ERROR;
}

static inline bool qp_is_sending(const TavorQP *qp)
{
    return qp_state(qp) == QP_RTS || qp_state(qp) == QP_DRAINING;
}

static inline TavorPort *qp_port(const TavorQP *qp)
{
    return &qp->object.card->ports[qp_path(qp, PATH_PORT) - 1];
}

static inline uint32_t qp_mtu(const TavorQP *qp)
{
    return 128u << qp_get(qp, QPC_MTU);
}

/* Even an empty message takes a packet. */
static inline uint32_t qp_packets(const TavorQP *qp, uint64_t length)
{
    return MAX(DIV_ROUND_UP(length, qp_mtu(qp)), 1);
}

static inline bool send_is_read_or_atomic(const TavorSend *send)
{
    return send->link.opcode >= SEND_READ &&
           send->link.opcode <= SEND_FETCH_ADD;
}

static inline TavorWQELink tavor_wqe_link(const uint8_t *wqe)
{
    return (TavorWQELink) {
        .address = tavor_get(wqe, LINK_ADDRESS) << 6,
        .units = tavor_get(wqe, LINK_UNITS),
        .opcode = tavor_get(wqe, LINK_OPCODE),
        .fence = tavor_get(wqe, LINK_FENCE),
    };
}

static inline bool tavor_links_equal(TavorWQELink a, TavorWQELink b)
{
    return a.address == b.address && a.units == b.units &&
           a.opcode == b.opcode && a.fence == b.fence;
}

/* qp.c */
void tavor_qp_set_state(TavorQP *qp, TavorQPState state);
/* The flush waits for the QP's next step, so callers' WQEs stay valid. */
void tavor_qp_fail(TavorQP *qp, TavorEvent event);
void tavor_qp_flush(TavorQP *qp);
void tavor_qp_free(void *qp);

/* engine.c */
void tavor_qp_wake(TavorQP *qp);
void tavor_qp_wake_at(TavorQP *qp, int64_t time);
void tavor_qp_unschedule(TavorQP *qp);
void tavor_qp_pace(TavorQP *qp, unsigned rate, size_t size);

/* wqe.c */
typedef enum TavorListKind {
    LIST_GATHER,
    LIST_SCATTER,
    LIST_OPEN_SCATTER,          /* a special key may end it early */
} TavorListKind;

bool tavor_wqe_read(TavorQP *qp, const TavorSRQ *srq, TavorWQELink link,
                    uint8_t *wqe);
TavorSyndrome tavor_wqe_parse_list(Tavor *t, TavorSegments *list,
                                   TavorListKind kind, const uint8_t *start,
                                   const uint8_t *end);
bool tavor_gather(TavorQP *qp, const TavorSegments *list, uint64_t offset,
                  void *buf, size_t size);
bool tavor_scatter(TavorQP *qp, const TavorSegments *list, uint64_t offset,
                   const void *buf, size_t size);
void tavor_wqe_complete(TavorQP *qp, TavorWQELink link, const uint8_t *wqe,
                        uint8_t *cqe, bool solicited);
void tavor_wqe_fail(TavorQP *qp, bool is_send, TavorWQELink link,
                    TavorSyndrome syndrome, uint32_t doorbells);

/* send.c */
TavorSend *tavor_send_load(TavorQP *qp, TavorWQELink link, uint32_t position);
bool tavor_send_inspect(TavorQP *qp, TavorWQELink link, uint8_t *wqe);
void tavor_send_complete(TavorQP *qp);
void tavor_send_flush(TavorQP *qp);
void tavor_send_discard(TavorQP *qp);

/* receive.c */
bool tavor_receive_load(TavorQP *qp, TavorWQELink link, TavorListKind kind);
bool tavor_receive_take(TavorQP *qp);
bool tavor_receive_store(TavorQP *qp, uint32_t offset, const void *buf,
                         size_t size);
void tavor_receive_complete(TavorQP *qp, const TavorPacket *packet,
                            uint32_t length);
void tavor_receive_flush(TavorQP *qp);

/* srq.c */
void tavor_srq_check_limit(TavorSRQ *srq, uint32_t wqes_left);
void tavor_srq_fail(TavorSRQ *srq);

/* multicast.c */
void tavor_multicast_deliver(TavorPort *port, const TavorPacket *packet);

#endif
