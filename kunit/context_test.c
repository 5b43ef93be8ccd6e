// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* QP, CQ and SRQ contexts, address vectors, and the rights of a region. */

#include "rig.h"

static void qp_context_of_rc_to_init(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_qp(rig, IB_QPT_RC, 4, NULL);
	const void *context = card_saw(test, rig->card, OP_SW2HW_MPT)->box;
	u32 key = word_at(context, 0x08);

	/* The queues' region is translated, starts at 0 and is only read. */
	EXPECT_WORDS(test, context, 0x20500, ANY, ANY, to_pd(rig->pd)->pdn, 0, 0);
	rig_step(rig, qp, IB_QPS_INIT, 0);
	context = context_of(rig, qp, OP_RST2INIT, 0);
	EXPECT_BITS(test, context, 0x00, 18, 16, 0);
	EXPECT_BITS(test, context, 0x00, 12, 11, 3);
	EXPECT_BITS(test, context, 0x0c, 23, 0, CARD_UAR);
	EXPECT_WORDS(test, context + 0x20, 0x02000005);
	EXPECT_WORDS(test, context + 0x60, 0, to_pd(rig->pd)->pdn, 0, key);
	EXPECT_BITS(test, context, 0x70, 3, 3, 0);
	EXPECT_WORDS(test, context + 0x7c, to_cq(rig->cq)->cqn);
	/* Reads stay off while the responder has no depth. Every receive completes. */
	EXPECT_WORDS(test, context + 0x90, 0x4008);
	EXPECT_WORDS(test, context + 0x9c, to_cq(rig->cq)->cqn);
	EXPECT_WORDS(test, context + 0xac, 0);
}

static void qp_context_of_rc_to_rtr_and_rts(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	u32 rdb = lower_32_bits(rig->card->hmc.plan.tables[TAVOR_TABLE_RDB].base);
	const void *context = context_of(rig, qp, OP_INIT2RTR, BIT(1) | BIT(6));

	EXPECT_WORDS(test, context + 0x08, 3 << 29 | 31 << 24);
	EXPECT_WORDS(test, context + 0x14, 0xabcdef);
	EXPECT_WORDS(test, context + 0x24, 0x00451234, 0, 0x90000000);
	/* A depth of 3 is rounded up to 4. */
	EXPECT_WORDS(test, context + 0x90, 2 << 21 | 0xc008, 19 << 24 | 0x123456,
		     rdb + (qp->qp_num & 0xffff) * 128);

	context = context_of(rig, qp, OP_RTR2RTS, 0);
	EXPECT_BITS(test, context, 0x24, 31, 29, 3);
	EXPECT_BITS(test, context, 0x28, 31, 27, 21);
	EXPECT_BITS(test, context, 0x70, 23, 0, 4 << 21 | 6 << 16 | 0xe000);
	EXPECT_WORDS(test, context + 0x78, 0x654321);
}

static void qp_context_without_read_depths(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp;

	rig->attr.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC;
	rig->attr.max_rd_atomic = 0;
	rig->attr.max_dest_rd_atomic = 0;
	qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	EXPECT_BITS(test, context_of(rig, qp, OP_INIT2RTR, 0), 0x90, 15, 13, 0);
	EXPECT_BITS(test, context_of(rig, qp, OP_RTR2RTS, 0), 0x70, 15, 13, 2);

	modify(rig, qp, IB_QPS_SQD, 0);
	rig->attr.max_dest_rd_atomic = 1;
	modify(rig, qp, IB_QPS_SQD, IB_QP_MAX_DEST_RD_ATOMIC);
	EXPECT_BITS(test, context_of(rig, qp, OP_SQD2SQD, BIT(1) | BIT(2)), 0x90, 23, 13, 5);
}

static void qp_context_of_uc_and_ud(struct kunit *test)
{
	struct rig *rig = test->priv;
	const void *context;
	struct ib_qp *qp;

	rig->init.sq_sig_type = IB_SIGNAL_ALL_WR;
	qp = rig_ready_qp(rig, IB_QPT_UC, 4, NULL);
	context = context_of(rig, qp, OP_RST2INIT, 0);
	EXPECT_BITS(test, context, 0x00, 18, 16, 1);
	EXPECT_BITS(test, context, 0x70, 3, 3, 1);
	EXPECT_BITS(test, context_of(rig, qp, OP_RTR2RTS, 0), 0x70, 15, 13, 2);

	qp = rig_ready_qp(rig, IB_QPT_UD, 4, NULL);
	context = context_of(rig, qp, OP_RST2INIT, 0);
	EXPECT_BITS(test, context, 0x00, 18, 16, 3);
	EXPECT_BITS(test, context, 0x00, 12, 11, 3);
	EXPECT_WORDS(test, context + 0xa8, 0x11223344);
	EXPECT_WORDS(test, context_of(rig, qp, OP_INIT2RTR, 0) + 0x08, 4 << 29 | 11 << 24);
}

static void qp_context_with_an_srq(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 4, 1);
	u32 srqn = command_modifier(card_saw(test, rig->card, OP_SW2HW_SRQ));
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, srq);

	EXPECT_WORDS(test, context_of(rig, qp, OP_RST2INIT, 0) + 0xac, 1 << 24 | srqn);
	EXPECT_BITS(test, context_of(rig, qp, OP_INIT2RTR, 0), 0x90, 4, 4, 1);
}

static void qp_context_of_an_alternate_path(struct kunit *test)
{
	static const u8 codes[] = { [IB_MIG_MIGRATED] = 3, [IB_MIG_REARM] = 1, [IB_MIG_ARMED] = 0 };
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	int state;

	/* Unlike an address vector, a path holds the GID's plain index on either port. */
	rig->attr.alt_ah_attr = rig_address(2, true);
	rig->attr.alt_port_num = 2;
	rdma_ah_set_static_rate(&rig->attr.alt_ah_attr, IB_RATE_2_5_GBPS);
	modify(rig, qp, IB_QPS_RTS, IB_QP_ALT_PATH);
	EXPECT_WORDS(test, context_of(rig, qp, OP_RTS2RTS, BIT(0)) + 0x40, 0x02000007,
		     3 << 29 | 0xc51234, 13 << 27 | 0x30177, 0x9c6fedcb, GID_WORDS);

	for (state = 0; state < ARRAY_SIZE(codes); state++) {
		rig->attr.path_mig_state = state;
		modify(rig, qp, IB_QPS_RTS, IB_QP_PATH_MIG_STATE);
		EXPECT_BITS(test, context_of(rig, qp, OP_RTS2RTS, BIT(10)), 0x00, 12, 11,
			    codes[state]);
	}
}

/* SQD2SQD takes any field whose bit is set, so a surplus bit would change the QP. */
static void qp_optional_bits(struct kunit *test)
{
	static const u32 bits[][2] = {
		{ IB_QP_ALT_PATH, BIT(0) },
		{ IB_QP_ACCESS_FLAGS, BIT(1) | BIT(2) | BIT(3) },
		{ IB_QP_PKEY_INDEX, BIT(4) },
		{ IB_QP_MIN_RNR_TIMER, BIT(6) },
		{ IB_QP_AV, BIT(7) },
		{ IB_QP_MAX_QP_RD_ATOMIC, BIT(8) },
		{ IB_QP_MAX_DEST_RD_ATOMIC, BIT(1) | BIT(2) | BIT(3) | BIT(9) },
		{ IB_QP_PATH_MIG_STATE, BIT(10) },
		{ IB_QP_PORT, BIT(11) },
		{ IB_QP_RETRY_CNT, BIT(12) },
		{ IB_QP_TIMEOUT, BIT(14) },
		{ IB_QP_RNR_RETRY, BIT(13) | BIT(15) },
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	int i;

	modify(rig, qp, IB_QPS_SQD, 0);
	for (i = 0; i < ARRAY_SIZE(bits); i++) {
		modify(rig, qp, IB_QPS_SQD, bits[i][0]);
		EXPECT_WORDS(test, card_saw(test, rig->card, OP_SQD2SQD)->box, bits[i][1]);
	}

	qp = rig_ready_qp(rig, IB_QPT_UD, 4, NULL);
	modify(rig, qp, IB_QPS_RTS, IB_QP_QKEY);
	EXPECT_WORDS(test, card_saw(test, rig->card, OP_RTS2RTS)->box, BIT(5));
}

static void qp_transitions_have_their_commands(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_UD, 4, NULL);

	rig->attr.en_sqd_async_notify = 1;
	modify(rig, qp, IB_QPS_SQD, IB_QP_EN_SQD_ASYNC_NOTIFY);
	EXPECT_WORDS(test, card_saw(test, rig->card, OP_RTS2SQD)->hcr + 2, BIT(31) | qp->qp_num);
	modify(rig, qp, IB_QPS_RTS, 0);
	context_of(rig, qp, OP_SQD2RTS, 0);
	rig->attr.cur_qp_state = IB_QPS_SQE;
	modify(rig, qp, IB_QPS_RTS, IB_QP_CUR_STATE);
	context_of(rig, qp, OP_SQERR2RTS, 0);
	modify(rig, qp, IB_QPS_ERR, 0);
	context_of(rig, qp, OP_2ERR, 0);
	modify(rig, qp, IB_QPS_RESET, 0);
	KUNIT_EXPECT_EQ(test, command_op_mod(card_saw(test, rig->card, OP_2RST)), 3);
	rig_step(rig, qp, IB_QPS_INIT, 0);
	modify(rig, qp, IB_QPS_INIT, IB_QP_PORT);
	context_of(rig, qp, OP_INIT2INIT, BIT(11));
}

static void query(struct rig *rig, struct ib_qp *qp)
{
	memset(&rig->attr, 0xee, sizeof(rig->attr));
	KUNIT_ASSERT_EQ(rig->test, ib_query_qp(qp, &rig->attr, ~0, &rig->init), 0);
}

static void qp_context_is_read_back(struct kunit *test)
{
	static const u32 context[0x100 / 4] = {
		0x30000900, 0, 0x5f000000, 0, 0, 0x00fedcba,
		[0x20 / 4] = 0x01000003, 0x60a14321, 0x48020155, 0xa1154321, GID_WORDS,
		[0x70 / 4] = 0xa985e5e0, 0, 0x00111111,
		[0x94 / 4] = 0x0e222222,
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	const struct ib_qp_attr *attr = &rig->attr;

	cpu_to_be32_array(rig->card->qp_box + 2, context, ARRAY_SIZE(context));
	query(rig, qp);
	KUNIT_EXPECT_EQ(test, attr->path_mig_state, IB_MIG_REARM);
	KUNIT_EXPECT_EQ(test, attr->path_mtu, IB_MTU_512);
	KUNIT_EXPECT_EQ(test, attr->dest_qp_num, 0xfedcba);
	KUNIT_EXPECT_EQ(test, attr->port_num, 1);
	KUNIT_EXPECT_EQ(test, attr->pkey_index, 3);
	KUNIT_EXPECT_EQ(test, attr->timeout, 9);
	KUNIT_EXPECT_EQ(test, attr->retry_cnt, 5);
	KUNIT_EXPECT_EQ(test, attr->sq_psn, 0x111111);
	KUNIT_EXPECT_EQ(test, attr->rq_psn, 0x222222);
	KUNIT_EXPECT_EQ(test, attr->min_rnr_timer, 14);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.ib.dlid, 0x4321);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.ib.src_path_bits, 0x21);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.sl, 10);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.static_rate, IB_RATE_2_5_GBPS);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.grh.sgid_index, 2);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.grh.hop_limit, 0x55);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.grh.traffic_class, 0x11);
	KUNIT_EXPECT_EQ(test, attr->ah_attr.grh.flow_label, 0x54321);
	EXPECT_WORDS(test, attr->ah_attr.grh.dgid.raw, GID_WORDS);
}

static void qp_states_are_read_back(struct kunit *test)
{
	static const enum ib_qp_state states[] = {
		[1] = IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_SQE, IB_QPS_SQD, IB_QPS_ERR,
		IB_QPS_SQD,
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_UC, 4, NULL);
	u32 code;

	for (code = 1; code < ARRAY_SIZE(states); code++) {
		set_word(rig->card->qp_box, 0x08, code << 28);
		query(rig, qp);
		KUNIT_EXPECT_EQ(test, rig->attr.qp_state, states[code]);
		KUNIT_EXPECT_EQ(test, rig->attr.sq_draining, code == 7);
	}
}

static void cq_context(struct kunit *test)
{
	struct rig *rig = test->priv;
	const struct card_command *command = card_saw(test, rig->card, OP_SW2HW_CQ);
	const void *mpt = card_saw(test, rig->card, OP_SW2HW_MPT)->box;
	u32 i;

	/* Completions go to the third EQ after the reserved one, and errors to the fourth. */
	EXPECT_BOX(test, command->box, 0x40, 0x00, 0x40000, 0x0c, 4 << 24 | CARD_UAR, 0x10, 4,
		   0x14, 3, 0x18, word_at(mpt, 0x0c), 0x1c, word_at(mpt, 0x08),
		   0x30, command_modifier(command));
	KUNIT_EXPECT_GE(test, command_modifier(command) & 0xffff, 128);
	EXPECT_WORDS(test, mpt, 0x20d00, ANY, ANY, ANY, 0, 0);
	for (i = 0; i < RIG_CQ_ENTRIES; i++)
		EXPECT_BITS(test, tavor_buf_at(&to_cq(rig->cq)->memory.buf, 32 * i), 0x1c, 7, 7, 1);
}

static void srq_context(struct kunit *test)
{
	struct ib_srq_attr attr = { .srq_limit = 7 };
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 10, 4);
	const struct card_command *command = card_saw(test, rig->card, OP_SW2HW_SRQ);

	/* 16 + 4 x 16 bytes take a stride of 128. */
	EXPECT_BOX(test, command->box, 0x20, 0x04, 8, 0x08, to_pd(rig->pd)->pdn,
		   0x0c, word_at(card_saw(test, rig->card, OP_SW2HW_MPT)->box, 0x08),
		   0x10, CARD_UAR);
	KUNIT_ASSERT_EQ(test, ib_modify_srq(srq, &attr, IB_SRQ_LIMIT), 0);
	EXPECT_WORDS(test, card_saw(test, rig->card, OP_ARM_SRQ)->hcr, 0, 7,
		     command_modifier(command));
}

static const void *vector(struct rig *rig, u32 port, bool global, enum ib_rate rate)
{
	struct rdma_ah_attr attr = rig_address(port, global);

	rdma_ah_set_static_rate(&attr, rate);
	return to_ddr_ah(rig_ah(rig, rig->pd, &attr))->av.host;
}

static void address_vectors(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 pdn = to_pd(rig->pd)->pdn;

	EXPECT_WORDS(test, vector(rig, 2, false, IB_RATE_PORT_CURRENT),
		     0x02000000 | pdn, 0x451234, 0x3000, 0x90000000, 0, 0, 0, 2);
	EXPECT_WORDS(test, vector(rig, 1, true, IB_RATE_PORT_CURRENT),
		     0x01000000 | pdn, 0xc51234, 0x033077, 0x9c6fedcb, GID_WORDS);
	/* GID 3 of port 2 comes after the 8 of port 1. */
	EXPECT_BITS(test, vector(rig, 2, true, IB_RATE_PORT_CURRENT), 0x08, 21, 16, 11);

	/* The port runs at 10 Gb/s. */
	EXPECT_BITS(test, vector(rig, 1, false, IB_RATE_2_5_GBPS), 0x08, 10, 8, 1);
	EXPECT_BITS(test, vector(rig, 1, false, IB_RATE_5_GBPS), 0x08, 10, 8, 3);
	EXPECT_BITS(test, vector(rig, 1, false, IB_RATE_10_GBPS), 0x08, 10, 8, 0);
	EXPECT_BITS(test, vector(rig, 1, false, IB_RATE_40_GBPS), 0x08, 10, 8, 0);
}

static void mpt_rights(struct kunit *test)
{
	static const u32 rights[][2] = {
		{ IB_ACCESS_LOCAL_WRITE, BIT(11) }, { IB_ACCESS_REMOTE_READ, BIT(12) },
		{ IB_ACCESS_REMOTE_WRITE, BIT(13) }, { IB_ACCESS_REMOTE_ATOMIC, BIT(14) },
	};
	struct rig *rig = test->priv;
	const struct ib_device_ops *ops = &rig->pd->device->ops;
	int i;

	for (i = 0; i < ARRAY_SIZE(rights); i++) {
		struct ib_mr *mr = ops->get_dma_mr(rig->pd, rights[i][0]);

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
		EXPECT_WORDS(test, card_saw(test, rig->card, OP_SW2HW_MPT)->box,
			     0x20700 | rights[i][1], 0, mr->rkey, to_pd(rig->pd)->pdn);
		mr->device = rig->pd->device;
		ops->dereg_mr(mr, NULL);
	}
}

static void odd_requests_work_as_on_ib_mthca(struct kunit *test)
{
	struct ib_cq_init_attr init = { .cqe = 1, .comp_vector = 5 };
	struct ib_port_modify modify = {};
	struct rig *rig = test->priv;
	struct ib_cq *cq = ib_create_cq(rig->cq->device, NULL, NULL, NULL, &init);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cq);
	KUNIT_EXPECT_EQ(test, to_cq(cq)->comp_vector, 0);
	ib_destroy_cq(cq);

	/* Bit 0 of SET_IB would clear the Q_Key counter. */
	KUNIT_EXPECT_EQ(test, ib_modify_port(rig->cq->device, 1, IB_PORT_INIT_TYPE, &modify), 0);
	EXPECT_WORDS(test, card_saw(test, rig->card, OP_SET_IB)->box, 0);

	KUNIT_EXPECT_EQ(test, ib_modify_srq(rig_srq(rig, 1, 1), &(struct ib_srq_attr) {}, 4), 0);

	rig->attr.path_mig_state = 77;
	KUNIT_EXPECT_EQ(test, ib_modify_qp(rig_ready_qp(rig, IB_QPT_RC, 1, NULL), &rig->attr,
					   IB_QP_PATH_MIG_STATE), 0);
}

static struct kunit_case context_cases[] = {
	KUNIT_CASE(qp_context_of_rc_to_init),
	KUNIT_CASE(qp_context_of_rc_to_rtr_and_rts),
	KUNIT_CASE(qp_context_without_read_depths),
	KUNIT_CASE(qp_context_of_uc_and_ud),
	KUNIT_CASE(qp_context_with_an_srq),
	KUNIT_CASE(qp_context_of_an_alternate_path),
	KUNIT_CASE(qp_optional_bits),
	KUNIT_CASE(qp_transitions_have_their_commands),
	KUNIT_CASE(qp_context_is_read_back),
	KUNIT_CASE(qp_states_are_read_back),
	KUNIT_CASE(cq_context),
	KUNIT_CASE(srq_context),
	KUNIT_CASE(address_vectors),
	KUNIT_CASE(mpt_rights),
	KUNIT_CASE(odd_requests_work_as_on_ib_mthca),
	{}
};

static struct kunit_suite context_suite = RIG_SUITE("tavor_contexts", context_cases);

kunit_test_suite(context_suite);
