/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory regions and windows. The driver may write to the MPT and the MTT
 * directly, so every access reads them afresh, unless translations are cached.
 */
#include "qemu/osdep.h"
#include "family.h"

enum {
    MAX_LOG_PAGE = 19,
    MTT_MAILBOX_HEADER = 16,
    MODIFY_LENGTH_AND_MTT = 3,
    REMOTE_RIGHTS = RIGHT_REMOTE_READ | RIGHT_REMOTE_WRITE | RIGHT_ATOMIC,
};

typedef struct TavorRegion {
    TavorObject object;
    IntervalTreeNode mtt;       /* in Tavor.mtt_claims if it has entries */
    uint64_t entries;
    uint64_t changed;           /* the cache's stamp at the card's last write */
} TavorRegion;

/*
 * Here and below, a key is in the form that the MPT holds. Anyone can make up a
 * key, so an entry with no memory behind it is only invalid.
 */
static void mpt_read(Tavor *t, uint32_t key, uint8_t *mpt)
{
    uint64_t offset = tavor_object_offset(t, TABLE_MPT, key);

    if (tavor_context_is_backed(t, offset, MPT_SIZE)) {
        tavor_context_read(t, offset, mpt, MPT_SIZE);
    } else {
        memset(mpt, 0, MPT_SIZE);
        tavor_set(mpt, MPT_STATUS, MPT_INVALID);
    }
}

static bool mpt_is_valid(const Tavor *t, const uint8_t *mpt)
{
    return !(t->family->invalid_mpt_states & BIT(tavor_get(mpt, MPT_STATUS)));
}

/* The region of @key's table entry, or NULL if that entry is never cached. */
static TavorRegion *cacheable_region(Tavor *t, uint32_t key)
{
    if (!t->cache) {
        return NULL;
    }
    return tavor_object_find(t, TABLE_MPT,
                             tavor_object_index(t, TABLE_MPT, key));
}

/* The card's own writes keep its cache right. */
static void mpt_write(Tavor *t, uint32_t key, const uint8_t *mpt)
{
    TavorRegion *region = cacheable_region(t, key);

    if (region) {
        region->changed = tavor_cache_next_stamp(t->cache);
    }
    tavor_context_write(t, tavor_object_offset(t, TABLE_MPT, key), mpt,
                        MPT_SIZE);
}

/* Reads the entry of @key, and returns whether the key is valid. */
static bool mpt_lookup(Tavor *t, uint32_t key, uint8_t *mpt)
{
    mpt_read(t, key, mpt);
    return mpt_is_valid(t, mpt) && tavor_get(mpt, MPT_KEY) == key;
}

/* As mpt_lookup(), but through the cache. */
static bool translation_lookup(Tavor *t, uint32_t key, TavorTranslation *found)
{
    TavorRegion *region = cacheable_region(t, key);

    if (region && tavor_cache_find_mpt(t->cache, key, region->changed, found)) {
        return true;
    }
    if (!mpt_lookup(t, key, found->mpt)) {
        return false;
    }
    found->stamp = 0;
    if (region) {
        tavor_cache_add_mpt(t->cache, found);
    }
    return true;
}

static unsigned mpt_page_shift(const uint8_t *mpt)
{
    return 12 + tavor_get(mpt, MPT_LOG_PAGE);
}

static bool mpt_covers(const uint8_t *mpt, uint64_t address, uint64_t size)
{
    uint64_t start = ldq_be_p(mpt + MPT_START);
    uint64_t length = ldq_be_p(mpt + MPT_LENGTH);

    return address >= start && size <= length &&
           address - start <= length - size;
}

/* If the access is allowed, @found is the region that translates it. */
static bool region_authorize(Tavor *t, const TavorAccess *access, uint64_t size,
                             TavorTranslation *found)
{
    const uint8_t *mpt = found->mpt;

    if (!translation_lookup(t, t->family->mpt_key(access->key), found) ||
        tavor_get(mpt, MPT_PD) != access->pd ||
        !(tavor_get(mpt, MPT_RIGHTS) & access->right) ||
        !mpt_covers(mpt, access->address, size)) {
        return false;
    }
    if (tavor_get(mpt, MPT_IS_REGION)) {
        return true;
    }
    /* A window serves only remote accesses, through the region under it. */
    return access->right & REMOTE_RIGHTS &&
           translation_lookup(t, tavor_get(mpt, MPT_REGION_KEY), found) &&
           mpt_covers(mpt, access->address, size);
}

bool tavor_region_allows(Tavor *t, const TavorAccess *access, uint64_t size)
{
    TavorTranslation found;

    return region_authorize(t, access, size, &found);
}

/* Returns 0 for an entry outside context memory. */
static uint64_t mtt_read(Tavor *t, const uint8_t *mpt, uint64_t index)
{
    uint64_t address = t->family->mtt_address(t, mpt) + index * MTT_SIZE;
    uint64_t offset, entry = 0;

    if (t->family->context_offset(t, address, MTT_SIZE, &offset)) {
        tavor_context_read(t, offset, &entry, MTT_SIZE);
    }
    return be64_to_cpu(entry);
}

/* As mtt_read(), but through the cache. */
static uint64_t mtt_lookup(Tavor *t, const TavorTranslation *region,
                           uint64_t index)
{
    uint64_t entry;

    if (!region->stamp) {
        return mtt_read(t, region->mpt, index);
    }
    entry = tavor_cache_find_mtt(t->cache, region->stamp, index);
    if (!(entry & MTT_PRESENT)) {
        entry = mtt_read(t, region->mpt, index);
        tavor_cache_add_mtt(t->cache, region->stamp, index, entry);
    }
    return entry;
}

static bool region_find_page(Tavor *t, const TavorTranslation *region,
                             uint64_t address, uint64_t *page)
{
    const uint8_t *mpt = region->mpt;
    unsigned shift = mpt_page_shift(mpt);
    uint64_t index = (address >> shift) - (ldq_be_p(mpt + MPT_START) >> shift);
    uint64_t entry = mtt_lookup(t, region, index);

    *page = entry & ~0xfffULL;
    if (!(entry & MTT_PRESENT) || extract64(*page, 0, shift)) {
        tavor_violation(t, VIOLATION_DMA,
                        "MTT entry %" PRIu64 " of key 0x%x is 0x%" PRIx64
                        ": not present, or not aligned to 2^%u",
                        index, tavor_get(mpt, MPT_KEY), entry, shift);
        return false;
    }
    return true;
}

bool tavor_region_copy(Tavor *t, const TavorAccess *access, void *buf,
                       size_t size, bool write)
{
    uint64_t address = access->address;
    TavorTranslation region;

    if (!region_authorize(t, access, size, &region)) {
        return false;
    }
    if (tavor_get(region.mpt, MPT_PHYSICAL)) {
        return !size || tavor_dma(t, address, buf, size, write);
    }
    while (size) {
        uint64_t page, page_size = BIT_ULL(mpt_page_shift(region.mpt));
        uint64_t offset = address & (page_size - 1);
        size_t part = MIN(size, page_size - offset);

        if (!region_find_page(t, &region, address, &page) ||
            !tavor_dma(t, page + offset, buf, part, write)) {
            return false;
        }
        address += part;
        buf += part;
        size -= part;
    }
    return true;
}

static void window_unbind(Tavor *t, uint32_t key, uint8_t *window)
{
    uint32_t region_key = tavor_get(window, MPT_REGION_KEY);
    uint8_t region[MPT_SIZE];

    if (ldq_be_p(window + MPT_LENGTH) && mpt_lookup(t, region_key, region)) {
        tavor_set(region, MPT_WINDOWS, tavor_get(region, MPT_WINDOWS) - 1);
        mpt_write(t, region_key, region);
    }
    stq_be_p(window + MPT_LENGTH, 0);
    mpt_write(t, key, window);
}

static bool region_may_bind(const uint8_t *region, uint32_t pd, unsigned rights)
{
    unsigned needed = RIGHT_BIND;
    uint32_t limit = tavor_get(region, MPT_WINDOW_LIMIT);

    if (rights & (RIGHT_REMOTE_WRITE | RIGHT_ATOMIC)) {
        needed |= RIGHT_LOCAL_WRITE;
    }
    return tavor_get(region, MPT_IS_REGION) &&
           tavor_get(region, MPT_PD) == pd &&
           (tavor_get(region, MPT_RIGHTS) & needed) == needed &&
           (!limit || tavor_get(region, MPT_WINDOWS) < limit);
}

bool tavor_region_bind(Tavor *t, uint32_t pd, const uint8_t *wqe)
{
    uint32_t key = t->family->mpt_key(tavor_get(wqe, WQE_BIND_NEW_KEY));
    uint32_t region_key =
        t->family->mpt_key(tavor_get(wqe, WQE_BIND_REGION_KEY));
    unsigned rights = tavor_get(wqe, WQE_BIND_RIGHTS) * RIGHT_REMOTE_READ;
    uint64_t start = ldq_be_p(wqe + WQE_BIND_START);
    uint64_t length = ldq_be_p(wqe + WQE_BIND_LENGTH);
    uint8_t window[MPT_SIZE], region[MPT_SIZE];

    mpt_read(t, key, window);
    if (!mpt_is_valid(t, window) ||
        tavor_get(window, MPT_IS_REGION) || tavor_get(window, MPT_PD) != pd) {
        return false;
    }
    window_unbind(t, key, window);
    if (length) {
        if (!mpt_lookup(t, region_key, region) ||
            !region_may_bind(region, pd, rights) ||
            !mpt_covers(region, start, length)) {
            return false;
        }
        tavor_set(region, MPT_WINDOWS, tavor_get(region, MPT_WINDOWS) + 1);
        mpt_write(t, region_key, region);
    }
    tavor_set(window, MPT_KEY, key);
    tavor_set(window, MPT_REGION_KEY, region_key);
    tavor_set(window, MPT_RIGHTS, rights);
    stq_be_p(window + MPT_START, start);
    stq_be_p(window + MPT_LENGTH, length);
    mpt_write(t, key, window);
    return true;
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

static TavorStatus check_mpt_entry(Tavor *t, const TavorCommand *cmd,
                                   const uint8_t *mpt)
{
    uint64_t entries = tavor_region_mtt_entries(mpt);
    TavorStatus status;

    if (tavor_object_index(t, TABLE_MPT, tavor_get(mpt, MPT_KEY)) !=
        cmd->modifier) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "key 0x%x does not belong in entry 0x%x",
                            tavor_get(mpt, MPT_KEY), cmd->modifier);
    }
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

static void region_release_mtt(TavorRegion *region)
{
    Tavor *t = region->object.card;

    if (region->entries) {
        interval_tree_remove(&region->mtt, &t->mtt_claims);
        t->mtt_entries -= region->entries;
    }
}

void tavor_region_free(void *region)
{
    region_release_mtt(region);
    g_free(region);
}

static void region_install(Tavor *t, TavorRegion *region, uint8_t *mpt)
{
    tavor_set(mpt, MPT_STATUS, 0);
    mpt_write(t, region->object.number, mpt);
    region_release_mtt(region);
    region->entries = tavor_region_mtt_entries(mpt);
    if (region->entries) {
        uint64_t size = region->entries * MTT_SIZE;

        t->family->context_offset(t, t->family->mtt_address(t, mpt), size,
                                  &region->mtt.start);
        region->mtt.last = region->mtt.start + size - 1;
        interval_tree_insert(&region->mtt, &t->mtt_claims);
        t->mtt_entries += region->entries;
    }
}

TavorStatus tavor_sw2hw_mpt(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status = tavor_object_check_free(t, cmd, TABLE_MPT) ?:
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
    TavorRegion *region = tavor_object_require(t, cmd, TABLE_MPT,
                                               cmd->modifier, &status);
    uint8_t mpt[MPT_SIZE];

    if (!region) {
        return status;
    }
    mpt_read(t, cmd->modifier, mpt);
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

    if (tavor_object_require(t, cmd, TABLE_MPT, cmd->modifier, &status)) {
        mpt_read(t, cmd->modifier, cmd->out);
    }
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
        window_unbind(t, cmd->modifier, mpt);
    } else if (tavor_get(mpt, MPT_WINDOWS)) {
        return STATUS_WINDOWS_BOUND;
    }
    tavor_set(mpt, MPT_STATUS, MPT_INVALID);
    mpt_write(t, cmd->modifier, mpt);
    return tavor_object_release(t, cmd, TABLE_MPT);
}

TavorStatus tavor_sync_tpt(Tavor *t, TavorCommand *cmd G_GNUC_UNUSED)
{
    if (t->cache) {
        tavor_cache_drop_all(t->cache);
    }
    return STATUS_OK;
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
