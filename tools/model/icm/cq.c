/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The contexts of CQs, their consumer records and their arming. */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    DB_SEQUENCE = FLD(0, 29, 28),
    DB_COMMAND = FLD(0, 26, 24),
    SEQUENCE_NUMBERS = 4,

    ARM_SOLICITED = 1,
    ARM_NEXT,
    ARM_AT_COUNTER,
};

typedef struct TavorICMCQ {
    TavorCQ common;
    TavorRecord consumer_record, arm_record;
    bool has_sequence;          /* it has been armed by a doorbell */
    bool has_fired;
    uint8_t sequence;           /* of the last request that was taken */
    uint8_t fired_sequence;     /* of the request behind the last event */
} TavorICMCQ;

static const uint8_t cq_state_codes[] = {
    [CQ_DISARMED] = 0, [CQ_ARMED] = 9, [CQ_ARMED_SOLICITED] = 6,
    [CQ_FIRED] = 10,
};

static TavorICMCQ *to_icm_cq(TavorCQ *cq)
{
    return container_of(cq, TavorICMCQ, common);
}

void tavor_icm_update_consumer(TavorCQ *cq)
{
    uint32_t counter, count;

    if (!tavor_record_read(&to_icm_cq(cq)->consumer_record, &counter)) {
        return;
    }
    count = counter - cq->ring.consumer;
    /* The threshold counts from the consumer, but stands for a counter. */
    if (tavor_ring_consume(&cq->ring, count) && cq->threshold) {
        cq->threshold -= MIN(count, cq->threshold - 1);
    }
}

/* The number goes up with each event that the consumer has handled. */
static bool request_is_current(TavorICMCQ *cq, unsigned sequence)
{
    if (cq->common.state == CQ_FIRED && cq->has_sequence) {
        cq->has_fired = true;
        cq->fired_sequence = cq->sequence;
    }
    if (!cq->has_fired) {
        return true;
    }
    if (cq->common.ring.object.card->readings.cq_sequence_next) {
        return sequence == (cq->fired_sequence + 1u) % SEQUENCE_NUMBERS;
    }
    return sequence != cq->fired_sequence;
}

static void cq_arm_after(TavorCQ *cq, TavorCQState state, uint32_t polled)
{
    Tavor *t = cq->ring.object.card;
    int32_t unpolled = cq->ring.producer - polled;

    if (unpolled < 0) {
        tavor_misuse(t, cq->ring.uar, VIOLATION_RING,
                     "CQ 0x%x is armed after entry %u, of %u",
                     cq->ring.object.number, polled, cq->ring.producer);
        unpolled = 0;
    }
    if (t->readings.cq_arm_by_index &&
        !tavor_get(cq->ring.context, RING_IGNORE_OVERRUN)) {
        tavor_icm_update_consumer(cq);
        unpolled = tavor_ring_used(&cq->ring);
    }
    tavor_cq_arm(cq, state, 1, unpolled);
}

static void cq_arm_at(TavorCQ *cq, uint32_t counter)
{
    int32_t threshold;

    tavor_icm_update_consumer(cq);
    threshold = counter - cq->ring.consumer;
    tavor_cq_arm(cq, CQ_ARMED, MAX(threshold, 0), tavor_ring_used(&cq->ring));
}

bool tavor_icm_cq_doorbell(Tavor *t, uint32_t page, const uint8_t *doorbell)
{
    TavorICMCQ *cq = tavor_doorbell_find_ring(t, page, TABLE_CQ,
                                              tavor_get(doorbell, DB_CQN));
    unsigned command = tavor_get(doorbell, DB_COMMAND);
    unsigned sequence = tavor_get(doorbell, DB_SEQUENCE);
    uint32_t counter = tavor_get(doorbell, DB_PARAMETER), recorded;

    if (!cq) {
        return false;
    }
    if (command < ARM_SOLICITED || command > ARM_AT_COUNTER) {
        tavor_misuse(t, page, VIOLATION_DOORBELL, "CQ 0x%x has no command %u",
                     cq->common.ring.object.number, command);
        return false;
    }
    t->stats.doorbells_cq_arm++;
    /* Only its label can be checked: a later request may have changed it. */
    tavor_record_read(&cq->arm_record, &recorded);
    if (!request_is_current(cq, sequence)) {
        return true;
    }
    cq->has_sequence = true;
    cq->sequence = sequence;
    tavor_cq_disarm(&cq->common);
    if (command == ARM_AT_COUNTER) {
        cq_arm_at(&cq->common, counter);
    } else {
        cq_arm_after(&cq->common,
                     command == ARM_NEXT ? CQ_ARMED : CQ_ARMED_SOLICITED,
                     counter);
    }
    return true;
}

TavorStatus tavor_icm_sw2hw_cq(Tavor *t, TavorCommand *cmd)
{
    uint32_t uar = tavor_get(cmd->in, RING_UAR);
    uint32_t arm_index = tavor_get(cmd->in, CQC_ARM_RECORD);
    uint32_t consumer_index = tavor_get(cmd->in, CQC_CONSUMER_RECORD);
    unsigned error_eq = t->readings.cq_errors_by_context
                        ? tavor_get(cmd->in, CQC_ERROR_EQ) : MAPPED_EQ;
    unsigned code = tavor_get(cmd->in, CQC_STATE);
    int state = tavor_ring_decode_state(cq_state_codes,
                                        ARRAY_SIZE(cq_state_codes), code);
    TavorStatus status =
        tavor_cq_check(t, cmd, error_eq) ?:
        tavor_record_check_pair(t, cmd, uar, arm_index, consumer_index);
    TavorObject *object;
    TavorICMCQ *cq;

    if (status) {
        return status;
    }
    if (state < 0) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "unknown arming state %u", code);
    }
    cq = to_icm_cq(tavor_cq_new(t, cmd, error_eq, sizeof(*cq)));
    cq->common.state = state;
    object = &cq->common.ring.object;
    cq->arm_record = tavor_record_claim(object, RECORD_CQ_ARM, uar, arm_index);
    cq->consumer_record = tavor_record_claim(object, RECORD_CQ_CONSUMER, uar,
                                             consumer_index);
    return STATUS_OK;
}

TavorStatus tavor_icm_query_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorCQ *cq = tavor_object_require(t, cmd, TABLE_CQ, cmd->modifier,
                                       &status);

    if (cq) {
        tavor_icm_update_consumer(cq);
        tavor_ring_report(&cq->ring, cmd->out);
        tavor_set(cmd->out, CQC_STATE, cq_state_codes[cq->state]);
    }
    return status;
}

TavorStatus tavor_icm_hw2sw_cq(Tavor *t, TavorCommand *cmd)
{
    return tavor_icm_query_cq(t, cmd) ?: tavor_object_release(t, cmd, TABLE_CQ);
}

TavorStatus tavor_icm_resize_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorCQ *cq = tavor_object_require(t, cmd, TABLE_CQ, cmd->modifier,
                                       &status);

    if (!cq) {
        return status;
    }
    tavor_icm_update_consumer(cq);
    return tavor_cq_resize(cq, cmd);
}
