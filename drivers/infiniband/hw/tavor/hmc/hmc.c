// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sets the tables up, hands them to firmware, and allocates their entries. */

#include <linux/random.h>
#include <linux/tavor/wqe.h>
#include <trace/events/tavor.h>

#include "fw/uar.h"
#include "hmc/eqs.h"
#include "hmc/hmc.h"
#include "hmc/mcg.h"

/* A PD has no table entry, so this limit is only the size of the driver's bitmap. */
#define MAX_PDS		32768U
/* On the wire, this number means all members of a group. */
#define MULTICAST_QPN	TAVOR_NUMBER

static const char *const tavor_table_names[TAVOR_NUM_TABLES] = {
	[TAVOR_TABLE_QP]		= "qp",
	[TAVOR_TABLE_EXTENDED_QP]	= "extended_qp",
	[TAVOR_TABLE_RDB]		= "rdb",
	[TAVOR_TABLE_SRQ]		= "srq",
	[TAVOR_TABLE_CQ]		= "cq",
	[TAVOR_TABLE_EQ]		= "eq",
	[TAVOR_TABLE_MPT]		= "mpt",
	[TAVOR_TABLE_MCG]		= "mcg",
	[TAVOR_TABLE_AV]		= "av",
	[TAVOR_TABLE_UAR]		= "uar_scratch",
	[TAVOR_TABLE_MTT]		= "mtt",
	[TAVOR_TABLE_UAR_CONTEXT]	= "uar_context",
};

#define NO_TABLE	TAVOR_NUM_TABLES

static const struct {
	const char *name;
	enum tavor_table_id table;
} tavor_id_kinds[TAVOR_NUM_ID_KINDS] = {
	[TAVOR_ID_QP]	= { "qp", TAVOR_TABLE_QP },
	[TAVOR_ID_SRQ]	= { "srq", TAVOR_TABLE_SRQ },
	[TAVOR_ID_CQ]	= { "cq", TAVOR_TABLE_CQ },
	[TAVOR_ID_MPT]	= { "key", TAVOR_TABLE_MPT },
	[TAVOR_ID_PD]	= { "pd", NO_TABLE },
	[TAVOR_ID_AV]	= { "av", TAVOR_TABLE_AV },
	[TAVOR_ID_MCG]	= { "mcg", TAVOR_TABLE_MCG },
};

const char *tavor_table_name(enum tavor_table_id id)
{
	return tavor_table_names[id];
}

static int tavor_init_id_kind(struct tavor_hmc *hmc, enum tavor_id_kind kind)
{
	const struct tavor_table *tables = hmc->plan.tables, *table;
	const struct tavor_limit *pds = &hmc->fw->caps.pd;
	struct tavor_ids *ids = &hmc->ids[kind];

	switch (kind) {
	case TAVOR_ID_QP:
		table = &tables[TAVOR_TABLE_QP];
		return tavor_ids_init(ids, table->count, table->reserved, TAVOR_NUMBER_BITS,
				      MULTICAST_QPN);
	case TAVOR_ID_SRQ:
		/* Its context has no room for the upper bits of a number. */
		table = &tables[TAVOR_TABLE_SRQ];
		return tavor_ids_init(ids, table->count, table->reserved, 0, 0);
	case TAVOR_ID_CQ:
		table = &tables[TAVOR_TABLE_CQ];
		return tavor_ids_init(ids, table->count, table->reserved, TAVOR_NUMBER_BITS, 0);
	case TAVOR_ID_MPT:
		/* Firmware takes key 0x100, and some versions key 1, to end a scatter list. */
		table = &tables[TAVOR_TABLE_MPT];
		return tavor_ids_init(ids, table->count, max(table->reserved, 2U),
				      BITS_PER_TYPE(u32), TAVOR_KEY_END_OF_LIST);
	case TAVOR_ID_PD:
		return tavor_ids_init(ids, min(pds->max, MAX_PDS), pds->reserved, 0, 0);
	case TAVOR_ID_AV:
		return tavor_ids_init(ids, tables[TAVOR_TABLE_AV].count, 0, 0, 0);
	default:
		return tavor_ids_init(ids, tables[TAVOR_TABLE_MCG].count, tavor_mcg_hashed(hmc),
				      0, 0);
	}
}

static void tavor_cleanup_ids(struct tavor_hmc *hmc, int kinds)
{
	while (kinds--)
		tavor_ids_cleanup(&hmc->ids[kinds]);
}

static void tavor_keep_ids_together(struct tavor_hmc *hmc, enum tavor_id_kind kind)
{
	u32 entry_size = tavor_hmc_table(hmc, tavor_id_kinds[kind].table)->entry_size;

	if (hmc->ops->chunk_size)
		hmc->ids[kind].step = hmc->ops->chunk_size / entry_size;
}

static int tavor_init_ids(struct tavor_hmc *hmc)
{
	int kind, err;

	for (kind = 0; kind < TAVOR_NUM_ID_KINDS; kind++) {
		err = tavor_init_id_kind(hmc, kind);
		if (err) {
			tavor_cleanup_ids(hmc, kind);
			return err;
		}
	}
	tavor_keep_ids_together(hmc, TAVOR_ID_QP);
	tavor_keep_ids_together(hmc, TAVOR_ID_CQ);
	tavor_keep_ids_together(hmc, TAVOR_ID_MPT);
	tavor_ids_continue(&hmc->ids[TAVOR_ID_QP], hmc->qp_generation);
	hmc->ids[TAVOR_ID_MPT].random = true;
	return 0;
}

/* Once for each card. A peer may also hold QP numbers from before this host's reboot. */
void tavor_hmc_prepare(struct tavor_hmc *hmc)
{
	hmc->qp_generation = get_random_u8();
}

int tavor_hmc_init(struct tavor_hmc *hmc, struct tavor_fw *fw, const struct tavor_hmc_ops *ops,
		   const struct tavor_request *request)
{
	const struct tavor_table *mtt = tavor_hmc_table(hmc, TAVOR_TABLE_MTT);
	int err;

	memset_startat(hmc, 0, fw);
	hmc->fw = fw;
	hmc->ops = ops;
	tavor_mcg_init(hmc);

	err = ops->init(hmc, request);
	if (err)
		return err;
	err = tavor_init_ids(hmc);
	if (err)
		goto err_tables;
	err = tavor_pool_init(&hmc->pool, mtt->reserved, mtt->count - mtt->reserved);
	if (err)
		goto err_ids;
	hmc->pool.aligned = ops->aligned_runs;
	err = tavor_number_alloc(hmc, TAVOR_ID_PD, &hmc->pdn);
	if (err)
		goto err_pool;
	return 0;

err_pool:
	tavor_pool_cleanup(&hmc->pool);
err_ids:
	tavor_cleanup_ids(hmc, TAVOR_NUM_ID_KINDS);
err_tables:
	ops->cleanup(hmc);
	return err;
}

void tavor_hmc_cleanup(struct tavor_hmc *hmc)
{
	hmc->qp_generation = tavor_ids_next_generation(&hmc->ids[TAVOR_ID_QP]);
	tavor_mcg_cleanup(hmc);
	tavor_number_free(hmc, TAVOR_ID_PD, hmc->pdn);
	tavor_pool_cleanup(&hmc->pool);
	tavor_cleanup_ids(hmc, TAVOR_NUM_ID_KINDS);
	hmc->ops->cleanup(hmc);
}

int tavor_hmc_enable(struct tavor_hmc *hmc)
{
	struct tavor_init_hca_params params = {
		.tables = hmc->plan.tables,
		.mcg_hashed = tavor_mcg_hashed(hmc),
		.ee_base = hmc->plan.ee_base,
	};

	return tavor_cmd_init_hca(hmc->fw, &params);
}

void tavor_hmc_disable(struct tavor_hmc *hmc)
{
	tavor_cmd_close_hca(hmc->fw);
}

/* Entries of a table that are taken, reserved ones included */
u32 tavor_hmc_used(struct tavor_hmc *hmc, enum tavor_table_id id)
{
	u32 reserved = tavor_hmc_table(hmc, id)->reserved;
	u32 qps = tavor_ids_used(&hmc->ids[TAVOR_ID_QP]);
	struct tavor_pool_stats stats;

	switch (id) {
	case TAVOR_TABLE_QP:
	case TAVOR_TABLE_EXTENDED_QP:
		return qps;
	case TAVOR_TABLE_RDB:
		return qps * hmc->plan.rdb_per_qp;
	case TAVOR_TABLE_SRQ:
		return tavor_ids_used(&hmc->ids[TAVOR_ID_SRQ]);
	case TAVOR_TABLE_CQ:
		return tavor_ids_used(&hmc->ids[TAVOR_ID_CQ]);
	case TAVOR_TABLE_EQ:
		return reserved + bitmap_weight(hmc->eqs.numbers, TAVOR_MAX_EQS);
	case TAVOR_TABLE_MPT:
		return tavor_ids_used(&hmc->ids[TAVOR_ID_MPT]);
	case TAVOR_TABLE_MCG:
		return reserved + READ_ONCE(hmc->groups.count);
	case TAVOR_TABLE_AV:
		return tavor_ids_used(&hmc->ids[TAVOR_ID_AV]);
	case TAVOR_TABLE_UAR:
		return tavor_uars_used(hmc->fw);
	case TAVOR_TABLE_UAR_CONTEXT:
		return min(tavor_uars_used(hmc->fw), tavor_hmc_entries(hmc, id));
	default:
		tavor_pool_read_stats(&hmc->pool, &stats);
		return reserved + stats.used;
	}
}

/* The host memory behind a table, in pages of 4 KiB */
u32 tavor_hmc_host_pages(struct tavor_hmc *hmc, enum tavor_table_id id)
{
	return id == TAVOR_FIRMWARE_PAGES ? hmc->fw->host_pages : atomic_read(&hmc->host_pages[id]);
}

u32 tavor_hmc_max_host_pages(struct tavor_hmc *hmc, enum tavor_table_id id)
{
	return id == TAVOR_FIRMWARE_PAGES ? hmc->fw->host_pages : hmc->max_host_pages[id];
}

void tavor_hmc_read_mtt_stats(struct tavor_hmc *hmc, struct tavor_pool_stats *stats)
{
	tavor_pool_read_stats(&hmc->pool, stats);
}

void tavor_hmc_read_capacity(struct tavor_hmc *hmc, struct tavor_hmc_capacity *capacity)
{
	struct tavor_pool_stats mtt;

	tavor_pool_read_stats(&hmc->pool, &mtt);
	/* The lower half of the table begins with firmware's entries. */
	if (hmc->pool.aligned)
		mtt.largest_free = min(mtt.largest_free,
				       tavor_hmc_entries(hmc, TAVOR_TABLE_MTT) / 2);
	*capacity = (struct tavor_hmc_capacity) {
		.region_pages = (u64)mtt.largest_free * tavor_pages_per_segment(hmc),
		.regions = min(tavor_ids_available(&hmc->ids[TAVOR_ID_MPT]),
			       hmc->pool.size - mtt.used),
		.qps = min(tavor_ids_available(&hmc->ids[TAVOR_ID_QP]), tavor_eqs_max_qps(hmc)),
		.cqs = tavor_ids_available(&hmc->ids[TAVOR_ID_CQ]),
		.srqs = tavor_ids_available(&hmc->ids[TAVOR_ID_SRQ]),
		.pds = tavor_ids_available(&hmc->ids[TAVOR_ID_PD]),
		/* Without a table, address vectors are in host memory and have no limit. */
		.avs = tavor_ids_available(&hmc->ids[TAVOR_ID_AV]) ?: TAVOR_DEFAULT_AVS,
		.groups = tavor_mcg_max_groups(hmc),
		.rdb_per_qp = hmc->plan.rdb_per_qp,
	};
}

/* The address of the first of this QP's entries in the RDB table */
u64 tavor_hmc_rdb_address(const struct tavor_hmc *hmc, u32 qpn)
{
	u32 first = tavor_number_index(hmc, TAVOR_ID_QP, qpn) * hmc->plan.rdb_per_qp;

	return tavor_table_address(tavor_hmc_table(hmc, TAVOR_TABLE_RDB), first);
}

/*
 * Backs the entries of a number or of an MTT run before the card is told of them.
 * A QP's entry stands for its extended context and RDB entries too. The other
 * entries, such as those of EQs and multicast groups, are &tavor_hmc_ops.init's.
 */
int tavor_hmc_map(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count)
{
	return hmc->ops->map && id != NO_TABLE ? hmc->ops->map(hmc, id, first, count) : 0;
}

void tavor_hmc_unmap(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count)
{
	if (hmc->ops->unmap && id != NO_TABLE)
		hmc->ops->unmap(hmc, id, first, count);
}

/* Allocates an object's number, with the table entry behind it. May sleep. */
int tavor_number_alloc(struct tavor_hmc *hmc, enum tavor_id_kind kind, u32 *number)
{
	const char *name = tavor_id_kinds[kind].name;
	int err;

	err = tavor_id_alloc(&hmc->ids[kind], number);
	if (!err) {
		err = tavor_hmc_map(hmc, tavor_id_kinds[kind].table,
				    tavor_number_index(hmc, kind, *number), 1);
		if (err)
			tavor_id_free(&hmc->ids[kind], *number);
	}

	if (err)
		dev_dbg(hmc->fw->dev, "no %s can be allocated: %u of %u are in use\n", name,
			tavor_ids_used(&hmc->ids[kind]), hmc->ids[kind].count);
	trace_tavor_hmc_alloc(hmc->fw->dev, name, err ? 0 : *number, 1, err);
	return err;
}

/* Like tavor_number_alloc(), for two keys that differ in bit 0. The MPT must not be paged. */
int tavor_key_pair_alloc(struct tavor_hmc *hmc, u32 *number)
{
	int err = tavor_id_alloc_pair(&hmc->ids[TAVOR_ID_MPT], number);

	if (err)
		dev_dbg(hmc->fw->dev, "no two adjacent keys are free\n");
	trace_tavor_hmc_alloc(hmc->fw->dev, tavor_id_kinds[TAVOR_ID_MPT].name, err ? 0 : *number, 2,
			      err);
	return err;
}

void tavor_number_free(struct tavor_hmc *hmc, enum tavor_id_kind kind, u32 number)
{
	trace_tavor_hmc_free(hmc->fw->dev, tavor_id_kinds[kind].name, number, 1, 0);
	tavor_hmc_unmap(hmc, tavor_id_kinds[kind].table, tavor_number_index(hmc, kind, number), 1);
	tavor_id_free(&hmc->ids[kind], number);
}

static u32 tavor_first_special_qpn(const struct tavor_hmc *hmc)
{
	return tavor_hmc_table(hmc, TAVOR_TABLE_QP)->reserved - TAVOR_SPECIAL_QPS;
}

/* The number by which the card knows a port's QP0 or QP1 */
u32 tavor_special_qpn(const struct tavor_hmc *hmc, enum tavor_special_qp kind, u32 port)
{
	return tavor_first_special_qpn(hmc) + kind * TAVOR_MAX_PORTS + port - 1;
}

/* Like tavor_number_alloc(), for a number from tavor_special_qpn(). -EBUSY if it is in use. */
int tavor_special_qpn_claim(struct tavor_hmc *hmc, u32 qpn)
{
	u32 bit = qpn - tavor_first_special_qpn(hmc);
	int err;

	if (test_and_set_bit_lock(bit, &hmc->special_qps)) {
		dev_dbg(hmc->fw->dev, "special QP %#x exists already\n", qpn);
		return -EBUSY;
	}
	err = tavor_hmc_map(hmc, TAVOR_TABLE_QP, qpn, 1);
	if (err)
		clear_bit_unlock(bit, &hmc->special_qps);
	return err;
}

void tavor_special_qpn_release(struct tavor_hmc *hmc, u32 qpn)
{
	tavor_hmc_unmap(hmc, TAVOR_TABLE_QP, qpn, 1);
	clear_bit_unlock(qpn - tavor_first_special_qpn(hmc), &hmc->special_qps);
}
