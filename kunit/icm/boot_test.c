// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starting and stopping a mem-free card's firmware, and reading its limits. */

#include "host.h"

/* Few pages need mapping, so that a case can start the card many times. */
static const struct tavor_request small_tables = {
	.count = {
		[TAVOR_TABLE_QP] = 16, [TAVOR_TABLE_CQ] = 256, [TAVOR_TABLE_MPT] = 128,
		[TAVOR_TABLE_MCG] = 64, [TAVOR_TABLE_MTT] = 1024,
	},
	.log_segment = 3,
};

static int start_small(struct card *card)
{
	/* Firmware keeps two QPs. */
	set_word(card->limits_box, 0x10, 0x0e0e0118);
	return host_start(card, &small_tables);
}

static void expect_nothing_left(struct kunit *test, struct card *card)
{
	card_stop(card);
	KUNIT_EXPECT_FALSE(test, card->fw.failed);
	KUNIT_EXPECT_EQ(test, mem_free.firmware_pages + mem_free.aux_pages + mem_free.icm_pages, 0);
	KUNIT_EXPECT_EQ(test, card->fw.host_pages, 0);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&host.bytes), 0);
}

static void icm_start_and_stop_have_their_order(struct kunit *test)
{
	struct card *card = host_started_card(test);

	KUNIT_EXPECT_EQ(test, mem_free.firmware_pages, 21);
	KUNIT_EXPECT_EQ(test, mem_free.aux_pages, 3);
	expect_nothing_left(test, card);
	EXPECT_WORDS(test, mem_free.order, OP_QUERY_FW, OP_ENABLE_LAM, OP_MAP_FA, OP_RUN_FW,
		     OP_QUERY_DEV_LIM, OP_SET_ICM_SIZE, OP_MAP_ICM_AUX, OP_MAP_ICM,
		     OP_UNMAP_ICM, OP_UNMAP_ICM_AUX, OP_UNMAP_FA, 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_UNMAP_ICM_AUX)->hcr, 0, 0, 0, 0, 0, ANY,
		     0x00800ffb);
	EXPECT_WORDS(test, card_saw(test, card, OP_UNMAP_FA)->hcr, 0, 0, 0, 0, 0, ANY, 0x00800ffe);
}

static void icm_card_without_memory_of_its_own_starts(struct kunit *test)
{
	struct card *card = test->priv;

	card_refuse(card, 1, 0x22);
	KUNIT_ASSERT_EQ(test, card->fw.ops->start(&card->fw), 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_ENABLE_LAM)->hcr, 0, 0, 0, ANY, ANY, ANY,
		     0x00800ff8);
	EXPECT_WORDS(test, card_saw(test, card, OP_RUN_FW)->hcr, 0, 0, 0, 0, 0, ANY, 0x00800ff6);
	KUNIT_EXPECT_EQ(test, tavor_read_counter(&card->fw, TAVOR_COUNT_COMMAND_ERRORS), 0);
}

/* Firmware that is running may hold the addresses of pages that are free by now. */
static void icm_card_that_ignored_its_reset_gets_no_dma(struct kunit *test)
{
	struct card *card = test->priv;

	card->pdev.is_busmaster = false;
	KUNIT_EXPECT_EQ(test, card->fw.ops->start(&card->fw), -EIO);
	KUNIT_EXPECT_EQ(test, card->commands, 0);
	KUNIT_EXPECT_FALSE(test, card->pdev.is_busmaster);
}

static void icm_firmware_area_of_single_pages_takes_several_lists(struct kunit *test)
{
	struct card *card = test->priv;
	u32 pages_each = PAGE_SIZE / SZ_4K;

	host.only_single_pages = true;
	set_word(card->fw_box, 0x00, 259 * pages_each << 16 | 5);
	KUNIT_ASSERT_EQ(test, card->fw.ops->start(&card->fw), 0);
	KUNIT_EXPECT_EQ(test, mem_free.firmware_pages, 259 * pages_each);
	KUNIT_EXPECT_EQ(test, command_modifier(card_saw(test, card, OP_MAP_FA)), 3);
	expect_nothing_left(test, card);

	/* The second list is refused, after the card has taken the first. */
	card_refuse(card, 3, 0x01);
	KUNIT_EXPECT_EQ(test, card->fw.ops->start(&card->fw), -ENOMEM);
	expect_nothing_left(test, card);
}

static void icm_start_leaves_nothing_whichever_command_is_refused(struct kunit *test)
{
	struct card *card = test->priv;
	u32 skip, commands;

	KUNIT_ASSERT_EQ(test, start_small(card), 0);
	commands = card->commands;
	for (skip = 0; skip < commands; skip++) {
		expect_nothing_left(test, card);
		card_refuse(card, skip, 0x01);
		KUNIT_EXPECT_LT_MSG(test, start_small(card), 0, "command %u", skip);
	}
	expect_nothing_left(test, card);
}

static void icm_start_leaves_nothing_wherever_memory_ends(struct kunit *test)
{
	struct card *card = test->priv;
	long needed;

	host.only_single_pages = true;
	KUNIT_ASSERT_EQ(test, start_small(card), 0);
	needed = atomic_long_read(&host.bytes);
	for (host.most_bytes = needed - 1; host.most_bytes > 0; host.most_bytes -= 3 * PAGE_SIZE) {
		expect_nothing_left(test, card);
		KUNIT_EXPECT_EQ_MSG(test, start_small(card), -ENOMEM, "%ld bytes", host.most_bytes);
	}
	expect_nothing_left(test, card);
}

static void icm_answers_that_cannot_be_true_are_refused(struct kunit *test)
{
	static const struct {
		const char *what;
		size_t offset;
		u32 word;
	} lies[] = {
		LIE("no firmware area", fw_box, 0x00, 5),
		LIE("unaligned clear register", fw_box, 0x24, 0xfe9700da),
		LIE("arm register past BAR 0", fw_box, 0x44, 0xfe9ffffc),
		LIE("counter of EQ 31 past BAR 0", fw_box, 0x4c, 0xfe9fff08),
		LIE("no receive WQE", limits_box, 0x54, 0),
		LIE("MPT entries of 96 bytes", limits_box, 0x90, 0x00080060),
	};
	static const u32 aux_pages[] = { 0, U32_MAX };
	struct card *card = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(lies); i++) {
		set_word(card, lies[i].offset, lies[i].word);
		KUNIT_EXPECT_EQ_MSG(test, start_small(card), -ENODEV, "%s", lies[i].what);
		expect_nothing_left(test, card);
		mem_free_reset_answers(card);
	}
	for (i = 0; i < ARRAY_SIZE(aux_pages); i++) {
		mem_free.aux_wanted = aux_pages[i];
		KUNIT_EXPECT_EQ(test, start_small(card), -ENODEV);
		expect_nothing_left(test, card);
	}
}

static const struct tavor_caps *query_with(struct kunit *test, u32 offset, u32 word)
{
	struct card *card = test->priv;

	set_word(card->limits_box, offset, word);
	KUNIT_ASSERT_EQ(test, card->fw.ops->query_caps(&card->fw), 0);
	return &card->fw.caps;
}

static void icm_caps_of_tables(struct kunit *test)
{
	const struct tavor_caps *caps = query_with(test, 0x20, 0x3040041b);

	/* Translations are counted singly, and like ib_mthca we ignore their maximum. */
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_MTT], 1U << 31, 8, 8);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_AV], 0, 0, 0);
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_UAR_CONTEXT], SZ_8M / PAGE_SIZE, 1, SZ_256K);
	/* Of its 64 EQs, those in the arm register's low word */
	EXPECT_LIMIT(test, caps->tables[TAVOR_TABLE_EQ], 32, 1, 64);
	EXPECT_LIMIT(test, query_with(test, 0x90, 0x00080080)->tables[TAVOR_TABLE_MPT],
		     1 << 24, 16, 128);

	/* An MPT entry has 38 bits for the address of its translations. */
	KUNIT_EXPECT_EQ(test, caps->icm_size, 1ULL << 38);
	KUNIT_EXPECT_EQ(test, query_with(test, 0xa0, 2)->icm_size, 0x2c0000000);
}

static void icm_caps_of_queues_and_rates(struct kunit *test)
{
	const struct tavor_caps *caps = query_with(test, 0x10, 0x0c0d0a18);
	struct card *card = test->priv;

	KUNIT_EXPECT_EQ(test, caps->max_srq_wqes, 4096);
	KUNIT_EXPECT_EQ(test, caps->max_qp_wqes, 8192);
	/* Contexts hold a log2 of 4 bits, and an SRQ has a WQE more than was asked for. */
	query_with(test, 0x10, 0x10100a18);
	KUNIT_EXPECT_EQ(test, caps->max_srq_wqes, 16384);
	KUNIT_EXPECT_EQ(test, caps->max_qp_wqes, 32768);

	/* Sends have 30 entries in 496 bytes. The smaller of each pair counts. */
	query_with(test, 0x54, 0x001403f0);
	KUNIT_EXPECT_EQ(test, caps->max_sges, 20);
	KUNIT_EXPECT_EQ(test, caps->max_wqe_size, 496);
	query_with(test, 0x54, 0x003c0180);
	KUNIT_EXPECT_EQ(test, caps->max_sges, 30);
	KUNIT_EXPECT_EQ(test, caps->max_wqe_size, 384);

	/* Old firmware lists no rate. */
	KUNIT_EXPECT_EQ(test, query_with(test, 0x3c, 0x00000006)->rates, 0x3);
	card->pdev.device = 0x5e8c;
	KUNIT_EXPECT_EQ(test, query_with(test, 0x3c, 0x00000006)->rates, 0xf);
	KUNIT_EXPECT_EQ(test, query_with(test, 0x3c, 0x00070006)->rates, 0x7);
}

static struct kunit_case icm_boot_cases[] = {
	KUNIT_CASE(icm_start_and_stop_have_their_order),
	KUNIT_CASE(icm_card_without_memory_of_its_own_starts),
	KUNIT_CASE(icm_card_that_ignored_its_reset_gets_no_dma),
	KUNIT_CASE(icm_firmware_area_of_single_pages_takes_several_lists),
	KUNIT_CASE_SLOW(icm_start_leaves_nothing_whichever_command_is_refused),
	KUNIT_CASE_SLOW(icm_start_leaves_nothing_wherever_memory_ends),
	KUNIT_CASE(icm_answers_that_cannot_be_true_are_refused),
	KUNIT_CASE(icm_caps_of_tables),
	KUNIT_CASE(icm_caps_of_queues_and_rates),
	{}
};

static struct kunit_suite icm_boot_suite = HOST_SUITE("tavor_icm_boot", icm_boot_cases);

kunit_test_suite(icm_boot_suite);
