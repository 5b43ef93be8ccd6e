/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The table sizes that the user asks for, and the layout that a planner makes of them. */
#ifndef _TAVOR_HMC_PLAN_H
#define _TAVOR_HMC_PLAN_H

#include <linux/types.h>

#include "fw/tables.h"

/* QP0 and QP1 of both ports. They are the last of the QP table's reserved entries. */
#define TAVOR_SPECIAL_QPS		4

#define TAVOR_DEFAULT_AVS		32768
#define TAVOR_DEFAULT_LOG_SEGMENT	3
/* Halving this many times takes every default to its minimum. */
#define TAVOR_MAX_SHRINK		17

struct tavor_caps;
struct tavor_fw;

/* What the user asked for. Each value is a power of two, or 0 to leave it to the planner. */
struct tavor_request {
	/* entries; for the RDB, entries for each QP; for the MTT, segments */
	u32 count[TAVOR_NUM_TABLES];
	/* log2 of the translation entries in each of those segments */
	u32 log_segment;
	u64 host_bytes;		/* the host's RAM */
	/* by table, what the user calls its size, for messages */
	const char *const *names;
};

struct tavor_plan {
	struct tavor_table tables[TAVOR_NUM_TABLES];
	/* two pages of addresses for the EE tables, if firmware wants a base for those */
	u64 ee_base;
	u32 rdb_per_qp;
	bool shrunk;		/* the defaults had to be cut */
};

/* A family's planner. Returns 0, or -ENOSPC if the request cannot be honoured. */
typedef int tavor_plan_fn(const struct tavor_caps *caps, const struct tavor_request *request,
			  struct tavor_plan *plan);

extern const u32 tavor_default_counts[TAVOR_NUM_TABLES];
struct tavor_limit tavor_table_limit(const struct tavor_caps *caps,
				     const struct tavor_request *request, enum tavor_table_id id);
bool tavor_plan_size_tables(const struct tavor_caps *caps, const struct tavor_request *request,
			    struct tavor_plan *plan, u32 shrink);
int tavor_plan_advise(const struct tavor_caps *caps, struct tavor_request *request,
		      tavor_plan_fn *make);
int tavor_plan_fit(struct tavor_fw *fw, const struct tavor_request *request,
		   struct tavor_plan *plan, tavor_plan_fn *make, u64 size, const char *memory);

static inline u64 tavor_table_size(const struct tavor_table *table)
{
	return (u64)table->count * table->entry_size;
}

static inline u64 tavor_table_address(const struct tavor_table *table, u32 index)
{
	return table->base + (u64)index * table->entry_size;
}

#endif
