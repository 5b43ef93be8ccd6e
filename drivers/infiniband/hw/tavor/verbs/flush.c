// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Flushing a stopped card
 *
 * A stopped card completes nothing, but kernel consumers wait for their work
 * before they let go of the device. So once a CQ's ring is empty, polling it
 * reports whatever its queues still hold as flushed. A work item stands in for
 * the interrupt: it runs when the card stops, and after each later post or arm.
 *
 * What the card had completed keeps its status, except for sends on an
 * IB_POLL_DIRECT CQ, which are reported as flushed too. Those can lie unpolled
 * while their owner gives up on them: ib_srp takes back all its send buffers when
 * it fails to make a new QP, and a late success would free one twice. A flush
 * never promises that a request was not carried out.
 *
 * MADs get a general error in place of a flush. The CM takes a flush for its own
 * cancellation and tells nobody, so a consumer that waits for a connection would
 * hold the device for ever. Later MADs are refused, since the MAD layer logs each
 * such error.
 */

#include "verbs/ring.h"

static bool outstanding(const struct tavor_wq *wq)
{
	return wq->oldest != tavor_wq_end(wq);
}

/* Needs the CQ's lock, and an empty ring. */
int tavor_flush_cq(struct tavor_cq *cq, int count, struct ib_wc *wc)
{
	struct tavor_wq *wq;
	int flushed = 0;

	list_for_each_entry(wq, &cq->queues, cq_entry) {
		while (flushed < count && outstanding(wq))
			wc[flushed++] = (struct ib_wc) {
				.wr_id = tavor_wq_retire(wq, wq->oldest),
				.status = IB_WC_WR_FLUSH_ERR,
				.qp = &wq->qp->ibqp,
			};
		if (flushed == count)
			break;
	}
	return flushed;
}

/* Makes the two exceptions above, in any completions that a stopped card's CQ gives. */
void tavor_flush_amend(struct tavor_cq *cq, int count, struct ib_wc *wc)
{
	bool direct = cq->ibcq.poll_ctx == IB_POLL_DIRECT;

	for (; count--; wc++) {
		if (direct && wc->status == IB_WC_SUCCESS && !(wc->opcode & IB_WC_RECV))
			wc->status = IB_WC_WR_FLUSH_ERR;
		if (wc->status == IB_WC_WR_FLUSH_ERR && tavor_is_special(wc->qp->qp_type))
			wc->status = IB_WC_GENERAL_ERR;
	}
}

static bool has_work_to_flush(struct tavor_cq *cq)
{
	struct tavor_wq *wq;

	list_for_each_entry(wq, &cq->queues, cq_entry)
		if (outstanding(wq))
			return true;
	return false;
}

static void wake_cq(struct tavor_cq *cq)
{
	bool due;

	spin_lock_irq(&cq->lock);
	due = !cq->resizing &&
	      (tavor_cqe_ready(tavor_cqe_at(cq, cq->index)) || has_work_to_flush(cq)) &&
	      xchg(&cq->armed, 0);
	spin_unlock_irq(&cq->lock);

	if (due) {
		local_bh_disable();
		tavor_cq_notify(cq);
		local_bh_enable();
	}
}

static void wait_for_poster(struct tavor_wq *wq)
{
	spin_lock_irq(&wq->lock);
	spin_unlock_irq(&wq->lock);
}

static void settle_qp(struct tavor_qp *qp)
{
	/* A post that took the card for alive has published its work once we get its lock. */
	wait_for_poster(&qp->sq);
	wait_for_poster(&qp->rq);

	/* Not during set-up: IPoIB frees a QP whose set-up fails without undoing the event. */
	if (qp->ibqp.srq && READ_ONCE(qp->state) >= IB_QPS_RTS &&
	    !READ_ONCE(qp->last_wqe_reached))
		tavor_qp_raise(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

static void flush_device(struct work_struct *work)
{
	struct tavor_ibdev *ib = container_of(work, struct tavor_ibdev, flush_work);
	unsigned long index;
	struct tavor_qp *qp;
	struct tavor_cq *cq;

	/* A CQ's handler must never run twice at once. */
	tavor_events_sync(ib->fw);
	if (!ib->fatal_event_sent)
		ib->fatal_event_sent = tavor_announce(ib, IB_EVENT_DEVICE_FATAL, 0);

	mutex_lock(&ib->flush_lock);
	xa_for_each(&ib->qps, index, qp) {
		if (!qp->is_user)
			settle_qp(qp);
		cond_resched();
	}
	xa_for_each(&ib->cqs, index, cq) {
		if (!cq->context)
			wake_cq(cq);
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

void tavor_flush_init(struct tavor_ibdev *ib)
{
	mutex_init(&ib->flush_lock);
	INIT_WORK(&ib->flush_work, flush_device);
}
