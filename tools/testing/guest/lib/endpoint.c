// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "endpoint.h"

#define PSN_MASK	0xffffff
#define POLLS_PER_NAP	20
#define NAP_US		200

struct device *device_open(void)
{
	struct ibv_device **list = must_get(ibv_get_device_list(NULL)), **found = list;
	struct device *device = must_get(calloc(1, sizeof(*device)));
	const char *name = getenv("RDMA_DEVICE");

	while (*found && name && strcmp(ibv_get_device_name(*found), name))
		found++;
	if (!*found)
		fail("found no RDMA device %s", name ?: "at all");
	device->context = must_get(ibv_open_device(*found));
	ibv_free_device_list(list);
	device->pd = must_get(ibv_alloc_pd(device->context));
	must(ibv_query_device(device->context, &device->limits));
	return device;
}

void device_close(struct device *device)
{
	must(ibv_dealloc_pd(device->pd));
	must(ibv_close_device(device->context));
	free(device);
}

struct ibv_port_attr port_of(struct device *device, int port)
{
	struct ibv_port_attr attr;

	must(ibv_query_port(device->context, port, &attr));
	return attr;
}

int last_port(struct device *device)
{
	return device->limits.phys_port_cnt;
}

uint32_t ring_slots(struct device *device, uint32_t needed)
{
	uint32_t part = device->limits.vendor_part_id, slots = 1;

	if (part == 0x5a44 || part == 0x6278)
		return needed;
	while (slots < needed)
		slots *= 2;
	return slots;
}

static void create_qp(struct endpoint *end)
{
	const struct shape *shape = &end->shape;
	struct ibv_qp_init_attr init = {
		.qp_context = end,
		.qp_type = shape->type,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = shape->srq,
		.sq_sig_all = shape->signal_all,
		.cap = {
			.max_send_wr = shape->depth,
			.max_recv_wr = shape->srq ? 0 : shape->depth,
			.max_send_sge = shape->sges,
			.max_recv_sge = shape->srq ? 0 : shape->sges,
			.max_inline_data = shape->max_inline,
		},
	};

	end->qp = must_get(ibv_create_qp(end->device->pd, &init));
	end->cap = init.cap;
}

static void set_defaults(struct endpoint *end)
{
	struct address *self = &end->self;

	self->buffer = (uintptr_t)end->buffer;
	self->rkey = end->mr->rkey;
	self->qpn = end->qp->qp_num;
	/* Just below the wrap, so that every longer run crosses it. */
	self->psn = PSN_MASK - self->qpn % 61;
	self->lids[0] = port_of(end->device, 1).lid;
	self->lids[1] = port_of(end->device, last_port(end->device)).lid;
	self->lid = self->lids[end->shape.port - 1];
	end->attr = (struct ibv_qp_attr) {
		.port_num = end->shape.port,
		.ah_attr.port_num = end->shape.port,
		.qkey = QKEY,
		.qp_access_flags = ALL_REMOTE_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.sq_psn = self->psn,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,	/* 0.64 ms */
		.timeout = 19,		/* 2 s: the peer's machine may be slow */
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

struct endpoint *endpoint_open(struct device *device, struct shape shape)
{
	struct endpoint *end = must_get(calloc(1, sizeof(*end)));

	shape.type = shape.type ?: IBV_QPT_RC;
	shape.port = shape.port ?: 1;
	shape.size = shape.size ?: 64 << 10;
	shape.depth = shape.depth ?: 64;
	shape.sges = shape.sges ?: 1;
	end->device = device;
	end->shape = shape;
	end->buffer = mmap(NULL, shape.size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(end->buffer != MAP_FAILED);
	end->mr = must_get(ibv_reg_mr(device->pd, end->buffer, shape.size, ALL_ACCESS));
	end->cq = shape.cq ?: must_get(ibv_create_cq(device->context, 2 * shape.depth, end,
						     NULL, 0));
	create_qp(end);
	set_defaults(end);
	return end;
}

void endpoint_close(struct endpoint *end)
{
	must(ibv_destroy_qp(end->qp));
	if (end->ah)
		must(ibv_destroy_ah(end->ah));
	if (!end->shape.cq)
		must(ibv_destroy_cq(end->cq));
	must(ibv_dereg_mr(end->mr));
	must(munmap(end->buffer, end->shape.size));
	free(end);
}

void endpoint_aim(struct endpoint *end, const struct address *peer)
{
	end->peer = *peer;
	end->attr.dest_qp_num = peer->qpn;
	end->attr.rq_psn = peer->psn;
	end->attr.ah_attr.dlid = peer->lid;
	if (end->shape.type != IBV_QPT_UD)
		return;
	if (end->ah)
		must(ibv_destroy_ah(end->ah));
	end->ah = must_get(ibv_create_ah(end->device->pd, &end->attr.ah_attr));
}

int required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	int responder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	int requester = IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			IBV_QP_RNR_RETRY;
	bool datagram = type == IBV_QPT_UD, reliable = type == IBV_QPT_RC;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	case IBV_QPS_RTR:
		return (datagram ? 0 : path) | (reliable ? responder : 0);
	case IBV_QPS_RTS:
		return IBV_QP_SQ_PSN | (reliable ? requester : 0);
	default:
		return 0;
	}
}

void endpoint_move(struct endpoint *end, enum ibv_qp_state state, int optional_mask)
{
	int mask = IBV_QP_STATE | optional_mask;

	if (state == end->qp->state + 1)
		mask |= required_mask(end->shape.type, state);
	end->attr.qp_state = state;
	if (ibv_modify_qp(end->qp, &end->attr, mask))
		fail("QP %#x from state %d to %d with mask %#x: %s", end->qp->qp_num,
		     end->qp->state, state, mask, strerror(errno));
}

void endpoint_start(struct endpoint *end)
{
	if (end->qp->state != IBV_QPS_RESET)
		endpoint_move(end, IBV_QPS_RESET, 0);
	endpoint_move(end, IBV_QPS_INIT, 0);
	endpoint_move(end, IBV_QPS_RTR, 0);
	endpoint_move(end, IBV_QPS_RTS, 0);
}

struct ibv_qp_attr query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(ibv_query_qp(qp, &attr, 2 * IBV_QP_DEST_QPN - 1, &init));
	return attr;
}

struct pair pair_open(struct device *device, struct shape shape)
{
	struct pair pair;

	pair.a = endpoint_open(device, shape);
	shape.port = shape.port ?: last_port(device);
	pair.b = endpoint_open(device, shape);
	endpoint_aim(pair.a, &pair.b->self);
	endpoint_aim(pair.b, &pair.a->self);
	pair_restart(pair);
	return pair;
}

void pair_restart(struct pair pair)
{
	endpoint_start(pair.a);
	endpoint_start(pair.b);
}

void pair_close(struct pair pair)
{
	endpoint_close(pair.a);
	endpoint_close(pair.b);
}

void load_alternate_path(struct endpoint *end)
{
	struct ibv_qp_attr *attr = &end->attr;
	int peer_port = end->peer.lid == end->peer.lids[0] ? 2 : 1;

	attr->alt_port_num = last_port(end->device) + 1 - end->shape.port;
	attr->alt_timeout = attr->timeout;
	attr->alt_ah_attr.port_num = attr->alt_port_num;
	attr->alt_ah_attr.dlid = end->peer.lids[peer_port - 1];
	attr->path_mig_state = IBV_MIG_REARM;
	endpoint_move(end, IBV_QPS_RTS, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE);
}

struct ibv_sge sge_of(struct endpoint *end, size_t offset, size_t length)
{
	return (struct ibv_sge) { (uintptr_t)end->buffer + offset, length, end->mr->lkey };
}

struct request request_of(struct endpoint *end, enum ibv_wr_opcode opcode, size_t offset,
			  size_t length, uint64_t id)
{
	struct ibv_send_wr wr = {
		.wr_id = id,
		.opcode = opcode,
		/* To the card, a gather entry of length 0 means 2 GiB. */
		.num_sge = length > 0,
		.send_flags = IBV_SEND_SIGNALED,
	};

	if (end->shape.type == IBV_QPT_UD) {
		wr.wr.ud.ah = end->ah;
		wr.wr.ud.remote_qpn = end->peer.qpn;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = end->peer.buffer + offset;
		wr.wr.atomic.rkey = end->peer.rkey;
	} else {
		wr.wr.rdma.remote_addr = end->peer.buffer + offset;
		wr.wr.rdma.rkey = end->peer.rkey;
	}
	return (struct request) { wr, sge_of(end, offset, length) };
}

int try_request(struct endpoint *end, struct request request)
{
	struct ibv_send_wr *bad;

	request.wr.sg_list = request.wr.sg_list ?: &request.sge;
	/* libmthca's posting functions have no errno, only -1. */
	return ibv_post_send(end->qp, &request.wr, &bad) ? EINVAL : 0;
}

int try_recv(struct endpoint *end, size_t offset, size_t length, uint64_t id)
{
	struct ibv_sge sge = sge_of(end, offset, length);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = length > 0 }, *bad;

	if (end->shape.srq)
		return ibv_post_srq_recv(end->shape.srq, &wr, &bad) ? EINVAL : 0;
	return ibv_post_recv(end->qp, &wr, &bad) ? EINVAL : 0;
}

void send_and_check(struct endpoint *from, struct endpoint *to, size_t length)
{
	static __thread uint64_t serial;
	size_t header = to->shape.type == IBV_QPT_UD ? GRH_SIZE : 0;
	uint64_t id = ++serial;
	struct ibv_wc wc;

	fill_pattern(from->buffer, length, id);
	post_recv(to, 0, header + length, id);
	post_send(from, IBV_WR_SEND, 0, length, id);
	/* On a shared CQ, the two may come in either order. */
	wc = expect_success(from->cq, id);
	if (wc.opcode == IBV_WC_SEND)
		wc = expect_success(to->cq, id);
	else
		check_equal(expect_success(to->cq, id).opcode, IBV_WC_SEND);
	check_equal(wc.opcode, IBV_WC_RECV);
	check_equal(wc.qp_num, to->qp->qp_num);
	check_equal(wc.byte_len, header + length);
	check_pattern(to->buffer + header, length, id);
}

bool poll_within(struct ibv_cq *cq, struct ibv_wc *wc, int ms)
{
	uint64_t deadline = 0;

	for (;;) {
		for (int i = 0; i < POLLS_PER_NAP; i++) {
			int found = ibv_poll_cq(cq, 1, wc);

			check(found >= 0);
			if (found)
				return true;
		}
		if (deadline && now_ms() > deadline)
			return false;
		deadline = deadline ?: now_ms() + ms;
		/* The card's model needs the host's CPU that a spinning guest would hold. */
		usleep(NAP_US);
	}
}

static bool readable_within(int fd, int ms)
{
	int ready = poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, ms);

	check(ready >= 0);
	return ready;
}

bool event_within(struct ibv_context *context, struct ibv_async_event *event, int ms)
{
	if (!readable_within(context->async_fd, ms))
		return false;
	must(ibv_get_async_event(context, event));
	ibv_ack_async_event(event);
	return true;
}

bool notice_within(struct ibv_comp_channel *channel, struct ibv_cq **cq, int ms)
{
	void *owner;

	if (!readable_within(channel->fd, ms))
		return false;
	must(ibv_get_cq_event(channel, cq, &owner));
	ibv_ack_cq_events(*cq, 1);
	return true;
}

struct ibv_wc expect_at(const char *file, int line, struct ibv_cq *cq, uint64_t id,
			enum ibv_wc_status status)
{
	struct ibv_wc wc = {};

	if (!poll_within(cq, &wc, PATIENCE_MS))
		fail_at(file, line, "request %" PRIu64 " did not complete", id);
	if (wc.wr_id != id || wc.status != status)
		fail_at(file, line,
			"request %" PRIu64 " ended with '%s', not request %" PRIu64 " with '%s'",
			wc.wr_id, ibv_wc_status_str(wc.status), id, ibv_wc_status_str(status));
	return wc;
}

void expect_event_at(const char *file, int line, struct ibv_context *context,
		     enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	if (!event_within(context, &event, PATIENCE_MS))
		fail_at(file, line, "the event '%s' did not come", ibv_event_type_str(type));
	if (event.event_type != type)
		fail_at(file, line, "the event is '%s', not '%s'",
			ibv_event_type_str(event.event_type), ibv_event_type_str(type));
	if (object && (void *)event.element.qp != object)
		fail_at(file, line, "the event '%s' names another object",
			ibv_event_type_str(type));
}

void peer_swap(const void *mine, void *theirs, size_t length)
{
	char word[8];

	printf("peer ");
	for (size_t i = 0; i < length; i++)
		printf("%02x", ((const uint8_t *)mine)[i]);
	printf("\n");
	fflush(stdout);
	if (scanf("%7s", word) != 1 || strcmp(word, "peer"))
		fail("the peer has gone");
	for (size_t i = 0; i < length; i++)
		check(scanf("%2hhx", (uint8_t *)theirs + i) == 1);
}

uint64_t peer_swap_number(uint64_t mine)
{
	uint64_t theirs;

	mine = htobe64(mine);
	peer_swap(&mine, &theirs, sizeof(mine));
	return be64toh(theirs);
}

/* The peer may have another byte order, and pad a struct differently. */
static struct address swap_address(const struct address *mine)
{
	uint64_t numbers[] = { mine->buffer, mine->rkey, mine->qpn, mine->psn, mine->lids[0],
			       mine->lids[1], mine->lid };

	for_each(number, numbers)
		*number = htobe64(*number);
	peer_swap(numbers, numbers, sizeof(numbers));
	for_each(number, numbers)
		*number = be64toh(*number);
	return (struct address) { numbers[0], numbers[1], numbers[2], numbers[3],
				  { numbers[4], numbers[5] }, numbers[6] };
}

void peer_meet(void)
{
	peer_swap(NULL, NULL, 0);
}

void peer_pause(const char *action)
{
	printf("action %s\n", action);
	peer_meet();
}

void peer_connect(struct endpoint *end)
{
	struct address peer = swap_address(&end->self);

	endpoint_aim(end, &peer);
	endpoint_start(end);
	peer_meet();
}

struct pair peer_pair_open(struct device *device, struct shape shape)
{
	struct pair pair = { endpoint_open(device, shape), endpoint_open(device, shape) };

	peer_pair_connect(pair);
	return pair;
}

void peer_pair_connect(struct pair pair)
{
	struct address their_a = swap_address(&pair.a->self);
	struct address their_b = swap_address(&pair.b->self);

	endpoint_aim(pair.a, &their_b);
	endpoint_aim(pair.b, &their_a);
	peer_pair_restart(pair);
}

void peer_pair_restart(struct pair pair)
{
	peer_meet();
	pair_restart(pair);
	peer_meet();
}
