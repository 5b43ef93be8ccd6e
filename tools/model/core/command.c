/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command register, and the life of a command. */
#include "qemu/osdep.h"
#include "command.h"
#include "ring.h"
#include "../trace.h"

enum {
    DISABLED = 1 << FIRMWARE_DISABLED,
    ENABLED = 1 << FIRMWARE_ENABLED,
    RUNNING = 1 << FIRMWARE_RUNNING,

    IMMEDIATE = -1,
    MAILBOX_ALIGNMENT = 16,
    MAX_IN_FLIGHT = 1 << LOG_MAX_IN_FLIGHT,
};

typedef struct CommandType {
    const char *name;
    TavorHandler *handler;
    unsigned states;
    uint16_t op_modifiers;      /* bit n: n is allowed */
    unsigned in_size;           /* 0 if there is no mailbox of a fixed size */
    int out_size;
} CommandType;

static const CommandType types[TAVOR_OPCODES] = {
    [0x01] = { "SYS_EN", tavor_sys_en, DISABLED, 0xd, 0, IMMEDIATE },
    [0x02] = { "SYS_DIS", tavor_sys_dis, ENABLED, 1, 0, 0 },
    [0x03] = { "QUERY_DEV_LIM", tavor_query_dev_lim, ENABLED | RUNNING, 1,
               0, 0x100 },
    [0x04] = { "QUERY_FW", tavor_query_fw, ENABLED | RUNNING, 1, 0, 0x100 },
    [0x05] = { "QUERY_DDR", tavor_query_ddr, ENABLED | RUNNING, 1, 0, 0x100 },
    [0x06] = { "QUERY_ADAPTER", tavor_query_adapter, ENABLED | RUNNING, 1,
               0, 0x100 },
    [0x07] = { "INIT_HCA", tavor_init_hca, ENABLED, 1, 0x200, 0 },
    [0x08] = { "CLOSE_HCA", tavor_close_hca, RUNNING, 3, 0, 0 },
    [0x09] = { "INIT_IB", tavor_init_ib, RUNNING, 1, 0x100, 0 },
    [0x0a] = { "CLOSE_IB", tavor_close_ib, RUNNING, 1, 0, 0 },
    [0x0b] = { "QUERY_HCA", tavor_query_hca, RUNNING, 1, 0, 0x200 },
    [0x0c] = { "SET_IB", tavor_set_ib, RUNNING, 1, 0x40, 0 },
    [0x0d] = { "SW2HW_MPT", tavor_sw2hw_mpt, RUNNING, 1, 0x40, 0 },
    [0x0e] = { "QUERY_MPT", tavor_query_mpt, RUNNING, 1, 0, 0x40 },
    [0x0f] = { "HW2SW_MPT", tavor_hw2sw_mpt, RUNNING, 3, 0, 0x40 },
    [0x10] = { "READ_MTT", tavor_read_mtt, RUNNING, 1, 0, 0 },
    [0x11] = { "WRITE_MTT", tavor_write_mtt, RUNNING, 1, 0x10, 0 },
    [0x12] = { "MAP_EQ", tavor_map_eq, RUNNING, 1, 0, 0 },
    [0x13] = { "SW2HW_EQ", tavor_sw2hw_eq, RUNNING, 1, 0x40, 0 },
    [0x14] = { "HW2SW_EQ", tavor_hw2sw_eq, RUNNING, 3, 0, 0x40 },
    [0x15] = { "QUERY_EQ", tavor_query_eq, RUNNING, 1, 0, 0x40 },
    [0x16] = { "SW2HW_CQ", tavor_sw2hw_cq, RUNNING, 1, 0x40, 0 },
    [0x17] = { "HW2SW_CQ", tavor_hw2sw_cq, RUNNING, 3, 0, 0x40 },
    [0x18] = { "QUERY_CQ", tavor_query_cq, RUNNING, 1, 0, 0x40 },
    [0x19] = { "RST2INIT_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x1a] = { "INIT2RTR_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x1b] = { "RTR2RTS_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x1c] = { "RTS2RTS_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x1d] = { "SQERR2RTS_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x1e] = { "2ERR_QP", tavor_modify_qp, RUNNING, 1, 0, 0 },
    [0x1f] = { "RTS2SQD_QP", tavor_modify_qp, RUNNING, 1, 0, 0 },
    [0x20] = { "SQD2RTS_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x21] = { "2RST_QP", tavor_reset_qp, RUNNING, 0xf, 0, 0x200 },
    [0x22] = { "QUERY_QP", tavor_query_qp, RUNNING, 1, 0, 0x200 },
    [0x23] = { "CONF_SPECIAL_QP", tavor_conf_special_qp, RUNNING, 0xf, 0, 0 },
    [0x24] = { "MAD_IFC", tavor_mad_ifc, RUNNING, 0xff, 0x100, 0x100 },
    [0x25] = { "READ_MGM", tavor_read_mgm, RUNNING, 1, 0, 0 },
    [0x26] = { "WRITE_MGM", tavor_write_mgm, RUNNING, 1, 0, 0 },
    [0x27] = { "MGID_HASH", tavor_mgid_hash, RUNNING, 1, 0x10, IMMEDIATE },
    [0x2c] = { "RESIZE_CQ", tavor_resize_cq, RUNNING, 3, 0x40, IMMEDIATE },
    [0x2d] = { "INIT2INIT_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    /* Translations are never cached, so there is nothing to drop. */
    [0x2f] = { "SYNC_TPT", tavor_nop, RUNNING, 1, 0, 0 },
    [0x31] = { "NOP", tavor_nop, RUNNING, 1, 0, 0 },
    [0x34] = { "MOD_STAT_CFG", tavor_mod_stat_cfg, ENABLED, 1, 0x100, 0 },
    [0x35] = { "SW2HW_SRQ", tavor_sw2hw_srq, RUNNING, 1, 0x20, 0 },
    [0x36] = { "HW2SW_SRQ", tavor_hw2sw_srq, RUNNING, 3, 0, 0x20 },
    [0x37] = { "QUERY_SRQ", tavor_query_srq, RUNNING, 1, 0, 0x20 },
    [0x38] = { "SQD2SQD_QP", tavor_modify_qp, RUNNING, 1, 0x200, 0 },
    [0x39] = { "MODIFY_MPT", tavor_modify_mpt, RUNNING, 0x28, 0x40, 0 },
    [0x40] = { "ARM_SRQ", tavor_arm_srq, RUNNING, 1, 0, 0 },
};

const char *tavor_command_name(unsigned opcode)
{
    return opcode < TAVOR_OPCODES ? types[opcode].name : NULL;
}

static bool has_immediate_output(const TavorCommand *cmd)
{
    return cmd->opcode < TAVOR_OPCODES &&
           types[cmd->opcode].out_size == IMMEDIATE;
}

static TavorViolation violation_behind(TavorStatus status)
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
    tavor_violation(t, violation_behind(status), "%s: %s",
                    tavor_command_name(cmd->opcode) ?: "HCR", text);
    return status;
}

bool tavor_mailbox(Tavor *t, const TavorCommand *cmd, uint64_t address,
                   void *buf, size_t size, bool write)
{
    if (!address || address % MAILBOX_ALIGNMENT) {
        tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                     "no mailbox can be at 0x%" PRIx64, address);
        return false;
    }
    return tavor_dma(t, address, buf, size, write);
}

static TavorStatus execute(Tavor *t, TavorCommand *cmd)
{
    const CommandType *type;
    TavorStatus status;

    if (!tavor_command_name(cmd->opcode)) {
        return tavor_refuse(t, cmd, STATUS_BAD_OPCODE, "unknown opcode 0x%x",
                            cmd->opcode);
    }
    type = &types[cmd->opcode];
    if (!(type->op_modifiers & BIT(cmd->op_modifier))) {
        return tavor_refuse(t, cmd, STATUS_BAD_OPCODE,
                            "unknown opcode modifier %u", cmd->op_modifier);
    }
    if (!(type->states & BIT(t->state))) {
        return tavor_refuse(t, cmd, STATUS_BAD_FIRMWARE_STATE,
                            "not allowed in firmware state %u", t->state);
    }
    if (type->in_size &&
        !tavor_mailbox(t, cmd, cmd->input, cmd->in, type->in_size, false)) {
        return STATUS_INTERNAL;
    }
    cmd->out_size = MAX(type->out_size, 0);
    status = type->handler(t, cmd);
    if (!status && cmd->out_size &&
        !tavor_mailbox(t, cmd, cmd->output, cmd->out, cmd->out_size, true)) {
        return STATUS_INTERNAL;
    }
    return status;
}

static void release_hcr(Tavor *t, uint8_t status)
{
    tavor_set(t->hcr, HCR_STATUS, status);
    tavor_set(t->hcr, HCR_GO, 0);
    t->hcr_taken = false;
}

static void finish(Tavor *t, TavorCommand *cmd)
{
    uint8_t status = cmd->forced_status ?: execute(t, cmd);

    trace_tavor_command(tavor_command_name(cmd->opcode) ?: "unknown",
                        cmd->op_modifier, cmd->modifier, status);
    if (status && status != STATUS_MAD_DROPPED) {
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
    if (has_immediate_output(cmd)) {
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
    if (g_queue_get_length(&t->in_flight) >= MAX_IN_FLIGHT) {
        tavor_violation(t, VIOLATION_BUSY, "more than %d commands in flight",
                        MAX_IN_FLIGHT);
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

static void take(Tavor *t)
{
    g_autofree TavorCommand *cmd = read_hcr(t);
    const TavorCommandFault *fault = tavor_fault_for_command(t, cmd->opcode);

    t->hcr_taken = true;
    if (cmd->by_event) {
        check_event_command(t, cmd);
    }
    /* Twice the limit keeps a reckless driver from using up host memory. */
    if ((fault && fault->kind == COMMAND_STICKS) ||
        g_queue_get_length(&t->in_flight) >= 2 * MAX_IN_FLIGHT) {
        return;
    }
    if (fault) {
        cmd->forced_status = fault->status;
        cmd->due = fault->kind == COMMAND_HANGS ? INT64_MAX
                                                : tavor_now() + fault->delay;
    }
    if (cmd->by_event) {
        /* Neither output nor status in the HCR means anything now. */
        if (has_immediate_output(cmd)) {
            stq_be_p(t->hcr + HCR_OUTPUT, UINT64_MAX);
        }
        release_hcr(t, 0xff);
    }
    g_queue_push_tail(&t->in_flight, g_steal_pointer(&cmd));
}

bool tavor_command_is_posted(const Tavor *t)
{
    return tavor_get(t->hcr, HCR_GO) && !t->hcr_taken && !t->firmware_dead;
}

void tavor_command_run(Tavor *t)
{
    GList *next;

    if (t->firmware_dead) {
        return;
    }
    if (tavor_command_is_posted(t)) {
        take(t);
    }
    for (GList *at = t->in_flight.head; at; at = next) {
        TavorCommand *cmd = at->data;

        next = at->next;
        if (cmd->due <= tavor_now()) {
            g_queue_delete_link(&t->in_flight, at);
            finish(t, cmd);
            g_free(cmd);
        } else if (cmd->due != INT64_MAX) {
            tavor_engine_wake_at(t, cmd->due);
        }
    }
}

void tavor_command_write_hcr(Tavor *t, unsigned offset, uint32_t value)
{
    unsigned opcode;

    if (tavor_get(t->hcr, HCR_GO)) {
        tavor_violation(t, VIOLATION_BUSY,
                        "write to HCR + 0x%x while the go bit is set", offset);
        return;
    }
    stl_be_p(t->hcr + offset, value);
    if (!tavor_get(t->hcr, HCR_GO)) {
        return;
    }
    opcode = tavor_get(t->hcr, HCR_OPCODE);
    t->stats.commands++;
    t->stats.commands_polled += !tavor_get(t->hcr, HCR_EVENT);
    if (opcode < TAVOR_OPCODES) {
        t->stats.by_opcode[opcode]++;
    }
    tavor_engine_wake(t);
}

void tavor_command_reset(Tavor *t)
{
    g_queue_clear_full(&t->in_flight, g_free);
    memset(t->hcr, 0, sizeof(t->hcr));
    t->hcr_taken = false;
}
