/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Completion queues. */
#include "qemu/osdep.h"
#include "family.h"
#include "../trace.h"

static void cq_post_event(TavorCQ *cq, int eqn, TavorEvent type,
                          unsigned syndrome)
{
    uint8_t eqe[ENTRY_SIZE] = { 0 };

    tavor_set(eqe, EQE_TYPE, type);
    tavor_set(eqe, EQE_OBJECT, cq->ring.object.number);
    tavor_set(eqe, EQE_SYNDROME, syndrome);
    tavor_eq_post(cq->ring.object.card, eqn, eqe);
}

static void cq_record_position(TavorCQ *cq, TavorField field)
{
    tavor_set(cq->ring.context, field,
              tavor_ring_slot(&cq->ring, cq->ring.producer));
}

static void cq_fire(TavorCQ *cq)
{
    cq->state = CQ_FIRED;
    cq->since_notified = 0;
    cq_record_position(cq, CQC_LAST_NOTIFIED);
    cq_post_event(cq, cq->completion_eq, EVENT_COMPLETION, 0);
}

void tavor_cq_disarm(TavorCQ *cq)
{
    if (cq->state == CQ_FIRED) {
        cq->state = CQ_DISARMED;
    }
}

int tavor_cq_error_eq(const TavorCQ *cq)
{
    if (cq->error_eq == MAPPED_EQ) {
        return cq->ring.object.card->event_map[EVENT_CQ_ERROR];
    }
    return cq->error_eq;
}

void tavor_cq_fail(TavorCQ *cq, unsigned syndrome)
{
    bool overrun = syndrome == CQ_ERROR_OVERRUN;

    cq->ring.object.card->stats.cq_overruns += overrun;
    tavor_set(cq->ring.context, RING_STATUS,
              overrun ? RING_OVERFLOWED : RING_WRITE_FAILED);
    cq_post_event(cq, tavor_cq_error_eq(cq), EVENT_CQ_ERROR, syndrome);
}

static bool cq_entry_fires(const TavorCQ *cq, TavorUrgency urgency)
{
    switch (cq->state) {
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

static void cqe_add_junk(TavorCQ *cq, uint8_t *cqe)
{
    uint32_t of_success[ENTRY_WORDS] = {
        0, 0xff000000, 0xff000000, 0x0e000000, 0, 0, 0, 0x007fff7f,
    };
    uint32_t of_error[ENTRY_WORDS] = {
        0xff000000, ~0u, ~0u, ~0u, 0, ~0u, 0, 0x007fff7f,
    };
    Tavor *t = cq->ring.object.card;
    bool failed = tavor_get(cqe, CQE_OPCODE) >= CQE_OPCODE_RECEIVE_ERROR;

    /*
     * libmthca compares the whole QP word when it removes a QP's entries, and
     * no kernel driver can change that.
     */
    if (!tavor_uar_is_kernel(t, cq->ring.uar)) {
        of_error[0] = 0;
    }
    /* With this flag, those two bytes hold a checksum. */
    if (tavor_get(cqe, CQE_IP_OK)) {
        of_success[1] = of_success[2] = 0;
    }
    tavor_readings_add_junk(t, cqe, failed ? of_error : of_success);
}

static bool cq_is_full(TavorCQ *cq)
{
    const TavorFamily *family = cq->ring.object.card->family;

    if (family->update_consumer && tavor_ring_is_full(&cq->ring)) {
        family->update_consumer(cq);
    }
    return tavor_ring_is_full(&cq->ring);
}

bool tavor_cq_post(TavorCQ *cq, uint8_t *cqe, TavorUrgency urgency)
{
    if (tavor_get(cq->ring.context, RING_STATUS)) {
        return false;
    }
    if (cq_is_full(cq)) {
        tavor_cq_fail(cq, CQ_ERROR_OVERRUN);
        return false;
    }
    if (cq->ring.object.card->readings.reserved_bits_junk) {
        cqe_add_junk(cq, cqe);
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
        cq_record_position(cq, CQC_LAST_SOLICITED);
    }
    if (cq_entry_fires(cq, urgency)) {
        cq_fire(cq);
    }
    return true;
}

/* Fires at once if the newest @unpolled entries already call for it. */
void tavor_cq_arm(TavorCQ *cq, TavorCQState state, uint32_t threshold,
                  uint32_t unpolled)
{
    if (cq->state == CQ_FIRED) {
        return;
    }
    if (state == CQ_ARMED || cq->state != CQ_ARMED) {
        cq->state = state;
        cq->threshold = threshold;
    }
    if (cq->ring.object.card->readings.cq_refire_off && threshold == 1) {
        unpolled = MIN(unpolled, cq->since_notified);
    }
    if (state == CQ_ARMED ? unpolled >= threshold
                          : unpolled > cq->since_solicited) {
        cq_fire(cq);
    }
}

static TavorStatus cq_check_buffer(Tavor *t, const TavorCommand *cmd)
{
    unsigned log = tavor_get(cmd->in, RING_LOG_SIZE);
    uint64_t start = ldq_be_p(cmd->in + RING_START);

    if (!log || log > LOG_MAX_CQ_ENTRIES || start % ENTRY_SIZE) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "no CQ has 2^%u entries at 0x%" PRIx64, log, start);
    }
    return STATUS_OK;
}

static TavorStatus cq_check_eq(Tavor *t, const TavorCommand *cmd, unsigned eqn)
{
    TavorStatus status = STATUS_OK;

    if (eqn < MAX_EQS) {
        tavor_object_require(t, cmd, TABLE_EQ, eqn, &status);
    }
    return status;
}

TavorStatus tavor_cq_check(Tavor *t, const TavorCommand *cmd, unsigned error_eq)
{
    return tavor_object_check_free(t, cmd, TABLE_CQ) ?:
           cq_check_buffer(t, cmd) ?:
           tavor_uar_check(t, cmd, tavor_get(cmd->in, RING_UAR)) ?:
           cq_check_eq(t, cmd, error_eq) ?:
           cq_check_eq(t, cmd, tavor_get(cmd->in, CQC_COMPLETION_EQ));
}

TavorCQ *tavor_cq_new(Tavor *t, const TavorCommand *cmd, unsigned error_eq,
                      size_t size)
{
    TavorCQ *cq = tavor_object_new(t, TABLE_CQ, cmd->modifier, size);

    cq->ring.kind = "CQ";
    cq->ring.pd = tavor_get(cmd->in, CQC_PD);
    cq->ring.uar = tavor_get(cmd->in, RING_UAR);
    cq->ring.producer = cq->ring.consumer = tavor_get(cmd->in, RING_CONSUMER);
    cq->completion_eq = tavor_get(cmd->in, CQC_COMPLETION_EQ);
    cq->error_eq = error_eq;
    cq->since_solicited = UINT32_MAX;
    memcpy(cq->ring.context, cmd->in, RING_CONTEXT_SIZE);
    tavor_set(cq->ring.context, RING_STATUS, 0);
    tavor_set(cq->ring.context, CQC_NUMBER, cmd->modifier);
    return cq;
}

void tavor_cq_clear_faults(TavorCQ *cq)
{
    for (size_t i = 0; i < ARRAY_SIZE(cq->faults); i++) {
        g_clear_pointer(&cq->faults[i], g_free);
    }
}

void tavor_cq_free(void *cq)
{
    tavor_cq_clear_faults(cq);
    g_free(cq);
}

/* Moves the CQ to a new buffer. Its counters carry on. */
TavorStatus tavor_cq_resize(TavorCQ *cq, const TavorCommand *cmd)
{
    TavorStatus status = cq_check_buffer(cq->ring.object.card, cmd);

    if (status) {
        return status;
    }
    if (tavor_ring_used(&cq->ring) >> tavor_get(cmd->in, RING_LOG_SIZE)) {
        return STATUS_CQ_TOO_SMALL;
    }
    memcpy(cq->ring.context + RING_START, cmd->in + RING_START, 8);
    tavor_copy_field(cq->ring.context, cmd->in, RING_LOG_SIZE);
    tavor_copy_field(cq->ring.context, cmd->in, RING_KEY);
    return STATUS_OK;
}
