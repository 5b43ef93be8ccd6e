/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The doorbells and contexts of EQs and CQs. The driver sees a ring's counters
 * only as indexes, reduced to the size of the ring.
 */
#include "qemu/osdep.h"
#include "ddr.h"

enum {
    EQ_DOORBELL_ADVANCE = 1,
    EQ_DOORBELL_ARM,
    EQ_DOORBELL_DISARM_CQ,
    EQ_DOORBELL_SET_INDEX,
    EQ_DOORBELL_ALWAYS_ARM,
};

enum {
    CQ_DOORBELL_ADVANCE = 1,
    CQ_DOORBELL_ARM,
    CQ_DOORBELL_ARM_SOLICITED,
    CQ_DOORBELL_SET_INDEX,
    CQ_DOORBELL_ARM_COUNT,

    MAX_ARM_COUNT = 0x7fff,
    RESIZE_KEEPS_INDEX = 1,
};

#define USE_CONSUMER_INDEX UINT32_MAX

static const uint8_t eq_state_codes[] = {
    [EQ_ARMED] = 1, [EQ_FIRED] = 2, [EQ_ALWAYS_ARMED] = 3,
};

static const uint8_t cq_state_codes[] = {
    [CQ_DISARMED] = 0, [CQ_ARMED] = 1, [CQ_ARMED_SOLICITED] = 4,
    [CQ_FIRED] = 10,
};

static bool ring_set_consumer_index(TavorRing *ring, uint32_t index)
{
    uint32_t count = tavor_ring_slot(ring, index - ring->consumer);

    if (index >= tavor_ring_size(ring)) {
        tavor_misuse(ring->object.card, ring->uar, VIOLATION_RING,
                     "%s 0x%x has no entry %u", ring->kind, ring->object.number,
                     index);
        return false;
    }
    return tavor_ring_consume(ring, count);
}

static void ring_report_context(const TavorRing *ring, uint8_t *out)
{
    memcpy(out, ring->context, RING_CONTEXT_SIZE);
    tavor_set(out, RING_PRODUCER, tavor_ring_slot(ring, ring->producer));
    tavor_set(out, RING_CONSUMER, tavor_ring_slot(ring, ring->consumer));
}

bool tavor_ddr_eq_doorbell(TavorEQ *eq, unsigned command, uint32_t parameter)
{
    Tavor *t = eq->ring.object.card;
    TavorCQ *cq;

    tavor_eq_write_late_entry(eq);
    switch (command) {
    case EQ_DOORBELL_ADVANCE:
        t->stats.doorbells_eq_index++;
        return tavor_ring_consume(&eq->ring, 1);
    case EQ_DOORBELL_SET_INDEX:
        t->stats.doorbells_eq_index++;
        return ring_set_consumer_index(&eq->ring, parameter);
    case EQ_DOORBELL_ARM:
        tavor_eq_arm(eq, EQ_ARMED);
        return true;
    case EQ_DOORBELL_ALWAYS_ARM:
        if (tavor_eq_refuses_state(t, EQ_ALWAYS_ARMED)) {
            return false;
        }
        tavor_eq_arm(eq, EQ_ALWAYS_ARMED);
        return true;
    case EQ_DOORBELL_DISARM_CQ:
        t->stats.doorbells_eq_disarm_cq++;
        /* No violation if the CQ is gone: its event can outlive it. */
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

TavorStatus tavor_ddr_sw2hw_eq(Tavor *t, TavorCommand *cmd)
{
    uint32_t uar = tavor_get(cmd->in, RING_UAR);
    int state = tavor_ring_decode_state(eq_state_codes,
                                        ARRAY_SIZE(eq_state_codes),
                                        tavor_get(cmd->in, EQC_STATE));
    TavorStatus status = tavor_eq_check(t, cmd, state >= 0) ?:
                         tavor_uar_check(t, cmd, uar);
    TavorEQ *eq;

    if (status) {
        return status;
    }
    if (tavor_eq_refuses_state(t, state)) {
        return STATUS_BAD_PARAMETER;
    }
    eq = tavor_eq_new(t, cmd, uar);
    eq->state = state;
    eq->ring.pd = tavor_get(cmd->in, EQC_PD);
    eq->ring.physical = !tavor_get(cmd->in, RING_TRANSLATE);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_eq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorEQ *eq = tavor_object_require(t, cmd, TABLE_EQ, cmd->modifier,
                                       &status);

    if (eq) {
        ring_report_context(&eq->ring, cmd->out);
        tavor_set(cmd->out, EQC_STATE, eq_state_codes[eq->state]);
        tavor_set(cmd->out, EQC_LOST, eq->lost_events);
    }
    return status;
}

TavorStatus tavor_ddr_hw2sw_eq(Tavor *t, TavorCommand *cmd)
{
    return tavor_ddr_query_eq(t, cmd) ?: tavor_eq_release(t, cmd);
}

static bool cq_arm_after(TavorCQ *cq, TavorCQState state, uint32_t last_polled)
{
    /* The driver never reports the index of a CQ that ignores overruns. */
    bool has_index = !tavor_get(cq->ring.context, RING_IGNORE_OVERRUN);
    bool has_parameter = last_polled != USE_CONSUMER_INDEX;

    if (has_index &&
        (!has_parameter || cq->ring.object.card->readings.cq_arm_by_index)) {
        tavor_cq_arm(cq, state, 1, tavor_ring_used(&cq->ring));
    } else if (has_parameter) {
        tavor_cq_arm(cq, state, 1,
                     tavor_ring_after(&cq->ring, last_polled + 1));
    } else {
        return false;
    }
    return true;
}

bool tavor_ddr_cq_doorbell(TavorCQ *cq, unsigned command, uint32_t parameter)
{
    Tavor *t = cq->ring.object.card;
    bool valid = false;

    switch (command) {
    case CQ_DOORBELL_ADVANCE:
        t->stats.doorbells_cq_index++;
        return tavor_ring_consume(&cq->ring, parameter + 1);
    case CQ_DOORBELL_SET_INDEX:
        t->stats.doorbells_cq_index++;
        return ring_set_consumer_index(&cq->ring, parameter);
    case CQ_DOORBELL_ARM:
        valid = cq_arm_after(cq, CQ_ARMED, parameter);
        break;
    case CQ_DOORBELL_ARM_SOLICITED:
        valid = cq_arm_after(cq, CQ_ARMED_SOLICITED, parameter);
        break;
    case CQ_DOORBELL_ARM_COUNT:
        valid = parameter && parameter <= MAX_ARM_COUNT;
        if (valid) {
            tavor_cq_arm(cq, CQ_ARMED, parameter, tavor_ring_used(&cq->ring));
        }
        break;
    }
    if (valid) {
        t->stats.doorbells_cq_arm++;
    } else {
        tavor_misuse(t, cq->ring.uar, VIOLATION_DOORBELL,
                     "CQ 0x%x has no command %u with 0x%x",
                     cq->ring.object.number, command, parameter);
    }
    return valid;
}

TavorStatus tavor_ddr_sw2hw_cq(Tavor *t, TavorCommand *cmd)
{
    unsigned error_eq = tavor_get(cmd->in, CQC_ERROR_EQ);
    unsigned code = tavor_get(cmd->in, CQC_STATE);
    int state = tavor_ring_decode_state(cq_state_codes,
                                        ARRAY_SIZE(cq_state_codes), code);
    TavorStatus status = tavor_cq_check(t, cmd, error_eq);
    TavorCQ *cq;

    if (status) {
        return status;
    }
    if (state < 0) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "unknown arming state %u", code);
    }
    cq = tavor_cq_new(t, cmd, error_eq, sizeof(*cq));
    cq->state = state;
    cq->ring.physical = !tavor_get(cmd->in, RING_TRANSLATE);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorCQ *cq = tavor_object_require(t, cmd, TABLE_CQ, cmd->modifier,
                                       &status);

    if (cq) {
        ring_report_context(&cq->ring, cmd->out);
        tavor_set(cmd->out, CQC_STATE, cq_state_codes[cq->state]);
    }
    return status;
}

TavorStatus tavor_ddr_hw2sw_cq(Tavor *t, TavorCommand *cmd)
{
    return tavor_ddr_query_cq(t, cmd) ?: tavor_object_release(t, cmd, TABLE_CQ);
}

TavorStatus tavor_ddr_resize_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorCQ *cq = tavor_object_require(t, cmd, TABLE_CQ, cmd->modifier,
                                       &status);
    uint32_t used, index;

    if (!cq) {
        return status;
    }
    used = tavor_ring_used(&cq->ring);
    index = tavor_ring_slot(&cq->ring, cq->ring.producer);
    status = tavor_cq_resize(cq, cmd);
    if (status) {
        return status;
    }
    if (cmd->op_modifier != RESIZE_KEEPS_INDEX) {
        index = used;
        cmd->result = (uint64_t)index << 32;
    }
    cq->ring.producer = index;
    cq->ring.consumer = index - used;
    return STATUS_OK;
}
