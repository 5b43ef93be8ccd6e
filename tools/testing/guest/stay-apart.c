// SPDX-License-Identifier: GPL-2.0
/*
 * One user names what belongs to another. To the driver a user is a context,
 * so both live in this process, which can then look at the owner's memory.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "endpoint.h"
#include "uverbs.h"

#define CQE		7
#define LENGTH		256
#define SECRET		0x5ec2e7
/* The kernel's PDs are the first to be made. */
#define KERNEL_PDS	64
#define ARM_SEQUENCE_NUMBERS	4

static int try_cq(struct raw_user *user, uint32_t pdn, uint32_t key)
{
	return raw_call(user->fd, raw_create_cq(user, pdn, key, CQE), NULL);
}

static void foreign_pd(void)
{
	struct raw_user owner = raw_user_open(), stranger = raw_user_open();

	check_equal(try_cq(&stranger, owner.pdn, owner.ring_key), EINVAL);
	for (uint32_t pdn = 0; pdn < KERNEL_PDS; pdn++) {
		step("PD %u", pdn);
		if (pdn != stranger.pdn)
			check_equal(try_cq(&stranger, pdn, stranger.ring_key), EINVAL);
	}
	/* The card's field is narrower than the request's. */
	check_equal(try_cq(&stranger, stranger.pdn | 1 << 24, 0), EINVAL);
	raw_cq(&stranger, stranger.pdn, stranger.ring_key, CQE);
}

/* Or its number could go to another user, with the CQ still writing under it. */
static void pd_under_a_cq(void)
{
	struct raw_user user = raw_user_open();
	uint32_t held[3], freed[3];

	must(raw_call(user.fd, raw_alloc_pd(), held));
	raw_cq(&user, held[1], user.ring_key, CQE);
	must(raw_dealloc_pd(user.fd, held[0]));

	/* The lowest free number comes first. */
	must(raw_call(user.fd, raw_alloc_pd(), freed));
	check(freed[1] > held[1]);
	must(raw_dealloc_pd(user.fd, freed[0]));
	check_equal(try_cq(&user, freed[1], user.ring_key), EINVAL);
}

static void complete_on(struct raw_user *user, struct raw_object cq)
{
	raw_ring_send(user, raw_failed_qp(user, cq.handle).number);
}

static void foreign_ring_key(void)
{
	struct raw_user owner = raw_user_open(), stranger = raw_user_open();
	struct raw_object cq;

	fill_pattern(owner.ring, RAW_PAGE, SECRET);
	complete_on(&stranger, raw_cq(&stranger, stranger.pdn, owner.ring_key, CQE));
	raw_await_event(&stranger, IBV_EVENT_CQ_ERR);
	check_pattern(owner.ring, RAW_PAGE, SECRET);

	cq = raw_cq(&stranger, stranger.pdn, stranger.ring_key, CQE);
	must(raw_call(stranger.fd, raw_resize_cq(cq.handle, owner.ring_key, 2 * CQE), NULL));
	complete_on(&stranger, cq);
	raw_await_event(&stranger, IBV_EVENT_CQ_ERR);
	check_pattern(owner.ring, RAW_PAGE, SECRET);
}

static void refuse_local_key(struct pair pair, enum ibv_wr_opcode opcode, uint64_t address,
			     uint32_t key)
{
	struct request request = request_of(pair.a, opcode, 0, LENGTH, 1);

	request.sge.addr = address;
	request.sge.lkey = key;
	post_request(pair.a, request);
	expect_status(pair.a->cq, 1, IBV_WC_LOC_PROT_ERR);
	pair_restart(pair);
}

static void refuse_remote_key(struct pair pair, enum ibv_wr_opcode opcode, uint64_t address,
			      uint32_t key)
{
	struct request request = request_of(pair.a, opcode, 0, LENGTH, 1);

	request.wr.wr.rdma.remote_addr = address;
	request.wr.wr.rdma.rkey = key;
	post_request(pair.a, request);
	expect_status(pair.a->cq, 1, IBV_WC_REM_ACCESS_ERR);
	pair_restart(pair);
}

static void refuse_key(uint64_t address, uint32_t key)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	struct pair pair = pair_open(device_open(), (struct shape){});

	memset(pair.a->buffer, 0, LENGTH);
	memset(pair.b->buffer, 0, LENGTH);
	for_each(opcode, opcodes) {
		step("opcode %d with key %#x", *opcode, key);
		refuse_local_key(pair, *opcode, address, key);
		refuse_remote_key(pair, *opcode, address, key);
	}
	check_bytes(pair.a->buffer, LENGTH, 0);
	check_bytes(pair.b->buffer, LENGTH, 0);
	send_and_check(pair.a, pair.b, LENGTH);
}

static void foreign_data_key(void)
{
	struct endpoint *owner = endpoint_open(device_open(), (struct shape){});

	fill_pattern(owner->buffer, LENGTH, SECRET);
	refuse_key((uintptr_t)owner->buffer, owner->mr->lkey);
	check_pattern(owner->buffer, LENGTH, SECRET);
}

/* The argument is a key of the kernel's for all of memory. */
static void kernel_key(void)
{
	refuse_key(RAW_PAGE, number_argument(0));
}

/* Doorbells take effect in order, so the stranger's would have completed first. */
static void ring_through(struct raw_user stranger)
{
	struct raw_user owner = raw_user_open();
	struct raw_object cq = raw_cq(&owner, owner.pdn, owner.ring_key, CQE);
	uint32_t first = raw_failed_qp(&owner, cq.handle).number;
	uint32_t second = raw_failed_qp(&owner, cq.handle).number;

	raw_ring_send(&stranger, first);
	raw_ring_send(&owner, second);
	check_equal(raw_first_completion(owner.ring), second);
}

static void foreign_doorbell(void)
{
	ring_through(raw_user_open());
}

/* The page must not go to the next user while it is still mapped. */
static void doorbell_after_close(void)
{
	struct raw_user stranger = raw_user_open();

	must(close(stranger.async_fd));
	must(close(stranger.fd));
	ring_through(stranger);
}

static int map_error(int fd, size_t pages, int flags, off_t first_page)
{
	return mmap(NULL, pages * RAW_PAGE, PROT_WRITE, flags, fd, first_page * RAW_PAGE) ==
		MAP_FAILED ? errno : 0;
}

static void other_pages(void)
{
	static const off_t firsts[] = { 1, 2, 2048, 1L << 32, (1L << 51) - 2 };
	struct raw_user user = raw_user_open();

	check_equal(map_error(raw_open_file(), 1, MAP_SHARED, 0), EINVAL);
	check_equal(map_error(user.fd, 2, MAP_SHARED, 0), EINVAL);
	check_equal(map_error(user.fd, 1, MAP_PRIVATE, 0), EINVAL);
	for_each(first, firsts)
		check_equal(map_error(user.fd, 1, MAP_SHARED, *first), EINVAL);
	check(mremap(user.doorbells, RAW_PAGE, 2 * RAW_PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
	must(map_error(user.fd, 1, MAP_SHARED, 0));
}

/* Leaves its marks in the mailboxes, in card memory and on this thread's kernel stack. */
static void use_and_leave(struct device *device)
{
	struct endpoint *end = endpoint_open(device, (struct shape){});

	endpoint_aim(end, &end->self);
	end->attr.rq_psn = SECRET;
	end->attr.sq_psn = SECRET;
	end->attr.dest_qp_num = SECRET;
	end->attr.ah_attr.is_global = 1;
	fill_pattern(&end->attr.ah_attr.grh.dgid, sizeof(union ibv_gid), SECRET);
	end->attr.ah_attr.grh.dgid.raw[0] = 0xfe;
	endpoint_start(end);
	check_equal(query_qp(end->qp).dest_qp_num, SECRET);
	endpoint_close(end);
}

/* A reply with a stale byte in it would change with what ran before. */
static void replies(void)
{
	struct device *other = device_open();
	struct raw_user user = raw_user_open();
	uint32_t cq = raw_cq(&user, user.pdn, user.ring_key, CQE).handle;
	const struct raw_request queries[] = {
		raw_query_device(), raw_query_port(), raw_query_srq(raw_srq(&user)),
		raw_query_qp(raw_qp(&user, cq).handle),
	};
	uint8_t first[RAW_PAGE], second[RAW_PAGE];
	struct ib_uverbs_query_qp_resp new_qp;

	for_each(query, queries) {
		step("command %u", query->command);
		memset(first, 0x00, sizeof(first));
		memset(second, 0xff, sizeof(second));
		must(raw_call(user.fd, *query, first));
		use_and_leave(other);
		must(raw_call(user.fd, *query, second));
		check(!memcmp(first, second, query->reply_size));
	}

	must(raw_call(user.fd, raw_query_qp(raw_qp(&user, cq).handle), &new_qp));
	check_equal(new_qp.rq_psn | new_qp.sq_psn | new_qp.dest_qp_num, 0);
	check_bytes(new_qp.dest.dgid, sizeof(new_qp.dest.dgid), 0);
	check(!memcmp(&new_qp, first, sizeof(new_qp)));
}

/* Overrun as many CQs as the argument says, and print each one's number. */
static void overrun(void)
{
	struct raw_user user = raw_user_open();

	for (long i = 0; i < number_argument(0); i++) {
		struct raw_object cq = raw_cq(&user, user.pdn, user.ring_key, 1);

		complete_on(&user, cq);
		complete_on(&user, cq);
		raw_await_event(&user, IBV_EVENT_CQ_ERR);
		printf("%#x %d\n", cq.number, getpid());
	}
}

/* A user who waits for the completions of a QP that flushes whatever it is given */
static struct endpoint *waiter_open(void)
{
	struct device *device = device_open();
	struct ibv_comp_channel *channel = must_get(ibv_create_comp_channel(device->context));
	struct ibv_cq *cq = must_get(ibv_create_cq(device->context, CQE, NULL, channel, 0));

	return endpoint_open(device, (struct shape) { .cq = cq, .depth = 1, .size = 1 });
}

static void waiter_arm_and_complete(struct endpoint *end)
{
	must(ibv_req_notify_cq(end->cq, 0));
	endpoint_move(end, IBV_QPS_RESET, 0);
	endpoint_move(end, IBV_QPS_INIT, 0);
	post_recv(end, 0, 1, 0);
	endpoint_move(end, IBV_QPS_ERR, 0);
}

static void waiter_expect_one_event(struct endpoint *end)
{
	struct ibv_cq *woken;

	check(notice_within(end->cq->channel, &woken, PATIENCE_MS));
	expect_status(woken, 0, IBV_WC_WR_FLUSH_ERR);
	check(!notice_within(end->cq->channel, &woken, QUIET_MS));
}

/* rdma-core moves to the next sequence number only when it has read an event. */
static void forged_arming(void)
{
	struct endpoint *bystander = waiter_open(), *newcomer;
	struct raw_user user = raw_user_open();
	struct ibv_cq *woken;
	struct raw_object cq = raw_cq(&user, user.pdn, user.ring_key, CQE);

	complete_on(&user, cq);
	raw_first_completion(user.ring);
	waiter_arm_and_complete(bystander);
	waiter_expect_one_event(bystander);
	peer_pause("mask");
	for (long sequence = 1; sequence <= number_argument(0); sequence++)
		raw_arm_cq(&user, cq.number, sequence);
	peer_pause("unmask");

	for (int round = 0; round < 2 * ARM_SEQUENCE_NUMBERS; round++) {
		step("round %d", round);
		waiter_arm_and_complete(bystander);
		waiter_expect_one_event(bystander);
	}
	expect_no_event(bystander->device->context, 0);

	/* A new CQ has an EQ that works, so it is not woken while it is empty. */
	newcomer = waiter_open();
	must(ibv_req_notify_cq(newcomer->cq, 0));
	check(!notice_within(newcomer->cq->channel, &woken, QUIET_MS));
	waiter_arm_and_complete(newcomer);
	waiter_expect_one_event(newcomer);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(foreign_pd), CASE(pd_under_a_cq), CASE(foreign_ring_key),
		CASE(foreign_data_key), CASE(kernel_key), CASE(foreign_doorbell),
		CASE(doorbell_after_close), CASE(other_pages), CASE(replies), CASE(overrun),
		CASE(forged_arming),
	};

	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
