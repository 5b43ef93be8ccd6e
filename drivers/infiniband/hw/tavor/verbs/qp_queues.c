// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The size and memory of a QP's two queues. For a user QP the layout must come
 * out as libmthca has worked it out, since it has already laid out its buffer.
 */

#include "verbs/fast_reg.h"

/* The bytes of a send WQE that are not for its gather list */
static u32 tavor_send_overhead(enum ib_qp_type type)
{
	u32 head = sizeof(struct tavor_wqe_head);

	if (tavor_is_special(type))
		return head + sizeof(struct tavor_wqe_data) +
		       tavor_inline_size(TAVOR_MLX_ICRC_SIZE) +
		       ALIGN(TAVOR_MLX_MAX_HEADER, TAVOR_WQE_UNIT);
	if (type == IB_QPT_UD)
		return head + sizeof(struct tavor_wqe_datagram);
	return head + sizeof(struct tavor_wqe_remote);
}

/* Picks the stride, and returns the bytes that it leaves after @overhead, or -EINVAL. */
static int tavor_wq_choose_stride(struct tavor_wq *wq, struct tavor_ibdev *ib, u32 overhead,
				  u32 list)
{
	u32 room, largest = ib->fw->caps.max_wqe_size;

	if (overhead + list > largest)
		return tavor_refuse(&ib->ibdev, -EINVAL,
				    "create_qp: a WQE would need %u bytes, and the most is %u\n",
				    overhead + list, largest);

	/* The smallest stride also holds an atomic operation. */
	wq->shift = tavor_stride_shift(overhead + list);
	room = min_t(u32, largest, BIT(wq->shift)) - overhead;
	wq->max_sge = min_t(u32, ib->attr.max_send_sge, room / sizeof(struct tavor_wqe_data));
	return room;
}

static int tavor_qp_check_cap(struct tavor_ibdev *ib, const struct ib_qp_cap *cap, bool special)
{
	const struct ib_device_attr *limits = &ib->attr;

	return tavor_check_range(ib, "max_send_wr", cap->max_send_wr, 0, limits->max_qp_wr) ?:
	       tavor_check_range(ib, "max_recv_wr", cap->max_recv_wr, 0, limits->max_qp_wr) ?:
	       tavor_check_range(ib, "max_send_sge", cap->max_send_sge, 0, limits->max_send_sge) ?:
	       tavor_check_range(ib, "max_recv_sge", cap->max_recv_sge, 0, limits->max_recv_sge) ?:
	       tavor_check_range(ib, "max_inline_data", cap->max_inline_data, 0,
				 special ? 0 : TAVOR_WQE_MAX_SIZE);
}

static u32 tavor_wq_size(const struct tavor_wq *wq)
{
	return roundup_pow_of_two(wq->depth ?: 1);
}

static void tavor_wq_set_depth(struct tavor_wq *wq, struct tavor_ibdev *ib, u32 depth)
{
	wq->depth = depth && ib->ops->whole_rings ? roundup_pow_of_two(depth) : depth;
}

int tavor_qp_set_sizes(struct tavor_qp *qp, const struct ib_qp_init_attr *init)
{
	struct tavor_ibdev *ib = to_ibdev(qp->ibqp.device);
	bool special = tavor_is_special(init->qp_type);
	const struct ib_qp_cap *cap = &init->cap;
	u32 list, receives;
	int room, err;

	err = tavor_qp_check_cap(ib, cap, special);
	if (err)
		return err;

	list = max_t(u32, cap->max_send_sge * sizeof(struct tavor_wqe_data),
		     tavor_inline_size(cap->max_inline_data));
	room = tavor_wq_choose_stride(&qp->sq, ib, tavor_send_overhead(init->qp_type), list);
	if (room < 0)
		return room;
	qp->max_inline = special ? 0 : room - sizeof(struct tavor_wqe_inline);
	tavor_wq_set_depth(&qp->sq, ib, cap->max_send_wr);

	/* libmthca makes room for a receive queue even with an SRQ. */
	tavor_wq_set_depth(&qp->rq, ib, init->srq && !qp->is_user ? 0 : cap->max_recv_wr);
	room = tavor_wq_choose_stride(&qp->rq, ib, sizeof(struct tavor_wqe_head),
				      cap->max_recv_sge * sizeof(struct tavor_wqe_data));
	if (room < 0)
		return room;

	receives = qp->is_user ? qp->rq.depth : tavor_wq_size(&qp->rq);
	qp->sq_start = ALIGN(receives << qp->rq.shift, BIT(qp->sq.shift));
	return 0;
}

void tavor_qp_get_cap(const struct tavor_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = qp->sq.depth;
	cap->max_recv_wr = qp->rq.depth;
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_recv_sge = qp->rq.max_sge;
	cap->max_inline_data = qp->max_inline;
}

static enum ib_wr_opcode tavor_qp_max_opcode(const struct tavor_qp *qp)
{
	if (qp->ibqp.qp_type != IB_QPT_RC)
		return IB_WR_SEND_WITH_IMM;
	if (!(qp->fw->caps.flags & TAVOR_CAP_ATOMICS))
		return IB_WR_RDMA_READ;
	return IB_WR_ATOMIC_FETCH_AND_ADD;
}

/* @address is where the queue begins in the QP's region. */
static void tavor_wq_init(struct tavor_qp *qp, struct tavor_wq *wq, struct tavor_wq_slot *slots,
			  u32 address)
{
	const struct tavor_buf buf = qp->memory.buf;
	u32 size = tavor_wq_size(wq), stride = BIT(wq->shift);
	struct tavor_wq_slot *slot = slots;

	while (slot < slots + size) {
		void *wqe = tavor_buf_at(&buf, address);

		do {
			slot->wqe = wqe;
			slot->address = cpu_to_be32(address);
			wqe += stride;
			address += stride;
		} while (++slot < slots + size && (address & buf.mask));
	}

	spin_lock_init(&wq->lock);
	wq->qp = qp;
	wq->is_sq = wq == &qp->sq;
	if (!wq->is_sq && qp->ibqp.srq)
		wq->srq = to_srq(qp->ibqp.srq);
	wq->qpn = cpu_to_be32(qp->qpn);
	wq->slots = slots;
	wq->mask = size - 1;
	wq->last = slots[size - 1].wqe;
}

int tavor_qp_queues_alloc(struct tavor_qp *qp)
{
	struct tavor_ibdev *ib = to_ibdev(qp->ibqp.device);
	struct tavor_wq *rq = &qp->rq, *sq = &qp->sq;
	int err;

	err = tavor_qp_slot_prepare(ib, qp->qpn);
	if (err)
		return err;
	qp->slots = kvmalloc_objs(*qp->slots, tavor_wq_size(rq) + tavor_wq_size(sq));
	if (!qp->slots)
		return -ENOMEM;

	err = tavor_queue_memory_alloc(ib->hmc, &qp->memory,
				       qp->sq_start + (tavor_wq_size(sq) << sq->shift),
				       to_pd(qp->ibqp.pd)->pdn, 0);
	if (err)
		goto err_slots;

	qp->wqe_key = qp->memory.region.key;
	qp->max_opcode = tavor_qp_max_opcode(qp);
	tavor_wq_init(qp, rq, qp->slots, 0);
	tavor_wq_init(qp, sq, qp->slots + tavor_wq_size(rq), qp->sq_start);
	ib->ops->init_wqes(qp);
	err = tavor_gate_create(qp);
	if (err)
		goto err_memory;

	tavor_cq_add_queue(to_cq(qp->ibqp.send_cq), sq);
	tavor_cq_add_queue(to_cq(qp->ibqp.recv_cq), rq);
	return 0;

err_memory:
	tavor_queue_memory_free(ib->hmc, &qp->memory);
err_slots:
	kvfree(qp->slots);
	return err;
}

void tavor_qp_queues_free(struct tavor_qp *qp)
{
	tavor_cq_remove_queue(to_cq(qp->ibqp.recv_cq), &qp->rq);
	tavor_cq_remove_queue(to_cq(qp->ibqp.send_cq), &qp->sq);
	tavor_gate_destroy(qp);
	tavor_queue_memory_free(to_ibdev(qp->ibqp.device)->hmc, &qp->memory);
	kvfree(qp->slots);
}

static void tavor_wq_set_open(struct tavor_wq *wq, bool open)
{
	spin_lock_irq(&wq->lock);
	wq->open = open;
	tavor_wq_hold(wq, open ? wq->held : 0);
	spin_unlock_irq(&wq->lock);
}

/* Posting is refused in the earlier states, where the effect of a doorbell is undocumented. */
void tavor_qp_queues_set_state(struct tavor_qp *qp, enum ib_qp_state state)
{
	tavor_wq_set_open(&qp->sq, state >= IB_QPS_RTS);
	tavor_wq_set_open(&qp->rq, state >= IB_QPS_INIT);
	if (qp->gate && (state == IB_QPS_ERR || state == IB_QPS_RESET))
		tavor_sync_cancel_stores(qp->gate);
}

/* Call once the card has reset the QP, and posting is refused. */
void tavor_qp_queues_reset(struct tavor_qp *qp)
{
	int i;

	tavor_cq_purge(to_cq(qp->ibqp.send_cq), &qp->sq);
	tavor_cq_purge(to_cq(qp->ibqp.recv_cq), &qp->rq);
	for (i = 0; i < ARRAY_SIZE(qp->records); i++)
		if (qp->records[i].words)
			WRITE_ONCE(qp->records[i].words[0], 0);
}
