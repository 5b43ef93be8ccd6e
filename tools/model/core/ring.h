/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event queues and completion queues, which are both rings of entries. */
#ifndef HW_TAVOR_RING_H
#define HW_TAVOR_RING_H

#include "tavor.h"

typedef struct TavorRing {
    TavorObject object;
    uint8_t context[RING_CONTEXT_SIZE];
    uint32_t pd;
    const char *kind;
} TavorRing;

typedef struct TavorEQ {
    TavorRing ring;
} TavorEQ;

typedef struct TavorCQ {
    TavorRing ring;
    uint32_t threshold;         /* unconsumed entries that fire it when armed */
    /* Entries written since the last of each; these saturate. */
    uint32_t since_solicited, since_notified;
} TavorCQ;

typedef enum TavorUrgency {
    URGENCY_NORMAL,
    URGENCY_SOLICITED,
    URGENCY_FORCED,             /* the WQE asked for an event */
} TavorUrgency;

enum { CQ_ERROR_OVERRUN = 1, CQ_ERROR_ACCESS = 2 };

static inline uint32_t tavor_ring_mask(const TavorRing *ring)
{
    return (1u << tavor_get(ring->context, RING_LOG_SIZE)) - 1;
}

/* The entries from @index up to the producer. */
static inline uint32_t tavor_ring_after(const TavorRing *ring, uint32_t index)
{
    return (tavor_get(ring->context, RING_PRODUCER) - index) &
           tavor_ring_mask(ring);
}

static inline uint32_t tavor_ring_used(const TavorRing *ring)
{
    return tavor_ring_after(ring, tavor_get(ring->context, RING_CONSUMER));
}

/* ring.c */
bool tavor_ring_is_full(const TavorRing *ring);
bool tavor_ring_push(TavorRing *ring, uint8_t *entry);
bool tavor_ring_consume(TavorRing *ring, uint32_t count);
bool tavor_ring_set_consumer(TavorRing *ring, uint32_t index);

/* eq.c */
void tavor_eq_post(Tavor *t, int eqn, uint8_t *eqe);
void tavor_event_post(Tavor *t, uint8_t *eqe);
void tavor_event_raise(Tavor *t, TavorEvent type, uint32_t object);
void tavor_event_catastrophic(Tavor *t);
void tavor_eq_overflow(TavorEQ *eq);
bool tavor_eq_doorbell(TavorEQ *eq, unsigned command, uint32_t parameter);
void tavor_eq_free(void *eq);

/* cq.c */
bool tavor_cq_post(TavorCQ *cq, uint8_t *cqe, TavorUrgency urgency);
void tavor_cq_fail(TavorCQ *cq, unsigned syndrome);
bool tavor_cq_doorbell(TavorCQ *cq, unsigned command, uint32_t parameter);
void tavor_cq_disarm(TavorCQ *cq);

#endif
