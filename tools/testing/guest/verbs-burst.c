// SPDX-License-Identifier: GPL-2.0
/*
 * A large job's objects all raise their events while the test holds interrupts
 * back. A case takes the number of QPs, where 0 means as many as can be had.
 */
#include <stdio.h>
#include <stdlib.h>

#include "endpoint.h"

#define NOBODY	0xfffff0

static struct device *device;
static struct endpoint *model;
static struct ibv_qp **qps;
static int count;

/* Adds a QP that is connected to @peer, or with 0 to itself. Returns false if none is left. */
static bool add_qp(struct ibv_cq *cq, struct ibv_srq *srq, uint32_t peer)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { .max_send_wr = 2, .max_recv_wr = !srq },
	};
	struct endpoint end = *model;

	/* libmthca leaves errno alone when it runs out of doorbell records. */
	errno = ENOMEM;
	end.qp = ibv_create_qp(device->pd, &init);
	if (!end.qp) {
		check_equal(errno, ENOMEM);
		return false;
	}
	end.attr.dest_qp_num = peer ?: end.qp->qp_num;
	endpoint_start(&end);
	qps[count++] = end.qp;
	return true;
}

static void write_nothing(struct ibv_qp *qp)
{
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
	};

	must(ibv_post_send(qp, &wr, &bad));
}

/* Each QP must get one event of @type, and with @cq_errors its CQ must get one too. */
static void expect_each_once(enum ibv_event_type type, bool cq_errors)
{
	struct ibv_async_event event;

	for (int i = 0; i < count * (1 + cq_errors); i++) {
		void **seen;

		step("event %d", i);
		check(event_within(device->context, &event, PATIENCE_MS));
		if (cq_errors && event.event_type == IBV_EVENT_CQ_ERR) {
			seen = &event.element.cq->cq_context;
		} else {
			check_equal(event.event_type, type);
			seen = &event.element.qp->qp_context;
		}
		check(!*seen);
		*seen = seen;
	}
	expect_no_event(device->context, QUIET_MS);
	printf("%d QPs\n", count);
}

static int wanted(void)
{
	return number_argument(0) ?: device->limits.max_qp;
}

static void peer_is_lost(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 16, .max_sge = 1 } };
	struct ibv_cq *cq = must_get(ibv_create_cq(device->context, wanted(), NULL, NULL, 0));
	struct ibv_srq *srq = must_get(ibv_create_srq(device->pd, &init));

	model->attr.timeout = 14;
	model->attr.retry_cnt = 1;
	while (count < wanted() && add_qp(cq, srq, NOBODY))
		;

	peer_pause("mask");
	for (int i = 0; i < count; i++)
		write_nothing(qps[i]);
	for (int i = 0; i < count; i++)
		expect_status(cq, 0, IBV_WC_RETRY_EXC_ERR);
	peer_pause("unmask");
	expect_each_once(IBV_EVENT_QP_LAST_WQE_REACHED, false);
}

static void cqs_overrun(void)
{
	struct ibv_comp_channel *channel = must_get(ibv_create_comp_channel(device->context));
	struct ibv_cq *cq;

	do {
		cq = must_get(ibv_create_cq(device->context, 1, NULL, channel, 0));
		must(ibv_req_notify_cq(cq, 0));
	} while (add_qp(cq, NULL, 0) && count < wanted());

	peer_pause("mask");
	for (int i = 0; i < count; i++) {
		write_nothing(qps[i]);
		write_nothing(qps[i]);
	}
	peer_pause("unmask");
	expect_each_once(IBV_EVENT_QP_FATAL, true);
	for (int i = 0; i < count; i++)
		check(notice_within(channel, &cq, PATIENCE_MS));
}

static const struct test_case cases[] = {
	CASE(peer_is_lost),
	CASE(cqs_overrun),
};

int main(int argc, char **argv)
{
	device = device_open();
	qps = must_get(calloc(device->limits.max_qp, sizeof(*qps)));
	model = endpoint_open(device, (struct shape) {});
	endpoint_aim(model, &model->self);
	return run_case(argc, argv, cases, ARRAY_SIZE(cases));
}
