// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resizing completion queues. The card switches rings, and software moves the entries. */

#include <rdma/mthca-abi.h>

#include "verbs/cq.h"

/* For a user CQ, libmthca moves the entries. */
static int tavor_resize_user_cq(struct tavor_cq *cq, u32 cqe, struct ib_udata *udata)
{
	struct mthca_resize_cq request;
	int err;

	/* libmthca leaves the reserved word uninitialised. */
	err = tavor_udata_result(cq->ibcq.device,
				 ib_copy_validate_udata_in(udata, request, reserved)) ?:
	      tavor_cmd_resize_cq(cq->fw, cq->cqn, tavor_cq_entries(cqe), request.lkey);
	if (!err)
		tavor_cq_set_size(cq, cqe);
	return err;
}

/* Until tavor_cq_thaw(), polling finds nothing and a request to arm is only recorded. */
static int tavor_cq_freeze(struct tavor_cq *cq, u32 cqe)
{
	struct tavor_ibdev *ib = to_ibdev(cq->ibcq.device);
	u32 backlog;

	spin_lock_irq(&cq->lock);
	backlog = tavor_cq_backlog(cq);
	if (backlog <= cqe) {
		ib->ops->cq_update_ci(cq);
		cq->resizing = true;
	}
	spin_unlock_irq(&cq->lock);

	if (backlog > cqe)
		return tavor_refuse(&ib->ibdev, -EINVAL, "CQ %#x holds %u entries, more than %u\n",
				    cq->cqn, backlog, cqe);
	return 0;
}

/* Copies the entries that wait to be polled to just before the card's next one. */
static void tavor_cq_switch_ring(struct tavor_cq *cq, struct tavor_queue_memory *memory, u32 cqe)
{
	u32 new_mask = tavor_cq_entries(cqe) - 1;
	u32 backlog = tavor_cq_backlog(cq);
	u32 i, first = to_ibdev(cq->ibcq.device)->ops->cq_resized_ci(cq, backlog);

	for (i = 0; i < backlog; i++)
		memcpy(tavor_ring_entry(&memory->buf, (first + i) & new_mask),
		       tavor_cqe_at(cq, cq->cons_index + i), sizeof(struct tavor_cqe));

	swap(cq->memory, *memory);
	cq->cons_index = first;
	cq->reported = first;
	tavor_cq_set_size(cq, cqe);
}

/* Makes up for a completion event or an arming that came while the CQ was frozen. */
static void tavor_cq_thaw(void *data)
{
	struct tavor_cq *cq = data;
	bool due = false;

	spin_lock(&cq->lock);
	cq->resizing = false;
	if (tavor_failed(cq->fw))
		tavor_flush_schedule_cq(cq);
	else if (tavor_cq_has_entries(cq))
		due = xchg(&cq->armed, 0);
	else if (cq->armed)
		to_ibdev(cq->ibcq.device)->ops->cq_arm(cq, cq->armed);
	spin_unlock(&cq->lock);

	if (due)
		tavor_cq_notify(cq);
}

static int tavor_resize_kernel_cq(struct tavor_cq *cq, u32 cqe)
{
	struct tavor_ibdev *ib = to_ibdev(cq->ibcq.device);
	struct tavor_queue_memory memory;
	int err;

	err = tavor_cq_ring_alloc(ib, &memory, cqe);
	if (err)
		return err;

	err = tavor_cq_freeze(cq, cqe);
	if (!err) {
		err = tavor_cmd_resize_cq(cq->fw, cq->cqn, tavor_cq_entries(cqe),
					  memory.region.key);
		if (!err) {
			spin_lock_irq(&cq->lock);
			tavor_cq_switch_ring(cq, &memory, cqe);
			spin_unlock_irq(&cq->lock);
		}
		/* The consumer's handler must not run twice at once. */
		tavor_comp_vector_call(cq->fw, cq->comp_vector, tavor_cq_thaw, cq);
	}
	tavor_queue_memory_free(ib->hmc, &memory);
	return err;
}

/* Older kernels also send their own consumers here, without udata. */
int tavor_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibcq->device);
	struct tavor_cq *cq = to_cq(ibcq);
	int err;

	err = tavor_check_range(ib, "cqe", cqe, 1, ib->attr.max_cqe);
	if (err)
		return err;

	mutex_lock(&cq->resize_lock);
	err = udata ? tavor_resize_user_cq(cq, cqe, udata) : tavor_resize_kernel_cq(cq, cqe);
	mutex_unlock(&cq->resize_lock);
	return err;
}
