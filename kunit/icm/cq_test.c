// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Arming and polling a mem-free card's CQs. */

#include "../completions.h"
#include "../requests.h"
#include "queues.h"

enum { CONSUMER_RECORD = 0x34, ARM_RECORD = 0x38 };

/* Call before the case's own commands push the CQ's out of the card's history. */
static void *cq_record(struct rig *rig, u32 offset)
{
	return record_named(rig->test, card_saw(rig->test, rig->card, OP_SW2HW_CQ)->box, offset);
}

/* Posts receive @number, with that as its id, and writes its CQE. */
static void *receive(struct rig *rig, const struct queues *q, u32 number)
{
	struct ib_recv_wr wr = { .wr_id = number };

	KUNIT_ASSERT_EQ(rig->test, ib_post_recv(q->qp, &wr, NULL), 0);
	return produce(rig, q->qp->qp_num, 0, ring_address(&q->rq, number), RECEIVED(0x64));
}

static void icm_cq_consumer_counter_runs_freely(struct kunit *test)
{
	struct rig *rig = test->priv;
	void *record = cq_record(rig, CONSUMER_RECORD);
	struct queues q = ready_queues(test, IB_QPT_UD, 4, NULL);
	u32 i;

	for (i = 0; i < 2 * RIG_CQ_ENTRIES + 3; i++) {
		receive(rig, &q, i);
		polled(rig, i, IB_WC_SUCCESS);
		EXPECT_WORDS(test, record, i + 1, to_cq(rig->cq)->cqn << 8 | 1 << 5);
	}
	EXPECT_WORDS(test, rig_doorbell(rig, DB_CQ), 0, 0);
}

static void expect_arming(struct rig *rig, const void *record, int flags, u32 sequence, u32 command,
			  u32 consumed)
{
	u32 cqn = to_cq(rig->cq)->cqn;

	KUNIT_EXPECT_EQ(rig->test, ib_req_notify_cq(rig->cq, flags), 0);
	EXPECT_WORDS(rig->test, record, consumed, cqn << 8 | 2 << 5 | sequence << 3 | command);
	EXPECT_WORDS(rig->test, rig_doorbell(rig, DB_CQ), sequence << 28 | command << 24 | cqn,
		     consumed);
}

static void icm_cq_arming_counts_the_events(struct kunit *test)
{
	struct rig *rig = test->priv;
	void *record = cq_record(rig, ARM_RECORD);
	struct queues q = ready_queues(test, IB_QPT_UD, 4, NULL);
	u32 events;

	for (events = 0; events < 5; events++) {
		expect_arming(rig, record, IB_CQ_SOLICITED, (1 + events) % 4, 1, events);
		expect_arming(rig, record, IB_CQ_NEXT_COMP, (1 + events) % 4, 2, events);
		receive(rig, &q, events);
		raise(rig, TAVOR_VECTOR_COMPLETION, 0x00, to_cq(rig->cq)->cqn);
		KUNIT_EXPECT_EQ(test, rig->notified, events + 1);
		polled(rig, events, IB_WC_SUCCESS);
	}

	/* The card also remembers the number of an event that no consumer waits for. */
	raise(rig, TAVOR_VECTOR_COMPLETION, 0x00, to_cq(rig->cq)->cqn);
	KUNIT_EXPECT_EQ(test, rig->notified, 5);
	expect_arming(rig, record, IB_CQ_NEXT_COMP, 3, 2, 5);
}

static void icm_cqe_checksum(struct kunit *test)
{
	static const u32 cases[][4] = {
		{ 0xff000000, 0xff123456, 0x01000000, IB_WC_IP_CSUM_OK },
		{ 0xfeffffff, 0xff123456, 0x01000000 },
		{ 0xff000000, 0x7f123456, 0x01000000 },
		{ 0xff000000, 0xff123456, 0x0e000000 },
	};
	struct queues q = ready_queues(test, IB_QPT_UD, 4, NULL);
	struct rig *rig = test->priv;
	const struct ib_wc *wc;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		cpu_to_be32_array(receive(rig, &q, i) + 0x04, cases[i], 3);
		wc = polled(rig, i, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, wc->wc_flags, cases[i][3]);
		KUNIT_EXPECT_EQ(test, wc->src_qp, 0x123456);
	}
}

/* What the other family reads as a count of doorbells must not make a CQE stand for more. */
static void icm_cqe_flushes_one_request(struct kunit *test)
{
	struct queues q = ready_queues(test, IB_QPT_RC, 4, NULL);
	union request *send = request(test, IB_WR_SEND, 0);
	struct rig *rig = test->priv;
	u32 i;

	for (; send->wr.wr_id < 3; send->wr.wr_id++)
		KUNIT_ASSERT_EQ(test, ib_post_send(q.qp, &send->wr, NULL), 0);
	for (i = 0; i < 3; i++) {
		produce(rig, q.qp->qp_num, 0x05000003, ring_address(&q.sq, i), SEND_ERROR);
		polled(rig, i, IB_WC_WR_FLUSH_ERR);
		expect_empty(rig);
	}
}

static void icm_cqe_error_below_the_ring_means_its_last_slot(struct kunit *test)
{
	static const u32 addresses[] = { 0xffffffff, -64 };
	struct queues q = ready_queues(test, IB_QPT_RC, 2, NULL);
	struct ib_recv_wr *list = receives(test, 2);
	struct rig *rig = test->priv;
	int i;

	list[1].wr_id = 1;
	for (i = 0; i < ARRAY_SIZE(addresses); i++) {
		KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, list, NULL), 0);
		produce(rig, q.qp->qp_num, 0x05000000, 0, RECEIVE_ERROR);
		produce(rig, q.qp->qp_num, 0x05000000, addresses[i], RECEIVE_ERROR);
		polled(rig, 0, IB_WC_WR_FLUSH_ERR);
		polled(rig, 1, IB_WC_WR_FLUSH_ERR);
	}
	expect_stray(rig, "nothing is posted", q.qp->qp_num, -64, RECEIVE_ERROR);
	expect_stray(rig, "no such QP", q.qp->qp_num ^ 1, -64, RECEIVE_ERROR);
}

/* CQE number n goes to slot n modulo the new size, which is how produce() counts. */
static void icm_cq_counters_carry_on_through_a_resize(struct kunit *test)
{
	struct rig *rig = test->priv;
	void *record = cq_record(rig, CONSUMER_RECORD);
	struct queues q = ready_queues(test, IB_QPT_UD, 8, NULL);
	u32 i;

	for (i = 0; i < 30; i++) {
		receive(rig, &q, i);
		polled(rig, i, IB_WC_SUCCESS);
	}
	for (; i < 34; i++)
		receive(rig, &q, i);
	KUNIT_ASSERT_EQ(test, ib_resize_cq(rig->cq, 63), 0);
	EXPECT_WORDS(test, record, 30);

	receive(rig, &q, 34);
	for (i = 30; i < 35; i++)
		polled(rig, i, IB_WC_SUCCESS);
	expect_empty(rig);
	EXPECT_WORDS(test, record, 35);
}

static struct kunit_case icm_cq_cases[] = {
	KUNIT_CASE(icm_cq_consumer_counter_runs_freely),
	KUNIT_CASE(icm_cq_arming_counts_the_events),
	KUNIT_CASE(icm_cqe_checksum),
	KUNIT_CASE(icm_cqe_flushes_one_request),
	KUNIT_CASE(icm_cqe_error_below_the_ring_means_its_last_slot),
	KUNIT_CASE(icm_cq_counters_carry_on_through_a_resize),
	{}
};

static struct kunit_suite icm_cq_suite = QUEUES_SUITE("tavor_icm_cqs", icm_cq_cases);

kunit_test_suite(icm_cq_suite);
