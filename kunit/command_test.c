// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command register, and the mailboxes of the device, its EQs and its regions. */

#include "card.h"
#include "fw/eq.h"

static struct card *started_card(struct kunit *test)
{
	static const struct tavor_request defaults = { .log_segment = 3 };

	KUNIT_ASSERT_EQ(test, card_start(test->priv, &defaults), 0);
	return test->priv;
}

static void command_register(struct kunit *test)
{
	struct card *card = test->priv;

	KUNIT_ASSERT_EQ(test, tavor_cmd_nop(&card->fw, 0), 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_NOP)->hcr, 0, 0, 0x1f, 0, 0, ANY, 0x00800031);

	KUNIT_ASSERT_EQ(test, tavor_cmd_map_events(&card->fw, 5, 0x100000400), 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAP_EQ)->hcr, 1, 0x400, 5, 0, 0, ANY,
		     0x00800012);
	tavor_cmd_unmap_events(&card->fw, 5, 0x400);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAP_EQ)->hcr, 0, 0x400, 0x80000005);
}

static void command_statuses(struct kunit *test)
{
	static const struct {
		u8 status;
		int err;
	} statuses[] = {
		{ 0x01, -EIO }, { 0x02, -EOPNOTSUPP }, { 0x03, -EINVAL }, { 0x06, -EBUSY },
		{ 0x08, -ENOMEM }, { 0x09, -EIO }, { 0x10, -EINVAL }, { 0x21, -EBUSY },
		{ 0x30, -EBADMSG }, { 0x40, -EINVAL }, { 0xfe, -EIO },
	};
	struct card *card = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(statuses); i++) {
		card_refuse(card, 0, statuses[i].status);
		KUNIT_EXPECT_EQ_MSG(test, tavor_cmd_nop(&card->fw, 0), statuses[i].err,
				    "status %#x", statuses[i].status);
	}
	KUNIT_EXPECT_EQ(test, tavor_cmd_nop(&card->fw, 0), 0);
}

static void only_a_refusal_to_release_memory_stops_the_card(struct kunit *test)
{
	struct card *card = test->priv;

	card_refuse(card, 0, 0x09);
	tavor_cmd_unmap_events(&card->fw, 5, 0x400);
	card_refuse(card, 0, 0x09);
	tavor_cmd_close_ib(&card->fw, 1);
	card_refuse(card, 0, 0x09);
	tavor_cmd_cancel_special_qp(&card->fw, TAVOR_SPECIAL_QP1);
	KUNIT_EXPECT_FALSE(test, card->fw.failed);

	card_refuse(card, 0, 0x09);
	tavor_cmd_close_hca(&card->fw);
	KUNIT_EXPECT_EQ(test, tavor_cmd_nop(&card->fw, 0), -EIO);
	KUNIT_EXPECT_EQ(test, card->commands, 4);
}

static void command_init_hca(struct kunit *test)
{
	static const struct tavor_table tables[TAVOR_NUM_TABLES] = {
		[TAVOR_TABLE_QP] = { .base = 0x811000000, .count = 1 << 16 },
		[TAVOR_TABLE_EXTENDED_QP] = { .base = 0x812000000, .count = 1 << 16 },
		[TAVOR_TABLE_RDB] = { .base = 0x813000000, .count = 1 << 18 },
		[TAVOR_TABLE_SRQ] = { .base = 0x814008000, .count = 1 << 10 },
		[TAVOR_TABLE_CQ] = { .base = 0x814400000, .count = 1 << 15 },
		[TAVOR_TABLE_EQ] = { .base = 0x815001000, .count = 1 << 6 },
		[TAVOR_TABLE_MPT] = { .base = 0x816000000, .count = 1 << 17 },
		[TAVOR_TABLE_MTT] = { .base = 0x810000000, .count = 12345 },
		[TAVOR_TABLE_MCG] = { .base = 0x817000000, .count = 1 << 13, .entry_size = 256 },
		[TAVOR_TABLE_UAR] = { .base = 0x817210000, .count = 2048 },
	};
	struct tavor_init_hca_params params = { .tables = tables, .mcg_hashed = 4096 };
	struct card *card = started_card(test);

	KUNIT_ASSERT_EQ(test, tavor_cmd_init_hca(&card->fw, &params), 0);
	EXPECT_BOX(test, card_saw(test, card, OP_INIT_HCA)->box, 0x200,
		   0x14, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? 3 : 1,
		   0x30, 8, 0x34, 0x11000010,
		   0x48, 8, 0x4c, 0x1400800a,
		   0x50, 8, 0x54, 0x1440000f,
		   0x60, 8, 0x64, 0x12000000,
		   0x80, 8, 0x84, 0x15001006,
		   0x90, 8,
		   0xc0, 8, 0xc4, 0x17000000, 0xd0, 8, 0xd4, 4096, 0xd8, 13,
		   0xf0, 8, 0xf4, 0x16000000, 0xf8, 17,
		   0x100, 8, 0x104, 0x10000000,
		   0x128, PAGE_SHIFT - 12,
		   0x130, 8, 0x134, 0x17210000);
}

static void command_init_ib(struct kunit *test)
{
	struct card *card = started_card(test);
	const struct card_command *command;

	KUNIT_ASSERT_EQ(test, tavor_cmd_init_ib(&card->fw, 2), 0);
	command = card_saw(test, card, OP_INIT_IB);
	KUNIT_EXPECT_EQ(test, command_modifier(command), 2);
	EXPECT_BOX(test, command->box, 0x100, 0x00, 0x4380, 0x04, 32, 0x08, 64);
}

static void command_mad_modifiers(struct kunit *test)
{
	void *mad = kunit_kzalloc(test, 0x100, GFP_KERNEL);
	struct tavor_mad_origin origin = {
		.grh = "the GRH is copied as it is, all 40 bytes", .local_qpn = 1,
		.remote_qpn = 0x123456, .slid = 0xabcd, .pkey_index = 5, .sl = 9, .path_bits = 0x45,
	};
	struct tavor_mad_request request = { .mad = mad, .port = 2, .skip_mkey = true };
	struct card *card = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, mad);
	KUNIT_ASSERT_EQ(test, tavor_cmd_mad(&card->fw, &request, mad), 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAD_IFC)->hcr,
		     ANY, ANY, 2, ANY, ANY, ANY, 0x00801024);

	request = (struct tavor_mad_request) {
		.mad = mad, .origin = &origin, .port = 1, .skip_bkey = true,
	};
	KUNIT_ASSERT_EQ(test, tavor_cmd_mad(&card->fw, &request, mad), 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAD_IFC)->hcr,
		     ANY, ANY, 0xabcd0001, ANY, ANY, ANY, 0x00806024);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAD_IFC)->box + 0x100 / 4,
		     1, 0, 0x123456, 0x90c5abcd, 5);
	KUNIT_EXPECT_MEMEQ(test, card_saw(test, card, OP_MAD_IFC)->box + 0x140 / 4, origin.grh, 40);
}

static void expect_eq(struct kunit *test, bool msix, u32 flags, u32 selector)
{
	struct card *card = test->priv;
	struct tavor_queue_memory ring;
	struct tavor_eq_params params = {
		.ring = &ring.buf, .entries = 128, .key = 0xabcd0123, .pdn = 0x456789, .eqn = 3,
	};
	const struct card_command *command;
	struct tavor_eq eq;
	u32 i;

	card->fw.msix = msix;
	KUNIT_ASSERT_EQ(test, tavor_queue_memory_alloc(&card->hmc, &ring, 128 * 32, 1, 0), 0);
	KUNIT_ASSERT_EQ(test, tavor_eq_create(&card->fw.vectors[2], &eq, &params), 0);
	command = card_saw(test, card, OP_SW2HW_EQ);
	KUNIT_EXPECT_EQ(test, command_modifier(command), 3);
	EXPECT_BOX(test, command->box, 0x40, 0x00, flags, 0x0c, 7 << 24 | CARD_UAR, 0x10, 0x456789,
		   0x14, selector, 0x1c, 0xabcd0123);
	for (i = 0; i < 128; i++)
		EXPECT_BITS(test, tavor_buf_at(&ring.buf, 32 * i), 0x1c, 7, 7, 1);
	tavor_eq_destroy(&eq);
	tavor_queue_memory_free(&card->hmc, &ring);
}

static void eq_context(struct kunit *test)
{
	struct card *card = started_card(test);

	card->fw.vectors = kunit_kcalloc(test, 3, sizeof(*card->fw.vectors), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, card->fw.vectors);
	tavor_vector_init(&card->fw.vectors[2], &card->fw);
	/* Armed, on the adapter's pin or on MSI-X vector 2 */
	expect_eq(test, false, 0x01040100, 39);
	expect_eq(test, true, 0x01040100, 0x82);
}

static void mpt_of_a_physical_region(struct kunit *test)
{
	struct card *card = started_card(test);
	const struct card_command *command;
	struct tavor_region region;

	KUNIT_ASSERT_EQ(test, tavor_region_create_physical(&card->hmc, &region, 0x123456, 0), 0);
	command = card_saw(test, card, OP_SW2HW_MPT);
	KUNIT_EXPECT_EQ(test, command_modifier(command), region.key & 0x1ffff);
	KUNIT_EXPECT_GE(test, command_modifier(command), 16);
	EXPECT_BOX(test, command->box, 0x40, 0x00, 0x20700, 0x08, region.key, 0x0c, 0x123456,
		   0x18, 0xffffffff, 0x1c, 0xffffffff);

	tavor_region_destroy(&card->hmc, &region);
	EXPECT_WORDS(test, card_saw(test, card, OP_HW2SW_MPT)->hcr,
		     0, 0, region.key & 0x1ffff, 0, 0, ANY, 0x0080100f);
}

static void mpt_and_mtt_of_a_translated_region(struct kunit *test)
{
	struct card *card = started_card(test);
	const struct card_command *command;
	struct tavor_region region;

	if (!IS_ENABLED(CONFIG_ARCH_DMA_ADDR_T_64BIT))
		kunit_skip(test, "needs 64-bit bus addresses");
	KUNIT_ASSERT_EQ(test, map_pages(card, &region, 3, 3), 0);
	/* After firmware's 16 segments, and padded to an even count */
	command = card_saw(test, card, OP_WRITE_MTT);
	KUNIT_EXPECT_EQ(test, command_modifier(command), 4);
	EXPECT_WORDS(test, command->box, 8, 0x10000400, 0, 0,
		     1, 0x000001, 1, 0x200001, 1, 0x400001, 0, 0);
	EXPECT_BOX(test, card_saw(test, card, OP_SW2HW_MPT)->box, 0x40, 0x00, 0x20500, 0x04, 9,
		   0x08, region.key, 0x0c, 7, 0x10, 0x7f12, 0x14, 0x34567891, 0x1c, 0x402003,
		   0x2c, 8, 0x30, 0x10000400);
	tavor_region_destroy(&card->hmc, &region);

	/* A mailbox holds 510 entries. */
	KUNIT_ASSERT_EQ(test, map_pages(card, &region, 512, 512), 0);
	command = card_saw(test, card, OP_WRITE_MTT);
	KUNIT_EXPECT_EQ(test, command_modifier(command), 2);
	EXPECT_WORDS(test, command->box, 8, 0x10000400 + 510 * 8, 0, 0,
		     1, 0x3fc00001, 1, 0x3fe00001);
	tavor_region_destroy(&card->hmc, &region);
}

static void region_that_fails_leaves_nothing(struct kunit *test)
{
	struct card *card = started_card(test);
	struct tavor_region region;
	int skip;

	KUNIT_EXPECT_EQ(test, map_pages(card, &region, 9, 8), -EINVAL);
	KUNIT_EXPECT_EQ(test, map_pages(card, &region, 8, 9), -EINVAL);
	/* Too few for the length, as when a 32-bit kernel has cut that short for pinning */
	KUNIT_EXPECT_EQ(test, map_pages(card, &region, 2, 2), -EINVAL);
	/* Two WRITE_MTTs and the SW2HW_MPT */
	for (skip = 0; skip < 3; skip++) {
		card_refuse(card, skip, 0x01);
		KUNIT_EXPECT_EQ(test, map_pages(card, &region, 600, 600), -EIO);
	}
	KUNIT_EXPECT_EQ(test, card->hmc.pool.stats.used, 0);
	KUNIT_EXPECT_EQ(test, tavor_ids_used(&card->hmc.ids[TAVOR_ID_MPT]), 16);
}

static struct {
	u32 entries[TAVOR_NUM_TABLES];
	enum tavor_table_id refused;
} mapped;

static int count_map(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count)
{
	if (id == mapped.refused)
		return -ENOMEM;
	mapped.entries[id] += count;
	return 0;
}

static void count_unmap(struct tavor_hmc *hmc, enum tavor_table_id id, u32 first, u32 count)
{
	mapped.entries[id] -= count;
}

static void entries_are_mapped_while_they_are_held(struct kunit *test)
{
	struct card *card = test->priv;
	struct tavor_region region;

	mapped.refused = TAVOR_TABLE_QP;
	card->hmc_ops.map = count_map;
	card->hmc_ops.unmap = count_unmap;
	started_card(test);
	KUNIT_EXPECT_EQ(test, tavor_special_qpn_claim(&card->hmc, 1024), -ENOMEM);
	KUNIT_ASSERT_EQ(test, map_pages(card, &region, 17, 17), 0);
	KUNIT_EXPECT_EQ(test, mapped.entries[TAVOR_TABLE_MTT], 3);
	KUNIT_EXPECT_EQ(test, mapped.entries[TAVOR_TABLE_MPT], 1);
	tavor_region_destroy(&card->hmc, &region);

	mapped.refused = TAVOR_TABLE_MPT;
	KUNIT_EXPECT_EQ(test, map_pages(card, &region, 17, 17), -ENOMEM);
	mapped.refused = TAVOR_TABLE_MTT;
	KUNIT_EXPECT_EQ(test, map_pages(card, &region, 17, 17), -ENOMEM);
	KUNIT_ASSERT_EQ(test, tavor_special_qpn_claim(&card->hmc, 1024), 0);
	KUNIT_EXPECT_EQ(test, mapped.entries[TAVOR_TABLE_QP], 1);
	tavor_special_qpn_release(&card->hmc, 1024);

	KUNIT_EXPECT_NULL(test, memchr_inv(mapped.entries, 0, sizeof(mapped.entries)));
	KUNIT_EXPECT_EQ(test, card->hmc.pool.stats.used, 0);
	KUNIT_EXPECT_EQ(test, tavor_ids_used(&card->hmc.ids[TAVOR_ID_MPT]), 16);
}

static struct kunit_case command_cases[] = {
	KUNIT_CASE(command_register),
	KUNIT_CASE(command_statuses),
	KUNIT_CASE(only_a_refusal_to_release_memory_stops_the_card),
	KUNIT_CASE(command_init_hca),
	KUNIT_CASE(command_init_ib),
	KUNIT_CASE(command_mad_modifiers),
	KUNIT_CASE(eq_context),
	KUNIT_CASE(mpt_of_a_physical_region),
	KUNIT_CASE(mpt_and_mtt_of_a_translated_region),
	KUNIT_CASE(region_that_fails_leaves_nothing),
	KUNIT_CASE(entries_are_mapped_while_they_are_held),
	{}
};

static struct kunit_suite command_suite = {
	.name = "tavor_commands",
	.init = card_case_init,
	.exit = card_case_exit,
	.test_cases = command_cases,
};

kunit_test_suite(command_suite);
