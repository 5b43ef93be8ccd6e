/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns keys and addresses into bus addresses. Each access reads the tables as
 * well as the cache, whichever of them it goes by: that is how the referee
 * learns of stores to tables in host memory.
 */
#include "qemu/osdep.h"
#include "mpt.h"

enum {
    REMOTE_RIGHTS = RIGHT_REMOTE_READ | RIGHT_REMOTE_WRITE | RIGHT_ATOMIC,
};

/* An MPT entry as an access sees it. */
typedef struct Translation {
    TavorCachedKey key;
    const TavorRegion *region;
    bool stale;                 /* the table no longer says so */
} Translation;

/*
 * A vCPU may be storing to the entry while the card reads it. Only what two
 * reads agree on can be held against the driver.
 */
static bool mpt_still_holds(Tavor *t, const uint8_t *mpt)
{
    uint8_t again[MPT_SIZE];

    tavor_mpt_read(t, tavor_get(mpt, MPT_KEY), again);
    return !memcmp(mpt, again, MPT_SIZE);
}

/* Reads the entry of @key, and returns whether it is valid and well formed. */
static bool load_mpt(Tavor *t, TavorRegion *region, uint32_t key, uint8_t *mpt)
{
    if (!tavor_mpt_lookup(t, key, mpt)) {
        return false;
    }
    if ((!region || memcmp(mpt, region->checked, MPT_SIZE)) &&
        !(mpt_still_holds(t, mpt) && tavor_region_accept(t, region, mpt))) {
        return false;
    }
    tavor_region_note_use(region, mpt);
    return true;
}

/* For a difference between the cache and an entry that has kept its key. */
static void report_change(Tavor *t, const uint8_t *mpt, uint64_t cached_at,
                          const char *what)
{
    if (cached_at > t->cache.synced && mpt_is_in_service(mpt) &&
        mpt_still_holds(t, mpt)) {
        tavor_violation(t, VIOLATION_REGION,
                        "the %s of key 0x%x have changed, with no SYNC_TPT "
                        "since its last use", what, tavor_get(mpt, MPT_KEY));
    }
}

static bool translation_lookup(Tavor *t, uint32_t key, Translation *found)
{
    TavorRegion *region = tavor_region_of_key(t, key);
    bool valid = load_mpt(t, region, key, found->key.mpt);
    const TavorCachedKey *cached =
        region ? tavor_cache_find_key(&t->cache, key, region->written) : NULL;

    found->region = region;
    found->stale = false;
    if (cached && valid) {
        if (!memcmp(cached->mpt, found->key.mpt, MPT_SIZE)) {
            found->key.stamp = cached->stamp;
            return true;
        }
        report_change(t, found->key.mpt, cached->stamp, "fields");
    }
    if (cached && !t->readings.translations_fresh) {
        t->stats.stale_translations++;
        found->key = *cached;
        found->stale = true;
        return true;
    }
    if (valid) {
        tavor_cache_add_key(&t->cache, &found->key);
    }
    return valid;
}

/* If the access is allowed, @found is the region that translates it. */
static bool region_authorize(Tavor *t, const TavorAccess *access, uint64_t size,
                             Translation *found)
{
    const uint8_t *mpt = found->key.mpt;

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
    Translation found;

    return region_authorize(t, access, size, &found);
}

/* Returns 0 for an entry outside context memory. */
static uint64_t mtt_read(Tavor *t, uint64_t address)
{
    uint64_t offset, entry = 0;

    if (t->family->context_offset(t, address, MTT_SIZE, &offset)) {
        tavor_context_read(t, offset, &entry, MTT_SIZE);
    }
    return be64_to_cpu(entry);
}

static uint64_t mtt_lookup(Tavor *t, const Translation *via, uint64_t index)
{
    TavorCachedPage page = {
        .address = t->family->mtt_address(t, via->key.mpt) + index * MTT_SIZE,
        .tag = t->readings.mtts_by_address ? 0 : via->key.stamp,
        .loader = via->key.stamp,
    };
    const TavorCachedPage *cached =
        tavor_cache_find_page(&t->cache, &page, via->region->written);

    if (cached && via->stale) {
        return cached->entry;
    }
    page.entry = mtt_read(t, page.address);
    if (cached && cached->entry == page.entry) {
        return page.entry;
    }
    if (cached && cached->loader == page.loader) {
        report_change(t, via->key.mpt, cached->stamp, "pages");
    }
    if (cached && !t->readings.translations_fresh) {
        t->stats.stale_translations++;
        return cached->entry;
    }
    if (page.entry & MTT_PRESENT) {
        tavor_cache_add_page(&t->cache, &page);
    }
    return page.entry;
}

static bool region_find_page(Tavor *t, const Translation *via, uint64_t address,
                             uint64_t *page)
{
    const uint8_t *mpt = via->key.mpt;
    unsigned shift = mpt_page_shift(mpt);
    uint64_t index = (address >> shift) - (ldq_be_p(mpt + MPT_START) >> shift);
    uint64_t entry = mtt_lookup(t, via, index);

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
    Translation via;

    if (!region_authorize(t, access, size, &via)) {
        return false;
    }
    if (tavor_get(via.key.mpt, MPT_PHYSICAL)) {
        return !size || tavor_dma(t, address, buf, size, write);
    }
    while (size) {
        uint64_t page, page_size = BIT_ULL(mpt_page_shift(via.key.mpt));
        uint64_t offset = address & (page_size - 1);
        size_t part = MIN(size, page_size - offset);

        if (!region_find_page(t, &via, address, &page) ||
            !tavor_dma(t, page + offset, buf, part, write)) {
            return false;
        }
        address += part;
        buf += part;
        size -= part;
    }
    return true;
}

static void sync_empty_cache(Tavor *t)
{
    if (t->faults.sync_ignored) {
        t->stats.faults_fired++;
    } else {
        tavor_cache_empty(&t->cache);
    }
}

/* The driver may count on a sync only for what it stored before the start. */
static void sync_finish(Tavor *t, const TavorCommand *cmd)
{
    if (!t->readings.sync_empties_at_start) {
        sync_empty_cache(t);
    }
    t->cache.synced = MAX(t->cache.synced, cmd->stamp);
    t->stats.syncs++;
}

TavorStatus tavor_sync_tpt(Tavor *t, TavorCommand *cmd)
{
    if (t->readings.sync_empties_at_start) {
        sync_empty_cache(t);
    }
    cmd->stamp = tavor_cache_next_stamp(&t->cache);
    cmd->due = tavor_now() + (int64_t)t->sync_us * SCALE_US;
    cmd->finish = sync_finish;
    return STATUS_OK;
}
