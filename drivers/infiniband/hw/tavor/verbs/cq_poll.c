// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polling and arming kernel completion queues. */

#include <linux/bitfield.h>
#include <rdma/ib_pack.h>
#include <trace/events/tavor.h>

#include "verbs/ring.h"

/* What became of one CQE */
enum outcome {
	STRAY,		/* it names nothing that is outstanding */
	COMPLETED,
	REWRITTEN,	/* it gave a completion, and now stands for the next WQE */
};

struct operation {
	u8 opcode;	/* enum ib_wc_opcode */
	u8 flags;	/* IB_WC_* */
	u8 length;	/* if not 0, in place of the CQE's */
	bool valid;
};

#define OPERATION(code, ...)	{ .opcode = IB_WC_##code, .valid = true, __VA_ARGS__ }

static const struct operation sends[TAVOR_CQE_OPERATION + 1] = {
	[TAVOR_WQE_WRITE]	 = OPERATION(RDMA_WRITE),
	[TAVOR_WQE_WRITE_IMM]	 = OPERATION(RDMA_WRITE, .flags = IB_WC_WITH_IMM),
	[TAVOR_WQE_SEND]	 = OPERATION(SEND),
	[TAVOR_WQE_SEND_IMM]	 = OPERATION(SEND, .flags = IB_WC_WITH_IMM),
	[TAVOR_WQE_READ]	 = OPERATION(RDMA_READ),
	[TAVOR_WQE_COMPARE_SWAP] = OPERATION(COMP_SWAP, .length = sizeof(u64)),
	[TAVOR_WQE_FETCH_ADD]	 = OPERATION(FETCH_ADD, .length = sizeof(u64)),
};

static const struct operation receives[TAVOR_CQE_OPERATION + 1] = {
	[IB_OPCODE_SEND_LAST] = OPERATION(RECV),
	[IB_OPCODE_SEND_ONLY] = OPERATION(RECV),
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE] = OPERATION(RECV, .flags = IB_WC_WITH_IMM),
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE] = OPERATION(RECV, .flags = IB_WC_WITH_IMM),
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] =
		OPERATION(RECV_RDMA_WITH_IMM, .flags = IB_WC_WITH_IMM),
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] =
		OPERATION(RECV_RDMA_WITH_IMM, .flags = IB_WC_WITH_IMM),
};

static enum ib_wc_status status_of(u8 syndrome)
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

static bool is_error(const struct tavor_cqe *cqe)
{
	return cqe->opcode >= TAVOR_CQE_RECEIVE_ERROR;
}

static bool is_send(const struct tavor_cqe *cqe)
{
	return is_error(cqe) ? cqe->opcode == TAVOR_CQE_SEND_ERROR : cqe->flags & TAVOR_CQE_IS_SEND;
}

static __be32 wqe_of(const struct tavor_cqe *cqe)
{
	return READ_ONCE(cqe->wqe) & cpu_to_be32(TAVOR_WQE_ADDRESS);
}

static __always_inline struct tavor_wq *look_up_queue(struct tavor_cq *cq, __be32 qpn, bool send)
{
	const struct tavor_route *route = tavor_route(cq, be32_to_cpu(qpn));
	struct tavor_wq *wq;

	if (READ_ONCE(route->cqn[send]) != cq->cqn)
		return NULL;
	wq = send ? &route->qp->sq : &route->qp->rq;
	if (wq->qpn != qpn)
		return NULL;
	cq->recent[send] = wq;
	return wq;
}

static __always_inline struct tavor_wq *queue_of(struct tavor_cq *cq, const struct tavor_cqe *cqe,
						 bool send)
{
	struct tavor_wq *wq = cq->recent[send];

	return likely(wq && wq->qpn == cqe->qpn) ? wq : look_up_queue(cq, cqe->qpn, send);
}

/* The outstanding slot at @address, or NULL. Only sends can complete without a CQE. */
static __always_inline struct tavor_wq_slot *find_slot(struct tavor_wq *wq, __be32 address,
						       bool send)
{
	struct tavor_wq_slot *slot, *end = tavor_wq_end(wq);

	for (slot = wq->oldest; likely(slot != end); slot = slot->next) {
		if (likely(slot->address == address))
			return slot;
		if (!send)
			break;
	}
	return NULL;
}

/* Frees the WQE at @address, and the unsignalled sends before it, if it is outstanding. */
static __always_inline bool retire(struct tavor_wq *wq, __be32 address, bool send, u64 *wr_id)
{
	struct ib_srq *srq = send ? NULL : wq->qp->ibqp.srq;
	struct tavor_wq_slot *slot;

	if (srq)
		return tavor_srq_retire(to_srq(srq), address, wr_id);

	slot = find_slot(wq, address, send);
	if (likely(slot))
		*wr_id = tavor_wq_retire(wq, slot);
	return slot;
}

static __always_inline void succeed(struct ib_wc *wc, const struct tavor_wq *wq,
				    const struct operation *operation)
{
	wc->status = IB_WC_SUCCESS;
	wc->opcode = operation->opcode;
	wc->vendor_err = 0;
	wc->qp = &wq->qp->ibqp;
	wc->wc_flags = operation->flags;
}

static __always_inline bool complete_send(struct tavor_cq *cq, const struct tavor_cqe *cqe,
					  struct ib_wc *wc)
{
	const struct operation *operation = &sends[cqe->opcode & TAVOR_CQE_OPERATION];
	struct tavor_wq *wq = queue_of(cq, cqe, true);

	if (unlikely(!wq || !operation->valid || !retire(wq, wqe_of(cqe), true, &wc->wr_id)))
		return false;

	succeed(wc, wq, operation);
	wc->byte_len = operation->length ?: be32_to_cpu(cqe->length);
	return true;
}

static __always_inline bool complete_receive(struct tavor_cq *cq, const struct tavor_cqe *cqe,
					     struct ib_wc *wc)
{
	const struct operation *operation = &receives[cqe->opcode & TAVOR_CQE_OPERATION];
	struct tavor_wq *wq = queue_of(cq, cqe, false);
	u32 address;

	if (unlikely(!wq || !operation->valid || !retire(wq, wqe_of(cqe), false, &wc->wr_id)))
		return false;

	succeed(wc, wq, operation);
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
	return true;
}

/*
 * One error CQE stands for its WQE, the rest of that WQE's chain, and as many
 * further chains as it counts doorbells. On a receive queue each WQE is a chain.
 */
static bool pass_error_on(struct tavor_cqe *cqe, const struct tavor_wq *wq, u32 link)
{
	u16 doorbells = be16_to_cpu(cqe->doorbells);

	if (!(link & TAVOR_WQE_UNITS) || ((link & TAVOR_LINK_DOORBELL) && !doorbells))
		return false;

	cqe->doorbells = cpu_to_be16(doorbells - !!(link & TAVOR_LINK_DOORBELL));
	cqe->wqe = wq->oldest->address;
	cqe->syndrome = TAVOR_SYNDROME_FLUSHED;
	cqe->vendor_code = 0;
	return true;
}

/* The size word of the link in the outstanding WQE at @address, or 0 */
static u32 link_of(struct tavor_wq *wq, __be32 address, bool send)
{
	const struct tavor_wq_slot *slot = find_slot(wq, address, send);

	return slot ? be32_to_cpu(READ_ONCE(slot->wqe->next_size)) : 0;
}

static noinline enum outcome complete_error(struct tavor_cq *cq, struct tavor_cqe *cqe,
					    struct ib_wc *wc)
{
	bool send = is_send(cqe);
	struct tavor_wq *wq = queue_of(cq, cqe, send);
	__be32 address = wqe_of(cqe);
	u64 wr_id;
	u32 link;

	if (!wq)
		return STRAY;
	/* Once the WQE is retired, a post may overwrite its link. */
	link = link_of(wq, address, send);
	if (!retire(wq, address, send, &wr_id))
		return STRAY;

	*wc = (struct ib_wc) {
		.wr_id = wr_id,
		.status = status_of(cqe->syndrome),
		.vendor_err = cqe->vendor_code,
		.qp = &wq->qp->ibqp,
	};
	if (trace_tavor_error_completion_enabled())
		trace_tavor_error_completion(cq->fw->dev, wq->qp->qpn, send, wr_id,
					     ib_wc_status_msg(wc->status), wc->vendor_err);
	return pass_error_on(cqe, wq, link) ? REWRITTEN : COMPLETED;
}

static __always_inline enum outcome complete_one(struct tavor_cq *cq, struct tavor_cqe *cqe,
						 struct ib_wc *wc)
{
	if (unlikely(is_error(cqe)))
		return complete_error(cq, cqe, wc);
	if (cqe->flags & TAVOR_CQE_IS_SEND)
		return complete_send(cq, cqe, wc) ? COMPLETED : STRAY;
	return complete_receive(cq, cqe, wc) ? COMPLETED : STRAY;
}

static void advance(struct tavor_cq *cq, u32 consumed)
{
	cq->index = (cq->index + consumed) & cq->mask;
	cq->unreported += consumed;
}

/* Returns the first completion that it did not fill. */
static __always_inline struct ib_wc *poll_ring(struct tavor_cq *cq, struct ib_wc *wc,
					       const struct ib_wc *end)
{
	/* Within this many entries, each lies right behind the last. */
	u32 stretch_mask = cq->mask & (cq->memory.buf.mask >> TAVOR_RING_ENTRY_SHIFT);
	struct tavor_cqe *cqe = tavor_cqe_at(cq, cq->index);
	u32 index = cq->index;

	while (wc < end && tavor_cqe_ready(cqe)) {
		enum outcome outcome;

		/* The card writes the owner last. */
		dma_rmb();
		outcome = complete_one(cq, cqe, wc);
		if (likely(outcome != STRAY))
			wc++;
		else
			tavor_count(cq->fw, TAVOR_COUNT_STRAY_COMPLETIONS);

		if (likely(outcome != REWRITTEN)) {
			WRITE_ONCE(cqe->owner, TAVOR_OWNER_CARD);
			cqe = likely(++index & stretch_mask) ? cqe + 1 : tavor_cqe_at(cq, index);
		}
	}
	advance(cq, index - cq->index);
	return wc;
}

/* The completions from @wc up to @next are filled already. */
static noinline struct ib_wc *poll_stopped(struct tavor_cq *cq, struct ib_wc *wc,
					   struct ib_wc *next, const struct ib_wc *end)
{
	/* The card may have written its last entries since we looked. */
	smp_rmb();
	next = poll_ring(cq, next, end);
	next += tavor_flush_cq(cq, end - next, next);
	tavor_flush_amend(cq, next - wc, wc);
	return next;
}

int tavor_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	struct ib_wc *next = wc, *end = wc + count;
	struct tavor_cq *cq = to_cq(ibcq);
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	if (likely(!cq->resizing)) {
		next = poll_ring(cq, wc, end);
		if (tavor_failed(cq->fw))
			next = poll_stopped(cq, wc, next, end);
		if (unlikely(cq->unreported > cq->spare))
			tavor_cq_report(cq);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return next - wc;
}

int tavor_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags request)
{
	u32 kind = (request & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED ?
		IB_CQ_SOLICITED : IB_CQ_NEXT_COMP;
	struct tavor_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool missed = false;

	spin_lock_irqsave(&cq->lock, flags);
	WRITE_ONCE(cq->armed, READ_ONCE(cq->armed) | kind);
	if (tavor_failed(cq->fw)) {
		tavor_flush_schedule(ibcq->device);
	} else if (likely(!cq->resizing)) {
		tavor_cq_ring_arm(cq, kind);
		/* The card need not fire again for entries that an earlier event covered. */
		missed = (request & IB_CQ_REPORT_MISSED_EVENTS) &&
			 tavor_cqe_ready(tavor_cqe_at(cq, cq->index));
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed;
}

/*
 * Removes the completions of a queue that the card has let go of, and empties
 * the queue. The other entries close ranks toward the producer, in their order.
 */
void tavor_cq_purge(struct tavor_cq *cq, struct tavor_wq *wq)
{
	bool send = tavor_wq_sends(wq);
	struct ib_srq *srq = send ? NULL : wq->qp->ibqp.srq;
	u32 i, removed = 0;
	u64 wr_id;

	mutex_lock(&cq->resize_lock);
	spin_lock_irq(&cq->lock);
	for (i = tavor_cq_backlog(cq); i--;) {
		struct tavor_cqe *cqe = tavor_cqe_at(cq, cq->index + i);

		if (cqe->qpn == wq->qpn && is_send(cqe) == send) {
			if (srq)
				tavor_srq_retire(to_srq(srq), wqe_of(cqe), &wr_id);
			removed++;
		} else if (removed) {
			*tavor_cqe_at(cq, cq->index + i + removed) = *cqe;
		}
	}
	for (i = 0; i < removed; i++)
		tavor_cqe_at(cq, cq->index + i)->owner = TAVOR_OWNER_CARD;
	advance(cq, removed);
	if (cq->unreported > cq->spare)
		tavor_cq_report(cq);

	WRITE_ONCE(wq->oldest, wq->next);
	spin_unlock_irq(&cq->lock);
	mutex_unlock(&cq->resize_lock);
}
