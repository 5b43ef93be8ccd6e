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

void tavor_cq_timer_start(struct tavor_ibdev *ib)
{
	queue_delayed_work(system_long_wq, &ib->cq_timer, msecs_to_jiffies(CQ_TIMER_PERIOD_MS));
}

static void tavor_cq_timer_work(struct work_struct *work)
{
	struct tavor_ibdev *ib = container_of(work, struct tavor_ibdev, cq_timer.work);
	bool needed = false;
	unsigned long index;
	struct tavor_cq *cq;

	mutex_lock(&ib->flush.mutex);
	xa_for_each(&ib->cqs, index, cq) {
		if (READ_ONCE(cq->eq->overflowed) && !READ_ONCE(cq->dying)) {
			needed = true;
			if (ib->ops->cq_take_user_arming(cq))
				tavor_cq_notify(cq);
		}
		cond_resched();
	}
	mutex_unlock(&ib->flush.mutex);

	if (needed && !tavor_failed(ib->fw))
		tavor_cq_timer_start(ib);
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
