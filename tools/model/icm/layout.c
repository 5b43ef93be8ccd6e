/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks where the driver puts its tables in ICM, and finds entries there. */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    LOG_MAX_OPTIMISED_MPTS = 23,
    /* With the optimisation, these two bits of a key must be equal. */
    KEY_LOW_BIT = 3,
    KEY_HIGH_BIT = 23,
    MAX_LOG_UAR_CONTEXT_PAGES = 16,
};

static TavorStatus check_options(Tavor *t, const TavorCommand *cmd)
{
    if (tavor_get(cmd->in, HCA_OPTIMISE_KEYS) &&
        (!t->chip->sinai ||
         tavor_get(cmd->in, HCA_LOG_MPTS) > LOG_MAX_OPTIMISED_MPTS)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "only an MT25204 with up to 2^%u MPT entries "
                            "optimises keys", LOG_MAX_OPTIMISED_MPTS);
    }
    if (tavor_get(cmd->in, HCA_CHECKSUMS) && !t->has_checksums) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "this firmware has no checksum offload");
    }
    return STATUS_OK;
}

/* iPXE leaves this table out of the size that it gives to SET_ICM_SIZE. */
static TavorStatus place_uar_contexts(Tavor *t, const TavorCommand *cmd)
{
    const TavorTableKind kind = TABLE_UAR_CONTEXT;
    unsigned log_pages = tavor_get(cmd->in, HCA_LOG_UAR_CONTEXT_PAGES);
    uint32_t count = 1u << tavor_get(cmd->in, HCA_LOG_UARS);
    uint64_t base = ldq_be_p(cmd->in + HCA_UAR_CONTEXT_BASE);
    uint64_t size = (uint64_t)count * ICM_PAGE <<
                    MIN(log_pages, MAX_LOG_UAR_CONTEXT_PAGES);
    const char *other;

    if (log_pages > MAX_LOG_UAR_CONTEXT_PAGES || size > MAX_ICM_SIZE ||
        base > MAX_ICM_SIZE - size) {
        return tavor_layout_refuse(t, kind, base, "is outside", "ICM");
    }
    if (base % ICM_PAGE) {
        return tavor_layout_refuse(t, kind, base, "is not aligned to",
                                   "a page");
    }
    other = tavor_table_overlap(t, base, size);
    if (other) {
        return tavor_layout_refuse(t, kind, base, "overlaps that of the",
                                   other);
    }
    t->tables[kind] = (TavorTable) { base, size, count };
    return STATUS_OK;
}

/* The bytes at the start of a table that must be mapped while the HCA runs. */
static uint64_t firmware_share(const Tavor *t, TavorTableKind kind)
{
    const TavorTable *table = &t->tables[kind];

    if (!table->size || kind == TABLE_EQ || kind == TABLE_MGM) {
        return table->size;
    }
    return tavor_table_reserved(t, kind) * tavor_table_entry_size(table);
}

static TavorStatus check_firmware_shares(Tavor *t, const TavorCommand *cmd)
{
    TavorStatus status = STATUS_OK;

    for (int kind = 0; !status && kind < TABLE_KINDS; kind++) {
        if (firmware_share(t, kind)) {
            status = tavor_context_require(t, cmd, t->tables[kind].offset,
                                           firmware_share(t, kind),
                                           tavor_table_name(kind));
        }
    }
    return status;
}

static void claim_firmware_shares(Tavor *t)
{
    for (int kind = 0; kind < TABLE_KINDS; kind++) {
        bool has_live_entries = kind == TABLE_EQ || kind == TABLE_MGM;

        if (firmware_share(t, kind)) {
            tavor_icm_claim(t, NULL,
                            has_live_entries ? CLAIM_TABLE : CLAIM_MARKED, kind,
                            t->tables[kind].offset, firmware_share(t, kind));
        }
    }
}

/* iPXE maps dirty pages, and counts on finding no groups in them. */
static void clear_multicast_table(Tavor *t)
{
    static const uint8_t zeros[ICM_PAGE];
    const TavorTable *mgm = &t->tables[TABLE_MGM];

    for (uint64_t at = 0; at < mgm->size; at += sizeof(zeros)) {
        tavor_context_write(t, mgm->offset + at, zeros,
                            MIN(mgm->size - at, sizeof(zeros)));
    }
}

TavorStatus tavor_icm_place_tables(Tavor *t, const TavorCommand *cmd)
{
    /* gPXE aligns its tables only to pages. */
    static const TavorLayoutRules rules = {
        .space = "the size of ICM",
        .extended_qp_size = EXTENDED_QP_SIZE,
        .reserved_mtt_size = MTT_SIZE,
    };
    TavorStatus status = check_options(t, cmd) ?:
                         tavor_layout_place(t, cmd, &rules) ?:
                         place_uar_contexts(t, cmd) ?:
                         check_firmware_shares(t, cmd);

    if (status) {
        return status;
    }
    if (tavor_icm_refuses_dirty_pages(t, AREA_ICM,
                                      &tavor_icm(t)->maps[AREA_ICM])) {
        return STATUS_INTERNAL;
    }
    claim_firmware_shares(t);
    clear_multicast_table(t);
    return STATUS_OK;
}

/*
 * Linux gives an entry's address in ICM, and the vendor's header wants its
 * offset in the table. In a table that is aligned to its size, OR serves both.
 */
static uint64_t entry_address(const Tavor *t, uint64_t base, uint64_t given)
{
    return t->readings.addresses_absolute ? given : base | given;
}

uint64_t tavor_icm_mtt_address(const Tavor *t, const uint8_t *mpt)
{
    uint64_t field = ldq_be_p(mpt + MPT_MTT);

    return entry_address(t, t->tables[TABLE_RESERVED_MTT].offset,
                         extract64(field, 0, MPT_MTT_ADDRESS_BITS) & -MTT_SIZE);
}

uint64_t tavor_icm_rdb_address(const Tavor *t, uint32_t low_half)
{
    uint64_t base = ldq_be_p(t->hca + HCA_RDB_BASE);

    return entry_address(t, base, deposit64(base, 0, 32, low_half));
}

TavorStatus tavor_icm_check_mpt(Tavor *t, const TavorCommand *cmd,
                                const uint8_t *mpt)
{
    uint32_t key = tavor_get(mpt, MPT_KEY);
    uint64_t entries = tavor_region_mtt_entries(mpt);
    uint64_t first = (tavor_icm_mtt_address(t, mpt) -
                      t->tables[TABLE_RESERVED_MTT].offset) / MTT_SIZE;

    if (tavor_get(t->hca, HCA_OPTIMISE_KEYS) &&
        extract32(key, KEY_LOW_BIT, 1) != extract32(key, KEY_HIGH_BIT, 1)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "keys are optimised, but bits %u and %u of 0x%x "
                            "differ", KEY_LOW_BIT, KEY_HIGH_BIT, key);
    }
    if (entries && first + entries > BIT(LOG_MAX_MTT_ENTRIES)) {
        return tavor_refuse(t, cmd, STATUS_BAD_SEGMENT,
                            "%" PRIu64 " entries at 0x%" PRIx64
                            " are outside the largest MTT", entries,
                            tavor_icm_mtt_address(t, mpt));
    }
    return STATUS_OK;
}
