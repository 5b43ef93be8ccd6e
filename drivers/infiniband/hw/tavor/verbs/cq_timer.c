// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Completion events by timer
 *
 * When a process has overflowed an EQ, the card still writes the CQs that name it,
 * but their events are lost. They may belong to other users, who would wait for
 * ever. So for as long as such a CQ lasts, a timer answers each request to arm it.
 * The kernel cannot see into its ring, so the owner may find it empty. Verbs allow that.
 */

#include "fw/eq.h"
#include "verbs/queue.h"

#define CQ_TIMER_PERIOD_MS	20
/* In tavor_ibdev.cqs */
#define SERVED_BY_TIMER		XA_MARK_0

static void tavor_cq_timer_queue(struct tavor_ibdev *ib)
{
	queue_delayed_work(system_long_wq, &ib->cq_timer, msecs_to_jiffies(CQ_TIMER_PERIOD_MS));
}

/* For when there may be more CQs that need the timer */
void tavor_cq_timer_start(struct tavor_ibdev *ib)
{
	/* Pairs with the xchg() in tavor_cq_timer_work(). */
	smp_store_release(&ib->cq_timer_must_search, 1);
	tavor_cq_timer_queue(ib);
}

/* For a CQ whose creation can no longer fail. Until then, uverbs would keep a stale event. */
void tavor_cq_timer_admit(struct tavor_cq *cq)
{
	/* Either this sees the overflow, or the search that follows the overflow sees the CQ. */
	smp_store_mb(cq->created, true);
	if (READ_ONCE(cq->eq->overflowed))
		tavor_cq_timer_start(to_ibdev(cq->ibcq.device));
}

static void tavor_cq_timer_search(struct tavor_ibdev *ib)
{
	unsigned long index;
	struct tavor_cq *cq;

	xa_for_each(&ib->cqs, index, cq) {
		if (READ_ONCE(cq->created) && READ_ONCE(cq->eq->overflowed))
			xa_set_mark(&ib->cqs, index, SERVED_BY_TIMER);
		cond_resched();
	}
}

static void tavor_cq_timer_work(struct work_struct *work)
{
	struct tavor_ibdev *ib = container_of(work, struct tavor_ibdev, cq_timer.work);
	unsigned long index;
	struct tavor_cq *cq;

	mutex_lock(&ib->flush.mutex);
	if (xchg(&ib->cq_timer_must_search, 0))
		tavor_cq_timer_search(ib);
	xa_for_each_marked(&ib->cqs, index, cq, SERVED_BY_TIMER) {
		if (!READ_ONCE(cq->dying) && ib->ops->cq_take_user_arming(cq))
			tavor_cq_notify(cq);
		cond_resched();
	}
	mutex_unlock(&ib->flush.mutex);

	if (xa_marked(&ib->cqs, SERVED_BY_TIMER) && !tavor_failed(ib->fw))
		tavor_cq_timer_queue(ib);
}

void tavor_cq_timer_init(struct tavor_ibdev *ib)
{
	INIT_DELAYED_WORK(&ib->cq_timer, tavor_cq_timer_work);
}

/* Call once the event handlers have been removed. */
void tavor_cq_timer_cleanup(struct tavor_ibdev *ib)
{
	cancel_delayed_work_sync(&ib->cq_timer);
}
