// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table planner, on random cards and on the usual ones. */

#include "hmc/ddr/ddr.h"
#include "trial.h"

#define CARDS		3000
#define REQUESTS	2000

static void usual_card(struct tavor_caps *caps, u32 mib)
{
	*caps = (struct tavor_caps) {
		.ddr_start = 0xc0000000,
		.ddr_size = mib * SZ_1M,
		.ddr_top = 0xc0000000ULL + (mib - 6) * SZ_1M,
		.tables[TAVOR_TABLE_QP] = { SZ_8M, 1024, 256 },
		.tables[TAVOR_TABLE_EXTENDED_QP] = { SZ_8M, 0, 32 },
		.tables[TAVOR_TABLE_RDB] = { SZ_16M, 0, 32 },
		.tables[TAVOR_TABLE_SRQ] = { 1024, 64, 32 },
		.tables[TAVOR_TABLE_CQ] = { SZ_16M, 128, 64 },
		.tables[TAVOR_TABLE_EQ] = { 64, 1, 64 },
		.tables[TAVOR_TABLE_MPT] = { SZ_16M, 16, 64 },
		.tables[TAVOR_TABLE_MCG] = { 8192, 0, 256 },
		.tables[TAVOR_TABLE_AV] = { SZ_16M, 0, 32 },
		.tables[TAVOR_TABLE_UAR] = { 2048, 1, 32 },
		.tables[TAVOR_TABLE_MTT] = { SZ_16M, 16, 64 },
		.responder_depth = 128,
	};
}

/* Any card that the queries would accept, down to ones that nothing fits */
static void random_card(struct dice *dice, struct tavor_caps *caps)
{
	usual_card(caps, 128);
	caps->ddr_size = roll_power(dice, 19, 31);
	caps->ddr_start = caps->ddr_size * roll(dice, 0, 4095);
	caps->ddr_top = caps->ddr_start + caps->ddr_size -
			SZ_4K * roll(dice, 0, caps->ddr_size / SZ_8K);
	caps->ddr_hidden = one_in(dice, 4);
	caps->responder_depth = roll_power(dice, 0, 7);

	random_limits(dice, caps->tables);
}

static void new_trial(struct kunit *test, struct trial *trial, u32 seed)
{
	dice_init(&trial->dice, test, seed);
	random_card(&trial->dice, &trial->caps);
	trial->request = (struct tavor_request) { .log_segment = roll(&trial->dice, 1, 5) };
}

static u64 alignment(int id, const struct tavor_table *table)
{
	switch (id) {
	case TAVOR_TABLE_QP:
	case TAVOR_TABLE_SRQ:
	case TAVOR_TABLE_CQ:
	case TAVOR_TABLE_MPT:
	case TAVOR_TABLE_MTT:
		return roundup_pow_of_two(bytes(table));
	default:
		return table->entry_size;
	}
}

static void check_placement(struct trial *trial)
{
	const struct tavor_table *tables = trial->plan.tables, *rdb = &tables[TAVOR_TABLE_RDB];
	struct dice *dice = &trial->dice;
	int id, other;

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		const struct tavor_table *a = &tables[id];

		if (!a->count)
			continue;
		REQUIRE(dice, a->base >= trial->caps.ddr_start);
		REQUIRE(dice, a->base + bytes(a) <= trial->caps.ddr_top);
		REQUIRE(dice, IS_ALIGNED(a->base, alignment(id, a)));
		for (other = 0; other < id; other++) {
			const struct tavor_table *b = &tables[other];

			REQUIRE(dice, !b->count || a->base + bytes(a) <= b->base ||
				b->base + bytes(b) <= a->base);
		}
	}
	REQUIRE(dice, upper_32_bits(rdb->base) == upper_32_bits(rdb->base + bytes(rdb) - 1));
}

static void check_limits(struct trial *trial)
{
	const struct tavor_table *tables = trial->plan.tables;
	const struct tavor_table *qp = &tables[TAVOR_TABLE_QP], *mtt = &tables[TAVOR_TABLE_MTT];
	const struct tavor_caps *caps = &trial->caps;
	struct dice *dice = &trial->dice;

	check_limit(trial, TAVOR_TABLE_QP);
	check_limit(trial, TAVOR_TABLE_EXTENDED_QP);
	check_limit(trial, TAVOR_TABLE_RDB);
	check_limit(trial, TAVOR_TABLE_CQ);
	check_limit(trial, TAVOR_TABLE_EQ);
	check_limit(trial, TAVOR_TABLE_MPT);
	check_limit(trial, TAVOR_TABLE_MCG);
	check_limit(trial, TAVOR_TABLE_UAR);
	if (caps->tables[TAVOR_TABLE_SRQ].max)
		check_limit(trial, TAVOR_TABLE_SRQ);
	else
		REQUIRE(dice, !tables[TAVOR_TABLE_SRQ].count);
	if (!caps->ddr_hidden)
		check_limit(trial, TAVOR_TABLE_AV);
	else
		REQUIRE(dice, !tables[TAVOR_TABLE_AV].count);

	/* The four special QPs start at an even number. */
	REQUIRE(dice, qp->reserved >= caps->tables[TAVOR_TABLE_QP].reserved + 4);
	REQUIRE(dice, qp->reserved % 2 == 0);
	REQUIRE(dice, tables[TAVOR_TABLE_EXTENDED_QP].count == qp->count);
	REQUIRE(dice, tables[TAVOR_TABLE_RDB].count == (u64)qp->count * trial->plan.rdb_per_qp);
	REQUIRE(dice, trial->plan.rdb_per_qp <= caps->responder_depth);
	REQUIRE(dice, tables[TAVOR_TABLE_UAR].count == caps->tables[TAVOR_TABLE_UAR].max);

	REQUIRE(dice, mtt->entry_size == max(64, 8 << trial->request.log_segment));
	REQUIRE(dice, bytes(mtt) <= 64ULL * caps->tables[TAVOR_TABLE_MTT].max);
	REQUIRE(dice, mtt->reserved * mtt->entry_size >=
		64 * caps->tables[TAVOR_TABLE_MTT].reserved);
	REQUIRE(dice, mtt->reserved < mtt->count);
}

/* Without a request, one more segment would pass the firmware's limit or hit a table. */
static void check_no_waste(struct trial *trial)
{
	const struct tavor_table *tables = trial->plan.tables, *mtt = &tables[TAVOR_TABLE_MTT];
	u64 most = 64ULL * trial->caps.tables[TAVOR_TABLE_MTT].max;
	u64 end = min(trial->caps.ddr_top, mtt->base + most);
	u64 start = trial->caps.ddr_start;
	int id;

	/* A table that has no other place may lie below the translations. */
	for (id = 0; id < TAVOR_TABLE_MTT; id++) {
		if (tables[id].count && tables[id].base == trial->caps.ddr_start &&
		    trial->caps.ddr_start + 2 * bytes(&tables[id]) > trial->caps.ddr_top)
			start += bytes(&tables[id]);
		else if (tables[id].count)
			end = min(end, tables[id].base);
	}
	REQUIRE(&trial->dice, mtt->base == start);
	REQUIRE(&trial->dice, mtt->base + bytes(mtt) + mtt->entry_size > end);
}

static void check_plan(struct trial *trial)
{
	const struct tavor_request *request = &trial->request;
	struct dice *dice = &trial->dice;
	int id;

	check_placement(trial);
	check_limits(trial);
	if (!request->count[TAVOR_TABLE_MTT])
		check_no_waste(trial);

	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		const struct tavor_table *table = &trial->plan.tables[id];
		u64 asked = request->count[id];

		if (!asked || (id == TAVOR_TABLE_AV && trial->caps.ddr_hidden))
			continue;
		if (id == TAVOR_TABLE_RDB)
			REQUIRE(dice, trial->plan.rdb_per_qp == asked);
		else if (id == TAVOR_TABLE_MTT)
			REQUIRE(dice, bytes(table) == 8 * asked << request->log_segment);
		else
			REQUIRE(dice, table->count == asked);
	}
}

static int make(struct trial *trial)
{
	int err = tavor_ddr_plan_make(&trial->caps, &trial->request, &trial->plan);

	if (err)
		REQUIRE(&trial->dice, err == -ENOSPC);
	else
		check_plan(trial);
	return err;
}

static void plan_defaults_fit_random_cards(struct kunit *test)
{
	struct trial *trial = test->priv;
	const struct tavor_limit *limits = trial->caps.tables, *mtt = &limits[TAVOR_TABLE_MTT];
	u32 seed, whole = 0, shrunk = 0, refused = 0;

	for (seed = 0; seed < CARDS; seed++) {
		new_trial(test, trial, seed);
		if (make(trial)) {
			/* The largest reserved ranges and fixed tables take far less. */
			REQUIRE(&trial->dice, trial->caps.ddr_size < SZ_32M ||
				limits[TAVOR_TABLE_RDB].max <= limits[TAVOR_TABLE_QP].reserved ||
				mtt->max < 2 * mtt->reserved + 4096);
			refused++;
		} else if (trial->plan.shrunk) {
			shrunk++;
		} else {
			whole++;
		}
	}
	KUNIT_EXPECT_GT(test, min3(whole, shrunk, refused), CARDS / 20);
}

/* Returns whether there was advice. */
static bool check_advice(struct trial *trial)
{
	struct tavor_request refused = trial->request;
	struct dice *dice = &trial->dice;
	int id;

	if (tavor_plan_advise(&trial->caps, &trial->request, tavor_ddr_plan_make)) {
		trial->request = (struct tavor_request) { .log_segment = refused.log_segment };
		REQUIRE(dice, make(trial));
		return false;
	}
	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		u32 advised = trial->request.count[id];

		REQUIRE(dice, refused.count[id] ? is_power_of_2(advised) : !advised);
	}
	REQUIRE(dice, !make(trial));
	return true;
}

static void plan_request_is_honoured_or_its_advice_fits(struct kunit *test)
{
	struct trial *trial = test->priv;
	u32 seed, honoured = 0, advised = 0;

	for (seed = 0; seed < REQUESTS; seed++) {
		new_trial(test, trial, CARDS + seed);
		random_request(&trial->dice, &trial->request);
		if (make(trial))
			advised += check_advice(trial);
		else
			honoured++;
	}
	KUNIT_EXPECT_GT(test, min(honoured, advised), REQUESTS / 10);
}

static void plan_defaults_shrink_only_on_small_cards(struct kunit *test)
{
	struct trial *trial = test->priv;
	const struct tavor_table *tables = trial->plan.tables;
	u32 mib, qps = 0;

	for (mib = 16; mib <= 512; mib *= 2) {
		dice_init(&trial->dice, test, mib);
		usual_card(&trial->caps, mib);
		KUNIT_ASSERT_EQ(test, make(trial), 0);
		KUNIT_EXPECT_EQ(test, trial->plan.shrunk, mib < 128);
		KUNIT_EXPECT_EQ(test, tables[TAVOR_TABLE_QP].count == 65536, mib >= 128);
		KUNIT_EXPECT_GE(test, tables[TAVOR_TABLE_QP].count, qps);
		KUNIT_EXPECT_GE(test, bytes(&tables[TAVOR_TABLE_MTT]), (mib - 6) * SZ_1M / 3);
		qps = tables[TAVOR_TABLE_QP].count;
	}
}

static void plan_of_128_mib_translates_36_gib(struct kunit *test)
{
	struct trial *trial = test->priv;
	const struct tavor_table *mtt = &trial->plan.tables[TAVOR_TABLE_MTT];

	usual_card(&trial->caps, 128);
	KUNIT_ASSERT_EQ(test, make(trial), 0);
	/* A region of 65 MiB has 16640 entries, which are 2080 segments. */
	KUNIT_EXPECT_GE(test, (mtt->count - mtt->reserved) / 2080 * 65, 36 * 1024);
}

static void plan_takes_a_table_of_half_the_card(struct kunit *test)
{
	struct trial *trial = test->priv;

	trial->request.count[TAVOR_TABLE_QP] = SZ_64M / 256;
	usual_card(&trial->caps, 128);
	KUNIT_ASSERT_EQ(test, make(trial), 0);
	KUNIT_EXPECT_EQ(test, trial->plan.tables[TAVOR_TABLE_MTT].base,
			trial->caps.ddr_start + SZ_64M);
}

static void plan_takes_the_sizes_of_ib_mthca(struct kunit *test)
{
	struct trial *trial = test->priv;
	u32 *count = trial->request.count;

	count[TAVOR_TABLE_QP] = 1 << 16;
	count[TAVOR_TABLE_RDB] = 4;
	count[TAVOR_TABLE_CQ] = 1 << 16;
	count[TAVOR_TABLE_MPT] = 1 << 17;
	count[TAVOR_TABLE_MCG] = 1 << 13;
	count[TAVOR_TABLE_AV] = 1 << 15;
	count[TAVOR_TABLE_MTT] = 1 << 20;
	usual_card(&trial->caps, 128);
	KUNIT_EXPECT_EQ(test, make(trial), 0);

	/* 64 MiB of translations cannot fit here, and half of that is all that need give way. */
	memset(count, 0, TAVOR_TABLE_MTT * sizeof(*count));
	usual_card(&trial->caps, 64);
	KUNIT_EXPECT_EQ(test, make(trial), -ENOSPC);
	KUNIT_EXPECT_TRUE(test, check_advice(trial));
	KUNIT_EXPECT_EQ(test, count[TAVOR_TABLE_MTT], 1 << 19);
}

static struct kunit_case plan_cases[] = {
	KUNIT_CASE_SLOW(plan_defaults_fit_random_cards),
	KUNIT_CASE_SLOW(plan_request_is_honoured_or_its_advice_fits),
	KUNIT_CASE(plan_defaults_shrink_only_on_small_cards),
	KUNIT_CASE(plan_of_128_mib_translates_36_gib),
	KUNIT_CASE(plan_takes_a_table_of_half_the_card),
	KUNIT_CASE(plan_takes_the_sizes_of_ib_mthca),
	{}
};

static struct kunit_suite plan_suite = {
	.name = "tavor_plan",
	.init = plan_case_init,
	.test_cases = plan_cases,
};

kunit_test_suite(plan_suite);
