// SPDX-License-Identifier: GPL-2.0
/* Fills the card's tables. They must be small, or it takes minutes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "endpoint.h"

#define MAX_OBJECTS	40000
/* Each needs two of its context's doorbell records. */
#define QPS_PER_CONTEXT	12500
#define MULTICAST_LID	0xc001
/* Shorter than any timeout that a driver could be waiting out */
#define AT_ONCE_MS	5000

struct kind {
	const char *name;
	/* Returns NULL with errno set, or the object. */
	void *(*create)(void);
	int (*destroy)(void *object);
};

static struct device *device;
/* Lends its CQ, QP and buffer to the objects that need one. */
static struct endpoint *host;
static void *objects[MAX_OBJECTS];
static int count;

static void *create_qp(void)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = host->cq,
		.recv_cq = host->cq,
		.cap = { 1, 1, 1, 1, 0 },
	};

	return ibv_create_qp(device->pd, &init);
}

static void *create_cq(void)
{
	return ibv_create_cq(device->context, 1, NULL, NULL, 0);
}

static void *create_srq(void)
{
	return ibv_create_srq(device->pd, &(struct ibv_srq_init_attr) { .attr = { 1, 1, 0 } });
}

static void *create_region(void)
{
	return ibv_reg_mr(device->pd, host->buffer, 1, ALL_ACCESS);
}

static void *create_pd(void)
{
	return ibv_alloc_pd(device->context);
}

static void *create_context(void)
{
	return ibv_open_device(device->context->device);
}

static void *join_group(void)
{
	static union ibv_gid groups[MAX_OBJECTS];
	union ibv_gid *group = &groups[count];

	*group = (union ibv_gid) { .raw = { 0xff, 0x12, [14] = count >> 8, count } };
	errno = errno_of(ibv_attach_mcast(host->qp, group, MULTICAST_LID));
	return errno ? NULL : group;
}

static int leave_group(void *group)
{
	return ibv_detach_mcast(host->qp, group, MULTICAST_LID);
}

#define DESTROYER(call)	static int any_##call(void *object) { return call(object); }
DESTROYER(ibv_destroy_qp)
DESTROYER(ibv_destroy_cq)
DESTROYER(ibv_destroy_srq)
DESTROYER(ibv_dereg_mr)
DESTROYER(ibv_dealloc_pd)
DESTROYER(ibv_close_device)

static const struct kind kinds[] = {
	{ "qp", create_qp, any_ibv_destroy_qp },
	{ "cq", create_cq, any_ibv_destroy_cq },
	{ "srq", create_srq, any_ibv_destroy_srq },
	{ "mpt", create_region, any_ibv_dereg_mr },
	{ "pd", create_pd, any_ibv_dealloc_pd },
	{ "uar_scratch", create_context, any_ibv_close_device },
	{ "mcg", join_group, leave_group },
};

static const struct kind *kind_of(const char *name)
{
	for_each(kind, kinds)
		if (!strcmp(kind->name, name))
			return kind;
	fail("there is no table '%s'", name);
}

static void open_host(void)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit) { MAX_OBJECTS, MAX_OBJECTS }));
	device = device_open();
	host = endpoint_open(device, (struct shape) { .type = IBV_QPT_UD });
}

static void fill(const struct kind *kind)
{
	uint64_t start;

	for (count = 0; ; count++) {
		step("%s %d", kind->name, count);
		check(count < MAX_OBJECTS);
		start = now_ms();
		objects[count] = kind->create();
		if (!objects[count])
			break;
	}
	check_equal(errno, ENOMEM);
	check(now_ms() - start < AT_ONCE_MS);
}

/* Odd ones first, so that the free entries are scattered. */
static void empty(const struct kind *kind)
{
	for (int first = 1; first >= 0; first--)
		for (int i = first; i < count; i += 2)
			must(kind->destroy(objects[i]));
}

/* Argument: the table. Prints how many objects it gave, each of two times. */
static void run_out(void)
{
	const struct kind *kind = kind_of(argument(0));

	open_host();
	for (int round = 0; round < 2; round++) {
		peer_pause("look");
		fill(kind);
		printf("had %d\n", count);
		peer_pause("look");
		empty(kind);
	}
	peer_pause("look");
}

/* Arguments: the table's size, and how many entries firmware keeps. */
static void check_index(uint32_t number, uint32_t of)
{
	uint32_t size = number_argument(0);

	check_equal(number % size, of % size);
	check(number != of);
}

static void check_reserved(uint32_t number)
{
	check(number % number_argument(0) >= number_argument(1));
}

/* A third argument says how far up in a key its index starts. */
static uint32_t unrotate(uint32_t key)
{
	return ((uint64_t)key << 32 | key) >> number_argument(2);
}

/* With the table full, a new region can only take the entry of an old one. */
static void stale_key(void)
{
	struct request request;
	struct pair pair;
	uint32_t stale;

	open_host();
	pair = pair_open(device, (struct shape) {});
	fill(kind_of("mpt"));
	for (int i = 0; i < count; i++)
		check_reserved(unrotate(((struct ibv_mr *)objects[i])->rkey));

	stale = pair.b->mr->rkey;
	must(ibv_dereg_mr(pair.b->mr));
	pair.b->mr = must_get(ibv_reg_mr(device->pd, pair.b->buffer, 4096, ALL_ACCESS));
	check_index(unrotate(pair.b->mr->rkey), unrotate(stale));

	fill_pattern(pair.a->buffer, 100, 1);
	request = request_of(pair.a, IBV_WR_RDMA_WRITE, 0, 100, 1);
	request.wr.wr.rdma.rkey = stale;
	post_request(pair.a, request);
	expect_status(pair.a->cq, 1, IBV_WC_REM_ACCESS_ERR);
	check_bytes(pair.b->buffer, 100, 0);

	pair_restart(pair);
	request.wr.wr.rdma.rkey = pair.b->mr->rkey;
	post_request(pair.a, request);
	expect_success(pair.a->cq, 1);
	check_pattern(pair.b->buffer, 100, 1);
}

static void stale_qp_number(void)
{
	struct shape shape = { .type = IBV_QPT_UD, .port = 1 };
	struct request request;
	struct pair pair;
	uint32_t stale;

	open_host();
	pair = pair_open(device, shape);
	fill(kind_of("qp"));
	for (int i = 0; i < count; i++)
		check_reserved(((struct ibv_qp *)objects[i])->qp_num);

	stale = pair.b->qp->qp_num;
	endpoint_close(pair.b);
	pair.b = endpoint_open(device, shape);
	check_index(pair.b->qp->qp_num, stale);
	endpoint_start(pair.b);
	post_recv(pair.b, 0, 1000, 3);

	/* Datagrams keep their order, so the receive shows which one got through. */
	request = request_of(pair.a, IBV_WR_SEND, 0, 100, 1);
	request.wr.wr.ud.remote_qpn = stale;
	post_request(pair.a, request);
	request = request_of(pair.a, IBV_WR_SEND, 0, 200, 2);
	request.wr.wr.ud.remote_qpn = pair.b->qp->qp_num;
	post_request(pair.a, request);
	check_equal(expect_success(pair.b->cq, 3).byte_len, GRH_SIZE + 200);
}

/* Arguments: how many QPs, and regions beside theirs, exist at once before all are destroyed. */
static void come_and_go(void)
{
	int qps = number_argument(0), regions = number_argument(1);
	struct ibv_qp **made_qps = must_get(calloc(qps, sizeof(*made_qps)));
	struct ibv_mr **made_regions = must_get(calloc(regions, sizeof(*made_regions)));

	for (int i = 0; i < qps; i++) {
		if (i % QPS_PER_CONTEXT == 0)
			open_host();
		made_qps[i] = must_get(create_qp());
		host->attr.qp_state = IBV_QPS_INIT;
		must(ibv_modify_qp(made_qps[i], &host->attr,
				   IBV_QP_STATE | required_mask(IBV_QPT_RC, IBV_QPS_INIT)));
	}
	for (int i = 0; i < regions; i++)
		made_regions[i] = must_get(create_region());
	peer_pause("look");
	for (int i = 0; i < qps; i++)
		must(ibv_destroy_qp(made_qps[i]));
	for (int i = 0; i < regions; i++)
		must(ibv_dereg_mr(made_regions[i]));
}

static const struct test_case cases[] = {
	CASE(come_and_go),
	CASE(run_out),
	CASE(stale_key),
	CASE(stale_qp_number),
};

int main(int argc, char **argv)
{
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
