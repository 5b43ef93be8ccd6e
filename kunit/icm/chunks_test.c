// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paging the tables and the doorbell records: what the card has is checked against a model. */

#include <linux/iopoll.h>

#include "../dice.h"
#include "host.h"

#define CHUNK		SZ_256K
#define SEEDS		12
#define STEPS		60
#define HOLDS		6

/* Entries that have been mapped, as for a number or for a region's translations */
struct hold {
	enum tavor_table_id id;
	u32 first;
	u32 count;		/* 0 if the hold is not in use */
	void *memory;		/* where the card found the first */
};

struct model {
	struct dice dice;
	struct card *card;
	struct hold holds[HOLDS];
	u32 shortages;
	u32 refusals;
};

static int map(struct card *card, enum tavor_table_id id, u32 first, u32 count)
{
	return card->hmc_ops.map(&card->hmc, id, first, count);
}

static void unmap(struct card *card, enum tavor_table_id id, u32 first, u32 count)
{
	card->hmc_ops.unmap(&card->hmc, id, first, count);
}

/* A QP also has an extended context and RDB entries. */
static bool hold_covers(const struct model *model, const struct hold *hold, int id, u64 offset)
{
	const struct tavor_plan *plan = &model->card->hmc.plan;
	u64 each = plan->tables[id].entry_size * (id == TAVOR_TABLE_RDB ? plan->rdb_per_qp : 1);
	int owner = id == TAVOR_TABLE_EXTENDED_QP || id == TAVOR_TABLE_RDB ? TAVOR_TABLE_QP : id;

	return hold->count && hold->id == owner && hold->first * each < offset + CHUNK &&
	       (hold->first + hold->count) * each > offset;
}

static bool chunk_is_held(const struct model *model, int id, u64 offset)
{
	int i;

	for (i = 0; i < HOLDS; i++)
		if (hold_covers(model, &model->holds[i], id, offset))
			return true;
	return false;
}

static bool chunk_is_permanent(const struct model *model, int id, u64 offset)
{
	const struct tavor_table *tables = model->card->hmc.plan.tables;
	u32 reserved = tables[id == TAVOR_TABLE_EXTENDED_QP ? TAVOR_TABLE_QP : id].reserved;

	return id == TAVOR_TABLE_EQ || id == TAVOR_TABLE_MCG ||
	       offset < (u64)reserved * tables[id].entry_size;
}

/* Returns the pages of a table that the card has. Idle chunks may linger until they are reaped. */
static u32 check_table(struct model *model, int id, bool reaped)
{
	const struct tavor_table *table = &model->card->hmc.plan.tables[id];
	u64 offset, size = (u64)table->count * table->entry_size;
	u32 length = min_t(u64, size, CHUNK), pages = 0;

	for (offset = 0; offset < size; offset += CHUNK) {
		bool mapped = mem_free_at(table->base + offset) &&
			      mem_free_at(table->base + offset + length - 1);

		if (chunk_is_held(model, id, offset) || chunk_is_permanent(model, id, offset))
			REQUIRE(&model->dice, mapped);
		else
			REQUIRE(&model->dice, !mapped || !reaped);
		pages += mapped * DIV_ROUND_UP(length, SZ_4K);
	}
	return pages;
}

static void check(struct model *model, bool reap)
{
	struct card *card = model->card;
	struct dice *dice = &model->dice;
	u32 id, i, total = 0;

	if (reap)
		host_reap(card);
	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		bool paged = id != TAVOR_TABLE_UAR && id != TAVOR_TABLE_UAR_CONTEXT;
		u32 pages = paged ? check_table(model, id, reap) : 0;

		REQUIRE(dice, !reap || tavor_hmc_host_pages(&card->hmc, id) == pages);
		total += pages;
	}
	if (reap) {
		REQUIRE(dice, mem_free.icm_pages == total);
		total += mem_free.firmware_pages + mem_free.aux_pages;
		REQUIRE(dice, PAGE_SIZE > SZ_4K || atomic_long_read(&host.bytes) == total * SZ_4K);
	}

	for (i = 0; i < HOLDS; i++) {
		const struct hold *hold = &model->holds[i];

		if (hold->count)
			REQUIRE(dice, mem_free_entry(hold->id, hold->first) == hold->memory);
	}
	REQUIRE(dice, !card->fw.failed && !mem_free.broken_rule);
}

/* Half of the holds start or end within an entry of a chunk's edge. */
static struct hold random_hold(struct model *model)
{
	static const enum tavor_table_id ids[] = {
		TAVOR_TABLE_QP, TAVOR_TABLE_SRQ, TAVOR_TABLE_CQ, TAVOR_TABLE_MPT, TAVOR_TABLE_MTT,
		TAVOR_TABLE_MTT,
	};
	struct dice *dice = &model->dice;
	struct hold hold = { .id = ids[roll(dice, 0, ARRAY_SIZE(ids) - 1)], .count = 1 };
	const struct tavor_table *table = &model->card->hmc.plan.tables[hold.id];
	u32 last = table->count - 1, per_chunk = CHUNK / table->entry_size;

	hold.first = roll(dice, 0, last);
	if (one_in(dice, 2))
		hold.first = min(round_up(hold.first + 1, per_chunk) - roll(dice, 0, 1), last);
	if (hold.id == TAVOR_TABLE_MTT) {
		u32 end = hold.first + roll(dice, 1, 2 * per_chunk);

		if (one_in(dice, 2))
			end = round_up(end, per_chunk) + roll(dice, 0, 1);
		hold.count = min(end, table->count) - hold.first;
	}
	return hold;
}

static void take(struct model *model, struct hold *slot)
{
	struct hold hold = random_hold(model);
	struct dice *dice = &model->dice;
	struct card *card = model->card;
	bool shortage = one_in(dice, 4), refusal = !shortage && one_in(dice, 3);
	int err;

	host.only_single_pages = one_in(dice, 4);
	/* So that the reaper neither frees memory nor meets the refusal */
	if (shortage || refusal)
		host_reap(card);
	if (shortage)
		host.most_bytes = atomic_long_read(&host.bytes) + roll(dice, 0, 3 * CHUNK / 2);
	if (refusal)
		card_refuse(card, roll(dice, 0, 1), 0x01);

	err = map(card, hold.id, hold.first, hold.count);
	REQUIRE(dice, !err || (err == -ENOMEM && (shortage || refusal)));
	REQUIRE(dice, !refusal || !err == (card->commands < card->refused));
	host.most_bytes = LONG_MAX;
	card->refused = 0;
	model->shortages += err && shortage;
	model->refusals += err && refusal;
	hold.memory = mem_free_entry(hold.id, hold.first);
	if (!err)
		*slot = hold;
}

static void release(struct model *model, struct hold *hold)
{
	if (hold->count)
		unmap(model->card, hold->id, hold->first, hold->count);
	hold->count = 0;
}

/* From tables of less than a chunk to ones of eight */
static void start_random_card(struct model *model)
{
	struct dice *dice = &model->dice;
	struct tavor_request request = { .log_segment = roll(dice, 1, 5) };

	request.count[TAVOR_TABLE_QP] = roll_power(dice, 9, 13);
	request.count[TAVOR_TABLE_RDB] = roll_power(dice, 0, 3);
	request.count[TAVOR_TABLE_CQ] = roll_power(dice, 10, 15);
	request.count[TAVOR_TABLE_MPT] = roll_power(dice, 10, 15);
	request.count[TAVOR_TABLE_MCG] = roll_power(dice, 6, 11);
	request.count[TAVOR_TABLE_MTT] = roll_power(dice, 15, 18) >> request.log_segment;
	/* Firmware keeps half of the QPs, or 16. */
	set_word(model->card->limits_box, 0x10, 0x0e0e0018 |
		 (one_in(dice, 3) ? ilog2(request.count[TAVOR_TABLE_QP]) - 1 : 4) << 8);
	REQUIRE(dice, !host_start(model->card, &request));
}

static void icm_chunks_follow_their_entries(struct kunit *test)
{
	struct model model = { .card = test->priv };
	u32 seed, i;

	/* These two areas have no bytes to spare, so that the host's can be added up. */
	set_word(model.card->fw_box, 0x00, 8 << 16 | 5);
	mem_free.aux_wanted = 1;
	for (seed = 0; seed < SEEDS; seed++) {
		dice_init(&model.dice, test, seed);
		start_random_card(&model);
		check(&model, true);
		for (i = 0; i < STEPS; i++) {
			struct hold *hold = &model.holds[roll(&model.dice, 0, HOLDS - 1)];

			if (hold->count)
				release(&model, hold);
			else
				take(&model, hold);
			check(&model, one_in(&model.dice, 3));
		}
		for (i = 0; i < HOLDS; i++)
			release(&model, &model.holds[i]);
		/* The stop has to cope with idle chunks too. */
		check(&model, seed % 2);
		card_stop(model.card);
		REQUIRE(&model.dice, !mem_free.icm_pages && !atomic_long_read(&host.bytes));
	}
	KUNIT_EXPECT_GT(test, min(model.shortages, model.refusals), SEEDS / 2);
}

static void icm_objects_at_a_chunks_edge_share_a_mapping_that_then_goes(struct kunit *test)
{
	struct card *card = host_started_card(test);
	u32 i, left, maps = mem_free.maps, pages = mem_free.icm_pages;
	unsigned long start = jiffies;

	for (i = 0; i < 1000; i++) {
		KUNIT_ASSERT_EQ(test, map(card, TAVOR_TABLE_CQ, CHUNK / 64, 1), 0);
		unmap(card, TAVOR_TABLE_CQ, CHUNK / 64, 1);
	}
	maps = mem_free.maps - maps;
	KUNIT_EXPECT_GE(test, maps, 1);
	KUNIT_EXPECT_LE(test, maps, 1 + (jiffies - start) / HZ);

	KUNIT_EXPECT_EQ(test, read_poll_timeout(READ_ONCE, left, left == pages, 10 * USEC_PER_MSEC,
						30 * USEC_PER_SEC, false, mem_free.icm_pages), 0);
}

/* The numbers move on, so that stale ones miss, but stay within the chunks that are mapped. */
static void icm_numbers_that_come_and_go_map_nothing(struct kunit *test)
{
	struct card *card = host_started_card(test);
	u32 i, first, qpn, maps, last = 0;

	KUNIT_ASSERT_EQ(test, tavor_number_alloc(&card->hmc, TAVOR_ID_QP, &first), 0);
	maps = mem_free.maps;
	for (i = 0; i < 1100; i++, last = qpn) {
		KUNIT_ASSERT_EQ(test, tavor_number_alloc(&card->hmc, TAVOR_ID_QP, &qpn), 0);
		tavor_number_free(&card->hmc, TAVOR_ID_QP, qpn);
		KUNIT_ASSERT_NE(test, qpn & 0xffff, last & 0xffff);
	}
	KUNIT_EXPECT_EQ(test, mem_free.maps, maps);
	tavor_number_free(&card->hmc, TAVOR_ID_QP, first);
}

static void icm_refused_unmap_stops_the_card_before_a_page_is_freed(struct kunit *test)
{
	struct card *card = host_started_card(test);

	KUNIT_ASSERT_EQ(test, map(card, TAVOR_TABLE_CQ, CHUNK / 64, 1), 0);
	card_refuse(card, 0, 0x01);
	unmap(card, TAVOR_TABLE_CQ, CHUNK / 64, 1);
	host_reap(card);
	KUNIT_EXPECT_TRUE(test, card->fw.failed);
	mem_free_expect_no_broken_rule(test);
	KUNIT_EXPECT_EQ(test, map(card, TAVOR_TABLE_CQ, 2 * CHUNK / 64, 1), -EIO);
}

/* The last commands of a stop take back a table's chunk, the auxiliary area and firmware's. */
static void icm_refusal_at_the_stop_stops_the_card_before_a_page_is_freed(struct kunit *test)
{
	struct card *card = test->priv;
	u32 skip;

	for (skip = 0; skip < 3; skip++) {
		u32 maps = mem_free.maps;

		host_started_card(test);
		card_refuse(card, mem_free.maps - maps - 1 + skip, 0x01);
		card_stop(card);
		KUNIT_EXPECT_TRUE(test, card->fw.failed);
		KUNIT_EXPECT_EQ(test, !!mem_free.icm_pages + !!mem_free.aux_pages +
				!!mem_free.firmware_pages, 3 - skip);
		mem_free_forget();
		card->fw.failed = false;
		card->pdev.is_busmaster = true;
	}
}

static void icm_no_page_is_freed_if_dma_cannot_be_stopped(struct kunit *test)
{
	struct card *card = host_started_card(test);
	long bytes;
	u32 index;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, tavor_icm_record_alloc(&card->hmc, TAVOR_RECORDS_LOW,
								  &index));
	tavor_icm_record_free(&card->hmc, TAVOR_RECORDS_LOW, index);
	bytes = atomic_long_read(&host.bytes);
	card->fw.failed = true;
	card->fw.dma_goes_on = true;
	card_stop(card);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&host.bytes), bytes);
	host_free_all(card);
}

/* Any other request for a page waits until there is one, and the caller never gets ENOMEM. */
static void icm_memory_is_asked_for_in_a_way_that_can_fail(struct kunit *test)
{
	host.only_single_pages = true;
	host_started_card(test);
	KUNIT_EXPECT_EQ(test, host.insistent_requests, 0);
}

/* Takes a group's first @count records. The card must find each, zeroed, where the driver does. */
static void take_records(struct kunit *test, enum tavor_record_group group, u32 count)
{
	struct card *card = test->priv;
	u32 i, index;

	for (i = 0; i < count; i++) {
		void *record = tavor_icm_record_alloc(&card->hmc, group, &index);

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, record);
		KUNIT_EXPECT_EQ(test, index, group == TAVOR_RECORDS_LOW ? i : 32767 - i);
		KUNIT_ASSERT_PTR_EQ(test, record, mem_free_record(index));
		EXPECT_WORDS(test, record, 0, 0);
	}
}

static void free_records(struct card *card, enum tavor_record_group group, u32 count)
{
	while (count--)
		tavor_icm_record_free(&card->hmc, group,
				      group == TAVOR_RECORDS_LOW ? count : 32767 - count);
}

static void expect_no_record(struct kunit *test, enum tavor_record_group group)
{
	struct card *card = test->priv;
	u32 index;

	KUNIT_EXPECT_EQ(test, PTR_ERR(tavor_icm_record_alloc(&card->hmc, group, &index)), -ENOMEM);
}

static void icm_record_groups_grow_toward_each_other(struct kunit *test)
{
	struct card *card = host_started_card(test);
	u32 pages = mem_free.icm_pages;

	card_refuse(card, 0, 0x01);
	expect_no_record(test, TAVOR_RECORDS_LOW);
	host.most_bytes = 0;
	expect_no_record(test, TAVOR_RECORDS_LOW);
	host.most_bytes = LONG_MAX;

	take_records(test, TAVOR_RECORDS_LOW, 513);
	take_records(test, TAVOR_RECORDS_HIGH, 512);
	KUNIT_EXPECT_EQ(test, mem_free.icm_pages, pages + 3);
	KUNIT_EXPECT_EQ(test, tavor_hmc_host_pages(&card->hmc, TAVOR_TABLE_UAR_CONTEXT), 3);

	/* A hole is filled before the group grows. */
	free_records(card, TAVOR_RECORDS_HIGH, 2);
	take_records(test, TAVOR_RECORDS_HIGH, 2);

	/* As if the low group had grown to leave one page of the 64 between them */
	((struct tavor_icm_hmc *)card->hmc.priv)->group_pages[TAVOR_RECORDS_LOW] = 62;
	expect_no_record(test, TAVOR_RECORDS_HIGH);
	KUNIT_EXPECT_EQ(test, mem_free.icm_pages, pages + 3);
	free_records(card, TAVOR_RECORDS_LOW, 513);
	free_records(card, TAVOR_RECORDS_HIGH, 512);
}

static struct kunit_case icm_chunks_cases[] = {
	KUNIT_CASE_SLOW(icm_chunks_follow_their_entries),
	KUNIT_CASE_SLOW(icm_objects_at_a_chunks_edge_share_a_mapping_that_then_goes),
	KUNIT_CASE(icm_numbers_that_come_and_go_map_nothing),
	KUNIT_CASE(icm_refused_unmap_stops_the_card_before_a_page_is_freed),
	KUNIT_CASE(icm_refusal_at_the_stop_stops_the_card_before_a_page_is_freed),
	KUNIT_CASE(icm_no_page_is_freed_if_dma_cannot_be_stopped),
	KUNIT_CASE(icm_memory_is_asked_for_in_a_way_that_can_fail),
	KUNIT_CASE(icm_record_groups_grow_toward_each_other),
	{}
};

static struct kunit_suite icm_chunks_suite = HOST_SUITE("tavor_icm_chunks", icm_chunks_cases);

kunit_test_suite(icm_chunks_suite);
