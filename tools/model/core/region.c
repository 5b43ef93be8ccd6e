/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The entries of the MPT and the MTT, and the commands on them. */
#include "qemu/osdep.h"
#include "mpt.h"

enum {
    MAX_LOG_PAGE = 19,
    MTT_MAILBOX_HEADER = 16,
    MODIFY_LENGTH_AND_MTT = 3,
};

TavorRegion *tavor_region_of_key(Tavor *t, uint32_t key)
{
    return tavor_object_find(t, TABLE_MPT,
                             tavor_object_index(t, TABLE_MPT, key));
}

/* Anyone can make up a key, so an entry with no memory is only invalid. */
void tavor_mpt_read(Tavor *t, uint32_t key, uint8_t *mpt)
{
    uint64_t offset = tavor_object_offset(t, TABLE_MPT, key);

    if (tavor_context_is_backed(t, offset, MPT_SIZE)) {
        tavor_context_read(t, offset, mpt, MPT_SIZE);
    } else {
        memset(mpt, 0, MPT_SIZE);
        tavor_set(mpt, MPT_STATUS, MPT_INVALID);
    }
}

bool tavor_mpt_lookup(Tavor *t, uint32_t key, uint8_t *mpt)
{
    tavor_mpt_read(t, key, mpt);
    return mpt_is_valid(t, mpt) && tavor_get(mpt, MPT_KEY) == key;
}

/* The card's own writes keep its cache right. */
void tavor_mpt_write(Tavor *t, uint32_t key, const uint8_t *mpt)
{
    TavorRegion *region = tavor_region_of_key(t, key);

    if (region) {
        region->live = region->written = tavor_cache_next_stamp(&t->cache);
        memcpy(region->checked, mpt, MPT_SIZE);
    }
    tavor_context_write(t, tavor_object_offset(t, TABLE_MPT, key), mpt,
                        MPT_SIZE);
}

/* The MTT entries that an MPT entry spans. */
uint64_t tavor_region_mtt_entries(const uint8_t *mpt)
{
    uint64_t start = ldq_be_p(mpt + MPT_START);
    uint64_t length = ldq_be_p(mpt + MPT_LENGTH);
    unsigned shift = mpt_page_shift(mpt);

    if (!length || !tavor_get(mpt, MPT_IS_REGION) ||
        tavor_get(mpt, MPT_PHYSICAL)) {
        return 0;
    }
    return ((length - 1) >> shift) + 1 +
           ((extract64(start, 0, shift) + extract64(length - 1, 0, shift)) >>
            shift);
}

static TavorStatus check_mtt_range(Tavor *t, const TavorCommand *cmd,
                                   uint64_t address, uint64_t entries)
{
    uint64_t offset;
    const char *other;

    if (address % MTT_SIZE ||
        !t->family->context_offset(t, address, entries * MTT_SIZE, &offset) ||
        offset < t->tables[TABLE_RESERVED_MTT].offset) {
        return tavor_refuse(t, cmd, STATUS_BAD_SEGMENT,
                            "%" PRIu64 " entries at 0x%" PRIx64
                            " are outside the MTT", entries, address);
    }
    other = tavor_table_overlap(t, offset, entries * MTT_SIZE);
    if (other) {
        return tavor_refuse(t, cmd, STATUS_BAD_SEGMENT,
                            "%" PRIu64 " MTT entries at 0x%" PRIx64
                            " overlap the %s area", entries, address, other);
    }
    return tavor_context_require(t, cmd, offset, entries * MTT_SIZE, "MTT");
}

TavorStatus tavor_mpt_check(Tavor *t, const TavorCommand *cmd,
                            const uint8_t *mpt)
{
    uint64_t entries = tavor_region_mtt_entries(mpt);
    TavorStatus status;

    if (entries && tavor_get(mpt, MPT_LOG_PAGE) > MAX_LOG_PAGE) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "pages cannot have 2^%u bytes",
                            mpt_page_shift(mpt));
    }
    status = t->family->check_mpt(t, cmd, mpt);
    if (status || !entries) {
        return status;
    }
    return check_mtt_range(t, cmd, t->family->mtt_address(t, mpt), entries);
}

static TavorStatus check_mpt_entry(Tavor *t, const TavorCommand *cmd,
                                   const uint8_t *mpt)
{
    if (tavor_object_index(t, TABLE_MPT, tavor_get(mpt, MPT_KEY)) !=
        cmd->modifier) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "key 0x%x does not belong in entry 0x%x",
                            tavor_get(mpt, MPT_KEY), cmd->modifier);
    }
    return tavor_mpt_check(t, cmd, mpt);
}

static void region_release_mtt(TavorRegion *region)
{
    Tavor *t = region->object.card;

    if (region->entries) {
        interval_tree_remove(&region->mtt, &t->mtt_claims);
        t->mtt_entries -= region->entries;
        region->entries = 0;
    }
}

void tavor_region_claim_mtt(TavorRegion *region, const uint8_t *mpt)
{
    Tavor *t = region->object.card;
    uint64_t size = tavor_region_mtt_entries(mpt) * MTT_SIZE;

    region_release_mtt(region);
    if (size && mpt_is_valid(t, mpt) &&
        t->family->context_offset(t, t->family->mtt_address(t, mpt), size,
                                  &region->mtt.start)) {
        region->mtt.last = region->mtt.start + size - 1;
        region->entries = size / MTT_SIZE;
        interval_tree_insert(&region->mtt, &t->mtt_claims);
        t->mtt_entries += region->entries;
    }
}

void tavor_region_free(void *opaque)
{
    TavorRegion *region = opaque;

    region->object.card->retired_regions -= region->retired;
    region_release_mtt(region);
    g_free(region);
}

static void region_install(Tavor *t, TavorRegion *region, uint8_t *mpt)
{
    tavor_set(mpt, MPT_STATUS, 0);
    tavor_mpt_write(t, region->object.number, mpt);
    tavor_region_claim_mtt(region, mpt);
}

/* Reads the live entry that a command names into @mpt. */
static TavorRegion *region_require(Tavor *t, const TavorCommand *cmd,
                                   uint8_t *mpt, TavorStatus *status)
{
    TavorRegion *region = tavor_object_require(t, cmd, TABLE_MPT,
                                               cmd->modifier, status);

    if (!region) {
        return NULL;
    }
    tavor_mpt_read(t, cmd->modifier, mpt);
    if (!mpt_is_valid(t, mpt)) {
        *status = tavor_refuse(t, cmd, STATUS_BAD_OWNER,
                               "software has invalidated MPT 0x%x",
                               cmd->modifier);
        return NULL;
    }
    return region;
}

TavorStatus tavor_sw2hw_mpt(Tavor *t, TavorCommand *cmd)
{
    TavorObject *old = tavor_object_find(t, TABLE_MPT, cmd->modifier);
    TavorStatus status;

    if (old) {
        tavor_region_forget_if_retired(old);
    }
    status = tavor_object_check_free(t, cmd, TABLE_MPT) ?:
             check_mpt_entry(t, cmd, cmd->in);
    if (status) {
        return status;
    }
    tavor_set(cmd->in, MPT_WINDOWS, 0);
    if (!tavor_get(cmd->in, MPT_IS_REGION)) {
        stq_be_p(cmd->in + MPT_LENGTH, 0);
    }
    region_install(t, tavor_object_new(t, TABLE_MPT, cmd->modifier,
                                       sizeof(TavorRegion)), cmd->in);
    return STATUS_OK;
}

TavorStatus tavor_modify_mpt(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    uint8_t mpt[MPT_SIZE];
    TavorRegion *region = region_require(t, cmd, mpt, &status);

    if (!region) {
        return status;
    }
    if (tavor_get(mpt, MPT_WINDOWS)) {
        return STATUS_WINDOWS_BOUND;
    }
    if (cmd->op_modifier == MODIFY_LENGTH_AND_MTT) {
        memcpy(mpt + MPT_LENGTH, cmd->in + MPT_LENGTH, 8);
        memcpy(mpt + MPT_MTT, cmd->in + MPT_MTT, 8);
    } else {
        memcpy(mpt, cmd->in, MPT_SIZE);
        tavor_set(mpt, MPT_WINDOWS, 0);
    }
    status = check_mpt_entry(t, cmd, mpt);
    if (!status) {
        region_install(t, region, mpt);
    }
    return status;
}

TavorStatus tavor_query_mpt(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;

    region_require(t, cmd, cmd->out, &status);
    return status;
}

TavorStatus tavor_hw2sw_mpt(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_query_mpt(t, cmd);
    uint8_t mpt[MPT_SIZE];

    if (status) {
        return status;
    }
    memcpy(mpt, cmd->out, MPT_SIZE);
    if (!tavor_get(mpt, MPT_IS_REGION)) {
        tavor_window_unbind(t, cmd->modifier, mpt);
    } else if (tavor_get(mpt, MPT_WINDOWS)) {
        return STATUS_WINDOWS_BOUND;
    }
    tavor_set(mpt, MPT_STATUS, MPT_INVALID);
    tavor_mpt_write(t, cmd->modifier, mpt);
    return tavor_object_release(t, cmd, TABLE_MPT);
}

/* Moves entries between the table and the body of a mailbox. */
static TavorStatus transfer_mtt(Tavor *t, TavorCommand *cmd, uint64_t address,
                                uint64_t mailbox, bool to_table)
{
    uint64_t size = (uint64_t)cmd->modifier * MTT_SIZE, offset, part;
    TavorStatus status = size ? check_mtt_range(t, cmd, address, cmd->modifier)
                              : STATUS_OK;

    t->family->context_offset(t, address, size, &offset);
    for (uint64_t done = 0; !status && done < size; done += part) {
        uint8_t entries[4 * KiB];

        part = MIN(size - done, sizeof(entries));
        if (!to_table) {
            tavor_context_read(t, offset + done, entries, part);
        }
        if (!tavor_dma(t, mailbox + MTT_MAILBOX_HEADER + done, entries, part,
                       !to_table)) {
            return STATUS_INTERNAL;
        }
        if (to_table) {
            tavor_context_write(t, offset + done, entries, part);
        }
    }
    return status;
}

TavorStatus tavor_write_mtt(Tavor *t, TavorCommand *cmd)
{
    return transfer_mtt(t, cmd, ldq_be_p(cmd->in), cmd->input, true);
}

TavorStatus tavor_read_mtt(Tavor *t, TavorCommand *cmd)
{
    stq_be_p(cmd->out, cmd->input);
    cmd->out_size = MTT_MAILBOX_HEADER;
    return transfer_mtt(t, cmd, cmd->input, cmd->output, false);
}
