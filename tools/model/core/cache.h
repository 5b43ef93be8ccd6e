/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The translation cache. Nothing is ever removed from it: each MPT entry has a
 * stamp, from a counter that only grows, and old stamps stop being valid. An
 * MTT entry is valid only with the stamp of the MPT entry that led to it.
 */
#ifndef HW_TAVOR_CORE_CACHE_H
#define HW_TAVOR_CORE_CACHE_H

#include "formats.h"

typedef struct TavorCache TavorCache;

/* An MPT entry as an access sees it. */
typedef struct TavorTranslation {
    uint8_t mpt[MPT_SIZE];
    uint64_t stamp;             /* 0 if it is not in the cache */
} TavorTranslation;

TavorCache *tavor_cache_new(void);
/* Returns a stamp above all earlier ones. */
uint64_t tavor_cache_next_stamp(TavorCache *cache);
void tavor_cache_drop_all(TavorCache *cache);
/* Finds only an entry that was added after the stamp @since. */
bool tavor_cache_find_mpt(TavorCache *cache, uint32_t key, uint64_t since,
                          TavorTranslation *translation);
void tavor_cache_add_mpt(TavorCache *cache, TavorTranslation *translation);
/* Returns 0 for an entry that is not there. */
uint64_t tavor_cache_find_mtt(TavorCache *cache, uint64_t stamp,
                              uint64_t index);
void tavor_cache_add_mtt(TavorCache *cache, uint64_t stamp, uint64_t index,
                         uint64_t entry);

#endif
