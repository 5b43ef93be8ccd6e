// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the RDMA core and the common verbs call on a card whose tables lie in card memory. */

#include "verbs/ddr/ddr.h"
#include "verbs/ddr/ops.h"

static const struct ib_device_ops tavor_ddr_device_ops = {
	.create_ah = tavor_ddr_create_ah,
	.destroy_ah = tavor_ddr_destroy_ah,
	.poll_cq = tavor_ddr_poll_cq,
	.post_recv = tavor_ddr_post_recv,
	.post_send = tavor_ddr_post_send,
	.req_notify_cq = tavor_ddr_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, tavor_ddr_ah, common.ibah),
};

static const struct ib_device_ops tavor_ddr_srq_ops = {
	.post_srq_recv = tavor_ddr_post_srq_recv,
};

static void tavor_ddr_init_wqes(struct tavor_qp *qp)
{
	tavor_ddr_init_recv_wqes(qp);
	tavor_ddr_init_send_wqes(qp);
}

const struct tavor_verbs_ops tavor_ddr_verbs_ops = {
	.device_ops = &tavor_ddr_device_ops,
	.srq_ops = &tavor_ddr_srq_ops,
	/* Delaying the doorbell by more entries saves nothing that shows. */
	.max_cq_spare = 64,
	.init_wqes = tavor_ddr_init_wqes,
	.commit_send = tavor_ddr_commit_send_slow,
	.cq_update_ci = tavor_ddr_cq_update_ci,
	.cq_arm = tavor_ddr_cq_arm,
	.cq_ack_event = tavor_ddr_cq_ack_event,
	.cq_resized_ci = tavor_ddr_cq_resized_ci,
};
