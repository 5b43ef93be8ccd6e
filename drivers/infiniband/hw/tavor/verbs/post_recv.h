/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The bodies from which each family makes its post_recv and post_srq_recv. */
#ifndef _TAVOR_VERBS_POST_RECV_H
#define _TAVOR_VERBS_POST_RECV_H

#include "verbs/post.h"

/* Completes a WQE that has @sges scatter entries and follows @previous. */
typedef void tavor_link_recv_fn(const struct tavor_wq *rq, struct tavor_wqe_head *previous,
				struct tavor_wqe_head *wqe, u32 sges);

/* Publishes @head, and tells the card of the @count new WQEs, which end in @last. */
typedef void tavor_commit_recv_fn(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head,
				  u32 count);

/*
 * Posts the requests from *@wr on that fit the queue and one doorbell, and moves
 * *@wr past them. Returns 0, or the tavor_wr_error of the request at *@wr.
 */
static __always_inline int tavor_post_recv_batch(struct tavor_qp *qp, const struct ib_recv_wr **wr,
						 tavor_link_recv_fn *link,
						 tavor_commit_recv_fn *commit, int batch)
{
	struct tavor_wq *rq = &qp->rq;
	struct tavor_wqe_head *previous = &rq->first_link;
	int room = tavor_wq_room(rq), error = 0;
	u32 first = rq->head, head = first, end;

	if (unlikely(room <= 0))
		return tavor_wq_error(rq);
	end = first + min(room, batch);

	do {
		struct tavor_wq_slot *slot = tavor_wq_slot(rq, head);
		struct tavor_wqe_head *wqe = slot->wqe;
		int sges = tavor_put_sges((void *)(wqe + 1), (*wr)->sg_list, (*wr)->num_sge,
					  &rq->max_sge);

		if (unlikely(sges < 0)) {
			error = sges;
			break;
		}
		slot->wr_id = (*wr)->wr_id;
		link(rq, previous, wqe, sges);
		previous = wqe;
		*wr = (*wr)->next;
	} while (++head != end && *wr);

	if (likely(head != first))
		commit(qp, previous, head, head - first);
	return error;
}

/*
 * The body of post_recv. With constant arguments, it makes no indirect call. Most calls
 * post one request, so a family has a copy for those, in which no loop is left.
 */
static __always_inline int tavor_post_recv_chain(struct tavor_qp *qp, const struct ib_recv_wr *wr,
						 const struct ib_recv_wr **bad_wr,
						 tavor_link_recv_fn *link,
						 tavor_commit_recv_fn *commit, int batch)
{
	unsigned long flags;
	int error;

	spin_lock_irqsave(&qp->rq.lock, flags);
	do {
		error = tavor_post_recv_batch(qp, &wr, link, commit, batch);
	} while (batch > 1 && wr && likely(!error));
	spin_unlock_irqrestore(&qp->rq.lock, flags);
	if (likely(!error))
		return 0;

	*bad_wr = wr;
	return tavor_refuse_wr(qp->ibqp.device, "RQ", qp->qpn, wr->wr_id, error);
}

static inline void tavor_end_scatter_list(struct tavor_wqe_data *entry)
{
	*entry = (struct tavor_wqe_data) { .key = cpu_to_be32(TAVOR_KEY_END_OF_LIST) };
}

/* Fills the SRQ's first free WQE and takes it off the free list. Returns 0 or a tavor_wr_error. */
static __always_inline int tavor_srq_fill(struct tavor_srq *srq, struct tavor_wqe_head *wqe,
					  const struct ib_recv_wr *wr)
{
	struct tavor_srq_slot *slot = &srq->slots[srq->first_free];
	struct tavor_wqe_data *list = (void *)(wqe + 1);
	int sges;

	lockdep_assert_held(&srq->lock);
	/* One WQE always stays free, so that the link of each posted one leads somewhere. */
	if (srq->first_free == srq->last_free)
		return TAVOR_WR_QUEUE_FULL;
	/* Unlike a QP's, an SRQ's max_sge can be 0. */
	if (wr->num_sge && !srq->max_sge)
		return TAVOR_WR_TOO_MANY_SGES;

	sges = tavor_put_sges(list, wr->sg_list, wr->num_sge, &srq->max_sge);
	if (sges < 0)
		return sges;
	/* The card reads to the end of the stride, unless this entry stops it. */
	if (tavor_receive_size(sges) < BIT(srq->shift))
		tavor_end_scatter_list(&list[sges]);

	slot->wr_id = wr->wr_id;
	slot->posted = true;
	srq->first_free = slot->next_free;
	return 0;
}

#endif
