// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The multicast table, read as the card reads it. */

#include "card.h"
#include "dice.h"
#include "hmc/mcg.h"

#define ENTRIES		16
#define HASHED		(ENTRIES / 2)
#define GROUPS		8
#define QPS		2
#define FIRST_QPN	0xab0000

struct table {
	u8 entries[ENTRIES][256];
	/* a bit for each QP that a packet to the group has to reach */
	u32 members[GROUPS];
	/* the group that is being changed, and writes after which another was wrong */
	u32 changing;
	u32 bad_writes;
};

/* Even groups hash to 0, and odd ones to 1. */
static const u8 *mgid(u32 group)
{
	static u8 mgids[2 * ENTRIES][16];

	set_word(mgids[group], 0, 0xff12401b);
	set_word(mgids[group], 12, group << 8 | group % 2);
	return mgids[group];
}

/* The QPs that a packet reaches, or -1 if the chain is broken */
static int deliver(const struct table *table, u32 group)
{
	u32 hops, offset, index = group % 2;
	int reached = 0;

	for (hops = 0; memcmp(table->entries[index] + 0x10, mgid(group), 16); hops++) {
		index = word_at(table->entries[index], 0x00) >> 6;
		if (!index)
			return 0;
		if (index < HASHED || index >= ENTRIES || hops == ENTRIES)
			return -1;
	}
	for (offset = 0x20; offset < 256 && word_at(table->entries[index], offset) >> 31;
	     offset += 4)
		reached |= 1 << (word_at(table->entries[index], offset) % 16);
	return reached;
}

static void store_entry(struct card *card, const struct card_command *command)
{
	struct table *table = card->observer_data;
	u32 group;

	if (command_opcode(command) != OP_WRITE_MGM)
		return;
	if (command_modifier(command) < ENTRIES)
		memcpy(table->entries[command_modifier(command)], command->box, 256);
	else
		table->bad_writes++;
	for (group = 0; group < GROUPS; group++)
		if (group != table->changing && deliver(table, group) != table->members[group])
			table->bad_writes++;
}

static struct table *start_table(struct kunit *test)
{
	static const struct tavor_request request = {
		.count = { [TAVOR_TABLE_MCG] = ENTRIES },
		.log_segment = 3,
	};
	struct table *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	struct card *card = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, table);
	KUNIT_ASSERT_EQ(test, card_start(card, &request), 0);
	card->observer_data = table;
	card->observer = store_entry;
	return table;
}

static struct tavor_hmc *hmc_of(struct kunit *test)
{
	return &((struct card *)test->priv)->hmc;
}

static void mcg_entries_and_their_links(struct kunit *test)
{
	struct table *table = start_table(test);
	struct tavor_hmc *hmc = hmc_of(test);

	KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc, mgid(1), 0xab0401), 0);
	KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc, mgid(1), 0xcd0402), 0);
	KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc, mgid(1), 0xab0401), 0);
	KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc, mgid(3), 0xef0403), 0);
	EXPECT_BOX(test, table->entries[1], 256, 0x00, HASHED << 6, 0x10, 0xff12401b, 0x1c, 0x101,
		   0x20, 0x80ab0401, 0x24, 0x80cd0402);
	EXPECT_BOX(test, table->entries[HASHED], 256, 0x10, 0xff12401b, 0x1c, 0x301,
		   0x20, 0x80ef0403);

	/* The last member moves into the gap, and then the successor into the head. */
	KUNIT_EXPECT_EQ(test, tavor_mcg_detach(hmc, mgid(1), 0xab0401), 0);
	EXPECT_WORDS(test, table->entries[1] + 0x20, 0x80cd0402, 0);
	KUNIT_EXPECT_EQ(test, tavor_mcg_detach(hmc, mgid(1), 0xab0401), -EINVAL);
	KUNIT_EXPECT_EQ(test, tavor_mcg_detach(hmc, mgid(1), 0xcd0402), 0);
	EXPECT_BOX(test, table->entries[1], 256, 0x10, 0xff12401b, 0x1c, 0x301, 0x20, 0x80ef0403);
	KUNIT_EXPECT_EQ(test, tavor_mcg_detach(hmc, mgid(3), 0xef0403), 0);
	EXPECT_BOX(test, table->entries[1], 256, 0x00, 0);
}

static void mcg_chains_grow_at_their_end(struct kunit *test)
{
	struct table *table = start_table(test);
	u32 group;

	for (group = 1; group <= 5; group += 2)
		KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc_of(test), mgid(group), FIRST_QPN), 0);
	EXPECT_WORDS(test, table->entries[1], HASHED << 6);
	EXPECT_WORDS(test, table->entries[HASHED], (HASHED + 1) << 6);
	EXPECT_WORDS(test, table->entries[HASHED + 1], 0);
}

static void mcg_chains_are_whole_after_every_write(struct kunit *test)
{
	struct table *table = start_table(test);
	struct card *card = test->priv;
	struct dice dice;
	u32 step;

	dice_init(&dice, test, 0);
	for (step = 0; step < 300; step++) {
		u32 group = roll(&dice, 0, GROUPS - 1), qp = roll(&dice, 0, QPS - 1);
		int err;

		table->changing = group;
		if (table->members[group] & BIT(qp)) {
			err = tavor_mcg_detach(&card->hmc, mgid(group), FIRST_QPN + qp);
		} else {
			if (one_in(&dice, 3))
				card_refuse(card, roll(&dice, 0, 2), 0x10);
			err = tavor_mcg_attach(&card->hmc, mgid(group), FIRST_QPN + qp);
		}
		REQUIRE(&dice, !err == (card->refused != card->commands));
		card->refused = 0;
		if (!err)
			table->members[group] ^= BIT(qp);
		REQUIRE(&dice, !table->bad_writes);
		REQUIRE(&dice, deliver(table, group) == table->members[group]);
	}
}

static void mcg_runs_out_of_members_and_entries(struct kunit *test)
{
	struct table *table = start_table(test);
	struct tavor_hmc *hmc = hmc_of(test);
	u32 i;

	for (i = 0; i < 56; i++)
		KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc, mgid(0), FIRST_QPN + i), 0);
	KUNIT_EXPECT_EQ(test, tavor_mcg_attach(hmc, mgid(0), FIRST_QPN + i), -ENOMEM);
	EXPECT_WORDS(test, table->entries[0] + 0xfc, 0x80ab0037);

	for (i = 1; i <= ENTRIES - HASHED; i++)
		KUNIT_ASSERT_EQ(test, tavor_mcg_attach(hmc, mgid(2 * i), FIRST_QPN), 0);
	KUNIT_EXPECT_EQ(test, tavor_mcg_attach(hmc, mgid(2 * i), FIRST_QPN), -ENOMEM);
	KUNIT_EXPECT_EQ(test, tavor_mcg_detach(hmc, mgid(4), FIRST_QPN), 0);
	KUNIT_EXPECT_EQ(test, tavor_mcg_attach(hmc, mgid(2 * i), FIRST_QPN), 0);
}

static void mcg_refuses_a_hash_beyond_the_table(struct kunit *test)
{
	static const u8 group[16] = { 0xff, [15] = HASHED };

	start_table(test);
	KUNIT_EXPECT_EQ(test, tavor_mcg_attach(hmc_of(test), group, FIRST_QPN), -EIO);
}

static struct kunit_case mcg_cases[] = {
	KUNIT_CASE(mcg_entries_and_their_links),
	KUNIT_CASE(mcg_chains_grow_at_their_end),
	KUNIT_CASE_SLOW(mcg_chains_are_whole_after_every_write),
	KUNIT_CASE(mcg_runs_out_of_members_and_entries),
	KUNIT_CASE(mcg_refuses_a_hash_beyond_the_table),
	{}
};

static struct kunit_suite mcg_suite = {
	.name = "tavor_multicast",
	.init = card_case_init,
	.exit = card_case_exit,
	.test_cases = mcg_cases,
};

kunit_test_suite(mcg_suite);
