// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The limits that a mem-free card reports in its own way. */

#include <linux/tavor/wqe.h>

#include "fw/icm/icm.h"

/* A context gives a ring's size in 4 bits. An SRQ, with its spare WQE, doubles its limit. */
#define MAX_LOG_QP_WQES		15
#define MAX_LOG_SRQ_WQES	14
#define MAX_LOG_MTTS		31
/* A QP holds only the low word of its RDB address. */
#define MAX_RDBS		(SZ_4G / TAVOR_RDB_ENTRY_SIZE)

static void tavor_icm_parse_tables(struct tavor_limit *tables, const struct tavor_limits_box *box)
{
	struct tavor_limit *uars = &tables[TAVOR_TABLE_UAR];

	/* The card is never told this table's size, and no driver has heeded firmware's limit. */
	tables[TAVOR_TABLE_MTT] = (struct tavor_limit) {
		.max = BIT(MAX_LOG_MTTS),
		.reserved = tavor_caps_pow2(box->mtt, TAVOR_LIM_LOG_RESERVED_MTTS, MAX_LOG_MTTS),
		.entry_size = TAVOR_MTT_ENTRY_SIZE,
	};
	tables[TAVOR_TABLE_MPT].entry_size = max_t(u32, be16_to_cpu(box->mpt_bytes),
						   sizeof(struct tavor_mpt_entry));
	tables[TAVOR_TABLE_RDB].max = min_t(u32, tables[TAVOR_TABLE_RDB].max, MAX_RDBS);
	tables[TAVOR_TABLE_EQ].max = min_t(u32, tables[TAVOR_TABLE_EQ].max, TAVOR_ICM_EQS);

	uars->max = min_t(u32, uars->max, BIT(FIELD_MAX(TAVOR_INIT_HCA_LOG_UARS)));
	tables[TAVOR_TABLE_UAR_CONTEXT] = (struct tavor_limit) {
		.max = uars->max,
		.reserved = uars->reserved,
		.entry_size = TAVOR_UAR_CONTEXT_SIZE,
	};
}

static void tavor_icm_parse_queues(struct tavor_caps *caps, const struct tavor_limits_box *box)
{
	u32 recv_size = be32_get_bits(box->recv_wqe, TAVOR_LIM_WQE_BYTES) & -TAVOR_WQE_UNIT;

	caps->max_qp_wqes = tavor_caps_pow2(box->qp, TAVOR_LIM_LOG_QP_WQES, MAX_LOG_QP_WQES);
	caps->max_srq_wqes = tavor_caps_pow2(box->qp, TAVOR_LIM_LOG_SRQ_WQES, MAX_LOG_SRQ_WQES);
	caps->max_wqe_size = min(caps->max_wqe_size, recv_size);
	caps->max_srq_wqe_size = caps->max_wqe_size;
	caps->max_sges = min(caps->max_sges, be32_get_bits(box->recv_wqe, TAVOR_LIM_SGES));
}

int tavor_icm_query_caps(struct tavor_fw *fw)
{
	struct tavor_caps *caps = &fw->caps;
	struct tavor_limits_box box;
	int err;

	err = tavor_query_limits(fw, &box);
	if (err)
		return err;

	tavor_icm_parse_tables(caps->tables, &box);
	tavor_icm_parse_queues(caps, &box);
	caps->icm_size = min(be64_to_cpu(box.icm_bytes), BIT_ULL(TAVOR_ICM_ADDRESS_BITS));
	/* Sinai has every rate, even with firmware that lists none. */
	if (tavor_icm_is_sinai(fw) && !be32_get_bits(box.pkey, TAVOR_LIM_RATES))
		caps->rates = GENMASK(TAVOR_RATE_CODES - 1, 0);
	return tavor_check_limits(fw);
}
