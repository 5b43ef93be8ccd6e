// SPDX-License-Identifier: GPL-2.0
/* The QP state machine and its attributes. Needs the card's two ports joined. */
#include <stdio.h>
#include <stdlib.h>

#include "endpoint.h"

#define PATHS	(IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS)
#define MOVES	(PATHS | IBV_QP_PATH_MIG_STATE)

static struct device *device;

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

/* A walk through every transition that takes attributes, and the optional ones of each */
static const struct transition {
	enum ibv_qp_state to;
	int rc, uc, ud;
} walk[] = {
	{ IBV_QPS_INIT, 0, 0, 0 },
	{ IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
	  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
	  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY },
	{ IBV_QPS_RTR, PATHS | IBV_QP_PKEY_INDEX, PATHS | IBV_QP_PKEY_INDEX,
	  IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ IBV_QPS_RTS, MOVES | IBV_QP_MIN_RNR_TIMER, MOVES, IBV_QP_QKEY },
	{ IBV_QPS_RTS, MOVES | IBV_QP_MIN_RNR_TIMER, MOVES, IBV_QP_QKEY },
	{ IBV_QPS_SQD, 0, 0, 0 },
	/* A new path brings a new port, which the core allows only on RC. */
	{ IBV_QPS_SQD, MOVES | IBV_QP_PKEY_INDEX | IBV_QP_AV | IBV_QP_PORT | IBV_QP_TIMEOUT |
	  IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC |
	  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	  MOVES | IBV_QP_PKEY_INDEX, IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ IBV_QPS_RTS, MOVES | IBV_QP_MIN_RNR_TIMER, MOVES, IBV_QP_QKEY },
};

#define FIELD(bit, name) \
	{ IBV_QP_##bit, #name, offsetof(struct ibv_qp_attr, name), \
	  sizeof(((struct ibv_qp_attr *)0)->name) }
#define PATH_FIELDS(bit, path) \
	FIELD(bit, path.dlid), FIELD(bit, path.sl), FIELD(bit, path.src_path_bits), \
	FIELD(bit, path.static_rate), FIELD(bit, path.is_global), FIELD(bit, path.port_num), \
	FIELD(bit, path.grh.dgid), FIELD(bit, path.grh.flow_label), \
	FIELD(bit, path.grh.sgid_index), FIELD(bit, path.grh.hop_limit), \
	FIELD(bit, path.grh.traffic_class)

static const struct field {
	int bit;
	const char *name;
	size_t offset, size;
} fields[] = {
	FIELD(STATE, qp_state), FIELD(ACCESS_FLAGS, qp_access_flags), FIELD(PKEY_INDEX, pkey_index),
	FIELD(PORT, port_num), FIELD(QKEY, qkey), FIELD(PATH_MTU, path_mtu), FIELD(TIMEOUT, timeout),
	FIELD(RETRY_CNT, retry_cnt), FIELD(RNR_RETRY, rnr_retry), FIELD(RQ_PSN, rq_psn),
	FIELD(SQ_PSN, sq_psn), FIELD(MAX_QP_RD_ATOMIC, max_rd_atomic),
	FIELD(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic), FIELD(MIN_RNR_TIMER, min_rnr_timer),
	FIELD(PATH_MIG_STATE, path_mig_state), FIELD(DEST_QPN, dest_qp_num),
	FIELD(ALT_PATH, alt_pkey_index), FIELD(ALT_PATH, alt_port_num), FIELD(ALT_PATH, alt_timeout),
	PATH_FIELDS(AV, ah_attr), PATH_FIELDS(ALT_PATH, alt_ah_attr),
};

static void copy_fields(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
	for_each(field, fields)
		if (mask & field->bit)
			memcpy((char *)to + field->offset, (char *)from + field->offset, field->size);
}

static void check_fields(struct ibv_qp *qp, const struct ibv_qp_attr *expected, int mask)
{
	struct ibv_qp_attr actual = query_qp(qp);

	for_each(field, fields) {
		uint64_t is[2] = {}, wanted[2] = {};

		memcpy(is, (char *)&actual + field->offset, field->size);
		memcpy(wanted, (char *)expected + field->offset, field->size);
		if ((mask & field->bit) && memcmp(is, wanted, sizeof(is)))
			fail("%s reads back as %#lx, not %#lx", field->name, is[0], wanted[0]);
	}
}

static struct ibv_ah_attr random_path(int port)
{
	static const uint8_t rates[] = { IBV_RATE_MAX, IBV_RATE_2_5_GBPS, IBV_RATE_10_GBPS };
	struct ibv_ah_attr path = {
		.dlid = 1 + random() % 0xbfff,
		.sl = random() % 16,
		.src_path_bits = random() % 128,
		.static_rate = rates[random() % ARRAY_SIZE(rates)],
		.is_global = random() % 2,
		.port_num = port,
	};

	if (path.is_global) {
		fill_pattern(&path.grh.dgid, sizeof(path.grh.dgid), random());
		path.grh.flow_label = random() % (1 << 20);
		path.grh.hop_limit = random();
		path.grh.traffic_class = random();
	}
	return path;
}

static struct ibv_qp_attr random_attributes(int port)
{
	int alternate_port = 1 + random() % last_port(device);

	return (struct ibv_qp_attr) {
		.qp_access_flags = random() & ALL_REMOTE_ACCESS,
		.pkey_index = random() % device->limits.max_pkeys,
		.port_num = port,
		.qkey = random(),
		.path_mtu = IBV_MTU_256 + random() % 4,
		.timeout = random() % 32,
		.retry_cnt = random() % 8,
		.rnr_retry = random() % 8,
		.rq_psn = random() % (1 << 24),
		.sq_psn = random() % (1 << 24),
		.max_rd_atomic = random() % (device->limits.max_qp_init_rd_atom + 1),
		.max_dest_rd_atomic = random() % (device->limits.max_qp_rd_atom + 1),
		.min_rnr_timer = random() % 32,
		.path_mig_state = IBV_MIG_REARM,
		.dest_qp_num = random() % (1 << 24),
		.ah_attr = random_path(port),
		.alt_ah_attr = random_path(alternate_port),
		.alt_port_num = alternate_port,
		.alt_pkey_index = random() % device->limits.max_pkeys,
		.alt_timeout = random() % 32,
	};
}

static void walk_with_random_attributes(struct endpoint *end, int seed)
{
	enum ibv_qp_type type = end->shape.type;
	struct ibv_qp_attr expected = {};
	int given = 0;

	srandom(seed);
	for_each(next, walk) {
		int optional = type == IBV_QPT_RC ? next->rc : type == IBV_QPT_UC ? next->uc : next->ud;
		int mask = IBV_QP_STATE | (optional & (seed ? random() : ~0));

		if (next->to == end->qp->state + 1)
			mask |= required_mask(type, next->to);
		/* A path has a port, and only an alternate path can be armed. */
		if (next->to == IBV_QPS_SQD && (mask & IBV_QP_AV))
			mask |= IBV_QP_PORT;
		if (!((given | mask) & IBV_QP_ALT_PATH))
			mask &= ~IBV_QP_PATH_MIG_STATE;

		step("type %d, seed %d, from %d to %d, mask %#x", type, seed, end->qp->state,
		     next->to, mask);
		end->attr = random_attributes(mask & IBV_QP_PORT ? 1 + random() % last_port(device) :
					      expected.port_num);
		endpoint_move(end, next->to, mask);
		copy_fields(&expected, &end->attr, mask);
		expected.ah_attr.port_num = expected.port_num;
		given |= mask;
		check_fields(end->qp, &expected, given);
	}
	endpoint_move(end, IBV_QPS_RESET, 0);
	check_fields(end->qp, &(struct ibv_qp_attr) {}, ~0);
}

/* Seed 0 gives all optional attributes. The others give some, and the rest must stay. */
static void attributes_read_back(void)
{
	for_each(type, types) {
		struct endpoint *end = endpoint_open(device, (struct shape) { .type = *type });

		for (int seed = 0; seed < 30; seed++)
			walk_with_random_attributes(end, seed);
		endpoint_close(end);
	}
}

static void creation_reads_back(void)
{
	for_each(type, types) {
		for (int all = 0; all <= 1; all++) {
			struct endpoint *end = endpoint_open(device, (struct shape) {
				.type = *type, .depth = 37, .sges = 5, .max_inline = 100 * all,
				.signal_all = all });
			struct ibv_qp_init_attr init;
			struct ibv_qp_attr attr;

			must(ibv_query_qp(end->qp, &attr, IBV_QP_CAP, &init));
			check_equal(init.qp_type, *type);
			check_equal(init.sq_sig_all, all);
			check(!memcmp(&init.cap, &end->cap, sizeof(end->cap)));
			check(!memcmp(&attr.cap, &end->cap, sizeof(end->cap)));
			check_equal(end->cap.max_send_wr, ring_slots(device, 37));
			check_equal(end->cap.max_recv_wr, ring_slots(device, 37));
			check(end->cap.max_send_sge >= 5 && end->cap.max_recv_sge >= 5);
			endpoint_close(end);
		}
	}
}

/* A rate that the card lacks may read back slower, but never faster. */
static void static_rates(void)
{
	struct pair pair = pair_open(device, (struct shape) {});

	for (int rate = IBV_RATE_2_5_GBPS; rate <= IBV_RATE_120_GBPS; rate++) {
		int actual;

		step("rate code %d", rate);
		pair.a->attr.ah_attr.static_rate = rate;
		pair_restart(pair);
		send_and_check(pair.a, pair.b, 5000);
		actual = query_qp(pair.a->qp).ah_attr.static_rate;
		if (rate != IBV_RATE_5_GBPS || actual != IBV_RATE_2_5_GBPS)
			check_equal(actual, rate);
	}
	pair_close(pair);
}

static void expect_rejection(struct endpoint *end, struct ibv_qp_attr attr, int mask)
{
	struct ibv_qp_attr before = query_qp(end->qp);

	check_equal(errno_of(ibv_modify_qp(end->qp, &attr, mask)), EINVAL);
	check_fields(end->qp, &before, ~0);
}

#define reject_value(end, state, mask, member, value) do {			\
	struct ibv_qp_attr bad = (end)->attr;					\
										\
	step("%s = %s", #member, #value);					\
	bad.qp_state = state;							\
	bad.member = value;							\
	expect_rejection(end, bad, IBV_QP_STATE | (mask));			\
} while (0)

static void values_out_of_range(void)
{
	struct pair pair = pair_open(device, (struct shape) {});
	int init = required_mask(IBV_QPT_RC, IBV_QPS_INIT);
	int rtr = required_mask(IBV_QPT_RC, IBV_QPS_RTR) | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS;
	int rts = required_mask(IBV_QPT_RC, IBV_QPS_RTS) | IBV_QP_PATH_MIG_STATE;
	struct ibv_device_attr *limits = &device->limits;
	struct endpoint *end = pair.a;

	load_alternate_path(end);
	endpoint_move(end, IBV_QPS_RESET, 0);
	reject_value(end, IBV_QPS_INIT, init, port_num, 0);
	reject_value(end, IBV_QPS_INIT, init, port_num, last_port(device) + 1);
	reject_value(end, IBV_QPS_INIT, init, pkey_index, limits->max_pkeys);
	endpoint_move(end, IBV_QPS_INIT, 0);

	end->attr.qp_access_flags = 0;
	reject_value(end, IBV_QPS_RTR, rtr, path_mtu, 0);
	reject_value(end, IBV_QPS_RTR, rtr, path_mtu, IBV_MTU_4096);
	reject_value(end, IBV_QPS_RTR, rtr, max_dest_rd_atomic, limits->max_qp_rd_atom + 1);
	reject_value(end, IBV_QPS_RTR, rtr, alt_port_num, last_port(device) + 1);
	reject_value(end, IBV_QPS_RTR, rtr, alt_pkey_index, limits->max_pkeys);
	end->attr.ah_attr.is_global = 1;
	reject_value(end, IBV_QPS_RTR, rtr, ah_attr.grh.sgid_index, port_of(device, 1).gid_tbl_len);
	end->attr.ah_attr.is_global = 0;
	endpoint_move(end, IBV_QPS_RTR, 0);

	reject_value(end, IBV_QPS_RTS, rts, max_rd_atomic, limits->max_qp_init_rd_atom + 1);
	endpoint_move(end, IBV_QPS_RTS, 0);

	reject_value(end, IBV_QPS_RTS, IBV_QP_CUR_STATE, cur_qp_state, IBV_QPS_SQD);
	send_and_check(pair.a, pair.b, 3000);
	/* The rights that the rejected requests would have taken away are still there. */
	post_send(pair.b, IBV_WR_RDMA_READ, 0, 100, 1);
	expect_success(pair.b->cq, 1);
	pair_close(pair);
}

/* What ib_mthca lets through. Published programs ask for 10 or 20 retries. */
static void values_that_do_not_fit(void)
{
	struct pair pair = pair_open(device, (struct shape) {});
	struct ibv_qp_attr *attr = &pair.a->attr, wanted = *attr, actual;

	attr->timeout += 32;
	attr->min_rnr_timer += 32;
	attr->ah_attr.sl += 16;
	attr->retry_cnt = 15;
	attr->rnr_retry = 15;
	endpoint_start(pair.a);
	endpoint_start(pair.b);
	send_and_check(pair.a, pair.b, 3000);
	check_fields(pair.a->qp, &wanted, IBV_QP_TIMEOUT | IBV_QP_MIN_RNR_TIMER |
		     IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY);
	check_equal(query_qp(pair.a->qp).ah_attr.sl, wanted.ah_attr.sl);

	attr->retry_cnt = 20;
	attr->rnr_retry = 20;
	attr->dest_qp_num |= 1 << 24;
	endpoint_start(pair.a);
	endpoint_start(pair.b);
	send_and_check(pair.a, pair.b, 3000);
	actual = query_qp(pair.a->qp);
	printf("%d retries, %d after RNR\n", actual.retry_cnt, actual.rnr_retry);
	pair_close(pair);
}

static void wrong_masks(void)
{
	for_each(type, types) {
		struct pair pair = pair_open(device, (struct shape) { .type = *type });

		endpoint_move(pair.a, IBV_QPS_RESET, 0);
		for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
			int mask = IBV_QP_STATE | required_mask(*type, state);

			pair.a->attr.qp_state = state;
			for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1) {
				step("type %d, to state %d without %#x", *type, state, bit);
				if (mask & bit)
					expect_rejection(pair.a, pair.a->attr, mask & ~bit);
			}
			expect_rejection(pair.a, pair.a->attr, mask | IBV_QP_CAP);
			pair.a->attr.qp_state = state + 1;
			expect_rejection(pair.a, pair.a->attr,
					 IBV_QP_STATE | required_mask(*type, state + 1));
			endpoint_move(pair.a, state, 0);
		}
		send_and_check(pair.a, pair.b, 100);
		pair_close(pair);
	}
}

static void drain(struct endpoint *end, bool notify)
{
	end->attr.en_sqd_async_notify = notify;
	endpoint_move(end, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
}

/* A drained QP holds its sends back, and goes on receiving. */
static void drained_queue(void)
{
	struct ibv_wc wc;

	for_each(type, types) {
		struct pair pair = pair_open(device, (struct shape) { .type = *type });

		for (int notify = 0; notify <= 1; notify++) {
			step("type %d, notify %d", *type, notify);
			drain(pair.a, notify);
			if (notify)
				expect_event(device->context, IBV_EVENT_SQ_DRAINED, pair.a->qp);
			send_and_check(pair.b, pair.a, 100);
			post_recv(pair.b, 0, 200, 1);
			post_send(pair.a, IBV_WR_SEND, 0, 100, 2);
			check(!poll_within(pair.b->cq, &wc, QUIET_MS));
			expect_state(pair.a->qp, IBV_QPS_SQD);
			expect_no_event(device->context, 0);
			endpoint_move(pair.a, IBV_QPS_RTS, 0);
			expect_success(pair.a->cq, 2);
			expect_success(pair.b->cq, 1);
		}
		pair_close(pair);
	}
}

/* A send that has begun keeps the QP draining until its receiver is ready. */
static void draining_queue(void)
{
	struct pair pair = pair_open(device, (struct shape) {});

	post_send(pair.a, IBV_WR_RDMA_WRITE, 0, 8, 1);
	post_send(pair.a, IBV_WR_SEND, 0, 100, 2);
	expect_success(pair.a->cq, 1);
	expect_no_event(device->context, QUIET_MS);
	drain(pair.a, true);
	expect_no_event(device->context, QUIET_MS);
	check(query_qp(pair.a->qp).sq_draining);
	post_recv(pair.b, 0, 100, 3);
	expect_event(device->context, IBV_EVENT_SQ_DRAINED, pair.a->qp);
	expect_success(pair.a->cq, 2);
	check(!query_qp(pair.a->qp).sq_draining);
	pair_close(pair);
}

/* What is set in SQD must take effect, and not only read back. */
static void changes_while_drained(void)
{
	struct pair pair = pair_open(device, (struct shape) {});
	struct endpoint *ends[] = { pair.a, pair.b };

	pair.a->attr.max_rd_atomic = 0;
	pair.b->attr.max_dest_rd_atomic = 0;
	pair_restart(pair);
	send_and_check(pair.a, pair.b, 100);
	for_each(end, ends) {
		struct ibv_qp_attr *attr = &(*end)->attr;

		drain(*end, true);
		expect_event(device->context, IBV_EVENT_SQ_DRAINED, (*end)->qp);
		attr->port_num = last_port(device) + 1 - attr->port_num;
		attr->ah_attr.port_num = attr->port_num;
		attr->ah_attr.dlid = (*end)->self.lid;
		attr->max_rd_atomic = 2;
		attr->max_dest_rd_atomic = 2;
		attr->rnr_retry = 0;
		endpoint_move(*end, IBV_QPS_SQD, IBV_QP_AV | IBV_QP_PORT | IBV_QP_RNR_RETRY |
			      IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC);
		endpoint_move(*end, IBV_QPS_RTS, 0);
	}
	send_and_check(pair.a, pair.b, 100);
	post_send(pair.a, IBV_WR_RDMA_READ, 0, 100, 1);
	expect_success(pair.a->cq, 1);
	post_send(pair.a, IBV_WR_SEND, 0, 100, 2);
	expect_status(pair.a->cq, 2, IBV_WC_RNR_RETRY_EXC_ERR);
	pair_close(pair);
}

static void recover_from_send_error(struct pair pair, bool query)
{
	struct request bad = request_of(pair.a, IBV_WR_SEND, 0, 100, 1);

	bad.sge.lkey ^= 1 << 31;
	post_request(pair.a, bad);
	expect_status(pair.a->cq, 1, IBV_WC_LOC_PROT_ERR);
	post_send(pair.a, IBV_WR_SEND, 0, 100, 2);
	expect_status(pair.a->cq, 2, IBV_WC_WR_FLUSH_ERR);
	send_and_check(pair.b, pair.a, 100);

	/* The driver learns of the state from a query, or else from the caller. */
	if (query)
		expect_state(pair.a->qp, IBV_QPS_SQE);
	pair.a->attr.cur_qp_state = IBV_QPS_SQE;
	endpoint_move(pair.a, IBV_QPS_RTS, query ? 0 : IBV_QP_CUR_STATE);
	expect_state(pair.a->qp, IBV_QPS_RTS);
	send_and_check(pair.a, pair.b, 100);
}

static void send_queue_error(void)
{
	for (enum ibv_qp_type type = IBV_QPT_UC; type <= IBV_QPT_UD; type++) {
		struct pair pair = pair_open(device, (struct shape) { .type = type });

		for (int query = 0; query <= 1; query++) {
			step("type %d, query %d", type, query);
			recover_from_send_error(pair, query);
		}
		pair_close(pair);
	}
}

static void migration_on_request(void)
{
	struct pair pair = pair_open(device, (struct shape) {});
	struct endpoint *ends[] = { pair.a, pair.b };

	for_each(end, ends) {
		(*end)->attr.alt_ah_attr.static_rate = IBV_RATE_10_GBPS;
		load_alternate_path(*end);
	}
	send_and_check(pair.a, pair.b, 100);
	send_and_check(pair.b, pair.a, 100);
	for_each(end, ends)
		check_equal(query_qp((*end)->qp).path_mig_state, IBV_MIG_ARMED);

	pair.a->attr.path_mig_state = IBV_MIG_MIGRATED;
	endpoint_move(pair.a, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE);
	expect_event(device->context, IBV_EVENT_PATH_MIG, pair.a->qp);
	send_and_check(pair.a, pair.b, 5000);
	expect_event(device->context, IBV_EVENT_PATH_MIG, pair.b->qp);
	for_each(end, ends) {
		struct ibv_qp_attr expected = (*end)->attr;

		expected.ah_attr = expected.alt_ah_attr;
		expected.port_num = expected.alt_port_num;
		expected.path_mig_state = IBV_MIG_MIGRATED;
		check_fields((*end)->qp, &expected, IBV_QP_AV | IBV_QP_PORT | IBV_QP_PATH_MIG_STATE);
	}
	pair_close(pair);
}

static void expect_flushed(struct ibv_cq *cq, uint64_t first, int count)
{
	for (int i = 0; i < count; i++)
		expect_status(cq, first + i, IBV_WC_WR_FLUSH_ERR);
	expect_empty(cq);
}

/* Once each and in order, whether posted before or after the error. */
static void flush_on_error(void)
{
	enum { DEPTH = 300 };

	for_each(type, types) {
		struct pair pair = pair_open(device, (struct shape) { .type = *type,
								      .depth = DEPTH });

		step("type %d", *type);
		send_and_check(pair.a, pair.b, 100);
		drain(pair.a, false);
		for (int lap = 0; lap < 2; lap++) {
			for (int i = 0; i < DEPTH; i++) {
				struct request send = request_of(pair.a, IBV_WR_SEND, 0, 8, i);

				send.wr.send_flags = i % 3 ? 0 : IBV_SEND_SIGNALED;
				post_request(pair.a, send);
				post_recv(pair.b, 0, 100, i);
			}
			endpoint_move(pair.a, IBV_QPS_ERR, 0);
			endpoint_move(pair.b, IBV_QPS_ERR, 0);
			expect_flushed(pair.a->cq, 0, DEPTH);
			expect_flushed(pair.b->cq, 0, DEPTH);
		}
		pair_restart(pair);
		send_and_check(pair.a, pair.b, 100);
		pair_close(pair);
	}
}

/* The card must have finished with a QP when the verb returns, or one would stay. */
static void completions_go_with_their_qp(void)
{
	struct ibv_cq *cq = must_get(ibv_create_cq(device->context, 100, NULL, NULL, 0));
	struct pair kept = pair_open(device, (struct shape) { .cq = cq });

	for (int round = 0; round < 20; round++) {
		struct pair gone = pair_open(device, (struct shape) { .cq = cq });

		step("round %d", round);
		for (int i = 0; i < 30; i++) {
			post_send(gone.a, IBV_WR_RDMA_WRITE, 0, 1000 * round, 1000 + i);
			post_send(kept.a, IBV_WR_RDMA_WRITE, 0, 8, i);
		}
		if (round % 2)
			endpoint_move(gone.a, IBV_QPS_RESET, 0);
		else
			pair_close(gone);
		for (int i = 0; i < 30; i++)
			expect_success(cq, i);
		expect_empty(cq);
	}
}

static const struct test_case cases[] = {
	CASE(attributes_read_back),
	CASE(creation_reads_back),
	CASE(static_rates),
	CASE(values_out_of_range),
	CASE(values_that_do_not_fit),
	CASE(wrong_masks),
	CASE(drained_queue),
	CASE(draining_queue),
	CASE(changes_while_drained),
	CASE(send_queue_error),
	CASE(migration_on_request),
	CASE(flush_on_error),
	CASE(completions_go_with_their_qp),
};

int main(int argc, char **argv)
{
	device = device_open();
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
