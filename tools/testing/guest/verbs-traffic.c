// SPDX-License-Identifier: GPL-2.0
/*
 * Every operation and flag, with every byte checked. Both nodes run the same
 * case: each requests through its QP a, and responds through its QP b.
 */
#include <endian.h>
#include <stdlib.h>

#include "endpoint.h"

#define UNTOUCHED	0xee
#define GUARD		64
#define END_ID		9999
#define MAX_BATCH	60
#define MIB		(1 << 20)

static struct device *device;

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
	IBV_WR_RDMA_READ,
};

/* Requests of one kind, each with a place of its own in both buffers */
struct batch {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	int count;
	size_t lengths[MAX_BATCH];
};

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool supports(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	return type == IBV_QPT_UD ? is_send(opcode) :
				    type == IBV_QPT_RC || opcode != IBV_WR_RDMA_READ;
}

static size_t header_of(const struct endpoint *end)
{
	return end->shape.type == IBV_QPT_UD ? GRH_SIZE : 0;
}

/* The places come to have every alignment. */
static size_t offset_of(const struct batch *batch, int index)
{
	size_t offset = GUARD;

	for (int i = 0; i < index; i++)
		offset += batch->lengths[i] + GRH_SIZE + GUARD + 1;
	return offset;
}

static uint32_t seed_of(const struct address *source, const struct batch *batch, int index)
{
	return (source->qpn << 16) + (source->lid << 12) + (batch->opcode << 8) + index;
}

static void start_batch(struct pair pair, const struct batch *batch)
{
	bool read = batch->opcode == IBV_WR_RDMA_READ;
	struct endpoint *source = read ? pair.b : pair.a, *sink = read ? pair.a : pair.b;

	check(offset_of(batch, batch->count) <= sink->shape.size);
	memset(sink->buffer, UNTOUCHED, offset_of(batch, batch->count));
	for (int i = 0; i < batch->count; i++) {
		size_t offset = offset_of(batch, i), length = batch->lengths[i];

		fill_pattern(source->buffer + offset, length, seed_of(&source->self, batch, i));
		if (is_send(batch->opcode))
			post_recv(pair.b, offset, header_of(pair.b) + length + GUARD, i);
		else if (has_immediate(batch->opcode))
			post_recv(pair.b, 0, 0, i);
	}
	post_recv(pair.b, 0, GRH_SIZE, END_ID);
	peer_meet();

	for (int i = 0; i < batch->count; i++) {
		struct request request = request_of(pair.a, batch->opcode, offset_of(batch, i),
						    batch->lengths[i], i);

		request.wr.send_flags |= batch->flags;
		request.wr.imm_data = htobe32(seed_of(&pair.a->self, batch, i));
		if (batch->flags & IBV_SEND_INLINE)
			request.sge.lkey = 0;
		post_request(pair.a, request);
		/* Inline data is taken when it is posted. */
		if (batch->flags & IBV_SEND_INLINE)
			memset(pair.a->buffer + offset_of(batch, i), 0, batch->lengths[i]);
	}
	post_send(pair.a, IBV_WR_SEND, 0, 0, END_ID);
}

static void check_requester(struct endpoint *end, const struct batch *batch, int index)
{
	struct ibv_wc wc = expect_success(end->cq, index);

	check_equal(wc.qp_num, end->qp->qp_num);
	if (batch->opcode == IBV_WR_RDMA_READ) {
		check_equal(wc.opcode, IBV_WC_RDMA_READ);
		check_equal(wc.byte_len, batch->lengths[index]);
	} else {
		check_equal(wc.opcode, is_send(batch->opcode) ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	}
}

static void check_responder(struct endpoint *end, const struct batch *batch, int index)
{
	struct ibv_wc wc = expect_success(end->cq, index);

	check_equal(wc.qp_num, end->qp->qp_num);
	check_equal(wc.opcode, is_send(batch->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	check_equal(wc.byte_len, header_of(end) + batch->lengths[index]);
	check_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(batch->opcode));
	if (has_immediate(batch->opcode))
		check_equal(be32toh(wc.imm_data), seed_of(&end->peer, batch, index));
	if (end->shape.type == IBV_QPT_UD) {
		check_equal(wc.src_qp, end->peer.qpn);
		check_equal(wc.slid, end->peer.lid);
	}
}

static void finish_batch(struct pair pair, const struct batch *batch)
{
	struct endpoint *sink = batch->opcode == IBV_WR_RDMA_READ ? pair.a : pair.b;

	for (int i = 0; i < batch->count; i++) {
		step("type %d, MTU code %d, opcode %d, flags %#x, %zu bytes", pair.a->shape.type,
		     pair.a->attr.path_mtu, batch->opcode, batch->flags, batch->lengths[i]);
		check_requester(pair.a, batch, i);
		if (is_send(batch->opcode) || has_immediate(batch->opcode))
			check_responder(pair.b, batch, i);
	}
	expect_success(pair.a->cq, END_ID);
	expect_success(pair.b->cq, END_ID);

	for (int i = 0; i < batch->count; i++) {
		uint8_t *data = sink->buffer + offset_of(batch, i) + header_of(sink);

		step("type %d, MTU code %d, opcode %d, flags %#x, %zu bytes", pair.a->shape.type,
		     pair.a->attr.path_mtu, batch->opcode, batch->flags, batch->lengths[i]);
		check_pattern(data, batch->lengths[i], seed_of(&sink->peer, batch, i));
		check_bytes(data + batch->lengths[i], GUARD, UNTOUCHED);
	}
	peer_meet();
}

static void run_each_opcode(struct pair pair, struct batch batch)
{
	for_each(opcode, opcodes) {
		if (!supports(pair.a->shape.type, *opcode) ||
		    (*opcode == IBV_WR_RDMA_READ && (batch.flags & IBV_SEND_INLINE)))
			continue;
		batch.opcode = *opcode;
		start_batch(pair, &batch);
		finish_batch(pair, &batch);
	}
}

static void run_at_each_mtu(enum ibv_qp_type type)
{
	struct pair pair = peer_pair_open(device, (struct shape) { .type = type, .size = MIB });

	for (enum ibv_mtu code = IBV_MTU_256; code <= IBV_MTU_2048; code++) {
		size_t mtu = 128 << code;

		pair.a->attr.path_mtu = code;
		pair.b->attr.path_mtu = code;
		peer_pair_restart(pair);
		run_each_opcode(pair, (struct batch) { .count = 12, .lengths = {
			0, 1, 2, 3, 4, mtu - 1, mtu, mtu + 1, 2 * mtu, 3 * mtu - 2, 4097, 33333 } });
	}
	pair_close(pair);
}

static void rc(void)
{
	run_at_each_mtu(IBV_QPT_RC);
}

static void uc(void)
{
	run_at_each_mtu(IBV_QPT_UC);
}

static void ud(void)
{
	struct pair pair = peer_pair_open(device, (struct shape) { .type = IBV_QPT_UD });

	run_each_opcode(pair, (struct batch) { .count = 9, .lengths = {
		0, 1, 2, 3, 4, 255, 1025, 2047, 2048 } });
	pair_close(pair);
}

static void inline_data(void)
{
	/* The second nearly fills the card's largest WQE. */
	int sizes[] = { 28, 16 * (device->limits.max_sge - 3) };

	for_each(type, types) {
		for_each(wanted, sizes) {
			struct shape shape = { .type = *type, .max_inline = *wanted };
			struct pair pair = peer_pair_open(device, shape);
			struct batch batch = { .flags = IBV_SEND_INLINE };
			size_t limit = pair.a->cap.max_inline_data;
			struct request too_long = request_of(pair.a, IBV_WR_SEND, 0, limit + 1, 0);

			check(limit >= (size_t)*wanted);
			while (batch.count < 40) {
				batch.lengths[batch.count] = batch.count < 20 ?
					(size_t)batch.count : limit + batch.count - 39;
				batch.count++;
			}
			run_each_opcode(pair, batch);
			/* The provider checks against what the kernel reported. */
			too_long.wr.send_flags |= IBV_SEND_INLINE;
			check(try_request(pair.a, too_long));
			pair_close(pair);
		}
	}
}

/* Cut the first bytes of a buffer into pieces, and list them from last to first. */
static void cut_backwards(struct endpoint *end, struct ibv_sge *list, int count, size_t piece)
{
	for (int i = 0; i < count; i++)
		list[i] = sge_of(end, (count - 1 - i) * (piece + 1), piece);
}

static void copy_list(struct ibv_sge *list, int count, uint8_t *flat, bool to_list)
{
	for (int i = 0; i < count; flat += list[i++].length) {
		void *piece = (void *)(uintptr_t)list[i].addr;

		memcpy(to_list ? piece : flat, to_list ? flat : piece, list[i].length);
	}
}

static void longest_lists(void)
{
	enum { PIECE = 31, MOST = 64 };
	uint8_t flat[MOST * (PIECE + 2)];
	struct ibv_sge gather[MOST], scatter[MOST];
	int sges = device->limits.max_sge;
	size_t length = sges * PIECE;

	check(sges <= MOST);
	for_each(type, types) {
		struct pair pair = peer_pair_open(device, (struct shape) { .type = *type,
									   .sges = sges });
		struct ibv_recv_wr receive = { .sg_list = scatter, .num_sge = sges }, *bad;
		struct request request = request_of(pair.a, IBV_WR_SEND, 0, 0, 1);

		step("type %d", *type);
		cut_backwards(pair.a, gather, sges, PIECE);
		cut_backwards(pair.b, scatter, sges, PIECE + 2);
		fill_pattern(flat, length, pair.a->self.lid);
		copy_list(gather, sges, flat, true);
		must(ibv_post_recv(pair.b->qp, &receive, &bad));
		peer_meet();
		request.wr.sg_list = gather;
		request.wr.num_sge = sges;
		post_request(pair.a, request);
		expect_success(pair.a->cq, 1);
		check_equal(expect_success(pair.b->cq, 0).byte_len, header_of(pair.b) + length);
		copy_list(scatter, sges, flat, false);
		check_pattern(flat + header_of(pair.b), length, pair.b->peer.lid);

		if (*type == IBV_QPT_RC) {
			fill_pattern(pair.b->buffer, length, 7);
			peer_meet();
			request.wr.opcode = IBV_WR_RDMA_READ;
			post_request(pair.a, request);
			expect_success(pair.a->cq, 1);
			copy_list(gather, sges, flat, false);
			check_pattern(flat, length, 7);
		}
		peer_meet();
		pair_close(pair);
	}
}

static uint64_t atomic(struct endpoint *end, enum ibv_wr_opcode opcode, uint64_t compare_add,
		       uint64_t swap)
{
	struct request request = request_of(end, opcode, 8, 8, compare_add);
	struct ibv_wc wc;

	request.wr.wr.atomic.compare_add = compare_add;
	request.wr.wr.atomic.swap = swap;
	post_request(end, request);
	wc = expect_success(end->cq, compare_add);
	check_equal(wc.byte_len, 8);
	check_equal(wc.opcode,
		    opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD);
	return ((uint64_t *)end->buffer)[1];
}

/* Operands are in the host's byte order, so carries must cross every byte. */
static void atomics(void)
{
	const uint64_t first = 0x01020304ffffffff, second = 0xfffffffffffffffe;
	struct pair pair = peer_pair_open(device, (struct shape) {});
	uint64_t *words = (uint64_t *)pair.b->buffer;

	words[1] = first;
	peer_meet();
	check_equal(atomic(pair.a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0), first);
	check_equal(atomic(pair.a, IBV_WR_ATOMIC_CMP_AND_SWP, first, 5), first + 1);
	check_equal(atomic(pair.a, IBV_WR_ATOMIC_CMP_AND_SWP, first + 1, second), first + 1);
	check_equal(atomic(pair.a, IBV_WR_ATOMIC_FETCH_AND_ADD, 0x102, 0), second);
	peer_meet();
	check_equal(words[0], 0);
	check_equal(words[1], 0x100);
	check_equal(words[2], 0);
	pair_close(pair);
}

/* Without the fence, the send would take its data before the read has brought it. */
static void fence(void)
{
	enum { SIZE = 256 << 10, TAIL = 1000 };
	struct pair pair = peer_pair_open(device, (struct shape) { .size = SIZE + TAIL });

	for (int round = 0; round < 4; round++) {
		struct request read = request_of(pair.a, IBV_WR_RDMA_READ, 0, SIZE, 1);
		struct request send = request_of(pair.a, IBV_WR_SEND, SIZE - TAIL, TAIL, 2);

		step("round %d", round);
		fill_pattern(pair.b->buffer + SIZE - TAIL, TAIL, round);
		post_recv(pair.b, SIZE, TAIL, 3);
		peer_meet();
		send.wr.send_flags |= IBV_SEND_FENCE;
		send.wr.sg_list = &send.sge;
		/* In a list the flag is in a link, and otherwise in the doorbell. */
		read.wr.next = round % 2 ? &send.wr : NULL;
		post_request(pair.a, read);
		if (!read.wr.next)
			post_request(pair.a, send);
		expect_success(pair.a->cq, 1);
		expect_success(pair.a->cq, 2);
		expect_success(pair.b->cq, 3);
		check_pattern(pair.b->buffer + SIZE, TAIL, round);
		peer_meet();
	}
	pair_close(pair);
}

static void send_unsignalled(enum ibv_qp_type type, bool signal_all)
{
	enum { DEPTH = 7, LAPS = 5 };
	struct pair pair = peer_pair_open(device, (struct shape) {
		.type = type, .depth = DEPTH, .signal_all = signal_all });

	step("type %d, signal_all %d", type, signal_all);
	for (int lap = 0; lap < LAPS; lap++) {
		for (int i = 0; i < DEPTH; i++)
			post_recv(pair.b, 0, 100, i);
		peer_meet();
		for (int i = 0; i < DEPTH; i++) {
			struct request request = request_of(pair.a, IBV_WR_SEND, 0, i, i);

			request.wr.send_flags = i == DEPTH - 1 ? IBV_SEND_SIGNALED : 0;
			post_request(pair.a, request);
		}
		for (int i = 0; i < DEPTH; i++) {
			check_equal(expect_success(pair.b->cq, i).byte_len, header_of(pair.b) + i);
			if (signal_all || i == DEPTH - 1)
				expect_success(pair.a->cq, i);
		}
		expect_empty(pair.a->cq);
	}
	peer_meet();
	pair_close(pair);
}

static void unsignalled(void)
{
	for_each(type, types) {
		send_unsignalled(*type, false);
		send_unsignalled(*type, true);
	}
}

static void send_one(struct pair pair, enum ibv_wr_opcode opcode, unsigned int flags)
{
	struct request request = request_of(pair.a, opcode, 0, 10, 1);

	post_recv(pair.b, 0, 100, 2);
	peer_meet();
	request.wr.send_flags |= flags;
	post_request(pair.a, request);
	expect_success(pair.a->cq, 1);
	expect_success(pair.b->cq, 2);
}

static void solicited(void)
{
	struct ibv_comp_channel *channel = must_get(ibv_create_comp_channel(device->context));
	struct ibv_cq *cq = must_get(ibv_create_cq(device->context, 8, NULL, channel, 0)), *woken;

	for_each(type, types) {
		struct pair pair = { endpoint_open(device, (struct shape) { .type = *type }),
				     endpoint_open(device, (struct shape) { .type = *type,
									    .cq = cq }) };

		peer_pair_connect(pair);
		for_each(opcode, opcodes) {
			if (!supports(*type, *opcode) ||
			    !(is_send(*opcode) || has_immediate(*opcode)))
				continue;
			step("type %d, opcode %d", *type, *opcode);
			must(ibv_req_notify_cq(cq, 1));
			send_one(pair, *opcode, 0);
			check(!notice_within(channel, &woken, QUIET_MS));
			send_one(pair, *opcode, IBV_SEND_SOLICITED);
			check(notice_within(channel, &woken, PATIENCE_MS));
		}
		peer_meet();
		pair_close(pair);
	}
}

static void add_global_route(struct endpoint *end, const union ibv_gid *gid)
{
	end->attr.ah_attr.is_global = 1;
	end->attr.ah_attr.sl = 5;
	end->attr.ah_attr.grh = (struct ibv_global_route) {
		.dgid = *gid, .flow_label = 0xabcde, .traffic_class = 0x5a, .hop_limit = 33 };
	endpoint_aim(end, &end->peer);
}

static void global_routes(void)
{
	for (int port = 1; port <= last_port(device); port++) {
		union ibv_gid mine, theirs;

		must(ibv_query_gid(device->context, port, 0, &mine));
		peer_swap(&mine, &theirs, sizeof(mine));
		for_each(type, types) {
			struct pair pair = peer_pair_open(device, (struct shape) { .type = *type,
										   .port = port });
			struct ibv_grh *grh = (struct ibv_grh *)(pair.b->buffer + GUARD);

			add_global_route(pair.a, &theirs);
			add_global_route(pair.b, &theirs);
			peer_pair_restart(pair);
			run_each_opcode(pair, (struct batch) { .count = 2, .lengths = { 5, 2048 } });
			if (*type == IBV_QPT_UD) {
				check_equal(be32toh(grh->version_tclass_flow), 0x65aabcde);
				check_equal(grh->hop_limit, 33);
				check(!memcmp(&grh->sgid, &theirs, sizeof(theirs)));
				check(!memcmp(&grh->dgid, &mine, sizeof(mine)));
			}
			pair_close(pair);
		}
	}
}

/* A retransmitted atomic must be answered again, and not carried out again. */
static void count_by_atomics(struct pair pair)
{
	uint64_t *results = (uint64_t *)pair.a->buffer, *counter = (uint64_t *)pair.b->buffer;

	*counter = 0;
	peer_meet();
	for (int i = 0; i < MAX_BATCH; i++) {
		struct request request = request_of(pair.a, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8, i);

		request.sge.addr += 8 * i;
		request.wr.wr.atomic.compare_add = 1;
		post_request(pair.a, request);
	}
	for (int i = 0; i < MAX_BATCH; i++) {
		expect_success(pair.a->cq, i);
		check_equal(results[i], i);
	}
	peer_meet();
	check_equal(*counter, MAX_BATCH);
}

/* Soon enough to keep a test short, and late enough for a peer on a busy host. */
static struct pair open_with_short_timeout(size_t size)
{
	struct pair pair = peer_pair_open(device, (struct shape) { .size = size });

	pair.a->attr.timeout = 16;
	pair.b->attr.timeout = 16;
	peer_pair_restart(pair);
	return pair;
}

/* Takes the number of rounds. */
static void lossy_cable(void)
{
	struct pair pair = open_with_short_timeout(MIB);
	struct batch batch = { .count = 30 };

	for (int i = 0; i < batch.count; i++)
		batch.lengths[i] = i * 397;
	peer_pause("lose");
	for (int round = 0; round < number_argument(0); round++) {
		run_each_opcode(pair, batch);
		count_by_atomics(pair);
	}
	pair_close(pair);
}

static void expect_migration(struct pair pair)
{
	bool a_moved = false, b_moved = false;
	struct ibv_async_event event;

	while (!a_moved || !b_moved) {
		check(event_within(device->context, &event, PATIENCE_MS));
		if (event.event_type == IBV_EVENT_PORT_ERR)
			continue;
		check_equal(event.event_type, IBV_EVENT_PATH_MIG);
		a_moved |= event.element.qp == pair.a->qp;
		b_moved |= event.element.qp == pair.b->qp;
	}
	for (int i = 0; i < 2; i++) {
		struct endpoint *end = i ? pair.b : pair.a;
		struct ibv_qp_attr attr = query_qp(end->qp);

		check_equal(attr.qp_state, IBV_QPS_RTS);
		check_equal(attr.path_mig_state, IBV_MIG_MIGRATED);
		check_equal(attr.port_num, 2);
		check_equal(attr.ah_attr.dlid, end->peer.lids[1]);
	}
}

/* The first cable is pulled with 8 MiB posted each way. */
static void pulled_cable(void)
{
	struct batch small = { .count = 1, .lengths = { 3000 } };
	struct batch large = { .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .count = 32 };
	struct pair pair = open_with_short_timeout(9 * MIB);

	load_alternate_path(pair.a);
	load_alternate_path(pair.b);
	run_each_opcode(pair, small);
	check_equal(query_qp(pair.a->qp).path_mig_state, IBV_MIG_ARMED);
	check_equal(query_qp(pair.b->qp).path_mig_state, IBV_MIG_ARMED);

	for (int i = 0; i < large.count; i++)
		large.lengths[i] = MIB / 4;
	start_batch(pair, &large);
	peer_pause("pull");
	finish_batch(pair, &large);
	run_each_opcode(pair, small);
	count_by_atomics(pair);
	expect_migration(pair);
	peer_meet();
	pair_close(pair);
}

static const struct test_case cases[] = {
	CASE(rc),
	CASE(uc),
	CASE(ud),
	CASE(inline_data),
	CASE(longest_lists),
	CASE(atomics),
	CASE(fence),
	CASE(unsignalled),
	CASE(solicited),
	CASE(global_routes),
	CASE(lossy_cable),
	CASE(pulled_cable),
};

int main(int argc, char **argv)
{
	device = device_open();
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
