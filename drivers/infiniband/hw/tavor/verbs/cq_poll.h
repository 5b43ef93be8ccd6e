/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The bodies from which each family makes its poll_cq and req_notify_cq. */
#ifndef _TAVOR_VERBS_CQ_POLL_H
#define _TAVOR_VERBS_CQ_POLL_H

#include <linux/bitfield.h>

#include "verbs/cq.h"

enum tavor_cqe_outcome {
	TAVOR_CQE_STRAY,	/* it names no outstanding request */
	TAVOR_CQE_COMPLETED,
	TAVOR_CQE_REUSED,	/* it gave a completion, and now stands for the next request */
};

/* What the opcode of a successful CQE means. An unknown one is a plain send or receive. */
struct tavor_cqe_operation {
	u8 opcode;		/* enum ib_wc_opcode, without IB_WC_RECV */
	u8 flags;		/* IB_WC_* */
	bool is_rare;		/* an atomic or a NOP, of which the CQE does not tell all */
} __aligned(4);

typedef enum tavor_cqe_outcome tavor_error_cqe_fn(struct tavor_cq *cq, struct tavor_cqe *cqe,
						  struct ib_wc *wc);

/* The IB_WC_* flags that only this family's receive CQEs have */
typedef int tavor_recv_flags_fn(const struct tavor_cqe *cqe);

/* cq_poll.c */
extern const struct tavor_cqe_operation tavor_send_operations[TAVOR_CQE_OPERATION + 1];
extern const struct tavor_cqe_operation tavor_recv_operations[TAVOR_CQE_OPERATION + 1];
bool tavor_complete_rare_send(struct tavor_wq *wq, const struct tavor_cqe *cqe, struct ib_wc *wc);
bool tavor_complete_error(struct tavor_wq *wq, const struct tavor_cqe *cqe, struct ib_wc *wc);
enum tavor_cqe_outcome __cold tavor_poll_stray(struct tavor_cq *cq, struct tavor_cqe *cqe,
					       struct ib_wc *wc, tavor_error_cqe_fn *error_cqe);
struct ib_wc *tavor_poll_stopped(struct tavor_cq *cq, struct ib_wc *wc, struct ib_wc *next,
				 const struct ib_wc *end, tavor_error_cqe_fn *error_cqe);

static inline bool tavor_cqe_is_error(const struct tavor_cqe *cqe)
{
	return cqe->opcode >= TAVOR_CQE_RECEIVE_ERROR;
}

static inline bool tavor_cqe_is_send(const struct tavor_cqe *cqe)
{
	return tavor_cqe_is_error(cqe) ? cqe->opcode == TAVOR_CQE_SEND_ERROR :
					 cqe->flags & TAVOR_CQE_IS_SEND;
}

static inline __be32 tavor_cqe_qpn(const struct tavor_cqe *cqe)
{
	return cqe->qpn & cpu_to_be32(TAVOR_NUMBER);
}

static inline __be32 tavor_cqe_wqe(const struct tavor_cqe *cqe)
{
	return READ_ONCE(cqe->wqe) & cpu_to_be32(TAVOR_WQE_ADDRESS);
}

static __always_inline struct tavor_wq *tavor_cq_look_up_wq(struct tavor_cq *cq, __be32 qpn,
							    bool send)
{
	const struct tavor_qp_slot *slot = tavor_qp_slot(cq, be32_to_cpu(qpn));
	struct tavor_wq *wq;

	if (!slot || READ_ONCE(slot->cqn[send]) != cq->cqn)
		return &tavor_empty_wq;
	wq = send ? &slot->qp->sq : &slot->qp->rq;
	if (wq->qpn != qpn)
		return &tavor_empty_wq;
	cq->recent[send] = wq;
	return wq;
}

/* The queue that a CQE names, or tavor_empty_wq if no such queue completes on this CQ */
static __always_inline struct tavor_wq *tavor_cqe_wq(struct tavor_cq *cq,
						     const struct tavor_cqe *cqe, bool send)
{
	struct tavor_wq *wq = cq->recent[send];

	/* If the word's reserved byte is not 0, the look-up still finds the queue. */
	return likely(wq->qpn == cqe->qpn) ? wq : tavor_cq_look_up_wq(cq, tavor_cqe_qpn(cqe), send);
}

/* Retires the WQE at @address, and the unsignalled sends before it, if it is outstanding. */
static __always_inline bool tavor_retire_wqe(struct tavor_wq *wq, __be32 address, bool send,
					     u64 *wr_id)
{
	u32 counter;

	if (!send && wq->srq)
		return tavor_srq_retire(wq->srq, address, wr_id);

	if (unlikely(!tavor_wq_find(wq, address, send, &counter)))
		return false;
	*wr_id = tavor_wq_retire(wq, counter);
	return true;
}

static __always_inline void tavor_wc_success(struct ib_wc *wc, const struct tavor_wq *wq,
					     const struct tavor_cqe_operation *operation, bool send)
{
	wc->status = IB_WC_SUCCESS;
	wc->opcode = operation->opcode | (send ? 0 : IB_WC_RECV);
	wc->vendor_err = 0;
	wc->qp = &wq->qp->ibqp;
	wc->wc_flags = operation->flags;
}

static __always_inline bool tavor_complete_send(struct tavor_cq *cq, const struct tavor_cqe *cqe,
						struct ib_wc *wc)
{
	const struct tavor_cqe_operation *operation =
		&tavor_send_operations[cqe->opcode & TAVOR_CQE_OPERATION];
	struct tavor_wq *wq = tavor_cqe_wq(cq, cqe, true);

	if (unlikely(operation->is_rare))
		return tavor_complete_rare_send(wq, cqe, wc);
	if (unlikely(!tavor_retire_wqe(wq, tavor_cqe_wqe(cqe), true, &wc->wr_id)))
		return false;

	tavor_wc_success(wc, wq, operation, true);
	wc->byte_len = be32_to_cpu(cqe->length);
	return true;
}

static __always_inline bool tavor_complete_recv(struct tavor_cq *cq, const struct tavor_cqe *cqe,
						struct ib_wc *wc, tavor_recv_flags_fn *recv_flags)
{
	const struct tavor_cqe_operation *operation =
		&tavor_recv_operations[cqe->opcode & TAVOR_CQE_OPERATION];
	struct tavor_wq *wq = tavor_cqe_wq(cq, cqe, false);
	u32 address;

	if (unlikely(!tavor_retire_wqe(wq, tavor_cqe_wqe(cqe), false, &wc->wr_id)))
		return false;

	tavor_wc_success(wc, wq, operation, false);
	wc->byte_len = be32_to_cpu(cqe->length);
	wc->ex.imm_data = cqe->immediate;
	wc->src_qp = be32_get_bits(cqe->source_qp, TAVOR_NUMBER);
	wc->pkey_index = 0;

	address = be32_to_cpu(cqe->address);
	wc->slid = FIELD_GET(TAVOR_CQE_SLID, address);
	wc->sl = FIELD_GET(TAVOR_CQE_SL, address);
	wc->dlid_path_bits = FIELD_GET(TAVOR_CQE_PATH_BITS, address);

	/* On QP1, what looks like immediate data is the P_Key index. */
	if (unlikely(wc->qp->qp_type == IB_QPT_GSI)) {
		wc->pkey_index = be16_to_cpu(cqe->pkey_index);
		wc->wc_flags = 0;
	}
	if (address & TAVOR_CQE_GRH)
		wc->wc_flags |= IB_WC_GRH;
	if (recv_flags)
		wc->wc_flags |= recv_flags(cqe);
	return true;
}

/* Fills in completions from @wc up to at most @end, and returns the first that it did not. */
static __always_inline struct ib_wc *tavor_poll_ring(struct tavor_cq *cq, struct ib_wc *wc,
						     const struct ib_wc *end,
						     tavor_error_cqe_fn *error_cqe,
						     tavor_recv_flags_fn *recv_flags)
{
	/* Entries are contiguous until the index wraps here, at the end of a chunk or the ring. */
	u32 contiguous_mask = cq->mask & (cq->memory.buf.mask >> TAVOR_RING_ENTRY_SHIFT);
	struct tavor_cqe *cqe = tavor_cqe_at(cq, cq->cons_index);
	u32 index = cq->cons_index;

	lockdep_assert_held(&cq->lock);
	while (wc < end && tavor_cqe_ready(cqe)) {
		enum tavor_cqe_outcome outcome = TAVOR_CQE_STRAY;

		/* Read the entry only after its ownership bit, which the card writes last. */
		dma_rmb();
		if (unlikely(tavor_cqe_is_error(cqe)))
			outcome = error_cqe(cq, cqe, wc);
		else if (cqe->flags & TAVOR_CQE_IS_SEND ? tavor_complete_send(cq, cqe, wc) :
			 tavor_complete_recv(cq, cqe, wc, recv_flags))
			outcome = TAVOR_CQE_COMPLETED;

		if (unlikely(outcome == TAVOR_CQE_STRAY))
			outcome = tavor_poll_stray(cq, cqe, wc, error_cqe);
		if (likely(outcome != TAVOR_CQE_STRAY))
			wc++;

		if (likely(outcome != TAVOR_CQE_REUSED)) {
			WRITE_ONCE(cqe->owner, TAVOR_OWNER_CARD);
			cqe = likely(++index & contiguous_mask) ? cqe + 1 : tavor_cqe_at(cq, index);
		}
	}
	cq->cons_index = index;
	return wc;
}

/* With constant arguments, this and tavor_req_notify_cq() make no indirect call. */
static __always_inline int tavor_poll_cq(struct tavor_cq *cq, int count, struct ib_wc *wc,
					 tavor_error_cqe_fn *error_cqe,
					 tavor_recv_flags_fn *recv_flags,
					 void (*update_ci)(struct tavor_cq *cq))
{
	struct ib_wc *next = wc, *end = wc + count;
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	if (likely(!cq->resizing)) {
		next = tavor_poll_ring(cq, wc, end, error_cqe, recv_flags);
		if (tavor_failed(cq->fw))
			next = tavor_poll_stopped(cq, wc, next, end, error_cqe);
		if (unlikely(tavor_cq_ci_is_due(cq)))
			update_ci(cq);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return next - wc;
}

static __always_inline int tavor_req_notify_cq(struct tavor_cq *cq, enum ib_cq_notify_flags request,
					       void (*arm)(struct tavor_cq *cq, u32 kind))
{
	u32 kind = (request & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED ?
		IB_CQ_SOLICITED : IB_CQ_NEXT_COMP;
	unsigned long flags;
	bool missed = false;

	spin_lock_irqsave(&cq->lock, flags);
	WRITE_ONCE(cq->armed, READ_ONCE(cq->armed) | kind);
	if (tavor_failed(cq->fw)) {
		tavor_flush_schedule_cq(cq);
	} else if (likely(!cq->resizing)) {
		arm(cq, kind);
		/* The card need not fire again for entries that an earlier event covered. */
		missed = (request & IB_CQ_REPORT_MISSED_EVENTS) && tavor_cq_has_entries(cq);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed;
}

#endif
