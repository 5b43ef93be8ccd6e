// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the RDMA core and the common verbs call on a mem-free card. */

#include "verbs/icm/icm.h"
#include "verbs/icm/ops.h"

static const struct ib_device_ops tavor_icm_device_ops = {
	.alloc_ucontext = tavor_icm_alloc_ucontext,
	.create_ah = tavor_icm_create_ah,
	.dealloc_ucontext = tavor_icm_dealloc_ucontext,
	.destroy_ah = tavor_icm_destroy_ah,
	.poll_cq = tavor_icm_poll_cq,
	.post_recv = tavor_icm_post_recv,
	.post_send = tavor_icm_post_send,
	.req_notify_cq = tavor_icm_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, tavor_icm_ah, common.ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, tavor_icm_cq, common.ibcq),
	INIT_RDMA_OBJ_SIZE(ib_srq, tavor_icm_srq, common.ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tavor_icm_ucontext, common.ibucontext),
};

static const struct ib_device_ops tavor_icm_srq_ops = {
	.post_srq_recv = tavor_icm_post_srq_recv,
};

/* The card may fetch ahead along the links, so from the start each leads to the next slot. */
static void tavor_icm_link_ring(struct tavor_wq *wq)
{
	const struct tavor_wq_slot *slot, *last = &wq->slots[wq->mask];

	for (slot = wq->slots; slot < last; slot++)
		slot->wqe->next = slot[1].address;
	last->wqe->next = wq->slots->address;
}

static void tavor_icm_init_wqes(struct tavor_qp *qp)
{
	tavor_icm_link_ring(&qp->sq);
	tavor_icm_link_ring(&qp->rq);
	tavor_icm_init_recv_wqes(&qp->rq);
}

const struct tavor_verbs_ops tavor_icm_verbs_ops = {
	.device_ops = &tavor_icm_device_ops,
	.srq_ops = &tavor_icm_srq_ops,
	.whole_rings = true,
	.record_get = tavor_icm_record_get,
	.record_put = tavor_icm_record_put,
	.init_wqes = tavor_icm_init_wqes,
	.link_bits = TAVOR_LINK_DOORBELL,
	.commit_send = tavor_icm_commit_send_slow,
	.cq_update_ci = tavor_icm_cq_update_ci,
	.cq_arm = tavor_icm_cq_arm,
	.cq_ack_event = tavor_icm_cq_ack_event,
	.cq_take_user_arming = tavor_icm_cq_take_user_arming,
	.cq_resized_ci = tavor_icm_cq_resized_ci,
};
