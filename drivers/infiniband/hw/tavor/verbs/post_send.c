// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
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
 */

#include "verbs/queue.h"
#include "verbs/sge.h"

static const __be32 connected_opcodes[] = {
	[IB_WR_RDMA_WRITE]		= cpu_to_be32(TAVOR_WQE_WRITE),
	[IB_WR_RDMA_WRITE_WITH_IMM]	= cpu_to_be32(TAVOR_WQE_WRITE_IMM),
	[IB_WR_SEND]			= cpu_to_be32(TAVOR_WQE_SEND),
	[IB_WR_SEND_WITH_IMM]		= cpu_to_be32(TAVOR_WQE_SEND_IMM),
	[IB_WR_RDMA_READ]		= cpu_to_be32(TAVOR_WQE_READ),
	[IB_WR_ATOMIC_CMP_AND_SWP]	= cpu_to_be32(TAVOR_WQE_COMPARE_SWAP),
	[IB_WR_ATOMIC_FETCH_AND_ADD]	= cpu_to_be32(TAVOR_WQE_FETCH_ADD),
};

static const __be32 datagram_opcodes[] = {
	/* See build_marker(). */
	[IB_WR_RDMA_WRITE]		= cpu_to_be32(TAVOR_WQE_SEND),
	[IB_WR_SEND]			= cpu_to_be32(TAVOR_WQE_SEND),
	[IB_WR_SEND_WITH_IMM]		= cpu_to_be32(TAVOR_WQE_SEND_IMM),
};

/* Fills a WQE but for its link. Returns its size in units, or a negative errno. */
typedef int build_fn(struct tavor_qp *qp, struct tavor_wqe_head *wqe, const struct ib_send_wr *wr);

static bool is_send(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_SEND || opcode == IB_WR_SEND_WITH_IMM;
}

static u32 fence_of(const struct ib_send_wr *wr)
{
	return wr->send_flags & IB_SEND_FENCE ? TAVOR_LINK_FENCE : 0;
}

/* In an inline request, the entries hold kernel addresses. */
static noinline int put_inline(const struct tavor_qp *qp, struct tavor_wqe_inline *segment,
			       const struct ib_send_wr *wr)
{
	u32 i, length = 0;

	if (wr->opcode >= IB_WR_RDMA_READ)
		return -EINVAL;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->max_inline - length)
			return -EINVAL;
		memcpy(segment->data + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	segment->length = cpu_to_be32(TAVOR_INLINE | length);
	return tavor_inline_size(length) / TAVOR_WQE_UNIT;
}

/* Adds the control words, and the list after the first @fixed units. */
static __always_inline int finish_wqe(const struct tavor_qp *qp, struct tavor_wqe_head *wqe,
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
	/* The card ignores it unless the opcode has one. */
	wqe->immediate = wr->ex.imm_data;
	units = unlikely(flags & IB_SEND_INLINE) ? put_inline(qp, list, wr) :
						   tavor_put_sges(list, wr->sg_list, wr->num_sge);
	return units < 0 ? units : fixed + units;
}

static void put_remote(struct tavor_wqe_remote *remote, u64 address, u32 key)
{
	*remote = (struct tavor_wqe_remote) {
		.address = cpu_to_be64(address),
		.key = cpu_to_be32(key),
	};
}

static void put_atomic(struct tavor_wqe_atomic *atomic, const struct ib_atomic_wr *wr)
{
	bool swaps = wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP;

	atomic->swap_add = cpu_to_be64(swaps ? wr->swap : wr->compare_add);
	atomic->compare = cpu_to_be64(swaps ? wr->compare_add : 0);
}

static __always_inline int build_connected(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
					   const struct ib_send_wr *wr)
{
	struct tavor_wqe_remote *remote = (void *)(wqe + 1);
	u32 opcode = wr->opcode, fixed = TAVOR_UNITS_OF(head);

	if (is_send(opcode))
		return finish_wqe(qp, wqe, fixed, wr);
	if (unlikely(opcode > qp->last_opcode))
		return -EINVAL;

	fixed += TAVOR_UNITS_OF(remote);
	if (likely(opcode <= IB_WR_RDMA_READ)) {
		put_remote(remote, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	} else {
		if (wr->num_sge != 1)
			return -EINVAL;
		put_remote(remote, atomic_wr(wr)->remote_addr, atomic_wr(wr)->rkey);
		put_atomic((void *)(remote + 1), atomic_wr(wr));
		fixed += TAVOR_UNITS_OF(atomic);
	}
	return finish_wqe(qp, wqe, fixed, wr);
}

/*
 * ib_drain_sq() posts an RDMA write to any kind of QP. Where the transport has
 * none, an empty send stands in, which in the error state never leaves the card.
 */
static int build_marker(const struct tavor_qp *qp, const struct ib_send_wr *wr)
{
	u32 address = qp->ibqp.qp_type == IB_QPT_UD ? TAVOR_UNITS_OF(datagram) : 0;

	if (wr->opcode != IB_WR_RDMA_WRITE || READ_ONCE(qp->state) != IB_QPS_ERR)
		return -EINVAL;
	return TAVOR_UNITS_OF(head) + address;
}

/* The vector's key never changes, and was written with the queue. */
static __always_inline int build_datagram(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
					  const struct ib_send_wr *wr)
{
	struct tavor_wqe_datagram *datagram = (void *)(wqe + 1);

	if (unlikely(!is_send(wr->opcode)))
		return build_marker(qp, wr);

	datagram->av_address = to_ah(ud_wr(wr)->ah)->av.address;
	datagram->qpn = cpu_to_be32(ud_wr(wr)->remote_qpn);
	datagram->qkey = cpu_to_be32(ud_wr(wr)->remote_qkey);
	return finish_wqe(qp, wqe, TAVOR_UNITS_OF(head) + TAVOR_UNITS_OF(datagram), wr);
}

static int build_special(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
			 const struct ib_send_wr *wr)
{
	if (wr->opcode != IB_WR_SEND)
		return build_marker(qp, wr);
	return tavor_failed(qp->fw) ? -EIO : tavor_build_mlx(qp, wqe, ud_wr(wr));
}

/* Shows the card the chain that ends before @next. */
static __always_inline void launch(struct tavor_qp *qp, struct tavor_wqe_head *last,
				   struct tavor_wq_slot *next)
{
	struct tavor_wqe_head *predecessor = qp->sq.last;
	__be32 first = qp->sq.first_link.next, size = qp->sq.first_link.next_size;

	last->next = 0;
	last->next_size = 0;
	predecessor->next = first;
	/* The card may be reading this link, which is valid once it has a size. */
	dma_wmb();
	WRITE_ONCE(predecessor->next_size, size | cpu_to_be32(TAVOR_LINK_DOORBELL));
	tavor_wq_publish(&qp->sq, last, next);

	if (tavor_failed(qp->fw))
		tavor_flush_schedule(qp->ibqp.device);
	else
		tavor_ring_send(qp->fw, qp->qpn, be32_to_cpu(first),
				be32_get_bits(size, TAVOR_WQE_UNITS),
				be32_get_bits(size, TAVOR_LINK_FENCE));
}

static __always_inline int post_chain(struct tavor_qp *qp, const struct ib_send_wr *wr,
				      const struct ib_send_wr **bad_wr, build_fn *build,
				      const __be32 *opcodes)
{
	struct tavor_wq *sq = &qp->sq;
	struct tavor_wqe_head *previous = &sq->first_link;
	const struct tavor_wq_slot *bound;
	struct tavor_wq_slot *slot;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&sq->lock, flags);
	bound = tavor_wq_bound(sq);
	for (slot = sq->next; wr; wr = wr->next, slot = slot->next) {
		int units;

		if (unlikely(slot->next == bound || (u32)wr->num_sge > sq->max_sge))
			units = tavor_wq_refusal(sq, slot->next == bound);
		else
			units = build(qp, slot->wqe, wr);
		if (unlikely(units < 0)) {
			err = units;
			*bad_wr = wr;
			break;
		}

		slot->wr_id = wr->wr_id;
		previous->next = slot->address | opcodes[wr->opcode];
		previous->next_size = cpu_to_be32(units | fence_of(wr));
		previous = slot->wqe;
	}

	if (likely(slot != sq->next))
		launch(qp, previous, slot);
	spin_unlock_irqrestore(&sq->lock, flags);
	return err;
}

/* The loop exists once for each transport, so that it has no such test in it. */
static noinline int post_connected(struct tavor_qp *qp, const struct ib_send_wr *wr,
				   const struct ib_send_wr **bad_wr)
{
	return post_chain(qp, wr, bad_wr, build_connected, connected_opcodes);
}

static noinline int post_datagram(struct tavor_qp *qp, const struct ib_send_wr *wr,
				  const struct ib_send_wr **bad_wr)
{
	return post_chain(qp, wr, bad_wr, build_datagram, datagram_opcodes);
}

static noinline int post_special(struct tavor_qp *qp, const struct ib_send_wr *wr,
				 const struct ib_send_wr **bad_wr)
{
	return post_chain(qp, wr, bad_wr, build_special, datagram_opcodes);
}

int tavor_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr)
{
	if (ibqp->qp_type == IB_QPT_UD)
		return post_datagram(to_qp(ibqp), wr, bad_wr);
	if (unlikely(tavor_is_special(ibqp->qp_type)))
		return post_special(to_qp(ibqp), wr, bad_wr);
	return post_connected(to_qp(ibqp), wr, bad_wr);
}
