// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tables in host memory: which entries need memory behind them, and when. */

#include "hmc/icm/icm.h"
#include "hmc/region.h"

/* A QP has entries in these tables. */
static const enum tavor_table_id tavor_icm_qp_tables[] = {
	TAVOR_TABLE_QP, TAVOR_TABLE_EXTENDED_QP, TAVOR_TABLE_RDB,
};

static u32 tavor_icm_entries_per_qp(const struct tavor_hmc *hmc, enum tavor_table_id id)
{
	return id == TAVOR_TABLE_RDB ? hmc->plan.rdb_per_qp : 1;
}

static void tavor_icm_put_qps(struct tavor_hmc *hmc, u32 first, u32 count, int tables)
{
	while (tables--) {
		enum tavor_table_id id = tavor_icm_qp_tables[tables];
		u32 each = tavor_icm_entries_per_qp(hmc, id);

		tavor_icm_entries_put(hmc->priv, id, first * each, count * each);
	}
}

static int tavor_icm_get_qps(struct tavor_hmc *hmc, u32 first, u32 count)
{
	int i, err;

	for (i = 0; i < ARRAY_SIZE(tavor_icm_qp_tables); i++) {
		enum tavor_table_id id = tavor_icm_qp_tables[i];
		u32 each = tavor_icm_entries_per_qp(hmc, id);

		err = tavor_icm_entries_get(hmc->priv, id, first * each, count * each);
		if (err) {
			tavor_icm_put_qps(hmc, first, count, i);
			return err;
		}
	}
	return 0;
}

static int tavor_icm_map(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count)
{
	if (id == TAVOR_TABLE_QP)
		return tavor_icm_get_qps(hmc, first, count);
	return tavor_icm_entries_get(hmc->priv, id, first, count);
}

static void tavor_icm_unmap(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count)
{
	if (id == TAVOR_TABLE_QP)
		tavor_icm_put_qps(hmc, first, count, ARRAY_SIZE(tavor_icm_qp_tables));
	else
		tavor_icm_entries_put(hmc->priv, id, first, count);
}

/* The entries that stay mapped, from before INIT_HCA. */
static u32 tavor_icm_permanent_entries(const struct tavor_hmc *hmc, enum tavor_table_id id)
{
	const struct tavor_table *table = tavor_hmc_table(hmc, id);

	switch (id) {
	case TAVOR_TABLE_EQ:
	case TAVOR_TABLE_MCG:
		return table->count;
	case TAVOR_TABLE_EXTENDED_QP:
		return tavor_hmc_table(hmc, TAVOR_TABLE_QP)->reserved;
	case TAVOR_TABLE_RDB:
	case TAVOR_TABLE_UAR:
	case TAVOR_TABLE_UAR_CONTEXT:
		return 0;
	default:
		return table->reserved;
	}
}

static void tavor_icm_set_max_host_pages(struct tavor_hmc *hmc)
{
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++)
		hmc->max_host_pages[id] = DIV_ROUND_UP_ULL(tavor_table_size(&hmc->plan.tables[id]),
							   TAVOR_ICM_PAGE_SIZE);
	/* Firmware never touches the UAR scratch. */
	hmc->max_host_pages[TAVOR_TABLE_UAR] = 0;
}

static void tavor_icm_hmc_cleanup(struct tavor_hmc *hmc)
{
	struct tavor_icm_hmc *icm = hmc->priv;

	tavor_icm_records_cleanup(icm);
	tavor_icm_chunks_cleanup(icm);
	tavor_icm_close(hmc->fw);
	kfree(icm);
}

static int tavor_icm_hmc_init(struct tavor_hmc *hmc, const struct tavor_request *request)
{
	struct tavor_icm_hmc *icm = kzalloc_obj(*icm);
	int id, err;

	if (!icm)
		return -ENOMEM;
	err = tavor_plan_fit(hmc->fw, request, &hmc->plan, tavor_icm_plan_make,
			     hmc->fw->caps.icm_size, "table addresses") ?:
	      tavor_icm_open(hmc->fw, tavor_icm_plan_size(&hmc->plan));
	if (err)
		goto err_free;

	tavor_icm_set_max_host_pages(hmc);
	hmc->priv = icm;
	icm->hmc = hmc;
	mutex_init(&icm->lock);
	err = tavor_icm_chunks_init(icm);
	if (err)
		goto err_close;
	err = tavor_icm_records_init(icm);
	if (err)
		goto err_chunks;

	for (id = 0; !err && id < TAVOR_NUM_TABLES; id++)
		err = tavor_icm_entries_get(icm, id, 0, tavor_icm_permanent_entries(hmc, id));
	if (err)
		tavor_icm_hmc_cleanup(hmc);
	return err;

err_chunks:
	tavor_icm_chunks_cleanup(icm);
err_close:
	tavor_icm_close(hmc->fw);
err_free:
	kfree(icm);
	return err;
}

static int tavor_icm_write_mtt(struct tavor_hmc *hmc, u64 address, const u64 *pages, u32 count)
{
	u64 offset = address - tavor_hmc_table(hmc, TAVOR_TABLE_MTT)->base;

	while (count) {
		u32 i, room;
		__be64 *entries = tavor_icm_table_at(hmc->priv, TAVOR_TABLE_MTT, offset, &room);
		u32 fitting = min(count, room / TAVOR_MTT_ENTRY_SIZE);

		for (i = 0; i < fitting; i++)
			entries[i] = cpu_to_be64(pages[i] | TAVOR_MTT_PRESENT);
		pages += fitting;
		count -= fitting;
		offset += room;
	}
	return 0;
}

static void tavor_icm_make_key(struct tavor_hmc *hmc, struct tavor_region *region)
{
	u32 word = region->number, below = TAVOR_SINAI_KEY_COPY - 1;

	/* The bits above the copy move up: the lowest of them differ from the last key's. */
	if (tavor_icm_has_sinai_keys(hmc->fw, hmc->plan.tables))
		word = (word & ~below) << 1 | (word & below) |
		       (word & TAVOR_SINAI_KEY_ORIGINAL ? TAVOR_SINAI_KEY_COPY : 0);
	region->mpt_key = word;
	region->key = rol32(word, TAVOR_KEY_ROTATION);
}

static struct tavor_mpt_entry *tavor_icm_mpt_entry(struct tavor_hmc *hmc, u32 index)
{
	u64 offset = (u64)index * tavor_hmc_table(hmc, TAVOR_TABLE_MPT)->entry_size;
	u32 room;

	return tavor_icm_table_at(hmc->priv, TAVOR_TABLE_MPT, offset, &room);
}

static void tavor_icm_store_mpt(struct tavor_hmc *hmc, u32 index,
				const struct tavor_mpt_entry *entry)
{
	struct tavor_mpt_entry *target = tavor_icm_mpt_entry(hmc, index);

	target->page_shift = entry->page_shift;
	target->key = entry->key;
	target->start = entry->start;
	target->length = entry->length;
	target->local_key = entry->key;
	/* The card may read the entry at any time, and its translations once it is valid. */
	dma_wmb();
	WRITE_ONCE(target->flags, entry->flags);
	/* A WQE that uses the key can be fetched without a doorbell. */
	dma_wmb();
}

static void tavor_icm_invalidate_mpt(struct tavor_hmc *hmc, u32 index)
{
	WRITE_ONCE(*(u8 *)tavor_icm_mpt_entry(hmc, index), TAVOR_MPT_INVALID);
	/* Another CPU may send the SYNC_TPT. */
	wmb();
}

const struct tavor_hmc_ops tavor_icm_hmc_ops = {
	.init = tavor_icm_hmc_init,
	.cleanup = tavor_icm_hmc_cleanup,
	.map = tavor_icm_map,
	.unmap = tavor_icm_unmap,
	.write_mtt = tavor_icm_write_mtt,
	.make_key = tavor_icm_make_key,
	.key_rotation = TAVOR_KEY_ROTATION,
	.fast_region_entries = 1,
	.store_mpt = tavor_icm_store_mpt,
	.invalidate_mpt = tavor_icm_invalidate_mpt,
	/* ib_mthca aligns each run, and no other driver has used this family's MTT. */
	.aligned_runs = true,
	.chunk_size = TAVOR_ICM_CHUNK_SIZE,
};
