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

/* The entries that stay mapped, from before INIT_HCA. Firmware never touches the UAR scratch. */
static u32 tavor_icm_permanent_entries(const struct tavor_hmc *hmc, enum tavor_table_id id)
{
	const struct tavor_table *table = tavor_hmc_table(hmc, id);

	switch (id) {
	case TAVOR_TABLE_EQ:
	case TAVOR_TABLE_MCG:
		return table->count;
	case TAVOR_TABLE_UAR:
	case TAVOR_TABLE_UAR_CONTEXT:
		return 0;
	default:
		return table->reserved;
	}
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
	if (err) {
		kfree(icm);
		return err;
	}

	hmc->priv = icm;
	icm->hmc = hmc;
	mutex_init(&icm->lock);
	tavor_icm_chunks_init(icm);
	tavor_icm_records_init(icm);
	for (id = 0; !err && id < TAVOR_NUM_TABLES; id++)
		err = tavor_icm_map(hmc, id, 0, tavor_icm_permanent_entries(hmc, id));
	if (err)
		tavor_icm_hmc_cleanup(hmc);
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

	/* The upper bits move up to make room, since their lowest tell this key from the last. */
	if (tavor_icm_has_sinai_keys(hmc->fw, hmc->plan.tables))
		word = (word & ~below) << 1 | (word & below) |
		       (word & TAVOR_SINAI_KEY_ORIGINAL ? TAVOR_SINAI_KEY_COPY : 0);
	region->mpt_key = word;
	region->key = rol32(word, TAVOR_KEY_ROTATION);
}

const struct tavor_hmc_ops tavor_icm_hmc_ops = {
	.init = tavor_icm_hmc_init,
	.cleanup = tavor_icm_hmc_cleanup,
	.map = tavor_icm_map,
	.unmap = tavor_icm_unmap,
	.write_mtt = tavor_icm_write_mtt,
	.make_key = tavor_icm_make_key,
	/* The only drivers to have used this family's MTT did so. */
	.aligned_runs = true,
	.rotation_bytes = TAVOR_ICM_CHUNK_SIZE,
};
