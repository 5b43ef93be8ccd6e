// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting on a QP that uses fast registration: see fast_reg.h. Requests that the gate
 * holds are built in their slots, from the queue's head on, but are not linked and
 * not yet outstanding. While there are any, the queue looks full to the fast path.
 */

#include "verbs/fast_reg.h"
#include "verbs/post_send.h"

int tavor_gate_create(struct tavor_qp *qp)
{
	struct tavor_fast_reg *fast = to_ibdev(qp->ibqp.device)->fast;
	struct tavor_gate *gate;

	if (!fast || qp->ibqp.qp_type != IB_QPT_RC)
		return 0;

	gate = kvzalloc(struct_size(gate, slots, qp->sq.mask + 1), GFP_KERNEL);
	if (!gate)
		return -ENOMEM;
	gate->qp = qp;
	gate->fast = fast;
	INIT_LIST_HEAD(&gate->closed_entry);
	qp->gate = gate;
	return 0;
}

/* The QP must be in the reset state, which has dropped what was held. */
void tavor_gate_destroy(struct tavor_qp *qp)
{
	if (!qp->gate)
		return;

	tavor_sync_forget_gate(qp->gate);
	kvfree(qp->gate);
}

/* Hands the card the held requests, up to the first whose sync has not ended. */
void tavor_gate_launch(struct tavor_gate *gate)
{
	struct tavor_qp *qp = gate->qp;
	const struct tavor_verbs_ops *ops = to_ibdev(qp->ibqp.device)->ops;
	struct tavor_wq *sq = &qp->sq;
	struct tavor_wqe_head *previous = &sq->first_link;
	u32 count;

	lockdep_assert_held(&sq->lock);
	for (count = 0; count < sq->held; count++) {
		const struct tavor_gate_slot *slot = tavor_gate_slot(gate, sq->head + count);

		if (slot->ticket && tavor_sync_holds_gate(gate, slot->ticket))
			break;
		previous->next = slot->next;
		previous->next_size = cpu_to_be32(slot->size | ops->link_bits);
		previous = tavor_wq_slot(sq, sq->head + count)->wqe;
	}

	tavor_wq_hold(sq, sq->held - count);
	if (count)
		ops->commit_send(qp, previous, sq->head + count);
}

/* Returns as a tavor_build_fn does. */
static int tavor_gate_build_nop(struct tavor_gate *gate, struct tavor_gate_slot *held,
				struct tavor_wqe_head *wqe, const struct ib_send_wr *wr)
{
	struct tavor_wq *sq = &gate->qp->sq;
	int err;

	/* The stores are made now, so they cannot wait for earlier requests. */
	if (tavor_wr_fence(wr) && tavor_wq_unused(sq) < sq->depth)
		return TAVOR_WR_BAD_FENCE;

	if (wr->opcode == IB_WR_REG_MR) {
		held->completion = IB_WC_REG_MR;
		err = tavor_post_registration(gate, reg_wr(wr), &held->ticket);
	} else {
		held->completion = IB_WC_LOCAL_INV;
		err = tavor_post_invalidation(gate, wr->ex.invalidate_rkey, &held->ticket);
	}
	if (err)
		return err;

	wqe->flags = cpu_to_be32(TAVOR_WQE_ALWAYS |
				 (wr->send_flags & IB_SEND_SIGNALED ? TAVOR_WQE_SIGNAL : 0));
	wqe->immediate = 0;
	return TAVOR_UNITS_OF(head) | tavor_wr_fence(wr);
}

/* Builds one more held request. Returns 0 or a tavor_wr_error. */
static int tavor_gate_hold(struct tavor_gate *gate, const struct ib_send_wr *wr)
{
	struct tavor_wq *sq = &gate->qp->sq;
	struct tavor_gate_slot *held = tavor_gate_slot(gate, sq->head + sq->held);
	struct tavor_wq_slot *slot = tavor_wq_slot(sq, sq->head + sq->held);
	bool is_nop = wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_LOCAL_INV;
	int size;

	if (!sq->open || !tavor_wq_unused(sq))
		return tavor_wq_error(sq);

	held->ticket = 0;
	size = is_nop ? tavor_gate_build_nop(gate, held, slot->wqe, wr) :
			tavor_build_connected(gate->qp, slot->wqe, wr);
	if (size < 0)
		return size;

	slot->wr_id = wr->wr_id;
	held->size = size;
	held->next = slot->address |
		     (is_nop ? cpu_to_be32(TAVOR_WQE_NOP) : tavor_connected_opcodes[wr->opcode]);
	tavor_wq_hold(sq, sq->held + 1);
	return 0;
}

/* Posts the requests from *@wr on. Returns 0, or a tavor_wr_error with *@wr at the one refused. */
int tavor_gate_post(struct tavor_gate *gate, const struct ib_send_wr **wr)
{
	int err;

	while (!(err = tavor_gate_hold(gate, *wr)) && (*wr)->next)
		*wr = (*wr)->next;
	tavor_gate_launch(gate);
	return err;
}
