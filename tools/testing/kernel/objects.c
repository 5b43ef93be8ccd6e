// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying a session's objects, which the test knows by handles. */

#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/sched/mm.h>

#include "consumer.h"

#define MAX_RESULTS	256

struct object *find(struct session *session, const char *key, enum kind kind)
{
	struct object *object = xa_load(&session->objects, get(session, key));

	return object && object->kind == kind ? object : NULL;
}

static void forget(struct object *object)
{
	struct session *session = object->session;

	if (object->buffer)
		dma_free_coherent(session->device->dma_device, object->size, object->buffer,
				  object->dma);
	kfifo_free(&object->results);
	xa_erase(&session->objects, object->handle);
	kfree(object);
}

/* Objects of every kind but PDs and CQs need a "pd". */
static int create(struct session *session, enum kind kind,
		  int (*make)(struct session *session, struct object *object))
{
	struct object *object, *domain = find(session, "pd", KIND_PD);
	int err;

	if (!domain && kind != KIND_PD && kind != KIND_CQ)
		return -EBADF;
	object = kzalloc(sizeof(*object), GFP_KERNEL);
	if (!object)
		return -ENOMEM;

	object->session = session;
	object->kind = kind;
	object->domain = domain;
	object->handle = ++session->last_handle;
	err = xa_insert(&session->objects, object->handle, object, GFP_KERNEL) ?:
	      make(session, object);
	if (err)
		forget(object);
	return err;
}

static int announce(struct session *session, int err)
{
	if (!err)
		put(session, "handle", session->last_handle);
	return err;
}

/*
 * Without fast registration the core's only remote key is its global one, which
 * allows no atomics. So this calls the device's operation as the core would.
 */
static int open_memory(struct object *pd)
{
	struct ib_device *device = pd->pd->device;

	pd->mr = device->ops.get_dma_mr(pd->pd, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ |
					IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC);
	if (IS_ERR(pd->mr))
		return PTR_ERR(pd->mr);
	pd->mr->device = device;
	pd->mr->pd = pd->pd;
	return 0;
}

static int make_pd(struct session *session, struct object *object)
{
	int err;

	object->size = get(session, "size");
	object->buffer = dma_alloc_coherent(session->device->dma_device, object->size, &object->dma,
					    GFP_KERNEL);
	if (!object->buffer)
		return -ENOMEM;

	object->pd = ib_alloc_pd(session->device, 0);
	if (IS_ERR(object->pd))
		return PTR_ERR(object->pd);
	err = open_memory(object);
	if (err) {
		ib_dealloc_pd(object->pd);
		return err;
	}
	put(session, "address", object->dma);
	put(session, "lkey", object->pd->local_dma_lkey);
	put(session, "rkey", object->mr->rkey);
	return 0;
}

static void object_event(struct ib_event *event, void *context)
{
	struct object *object = context;

	log_event(object->session, event->event, object->handle);
	if (object->linger_ms) {
		msleep(object->linger_ms);
		log_event(object->session, EVENT_HANDLED, object->handle);
	}
}

static void completion_event(struct ib_cq *cq, void *context)
{
	struct object *object = context;

	log_event(object->session, EVENT_COMPLETION, object->handle);
}

static int make_cq(struct session *session, struct object *object)
{
	struct ib_cq_init_attr init = { .cqe = get(session, "size") };

	object->managed = get(session, "managed");
	if (object->managed && kfifo_alloc(&object->results, MAX_RESULTS, GFP_KERNEL))
		return -ENOMEM;

	object->direct = get(session, "direct");
	object->cq = object->managed || object->direct ?
		ib_alloc_cq(session->device, object, init.cqe, 0,
			    object->managed ? IB_POLL_WORKQUEUE : IB_POLL_DIRECT) :
		ib_create_cq(session->device, completion_event, object_event, object, &init);
	if (IS_ERR(object->cq))
		return PTR_ERR(object->cq);
	put(session, "size", object->cq->cqe);
	return 0;
}

static int make_srq(struct session *session, struct object *object)
{
	struct ib_srq_init_attr init = {
		.event_handler = object_event,
		.srq_context = object,
		.attr = { .max_wr = get(session, "max_wr"), .max_sge = get(session, "max_sge") },
	};

	object->srq = ib_create_srq(object->domain->pd, &init);
	if (IS_ERR(object->srq))
		return PTR_ERR(object->srq);
	put(session, "max_wr", init.attr.max_wr);
	return 0;
}

static int make_qp(struct session *session, struct object *object)
{
	struct object *send_cq = find(session, "send_cq", KIND_CQ);
	struct object *recv_cq = find(session, "recv_cq", KIND_CQ);
	struct object *srq = find(session, "srq", KIND_SRQ);
	struct ib_qp_init_attr init = {
		.event_handler = object_event,
		.qp_context = object,
		.srq = srq ? srq->srq : NULL,
		.sq_sig_type = get(session, "signal_all") ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = get(session, "type"),
	};

	if (!send_cq || !recv_cq)
		return -EBADF;
	init.send_cq = send_cq->cq;
	init.recv_cq = recv_cq->cq;
	get_caps(session, &init.cap);

	object->linger_ms = get(session, "linger_ms");
	object->managed = send_cq->managed && recv_cq->managed;
	object->qp = ib_create_qp(object->domain->pd, &init);
	if (IS_ERR(object->qp))
		return PTR_ERR(object->qp);
	put(session, "qpn", object->qp->qp_num);
	put_caps(session, &init.cap);
	return 0;
}

static int make_ah(struct session *session, struct object *object)
{
	struct rdma_ah_attr attr = {};

	get_address(session, &attr);
	object->ah = rdma_create_ah(object->domain->pd, &attr,
				    get(session, "atomic") ? 0 : RDMA_CREATE_AH_SLEEPABLE);
	return PTR_ERR_OR_ZERO(object->ah);
}

static int make_mr(struct session *session, struct object *object)
{
	object->fast_mr = ib_alloc_mr(object->domain->pd, get(session, "type"),
				      get(session, "pages"));
	if (IS_ERR(object->fast_mr))
		return PTR_ERR(object->fast_mr);
	put(session, "key", object->fast_mr->rkey);
	return 0;
}

int verb_mr(struct session *session)
{
	return announce(session, create(session, KIND_MR, make_mr));
}

int verb_pd(struct session *session)
{
	return announce(session, create(session, KIND_PD, make_pd));
}

int verb_cq(struct session *session)
{
	return announce(session, create(session, KIND_CQ, make_cq));
}

int verb_srq(struct session *session)
{
	return announce(session, create(session, KIND_SRQ, make_srq));
}

int verb_qp(struct session *session)
{
	return announce(session, create(session, KIND_QP, make_qp));
}

/* Makes "spares" first, whose handles come just before the one in the reply. */
int verb_ah(struct session *session)
{
	u64 spares = get(session, "spares");
	int err;

	do {
		err = create(session, KIND_AH, make_ah);
		cond_resched();
	} while (!err && spares--);
	return announce(session, err);
}

static int release(struct object *object)
{
	switch (object->kind) {
	case KIND_PD:
		return object->pd->device->ops.dereg_mr(object->mr, NULL) ?:
		       ib_dealloc_pd_user(object->pd, NULL);
	case KIND_CQ:
		if (!object->managed && !object->direct)
			return ib_destroy_cq_user(object->cq, NULL);
		ib_free_cq(object->cq);
		return 0;
	case KIND_SRQ:
		return ib_destroy_srq_user(object->srq, NULL);
	case KIND_QP:
		return ib_destroy_qp(object->qp);
	case KIND_MR:
		return ib_dereg_mr(object->fast_mr);
	default:
		return rdma_destroy_ah_user(object->ah, RDMA_DESTROY_AH_SLEEPABLE, NULL);
	}
}

int verb_destroy(struct session *session)
{
	struct object *object = xa_load(&session->objects, get(session, "on"));
	unsigned int flags;
	int err;

	if (!object)
		return -EBADF;

	/* IPoIB and SRP destroy on the way to free memory. This has the kernel check that. */
	flags = memalloc_noreclaim_save();
	err = release(object);
	memalloc_noreclaim_restore(flags);
	if (!err)
		forget(object);
	return err;
}

static void drain_if_in_use(struct ib_qp *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	if (!ib_query_qp(qp, &attr, IB_QP_STATE, &init) && attr.qp_state != IB_QPS_RESET)
		ib_drain_qp(qp);
}

/* QPs go first, as they may still use address handles. The rest is younger than what it needs. */
void destroy_all(struct session *session)
{
	struct object *object;
	unsigned long handle;

	xa_for_each(&session->objects, handle, object) {
		if (object->kind != KIND_QP)
			continue;
		if (object->managed && !object->drained)
			drain_if_in_use(object->qp);
		WARN_ON(release(object));
		forget(object);
	}
	for (handle = session->last_handle; handle; handle--) {
		object = xa_load(&session->objects, handle);
		if (object) {
			WARN_ON(release(object));
			forget(object);
		}
		cond_resched();
	}
}

static void *span(struct session *session, struct object *pd)
{
	u64 offset = get(session, "offset");

	return offset <= pd->size && get(session, "size") <= pd->size - offset ?
		pd->buffer + offset : NULL;
}

int verb_store(struct session *session, struct object *pd)
{
	void *bytes = span(session, pd);

	if (!bytes)
		return -ERANGE;
	get_bytes(session, "data", bytes, get(session, "size"));
	return 0;
}

int verb_load(struct session *session, struct object *pd)
{
	void *bytes = span(session, pd);

	if (!bytes)
		return -ERANGE;
	put_bytes(session, "data", bytes, get(session, "size"));
	return 0;
}
