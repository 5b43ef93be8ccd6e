// SPDX-License-Identifier: GPL-2.0
/*
 * Make COUNT RC QPs in the INIT state, and with "all" as many CQs and regions.
 * Print "ready", and hold them until the end of the input.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A mem-free card has doorbell records for about 16,000 queues in each context. */
#define QPS_PER_CONTEXT	5000

static char page[4096] __attribute__((aligned(4096)));

static void *must(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void add_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	if (ibv_modify_qp(must(ibv_create_qp(pd, &init), "ibv_create_qp"), &attr,
			  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
		errx(1, "ibv_modify_qp failed");
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = must(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_pd *pd = NULL;
	struct ibv_cq *cq = NULL;
	int all;

	if (argc != 3 || (strcmp(argv[1], "qps") && strcmp(argv[1], "all")))
		errx(2, "usage: bench-crowd qps|all COUNT");
	all = !strcmp(argv[1], "all");

	for (int i = 0; i < atoi(argv[2]); i++) {
		if (i % QPS_PER_CONTEXT == 0)
			pd = must(ibv_alloc_pd(must(ibv_open_device(must(devices[0], "no device")),
						    "ibv_open_device")), "ibv_alloc_pd");
		if (i % QPS_PER_CONTEXT == 0 || all)
			cq = must(ibv_create_cq(pd->context, 8, NULL, NULL, 0), "ibv_create_cq");
		if (all)
			must(ibv_reg_mr(pd, page, sizeof(page), 0), "ibv_reg_mr");
		add_qp(pd, cq);
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
