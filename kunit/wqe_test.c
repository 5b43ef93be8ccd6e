// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work queue entries, their links and their doorbells. A WQE is found as the card finds it. */

#include "requests.h"
#include "verbs/cq.h"

/* Returns the WQE that the doorbell names. @low is the fence bit and the opcode. */
static void *post(struct kunit *test, struct ib_qp *qp, union request *request, u32 low, u32 units)
{
	void *doorbell = rig_doorbell(test->priv, DB_SEND);

	KUNIT_ASSERT_EQ(test, ib_post_send(qp, &request->wr, NULL), 0);
	EXPECT_BITS(test, doorbell, 0x00, 5, 0, low);
	EXPECT_WORDS(test, doorbell + 4, to_qp(qp)->qpn << 8 | units);
	return rig_wqe(qp, doorbell);
}

static void expect_refusal(struct kunit *test, struct ib_qp *qp, union request *request, int err)
{
	void *doorbell = rig_doorbell(test->priv, DB_SEND);
	const struct ib_send_wr *bad = NULL;

	memset(doorbell, 0, 8);
	KUNIT_EXPECT_EQ(test, ib_post_send(qp, &request->wr, &bad), err);
	KUNIT_EXPECT_PTR_EQ(test, bad, &request->wr);
	EXPECT_WORDS(test, doorbell, 0, 0);
}

static void expect_sends_and_writes(struct kunit *test, struct ib_qp *qp)
{
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_SEND, 0), 0x0a, 2),
		     0, 0, 1, ANY, POINTER);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_SEND_WITH_IMM, 0), 0x0b, 2),
		     0, 0, 1, IMMEDIATE, POINTER);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_RDMA_WRITE, 0), 0x08, 3),
		     0, 0, 1, ANY, REMOTE, POINTER);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_RDMA_WRITE_WITH_IMM, 0), 0x09, 3),
		     0, 0, 1, IMMEDIATE, REMOTE, POINTER);
}

static void wqe_of_each_rc_operation(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 8, NULL);

	expect_sends_and_writes(test, qp);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_RDMA_READ, 0), 0x10, 3),
		     0, 0, 1, ANY, REMOTE, POINTER);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_ATOMIC_CMP_AND_SWP, 0), 0x11, 4),
		     0, 0, 1, ANY, REMOTE, 0x11121314, 0x15161718, 0x01020304, 0x05060708, POINTER);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_ATOMIC_FETCH_AND_ADD, 0), 0x12, 4),
		     0, 0, 1, ANY, REMOTE, 0x01020304, 0x05060708, ANY, ANY, POINTER);
	expect_refusal(test, qp, request(test, IB_WR_LOCAL_INV, 0), -EINVAL);
	expect_refusal(test, qp, request(test, IB_WR_REG_MR, 0), -EINVAL);
}

static void wqe_of_each_uc_operation(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_UC, 8, NULL);

	expect_sends_and_writes(test, qp);
	expect_refusal(test, qp, request(test, IB_WR_RDMA_READ, 0), -EINVAL);
	expect_refusal(test, qp, request(test, IB_WR_ATOMIC_FETCH_AND_ADD, 0), -EINVAL);
}

static void wqe_of_each_ud_operation(struct kunit *test)
{
	struct rdma_ah_attr attr = rig_address(2, false);
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_UD, 8, NULL);
	struct ib_ah *ah = rig_ah(rig, rig->pd, &attr);
	u64 address = be64_to_cpu(to_ddr_ah(ah)->av.address);

	KUNIT_EXPECT_TRUE(test, IS_ALIGNED(address, 32));
	EXPECT_WORDS(test, post(test, qp, datagram(test, IB_WR_SEND, 0, ah), 0x0a, 5),
		     0, 0, 1, ANY, 0, rig->pd->local_dma_lkey, upper_32_bits(address),
		     lower_32_bits(address), 0, 0, 0, 0, 0x123456, 0x8765abcd, 0, 0, POINTER);
	EXPECT_WORDS(test, post(test, qp, datagram(test, IB_WR_SEND_WITH_IMM, 0, ah), 0x0b, 5),
		     0, 0, 1, IMMEDIATE);
	expect_refusal(test, qp, datagram(test, IB_WR_RDMA_WRITE, 0, ah), -EINVAL);
}

/* What ib_drain_sq() posts becomes a send without data, whose address vector follows it. */
static void wqe_of_a_ud_drain_marker(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = rig_ready_qp(rig, IB_QPT_UD, 8, NULL);
	const struct tavor_chunk *chunk = to_qp(qp)->memory.buf.chunks;
	u64 address;
	void *wqe;

	rig_step(rig, qp, IB_QPS_ERR, 0);
	wqe = post(test, qp, request(test, IB_WR_RDMA_WRITE, 0), 0x0a, 4);
	address = chunk->dma + (wqe + 64 - chunk->cpu);
	EXPECT_WORDS(test, wqe, 0, 0, 1, ANY, 0, rig->pd->local_dma_lkey, upper_32_bits(address),
		     lower_32_bits(address));
	EXPECT_WORDS(test, wqe + 64, 0x02000000 | to_pd(rig->pd)->pdn, 0, 0x3000, 0, 0, 0, 0, 2);
}

static void wqe_flags(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 8, NULL);

	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_SEND, IB_SEND_SIGNALED), 0x0a, 2),
		     0, 0, 9);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_SEND, IB_SEND_SOLICITED), 0x0a, 2),
		     0, 0, 3);
	EXPECT_WORDS(test, post(test, qp, request(test, IB_WR_SEND, IB_SEND_FENCE), 0x2a, 2),
		     0, 0, 1);
}

/* To the card, a length of 0 means 2 GiB. */
static void wqe_gather_list(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 8, NULL);
	union request *send = request(test, IB_WR_SEND, 0);

	send->wr.num_sge = 3;
	EXPECT_WORDS(test, post(test, qp, send, 0x0a, 3) + 16, POINTER, 0, 0xabcd0003, 0, 0x2001);
	send->wr.num_sge = 0;
	post(test, qp, send, 0x0a, 1);

	send->wr.num_sge = 4;
	expect_refusal(test, qp, send, -EINVAL);
	send->wr.num_sge = -1;
	expect_refusal(test, qp, send, -EINVAL);
	send->wr.num_sge = 64;
	expect_refusal(test, qp, send, -EINVAL);
}

static void wqe_inline_data(struct kunit *test)
{
	static const char text[128] = "abcdefghijklm";
	struct ib_sge parts[] = { { (uintptr_t)text + 8, 5 }, { (uintptr_t)text, 7 } };
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 8, NULL);
	union request *write = request(test, IB_WR_RDMA_WRITE, IB_SEND_INLINE);

	write->wr.sg_list = parts;
	write->wr.num_sge = 2;
	EXPECT_WORDS(test, post(test, qp, write, 0x08, 3) + 16,
		     REMOTE, 0x8000000c, 0x696a6b6c, 0x6d616263, 0x64656667);
	parts[1].length = 8;
	post(test, qp, write, 0x08, 4);

	/* Without data there is no segment. */
	write->wr.num_sge = 0;
	post(test, qp, write, 0x08, 2);
	write->wr.num_sge = 2;

	/* A stride of 128 leaves 92 bytes after the remote address and the count. */
	parts[1].length = 87;
	EXPECT_WORDS(test, post(test, qp, write, 0x08, 8) + 32, 0x8000005c);
	parts[1].length = 88;
	expect_refusal(test, qp, write, -EINVAL);
	parts[1].length = U32_MAX - 3;
	expect_refusal(test, qp, write, -EINVAL);
	parts[1].length = 1;
	write->wr.opcode = IB_WR_RDMA_READ;
	expect_refusal(test, qp, write, -EINVAL);
}

static void wqe_links_of_chains(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 4, NULL);
	union request *chain = request(test, IB_WR_SEND, 0);
	void *first, *second, *third;

	chain->wr.next = &request(test, IB_WR_RDMA_READ, IB_SEND_FENCE)->wr;
	first = post(test, qp, chain, 0x0a, 2);
	EXPECT_BITS(test, first, 0x00, 5, 0, 0x10);
	EXPECT_WORDS(test, first + 4, 0x43);
	second = rig_wqe(qp, first);
	EXPECT_WORDS(test, second, 0, 0, 1, ANY, REMOTE, POINTER);

	/* The link to the next call's first WQE says that it has its own doorbell. */
	third = post(test, qp, request(test, IB_WR_RDMA_WRITE, IB_SEND_FENCE), 0x28, 3);
	EXPECT_BITS(test, second, 0x00, 5, 0, 0x08);
	EXPECT_WORDS(test, second + 4, 0xc3);
	KUNIT_EXPECT_PTR_EQ(test, rig_wqe(qp, second), third);

	/* A refused request leaves the queue linked. */
	expect_refusal(test, qp, request(test, IB_WR_LOCAL_INV, 0), -EINVAL);
	post(test, qp, request(test, IB_WR_SEND, 0), 0x0a, 2);
	EXPECT_WORDS(test, third + 4, 0x82);
	expect_refusal(test, qp, request(test, IB_WR_SEND, 0), -ENOMEM);
}

/* The chain's last WQE takes the slot of the one that would have linked to its first. */
static void wqe_chain_that_fills_the_ring_ends(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 2, NULL);
	struct ib_recv_wr second = {}, first = { .next = &second };
	union request *chain = request(test, IB_WR_SEND, 0);
	void *wqe;

	chain->wr.next = &request(test, IB_WR_SEND, 0)->wr;
	EXPECT_WORDS(test, rig_wqe(qp, post(test, qp, chain, 0x0a, 2)), 0, 0, 1, ANY, POINTER);

	KUNIT_ASSERT_EQ(test, ib_post_recv(qp, &first, NULL), 0);
	wqe = rig_wqe(qp, rig_doorbell(test->priv, DB_RECEIVE));
	EXPECT_WORDS(test, wqe + 4, 0x81);
	EXPECT_WORDS(test, rig_wqe(qp, wqe) + 4, 0x80);
}

static void wqe_chain_ends_before_a_bad_request(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_UC, 4, NULL);
	void *doorbell = rig_doorbell(test->priv, DB_SEND);
	union request *chain = request(test, IB_WR_SEND, 0);
	const struct ib_send_wr *bad = NULL;

	chain->wr.next = &request(test, IB_WR_RDMA_READ, 0)->wr;
	KUNIT_EXPECT_EQ(test, ib_post_send(qp, &chain->wr, &bad), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad, chain->wr.next);
	EXPECT_WORDS(test, doorbell + 4, qp->qp_num << 8 | 2);
	EXPECT_WORDS(test, rig_wqe(qp, doorbell), 0, 0, 1, ANY, POINTER);
}

/* The MAD layer has these QPs, but sends nothing on a port that is down. */
static union request *mad(struct kunit *test, struct ib_qp *qp, int flags,
			  struct rdma_ah_attr *attr)
{
	return datagram(test, IB_WR_SEND, flags, rig_ah(test->priv, qp->pd, attr));
}

/* What the first data pointer of a special QP's WQE leads to */
static void *headers(struct kunit *test, struct ib_qp *qp, void *wqe, u32 length)
{
	u64 address = address_at(wqe, 24);
	u64 offset = address - tavor_buf_dma(&to_qp(qp)->memory.buf, wqe);

	EXPECT_WORDS(test, wqe + 16, length, qp->pd->local_dma_lkey);
	KUNIT_ASSERT_LE(test, offset + length, BIT(to_qp(qp)->sq.shift));
	return wqe + offset;
}

static void wqe_of_qp0(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = tavor_port(rig->ib, 1)->trap_agents[0]->qp;
	struct rdma_ah_attr attr = rig_address(1, false);
	union request *send;
	void *wqe;
	u32 psn;

	rdma_ah_set_dlid(&attr, 0xffff);
	rdma_ah_set_sl(&attr, 0);
	send = mad(test, qp, IB_SEND_SIGNALED, &attr);
	send->ud.remote_qpn = 0;
	send->ud.remote_qkey = 0;
	psn = word_at(headers(test, qp, post(test, qp, send, 0x0a, 4), 28), 16);
	wqe = post(test, qp, send, 0x0a, 4);
	EXPECT_WORDS(test, wqe, 0, 0, 0x30008, 0xffff0000, ANY, ANY, ANY, ANY,
		     POINTER, 0x80000004, 0);
	EXPECT_WORDS(test, headers(test, qp, wqe, 28),
		     0xf002ffff, 72 << 16 | 0xffff, 0x6400ffff, 0, psn + 1, 0, 0);
	/* Firmware keeps 1024 numbers, and QP0 of port 1 has the next. */
	EXPECT_BITS(test, rig_doorbell(rig, DB_SEND), 0x04, 31, 8, 1024);
}

/* The marker has whole headers, to LID 0, and then only the ICRC. */
static void wqe_of_a_special_qps_drain_marker(struct kunit *test)
{
	struct rig *rig = test->priv;
	int qpn;

	for (qpn = 0; qpn < 2; qpn++) {
		struct ib_qp *qp = tavor_port(rig->ib, 1)->trap_agents[qpn]->qp;
		void *wqe;

		expect_refusal(test, qp, request(test, IB_WR_RDMA_WRITE, 0), -EINVAL);
		to_qp(qp)->state = IB_QPS_ERR;
		wqe = post(test, qp, request(test, IB_WR_RDMA_WRITE, 0), 0x0a, 3);
		to_qp(qp)->state = IB_QPS_RTS;
		EXPECT_WORDS(test, wqe + 12, 0, ANY, ANY, ANY, ANY, 0x80000004, 0);
		EXPECT_WORDS(test, headers(test, qp, wqe, 28), qpn ? 0x00020000 : 0xf0020000,
			     8 << 16, 0x6400ffff, 0, ANY, 0, qpn);
	}
}

static void second_qp0_is_refused_and_harms_nothing(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *first = tavor_port(rig->ib, 1)->trap_agents[0]->qp;
	struct ib_qp_init_attr init = {
		.send_cq = rig->cq, .recv_cq = rig->cq, .qp_type = IB_QPT_SMI, .port_num = 1,
	};

	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(rig->pd, &init)), -EBUSY);
	KUNIT_EXPECT_PTR_EQ(test, tavor_qp_slot(to_cq(first->send_cq), to_qp(first)->qpn)->qp,
			    to_qp(first));
}

static void wqe_of_qp1_with_a_grh(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_qp *qp = tavor_port(rig->ib, 2)->trap_agents[1]->qp;
	struct rdma_ah_attr attr = rig_address(2, true);
	union request *send = mad(test, qp, IB_SEND_SOLICITED, &attr);
	void *wqe, *packet;

	send->ud.pkey_index = 6;
	wqe = post(test, qp, send, 0x0a, 4);
	packet = headers(test, qp, wqe, 68);
	EXPECT_WORDS(test, wqe, 0, 0, 0x900, 0x12340000);
	EXPECT_WORDS(test, packet, 0x00931234, 82 << 16 | 0x45, 0x6c6fedcb, 280 << 16 | 0x1b77,
		     0xfe800000, 0, 0x0002c902, 0x203,
		     0xfec00102, 0x03040506, 0x0708090a, 0x0b0c0d0e);
	/* The request's Q_Key has bit 31 set, and so stands for QP1's own. */
	EXPECT_WORDS(test, packet + 48, 0x6480fff9, 0x123456, ANY, 0x80010000, 1);
	EXPECT_WORDS(test, wqe + 32, POINTER, 0x80000004, 0);
	EXPECT_BITS(test, rig_doorbell(rig, DB_SEND), 0x04, 31, 8, 1027);

	send->ud.pkey_index = 8;
	expect_refusal(test, qp, send, -EINVAL);
}

static void wqe_receive_list(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 4, NULL);
	void *doorbell = rig_doorbell(test->priv, DB_RECEIVE);
	struct ib_recv_wr *list = receives(test, 2);
	void *first, *second;

	list[1].num_sge = 3;
	KUNIT_ASSERT_EQ(test, ib_post_recv(qp, list, NULL), 0);
	EXPECT_BITS(test, doorbell, 0x00, 5, 0, 2);
	EXPECT_WORDS(test, doorbell + 4, qp->qp_num << 8 | 2);
	first = rig_wqe(qp, doorbell);
	second = rig_wqe(qp, first);
	EXPECT_BITS(test, first, 0x00, 5, 0, 1);
	EXPECT_WORDS(test, first + 4, 0x83, 0, ANY, POINTER);
	EXPECT_WORDS(test, second + 4, 0x80, 0, ANY, POINTER, 0, 0xabcd0003, 0, 0x2001);

	list[1].num_sge = 0;
	KUNIT_ASSERT_EQ(test, ib_post_recv(qp, &list[1], NULL), 0);
	EXPECT_WORDS(test, doorbell, (word_at(second, 0x00) & ~0x3f) | 1, qp->qp_num << 8 | 1);
	EXPECT_WORDS(test, second + 4, 0x81);
}

static void wqe_receive_doorbell_counts_to_256(struct kunit *test)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, IB_QPT_RC, 600, NULL);
	void *wqe, *doorbell = rig_doorbell(test->priv, DB_RECEIVE);
	u32 i;

	KUNIT_ASSERT_EQ(test, ib_post_recv(qp, receives(test, 256), NULL), 0);
	EXPECT_WORDS(test, doorbell + 4, qp->qp_num << 8);
	wqe = rig_wqe(qp, doorbell);

	KUNIT_ASSERT_EQ(test, ib_post_recv(qp, receives(test, 300), NULL), 0);
	EXPECT_WORDS(test, doorbell + 4, qp->qp_num << 8 | 44);
	for (i = 0; i < 512; i++, wqe = rig_wqe(qp, wqe))
		EXPECT_WORDS(test, wqe + 4, 0x82);
	KUNIT_EXPECT_PTR_EQ(test, wqe, rig_wqe(qp, doorbell));
}

static void *srq_wqe(struct ib_srq *srq, const void *link)
{
	return tavor_buf_at(&to_srq(srq)->memory.buf, word_at(link, 0x00) & ~0x3f);
}

static void wqe_srq_list(struct kunit *test)
{
	struct ib_srq *srq = rig_srq(test->priv, 300, 3);
	void *wqe, *doorbell = rig_doorbell(test->priv, DB_RECEIVE);
	struct ib_recv_wr *list = receives(test, 2);
	const struct ib_recv_wr *bad = NULL;
	u32 i;

	list[1].num_sge = 0;
	KUNIT_ASSERT_EQ(test, ib_post_srq_recv(srq, list, NULL), 0);
	/* Only the size of 0 tells the card that this is an SRQ. */
	EXPECT_BITS(test, doorbell, 0x00, 5, 0, 0);
	EXPECT_WORDS(test, doorbell + 4, to_srq(srq)->srqn << 8 | 2);
	wqe = srq_wqe(srq, doorbell);
	EXPECT_BITS(test, wqe, 0x00, 5, 0, 1);
	EXPECT_WORDS(test, wqe + 4, 0x80, 0, ANY, POINTER, 0, 0x100);
	wqe = srq_wqe(srq, wqe);
	EXPECT_WORDS(test, wqe + 4, 0, 0, ANY, 0, 0x100);

	list = receives(test, 299);
	KUNIT_EXPECT_EQ(test, ib_post_srq_recv(srq, list, &bad), -ENOMEM);
	KUNIT_EXPECT_PTR_EQ(test, bad, &list[298]);
	EXPECT_WORDS(test, doorbell + 4, to_srq(srq)->srqn << 8 | 42);
	for (i = 0; i < 257; i++, wqe = srq_wqe(srq, wqe))
		EXPECT_WORDS(test, wqe + 4, 0x80);
	KUNIT_EXPECT_PTR_EQ(test, wqe, srq_wqe(srq, doorbell));
}

static struct kunit_case wqe_cases[] = {
	KUNIT_CASE(wqe_of_each_rc_operation),
	KUNIT_CASE(wqe_of_each_uc_operation),
	KUNIT_CASE(wqe_of_each_ud_operation),
	KUNIT_CASE(wqe_of_a_ud_drain_marker),
	KUNIT_CASE(wqe_flags),
	KUNIT_CASE(wqe_gather_list),
	KUNIT_CASE(wqe_inline_data),
	KUNIT_CASE(wqe_links_of_chains),
	KUNIT_CASE(wqe_chain_that_fills_the_ring_ends),
	KUNIT_CASE(wqe_chain_ends_before_a_bad_request),
	KUNIT_CASE(wqe_of_qp0),
	KUNIT_CASE(wqe_of_a_special_qps_drain_marker),
	KUNIT_CASE(second_qp0_is_refused_and_harms_nothing),
	KUNIT_CASE(wqe_of_qp1_with_a_grh),
	KUNIT_CASE(wqe_receive_list),
	KUNIT_CASE(wqe_receive_doorbell_counts_to_256),
	KUNIT_CASE(wqe_srq_list),
	{}
};

static struct kunit_suite wqe_suite = RIG_SUITE("tavor_wqes", wqe_cases);

kunit_test_suite(wqe_suite);
