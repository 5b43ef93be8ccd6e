// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Keys of fast regions
 *
 * A consumer makes each registration's key by changing the low byte. On a mem-free
 * card that byte is not part of the MPT index, so any such key will do.
 *
 * On the other cards it is, and 256 entries for each region would leave room for
 * only 500 regions. But consumers add one to the key, either before they map pages
 * or after. So a region has an aligned pair of entries over one run of translations.
 * Mapping sets the key to the even one, under new upper bits, and a registration
 * uses whichever of the two its key names.
 */

#include <linux/tavor/wqe.h>

#include "hmc/fast_region.h"

static u32 tavor_key_to_word(const struct tavor_hmc *hmc, u32 key)
{
	return ror32(key, hmc->ops->key_rotation);
}

static u32 tavor_key_to_index(const struct tavor_hmc *hmc, u32 key)
{
	return tavor_number_index(hmc, TAVOR_ID_MPT, tavor_key_to_word(hmc, key));
}

/* The first MPT index of the fast region that @key would belong to */
u32 tavor_fast_key_owner(const struct tavor_hmc *hmc, u32 key)
{
	return round_down(tavor_key_to_index(hmc, key), hmc->ops->fast_region_entries);
}

/* Returns -EOPNOTSUPP if the host cannot store to both the MPT and the MTT. */
int tavor_fast_regions_enable(struct tavor_hmc *hmc)
{
	return hmc->ops->expose_mpt ? hmc->ops->expose_mpt(hmc) : 0;
}

/* The card must have forgotten the region: every entry invalid, and then a SYNC_TPT. */
void tavor_fast_region_free(struct tavor_hmc *hmc, struct tavor_region *region)
{
	u32 i;

	for (i = 0; i < hmc->ops->fast_region_entries; i++)
		tavor_number_free(hmc, TAVOR_ID_MPT, region->number + i);
	tavor_mtt_free(hmc, &region->run);
}

/* Firmware fills in the part of an entry that the host never stores to. */
static int tavor_fast_region_install(struct tavor_hmc *hmc, const struct tavor_region *region,
				     u32 pdn)
{
	struct tavor_region_attr attr = { .pdn = pdn, .page_shift = TAVOR_MIN_PAGE_SHIFT };
	u32 first = tavor_number_index(hmc, TAVOR_ID_MPT, region->number), i;
	struct tavor_region entry = *region;
	int err;

	for (i = 0; i < hmc->ops->fast_region_entries; i++, entry.number++, entry.mpt_key++) {
		err = tavor_region_enable(hmc, &entry, &attr);
		if (err) {
			while (i--)
				tavor_cmd_hw2sw_mpt(hmc->fw, first + i);
			return err;
		}
	}
	while (i--)
		hmc->ops->invalidate_mpt(hmc, first + i);
	return 0;
}

/* The new region counts as just invalidated: a SYNC_TPT must come before its first use. */
int tavor_fast_region_create(struct tavor_hmc *hmc, struct tavor_region *region, u32 pdn,
			     u32 pages)
{
	int err;

	err = tavor_mtt_alloc(hmc, &region->run, pages);
	if (err)
		return err;
	if (hmc->ops->fast_region_entries > 1)
		err = tavor_key_pair_alloc(hmc, &region->number);
	else
		err = tavor_number_alloc(hmc, TAVOR_ID_MPT, &region->number);
	if (err) {
		tavor_mtt_free(hmc, &region->run);
		return err;
	}

	hmc->ops->make_key(hmc, region);
	err = tavor_fast_region_install(hmc, region, pdn);
	if (err)
		tavor_fast_region_free(hmc, region);
	return err;
}

/* The key for a region's new pages, given the one that the consumer has now */
u32 tavor_fast_region_next_key(const struct tavor_hmc *hmc, struct tavor_region *region, u32 key)
{
	if (hmc->ops->fast_region_entries == 1)
		return key;

	do {
		region->key += tavor_hmc_entries(hmc, TAVOR_TABLE_MPT);
	} while (region->key == TAVOR_KEY_END_OF_LIST);
	return region->key;
}

/* Makes @key work. A SYNC_TPT must have ended since the region was last invalidated. */
void tavor_fast_region_store(struct tavor_hmc *hmc, const struct tavor_region *region, u32 key,
			     const struct tavor_region_attr *attr, const u64 *pages, u32 count)
{
	struct tavor_mpt_params params = {
		.start = attr->start,
		.length = attr->length,
		.key = tavor_key_to_word(hmc, key),
		.access = attr->access,
		.page_shift = attr->page_shift,
	};
	struct tavor_mpt_entry entry;

	if (tavor_failed(hmc->fw))
		return;

	tavor_encode_mpt(&entry, &params);
	hmc->ops->write_mtt(hmc, tavor_mtt_address(hmc, &region->run), pages, count);
	hmc->ops->store_mpt(hmc, tavor_key_to_index(hmc, key), &entry);
}

/* The key is dead only after the next SYNC_TPT. */
void tavor_fast_region_invalidate(struct tavor_hmc *hmc, u32 key)
{
	if (!tavor_failed(hmc->fw))
		hmc->ops->invalidate_mpt(hmc, tavor_key_to_index(hmc, key));
}
