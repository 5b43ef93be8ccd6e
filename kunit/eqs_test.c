// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Event queues that come and go with the objects in use. */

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

/* Reserves or gives back what it takes to have @events of one set. */
static int set_reserved(struct tavor_hmc *hmc, enum tavor_event_set set, u32 events)
{
	struct tavor_event_counts change = {};
	u32 now = hmc->eqs.reserved[set];

	change.of[set] = abs((int)(events - now));
	if (events > now)
		return tavor_eqs_reserve(hmc, change);
	tavor_eqs_unreserve(hmc, change);
	return 0;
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
	static const u32 steps[] = { 2049, 3967, 3968, 40000, MOST_EVENTS };
	struct card *card = ((struct rig *)test->priv)->card;
	struct tavor_hmc *hmc = &card->hmc;
	u32 step, type, before = hmc->eqs.reserved[set];
	static u32 eqns[32];

	memset(eqns, 0, sizeof(eqns));
	card->observer = note_mapping;
	card->observer_data = eqns;
	KUNIT_EXPECT_EQ(test, set_reserved(hmc, set, 2048), 0);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 0);

	for (step = 0; step < ARRAY_SIZE(steps); step++) {
		/* A pass holds 64 entries back, and 32 modified QPs may raise two events again. */
		u32 needed = steps[step] + 64 + 64;
		struct tavor_eq *eq;

		KUNIT_EXPECT_EQ(test, set_reserved(hmc, set, steps[step]), 0);
		KUNIT_EXPECT_EQ(test, added_eqs(hmc), 1);
		eq = hmc->eqs.sets[set];
		KUNIT_EXPECT_GE(test, eq->mask, needed);
		KUNIT_EXPECT_LT(test, eq->mask, min(2 * needed, 1U << 17));
		for (type = 0; type < 32; type++)
			KUNIT_EXPECT_EQ(test, eqns[type], types & BIT(type) ? eq->eqn : 0);
	}

	set_reserved(hmc, set, 2000);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 1);
	set_reserved(hmc, set, before);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 0);
	/* The command names all of the async EQ's events again, but not CQ errors. */
	for (type = 0; type < 32; type++)
		KUNIT_EXPECT_EQ(test, eqns[type], 0x1fc3ae >> type & 1);
	card->observer = NULL;
}

static void events_of_qps_move_to_eqs_that_hold_them(struct kunit *test)
{
	expect_set_to_grow(test, TAVOR_EVENTS_FAILURE, BIT(5) | BIT(0x10) | BIT(0x11) | BIT(0x13));
	expect_set_to_grow(test, TAVOR_EVENTS_PROGRESS, BIT(2) | BIT(3) | BIT(0x12) | BIT(0x14));
	expect_set_to_grow(test, TAVOR_EVENTS_MIGRATION, BIT(1) | BIT(7));
}

static void objects_reserve_what_they_can_raise(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 *reserved = rig->card->hmc.eqs.reserved, before[TAVOR_NUM_EVENT_SETS];

	memcpy(before, reserved, sizeof(before));
	rig_qp(rig, IB_QPT_RC, 1, rig_srq(rig, 1, 1));
	rig_qp(rig, IB_QPT_UD, 1, NULL);
	KUNIT_EXPECT_EQ(test, reserved[0], before[0] + 2 + 1);
	KUNIT_EXPECT_EQ(test, reserved[1], before[1] + 1 + 2 + 1);
	KUNIT_EXPECT_EQ(test, reserved[2], before[2] + 2);
}

static void count_event(struct ib_event *event, void *count)
{
	++*(int *)count;
}

static void pending_events_leave_before_their_room_does(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 1, 1);
	struct tavor_hmc *hmc = &rig->card->hmc;
	struct tavor_eq **eq = &hmc->eqs.sets[TAVOR_EVENTS_PROGRESS];
	static int events;

	events = 0;
	srq->event_handler = count_event;
	srq->srq_context = &events;
	KUNIT_ASSERT_EQ(test, tavor_eqs_reserve(hmc, of_each(3000)), 0);
	rig_write_event(*eq, 0x14, to_srq(srq)->srqn);
	KUNIT_ASSERT_EQ(test, tavor_eqs_reserve(hmc, of_each(3000)), 0);
	KUNIT_EXPECT_EQ(test, events, 1);

	rig_write_event(*eq, 0x14, to_srq(srq)->srqn);
	tavor_eqs_begin_modify(hmc);
	KUNIT_EXPECT_EQ(test, events, 2);
	tavor_eqs_end_modify(hmc);

	rig_write_event(*eq, 0x14, to_srq(srq)->srqn);
	tavor_eqs_unreserve(hmc, of_each(6000));
	KUNIT_EXPECT_EQ(test, events, 3);
}

static void refused_growth_loses_nothing(struct kunit *test)
{
	struct card *card = ((struct rig *)test->priv)->card;
	struct tavor_hmc *hmc = &card->hmc;
	u32 skip, before = hmc->eqs.reserved[0], keys = tavor_ids_used(&hmc->ids[TAVOR_ID_MPT]);

	/* For each set: WRITE_MTT, SW2HW_MPT, SW2HW_EQ and MAP_EQ */
	for (skip = 0; skip < 12; skip++) {
		card_refuse(card, skip, 0x01);
		KUNIT_ASSERT_EQ_MSG(test, tavor_eqs_reserve(hmc, of_each(3000)), -EIO, "%u", skip);
		KUNIT_EXPECT_EQ(test, hmc->eqs.reserved[0], before);
		tavor_eqs_unreserve(hmc, of_each(0));
		KUNIT_EXPECT_EQ(test, added_eqs(hmc), 0);
		KUNIT_EXPECT_EQ(test, tavor_ids_used(&hmc->ids[TAVOR_ID_MPT]), keys);
	}
}

static void fixed_eq_refuses_what_it_cannot_hold(struct kunit *test)
{
	struct tavor_hmc *hmc = &((struct rig *)test->priv)->card->hmc;

	hmc->eqs.grows = false;
	KUNIT_EXPECT_EQ(test, tavor_eqs_reserve(hmc, of_each(hmc->eqs.async->mask / 3)), -ENOMEM);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 0);
	hmc->eqs.grows = true;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_array, kvfree, const void *);

static void each_cq_has_room_for_its_events(struct kunit *test)
{
	struct tavor_hmc *hmc = &((struct rig *)test->priv)->card->hmc;
	struct tavor_eq **eqs = kvzalloc_objs(*eqs, MANY_CQS);
	u32 i, events[8] = {};

	KUNIT_ASSERT_NOT_NULL(test, eqs);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_array, eqs), 0);
	for (i = 0; i < MANY_CQS; i++) {
		eqs[i] = tavor_eqs_add_cq(hmc, 0);
		if (IS_ERR(eqs[i]) || eqs[i]->eqn >= 8 || ++events[eqs[i]->eqn] + 64 > eqs[i]->mask)
			KUNIT_ASSERT_TRUE_MSG(test, false, "CQ %u got no room", i);
	}
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 2);
	KUNIT_EXPECT_GE(test, hmc->fw->cq_error_eq->mask, 65536 - 128 + 64);

	while (i--)
		tavor_eqs_remove_cq(hmc, eqs[i]);
	KUNIT_EXPECT_EQ(test, added_eqs(hmc), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(events_of_qps_move_to_eqs_that_hold_them),
	KUNIT_CASE(objects_reserve_what_they_can_raise),
	KUNIT_CASE(pending_events_leave_before_their_room_does),
	KUNIT_CASE(refused_growth_loses_nothing),
	KUNIT_CASE(fixed_eq_refuses_what_it_cannot_hold),
	KUNIT_CASE(each_cq_has_room_for_its_events),
	{}
};

static struct kunit_suite suite = RIG_SUITE("tavor_eqs", cases);
kunit_test_suite(suite);
