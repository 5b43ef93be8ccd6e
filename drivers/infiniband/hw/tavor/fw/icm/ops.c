// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the common firmware layer calls on a mem-free card. */

#include "fw/icm/icm.h"

const struct tavor_fw_ops tavor_icm_fw_ops = {
	.start = tavor_icm_start_firmware,
	.stop = tavor_icm_stop_firmware,
	.query_caps = tavor_icm_query_caps,
	.describe_memory = tavor_icm_describe_memory,
	.rate_mbps = tavor_icm_rate_mbps,
	.forgeable_arming = true,
	.encode_init_hca = tavor_icm_encode_init_hca,
	.encode_eq = tavor_icm_encode_eq,
	.encode_cq = tavor_icm_encode_cq,
	.encode_qp = tavor_icm_encode_qp,
	.sw2hw_srq = tavor_icm_sw2hw_srq,
	.query_srq = tavor_icm_query_srq,
	.eq_update_ci = tavor_icm_eq_update_ci,
	.arm_eqs = tavor_icm_arm_eqs,
	.clear_intx = tavor_icm_clear_intx,
	.intx_interrupt = tavor_icm_intx_interrupt,
};
