// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives. These cards follow links, and a doorbell counts the new WQEs. */

#include "verbs/ddr/ddr.h"
#include "verbs/post_recv.h"

/* The second word of a link, given the size of the WQE that it leads to */
#define LINK_TO(units)	cpu_to_be32(TAVOR_LINK_DOORBELL | (units))

/* The first words of the links form a ring that never changes. */
void tavor_ddr_init_recv_wqes(struct tavor_qp *qp)
{
	const struct tavor_wq_slot *slot = qp->rq.slots, *end = slot + qp->rq.mask + 1;
	struct tavor_wqe_head *previous = end[-1].wqe;

	for (; slot < end; previous = slot++->wqe)
		previous->next = slot->address | cpu_to_be32(TAVOR_WQE_RECEIVE);
}

static __always_inline void tavor_ddr_link_recv(const struct tavor_wq *rq,
						struct tavor_wqe_head *previous,
						struct tavor_wqe_head *wqe, u32 sges)
{
	previous->next_size = LINK_TO(TAVOR_UNITS_OF(head) + sges);
}

static __always_inline void tavor_ddr_commit_recv(struct tavor_qp *qp, struct tavor_wqe_head *last,
						  u32 head, u32 count)
{
	struct tavor_wq *rq = &qp->rq;
	struct tavor_wqe_head *predecessor = rq->last;
	__be32 link = rq->first_link.next_size;
	/* The predecessor's link has held the address of the chain's first WQE all along. */
	__be32 first = (predecessor->next & cpu_to_be32(TAVOR_WQE_ADDRESS)) |
		       (link & cpu_to_be32(TAVOR_WQE_UNITS));

	last->next_size = LINK_TO(0);
	/* The WQEs come before the link that reaches them. */
	dma_wmb();
	/* A chain that fills the ring has overwritten its predecessor, and the card is idle. */
	if (likely(predecessor != last))
		WRITE_ONCE(predecessor->next_size, link);
	tavor_wq_publish(rq, last, head);

	if (tavor_failed(qp->fw))
		tavor_flush_schedule_queue(rq);
	else
		tavor_ddr_recv_doorbell(qp->fw, qp->qpn, be32_to_cpu(first), count);
}

static noinline int tavor_ddr_post_recv_list(struct tavor_qp *qp, const struct ib_recv_wr *wr,
					     const struct ib_recv_wr **bad_wr)
{
	return tavor_post_recv_chain(qp, wr, bad_wr, tavor_ddr_link_recv, tavor_ddr_commit_recv,
				     TAVOR_DB_MAX_CREDITS);
}

int tavor_ddr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr)
{
	if (unlikely(!wr))
		return 0;
	if (wr->next)
		return tavor_ddr_post_recv_list(to_qp(ibqp), wr, bad_wr);
	return tavor_post_recv_chain(to_qp(ibqp), wr, bad_wr, tavor_ddr_link_recv,
				     tavor_ddr_commit_recv, 1);
}

static int tavor_ddr_srq_post_one(struct tavor_srq *srq, const struct ib_recv_wr *wr)
{
	struct tavor_wqe_head *wqe = tavor_srq_wqe(srq, srq->first_free);
	int error = tavor_srq_fill(srq, wqe, wr);

	if (unlikely(error))
		return tavor_refuse_wr(srq->ibsrq.device, "SRQ", srq->srqn, wr->wr_id, error);

	wqe->next_size = 0;
	/* The WQE comes before the link that reaches it. */
	dma_wmb();
	WRITE_ONCE(srq->last->next_size, LINK_TO(0));
	srq->last = wqe;
	return 0;
}

int tavor_ddr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	struct tavor_srq *srq = to_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	while (wr && !err) {
		u32 count, first = srq->first_free;

		for (count = 0; wr && count < TAVOR_DB_MAX_CREDITS; wr = wr->next, count++) {
			err = tavor_ddr_srq_post_one(srq, wr);
			if (err)
				break;
		}
		if (count && !tavor_failed(srq->fw))
			tavor_ddr_recv_doorbell(srq->fw, srq->srqn, first << srq->shift, count);
	}
	spin_unlock_irqrestore(&srq->lock, flags);
	if (err)
		*bad_wr = wr;
	return err;
}
