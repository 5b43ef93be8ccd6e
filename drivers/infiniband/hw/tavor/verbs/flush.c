// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Flushing a stopped card
 *
 * A stopped card completes nothing, but kernel consumers wait for their work
 * before they let go of the device. So once a CQ's ring is empty, polling it
 * reports whatever its queues still hold as flushed. A work item stands in for
 * the interrupt: it runs when the card stops, and after each later post or arm.
 * What the card had completed keeps its status, unless quirks.c changes it.
 */

#include "verbs/cq.h"

/* Reports up to @count outstanding requests as flushed. The CQ's ring must be empty. */
int tavor_flush_cq(struct tavor_cq *cq, int count, struct ib_wc *wc)
{
	struct tavor_wq *wq;
	int flushed = 0;

	lockdep_assert_held(&cq->lock);
	list_for_each_entry(wq, &cq->queues, cq_entry) {
		while (flushed < count && tavor_wq_busy(wq))
			wc[flushed++] = tavor_wq_fail_oldest(wq, IB_WC_WR_FLUSH_ERR);
		if (flushed == count)
			break;
	}
	return flushed;
}

static bool tavor_cq_has_work_to_flush(struct tavor_cq *cq)
{
	struct tavor_wq *wq;

	list_for_each_entry(wq, &cq->queues, cq_entry)
		if (tavor_wq_busy(wq))
			return true;
	return false;
}

static void tavor_flush_wake_cq(struct tavor_cq *cq)
{
	bool due;

	spin_lock_irq(&cq->lock);
	due = !cq->resizing &&
	      (tavor_cq_has_entries(cq) || tavor_cq_has_work_to_flush(cq)) &&
	      xchg(&cq->armed, 0);
	spin_unlock_irq(&cq->lock);

	if (due) {
		local_bh_disable();
		tavor_cq_notify(cq);
		local_bh_enable();
	}
}

static void tavor_wq_sync_posts(struct tavor_wq *wq)
{
	spin_lock_irq(&wq->lock);
	spin_unlock_irq(&wq->lock);
}

static void tavor_flush_qp(struct tavor_qp *qp)
{
	/* A post that did not see the card stop has published its work once we get its lock. */
	tavor_wq_sync_posts(&qp->sq);
	tavor_wq_sync_posts(&qp->rq);

	if (qp->ibqp.srq && READ_ONCE(qp->state) != IB_QPS_RESET &&
	    !READ_ONCE(qp->last_wqe_reached) && !tavor_quirk_no_last_wqe_event(qp))
		tavor_qp_raise_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

static void tavor_flush_work(struct work_struct *work)
{
	struct tavor_ibdev *ib = container_of(work, struct tavor_ibdev, flush_work);
	unsigned long index;
	struct tavor_qp *qp;
	struct tavor_cq *cq;

	/* Wait for the last interrupts: a CQ's handler must never run twice at once. */
	tavor_events_sync(ib->fw);
	if (!ib->fatal_event_sent)
		ib->fatal_event_sent = tavor_dispatch_event(ib, IB_EVENT_DEVICE_FATAL, 0);

	mutex_lock(&ib->flush_lock);
	xa_for_each(&ib->qps, index, qp) {
		if (!qp->is_user)
			tavor_flush_qp(qp);
		cond_resched();
	}
	xa_for_each(&ib->cqs, index, cq) {
		if (!cq->context)
			tavor_flush_wake_cq(cq);
		cond_resched();
	}
	mutex_unlock(&ib->flush_lock);
}

/* Only for a stopped card */
void tavor_flush_schedule(struct ib_device *ibdev)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);

	queue_work(ib->fw->wq, &ib->flush_work);
}

static int tavor_flush_notify(struct notifier_block *block, unsigned long action, void *data)
{
	tavor_flush_schedule(&container_of(block, struct tavor_ibdev, failure_notifier)->ibdev);
	return NOTIFY_OK;
}

void tavor_flush_init(struct tavor_ibdev *ib)
{
	mutex_init(&ib->flush_lock);
	INIT_WORK(&ib->flush_work, tavor_flush_work);
	ib->failure_notifier.notifier_call = tavor_flush_notify;
	tavor_failure_notifier_register(ib->fw, &ib->failure_notifier);
}

void tavor_flush_cleanup(struct tavor_ibdev *ib)
{
	tavor_failure_notifier_unregister(ib->fw, &ib->failure_notifier);
	cancel_work_sync(&ib->flush_work);
}
