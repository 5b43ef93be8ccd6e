/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The HMC, which manages the card's tables: their layout, and who holds which entry. */
#ifndef _TAVOR_HMC_HMC_H
#define _TAVOR_HMC_HMC_H

#include <linux/rbtree.h>
#include <linux/xarray.h>

#include "fw/cmd.h"
#include "fw/eq.h"
#include "hmc/ids.h"
#include "hmc/plan.h"
#include "hmc/pool.h"

/* The most translation entries in one call of &tavor_hmc_ops.write_mtt, if it takes a command */
#define TAVOR_MTT_BATCH	510

/* For tavor_hmc_host_pages(), in place of a table: the memory that firmware has for itself */
#define TAVOR_FIRMWARE_PAGES	TAVOR_NUM_TABLES

/* The kinds of object that get a number */
enum tavor_id_kind {
	TAVOR_ID_QP,
	TAVOR_ID_SRQ,
	TAVOR_ID_CQ,
	TAVOR_ID_MPT,
	TAVOR_ID_PD,
	TAVOR_ID_AV,
	TAVOR_ID_MCG,	/* the multicast entries that do not head a hash chain */
	TAVOR_NUM_ID_KINDS
};

struct tavor_hmc;
struct tavor_region;

/**
 * struct tavor_hmc_ops - what a family of cards does in its own way in this layer
 * @init: fills in &tavor_hmc.plan, and readies the tables for INIT_HCA
 * @cleanup: undoes @init
 * @map: puts memory behind entries of a table before their use; NULL if tables are always backed
 * @unmap: undoes @map
 * @write_mtt: stores the bus addresses of pages in the MTT entries from an address on
 * @make_key: sets both forms of a region's key, from its number
 * @key_rotation: a key is the word in its MPT entry, rotated left by this much
 * @fast_region_entries: how many MPT entries a fast region takes: 1 or 2
 * @expose_mpt: readies the two below; NULL if they always work. See tavor_fast_regions_enable().
 * @store_mpt: rewrites an invalid MPT entry up to its local key, and makes it valid
 * @invalidate_mpt: makes an MPT entry invalid
 * @aligned_runs: a region's MTT entries start at a multiple of their count, rounded up
 * @chunk_size: if not 0, tables are backed in such parts, and numbers keep to few of them
 */
struct tavor_hmc_ops {
	int (*init)(struct tavor_hmc *hmc, const struct tavor_request *request);
	void (*cleanup)(struct tavor_hmc *hmc);
	int (*map)(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count);
	void (*unmap)(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count);
	int (*write_mtt)(struct tavor_hmc *hmc, u64 address, const u64 *pages, u32 count);
	void (*make_key)(struct tavor_hmc *hmc, struct tavor_region *region);
	u32 key_rotation;
	u32 fast_region_entries;
	int (*expose_mpt)(struct tavor_hmc *hmc);
	void (*store_mpt)(struct tavor_hmc *hmc, u32 index, const struct tavor_mpt_entry *entry);
	void (*invalidate_mpt)(struct tavor_hmc *hmc, u32 index);
	bool aligned_runs;
	u32 chunk_size;
};

/* The host's copy of the multicast table */
struct tavor_groups {
	/* protects the other fields, the groups, and the table in the card */
	struct mutex lock;
	struct rb_root by_mgid;
	struct xarray chains;	/* by hash, the first group of each chain */
	u32 count;
};

/* Where a set of events goes */
struct tavor_set_room {
	u32 reserved;
	struct tavor_eq *eq;	/* NULL for the async EQ */
	struct tavor_eq *own[2];	/* a small and a large one, or NULL */
};

/* The event queues: see eqs.c */
struct tavor_eq_pool {
	bool grows;
	u32 per_comp_vector;	/* the most EQs of a kind on one, but the first can have two */
	u32 async_share;	/* the entries that each set has in the async EQ */
	/* counts the modifications that processes may have in progress */
	struct semaphore modifying;
	struct delayed_work shrink;

	/* protects the fields below, and is held to change a vector's list of EQs */
	struct mutex lock;
	DECLARE_BITMAP(numbers, TAVOR_MAX_EQS);
	struct tavor_set_room sets[TAVOR_NUM_EVENT_SETS];
};

struct tavor_hmc {
	u8 qp_generation;	/* where QP numbers go on; the only field to outlive a restart */
	struct tavor_fw *fw;
	const struct tavor_hmc_ops *ops;
	void *priv;		/* the family's */
	struct tavor_plan plan;
	atomic_t host_pages[TAVOR_NUM_TABLES];	/* of 4 KiB, that @ops has put behind each table */
	u32 max_host_pages[TAVOR_NUM_TABLES];
	struct tavor_ids ids[TAVOR_NUM_ID_KINDS];
	unsigned long special_qps;	/* a bit for each one that exists */
	struct tavor_pool pool;
	struct tavor_groups groups;
	struct tavor_eq_pool eqs;
	u32 pdn;		/* the PD of the kernel's CQ and EQ rings */
};

/* How many more objects of each kind there is room for */
struct tavor_hmc_capacity {
	u64 region_pages;	/* in the largest region */
	u32 regions;
	u32 qps;
	u32 cqs;
	u32 srqs;
	u32 pds;
	u32 avs;
	u32 groups;
	u32 rdb_per_qp;
};

void tavor_hmc_prepare(struct tavor_hmc *hmc);
int tavor_hmc_init(struct tavor_hmc *hmc, struct tavor_fw *fw, const struct tavor_hmc_ops *ops,
		   const struct tavor_request *request);
void tavor_hmc_cleanup(struct tavor_hmc *hmc);
int tavor_hmc_enable(struct tavor_hmc *hmc);
void tavor_hmc_disable(struct tavor_hmc *hmc);

const char *tavor_table_name(enum tavor_table_id id);
u32 tavor_hmc_used(struct tavor_hmc *hmc, enum tavor_table_id id);
u32 tavor_hmc_host_pages(struct tavor_hmc *hmc, enum tavor_table_id id);
u32 tavor_hmc_max_host_pages(struct tavor_hmc *hmc, enum tavor_table_id id);
void tavor_hmc_read_mtt_stats(struct tavor_hmc *hmc, struct tavor_pool_stats *stats);
void tavor_hmc_read_capacity(struct tavor_hmc *hmc, struct tavor_hmc_capacity *capacity);
u64 tavor_hmc_rdb_address(const struct tavor_hmc *hmc, u32 qpn);

int tavor_number_alloc(struct tavor_hmc *hmc, enum tavor_id_kind kind, u32 *number);
void tavor_number_free(struct tavor_hmc *hmc, enum tavor_id_kind kind, u32 number);
u32 tavor_special_qpn(const struct tavor_hmc *hmc, enum tavor_special_qp kind, u32 port);
int tavor_special_qpn_claim(struct tavor_hmc *hmc, u32 qpn);
void tavor_special_qpn_release(struct tavor_hmc *hmc, u32 qpn);

/* The table index that an object's number selects */
static inline u32 tavor_number_index(const struct tavor_hmc *hmc, enum tavor_id_kind kind,
				     u32 number)
{
	return tavor_id_index(&hmc->ids[kind], number);
}

/* The entries of a table, reserved ones included */
static inline u32 tavor_hmc_entries(const struct tavor_hmc *hmc, enum tavor_table_id id)
{
	return hmc->plan.tables[id].count;
}

/* Whether the tables cost host memory */
static inline bool tavor_hmc_is_paged(const struct tavor_hmc *hmc)
{
	return hmc->ops->map;
}

/* The bytes of doorbell records that each UAR has, if any */
static inline u32 tavor_hmc_uar_context_size(const struct tavor_hmc *hmc)
{
	return hmc->plan.tables[TAVOR_TABLE_UAR_CONTEXT].entry_size;
}

/* The rest is only for hmc/ itself. */
int tavor_hmc_map(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count);
void tavor_hmc_unmap(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count);
int tavor_key_pair_alloc(struct tavor_hmc *hmc, u32 *number);

static inline const struct tavor_table *tavor_hmc_table(const struct tavor_hmc *hmc,
							enum tavor_table_id id)
{
	return &hmc->plan.tables[id];
}

static inline u32 tavor_pages_per_segment(const struct tavor_hmc *hmc)
{
	return tavor_hmc_table(hmc, TAVOR_TABLE_MTT)->entry_size / TAVOR_MTT_ENTRY_SIZE;
}

#endif
