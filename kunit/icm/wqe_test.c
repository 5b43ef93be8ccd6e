// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A mem-free card's work queue entries, their links, their records and the send doorbell. */

#include "../completions.h"
#include "../requests.h"
#include "queues.h"

#define END_OF_LIST	SEVERAL(0, 0x100, 0, 0)
/* What the first three of sges[] become. The empty one is left out. */
#define TWO_POINTERS	SEVERAL(POINTER, 0, 0xabcd0003, 0, 0x2001)

/* Posts @count sends, of which the last is a fenced RDMA write. */
static void post_chain(struct kunit *test, struct ib_qp *qp, u32 count)
{
	union request *first = request(test, IB_WR_RDMA_WRITE, IB_SEND_FENCE);

	while (--count) {
		struct ib_send_wr *next = &first->wr;

		first = request(test, IB_WR_SEND, 0);
		first->wr.next = next;
	}
	KUNIT_ASSERT_EQ(test, ib_post_send(qp, &first->wr, NULL), 0);
}

static void icm_wqes_are_preset(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct queues q;
	u32 i, sge;

	/* The stride of 128 has room for 7 entries. */
	rig->init.cap.max_recv_sge = 4;
	q = ready_queues(test, IB_QPT_RC, 4, NULL);
	for (i = 0; i < 4; i++) {
		EXPECT_WORDS(test, ring_slot(&q.sq, i), 0x200 + (i + 1) % 4 * 128);
		EXPECT_WORDS(test, ring_slot(&q.rq, i), (i + 1) % 4 * 128, 8, 0);
		for (sge = 1; sge < 8; sge++)
			EXPECT_WORDS(test, ring_slot(&q.rq, i) + 16 * sge, END_OF_LIST);
	}
}

static void icm_wqe_of_a_send_is_described_by_the_slot_before(struct kunit *test)
{
	struct queues q = ready_queues(test, IB_QPT_RC, 4, NULL);
	void *doorbell = rig_doorbell(test->priv, DB_SEND);
	union request *send = request(test, IB_WR_SEND_WITH_IMM, IB_SEND_SIGNALED);
	u32 qpn = q.qp->qp_num;

	KUNIT_ASSERT_EQ(test, ib_post_send(q.qp, &send->wr, NULL), 0);
	EXPECT_WORDS(test, ring_slot(&q.sq, 3), ring_address(&q.sq, 0) | 0x0b, 0x82);
	EXPECT_WORDS(test, ring_slot(&q.sq, 0), ring_address(&q.sq, 1), 0, 9, IMMEDIATE, POINTER);
	EXPECT_WORDS(test, q.sq.record, 1, qpn << 8 | 3 << 5);
	EXPECT_WORDS(test, doorbell, 0x0100000b, qpn << 8 | 2);

	/* Unlike the other family's, a link within a chain has bit 7 too. */
	post_chain(test, q.qp, 2);
	EXPECT_WORDS(test, ring_slot(&q.sq, 0), ring_address(&q.sq, 1) | 0x0a, 0x82);
	EXPECT_WORDS(test, ring_slot(&q.sq, 1), ring_address(&q.sq, 2) | 0x08, 0xc3, 1);
	EXPECT_WORDS(test, ring_slot(&q.sq, 2) + 8, 1, ANY, REMOTE, POINTER);
	EXPECT_WORDS(test, q.sq.record, 3);
	EXPECT_WORDS(test, doorbell, 0x0200010a, qpn << 8 | 2);

	/* The last slot is usable, and keeps the link to the first WQE, which has yet to run. */
	post_chain(test, q.qp, 1);
	EXPECT_WORDS(test, ring_slot(&q.sq, 3), ring_address(&q.sq, 0) | 0x0b, 0x82, 1, ANY,
		     REMOTE);
	EXPECT_WORDS(test, doorbell, 0x01000328, qpn << 8 | 3);
	KUNIT_EXPECT_EQ(test, ib_post_send(q.qp, &send->wr, NULL), -ENOMEM);
	EXPECT_WORDS(test, q.sq.record, 4);
}

static void icm_wqe_send_doorbell_counts_to_255(struct kunit *test)
{
	struct queues q = ready_queues(test, IB_QPT_RC, 512, NULL);
	void *doorbell = rig_doorbell(test->priv, DB_SEND);

	post_chain(test, q.qp, 255);
	EXPECT_WORDS(test, doorbell, 0xff00000a, q.qp->qp_num << 8 | 2);
	/* The second doorbell of this chain is for its last request alone. */
	post_chain(test, q.qp, 256);
	EXPECT_WORDS(test, doorbell, 1 << 24 | 510 << 8 | 0x28, q.qp->qp_num << 8 | 3);
	EXPECT_WORDS(test, q.sq.record, 511);
}

static void icm_wqe_counters_have_16_bits(struct kunit *test)
{
	struct queues q = ready_queues(test, IB_QPT_RC, 4, NULL);
	struct tavor_qp *qp = to_qp(q.qp);

	qp->sq.head = 0x1fffc;
	qp->sq.tail = 0x1fffc;
	qp->rq.head = 0x1fffc;
	qp->rq.tail = 0x1fffc;
	/* This chain fills the ring, so its last slot describes its first. */
	post_chain(test, q.qp, 4);
	EXPECT_WORDS(test, ring_slot(&q.sq, 3), ring_address(&q.sq, 0) | 0x0a, 0x82);
	EXPECT_WORDS(test, rig_doorbell(test->priv, DB_SEND), 0x04fffc0a);
	EXPECT_WORDS(test, q.sq.record, 0);

	KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, receives(test, 3), NULL), 0);
	EXPECT_WORDS(test, q.rq.record, 0xffff);
	KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, receives(test, 1), NULL), 0);
	EXPECT_WORDS(test, q.rq.record, 0);
}

static void icm_wqe_counters_start_again_after_a_reset(struct kunit *test)
{
	struct queues q = ready_queues(test, IB_QPT_RC, 4, NULL);
	struct rig *rig = test->priv;

	post_chain(test, q.qp, 2);
	KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, receives(test, 3), NULL), 0);
	modify(rig, q.qp, IB_QPS_RESET, 0);
	EXPECT_WORDS(test, q.sq.record, 0, q.qp->qp_num << 8 | 3 << 5);
	EXPECT_WORDS(test, q.rq.record, 0, q.qp->qp_num << 8 | 4 << 5);

	rig_step(rig, q.qp, IB_QPS_INIT, 0);
	rig_step(rig, q.qp, IB_QPS_RTR, 0);
	rig_step(rig, q.qp, IB_QPS_RTS, 0);
	post_chain(test, q.qp, 1);
	EXPECT_WORDS(test, ring_slot(&q.sq, 3), ring_address(&q.sq, 0) | 0x08, 0xc3);
	EXPECT_WORDS(test, rig_doorbell(rig, DB_SEND), 0x01000028);
}

static void icm_wqe_of_a_datagram_holds_its_address_vector(struct kunit *test)
{
	struct rdma_ah_attr local = rig_address(2, false), global = rig_address(2, true);
	struct queues q = ready_queues(test, IB_QPT_UD, 4, NULL);
	struct rig *rig = test->priv;
	union request *send = datagram(test, IB_WR_SEND, 0, rig_ah(rig, rig->pd, &local));
	u32 port_and_pd = 0x02000000 | to_pd(rig->pd)->pdn;

	send->wr.next = &datagram(test, IB_WR_SEND, IB_SEND_IP_CSUM,
				  rig_ah(rig, rig->pd, &global))->wr;
	KUNIT_ASSERT_EQ(test, ib_post_send(q.qp, &send->wr, NULL), 0);
	EXPECT_WORDS(test, rig_doorbell(rig, DB_SEND), 0x0200000a, q.qp->qp_num << 8 | 5);
	EXPECT_WORDS(test, ring_slot(&q.sq, 0) + 8, 1, ANY, port_and_pd, 0x451234, 0x3000,
		     0x90000000, 0, 0, 0, 2, 0x123456, 0x8765abcd, 0, 0, POINTER);
	/* Both checksums, and GID 3 of port 2, which comes after the 8 of port 1 */
	EXPECT_WORDS(test, ring_slot(&q.sq, 1) + 8, 0x31, ANY, port_and_pd, 0xc51234, 0x0b3077,
		     0x9c6fedcb, GID_WORDS, 0x123456, 0x8765abcd, 0, 0, POINTER);

	/* What ib_drain_sq() posts becomes an empty send to LID 0. */
	rig_step(rig, q.qp, IB_QPS_ERR, 0);
	post_chain(test, q.qp, 1);
	EXPECT_WORDS(test, rig_doorbell(rig, DB_SEND), 0x0100020a, q.qp->qp_num << 8 | 4);
	EXPECT_WORDS(test, ring_slot(&q.sq, 2) + 8, 1, ANY, port_and_pd, 0, 0x3000, 0, 0, 0, 0, 2);
}

static void icm_wqe_of_qp1(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = tavor_port(rig->ib, 2)->trap_agents[1]->qp;
	struct rdma_ah_attr attr = rig_address(2, false);
	union request *send = datagram(test, IB_WR_SEND, 0, rig_ah(rig, qp->pd, &attr));

	KUNIT_ASSERT_EQ(test, ib_post_send(qp, &send->wr, NULL), 0);
	EXPECT_WORDS(test, rig_doorbell(rig, DB_SEND), 0x0100000a, 1027 << 8 | 4);
	/* The record has the card's number for the QP, and the control word lacks bit 0. */
	EXPECT_WORDS(test, mem_free_record(to_qp(qp)->records[TAVOR_SQ].index),
		     1, 1027 << 8 | 3 << 5);
	EXPECT_WORDS(test, tavor_buf_at(&to_qp(qp)->memory.buf, to_qp(qp)->sq_start) + 8,
		     0x900, 0x12340000);
}

static void icm_wqe_of_a_receive_needs_no_doorbell(struct kunit *test)
{
	struct queues q = ready_queues(test, IB_QPT_RC, 2, NULL);
	struct ib_recv_wr *list = receives(test, 3);
	const struct ib_recv_wr *bad = NULL;
	struct rig *rig = test->priv;

	list[0].num_sge = 3;
	list[1].num_sge = 0;
	KUNIT_EXPECT_EQ(test, ib_post_recv(q.qp, list, &bad), -ENOMEM);
	KUNIT_EXPECT_PTR_EQ(test, bad, &list[2]);
	EXPECT_WORDS(test, ring_slot(&q.rq, 0), 0x40, 4, 0, ANY, TWO_POINTERS, END_OF_LIST);
	EXPECT_WORDS(test, ring_slot(&q.rq, 1), 0x00, 4, 0, ANY, END_OF_LIST);
	EXPECT_WORDS(test, q.rq.record, 2, q.qp->qp_num << 8 | 4 << 5);

	/* A shorter list ends before what the last lap has left. */
	produce(rig, q.qp->qp_num, 0, 0, RECEIVED(0x04));
	polled(rig, 0, IB_WC_SUCCESS);
	KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, &list[2], NULL), 0);
	EXPECT_WORDS(test, ring_slot(&q.rq, 0), 0x40, 4, 0, ANY, POINTER, END_OF_LIST);
	EXPECT_WORDS(test, q.rq.record, 3);
	EXPECT_BOX(test, rig->card->doorbells, sizeof(rig->card->doorbells), 0x00, 0);
}

static void icm_wqe_of_a_full_receive_list_spares_the_next_slot(struct kunit *test)
{
	struct ib_sge three[] = { sges[0], sges[0], sges[0] };
	struct ib_recv_wr wr = { .sg_list = three, .num_sge = 3 };
	struct queues q = ready_queues(test, IB_QPT_RC, 4, NULL);

	KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, &wr, NULL), 0);
	EXPECT_WORDS(test, ring_slot(&q.rq, 0) + 16, POINTER, POINTER, POINTER, 0x80, 4);
}

static void icm_wqe_of_a_receive_ends_at_each_length(struct kunit *test)
{
	struct ib_sge three[] = { sges[0], sges[0], sges[0] };
	struct queues q = ready_queues(test, IB_QPT_RC, 1, NULL);
	struct ib_recv_wr wr = { .sg_list = three };

	/* Each list is written over one that was an entry longer. */
	for (wr.num_sge = ARRAY_SIZE(three); wr.num_sge >= 0; wr.num_sge--) {
		KUNIT_ASSERT_EQ(test, ib_post_recv(q.qp, &wr, NULL), 0);
		if (wr.num_sge < ARRAY_SIZE(three))
			EXPECT_WORDS(test, ring_slot(&q.rq, 0) + 16 * (1 + wr.num_sge),
				     END_OF_LIST);
		produce(test->priv, q.qp->qp_num, 0, 0, RECEIVED(0x04));
		polled(test->priv, 0, IB_WC_SUCCESS);
	}
}

static void icm_wqes_of_an_srq_are_a_list(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_srq *srq = rig_srq(rig, 3, 3);
	void *record = record_named(test, card_saw(test, rig->card, OP_SW2HW_SRQ)->box, 0x08);
	struct ring wqes = { .buf = &to_srq(srq)->memory.buf, .entries = 4, .stride = 64 };
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_RC, 1, srq);
	struct ib_recv_wr *list = receives(test, 4);

	list[1].num_sge = 3;
	list[1].wr_id = 7;
	KUNIT_EXPECT_EQ(test, ib_post_srq_recv(srq, list, NULL), -ENOMEM);
	EXPECT_WORDS(test, record, 3);
	EXPECT_WORDS(test, ring_slot(&wqes, 0), 0x41, 0, 0, ANY, POINTER, END_OF_LIST);
	EXPECT_WORDS(test, ring_slot(&wqes, 1), 0x81, 0, 0, ANY, TWO_POINTERS, END_OF_LIST);
	EXPECT_WORDS(test, ring_slot(&wqes, 2), 0xc1);

	/* The second completes first, and comes to follow the spare, which is posted next. */
	produce(rig, qp->qp_num, 0, 0x40, RECEIVED(0x04));
	polled(rig, 7, IB_WC_SUCCESS);
	KUNIT_ASSERT_EQ(test, ib_post_srq_recv(srq, &list[3], NULL), 0);
	EXPECT_WORDS(test, ring_slot(&wqes, 3), 0x41, 0, 0, ANY, POINTER, END_OF_LIST);
	EXPECT_WORDS(test, record, 4);
	EXPECT_BOX(test, rig->card->doorbells, sizeof(rig->card->doorbells), 0x00, 0);
}

static struct kunit_case icm_wqe_cases[] = {
	KUNIT_CASE(icm_wqes_are_preset),
	KUNIT_CASE(icm_wqe_of_a_send_is_described_by_the_slot_before),
	KUNIT_CASE(icm_wqe_send_doorbell_counts_to_255),
	KUNIT_CASE(icm_wqe_counters_have_16_bits),
	KUNIT_CASE(icm_wqe_counters_start_again_after_a_reset),
	KUNIT_CASE(icm_wqe_of_a_datagram_holds_its_address_vector),
	KUNIT_CASE(icm_wqe_of_qp1),
	KUNIT_CASE(icm_wqe_of_a_receive_needs_no_doorbell),
	KUNIT_CASE(icm_wqe_of_a_full_receive_list_spares_the_next_slot),
	KUNIT_CASE(icm_wqe_of_a_receive_ends_at_each_length),
	KUNIT_CASE(icm_wqes_of_an_srq_are_a_list),
	{}
};

static struct kunit_suite icm_wqe_suite = QUEUES_SUITE("tavor_icm_wqes", icm_wqe_cases);

kunit_test_suite(icm_wqe_suite);
