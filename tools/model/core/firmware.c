/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that start, describe and stop the card as a whole. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "family.h"

enum {
    FW_MAJOR = FLD(0x00, 15, 0),
    FW_SUBMINOR = FLD(0x04, 31, 16),
    FW_MINOR = FLD(0x04, 15, 0),
    FW_INTERFACE = FLD(0x08, 15, 0),
    FW_LOG_IN_FLIGHT = FLD(0x0c, 7, 0),
    FW_ERROR_BUFFER = 0x30,
    FW_ERROR_WORDS = WORD(0x38),

    ADAPTER_INTA_PIN = FLD(0x10, 31, 24),
    ADAPTER_BOARD_ID = 0xf0,

    LIM_LOG_RESERVED_QPS = FLD(0x10, 11, 8),
    LIM_LOG_RESERVED_SRQS = FLD(0x14, 31, 28),
    LIM_LOG_SRQS = FLD(0x14, 20, 16),
    LIM_LOG_RESERVED_CQS = FLD(0x18, 11, 8),
    LIM_LOG_RESERVED_MTTS = FLD(0x20, 31, 28),
    LIM_LOG_RESERVED_MPTS = FLD(0x20, 11, 8),
    LIM_DATA_LANES = FLD(0x34, 7, 4),
    LIM_PORTS = FLD(0x34, 3, 0),
    LIM_STATIC_RATES = FLD(0x3c, 31, 16),
    LIM_HAS_SRQ = FLAG(0x44, 6),

    CFG_APPLY_SRQ = FLAG(0x00, 7),
    CFG_ENABLE_SRQ = FLAG(0x00, 6),
    CFG_LOG_SRQS = FLD(0x00, 4, 0),
};

static const struct {
    TavorField field;
    uint32_t value;
} limits[] = {
    { FLD(0x10, 4, 0), 24 },                    /* log QPs */
    { FLD(0x18, 23, 16), LOG_MAX_CQ_ENTRIES },
    { FLD(0x18, 4, 0), 24 },                    /* log CQs */
    { FLD(0x1c, 21, 16), 24 },                  /* log MPT entries */
    { FLD(0x1c, 2, 0), 6 },                     /* log EQs */
    { FLD(0x20, 23, 16), 64 },                  /* log bytes in a region */
    { FLD(0x28, 21, 16), 7 },                   /* log requester depth */
    { FLD(0x28, 5, 0), 7 },                     /* log responder depth */
    { FLD(0x2c, 5, 0), 24 },                    /* log RDB entries */
    { FLD(0x34, 20, 16), 15 },                  /* local ACK delay */
    { FLD(0x34, 15, 12), TAVOR_MTU_CODE },
    { FLD(0x34, 11, 8), WIDTH_1X | WIDTH_4X },
    { FLD(0x38, 3, 0), 5 },                     /* log GIDs */
    { FLD(0x3c, 3, 0), 6 },                     /* log P_Keys */
    { WORD(0x44), 0x00370307 },                 /* flags, less SRQ */
    { FLD(0x48, 31, 28), 1 },                   /* reserved UARs */
    { FLD(0x48, 21, 16), 3 },                   /* log MiB of UARs */
    { FLD(0x48, 7, 0), 12 },                    /* log smallest page */
    { FLD(0x60, 23, 16), 6 },                   /* log QPs in a group */
    { FLD(0x60, 7, 0), 13 },                    /* log groups */
    { WORD(0x80), 256 << 16 | 256 },            /* EE and QP entry sizes */
    { FLD(0x84, 31, 16), 32 },                  /* extended EE */
    { WORD(0x88), 64 << 16 | 64 },              /* EQ and CQ */
    { WORD(0x8c), 32 << 16 | 32 },              /* SRQ and UAR scratch */
};

static bool firmware_has_srqs(const Tavor *t)
{
    return t->has_srq && !t->faults.no_srq;
}

static void stop_hca(Tavor *t, TavorFirmwareState state)
{
    t->state = state;
    memset(t->event_map, -1, sizeof(t->event_map));
    memset(t->special_qps, 0, sizeof(t->special_qps));
    tavor_objects_clear(t);
    tavor_cache_empty(&t->cache);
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

void tavor_firmware_enable(Tavor *t)
{
    t->log_srqs = firmware_has_srqs(t) ? LOG_MAX_SRQS : -1;
    t->state = FIRMWARE_ENABLED;
    tavor_layout_clear(t);
}

TavorStatus tavor_nop(Tavor *t G_GNUC_UNUSED, TavorCommand *cmd G_GNUC_UNUSED)
{
    return STATUS_OK;
}

bool tavor_firmware_parse_version(Tavor *t, Error **errp)
{
    g_auto(GStrv) parts = g_strsplit(t->firmware_text ?: "0.0.0", ".", 0);
    bool valid = g_strv_length(parts) == ARRAY_SIZE(t->firmware);

    for (int i = 0; valid && parts[i]; i++) {
        guint64 number = 0;

        valid = g_ascii_string_to_unsigned(parts[i], 10, 0, UINT16_MAX, &number,
                                           NULL);
        t->firmware[i] = number;
    }
    if (!valid) {
        error_setg(errp, "firmware must be three numbers from 0 to 65535, "
                   "such as 3.3.5");
    }
    return valid;
}

static const uint16_t *firmware_version(const Tavor *t)
{
    if (t->firmware_text) {
        return t->firmware;
    }
    return firmware_has_srqs(t) ? t->chip->firmware : t->chip->old_firmware;
}

void tavor_report_firmware(Tavor *t, uint8_t *out)
{
    const uint16_t *version = firmware_version(t);

    tavor_set(out, FW_MAJOR, version[0]);
    tavor_set(out, FW_MINOR, version[1]);
    tavor_set(out, FW_SUBMINOR, version[2]);
    tavor_set(out, FW_INTERFACE, 1);
    tavor_set(out, FW_LOG_IN_FLIGHT, t->family->log_in_flight);
    stq_be_p(out + FW_ERROR_BUFFER,
             pci_get_bar_addr(PCI_DEVICE(t), BAR_REGISTERS) + ERROR_BUFFER);
    tavor_set(out, FW_ERROR_WORDS, ERROR_BUFFER_WORDS);
}

void tavor_report_adapter(Tavor *t, uint8_t *out, const char *board_id)
{
    tavor_set(out, ADAPTER_INTA_PIN, t->inta_pin);
    /* Each group of four characters is stored backwards. */
    for (int i = 0; board_id[i]; i++) {
        out[ADAPTER_BOARD_ID + (i ^ 3)] = board_id[i];
    }
}

static unsigned log_reserved(const Tavor *t, TavorTableKind kind)
{
    return ctz32(tavor_table_reserved(t, kind));
}

void tavor_report_limits(Tavor *t, uint8_t *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        tavor_set(out, limits[i].field, limits[i].value);
    }
    tavor_set(out, LIM_LOG_RESERVED_QPS, log_reserved(t, TABLE_QP));
    tavor_set(out, LIM_LOG_RESERVED_CQS, log_reserved(t, TABLE_CQ));
    tavor_set(out, LIM_LOG_RESERVED_MPTS, log_reserved(t, TABLE_MPT));
    tavor_set(out, LIM_LOG_RESERVED_MTTS, log_reserved(t, TABLE_RESERVED_MTT));
    tavor_set(out, LIM_DATA_LANES, t->chip->data_lanes);
    tavor_set(out, LIM_PORTS, t->chip->ports);
    tavor_set(out, LIM_STATIC_RATES, t->static_rates);
    if (t->log_srqs >= 0) {
        tavor_set(out, LIM_HAS_SRQ, true);
        tavor_set(out, LIM_LOG_SRQS, t->log_srqs);
        tavor_set(out, LIM_LOG_RESERVED_SRQS, log_reserved(t, TABLE_SRQ));
    }
}

TavorStatus tavor_mod_stat_cfg(Tavor *t, TavorCommand *cmd)
{
    unsigned log = tavor_get(cmd->in, CFG_LOG_SRQS);

    if (!tavor_get(cmd->in, CFG_APPLY_SRQ) || !firmware_has_srqs(t)) {
        return STATUS_OK;
    }
    if (!tavor_get(cmd->in, CFG_ENABLE_SRQ)) {
        t->log_srqs = -1;
    } else if (log > log_reserved(t, TABLE_SRQ) && log <= 24) {
        t->log_srqs = log;
    } else {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "there cannot be 2^%u SRQs", log);
    }
    return STATUS_OK;
}

TavorStatus tavor_init_hca(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = t->family->place_tables(t, cmd);

    if (status) {
        tavor_layout_clear(t);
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
    tavor_regions_settle_all(t);
    t->stats.objects_left_at_close += tavor_objects_count(t);
    stop_hca(t, FIRMWARE_ENABLED);
    return STATUS_OK;
}
