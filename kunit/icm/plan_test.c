// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The planner of ICM, on random cards and hosts, and on the usual card. */

#include "../trial.h"
#include "hmc/icm/icm.h"

#define CARDS		1000
#define GIB		((u64)SZ_1G)

static void usual_card(struct tavor_caps *caps)
{
	*caps = (struct tavor_caps) {
		.icm_size = 256 * GIB,
		.tables[TAVOR_TABLE_QP] = { SZ_8M, 1024, 256 },
		.tables[TAVOR_TABLE_EXTENDED_QP] = { SZ_8M, 0, 64 },
		.tables[TAVOR_TABLE_RDB] = { SZ_16M, 0, 32 },
		.tables[TAVOR_TABLE_SRQ] = { 1024, 64, 32 },
		.tables[TAVOR_TABLE_CQ] = { SZ_16M, 128, 64 },
		.tables[TAVOR_TABLE_EQ] = { 32, 1, 64 },
		.tables[TAVOR_TABLE_MPT] = { SZ_16M, 16, 64 },
		.tables[TAVOR_TABLE_MCG] = { 8192, 0, 256 },
		.tables[TAVOR_TABLE_UAR] = { 2048, 1, 32 },
		.tables[TAVOR_TABLE_UAR_CONTEXT] = { 2048, 1, SZ_256K },
		.tables[TAVOR_TABLE_MTT] = { SZ_2G, 2, 8 },
		.responder_depth = 128,
	};
}

static void new_trial(struct kunit *test, struct trial *trial, u32 seed)
{
	struct tavor_limit *limits = trial->caps.tables;
	struct dice *dice = &trial->dice;

	dice_init(dice, test, seed);
	usual_card(&trial->caps);
	random_limits(dice, limits);
	limits[TAVOR_TABLE_AV] = (struct tavor_limit) {};
	limits[TAVOR_TABLE_MTT] =
		(struct tavor_limit) { roll_power(dice, 18, 31), roll_power(dice, 0, 15), 8 };
	limits[TAVOR_TABLE_UAR_CONTEXT] = limits[TAVOR_TABLE_UAR];
	limits[TAVOR_TABLE_UAR_CONTEXT].entry_size = SZ_256K;
	trial->caps.responder_depth = roll_power(dice, 0, 7);
	/* Often there is little room beside the UAR contexts, which cannot shrink. */
	if (one_in(dice, 2))
		trial->caps.icm_size = (u64)limits[TAVOR_TABLE_UAR].max * SZ_256K +
				       roll_power(dice, 18, 30);

	trial->request = (struct tavor_request) {
		.log_segment = roll(dice, 1, 5),
		.host_bytes = (u64)roll(dice, 1, 1024) << roll(dice, 20, 33),
	};
}

static bool apart(u64 a, u64 a_size, u64 b, u64 b_size)
{
	return a + ALIGN(a_size, SZ_4K) <= b || b + ALIGN(b_size, SZ_4K) <= a;
}

static void check_placement(struct trial *trial)
{
	const struct tavor_table *tables = trial->plan.tables, *rdb = &tables[TAVOR_TABLE_RDB];
	u64 size = tavor_icm_plan_size(&trial->plan), ee = trial->plan.ee_base;
	struct dice *dice = &trial->dice;
	int id;

	REQUIRE(dice, size <= trial->caps.icm_size && ee + SZ_8K <= size);
	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		const struct tavor_table *a = &tables[id], *b;

		if (!a->count)
			continue;
		REQUIRE(dice, IS_ALIGNED(a->base, max_t(u64, bytes(a), SZ_4K)));
		REQUIRE(dice, a->base + bytes(a) <= size && apart(a->base, bytes(a), ee, SZ_8K));
		for (b = tables; b < a; b++)
			REQUIRE(dice, !b->count || apart(a->base, bytes(a), b->base, bytes(b)));
	}
	REQUIRE(dice, upper_32_bits(rdb->base) == upper_32_bits(rdb->base + bytes(rdb) - 1));
}

static void check_translations(struct trial *trial)
{
	const struct tavor_limit *limit = &trial->caps.tables[TAVOR_TABLE_MTT];
	const struct tavor_table *mtt = &trial->plan.tables[TAVOR_TABLE_MTT];
	const struct tavor_request *request = &trial->request;
	u64 entries = bytes(mtt) / 8, wanted = max(2 * request->host_bytes, 32 * GIB) / SZ_4K;
	struct dice *dice = &trial->dice;

	REQUIRE(dice, mtt->entry_size == 8 << request->log_segment);
	REQUIRE(dice, entries <= limit->max && mtt->reserved < mtt->count);
	REQUIRE(dice, mtt->reserved << request->log_segment >= limit->reserved);
	if (request->count[TAVOR_TABLE_MTT] || trial->plan.shrunk)
		return;

	/* ib_mthca's default is 2^20 segments of any size. */
	wanted = max(wanted, BIT_ULL(20 + request->log_segment));
	REQUIRE(dice, entries >= min_t(u64, wanted, limit->max) && entries < 2 * wanted);
}

static void check_counts(struct trial *trial)
{
	const struct tavor_table *tables = trial->plan.tables;
	struct dice *dice = &trial->dice;
	int id;

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		u64 asked = trial->request.count[id];

		if (!trial->caps.tables[id].max) {
			REQUIRE(dice, !tables[id].count);
			continue;
		}
		if (id != TAVOR_TABLE_MTT)
			check_limit(trial, id);
		if (id == TAVOR_TABLE_RDB)
			asked *= tables[TAVOR_TABLE_QP].count;
		REQUIRE(dice, !asked || tables[id].count == asked);
	}
	REQUIRE(dice, tables[TAVOR_TABLE_UAR_CONTEXT].count ==
		trial->caps.tables[TAVOR_TABLE_UAR].max);
}

static int make(struct trial *trial)
{
	int err = tavor_icm_plan_make(&trial->caps, &trial->request, &trial->plan);

	if (err) {
		REQUIRE(&trial->dice, err == -ENOSPC);
		return err;
	}
	check_placement(trial);
	check_translations(trial);
	check_counts(trial);
	return 0;
}

static void icm_plan_defaults_fit_random_cards(struct kunit *test)
{
	struct trial *trial = test->priv;
	const struct tavor_limit *limits = trial->caps.tables;
	u32 seed, whole = 0, shrunk = 0, refused = 0;

	for (seed = 0; seed < CARDS; seed++) {
		new_trial(test, trial, seed);
		if (make(trial)) {
			u64 room = trial->caps.icm_size -
				   (u64)limits[TAVOR_TABLE_UAR].max * SZ_256K;

			/* The largest reserved ranges and fixed tables take far less. */
			REQUIRE(&trial->dice, room < SZ_32M ||
				limits[TAVOR_TABLE_RDB].max <= limits[TAVOR_TABLE_QP].reserved);
			refused++;
		} else if (trial->plan.shrunk) {
			shrunk++;
		} else {
			whole++;
		}
	}
	KUNIT_EXPECT_GT(test, min3(whole, shrunk, refused), CARDS / 20);
}

static void icm_plan_request_is_honoured_or_its_advice_fits(struct kunit *test)
{
	struct trial *trial = test->priv;
	u32 seed, honoured = 0, advised = 0;

	for (seed = CARDS; seed < 2 * CARDS; seed++) {
		new_trial(test, trial, seed);
		random_request(&trial->dice, &trial->request);
		if (!make(trial)) {
			honoured++;
		} else if (!tavor_plan_advise(&trial->caps, &trial->request, tavor_icm_plan_make)) {
			REQUIRE(&trial->dice, !make(trial));
			advised++;
		} else {
			memset(trial->request.count, 0, sizeof(trial->request.count));
			REQUIRE(&trial->dice, make(trial));
		}
	}
	KUNIT_EXPECT_GT(test, min(honoured, advised), CARDS / 10);
}

static void icm_plan_translates_twice_the_hosts_memory(struct kunit *test)
{
	static const u32 gibibytes[][2] = {
		{ 1, 32 }, { 16, 32 }, { 17, 64 }, { 64, 128 }, { 768, 2048 }, { 4096, 8192 },
	};
	struct trial *trial = test->priv;
	const struct tavor_table *tables = trial->plan.tables;
	int i;

	usual_card(&trial->caps);
	for (i = 0; i < ARRAY_SIZE(gibibytes); i++) {
		trial->request.host_bytes = gibibytes[i][0] * GIB;
		KUNIT_ASSERT_EQ(test, make(trial), 0);
		KUNIT_EXPECT_EQ(test, bytes(&tables[TAVOR_TABLE_MTT]) / 8 * SZ_4K,
				gibibytes[i][1] * GIB);
		KUNIT_EXPECT_EQ(test, tables[TAVOR_TABLE_QP].count, 65536);
	}
}

/* The MT25204 of real-cards.rst, which had 4096 CQs */
static void icm_plan_is_one_that_real_firmware_took(struct kunit *test)
{
	static const u32 bases[][2] = {
		{ TAVOR_TABLE_UAR_CONTEXT, 0 }, { TAVOR_TABLE_MTT, 0x20000000 },
		{ TAVOR_TABLE_QP, 0x24000000 }, { TAVOR_TABLE_RDB, 0x25000000 },
		{ TAVOR_TABLE_MPT, 0x25800000 }, { TAVOR_TABLE_EXTENDED_QP, 0x26000000 },
		{ TAVOR_TABLE_MCG, 0x26400000 }, { TAVOR_TABLE_CQ, 0x26600000 },
		{ TAVOR_TABLE_UAR, 0x26640000 }, { TAVOR_TABLE_SRQ, 0x26650000 },
	};
	struct trial *trial = test->priv;
	int i;

	usual_card(&trial->caps);
	trial->request.count[TAVOR_TABLE_CQ] = 4096;
	KUNIT_ASSERT_EQ(test, make(trial), 0);
	for (i = 0; i < ARRAY_SIZE(bases); i++)
		KUNIT_EXPECT_EQ(test, trial->plan.tables[bases[i][0]].base, bases[i][1]);
}

static struct kunit_case icm_plan_cases[] = {
	KUNIT_CASE_SLOW(icm_plan_defaults_fit_random_cards),
	KUNIT_CASE_SLOW(icm_plan_request_is_honoured_or_its_advice_fits),
	KUNIT_CASE(icm_plan_translates_twice_the_hosts_memory),
	KUNIT_CASE(icm_plan_is_one_that_real_firmware_took),
	{}
};

static struct kunit_suite icm_plan_suite = {
	.name = "tavor_icm_plan",
	.init = plan_case_init,
	.test_cases = icm_plan_cases,
};

kunit_test_suite(icm_plan_suite);
