// SPDX-License-Identifier: GPL-2.0
/*
 * What each side learns when a request fails, and that it touches nothing. Both
 * nodes run the same case: each requests through a, and responds through b.
 */
#include <unistd.h>

#include "endpoint.h"

#define SIZE	4096

static struct device *device;

static const enum ibv_wr_opcode remote_opcodes[] = {
	IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
};

static int right_for(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_WRITE ? IBV_ACCESS_REMOTE_WRITE :
	       opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_ATOMIC;
}

static struct pair open_filled(enum ibv_qp_type type)
{
	struct pair pair = peer_pair_open(device, (struct shape) { .type = type, .size = SIZE });

	memset(pair.a->buffer, 'a', SIZE);
	memset(pair.b->buffer, 'b', SIZE);
	peer_meet();
	return pair;
}

static void close_together(struct pair pair)
{
	peer_meet();
	pair_close(pair);
}

/* An 8-byte request fails, takes the next with it, and leaves both QPs in error. */
static void expect_refusal(struct pair pair, enum ibv_wr_opcode opcode, long offset, uint32_t rkey,
			   enum ibv_wc_status status, enum ibv_event_type event)
{
	struct request request;

	step("opcode %d", opcode);
	peer_pair_restart(pair);
	pair.a->peer.buffer += offset;
	pair.a->peer.rkey = rkey;
	request = request_of(pair.a, opcode, 0, 8, 1);
	pair.a->peer.buffer -= offset;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		request.wr.wr.atomic.compare_add = 1;
	request.wr.send_flags = 0;
	post_request(pair.a, request);
	post_send(pair.a, IBV_WR_RDMA_WRITE, 0, 8, 2);
	expect_status(pair.a->cq, 1, status);
	expect_status(pair.a->cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_event(device->context, event, pair.b->qp);
	expect_state(pair.a->qp, IBV_QPS_ERR);
	expect_state(pair.b->qp, IBV_QPS_ERR);
	check_bytes(pair.a->buffer, SIZE, 'a');
	check_bytes(pair.b->buffer, SIZE, 'b');
}

static void expect_denial(struct pair pair, enum ibv_wr_opcode opcode, long offset, uint32_t rkey)
{
	expect_refusal(pair, opcode, offset, peer_swap_number(rkey), IBV_WC_REM_ACCESS_ERR,
		       IBV_EVENT_QP_ACCESS_ERR);
}

static void expect_invalid(struct pair pair, enum ibv_wr_opcode opcode, long offset)
{
	expect_refusal(pair, opcode, offset, pair.a->peer.rkey, IBV_WC_REM_INV_REQ_ERR,
		       IBV_EVENT_QP_REQ_ERR);
}

static void outside_region(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);
	struct ibv_mr *mr = must_get(ibv_reg_mr(device->pd, pair.b->buffer + 9, 22, ALL_ACCESS));

	for_each(opcode, remote_opcodes) {
		expect_denial(pair, *opcode, 8, mr->rkey);
		expect_denial(pair, *opcode, 24, mr->rkey);
	}
	must(ibv_dereg_mr(mr));
	close_together(pair);
}

static void region_lacks_right(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	for_each(opcode, remote_opcodes) {
		struct ibv_mr *mr = must_get(ibv_reg_mr(device->pd, pair.b->buffer, SIZE,
							ALL_ACCESS & ~right_for(*opcode)));

		expect_denial(pair, *opcode, 0, mr->rkey);
		must(ibv_dereg_mr(mr));
	}
	close_together(pair);
}

static void foreign_and_stale_keys(void)
{
	struct ibv_pd *other = must_get(ibv_alloc_pd(device->context));
	struct pair pair = open_filled(IBV_QPT_RC);
	struct ibv_mr *foreign = must_get(ibv_reg_mr(other, pair.b->buffer, SIZE, ALL_ACCESS));
	struct ibv_mr *mr = must_get(ibv_reg_mr(device->pd, pair.b->buffer, SIZE, ALL_ACCESS));
	uint32_t stale = mr->rkey;

	must(ibv_dereg_mr(mr));
	must_get(ibv_reg_mr(device->pd, pair.b->buffer, SIZE, ALL_ACCESS));
	for_each(opcode, remote_opcodes) {
		expect_denial(pair, *opcode, 0, foreign->rkey);
		expect_denial(pair, *opcode, 0, stale);
	}
	peer_meet();
}

static void qp_lacks_right(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	for_each(opcode, remote_opcodes) {
		pair.b->attr.qp_access_flags = ALL_REMOTE_ACCESS & ~right_for(*opcode);
		expect_invalid(pair, *opcode, 0);
	}
	close_together(pair);
}

static void misaligned_atomic(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	expect_invalid(pair, IBV_WR_ATOMIC_FETCH_AND_ADD, 4);
	close_together(pair);
}

/* Any number of reads pass if the requester keeps within the responder's depth. */
static void responder_resources(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	pair.b->attr.max_dest_rd_atomic = 0;
	expect_invalid(pair, IBV_WR_RDMA_READ, 0);
	expect_invalid(pair, IBV_WR_ATOMIC_FETCH_AND_ADD, 0);

	for (int depth = 1; depth <= device->limits.max_qp_rd_atom; depth++) {
		step("depth %d", depth);
		pair.a->attr.max_rd_atomic = depth;
		pair.b->attr.max_dest_rd_atomic = depth;
		fill_pattern(pair.b->buffer, SIZE, depth);
		peer_pair_restart(pair);
		for (int i = 0; i < 32; i++)
			post_send(pair.a, IBV_WR_RDMA_READ, i * SIZE / 32, SIZE / 32, i);
		for (int i = 0; i < 32; i++)
			expect_success(pair.a->cq, i);
		check_pattern(pair.a->buffer, SIZE, depth);
		peer_meet();
	}
	close_together(pair);
}

static void receive_too_short(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	post_recv(pair.b, 0, 99, 1);
	post_recv(pair.b, 0, 100, 2);
	post_send(pair.a, IBV_WR_SEND, 0, 100, 3);
	expect_status(pair.a->cq, 3, IBV_WC_REM_INV_REQ_ERR);
	expect_status(pair.b->cq, 1, IBV_WC_LOC_LEN_ERR);
	expect_status(pair.b->cq, 2, IBV_WC_WR_FLUSH_ERR);
	check_bytes(pair.b->buffer + 99, SIZE - 99, 'b');
	close_together(pair);
}

static void receive_not_writable(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	pair.b->mr = must_get(ibv_reg_mr(device->pd, pair.b->buffer, SIZE, 0));
	post_recv(pair.b, 0, 100, 1);
	post_send(pair.a, IBV_WR_SEND, 0, 100, 2);
	expect_status(pair.a->cq, 2, IBV_WC_REM_OP_ERR);
	expect_status(pair.b->cq, 1, IBV_WC_LOC_PROT_ERR);
	check_bytes(pair.b->buffer, SIZE, 'b');
	close_together(pair);
}

static void send_outside_region(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	post_recv(pair.b, 0, 100, 1);
	post_send(pair.a, IBV_WR_SEND, SIZE - 99, 100, 2);
	expect_status(pair.a->cq, 2, IBV_WC_LOC_PROT_ERR);
	expect_state(pair.a->qp, IBV_QPS_ERR);
	peer_meet();
	expect_empty(pair.b->cq);
	expect_state(pair.b->qp, IBV_QPS_RTS);
	close_together(pair);
}

static void receiver_late(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);
	struct ibv_wc wc;

	post_send(pair.a, IBV_WR_SEND, 0, 3000, 1);
	post_send(pair.a, IBV_WR_RDMA_WRITE_WITH_IMM, 3000, SIZE - 3000, 2);
	for (int id = 1; id <= 2; id++) {
		/* Far more than seven waits: that count means no limit. */
		check(!poll_within(pair.a->cq, &wc, QUIET_MS));
		peer_meet();
		post_recv(pair.b, 0, SIZE, id);
		expect_success(pair.b->cq, id);
		expect_success(pair.a->cq, id);
	}
	check_bytes(pair.b->buffer, SIZE, 'a');
	close_together(pair);
}

/* A send must fail this way, and no sooner than its retries allow. */
static void expect_exhaustion(struct endpoint *end, enum ibv_wc_status status, uint64_t least_ms)
{
	uint64_t start = now_ms();

	post_send(end, IBV_WR_SEND, 0, 100, 1);
	post_send(end, IBV_WR_SEND, 0, 100, 2);
	expect_status(end->cq, 1, status);
	check(now_ms() - start >= least_ms);
	expect_status(end->cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(end->qp, IBV_QPS_ERR);
}

static void rnr_retries_run_out(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	pair.b->attr.min_rnr_timer = 24;	/* 40.96 ms */
	for (int retries = 0; retries <= 6; retries += 3) {
		step("%d retries", retries);
		pair.a->attr.rnr_retry = retries;
		peer_pair_restart(pair);
		expect_exhaustion(pair.a, IBV_WC_RNR_RETRY_EXC_ERR, retries * 40);
		expect_state(pair.b->qp, IBV_QPS_RTS);
	}
	close_together(pair);
}

static void retries_run_out(void)
{
	struct pair pair = open_filled(IBV_QPT_RC);

	endpoint_move(pair.b, IBV_QPS_RESET, 0);
	peer_meet();
	pair.a->attr.timeout = 13;		/* 33.5 ms */
	for (int retries = 0; retries <= 7; retries += 7) {
		step("%d retries", retries);
		pair.a->attr.retry_cnt = retries;
		endpoint_start(pair.a);
		expect_exhaustion(pair.a, IBV_WC_RETRY_EXC_ERR, (retries + 1) * 33);
	}
	close_together(pair);
}

/* The message is lost, nobody is told, and the next one arrives. */
static void expect_drop(struct pair pair, struct request bad)
{
	size_t header = pair.b->shape.type == IBV_QPT_UD ? GRH_SIZE : 0;

	post_recv(pair.b, 0, 200, 1);
	peer_meet();
	post_request(pair.a, bad);
	post_send(pair.a, IBV_WR_SEND, 0, 7, 2);
	expect_success(pair.a->cq, bad.wr.wr_id);
	expect_success(pair.a->cq, 2);
	check_equal(expect_success(pair.b->cq, 1).byte_len, header + 7);
	check_bytes(pair.b->buffer + header + 7, SIZE - header - 7, 'b');
	expect_state(pair.b->qp, IBV_QPS_RTS);
}

static void uc_drops_bad_write(void)
{
	struct pair pair = open_filled(IBV_QPT_UC);
	struct request request = request_of(pair.a, IBV_WR_RDMA_WRITE, 100, 3000, 5);

	request.wr.wr.rdma.rkey ^= 1 << 31;
	expect_drop(pair, request);
	close_together(pair);
}

static void ud_drops_wrong_qkey(void)
{
	struct pair pair = open_filled(IBV_QPT_UD);
	struct request request = request_of(pair.a, IBV_WR_SEND, 0, 100, 5);
	uint32_t before = port_of(device, 1).qkey_viol_cntr;

	request.wr.wr.ud.remote_qkey++;
	expect_drop(pair, request);
	check_equal(port_of(device, 1).qkey_viol_cntr, before + 1);
	close_together(pair);
}

static const struct test_case cases[] = {
	CASE(outside_region),
	CASE(region_lacks_right),
	CASE(foreign_and_stale_keys),
	CASE(qp_lacks_right),
	CASE(misaligned_atomic),
	CASE(responder_resources),
	CASE(receive_too_short),
	CASE(receive_not_writable),
	CASE(send_outside_region),
	CASE(receiver_late),
	CASE(rnr_retries_run_out),
	CASE(retries_run_out),
	CASE(uc_drops_bad_write),
	CASE(ud_drops_wrong_qkey),
};

int main(int argc, char **argv)
{
	device = device_open();
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
