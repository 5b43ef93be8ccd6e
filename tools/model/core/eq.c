/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event queues and their interrupts. */
#include "qemu/osdep.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "command.h"
#include "ring.h"
#include "../trace.h"

enum { EQ_ARMED = 1, EQ_FIRED = 2, EQ_ALWAYS_ARMED = 3 };

enum {
    EQ_DOORBELL_ADVANCE = 1,
    EQ_DOORBELL_ARM,
    EQ_DOORBELL_DISARM_CQ,
    EQ_DOORBELL_SET_INDEX,
    EQ_DOORBELL_ALWAYS_ARM,
};

enum {
    LAST_LOW_PIN = 39,
    NO_INTERRUPT = 60,
    HIGH_PIN = 63,
    FIRST_MESSAGE = 0x80,
    LAST_MESSAGE = 0xbf,
    MIN_LOG_ENTRIES = 2,
    MAP_EQ_UNMAP_BIT = 31,
};

static bool send_message(Tavor *t, unsigned vector)
{
    PCIDevice *pci = PCI_DEVICE(t);

    if (t->faults.messages_lost || !tavor_can_dma(t)) {
        return false;
    }
    if (msix_enabled(pci) && vector < TAVOR_VECTORS) {
        msix_notify(pci, vector);
    } else if (msi_enabled(pci) &&
               vector < MIN(msi_nr_vectors_allocated(pci), TAVOR_VECTORS)) {
        msi_notify(pci, vector);
    } else {
        return false;
    }
    t->stats.by_vector[vector]++;
    return true;
}

static bool assert_pin(Tavor *t, unsigned pin)
{
    PCIDevice *pci = PCI_DEVICE(t);

    if (pin != t->inta_pin || msix_enabled(pci) || msi_enabled(pci)) {
        return false;
    }
    pci_irq_assert(pci);
    t->stats.interrupts_intx++;
    return true;
}

static void interrupt(TavorEQ *eq)
{
    Tavor *t = eq->ring.object.card;
    unsigned selector = tavor_get(eq->ring.context, EQC_INTERRUPT);

    t->event_causes |= BIT_ULL(eq->ring.object.number);
    if (selector == NO_INTERRUPT) {
        return;
    }
    /* A card that takes no writes could never have its pin cleared. */
    if (!t->faults.interrupts_lost && !t->faults.off_the_bus &&
        !t->reads_all_ones &&
        (selector >= FIRST_MESSAGE ? send_message(t, selector - FIRST_MESSAGE)
                                   : assert_pin(t, selector))) {
        t->stats.interrupts++;
    } else {
        t->stats.interrupts_lost++;
    }
}

static void fire_if_armed(TavorEQ *eq)
{
    unsigned state = tavor_get(eq->ring.context, EQC_STATE);

    if (state == EQ_ARMED) {
        tavor_set(eq->ring.context, EQC_STATE, EQ_FIRED);
    }
    if (state != EQ_FIRED) {
        interrupt(eq);
    }
}

static void write_event(TavorEQ *eq, uint8_t *eqe)
{
    trace_tavor_event(eq->ring.object.number, tavor_get(eqe, EQE_TYPE),
                      tavor_get(eqe, EQE_OBJECT));
    if (tavor_ring_push(&eq->ring, eqe)) {
        eq->ring.object.card->stats.events++;
        fire_if_armed(eq);
    } else {
        tavor_set(eq->ring.context, RING_STATUS, RING_WRITE_FAILED);
    }
}

/* The news goes into the entry that always stays free, and to a mapped EQ. */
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
    write_event(eq, eqe);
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
        tavor_count(eq->ring.context, EQC_LOST, 1);
    } else {
        write_event(eq, eqe);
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

/* This one writes no entry. */
void tavor_event_catastrophic(Tavor *t)
{
    TavorEQ *eq = tavor_object_find(t, TABLE_EQ,
                                    t->event_map[EVENT_CATASTROPHIC]);

    if (eq) {
        interrupt(eq);
    }
}

static void arm(TavorEQ *eq, unsigned state)
{
    eq->ring.object.card->stats.doorbells_eq_arm++;
    tavor_set(eq->ring.context, EQC_STATE, state);
    if (tavor_ring_used(&eq->ring)) {
        fire_if_armed(eq);
    }
}

bool tavor_eq_doorbell(TavorEQ *eq, unsigned command, uint32_t parameter)
{
    Tavor *t = eq->ring.object.card;
    TavorCQ *cq;

    switch (command) {
    case EQ_DOORBELL_ADVANCE:
        t->stats.doorbells_eq_index++;
        return tavor_ring_consume(&eq->ring, 1);
    case EQ_DOORBELL_SET_INDEX:
        t->stats.doorbells_eq_index++;
        return tavor_ring_set_consumer(&eq->ring, parameter);
    case EQ_DOORBELL_ARM:
        arm(eq, EQ_ARMED);
        return true;
    case EQ_DOORBELL_ALWAYS_ARM:
        arm(eq, EQ_ALWAYS_ARMED);
        return true;
    case EQ_DOORBELL_DISARM_CQ:
        t->stats.doorbells_eq_disarm_cq++;
        /* Its event may well have outlived the CQ. */
        cq = tavor_object_find(t, TABLE_CQ, extract32(parameter, 0, 24));
        if (cq) {
            tavor_cq_disarm(cq);
        }
        return true;
    default:
        tavor_violation(t, VIOLATION_DOORBELL, "unknown EQ command %u",
                        command);
        return false;
    }
}

static TavorStatus check_context(Tavor *t, const TavorCommand *cmd)
{
    unsigned selector = tavor_get(cmd->in, EQC_INTERRUPT);

    if (tavor_get(cmd->in, RING_LOG_SIZE) < MIN_LOG_ENTRIES ||
        ldq_be_p(cmd->in + RING_START) % ENTRY_SIZE ||
        !tavor_get(cmd->in, EQC_STATE)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "bad size, alignment or arming state");
    }
    if (selector > LAST_LOW_PIN && selector != NO_INTERRUPT &&
        selector != HIGH_PIN &&
        (selector < FIRST_MESSAGE || selector > LAST_MESSAGE)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "unknown interrupt selector 0x%x", selector);
    }
    return tavor_uar_check(t, cmd, tavor_get(cmd->in, RING_UAR));
}

TavorStatus tavor_sw2hw_eq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_object_check_free(t, cmd, TABLE_EQ) ?:
                         check_context(t, cmd);
    TavorRing *ring;

    if (status) {
        return status;
    }
    ring = tavor_object_new(t, TABLE_EQ, cmd->modifier, sizeof(TavorEQ));
    ring->kind = "EQ";
    ring->pd = tavor_get(cmd->in, EQC_PD);
    memcpy(ring->context, cmd->in, RING_CONTEXT_SIZE);
    tavor_set(ring->context, RING_STATUS, 0);
    tavor_set(ring->context, EQC_OWNER, 1);
    tavor_set(ring->context, EQC_LOST, 0);
    tavor_set(ring->context, RING_CONSUMER, 0);
    tavor_set(ring->context, RING_PRODUCER, 0);
    t->eqs_on_uar[tavor_get(ring->context, RING_UAR)]++;
    return STATUS_OK;
}

void tavor_eq_free(void *eq)
{
    TavorRing *ring = eq;

    ring->object.card->eqs_on_uar[tavor_get(ring->context, RING_UAR)]--;
    g_free(eq);
}

TavorStatus tavor_query_eq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorEQ *eq = tavor_object_require(t, cmd, TABLE_EQ, cmd->modifier,
                                       &status);

    if (eq) {
        memcpy(cmd->out, eq->ring.context, RING_CONTEXT_SIZE);
    }
    return status;
}

TavorStatus tavor_hw2sw_eq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_query_eq(t, cmd);

    if (status) {
        return status;
    }
    for (int type = 0; type < EVENT_TYPES; type++) {
        if (t->event_map[type] == (int)cmd->modifier) {
            return tavor_refuse(t, cmd, STATUS_BUSY,
                                "event type 0x%x is still mapped to EQ %u",
                                type, cmd->modifier);
        }
    }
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
            t->event_map[type] = unmap ? -1 : eqn;
        }
    }
    return STATUS_OK;
}
