/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* CQs, QPs and SRQs. */
#ifndef _TAVOR_VERBS_QUEUE_H
#define _TAVOR_VERBS_QUEUE_H

#include "verbs/record.h"
#include "verbs/wq.h"

/**
 * DOC: Locking
 *
 * From the outside in: the devlink lock, which orders starts and stops; the
 * semaphore that limits processes' modifications of QPs and SRQs; a QP's
 * mutex; a CQ's resize mutex, a port's mutex or the multicast mutex; the EQ pool's
 * mutex; the translation pool's, the ICM mutex or that of a process's doorbell
 * pages; a command slot; the command register's mutex. Only spinlocks are taken
 * under the device's flush mutex and fast registration's. Creating and destroying
 * wait for the work queue on which QP event handlers run, so those must do neither.
 *
 * The spinlocks disable interrupts. A vector's lock is held around the consumer's
 * completion handler, and so comes before all others; once the card is stopped,
 * the flush mutex takes its place there. The CQ timer holds only that mutex, since
 * uverbs' handler may run twice at once. A send or receive queue's lock covers
 * posting. A CQ's lock covers polling, arming and the tail of each queue
 * that completes on it, and comes before an SRQ's lock. On a QP's own queues,
 * posting and polling share no lock. Only a QP's reset takes the queue's lock
 * under the CQ's. The flush's spinlock, which guards its lists, that of fast
 * registration, and on 32-bit hosts that of the doorbells are the innermost.
 */

/*
 * Takes polling from a CQE's QP number to the kernel QP, under the CQ's lock
 * alone. A CQ may follow @qp only if it finds its own number in @cqn, which its
 * lock protects. So a false CQE cannot reach a QP that is being destroyed.
 */
struct tavor_qp_slot {
	struct tavor_qp *qp;
	u32 cqn[2];		/* for receives and for sends; 0, a reserved number, for none */
};

#define TAVOR_QP_SLOTS_PER_PAGE	256

/* The attributes set since the last reset that the card cannot give back as they were set */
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

enum { TAVOR_RQ, TAVOR_SQ };

struct tavor_qp {
	struct ib_qp ibqp;
	struct tavor_fw *fw;
	struct tavor_wq sq;
	struct tavor_wq rq;
	struct tavor_record records[2];		/* for TAVOR_RQ and TAVOR_SQ */
	struct tavor_wq_slot *slots;
	struct tavor_gate *gate;	/* if it can do fast registration */
	struct tavor_queue_memory memory;
	u32 sq_start;		/* the send queue's address; the receive queue's is 0 */
	u32 qpn;		/* the card's number, also for QP0 and QP1 */
	u32 max_inline;
	u32 mlx_psn;		/* of QP0's or QP1's next packet; under the send queue's lock */
	enum ib_wr_opcode max_opcode;	/* the highest that the transport and the card support */

	/* held across a transition; protects changes to state, settings and port_open */
	struct mutex mutex;
	enum ib_qp_state state;
	struct tavor_qp_settings settings;
	bool port_open;		/* this QP0 has had INIT_IB run for its port */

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
	struct tavor_record records[2];		/* indexed by their kind */

	/* protects all down to memory, and a kernel CQ's ring */
	spinlock_t lock;
	u32 cons_index;		/* free-running */
	u32 mask;
	u32 reported;		/* cons_index, as the card last heard it */
	u32 spare;		/* how far that may lag */
	bool resizing;
	bool had_stray;		/* only the first is logged */
	u32 dropped;		/* stray entries, less the receives that were failed for them */
	/* the queues of the last receive and send completion, or tavor_empty_wq */
	struct tavor_wq *recent[2];
	struct tavor_queue_memory memory;

	/* tavor_flush.lock protects these two. */
	struct list_head unflushed;	/* the kernel queues that may have requests outstanding */
	struct list_head due_entry;

	/* held across a resize or a purge, which both move entries */
	struct mutex resize_lock;
	/* IB_CQ_SOLICITED or IB_CQ_NEXT_COMP. Whoever calls the handler first swaps in 0. */
	u32 armed;
	u32 comp_vector;
	struct tavor_eq *eq;
	/* Its creation can no longer fail. */
	bool created;
	/* The consumer's handler is not called any more. */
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
	struct tavor_record record;

	/* protects the fields below. The card takes WQEs in the order of the free list. */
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

static inline bool tavor_qp_is_connected(const struct tavor_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC || qp->ibqp.qp_type == IB_QPT_UC;
}

static inline bool tavor_is_special(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

/* The stride is a power of two, so that no WQE crosses a page. */
static inline u32 tavor_stride_shift(u32 wqe_size)
{
	return order_base_2(max_t(u32, wqe_size, TAVOR_WQE_ALIGN));
}

static inline u32 tavor_receive_size(u32 sges)
{
	return sizeof(struct tavor_wqe_head) + sges * sizeof(struct tavor_wqe_data);
}

static inline struct tavor_wqe_head *tavor_srq_wqe(const struct tavor_srq *srq, u32 slot)
{
	return tavor_buf_at(&srq->memory.buf, slot << srq->shift);
}

/* Retires the oldest outstanding request without the card, and returns its completion. */
static inline struct ib_wc tavor_wq_fail_oldest(struct tavor_wq *wq, enum ib_wc_status status)
{
	return (struct ib_wc) {
		.wr_id = tavor_wq_retire(wq, wq->tail),
		.status = status,
		.qp = &wq->qp->ibqp,
	};
}

static inline void tavor_cq_notify(struct tavor_cq *cq)
{
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

/* cq.c */
extern struct tavor_wq tavor_empty_wq;
int tavor_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		    struct uverbs_attr_bundle *attrs);
int tavor_pre_destroy_cq(struct ib_cq *ibcq);
int tavor_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int tavor_cq_ring_alloc(struct tavor_ibdev *ib, struct tavor_queue_memory *memory, u32 cqe);
void tavor_cq_set_size(struct tavor_cq *cq, u32 cqe);
int tavor_qp_slot_prepare(struct tavor_ibdev *ib, u32 qpn);
void tavor_cq_add_queue(struct tavor_cq *cq, struct tavor_wq *wq);
void tavor_cq_remove_queue(struct tavor_cq *cq, struct tavor_wq *wq);

/* cq_resize.c */
int tavor_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata);

/* cq_poll.c */
void tavor_cq_purge(struct tavor_cq *cq, struct tavor_wq *wq);

/* flush.c */
void tavor_flush_init(struct tavor_ibdev *ib);
void tavor_flush_cleanup(struct tavor_ibdev *ib);
void tavor_flush_sync(struct tavor_ibdev *ib);
void tavor_flush_add_queue(struct tavor_cq *cq, struct tavor_wq *wq);
void tavor_flush_remove_queue(struct tavor_cq *cq, struct tavor_wq *wq);
void tavor_flush_remove_cq(struct tavor_cq *cq);
void tavor_flush_schedule_cq(struct tavor_cq *cq);
void tavor_flush_schedule_queue(struct tavor_wq *wq);
void tavor_flush_qp_changed(struct tavor_qp *qp);
int tavor_flush_cq(struct tavor_cq *cq, int count, struct ib_wc *wc);

/* quirks.c */
bool tavor_quirk_is_nvme_pd(const struct ib_pd *pd);
void tavor_quirk_wait_for_nvme(struct tavor_ibdev *ib);
void tavor_quirk_wait_for_late_pds(struct tavor_ibdev *ib);
void tavor_quirk_amend_wc(const struct tavor_cq *cq, struct ib_wc *wc);
bool tavor_quirk_mad_needs_ah(const struct tavor_pd *pd);
bool tavor_quirk_refuse_repeated_mad(const struct tavor_qp *qp, struct tavor_ah *ah);
bool tavor_quirk_pretend_qp1_restarts(const struct tavor_qp *qp, enum ib_qp_state from,
				      enum ib_qp_state to);
bool tavor_quirk_no_last_wqe_event(const struct tavor_qp *qp);
bool tavor_quirk_is_drain_marker(const struct tavor_qp *qp, const struct ib_send_wr *wr);

/* qp.c */
int tavor_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int tavor_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int tavor_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int tavor_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* qp_queues.c */
int tavor_qp_set_sizes(struct tavor_qp *qp, const struct ib_qp_init_attr *init);
void tavor_qp_get_cap(const struct tavor_qp *qp, struct ib_qp_cap *cap);
int tavor_qp_queues_alloc(struct tavor_qp *qp);
void tavor_qp_queues_free(struct tavor_qp *qp);
void tavor_qp_queues_set_state(struct tavor_qp *qp, enum ib_qp_state state);
void tavor_qp_queues_reset(struct tavor_qp *qp);

/* qp_modify.c */
int tavor_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
void tavor_qp_reset(struct tavor_qp *qp);
int tavor_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init);

/* qp_attr.c */
int tavor_qp_attr_to_params(const struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask,
			    struct tavor_qp_settings *settings, struct tavor_qp_params *params);
void tavor_qp_params_to_attr(const struct tavor_qp *qp, const struct tavor_qp_params *params,
			     struct ib_qp_attr *attr);

/* event.c */
void tavor_qp_events_init(struct tavor_qp *qp);
void tavor_qp_raise_event(struct tavor_qp *qp, enum ib_event_type type);

/* srq.c */
int tavor_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int tavor_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata);
int tavor_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int tavor_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);
bool tavor_srq_retire(struct tavor_srq *srq, __be32 address, u64 *wr_id);

#endif
