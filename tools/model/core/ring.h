/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event queues and completion queues, which are both rings of entries. */
#ifndef HW_TAVOR_CORE_RING_H
#define HW_TAVOR_CORE_RING_H

#include "command.h"

typedef struct TavorRing {
    TavorObject object;
    uint8_t context[RING_CONTEXT_SIZE];
    const char *kind;           /* "EQ" or "CQ" */
    /* The family sets these, since their fields are not in every context. */
    uint32_t pd, uar;
    bool physical;              /* its start is a bus address */
    /* Entries written, and entries given back. Both run freely. */
    uint32_t producer, consumer;
} TavorRing;

/* A context has the family's own codes for these, and for TavorCQState. */
typedef enum TavorEQState {
    EQ_ARMED,
    EQ_FIRED,
    EQ_ALWAYS_ARMED,
} TavorEQState;

typedef struct TavorEQ {
    TavorRing ring;
    TavorEQState state;
    uint32_t announced;         /* the entries that interrupts have covered */
    uint32_t lost_events;       /* saturates */
    QEMUTimer refire_timer;
    /* The newest entry, if its interrupt has overtaken it. */
    bool has_late_entry;
    uint8_t late_entry[ENTRY_SIZE];
    QEMUTimer late_timer;
} TavorEQ;

typedef enum TavorCQState {
    CQ_DISARMED,
    CQ_ARMED,
    CQ_ARMED_SOLICITED,
    CQ_FIRED,
} TavorCQState;

typedef struct TavorCQ {
    TavorRing ring;
    TavorCQState state;
    unsigned completion_eq, error_eq;
    uint32_t threshold;         /* unconsumed entries that fire it when armed */
    /* Entries since the last solicited one, and since the last event. */
    uint32_t since_solicited, since_notified;       /* both saturate */
    TavorCQEFault *faults[2];   /* for the next receive CQE, and send CQE */
} TavorCQ;

/* Decides in which states of its CQ an entry causes an event. */
typedef enum TavorUrgency {
    URGENCY_NORMAL,
    URGENCY_SOLICITED,
    URGENCY_FORCED,             /* the WQE asked for an event */
} TavorUrgency;

/* As a CQ's error EQ: whichever EQ that type of event is mapped to. */
enum { MAPPED_EQ = 0x100 };

enum { CQ_ERROR_OVERRUN = 1, CQ_ERROR_ACCESS = 2 };

static inline uint32_t tavor_ring_size(const TavorRing *ring)
{
    return 1u << tavor_get(ring->context, RING_LOG_SIZE);
}

static inline uint32_t tavor_ring_slot(const TavorRing *ring, uint32_t counter)
{
    return counter & (tavor_ring_size(ring) - 1);
}

/* The slots from that of @counter up to the producer's. */
static inline uint32_t tavor_ring_after(const TavorRing *ring, uint32_t counter)
{
    return tavor_ring_slot(ring, ring->producer - counter);
}

static inline uint32_t tavor_ring_used(const TavorRing *ring)
{
    return tavor_ring_after(ring, ring->consumer);
}

/* ring.c */
bool tavor_ring_is_full(const TavorRing *ring);
bool tavor_ring_write(TavorRing *ring, uint32_t counter, uint8_t *entry);
bool tavor_ring_push(TavorRing *ring, uint8_t *entry);
bool tavor_ring_consume(TavorRing *ring, uint32_t count);
/* Copies the context to @out, with counters that run freely. */
void tavor_ring_report(const TavorRing *ring, uint8_t *out);
int tavor_ring_decode_state(const uint8_t *codes, size_t count, uint8_t code);

/* eq.c */
void tavor_eq_post(Tavor *t, int eqn, uint8_t *eqe);
void tavor_event_post(Tavor *t, uint8_t *eqe);
void tavor_event_raise(Tavor *t, TavorEvent type, uint32_t object);
void tavor_event_catastrophic(Tavor *t);
void tavor_eq_overflow(TavorEQ *eq);
void tavor_eq_arm(TavorEQ *eq, TavorEQState state);
void tavor_eq_write_late_entry(TavorEQ *eq);
/* Such a refusal is no violation: a driver can only try, and fall back. */
bool tavor_eq_refuses_state(const Tavor *t, TavorEQState state);
/* The common parts of SW2HW_EQ and HW2SW_EQ. */
TavorStatus tavor_eq_check(Tavor *t, const TavorCommand *cmd, bool state_is_ok);
TavorEQ *tavor_eq_new(Tavor *t, const TavorCommand *cmd, uint32_t uar);
TavorStatus tavor_eq_release(Tavor *t, TavorCommand *cmd);
void tavor_eq_free(void *eq);

/* cq.c */
bool tavor_cq_post(TavorCQ *cq, uint8_t *cqe, TavorUrgency urgency);
int tavor_cq_error_eq(const TavorCQ *cq);
void tavor_cq_fail(TavorCQ *cq, unsigned syndrome);
void tavor_cq_arm(TavorCQ *cq, TavorCQState state, uint32_t threshold,
                  uint32_t unpolled);
void tavor_cq_disarm(TavorCQ *cq);
void tavor_cq_clear_faults(TavorCQ *cq);
void tavor_cq_free(void *cq);
/* The common parts of SW2HW_CQ and RESIZE_CQ. */
TavorStatus tavor_cq_check(Tavor *t, const TavorCommand *cmd,
                           unsigned error_eq);
TavorCQ *tavor_cq_new(Tavor *t, const TavorCommand *cmd, unsigned error_eq,
                      size_t size);
TavorStatus tavor_cq_resize(TavorCQ *cq, const TavorCommand *cmd);

#endif
