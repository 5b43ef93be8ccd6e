// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Event queues that grow and shrink with the objects in use. */

#include "hmc/eqs.h"
#include "rig.h"

/* With the default tables: two for each QP and one for each SRQ */
#define MOST_EVENTS	(2 * (65536 - 1024) + 1024)
/* More than a vector's first two EQs hold */
#define MANY_CQS	19000

/* Four are always there: async, command, completion and CQ errors. */
static u32 added_eqs(struct tavor_hmc *hmc)
{
	return bitmap_weight(hmc->eqs.numbers, TAVOR_MAX_EQS) - 4;
}

static struct tavor_event_counts of_each(u32 events)
{
	return (struct tavor_event_counts) { { events, events, events } };
}

/* Reserves one event at a time, until @set has @events. */
static void reserve_up_to(struct kunit *test, enum tavor_event_set set, u32 events)
{
	struct tavor_hmc *hmc = &((struct card *)test->priv)->hmc;
	struct tavor_event_counts one = {};
	int err = 0;

	one.of[set] = 1;
	while (!err && hmc->eqs.sets[set].reserved < events)
		err = tavor_eqs_reserve(hmc, one);
	KUNIT_ASSERT_EQ(test, err, 0);
}

static struct tavor_hmc *start_vectors(struct kunit *test, u32 wanted, bool may_grow)
{
	static const struct tavor_request defaults = { .log_segment = 3 };
	static struct tavor_vector vectors[TAVOR_MAX_EQS];
	struct card *card = test->priv;
	int i;

	KUNIT_ASSERT_EQ(test, card_start(card, &defaults), 0);
	memset(vectors, 0, sizeof(vectors));
	card->fw.vectors = vectors;
	card->fw.num_vectors = min(wanted, tavor_eqs_max_vectors(&card->hmc));
	for (i = 0; i < card->fw.num_vectors; i++)
		tavor_vector_init(&vectors[i], &card->fw);
	card->fw.msix = true;
	KUNIT_ASSERT_EQ(test, tavor_eqs_create(&card->hmc, may_grow), 0);
	return &card->hmc;
}

static struct tavor_hmc *start_eqs(struct kunit *test, bool may_grow)
{
	return start_vectors(test, TAVOR_MIN_VECTORS, may_grow);
}

/* As many vectors as there can be, so that EQ numbers are short */
static struct tavor_hmc *start_with_user_eqs(struct kunit *test)
{
	struct card *card = test->priv;
	static struct tavor_fw_ops ops;

	ops = *card->fw.ops;
	ops.forgeable_arming = true;
	card->fw.ops = &ops;
	return start_vectors(test, TAVOR_MAX_EQS, true);
}

static void stop_eqs(struct kunit *test)
{
	tavor_eqs_quiesce(&((struct card *)test->priv)->hmc);
	tavor_eqs_destroy(&((struct card *)test->priv)->hmc);
	card_case_exit(test);
}

static void note_mapping(struct card *card, const struct card_command *command)
{
	u32 type, *eqns = card->observer_data;

	for (type = 0; command_opcode(command) == OP_MAP_EQ && type < 32; type++)
		if (word_at(command->hcr, 0x04) & BIT(type))
			eqns[type] = command_modifier(command);
}

static void expect_set_to_grow(struct kunit *test, enum tavor_event_set set, u32 types)
{
	u32 first = set == TAVOR_EVENTS_MIGRATION ? 32768 : 16384;
	/* A pass holds 64 entries back, and 32 modified QPs may raise two events again. */
	const struct {
		u32 events, eqs, entries;
	} steps[] = {
		{ 2049, 1, first }, { first - 129, 1, first },
		{ first - 128, 2, 1 << 17 }, { MOST_EVENTS, 2, 1 << 17 },
	};
	struct card *card = test->priv;
	struct tavor_hmc *hmc = &card->hmc;
	u32 step, type, before = added_eqs(hmc);
	struct tavor_event_counts all = {};
	static u32 eqns[32];

	memset(eqns, 0, sizeof(eqns));
	card->observer = note_mapping;
	card->observer_data = eqns;
	reserve_up_to(test, set, 2048);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), before);

	for (step = 0; step < ARRAY_SIZE(steps); step++) {
		struct tavor_eq *eq;

		reserve_up_to(test, set, steps[step].events);
		KUNIT_ASSERT_EQ(test, added_eqs(hmc), before + steps[step].eqs);
		eq = hmc->eqs.sets[set].eq;
		KUNIT_EXPECT_EQ(test, eq->mask + 1, steps[step].entries);
		for (type = 0; type < 32; type++)
			KUNIT_EXPECT_EQ(test, eqns[type], types & BIT(type) ? eq->eqn : 0);
	}

	/* A job that follows another at once finds the events where they were. */
	memset(eqns, 0, sizeof(eqns));
	all.of[set] = MOST_EVENTS - 1024;
	tavor_eqs_unreserve(hmc, all);
	KUNIT_EXPECT_EQ(test, tavor_eqs_reserve(hmc, all), 0);
	flush_delayed_work(&hmc->eqs.shrink);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), before + 2);
	KUNIT_EXPECT_NULL(test, memchr_inv(eqns, 0, sizeof(eqns)));

	tavor_eqs_unreserve(hmc, all);
	flush_delayed_work(&hmc->eqs.shrink);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), before);
	for (type = 0; type < 32; type++)
		if (types & BIT(type))
			KUNIT_EXPECT_EQ(test, eqns[type],
					tavor_first_eq(hmc->fw, TAVOR_VECTOR_ASYNC)->eqn);
	card->observer = NULL;
}

static void events_of_qps_move_to_eqs_that_hold_them(struct kunit *test)
{
	start_eqs(test, true);
	expect_set_to_grow(test, TAVOR_EVENTS_FAILURE, BIT(5) | BIT(0x10) | BIT(0x11) | BIT(0x13));
	expect_set_to_grow(test, TAVOR_EVENTS_PROGRESS, BIT(2) | BIT(3) | BIT(0x12) | BIT(0x14));
	expect_set_to_grow(test, TAVOR_EVENTS_MIGRATION, BIT(1) | BIT(7));
}

static void refused_growth_loses_nothing(struct kunit *test)
{
	struct tavor_hmc *hmc = start_eqs(test, true);
	u32 skip, keys = tavor_ids_used(&hmc->ids[TAVOR_ID_MPT]);
	const struct tavor_event_counts events = { { 3000 } };

	/* WRITE_MTT, SW2HW_MPT, SW2HW_EQ and MAP_EQ. The EQ is kept for the next try. */
	for (skip = 0; skip < 4; skip++) {
		card_refuse(test->priv, skip, 0x01);
		KUNIT_ASSERT_EQ_MSG(test, tavor_eqs_reserve(hmc, events), -EIO, "%u", skip);
		KUNIT_EXPECT_EQ(test, hmc->eqs.sets[0].reserved, 0);
		KUNIT_EXPECT_NULL(test, hmc->eqs.sets[0].eq);
		KUNIT_EXPECT_EQ(test, added_eqs(hmc), skip / 3);
		KUNIT_EXPECT_EQ(test, tavor_ids_used(&hmc->ids[TAVOR_ID_MPT]), keys + skip / 3);
	}
	KUNIT_EXPECT_EQ(test, tavor_eqs_reserve(hmc, events), 0);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 1);
}

static void refused_shrinking_keeps_the_card_and_the_eq(struct kunit *test)
{
	const struct tavor_event_counts events = { { 3000 } };
	struct tavor_hmc *hmc = start_eqs(test, true);
	u32 skip;

	/* MAP_EQ and HW2SW_EQ */
	for (skip = 0; skip < 2; skip++) {
		KUNIT_ASSERT_EQ(test, tavor_eqs_reserve(hmc, events), 0);
		card_refuse(test->priv, skip, 0x06);
		tavor_eqs_unreserve(hmc, events);
		flush_delayed_work(&hmc->eqs.shrink);
		KUNIT_EXPECT_FALSE(test, hmc->fw->failed);
		KUNIT_EXPECT_EQ(test, !hmc->eqs.sets[0].eq, skip);
	}
	KUNIT_EXPECT_EQ(test, tavor_eqs_reserve(hmc, events), 0);
	KUNIT_ASSERT_EQ(test, added_eqs(hmc), 1);
	KUNIT_EXPECT_FALSE(test, hmc->eqs.sets[0].eq->closing);
}

static void fixed_eq_holds_the_qps_that_are_promised(struct kunit *test)
{
	struct tavor_hmc *hmc = start_eqs(test, false);
	u32 entries = hmc->fw->cq_error_eq->mask + 1;
	u32 srqs = tavor_hmc_table(hmc, TAVOR_TABLE_SRQ)->count -
		   tavor_hmc_table(hmc, TAVOR_TABLE_SRQ)->reserved;
	/* The four special QPs come on top. */
	u32 needed = 2 * tavor_eqs_max_qps(hmc) + 4 + srqs;

	KUNIT_EXPECT_GT(test, tavor_eqs_max_qps(hmc), 10000);
	KUNIT_EXPECT_EQ(test, tavor_eqs_reserve(hmc, of_each(needed)), 0);
	KUNIT_EXPECT_LT(test, 3 * needed + 65536, entries);
	KUNIT_EXPECT_EQ(test, tavor_eqs_reserve(hmc, of_each(100)), -ENOMEM);
}

KUNIT_DEFINE_ACTION_WRAPPER(free_array, kvfree, const void *);

static void each_cq_has_room_for_its_events(struct kunit *test)
{
	struct tavor_hmc *hmc = start_eqs(test, true);
	struct tavor_eq **eqs = kvzalloc_objs(*eqs, MANY_CQS);
	u32 i, events[8] = {};

	KUNIT_ASSERT_NOT_NULL(test, eqs);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_array, eqs), 0);
	for (i = 0; i < MANY_CQS; i++) {
		eqs[i] = tavor_eqs_add_cq(hmc, 0, false);
		if (IS_ERR(eqs[i]) || eqs[i]->eqn >= 8 || ++events[eqs[i]->eqn] + 64 > eqs[i]->mask)
			KUNIT_ASSERT_TRUE_MSG(test, false, "CQ %u got no room", i);
	}
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 2);
	KUNIT_EXPECT_GE(test, hmc->fw->cq_error_eq->mask, 65536 - 128 + 64);

	for (i = 0; i < MANY_CQS - 1; i++)
		tavor_eqs_remove_cq(hmc, eqs[i]);
	flush_delayed_work(&hmc->eqs.shrink);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 1);
	tavor_eqs_remove_cq(hmc, eqs[i]);
	flush_delayed_work(&hmc->eqs.shrink);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 0);
	KUNIT_EXPECT_PTR_EQ(test, tavor_eqs_add_cq(hmc, 0, false), eqs[0]);
}

static void kernel_and_processes_share_no_eq_when_numbers_are_short(struct kunit *test)
{
	struct tavor_hmc *hmc = start_with_user_eqs(test);
	u32 i, last = hmc->fw->num_vectors - TAVOR_VECTOR_COMPLETION - 1;
	u32 cqs[TAVOR_MAX_EQS] = {};
	int set;

	KUNIT_ASSERT_GT(test, last, 0);
	for (i = 0; i < 2 * MANY_CQS; i++) {
		struct tavor_eq *eq = tavor_eqs_add_cq(hmc, last, i % 2);

		if (IS_ERR(eq) || eq->user_only != i % 2 || ++cqs[eq->eqn] + 64 > eq->mask)
			KUNIT_ASSERT_TRUE_MSG(test, false, "CQ %u got no room of its kind", i);
		if (tavor_eq_comp_vector(eq) != (i / 2 < 1024 - 65 ? last : 0))
			KUNIT_ASSERT_TRUE_MSG(test, false, "CQ %u is on the wrong vector", i);
	}
	for (set = 0; set < TAVOR_NUM_EVENT_SETS; set++)
		reserve_up_to(test, set, MOST_EVENTS);
}

static void overflowed_eq_is_avoided_and_then_replaced(struct kunit *test)
{
	struct tavor_hmc *hmc = start_with_user_eqs(test);
	u32 i, vectors = hmc->fw->num_vectors - TAVOR_VECTOR_COMPLETION;
	struct tavor_eq *eq, *used[TAVOR_MAX_EQS];
	u32 before = added_eqs(hmc);

	/* The first vector has two, and each other one. Then any EQ is better than none. */
	for (i = 0; i < vectors + 2; i++) {
		used[i] = tavor_eqs_add_cq(hmc, 0, true);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, used[i]);
		KUNIT_ASSERT_TRUE(test, used[i]->user_only);
		KUNIT_ASSERT_EQ(test, used[i]->overflowed, i > vectors);
		used[i]->overflowed = true;
	}

	while (i--)
		tavor_eqs_remove_cq(hmc, used[i]);
	flush_delayed_work(&hmc->eqs.shrink);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), before - vectors);
	eq = tavor_eqs_add_cq(hmc, 0, true);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, eq);
	KUNIT_EXPECT_FALSE(test, eq->overflowed);
	KUNIT_EXPECT_EQ(test, eq->mask, 1023);
}

static struct kunit_case growth_cases[] = {
	KUNIT_CASE(events_of_qps_move_to_eqs_that_hold_them),
	KUNIT_CASE(refused_growth_loses_nothing),
	KUNIT_CASE(refused_shrinking_keeps_the_card_and_the_eq),
	KUNIT_CASE(fixed_eq_holds_the_qps_that_are_promised),
	KUNIT_CASE(each_cq_has_room_for_its_events),
	KUNIT_CASE(kernel_and_processes_share_no_eq_when_numbers_are_short),
	KUNIT_CASE(overflowed_eq_is_avoided_and_then_replaced),
	{}
};

static struct kunit_suite growth_suite = {
	.name = "tavor_eq_growth",
	.init = card_case_init,
	.exit = stop_eqs,
	.test_cases = growth_cases,
};

static void objects_reserve_what_they_can_raise(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct tavor_set_room *sets = rig->card->hmc.eqs.sets, before[TAVOR_NUM_EVENT_SETS];

	memcpy(before, sets, sizeof(before));
	rig_qp(rig, IB_QPT_RC, 1, rig_srq(rig, 1, 1));
	rig_qp(rig, IB_QPT_UD, 1, NULL);
	KUNIT_EXPECT_EQ(test, sets[0].reserved, before[0].reserved + 2 + 1);
	KUNIT_EXPECT_EQ(test, sets[1].reserved, before[1].reserved + 1 + 2 + 1);
	KUNIT_EXPECT_EQ(test, sets[2].reserved, before[2].reserved + 2);
}

static void count_event(struct ib_event *event, void *count)
{
	++*(int *)count;
}

static void modification_waits_for_the_events_of_old_and_new_eqs(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 1, 1);
	struct tavor_hmc *hmc = &rig->card->hmc;
	static int events;

	events = 0;
	srq->event_handler = count_event;
	srq->srq_context = &events;
	KUNIT_ASSERT_EQ(test, tavor_eqs_reserve(hmc, of_each(3000)), 0);
	rig_write_event(tavor_first_eq(hmc->fw, TAVOR_VECTOR_ASYNC), 0x14, to_srq(srq)->srqn);
	rig_write_event(hmc->eqs.sets[TAVOR_EVENTS_PROGRESS].eq, 0x14, to_srq(srq)->srqn);

	tavor_eqs_begin_modify(hmc);
	KUNIT_EXPECT_EQ(test, events, 2);
	tavor_eqs_end_modify(hmc);

	/* So does an EQ that is given back. */
	rig_write_event(hmc->eqs.sets[TAVOR_EVENTS_PROGRESS].eq, 0x14, to_srq(srq)->srqn);
	tavor_eqs_unreserve(hmc, of_each(3000));
	flush_delayed_work(&hmc->eqs.shrink);
	KUNIT_EXPECT_EQ(test, events, 3);
}

static struct kunit_case object_cases[] = {
	KUNIT_CASE(objects_reserve_what_they_can_raise),
	KUNIT_CASE(modification_waits_for_the_events_of_old_and_new_eqs),
	{}
};

static struct kunit_suite object_suite = RIG_SUITE("tavor_eqs", object_cases);
kunit_test_suites(&growth_suite, &object_suite);
