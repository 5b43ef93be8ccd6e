/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to host memory through the keys of regions and windows. */
#ifndef HW_TAVOR_CORE_REGION_H
#define HW_TAVOR_CORE_REGION_H

#include "formats.h"
#include "table.h"

typedef struct TavorAccess {
    uint32_t key, pd;
    TavorRight right;
    uint64_t address;
} TavorAccess;

/* translation.c */
bool tavor_region_allows(Tavor *t, const TavorAccess *access, uint64_t size);
bool tavor_region_copy(Tavor *t, const TavorAccess *access, void *buf,
                       size_t size, bool write);

/* window.c */
bool tavor_region_bind(Tavor *t, uint32_t pd, const uint8_t *wqe);

/* region.c */
uint64_t tavor_region_mtt_entries(const uint8_t *mpt);
void tavor_region_free(void *region);

/* fast_region.c */
/* Sees a store of up to 8 bytes to context memory, before it is made. */
void tavor_regions_watch_store(Tavor *t, uint64_t offset, const uint8_t *bytes,
                               unsigned size);
/* Finds the regions that software has taken back without a command. */
void tavor_regions_settle_all(Tavor *t);
/* Deletes the object if it is such a region, and returns whether it was. */
bool tavor_region_forget_if_retired(const TavorObject *object);
/* Frees a range of their MTT entries, up to the first that is still in use. */
void tavor_regions_vacate_mtt(Tavor *t, uint64_t first, uint64_t last);

#endif
