/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The firmware layer of the cards whose tables lie in card memory. */
#ifndef _TAVOR_FW_DDR_DDR_H
#define _TAVOR_FW_DDR_DDR_H

#include <linux/tavor/ddr.h>

#include "fw/cmd.h"
#include "fw/eq.h"

extern const struct tavor_fw_ops tavor_ddr_fw_ops;

/* boot.c */
int tavor_ddr_sys_en(struct tavor_fw *fw);
void tavor_ddr_sys_dis(struct tavor_fw *fw);
int tavor_ddr_query_caps(struct tavor_fw *fw);
void tavor_ddr_describe_memory(const struct tavor_fw *fw, char *text, size_t size);

/* cmd.c */
void tavor_ddr_encode_init_hca(struct tavor_fw *fw, struct tavor_init_hca_box *box,
			       const struct tavor_init_hca_params *params);
void tavor_ddr_encode_qp(struct tavor_qp_box *box, const struct tavor_qp_params *params,
			 enum tavor_qp_state to);
u32 tavor_ddr_rate_mbps(u32 code, u32 port_mbps);
int tavor_ddr_sw2hw_srq(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params);
int tavor_ddr_query_srq(struct tavor_fw *fw, u32 srqn, u32 *limit);
int tavor_ddr_cmd_write_mtt(struct tavor_fw *fw, u64 address, const u64 *pages, u32 count);

/* eq.c */
void tavor_ddr_encode_eq(struct tavor_fw *fw, struct tavor_eq_context *context, u32 pdn);
void tavor_ddr_eq_update_ci(struct tavor_eq *eq);
void tavor_ddr_arm_eqs(struct tavor_fw *fw, u64 eqs);
void tavor_ddr_clear_intx(struct tavor_fw *fw);
irqreturn_t tavor_ddr_intx_interrupt(int irq, void *data);

#endif
