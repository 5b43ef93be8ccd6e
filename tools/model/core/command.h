/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Firmware commands. */
#ifndef HW_TAVOR_COMMAND_H
#define HW_TAVOR_COMMAND_H

#include "tavor.h"

enum { MAX_MAILBOX = 0x200 };

typedef struct TavorCommand {
    unsigned opcode, op_modifier;
    uint32_t modifier;
    uint64_t input, output;     /* as in the HCR */
    uint16_t token;
    bool by_event;
    int64_t due;
    uint8_t forced_status;

    uint8_t in[MAX_MAILBOX], out[MAX_MAILBOX];
    unsigned out_size;          /* a handler may change it */
    uint64_t result;            /* the immediate output */
} TavorCommand;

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

/* command.c */
void tavor_command_write_hcr(Tavor *t, unsigned offset, uint32_t value);
bool tavor_command_is_posted(const Tavor *t);
void tavor_command_run(Tavor *t);
void tavor_command_reset(Tavor *t);
const char *tavor_command_name(unsigned opcode);
bool tavor_mailbox(Tavor *t, const TavorCommand *cmd, uint64_t address,
                   void *buf, size_t size, bool write);
/* Calls a violation, of the kind that suits @status, and returns @status. */
TavorStatus tavor_refuse(Tavor *t, const TavorCommand *cmd, TavorStatus status,
                         const char *format, ...) G_GNUC_PRINTF(4, 5);

/* object.c */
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

/* doorbell.c */
TavorStatus tavor_uar_check(Tavor *t, const TavorCommand *cmd, uint32_t page);

/* layout.c */
TavorStatus tavor_layout_place(Tavor *t, const TavorCommand *cmd);

/* port.c */
TavorPort *tavor_port_require(Tavor *t, const TavorCommand *cmd,
                              uint32_t number);

typedef TavorStatus TavorHandler(Tavor *t, TavorCommand *cmd);

/* firmware.c */
TavorHandler tavor_sys_en, tavor_sys_dis, tavor_query_dev_lim, tavor_query_fw,
    tavor_query_ddr, tavor_query_adapter, tavor_mod_stat_cfg, tavor_init_hca,
    tavor_close_hca, tavor_query_hca, tavor_nop;
/* port.c */
TavorHandler tavor_init_ib, tavor_close_ib, tavor_set_ib;
/* region.c */
TavorHandler tavor_sw2hw_mpt, tavor_query_mpt, tavor_hw2sw_mpt,
    tavor_modify_mpt, tavor_read_mtt, tavor_write_mtt;
/* eq.c */
TavorHandler tavor_map_eq, tavor_sw2hw_eq, tavor_hw2sw_eq, tavor_query_eq;
/* cq.c */
TavorHandler tavor_sw2hw_cq, tavor_hw2sw_cq, tavor_query_cq, tavor_resize_cq;
/* receive.c */
TavorHandler tavor_sw2hw_srq, tavor_hw2sw_srq, tavor_query_srq, tavor_arm_srq;
/* qp.c */
TavorHandler tavor_modify_qp, tavor_reset_qp, tavor_query_qp,
    tavor_conf_special_qp;
/* mad.c */
TavorHandler tavor_mad_ifc;
/* multicast.c */
TavorHandler tavor_read_mgm, tavor_write_mgm, tavor_mgid_hash;

#endif
