/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/**
 * DOC: Life of a send
 *
 * A WQE does not hold its own opcode and size: the link at the start of its
 * predecessor does, or the doorbell. post_send writes the requests of one call
 * as a chain that the card cannot reach yet, links the last WQE of the previous
 * call to it, and rings one doorbell. The card fetches the WQEs through the
 * QP's region, sends, and writes a CQE for each signalled one. If the CQ is
 * armed it writes an event and interrupts, and the consumer's handler polls.
 * Polling finds the queue by the CQE's QP number, checks that the WQE is
 * outstanding, and frees it along with the unsignalled ones before it.
 *
 * A request that the inline loop cannot build, such as a registration, leaves it
 * for tavor_post_send_rest(), which hands the rest of the chain to the QP's gate.
 */
#ifndef _TAVOR_VERBS_POST_SEND_H
#define _TAVOR_VERBS_POST_SEND_H

#include "verbs/post.h"

/* The card's opcode for each that the builders below accept */
extern const __be32 tavor_connected_opcodes[];
extern const __be32 tavor_datagram_opcodes[];

/*
 * Fills in all of a WQE but its link. Returns what the link to it must say, which
 * is its size in units and TAVOR_LINK_FENCE, or a tavor_wr_error.
 */
typedef int tavor_build_fn(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
			   const struct ib_send_wr *wr);

/* Links the new chain, which ends in @last, to the queue. Then publishes @head and rings. */
typedef void tavor_commit_send_fn(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head);

static inline bool tavor_wr_is_send(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_SEND || opcode == IB_WR_SEND_WITH_IMM;
}

/* Writes the control words, and the gather list after the first @fixed units. */
static __always_inline int tavor_finish_wqe(const struct tavor_qp *qp, struct tavor_wqe_head *wqe,
					    u32 fixed, const struct ib_send_wr *wr)
{
	static const __be32 controls[] = {
		[0]			= cpu_to_be32(TAVOR_WQE_ALWAYS),
		[IB_SEND_SIGNALED]	= cpu_to_be32(TAVOR_WQE_ALWAYS | TAVOR_WQE_SIGNAL),
		[IB_SEND_SOLICITED]	= cpu_to_be32(TAVOR_WQE_ALWAYS | TAVOR_WQE_SOLICIT),
		[IB_SEND_SIGNALED | IB_SEND_SOLICITED] =
			cpu_to_be32(TAVOR_WQE_ALWAYS | TAVOR_WQE_SIGNAL | TAVOR_WQE_SOLICIT),
	};
	void *list = (void *)wqe + fixed * TAVOR_WQE_UNIT;
	int units, flags = wr->send_flags;

	wqe->flags = controls[flags & (IB_SEND_SIGNALED | IB_SEND_SOLICITED)];
	/* The card ignores this word unless the opcode has immediate data. */
	wqe->immediate = wr->ex.imm_data;
	if (unlikely(flags & (IB_SEND_INLINE | IB_SEND_FENCE)))
		units = tavor_put_inline_or_fenced(qp, list, wr);
	else
		units = tavor_put_sges(list, wr->sg_list, wr->num_sge, &qp->sq.max_sge);
	return units < 0 ? units : fixed + units;
}

static inline void tavor_put_remote(struct tavor_wqe_remote *remote, u64 address, u32 key)
{
	*remote = (struct tavor_wqe_remote) {
		.address = cpu_to_be64(address),
		.key = cpu_to_be32(key),
	};
}

static inline void tavor_put_atomic(struct tavor_wqe_atomic *atomic,
				    const struct ib_atomic_wr *wr)
{
	bool swaps = wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP;

	atomic->swap_add = cpu_to_be64(swaps ? wr->swap : wr->compare_add);
	atomic->compare = cpu_to_be64(swaps ? wr->compare_add : 0);
}

static __always_inline int tavor_build_connected(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
						 const struct ib_send_wr *wr)
{
	struct tavor_wqe_remote *remote = (void *)(wqe + 1);
	u32 opcode = wr->opcode, fixed = TAVOR_UNITS_OF(head);

	if (tavor_wr_is_send(opcode))
		return tavor_finish_wqe(qp, wqe, fixed, wr);
	if (unlikely(opcode > qp->max_opcode))
		return tavor_build_send_with_invalidate(qp, wqe, wr);

	fixed += TAVOR_UNITS_OF(remote);
	if (likely(opcode <= IB_WR_RDMA_READ)) {
		tavor_put_remote(remote, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	} else {
		if (wr->num_sge != 1)
			return TAVOR_WR_BAD_ATOMIC;
		tavor_put_remote(remote, atomic_wr(wr)->remote_addr, atomic_wr(wr)->rkey);
		tavor_put_atomic((void *)(remote + 1), atomic_wr(wr));
		fixed += TAVOR_UNITS_OF(atomic);
	}
	return tavor_finish_wqe(qp, wqe, fixed, wr);
}

/* For the family's own tavor_build_fn, once that has written the address vector */
static __always_inline int tavor_finish_datagram(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
						 const struct ib_send_wr *wr)
{
	struct tavor_wqe_datagram *datagram = (void *)(wqe + 1);

	datagram->qpn = cpu_to_be32(ud_wr(wr)->remote_qpn);
	datagram->qkey = cpu_to_be32(ud_wr(wr)->remote_qkey);
	return tavor_finish_wqe(qp, wqe, TAVOR_UNITS_OF(head) + TAVOR_UNITS_OF(datagram), wr);
}

/*
 * The body of post_send. With constant arguments, it makes no indirect call. The
 * second word of every link has @link_bits.
 */
static __always_inline int tavor_post_send_chain(struct tavor_qp *qp, const struct ib_send_wr *wr,
						 const struct ib_send_wr **bad_wr,
						 tavor_build_fn *build, const __be32 *opcodes,
						 u32 link_bits, tavor_commit_send_fn *commit)
{
	struct tavor_wq *sq = &qp->sq;
	struct tavor_wqe_head *previous = &sq->first_link;
	unsigned long flags;
	int err = 0;
	u32 head, end;

	if (unlikely(!wr))
		return 0;

	spin_lock_irqsave(&sq->lock, flags);
	end = tavor_wq_limit(sq);
	head = sq->head;
	do {
		struct tavor_wq_slot *slot = tavor_wq_slot(sq, head);
		int units = likely((s32)(head - end) < 0) ? build(qp, slot->wqe, wr) :
							    tavor_wq_error(sq);

		if (unlikely(units < 0)) {
			err = tavor_post_send_rest(qp, previous, head, wr, bad_wr, units);
			goto unlock;
		}

		slot->wr_id = wr->wr_id;
		previous->next = slot->address | opcodes[wr->opcode];
		previous->next_size = cpu_to_be32(units | link_bits);
		previous = slot->wqe;
		head++;
	} while ((wr = wr->next));
	commit(qp, previous, head);
unlock:
	spin_unlock_irqrestore(&sq->lock, flags);
	return err;
}

#endif
