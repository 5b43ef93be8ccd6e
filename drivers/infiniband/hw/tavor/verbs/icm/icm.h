/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The verbs of the mem-free cards. */
#ifndef _TAVOR_VERBS_ICM_ICM_H
#define _TAVOR_VERBS_ICM_ICM_H

#include "fw/icm/doorbell.h"
#include "hmc/icm/icm.h"
#include "verbs/queue.h"

/* A page of a process's doorbell records */
struct tavor_icm_user_page {
	struct ib_umem *umem;	/* NULL if the page is not mapped */
	u64 records;		/* ever taken; only a failed create gives one back */
};

struct tavor_icm_ucontext {
	struct tavor_ucontext common;
	/* protects pages */
	struct mutex lock;
	struct tavor_icm_user_page pages[TAVOR_UAR_CONTEXT_PAGES];
};

struct tavor_icm_ah {
	struct tavor_ah common;
	struct tavor_path av;	/* each send has a copy */
};

struct tavor_icm_cq {
	struct tavor_cq common;
	u32 events;		/* completion events so far; under the CQ's lock */
};

struct tavor_icm_srq {
	struct tavor_srq common;
	u16 posted;		/* free-running; under the SRQ's lock */
};

#define to_icm_ucontext(ptr)	container_of(ptr, struct tavor_icm_ucontext, common)
#define to_icm_ah(ptr)		container_of(ptr, struct tavor_icm_ah, common.ibah)
#define to_icm_cq(ptr)		container_of(ptr, struct tavor_icm_cq, common)
#define to_icm_srq(ptr)		container_of(ptr, struct tavor_icm_srq, common)

/* records.c */
int tavor_icm_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
void tavor_icm_dealloc_ucontext(struct ib_ucontext *ibucontext);
int tavor_icm_record_get(struct tavor_ibdev *ib, struct tavor_ucontext *context,
			 struct tavor_record *record, u32 queue);
void tavor_icm_record_put(struct tavor_ibdev *ib, struct tavor_ucontext *context,
			  struct tavor_record *record);
u32 tavor_icm_user_record_label(struct tavor_ucontext *context, const struct tavor_record *record);

/* cq.c */
int tavor_icm_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int tavor_icm_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void tavor_icm_cq_update_ci(struct tavor_cq *cq);
void tavor_icm_cq_arm(struct tavor_cq *cq, u32 kind);
void tavor_icm_cq_ack_event(struct tavor_cq *cq);
bool tavor_icm_cq_take_user_arming(struct tavor_cq *cq);
u32 tavor_icm_cq_resized_ci(const struct tavor_cq *cq, u32 backlog);

/* ah.c */
int tavor_icm_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int tavor_icm_destroy_ah(struct ib_ah *ibah, u32 flags);

/* post_send.c */
void tavor_icm_commit_send_slow(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head);
int tavor_icm_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr);

/* post_recv.c */
void tavor_icm_init_recv_wqes(struct tavor_wq *rq);
int tavor_icm_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr);
int tavor_icm_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr);

#endif
