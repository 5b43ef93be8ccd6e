// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Takes the card's events to the objects that they name, and to the RDMA core. */

#include "verbs/queue.h"

/* A QP's events, in the order of delivery if several are pending */
static const struct {
	u8 card;
	enum ib_event_type verbs;
} qp_events[] = {
	{ TAVOR_EVENT_ESTABLISHED,	IB_EVENT_COMM_EST },
	{ TAVOR_EVENT_PATH_MIGRATED,	IB_EVENT_PATH_MIG },
	{ TAVOR_EVENT_MIGRATION_FAILED,	IB_EVENT_PATH_MIG_ERR },
	{ TAVOR_EVENT_SEND_DRAINED,	IB_EVENT_SQ_DRAINED },
	{ TAVOR_EVENT_INVALID_REQUEST,	IB_EVENT_QP_REQ_ERR },
	{ TAVOR_EVENT_ACCESS_VIOLATION,	IB_EVENT_QP_ACCESS_ERR },
	{ TAVOR_EVENT_QP_FATAL,		IB_EVENT_QP_FATAL },
	{ TAVOR_EVENT_LAST_WQE,		IB_EVENT_QP_LAST_WQE_REACHED },
};

static struct xarray *tavor_object_array(struct tavor_ibdev *ib, enum tavor_id_kind kind)
{
	return kind == TAVOR_ID_QP ? &ib->qps : kind == TAVOR_ID_CQ ? &ib->cqs : &ib->srqs;
}

/* From here on, events can reach the object. */
int tavor_object_publish(struct tavor_ibdev *ib, enum tavor_id_kind kind, u32 number, void *object)
{
	return xa_insert(tavor_object_array(ib, kind), tavor_number_index(ib->hmc, kind, number),
			 object, GFP_KERNEL);
}

/*
 * Call this once the card has let go of the object. Its last events are
 * delivered, and not left to be counted as strays. On return no handler and no
 * flush can see it.
 */
void tavor_object_hide(struct tavor_ibdev *ib, enum tavor_id_kind kind, u32 number)
{
	tavor_async_events_drain(ib->fw);

	mutex_lock(&ib->flush.mutex);
	xa_erase(tavor_object_array(ib, kind), tavor_number_index(ib->hmc, kind, number));
	mutex_unlock(&ib->flush.mutex);
	tavor_events_sync(ib->fw);
}

/* The caller still has to compare the upper bits of the number. */
static void *tavor_object_find(struct tavor_ibdev *ib, enum tavor_id_kind kind, u32 number)
{
	return xa_load(tavor_object_array(ib, kind), tavor_number_index(ib->hmc, kind, number));
}

static struct tavor_cq *tavor_find_cq(struct tavor_ibdev *ib, u32 cqn)
{
	struct tavor_cq *cq = tavor_object_find(ib, TAVOR_ID_CQ, cqn);

	return cq && cq->cqn == cqn ? cq : NULL;
}

/* A move to another namespace calls this again, and may overlap the device's removal. */
void tavor_device_events_enable(struct tavor_ibdev *ib)
{
	spin_lock_irq(&ib->event_lock);
	ib->events_enabled = !ib->unregistering;
	spin_unlock_irq(&ib->event_lock);
}

/* The core queues events without a reference to the device, so wait for them here. */
void tavor_device_events_disable(struct tavor_ibdev *ib)
{
	spin_lock_irq(&ib->event_lock);
	ib->events_enabled = false;
	ib->unregistering = true;
	spin_unlock_irq(&ib->event_lock);
	flush_workqueue(ib_wq);
}

/* Sends a port or device event to all clients. Returns false if the device is not registered. */
bool tavor_dispatch_event(struct tavor_ibdev *ib, enum ib_event_type type, u32 port)
{
	struct ib_event event = { .device = &ib->ibdev, .element.port_num = port, .event = type };
	unsigned long flags;
	bool enabled;

	spin_lock_irqsave(&ib->event_lock, flags);
	enabled = ib->events_enabled;
	if (enabled)
		ib_dispatch_event(&event);
	spin_unlock_irqrestore(&ib->event_lock, flags);
	return enabled;
}

static void tavor_qp_event_work(struct work_struct *work)
{
	struct tavor_qp *qp = container_of(work, struct tavor_qp, event_work);
	struct ib_event event = { .device = qp->ibqp.device, .element.qp = &qp->ibqp };
	int i;

	for (i = 0; i < ARRAY_SIZE(qp_events); i++) {
		event.event = qp_events[i].verbs;
		if (test_and_clear_bit(event.event, &qp->events) && qp->ibqp.event_handler)
			qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	}
}

void tavor_qp_events_init(struct tavor_qp *qp)
{
	INIT_WORK(&qp->event_work, tavor_qp_event_work);
}

/* A QP's handler may sleep, so it runs from a work queue. */
void tavor_qp_raise_event(struct tavor_qp *qp, enum ib_event_type type)
{
	if (type == IB_EVENT_QP_LAST_WQE_REACHED)
		WRITE_ONCE(qp->last_wqe_reached, true);
	set_bit(type, &qp->events);
	queue_work(qp->fw->wq, &qp->event_work);
}

static bool tavor_qp_event(struct tavor_ibdev *ib, u8 type, u32 qpn)
{
	struct tavor_qp *qp = tavor_object_find(ib, TAVOR_ID_QP, qpn);
	int i;

	for (i = 0; qp && qp->qpn == qpn && i < ARRAY_SIZE(qp_events); i++) {
		if (qp_events[i].card == type) {
			tavor_qp_raise_event(qp, qp_events[i].verbs);
			return true;
		}
	}
	return false;
}

static bool tavor_srq_event(struct tavor_ibdev *ib, enum ib_event_type type, u32 srqn)
{
	struct tavor_srq *srq = tavor_object_find(ib, TAVOR_ID_SRQ, srqn);
	struct ib_event event = { .device = &ib->ibdev, .event = type };

	if (!srq || srq->srqn != srqn)
		return false;

	event.element.srq = &srq->ibsrq;
	if (srq->ibsrq.event_handler)
		srq->ibsrq.event_handler(&event, srq->ibsrq.srq_context);
	return true;
}

static bool tavor_cq_error_event(struct tavor_ibdev *ib, u32 cqn, bool overrun)
{
	struct ib_event event = { .device = &ib->ibdev, .event = IB_EVENT_CQ_ERR };
	const char *what = overrun ? "overran" : "cannot be written";
	struct tavor_cq *cq = tavor_find_cq(ib, cqn);

	if (!cq)
		return false;

	if (overrun)
		atomic64_inc(&ib->state->cq_overruns);
	if (cq->context)
		dev_warn_ratelimited(ib->fw->dev, "CQ %#x of %s[%d] %s\n", cqn, cq->owner,
				     cq->owner_pid, what);
	else
		dev_warn_ratelimited(ib->fw->dev, "CQ %#x of kernel module %s %s\n", cqn,
				     cq->owner, what);

	event.element.cq = &cq->ibcq;
	if (cq->ibcq.event_handler)
		cq->ibcq.event_handler(&event, cq->ibcq.cq_context);
	return true;
}

static bool tavor_port_event(struct tavor_ibdev *ib, u32 port, bool active)
{
	if (!rdma_is_port_valid(&ib->ibdev, port))
		return false;

	tavor_dispatch_event(ib, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR, port);
	return true;
}

static bool tavor_handle_event(struct tavor_listener *listener,
			       const struct tavor_async_event *event)
{
	struct tavor_ibdev *ib = container_of(listener, struct tavor_ibdev, listener);

	switch (event->type) {
	case TAVOR_EVENT_PORT_CHANGE:
		return tavor_port_event(ib, event->port, event->port_active);
	case TAVOR_EVENT_CQ_ERROR:
		return tavor_cq_error_event(ib, event->object, event->cq_overrun);
	case TAVOR_EVENT_SRQ_LIMIT:
		return tavor_srq_event(ib, IB_EVENT_SRQ_LIMIT_REACHED, event->object);
	case TAVOR_EVENT_SRQ_FATAL:
		return tavor_srq_event(ib, IB_EVENT_SRQ_ERR, event->object);
	default:
		return tavor_qp_event(ib, event->type, event->object);
	}
}

static bool tavor_handle_completion(struct tavor_listener *listener, u32 comp_vector, u32 cqn)
{
	struct tavor_ibdev *ib = container_of(listener, struct tavor_ibdev, listener);
	struct tavor_cq *cq = tavor_find_cq(ib, cqn);

	if (unlikely(!cq || cq->comp_vector != comp_vector))
		return false;
	if (unlikely(READ_ONCE(cq->dying)))
		return true;

	ib->ops->cq_ack_event(cq);
	/* A kernel consumer that has not armed its CQ may not be ready for its handler to run. */
	if (cq->context || xchg(&cq->armed, 0))
		tavor_cq_notify(cq);
	return true;
}

static void tavor_handle_overflow(struct tavor_listener *listener)
{
	tavor_cq_timer_start(container_of(listener, struct tavor_ibdev, listener));
}

void tavor_handlers_register(struct tavor_ibdev *ib)
{
	ib->listener = (struct tavor_listener) {
		.completion = tavor_handle_completion,
		.event = tavor_handle_event,
		.overflow = tavor_handle_overflow,
	};
	tavor_events_listen(ib->fw, &ib->listener);
}
