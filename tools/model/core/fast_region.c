/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Regions that software remaps and invalidates by storing to the tables. The
 * card sees stores through BAR 4 as they come, but those to host memory only
 * when it next has a reason to read the entry.
 */
#include "qemu/osdep.h"
#include "mpt.h"

/* A remap writes nothing from this byte of the entry on. */
enum { MPT_REMAP_END = 0x24 };

static bool keeps_fixed_fields(const uint8_t *mpt, const uint8_t *old)
{
    return tavor_get(mpt, MPT_PD) == tavor_get(old, MPT_PD) &&
           tavor_get(mpt, MPT_PHYSICAL) == tavor_get(old, MPT_PHYSICAL) &&
           tavor_get(mpt, MPT_IS_REGION) == tavor_get(old, MPT_IS_REGION) &&
           !memcmp(mpt + MPT_REMAP_END, old + MPT_REMAP_END,
                   MPT_SIZE - MPT_REMAP_END);
}

static void region_set_retired(TavorRegion *region, bool retired)
{
    region->object.card->retired_regions += retired - region->retired;
    region->retired = retired;
}

/* Checks a valid entry that the card did not write. @region may be NULL. */
bool tavor_region_accept(Tavor *t, TavorRegion *region, const uint8_t *mpt)
{
    uint32_t key = tavor_get(mpt, MPT_KEY);
    const char *problem = NULL;

    /* A peer may try key 0, which a page of zeros seems to hold. */
    if (tavor_object_index(t, TABLE_MPT, key) <
        tavor_table_reserved(t, TABLE_MPT)) {
        return false;
    }
    if (!region) {
        problem = "is in an entry that had no SW2HW_MPT";
    } else if (!keeps_fixed_fields(mpt, region->checked)) {
        problem = "has another PD, kind or MTT address than it was given";
    } else if (mpt_is_in_service(mpt) &&
               tavor_get(mpt, MPT_REGION_KEY) != key) {
        problem = "is not in word 0x20 as well";
    }
    if (problem) {
        tavor_refuse(t, NULL, STATUS_BAD_PARAMETER, "key 0x%x %s", key,
                     problem);
        return false;
    }
    if (tavor_mpt_check(t, NULL, mpt)) {
        return false;
    }
    memcpy(region->checked, mpt, MPT_SIZE);
    tavor_region_claim_mtt(region, mpt);
    return true;
}

/* An access has found the region's entry @mpt valid. */
void tavor_region_note_use(TavorRegion *region, const uint8_t *mpt)
{
    region->live = tavor_cache_next_stamp(&region->object.card->cache);
    if (region->retired) {
        region_set_retired(region, false);
        tavor_region_claim_mtt(region, mpt);
    }
}

/*
 * A region is retired while its entry is invalid, and a SYNC_TPT has followed
 * its last sign of life. Software may then reuse the entry and its memory, or
 * store it back into service. Returns whether that is so.
 */
static bool region_settle(TavorRegion *region)
{
    Tavor *t = region->object.card;
    uint8_t mpt[MPT_SIZE];

    if (region->live > t->cache.synced) {
        region_set_retired(region, false);
    } else if (!(t->family->features & FEATURE_ICM) || tavor_can_dma(t)) {
        tavor_mpt_read(t, region->object.number, mpt);
        tavor_region_claim_mtt(region, mpt);
        region_set_retired(region, !mpt_is_valid(t, mpt));
    }
    return region->retired;
}

void tavor_regions_settle_all(Tavor *t)
{
    /* A real card would not look, so this is not counted. */
    uint64_t dma_reads = t->stats.dma_reads;
    GHashTableIter regions;
    void *region;

    g_hash_table_iter_init(&regions, t->objects[TABLE_MPT]);
    while (g_hash_table_iter_next(&regions, NULL, &region)) {
        region_settle(region);
    }
    t->stats.dma_reads = dma_reads;
}

bool tavor_region_forget_if_retired(const TavorObject *object)
{
    TavorRegion *region = container_of(object, TavorRegion, object);

    if (!region_settle(region)) {
        return false;
    }
    tavor_object_delete(TABLE_MPT, &region->object);
    return true;
}

void tavor_regions_vacate_mtt(Tavor *t, uint64_t first, uint64_t last)
{
    IntervalTreeNode *node;

    while ((node = interval_tree_iter_first(&t->mtt_claims, first, last))) {
        TavorRegion *region = container_of(node, TavorRegion, mtt);

        region_settle(region);
        if (region->entries && node->start <= last && node->last >= first) {
            return;
        }
    }
}

static void watch_mpt_store(TavorRegion *region, unsigned offset,
                            const uint8_t *bytes, unsigned size)
{
    Tavor *t = region->object.card;
    uint8_t before[MPT_SIZE], after[MPT_SIZE];

    tavor_mpt_read(t, region->object.number, before);
    memcpy(after, before, MPT_SIZE);
    memcpy(after + offset, bytes, MIN(size, MPT_SIZE - offset));
    if (mpt_is_in_service(before) && mpt_is_in_service(after) &&
        memcmp(before, after, MPT_SIZE)) {
        tavor_violation(t, VIOLATION_REGION,
                        "store to byte 0x%x of the live MPT entry 0x%x", offset,
                        region->object.number);
    }
    if (before[0] != after[0]) {
        region->live = tavor_cache_next_stamp(&t->cache);
        tavor_region_claim_mtt(region, after);
    }
}

static void watch_mtt_store(Tavor *t, uint64_t offset, const uint8_t *bytes,
                            unsigned size)
{
    IntervalTreeNode *node = interval_tree_iter_first(&t->mtt_claims, offset,
                                                      offset + size - 1);
    uint8_t before[8], mpt[MPT_SIZE];
    uint32_t number;

    if (!node) {
        return;
    }
    number = container_of(node, TavorRegion, mtt)->object.number;
    tavor_mpt_read(t, number, mpt);
    tavor_context_read(t, offset, before, size);
    if (mpt_is_in_service(mpt) && memcmp(before, bytes, size)) {
        tavor_violation(t, VIOLATION_REGION,
                        "store to an MTT entry of the live MPT entry 0x%x",
                        number);
    }
}

void tavor_regions_watch_store(Tavor *t, uint64_t offset, const uint8_t *bytes,
                               unsigned size)
{
    uint64_t in_mpt = offset - t->tables[TABLE_MPT].offset;
    TavorRegion *region;

    if (in_mpt >= t->tables[TABLE_MPT].size) {
        watch_mtt_store(t, offset, bytes, size);
        return;
    }
    region = tavor_region_of_key(t, in_mpt / MPT_SIZE);
    if (region) {
        watch_mpt_store(region, in_mpt % MPT_SIZE, bytes, size);
    }
}
