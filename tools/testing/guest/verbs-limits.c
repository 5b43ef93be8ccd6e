// SPDX-License-Identifier: GPL-2.0
/* The limits of query_device can be reached, and not passed. Needs the two ports joined. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "endpoint.h"

#define PAGE	4096

static struct device *device;
static struct ibv_device_attr *limits;
static struct pair pair;

static struct ibv_qp *try_qp(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	return ibv_create_qp(device->pd, &(struct ibv_qp_init_attr) {
		.qp_type = type, .send_cq = pair.a->cq, .recv_cq = pair.a->cq, .cap = cap });
}

static void *make_qp(void)
{
	return try_qp(IBV_QPT_RC, (struct ibv_qp_cap) { 1, 1, 1, 1, 0 });
}

static void *make_cq(void)
{
	return ibv_create_cq(device->context, 1, NULL, NULL, 0);
}

static void *make_srq(void)
{
	return ibv_create_srq(device->pd, &(struct ibv_srq_init_attr) { .attr = { 1, 1, 0 } });
}

static void *make_mr(void)
{
	return ibv_reg_mr(device->pd, pair.b->buffer, PAGE, ALL_ACCESS);
}

static void *make_pd(void)
{
	return ibv_alloc_pd(device->context);
}

/* Take all there are, let the test count them, and see that a freed one comes back. */
#define exhaust(make, destroy, limit) do {					\
	void *first = must_get(make());						\
										\
	while (make())								\
		;								\
	check_equal(errno, ENOMEM);						\
	printf("limit %d\n", limit);						\
	peer_pause("count");							\
	send_and_check(pair.a, pair.b, 100);					\
	must(destroy(first));							\
	must_get(make());							\
	check_equal(errno_of_new(make()), ENOMEM);				\
} while (0)

static void qp(void)
{
	exhaust(make_qp, ibv_destroy_qp, limits->max_qp);
}

static void cq(void)
{
	exhaust(make_cq, ibv_destroy_cq, limits->max_cq);
}

static void srq(void)
{
	exhaust(make_srq, ibv_destroy_srq, limits->max_srq);
}

static void mr(void)
{
	exhaust(make_mr, ibv_dereg_mr, limits->max_mr);
}

static void pd(void)
{
	exhaust(make_pd, ibv_dealloc_pd, limits->max_pd);
}

static void address_handles(void)
{
	struct pair ud = pair_open(device, (struct shape) { .type = IBV_QPT_UD });

	check(limits->max_ah > 0);
	for (int i = 2; i < limits->max_ah; i++)
		ud.a->ah = must_get(ibv_create_ah(device->pd, &ud.a->attr.ah_attr));
	send_and_check(ud.a, ud.b, 100);
}

/* This iova keeps the driver to small pages, even if the memory is in huge ones. */
static void largest_region(void)
{
	size_t size = limits->max_mr_size;
	uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct request request = request_of(pair.a, IBV_WR_RDMA_WRITE, 0, 100, 1);

	check(memory != MAP_FAILED);
	request.wr.wr.rdma.rkey =
		must_get(ibv_reg_mr_iova(device->pd, memory, size, PAGE, ALL_ACCESS))->rkey;
	request.wr.wr.rdma.remote_addr = PAGE + size - 100;
	fill_pattern(pair.a->buffer, 100, 1);
	post_request(pair.a, request);
	expect_success(pair.a->cq, 1);
	check_pattern(memory + size - 100, 100, 1);
}

/* Both queues, the SRQ and the CQ are filled to the last entry. */
static void deepest_queues(void)
{
	struct ibv_srq_init_attr init = { .attr = { limits->max_srq_wr, 1, 0 } };
	struct ibv_cq *cq = must_get(ibv_create_cq(device->context, limits->max_cqe, NULL, NULL, 0));
	struct ibv_srq *srq = must_get(ibv_create_srq(device->pd, &init));
	struct endpoint *sender, *receiver;
	int depth = limits->max_qp_wr, posted = 0;

	check((int)init.attr.max_wr >= limits->max_srq_wr);
	sender = endpoint_open(device, (struct shape) { .depth = depth });
	for (int round = 0; posted < limits->max_cqe; round++) {
		bool shared = round == 1;
		/* A mem-free card's SRQ is rounded up, beyond what one sender can fill. */
		int room = shared ? (int)init.attr.max_wr : depth;
		int count = MIN(MIN(room, depth), limits->max_cqe - posted);

		step("round %d", round);
		receiver = endpoint_open(device, (struct shape) {
			.cq = cq, .depth = shared ? 0 : depth, .srq = shared ? srq : NULL });
		endpoint_aim(sender, &receiver->self);
		endpoint_aim(receiver, &sender->self);
		pair_restart((struct pair) { sender, receiver });
		for (int i = 0; i < room; i++)
			post_recv(receiver, 0, 0, posted + i);
		check(try_recv(receiver, 0, 0, 0));
		for (int i = 0; i < count; i++)
			post_send(sender, IBV_WR_SEND, 0, 0, i);
		for (int i = 0; i < count; i++)
			expect_success(sender->cq, i);
		posted += count;
	}
	for (int i = 0; i < limits->max_cqe; i++)
		expect_success(cq, i);
	expect_no_event(device->context, 0);
}

static void refused_qps(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	uint32_t wr = limits->max_qp_wr, sge = limits->max_sge;
	const struct ibv_qp_cap too_much[] = {
		{ wr + 1, 1, 1, 1, 0 }, { 1, wr + 1, 1, 1, 0 }, { 1, 1, sge + 1, 1, 0 },
		{ 1, 1, 1, sge + 1, 0 }, { 1, 1, 1, 1, 1024 },
	};

	for_each(type, types) {
		for_each(cap, too_much) {
			step("type %d, request %zu", *type, cap - too_much);
			errno = 0;
			check_equal(errno_of_new(try_qp(*type, *cap)), EINVAL);
		}
	}
	check_equal(errno_of_new(try_qp(IBV_QPT_RAW_PACKET, pair.a->cap)), EOPNOTSUPP);
	check_equal(errno_of(ibv_destroy_cq(pair.a->cq)), EBUSY);
	send_and_check(pair.a, pair.b, 100);
}

static const struct test_case cases[] = {
	CASE(qp),
	CASE(cq),
	CASE(srq),
	CASE(mr),
	CASE(pd),
	CASE(address_handles),
	CASE(largest_region),
	CASE(deepest_queues),
	CASE(refused_qps),
};

int main(int argc, char **argv)
{
	device = device_open();
	limits = &device->limits;
	pair = pair_open(device, (struct shape) {});
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
