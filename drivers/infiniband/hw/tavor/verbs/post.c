// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The parts of posting that stay out of line. */

#include "verbs/fast_reg.h"
#include "verbs/post_send.h"

const __be32 tavor_connected_opcodes[] = {
	[IB_WR_RDMA_WRITE]		= cpu_to_be32(TAVOR_WQE_WRITE),
	[IB_WR_RDMA_WRITE_WITH_IMM]	= cpu_to_be32(TAVOR_WQE_WRITE_IMM),
	[IB_WR_SEND]			= cpu_to_be32(TAVOR_WQE_SEND),
	[IB_WR_SEND_WITH_IMM]		= cpu_to_be32(TAVOR_WQE_SEND_IMM),
	[IB_WR_RDMA_READ]		= cpu_to_be32(TAVOR_WQE_READ),
	[IB_WR_ATOMIC_CMP_AND_SWP]	= cpu_to_be32(TAVOR_WQE_COMPARE_SWAP),
	[IB_WR_ATOMIC_FETCH_AND_ADD]	= cpu_to_be32(TAVOR_WQE_FETCH_ADD),
	[IB_WR_SEND_WITH_INV]		= cpu_to_be32(TAVOR_WQE_SEND),
};

const __be32 tavor_datagram_opcodes[] = {
	/* See tavor_quirk_is_drain_marker(). */
	[IB_WR_RDMA_WRITE]		= cpu_to_be32(TAVOR_WQE_SEND),
	[IB_WR_SEND]			= cpu_to_be32(TAVOR_WQE_SEND),
	[IB_WR_SEND_WITH_IMM]		= cpu_to_be32(TAVOR_WQE_SEND_IMM),
};

static const struct {
	int err;
	const char *reason;
} tavor_wr_errors[] = {
	[-TAVOR_WR_QUEUE_FULL]	   = { -ENOMEM, "the queue is full" },
	[-TAVOR_WR_WRONG_STATE]	   = { -EINVAL, "the QP's state does not allow it" },
	[-TAVOR_WR_BAD_OPCODE]	   = { -EINVAL, "the QP does not support its opcode" },
	[-TAVOR_WR_TOO_MANY_SGES]  = { -EINVAL, "it has too many SGEs" },
	[-TAVOR_WR_TOO_LONG]	   = { -EINVAL, "it is longer than the largest message" },
	[-TAVOR_WR_BAD_INLINE]	   = { -EINVAL, "its data cannot be sent inline" },
	[-TAVOR_WR_BAD_ATOMIC]	   = { -EINVAL, "an atomic operation needs exactly one SGE" },
	[-TAVOR_WR_BAD_PKEY_INDEX] = { -EINVAL, "its P_Key index is beyond the table" },
	[-TAVOR_WR_EMPTY_INVALIDATE] = { -EINVAL, "the card cannot invalidate a peer's key" },
	[-TAVOR_WR_BAD_REGION]	   = { -EINVAL, "it names no fast region of the QP's PD" },
	[-TAVOR_WR_BAD_KEY]	   = { -EINVAL, "the region cannot have that key" },
	[-TAVOR_WR_BAD_RANGE]	   = { -EINVAL, "its range is empty or was not mapped" },
	[-TAVOR_WR_BAD_ACCESS]	   = { -EINVAL, "a peer could write, but not the host" },
	[-TAVOR_WR_BAD_FENCE]	   = { -EINVAL, "its fence needs an empty queue" },
	[-TAVOR_WR_CARD_STOPPED]   = { -EIO, "the card is stopped" },
};

int tavor_refuse_wr(struct ib_device *ibdev, const char *queue, u32 number, u64 wr_id,
		    enum tavor_wr_error error)
{
	ibdev_dbg(ibdev, "%s %#x refused work request %#llx: %s\n", queue, number, wr_id,
		  tavor_wr_errors[-error].reason);
	return tavor_wr_errors[-error].err;
}

/* Copies the data, whose SGEs hold kernel addresses. Returns units, or a tavor_wr_error. */
static int tavor_put_inline(const struct tavor_qp *qp, struct tavor_wqe_inline *segment,
			    const struct ib_send_wr *wr)
{
	u32 i, length = 0;

	if ((u32)wr->num_sge > qp->sq.max_sge)
		return TAVOR_WR_TOO_MANY_SGES;
	if (wr->opcode >= IB_WR_RDMA_READ && wr->opcode != IB_WR_SEND_WITH_INV)
		return TAVOR_WR_BAD_INLINE;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->max_inline - length)
			return TAVOR_WR_BAD_INLINE;
		memcpy(segment->data + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	/* The card takes an empty segment for an error. */
	if (!length)
		return 0;
	segment->length = cpu_to_be32(TAVOR_INLINE | length);
	return tavor_inline_size(length) / TAVOR_WQE_UNIT;
}

/* Writes the data of a send with one of the rarer flags. Returns as a tavor_build_fn does. */
int tavor_put_inline_or_fenced(const struct tavor_qp *qp, void *list, const struct ib_send_wr *wr)
{
	int units;

	if (wr->send_flags & IB_SEND_INLINE)
		units = tavor_put_inline(qp, list, wr);
	else
		units = tavor_put_sges(list, wr->sg_list, wr->num_sge, &qp->sq.max_sge);
	return units < 0 ? units : units | tavor_wr_fence(wr);
}

/*
 * For any request with an opcode beyond the QP's highest. A send with invalidate goes
 * out as a plain one: the NVMe target posts it whatever the device says, and initiators
 * invalidate for themselves if the peer did not. An empty one would have no purpose left.
 */
int tavor_build_send_with_invalidate(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
				     const struct ib_send_wr *wr)
{
	int size;

	if (wr->opcode != IB_WR_SEND_WITH_INV || qp->ibqp.qp_type != IB_QPT_RC)
		return TAVOR_WR_BAD_OPCODE;

	size = tavor_finish_wqe(qp, wqe, TAVOR_UNITS_OF(head), wr);
	if (size >= 0 && (size & TAVOR_WQE_UNITS) == TAVOR_UNITS_OF(head))
		return TAVOR_WR_EMPTY_INVALIDATE;
	return size;
}

/**
 * tavor_post_send_rest() - end a post at a request that the fast path cannot take
 * @qp: the QP, with its send queue locked
 * @last: the WQE of the request before it
 * @head: the counter of its slot
 * @wr: the request
 * @bad_wr: receives the request that is refused, if one is
 * @error: the fast path's tavor_wr_error
 *
 * Return: 0 if the QP's gate takes this request and all after it, or a negative errno.
 */
int tavor_post_send_rest(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head,
			 const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr, int error)
{
	if (head != qp->sq.head)
		to_ibdev(qp->ibqp.device)->ops->commit_send(qp, last, head);
	if (qp->gate)
		error = tavor_gate_post(qp->gate, &wr);
	if (!error)
		return 0;

	*bad_wr = wr;
	return tavor_refuse_wr(qp->ibqp.device, "SQ", qp->qpn, wr->wr_id, error);
}

/* For a UD request that is no send. If it is a drain's marker, its address vector goes to @av. */
int tavor_build_datagram_marker(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
				const struct ib_send_wr *wr, struct tavor_path *av)
{
	struct tavor_address nowhere = { .port = qp->settings.port ?: 1 };
	struct ib_ud_wr marker = {};

	if (!tavor_quirk_is_drain_marker(qp, wr))
		return TAVOR_WR_BAD_OPCODE;

	tavor_encode_av(qp->fw, av, &nowhere, to_pd(qp->ibqp.pd)->pdn);
	return tavor_finish_datagram(qp, wqe, &marker.wr);
}
