// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, changing and destroying shared receive queues. */

#include <rdma/mthca-abi.h>

#include "hmc/eqs.h"
#include "verbs/queue.h"

/* Its limit event. Each of its QPs has room for a report of its failure. */
static const struct tavor_event_counts tavor_srq_events = { .of[TAVOR_EVENTS_PROGRESS] = 1 };

/* Makes @next follow @slot in the free list, for the driver and for the card. */
static void tavor_srq_link(struct tavor_srq *srq, u32 slot, u32 next)
{
	srq->slots[slot].next_free = next;
	tavor_srq_wqe(srq, slot)->next = cpu_to_be32(next << srq->shift | TAVOR_WQE_RECEIVE);
}

static void tavor_srq_append(struct tavor_srq *srq, u32 slot)
{
	/* The SRQ's QPs may complete on different CQs, so a CQ's lock is not enough. */
	lockdep_assert_held(&srq->lock);
	tavor_srq_link(srq, srq->last_free, slot);
	srq->last_free = slot;
}

/* Frees the WQE at @address, if it is posted. */
bool tavor_srq_retire(struct tavor_srq *srq, __be32 address, u64 *wr_id)
{
	u32 slot = be32_to_cpu(address) >> srq->shift;
	bool posted;

	lockdep_assert_irqs_disabled();
	spin_lock(&srq->lock);
	posted = slot <= srq->max_wr && srq->slots[slot].posted;
	if (posted) {
		*wr_id = srq->slots[slot].wr_id;
		srq->slots[slot].posted = false;
		tavor_srq_append(srq, slot);
	}
	spin_unlock(&srq->lock);
	return posted;
}

static int tavor_srq_use_user_queue(struct tavor_srq *srq, struct ib_udata *udata, u32 *key)
{
	struct mthca_create_srq_resp response = { .srqn = srq->srqn };
	struct ib_device *ibdev = srq->ibsrq.device;
	struct mthca_create_srq request;
	int err;

	err = tavor_check_response_room(ibdev, udata, sizeof(response)) ?:
	      tavor_udata_result(ibdev, ib_copy_validate_udata_in(udata, request, db_page)) ?:
	      tavor_udata_result(ibdev, ib_respond_udata(udata, response));
	if (err)
		return err;

	*key = request.lkey;
	srq->record.index = request.db_index;
	srq->record.user_page = request.db_page;
	return 0;
}

static int tavor_srq_use_kernel_queue(struct tavor_srq *srq, u32 *key)
{
	u32 slot, slots = srq->max_wr + 1;
	int err;

	srq->slots = kvzalloc_objs(*srq->slots, slots);
	if (!srq->slots)
		return -ENOMEM;

	err = tavor_queue_memory_alloc(to_ibdev(srq->ibsrq.device)->hmc, &srq->memory,
				       slots << srq->shift, to_pd(srq->ibsrq.pd)->pdn, 0);
	if (err) {
		kvfree(srq->slots);
		return err;
	}

	for (slot = 1; slot < slots; slot++)
		tavor_srq_link(srq, slot - 1, slot);
	srq->last_free = slots - 1;
	srq->last = tavor_srq_wqe(srq, srq->last_free);
	*key = srq->memory.region.key;
	return 0;
}

static void tavor_srq_release_queue(struct tavor_srq *srq)
{
	if (srq->is_user)
		return;
	tavor_queue_memory_free(to_ibdev(srq->ibsrq.device)->hmc, &srq->memory);
	kvfree(srq->slots);
}

static int tavor_srq_enable(struct tavor_srq *srq, u32 key, u32 uar)
{
	struct tavor_ibdev *ib = to_ibdev(srq->ibsrq.device);
	struct tavor_srq_params params = {
		.entries = srq->max_wr + 1,
		.stride = BIT(srq->shift),
		.key = key,
		.pdn = to_pd(srq->ibsrq.pd)->pdn,
		.uar = uar,
		.record = srq->record.index,
	};
	int err;

	err = tavor_eqs_reserve(ib->hmc, tavor_srq_events);
	if (err)
		return err;
	err = tavor_object_publish(ib, TAVOR_ID_SRQ, srq->srqn, srq);
	if (err)
		goto err_events;
	err = tavor_cmd_sw2hw_srq(ib->fw, srq->srqn, &params);
	if (err)
		goto err_hide;
	return 0;

err_hide:
	tavor_object_hide(ib, TAVOR_ID_SRQ, srq->srqn);
err_events:
	tavor_eqs_unreserve(ib->hmc, tavor_srq_events);
	return err;
}

int tavor_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibsrq->device);
	struct tavor_ucontext *context = tavor_caller(udata);
	struct tavor_srq *srq = to_srq(ibsrq);
	u32 key;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return tavor_refuse(&ib->ibdev, -EOPNOTSUPP, "create_srq: unsupported type %d\n",
				    init->srq_type);
	if (init->attr.max_wr > ib->attr.max_srq_wr || init->attr.max_sge > ib->attr.max_srq_sge)
		return tavor_refuse(&ib->ibdev, -EINVAL,
				    "create_srq: %u requests of %u SGEs exceed %u of %u\n",
				    init->attr.max_wr, init->attr.max_sge, ib->attr.max_srq_wr,
				    ib->attr.max_srq_sge);

	srq->fw = ib->fw;
	srq->is_user = udata;
	srq->record.kind = TAVOR_RECORD_SRQ;
	srq->max_wr = init->attr.max_wr;
	if (ib->ops->whole_rings)
		srq->max_wr = roundup_pow_of_two(srq->max_wr + 1) - 1;
	srq->max_sge = init->attr.max_sge;
	srq->shift = tavor_stride_shift(tavor_receive_size(srq->max_sge));
	spin_lock_init(&srq->lock);

	err = tavor_number_alloc(ib->hmc, TAVOR_ID_SRQ, &srq->srqn);
	if (err)
		return err;
	err = udata ? tavor_srq_use_user_queue(srq, udata, &key) :
		      tavor_srq_use_kernel_queue(srq, &key);
	if (err)
		goto err_number;
	err = tavor_records_get(ib, context, &srq->record, 1, srq->srqn);
	if (err)
		goto err_queue;
	err = tavor_srq_enable(srq, key, tavor_uar_of(ib, context));
	if (err)
		goto err_record;
	init->attr.max_wr = srq->max_wr;
	return 0;

err_record:
	tavor_records_put(ib, context, &srq->record, 1);
err_queue:
	tavor_srq_release_queue(srq);
err_number:
	tavor_number_free(ib->hmc, TAVOR_ID_SRQ, srq->srqn);
	return err;
}

int tavor_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibsrq->device);
	struct tavor_srq *srq = to_srq(ibsrq);

	tavor_cmd_hw2sw_srq(ib->fw, srq->srqn);
	tavor_object_hide(ib, TAVOR_ID_SRQ, srq->srqn);
	tavor_eqs_unreserve(ib->hmc, tavor_srq_events);
	if (!srq->is_user)
		tavor_records_put(ib, NULL, &srq->record, 1);
	tavor_srq_release_queue(srq);
	tavor_number_free(ib->hmc, TAVOR_ID_SRQ, srq->srqn);
	return 0;
}

int tavor_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibsrq->device);
	struct tavor_srq *srq = to_srq(ibsrq);
	struct tavor_hmc *hmc = ib->hmc;
	int err;

	if (mask & IB_SRQ_MAX_WR)
		return tavor_refuse(ibsrq->device, -EINVAL,
				    "modify_srq: only the limit can change\n");
	if (!(mask & IB_SRQ_LIMIT))
		return 0;
	/* As in ib_mthca, the limit may count the spare WQE unless the size was rounded up. */
	if (attr->srq_limit > min_t(u32, srq->max_wr + !ib->ops->whole_rings, U16_MAX))
		return tavor_refuse(ibsrq->device, -EINVAL, "modify_srq: limit %u is too high\n",
				    attr->srq_limit);

	if (srq->is_user)
		tavor_eqs_begin_modify(hmc);
	err = tavor_cmd_arm_srq(srq->fw, srq->srqn, attr->srq_limit);
	if (srq->is_user)
		tavor_eqs_end_modify(hmc);
	return err;
}

int tavor_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct tavor_srq *srq = to_srq(ibsrq);

	attr->max_wr = srq->max_wr;
	attr->max_sge = srq->max_sge;
	return tavor_cmd_query_srq(srq->fw, srq->srqn, &attr->srq_limit);
}
