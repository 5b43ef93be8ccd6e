// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives. These cards need no doorbell: they read a counter when a packet comes. */

#include "verbs/icm/icm.h"
#include "verbs/post_recv.h"

/* The card reads a scatter list to the end of the stride, so every entry starts as its end. */
void tavor_icm_init_recv_wqes(struct tavor_wq *rq)
{
	const struct tavor_wq_slot *slot, *last = &rq->slots[rq->mask];
	__be32 size = cpu_to_be32(TAVOR_UNITS_OF(head) + rq->max_sge);
	size_t stride = BIT(rq->shift);

	for (slot = rq->slots; slot <= last; slot++) {
		struct tavor_wqe_data *entry = (void *)(slot->wqe + 1);
		const void *end = (void *)slot->wqe + stride;

		slot->wqe->next_size = size;
		do {
			entry->key = cpu_to_be32(TAVOR_KEY_END_OF_LIST);
		} while (++entry != end);
	}
}

static __always_inline void tavor_icm_end_recv(const struct tavor_wq *rq,
					       struct tavor_wqe_head *previous,
					       struct tavor_wqe_head *wqe, u32 sges)
{
	if (sges < rq->max_sge)
		tavor_end_scatter_list((struct tavor_wqe_data *)(wqe + 1) + sges);
}

static __always_inline void tavor_icm_commit_recv(struct tavor_qp *qp, struct tavor_wqe_head *last,
						  u32 head, u32 count)
{
	tavor_wq_publish(&qp->rq, last, head);
	tavor_icm_record_advance(qp->records[TAVOR_RQ].words, head & TAVOR_RECORD_WQES);
	if (tavor_failed(qp->fw))
		tavor_flush_schedule_queue(&qp->rq);
}

static noinline int tavor_icm_post_recv_list(struct tavor_qp *qp, const struct ib_recv_wr *wr,
					     const struct ib_recv_wr **bad_wr)
{
	return tavor_post_recv_chain(qp, wr, bad_wr, tavor_icm_end_recv, tavor_icm_commit_recv,
				     INT_MAX);
}

int tavor_icm_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr)
{
	if (unlikely(!wr))
		return 0;
	if (wr->next)
		return tavor_icm_post_recv_list(to_qp(ibqp), wr, bad_wr);
	return tavor_post_recv_chain(to_qp(ibqp), wr, bad_wr, tavor_icm_end_recv,
				     tavor_icm_commit_recv, 1);
}

int tavor_icm_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	struct tavor_srq *srq = to_srq(ibsrq);
	unsigned long flags;
	int error = 0;

	spin_lock_irqsave(&srq->lock, flags);
	for (; wr; wr = wr->next) {
		error = tavor_srq_fill(srq, tavor_srq_wqe(srq, srq->first_free), wr);
		if (unlikely(error))
			break;
		to_icm_srq(srq)->posted++;
	}
	tavor_icm_record_advance(srq->record.words, to_icm_srq(srq)->posted);
	spin_unlock_irqrestore(&srq->lock, flags);
	if (likely(!error))
		return 0;

	*bad_wr = wr;
	return tavor_refuse_wr(ibsrq->device, "SRQ", srq->srqn, wr->wr_id, error);
}
