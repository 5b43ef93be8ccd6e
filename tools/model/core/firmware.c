/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that start, describe and stop the card as a whole. */
#include "qemu/osdep.h"
#include "command.h"

/* Far from the addresses that a host uses for DMA. */
#define HIDDEN_DDR_START 0xfc80000000ULL

enum {
    FW_MAJOR = FLD(0x00, 15, 0),
    FW_SUBMINOR = FLD(0x04, 31, 16),
    FW_MINOR = FLD(0x04, 15, 0),
    FW_INTERFACE = FLD(0x08, 15, 0),
    FW_LOG_IN_FLIGHT = FLD(0x0c, 7, 0),
    FW_START = 0x20,
    FW_END = 0x28,
    FW_ERROR_BUFFER = 0x30,
    FW_ERROR_WORDS = WORD(0x38),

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
    ADAPTER_INTA_PIN = FLD(0x10, 31, 24),
    ADAPTER_BOARD_ID = 0xf0,

    LIM_LOG_RESERVED_QPS = FLD(0x10, 11, 8),
    LIM_LOG_RESERVED_SRQS = FLD(0x14, 31, 28),
    LIM_LOG_SRQS = FLD(0x14, 20, 16),
    LIM_LOG_RESERVED_CQS = FLD(0x18, 11, 8),
    LIM_LOG_RESERVED_SEGMENTS = FLD(0x20, 31, 28),
    LIM_LOG_RESERVED_MPTS = FLD(0x20, 11, 8),
    LIM_STATIC_RATES = FLD(0x3c, 31, 16),
    LIM_HAS_SRQ = FLAG(0x44, 6),

    CFG_APPLY_SRQ = FLAG(0x00, 7),
    CFG_ENABLE_SRQ = FLAG(0x00, 6),
    CFG_LOG_SRQS = FLD(0x00, 4, 0),

    SYS_EN_KEEP_DDR = 3,
};

static const struct {
    TavorField field;
    uint32_t value;
} limits[] = {
    { FLD(0x10, 31, 24), 16 },                  /* log WQEs in an SRQ */
    { FLD(0x10, 23, 16), 16 },                  /* log WQEs in a QP's queue */
    { FLD(0x10, 4, 0), 24 },                    /* log QPs */
    { FLD(0x18, 23, 16), LOG_MAX_CQ_ENTRIES },
    { FLD(0x18, 4, 0), 24 },                    /* log CQs */
    { FLD(0x1c, 21, 16), 24 },                  /* log MPT entries */
    { FLD(0x1c, 2, 0), 6 },                     /* log EQs */
    { FLD(0x20, 23, 16), 64 },                  /* log bytes in a region */
    { FLD(0x20, 5, 0), 24 },                    /* log MTT segments */
    { FLD(0x24, 5, 0), 24 },                    /* log address vectors */
    { FLD(0x28, 21, 16), 7 },                   /* log requester depth */
    { FLD(0x28, 5, 0), 7 },                     /* log responder depth */
    { FLD(0x2c, 5, 0), 24 },                    /* log RDB entries */
    { FLD(0x34, 20, 16), 15 },                  /* local ACK delay */
    { FLD(0x34, 15, 12), TAVOR_MTU_CODE },
    { FLD(0x34, 11, 8), WIDTH_1X | WIDTH_4X },
    { FLD(0x34, 7, 4), TAVOR_VLS },
    { FLD(0x34, 3, 0), TAVOR_PORTS },
    { FLD(0x38, 3, 0), 5 },                     /* log GIDs */
    { FLD(0x3c, 3, 0), 6 },                     /* log P_Keys */
    { WORD(0x44), 0x00370307 },                 /* flags, less SRQ */
    { FLD(0x48, 31, 28), 1 },                   /* reserved UARs */
    { FLD(0x48, 21, 16), 3 },                   /* log MiB of UARs */
    { FLD(0x48, 7, 0), 12 },                    /* log smallest page */
    { FLD(0x50, 23, 16), WQE_MAX_SIZE / WQE_UNIT - 3 },
    { FLD(0x50, 15, 0), WQE_MAX_SIZE },
    { FLD(0x60, 23, 16), 6 },                   /* log QPs in a group */
    { FLD(0x60, 7, 0), 13 },                    /* log groups */
    { FLD(0x64, 21, 16), 24 },                  /* log PDs */
    { WORD(0x80), 256 << 16 | 256 },            /* EE and QP entry sizes */
    { WORD(0x84), 32 << 16 | 32 },              /* their extensions */
    { WORD(0x88), 64 << 16 | 64 },              /* EQ and CQ */
    { WORD(0x8c), 32 << 16 | 32 },              /* SRQ and UAR scratch */
};

static bool knows_srqs(const Tavor *t)
{
    return t->has_srq && !t->faults.no_srq;
}

uint8_t tavor_revision(const Tavor *t)
{
    return tavor_is_express(t) ? 0xa0 : 0xa1;
}

static void stop_hca(Tavor *t, TavorFirmwareState state)
{
    t->state = state;
    memset(t->event_map, -1, sizeof(t->event_map));
    memset(t->special_qps, 0, sizeof(t->special_qps));
    tavor_objects_clear(t);
    tavor_layout_clear(t);
    memset(t->hca, 0, sizeof(t->hca));
    g_byte_array_set_size(t->local_packets, 0);
    t->node_guid = t->guid;
    t->system_guid = t->guid + 3;
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_port_reset(&t->ports[i]);
    }
}

void tavor_firmware_reset(Tavor *t)
{
    stop_hca(t, FIRMWARE_DISABLED);
}

TavorStatus tavor_sys_en(Tavor *t, TavorCommand *cmd)
{
    t->ddr_start = HIDDEN_DDR_START;
    if (t->bar_sizes[BAR_DDR / 2]) {
        t->ddr_start = pci_get_bar_addr(PCI_DEVICE(t), BAR_DDR);
        if (t->ddr_start == PCI_BAR_UNMAPPED) {
            tavor_violation(t, VIOLATION_CONFIG,
                            "SYS_EN: BAR 4 has no address");
            return STATUS_DDR_FAILURE;
        }
    }
    if (cmd->op_modifier != SYS_EN_KEEP_DDR) {
        tavor_ddr_forget(t);
    }
    t->log_srqs = knows_srqs(t) ? LOG_MAX_SRQS : -1;
    t->state = FIRMWARE_ENABLED;
    tavor_layout_clear(t);
    return STATUS_OK;
}

TavorStatus tavor_sys_dis(Tavor *t, TavorCommand *cmd G_GNUC_UNUSED)
{
    stop_hca(t, FIRMWARE_DISABLED);
    return STATUS_OK;
}

TavorStatus tavor_nop(Tavor *t G_GNUC_UNUSED, TavorCommand *cmd G_GNUC_UNUSED)
{
    return STATUS_OK;
}

TavorStatus tavor_query_fw(Tavor *t, TavorCommand *cmd)
{
    /* By chip, and by whether it is recent enough for SRQs. */
    static const uint8_t versions[2][2][3] = {
        { { 3, 0, 2 }, { 3, 5, 0 } },
        { { 4, 6, 2 }, { 4, 8, 200 } },
    };
    const uint8_t *version = versions[tavor_is_express(t)][knows_srqs(t)];
    uint64_t end = t->ddr_start + tavor_ddr_size(t);

    tavor_set(cmd->out, FW_MAJOR, version[0]);
    tavor_set(cmd->out, FW_MINOR, version[1]);
    tavor_set(cmd->out, FW_SUBMINOR, version[2]);
    tavor_set(cmd->out, FW_INTERFACE, 1);
    tavor_set(cmd->out, FW_LOG_IN_FLIGHT, LOG_MAX_IN_FLIGHT);
    stq_be_p(cmd->out + FW_START, end - FIRMWARE_AREA_SIZE);
    stq_be_p(cmd->out + FW_END, end - 1);
    stq_be_p(cmd->out + FW_ERROR_BUFFER,
             pci_get_bar_addr(PCI_DEVICE(t), BAR_REGISTERS) + ERROR_BUFFER);
    tavor_set(cmd->out, FW_ERROR_WORDS, ERROR_BUFFER_WORDS);
    return STATUS_OK;
}

TavorStatus tavor_query_ddr(Tavor *t, TavorCommand *cmd)
{
    stq_be_p(cmd->out + DDR_START, t->ddr_start);
    stq_be_p(cmd->out + DDR_END, t->ddr_start + tavor_ddr_size(t) - 1);
    tavor_set(cmd->out, DDR_HIDDEN, t->ddr_hidden);
    tavor_set(cmd->out, DDR_PROTECTION, DDR_ECC_CORRECT);
    tavor_set(cmd->out, DIMM_HIDDEN, t->ddr_hidden);
    tavor_set(cmd->out, DIMM_MIB, t->ddr_mib);
    stq_be_p(cmd->out + DIMM_START, t->ddr_start);
    return STATUS_OK;
}

TavorStatus tavor_query_adapter(Tavor *t, TavorCommand *cmd)
{
    const char *board = tavor_is_express(t) ? "MT_00B0010001" :
                        t->ddr_mib == 512 ? "MT_0050000001" :
                        t->ddr_mib == 256 ? "MT_0040000001" : "MT_0030000001";

    tavor_set(cmd->out, ADAPTER_VENDOR, t->vendor_id);
    tavor_set(cmd->out, ADAPTER_DEVICE, t->device_id);
    tavor_set(cmd->out, ADAPTER_REVISION, tavor_revision(t));
    tavor_set(cmd->out, ADAPTER_INTA_PIN, t->inta_pin);
    /* Each group of four characters is stored backwards. */
    for (int i = 0; board[i]; i++) {
        cmd->out[ADAPTER_BOARD_ID + (i ^ 3)] = board[i];
    }
    return STATUS_OK;
}

static unsigned log_reserved(TavorTableKind kind)
{
    return ctz32(tavor_table_reserved(kind));
}

TavorStatus tavor_query_dev_lim(Tavor *t, TavorCommand *cmd)
{
    uint8_t *out = cmd->out;

    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        tavor_set(out, limits[i].field, limits[i].value);
    }
    tavor_set(out, LIM_LOG_RESERVED_QPS, log_reserved(TABLE_QP));
    tavor_set(out, LIM_LOG_RESERVED_CQS, log_reserved(TABLE_CQ));
    tavor_set(out, LIM_LOG_RESERVED_MPTS, log_reserved(TABLE_MPT));
    tavor_set(out, LIM_LOG_RESERVED_SEGMENTS, log_reserved(TABLE_RESERVED_MTT));
    tavor_set(out, LIM_STATIC_RATES, t->static_rates);
    if (t->log_srqs >= 0) {
        tavor_set(out, LIM_HAS_SRQ, true);
        tavor_set(out, LIM_LOG_SRQS, t->log_srqs);
        tavor_set(out, LIM_LOG_RESERVED_SRQS, log_reserved(TABLE_SRQ));
    }
    return STATUS_OK;
}

TavorStatus tavor_mod_stat_cfg(Tavor *t, TavorCommand *cmd)
{
    unsigned log = tavor_get(cmd->in, CFG_LOG_SRQS);

    if (!tavor_get(cmd->in, CFG_APPLY_SRQ) || !knows_srqs(t)) {
        return STATUS_OK;
    }
    if (!tavor_get(cmd->in, CFG_ENABLE_SRQ)) {
        t->log_srqs = -1;
    } else if (log > log_reserved(TABLE_SRQ) && log <= 24) {
        t->log_srqs = log;
    } else {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "there cannot be 2^%u SRQs", log);
    }
    return STATUS_OK;
}

TavorStatus tavor_init_hca(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_layout_place(t, cmd);

    if (status) {
        return status;
    }
    memcpy(t->hca, cmd->in, HCA_SIZE);
    t->state = FIRMWARE_RUNNING;
    if (t->faults.catastrophe.persistent) {
        timer_mod(&t->catastrophe_timer,
                  tavor_now() + t->faults.catastrophe.delay);
    }
    return STATUS_OK;
}

TavorStatus tavor_query_hca(Tavor *t, TavorCommand *cmd)
{
    memcpy(cmd->out, t->hca, HCA_SIZE);
    tavor_set(cmd->out, HCA_CLOCK_PERIOD, 96);  /* 167 MHz */
    stq_be_p(cmd->out + HCA_UAR_BASE, pci_get_bar_addr(PCI_DEVICE(t), BAR_UAR));
    return STATUS_OK;
}

TavorStatus tavor_close_hca(Tavor *t, TavorCommand *cmd G_GNUC_UNUSED)
{
    t->stats.objects_left_at_close += tavor_objects_held(t);
    stop_hca(t, FIRMWARE_ENABLED);
    return STATUS_OK;
}
