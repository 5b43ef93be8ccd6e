// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A mem-free card's page lists, its INIT_HCA, its EQs and their registers, and its regions. */

#include "host.h"

static void icm_page_list(struct kunit *test)
{
	struct tavor_chunk chunks[] = { { .dma = 0x89ab8000 }, { .dma = 0x12340000 } };
	struct tavor_buf buf = {
		.chunks = chunks, .shift = 15, .mask = SZ_32K - 1, .count = 2, .chunk_size = SZ_32K,
	};
	struct card *card = test->priv;

	/* There is no memory at these addresses. */
	card->observer = NULL;
	KUNIT_ASSERT_EQ(test, tavor_icm_cmd_map(&card->fw, 0x3f00040000, &buf, 16), 0);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAP_ICM)->hcr, ANY, ANY, 2, 0, 0, ANY,
		     0x00800ffa);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAP_ICM)->box,
		     0x3f, 0x40000, 0, 0x89ab8003, 0x3f, 0x48000, 0, 0x12340003);

	/* A piece is aligned in ICM too, and none reaches past the last page. */
	KUNIT_ASSERT_EQ(test, tavor_icm_cmd_map(&card->fw, 0x4000, &buf, 11), 0);
	KUNIT_EXPECT_EQ(test, command_modifier(card_saw(test, card, OP_MAP_ICM)), 4);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAP_ICM)->box,
		     0, 0x4000, 0, 0x89ab8002, 0, 0x8000, 0, 0x89abc002,
		     0, 0xc000, 0, 0x12340001, 0, 0xe000, 0, 0x12342000);

	tavor_icm_cmd_unmap(&card->fw, 0x3f00040000, 64);
	EXPECT_WORDS(test, card_saw(test, card, OP_UNMAP_ICM)->hcr, 0x3f, 0x40000, 64, 0, 0, ANY,
		     0x00800ff9);
}

static void icm_record_page_of_a_process(struct kunit *test)
{
	struct card *card = host_started_card(test);
	u64 address = card->hmc.plan.tables[TAVOR_TABLE_UAR_CONTEXT].base + 100 * SZ_256K + 0x3f000;
	typeof(card->observer) observer = card->observer;

	if (!IS_ENABLED(CONFIG_ARCH_DMA_ADDR_T_64BIT))
		kunit_skip(test, "needs 64-bit bus addresses");
	card->observer = NULL;
	KUNIT_EXPECT_EQ(test, tavor_icm_record_page_map(&card->hmc, 100, 63, 0x123456ULL << 16), 0);
	card->observer = observer;
	KUNIT_EXPECT_EQ(test, command_modifier(card_saw(test, card, OP_MAP_ICM)), 1);
	EXPECT_WORDS(test, card_saw(test, card, OP_MAP_ICM)->box, 0, address, 0x12, 0x34560000);

	tavor_icm_record_page_unmap(&card->hmc, 100, 63);
	EXPECT_WORDS(test, card_saw(test, card, OP_UNMAP_ICM)->hcr, 0, address, 1);
}

static const void *init_hca(struct kunit *test, u32 log_mpts, u32 srqs)
{
	struct tavor_table tables[TAVOR_NUM_TABLES] = {
		[TAVOR_TABLE_QP] = { .base = 0, .count = 1 << 16 },
		[TAVOR_TABLE_EXTENDED_QP] = { .base = 0x112000000, .count = 1 << 16 },
		[TAVOR_TABLE_RDB] = { .base = 0x213000000, .count = 1 << 18 },
		[TAVOR_TABLE_SRQ] = { .base = 0x14008000, .count = srqs },
		[TAVOR_TABLE_CQ] = { .base = 0x14400000, .count = 1 << 15 },
		[TAVOR_TABLE_EQ] = { .base = 0x15001000, .count = 1 << 5 },
		[TAVOR_TABLE_MPT] = { .base = 0x40000000, .count = 1 << log_mpts },
		[TAVOR_TABLE_MTT] = { .base = 0x300000000, .count = 1 << 20, .entry_size = 256 },
		[TAVOR_TABLE_MCG] = { .base = 0x17000000, .count = 1 << 13, .entry_size = 256 },
		[TAVOR_TABLE_UAR] = { .base = 0x17210000, .count = 2048 },
		[TAVOR_TABLE_UAR_CONTEXT] = {
			.base = 0x420000000, .count = 2048, .entry_size = SZ_256K,
		},
	};
	struct tavor_init_hca_params params = { tables, 4096, 0x18000000 };
	struct card *card = test->priv;

	KUNIT_ASSERT_EQ(test, card_query(card), 0);
	KUNIT_ASSERT_EQ(test, tavor_cmd_init_hca(&card->fw, &params), 0);
	return card_saw(test, card, OP_INIT_HCA)->box;
}

static void icm_init_hca(struct kunit *test)
{
	struct card *card = test->priv;

	/* The EE tables get addresses of their own, and the RDB's is whole. */
	EXPECT_BOX(test, init_hca(test, 17, 1024), 0x200,
		   0x14, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? 0x3b : 0x39,
		   0x34, 0x10,
		   0x44, 0x18000000,
		   0x4c, 0x1400800a,
		   0x54, 0x1440000f,
		   0x60, 1, 0x64, 0x12000000,
		   0x74, 0x18001000,
		   0x84, 0x15001005,
		   0x90, 2, 0x94, 0x13000000,
		   0xc4, 0x17000000, 0xd0, 8, 0xd4, 4096, 0xd8, 13,
		   0xf4, 0x40000000, 0xf8, 17,
		   0x100, 3,
		   0x128, 6 << 16 | 11 << 8 | (PAGE_SHIFT - 12),
		   0x134, 0x17210000, 0x138, 4, 0x13c, 0x20000000);

	/* Firmware without SRQs or checksum offload. Address 0 is another table's. */
	EXPECT_WORDS(test, init_hca(test, 17, 0) + 0x48, 0, 0x18000000);
	set_word(card->limits_box, 0x44, 0x00370347);
	EXPECT_BITS(test, init_hca(test, 17, 1024), 0x14, 5, 3, 0);

	card->pdev.device = 0x6274;
	EXPECT_WORDS(test, init_hca(test, 23, 1024) + 0x0c, 1);
	EXPECT_WORDS(test, init_hca(test, 24, 1024) + 0x0c, 0);
}

static void icm_eq_context_and_registers(struct kunit *test)
{
	struct card *card = host_started_card(test);
	struct tavor_vector *vector = kunit_kzalloc(test, sizeof(*vector), GFP_KERNEL);
	void *registers = card->registers;
	struct tavor_queue_memory ring;
	struct tavor_eq_params params = {
		.ring = &ring.buf, .entries = 128, .key = 0xabcd0123, .pdn = 0x456789, .eqn = 31,
	};
	struct tavor_eq eq;

	KUNIT_ASSERT_NOT_NULL(test, vector);
	tavor_vector_init(vector, &card->fw);
	card->fw.vectors = vector;
	card->fw.num_vectors = 1;
	card->fw.caps.inta_pin = 63;
	KUNIT_ASSERT_EQ(test, tavor_queue_memory_alloc(&card->hmc, &ring, 128 * 32, 1, 0), 0);
	KUNIT_ASSERT_EQ(test, tavor_eq_create(vector, &eq, &params), 0);
	EXPECT_BOX(test, card_saw(test, card, OP_SW2HW_EQ)->box, 0x40, 0x00, 0x01040900,
		   0x0c, 7 << 24, 0x14, 63, 0x18, 0x456789, 0x1c, 0xabcd0123);
	EXPECT_WORDS(test, registers + EQ_ARM, 0, BIT(31));

	/* With no cause register, an interrupt is the card's if an EQ has an entry. */
	KUNIT_EXPECT_EQ(test, card->fw.ops->intx_interrupt(0, &card->fw), IRQ_NONE);
	EXPECT_WORDS(test, registers + INTERRUPT_CLEAR, BIT(31), 0);

	set_word(registers, EQ_ARM + 4, 0);
	eq.cons_index = 0x1234567f;
	memset(tavor_buf_at(&ring.buf, 127 * 32), 0, 32);
	KUNIT_EXPECT_EQ(test, card->fw.ops->intx_interrupt(0, &card->fw), IRQ_HANDLED);
	EXPECT_WORDS(test, registers + EQ_COUNTERS + 31 * 8, 0x12345680, 0);
	EXPECT_WORDS(test, registers + EQ_ARM, 0, BIT(31));
	EXPECT_BOX(test, card->doorbells, sizeof(card->doorbells), 0x00, 0);

	tavor_eq_destroy(&eq);
	tavor_queue_memory_free(&card->hmc, &ring);
}

/* The entries cross from page to page and into a second chunk, neither of which is contiguous. */
static void icm_mpt_and_mtt_of_a_translated_region(struct kunit *test)
{
	const u32 pages = SZ_256K / 8 + 3;
	const struct card_command *command;
	struct tavor_region region;
	u32 i, word, wrong = 0;
	struct card *card;
	u64 address;

	if (!IS_ENABLED(CONFIG_ARCH_DMA_ADDR_T_64BIT))
		kunit_skip(test, "needs 64-bit bus addresses");
	card = host_started_card(test);
	host.only_single_pages = true;
	KUNIT_ASSERT_EQ(test, map_pages(card, &region, pages, pages), 0);

	command = card_saw(test, card, OP_SW2HW_MPT);
	word = region.key >> 8 | region.key << 24;
	KUNIT_EXPECT_EQ(test, command_modifier(command), word & 0x1ffff);
	/* Aligned to 512 KiB, and so after the run that firmware's entries begin */
	address = card->hmc.plan.tables[TAVOR_TABLE_MTT].base + SZ_512K;
	EXPECT_BOX(test, command->box, 0x40, 0x00, 0x20500, 0x04, 9, 0x08, word, 0x0c, 7,
		   0x10, 0x7f12, 0x14, 0x34567891, 0x1c, 0x402003, 0x30, address);

	for (i = 0; i < pages; i++) {
		const void *entry = mem_free_at(address + 8 * i);

		wrong += !entry || address_at(entry, 0) != (1ULL << 32) + (u64)i * SZ_2M + 1;
	}
	KUNIT_EXPECT_EQ(test, wrong, 0);
	EXPECT_WORDS(test, mem_free_at(address + 8 * pages), 0, 0);
	tavor_region_destroy(&card->hmc, &region);
}

static struct tavor_region keys_of(struct card *card, u32 number)
{
	struct tavor_region region = { .number = number };

	card->hmc_ops.make_key(&card->hmc, &region);
	return region;
}

static void icm_keys(struct kunit *test)
{
	struct card *card = host_started_card(test);
	u32 log, bit, mpts = card->hmc.plan.tables[TAVOR_TABLE_MPT].count;

	KUNIT_EXPECT_EQ(test, keys_of(card, 0x77000010).mpt_key, 0x77000010);
	KUNIT_EXPECT_EQ(test, keys_of(card, 0x77000010).key, 0x00001077);
	KUNIT_EXPECT_EQ(test, keys_of(card, 0x00000018).key, 0x00001800);

	card->pdev.device = 0x6274;
	for (log = 7; log <= 23; log++) {
		card->hmc.plan.tables[TAVOR_TABLE_MPT].count = BIT(log);
		for (bit = 0; bit < 32; bit++) {
			struct tavor_region region = keys_of(card, BIT(bit));

			KUNIT_EXPECT_EQ(test, region.key, rol32(region.mpt_key, 8));
			KUNIT_EXPECT_EQ(test, region.key >> 31, region.key >> 11 & 1);
			KUNIT_EXPECT_EQ(test, region.mpt_key % BIT(log), BIT(bit) % BIT(log));
			/* One of the 8 bits above the index tells a key from the last one. */
			if (bit < log + 8)
				KUNIT_EXPECT_NE(test, region.key, keys_of(card, 0).key);
		}
	}
	card->hmc.plan.tables[TAVOR_TABLE_MPT].count = BIT(24);
	KUNIT_EXPECT_EQ(test, keys_of(card, 0x12800010).key, 0x80001012);
	card->hmc.plan.tables[TAVOR_TABLE_MPT].count = mpts;
}

/* Key 0x100 ends a scatter list, whatever firmware reserves. */
static void icm_no_region_gets_index_1(struct kunit *test)
{
	struct card *card = test->priv;
	struct tavor_region region;

	set_word(card->limits_box, 0x20, 0x1040001e);
	host_started_card(test);
	KUNIT_ASSERT_EQ(test, tavor_region_create_physical(&card->hmc, &region, 7, 0), 0);
	KUNIT_EXPECT_EQ(test, command_modifier(card_saw(test, card, OP_SW2HW_MPT)), 2);
	tavor_region_destroy(&card->hmc, &region);
	KUNIT_EXPECT_EQ(test, command_modifier(card_saw(test, card, OP_HW2SW_MPT)), 2);
}

static struct kunit_case icm_command_cases[] = {
	KUNIT_CASE(icm_page_list),
	KUNIT_CASE(icm_record_page_of_a_process),
	KUNIT_CASE(icm_init_hca),
	KUNIT_CASE(icm_eq_context_and_registers),
	KUNIT_CASE(icm_mpt_and_mtt_of_a_translated_region),
	KUNIT_CASE(icm_keys),
	KUNIT_CASE(icm_no_region_gets_index_1),
	{}
};

static struct kunit_suite icm_command_suite = HOST_SUITE("tavor_icm_commands", icm_command_cases);

kunit_test_suite(icm_command_suite);
