// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Typed commands for queue pairs, and the layout of their context. */

#include <linux/bitfield.h>
#include <linux/log2.h>

#include "fw/cmd.h"
#include "fw/cmdq.h"

/* log2 of the packets between requests for an ACK, and of those unacknowledged at once */
#define LOG_ACK_INTERVAL	10
#define LOG_IN_FLIGHT		9

/* The transitions that take a context */
static const u16 tavor_qp_transitions[TAVOR_QP_ERROR][TAVOR_QP_ERROR] = {
	[TAVOR_QP_RESET][TAVOR_QP_INIT]		= TAVOR_CMD_RST2INIT_QP,
	[TAVOR_QP_INIT][TAVOR_QP_INIT]		= TAVOR_CMD_INIT2INIT_QP,
	[TAVOR_QP_INIT][TAVOR_QP_RTR]		= TAVOR_CMD_INIT2RTR_QP,
	[TAVOR_QP_RTR][TAVOR_QP_RTS]		= TAVOR_CMD_RTR2RTS_QP,
	[TAVOR_QP_RTS][TAVOR_QP_RTS]		= TAVOR_CMD_RTS2RTS_QP,
	[TAVOR_QP_DRAINED][TAVOR_QP_RTS]	= TAVOR_CMD_SQD2RTS_QP,
	[TAVOR_QP_DRAINED][TAVOR_QP_DRAINED]	= TAVOR_CMD_SQD2SQD_QP,
	[TAVOR_QP_SEND_ERROR][TAVOR_QP_RTS]	= TAVOR_CMD_SQERR2RTS_QP,
};

static void tavor_encode_qp_path(struct tavor_path *path, const struct tavor_qp_path *params,
				 u8 rnr_retry)
{
	tavor_encode_path(path, &params->address);
	path->local |= be32_encode_bits(params->pkey_index, TAVOR_PATH_PKEY_INDEX);
	path->lids |= be32_encode_bits(rnr_retry, TAVOR_PATH_RNR_RETRY);
	path->route |= be32_encode_bits(params->ack_timeout, TAVOR_PATH_ACK_TIMEOUT);
}

/* The field is a log2 and cannot say 0, so a depth of 0 leaves @operations disabled instead. */
static u32 tavor_encode_read_depth(u32 depth, u32 operations)
{
	return depth ? FIELD_PREP(TAVOR_QPC_LOG_DEPTH, order_base_2(depth)) | operations : 0;
}

static u32 tavor_encode_requester(const struct tavor_qp_params *params)
{
	return FIELD_PREP(TAVOR_QPC_LOG_ACK_INTERVAL, LOG_ACK_INTERVAL) |
	       FIELD_PREP(TAVOR_QPC_LOG_IN_FLIGHT, LOG_IN_FLIGHT) |
	       FIELD_PREP(TAVOR_QPC_RETRY, params->retry) |
	       FIELD_PREP(TAVOR_QPC_SIGNAL_ALL, params->signal_all) | TAVOR_QPC_WRITE |
	       tavor_encode_read_depth(params->requester_depth, TAVOR_QPC_READ | TAVOR_QPC_ATOMIC);
}

static u32 tavor_encode_responder(const struct tavor_qp_params *params)
{
	u32 reads = FIELD_PREP(TAVOR_QPC_READ, params->remote_read) |
		    FIELD_PREP(TAVOR_QPC_ATOMIC, params->remote_atomic);

	return TAVOR_QPC_SIGNAL_ALL | FIELD_PREP(TAVOR_QPC_NO_CREDITS, params->has_srq) |
	       FIELD_PREP(TAVOR_QPC_WRITE, params->remote_write) |
	       tavor_encode_read_depth(params->responder_depth, reads);
}

static void tavor_encode_qp(struct tavor_qp_context *context, u32 qpn,
			    const struct tavor_qp_params *params)
{
	context->flags = cpu_to_be32(FIELD_PREP(TAVOR_QPC_SERVICE, params->service) |
				     FIELD_PREP(TAVOR_QPC_MIGRATION, params->migration) |
				     TAVOR_QPC_WQE_EVENTS);
	context->sizes = cpu_to_be32(FIELD_PREP(TAVOR_QPC_MTU, params->mtu) |
				     FIELD_PREP(TAVOR_QPC_LOG_MESSAGE, params->log_max_message));
	context->uar = cpu_to_be32(params->uar);
	context->local_qpn = cpu_to_be32(qpn);
	context->remote_qpn = cpu_to_be32(params->remote_qpn);
	tavor_encode_qp_path(&context->primary, &params->primary, params->rnr_retry);
	tavor_encode_qp_path(&context->alternate, &params->alternate, params->rnr_retry);
	context->pd = cpu_to_be32(params->pdn);
	context->wqe_key = cpu_to_be32(params->wqe_key);

	context->requester = cpu_to_be32(tavor_encode_requester(params));
	context->send_psn = cpu_to_be32(params->send_psn & TAVOR_NUMBER);
	context->send_cq = cpu_to_be32(params->send_cqn);

	context->responder = cpu_to_be32(tavor_encode_responder(params));
	context->receive = cpu_to_be32(FIELD_PREP(TAVOR_QPC_RNR_TIMER, params->rnr_timer) |
				       FIELD_PREP(TAVOR_QPC_RECEIVE_PSN, params->recv_psn));
	context->rdb = cpu_to_be32(lower_32_bits(params->rdb_address));
	context->receive_cq = cpu_to_be32(params->recv_cqn);
	context->qkey = cpu_to_be32(params->qkey);
	if (params->has_srq)
		context->srq = cpu_to_be32(TAVOR_QPC_USE_SRQ | params->srqn);
}

/* For the transitions in tavor_qp_transitions[] */
int tavor_cmd_modify_qp(struct tavor_fw *fw, u32 qpn, enum tavor_qp_state from,
			enum tavor_qp_state to, const struct tavor_qp_params *params)
{
	struct tavor_qp_box box = { .optional = cpu_to_be32(params->optional) };

	tavor_encode_qp(&box.context, qpn, params);
	fw->ops->encode_qp(&box, params, to);
	return tavor_cmd_write(fw, tavor_qp_transitions[from][to], qpn, &box, sizeof(box));
}

/* For the transitions that take no attribute, but a mailbox all the same */
static const struct tavor_qp_box tavor_empty_qp_box;

int tavor_cmd_rts2sqd_qp(struct tavor_fw *fw, u32 qpn, bool want_event)
{
	u32 modifier = qpn | (want_event ? TAVOR_SQD_WANT_EVENT : 0);

	return tavor_cmd_write(fw, TAVOR_CMD_RTS2SQD_QP, modifier, &tavor_empty_qp_box,
			       sizeof(tavor_empty_qp_box));
}

int tavor_cmd_fail_qp(struct tavor_fw *fw, u32 qpn)
{
	return tavor_cmd_write(fw, TAVOR_CMD_2ERR_QP, qpn, &tavor_empty_qp_box,
			       sizeof(tavor_empty_qp_box));
}

void tavor_cmd_reset_qp(struct tavor_fw *fw, u32 qpn)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_2RST_QP,
		.op_mod = TAVOR_2RST_DIRECT | TAVOR_2RST_NO_OUTPUT,
		.modifier = qpn,
	};

	tavor_cmd_release(fw, &cmd);
}

static void tavor_decode_qp_path(struct tavor_qp_path *params, const struct tavor_path *path)
{
	tavor_decode_path(&params->address, path);
	params->pkey_index = be32_get_bits(path->local, TAVOR_PATH_PKEY_INDEX);
	params->ack_timeout = be32_get_bits(path->route, TAVOR_PATH_ACK_TIMEOUT);
}

/* Returns the fields that the card changes, or keeps exactly as given. The others are 0. */
int tavor_cmd_query_qp(struct tavor_fw *fw, u32 qpn, struct tavor_qp_params *params)
{
	struct tavor_qp_box box;
	const struct tavor_qp_context *context = &box.context;
	int err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_QP, qpn, &box, sizeof(box));
	if (err)
		return err;

	*params = (struct tavor_qp_params) {
		.state = be32_get_bits(context->flags, TAVOR_QPC_STATE),
		.migration = be32_get_bits(context->flags, TAVOR_QPC_MIGRATION),
		.remote_qpn = be32_get_bits(context->remote_qpn, TAVOR_NUMBER),
		.send_psn = be32_get_bits(context->send_psn, TAVOR_NUMBER),
		.recv_psn = be32_get_bits(context->receive, TAVOR_QPC_RECEIVE_PSN),
		.mtu = be32_get_bits(context->sizes, TAVOR_QPC_MTU),
		.retry = be32_get_bits(context->requester, TAVOR_QPC_RETRY),
		.rnr_timer = be32_get_bits(context->receive, TAVOR_QPC_RNR_TIMER),
	};
	tavor_decode_qp_path(&params->primary, &context->primary);
	tavor_decode_qp_path(&params->alternate, &context->alternate);
	return 0;
}
