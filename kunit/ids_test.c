// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The allocator of object numbers. */

#include <linux/log2.h>

#include "dice.h"
#include "hmc/ids.h"

#define HISTORIES	2000
#define STEPS		16
#define MAX_LOG_COUNT	4

struct history {
	struct dice dice;
	struct tavor_ids ids;
	u32 count;
	u32 reserved;
	u32 bits;
	u32 banned;
	u32 live;
	struct {
		u32 number;
		bool live;
		bool seen;
	} slots[1 << MAX_LOG_COUNT];
};

static void take(struct history *history)
{
	struct dice *dice = &history->dice;
	u32 number, index;
	int err = tavor_id_alloc(&history->ids, &number);

	if (history->reserved + history->live == history->count) {
		REQUIRE(dice, err == -ENOMEM);
		return;
	}
	REQUIRE(dice, !err);
	index = number % history->count;
	REQUIRE(dice, index >= history->reserved && !history->slots[index].live);
	REQUIRE(dice, number < (history->bits ? BIT_ULL(history->bits) : history->count));
	REQUIRE(dice, !history->banned || number != history->banned);
	if (history->bits && history->slots[index].seen)
		REQUIRE(dice, number != history->slots[index].number);

	history->slots[index].number = number;
	history->slots[index].live = true;
	history->slots[index].seen = true;
	history->live++;
}

static void give_back(struct history *history, u32 index)
{
	if (!history->slots[index].live)
		return;
	tavor_id_free(&history->ids, history->slots[index].number);
	history->slots[index].live = false;
	history->live--;
}

static void begin(struct history *history)
{
	struct dice *dice = &history->dice;

	history->count = roll_power(dice, 0, MAX_LOG_COUNT);
	history->reserved = roll(dice, 0, history->count);
	if (!one_in(dice, 4)) {
		history->bits = one_in(dice, 2) ? ilog2(history->count) + 2 : roll(dice, 24, 32);
		history->banned = roll(dice, 0, 3 * history->count);
	}
	REQUIRE(dice, !tavor_ids_init(&history->ids, history->count, history->reserved,
				      history->bits, history->banned));
	history->ids.random = one_in(dice, 3);
}

static void ids_agree_over_many_histories(struct kunit *test)
{
	u32 seed, step, index;

	for (seed = 0; seed < HISTORIES; seed++) {
		struct history history = {};
		struct dice *dice = &history.dice;

		dice_init(dice, test, seed);
		begin(&history);
		for (step = 0; step < STEPS; step++) {
			index = roll(dice, min(history.reserved, history.count - 1),
				     history.count - 1);
			if (one_in(dice, 2))
				take(&history);
			else
				give_back(&history, index);
			REQUIRE(dice, tavor_ids_used(&history.ids) ==
				history.reserved + history.live);
		}
		for (index = 0; index < history.count; index++)
			give_back(&history, index);
		REQUIRE(dice, tavor_ids_available(&history.ids) ==
			history.count - history.reserved);
		tavor_ids_cleanup(&history.ids);
	}
}

static void ids_run_out_and_all_come_back(struct kunit *test)
{
	u32 *numbers = kunit_kcalloc(test, 2049, sizeof(*numbers), GFP_KERNEL);
	struct tavor_ids ids;
	u32 round, taken;

	KUNIT_ASSERT_NOT_NULL(test, numbers);
	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 2048, 100, 24, 0), 0);
	for (round = 0; round < 2; round++) {
		taken = 0;
		while (taken <= 2048 && !tavor_id_alloc(&ids, &numbers[taken]))
			taken++;
		KUNIT_EXPECT_EQ(test, taken, 1948);
		while (taken--)
			tavor_id_free(&ids, numbers[taken]);
	}
	tavor_ids_cleanup(&ids);
}

static void ids_rotate_in_as_few_steps_as_hold_them(struct kunit *test)
{
	u32 i, number, highest = 0, *held = kunit_kcalloc(test, 100, sizeof(*held), GFP_KERNEL);
	struct tavor_ids ids;

	KUNIT_ASSERT_NOT_NULL(test, held);
	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 4096, 20, 24, 0), 0);
	ids.step = 64;
	for (i = 0; i < 100; i++)
		KUNIT_EXPECT_EQ(test, tavor_id_alloc(&ids, &held[i]), 0);
	/* 120 are in use, which leaves too few of 128 to rotate in. */
	for (i = 0; i < 1000; i++) {
		KUNIT_EXPECT_EQ(test, tavor_id_alloc(&ids, &number), 0);
		highest = max(highest, number % 4096);
		tavor_id_free(&ids, number);
	}
	KUNIT_EXPECT_EQ(test, highest, 191);

	for (i = 0; i < 100; i++)
		tavor_id_free(&ids, held[i]);
	KUNIT_EXPECT_EQ(test, tavor_id_alloc(&ids, &number), 0);
	KUNIT_EXPECT_EQ(test, number % 4096, 20);
	tavor_id_free(&ids, number);
	tavor_ids_cleanup(&ids);
}

static void ids_of_an_absent_table_run_out_at_once(struct kunit *test)
{
	struct tavor_ids ids;
	u32 number;

	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 0, 0, 24, 0), 0);
	KUNIT_EXPECT_EQ(test, tavor_id_alloc(&ids, &number), -ENOMEM);
	tavor_ids_cleanup(&ids);
}

static void ids_rotate_before_they_reuse_an_index(struct kunit *test)
{
	struct tavor_ids ids;
	u32 i, number;

	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 8, 3, 24, 0), 0);
	for (i = 0; i < 12; i++) {
		KUNIT_ASSERT_EQ(test, tavor_id_alloc(&ids, &number), 0);
		KUNIT_EXPECT_EQ(test, number, i / 5 * 8 + 3 + i % 5);
		tavor_id_free(&ids, number);
	}
	tavor_ids_cleanup(&ids);
}

/* The last entry of a table of 65536 QPs: its last number would be the multicast QPN. */
static void ids_use_all_upper_bits_but_the_banned_ones(struct kunit *test)
{
	struct tavor_ids ids;
	u32 i, number;

	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 0x10000, 0xffff, 24, 0xffffff), 0);
	for (i = 0; i < 600; i++) {
		KUNIT_ASSERT_EQ(test, tavor_id_alloc(&ids, &number), 0);
		tavor_id_free(&ids, number);
		KUNIT_ASSERT_EQ(test, number, (i % 255) << 16 | 0xffff);
	}
	tavor_ids_cleanup(&ids);
}

static void ids_go_on_where_the_last_start_stopped(struct kunit *test)
{
	DECLARE_BITMAP(seen, 8 * 256) = {};
	struct tavor_ids ids;
	u32 start, i, number;
	u8 generation = 250;

	for (start = 1; start < 20; start++) {
		KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 8, 3, 24, 0), 0);
		tavor_ids_continue(&ids, generation);
		for (i = 0; i < start; i++) {
			KUNIT_ASSERT_EQ(test, tavor_id_alloc(&ids, &number), 0);
			tavor_id_free(&ids, number);
			KUNIT_EXPECT_FALSE(test, __test_and_set_bit(number, seen));
		}
		generation = tavor_ids_next_generation(&ids);
		tavor_ids_cleanup(&ids);
	}
}

/* By chance, a bit would stay the same in one run of 2^99. */
static void random_ids_vary_in_every_upper_bit(struct kunit *test)
{
	u32 i, number, ones = 0, zeros = 0;
	struct tavor_ids ids;

	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 256, 0, 32, 0), 0);
	ids.random = true;
	for (i = 0; i < 100; i++) {
		KUNIT_ASSERT_EQ(test, tavor_id_alloc(&ids, &number), 0);
		tavor_id_free(&ids, number);
		ones |= number;
		zeros |= ~number;
	}
	KUNIT_EXPECT_EQ(test, (ones & zeros) >> 8, 0xffffff);
	tavor_ids_cleanup(&ids);
}

static void ids_pairs_are_aligned_and_pass_over_single_holes(struct kunit *test)
{
	struct tavor_ids ids;
	u32 i, number;

	KUNIT_ASSERT_EQ(test, tavor_ids_init(&ids, 16, 3, 32, 0), 0);
	ids.random = true;
	for (i = 3; i < 16; i++)
		KUNIT_EXPECT_EQ(test, tavor_id_alloc(&ids, &number), 0);
	for (i = 3; i <= 9; i++)
		if (i != 4 && i != 7)
			tavor_id_free(&ids, i);

	/* 3, 5, 6, 8 and 9 are free. */
	KUNIT_EXPECT_EQ(test, tavor_id_alloc_pair(&ids, &number), 0);
	KUNIT_EXPECT_EQ(test, tavor_id_index(&ids, number), 8);
	KUNIT_EXPECT_EQ(test, tavor_id_alloc_pair(&ids, &number), -ENOMEM);
	KUNIT_EXPECT_EQ(test, tavor_ids_available(&ids), 3);

	for (i = 4; i < 16; i++)
		if (i != 5 && i != 6)
			tavor_id_free(&ids, i);
	tavor_ids_cleanup(&ids);
}

static struct kunit_case ids_cases[] = {
	KUNIT_CASE_SLOW(ids_agree_over_many_histories),
	KUNIT_CASE(ids_run_out_and_all_come_back),
	KUNIT_CASE(ids_rotate_in_as_few_steps_as_hold_them),
	KUNIT_CASE(ids_of_an_absent_table_run_out_at_once),
	KUNIT_CASE(ids_rotate_before_they_reuse_an_index),
	KUNIT_CASE(ids_use_all_upper_bits_but_the_banned_ones),
	KUNIT_CASE(ids_go_on_where_the_last_start_stopped),
	KUNIT_CASE(random_ids_vary_in_every_upper_bit),
	KUNIT_CASE(ids_pairs_are_aligned_and_pass_over_single_holes),
	{}
};

static struct kunit_suite ids_suite = {
	.name = "tavor_ids",
	.test_cases = ids_cases,
};

kunit_test_suite(ids_suite);
