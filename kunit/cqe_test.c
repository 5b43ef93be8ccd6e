// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion and event queue entries: good ones, errors, and ones that cannot be. */

#include "completions.h"

/* Posts a chain with ids from @id on, and returns the address of its first WQE. */
static u32 post_sends(struct rig *rig, struct ib_qp *qp, u64 id, u32 count)
{
	struct ib_send_wr *list = kunit_kcalloc(rig->test, count, sizeof(*list), GFP_KERNEL);
	u32 i;

	KUNIT_ASSERT_NOT_NULL(rig->test, list);
	for (i = 0; i < count; i++) {
		list[i].next = i + 1 < count ? &list[i + 1] : NULL;
		list[i].opcode = IB_WR_SEND;
		list[i].wr_id = id + i;
	}
	KUNIT_ASSERT_EQ(rig->test, ib_post_send(qp, list, NULL), 0);
	return word_at(rig_doorbell(rig, DB_SEND), 0x00) & ~0x3f;
}

static u32 post_receive(struct rig *rig, struct ib_qp *qp, u64 id)
{
	struct ib_recv_wr wr = { .wr_id = id };

	KUNIT_ASSERT_EQ(rig->test, qp->srq ? ib_post_srq_recv(qp->srq, &wr, NULL) :
					     ib_post_recv(qp, &wr, NULL), 0);
	return word_at(rig_doorbell(rig, DB_RECEIVE), 0x00) & ~0x3f;
}

static void cqe_of_each_send_opcode(struct kunit *test)
{
	static const u32 kinds[][3] = {
		{ 0x08, IB_WC_RDMA_WRITE }, { 0x09, IB_WC_RDMA_WRITE },
		{ 0x0a, IB_WC_SEND }, { 0x0b, IB_WC_SEND }, { 0x10, IB_WC_RDMA_READ, 0x12345 },
		{ 0x11, IB_WC_COMP_SWAP, 8 }, { 0x12, IB_WC_FETCH_ADD, 8 }, { 0x1f, IB_WC_SEND },
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 3, NULL);
	const struct ib_wc *wc;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		produce(rig, qp->qp_num, 0x1f, post_sends(rig, qp, U64_MAX - i, 1),
			SENT(kinds[i][0]));
		wc = polled(rig, U64_MAX - i, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, wc->opcode, kinds[i][1]);
		KUNIT_EXPECT_PTR_EQ(test, wc->qp, qp);
		if (kinds[i][2])
			KUNIT_EXPECT_EQ(test, wc->byte_len, kinds[i][2]);
	}
}

static void cqe_of_each_receive_opcode(struct kunit *test)
{
	static const u32 kinds[][3] = {
		{ 0x02, IB_WC_RECV }, { 0x04, IB_WC_RECV }, { 0x24, IB_WC_RECV },
		{ 0x00, IB_WC_RECV }, { 0x1f, IB_WC_RECV },
		{ 0x03, IB_WC_RECV, IB_WC_WITH_IMM }, { 0x05, IB_WC_RECV, IB_WC_WITH_IMM },
		{ 0x09, IB_WC_RECV_RDMA_WITH_IMM, IB_WC_WITH_IMM },
		{ 0x2b, IB_WC_RECV_RDMA_WITH_IMM, IB_WC_WITH_IMM },
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 3, NULL);
	const struct ib_wc *wc;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		produce(rig, qp->qp_num, 0xc0ffee01, post_receive(rig, qp, i),
			RECEIVED(kinds[i][0]));
		wc = polled(rig, i, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, wc->opcode, kinds[i][1]);
		KUNIT_EXPECT_EQ(test, wc->wc_flags, kinds[i][2]);
		KUNIT_EXPECT_EQ(test, wc->byte_len, 0x12345);
		if (kinds[i][2])
			EXPECT_WORDS(test, &wc->ex.imm_data, 0xc0ffee01);
	}
}

static void cqe_of_a_datagram(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_UD, 3, NULL);
	void *cqe = produce(rig, qp->qp_num, 0, post_receive(rig, qp, 1), RECEIVED(0x64));
	const struct ib_wc *wc;

	set_word(cqe, 0x08, 0xffabcdef);
	set_word(cqe, 0x0c, 0x90c51234);
	wc = polled(rig, 1, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc->src_qp, 0xabcdef);
	KUNIT_EXPECT_EQ(test, wc->sl, 9);
	KUNIT_EXPECT_EQ(test, wc->wc_flags, IB_WC_GRH);
	KUNIT_EXPECT_EQ(test, wc->dlid_path_bits, 0x45);
	KUNIT_EXPECT_EQ(test, wc->slid, 0x1234);
}

static void cqe_retires_the_unsignalled_sends_before_it(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 5, NULL);
	u32 round;

	/* Five WQEs a round take the eight slots from every position, as the counters wrap. */
	to_qp(qp)->sq.head = -16;
	to_qp(qp)->sq.tail = -16;
	for (round = 0; round < 9; round++) {
		post_sends(rig, qp, 100, 4);
		produce(rig, qp->qp_num, 0, post_sends(rig, qp, round, 1), SENT(0x0a));
		polled(rig, round, IB_WC_SUCCESS);
		expect_empty(rig);
	}
}

static void arm_during_resize(struct card *card, const struct card_command *command)
{
	if (command_opcode(command) == OP_RESIZE_CQ)
		ib_req_notify_cq(card->observer_data, IB_CQ_NEXT_COMP);
}

/* The racing tests cannot see this go wrong, since their next resize makes up for it. */
static void cq_armed_by_another_task_during_a_resize_is_armed_after_it(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->card->observer_data = rig->cq;
	rig->card->observer = arm_during_resize;
	KUNIT_EXPECT_EQ(test, ib_resize_cq(rig->cq, 100), 0);
	rig->card->observer = NULL;
	EXPECT_WORDS(test, rig_doorbell(rig, DB_CQ), 2 << 24 | to_cq(rig->cq)->cqn);
}

static void cqe_of_each_syndrome(struct kunit *test)
{
	static const u32 syndromes[][2] = {
		{ 0x01, IB_WC_LOC_LEN_ERR }, { 0x02, IB_WC_LOC_QP_OP_ERR },
		{ 0x04, IB_WC_LOC_PROT_ERR }, { 0x05, IB_WC_WR_FLUSH_ERR },
		{ 0x06, IB_WC_MW_BIND_ERR }, { 0x10, IB_WC_BAD_RESP_ERR },
		{ 0x11, IB_WC_LOC_ACCESS_ERR }, { 0x12, IB_WC_REM_INV_REQ_ERR },
		{ 0x13, IB_WC_REM_ACCESS_ERR }, { 0x14, IB_WC_REM_OP_ERR },
		{ 0x15, IB_WC_RETRY_EXC_ERR }, { 0x16, IB_WC_RNR_RETRY_EXC_ERR },
		{ 0x00, IB_WC_GENERAL_ERR }, { 0x07, IB_WC_GENERAL_ERR },
		{ 0xff, IB_WC_GENERAL_ERR },
	};
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);
	int i;

	for (i = 0; i < ARRAY_SIZE(syndromes); i++) {
		u32 detail = syndromes[i][0] << 24 | 0x7b0000;

		produce(rig, qp->qp_num, detail, post_sends(rig, qp, i, 1), SEND_ERROR);
		KUNIT_EXPECT_EQ(test, polled(rig, i, syndromes[i][1])->vendor_err, 0x7b);
		produce(rig, qp->qp_num, detail, post_receive(rig, qp, i), RECEIVE_ERROR);
		polled(rig, i, syndromes[i][1]);
	}
	expect_empty(rig);
}

static void cqe_error_stands_for_the_chains_that_it_counts(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 8, NULL);
	u32 id, last, first = post_sends(rig, qp, 0, 2);

	post_sends(rig, qp, 2, 3);
	last = post_sends(rig, qp, 5, 2);
	produce(rig, qp->qp_num, 0x13000001, first, SEND_ERROR);
	polled(rig, 0, IB_WC_REM_ACCESS_ERR);
	for (id = 1; id < 5; id++) {
		/* The CQE is freed and reported once, after its last WQE. */
		EXPECT_WORDS(test, rig_doorbell(rig, DB_CQ), 0, 0);
		polled(rig, id, IB_WC_WR_FLUSH_ERR);
	}
	EXPECT_WORDS(test, rig_doorbell(rig, DB_CQ), 1 << 24 | to_cq(rig->cq)->cqn, 0);
	expect_empty(rig);

	/* A count that is too high ends with the queue. */
	produce(rig, qp->qp_num, 0x0500ffff, last, SEND_ERROR);
	polled(rig, 5, IB_WC_WR_FLUSH_ERR);
	polled(rig, 6, IB_WC_WR_FLUSH_ERR);
	expect_empty(rig);
}

static void cqe_error_stands_for_the_receives_that_it_counts(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	u32 id, first = post_receive(rig, qp, 0);

	for (id = 1; id < 4; id++)
		post_receive(rig, qp, id);
	produce(rig, qp->qp_num, 0x01000002, first, RECEIVE_ERROR);
	polled(rig, 0, IB_WC_LOC_LEN_ERR);
	polled(rig, 1, IB_WC_WR_FLUSH_ERR);
	polled(rig, 2, IB_WC_WR_FLUSH_ERR);
	expect_empty(rig);
}

static void stopped_card_fails_mads_and_flushes_none(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = tavor_port(rig->ib, 1)->trap_agents[1]->qp;
	struct rdma_ah_attr attr = rig_address(1, false);
	struct ib_ud_wr mad = { .wr.opcode = IB_WR_SEND, .ah = rig_ah(rig, qp->pd, &attr) };
	struct ib_ah *cm_ah = rdma_create_ah(qp->pd, &attr, 0);
	u32 failed = 0;
	struct ib_wc wc;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cm_ah);
	/* The card has flushed the first itself, and never gets to the second. */
	rig->cq = qp->send_cq;
	mad.wr.wr_id = 1;
	KUNIT_ASSERT_EQ(test, ib_post_send(qp, &mad.wr, NULL), 0);
	produce(rig, to_qp(qp)->qpn, 0x05000000, word_at(rig_doorbell(rig, DB_SEND), 0x00) & ~0x3f,
		SEND_ERROR);
	mad.wr.wr_id = 2;
	KUNIT_ASSERT_EQ(test, ib_post_send(qp, &mad.wr, NULL), 0);

	/* Keep the flush from the objects that the suite's other cases share. */
	rig->ib->flush.clients_told = true;
	rig->ib->flush.begun = true;
	/* And from the MAD layer's handler, which would take our wr_ids for pointers. */
	to_cq(rig->cq)->dying = true;
	rig->ib->fw->failed = true;
	mad.wr.wr_id = 3;
	KUNIT_EXPECT_EQ(test, ib_post_send(qp, &mad.wr, NULL), 0);
	/* Only the CM's handles are good for just one MAD. */
	mad.wr.wr_id = 4;
	KUNIT_EXPECT_EQ(test, ib_post_send(qp, &mad.wr, NULL), 0);
	mad.ah = cm_ah;
	KUNIT_EXPECT_EQ(test, ib_post_send(qp, &mad.wr, NULL), 0);
	KUNIT_EXPECT_EQ(test, ib_post_send(qp, &mad.wr, NULL), -EIO);
	polled(rig, 1, IB_WC_GENERAL_ERR);
	while (ib_poll_cq(rig->cq, 1, &wc))
		failed += wc.wr_id >= 2 && wc.wr_id <= 4 && wc.status == IB_WC_GENERAL_ERR;
	KUNIT_EXPECT_EQ(test, failed, 4);
	rdma_destroy_ah(cm_ah, 0);
	flush_work(&rig->ib->flush.work);
	to_cq(rig->cq)->dying = false;
	rig->ib->fw->failed = false;
}

/* Otherwise each poll of a shared CQ would walk all the QPs that have been drained. */
static void stopped_card_looks_at_an_idle_queue_once(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *idle = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);
	struct ib_qp *busy = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);

	post_receive(rig, busy, 1);
	rig->ib->fw->failed = true;
	polled(rig, 1, IB_WC_WR_FLUSH_ERR);
	expect_empty(rig);
	KUNIT_EXPECT_TRUE(test, list_empty(&to_cq(rig->cq)->unflushed));

	/* Keep the flush from the objects that the suite's other cases share. */
	rig->ib->flush.clients_told = true;
	rig->ib->flush.begun = true;
	post_receive(rig, idle, 2);
	KUNIT_EXPECT_TRUE(test, list_is_singular(&to_cq(rig->cq)->unflushed));
	polled(rig, 2, IB_WC_WR_FLUSH_ERR);
	flush_work(&rig->ib->flush.work);
	rig->ib->fw->failed = false;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_direct_cq, ib_free_cq, struct ib_cq *);

/* Polls a send that succeeded before the card stopped, on a direct CQ of this module's. */
static void expect_last_send(struct rig *rig, const char *module, enum ib_wc_status status)
{
	struct ib_qp *qp;

	rig->cq = __ib_alloc_cq(&rig->ib->ibdev, NULL, RIG_CQ_ENTRIES - 1, 0, IB_POLL_DIRECT,
				module);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, rig->cq);
	KUNIT_ASSERT_EQ(rig->test, kunit_add_action_or_reset(rig->test, free_direct_cq, rig->cq),
			0);
	rig->produced = 0;
	rig->init.send_cq = rig->cq;
	rig->init.recv_cq = rig->cq;
	qp = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);
	produce(rig, qp->qp_num, 0, post_sends(rig, qp, 1, 1), SENT(0x0a));
	produce(rig, qp->qp_num, 0, post_receive(rig, qp, 2), RECEIVED(0x04));

	rig->ib->fw->failed = true;
	polled(rig, 1, status);
	polled(rig, 2, IB_WC_SUCCESS);
	rig->ib->fw->failed = false;
}

static void stopped_card_hides_successes_from_ib_srp_alone(struct kunit *test)
{
	expect_last_send(test->priv, "ib_srp", IB_WC_WR_FLUSH_ERR);
	expect_last_send(test->priv, "nvme_rdma", IB_WC_SUCCESS);
}

static void stopped_card_holds_the_last_wqe_event_back_from_ipoib_alone(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_qp(rig, IB_QPT_RC, 1, rig_srq(rig, 3, 1));

	rig_step(rig, qp, IB_QPS_INIT, 0);
	KUNIT_EXPECT_FALSE(test, tavor_quirk_no_last_wqe_event(to_qp(qp)));
	qp->res.kern_name = "ib_ipoib";
	KUNIT_EXPECT_TRUE(test, tavor_quirk_no_last_wqe_event(to_qp(qp)));
	rig_step(rig, qp, IB_QPS_ERR, 0);
	KUNIT_EXPECT_FALSE(test, tavor_quirk_no_last_wqe_event(to_qp(qp)));
}

static void cqe_of_an_srq_comes_in_any_order(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 3, 1);
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 1, srq);
	u32 id, wqes[3], spare;

	for (id = 0; id < 3; id++)
		wqes[id] = post_receive(rig, qp, id);
	produce(rig, qp->qp_num, 0, wqes[2], RECEIVED(0x04));
	/* An SRQ's error CQE stands for one WQE, whatever it counts. */
	produce(rig, qp->qp_num, 0x05000002, wqes[0], RECEIVE_ERROR);
	KUNIT_EXPECT_PTR_EQ(test, polled(rig, 2, IB_WC_SUCCESS)->qp, qp);
	polled(rig, 0, IB_WC_WR_FLUSH_ERR);
	expect_empty(rig);

	/* The links lead the card to the WQEs in the order in which they are posted again. */
	spare = post_receive(rig, qp, 3);
	KUNIT_EXPECT_EQ(test, post_receive(rig, qp, 4), wqes[2]);
	EXPECT_WORDS(test, tavor_buf_at(&to_srq(srq)->memory.buf, spare), wqes[2] | 1, 0x80);
}

/* Returns the count since the last call. */
static u64 stray_events(struct rig *rig)
{
	return atomic64_xchg(&rig->card->fw.counters[TAVOR_COUNT_STRAY_EVENTS], 0);
}

static void cqe_that_cannot_be_is_counted_and_dropped(struct kunit *test)
{
	static const u32 kinds[] = { SENT(0x0a), SEND_ERROR, RECEIVED(0x04), RECEIVE_ERROR };
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	u32 send = post_sends(rig, qp, 1, 1), receive = post_receive(rig, qp, 2), qpn = qp->qp_num;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		u32 wqe = i < 2 ? send : receive;

		expect_stray(rig, "no such QP", qpn + 1, wqe, kinds[i]);
		expect_stray(rig, "stale QP number", qpn ^ 0x10000, wqe, kinds[i]);
		expect_stray(rig, "QP of another CQ", 1024, 0, kinds[i]);
		expect_stray(rig, "WQE not posted", qpn, wqe + 128, kinds[i]);
		expect_stray(rig, "WQE of the other queue", qpn, send + receive - wqe, kinds[i]);
		expect_stray(rig, "WQE beyond the queue", qpn, 0xffffffc0, kinds[i]);
	}

	produce(rig, qpn, 0, send, SENT(0x0a));
	polled(rig, 1, IB_WC_SUCCESS);
	produce(rig, qpn, 0, receive, RECEIVED(0x04));
	polled(rig, 2, IB_WC_SUCCESS);
	expect_stray(rig, "second CQE of a send", qpn, send, SENT(0x0a));
	expect_stray(rig, "second CQE of a receive", qpn, receive, RECEIVED(0x04));

	qp = rig_ready_qp(rig, IB_QPT_RC, 1, rig_srq(rig, 3, 1));
	receive = post_receive(rig, qp, 3);
	expect_stray(rig, "free SRQ WQE", qp->qp_num, receive + 64, RECEIVED(0x04));
	expect_stray(rig, "WQE beyond the SRQ", qp->qp_num, 4 * 64, RECEIVE_ERROR);
}

static void cqe_may_have_junk_above_its_qp_number(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	u32 word = 0xa5000000 | qp->qp_num;

	produce(rig, word, 0, post_sends(rig, qp, 1, 1), SENT(0x0a));
	produce(rig, word, 0x05000000, post_receive(rig, qp, 2), RECEIVE_ERROR);
	polled(rig, 1, IB_WC_SUCCESS);
	polled(rig, 2, IB_WC_WR_FLUSH_ERR);

	/* A reset purges such an entry too. */
	produce(rig, word, 0x05000000, post_receive(rig, qp, 3), RECEIVE_ERROR);
	rig->attr.qp_state = IB_QPS_RESET;
	KUNIT_ASSERT_EQ(test, ib_modify_qp(qp, &rig->attr, IB_QP_STATE), 0);
	KUNIT_EXPECT_EQ(test, to_cq(rig->cq)->cons_index, 3);
}

static void receive_queue_gets_back_in_step_after_a_wrong_cqe(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	u32 id, wqes[4];

	for (id = 0; id < 4; id++)
		wqes[id] = post_receive(rig, qp, id);
	/* One entry alone must not give back buffers that the card may still own. */
	expect_stray(rig, "a later WQE", qp->qp_num, wqes[3], RECEIVED(0x04));
	produce(rig, qp->qp_num, 0, wqes[1], RECEIVED(0x04));
	polled(rig, 0, IB_WC_GENERAL_ERR);
	polled(rig, 1, IB_WC_SUCCESS);
	expect_empty(rig);

	/* A drain gets no later entry. */
	rig_step(rig, qp, IB_QPS_ERR, 0);
	produce(rig, qp->qp_num, 0x05000001, 0xffffffc0, RECEIVE_ERROR);
	polled(rig, 2, IB_WC_WR_FLUSH_ERR);
	polled(rig, 3, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, atomic64_xchg(&rig->ib->state->stray_completions, 0), 1);
}

static void cq_doorbells(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	void *doorbell = rig_doorbell(rig, DB_CQ);
	u32 i, cqn = to_cq(rig->cq)->cqn;
	struct ib_wc wc[4];

	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(rig->cq, IB_CQ_SOLICITED), 0);
	EXPECT_WORDS(test, doorbell, 3 << 24 | cqn, 0xffffffff);

	for (i = 0; i < 3; i++)
		produce(rig, qp->qp_num, 0, post_receive(rig, qp, i), RECEIVED(0x04));
	KUNIT_EXPECT_EQ(test, ib_poll_cq(rig->cq, 4, wc), 3);
	EXPECT_WORDS(test, doorbell, 1 << 24 | cqn, 2);
	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(rig->cq, IB_CQ_NEXT_COMP), 0);
	EXPECT_WORDS(test, doorbell, 2 << 24 | cqn, 0xffffffff);
}

static void cq_gives_back_its_entries_before_it_is_armed(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 4, NULL);
	struct tavor_cq *cq = to_cq(rig->cq);
	struct ib_wc wc;

	cq->spare = 4;
	produce(rig, qp->qp_num, 0, post_receive(rig, qp, 0), RECEIVED(0x04));
	KUNIT_EXPECT_EQ(test, ib_poll_cq(rig->cq, 1, &wc), 1);
	KUNIT_EXPECT_EQ(test, cq->cons_index - cq->reported, 1);
	ib_req_notify_cq(rig->cq, IB_CQ_NEXT_COMP);
	KUNIT_EXPECT_EQ(test, cq->cons_index - cq->reported, 0);
}

static void eqe_of_a_completion(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 cqn = to_cq(rig->cq)->cqn;

	ib_req_notify_cq(rig->cq, IB_CQ_NEXT_COMP);
	raise(rig, 2, 0x00, cqn ^ 0x10000);
	raise(rig, 2, 0x00, cqn + 1);
	KUNIT_EXPECT_EQ(test, stray_events(rig), 2);
	KUNIT_EXPECT_EQ(test, rig->notified, 0);

	raise(rig, 2, 0x00, cqn);
	KUNIT_EXPECT_EQ(test, rig->notified, 1);
	/* Each pass ends by giving the EQ's entries back. */
	EXPECT_WORDS(test, rig_doorbell(rig, DB_EQ), 4 << 24 | 3,
		     tavor_first_eq(&rig->card->fw, 2)->cons_index);

	/* Only this doorbell lets the CQ be armed again. */
	rig->ib->listener.completion(&rig->ib->listener, 0, cqn);
	EXPECT_WORDS(test, rig_doorbell(rig, DB_EQ), 3 << 24 | 3, cqn);
}

static void note_task(struct ib_cq *cq, void *task)
{
	*(struct task_struct **)task = current;
}

static void no_handler_runs_inside_a_verb(struct kunit *test)
{
	struct ib_cq_init_attr init = { .cqe = 1 };
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);
	static struct task_struct *task;
	struct ib_cq *other;

	rig->cq->comp_handler = note_task;
	rig->cq->cq_context = &task;
	other = ib_create_cq(rig->cq->device, NULL, NULL, NULL, &init);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, other);

	/* A destroy handles the events that wait on its vector. */
	task = NULL;
	ib_req_notify_cq(rig->cq, IB_CQ_NEXT_COMP);
	rig_write_event(to_cq(rig->cq)->eq, 0x00, to_cq(rig->cq)->cqn);
	ib_destroy_cq(other);
	KUNIT_EXPECT_TRUE(test, task && task != current);

	/* A resize makes up for the event of an entry that it has moved. */
	task = NULL;
	ib_req_notify_cq(rig->cq, IB_CQ_NEXT_COMP);
	produce(rig, qp->qp_num, 0, post_receive(rig, qp, 0), RECEIVED(0x04));
	KUNIT_EXPECT_EQ(test, ib_resize_cq(rig->cq, 100), 0);
	KUNIT_EXPECT_TRUE(test, task && task != current);
}

static void no_handler_runs_once_a_cq_is_being_freed(struct kunit *test)
{
	struct rig *rig = test->priv;

	KUNIT_EXPECT_EQ(test, rig->cq->device->ops.pre_destroy_cq(rig->cq), 0);
	ib_req_notify_cq(rig->cq, IB_CQ_NEXT_COMP);
	raise(rig, 2, 0x00, to_cq(rig->cq)->cqn);
	KUNIT_EXPECT_EQ(test, rig->notified, 0);
	KUNIT_EXPECT_EQ(test, stray_events(rig), 0);
}

static void note_event(struct ib_event *event, void *seen)
{
	*(u32 *)seen |= BIT(event->event);
}

static void eqe_of_each_qp_event(struct kunit *test)
{
	static const u32 types[][2] = {
		{ 0x01, IB_EVENT_PATH_MIG }, { 0x02, IB_EVENT_COMM_EST },
		{ 0x03, IB_EVENT_SQ_DRAINED }, { 0x05, IB_EVENT_QP_FATAL },
		{ 0x07, IB_EVENT_PATH_MIG_ERR }, { 0x10, IB_EVENT_QP_REQ_ERR },
		{ 0x11, IB_EVENT_QP_ACCESS_ERR }, { 0x13, IB_EVENT_QP_LAST_WQE_REACHED },
	};
	struct rig *rig = test->priv;
	static u32 seen;
	struct ib_qp *qp;
	int i;

	rig->init.event_handler = note_event;
	rig->init.qp_context = &seen;
	qp = rig_ready_qp(rig, IB_QPT_RC, 1, NULL);
	for (i = 0; i < ARRAY_SIZE(types); i++) {
		seen = 0;
		raise(rig, 0, types[i][0], qp->qp_num ^ 0x10000);
		raise(rig, 0, types[i][0], qp->qp_num);
		flush_work(&to_qp(qp)->event_work);
		KUNIT_EXPECT_EQ(test, seen, BIT(types[i][1]));
		KUNIT_EXPECT_EQ(test, stray_events(rig), 1);
	}

	/* No such CQ, port, SRQ, command or type */
	raise(rig, 0, 0x04, 0xffffff);
	raise(rig, 0, 0x09, 0);
	raise(rig, 0, 0x14, 0xffffff);
	raise(rig, 1, 0x0a, 0xffff);
	raise(rig, 0, 0x7f, qp->qp_num);
	KUNIT_EXPECT_EQ(test, stray_events(rig), 5);
}

static void eqe_of_each_srq_event(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 3, 1);
	u32 srqn = to_srq(srq)->srqn;
	static u32 seen;

	seen = 0;
	srq->event_handler = note_event;
	srq->srq_context = &seen;
	raise(rig, 0, 0x12, srqn ^ 0x10000);
	KUNIT_EXPECT_EQ(test, stray_events(rig), 1);
	raise(rig, 0, 0x14, srqn);
	KUNIT_EXPECT_EQ(test, seen, BIT(IB_EVENT_SRQ_LIMIT_REACHED));
	raise(rig, 0, 0x12, srqn);
	KUNIT_EXPECT_EQ(test, seen, BIT(IB_EVENT_SRQ_LIMIT_REACHED) | BIT(IB_EVENT_SRQ_ERR));
}

static struct kunit_case cqe_cases[] = {
	KUNIT_CASE(cqe_of_each_send_opcode),
	KUNIT_CASE(cqe_of_each_receive_opcode),
	KUNIT_CASE(cqe_of_a_datagram),
	KUNIT_CASE(cqe_retires_the_unsignalled_sends_before_it),
	KUNIT_CASE(cq_armed_by_another_task_during_a_resize_is_armed_after_it),
	KUNIT_CASE(cqe_of_each_syndrome),
	KUNIT_CASE(cqe_error_stands_for_the_chains_that_it_counts),
	KUNIT_CASE(cqe_error_stands_for_the_receives_that_it_counts),
	KUNIT_CASE(stopped_card_fails_mads_and_flushes_none),
	KUNIT_CASE(stopped_card_looks_at_an_idle_queue_once),
	KUNIT_CASE(stopped_card_hides_successes_from_ib_srp_alone),
	KUNIT_CASE(stopped_card_holds_the_last_wqe_event_back_from_ipoib_alone),
	KUNIT_CASE(cqe_of_an_srq_comes_in_any_order),
	KUNIT_CASE(cqe_that_cannot_be_is_counted_and_dropped),
	KUNIT_CASE(cqe_may_have_junk_above_its_qp_number),
	KUNIT_CASE(receive_queue_gets_back_in_step_after_a_wrong_cqe),
	KUNIT_CASE(cq_doorbells),
	KUNIT_CASE(cq_gives_back_its_entries_before_it_is_armed),
	KUNIT_CASE(eqe_of_a_completion),
	KUNIT_CASE(no_handler_runs_inside_a_verb),
	KUNIT_CASE(no_handler_runs_once_a_cq_is_being_freed),
	KUNIT_CASE(eqe_of_each_qp_event),
	KUNIT_CASE(eqe_of_each_srq_event),
	{}
};

static struct kunit_suite cqe_suite = RIG_SUITE("tavor_cqes", cqe_cases);

kunit_test_suite(cqe_suite);
