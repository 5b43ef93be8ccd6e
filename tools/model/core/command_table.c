/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that are the same in every family. */
#include "qemu/osdep.h"
#include "family.h"

static const TavorCommandType common_commands[] = {
    { 0x07, "INIT_HCA", tavor_init_hca, IF_ENABLED, 1, 0x200, 0 },
    { 0x08, "CLOSE_HCA", tavor_close_hca, IF_RUNNING, 3, 0, 0 },
    { 0x09, "INIT_IB", tavor_init_ib, IF_RUNNING, 1, 0x100, 0 },
    { 0x0a, "CLOSE_IB", tavor_close_ib, IF_RUNNING, 1, 0, 0 },
    { 0x0b, "QUERY_HCA", tavor_query_hca, IF_RUNNING, 1, 0, 0x200 },
    { 0x0c, "SET_IB", tavor_set_ib, IF_RUNNING, 1, 0x40, 0 },
    { 0x0d, "SW2HW_MPT", tavor_sw2hw_mpt, IF_RUNNING, 1, 0x40, 0 },
    { 0x0e, "QUERY_MPT", tavor_query_mpt, IF_RUNNING, 1, 0, 0x40 },
    { 0x0f, "HW2SW_MPT", tavor_hw2sw_mpt, IF_RUNNING, 3, 0, 0x40 },
    { 0x10, "READ_MTT", tavor_read_mtt, IF_RUNNING, 1, 0, 0 },
    { 0x11, "WRITE_MTT", tavor_write_mtt, IF_RUNNING, 1, 0x10, 0 },
    { 0x12, "MAP_EQ", tavor_map_eq, IF_RUNNING, 1, 0, 0 },
    { 0x19, "RST2INIT_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x1a, "INIT2RTR_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x1b, "RTR2RTS_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x1c, "RTS2RTS_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x1d, "SQERR2RTS_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x1e, "2ERR_QP", tavor_modify_qp, IF_RUNNING, 1, 0, 0 },
    { 0x1f, "RTS2SQD_QP", tavor_modify_qp, IF_RUNNING, 1, 0, 0 },
    { 0x20, "SQD2RTS_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x21, "2RST_QP", tavor_reset_qp, IF_RUNNING, 0xf, 0, 0x200 },
    { 0x22, "QUERY_QP", tavor_query_qp, IF_RUNNING, 1, 0, 0x200 },
    { 0x23, "CONF_SPECIAL_QP", tavor_conf_special_qp, IF_RUNNING, 0xf, 0, 0 },
    { 0x24, "MAD_IFC", tavor_mad_ifc, IF_RUNNING, 0xff, 0x100, 0x100 },
    { 0x25, "READ_MGM", tavor_read_mgm, IF_RUNNING, 1, 0, 0 },
    { 0x26, "WRITE_MGM", tavor_write_mgm, IF_RUNNING, 1, 0, 0 },
    { 0x27, "MGID_HASH", tavor_mgid_hash, IF_RUNNING, 1, 0x10, OUT_IMMEDIATE },
    { 0x2d, "INIT2INIT_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x2f, "SYNC_TPT", tavor_sync_tpt, IF_RUNNING, 1, 0, 0 },
    { 0x31, "NOP", tavor_nop, IF_RUNNING, 1, 0, 0 },
    { 0x34, "MOD_STAT_CFG", tavor_mod_stat_cfg, IF_ENABLED, 1, 0x100, 0 },
    { 0x38, "SQD2SQD_QP", tavor_modify_qp, IF_RUNNING, 1, 0x200, 0 },
    { 0x39, "MODIFY_MPT", tavor_modify_mpt, IF_RUNNING, 0x28, 0x40, 0 },
    { 0x40, "ARM_SRQ", tavor_arm_srq, IF_RUNNING, 1, 0, 0 },
    { }
};

static void index_command_list(Tavor *t, const TavorCommandType *type)
{
    for (; type->name; type++) {
        t->command_types[type->opcode] = type;
    }
}

void tavor_command_index_types(Tavor *t)
{
    index_command_list(t, common_commands);
    index_command_list(t, t->family->commands);
}
