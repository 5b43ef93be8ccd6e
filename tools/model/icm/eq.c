/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The contexts of EQs, and their registers in BAR 0. */
#include "qemu/osdep.h"
#include "icm.h"

enum { CONSUMER_REGISTER_SIZE = 8 };

static const uint8_t eq_state_codes[] = {
    [EQ_ARMED] = 9, [EQ_FIRED] = 10, [EQ_ALWAYS_ARMED] = 11,
};

static TavorEQ *eq_find_for_register(Tavor *t, unsigned eqn)
{
    TavorEQ *eq = tavor_doorbell_find(t, FIRMWARE_PAGE, TABLE_EQ, eqn);

    if (eq) {
        tavor_eq_write_late_entry(eq);
    } else {
        t->stats.doorbells_dropped++;
    }
    return eq;
}

static void eq_arm(Tavor *t, unsigned eqn)
{
    TavorEQ *eq = eq_find_for_register(t, eqn);

    if (!eq) {
        return;
    }
    if (eq->state == EQ_FIRED &&
        (!t->readings.eq_refire_off || eq->announced != eq->ring.producer)) {
        tavor_eq_arm(eq, EQ_ARMED);
        return;
    }
    t->stats.doorbells_eq_arm++;
    if (eq->state == EQ_FIRED) {
        eq->state = EQ_ARMED;
    }
}

static void eq_set_consumer(Tavor *t, unsigned eqn, uint32_t counter)
{
    TavorEQ *eq = eq_find_for_register(t, eqn);

    t->stats.doorbells_eq_index++;
    if (eq) {
        tavor_ring_consume(&eq->ring, counter - eq->ring.consumer);
    }
}

bool tavor_icm_write_eq_register(Tavor *t, hwaddr address, uint32_t value)
{
    hwaddr offset = address - REG_EQ_CONSUMERS;

    if (address == REG_EQ_ARM || address == REG_EQ_ARM + 4) {
        for (; value; value &= value - 1) {
            eq_arm(t, ctz32(value) + (address == REG_EQ_ARM ? 32 : 0));
        }
        return true;
    }
    if (offset < MAX_EQS * CONSUMER_REGISTER_SIZE &&
        !(offset % CONSUMER_REGISTER_SIZE)) {
        eq_set_consumer(t, offset / CONSUMER_REGISTER_SIZE, value);
        return true;
    }
    return false;
}

TavorStatus tavor_icm_sw2hw_eq(Tavor *t, TavorCommand *cmd)
{
    int state = tavor_ring_decode_state(eq_state_codes,
                                        ARRAY_SIZE(eq_state_codes),
                                        tavor_get(cmd->in, EQC_STATE));
    TavorStatus status = tavor_eq_check(t, cmd, state >= 0);
    TavorEQ *eq;

    if (status) {
        return status;
    }
    if (tavor_eq_refuses_state(t, state)) {
        return STATUS_BAD_PARAMETER;
    }
    eq = tavor_eq_new(t, cmd, FIRMWARE_PAGE);
    eq->state = state;
    eq->ring.pd = tavor_get(cmd->in, EQC_PD);
    return STATUS_OK;
}

TavorStatus tavor_icm_query_eq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorEQ *eq = tavor_object_require(t, cmd, TABLE_EQ, cmd->modifier,
                                       &status);

    if (!eq) {
        return status;
    }
    tavor_ring_report(&eq->ring, cmd->out);
    tavor_set(cmd->out, EQC_STATE, eq_state_codes[eq->state]);
    /* These contexts have no code for an overflow. */
    if (tavor_get(cmd->out, RING_STATUS) == RING_OVERFLOWED) {
        tavor_set(cmd->out, RING_STATUS, 0);
    }
    return STATUS_OK;
}

TavorStatus tavor_icm_hw2sw_eq(Tavor *t, TavorCommand *cmd)
{
    return tavor_icm_query_eq(t, cmd) ?: tavor_eq_release(t, cmd);
}
