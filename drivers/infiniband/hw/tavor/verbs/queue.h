/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* CQs, QPs and SRQs. */
#ifndef _TAVOR_VERBS_QUEUE_H
#define _TAVOR_VERBS_QUEUE_H

#include <linux/tavor/wqe.h>

#include "fw/eq.h"
#include "verbs/device.h"

/**
 * DOC: Locking
 *
 * From the outside in: the devlink lock, which orders starts and stops; a QP's
 * mutex; a CQ's resize mutex, a port's mutex or the multicast mutex; the
 * translation pool's mutex; a command slot; the command register's mutex. Only
 * spinlocks are taken under the device's flush mutex.
 *
 * The spinlocks disable interrupts. An EQ's lock is held around the consumer's
 * completion handler, and so comes before all others; once the card is stopped,
 * the flush mutex takes its place there. A send or receive queue's lock covers
 * posting. A CQ's lock covers polling, arming and the retired end of each queue
 * that completes on it, and comes before an SRQ's lock. On a QP's own queues,
 * posting and polling share no lock: each side publishes its own end.
 */

/* One WQE of a kernel queue, with all that posting and polling would have to work out */
struct tavor_wq_slot {
	u64 wr_id;
	struct tavor_wqe_head *wqe;
	struct tavor_wq_slot *next;
	__be32 address;
};

/*
 * One queue of a QP. A kernel queue is a ring in which the slots from oldest up
 * to next are outstanding. One more always stays free, so a request never
 * overwrites the WQE that has to link to it. A user queue has only its sizes.
 */
struct tavor_wq {
	/* guards all down to first_link, and the free slots */
	spinlock_t lock;
	bool open;		/* the QP's state takes work */
	struct tavor_wq_slot *next;
	struct tavor_wqe_head *last;
	/* the link to a new chain, kept from the card until the chain is whole */
	struct tavor_wqe_head first_link;
	/* The CQ's lock guards these two. */
	struct tavor_wq_slot *oldest;
	struct list_head cq_entry;

	struct tavor_qp *qp;
	__be32 qpn;
	u32 max_sge;
	u32 depth;
	u32 shift;
	/* Depths tend to be powers of two, so one more in the array would double it. */
	struct tavor_wq_slot extra;
};

/*
 * Leads polling from a CQE to its kernel QP, in one step and under the CQ's lock
 * alone. That lock guards the CQ's number here, and qp is valid only for a CQ
 * that finds its own. So a false CQE cannot reach a QP that is being destroyed.
 */
struct tavor_route {
	struct tavor_qp *qp;
	u32 cqn[2];		/* for receives and for sends; 0, a reserved number, for none */
};

/* What modify_qp was given since the last reset, where the card does not keep it as given */
struct tavor_qp_settings {
	int given;		/* IB_QP_* */
	int access;
	u32 qkey;
	u16 pkey_index;
	u8 port;
	u8 requester_depth;
	u8 responder_depth;
	u8 rnr_retry;
	u8 rate;
	u8 alternate_rate;
	bool drain_event;
};

struct tavor_qp {
	struct ib_qp ibqp;
	struct tavor_fw *fw;
	struct tavor_wq sq;
	struct tavor_wq rq;
	struct tavor_wq_slot *slots;
	struct tavor_queue_memory memory;
	u32 qpn;		/* the card's number, also for QP0 and QP1 */
	u32 max_inline;
	enum ib_wr_opcode last_opcode;

	/* held across a transition; guards changes to state, settings and port_open */
	struct mutex mutex;
	enum ib_qp_state state;
	struct tavor_qp_settings settings;
	bool port_open;

	bool is_user;
	bool signal_all;
	u32 uar;
	u32 wqe_key;

	/* a bit for each enum ib_event_type that event_work has yet to deliver */
	unsigned long events;
	struct work_struct event_work;
	/* IB_EVENT_QP_LAST_WQE_REACHED was raised since the QP last left the reset state */
	bool last_wqe_reached;
};

struct tavor_cq {
	struct ib_cq ibcq;
	struct tavor_fw *fw;
	u32 cqn;

	/* guards all down to queues, and a kernel CQ's ring */
	spinlock_t lock;
	u32 index;
	u32 mask;
	u32 unreported;		/* entries consumed, but not yet given back to the card */
	u32 spare;		/* how many may stay so */
	bool resizing;
	u32 armed_at;		/* index at the last arming */
	/* the queues of the last receive and send completion */
	struct tavor_wq *recent[2];
	struct tavor_queue_memory memory;
	/* the kernel queues that complete here */
	struct list_head queues;

	/* held across a resize, and by whoever else moves entries */
	struct mutex resize_lock;
	/* IB_CQ_SOLICITED or IB_CQ_NEXT_COMP until whoever calls the consumer takes it */
	u32 armed;
	/* its lock guards dying */
	struct tavor_eq *eq;
	bool dying;

	/* NULL for a kernel CQ */
	struct tavor_ucontext *context;
	u32 ring_pdn;
	char owner[TASK_COMM_LEN];
	pid_t owner_pid;
};

struct tavor_srq_slot {
	u64 wr_id;
	u32 next_free;
	bool posted;
};

struct tavor_srq {
	struct ib_srq ibsrq;
	struct tavor_fw *fw;
	u32 srqn;
	u32 max_wr;
	u32 max_sge;
	u32 shift;
	bool is_user;

	/* guards the rest. The free list is the order in which the card takes WQEs. */
	spinlock_t lock;
	u32 first_free;
	u32 last_free;
	struct tavor_wqe_head *last;
	struct tavor_srq_slot *slots;
	struct tavor_queue_memory memory;
};

#define to_qp(ptr)	container_of(ptr, struct tavor_qp, ibqp)
#define to_cq(ptr)	container_of(ptr, struct tavor_cq, ibcq)
#define to_srq(ptr)	container_of(ptr, struct tavor_srq, ibsrq)

static inline bool tavor_is_special(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static inline bool tavor_wq_sends(const struct tavor_wq *wq)
{
	return wq == &wq->qp->sq;
}

/* Posting fills slots until the one after is this. Needs the queue's lock. */
static inline const struct tavor_wq_slot *tavor_wq_bound(const struct tavor_wq *wq)
{
	/* Pairs with the release in tavor_wq_retire(). */
	return likely(wq->open) ? smp_load_acquire(&wq->oldest) : wq->next->next;
}

/* Why a request was not posted, if it met the bound or had too many entries */
static inline int tavor_wq_refusal(const struct tavor_wq *wq, bool at_bound)
{
	return at_bound && wq->open ? -ENOMEM : -EINVAL;
}

/* Makes the slots before @next outstanding. @last is the WQE of the last of them. */
static inline void tavor_wq_publish(struct tavor_wq *wq, struct tavor_wqe_head *last,
				    struct tavor_wq_slot *next)
{
	wq->last = last;
	/* Polling reads the wr_ids without the queue's lock. */
	smp_store_release(&wq->next, next);
}

/* The slot after the last outstanding one, for whoever holds the CQ's lock */
static inline struct tavor_wq_slot *tavor_wq_end(const struct tavor_wq *wq)
{
	/* Pairs with the release in tavor_wq_publish(). */
	return smp_load_acquire(&wq->next);
}

/* Frees @slot and those before it, and returns its wr_id. Needs the CQ's lock. */
static inline u64 tavor_wq_retire(struct tavor_wq *wq, const struct tavor_wq_slot *slot)
{
	u64 wr_id = slot->wr_id;

	/* The slot is read before a post can reuse it. */
	smp_store_release(&wq->oldest, slot->next);
	return wr_id;
}

/* A power of two, so that no WQE crosses a page */
static inline u32 tavor_stride_shift(u32 wqe_size)
{
	return order_base_2(max_t(u32, wqe_size, TAVOR_WQE_ALIGN));
}

static inline u32 tavor_receive_size(u32 sges)
{
	return sizeof(struct tavor_wqe_head) + sges * sizeof(struct tavor_wqe_data);
}

static inline void tavor_cq_notify(struct tavor_cq *cq)
{
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

/* cq.c */
int tavor_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		    struct uverbs_attr_bundle *attrs);
int tavor_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int tavor_cq_ring_alloc(struct tavor_ibdev *ib, struct tavor_queue_memory *memory, u32 cqe);
void tavor_cq_set_size(struct tavor_cq *cq, u32 cqe);
void tavor_cq_add_queue(struct tavor_cq *cq, struct tavor_wq *wq);
void tavor_cq_remove_queue(struct tavor_cq *cq, struct tavor_wq *wq);

/* cq_resize.c */
int tavor_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata);

/* cq_poll.c */
int tavor_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int tavor_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void tavor_cq_purge(struct tavor_cq *cq, struct tavor_wq *wq);

/* flush.c */
void tavor_flush_init(struct tavor_ibdev *ib);
void tavor_flush_schedule(struct ib_device *ibdev);
int tavor_flush_cq(struct tavor_cq *cq, int count, struct ib_wc *wc);
void tavor_flush_amend(struct tavor_cq *cq, int count, struct ib_wc *wc);

/* qp.c */
int tavor_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int tavor_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int tavor_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int tavor_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* qp_queues.c */
int tavor_qp_size(struct tavor_qp *qp, const struct ib_qp_init_attr *init);
void tavor_qp_get_cap(const struct tavor_qp *qp, struct ib_qp_cap *cap);
int tavor_qp_queues_alloc(struct tavor_qp *qp);
void tavor_qp_queues_free(struct tavor_qp *qp);
void tavor_qp_queues_admit(struct tavor_qp *qp, enum ib_qp_state state);
void tavor_qp_queues_empty(struct tavor_qp *qp);

/* qp_modify.c */
int tavor_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
void tavor_qp_reset(struct tavor_qp *qp);
int tavor_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init);

/* qp_context.c */
int tavor_qp_encode(const struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask,
		    struct tavor_qp_settings *settings, struct tavor_qp_box *box);
void tavor_qp_decode(const struct tavor_qp *qp, const struct tavor_qp_context *context,
		     struct ib_qp_attr *attr);

/* event.c */
void tavor_qp_events_init(struct tavor_qp *qp);
void tavor_qp_raise(struct tavor_qp *qp, enum ib_event_type type);

/* post_send.c */
int tavor_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr);

/* mlx.c */
int tavor_build_mlx(struct tavor_qp *qp, struct tavor_wqe_head *wqe, const struct ib_ud_wr *wr);

/* post_recv.c */
int tavor_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr);
int tavor_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr);
void tavor_srq_append(struct tavor_srq *srq, u32 slot);
bool tavor_srq_retire(struct tavor_srq *srq, __be32 address, u64 *wr_id);

/* srq.c */
int tavor_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int tavor_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata);
int tavor_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int tavor_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

#endif
