/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/**
 * DOC: Work queues
 *
 * A kernel QP's send and receive queues are rings whose size is a power of two.
 * Two free-running counters say what is outstanding: head counts the requests
 * posted, and tail those retired. Request n lies in slot n modulo the size.
 *
 * Posting moves head under the queue's lock, and polling moves tail under the
 * CQ's, so the two never contend. Each side stores its counter with release
 * semantics and loads the other's with acquire. A return to the reset state
 * takes both locks and sets both counters to 0.
 */
#ifndef _TAVOR_VERBS_WQ_H
#define _TAVOR_VERBS_WQ_H

#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/tavor/wqe.h>

struct tavor_qp;
struct tavor_srq;

/* The alignment makes the size a power of two, so that indexing is a shift. */
struct tavor_wq_slot {
	u64 wr_id;
	struct tavor_wqe_head *wqe;
	__be32 address;		/* of the WQE in the QP's region, as links and CQEs give it */
} __aligned(16);

/* One queue of a QP. In a user QP only the last three fields are set. */
struct tavor_wq {
	/* protects all down to first_link, and the slots that are not outstanding */
	spinlock_t lock;
	u32 head;
	bool open;		/* the QP's state allows posting */
	u32 held;		/* requests from head on that the QP's gate holds back */
	u32 capacity;		/* depth while open and none is held, and otherwise 0 */
	struct tavor_wqe_head *last;	/* the WQE before head, which will link to the next */
	/* holds the link to a new chain until the chain is whole */
	struct tavor_wqe_head first_link;

	u32 tail;		/* under the CQ's lock */
	struct list_head cq_entry;	/* in tavor_cq.unflushed, or empty */

	struct tavor_qp *qp;
	struct tavor_srq *srq;	/* if set, it holds the WQEs in place of this receive queue */
	bool is_sq;
	struct tavor_wq_slot *slots;
	u32 mask;
	__be32 qpn;
	u32 max_sge;
	u32 depth;		/* the most requests outstanding */
	u32 shift;		/* log2 of the stride from one WQE to the next */
};

static inline struct tavor_wq_slot *tavor_wq_slot(const struct tavor_wq *wq, u32 counter)
{
	return &wq->slots[counter & wq->mask];
}

/* The counter at which posting has to stop */
static inline u32 tavor_wq_limit(const struct tavor_wq *wq)
{
	lockdep_assert_held(&wq->lock);
	/* Pairs with the release in tavor_wq_retire(). */
	return smp_load_acquire(&wq->tail) + wq->capacity;
}

/* How many more requests may be posted. Negative if a queue that holds some is closed. */
static inline int tavor_wq_room(const struct tavor_wq *wq)
{
	return tavor_wq_limit(wq) - wq->head;
}

/* How many requests a queue with a gate has room for, whatever its state */
static inline u32 tavor_wq_unused(const struct tavor_wq *wq)
{
	return tavor_wq_room(wq) - wq->capacity + wq->depth - wq->held;
}

static inline void tavor_wq_hold(struct tavor_wq *wq, u32 held)
{
	lockdep_assert_held(&wq->lock);
	WRITE_ONCE(wq->held, held);
	wq->capacity = wq->open && !held ? wq->depth : 0;
}

/* Makes the requests before @head outstanding. @last is the WQE of the last of them. */
static inline void tavor_wq_publish(struct tavor_wq *wq, struct tavor_wqe_head *last, u32 head)
{
	lockdep_assert_held(&wq->lock);
	wq->last = last;
	/* Polling reads the wr_ids without the queue's lock. */
	smp_store_release(&wq->head, head);
}

/* The head, as the polling side may read it */
static inline u32 tavor_wq_head(const struct tavor_wq *wq)
{
	/* Pairs with the release in tavor_wq_publish(). */
	return smp_load_acquire(&wq->head);
}

/* Whether a request is outstanding. For the polling side. */
static inline bool tavor_wq_busy(const struct tavor_wq *wq)
{
	return wq->tail != tavor_wq_head(wq);
}

/* Retires request number @counter and all before it, and returns its wr_id. */
static inline u64 tavor_wq_retire(struct tavor_wq *wq, u32 counter)
{
	u64 wr_id = tavor_wq_slot(wq, counter)->wr_id;

	/* The slot is read before a post can reuse it. */
	smp_store_release(&wq->tail, counter + 1);
	return wr_id;
}

/*
 * Finds the counter of the outstanding request whose WQE is at @address. Only a
 * send can have others before it, since an unsignalled one gets no CQE.
 */
static __always_inline bool tavor_wq_find(const struct tavor_wq *wq, __be32 address, bool send,
					  u32 *counter)
{
	u32 head = tavor_wq_head(wq);

	for (*counter = wq->tail; likely(*counter != head); ++*counter) {
		if (likely(tavor_wq_slot(wq, *counter)->address == address))
			return true;
		if (!send)
			break;
	}
	return false;
}

#endif
