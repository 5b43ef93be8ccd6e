/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The RC, UC and UD transports: what a QP does on the wire. */
#ifndef HW_TAVOR_WIRE_TRANSPORT_H
#define HW_TAVOR_WIRE_TRANSPORT_H

#include "../core/tavor.h"

typedef struct TavorSend TavorSend;

typedef struct TavorRequester {
    TavorSend *current;         /* the WQE of psn; NULL if all is sent */
    uint32_t psn;               /* of the next packet; a retry moves it back */
    uint32_t unacked_psn, unsent_psn;
    unsigned reads;             /* reads and atomics in flight */
    unsigned retries, rnr_retries;
    bool rewound;               /* a retry has begun, and made no progress */
    uint8_t credits;
    int64_t ack_deadline, rnr_end;
} TavorRequester;

typedef struct TavorResponder {
    unsigned message;           /* IS_SEND or IS_WRITE in progress, or 0 */
    uint32_t received, total_length;
    TavorAccess target;
    bool nak_sent, established;
    GQueue responses;
    unsigned reads;             /* reads and atomics among the responses */
    unsigned atomics_saved;
    IntervalTreeNode rdb;       /* in Tavor.rdb_claims unless last is 0 */
} TavorResponder;

/* path.c */
void tavor_path_fill_headers(const TavorPort *port, const uint8_t *path,
                             TavorPacket *packet);
void tavor_path_send(TavorQP *qp, TavorPacket *packet);
void tavor_path_receive(TavorQP *qp, TavorPort *port,
                        const TavorPacket *packet);
void tavor_path_migrate(TavorQP *qp);

/* requester.c; a step returns whether it did anything. */
void tavor_requester_start(TavorQP *qp);
void tavor_requester_restart(TavorQP *qp);
bool tavor_requester_step(TavorQP *qp);
void tavor_requester_receive(TavorQP *qp, const TavorPacket *packet);

/* responder.c */
bool tavor_responder_step(TavorQP *qp);
void tavor_responder_receive(TavorQP *qp, const TavorPacket *packet);
void tavor_responder_discard(TavorQP *qp);

/* datagram.c */
TavorSyndrome tavor_datagram_send(TavorQP *qp, const TavorSend *send);
void tavor_datagram_inspect(TavorQP *qp, const TavorSend *send);
void tavor_datagram_receive(TavorQP *qp, TavorPort *port,
                            const TavorPacket *packet);
void tavor_datagram_receive_special(TavorPort *port, const TavorPacket *packet);

#endif
