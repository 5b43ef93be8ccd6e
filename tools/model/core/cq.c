/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Completion queues. */
#include "qemu/osdep.h"
#include "command.h"
#include "ring.h"
#include "../trace.h"

enum { CQ_DISARMED = 0, CQ_ARMED = 1, CQ_ARMED_SOLICITED = 4, CQ_FIRED = 10 };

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

static unsigned state_of(const TavorCQ *cq)
{
    return tavor_get(cq->ring.context, CQC_STATE);
}

static void post_event(TavorCQ *cq, TavorField eq, TavorEvent type,
                       unsigned syndrome)
{
    uint8_t eqe[ENTRY_SIZE] = { 0 };

    tavor_set(eqe, EQE_TYPE, type);
    tavor_set(eqe, EQE_OBJECT, cq->ring.object.number);
    tavor_set(eqe, EQE_SYNDROME, syndrome);
    tavor_eq_post(cq->ring.object.card, tavor_get(cq->ring.context, eq), eqe);
}

static void fire(TavorCQ *cq)
{
    uint8_t *context = cq->ring.context;

    tavor_set(context, CQC_STATE, CQ_FIRED);
    tavor_set(context, CQC_LAST_NOTIFIED, tavor_get(context, RING_PRODUCER));
    cq->since_notified = 0;
    post_event(cq, CQC_COMPLETION_EQ, EVENT_COMPLETION, 0);
}

void tavor_cq_disarm(TavorCQ *cq)
{
    if (state_of(cq) == CQ_FIRED) {
        tavor_set(cq->ring.context, CQC_STATE, CQ_DISARMED);
    }
}

void tavor_cq_fail(TavorCQ *cq, unsigned syndrome)
{
    bool overrun = syndrome == CQ_ERROR_OVERRUN;

    cq->ring.object.card->stats.cq_overruns += overrun;
    tavor_set(cq->ring.context, RING_STATUS,
              overrun ? RING_OVERFLOWED : RING_WRITE_FAILED);
    post_event(cq, CQC_ERROR_EQ, EVENT_CQ_ERROR, syndrome);
}

static bool entry_fires(const TavorCQ *cq, TavorUrgency urgency)
{
    switch (state_of(cq)) {
    case CQ_ARMED:
        return urgency == URGENCY_FORCED || cq->threshold <= 1 ||
               tavor_ring_used(&cq->ring) >= cq->threshold;
    case CQ_ARMED_SOLICITED:
        return urgency != URGENCY_NORMAL;
    case CQ_DISARMED:
        return urgency == URGENCY_FORCED;
    default:
        return false;
    }
}

bool tavor_cq_post(TavorCQ *cq, uint8_t *cqe, TavorUrgency urgency)
{
    uint8_t *context = cq->ring.context;

    if (tavor_get(context, RING_STATUS)) {
        return false;
    }
    if (tavor_ring_is_full(&cq->ring)) {
        tavor_cq_fail(cq, CQ_ERROR_OVERRUN);
        return false;
    }
    if (!tavor_ring_push(&cq->ring, cqe)) {
        tavor_cq_fail(cq, CQ_ERROR_ACCESS);
        return false;
    }
    trace_tavor_completion(cq->ring.object.number, tavor_get(cqe, CQE_QPN),
                           tavor_get(cqe, CQE_WQE), tavor_get(cqe, CQE_OPCODE));
    cq->ring.object.card->stats.completions++;
    cq->since_notified += cq->since_notified != UINT32_MAX;
    cq->since_solicited += cq->since_solicited != UINT32_MAX;
    if (urgency != URGENCY_NORMAL) {
        cq->since_solicited = 0;
        tavor_set(context, CQC_LAST_SOLICITED,
                  tavor_get(context, RING_PRODUCER));
    }
    if (entry_fires(cq, urgency)) {
        fire(cq);
    }
    return true;
}

static void arm(TavorCQ *cq, unsigned state, uint32_t threshold,
                uint32_t unseen)
{
    if (state_of(cq) == CQ_FIRED) {
        return;
    }
    if (state == CQ_ARMED || state_of(cq) != CQ_ARMED) {
        tavor_set(cq->ring.context, CQC_STATE, state);
        cq->threshold = threshold;
    }
    if (!cq->ring.object.card->cq_refire && threshold == 1) {
        unseen = MIN(unseen, cq->since_notified);
    }
    if (state == CQ_ARMED ? unseen >= threshold
                          : unseen > cq->since_solicited) {
        fire(cq);
    }
}

static bool arm_after(TavorCQ *cq, unsigned state, uint32_t last_polled)
{
    if (last_polled != USE_CONSUMER_INDEX) {
        arm(cq, state, 1, tavor_ring_after(&cq->ring, last_polled + 1));
    } else if (!tavor_get(cq->ring.context, RING_IGNORE_OVERRUN)) {
        arm(cq, state, 1, tavor_ring_used(&cq->ring));
    } else {
        return false;
    }
    return true;
}

bool tavor_cq_doorbell(TavorCQ *cq, unsigned command, uint32_t parameter)
{
    Tavor *t = cq->ring.object.card;
    bool valid = false;

    switch (command) {
    case CQ_DOORBELL_ADVANCE:
        t->stats.doorbells_cq_index++;
        return tavor_ring_consume(&cq->ring, parameter + 1);
    case CQ_DOORBELL_SET_INDEX:
        t->stats.doorbells_cq_index++;
        return tavor_ring_set_consumer(&cq->ring, parameter);
    case CQ_DOORBELL_ARM:
        valid = arm_after(cq, CQ_ARMED, parameter);
        break;
    case CQ_DOORBELL_ARM_SOLICITED:
        valid = arm_after(cq, CQ_ARMED_SOLICITED, parameter);
        break;
    case CQ_DOORBELL_ARM_COUNT:
        valid = parameter && parameter <= MAX_ARM_COUNT;
        if (valid) {
            arm(cq, CQ_ARMED, parameter, tavor_ring_used(&cq->ring));
        }
        break;
    }
    if (valid) {
        t->stats.doorbells_cq_arm++;
    } else {
        tavor_misuse(t, tavor_get(cq->ring.context, RING_UAR),
                     VIOLATION_DOORBELL, "CQ 0x%x has no command %u with 0x%x",
                     cq->ring.object.number, command, parameter);
    }
    return valid;
}

static TavorStatus check_buffer(Tavor *t, const TavorCommand *cmd)
{
    unsigned log = tavor_get(cmd->in, RING_LOG_SIZE);
    uint64_t start = ldq_be_p(cmd->in + RING_START);

    if (!log || log > LOG_MAX_CQ_ENTRIES || start % ENTRY_SIZE) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "no CQ has 2^%u entries at 0x%" PRIx64, log, start);
    }
    return STATUS_OK;
}

static TavorStatus check_eq(Tavor *t, const TavorCommand *cmd, TavorField field)
{
    uint32_t eqn = tavor_get(cmd->in, field);
    TavorStatus status = STATUS_OK;

    if (eqn < MAX_EQS) {
        tavor_object_require(t, cmd, TABLE_EQ, eqn, &status);
    }
    return status;
}

static void set_indices(TavorCQ *cq, uint32_t producer, uint32_t used)
{
    uint32_t mask = tavor_ring_mask(&cq->ring);

    tavor_set(cq->ring.context, RING_PRODUCER, producer & mask);
    tavor_set(cq->ring.context, RING_CONSUMER, (producer - used) & mask);
}

TavorStatus tavor_sw2hw_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status =
        tavor_object_check_free(t, cmd, TABLE_CQ) ?: check_buffer(t, cmd) ?:
        tavor_uar_check(t, cmd, tavor_get(cmd->in, RING_UAR)) ?:
        check_eq(t, cmd, CQC_ERROR_EQ) ?: check_eq(t, cmd, CQC_COMPLETION_EQ);
    unsigned state = tavor_get(cmd->in, CQC_STATE);
    TavorCQ *cq;

    if (status) {
        return status;
    }
    if (state != CQ_DISARMED && state != CQ_ARMED &&
        state != CQ_ARMED_SOLICITED && state != CQ_FIRED) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "unknown arming state %u", state);
    }
    cq = tavor_object_new(t, TABLE_CQ, cmd->modifier, sizeof(*cq));
    cq->ring.kind = "CQ";
    cq->ring.pd = tavor_get(cmd->in, CQC_PD);
    cq->since_solicited = UINT32_MAX;
    memcpy(cq->ring.context, cmd->in, RING_CONTEXT_SIZE);
    tavor_set(cq->ring.context, RING_STATUS, 0);
    tavor_set(cq->ring.context, CQC_NUMBER, cmd->modifier);
    set_indices(cq, tavor_get(cmd->in, RING_CONSUMER), 0);
    return STATUS_OK;
}

TavorStatus tavor_query_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorCQ *cq = tavor_object_require(t, cmd, TABLE_CQ, cmd->modifier,
                                       &status);

    if (cq) {
        memcpy(cmd->out, cq->ring.context, RING_CONTEXT_SIZE);
    }
    return status;
}

TavorStatus tavor_hw2sw_cq(Tavor *t, TavorCommand *cmd)
{
    return tavor_query_cq(t, cmd) ?: tavor_object_release(t, cmd, TABLE_CQ);
}

TavorStatus tavor_resize_cq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorCQ *cq = tavor_object_require(t, cmd, TABLE_CQ, cmd->modifier,
                                       &status);
    uint32_t used;

    status = status ?: check_buffer(t, cmd);
    if (status) {
        return status;
    }
    used = tavor_ring_used(&cq->ring);
    if (used >> tavor_get(cmd->in, RING_LOG_SIZE)) {
        return STATUS_CQ_TOO_SMALL;
    }
    memcpy(cq->ring.context + RING_START, cmd->in + RING_START, 8);
    tavor_copy(cq->ring.context, cmd->in, RING_LOG_SIZE);
    tavor_copy(cq->ring.context, cmd->in, RING_KEY);
    if (cmd->op_modifier == RESIZE_KEEPS_INDEX) {
        set_indices(cq, tavor_get(cq->ring.context, RING_PRODUCER), used);
    } else {
        set_indices(cq, used, used);
        cmd->result = (uint64_t)used << 32;
    }
    return STATUS_OK;
}
