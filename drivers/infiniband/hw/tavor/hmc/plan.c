// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How many entries each table gets. The family decides where the tables go. */

#include <linux/log2.h>

#include "fw/fw.h"
#include "hmc/plan.h"

/* Enough for the MAD layer's objects, and for an EQ on every vector */
#define MIN_FREE_ENTRIES	8
#define MIN_FREE_KEYS		(2 * TAVOR_ECR_EQS)
#define MIN_FREE_SEGMENTS	(16 * TAVOR_ECR_EQS)

/* The default counts. A table without one gets firmware's maximum, or follows another. */
const u32 tavor_default_counts[TAVOR_NUM_TABLES] = {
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

static u32 tavor_segment_size(const struct tavor_request *request)
{
	return TAVOR_MTT_ENTRY_SIZE << request->log_segment;
}

/* The firmware's limit, in the entries that the plan counts */
struct tavor_limit tavor_table_limit(const struct tavor_caps *caps,
				     const struct tavor_request *request, enum tavor_table_id id)
{
	struct tavor_limit limit = caps->tables[id];

	if (id == TAVOR_TABLE_QP) {
		limit.reserved = ALIGN(limit.reserved, 2) + TAVOR_SPECIAL_QPS;
	} else if (id == TAVOR_TABLE_MTT) {
		/* A region must start on a firmware segment, so ours are never smaller. */
		u32 scale = max(tavor_segment_size(request) / limit.entry_size, 1U);

		limit.entry_size *= scale;
		limit.reserved = DIV_ROUND_UP(limit.reserved, scale);
		limit.max /= scale;
	}
	return limit;
}

static struct tavor_range
tavor_table_range(const struct tavor_caps *caps, const struct tavor_request *request,
		  enum tavor_table_id id)
{
	struct tavor_limit limit = tavor_table_limit(caps, request, id);
	u32 scale;

	switch (id) {
	case TAVOR_TABLE_RDB:
		return (struct tavor_range) { 1, caps->responder_depth };
	case TAVOR_TABLE_AV:
		/* Without the table, the request is ignored. */
		return (struct tavor_range) { 1, limit.max ?: U32_MAX };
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
		scale = limit.entry_size / tavor_segment_size(request);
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

static u32 tavor_choose_count(const struct tavor_caps *caps, const struct tavor_request *request,
			      const struct tavor_plan *plan, enum tavor_table_id id, u32 shrink)
{
	struct tavor_limit limit = tavor_table_limit(caps, request, id);
	struct tavor_range range = tavor_table_range(caps, request, id);
	u32 qps = plan->tables[TAVOR_TABLE_QP].count;
	u32 asked = request->count[id];

	switch (id) {
	case TAVOR_TABLE_EXTENDED_QP:
		return qps;
	case TAVOR_TABLE_RDB:
		if (!asked && shrink < TAVOR_MAX_SHRINK)
			asked = min3(tavor_default_counts[id], range.max, limit.max / qps);
		return max(asked, 1U) * qps;
	case TAVOR_TABLE_MTT:
		/* Without a request, this is the least that will do. */
		return (asked ?: range.min) /
		       (limit.entry_size / tavor_segment_size(request));
	case TAVOR_TABLE_AV:
		if (caps->ddr_hidden || !limit.max)
			return 0;
		break;
	default:
		break;
	}

	if (asked || !tavor_default_counts[id])
		return asked ?: limit.max;
	return min(max(tavor_default_counts[id] >> shrink, range.min), range.max);
}

/* Sizes the tables, with the defaults halved @shrink times. False if firmware forbids it. */
bool tavor_plan_size_tables(const struct tavor_caps *caps, const struct tavor_request *request,
			    struct tavor_plan *plan, u32 shrink)
{
	bool valid = true;
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		struct tavor_limit limit = tavor_table_limit(caps, request, id);
		struct tavor_range range = tavor_table_range(caps, request, id);
		struct tavor_table *table = &plan->tables[id];
		u32 asked = request->count[id];

		*table = (struct tavor_table) {
			.entry_size = limit.entry_size,
			.count = tavor_choose_count(caps, request, plan, id, shrink),
			.reserved = limit.reserved,
		};

		if ((asked && (asked < range.min || asked > range.max)) ||
		    table->count > limit.max || (table->count && table->count <= table->reserved))
			valid = false;
	}
	plan->rdb_per_qp = plan->tables[TAVOR_TABLE_RDB].count / plan->tables[TAVOR_TABLE_QP].count;
	plan->shrunk = shrink;
	return valid;
}

/**
 * tavor_plan_advise() - find a request that fits, close to one that does not
 * @caps: the firmware's limits and the card's memory
 * @request: the refused request, which becomes the advice
 * @make: the family's planner
 *
 * Return: 0, or -ENOSPC if nothing fits this card.
 */
int tavor_plan_advise(const struct tavor_caps *caps, struct tavor_request *request,
		      tavor_plan_fn *make)
{
	struct tavor_plan plan;
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		struct tavor_range range = tavor_table_range(caps, request, id);

		if (request->count[id])
			request->count[id] = min(max(request->count[id], range.min), range.max);
	}

	while (make(caps, request, &plan)) {
		int largest = -1;

		for (id = 0; id < TAVOR_NUM_TABLES; id++)
			if (request->count[id] > tavor_table_range(caps, request, id).min &&
			    (largest < 0 || tavor_table_size(&plan.tables[id]) >
					    tavor_table_size(&plan.tables[largest])))
				largest = id;
		if (largest < 0)
			return -ENOSPC;
		request->count[largest] /= 2;
	}
	return 0;
}

/* Lists the sizes in @request that differ from those in @other, as name=value. */
static void tavor_list_differences(char *text, size_t size, const struct tavor_request *request,
				   const struct tavor_request *other)
{
	int id, length = 0;

	text[0] = '\0';
	for (id = 0; id < TAVOR_NUM_TABLES; id++)
		if (request->count[id] != other->count[id])
			length += scnprintf(text + length, size - length, "%s=%u ",
					    request->names[id], request->count[id]);
}

static void tavor_explain_misfit(struct tavor_fw *fw, const struct tavor_request *request,
				 tavor_plan_fn *make, u64 mib, const char *memory)
{
	struct tavor_request advice = *request;
	char refused[160], fitting[160];

	if (tavor_plan_advise(&fw->caps, &advice, make)) {
		dev_err(fw->dev, "no tables fit firmware's limits and %llu MiB of %s\n", mib,
			memory);
		return;
	}
	tavor_list_differences(refused, sizeof(refused), request, &advice);
	tavor_list_differences(fitting, sizeof(fitting), &advice, request);
	dev_err(fw->dev, "%sdoes not fit firmware's limits and %llu MiB of %s; %swould fit\n",
		refused, mib, memory, fitting);
}

/* Has @make fill in @plan for @size bytes of @memory. Logs if tables shrink or do not fit. */
int tavor_plan_fit(struct tavor_fw *fw, const struct tavor_request *request,
		   struct tavor_plan *plan, tavor_plan_fn *make, u64 size, const char *memory)
{
	const struct tavor_table *tables = plan->tables;

	if (make(&fw->caps, request, plan)) {
		tavor_explain_misfit(fw, request, make, size / SZ_1M, memory);
		return -EINVAL;
	}
	if (plan->shrunk)
		dev_info(fw->dev,
			 "default tables shrunk to fit %llu MiB of %s: %u QPs, %u CQs, %u regions\n",
			 size / SZ_1M, memory, tables[TAVOR_TABLE_QP].count,
			 tables[TAVOR_TABLE_CQ].count, tables[TAVOR_TABLE_MPT].count);
	return 0;
}
