// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The QP state machine. */

#include <trace/events/tavor.h>

#include "hmc/eqs.h"
#include "verbs/queue.h"

static const enum tavor_qp_state card_states[] = {
	[IB_QPS_RESET]	= TAVOR_QP_RESET,
	[IB_QPS_INIT]	= TAVOR_QP_INIT,
	[IB_QPS_RTR]	= TAVOR_QP_RTR,
	[IB_QPS_RTS]	= TAVOR_QP_RTS,
	[IB_QPS_SQD]	= TAVOR_QP_DRAINED,
	[IB_QPS_SQE]	= TAVOR_QP_SEND_ERROR,
};

static const char *const state_names[] = {
	[IB_QPS_RESET]	= "RESET",
	[IB_QPS_INIT]	= "INIT",
	[IB_QPS_RTR]	= "RTR",
	[IB_QPS_RTS]	= "RTS",
	[IB_QPS_SQD]	= "SQD",
	[IB_QPS_SQE]	= "SQE",
	[IB_QPS_ERR]	= "ERR",
};

static void tavor_qp_set_state(struct tavor_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->mutex);
	WRITE_ONCE(qp->state, state);
	if (!qp->is_user)
		tavor_qp_queues_set_state(qp, state);
}

/* A port's link is up only while its QP0 can take the subnet manager's requests. */
static int tavor_qp0_open_port(struct tavor_qp *qp)
{
	int err = tavor_cmd_init_ib(qp->fw, qp->ibqp.port);

	qp->port_open = !err;
	return err;
}

static void tavor_qp0_close_port(struct tavor_qp *qp)
{
	if (qp->port_open)
		tavor_cmd_close_ib(qp->fw, qp->ibqp.port);
	qp->port_open = false;
}

/* On return the card cannot reach the QP's memory, and a kernel QP has no completions. */
void tavor_qp_reset(struct tavor_qp *qp)
{
	lockdep_assert_held(&qp->mutex);
	if (qp->state == IB_QPS_RESET)
		return;

	tavor_qp_set_state(qp, IB_QPS_RESET);
	tavor_cmd_reset_qp(qp->fw, qp->qpn);
	tavor_qp0_close_port(qp);
	if (!qp->is_user)
		tavor_qp_queues_reset(qp);
	memset(&qp->settings, 0, sizeof(qp->settings));
}

static int tavor_qp_to_error(struct tavor_qp *qp)
{
	int err = tavor_cmd_fail_qp(qp->fw, qp->qpn);

	if (err && !tavor_failed(qp->fw))
		return err;

	tavor_qp_set_state(qp, IB_QPS_ERR);
	tavor_qp0_close_port(qp);
	return 0;
}

static int tavor_qp_to_sqd(struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	bool want_event = (mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify;
	int err;

	err = tavor_cmd_rts2sqd_qp(qp->fw, qp->qpn, want_event);
	if (err)
		return err;

	qp->settings.drain_event = want_event;
	tavor_qp_set_state(qp, IB_QPS_SQD);
	return 0;
}

static int tavor_qp_change_context(struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask,
				   enum ib_qp_state from, enum ib_qp_state to)
{
	struct tavor_qp_settings settings = qp->settings;
	struct tavor_qp_params params;
	int err;

	err = tavor_qp_attr_to_params(qp, attr, mask, &settings, &params) ?:
	      tavor_cmd_modify_qp(qp->fw, qp->qpn, card_states[from], card_states[to], &params);
	if (err)
		return err;

	/* Cleared only now: at the reset, a flush that had just seen RTS could raise it again. */
	if (from == IB_QPS_RESET)
		WRITE_ONCE(qp->last_wqe_reached, false);
	qp->settings = settings;
	tavor_qp_set_state(qp, to);
	return qp->ibqp.qp_type == IB_QPT_SMI && to == IB_QPS_RTR ? tavor_qp0_open_port(qp) : 0;
}

static int tavor_qp_change_state(struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask,
				 enum ib_qp_state from, enum ib_qp_state to)
{
	if (!ib_modify_qp_is_ok(from, to, qp->ibqp.qp_type, mask))
		return tavor_refuse(qp->ibqp.device, -EINVAL,
				    "QP %#x cannot go from %s to %s with mask %#x\n", qp->qpn,
				    state_names[from], state_names[to], mask);

	if (tavor_quirk_pretend_qp1_restarts(qp, from, to))
		return 0;
	if (to == IB_QPS_RESET) {
		tavor_qp_reset(qp);
		return 0;
	}
	if (to == IB_QPS_ERR)
		return tavor_qp_to_error(qp);
	if (from == IB_QPS_RTS && to == IB_QPS_SQD)
		return tavor_qp_to_sqd(qp, attr, mask);
	return tavor_qp_change_context(qp, attr, mask, from, to);
}

/* Checks a cur_qp_state. The card enters SQE by itself, and the caller may know first. */
static bool tavor_qp_may_be_in(const struct tavor_qp *qp, enum ib_qp_state state)
{
	return state == qp->state ||
	       (state == IB_QPS_SQE && (qp->state == IB_QPS_RTS || qp->state == IB_QPS_SQD));
}

int tavor_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct tavor_hmc *hmc = to_ibdev(ibqp->device)->hmc;
	struct tavor_qp *qp = to_qp(ibqp);
	enum ib_qp_state from, to;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return tavor_refuse(ibqp->device, -EOPNOTSUPP, "modify_qp: unsupported mask %#x\n",
				    mask);

	if (qp->is_user)
		tavor_eqs_begin_modify(hmc);
	mutex_lock(&qp->mutex);
	from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;
	to = mask & IB_QP_STATE ? attr->qp_state : from;
	if (tavor_qp_may_be_in(qp, from) && (u32)to <= IB_QPS_ERR) {
		err = tavor_qp_change_state(qp, attr, mask, from, to);
		trace_tavor_qp_transition(qp->fw->dev, qp->qpn, state_names[from], state_names[to],
					  mask, err);
	} else {
		err = tavor_refuse(ibqp->device, -EINVAL,
				   "QP %#x is in %s, and cannot go from state %d to %d\n", qp->qpn,
				   state_names[qp->state], from, to);
	}
	mutex_unlock(&qp->mutex);
	if (qp->is_user)
		tavor_eqs_end_modify(hmc);

	if (!err && tavor_failed(qp->fw))
		tavor_flush_qp_changed(qp);
	return err;
}

static int tavor_qp_read_context(struct tavor_qp *qp, struct ib_qp_attr *attr)
{
	struct tavor_qp_params params;
	int err;

	err = tavor_cmd_query_qp(qp->fw, qp->qpn, &params);
	if (err) {
		attr->qp_state = IB_QPS_ERR;
		return tavor_failed(qp->fw) ? 0 : err;
	}

	tavor_qp_params_to_attr(qp, &params, attr);
	/* The card enters these states by itself. */
	if (attr->qp_state == IB_QPS_ERR ||
	    (attr->qp_state == IB_QPS_SQE && tavor_qp_may_be_in(qp, IB_QPS_SQE)))
		tavor_qp_set_state(qp, attr->qp_state);
	return 0;
}

int tavor_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init)
{
	struct tavor_qp *qp = to_qp(ibqp);
	int err = 0;

	memset(attr, 0, sizeof(*attr));
	mutex_lock(&qp->mutex);
	/* In the reset state the card has no context to give. */
	if (qp->state != IB_QPS_RESET)
		err = tavor_qp_read_context(qp, attr);
	mutex_unlock(&qp->mutex);
	if (err)
		return err;

	attr->cur_qp_state = attr->qp_state;
	tavor_qp_get_cap(qp, &attr->cap);
	*init = (struct ib_qp_init_attr) {
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = ibqp->port,
	};
	return 0;
}
