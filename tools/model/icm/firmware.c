/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that start the firmware and describe the card. */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    FW_PAGES = FLD(0x00, 31, 16),
    FW_CLEAR_PIN = 0x20,
    FW_EQ_ARM = 0x40,
    FW_EQ_CONSUMERS = 0x48,

    LIM_LOG_RESERVED_EES = FLD(0x14, 11, 8),
    LIM_LOG_EQ_ENTRIES = FLD(0x1c, 31, 24),
    LIM_HAS_CHECKSUMS = FLAG(0x44, 7),
    LIM_RECEIVE_ENTRIES = FLD(0x54, 23, 16),
    LIM_RECEIVE_WQE_SIZE = FLD(0x54, 15, 0),
    LIM_RESERVED_PDS = FLD(0x64, 31, 28),
    LIM_MTT_ENTRY_SIZE = FLD(0x90, 31, 16),
    LIM_MPT_ENTRY_SIZE = FLD(0x90, 15, 0),
    LIM_ICM_SIZE = 0xa0,

    MAX_WQE_UNITS = 31,
};

TavorStatus tavor_icm_query_fw(Tavor *t, TavorCommand *cmd)
{
    uint64_t registers = pci_get_bar_addr(PCI_DEVICE(t), BAR_REGISTERS);

    tavor_report_firmware(t, cmd->out);
    tavor_set(cmd->out, FW_PAGES, FIRMWARE_PAGES);
    stq_be_p(cmd->out + FW_CLEAR_PIN, registers + REG_CLEAR_PIN_HIGH);
    stq_be_p(cmd->out + FW_EQ_ARM, registers + REG_EQ_ARM);
    stq_be_p(cmd->out + FW_EQ_CONSUMERS, registers + REG_EQ_CONSUMERS);
    return STATUS_OK;
}

TavorStatus tavor_icm_query_adapter(Tavor *t, TavorCommand *cmd)
{
    tavor_report_adapter(t, cmd->out, t->chip->board_id);
    return STATUS_OK;
}

TavorStatus tavor_icm_query_dev_lim(Tavor *t, TavorCommand *cmd)
{
    uint8_t *out = cmd->out;

    tavor_report_limits(t, out);
    tavor_set(out, LIM_LOG_SRQ_WQES, LOG_MAX_WQES);
    tavor_set(out, LIM_LOG_QP_WQES, LOG_MAX_WQES);
    tavor_set(out, LIM_LOG_RESERVED_EES, 4);
    tavor_set(out, LIM_LOG_EQ_ENTRIES, LOG_MAX_CQ_ENTRIES);
    tavor_set(out, LIM_LOG_MTTS, LOG_MAX_MTT_ENTRIES);
    tavor_set(out, LIM_HAS_CHECKSUMS, t->has_checksums);
    tavor_set(out, LIM_SEND_ENTRIES, MAX_WQE_UNITS - 1);
    tavor_set(out, LIM_SEND_WQE_SIZE, MAX_WQE_UNITS * WQE_UNIT);
    tavor_set(out, LIM_RECEIVE_ENTRIES, MAX_WQE_UNITS - 1);
    tavor_set(out, LIM_RECEIVE_WQE_SIZE, MAX_WQE_UNITS * WQE_UNIT);
    tavor_set(out, LIM_RESERVED_PDS, 4);
    tavor_set(out, LIM_LOG_PDS, 23);
    tavor_set(out, LIM_EXTENDED_QP_SIZE, EXTENDED_QP_SIZE);
    tavor_set(out, LIM_MTT_ENTRY_SIZE, MTT_SIZE);
    tavor_set(out, LIM_MPT_ENTRY_SIZE, MPT_SIZE);
    stq_be_p(out + LIM_ICM_SIZE, MAX_ICM_SIZE);
    return STATUS_OK;
}

TavorStatus tavor_icm_enable_lam(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    uint64_t start;

    if (!t->has_local_memory) {
        return STATUS_NO_LOCAL_MEMORY;
    }
    status = tavor_memory_locate(t, cmd, &start);
    if (!status) {
        tavor_report_memory(t, cmd->out, start);
        tavor_icm(t)->local_memory_enabled = true;
    }
    return status;
}

TavorStatus tavor_icm_disable_lam(Tavor *t, TavorCommand *cmd)
{
    if (!tavor_icm(t)->local_memory_enabled) {
        return tavor_refuse(t, cmd, STATUS_BAD_FIRMWARE_STATE,
                            "no local memory is enabled");
    }
    tavor_icm(t)->local_memory_enabled = false;
    return STATUS_OK;
}

TavorStatus tavor_icm_run_fw(Tavor *t, TavorCommand *cmd G_GNUC_UNUSED)
{
    uint64_t pages = tavor_icm(t)->maps[AREA_FIRMWARE].pages;

    if (pages < FIRMWARE_PAGES) {
        tavor_violation(t, VIOLATION_ICM,
                        "RUN_FW: the firmware area has %" PRIu64 " of %u pages",
                        pages, FIRMWARE_PAGES);
        return STATUS_BAD_FIRMWARE_STATE;
    }
    if (!tavor_icm_mark_area(t, AREA_FIRMWARE, FIRMWARE_PAGES)) {
        return STATUS_INTERNAL;
    }
    tavor_firmware_enable(t);
    return STATUS_OK;
}

TavorStatus tavor_icm_close_hca(Tavor *t, TavorCommand *cmd)
{
    tavor_icm_check_marks(t);
    return tavor_close_hca(t, cmd);
}
