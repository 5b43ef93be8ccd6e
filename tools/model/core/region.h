/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to host memory through the keys of regions and windows. */
#ifndef HW_TAVOR_CORE_REGION_H
#define HW_TAVOR_CORE_REGION_H

#include "formats.h"
#include "referee.h"

typedef struct TavorAccess {
    uint32_t key, pd;
    TavorRight right;
    uint64_t address;
} TavorAccess;

bool tavor_region_allows(Tavor *t, const TavorAccess *access, uint64_t size);
bool tavor_region_copy(Tavor *t, const TavorAccess *access, void *buf,
                       size_t size, bool write);
bool tavor_region_bind(Tavor *t, uint32_t pd, const uint8_t *wqe);
uint64_t tavor_region_mtt_entries(const uint8_t *mpt);
void tavor_region_free(void *region);

#endif
