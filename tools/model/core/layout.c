/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks where INIT_HCA puts the tables in context memory. */
#include "qemu/osdep.h"
#include "family.h"

enum { MAX_LOG_UAR_PAGE = 8 };

/* How INIT_HCA describes each table. */
static const struct {
    unsigned base;              /* the offset of its address in the mailbox */
    uint8_t shared_bits;        /* low bits of the address that hold the log */
    TavorField log_count;
    unsigned max_log_count, entry_size;
    bool aligned_to_size;
} tables[TABLE_KINDS] = {
    [TABLE_QP] = { HCA_QP_BASE, 0x7f, HCA_LOG_QPS, 24, 256, true },
    [TABLE_SRQ] = { HCA_SRQ_BASE, 0x1f, HCA_LOG_SRQS, 24, 32, true },
    [TABLE_CQ] = { HCA_CQ_BASE, 0x3f, HCA_LOG_CQS, 24, 64, true },
    [TABLE_EQ] = { HCA_EQ_BASE, 0x3f, HCA_LOG_EQS, 6, 64, false },
    [TABLE_MPT] = { HCA_MPT_BASE, 0, HCA_LOG_MPTS, 24, 64, true },
    [TABLE_EXTENDED_QP] = { HCA_EXTENDED_QP_BASE, 0, HCA_LOG_QPS, 24, 0,
                            false },
    [TABLE_MGM] = { HCA_MGM_BASE, 0, HCA_LOG_MGMS, 13, 0, false },
    [TABLE_SCRATCH] = { .base = HCA_SCRATCH_BASE },
    [TABLE_RESERVED_MTT] = { .base = HCA_MTT_BASE },
};

TavorStatus tavor_layout_refuse(Tavor *t, TavorTableKind kind, uint64_t base,
                                const char *problem, const char *other)
{
    tavor_violation(t, VIOLATION_LAYOUT,
                    "INIT_HCA: the %s table at 0x%" PRIx64 " %s %s",
                    tavor_table_name(kind), base, problem, other);
    return STATUS_BAD_PARAMETER;
}

static TavorStatus place_table(Tavor *t, const TavorCommand *cmd,
                               const TavorLayoutRules *rules,
                               TavorTableKind kind, uint32_t count,
                               uint32_t entry_size)
{
    uint64_t base = ldq_be_p(cmd->in + tables[kind].base) &
                    ~(uint64_t)tables[kind].shared_bits;
    uint64_t size = (uint64_t)count * entry_size, offset;
    bool to_size = rules->aligned_to_size && tables[kind].aligned_to_size;
    const char *other;

    if (!t->family->context_offset(t, base, size, &offset)) {
        return tavor_layout_refuse(t, kind, base, "is outside", rules->space);
    }
    if (base % (to_size ? size : entry_size)) {
        return tavor_layout_refuse(t, kind, base, "is not aligned to",
                                   to_size ? "its size" : "an entry");
    }
    other = tavor_table_overlap(t, offset, size);
    if (other) {
        return tavor_layout_refuse(t, kind, base, "overlaps that of the",
                                   other);
    }
    t->tables[kind] = (TavorTable) { offset, size, count };
    return STATUS_OK;
}

/*
 * Only the entries of the firmware's page and the master page are checked here.
 * The others are checked when their pages are first used.
 */
static TavorStatus place_scratch_table(Tavor *t, const TavorCommand *cmd,
                                       const TavorLayoutRules *rules)
{
    TavorTable *table = &t->tables[TABLE_SCRATCH];
    TavorStatus status;

    if (!ldq_be_p(cmd->in + HCA_SCRATCH_BASE)) {
        return STATUS_OK;
    }
    status = place_table(t, cmd, rules, TABLE_SCRATCH, MASTER_PAGE + 1,
                         SCRATCH_ENTRY_SIZE);
    if (!status) {
        bitmap_set(t->uars_used, 0, MASTER_PAGE + 1);
        table->count = MAX_UARS >> tavor_get(cmd->in, HCA_LOG_UAR_PAGE);
        table->size = table->count * SCRATCH_ENTRY_SIZE;
    }
    return status;
}

static TavorStatus size_and_place_table(Tavor *t, const TavorCommand *cmd,
                                        const TavorLayoutRules *rules,
                                        TavorTableKind kind)
{
    unsigned entry_size = tables[kind].entry_size;
    unsigned log, max_log = tables[kind].max_log_count;

    switch (kind) {
    case TABLE_SCRATCH:
        return place_scratch_table(t, cmd, rules);
    case TABLE_RESERVED_MTT:
        return place_table(t, cmd, rules, kind, tavor_table_reserved(t, kind),
                           rules->reserved_mtt_size);
    case TABLE_EXTENDED_QP:
        entry_size = rules->extended_qp_size;
        break;
    case TABLE_MGM:
        entry_size = 1 << tavor_get(cmd->in, HCA_LOG_MGM_SIZE);
        break;
    case TABLE_SRQ:
        if (t->log_srqs < 0 ||
            (rules->srqs_are_optional && !ldq_be_p(cmd->in + HCA_SRQ_BASE))) {
            return STATUS_OK;
        }
        max_log = t->log_srqs;
        break;
    default:
        break;
    }
    log = tavor_get(cmd->in, tables[kind].log_count);
    if (log > max_log ||
        1u << log < tavor_table_reserved(t, kind) + rules->least_unreserved) {
        return tavor_refuse(t, cmd, STATUS_BEYOND_LIMITS,
                            "the %s table cannot have 2^%u entries",
                            tavor_table_name(kind), log);
    }
    return place_table(t, cmd, rules, kind, 1u << log, entry_size);
}

static TavorStatus check_sizes(Tavor *t, const TavorCommand *cmd)
{
    unsigned log_mgm_size = tavor_get(cmd->in, HCA_LOG_MGM_SIZE);
    uint32_t hash_size = tavor_get(cmd->in, HCA_MGM_HASH_SIZE);

    if (log_mgm_size < MIN_LOG_MGM_SIZE || log_mgm_size > MAX_LOG_MGM_SIZE ||
        hash_size & (hash_size - 1) ||
        hash_size > 1u << tavor_get(cmd->in, HCA_LOG_MGMS)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "multicast entries of 2^%u bytes, %u hashed",
                            log_mgm_size, hash_size);
    }
    if (tavor_get(cmd->in, HCA_LOG_UAR_PAGE) > MAX_LOG_UAR_PAGE) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "the UAR page is too large");
    }
    return STATUS_OK;
}

TavorStatus tavor_layout_place(Tavor *t, const TavorCommand *cmd,
                               const TavorLayoutRules *rules)
{
    TavorStatus status = check_sizes(t, cmd);

    for (int kind = 0; !status && kind < TABLE_FIRMWARE; kind++) {
        status = size_and_place_table(t, cmd, rules, kind);
    }
    return status;
}

void tavor_layout_clear(Tavor *t)
{
    memset(t->tables, 0, sizeof(t->tables));
    bitmap_zero(t->uars_used, MAX_UARS);
    t->kernel_uar = FIRMWARE_PAGE;
    t->family->clear_tables(t);
}
