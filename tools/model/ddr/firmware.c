/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that enable the card and describe it. */
#include "qemu/osdep.h"
#include "ddr.h"

/* Far from the addresses that a host uses for DMA. */
#define HIDDEN_DDR_START 0xfc80000000ULL

enum {
    FW_START = 0x20,
    FW_END = 0x28,

    DDR_START = 0x00,
    DDR_END = 0x08,
    DDR_HIDDEN = FLAG(0x10, 4),
    DDR_PROTECTION = FLD(0x10, 1, 0),
    DDR_ECC_CORRECT = 3,
    DIMM_HIDDEN = FLAG(0x40, 25),
    DIMM_MIB = FLD(0x40, 15, 0),
    DIMM_START = 0x50,

    ADAPTER_VENDOR = WORD(0x00),
    ADAPTER_DEVICE = WORD(0x04),
    ADAPTER_REVISION = WORD(0x08),

    LIM_LOG_SRQ_WQES = FLD(0x10, 31, 24),
    LIM_LOG_QP_WQES = FLD(0x10, 23, 16),
    LIM_LOG_MTT_SEGMENTS = FLD(0x20, 5, 0),
    LIM_LOG_ADDRESS_VECTORS = FLD(0x24, 5, 0),

    SYS_EN_KEEP_DDR = 3,
};

TavorStatus tavor_ddr_sys_en(Tavor *t, TavorCommand *cmd)
{
    TavorDDR *ddr = tavor_ddr(t);

    ddr->start = HIDDEN_DDR_START;
    if (t->bar_sizes[BAR_DDR / 2]) {
        ddr->start = pci_get_bar_addr(PCI_DEVICE(t), BAR_DDR);
        if (ddr->start == PCI_BAR_UNMAPPED) {
            tavor_violation(t, VIOLATION_CONFIG,
                            "SYS_EN: BAR 4 has no address");
            return STATUS_DDR_FAILURE;
        }
    }
    if (cmd->op_modifier != SYS_EN_KEEP_DDR) {
        tavor_ddr_free_memory(t);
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
    uint64_t end = tavor_ddr(t)->start + tavor_ddr_size(t);

    tavor_report_firmware(t, cmd->out);
    stq_be_p(cmd->out + FW_START, end - FIRMWARE_AREA_SIZE);
    stq_be_p(cmd->out + FW_END, end - 1);
    return STATUS_OK;
}

TavorStatus tavor_ddr_query_ddr(Tavor *t, TavorCommand *cmd)
{
    uint64_t start = tavor_ddr(t)->start;

    stq_be_p(cmd->out + DDR_START, start);
    stq_be_p(cmd->out + DDR_END, start + tavor_ddr_size(t) - 1);
    tavor_set(cmd->out, DDR_HIDDEN, t->ddr_hidden);
    tavor_set(cmd->out, DDR_PROTECTION, DDR_ECC_CORRECT);
    tavor_set(cmd->out, DIMM_HIDDEN, t->ddr_hidden);
    tavor_set(cmd->out, DIMM_MIB, t->ddr_mib);
    stq_be_p(cmd->out + DIMM_START, start);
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
    tavor_set(cmd->out, LIM_LOG_MTT_SEGMENTS, 24);
    tavor_set(cmd->out, LIM_LOG_ADDRESS_VECTORS, 24);
    return STATUS_OK;
}
