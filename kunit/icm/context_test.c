// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The QP, CQ and SRQ contexts of a mem-free card, and the doorbell records that they name. */

#include "queues.h"

/* The key of the latest region, in the form that contexts have */
static u32 latest_key(struct rig *rig)
{
	return rol32(word_at(card_saw(rig->test, rig->card, OP_SW2HW_MPT)->box, 0x08), 8);
}

static void expect_record(struct kunit *test, const void *context, u32 offset, u32 queue, u32 type)
{
	bool low = type == 2 || type == 3;

	KUNIT_EXPECT_EQ_MSG(test, word_at(context, offset) < 16384, low, "type %u", type);
	EXPECT_WORDS(test, record_named(test, context, offset), 0, queue << 8 | type << 5);
}

static void icm_qp_context(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 5, NULL);
	u32 index = qp->qp_num & 0xffff, rdb = rig->card->hmc.plan.tables[TAVOR_TABLE_RDB].base;
	const void *context = context_of(rig, qp, OP_RST2INIT, 0);
	/* 8 receives of 64 bytes at address 0, and then 8 sends of 128 */
	u32 shapes = 3 << 19 | 2 << 16 | 3 << 11 | 3 << 8;

	EXPECT_WORDS(test, context + 0x04, 0, shapes, CARD_UAR);
	EXPECT_WORDS(test, context + 0x68, 0, latest_key(rig));
	EXPECT_WORDS(test, context + 0x80, 0x200);
	EXPECT_WORDS(test, context + 0xa0, 0);
	EXPECT_WORDS(test, context + 0xb4, 0);
	expect_record(test, context, 0x84, qp->qp_num, 3);
	expect_record(test, context, 0xa4, qp->qp_num, 4);

	/* Kernel RC has schedule queue 1. */
	context = context_of(rig, qp, OP_INIT2RTR, BIT(16));
	EXPECT_WORDS(test, context + 0x04, 0, 3 << 29 | 31 << 24 | shapes | 1);
	EXPECT_WORDS(test, context + 0x98, rdb + index * 4 * 32);

	KUNIT_EXPECT_NOT_NULL(test, mem_free_entry(TAVOR_TABLE_QP, index));
	KUNIT_EXPECT_NOT_NULL(test, mem_free_entry(TAVOR_TABLE_EXTENDED_QP, index));
	KUNIT_EXPECT_NOT_NULL(test, mem_free_at(word_at(context, 0x98)));
}

static void icm_qp_context_of_ud_on_an_srq(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp;

	/* 16 + 48 + 13 x 16 bytes take a stride of 512. */
	rig->init.cap.max_send_sge = 13;
	qp = rig_ready_qp(rig, IB_QPT_UD, 16, rig_srq(rig, 1, 1));
	EXPECT_WORDS(test, context_of(rig, qp, OP_INIT2RTR, 0) + 0x08,
		     4 << 29 | 11 << 24 | 2 << 16 | 4 << 11 | 5 << 8);
	EXPECT_BITS(test, card_saw(test, rig->card, OP_INIT2RTR)->box, 0x00, 16, 16, 0);
	EXPECT_WORDS(test, context_of(rig, qp, OP_RST2INIT, 0) + 0x80, 0x200);
}

static void icm_cq_context(struct kunit *test)
{
	struct rig *rig = test->priv;
	const struct card_command *command = card_saw(test, rig->card, OP_SW2HW_CQ);
	u32 cqn = command_modifier(command);

	EXPECT_BOX(test, command->box, 0x40, 0x00, 0x40000, 0x0c, 4 << 24 | CARD_UAR, 0x10, ANY,
		   0x14, 3, 0x18, rig->card->hmc.pdn, 0x1c, latest_key(rig), 0x30, cqn,
		   0x34, ANY, 0x38, ANY);
	expect_record(test, command->box, 0x34, cqn, 1);
	expect_record(test, command->box, 0x38, cqn, 2);
	KUNIT_EXPECT_NOT_NULL(test, mem_free_entry(TAVOR_TABLE_CQ, cqn & 0xffff));
}

static void icm_srq_context(struct kunit *test)
{
	struct rig *rig = test->priv;
	/* 16 requests and a spare take 32 slots, and 16 + 4 x 16 bytes a stride of 128. */
	struct ib_srq *srq = rig_srq(rig, 16, 4);
	const struct card_command *command = card_saw(test, rig->card, OP_SW2HW_SRQ);
	u32 srqn = command_modifier(command);
	struct ib_srq_attr attr;

	EXPECT_BOX(test, command->box, 0x30, 0x00, 5 << 24 | srqn, 0x04, latest_key(rig), 0x08, ANY,
		   0x0c, 3 << 29 | CARD_UAR, 0x18, 1 << 24 | to_pd(rig->pd)->pdn);
	expect_record(test, command->box, 0x08, srqn, 5);

	set_word(rig->card->srq_box, 0x1c, 0x0013001e);
	KUNIT_ASSERT_EQ(test, ib_query_srq(srq, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.srq_limit, 0x13);
	KUNIT_EXPECT_EQ(test, attr.max_wr, 31);
}

static void icm_records_of_a_destroyed_queue_are_zeroed(struct kunit *test)
{
	struct ib_cq_init_attr init = { .cqe = 1 };
	struct rig *rig = test->priv;
	struct ib_cq *cq = ib_create_cq(rig->cq->device, NULL, NULL, NULL, &init);
	const void *consumer, *arm;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cq);
	consumer = record_named(test, card_saw(test, rig->card, OP_SW2HW_CQ)->box, 0x34);
	arm = record_named(test, card_saw(test, rig->card, OP_SW2HW_CQ)->box, 0x38);
	ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
	ib_destroy_cq(cq);
	EXPECT_WORDS(test, consumer, 0, 0);
	EXPECT_WORDS(test, arm, 0, 0);
}

/* The codes are fractions of the port's 10 Gb/s. An eighth is slower than any request. */
static void icm_static_rates(struct kunit *test)
{
	static const u32 codes[][2] = {
		{ IB_RATE_2_5_GBPS, 1 }, { IB_RATE_5_GBPS, 3 }, { IB_RATE_10_GBPS, 0 },
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);
	struct tavor_port *port = tavor_port(rig->ib, 1);
	int i, rate = port->rate;

	for (i = 0; i < ARRAY_SIZE(codes); i++) {
		rdma_ah_set_static_rate(&rig->attr.alt_ah_attr, codes[i][0]);
		modify(rig, qp, IB_QPS_RTS, IB_QP_ALT_PATH);
		EXPECT_BITS(test, context_of(rig, qp, OP_RTS2RTS, 0), 0x48, 10, 8, codes[i][1]);
	}

	/* At 20 Gb/s it is not. */
	port->rate = 8;
	rdma_ah_set_static_rate(&rig->attr.alt_ah_attr, IB_RATE_2_5_GBPS);
	modify(rig, qp, IB_QPS_RTS, IB_QP_ALT_PATH);
	port->rate = rate;
	EXPECT_BITS(test, context_of(rig, qp, OP_RTS2RTS, 0), 0x48, 10, 8, 2);
}

static struct kunit_case icm_context_cases[] = {
	KUNIT_CASE(icm_qp_context),
	KUNIT_CASE(icm_qp_context_of_ud_on_an_srq),
	KUNIT_CASE(icm_cq_context),
	KUNIT_CASE(icm_srq_context),
	KUNIT_CASE(icm_records_of_a_destroyed_queue_are_zeroed),
	KUNIT_CASE(icm_static_rates),
	{}
};

static struct kunit_suite icm_context_suite = QUEUES_SUITE("tavor_icm_contexts", icm_context_cases);

kunit_test_suite(icm_context_suite);
