/* SPDX-License-Identifier: GPL-2.0-or-later */
/* QP contexts and their state machine. A QP in RESET does not exist here. */
#include "qemu/osdep.h"
#include "family.h"
#include "../trace.h"

enum {
    MAILBOX_OPTIONS = WORD(0x00),
    MAILBOX_CONTEXT = 0x08,
    WANT_EVENT_BIT = 31,
    RESET_NO_OUTPUT = 1,
    RESET_DIRECTLY = 2,
};

/*
 * A transition copies groups of fields from the mailbox. The groups up to
 * SCHEDULE_QUEUE are numbered as the bits of its mask of optional parameters.
 */
enum {
    ALTERNATE_PATH, REMOTE_READ, REMOTE_ATOMIC, REMOTE_WRITE, PKEY_INDEX, QKEY,
    RNR_TIMER, PRIMARY_PATH, REQUESTER_DEPTH, RESPONDER_DEPTH, MIGRATION, PORT,
    RETRY_COUNT, ALTERNATE_RNR_RETRY, ACK_TIMEOUT, RNR_RETRY, SCHEDULE_QUEUE,
    IDENTITY, SIZES, PEER, CREDITS, SENDING, ACKNOWLEDGING, GROUPS
};

#define G(group) (1u << (group))
#define REMOTE_ENABLES (G(REMOTE_READ) | G(REMOTE_ATOMIC) | G(REMOTE_WRITE))
#define LIVE_OPTIONS \
    (G(ALTERNATE_PATH) | REMOTE_ENABLES | G(QKEY) | G(RNR_TIMER))
#define PRIMARY(field) WITHIN(QPC_PRIMARY, field)
#define ALTERNATE(field) WITHIN(QPC_ALTERNATE, field)

/* The fields of a path that PRIMARY_PATH and ALTERNATE_PATH both copy. */
static const TavorField path_fields[] = {
    PATH_GRH, PATH_SOURCE_BITS, PATH_DLID, PATH_GID_INDEX, PATH_RATE,
    PATH_HOP_LIMIT, PATH_SL, PATH_CLASS_AND_FLOW, WORD(PATH_DGID),
    WORD(PATH_DGID + 4), WORD(PATH_DGID + 8), WORD(PATH_DGID + 12),
};

static const TavorField groups[GROUPS][16] = {
    [ALTERNATE_PATH] = { ALTERNATE(PATH_PORT), ALTERNATE(PATH_PKEY_INDEX),
                         ALTERNATE(PATH_ACK_TIMEOUT) },
    [REMOTE_READ] = { QPC_REMOTE_READ },
    [REMOTE_ATOMIC] = { QPC_REMOTE_ATOMIC },
    [REMOTE_WRITE] = { QPC_REMOTE_WRITE },
    [PKEY_INDEX] = { PRIMARY(PATH_PKEY_INDEX) },
    [QKEY] = { QPC_QKEY },
    [RNR_TIMER] = { QPC_MIN_RNR_TIMER },
    [REQUESTER_DEPTH] = { QPC_LOG_REQUESTER_DEPTH, QPC_SEND_READ,
                          QPC_SEND_ATOMIC },
    [RESPONDER_DEPTH] = { QPC_LOG_RESPONDER_DEPTH, QPC_RDB },
    [MIGRATION] = { QPC_MIGRATION },
    [PORT] = { PRIMARY(PATH_PORT) },
    [RETRY_COUNT] = { QPC_RETRY_COUNT },
    [ALTERNATE_RNR_RETRY] = { ALTERNATE(PATH_RNR_RETRY) },
    [ACK_TIMEOUT] = { PRIMARY(PATH_ACK_TIMEOUT) },
    [RNR_RETRY] = { PRIMARY(PATH_RNR_RETRY) },
    [IDENTITY] = { QPC_SERVICE, QPC_WQE_EVENTS, QPC_UAR, QPC_PD, QPC_WQE_BASE,
                   QPC_WQE_KEY, QPC_SEND_CQN, QPC_RECEIVE_CQN, QPC_SIGNAL_SENDS,
                   QPC_SIGNAL_RECEIVES, QPC_HAS_SRQ, QPC_SRQN },
    [SIZES] = { QPC_MTU, QPC_LOG_MESSAGE },
    [PEER] = { QPC_REMOTE_QPN, QPC_RECEIVE_PSN },
    [CREDITS] = { QPC_NO_CREDITS },
    [SENDING] = { QPC_SEND_PSN, QPC_LOG_IN_FLIGHT, QPC_SEND_READ,
                  QPC_SEND_WRITE, QPC_SEND_ATOMIC },
    [ACKNOWLEDGING] = { QPC_LOG_ACK_INTERVAL, QPC_IGNORE_CREDITS },
};

typedef struct Transition {
    TavorQPState from, to;
    /* The groups that it copies; the optional ones if the mailbox asks. */
    uint32_t always, if_connected, if_reliable, optional;
} Transition;

static const Transition transitions[] = {
    [CMD_RST2INIT_QP] = {
        QP_RESET, QP_INIT,
        .always = G(IDENTITY) | G(MIGRATION) | G(SCHEDULE_QUEUE) | G(PORT) |
                  G(PKEY_INDEX) | G(QKEY) | REMOTE_ENABLES,
    },
    [CMD_INIT2INIT_QP] = {
        QP_INIT, QP_INIT,
        .optional = REMOTE_ENABLES | G(PKEY_INDEX) | G(QKEY) | G(PORT),
    },
    [CMD_INIT2RTR_QP] = {
        QP_INIT, QP_RTR,
        .always = G(SIZES),
        .if_connected = G(PRIMARY_PATH) | G(PEER),
        .if_reliable = G(RESPONDER_DEPTH) | G(CREDITS),
        .optional = LIVE_OPTIONS | G(PKEY_INDEX) | G(ALTERNATE_RNR_RETRY) |
                    G(SCHEDULE_QUEUE),
    },
    [CMD_RTR2RTS_QP] = {
        QP_RTR, QP_RTS,
        .always = G(SENDING),
        .if_reliable = G(ACK_TIMEOUT) | G(RNR_RETRY) | G(RETRY_COUNT) |
                       G(REQUESTER_DEPTH) | G(ACKNOWLEDGING),
        .optional = LIVE_OPTIONS | G(MIGRATION) | G(ALTERNATE_RNR_RETRY),
    },
    [CMD_RTS2RTS_QP] = {
        QP_RTS, QP_RTS, .optional = LIVE_OPTIONS | G(MIGRATION),
    },
    [CMD_RTS2SQD_QP] = { .from = QP_RTS, .to = QP_DRAINING },
    [CMD_SQD2SQD_QP] = {
        QP_DRAINED, QP_DRAINED, .optional = G(SCHEDULE_QUEUE) - 1,
    },
    [CMD_SQD2RTS_QP] = {
        QP_DRAINED, QP_RTS, .optional = LIVE_OPTIONS | G(MIGRATION),
    },
    [CMD_SQERR2RTS_QP] = {
        QP_SQ_ERROR, QP_RTS, .optional = G(QKEY) | G(REMOTE_WRITE),
    },
};

void tavor_qp_set_state(TavorQP *qp, TavorQPState state)
{
    trace_tavor_qp_state(qp->object.number, qp_state(qp), state);
    tavor_set(qp->context, QPC_STATE, state);
    tavor_qp_wake(qp);
}

void tavor_qp_fail(TavorQP *qp, TavorEvent event)
{
    if (qp_state(qp) != QP_ERROR) {
        tavor_qp_set_state(qp, QP_ERROR);
        tavor_event_raise(qp->object.card, event, qp->object.number);
    }
}

void tavor_qp_flush(TavorQP *qp)
{
    if (qp_state(qp) == QP_ERROR || qp_state(qp) == QP_SQ_ERROR) {
        tavor_send_flush(qp);
    }
    if (qp_state(qp) == QP_ERROR) {
        tavor_receive_flush(qp);
    }
}

static void release_rdb(TavorQP *qp)
{
    if (qp->responder.rdb.last) {
        interval_tree_remove(&qp->responder.rdb, &qp->object.card->rdb_claims);
        qp->responder.rdb.last = 0;
    }
}

void tavor_qp_free(void *opaque)
{
    TavorQP *qp = opaque;

    tavor_send_discard(qp);
    qp_family(qp)->free_queues(qp);
    tavor_responder_discard(qp);
    tavor_qp_unschedule(qp);
    release_rdb(qp);
    qp->send_cq->ring.object.users--;
    qp->receive_cq->ring.object.users--;
    if (qp->srq) {
        qp->srq->object.users--;
    }
    g_free(qp);
}

static TavorStatus claim_rdb(TavorQP *qp, const TavorCommand *cmd,
                             const uint8_t *context)
{
    Tavor *t = qp->object.card;
    uint64_t address =
        t->family->rdb_address(t, tavor_get(context, QPC_RDB) * RDB_SIZE);
    uint64_t size = RDB_SIZE << tavor_get(context, QPC_LOG_RESPONDER_DEPTH);
    const char *other = "host's";
    uint64_t offset;

    release_rdb(qp);
    if (t->family->context_offset(t, address, size, &offset)) {
        other = tavor_table_or_mtt_overlap(t, offset, size);
    }
    if (other) {
        tavor_violation(t, VIOLATION_LAYOUT,
                        "the RDB of QP 0x%x, at 0x%" PRIx64 ", overlaps the %s "
                        "area", qp->object.number, address, other);
        return STATUS_BAD_PARAMETER;
    }
    if (tavor_context_require(t, cmd, offset, size, "RDB")) {
        return STATUS_BAD_PARAMETER;
    }
    qp->responder.rdb.start = offset;
    qp->responder.rdb.last = offset + size - 1;
    qp->responder.atomics_saved = 0;
    interval_tree_insert(&qp->responder.rdb, &t->rdb_claims);
    return STATUS_OK;
}

static bool is_special_qp(const Tavor *t, uint32_t qpn)
{
    return (qpn & ~1u) == t->special_qps[0] || (qpn & ~1u) == t->special_qps[1];
}

static TavorStatus qp_check_path(Tavor *t, const TavorCommand *cmd,
                                 const uint8_t *path)
{
    unsigned rate = tavor_get(path, PATH_RATE);
    unsigned rates = t->static_rates ?: t->chip->unreported_rates;

    if (!tavor_port_require(t, cmd, tavor_get(path, PATH_PORT))) {
        return STATUS_BAD_PARAMETER;
    }
    if (tavor_get(path, PATH_PKEY_INDEX) >= TAVOR_PKEYS ||
        tavor_get(path, PATH_GID_INDEX) >= TAVOR_GIDS ||
        !((rates | t->family->ignored_rates) & BIT(rate))) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "a path has P_Key index %u, GID index %u, rate %u",
                            tavor_get(path, PATH_PKEY_INDEX),
                            tavor_get(path, PATH_GID_INDEX), rate);
    }
    return STATUS_OK;
}

static TavorStatus qp_check_context(Tavor *t, const TavorCommand *cmd,
                                    const uint8_t *context, uint32_t taken)
{
    uint32_t qpn = tavor_get(context, QPC_NUMBER);
    unsigned service = tavor_get(context, QPC_SERVICE);
    unsigned mtu = tavor_get(context, QPC_MTU);
    const char *problem = NULL;

    if (service != SERVICE_RC && service != SERVICE_UC &&
        service != SERVICE_UD && service != SERVICE_MLX) {
        problem = "an unknown service type";
    } else if (taken & G(IDENTITY) &&
               (service == SERVICE_MLX) != is_special_qp(t, qpn)) {
        problem = "the MLX service without being special, or the reverse";
    } else if (taken & G(SIZES) && (!mtu || mtu > TAVOR_MTU_CODE)) {
        problem = "an unknown MTU";
    } else if (tavor_get(context, QPC_MIGRATION) == 2) {
        problem = "an unknown migration state";
    } else if (taken & G(CREDITS) && tavor_get(context, QPC_HAS_SRQ) &&
               !tavor_get(context, QPC_NO_CREDITS)) {
        problem = "an SRQ but advertises credits";
    }
    if (problem) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER, "QP 0x%x has %s",
                            qpn, problem);
    }
    return qp_check_path(t, cmd, context + QPC_PRIMARY) ?:
           taken & G(ALTERNATE_PATH)
               ? qp_check_path(t, cmd, context + QPC_ALTERNATE) : STATUS_OK;
}

/* Copies the transition's fields into @context. Returns their groups. */
static uint32_t qp_merge_context(const Tavor *t, uint8_t *context,
                                 const TavorCommand *cmd)
{
    const Transition *transition = &transitions[cmd->opcode];
    unsigned service = tavor_get(context, QPC_SERVICE);
    const uint8_t *given = cmd->in + MAILBOX_CONTEXT;
    uint32_t options = tavor_get(cmd->in, MAILBOX_OPTIONS);
    uint32_t taken = transition->always | (transition->optional & options);

    if (service == SERVICE_RC || service == SERVICE_UC) {
        taken |= transition->if_connected;
    }
    if (service == SERVICE_RC) {
        taken |= transition->if_reliable;
    } else {
        taken &= ~G(RESPONDER_DEPTH);
    }
    for (int group = 0; group < GROUPS; group++) {
        for (const TavorField *f = groups[group]; taken & G(group) && *f; f++) {
            tavor_copy_field(context, given, *f);
        }
    }
    if (taken & G(SCHEDULE_QUEUE)) {
        tavor_copy_field(context, given, t->family->schedule_queue);
    }
    for (size_t i = 0; i < ARRAY_SIZE(path_fields); i++) {
        if (taken & G(PRIMARY_PATH)) {
            tavor_copy_field(context, given, PRIMARY(path_fields[i]));
        }
        if (taken & G(ALTERNATE_PATH)) {
            tavor_copy_field(context, given, ALTERNATE(path_fields[i]));
        }
    }
    return taken;
}

static TavorStatus qp_create(Tavor *t, const TavorCommand *cmd, uint32_t qpn)
{
    uint8_t context[QPC_SIZE] = { 0 };
    TavorCQ *cqs[2];
    TavorSRQ *srq = NULL;
    TavorStatus status;
    uint32_t taken;
    TavorQP *qp;

    tavor_set(context, QPC_NUMBER, qpn);
    taken = qp_merge_context(t, context, cmd);
    status = qp_check_context(t, cmd, context, taken) ?:
             tavor_uar_check(t, cmd, tavor_get(context, QPC_UAR));
    if (!status && t->family->check_queues) {
        status = t->family->check_queues(t, cmd, cmd->in + MAILBOX_CONTEXT);
    }
    for (int i = 0; i < 2 && !status; i++) {
        uint32_t cqn = tavor_get(context, i ? QPC_RECEIVE_CQN : QPC_SEND_CQN);

        cqs[i] = tavor_object_require(t, cmd, TABLE_CQ, cqn, &status);
    }
    if (!status && tavor_get(context, QPC_HAS_SRQ)) {
        srq = tavor_object_require(t, cmd, TABLE_SRQ,
                                   tavor_get(context, QPC_SRQN), &status);
    }
    /* No violation: ib_mthca passes on whatever PDs a process has chosen. */
    if (srq && srq->pd != tavor_get(context, QPC_PD)) {
        status = STATUS_BAD_PARAMETER;
    }
    if (status) {
        return status;
    }

    qp = tavor_object_new(t, TABLE_QP, qpn, t->family->qp_size);
    memcpy(qp->context, context, QPC_SIZE);
    qp->send_cq = cqs[0];
    qp->receive_cq = cqs[1];
    qp->srq = srq;
    qp->send_cq->ring.object.users++;
    qp->receive_cq->ring.object.users++;
    if (srq) {
        srq->object.users++;
    }
    QTAILQ_INIT(&qp->sq.fetched);
    if (t->family->start_queues) {
        t->family->start_queues(qp, cmd->in + MAILBOX_CONTEXT);
    }
    tavor_qp_set_state(qp, QP_INIT);
    return STATUS_OK;
}

static TavorStatus qp_transition(TavorQP *qp, const TavorCommand *cmd)
{
    bool was_armed = qp_get(qp, QPC_MIGRATION) == MIGRATION_ARMED;
    uint8_t context[QPC_SIZE];
    TavorStatus status;
    uint32_t taken;

    memcpy(context, qp->context, QPC_SIZE);
    taken = qp_merge_context(qp->object.card, context, cmd);
    status = qp_check_context(qp->object.card, cmd, context, taken);
    if (!status && taken & G(RESPONDER_DEPTH)) {
        status = claim_rdb(qp, cmd, context);
    }
    if (status) {
        return status;
    }
    memcpy(qp->context, context, QPC_SIZE);
    if (taken & (G(SENDING) | G(RETRY_COUNT) | G(RNR_RETRY))) {
        tavor_requester_start(qp);
    }
    if (taken & G(MIGRATION)) {
        qp->migration_failed = false;
        if (was_armed && qp_get(qp, QPC_MIGRATION) == MIGRATION_MIGRATED) {
            tavor_path_migrate(qp);
        }
    }
    tavor_qp_set_state(qp, transitions[cmd->opcode].to);
    return STATUS_OK;
}

/* Sets @qp to NULL, without an error, for a QP in RESET. */
static TavorStatus qp_find_for_command(Tavor *t, const TavorCommand *cmd,
                                       uint32_t qpn, TavorQP **qp)
{
    TavorStatus status =
        tavor_object_check_number(t, cmd, TABLE_QP, qpn) ?:
        tavor_object_check_backed(t, cmd, TABLE_QP, qpn) ?:
        tavor_object_check_backed(t, cmd, TABLE_EXTENDED_QP, qpn);

    *qp = NULL;
    if (!status && tavor_object_slot_is_taken(t, TABLE_QP, qpn)) {
        *qp = tavor_object_require(t, cmd, TABLE_QP, qpn, &status);
    }
    return status;
}

static void qp_enter_error(TavorQP *qp)
{
    tavor_qp_set_state(qp, QP_ERROR);
    tavor_responder_discard(qp);
    tavor_qp_flush(qp);
}

/* The wrong state is no violation, as the card changes states by itself. */
TavorStatus tavor_modify_qp(Tavor *t, TavorCommand *cmd)
{
    bool drains = cmd->opcode == CMD_RTS2SQD_QP;
    uint32_t qpn = drains ? extract32(cmd->modifier, 0, WANT_EVENT_BIT)
                          : cmd->modifier;
    TavorQP *qp;
    TavorStatus status = qp_find_for_command(t, cmd, qpn, &qp);

    if (status) {
        return status;
    }
    if (!qp) {
        return cmd->opcode == CMD_RST2INIT_QP ? qp_create(t, cmd, qpn)
                                              : STATUS_BAD_QP_STATE;
    }
    if (cmd->opcode == CMD_2ERR_QP) {
        qp_enter_error(qp);
        return STATUS_OK;
    }
    if (qp_state(qp) != transitions[cmd->opcode].from) {
        return STATUS_BAD_QP_STATE;
    }
    if (drains) {
        qp->wants_drained_event = cmd->modifier >> WANT_EVENT_BIT;
    }
    return qp_transition(qp, cmd);
}

static void qp_report_context(const TavorQP *qp, TavorCommand *cmd)
{
    uint8_t *context = memcpy(cmd->out + MAILBOX_CONTEXT, qp->context,
                              QPC_SIZE);

    tavor_set(context, QPC_RETRIES_LEFT, MIN(qp->requester.retries + 1, 7));
    tavor_set(context, QPC_RNR_RETRIES_LEFT,
              MIN(qp->requester.rnr_retries + 1, 7));
    tavor_set(context, QPC_ACKED_PSN, qp->requester.unacked_psn - 1);
    qp_family(qp)->query_queues(qp, context);
}

TavorStatus tavor_query_qp(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorQP *qp = tavor_object_require(t, cmd, TABLE_QP, cmd->modifier,
                                       &status);

    if (qp) {
        qp_report_context(qp, cmd);
    }
    return status;
}

TavorStatus tavor_reset_qp(Tavor *t, TavorCommand *cmd)
{
    TavorQP *qp;
    TavorStatus status = qp_find_for_command(t, cmd, cmd->modifier, &qp);

    if (cmd->op_modifier & RESET_NO_OUTPUT) {
        cmd->out_size = 0;
    }
    if (qp) {
        if (!(cmd->op_modifier & RESET_DIRECTLY)) {
            qp_enter_error(qp);
        }
        tavor_qp_set_state(qp, QP_RESET);
        qp_report_context(qp, cmd);
        tavor_object_delete(TABLE_QP, &qp->object);
    }
    return status;
}

TavorStatus tavor_conf_special_qp(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = STATUS_OK;

    if (cmd->op_modifier >= ARRAY_SIZE(t->special_qps)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "this card has no raw QPs");
    }
    if (cmd->modifier % 2) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER, "QP 0x%x is odd",
                            cmd->modifier);
    }
    if (cmd->modifier) {
        status = tavor_object_check_number(t, cmd, TABLE_QP, cmd->modifier);
    }
    if (status) {
        return status;
    }
    t->special_qps[cmd->op_modifier] = cmd->modifier;
    return cmd->modifier ? STATUS_OK : tavor_readings_release_status(t);
}
