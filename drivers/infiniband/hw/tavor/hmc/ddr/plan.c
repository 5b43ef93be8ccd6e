// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Table layout
 *
 * Firmware keeps the top of card memory. The context tables are packed below
 * it, largest first, each a power of two in size and aligned to that size. The
 * translation table starts at the bottom, where it is aligned whatever its
 * size, and runs up to the lowest of them. The exception is a table of half of
 * card memory: firmware is in the upper half, so that table takes the lower.
 *
 * A size that the user asked for is honoured or refused. The other tables start
 * from their defaults, which are halved together until they fit and take no
 * more room than they leave for translations.
 */

#include <linux/align.h>
#include <linux/bitmap.h>
#include <linux/errno.h>
#include <linux/log2.h>
#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/tavor/context.h>
#include <linux/tavor/regs.h>

#include "hmc/ddr/ddr.h"

/* INIT_HCA puts log2 of a table's entry count in the low byte of its base address. */
#define MIN_ALIGN		256

static bool tavor_ddr_table_overlaps(const struct tavor_table *table, u64 base, u64 size)
{
	return base < table->base + tavor_table_size(table) && table->base < base + size;
}

/* Puts the table as high as it will go, moving it below whatever is in the way. */
static bool tavor_ddr_place_table(const struct tavor_caps *caps, struct tavor_plan *plan,
				  unsigned long placed, struct tavor_table *table)
{
	u64 size = tavor_table_size(table);
	u64 end = caps->ddr_top;
	int id;

	do {
		if (end - caps->ddr_start < size)
			return false;
		table->base = round_down(end - size, max_t(u64, size, MIN_ALIGN));
		for_each_set_bit(id, &placed, TAVOR_TABLE_MTT) {
			if (tavor_ddr_table_overlaps(&plan->tables[id], table->base, size)) {
				end = plan->tables[id].base;
				break;
			}
		}
	} while (id < TAVOR_TABLE_MTT);
	return true;
}

/* Places the translation table too. Returns its room, or 0 if the others do not fit. */
static u64 tavor_ddr_place_tables(const struct tavor_caps *caps, struct tavor_plan *plan)
{
	struct tavor_table *mtt = &plan->tables[TAVOR_TABLE_MTT];
	u64 lowest = caps->ddr_top;
	unsigned long placed = 0;

	mtt->base = caps->ddr_start;
	for (;;) {
		struct tavor_table *largest = NULL;
		int id;

		for_each_clear_bit(id, &placed, TAVOR_TABLE_MTT) {
			struct tavor_table *table = &plan->tables[id];

			if (tavor_table_size(table) > (largest ? tavor_table_size(largest) : 0))
				largest = table;
		}
		if (!largest)
			return lowest - mtt->base;
		if (!tavor_ddr_place_table(caps, plan, placed, largest))
			return 0;
		if (!placed && largest->base == caps->ddr_start)
			mtt->base += tavor_table_size(largest);
		else
			lowest = min(lowest, largest->base);
		placed |= BIT(largest - plan->tables);
	}
}

/* The bytes taken by the tables that halving the defaults again would shrink */
static u64 tavor_ddr_shrinkable_size(const struct tavor_request *request,
				     const struct tavor_plan *plan)
{
	u64 size = 0;
	int id;

	for (id = 0; id < TAVOR_TABLE_MTT; id++) {
		bool follows_qps = id == TAVOR_TABLE_EXTENDED_QP || id == TAVOR_TABLE_RDB;
		int leader = follows_qps ? TAVOR_TABLE_QP : id;

		if (tavor_default_counts[leader] && !request->count[leader])
			size += tavor_table_size(&plan->tables[id]);
	}
	return size;
}

static bool tavor_ddr_try_plan(const struct tavor_caps *caps, const struct tavor_request *request,
			       struct tavor_plan *plan, u32 shrink)
{
	struct tavor_table *mtt = &plan->tables[TAVOR_TABLE_MTT];
	u32 most = tavor_table_limit(caps, request, TAVOR_TABLE_MTT).max;
	u64 room;

	if (!tavor_plan_size_tables(caps, request, plan, shrink))
		return false;
	room = tavor_ddr_place_tables(caps, plan);
	if (room < tavor_table_size(mtt))
		return false;

	if (!request->count[TAVOR_TABLE_MTT]) {
		mtt->count = min_t(u64, room >> ilog2(mtt->entry_size), most);
		if (mtt->count < most && room < tavor_ddr_shrinkable_size(request, plan) &&
		    shrink < TAVOR_MAX_SHRINK)
			return false;
	}
	return true;
}

/**
 * tavor_ddr_plan_make() - fit the tables to a card
 * @caps: the firmware's limits and the card's memory
 * @request: the sizes that the user chose
 * @plan: the result
 *
 * Return: 0, or -ENOSPC if the request cannot be honoured.
 */
int tavor_ddr_plan_make(const struct tavor_caps *caps, const struct tavor_request *request,
			struct tavor_plan *plan)
{
	u32 shrink;

	for (shrink = 0; shrink <= TAVOR_MAX_SHRINK; shrink++)
		if (tavor_ddr_try_plan(caps, request, plan, shrink))
			return 0;
	return -ENOSPC;
}
