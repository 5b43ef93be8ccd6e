/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that enable the card and describe it. */
#include "qemu/osdep.h"
#include "ddr.h"

enum {
    FW_START = 0x20,
    FW_END = 0x28,

    ADAPTER_VENDOR = WORD(0x00),
    ADAPTER_DEVICE = WORD(0x04),
    ADAPTER_REVISION = WORD(0x08),

    LIM_LOG_ADDRESS_VECTORS = FLD(0x24, 5, 0),

    SYS_EN_KEEP_DDR = 3,
};

TavorStatus tavor_ddr_sys_en(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_memory_locate(t, cmd, &tavor_ddr(t)->start);

    if (status) {
        return status;
    }
    if (cmd->op_modifier != SYS_EN_KEEP_DDR) {
        tavor_memory_free(t);
    }
    tavor_firmware_enable(t);
    return STATUS_OK;
}

TavorStatus tavor_ddr_sys_dis(Tavor *t, TavorCommand *cmd G_GNUC_UNUSED)
{
    tavor_firmware_reset(t);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_fw(Tavor *t, TavorCommand *cmd)
{
    uint64_t end = tavor_ddr(t)->start + tavor_memory_size(t);

    tavor_report_firmware(t, cmd->out);
    stq_be_p(cmd->out + FW_START, end - FIRMWARE_AREA_SIZE);
    stq_be_p(cmd->out + FW_END, end - 1);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_ddr(Tavor *t, TavorCommand *cmd)
{
    tavor_report_memory(t, cmd->out, tavor_ddr(t)->start);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_adapter(Tavor *t, TavorCommand *cmd)
{
    const char *by_memory = t->ddr_mib == 512 ? "MT_0050000001" :
                            t->ddr_mib == 256 ? "MT_0040000001" :
                                                "MT_0030000001";

    tavor_report_adapter(t, cmd->out, t->chip->board_id ?: by_memory);
    tavor_set(cmd->out, ADAPTER_VENDOR, t->vendor_id);
    tavor_set(cmd->out, ADAPTER_DEVICE, t->device_id);
    tavor_set(cmd->out, ADAPTER_REVISION, t->chip->revision);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_dev_lim(Tavor *t, TavorCommand *cmd)
{
    tavor_report_limits(t, cmd->out);
    tavor_set(cmd->out, LIM_LOG_SRQ_WQES, 16);
    tavor_set(cmd->out, LIM_LOG_QP_WQES, 16);
    tavor_set(cmd->out, LIM_LOG_MTTS, 24);
    tavor_set(cmd->out, LIM_LOG_ADDRESS_VECTORS, 24);
    tavor_set(cmd->out, LIM_SEND_ENTRIES, WQE_MAX_SIZE / WQE_UNIT - 3);
    tavor_set(cmd->out, LIM_SEND_WQE_SIZE, WQE_MAX_SIZE);
    tavor_set(cmd->out, LIM_LOG_PDS, 24);
    tavor_set(cmd->out, LIM_EXTENDED_QP_SIZE, EXTENDED_QP_SIZE);
    return STATUS_OK;
}
