// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polling and arming. These cards read the consumer index from a record, and flush WQEs singly. */

#include "verbs/cq_poll.h"
#include "verbs/icm/icm.h"

void tavor_icm_cq_update_ci(struct tavor_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	tavor_icm_record_advance(cq->records[TAVOR_RECORD_CQ_CONSUMER].words, cq->cons_index);
	cq->reported = cq->cons_index;
}

/* The card ignores a request with the sequence number of its last event. The first is 1. */
void tavor_icm_cq_arm(struct tavor_cq *cq, u32 kind)
{
	lockdep_assert_held(&cq->lock);
	tavor_icm_arm_doorbell(cq->fw, cq->records[TAVOR_RECORD_CQ_ARM].words, cq->cqn,
			       to_icm_cq(cq)->events + 1,
			       kind & IB_CQ_NEXT_COMP ? TAVOR_ICM_ARM_NEXT :
							TAVOR_ICM_ARM_SOLICITED,
			       cq->cons_index);
}

/* With the lock, an arming either has the new number, or is answered by this event. */
void tavor_icm_cq_ack_event(struct tavor_cq *cq)
{
	spin_lock(&cq->lock);
	to_icm_cq(cq)->events++;
	spin_unlock(&cq->lock);
}

/* A process that has read all its events arms with the number that tavor_icm_cq_arm() would. */
bool tavor_icm_cq_take_user_arming(struct tavor_cq *cq)
{
	u32 label = tavor_icm_user_record_label(cq->context, &cq->records[TAVOR_RECORD_CQ_ARM]);
	struct tavor_icm_cq *icm = to_icm_cq(cq);
	u32 sequence;
	bool armed;

	spin_lock_irq(&cq->lock);
	sequence = FIELD_PREP(TAVOR_RECORD_SEQUENCE, icm->events + 1);
	armed = (label & TAVOR_RECORD_COMMAND) && (label & TAVOR_RECORD_SEQUENCE) == sequence;
	icm->events += armed;
	spin_unlock_irq(&cq->lock);
	return armed;
}

/* The card's counters run on. */
u32 tavor_icm_cq_resized_ci(const struct tavor_cq *cq, u32 backlog)
{
	return cq->cons_index;
}

static noinline enum tavor_cqe_outcome tavor_icm_error_cqe(struct tavor_cq *cq,
							   struct tavor_cqe *cqe, struct ib_wc *wc)
{
	struct tavor_wq *wq = tavor_cqe_wq(cq, cqe, tavor_cqe_is_send(cqe));

	/* Firmware 1.0.800 and 5.1.400 report a receive ring's last WQE at a negative address. */
	if ((s32)be32_to_cpu(cqe->wqe) < 0 && !wq->is_sq && tavor_wq_busy(wq))
		cqe->wqe = wq->slots[wq->mask].address;
	return tavor_complete_error(wq, cqe, wc) ? TAVOR_CQE_COMPLETED : TAVOR_CQE_STRAY;
}

static __always_inline int tavor_icm_recv_flags(const struct tavor_cqe *cqe)
{
	__be32 all_ones = cpu_to_be32(TAVOR_CQE_SUM_BYTE);

	if ((cqe->address & cpu_to_be32(TAVOR_CQE_IP_HEADER_GOOD)) &&
	    (cqe->checksum & cqe->source_qp & all_ones) == all_ones)
		return IB_WC_IP_CSUM_OK;
	return 0;
}

int tavor_icm_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	return tavor_poll_cq(to_cq(ibcq), count, wc, tavor_icm_error_cqe, tavor_icm_recv_flags,
			     tavor_icm_cq_update_ci);
}

int tavor_icm_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	return tavor_req_notify_cq(to_cq(ibcq), flags, tavor_icm_cq_arm);
}
