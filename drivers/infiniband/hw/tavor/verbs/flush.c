// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Flushing a stopped card
 *
 * A stopped card completes nothing, but kernel consumers wait for their work
 * before they let go of the device. So once a CQ's ring is empty, polling it
 * reports whatever its queues still hold as flushed. A work item stands in for
 * the interrupt. It looks at every queue once, when the card stops, and from then
 * on only at the CQs that a post or an arming has named, so draining many QPs takes
 * linear time. What the card had completed keeps its status, unless quirks.c
 * changes it.
 */

#include "verbs/cq.h"

static struct tavor_flush *tavor_flush_of(const struct tavor_cq *cq)
{
	return &to_ibdev(cq->ibcq.device)->flush;
}

/* The first queue on this CQ with a request outstanding, or NULL. Idle ones leave the list. */
static struct tavor_wq *tavor_flush_next_queue(struct tavor_cq *cq)
{
	struct tavor_flush *flush = tavor_flush_of(cq);
	struct tavor_wq *wq;

	lockdep_assert_held(&cq->lock);
	spin_lock(&flush->lock);
	while ((wq = list_first_entry_or_null(&cq->unflushed, struct tavor_wq, cq_entry)) &&
	       !tavor_wq_busy(wq))
		list_del_init(&wq->cq_entry);
	spin_unlock(&flush->lock);
	return wq;
}

/* Reports up to @count outstanding requests as flushed. The CQ's ring must be empty. */
int tavor_flush_cq(struct tavor_cq *cq, int count, struct ib_wc *wc)
{
	struct tavor_wq *wq;
	int flushed = 0;

	while (flushed < count && (wq = tavor_flush_next_queue(cq)))
		wc[flushed++] = tavor_wq_fail_oldest(wq, IB_WC_WR_FLUSH_ERR);
	return flushed;
}

/* Makes sure that a flush of @cq looks at @wq. A new queue starts out so. */
void tavor_flush_add_queue(struct tavor_cq *cq, struct tavor_wq *wq)
{
	struct tavor_flush *flush = tavor_flush_of(cq);
	unsigned long flags;

	spin_lock_irqsave(&flush->lock, flags);
	if (list_empty(&wq->cq_entry))
		list_add_tail(&wq->cq_entry, &cq->unflushed);
	spin_unlock_irqrestore(&flush->lock, flags);
}

void tavor_flush_remove_queue(struct tavor_cq *cq, struct tavor_wq *wq)
{
	struct tavor_flush *flush = tavor_flush_of(cq);

	lockdep_assert_held(&cq->lock);
	spin_lock(&flush->lock);
	list_del_init(&wq->cq_entry);
	spin_unlock(&flush->lock);
}

/* For a stopped card: has the CQ's handler called, if it is armed and has work to report. */
void tavor_flush_schedule_cq(struct tavor_cq *cq)
{
	struct tavor_flush *flush = tavor_flush_of(cq);
	unsigned long flags;

	spin_lock_irqsave(&flush->lock, flags);
	if (list_empty(&cq->due_entry))
		list_add_tail(&cq->due_entry, &flush->due_cqs);
	spin_unlock_irqrestore(&flush->lock, flags);
	queue_work(cq->fw->wq, &flush->work);
}

/* For a stopped card: takes the place of the doorbell after a post. */
void tavor_flush_schedule_queue(struct tavor_wq *wq)
{
	struct tavor_cq *cq = to_cq(wq->is_sq ? wq->qp->ibqp.send_cq : wq->qp->ibqp.recv_cq);

	tavor_flush_add_queue(cq, wq);
	tavor_flush_schedule_cq(cq);
}

/* On return no flush is using the CQ, and none will unless it is armed or posted to again. */
void tavor_flush_remove_cq(struct tavor_cq *cq)
{
	struct tavor_flush *flush = tavor_flush_of(cq);

	mutex_lock(&flush->mutex);
	spin_lock_irq(&flush->lock);
	list_del_init(&cq->due_entry);
	spin_unlock_irq(&flush->lock);
	mutex_unlock(&flush->mutex);
}

static void tavor_flush_raise_last_wqe(struct tavor_qp *qp)
{
	lockdep_assert_held(&to_ibdev(qp->ibqp.device)->flush.mutex);
	if (!qp->is_user && qp->ibqp.srq && READ_ONCE(qp->state) != IB_QPS_RESET &&
	    !READ_ONCE(qp->last_wqe_reached) && !tavor_quirk_no_last_wqe_event(qp))
		tavor_qp_raise_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* For a QP that has changed its state on a stopped card, which raises no last-WQE event */
void tavor_flush_qp_changed(struct tavor_qp *qp)
{
	struct tavor_flush *flush = &to_ibdev(qp->ibqp.device)->flush;

	mutex_lock(&flush->mutex);
	tavor_flush_raise_last_wqe(qp);
	mutex_unlock(&flush->mutex);
}

static void tavor_flush_sync_posts(struct tavor_wq *wq)
{
	/* A post that did not see the card stop has published its work once we get its lock. */
	spin_lock_irq(&wq->lock);
	tavor_flush_schedule_queue(wq);
	spin_unlock_irq(&wq->lock);
}

static void tavor_flush_everything(struct tavor_ibdev *ib)
{
	unsigned long index;
	struct tavor_qp *qp;
	struct tavor_cq *cq;

	mutex_lock(&ib->flush.mutex);
	xa_for_each(&ib->qps, index, qp) {
		if (!qp->is_user) {
			tavor_flush_sync_posts(&qp->sq);
			tavor_flush_sync_posts(&qp->rq);
			tavor_flush_raise_last_wqe(qp);
		}
		cond_resched();
	}
	xa_for_each(&ib->cqs, index, cq) {
		if (!cq->context)
			tavor_flush_schedule_cq(cq);
		cond_resched();
	}
	mutex_unlock(&ib->flush.mutex);
}

static void tavor_flush_wake_cq(struct tavor_cq *cq)
{
	bool due;

	spin_lock_irq(&cq->lock);
	due = !cq->resizing && !READ_ONCE(cq->dying) &&
	      (tavor_cq_has_entries(cq) || tavor_flush_next_queue(cq)) && xchg(&cq->armed, 0);
	spin_unlock_irq(&cq->lock);

	if (due) {
		local_bh_disable();
		tavor_cq_notify(cq);
		local_bh_enable();
	}
}

/* Returns false if the list is empty. */
static bool tavor_flush_wake_next(struct tavor_flush *flush, struct list_head *due)
{
	struct tavor_cq *cq;

	mutex_lock(&flush->mutex);
	spin_lock_irq(&flush->lock);
	cq = list_first_entry_or_null(due, struct tavor_cq, due_entry);
	if (cq)
		list_del_init(&cq->due_entry);
	spin_unlock_irq(&flush->lock);
	if (cq)
		tavor_flush_wake_cq(cq);
	mutex_unlock(&flush->mutex);
	return cq;
}

/* Returns false if the device is not registered yet. */
static bool tavor_flush_tell_clients(struct tavor_ibdev *ib)
{
	u32 port;

	if (!tavor_dispatch_event(ib, IB_EVENT_DEVICE_FATAL, 0))
		return false;
	/* IPoIB drops its carrier only for these, and a bond fails over only then. */
	rdma_for_each_port(&ib->ibdev, port)
		tavor_dispatch_event(ib, IB_EVENT_PORT_ERR, port);
	return true;
}

static void tavor_flush_work(struct work_struct *work)
{
	struct tavor_ibdev *ib = container_of(work, struct tavor_ibdev, flush.work);
	struct tavor_flush *flush = &ib->flush;
	LIST_HEAD(due);

	/* Wait for the last interrupts: a CQ's handler must never run twice at once. */
	tavor_events_sync(ib->fw);
	if (!flush->clients_told)
		flush->clients_told = tavor_flush_tell_clients(ib);
	if (!flush->begun)
		tavor_flush_everything(ib);
	flush->begun = true;

	/* One pass, or a handler that always posts again would hold up the device's removal. */
	spin_lock_irq(&flush->lock);
	list_splice_init(&flush->due_cqs, &due);
	spin_unlock_irq(&flush->lock);
	while (tavor_flush_wake_next(flush, &due))
		cond_resched();
}

/* For a stopped card: returns once its clients have been told. */
void tavor_flush_sync(struct tavor_ibdev *ib)
{
	queue_work(ib->fw->wq, &ib->flush.work);
	flush_work(&ib->flush.work);
}

static int tavor_flush_notify(struct notifier_block *block, unsigned long action, void *data)
{
	struct tavor_ibdev *ib = container_of(block, struct tavor_ibdev, flush.notifier);

	queue_work(ib->fw->wq, &ib->flush.work);
	return NOTIFY_OK;
}

void tavor_flush_init(struct tavor_ibdev *ib)
{
	struct tavor_flush *flush = &ib->flush;

	mutex_init(&flush->mutex);
	spin_lock_init(&flush->lock);
	INIT_LIST_HEAD(&flush->due_cqs);
	INIT_WORK(&flush->work, tavor_flush_work);
	flush->notifier.notifier_call = tavor_flush_notify;
	tavor_failure_notifier_register(ib->fw, &flush->notifier);
}

void tavor_flush_cleanup(struct tavor_ibdev *ib)
{
	tavor_failure_notifier_unregister(ib->fw, &ib->flush.notifier);
	cancel_work_sync(&ib->flush.work);
}
