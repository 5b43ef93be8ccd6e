// SPDX-License-Identifier: GPL-2.0
/*
 * Multicast groups, judged by who gets each packet. Needs the card's two ports
 * joined, and a table so small that groups share hash chains.
 */
#include <stdlib.h>

#include "endpoint.h"

#define GROUP_LID	0xc123
#define MULTICAST_QPN	0xffffff
#define MOST_QPS	256
#define MOST_GROUPS	256

static struct device *device;
static struct ibv_cq *cq;
static struct endpoint *sender, *qps[MOST_QPS];
static int qp_count;
static bool member[MOST_GROUPS][MOST_QPS];

static union ibv_gid gid_of(int group)
{
	union ibv_gid gid;

	fill_pattern(&gid, sizeof(gid), group);
	gid.raw[0] = 0xff;
	gid.raw[1] = 0x12;
	return gid;
}

/* Every other one is on the sender's port. Each always has one receive posted. */
static void open_qps(int count)
{
	check(count <= MOST_QPS);
	cq = must_get(ibv_create_cq(device->context, 2 * count, NULL, NULL, 0));
	for (; qp_count < count; qp_count++) {
		qps[qp_count] = endpoint_open(device, (struct shape) {
			.type = IBV_QPT_UD, .port = 1 + qp_count % last_port(device),
			.cq = cq, .size = 100 });
		endpoint_start(qps[qp_count]);
		post_recv(qps[qp_count], 0, 100, qp_count);
	}
}

static int attach(int group, int qp)
{
	union ibv_gid gid = gid_of(group);
	int error = errno_of(ibv_attach_mcast(qps[qp]->qp, &gid, GROUP_LID));

	check(group < MOST_GROUPS);
	member[group][qp] |= !error;
	return error;
}

static int detach(int group, int qp)
{
	union ibv_gid gid = gid_of(group);

	member[group][qp] = false;
	return errno_of(ibv_detach_mcast(qps[qp]->qp, &gid, GROUP_LID));
}

static void send_and_wait(const struct address *target)
{
	endpoint_aim(sender, target);
	post_send(sender, IBV_WR_SEND, 0, 16, 0);
	expect_success(sender->cq, 0);
}

static int take_packet(void)
{
	struct ibv_wc wc;

	check(poll_within(cq, &wc, PATIENCE_MS));
	check_equal(wc.status, IBV_WC_SUCCESS);
	post_recv(qps[wc.wr_id], 0, 100, wc.wr_id);
	return wc.wr_id;
}

/* Each member gets the packet once, and no other QP does. */
static void check_group(int group)
{
	bool served[MOST_QPS] = {};

	step("group %d", group);
	sender->attr.ah_attr.is_global = 1;
	sender->attr.ah_attr.grh.dgid = gid_of(group);
	fill_pattern(sender->buffer, 16, group);
	send_and_wait(&(struct address) { .lid = GROUP_LID, .qpn = MULTICAST_QPN });
	for (int i = 0; i < qp_count; i++) {
		if (member[group][i]) {
			int qp = take_packet();

			check(member[group][qp] && !served[qp]);
			check_pattern(qps[qp]->buffer + GRH_SIZE, 16, group);
			served[qp] = true;
		}
	}

	/* A stray copy would arrive before this packet, which takes the same cable. */
	sender->attr.ah_attr.is_global = 0;
	send_and_wait(&qps[1]->self);
	check_equal(take_packet(), 1);
	check(!memcmp(qps[1]->buffer + GRH_SIZE, sender->buffer, 16));
	expect_empty(cq);
}

static void check_groups(int count)
{
	for (int group = 0; group < count; group++)
		check_group(group);
}

static void full_group(void)
{
	int most = device->limits.max_mcast_qp_attach;

	open_qps(most + 1);
	for (int qp = 0; qp < most; qp++)
		must(attach(0, qp));
	check_equal(attach(0, most), ENOMEM);
	must(attach(0, 5));
	check_group(0);

	must(detach(0, 0));
	must(attach(0, most));
	check_group(0);
	for (int qp = 1; qp <= most; qp++) {
		must(detach(0, qp));
		check_group(0);
	}
}

/* Heads, middles and tails of chains come and go, in an order that a seed sets. */
static void hash_chains(void)
{
	int groups = 0;

	open_qps(3);
	while (!attach(groups, groups % 3))
		groups++;
	check_equal(errno, ENOMEM);
	/* The hashed entries are as many, so there must be chains. */
	check(groups > device->limits.max_mcast_grp);
	check_groups(groups + 1);

	srandom(1);
	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < groups / 2; i++) {
			int group = random() % groups, qp = group % 3;

			if (member[group][qp])
				must(detach(group, qp));
			else
				must(attach(group, qp));
		}
		check_groups(groups);
	}

	/* No overflow entry has been lost. */
	for (int group = 0; group < groups; group++)
		must(attach(group, group % 3));
	check_groups(groups);
}

static void every_attachment(void)
{
	int groups = device->limits.max_mcast_grp;

	check_equal(device->limits.max_total_mcast_qp_attach,
		    device->limits.max_mcast_grp * device->limits.max_mcast_qp_attach);
	open_qps(device->limits.max_mcast_qp_attach);
	for (int group = 0; group < groups; group++)
		for (int qp = 0; qp < qp_count; qp++)
			must(attach(group, qp));
	check_groups(groups);
}

static void refusals(void)
{
	struct endpoint *connected = endpoint_open(device, (struct shape) {});
	union ibv_gid gid = gid_of(0);

	open_qps(2);
	must(attach(0, 0));
	check_equal(detach(0, 1), EINVAL);
	check_equal(detach(1, 0), EINVAL);
	check_equal(errno_of(ibv_attach_mcast(connected->qp, &gid, GROUP_LID)), EINVAL);
	check_equal(errno_of(ibv_attach_mcast(qps[1]->qp, &gid, 1)), EINVAL);
	check_equal(errno_of(ibv_destroy_qp(qps[0]->qp)), EBUSY);
	check_groups(2);
}

static const struct test_case cases[] = {
	CASE(full_group),
	CASE(hash_chains),
	CASE(every_attachment),
	CASE(refusals),
};

int main(int argc, char **argv)
{
	device = device_open();
	sender = endpoint_open(device, (struct shape) { .type = IBV_QPT_UD });
	endpoint_start(sender);
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
