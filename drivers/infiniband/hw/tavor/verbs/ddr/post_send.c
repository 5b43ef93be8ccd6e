// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting sends. On these cards the last link of the queue is 0, and that stops the card. */

#include "verbs/ddr/ddr.h"
#include "verbs/post_send.h"

/* The key of a UD send's address vector never changes. */
void tavor_ddr_init_send_wqes(struct tavor_qp *qp)
{
	u32 i;

	if (qp->ibqp.qp_type != IB_QPT_UD)
		return;

	for (i = 0; i <= qp->sq.mask; i++) {
		struct tavor_wqe_datagram *datagram = (void *)(qp->sq.slots[i].wqe + 1);

		datagram->av_key = cpu_to_be32(qp->ibqp.pd->local_dma_lkey);
	}
}

/* The marker has no address handle, so its vector lies in the WQE's own unused gather list. */
static noinline int tavor_ddr_build_drain_marker(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
						 const struct ib_send_wr *wr)
{
	struct tavor_wqe_datagram *datagram = (void *)(wqe + 1);
	struct tavor_path *av = (void *)(datagram + 1);

	datagram->av_address = cpu_to_be64(tavor_buf_dma(&qp->memory.buf, av));
	return tavor_build_datagram_marker(qp, wqe, wr, av);
}

static __always_inline int tavor_ddr_build_datagram(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
						    const struct ib_send_wr *wr)
{
	struct tavor_wqe_datagram *datagram = (void *)(wqe + 1);

	if (unlikely(!tavor_wr_is_send(wr->opcode)))
		return tavor_ddr_build_drain_marker(qp, wqe, wr);

	datagram->av_address = to_ddr_ah(ud_wr(wr)->ah)->av.address;
	return tavor_finish_datagram(qp, wqe, wr);
}

static __always_inline void tavor_ddr_commit_send(struct tavor_qp *qp, struct tavor_wqe_head *last,
						  u32 head)
{
	struct tavor_wqe_head *predecessor = qp->sq.last;
	__be32 first = qp->sq.first_link.next, size = qp->sq.first_link.next_size;

	last->next = 0;
	last->next_size = 0;
	/* A chain that fills the ring has overwritten its predecessor, and the card is idle. */
	if (likely(predecessor != last)) {
		predecessor->next = first;
		/* The card may be reading this link, which is valid once it has a size. */
		dma_wmb();
		WRITE_ONCE(predecessor->next_size, size | cpu_to_be32(TAVOR_LINK_DOORBELL));
	}
	tavor_wq_publish(&qp->sq, last, head);

	if (tavor_failed(qp->fw))
		tavor_flush_schedule_queue(&qp->sq);
	else
		tavor_ddr_send_doorbell(qp->fw, qp->qpn, be32_to_cpu(first),
					be32_get_bits(size, TAVOR_WQE_UNITS),
					be32_get_bits(size, TAVOR_LINK_FENCE));
}

void tavor_ddr_commit_send_slow(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head)
{
	tavor_ddr_commit_send(qp, last, head);
}

/* Each transport has its own copy of the loop, so the loop never tests the QP type. */
static noinline int tavor_ddr_post_connected(struct tavor_qp *qp, const struct ib_send_wr *wr,
					     const struct ib_send_wr **bad_wr)
{
	return tavor_post_send_chain(qp, wr, bad_wr, tavor_build_connected,
				     tavor_connected_opcodes, 0, tavor_ddr_commit_send);
}

static noinline int tavor_ddr_post_datagram(struct tavor_qp *qp, const struct ib_send_wr *wr,
					    const struct ib_send_wr **bad_wr)
{
	return tavor_post_send_chain(qp, wr, bad_wr, tavor_ddr_build_datagram,
				     tavor_datagram_opcodes, 0, tavor_ddr_commit_send);
}

static noinline int tavor_ddr_post_special(struct tavor_qp *qp, const struct ib_send_wr *wr,
					   const struct ib_send_wr **bad_wr)
{
	return tavor_post_send_chain(qp, wr, bad_wr, tavor_build_mlx, tavor_datagram_opcodes, 0,
				     tavor_ddr_commit_send);
}

int tavor_ddr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr)
{
	if (ibqp->qp_type == IB_QPT_UD)
		return tavor_ddr_post_datagram(to_qp(ibqp), wr, bad_wr);
	if (unlikely(tavor_is_special(ibqp->qp_type)))
		return tavor_ddr_post_special(to_qp(ibqp), wr, bad_wr);
	return tavor_ddr_post_connected(to_qp(ibqp), wr, bad_wr);
}
