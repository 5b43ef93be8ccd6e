// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The parts of polling that stay out of line: errors, a stopped card, and purging. */

#include <rdma/ib_pack.h>
#include <trace/events/tavor.h>

#include "verbs/cq_poll.h"
#include "verbs/fast_reg.h"

#define OPERATION(code, ...)	{ .opcode = IB_WC_##code & ~IB_WC_RECV, __VA_ARGS__ }

const struct tavor_cqe_operation tavor_send_operations[TAVOR_CQE_OPERATION + 1] = {
	[TAVOR_WQE_NOP]		 = OPERATION(SEND, .is_rare = true),
	[TAVOR_WQE_WRITE]	 = OPERATION(RDMA_WRITE),
	[TAVOR_WQE_WRITE_IMM]	 = OPERATION(RDMA_WRITE, .flags = IB_WC_WITH_IMM),
	[TAVOR_WQE_SEND]	 = OPERATION(SEND),
	[TAVOR_WQE_SEND_IMM]	 = OPERATION(SEND, .flags = IB_WC_WITH_IMM),
	[TAVOR_WQE_READ]	 = OPERATION(RDMA_READ),
	[TAVOR_WQE_COMPARE_SWAP] = OPERATION(COMP_SWAP, .is_rare = true),
	[TAVOR_WQE_FETCH_ADD]	 = OPERATION(FETCH_ADD, .is_rare = true),
};

const struct tavor_cqe_operation tavor_recv_operations[TAVOR_CQE_OPERATION + 1] = {
	[IB_OPCODE_SEND_LAST] = OPERATION(RECV),
	[IB_OPCODE_SEND_ONLY] = OPERATION(RECV),
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE] = OPERATION(RECV, .flags = IB_WC_WITH_IMM),
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE] = OPERATION(RECV, .flags = IB_WC_WITH_IMM),
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] =
		OPERATION(RECV_RDMA_WITH_IMM, .flags = IB_WC_WITH_IMM),
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] =
		OPERATION(RECV_RDMA_WITH_IMM, .flags = IB_WC_WITH_IMM),
};

static enum ib_wc_status tavor_syndrome_to_status(u8 syndrome)
{
	static const u8 statuses[] = {
		[TAVOR_SYNDROME_LENGTH]		  = IB_WC_LOC_LEN_ERR,
		[TAVOR_SYNDROME_QP_OPERATION]	  = IB_WC_LOC_QP_OP_ERR,
		[TAVOR_SYNDROME_PROTECTION]	  = IB_WC_LOC_PROT_ERR,
		[TAVOR_SYNDROME_FLUSHED]	  = IB_WC_WR_FLUSH_ERR,
		[TAVOR_SYNDROME_BIND]		  = IB_WC_MW_BIND_ERR,
		[TAVOR_SYNDROME_BAD_RESPONSE]	  = IB_WC_BAD_RESP_ERR,
		[TAVOR_SYNDROME_ACCESS]		  = IB_WC_LOC_ACCESS_ERR,
		[TAVOR_SYNDROME_REMOTE_REQUEST]	  = IB_WC_REM_INV_REQ_ERR,
		[TAVOR_SYNDROME_REMOTE_ACCESS]	  = IB_WC_REM_ACCESS_ERR,
		[TAVOR_SYNDROME_REMOTE_OPERATION] = IB_WC_REM_OP_ERR,
		[TAVOR_SYNDROME_RETRIES]	  = IB_WC_RETRY_EXC_ERR,
		[TAVOR_SYNDROME_RNR_RETRIES]	  = IB_WC_RNR_RETRY_EXC_ERR,
	};

	return syndrome < ARRAY_SIZE(statuses) && statuses[syndrome] ?
		statuses[syndrome] : IB_WC_GENERAL_ERR;
}

/* Retires the request that a send's CQE names and fills in @wc, unless the CQE is stray. */
bool tavor_complete_rare_send(struct tavor_wq *wq, const struct tavor_cqe *cqe, struct ib_wc *wc)
{
	u8 opcode = cqe->opcode & TAVOR_CQE_OPERATION;
	u32 counter;

	if (!tavor_wq_find(wq, tavor_cqe_wqe(cqe), true, &counter))
		return false;

	tavor_wc_success(wc, wq, &tavor_send_operations[opcode], true);
	wc->byte_len = opcode == TAVOR_WQE_NOP ? 0 : sizeof(u64);
	if (opcode == TAVOR_WQE_NOP && wq->qp->gate)
		wc->opcode = tavor_gate_slot(wq->qp->gate, counter)->completion;
	wc->wr_id = tavor_wq_retire(wq, counter);
	return true;
}

/* Retires the request that an error CQE names and fills in @wc, unless the CQE is stray. */
bool tavor_complete_error(struct tavor_wq *wq, const struct tavor_cqe *cqe, struct ib_wc *wc)
{
	bool send = wq->is_sq;
	u64 wr_id;

	if (!tavor_retire_wqe(wq, tavor_cqe_wqe(cqe), send, &wr_id))
		return false;

	*wc = (struct ib_wc) {
		.wr_id = wr_id,
		.status = tavor_syndrome_to_status(cqe->syndrome),
		.vendor_err = cqe->vendor_code,
		.qp = &wq->qp->ibqp,
	};
	if (trace_tavor_error_completion_enabled())
		trace_tavor_error_completion(wq->qp->fw->dev, wq->qp->qpn, send, wr_id,
					     ib_wc_status_msg(wc->status), wc->vendor_err);
	return true;
}

/**
 * tavor_poll_stray() - deal with a CQE that does not name the next request of a queue
 * @cq: the CQ
 * @cqe: its oldest entry
 * @wc: receives a completion, unless the CQE is dropped
 * @error_cqe: the family's handler of error CQEs
 *
 * Some firmware is known to name a wrong WQE. While the QP works, such a CQE is
 * dropped: completing a request on a guess would give its buffer back while the
 * card may still write to it. A later CQE then names a receive further on. It may
 * pass over as many as were dropped, which are failed, and the queue is back in step.
 *
 * Return: what became of the CQE.
 */
enum tavor_cqe_outcome tavor_poll_stray(struct tavor_cq *cq, struct tavor_cqe *cqe,
					struct ib_wc *wc, tavor_error_cqe_fn *error_cqe)
{
	struct tavor_wq *wq = tavor_cqe_wq(cq, cqe, tavor_cqe_is_send(cqe));
	/* In the error state the card uses no buffer, and a drain may wait for this very CQE. */
	bool flushing = tavor_cqe_is_error(cqe) && tavor_wq_busy(wq) &&
			READ_ONCE(wq->qp->state) == IB_QPS_ERR;
	u32 counter;

	if (tavor_wq_find(wq, tavor_cqe_wqe(cqe), true, &counter) &&
	    (flushing || counter - wq->tail <= cq->dropped)) {
		cq->dropped -= !!cq->dropped;
		*wc = tavor_wq_fail_oldest(wq, IB_WC_GENERAL_ERR);
		return TAVOR_CQE_REUSED;
	}

	atomic64_inc(&to_ibdev(cq->ibcq.device)->state->stray_completions);
	if (!cq->had_stray)
		dev_warn_ratelimited(cq->fw->dev,
				     "CQ %#x of %s has an entry for no request: %32phN\n",
				     cq->cqn, cq->owner, cqe);
	cq->had_stray = true;

	if (flushing) {
		cqe->wqe = tavor_wq_slot(wq, wq->tail)->address;
		return error_cqe(cq, cqe, wc);
	}
	cq->dropped++;
	return TAVOR_CQE_STRAY;
}

/* Ends a poll that has found the card stopped, with the completions from @wc to @next filled. */
struct ib_wc *tavor_poll_stopped(struct tavor_cq *cq, struct ib_wc *wc, struct ib_wc *next,
				 const struct ib_wc *end, tavor_error_cqe_fn *error_cqe)
{
	/* The card may have written its last entries since we looked. */
	smp_rmb();
	next = tavor_poll_ring(cq, next, end, error_cqe, NULL);
	next += tavor_flush_cq(cq, end - next, next);
	for (; wc < next; wc++)
		tavor_quirk_amend_wc(cq, wc);
	return next;
}

/*
 * Removes the CQEs of a queue whose QP has been reset, and rewinds the queue. The
 * other CQEs move up toward the producer index, and keep their order.
 */
void tavor_cq_purge(struct tavor_cq *cq, struct tavor_wq *wq)
{
	bool send = wq->is_sq;
	u32 i, removed = 0;
	u64 wr_id;

	mutex_lock(&cq->resize_lock);
	spin_lock_irq(&cq->lock);
	for (i = tavor_cq_backlog(cq); i--;) {
		struct tavor_cqe *cqe = tavor_cqe_at(cq, cq->cons_index + i);

		if (tavor_cqe_qpn(cqe) == wq->qpn && tavor_cqe_is_send(cqe) == send) {
			if (wq->srq)
				tavor_srq_retire(wq->srq, tavor_cqe_wqe(cqe), &wr_id);
			removed++;
		} else if (removed) {
			*tavor_cqe_at(cq, cq->cons_index + i + removed) = *cqe;
		}
	}
	for (i = 0; i < removed; i++)
		tavor_cqe_at(cq, cq->cons_index + i)->owner = TAVOR_OWNER_CARD;
	cq->cons_index += removed;
	if (tavor_cq_ci_is_due(cq))
		to_ibdev(cq->ibcq.device)->ops->cq_update_ci(cq);

	spin_lock(&wq->lock);
	WRITE_ONCE(wq->tail, 0);
	tavor_wq_publish(wq, wq->slots[wq->mask].wqe, 0);
	spin_unlock(&wq->lock);
	spin_unlock_irq(&cq->lock);
	mutex_unlock(&cq->resize_lock);
}
