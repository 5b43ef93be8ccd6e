/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks where the driver puts its tables in card memory. */
#include "qemu/osdep.h"
#include "ddr.h"

static unsigned mtt_segment_size(const uint8_t *hca)
{
    return 64 << tavor_get(hca, HCA_LOG_SEGMENT);
}

/* Of the tables, software may write only the MPT entries that it was given. */
void tavor_ddr_check_write(Tavor *t, uint64_t offset, unsigned size)
{
    const TavorTable *mpt = &t->tables[TABLE_MPT];
    uint32_t reserved = tavor_table_reserved(t, TABLE_MPT) * MPT_SIZE;
    const char *victim = tavor_table_overlap(t, offset, size);

    if (victim &&
        (offset < mpt->offset + reserved ||
         offset + size > mpt->offset + mpt->size)) {
        tavor_violation(t, VIOLATION_LAYOUT,
                        "write to the %s area, at card memory + 0x%" PRIx64,
                        victim, offset);
    }
}

void tavor_ddr_clear_tables(Tavor *t)
{
    if (t->state != FIRMWARE_DISABLED) {
        t->tables[TABLE_FIRMWARE] = (TavorTable) {
            .offset = tavor_memory_size(t) - FIRMWARE_AREA_SIZE,
            .size = FIRMWARE_AREA_SIZE,
        };
    }
}

/* Card memory starts as junk, and drivers count on INIT_HCA to clear these. */
static void format_tables(Tavor *t)
{
    const TavorTable *mpt = &t->tables[TABLE_MPT], *mgm = &t->tables[TABLE_MGM];
    const unsigned step = 1 << MIN_LOG_MGM_SIZE;

    for (uint64_t at = 0; at < mpt->size; at += MPT_SIZE) {
        tavor_set(tavor_memory_bytes(t, mpt->offset + at), MPT_STATUS,
                  MPT_INVALID);
    }
    for (uint64_t at = 0; at < mgm->size; at += step) {
        memset(tavor_memory_bytes(t, mgm->offset + at), 0, step);
    }
}

TavorStatus tavor_ddr_place_tables(Tavor *t, const TavorCommand *cmd)
{
    const TavorLayoutRules rules = {
        .space = "card memory",
        .extended_qp_size = EXTENDED_QP_SIZE,
        .reserved_mtt_size = mtt_segment_size(cmd->in),
        .aligned_to_size = true,
        .srqs_are_optional = true,
        .least_unreserved = 1,
    };
    TavorStatus status = tavor_layout_place(t, cmd, &rules);

    if (!status) {
        format_tables(t);
    }
    return status;
}

TavorStatus tavor_ddr_check_mpt(Tavor *t, const TavorCommand *cmd,
                                const uint8_t *mpt)
{
    uint64_t mtt = ldq_be_p(mpt + MPT_MTT);

    if (!tavor_get(mpt, MPT_MEMORY_CYCLES)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "the memory cycles bit is clear");
    }
    if (tavor_region_mtt_entries(mpt) && mtt % mtt_segment_size(t->hca)) {
        return tavor_refuse(t, cmd, STATUS_BAD_SEGMENT,
                            "no MTT segment starts at 0x%" PRIx64, mtt);
    }
    return STATUS_OK;
}
