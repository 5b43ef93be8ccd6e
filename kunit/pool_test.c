// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The translation pool, against a sorted list of the runs in use. */

#include "dice.h"
#include "hmc/pool.h"

#define CHUNK		TAVOR_POOL_CHUNK
#define MAX_RUNS	64

struct history {
	struct dice dice;
	struct tavor_pool pool;
	u32 base;
	u32 size;
	bool aligned;
	struct tavor_run runs[MAX_RUNS];
	u32 live;
	struct tavor_pool_stats stats;
};

static void begin(struct history *history, u32 base, u32 size)
{
	history->base = base;
	history->size = size;
	history->stats = (struct tavor_pool_stats) {};
	REQUIRE(&history->dice, !tavor_pool_init(&history->pool, base, size));
	history->pool.aligned = history->aligned;
}

/* The free segments before run @i, or for i == live those at the end */
static struct tavor_run gap(const struct history *history, u32 i)
{
	const struct tavor_run *runs = history->runs;
	u32 first = i ? runs[i - 1].first + runs[i - 1].count : history->base;
	u32 end = i < history->live ? runs[i].first : history->base + history->size;

	return (struct tavor_run) { first, end - first };
}

static void check_stats(struct history *history)
{
	const struct tavor_pool_stats *wanted = &history->stats;
	struct dice *dice = &history->dice;
	struct tavor_pool_stats stats;
	u32 i, largest = 0;

	for (i = 0; i <= history->live; i++)
		largest = max(largest, gap(history, i).count);
	tavor_pool_read_stats(&history->pool, &stats);
	REQUIRE(dice, stats.largest_free == largest);
	REQUIRE(dice, stats.used == wanted->used && stats.peak == wanted->peak);
	REQUIRE(dice, stats.allocations == wanted->allocations);
	REQUIRE(dice, stats.failures == wanted->failures);
}

/* The lowest place for @count segments in gap @i, or -1 */
static s64 place(const struct history *history, u32 i, u64 count)
{
	struct tavor_run free = gap(history, i);
	u32 first = free.first;

	if (count > free.count)
		return -1;
	if (history->aligned)
		first = ALIGN(first, roundup_pow_of_two(count));
	return first + count <= free.first + free.count ? (s64)first : -1;
}

/* The run must be exact, and in the lowest gap that holds it. Returns whether there was one. */
static bool take(struct history *history, u64 count)
{
	struct tavor_pool_stats *stats = &history->stats;
	struct dice *dice = &history->dice;
	struct tavor_run run;
	int err = tavor_pool_alloc(&history->pool, count, &run);
	u32 i = 0;

	while (i <= history->live && place(history, i, count) < 0)
		i++;
	if (i > history->live) {
		REQUIRE(dice, err == -ENOMEM);
		stats->failures++;
		return false;
	}

	REQUIRE(dice, !err && run.count == count && run.first == place(history, i, count));
	memmove(&history->runs[i + 1], &history->runs[i], (history->live++ - i) * sizeof(run));
	history->runs[i] = run;
	stats->allocations++;
	stats->used += count;
	stats->peak = max(stats->peak, stats->used);
	return true;
}

static void give_back(struct history *history, u32 i)
{
	struct tavor_run *run = &history->runs[i];

	tavor_pool_free(&history->pool, run);
	history->stats.used -= run->count;
	memmove(run, run + 1, (--history->live - i) * sizeof(*run));
}

static u32 bitmaps(const struct history *history)
{
	u32 i, count = 0;

	for (i = 0; i < history->pool.num_chunks; i++)
		count += !!history->pool.chunks[i].map;
	return count;
}

/* Everything comes back, the bookkeeping too, and can be had as one run. */
static void end(struct history *history)
{
	while (history->live)
		give_back(history, roll(&history->dice, 0, history->live - 1));
	check_stats(history);
	history->aligned = false;
	history->pool.aligned = false;
	REQUIRE(&history->dice, !bitmaps(history) && take(history, history->size));
	give_back(history, 0);
	tavor_pool_cleanup(&history->pool);
}

/* Favours the edges of chunks and of gaps. */
static u32 random_count(struct history *history)
{
	struct dice *dice = &history->dice;

	switch (roll(dice, 0, 4)) {
	case 0:
		return roll(dice, 1, 70);
	case 1:
		return roll(dice, 1, 2) * CHUNK + roll(dice, 0, 2) - 1;
	case 2:
		return gap(history, roll(dice, 0, history->live)).count + roll(dice, 0, 1) ?: 1;
	case 3:
		return roll(dice, 1, CHUNK);
	default:
		return roll(dice, 1, history->size / 2 + 1);
	}
}

static void run_histories(struct kunit *test, u32 first_seed, u32 count, u32 steps, u32 chunks)
{
	struct history *history = test->priv;
	struct dice *dice = &history->dice;
	u32 seed, step, size;

	for (seed = first_seed; seed < first_seed + count; seed++) {
		dice_init(dice, test, seed);
		size = roll(dice, 1, chunks * CHUNK);
		if (one_in(dice, 3))
			size = round_up(size, CHUNK);
		history->aligned = seed % 2;
		begin(history, roll(dice, 0, 5000), size);
		for (step = 0; step < steps; step++) {
			if (history->live == MAX_RUNS || (history->live && one_in(dice, 3)))
				give_back(history, roll(dice, 0, history->live - 1));
			else
				take(history, random_count(history));
			check_stats(history);
		}
		end(history);
	}
}

static void pool_agrees_over_many_short_histories(struct kunit *test)
{
	run_histories(test, 0, 2000, 12, 5);
}

static void pool_agrees_over_long_histories(struct kunit *test)
{
	run_histories(test, 2000, 10, 800, 40);
}

static void pool_merges_a_run_with_both_neighbours(struct kunit *test)
{
	struct history *history = test->priv;

	begin(history, 16, 3 * CHUNK);
	take(history, CHUNK - 1);
	take(history, CHUNK + 2);
	take(history, CHUNK - 2);
	take(history, 1);
	give_back(history, 2);
	give_back(history, 0);
	KUNIT_EXPECT_FALSE(test, take(history, CHUNK));
	give_back(history, 0);
	KUNIT_EXPECT_TRUE(test, take(history, 3 * CHUNK - 1));
	end(history);
}

static void pool_keeps_bitmaps_only_for_the_ends_of_a_run(struct kunit *test)
{
	struct history *history = test->priv;

	begin(history, 0, 1000 * CHUNK);
	KUNIT_EXPECT_EQ(test, bitmaps(history), 0);
	take(history, 1);
	KUNIT_EXPECT_EQ(test, bitmaps(history), 1);
	KUNIT_EXPECT_TRUE(test, take(history, 900 * CHUNK));
	KUNIT_EXPECT_EQ(test, bitmaps(history), 2);
	end(history);
}

static void pool_refuses_impossible_counts(struct kunit *test)
{
	struct history *history = test->priv;
	struct tavor_run run;

	begin(history, 16, 100);
	KUNIT_EXPECT_EQ(test, tavor_pool_alloc(&history->pool, 0, &run), -EINVAL);
	KUNIT_EXPECT_FALSE(test, take(history, 101));
	KUNIT_EXPECT_FALSE(test, take(history, (1ULL << 32) + 1));
	KUNIT_EXPECT_FALSE(test, take(history, U64_MAX));
	end(history);
}

static int pool_case_init(struct kunit *test)
{
	struct history *history = kunit_kzalloc(test, sizeof(*history), GFP_KERNEL);

	if (!history)
		return -ENOMEM;
	dice_init(&history->dice, test, 0);
	test->priv = history;
	return 0;
}

static struct kunit_case pool_cases[] = {
	KUNIT_CASE_SLOW(pool_agrees_over_many_short_histories),
	KUNIT_CASE_SLOW(pool_agrees_over_long_histories),
	KUNIT_CASE(pool_merges_a_run_with_both_neighbours),
	KUNIT_CASE(pool_keeps_bitmaps_only_for_the_ends_of_a_run),
	KUNIT_CASE(pool_refuses_impossible_counts),
	{}
};

static struct kunit_suite pool_suite = {
	.name = "tavor_pool",
	.init = pool_case_init,
	.test_cases = pool_cases,
};

kunit_test_suite(pool_suite);
