// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. Needs the card's two ports joined. */
#include "endpoint.h"

static struct device *device;

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

static struct ibv_srq *try_srq(struct ibv_pd *pd, int depth, int sges)
{
	return ibv_create_srq(pd, &(struct ibv_srq_init_attr) {
		.attr = { .max_wr = depth, .max_sge = sges } });
}

/* b receives through the SRQ. */
static struct pair open_on(struct ibv_srq *srq, enum ibv_qp_type type)
{
	struct pair pair = {
		endpoint_open(device, (struct shape) { .type = type }),
		endpoint_open(device, (struct shape) { .type = type, .port = last_port(device),
						       .srq = srq }),
	};

	endpoint_aim(pair.a, &pair.b->self);
	endpoint_aim(pair.b, &pair.a->self);
	pair_restart(pair);
	return pair;
}

static int set_limit(struct ibv_srq *srq, int limit)
{
	return errno_of(ibv_modify_srq(srq, &(struct ibv_srq_attr) { .srq_limit = limit },
				       IBV_SRQ_LIMIT));
}

static struct ibv_srq_attr query_srq(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	must(ibv_query_srq(srq, &attr));
	return attr;
}

static void send_one(struct pair pair)
{
	post_send(pair.a, IBV_WR_SEND, 0, 8, 0);
	expect_success(pair.a->cq, 0);
}

/* Polling the CQs in another order than they were filled shuffles the free list. */
static void shared_by_all_transports(void)
{
	enum { SLOT = 2000, LENGTH = 1500 };
	struct ibv_srq *srq = must_get(try_srq(device->pd, ARRAY_SIZE(types), 1));
	struct pair pairs[ARRAY_SIZE(types)];
	int count = 0;

	for_each(type, types)
		pairs[count++] = open_on(srq, *type);
	for (int lap = 0; lap < 20; lap++) {
		for (int i = 0; i < count; i++)
			post_recv(pairs[0].b, i * SLOT, SLOT, i);
		check(try_recv(pairs[0].b, 0, SLOT, 0));
		for (int i = 0; i < count; i++) {
			fill_pattern(pairs[i].a->buffer, LENGTH, lap * count + i);
			post_send(pairs[i].a, IBV_WR_SEND, 0, LENGTH, 0);
			expect_success(pairs[i].a->cq, 0);
		}
		for (int turn = 0; turn < count; turn++) {
			int i = (lap + turn) % count, header = types[i] == IBV_QPT_UD ? GRH_SIZE : 0;
			struct ibv_wc wc;

			step("lap %d, type %d", lap, types[i]);
			check(poll_within(pairs[i].b->cq, &wc, PATIENCE_MS));
			check_equal(wc.status, IBV_WC_SUCCESS);
			check_equal(wc.qp_num, pairs[i].b->qp->qp_num);
			check_pattern(pairs[0].b->buffer + wc.wr_id * SLOT + header, LENGTH,
				      lap * count + i);
		}
	}
	check_equal(errno_of(ibv_destroy_srq(srq)), EBUSY);
	for_each(pair, pairs)
		pair_close(*pair);
	must(ibv_destroy_srq(srq));
}

/* The driver must work out the same stride as the provider, for every length of list. */
static void every_list_length(void)
{
	enum { PIECE = 8, MOST = 64 };

	check(device->limits.max_srq_sge <= MOST);
	for (int sges = 1; sges <= device->limits.max_srq_sge; sges++) {
		struct ibv_srq *srq = must_get(try_srq(device->pd, 2, sges));
		struct pair pair = open_on(srq, IBV_QPT_RC);
		struct ibv_sge list[MOST];

		for (int i = 0; i < sges; i++)
			list[i] = sge_of(pair.b, 2 * i * PIECE, PIECE);
		for (int used = sges; used > 0 && used > sges - 4; used--) {
			struct ibv_recv_wr wr = { .sg_list = list, .num_sge = used }, *bad;

			step("%d entries of %d", used, sges);
			fill_pattern(pair.a->buffer, used * PIECE, used);
			must(ibv_post_srq_recv(srq, &wr, &bad));
			post_send(pair.a, IBV_WR_SEND, 0, used * PIECE, 0);
			expect_success(pair.a->cq, 0);
			expect_success(pair.b->cq, 0);
			for (int i = 0; i < used; i++)
				check(!memcmp(pair.b->buffer + 2 * i * PIECE,
					      pair.a->buffer + i * PIECE, PIECE));
		}
		pair_close(pair);
		must(ibv_destroy_srq(srq));
	}
}

static void limit_event(void)
{
	struct ibv_srq *srq = must_get(try_srq(device->pd, 10, 1));
	struct pair pair = open_on(srq, IBV_QPT_RC);

	for (int i = 0; i < 10; i++)
		post_recv(pair.b, 0, 8, i);
	for (int limit = 8; limit > 0; limit -= 4) {
		step("limit %d", limit);
		check_equal(set_limit(srq, limit), 0);
		send_one(pair);
		send_one(pair);
		expect_no_event(device->context, QUIET_MS);
		check_equal(query_srq(srq).srq_limit, limit);
		send_one(pair);
		expect_event(device->context, IBV_EVENT_SRQ_LIMIT_REACHED, srq);
		check_equal(query_srq(srq).srq_limit, 0);
		send_one(pair);
		expect_no_event(device->context, QUIET_MS);
	}
}

/* A QP in error takes no more receives, and leaves them to the others. */
static void last_wqe_event(void)
{
	struct ibv_srq *srq = must_get(try_srq(device->pd, 10, 1));
	struct pair survivor = open_on(srq, IBV_QPT_RC);

	for_each(type, types) {
		struct pair pair = open_on(srq, *type);

		step("type %d", *type);
		post_recv(survivor.b, 0, 100, 1);
		post_recv(survivor.b, 0, 100, 2);
		send_one(pair);
		expect_success(pair.b->cq, 1);
		endpoint_move(pair.b, IBV_QPS_ERR, 0);
		expect_event(device->context, IBV_EVENT_QP_LAST_WQE_REACHED, pair.b->qp);
		expect_empty(pair.b->cq);
		send_one(survivor);
		expect_success(survivor.b->cq, 2);
		pair_close(pair);
	}
	expect_no_event(device->context, QUIET_MS);
}

static void empty_queue_means_not_ready(void)
{
	struct pair pair = open_on(must_get(try_srq(device->pd, 1, 1)), IBV_QPT_RC);
	struct ibv_wc wc;

	post_send(pair.a, IBV_WR_SEND, 0, 8, 1);
	check(!poll_within(pair.a->cq, &wc, QUIET_MS));
	post_recv(pair.b, 0, 8, 2);
	expect_success(pair.a->cq, 1);
	expect_success(pair.b->cq, 2);
}

static void refusals(void)
{
	struct ibv_srq *srq = must_get(try_srq(device->pd, 10, 2));
	struct pair pair = open_on(srq, IBV_QPT_RC);
	struct ibv_srq_attr attr = { .max_wr = 20, .srq_limit = 3 };
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .srq = srq, .cap.max_send_wr = 1,
					 .send_cq = pair.a->cq, .recv_cq = pair.a->cq };
	struct endpoint stranger = *pair.a;
	uint32_t depth = ring_slots(device, 10 + 1) - 1;

	check_equal(errno_of_new(try_srq(device->pd, device->limits.max_srq_wr + 1, 1)), EINVAL);
	check_equal(errno_of_new(try_srq(device->pd, 1, device->limits.max_srq_sge + 1)), EINVAL);
	/* As with ib_mthca, it is firmware that judges a QP on another PD's SRQ. */
	stranger.qp = must_get(ibv_create_qp(must_get(ibv_alloc_pd(device->context)), &init));
	stranger.attr.qp_state = IBV_QPS_INIT;
	check_equal(errno_of(ibv_modify_qp(stranger.qp, &stranger.attr, IBV_QP_STATE |
					   required_mask(IBV_QPT_RC, IBV_QPS_INIT))), EINVAL);

	check_equal(set_limit(srq, 5), 0);
	check_equal(set_limit(srq, depth + 2), EINVAL);
	check_equal(errno_of(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)), EINVAL);
	attr = query_srq(srq);
	check(attr.max_wr == depth && attr.max_sge == 2 && attr.srq_limit == 5);
	send_and_check(pair.a, pair.b, 100);
}

static const struct test_case cases[] = {
	CASE(shared_by_all_transports),
	CASE(every_list_length),
	CASE(limit_event),
	CASE(last_wqe_event),
	CASE(empty_queue_means_not_ready),
	CASE(refusals),
};

int main(int argc, char **argv)
{
	device = device_open();
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
