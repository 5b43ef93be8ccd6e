/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The translation cache. Each entry has a stamp, from a counter that only
 * grows, so a caller can disregard all that was loaded before some event.
 */
#ifndef HW_TAVOR_CORE_CACHE_H
#define HW_TAVOR_CORE_CACHE_H

#include "formats.h"

typedef struct TavorCache {
    uint64_t last_stamp;
    uint64_t synced;            /* when the latest finished SYNC_TPT began */
    GHashTable *keys, *pages;
} TavorCache;

typedef struct TavorCachedKey {
    uint8_t mpt[MPT_SIZE];
    uint64_t stamp;
} TavorCachedKey;

typedef struct TavorCachedPage {
    /* These two name the page: an MTT address, and a key's stamp or 0. */
    uint64_t address, tag;
    uint64_t entry, stamp;
    uint64_t loader;            /* the stamp of the key that brought it in */
} TavorCachedPage;

static inline uint64_t tavor_cache_next_stamp(TavorCache *cache)
{
    return ++cache->last_stamp;
}

void tavor_cache_init(TavorCache *cache);
void tavor_cache_destroy(TavorCache *cache);
void tavor_cache_empty(TavorCache *cache);
/*
 * These find only what was added after the stamp @since. The result is valid
 * until the cache next changes.
 */
const TavorCachedKey *tavor_cache_find_key(TavorCache *cache, uint32_t key,
                                           uint64_t since);
const TavorCachedPage *tavor_cache_find_page(TavorCache *cache,
                                             const TavorCachedPage *name,
                                             uint64_t since);
/* These give the entry its stamp, and keep a copy. */
void tavor_cache_add_key(TavorCache *cache, TavorCachedKey *key);
void tavor_cache_add_page(TavorCache *cache, TavorCachedPage *page);

#endif
