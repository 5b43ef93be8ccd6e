/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Context memory: access to it, and which table has which part. */
#include "qemu/osdep.h"
#include "qemu/range.h"
#include "family.h"

static const char *const table_names[TABLE_KINDS] = {
    [TABLE_QP] = "QP",
    [TABLE_SRQ] = "SRQ",
    [TABLE_CQ] = "CQ",
    [TABLE_EQ] = "EQ",
    [TABLE_MPT] = "MPT",
    [TABLE_EXTENDED_QP] = "extended QP",
    [TABLE_MGM] = "multicast",
    [TABLE_SCRATCH] = "UAR scratch",
    [TABLE_RESERVED_MTT] = "reserved MTT",
    [TABLE_FIRMWARE] = "firmware",
    [TABLE_UAR_CONTEXT] = "UAR context",
};

const char *tavor_table_name(TavorTableKind kind)
{
    return table_names[kind];
}

uint32_t tavor_table_reserved(const Tavor *t, TavorTableKind kind)
{
    return t->family->reserved[kind];
}

bool tavor_context_is_backed(const Tavor *t, uint64_t offset, uint64_t size)
{
    return !t->family->context_is_backed ||
           t->family->context_is_backed(t, offset, size);
}

TavorStatus tavor_context_require(Tavor *t, const TavorCommand *cmd,
                                  uint64_t offset, uint64_t size,
                                  const char *area)
{
    if (tavor_context_is_backed(t, offset, size)) {
        return STATUS_OK;
    }
    tavor_violation(t, VIOLATION_ICM,
                    "%s: needs %" PRIu64 " bytes of the %s area at 0x%" PRIx64
                    ", which are not mapped",
                    tavor_command_label(t, cmd), size, area, offset);
    return STATUS_BAD_PARAMETER;
}

void tavor_context_read(Tavor *t, uint64_t offset, void *buf, size_t size)
{
    t->family->context_copy(t, offset, buf, size, false);
}

void tavor_context_write(Tavor *t, uint64_t offset, const void *buf,
                         size_t size)
{
    t->family->context_copy(t, offset, (void *)buf, size, true);
}

/*
 * A driver may leave scratch room for only the UAR pages that it uses, so only
 * their entries count. The range is known to overlap the whole table.
 */
static bool scratch_is_used(const Tavor *t, uint64_t offset, uint64_t size)
{
    const TavorTable *table = &t->tables[TABLE_SCRATCH];
    uint64_t start = MAX(offset, table->offset) - table->offset;
    uint64_t end = MIN(offset + size - table->offset, table->size);
    unsigned long pages = DIV_ROUND_UP(end, SCRATCH_ENTRY_SIZE);

    return find_next_bit(t->uars_used, pages, start / SCRATCH_ENTRY_SIZE) <
           pages;
}

const char *tavor_table_overlap(Tavor *t, uint64_t offset, uint64_t size)
{
    for (int kind = 0; kind < TABLE_KINDS; kind++) {
        const TavorTable *table = &t->tables[kind];

        if (table->size &&
            ranges_overlap(offset, size, table->offset, table->size) &&
            (kind != TABLE_SCRATCH || scratch_is_used(t, offset, size))) {
            return table_names[kind];
        }
    }
    if (interval_tree_iter_first(&t->rdb_claims, offset, offset + size - 1)) {
        return "RDB";
    }
    return NULL;
}

const char *tavor_table_or_mtt_overlap(Tavor *t, uint64_t offset, uint64_t size)
{
    if (interval_tree_iter_first(&t->mtt_claims, offset, offset + size - 1)) {
        return "MTT";
    }
    return tavor_table_overlap(t, offset, size);
}
