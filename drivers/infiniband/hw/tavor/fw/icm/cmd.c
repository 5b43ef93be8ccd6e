// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The context fields that only this family has. */

#include <linux/log2.h>
#include <linux/tavor/wqe.h>

#include "fw/cmdq.h"
#include "fw/icm/icm.h"

void tavor_icm_encode_init_hca(struct tavor_fw *fw, struct tavor_init_hca_box *box,
			       const struct tavor_init_hca_params *params)
{
	const struct tavor_table *contexts = &params->tables[TAVOR_TABLE_UAR_CONTEXT];
	u32 log_pages = ilog2(contexts->entry_size) - TAVOR_ICM_PAGE_SHIFT;

	if (tavor_icm_has_sinai_keys(fw, params->tables))
		box->options = cpu_to_be32(TAVOR_INIT_HCA_SINAI_KEYS);
	if (fw->caps.flags & TAVOR_CAP_CHECKSUMS)
		box->flags |= cpu_to_be32(TAVOR_INIT_HCA_CHECKSUMS);

	/* Here 0 is an address like any other, and cannot say that there is no table. */
	box->ee = cpu_to_be64(params->ee_base);
	box->extended_ee = cpu_to_be64(params->ee_base + TAVOR_ICM_PAGE_SIZE);
	if (!params->tables[TAVOR_TABLE_SRQ].count)
		box->srq = box->ee;
	box->rdb = cpu_to_be64(params->tables[TAVOR_TABLE_RDB].base);
	box->uar_context = cpu_to_be64(contexts->base);
	box->uar_log_page |= be32_encode_bits(log_pages, TAVOR_INIT_HCA_LOG_UAR_CONTEXT) |
			     be32_encode_bits(ilog2(contexts->count), TAVOR_INIT_HCA_LOG_UARS);
}

void tavor_icm_encode_cq(struct tavor_cq_context *context, const struct tavor_cq_params *params)
{
	context->consumer_record = cpu_to_be32(params->consumer_record);
	context->arm_record = cpu_to_be32(params->arm_record);
}

static u32 tavor_icm_log_stride(u32 stride)
{
	return ilog2(stride / TAVOR_WQE_UNIT);
}

void tavor_icm_encode_qp(struct tavor_qp_box *box, const struct tavor_qp_params *params,
			 enum tavor_qp_state to)
{
	const struct tavor_wq_params *sq = &params->sq, *rq = &params->rq;
	struct tavor_qp_context *context = &box->context;
	u32 sizes = FIELD_PREP(TAVOR_QPC_LOG_RQ_ENTRIES, order_base_2(rq->entries)) |
		    FIELD_PREP(TAVOR_QPC_LOG_RQ_STRIDE, tavor_icm_log_stride(rq->stride)) |
		    FIELD_PREP(TAVOR_QPC_LOG_SQ_ENTRIES, order_base_2(sq->entries)) |
		    FIELD_PREP(TAVOR_QPC_LOG_SQ_STRIDE, tavor_icm_log_stride(sq->stride));

	if (to == TAVOR_QP_RTR && params->service == TAVOR_SERVICE_RC) {
		sizes |= FIELD_PREP(TAVOR_QPC_SCHEDULE_QUEUE, tavor_schedule_queue(params));
		box->optional |= cpu_to_be32(TAVOR_QP_OPT_SCHEDULE_QUEUE);
	}
	context->sizes |= cpu_to_be32(sizes);
	context->sq_address = cpu_to_be32(sq->address);
	context->sq_record = cpu_to_be32(sq->record);
	context->rq_address = cpu_to_be32(rq->address);
	context->rq_record = cpu_to_be32(rq->record);
}

int tavor_icm_sw2hw_srq(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params)
{
	u32 log_stride = tavor_icm_log_stride(params->stride);
	struct tavor_icm_srq_context context = {
		.size_srqn = be32_encode_bits(ilog2(params->entries), TAVOR_SRQC_LOG_ENTRIES) |
			     cpu_to_be32(srqn),
		.key = cpu_to_be32(params->key),
		.record = cpu_to_be32(params->record),
		.stride_uar = be32_encode_bits(log_stride, TAVOR_SRQC_LOG_STRIDE) |
			      cpu_to_be32(params->uar),
		.pd = cpu_to_be32(TAVOR_SRQC_EQ_1 | params->pdn),
	};

	return tavor_cmd_write(fw, TAVOR_CMD_SW2HW_SRQ, srqn, &context, sizeof(context));
}

int tavor_icm_query_srq(struct tavor_fw *fw, u32 srqn, u32 *limit)
{
	struct tavor_icm_srq_context context;
	int err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_SRQ, srqn, &context, sizeof(context));
	if (!err)
		*limit = be16_to_cpu(context.limit);
	return err;
}

u32 tavor_icm_rate_mbps(u32 code, u32 port_mbps)
{
	static const u8 halvings[TAVOR_RATE_CODES] = {
		[TAVOR_RATE_HALF] = 1,
		[TAVOR_RATE_QUARTER] = 2,
		[TAVOR_RATE_EIGHTH] = 3,
	};

	return port_mbps >> halvings[code];
}
