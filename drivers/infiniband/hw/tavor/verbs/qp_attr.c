// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Converts between a QP's attributes and the parameters of its commands. A
 * transition reads some fields always and others only with their optional bit,
 * and ignores surplus bits. So every command carries all that never changes, and
 * all that the caller gave.
 */

#include <linux/bitfield.h>

#include "verbs/queue.h"

#define LOG_DATAGRAM_SIZE	11
#define MAX_ACK_TIMEOUT		FIELD_MAX(TAVOR_PATH_ACK_TIMEOUT)

static const struct {
	int attribute;
	u32 optional;
} optional_bits[] = {
	{ IB_QP_ALT_PATH,	    TAVOR_QP_OPT_ALTERNATE_PATH },
	{ IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC,
	  TAVOR_QP_OPT_REMOTE_READ | TAVOR_QP_OPT_REMOTE_ATOMIC | TAVOR_QP_OPT_REMOTE_WRITE },
	{ IB_QP_PKEY_INDEX,	    TAVOR_QP_OPT_PKEY_INDEX },
	{ IB_QP_QKEY,		    TAVOR_QP_OPT_QKEY },
	{ IB_QP_MIN_RNR_TIMER,	    TAVOR_QP_OPT_RNR_TIMER },
	{ IB_QP_AV,		    TAVOR_QP_OPT_PRIMARY_PATH },
	{ IB_QP_MAX_QP_RD_ATOMIC,   TAVOR_QP_OPT_REQUESTER_DEPTH },
	{ IB_QP_MAX_DEST_RD_ATOMIC, TAVOR_QP_OPT_RESPONDER_DEPTH },
	{ IB_QP_PATH_MIG_STATE,	    TAVOR_QP_OPT_MIGRATION },
	{ IB_QP_PORT,		    TAVOR_QP_OPT_PORT },
	{ IB_QP_RETRY_CNT,	    TAVOR_QP_OPT_RETRY },
	{ IB_QP_TIMEOUT,	    TAVOR_QP_OPT_ACK_TIMEOUT },
	{ IB_QP_RNR_RETRY,	    TAVOR_QP_OPT_RNR_RETRY | TAVOR_QP_OPT_ALT_RNR_RETRY },
};

static enum tavor_service tavor_qp_service(enum ib_qp_type type)
{
	if (tavor_is_special(type))
		return TAVOR_SERVICE_MLX;
	if (type == IB_QPT_UD)
		return TAVOR_SERVICE_UD;
	return type == IB_QPT_UC ? TAVOR_SERVICE_UC : TAVOR_SERVICE_RC;
}

/*
 * Checks only what ib_mthca does. Programs have long passed numbers that do not
 * fit their fields, such as 32-bit PSNs or 20 retries, and those are cut to fit.
 */
static int tavor_qp_check_attr(struct tavor_ibdev *ib, const struct ib_qp_attr *attr, int mask)
{
	const struct tavor_caps *caps = &ib->fw->caps;

#define CHECK(bit, value, min, max) \
	(mask & (bit) ? tavor_check_range(ib, #value, value, min, max) : 0)

	return CHECK(IB_QP_PORT, attr->port_num, 1, caps->ports) ?:
	       CHECK(IB_QP_PKEY_INDEX, attr->pkey_index, 0, caps->pkeys - 1) ?:
	       CHECK(IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, caps->mtu) ?:
	       CHECK(IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0,
		     ib->attr.max_qp_init_rd_atom) ?:
	       CHECK(IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0,
		     ib->attr.max_qp_rd_atom) ?:
	       CHECK(IB_QP_ALT_PATH, attr->alt_pkey_index, 0, caps->pkeys - 1);
#undef CHECK
}

static void tavor_qp_update_settings(struct tavor_qp_settings *settings,
				     const struct ib_qp_attr *attr, int mask)
{
	settings->given |= mask;
	if (mask & IB_QP_ACCESS_FLAGS)
		settings->access = attr->qp_access_flags;
	if (mask & IB_QP_QKEY)
		settings->qkey = attr->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		settings->pkey_index = attr->pkey_index;
	if (mask & IB_QP_PORT)
		settings->port = attr->port_num;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		settings->requester_depth = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		settings->responder_depth = attr->max_dest_rd_atomic;
	if (mask & IB_QP_RNR_RETRY)
		settings->rnr_retry = min_t(u8, attr->rnr_retry, FIELD_MAX(TAVOR_PATH_RNR_RETRY));
	if (mask & IB_QP_AV)
		settings->rate = rdma_ah_get_static_rate(&attr->ah_attr);
	if (mask & IB_QP_ALT_PATH)
		settings->alternate_rate = rdma_ah_get_static_rate(&attr->alt_ah_attr);
}

static struct tavor_wq_params tavor_wq_to_params(const struct tavor_wq *wq, u32 address,
						 const struct tavor_record *record)
{
	return (struct tavor_wq_params) {
		.address = address,
		.entries = wq->depth,
		.stride = BIT(wq->shift),
		.record = record->index,
	};
}

static void tavor_qp_fill_constants(const struct tavor_qp *qp, struct tavor_qp_params *params)
{
	const struct ib_qp *ibqp = &qp->ibqp;

	params->service = tavor_qp_service(ibqp->qp_type);
	params->is_user = qp->is_user;
	params->signal_all = qp->signal_all;
	params->uar = qp->uar;
	params->pdn = to_pd(ibqp->pd)->pdn;
	params->wqe_key = qp->wqe_key;
	params->send_cqn = to_cq(ibqp->send_cq)->cqn;
	params->recv_cqn = to_cq(ibqp->recv_cq)->cqn;
	params->rdb_address = tavor_hmc_rdb_address(to_ibdev(ibqp->device)->hmc, qp->qpn);
	params->rq = tavor_wq_to_params(&qp->rq, 0, &qp->records[TAVOR_RQ]);
	params->sq = tavor_wq_to_params(&qp->sq, qp->sq_start, &qp->records[TAVOR_SQ]);
	params->has_srq = ibqp->srq;
	if (ibqp->srq)
		params->srqn = to_srq(ibqp->srq)->srqn;
}

static void tavor_qp_fill_settings(const struct tavor_qp_settings *settings,
				   struct tavor_qp_params *params)
{
	params->primary.address.port = settings->port;
	params->primary.pkey_index = settings->pkey_index;
	params->qkey = settings->qkey;
	params->rnr_retry = settings->rnr_retry;
	params->requester_depth = settings->requester_depth;
	params->responder_depth = settings->responder_depth;
	params->remote_read = settings->access & IB_ACCESS_REMOTE_READ;
	params->remote_write = settings->access & IB_ACCESS_REMOTE_WRITE;
	params->remote_atomic = settings->access & IB_ACCESS_REMOTE_ATOMIC;
}

static enum tavor_migration tavor_migration_from_attr(const struct ib_qp_attr *attr, int mask)
{
	if (!(mask & IB_QP_PATH_MIG_STATE) || attr->path_mig_state == IB_MIG_MIGRATED)
		return TAVOR_MIGRATION_MIGRATED;
	return attr->path_mig_state == IB_MIG_REARM ? TAVOR_MIGRATION_REARM : TAVOR_MIGRATION_ARMED;
}

static void tavor_qp_fill_given(const struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask,
				struct tavor_qp_params *params)
{
	params->migration = tavor_migration_from_attr(attr, mask);
	if (!tavor_qp_is_connected(qp)) {
		params->mtu = IB_MTU_2048;
		params->log_max_message = LOG_DATAGRAM_SIZE;
	} else if (mask & IB_QP_PATH_MTU) {
		params->mtu = attr->path_mtu;
		params->log_max_message = ilog2(TAVOR_MAX_MESSAGE);
	}

	if (mask & IB_QP_DEST_QPN)
		params->remote_qpn = attr->dest_qp_num & TAVOR_NUMBER;
	if (mask & IB_QP_SQ_PSN)
		params->send_psn = attr->sq_psn;
	if (mask & IB_QP_RQ_PSN)
		params->recv_psn = attr->rq_psn;
	if (mask & IB_QP_MIN_RNR_TIMER)
		params->rnr_timer = attr->min_rnr_timer & FIELD_MAX(TAVOR_QPC_RNR_TIMER);
	if (mask & IB_QP_RETRY_CNT)
		params->retry = min_t(u8, attr->retry_cnt, FIELD_MAX(TAVOR_QPC_RETRY));
	if (mask & IB_QP_TIMEOUT)
		params->primary.ack_timeout = attr->timeout & MAX_ACK_TIMEOUT;
	if (mask & IB_QP_ALT_PATH) {
		params->alternate.pkey_index = attr->alt_pkey_index;
		params->alternate.ack_timeout = attr->alt_timeout & MAX_ACK_TIMEOUT;
	}
}

/**
 * tavor_qp_attr_to_params() - work out the parameters of a transition
 * @qp: the QP, which stays as it is
 * @attr: the new attributes
 * @mask: which of them are given
 * @settings: a copy of the QP's, brought up to date for when the transition succeeds
 * @params: the result
 *
 * Return: 0, or -EINVAL if an attribute is out of range.
 */
int tavor_qp_attr_to_params(const struct tavor_qp *qp, const struct ib_qp_attr *attr, int mask,
			    struct tavor_qp_settings *settings, struct tavor_qp_params *params)
{
	struct tavor_ibdev *ib = to_ibdev(qp->ibqp.device);
	int i, err;

	err = tavor_qp_check_attr(ib, attr, mask);
	if (err)
		return err;
	tavor_qp_update_settings(settings, attr, mask);
	if (tavor_is_special(qp->ibqp.qp_type))
		settings->port = qp->ibqp.port;

	memset(params, 0, sizeof(*params));
	if (mask & IB_QP_AV)
		err = tavor_address_from_attr(ib, settings->port, &attr->ah_attr,
					      &params->primary.address);
	if (!err && (mask & IB_QP_ALT_PATH))
		err = tavor_address_from_attr(ib, attr->alt_port_num, &attr->alt_ah_attr,
					      &params->alternate.address);
	if (err)
		return err;

	tavor_qp_fill_constants(qp, params);
	tavor_qp_fill_settings(settings, params);
	tavor_qp_fill_given(qp, attr, mask, params);
	for (i = 0; i < ARRAY_SIZE(optional_bits); i++)
		if (mask & optional_bits[i].attribute)
			params->optional |= optional_bits[i].optional;
	return 0;
}

static enum ib_qp_state tavor_qp_state_to_ib(enum tavor_qp_state state)
{
	switch (state) {
	case TAVOR_QP_INIT:
		return IB_QPS_INIT;
	case TAVOR_QP_RTR:
		return IB_QPS_RTR;
	case TAVOR_QP_RTS:
		return IB_QPS_RTS;
	case TAVOR_QP_DRAINING:
	case TAVOR_QP_DRAINED:
		return IB_QPS_SQD;
	case TAVOR_QP_SEND_ERROR:
		return IB_QPS_SQE;
	default:
		return IB_QPS_ERR;
	}
}

/* A migration copies the alternate path over the primary. */
static bool tavor_qp_has_migrated(const struct tavor_qp *qp, const struct tavor_qp_params *params)
{
	const struct tavor_address *a = &params->primary.address, *b = &params->alternate.address;
	int given = qp->settings.given;

	return (given & IB_QP_ALT_PATH) && (given & IB_QP_PATH_MIG_STATE) &&
	       params->primary.pkey_index == params->alternate.pkey_index && a->port == b->port &&
	       a->dlid == b->dlid && a->path_bits == b->path_bits && a->has_grh == b->has_grh;
}

static void tavor_qp_paths_to_attr(const struct tavor_qp *qp, const struct tavor_qp_params *params,
				   struct ib_qp_attr *attr)
{
	const struct tavor_qp_path *primary = &params->primary, *alternate = &params->alternate;
	const struct tavor_qp_settings *settings = &qp->settings;
	u8 rate = tavor_qp_has_migrated(qp, params) ? settings->alternate_rate : settings->rate;
	struct tavor_ibdev *ib = to_ibdev(qp->ibqp.device);

	attr->port_num = primary->address.port;
	attr->pkey_index = primary->pkey_index;
	if (params->migration == TAVOR_MIGRATION_REARM)
		attr->path_mig_state = IB_MIG_REARM;
	else if (params->migration == TAVOR_MIGRATION_ARMED)
		attr->path_mig_state = IB_MIG_ARMED;

	if (settings->given & IB_QP_AV)
		tavor_address_to_attr(ib, &primary->address, rate, &attr->ah_attr);
	if (settings->given & IB_QP_TIMEOUT)
		attr->timeout = primary->ack_timeout;
	if (settings->given & IB_QP_ALT_PATH) {
		tavor_address_to_attr(ib, &alternate->address, settings->alternate_rate,
				      &attr->alt_ah_attr);
		attr->alt_port_num = alternate->address.port;
		attr->alt_pkey_index = alternate->pkey_index;
		attr->alt_timeout = alternate->ack_timeout;
	}
}

/* A field that this QP has not set may hold a former owner's value, and stays 0 in @attr. */
void tavor_qp_params_to_attr(const struct tavor_qp *qp, const struct tavor_qp_params *params,
			     struct ib_qp_attr *attr)
{
	const struct tavor_qp_settings *settings = &qp->settings;
	int given = settings->given;

	attr->qp_state = tavor_qp_state_to_ib(params->state);
	attr->sq_draining = params->state == TAVOR_QP_DRAINING;
	attr->en_sqd_async_notify = settings->drain_event;
	attr->qp_access_flags = settings->access;
	attr->qkey = settings->qkey;
	attr->max_rd_atomic = settings->requester_depth;
	attr->max_dest_rd_atomic = settings->responder_depth;
	attr->rnr_retry = settings->rnr_retry;
	tavor_qp_paths_to_attr(qp, params, attr);

	if (!tavor_qp_is_connected(qp))
		attr->path_mtu = IB_MTU_2048;
	else if (given & IB_QP_PATH_MTU)
		attr->path_mtu = params->mtu;
	if (given & IB_QP_DEST_QPN)
		attr->dest_qp_num = params->remote_qpn;
	if (given & IB_QP_SQ_PSN)
		attr->sq_psn = params->send_psn;
	if (given & IB_QP_RQ_PSN)
		attr->rq_psn = params->recv_psn;
	if (given & IB_QP_MIN_RNR_TIMER)
		attr->min_rnr_timer = params->rnr_timer;
	if (given & IB_QP_RETRY_CNT)
		attr->retry_cnt = params->retry;
}
