/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hash tables, so that no collision ever hides a missing SYNC_TPT. */
#include "qemu/osdep.h"
#include "qemu/xxhash.h"
#include "cache.h"

/* A guest must not use up the host's memory, so a full table starts afresh. */
enum {
    MAX_KEYS = 1 << 17,
    MAX_PAGES = 1 << 18,
};

static guint cached_page_hash(gconstpointer opaque)
{
    const TavorCachedPage *page = opaque;

    return qemu_xxhash4(page->address, page->tag);
}

static gboolean cached_pages_equal(gconstpointer one, gconstpointer other)
{
    const TavorCachedPage *a = one, *b = other;

    return a->address == b->address && a->tag == b->tag;
}

void tavor_cache_init(TavorCache *cache)
{
    cache->keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    cache->pages = g_hash_table_new_full(cached_page_hash, cached_pages_equal,
                                         g_free, NULL);
}

void tavor_cache_destroy(TavorCache *cache)
{
    g_hash_table_destroy(cache->keys);
    g_hash_table_destroy(cache->pages);
}

void tavor_cache_empty(TavorCache *cache)
{
    g_hash_table_remove_all(cache->keys);
    g_hash_table_remove_all(cache->pages);
}

const TavorCachedKey *tavor_cache_find_key(TavorCache *cache, uint32_t key,
                                           uint64_t since)
{
    const TavorCachedKey *found = g_hash_table_lookup(cache->keys,
                                                      GUINT_TO_POINTER(key));

    return found && found->stamp > since ? found : NULL;
}

const TavorCachedPage *tavor_cache_find_page(TavorCache *cache,
                                             const TavorCachedPage *name,
                                             uint64_t since)
{
    const TavorCachedPage *found = g_hash_table_lookup(cache->pages, name);

    return found && found->stamp > since ? found : NULL;
}

void tavor_cache_add_key(TavorCache *cache, TavorCachedKey *key)
{
    if (g_hash_table_size(cache->keys) >= MAX_KEYS) {
        tavor_cache_empty(cache);
    }
    key->stamp = tavor_cache_next_stamp(cache);
    g_hash_table_insert(cache->keys,
                        GUINT_TO_POINTER(tavor_get(key->mpt, MPT_KEY)),
                        g_memdup2(key, sizeof(*key)));
}

void tavor_cache_add_page(TavorCache *cache, TavorCachedPage *page)
{
    if (g_hash_table_size(cache->pages) >= MAX_PAGES) {
        g_hash_table_remove_all(cache->pages);
    }
    page->stamp = tavor_cache_next_stamp(cache);
    g_hash_table_add(cache->pages, g_memdup2(page, sizeof(*page)));
}
