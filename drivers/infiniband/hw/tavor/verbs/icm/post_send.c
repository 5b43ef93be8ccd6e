// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting sends. These cards stop at a count, and find a UD send's address vector in its WQE. */

#include "verbs/icm/icm.h"
#include "verbs/post_send.h"

#define MAX_BATCH	((u32)FIELD_MAX(TAVOR_ICM_DB_COUNT))

static __always_inline int tavor_icm_build_datagram(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
						    const struct ib_send_wr *wr)
{
	struct tavor_path *av = (void *)(wqe + 1);
	int units;

	if (unlikely(!tavor_wr_is_send(wr->opcode)))
		return tavor_build_datagram_marker(qp, wqe, wr, av);

	*av = to_icm_ah(ud_wr(wr)->ah)->av;
	units = tavor_finish_datagram(qp, wqe, wr);
	if (wr->send_flags & IB_SEND_IP_CSUM)
		wqe->flags |= cpu_to_be32(TAVOR_WQE_CHECKSUMS);
	return units;
}

/* Announces the WQEs from counter @first up to @end, in as many doorbells as that takes. */
static noinline void tavor_icm_ring_batches(struct tavor_qp *qp, u32 first, u32 end)
{
	while (first != end) {
		u32 count = min(end - first, MAX_BATCH);

		tavor_icm_send_doorbell(qp->fw, qp->records[TAVOR_SQ].words, qp->qpn, first, count,
					tavor_wq_slot(&qp->sq, first - 1)->wqe);
		first += count;
	}
}

static __always_inline void tavor_icm_commit_send(struct tavor_qp *qp, struct tavor_wqe_head *last,
						  u32 head)
{
	struct tavor_wq *sq = &qp->sq;
	struct tavor_wqe_head *predecessor = sq->last;
	u32 first = sq->head;

	predecessor->next = sq->first_link.next;
	/* The card may be reading this link, and takes its size as the sign that it is whole. */
	dma_wmb();
	WRITE_ONCE(predecessor->next_size, sq->first_link.next_size);
	tavor_wq_publish(sq, last, head);

	if (tavor_failed(qp->fw))
		tavor_flush_schedule_queue(sq);
	else if (likely(head - first <= MAX_BATCH))
		tavor_icm_send_doorbell(qp->fw, qp->records[TAVOR_SQ].words, qp->qpn, first,
					head - first, &sq->first_link);
	else
		tavor_icm_ring_batches(qp, first, head);
}

void tavor_icm_commit_send_slow(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head)
{
	tavor_icm_commit_send(qp, last, head);
}

/* Each transport has its own copy of the loop, so the loop never tests the QP type. */
static noinline int tavor_icm_post_connected(struct tavor_qp *qp, const struct ib_send_wr *wr,
					     const struct ib_send_wr **bad_wr)
{
	return tavor_post_send_chain(qp, wr, bad_wr, tavor_build_connected, tavor_connected_opcodes,
				     TAVOR_LINK_DOORBELL, tavor_icm_commit_send);
}

static noinline int tavor_icm_post_datagram(struct tavor_qp *qp, const struct ib_send_wr *wr,
					    const struct ib_send_wr **bad_wr)
{
	return tavor_post_send_chain(qp, wr, bad_wr, tavor_icm_build_datagram,
				     tavor_datagram_opcodes, TAVOR_LINK_DOORBELL,
				     tavor_icm_commit_send);
}

static noinline int tavor_icm_post_special(struct tavor_qp *qp, const struct ib_send_wr *wr,
					   const struct ib_send_wr **bad_wr)
{
	return tavor_post_send_chain(qp, wr, bad_wr, tavor_build_mlx, tavor_datagram_opcodes,
				     TAVOR_LINK_DOORBELL, tavor_icm_commit_send);
}

int tavor_icm_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr)
{
	if (ibqp->qp_type == IB_QPT_UD)
		return tavor_icm_post_datagram(to_qp(ibqp), wr, bad_wr);
	if (unlikely(tavor_is_special(ibqp->qp_type)))
		return tavor_icm_post_special(to_qp(ibqp), wr, bad_wr);
	return tavor_icm_post_connected(to_qp(ibqp), wr, bad_wr);
}
