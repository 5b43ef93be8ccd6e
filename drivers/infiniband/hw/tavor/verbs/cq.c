// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying completion queues. */

#include <rdma/mthca-abi.h>

#include "hmc/eqs.h"
#include "verbs/cq.h"

/* Stands for a queue that does not exist. It holds no request, so any CQE for it is stray. */
struct tavor_wq tavor_empty_wq;

int tavor_cq_ring_alloc(struct tavor_ibdev *ib, struct tavor_queue_memory *memory, u32 cqe)
{
	u32 entries = tavor_cq_entries(cqe);
	int err;

	err = tavor_queue_memory_alloc(ib->hmc, memory, entries * TAVOR_RING_ENTRY_SIZE,
				       ib->hmc->pdn, TAVOR_MPT_LOCAL_WRITE);
	if (!err)
		tavor_ring_init(&memory->buf, entries);
	return err;
}

/*
 * A kernel CQ is rounded up to a power of two. Its spare entries let us delay
 * the consumer-index doorbell.
 */
void tavor_cq_set_size(struct tavor_cq *cq, u32 cqe)
{
	u32 max_spare = cq->context ? 0 : to_ibdev(cq->ibcq.device)->ops->max_cq_spare;

	cq->mask = tavor_cq_entries(cqe) - 1;
	cq->spare = min(cq->mask - cqe, max_spare);
	cq->ibcq.cqe = cq->mask - cq->spare;
}

static int tavor_cq_use_user_ring(struct tavor_cq *cq, struct ib_udata *udata,
				  struct tavor_cq_params *params)
{
	struct mthca_create_cq_resp response = { .cqn = cq->cqn };
	struct ib_device *ibdev = cq->ibcq.device;
	struct mthca_create_cq request;
	int err;

	err = tavor_check_response_room(ibdev, udata, sizeof(response)) ?:
	      tavor_udata_result(ibdev, ib_copy_validate_udata_in(udata, request, set_db_index)) ?:
	      tavor_udata_result(ibdev, ib_respond_udata(udata, response));
	if (err)
		return err;

	if (!tavor_pdn_hold(cq->context, request.pdn))
		return tavor_refuse(ibdev, -EINVAL, "create_cq: PD %#x is not the caller's\n",
				    request.pdn);

	cq->records[TAVOR_RECORD_CQ_CONSUMER].index = request.set_db_index;
	cq->records[TAVOR_RECORD_CQ_CONSUMER].user_page = request.set_db_page;
	cq->records[TAVOR_RECORD_CQ_ARM].index = request.arm_db_index;
	cq->records[TAVOR_RECORD_CQ_ARM].user_page = request.arm_db_page;
	cq->ring_pdn = request.pdn;
	get_task_comm(cq->owner, current);
	cq->owner_pid = task_tgid_nr(current);
	params->pdn = request.pdn;
	params->key = request.lkey;
	return 0;
}

static int tavor_cq_use_kernel_ring(struct tavor_cq *cq, u32 cqe, struct tavor_cq_params *params)
{
	struct tavor_ibdev *ib = to_ibdev(cq->ibcq.device);
	int err;

	err = tavor_cq_ring_alloc(ib, &cq->memory, cqe);
	if (err)
		return err;

	strscpy(cq->owner, cq->ibcq.res.kern_name ?: "unknown", sizeof(cq->owner));
	params->pdn = ib->hmc->pdn;
	params->key = cq->memory.region.key;
	return 0;
}

static void tavor_cq_release_ring(struct tavor_cq *cq)
{
	if (cq->context)
		tavor_pdn_release(cq->context, cq->ring_pdn);
	else
		tavor_queue_memory_free(to_ibdev(cq->ibcq.device)->hmc, &cq->memory);
}

static void tavor_cq_hide(struct tavor_cq *cq)
{
	tavor_object_hide(to_ibdev(cq->ibcq.device), TAVOR_ID_CQ, cq->cqn);
	tavor_flush_remove_cq(cq);
}

static int tavor_cq_enable(struct tavor_cq *cq, struct tavor_cq_params *params)
{
	struct tavor_ibdev *ib = to_ibdev(cq->ibcq.device);
	int err;

	params->entries = cq->mask + 1;
	params->uar = tavor_uar_of(ib, cq->context);
	params->consumer_record = cq->records[TAVOR_RECORD_CQ_CONSUMER].index;
	params->arm_record = cq->records[TAVOR_RECORD_CQ_ARM].index;

	cq->eq = tavor_eqs_add_cq(ib->hmc, cq->comp_vector, cq->context);
	if (IS_ERR(cq->eq))
		return PTR_ERR(cq->eq);
	cq->comp_vector = tavor_eq_comp_vector(cq->eq);
	params->eq = cq->eq;

	err = tavor_object_publish(ib, TAVOR_ID_CQ, cq->cqn, cq);
	if (err)
		goto err_eq;
	err = tavor_cmd_sw2hw_cq(ib->fw, cq->cqn, params);
	if (err)
		goto err_hide;
	tavor_cq_timer_admit(cq);
	return 0;

err_hide:
	tavor_cq_hide(cq);
err_eq:
	tavor_eqs_remove_cq(ib->hmc, cq->eq);
	return err;
}

static int tavor_cq_check_init(struct tavor_ibdev *ib, const struct ib_cq_init_attr *init)
{
	if (init->flags)
		return tavor_refuse(&ib->ibdev, -EOPNOTSUPP, "create_cq: unsupported flags %#x\n",
				    init->flags);
	return tavor_check_range(ib, "cqe", init->cqe, 1, ib->attr.max_cqe);
}

int tavor_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		    struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct tavor_ibdev *ib = to_ibdev(ibcq->device);
	struct tavor_cq_params params = {};
	struct tavor_cq *cq = to_cq(ibcq);
	int err;

	err = tavor_cq_check_init(ib, init);
	if (err)
		return err;

	cq->fw = ib->fw;
	/* The core checks a process's vector, and ib_mthca ignores a kernel consumer's. */
	cq->comp_vector = init->comp_vector % ib->ibdev.num_comp_vectors;
	cq->context = tavor_caller(udata);
	spin_lock_init(&cq->lock);
	mutex_init(&cq->resize_lock);
	INIT_LIST_HEAD(&cq->unflushed);
	INIT_LIST_HEAD(&cq->due_entry);
	cq->records[TAVOR_RECORD_CQ_CONSUMER].kind = TAVOR_RECORD_CQ_CONSUMER;
	cq->records[TAVOR_RECORD_CQ_ARM].kind = TAVOR_RECORD_CQ_ARM;
	cq->recent[0] = &tavor_empty_wq;
	cq->recent[1] = &tavor_empty_wq;
	tavor_cq_set_size(cq, init->cqe);

	err = tavor_number_alloc(ib->hmc, TAVOR_ID_CQ, &cq->cqn);
	if (err)
		return err;
	err = udata ? tavor_cq_use_user_ring(cq, udata, &params) :
		      tavor_cq_use_kernel_ring(cq, init->cqe, &params);
	if (err)
		goto err_number;
	err = tavor_records_get(ib, cq->context, cq->records, ARRAY_SIZE(cq->records), cq->cqn);
	if (err)
		goto err_ring;
	err = tavor_cq_enable(cq, &params);
	if (err)
		goto err_records;
	return 0;

err_records:
	tavor_records_put(ib, cq->context, cq->records, ARRAY_SIZE(cq->records));
err_ring:
	tavor_cq_release_ring(cq);
err_number:
	tavor_number_free(ib->hmc, TAVOR_ID_CQ, cq->cqn);
	return err;
}

/*
 * On return the CQ's completion handler is not running, and will not run again.
 * ib_free_cq() calls this before it cancels the work that the handler queues.
 */
int tavor_pre_destroy_cq(struct ib_cq *ibcq)
{
	struct tavor_cq *cq = to_cq(ibcq);

	if (!cq->dying) {
		WRITE_ONCE(cq->dying, true);
		tavor_events_sync(cq->fw);
		tavor_flush_remove_cq(cq);
	}
	return 0;
}

int tavor_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibcq->device);
	struct tavor_cq *cq = to_cq(ibcq);

	/* Acknowledging an event may ring a doorbell, which must not name a CQ that is gone. */
	tavor_pre_destroy_cq(ibcq);

	tavor_cmd_hw2sw_cq(ib->fw, cq->cqn);
	/* Another CQ may get this one's room in the EQ, and its number. */
	tavor_comp_vector_drain(ib->fw, cq->comp_vector);
	tavor_cq_hide(cq);
	tavor_eqs_remove_cq(ib->hmc, cq->eq);

	if (!cq->context)
		tavor_records_put(ib, NULL, cq->records, ARRAY_SIZE(cq->records));
	tavor_cq_release_ring(cq);
	tavor_number_free(ib->hmc, TAVOR_ID_CQ, cq->cqn);
	return 0;
}

/* Comes before the first tavor_cq_add_queue() of a QP. */
int tavor_qp_slot_prepare(struct tavor_ibdev *ib, u32 qpn)
{
	u32 index = tavor_number_index(ib->hmc, TAVOR_ID_QP, qpn);
	struct tavor_qp_slot *page, **place = &ib->qp_slots[index / TAVOR_QP_SLOTS_PER_PAGE];

	if (READ_ONCE(*place))
		return 0;
	page = kzalloc_objs(*page, TAVOR_QP_SLOTS_PER_PAGE);
	if (!page)
		return -ENOMEM;
	if (cmpxchg(place, NULL, page))
		kfree(page);
	return 0;
}

void tavor_cq_add_queue(struct tavor_cq *cq, struct tavor_wq *wq)
{
	struct tavor_qp_slot *slot = tavor_qp_slot(cq, wq->qp->qpn);

	spin_lock_irq(&cq->lock);
	WRITE_ONCE(slot->qp, wq->qp);
	WRITE_ONCE(slot->cqn[wq->is_sq], cq->cqn);
	INIT_LIST_HEAD(&wq->cq_entry);
	tavor_flush_add_queue(cq, wq);
	spin_unlock_irq(&cq->lock);
}

void tavor_cq_remove_queue(struct tavor_cq *cq, struct tavor_wq *wq)
{
	spin_lock_irq(&cq->lock);
	WRITE_ONCE(tavor_qp_slot(cq, wq->qp->qpn)->cqn[wq->is_sq], 0);
	cq->recent[wq->is_sq] = &tavor_empty_wq;
	tavor_flush_remove_queue(cq, wq);
	spin_unlock_irq(&cq->lock);
}
