// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading the answers to the four device queries. */

#include "card.h"

static const struct tavor_caps *query(struct kunit *test)
{
	struct card *card = test->priv;

	KUNIT_ASSERT_EQ(test, card_query(card), 0);
	return &card->fw.caps;
}

/* Neighbouring fields differ, so that one in another's place shows. */
static const struct tavor_caps *query_odd_limits(struct kunit *test)
{
	static const u32 limits[0x100 / 4] = {
		[0x10 / 4] = 0x0f0e0916, 0x500b0000, 0x00100615, 0x00140105,
		[0x20 / 4] = 0x30280213, 0x00000012, 0x00060005, 0x00000011,
		[0x34 / 4] = 0x000c3142, 0x00000004, 0x00070007,
		[0x44 / 4] = 0x00340347, 0x3002000c,
		[0x50 / 4] = 0x001d0200,
		[0x60 / 4] = 0x0003020c, 0x40170000,
		[0x80 / 4] = 0x01000200, 0x00200010, 0x00800100, 0x00400008,
	};
	struct card *card = test->priv;

	cpu_to_be32_array(card->limits_box, limits, ARRAY_SIZE(limits));
	return query(test);
}

static void caps_of_firmware_and_memory(struct kunit *test)
{
	const struct tavor_caps *caps = query(test);

	KUNIT_EXPECT_STREQ(test, &caps->version[0], "3.5.950");
	KUNIT_EXPECT_EQ(test, caps->commands, 16);
	KUNIT_EXPECT_EQ(test, caps->error_offset, 0x1f000);
	KUNIT_EXPECT_EQ(test, caps->error_words, 16);
	KUNIT_EXPECT_EQ(test, caps->ddr_start, 0x810000000);
	KUNIT_EXPECT_EQ(test, caps->ddr_top, 0x817a00000);
	KUNIT_EXPECT_EQ(test, caps->ddr_size, SZ_128M);
	KUNIT_EXPECT_TRUE(test, caps->ddr_hidden);
	KUNIT_EXPECT_EQ(test, caps->inta_pin, 39);

	set_word(((struct card *)test->priv)->ddr_box, 0x10, 0x0f);
	KUNIT_EXPECT_FALSE(test, query(test)->ddr_hidden);
}

static void caps_of_tables(struct kunit *test)
{
	const struct tavor_caps *caps = query_odd_limits(test);

	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_QP], 1 << 22, 512, 512);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_EXTENDED_QP], 1 << 22, 0, 16);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_RDB], 1 << 17, 0, 32);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_SRQ], 1 << 11, 32, 64);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_CQ], 1 << 21, 64, 256);
	/* A 1 is one EQ as a count, and two as a log. */
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_EQ], 32, 2, 128);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_MPT], 1 << 20, 4, 64);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_MTT], 1 << 19, 8, 64);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_AV], 1 << 18, 0, 32);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_MCG], 1 << 12, 2, 64);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_UAR], SZ_4M / PAGE_SIZE, 3, 8);
	EXPECT_LIMIT(test, caps->pd, 1 << 23, 4, 0);
}

static void caps_of_queues_and_ports(struct kunit *test)
{
	const struct tavor_caps *caps = query_odd_limits(test);

	KUNIT_EXPECT_EQ(test, caps->max_srq_wqes, 32767);
	KUNIT_EXPECT_EQ(test, caps->max_qp_wqes, 16383);
	KUNIT_EXPECT_EQ(test, caps->max_cqes, 65535);
	KUNIT_EXPECT_EQ(test, caps->max_region_size, 1ULL << 40);
	KUNIT_EXPECT_EQ(test, caps->requester_depth, 64);
	KUNIT_EXPECT_EQ(test, caps->responder_depth, 32);
	KUNIT_EXPECT_EQ(test, caps->max_sges, 29);
	KUNIT_EXPECT_EQ(test, caps->max_wqe_size, 512);
	KUNIT_EXPECT_EQ(test, caps->max_group_qps, 8);
	KUNIT_EXPECT_EQ(test, caps->ack_delay, 12);
	KUNIT_EXPECT_EQ(test, caps->mtu, 3);
	KUNIT_EXPECT_EQ(test, caps->widths, 1);
	KUNIT_EXPECT_EQ(test, caps->vls, 4);
	KUNIT_EXPECT_EQ(test, caps->ports, 2);
	KUNIT_EXPECT_EQ(test, caps->gids, 16);
	KUNIT_EXPECT_EQ(test, caps->pkeys, 128);
	KUNIT_EXPECT_EQ(test, caps->rates, 7);
}

static void caps_of_old_firmware(struct kunit *test)
{
	struct card *card = test->priv;
	const struct tavor_caps *caps;

	/* No SRQ flag, and no list of rates */
	set_word(card->limits_box, 0x44, 0x00340307);
	set_word(card->limits_box, 0x3c, 0x00000006);
	caps = query(test);
	KUNIT_EXPECT_EQ(test, caps->tables[TAVOR_TABLE_SRQ].max, 0);
	KUNIT_EXPECT_EQ(test, caps->rates, 3);
}

static void caps_stay_within_what_fields_can_hold(struct kunit *test)
{
	struct card *card = test->priv;
	const struct tavor_caps *caps;

	set_word(card->limits_box, 0x18, 0x00ff0718);
	set_word(card->limits_box, 0x28, 0x003f003f);
	set_word(card->limits_box, 0x38, 0xf);
	set_word(card->limits_box, 0x3c, 0xf);
	set_word(card->limits_box, 0x50, 0x00ffffff);
	caps = query(test);
	KUNIT_EXPECT_EQ(test, caps->max_cqes, (1 << 17) - 1);
	KUNIT_EXPECT_EQ(test, caps->requester_depth, 128);
	KUNIT_EXPECT_EQ(test, caps->responder_depth, 128);
	KUNIT_EXPECT_EQ(test, caps->gids, 32);
	KUNIT_EXPECT_EQ(test, caps->pkeys, 128);
	KUNIT_EXPECT_EQ(test, caps->max_wqe_size, 1008);
	KUNIT_EXPECT_EQ(test, caps->max_region_size, U64_MAX);
}

static void caps_board_id(struct kunit *test)
{
	u8 *box = (u8 *)((struct card *)test->priv)->adapter_box;

	memcpy(box + 0xf0, "0_TM0030\0\0\n1", 12);
	KUNIT_EXPECT_STREQ(test, &query(test)->board_id[0], "MT_003001?");

	/* Topspin's place counts only with both signatures. */
	memcpy(box + 0x40, "HCA.Cougar.A1", 14);
	set_word(box, 0x20, 0x05ad0000);
	KUNIT_EXPECT_STREQ(test, &query(test)->board_id[0], "MT_003001?");
	set_word(box, 0xfc, 0x000005ad);
	KUNIT_EXPECT_STREQ(test, &query(test)->board_id[0], "HCA.Cougar.A1");

	memset(box + 0x40, 'x', 0x80);
	KUNIT_EXPECT_EQ(test, strlen(query(test)->board_id), 63);
}

static void caps_that_cannot_be_true_are_refused(struct kunit *test)
{
	static const struct {
		const char *what;
		size_t offset;
		u32 word;
	} lies[] = {
		LIE("unaligned error buffer", fw_box, 0x34, 0xfe91f002),
		LIE("error buffer past BAR 0", fw_box, 0x34, 0xfe9ffff0),
		LIE("firmware takes all memory", fw_box, 0x24, 0x10000000),
		LIE("firmware above memory", fw_box, 0x24, 0x18001000),
		LIE("memory ends before it starts", ddr_box, 0x08, 7),
		LIE("memory above 4 GiB in size", ddr_box, 0x08, 9),
		LIE("unaligned memory", ddr_box, 0x04, 0x10100000),
		LIE("no port", limits_box, 0x34, 0x000f4380),
		LIE("three ports", limits_box, 0x34, 0x000f4383),
		LIE("pages of 1 MiB", limits_box, 0x48, 0x10030014),
		LIE("WQEs of 32 bytes", limits_box, 0x50, 0x003c0020),
		LIE("all PDs reserved", limits_box, 0x64, 0x40020000),
		LIE("QP contexts of 0 bytes", limits_box, 0x80, 0x01000000),
		LIE("CQ contexts of 48 bytes", limits_box, 0x88, 0x00400030),
	};
	struct card *card = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(lies); i++) {
		card_reset_answers(card);
		set_word(card, lies[i].offset, lies[i].word);
		KUNIT_EXPECT_EQ_MSG(test, card_query(card), -ENODEV, "%s", lies[i].what);
	}
}

static void caps_need_every_query(struct kunit *test)
{
	struct card *card = test->priv;
	int skip;

	for (skip = 0; skip < 4; skip++) {
		card_refuse(card, skip, 0x01);
		KUNIT_EXPECT_EQ(test, card_query(card), -EIO);
	}
}

static struct kunit_case caps_cases[] = {
	KUNIT_CASE(caps_of_firmware_and_memory),
	KUNIT_CASE(caps_of_tables),
	KUNIT_CASE(caps_of_queues_and_ports),
	KUNIT_CASE(caps_of_old_firmware),
	KUNIT_CASE(caps_stay_within_what_fields_can_hold),
	KUNIT_CASE(caps_board_id),
	KUNIT_CASE(caps_that_cannot_be_true_are_refused),
	KUNIT_CASE(caps_need_every_query),
	{}
};

static struct kunit_suite caps_suite = {
	.name = "tavor_caps",
	.init = card_case_init,
	.exit = card_case_exit,
	.test_cases = caps_cases,
};

kunit_test_suite(caps_suite);
