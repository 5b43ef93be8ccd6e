/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The consumer's side of a kernel CQ's ring. */
#ifndef _TAVOR_VERBS_CQ_H
#define _TAVOR_VERBS_CQ_H

#include "verbs/queue.h"

static inline u32 tavor_cq_entries(u32 cqe)
{
	/* One entry always stays empty. */
	return roundup_pow_of_two(cqe + 1);
}

/* NULL if no kernel QP has had an index near this one */
static inline struct tavor_qp_slot *tavor_qp_slot(const struct tavor_cq *cq, u32 qpn)
{
	const struct tavor_ibdev *ib = to_ibdev(cq->ibcq.device);
	u32 index = tavor_number_index(ib->hmc, TAVOR_ID_QP, qpn);
	struct tavor_qp_slot *page = READ_ONCE(ib->qp_slots[index / TAVOR_QP_SLOTS_PER_PAGE]);

	return page ? &page[index % TAVOR_QP_SLOTS_PER_PAGE] : NULL;
}

static inline struct tavor_cqe *tavor_cqe_at(const struct tavor_cq *cq, u32 index)
{
	return tavor_ring_entry(&cq->memory.buf, index & cq->mask);
}

static inline bool tavor_cqe_ready(const struct tavor_cqe *cqe)
{
	return !(READ_ONCE(cqe->owner) & TAVOR_OWNER_CARD);
}

static inline bool tavor_cq_has_entries(const struct tavor_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	return tavor_cqe_ready(tavor_cqe_at(cq, cq->cons_index));
}

/* Counts the entries that wait to be polled. The caller may then read them. */
static inline u32 tavor_cq_backlog(const struct tavor_cq *cq)
{
	u32 count = 0;

	lockdep_assert_held(&cq->lock);
	while (count < cq->mask && tavor_cqe_ready(tavor_cqe_at(cq, cq->cons_index + count)))
		count++;
	/* Read the entries only after their ownership bits, which the card writes last. */
	dma_rmb();
	return count;
}

/* Whether the card must be told the consumer index before it takes the CQ for full */
static inline bool tavor_cq_ci_is_due(const struct tavor_cq *cq)
{
	return cq->cons_index - cq->reported > cq->spare;
}

#endif
