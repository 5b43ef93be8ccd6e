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
/* Enough for the MAD layer's objects, and for an EQ on every vector */
#define MIN_FREE_ENTRIES	8
#define MIN_FREE_KEYS		(2 * TAVOR_ECR_EQS)
#define MIN_FREE_SEGMENTS	(16 * TAVOR_ECR_EQS)
/* Halving this many times takes every default to its minimum. */
#define MAX_SHRINK		17

/* The default counts. A table without one gets firmware's maximum, or follows another. */
static const u32 tavor_ddr_defaults[TAVOR_NUM_TABLES] = {
	[TAVOR_TABLE_QP]	= 65536,
	[TAVOR_TABLE_RDB]	= 4,
	[TAVOR_TABLE_SRQ]	= 65536,
	[TAVOR_TABLE_CQ]	= 65536,
	[TAVOR_TABLE_MPT]	= 131072,
	[TAVOR_TABLE_MCG]	= 8192,
	[TAVOR_TABLE_AV]	= TAVOR_DEFAULT_AVS,
};

/* The values that a request may hold for one table */
struct tavor_range {
	u32 min;
	u32 max;
};

static u32 tavor_ddr_segment_size(const struct tavor_request *request)
{
	return TAVOR_MTT_ENTRY_SIZE << request->log_segment;
}

/* The firmware's limit, in the entries that the plan counts */
static struct tavor_limit
tavor_ddr_table_limit(const struct tavor_caps *caps, const struct tavor_request *request,
		      enum tavor_table_id id)
{
	struct tavor_limit limit = caps->tables[id];

	if (id == TAVOR_TABLE_QP) {
		limit.reserved = ALIGN(limit.reserved, 2) + TAVOR_SPECIAL_QPS;
	} else if (id == TAVOR_TABLE_MTT) {
		/* A region must start on a firmware segment, so ours are never smaller. */
		u32 scale = max(tavor_ddr_segment_size(request) / limit.entry_size, 1U);

		limit.entry_size *= scale;
		limit.reserved = DIV_ROUND_UP(limit.reserved, scale);
		limit.max /= scale;
	}
	return limit;
}

static struct tavor_range
tavor_ddr_table_range(const struct tavor_caps *caps, const struct tavor_request *request,
		      enum tavor_table_id id)
{
	struct tavor_limit limit = tavor_ddr_table_limit(caps, request, id);
	u32 scale;

	switch (id) {
	case TAVOR_TABLE_RDB:
		return (struct tavor_range) { 1, caps->responder_depth };
	case TAVOR_TABLE_AV:
		return (struct tavor_range) { 1, limit.max };
	case TAVOR_TABLE_MCG:
		/* Only half of the entries are hashed. */
		return (struct tavor_range) {
			roundup_pow_of_two(2 * (limit.reserved + 1)), limit.max,
		};
	case TAVOR_TABLE_SRQ:
		return (struct tavor_range) { roundup_pow_of_two(limit.reserved + 1), limit.max };
	case TAVOR_TABLE_MPT:
		return (struct tavor_range) {
			roundup_pow_of_two(limit.reserved + MIN_FREE_KEYS), limit.max,
		};
	case TAVOR_TABLE_MTT:
		scale = limit.entry_size / tavor_ddr_segment_size(request);
		return (struct tavor_range) {
			roundup_pow_of_two(limit.reserved + MIN_FREE_SEGMENTS) * scale,
			limit.max * scale,
		};
	default:
		return (struct tavor_range) {
			roundup_pow_of_two(limit.reserved + MIN_FREE_ENTRIES), limit.max,
		};
	}
}

static u32 tavor_ddr_choose_count(const struct tavor_caps *caps,
				  const struct tavor_request *request,
				  const struct tavor_plan *plan, enum tavor_table_id id, u32 shrink)
{
	struct tavor_limit limit = tavor_ddr_table_limit(caps, request, id);
	struct tavor_range range = tavor_ddr_table_range(caps, request, id);
	u32 qps = plan->tables[TAVOR_TABLE_QP].count;
	u32 asked = request->count[id];

	switch (id) {
	case TAVOR_TABLE_EXTENDED_QP:
		return qps;
	case TAVOR_TABLE_RDB:
		if (!asked && shrink < MAX_SHRINK)
			asked = min3(tavor_ddr_defaults[id], range.max, limit.max / qps);
		return max(asked, 1U) * qps;
	case TAVOR_TABLE_MTT:
		/* Without a request, this is the least that will do. */
		return (asked ?: range.min) /
		       (limit.entry_size / tavor_ddr_segment_size(request));
	case TAVOR_TABLE_AV:
		if (caps->ddr_hidden)
			return 0;
		break;
	default:
		break;
	}

	if (asked || !tavor_ddr_defaults[id])
		return asked ?: limit.max;
	return min(max(tavor_ddr_defaults[id] >> shrink, range.min), range.max);
}

static bool tavor_ddr_size_tables(const struct tavor_caps *caps,
				  const struct tavor_request *request,
				  struct tavor_plan *plan, u32 shrink)
{
	bool valid = true;
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		struct tavor_limit limit = tavor_ddr_table_limit(caps, request, id);
		struct tavor_range range = tavor_ddr_table_range(caps, request, id);
		struct tavor_table *table = &plan->tables[id];
		u32 asked = request->count[id];

		table->count = tavor_ddr_choose_count(caps, request, plan, id, shrink);
		table->entry_size = limit.entry_size;
		table->reserved = limit.reserved;
		table->base = 0;

		if ((asked && (asked < range.min || asked > range.max)) ||
		    table->count > limit.max || (table->count && table->count <= table->reserved))
			valid = false;
	}
	plan->rdb_per_qp = plan->tables[TAVOR_TABLE_RDB].count / plan->tables[TAVOR_TABLE_QP].count;
	plan->shrunk = shrink;
	return valid;
}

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

		if (tavor_ddr_defaults[leader] && !request->count[leader])
			size += tavor_table_size(&plan->tables[id]);
	}
	return size;
}

static bool tavor_ddr_try_plan(const struct tavor_caps *caps, const struct tavor_request *request,
			       struct tavor_plan *plan, u32 shrink)
{
	struct tavor_table *mtt = &plan->tables[TAVOR_TABLE_MTT];
	u32 most = tavor_ddr_table_limit(caps, request, TAVOR_TABLE_MTT).max;
	u64 room;

	if (!tavor_ddr_size_tables(caps, request, plan, shrink))
		return false;
	room = tavor_ddr_place_tables(caps, plan);
	if (room < tavor_table_size(mtt))
		return false;

	if (!request->count[TAVOR_TABLE_MTT]) {
		mtt->count = min_t(u64, room >> ilog2(mtt->entry_size), most);
		if (mtt->count < most && room < tavor_ddr_shrinkable_size(request, plan) &&
		    shrink < MAX_SHRINK)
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

	for (shrink = 0; shrink <= MAX_SHRINK; shrink++)
		if (tavor_ddr_try_plan(caps, request, plan, shrink))
			return 0;
	return -ENOSPC;
}

/**
 * tavor_ddr_plan_advise() - find a request that fits, close to one that does not
 * @caps: the firmware's limits and the card's memory
 * @request: the refused request, which becomes the advice
 *
 * Return: 0, or -ENOSPC if nothing fits this card.
 */
int tavor_ddr_plan_advise(const struct tavor_caps *caps, struct tavor_request *request)
{
	struct tavor_plan plan;
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		struct tavor_range range = tavor_ddr_table_range(caps, request, id);

		if (request->count[id])
			request->count[id] = min(max(request->count[id], range.min), range.max);
	}

	while (tavor_ddr_plan_make(caps, request, &plan)) {
		int largest = -1;

		for (id = 0; id < TAVOR_NUM_TABLES; id++)
			if (request->count[id] > tavor_ddr_table_range(caps, request, id).min &&
			    (largest < 0 || tavor_table_size(&plan.tables[id]) >
					    tavor_table_size(&plan.tables[largest])))
				largest = id;
		if (largest < 0)
			return -ENOSPC;
		request->count[largest] /= 2;
	}
	return 0;
}
