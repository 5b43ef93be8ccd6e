/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Regions that the host points at new pages by itself, with no command. */
#ifndef _TAVOR_HMC_FAST_REGION_H
#define _TAVOR_HMC_FAST_REGION_H

#include "hmc/region.h"

/* The bits of a key that a consumer may change */
#define TAVOR_KEY_CONSUMER_BITS	GENMASK(7, 0)

int tavor_fast_regions_enable(struct tavor_hmc *hmc);
int tavor_fast_region_create(struct tavor_hmc *hmc, struct tavor_region *region, u32 pdn,
			     u32 pages);
void tavor_fast_region_free(struct tavor_hmc *hmc, struct tavor_region *region);

/* None of the rest sleeps. */
u32 tavor_fast_key_owner(const struct tavor_hmc *hmc, u32 key);
u32 tavor_fast_region_next_key(const struct tavor_hmc *hmc, struct tavor_region *region, u32 key);
void tavor_fast_region_store(struct tavor_hmc *hmc, const struct tavor_region *region, u32 key,
			     const struct tavor_region_attr *attr, const u64 *pages, u32 count);
void tavor_fast_region_invalidate(struct tavor_hmc *hmc, u32 key);

#endif
