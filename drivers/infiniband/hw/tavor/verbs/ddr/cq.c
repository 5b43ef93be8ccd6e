// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polling and arming. These cards use doorbells, and report many flushed WQEs in one CQE. */

#include "verbs/cq_poll.h"
#include "verbs/ddr/ddr.h"

void tavor_ddr_cq_update_ci(struct tavor_cq *cq)
{
	u32 consumed = cq->cons_index - cq->reported;

	lockdep_assert_held(&cq->lock);
	if (consumed && !tavor_failed(cq->fw))
		tavor_ddr_cq_doorbell(cq->fw, cq->cqn, TAVOR_CQ_DB_CONSUME, consumed - 1);
	cq->reported = cq->cons_index;
}

/* The card arms by its own consumer index, so that must be up to date. */
void tavor_ddr_cq_arm(struct tavor_cq *cq, u32 kind)
{
	tavor_ddr_cq_update_ci(cq);
	tavor_ddr_cq_doorbell(cq->fw, cq->cqn,
			      kind & IB_CQ_NEXT_COMP ? TAVOR_CQ_DB_ARM : TAVOR_CQ_DB_ARM_SOLICITED,
			      TAVOR_CQ_DB_OWN_INDEX);
}

void tavor_ddr_cq_ack_event(struct tavor_cq *cq)
{
	tavor_ddr_disarm_cq(cq->eq, cq->cqn);
}

/* The card carries on at its producer index, which it has kept modulo the old size. */
u32 tavor_ddr_cq_resized_ci(const struct tavor_cq *cq, u32 backlog)
{
	return ((cq->cons_index + backlog) & cq->mask) - backlog;
}

/* The second word of the link in the outstanding WQE at @address, or 0 */
static u32 tavor_ddr_read_link(const struct tavor_wq *wq, __be32 address)
{
	u32 counter;

	if (!tavor_wq_find(wq, address, wq->is_sq, &counter))
		return 0;
	return be32_to_cpu(READ_ONCE(tavor_wq_slot(wq, counter)->wqe->next_size));
}

/*
 * One error CQE stands for its WQE, the rest of that WQE's chain, and as many
 * further chains as it counts doorbells. On a receive queue each WQE is a chain.
 * So while it covers more, the CQE is rewritten as the flush of the next WQE.
 */
static noinline enum tavor_cqe_outcome tavor_ddr_error_cqe(struct tavor_cq *cq,
							   struct tavor_cqe *cqe, struct ib_wc *wc)
{
	struct tavor_wq *wq = tavor_cqe_wq(cq, cqe, tavor_cqe_is_send(cqe));
	u16 doorbells = be16_to_cpu(cqe->doorbells);
	u32 link;

	/* Once the WQE is retired, a post may overwrite its link. */
	link = tavor_ddr_read_link(wq, tavor_cqe_wqe(cqe));
	if (!tavor_complete_error(wq, cqe, wc))
		return TAVOR_CQE_STRAY;
	if (!(link & TAVOR_WQE_UNITS) || ((link & TAVOR_LINK_DOORBELL) && !doorbells))
		return TAVOR_CQE_COMPLETED;

	cqe->doorbells = cpu_to_be16(doorbells - !!(link & TAVOR_LINK_DOORBELL));
	cqe->wqe = tavor_wq_slot(wq, wq->tail)->address;
	cqe->syndrome = TAVOR_SYNDROME_FLUSHED;
	cqe->vendor_code = 0;
	return TAVOR_CQE_REUSED;
}

int tavor_ddr_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	return tavor_poll_cq(to_cq(ibcq), count, wc, tavor_ddr_error_cqe, NULL,
			     tavor_ddr_cq_update_ci);
}

int tavor_ddr_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	return tavor_req_notify_cq(to_cq(ibcq), flags, tavor_ddr_cq_arm);
}
