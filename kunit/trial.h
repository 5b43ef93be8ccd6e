/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Random limits and requests for the planners of both families. */
#ifndef _TAVOR_KUNIT_TRIAL_H
#define _TAVOR_KUNIT_TRIAL_H

#include <linux/log2.h>
#include <linux/sizes.h>

#include "dice.h"
#include "hmc/hmc.h"

struct trial {
	struct dice dice;
	struct tavor_caps caps;
	struct tavor_request request;
	struct tavor_plan plan;
};

static inline struct tavor_limit random_limit(struct dice *dice, u32 most_log, u32 log_entry)
{
	u32 log_max = roll(dice, 10, most_log);

	return (struct tavor_limit) {
		.max = BIT(log_max),
		.reserved = roll_power(dice, 0, min(log_max - 1, 12U)),
		.entry_size = roll_power(dice, log_entry - 1, log_entry + 1),
	};
}

static inline void random_limits(struct dice *dice, struct tavor_limit *limits)
{
	limits[TAVOR_TABLE_QP] = random_limit(dice, 23, 8);
	limits[TAVOR_TABLE_EXTENDED_QP] =
		(struct tavor_limit) { limits[TAVOR_TABLE_QP].max, 0, roll_power(dice, 4, 6) };
	limits[TAVOR_TABLE_RDB].max = roll_power(dice, 10, 24);
	limits[TAVOR_TABLE_CQ] = random_limit(dice, 24, 6);
	limits[TAVOR_TABLE_SRQ] = one_in(dice, 4) ? (struct tavor_limit) {} :
						    random_limit(dice, 24, 5);
	limits[TAVOR_TABLE_EQ] =
		(struct tavor_limit) { roll_power(dice, 3, 6), roll_power(dice, 0, 2), 64 };
	limits[TAVOR_TABLE_MPT] = random_limit(dice, 24, 6);
	limits[TAVOR_TABLE_MPT].entry_size = 64;
	limits[TAVOR_TABLE_MTT] = random_limit(dice, 28, 6);
	limits[TAVOR_TABLE_MTT].entry_size = 64;
	limits[TAVOR_TABLE_MCG].max = roll_power(dice, 6, 17);
	limits[TAVOR_TABLE_MCG].reserved = roll(dice, 0, 15);
	limits[TAVOR_TABLE_MCG].entry_size = roll_power(dice, 6, 8);
	limits[TAVOR_TABLE_AV].max = roll_power(dice, 4, 24);
	limits[TAVOR_TABLE_UAR] =
		(struct tavor_limit) { roll_power(dice, 8, 13), roll(dice, 0, 15), 32 };
}

static inline void random_request(struct dice *dice, struct tavor_request *request)
{
	static const u8 most_logs[TAVOR_NUM_TABLES] = {
		[TAVOR_TABLE_QP] = 19, [TAVOR_TABLE_RDB] = 8, [TAVOR_TABLE_CQ] = 21,
		[TAVOR_TABLE_MPT] = 21, [TAVOR_TABLE_MCG] = 17, [TAVOR_TABLE_AV] = 21,
		[TAVOR_TABLE_MTT] = 23,
	};
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++)
		if (most_logs[id] && one_in(dice, 4))
			request->count[id] = one_in(dice, 16) ? roll_power(dice, 0, 31) :
				roll_power(dice, most_logs[id] / 2 - 4, most_logs[id]);
}

static inline u64 bytes(const struct tavor_table *table)
{
	return (u64)table->count * table->entry_size;
}

static inline void check_limit(struct trial *trial, int id)
{
	const struct tavor_limit *limit = &trial->caps.tables[id];
	const struct tavor_table *table = &trial->plan.tables[id];
	struct dice *dice = &trial->dice;

	REQUIRE(dice, is_power_of_2(table->count) && table->count <= limit->max);
	REQUIRE(dice, table->entry_size == limit->entry_size);
	REQUIRE(dice, table->reserved >= limit->reserved && table->reserved < table->count);
}

static inline int plan_case_init(struct kunit *test)
{
	struct trial *trial = kunit_kzalloc(test, sizeof(*trial), GFP_KERNEL);

	if (!trial)
		return -ENOMEM;
	dice_init(&trial->dice, test, 0);
	trial->request.log_segment = 3;
	test->priv = trial;
	return 0;
}

#endif
