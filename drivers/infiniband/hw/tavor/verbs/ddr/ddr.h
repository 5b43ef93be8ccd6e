/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The verbs of the cards whose tables lie in card memory. */
#ifndef _TAVOR_VERBS_DDR_DDR_H
#define _TAVOR_VERBS_DDR_DDR_H

#include "fw/ddr/doorbell.h"
#include "hmc/ddr/ddr.h"
#include "verbs/queue.h"

struct tavor_ddr_ah {
	struct tavor_ah common;
	struct tavor_ddr_av av;
};

#define to_ddr_ah(ptr)	container_of(ptr, struct tavor_ddr_ah, common.ibah)

/* ah.c */
int tavor_ddr_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int tavor_ddr_destroy_ah(struct ib_ah *ibah, u32 flags);

/* cq.c */
int tavor_ddr_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int tavor_ddr_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void tavor_ddr_cq_update_ci(struct tavor_cq *cq);
void tavor_ddr_cq_arm(struct tavor_cq *cq, u32 kind);
void tavor_ddr_cq_ack_event(struct tavor_cq *cq);
u32 tavor_ddr_cq_resized_ci(const struct tavor_cq *cq, u32 backlog);

/* post_send.c */
void tavor_ddr_init_send_wqes(struct tavor_qp *qp);
void tavor_ddr_commit_send_slow(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head);
int tavor_ddr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr);

/* post_recv.c */
void tavor_ddr_init_recv_wqes(struct tavor_qp *qp);
int tavor_ddr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr);
int tavor_ddr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr);

#endif
