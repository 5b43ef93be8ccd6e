/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Firmware commands. */
#ifndef HW_TAVOR_CORE_COMMAND_H
#define HW_TAVOR_CORE_COMMAND_H

#include "tavor.h"

enum { MAX_MAILBOX = 0x200 };

typedef struct TavorCommand TavorCommand;

struct TavorCommand {
    unsigned opcode, op_modifier;
    uint32_t modifier;
    uint64_t input, output;     /* as in the HCR */
    uint16_t token;
    bool by_event;              /* it completes with an EQE, not in the HCR */
    int64_t due;                /* when it starts, or ends if it has started */
    uint8_t forced_status;      /* from a fault, or 0 */

    uint8_t in[MAX_MAILBOX], out[MAX_MAILBOX];
    unsigned out_size;          /* a handler may change it */
    uint64_t result;            /* the immediate output */

    /* A handler that takes time sets this and due, and has to succeed. */
    void (*finish)(Tavor *t, const TavorCommand *cmd);
    uint64_t stamp;             /* of the translation cache, for @finish */
};

typedef TavorStatus TavorHandler(Tavor *t, TavorCommand *cmd);

enum {
    IF_DISABLED = 1 << FIRMWARE_DISABLED,
    IF_ENABLED = 1 << FIRMWARE_ENABLED,
    IF_RUNNING = 1 << FIRMWARE_RUNNING,
    IF_STARTED = IF_ENABLED | IF_RUNNING,

    OUT_IMMEDIATE = -1,
};

struct TavorCommandType {
    uint16_t opcode;
    const char *name;
    TavorHandler *handler;
    unsigned states;            /* IF_*: the firmware states that allow it */
    uint16_t op_modifiers;      /* bit n: opcode modifier n is allowed */
    unsigned in_size;           /* 0 if there is no mailbox of a fixed size */
    int out_size;               /* likewise, or OUT_IMMEDIATE */
};

enum {
    CMD_RST2INIT_QP = 0x19,
    CMD_INIT2RTR_QP = 0x1a,
    CMD_RTR2RTS_QP = 0x1b,
    CMD_RTS2RTS_QP = 0x1c,
    CMD_SQERR2RTS_QP = 0x1d,
    CMD_2ERR_QP = 0x1e,
    CMD_RTS2SQD_QP = 0x1f,
    CMD_SQD2RTS_QP = 0x20,
    CMD_INIT2INIT_QP = 0x2d,
    CMD_SQD2SQD_QP = 0x38,
};

/* command_table.c */
void tavor_command_index_types(Tavor *t);

/* command.c */
void tavor_command_write_hcr(Tavor *t, unsigned offset, uint32_t value);
bool tavor_command_is_posted(const Tavor *t);
void tavor_command_run(Tavor *t);
void tavor_command_reset(Tavor *t);
const char *tavor_command_name(const Tavor *t, unsigned opcode);
bool tavor_mailbox_copy(Tavor *t, const TavorCommand *cmd, uint64_t address,
                        void *buf, size_t size, bool write);
/* Names @cmd in a report. NULL stands for an MPT entry that software stored. */
const char *tavor_command_label(const Tavor *t, const TavorCommand *cmd);
/* Reports a violation of the kind that suits @status, and returns @status. */
TavorStatus tavor_refuse(Tavor *t, const TavorCommand *cmd, TavorStatus status,
                         const char *format, ...) G_GNUC_PRINTF(4, 5);

/* layout.c */
TavorStatus tavor_layout_place(Tavor *t, const TavorCommand *cmd,
                               const TavorLayoutRules *rules);
TavorStatus tavor_layout_refuse(Tavor *t, TavorTableKind kind, uint64_t base,
                                const char *problem, const char *other);
void tavor_layout_clear(Tavor *t);

/* table.c: refuses a command that needs context memory with no page behind. */
TavorStatus tavor_context_require(Tavor *t, const TavorCommand *cmd,
                                  uint64_t offset, uint64_t size,
                                  const char *area);

/* memory.c */
TavorStatus tavor_memory_locate(Tavor *t, const TavorCommand *cmd,
                                uint64_t *start);
void tavor_report_memory(Tavor *t, uint8_t *out, uint64_t start);

/* object.c */
TavorStatus tavor_object_check_backed(Tavor *t, const TavorCommand *cmd,
                                      TavorTableKind kind, uint32_t number);
TavorStatus tavor_object_check_number(Tavor *t, const TavorCommand *cmd,
                                      TavorTableKind kind, uint32_t number);
bool tavor_object_slot_is_taken(Tavor *t, TavorTableKind kind, uint32_t n);
TavorStatus tavor_object_check_free(Tavor *t, const TavorCommand *cmd,
                                    TavorTableKind kind);
void *tavor_object_require(Tavor *t, const TavorCommand *cmd,
                           TavorTableKind kind, uint32_t number,
                           TavorStatus *status);
TavorStatus tavor_object_release(Tavor *t, TavorCommand *cmd,
                                 TavorTableKind kind);

/* uar.c */
TavorStatus tavor_uar_check(Tavor *t, const TavorCommand *cmd, uint32_t page);

/* wire/port.c */
TavorPort *tavor_port_require(Tavor *t, const TavorCommand *cmd,
                              uint32_t number);
TavorPort *tavor_port_try(Tavor *t, const TavorCommand *cmd, uint32_t number);

/* firmware.c: the common part of the queries that a family answers. */
void tavor_report_firmware(Tavor *t, uint8_t *out);
void tavor_report_adapter(Tavor *t, uint8_t *out, const char *board_id);
void tavor_report_limits(Tavor *t, uint8_t *out);

/* firmware.c */
TavorHandler tavor_mod_stat_cfg, tavor_init_hca, tavor_close_hca,
    tavor_query_hca, tavor_nop;
/* wire/port.c */
TavorHandler tavor_init_ib, tavor_close_ib, tavor_set_ib;
/* region.c */
TavorHandler tavor_sw2hw_mpt, tavor_query_mpt, tavor_hw2sw_mpt,
    tavor_modify_mpt, tavor_read_mtt, tavor_write_mtt;
/* translation.c */
TavorHandler tavor_sync_tpt;
/* eq.c */
TavorHandler tavor_map_eq;
/* srq.c */
TavorHandler tavor_arm_srq;
/* qp.c */
TavorHandler tavor_modify_qp, tavor_reset_qp, tavor_query_qp,
    tavor_conf_special_qp;
/* wire/mad.c */
TavorHandler tavor_mad_ifc;
/* multicast.c */
TavorHandler tavor_read_mgm, tavor_write_mgm, tavor_mgid_hash;

#endif
