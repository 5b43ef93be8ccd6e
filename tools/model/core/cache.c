/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A direct-mapped cache, so that a guest cannot make it grow. */
#include "qemu/osdep.h"
#include "cache.h"

enum {
    LOG_MPT_SLOTS = 12,
    LOG_MTT_SLOTS = 16,
};

typedef struct CachedPage {
    uint64_t stamp, index, entry;
} CachedPage;

struct TavorCache {
    uint64_t last_stamp;
    uint64_t dropped;           /* no stamp up to this one is valid */
    TavorTranslation mpt[1 << LOG_MPT_SLOTS];
    CachedPage mtt[1 << LOG_MTT_SLOTS];
};

static uint32_t cache_hash(uint32_t value, unsigned bits)
{
    return (value * 0x9e3779b1u) >> (32 - bits);
}

static TavorTranslation *mpt_slot(TavorCache *cache, uint32_t key)
{
    return &cache->mpt[cache_hash(key, LOG_MPT_SLOTS)];
}

/* The pages of one region take consecutive slots. */
static CachedPage *mtt_slot(TavorCache *cache, uint64_t stamp, uint64_t index)
{
    return &cache->mtt[(cache_hash(stamp, LOG_MTT_SLOTS) + index) %
                       ARRAY_SIZE(cache->mtt)];
}

TavorCache *tavor_cache_new(void)
{
    return g_new0(TavorCache, 1);
}

uint64_t tavor_cache_next_stamp(TavorCache *cache)
{
    return ++cache->last_stamp;
}

void tavor_cache_drop_all(TavorCache *cache)
{
    cache->dropped = cache->last_stamp;
}

bool tavor_cache_find_mpt(TavorCache *cache, uint32_t key, uint64_t since,
                          TavorTranslation *translation)
{
    const TavorTranslation *slot = mpt_slot(cache, key);

    if (slot->stamp <= MAX(since, cache->dropped) ||
        tavor_get(slot->mpt, MPT_KEY) != key) {
        return false;
    }
    *translation = *slot;
    return true;
}

void tavor_cache_add_mpt(TavorCache *cache, TavorTranslation *translation)
{
    translation->stamp = tavor_cache_next_stamp(cache);
    *mpt_slot(cache, tavor_get(translation->mpt, MPT_KEY)) = *translation;
}

uint64_t tavor_cache_find_mtt(TavorCache *cache, uint64_t stamp, uint64_t index)
{
    const CachedPage *slot = mtt_slot(cache, stamp, index);

    return slot->stamp == stamp && slot->index == index ? slot->entry : 0;
}

void tavor_cache_add_mtt(TavorCache *cache, uint64_t stamp, uint64_t index,
                         uint64_t entry)
{
    *mtt_slot(cache, stamp, index) = (CachedPage) { stamp, index, entry };
}
