// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying queue pairs, and their multicast memberships. */

#include <rdma/mthca-abi.h>

#include "hmc/eqs.h"
#include "hmc/mcg.h"
#include "verbs/queue.h"

static int tavor_qp_check_init(struct ib_qp *ibqp, const struct ib_qp_init_attr *init, bool is_user)
{
	struct ib_device *ibdev = ibqp->device;

	if (init->create_flags)
		return tavor_refuse(ibdev, -EOPNOTSUPP, "create_qp: unsupported flags %#x\n",
				    init->create_flags);

	switch (init->qp_type) {
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		if (is_user || !rdma_is_port_valid(ibdev, init->port_num))
			return tavor_refuse(ibdev, -EINVAL,
					    "create_qp: QP0 or QP1 for a user, or a bad port\n");
		break;
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
		break;
	default:
		return tavor_refuse(ibdev, -EOPNOTSUPP, "create_qp: unsupported type %d\n",
				    init->qp_type);
	}

	if (!init->send_cq || !init->recv_cq)
		return tavor_refuse(ibdev, -EINVAL, "create_qp: both CQs are needed\n");
	return 0;
}

static int tavor_qp_alloc_number(struct tavor_qp *qp, const struct ib_qp_init_attr *init)
{
	struct tavor_hmc *hmc = to_ibdev(qp->ibqp.device)->hmc;
	enum tavor_special_qp kind;
	int err;

	if (!tavor_is_special(init->qp_type)) {
		err = tavor_number_alloc(hmc, TAVOR_ID_QP, &qp->qpn);
		qp->ibqp.qp_num = qp->qpn;
		return err;
	}

	kind = init->qp_type == IB_QPT_SMI ? TAVOR_SPECIAL_QP0 : TAVOR_SPECIAL_QP1;
	qp->qpn = tavor_special_qpn(hmc, kind, init->port_num);
	err = tavor_special_qpn_claim(hmc, qp->qpn);
	if (err)
		return err;

	qp->ibqp.qp_num = kind;
	atomic_inc(&to_pd(qp->ibqp.pd)->special_qps);
	return 0;
}

static void tavor_qp_free_number(struct tavor_qp *qp)
{
	struct tavor_hmc *hmc = to_ibdev(qp->ibqp.device)->hmc;

	if (tavor_is_special(qp->ibqp.qp_type)) {
		atomic_dec(&to_pd(qp->ibqp.pd)->special_qps);
		tavor_special_qpn_release(hmc, qp->qpn);
	} else {
		tavor_number_free(hmc, TAVOR_ID_QP, qp->qpn);
	}
}

static int tavor_qp_use_user_queues(struct tavor_qp *qp, struct ib_udata *udata)
{
	struct mthca_create_qp request;
	int err;

	err = ib_copy_validate_udata_in(udata, request, rq_db_index);
	if (err)
		return tavor_udata_result(qp->ibqp.device, err);

	qp->wqe_key = request.lkey;
	qp->records[TAVOR_RQ].index = request.rq_db_index;
	qp->records[TAVOR_RQ].user_page = request.rq_db_page;
	qp->records[TAVOR_SQ].index = request.sq_db_index;
	qp->records[TAVOR_SQ].user_page = request.sq_db_page;
	return 0;
}

/*
 * A QP can fail, and can be established or drained. On an SRQ it can also reach its
 * last WQE, and find that the SRQ has failed. A migration can fail and then succeed.
 */
static struct tavor_event_counts tavor_qp_events(const struct tavor_qp *qp)
{
	return (struct tavor_event_counts) {
		.of[TAVOR_EVENTS_FAILURE] = qp->ibqp.srq ? 2 : 1,
		.of[TAVOR_EVENTS_PROGRESS] = qp->ibqp.srq ? 2 : 1,
		.of[TAVOR_EVENTS_MIGRATION] = tavor_qp_is_connected(qp) ? 2 : 0,
	};
}

/* Sends no QP command: the card gets a context only when the QP leaves the reset state. */
int tavor_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibqp->device);
	struct tavor_ucontext *context = tavor_caller(udata);
	struct tavor_qp *qp = to_qp(ibqp);
	int err;

	qp->fw = ib->fw;
	qp->is_user = udata;
	err = tavor_qp_check_init(ibqp, init, qp->is_user) ?: tavor_qp_set_sizes(qp, init);
	if (err)
		return err;
	if (tavor_failed(ib->fw))
		return tavor_refuse(&ib->ibdev, -EIO, "create_qp: the card is stopped\n");

	qp->state = IB_QPS_RESET;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->uar = tavor_uar_of(ib, context);
	qp->records[TAVOR_RQ].kind = TAVOR_RECORD_RECV;
	qp->records[TAVOR_SQ].kind = TAVOR_RECORD_SEND;
	mutex_init(&qp->mutex);
	tavor_qp_events_init(qp);

	err = tavor_qp_alloc_number(qp, init);
	if (err)
		return err;
	err = udata ? tavor_qp_use_user_queues(qp, udata) : tavor_qp_queues_alloc(qp);
	if (err)
		goto err_number;
	err = tavor_records_get(ib, context, qp->records, ARRAY_SIZE(qp->records), qp->qpn);
	if (err)
		goto err_queues;
	err = tavor_eqs_reserve(ib->hmc, tavor_qp_events(qp));
	if (err)
		goto err_records;
	err = tavor_object_publish(ib, TAVOR_ID_QP, qp->qpn, qp);
	if (err)
		goto err_events;

	tavor_qp_get_cap(qp, &init->cap);
	return 0;

err_events:
	tavor_eqs_unreserve(ib->hmc, tavor_qp_events(qp));
err_records:
	tavor_records_put(ib, context, qp->records, ARRAY_SIZE(qp->records));
err_queues:
	if (!qp->is_user)
		tavor_qp_queues_free(qp);
err_number:
	tavor_qp_free_number(qp);
	return err;
}

int tavor_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibqp->device);
	struct tavor_qp *qp = to_qp(ibqp);

	mutex_lock(&qp->mutex);
	tavor_qp_reset(qp);
	mutex_unlock(&qp->mutex);

	tavor_object_hide(ib, TAVOR_ID_QP, qp->qpn);
	tavor_eqs_unreserve(ib->hmc, tavor_qp_events(qp));
	flush_work(&qp->event_work);
	if (!qp->is_user) {
		tavor_records_put(ib, NULL, qp->records, ARRAY_SIZE(qp->records));
		tavor_qp_queues_free(qp);
	}
	tavor_qp_free_number(qp);
	return 0;
}

/* The card's table holds no LID: it goes by the MGID alone. */
int tavor_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return tavor_mcg_attach(to_ibdev(ibqp->device)->hmc, gid->raw, to_qp(ibqp)->qpn);
}

int tavor_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return tavor_mcg_detach(to_ibdev(ibqp->device)->hmc, gid->raw, to_qp(ibqp)->qpn);
}
