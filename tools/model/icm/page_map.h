/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An address space of the card's, and the host's pages that back it. */
#ifndef HW_TAVOR_ICM_PAGE_MAP_H
#define HW_TAVOR_ICM_PAGE_MAP_H

#include "../core/tavor.h"

enum { ICM_PAGE = 4 * KiB };

/* All zeros is an empty map. Sizes are in bytes, and are never 0. */
typedef struct TavorPageMap {
    IntervalTreeRoot pieces;
    unsigned piece_count;
    uint64_t pages;
} TavorPageMap;

/* A map is limited, so that a guest cannot use up the host's memory. */
bool tavor_map_is_full(const TavorPageMap *map);
/* These take whole pages. A new page replaces an old one. */
void tavor_map_add(TavorPageMap *map, uint64_t address, uint64_t size,
                   uint64_t bus_address);
void tavor_map_remove(TavorPageMap *map, uint64_t address, uint64_t size);
void tavor_map_clear(TavorPageMap *map);
uint64_t tavor_map_count_bytes(const TavorPageMap *map, uint64_t address,
                               uint64_t size);
/* Moves @address up to a mapped one. False if there is none. */
bool tavor_map_find_next(const TavorPageMap *map, uint64_t *address);
/* False if a part is not mapped, or its DMA fails. */
bool tavor_map_copy(Tavor *t, const TavorPageMap *map, uint64_t address,
                    void *buf, size_t size, bool write);

#endif
