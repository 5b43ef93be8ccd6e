// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the common firmware layer calls on a card whose tables lie in card memory. */

#include "fw/ddr/ddr.h"

const struct tavor_fw_ops tavor_ddr_fw_ops = {
	.start = tavor_ddr_sys_en,
	.stop = tavor_ddr_sys_dis,
	.query_caps = tavor_ddr_query_caps,
	.describe_memory = tavor_ddr_describe_memory,
	.rate_mbps = tavor_ddr_rate_mbps,
	.wide_hcr = true,
	.encode_init_hca = tavor_ddr_encode_init_hca,
	.encode_eq = tavor_ddr_encode_eq,
	.encode_qp = tavor_ddr_encode_qp,
	.sw2hw_srq = tavor_ddr_sw2hw_srq,
	.query_srq = tavor_ddr_query_srq,
	.eq_update_ci = tavor_ddr_eq_update_ci,
	.arm_eqs = tavor_ddr_arm_eqs,
	.clear_intx = tavor_ddr_clear_intx,
	.intx_interrupt = tavor_ddr_intx_interrupt,
};
