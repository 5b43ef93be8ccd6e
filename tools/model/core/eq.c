/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event queues. */
#include "qemu/osdep.h"
#include "ring.h"
#include "../trace.h"

enum {
    MIN_LOG_ENTRIES = 2,
    MAP_EQ_UNMAP_BIT = 31,
    REFIRE_NS = 20 * SCALE_US,
    /* Long enough for an emulated CPU to look at the queue first. */
    LATE_ENTRY_NS = SCALE_MS,
};

static void eq_interrupt(TavorEQ *eq)
{
    Tavor *t = eq->ring.object.card;

    t->event_causes |= BIT_ULL(eq->ring.object.number);
    tavor_interrupt_raise(t, tavor_get(eq->ring.context, EQC_INTERRUPT));
}

bool tavor_eq_refuses_state(const Tavor *t, TavorEQState state)
{
    return state == EQ_ALWAYS_ARMED &&
           t->readings.always_armed == ALWAYS_ARMED_REFUSED;
}

static bool eq_is_armed(const TavorEQ *eq)
{
    const Tavor *t = eq->ring.object.card;

    return eq->state == EQ_ARMED ||
           (eq->state == EQ_ALWAYS_ARMED &&
            t->readings.always_armed != ALWAYS_ARMED_NEVER);
}

static void eq_fire_if_armed(TavorEQ *eq)
{
    const Tavor *t = eq->ring.object.card;

    if (!eq_is_armed(eq)) {
        return;
    }
    if (eq->state == EQ_ARMED) {
        eq->state = EQ_FIRED;
    } else if (t->readings.always_armed == ALWAYS_ARMED_LEVEL) {
        timer_mod(&eq->refire_timer, tavor_now() + REFIRE_NS);
    }
    eq->announced = eq->ring.producer - eq->has_late_entry;
    eq_interrupt(eq);
}

static void eq_refire_timer_expired(void *opaque)
{
    TavorEQ *eq = opaque;
    Tavor *t = eq->ring.object.card;
    bool was_engaged = tavor_engine_enter(t);

    if (tavor_ring_used(&eq->ring)) {
        eq_fire_if_armed(eq);
    }
    tavor_engine_leave(t, was_engaged);
}

void tavor_eq_write_late_entry(TavorEQ *eq)
{
    if (!eq->has_late_entry) {
        return;
    }
    eq->has_late_entry = false;
    timer_del(&eq->late_timer);
    if (!tavor_ring_write(&eq->ring, eq->ring.producer - 1, eq->late_entry)) {
        tavor_set(eq->ring.context, RING_STATUS, RING_WRITE_FAILED);
    }
}

static void eq_late_timer_expired(void *opaque)
{
    TavorEQ *eq = opaque;
    Tavor *t = eq->ring.object.card;
    bool was_engaged = tavor_engine_enter(t);

    tavor_eq_write_late_entry(eq);
    tavor_engine_leave(t, was_engaged);
}

/* A message interrupt is a write too, so only INTx can overtake an entry. */
static bool eq_interrupt_overtakes_entry(const TavorEQ *eq)
{
    Tavor *t = eq->ring.object.card;

    return t->readings.intx_before_entry && eq_is_armed(eq) &&
           tavor_can_dma(t) &&
           tavor_interrupt_is_intx(tavor_get(eq->ring.context, EQC_INTERRUPT));
}

/* A late entry counts as produced, so arming the EQ fires it again. */
static bool eq_push(TavorEQ *eq, uint8_t *eqe)
{
    tavor_eq_write_late_entry(eq);
    if (!eq_interrupt_overtakes_entry(eq)) {
        return tavor_ring_push(&eq->ring, eqe);
    }
    memcpy(eq->late_entry, eqe, ENTRY_SIZE);
    eq->has_late_entry = true;
    eq->ring.producer++;
    timer_mod(&eq->late_timer, tavor_now() + LATE_ENTRY_NS);
    return true;
}

/* The reserved bits of each word of an EQE. */
static const uint32_t *eqe_reserved_bits(unsigned type)
{
    static const uint32_t of_object[ENTRY_WORDS] = {
        0xff00ff00, 0xff000000, ~0u, 0xefffff00, ~0u, ~0u, ~0u, 0xffffff7f,
    };
    static const uint32_t of_port[ENTRY_WORDS] = {
        0xff00ff00, ~0u, ~0u, 0xcfffffff, ~0u, ~0u, ~0u, 0xffffff7f,
    };
    static const uint32_t of_command[ENTRY_WORDS] = {
        0xff00ff00, 0xffff0000, ~0u, 0xffffff00, 0, 0, ~0u, 0xffffff7f,
    };
    static const uint32_t of_any[ENTRY_WORDS] = {
        0xff00ff00, 0, 0, 0, 0, 0, 0, 0xffffff7f,
    };

    switch (type) {
    case EVENT_COMPLETION ... EVENT_MIGRATION_FAILED:
    case EVENT_INVALID_REQUEST ... EVENT_SRQ_LIMIT:
        return of_object;
    case EVENT_PORT_CHANGE:
        return of_port;
    case EVENT_COMMAND:
        return of_command;
    default:
        return of_any;
    }
}

static void eq_write_event(TavorEQ *eq, uint8_t *eqe)
{
    Tavor *t = eq->ring.object.card;

    trace_tavor_event(eq->ring.object.number, tavor_get(eqe, EQE_TYPE),
                      tavor_get(eqe, EQE_OBJECT));
    if (t->readings.reserved_bits_junk) {
        tavor_readings_add_junk(t, eqe,
                                eqe_reserved_bits(tavor_get(eqe, EQE_TYPE)));
    }
    if (eq_push(eq, eqe)) {
        t->stats.events++;
        eq_fire_if_armed(eq);
    } else {
        tavor_set(eq->ring.context, RING_STATUS, RING_WRITE_FAILED);
    }
}

/* Reports it in the EQ's spare last entry, and on the EQ mapped for it. */
void tavor_eq_overflow(TavorEQ *eq)
{
    Tavor *t = eq->ring.object.card;
    uint8_t eqe[ENTRY_SIZE] = { 0 };

    if (tavor_get(eq->ring.context, RING_STATUS)) {
        return;
    }
    t->stats.eq_overflows++;
    tavor_set(eq->ring.context, RING_STATUS, RING_OVERFLOWED);
    tavor_set(eqe, EQE_TYPE, EVENT_EQ_OVERFLOW);
    tavor_set(eqe, EQE_SYNDROME, 1);
    eq_write_event(eq, eqe);
    tavor_event_post(t, eqe);
}

void tavor_eq_post(Tavor *t, int eqn, uint8_t *eqe)
{
    TavorEQ *eq = tavor_object_find(t, TABLE_EQ, eqn);

    if (!eq) {
        return;
    }
    if (tavor_ring_is_full(&eq->ring)) {
        tavor_eq_overflow(eq);
    }
    if (tavor_get(eq->ring.context, RING_STATUS)) {
        eq->lost_events += eq->lost_events != UINT32_MAX;
    } else {
        eq_write_event(eq, eqe);
    }
}

void tavor_event_post(Tavor *t, uint8_t *eqe)
{
    tavor_eq_post(t, t->event_map[tavor_get(eqe, EQE_TYPE) % EVENT_TYPES], eqe);
}

void tavor_event_raise(Tavor *t, TavorEvent type, uint32_t object)
{
    uint8_t eqe[ENTRY_SIZE] = { 0 };

    tavor_set(eqe, EQE_TYPE, type);
    tavor_set(eqe, EQE_OBJECT, object);
    tavor_event_post(t, eqe);
}

/* A catastrophic error interrupts without writing an EQE. */
void tavor_event_catastrophic(Tavor *t)
{
    TavorEQ *eq = tavor_object_find(t, TABLE_EQ,
                                    t->event_map[EVENT_CATASTROPHIC]);

    if (eq) {
        eq_interrupt(eq);
    }
}

void tavor_eq_arm(TavorEQ *eq, TavorEQState state)
{
    eq->ring.object.card->stats.doorbells_eq_arm++;
    eq->state = state;
    if (tavor_ring_used(&eq->ring)) {
        eq_fire_if_armed(eq);
    }
}

TavorStatus tavor_eq_check(Tavor *t, const TavorCommand *cmd, bool state_is_ok)
{
    TavorStatus status = tavor_object_check_free(t, cmd, TABLE_EQ);
    unsigned selector = tavor_get(cmd->in, EQC_INTERRUPT);

    if (status) {
        return status;
    }
    if (tavor_get(cmd->in, RING_LOG_SIZE) < MIN_LOG_ENTRIES ||
        ldq_be_p(cmd->in + RING_START) % ENTRY_SIZE || !state_is_ok) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "bad size, alignment or arming state");
    }
    if (!tavor_interrupt_is_valid(selector)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "unknown interrupt selector 0x%x", selector);
    }
    return STATUS_OK;
}

TavorEQ *tavor_eq_new(Tavor *t, const TavorCommand *cmd, uint32_t uar)
{
    TavorEQ *eq = tavor_object_new(t, TABLE_EQ, cmd->modifier, sizeof(*eq));

    eq->ring.kind = "EQ";
    eq->ring.uar = uar;
    memcpy(eq->ring.context, cmd->in, RING_CONTEXT_SIZE);
    tavor_set(eq->ring.context, RING_STATUS, 0);
    tavor_set(eq->ring.context, EQC_OWNER, 1);
    timer_init_ns(&eq->refire_timer, QEMU_CLOCK_VIRTUAL,
                  eq_refire_timer_expired, eq);
    timer_init_ns(&eq->late_timer, QEMU_CLOCK_VIRTUAL, eq_late_timer_expired,
                  eq);
    t->eqs_on_uar[uar]++;
    return eq;
}

void tavor_eq_free(void *opaque)
{
    TavorEQ *eq = opaque;

    timer_del(&eq->refire_timer);
    timer_del(&eq->late_timer);
    eq->ring.object.card->eqs_on_uar[eq->ring.uar]--;
    g_free(eq);
}

/* Boot drivers release an EQ without unmapping its events. */
TavorStatus tavor_eq_release(Tavor *t, TavorCommand *cmd)
{
    for (int type = 0; type < EVENT_TYPES; type++) {
        if (t->event_map[type] == (int)cmd->modifier) {
            t->event_map[type] = -1;
        }
    }
    tavor_eq_write_late_entry(tavor_object_find(t, TABLE_EQ, cmd->modifier));
    return tavor_object_release(t, cmd, TABLE_EQ);
}

TavorStatus tavor_map_eq(Tavor *t, TavorCommand *cmd)
{
    bool unmap = extract32(cmd->modifier, MAP_EQ_UNMAP_BIT, 1);
    int eqn = extract32(cmd->modifier, 0, MAP_EQ_UNMAP_BIT);
    TavorStatus status;

    if (!tavor_object_require(t, cmd, TABLE_EQ, eqn, &status)) {
        return status;
    }
    for (int type = 0; type < EVENT_TYPES; type++) {
        if (cmd->input & BIT_ULL(type) &&
            (!unmap || t->event_map[type] == eqn)) {
            t->event_map[type] =
                unmap ? -1 : tavor_fault_map_event(t, t->event_map[type], eqn);
        }
    }
    return unmap ? tavor_readings_release_status(t) : STATUS_OK;
}
