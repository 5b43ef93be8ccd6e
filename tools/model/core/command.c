/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command register (HCR): accepts, runs and completes commands. */
#include "qemu/osdep.h"
#include "family.h"
#include "../trace.h"

enum { MAILBOX_ALIGNMENT = 16 };

static unsigned max_in_flight(const Tavor *t)
{
    return 1u << t->family->log_in_flight;
}

const char *tavor_command_name(const Tavor *t, unsigned opcode)
{
    const TavorCommandType *type = t->command_types[opcode];

    return type ? type->name : NULL;
}

const char *tavor_command_label(const Tavor *t, const TavorCommand *cmd)
{
    return cmd ? tavor_command_name(t, cmd->opcode) ?: "HCR"
               : "stored MPT entry";
}

static bool has_immediate_output(const Tavor *t, const TavorCommand *cmd)
{
    const TavorCommandType *type = t->command_types[cmd->opcode];

    return type && type->out_size == OUT_IMMEDIATE;
}

static TavorViolation violation_for_status(TavorStatus status)
{
    switch (status) {
    case STATUS_RESERVED:
    case STATUS_BUSY:
    case STATUS_BAD_OWNER:
    case STATUS_BAD_INDEX:
        return VIOLATION_OBJECT;
    case STATUS_BAD_SEGMENT:
        return VIOLATION_LAYOUT;
    default:
        return VIOLATION_COMMAND;
    }
}

TavorStatus tavor_refuse(Tavor *t, const TavorCommand *cmd, TavorStatus status,
                         const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    tavor_violation(t, cmd ? violation_for_status(status) : VIOLATION_REGION,
                    "%s: %s", tavor_command_label(t, cmd), text);
    return status;
}

bool tavor_mailbox_copy(Tavor *t, const TavorCommand *cmd, uint64_t address,
                        void *buf, size_t size, bool write)
{
    if (!address || address % MAILBOX_ALIGNMENT) {
        tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                     "no mailbox can be at 0x%" PRIx64, address);
        return false;
    }
    return tavor_dma(t, address, buf, size, write);
}

static TavorStatus command_execute(Tavor *t, TavorCommand *cmd)
{
    const TavorCommandType *type = t->command_types[cmd->opcode];
    TavorStatus status;

    if (!type) {
        return tavor_refuse(t, cmd, STATUS_BAD_OPCODE, "unknown opcode 0x%x",
                            cmd->opcode);
    }
    if (!(type->op_modifiers & BIT(cmd->op_modifier))) {
        return tavor_refuse(t, cmd, STATUS_BAD_OPCODE,
                            "unknown opcode modifier %u", cmd->op_modifier);
    }
    if (!(type->states & BIT(t->state))) {
        return tavor_refuse(t, cmd, STATUS_BAD_FIRMWARE_STATE,
                            "not allowed in firmware state %u", t->state);
    }
    if (type->in_size &&
        !tavor_mailbox_copy(t, cmd, cmd->input, cmd->in, type->in_size,
                            false)) {
        return STATUS_INTERNAL;
    }
    cmd->out_size = MAX(type->out_size, 0);
    status = type->handler(t, cmd);
    if (!status && cmd->out_size &&
        !tavor_mailbox_copy(t, cmd, cmd->output, cmd->out, cmd->out_size,
                            true)) {
        return STATUS_INTERNAL;
    }
    return status;
}

static void release_hcr(Tavor *t, uint8_t status)
{
    tavor_set(t->hcr, HCR_STATUS, status);
    tavor_set(t->hcr, HCR_GO, 0);
    t->hcr_accepted = false;
}

static void command_complete(Tavor *t, TavorCommand *cmd, uint8_t status)
{
    trace_tavor_command(tavor_command_name(t, cmd->opcode) ?: "unknown",
                        cmd->op_modifier, cmd->modifier, status);
    if (status && status != STATUS_MAD_DROPPED &&
        status != STATUS_NO_LOCAL_MEMORY) {
        t->stats.commands_failed++;
    }
    if (cmd->by_event) {
        uint8_t eqe[ENTRY_SIZE] = { 0 };

        tavor_set(eqe, EQE_TYPE, EVENT_COMMAND);
        tavor_set(eqe, EQE_TOKEN, cmd->token);
        tavor_set(eqe, EQE_SYNDROME, status);
        stq_be_p(eqe + EQE_OUTPUT, cmd->result);
        tavor_event_post(t, eqe);
        return;
    }
    if (has_immediate_output(t, cmd)) {
        stq_be_p(t->hcr + HCR_OUTPUT, cmd->result);
    }
    release_hcr(t, status);
}

static void check_event_command(Tavor *t, const TavorCommand *cmd)
{
    if (t->event_map[EVENT_COMMAND] < 0) {
        tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                     "posted by event, with no EQ mapped for that");
    }
    if (g_queue_get_length(&t->in_flight) >= max_in_flight(t)) {
        tavor_violation(t, VIOLATION_BUSY, "more than %u commands in flight",
                        max_in_flight(t));
    }
    for (GList *at = t->in_flight.head; at; at = at->next) {
        const TavorCommand *other = at->data;

        if (other->by_event && other->token == cmd->token) {
            tavor_violation(t, VIOLATION_BUSY, "token 0x%x is still in flight",
                            cmd->token);
        }
    }
}

static TavorCommand *read_hcr(Tavor *t)
{
    TavorCommand *cmd = g_new0(TavorCommand, 1);

    cmd->opcode = tavor_get(t->hcr, HCR_OPCODE);
    cmd->op_modifier = tavor_get(t->hcr, HCR_OP_MODIFIER);
    cmd->modifier = tavor_get(t->hcr, HCR_MODIFIER);
    cmd->input = ldq_be_p(t->hcr + HCR_INPUT);
    cmd->output = ldq_be_p(t->hcr + HCR_OUTPUT);
    cmd->token = tavor_get(t->hcr, HCR_TOKEN);
    cmd->by_event = tavor_get(t->hcr, HCR_EVENT);
    return cmd;
}

static void command_accept(Tavor *t)
{
    g_autofree TavorCommand *cmd = read_hcr(t);
    const TavorCommandFault *fault = tavor_fault_for_command(t, cmd->opcode);

    t->hcr_accepted = true;
    if (cmd->by_event) {
        check_event_command(t, cmd);
    }
    /* Twice the limit keeps a reckless driver from using up host memory. */
    if ((fault && fault->kind == COMMAND_STICKS) ||
        g_queue_get_length(&t->in_flight) >= 2 * max_in_flight(t)) {
        return;
    }
    if (fault) {
        cmd->forced_status = fault->status;
        cmd->due = fault->kind == COMMAND_HANGS ? INT64_MAX
                                                : tavor_now() + fault->delay;
    }
    if (cmd->by_event) {
        /* The result comes in the EQE. Poison the HCR's copy of it. */
        if (has_immediate_output(t, cmd)) {
            stq_be_p(t->hcr + HCR_OUTPUT, UINT64_MAX);
        }
        release_hcr(t, 0xff);
    }
    g_queue_push_tail(&t->in_flight, g_steal_pointer(&cmd));
}

bool tavor_command_is_posted(const Tavor *t)
{
    return tavor_get(t->hcr, HCR_GO) && !t->hcr_accepted && !t->firmware_dead;
}

/* Does what is due of a command, and returns whether it has completed. */
static bool command_step(Tavor *t, TavorCommand *cmd)
{
    int64_t now = tavor_now();
    uint8_t status = STATUS_OK;

    if (!cmd->finish && cmd->due <= now) {
        status = cmd->forced_status ?: command_execute(t, cmd);
    }
    if (cmd->due > now) {
        return false;
    }
    if (cmd->finish) {
        cmd->finish(t, cmd);
    }
    command_complete(t, cmd, status);
    return true;
}

void tavor_command_run(Tavor *t)
{
    GList *next;

    if (t->firmware_dead) {
        return;
    }
    if (tavor_command_is_posted(t)) {
        command_accept(t);
    }
    for (GList *at = t->in_flight.head; at; at = next) {
        TavorCommand *cmd = at->data;

        next = at->next;
        if (command_step(t, cmd)) {
            g_queue_delete_link(&t->in_flight, at);
            g_free(cmd);
        } else if (cmd->due != INT64_MAX) {
            tavor_engine_wake_at(t, cmd->due);
        }
    }
}

void tavor_command_write_hcr(Tavor *t, unsigned offset, uint32_t value)
{
    if (tavor_get(t->hcr, HCR_GO)) {
        tavor_violation(t, VIOLATION_BUSY,
                        "write to HCR + 0x%x while the go bit is set", offset);
        return;
    }
    stl_be_p(t->hcr + offset, value);
    if (!tavor_get(t->hcr, HCR_GO)) {
        return;
    }
    t->stats.commands++;
    t->stats.commands_polled += !tavor_get(t->hcr, HCR_EVENT);
    t->stats.by_opcode[tavor_get(t->hcr, HCR_OPCODE)]++;
    tavor_engine_wake(t);
}

void tavor_command_reset(Tavor *t)
{
    g_queue_clear_full(&t->in_flight, g_free);
    memset(t->hcr, 0, sizeof(t->hcr));
    t->hcr_accepted = false;
}
