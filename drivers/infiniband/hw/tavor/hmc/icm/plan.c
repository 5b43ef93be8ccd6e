// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Table layout in ICM
 *
 * ICM addresses cost nothing until memory is put behind them, but for a 500th that
 * firmware takes to keep its map. So every table has its default size, and they are
 * packed from address 0, largest first, which aligns each to its size.
 *
 * By default the translation table can map twice the host's RAM in 4 KiB pages. A
 * region's entries are aligned, so one that covers all of RAM needs that much.
 */

#include <linux/log2.h>

#include "hmc/icm/icm.h"

/* ib_mthca's table, which has this many segments, and with the default segment maps this much */
#define MIN_DEFAULT_SEGMENTS	SZ_1M
#define MIN_DEFAULT_BYTES	(32ULL * SZ_1G)

static u64 tavor_icm_default_segments(const struct tavor_request *request)
{
	u64 pages = max(2 * request->host_bytes, MIN_DEFAULT_BYTES) >> TAVOR_MIN_PAGE_SHIFT;

	return max_t(u64, BIT_ULL(fls64(pages - 1) - request->log_segment), MIN_DEFAULT_SEGMENTS);
}

static void tavor_icm_place_tables(struct tavor_plan *plan)
{
	u64 size, end = 0;
	int id;

	for (size = BIT_ULL(63); size >= TAVOR_ICM_PAGE_SIZE; size /= 2) {
		for (id = 0; id < TAVOR_NUM_TABLES; id++) {
			struct tavor_table *table = &plan->tables[id];

			if (ALIGN(tavor_table_size(table), TAVOR_ICM_PAGE_SIZE) == size) {
				table->base = end;
				end += size;
			}
		}
	}
	plan->ee_base = end;
}

/* The tavor_plan_fn of this family. Defaults shrink only for firmware with little ICM. */
int tavor_icm_plan_make(const struct tavor_caps *caps, const struct tavor_request *request,
			struct tavor_plan *plan)
{
	u32 shrink, most = tavor_table_limit(caps, request, TAVOR_TABLE_MTT).max;
	struct tavor_table *mtt = &plan->tables[TAVOR_TABLE_MTT];
	u64 segments = min_t(u64, tavor_icm_default_segments(request), most);

	for (shrink = 0; shrink <= TAVOR_MAX_SHRINK; shrink++) {
		if (!tavor_plan_size_tables(caps, request, plan, shrink))
			continue;
		if (!request->count[TAVOR_TABLE_MTT])
			mtt->count = max_t(u32, mtt->count, segments >> shrink);
		tavor_icm_place_tables(plan);
		if (tavor_icm_plan_size(plan) <= caps->icm_size)
			return 0;
	}
	return -ENOSPC;
}
