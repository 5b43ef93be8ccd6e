/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The firmware layer of the mem-free cards, whose firmware and tables lie in host memory. */
#ifndef _TAVOR_FW_ICM_ICM_H
#define _TAVOR_FW_ICM_ICM_H

#include <linux/tavor/icm.h>

#include "fw/cmd.h"
#include "fw/eq.h"

/* The doorbell records of one UAR. libmthca adapts to it, but this is the size that has shipped. */
#define TAVOR_UAR_CONTEXT_SIZE	SZ_256K

/* No shipped driver has armed an EQ through the register's other word. */
#define TAVOR_ICM_EQS		32

/* What tavor_fw.priv points to */
struct tavor_icm_fw {
	struct tavor_buf firmware_area;
	u32 firmware_pages;
	struct tavor_buf aux_area;	/* where firmware keeps its map of ICM */
	u32 aux_pages;

	/* Offsets in BAR 0 */
	u32 interrupt_clear;
	u32 eq_arm;
	u32 eq_counters;
};

extern const struct tavor_fw_ops tavor_icm_fw_ops;

/* boot.c */
int tavor_icm_start_firmware(struct tavor_fw *fw);
void tavor_icm_stop_firmware(struct tavor_fw *fw);
int tavor_icm_open(struct tavor_fw *fw, u64 size);
void tavor_icm_close(struct tavor_fw *fw);
void tavor_icm_describe_memory(const struct tavor_fw *fw, char *text, size_t size);

/* caps.c */
int tavor_icm_query_caps(struct tavor_fw *fw);

/* map.c */
int tavor_icm_area_alloc(struct tavor_fw *fw, struct tavor_buf *area, u32 pages, u16 map,
			 u16 unmap);
void tavor_icm_area_free(struct tavor_fw *fw, struct tavor_buf *area, u32 pages, u16 unmap);
void tavor_icm_buf_free(struct tavor_fw *fw, struct tavor_buf *buf);
int tavor_icm_cmd_map(struct tavor_fw *fw, u64 address, const struct tavor_buf *buf, u32 pages);
int tavor_icm_cmd_map_page(struct tavor_fw *fw, u64 address, dma_addr_t page);
void tavor_icm_cmd_unmap(struct tavor_fw *fw, u64 address, u32 pages);

/* cmd.c */
void tavor_icm_encode_init_hca(struct tavor_fw *fw, struct tavor_init_hca_box *box,
			       const struct tavor_init_hca_params *params);
void tavor_icm_encode_cq(struct tavor_cq_context *context, const struct tavor_cq_params *params);
void tavor_icm_encode_qp(struct tavor_qp_box *box, const struct tavor_qp_params *params,
			 enum tavor_qp_state to);
int tavor_icm_sw2hw_srq(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params);
int tavor_icm_query_srq(struct tavor_fw *fw, u32 srqn, u32 *limit);
u32 tavor_icm_rate_mbps(u32 code, u32 port_mbps);

/* eq.c */
void tavor_icm_encode_eq(struct tavor_fw *fw, struct tavor_eq_context *context, u32 pdn);
void tavor_icm_eq_update_ci(struct tavor_eq *eq);
void tavor_icm_arm_eqs(struct tavor_fw *fw, u64 eqs);
void tavor_icm_clear_intx(struct tavor_fw *fw);
irqreturn_t tavor_icm_intx_interrupt(int irq, void *data);

/* The MT25204, as opposed to the MT25208 */
static inline bool tavor_icm_is_sinai(const struct tavor_fw *fw)
{
	return fw->pdev->device == PCI_DEVICE_ID_MELLANOX_SINAI ||
	       fw->pdev->device == PCI_DEVICE_ID_MELLANOX_SINAI_OLD;
}

/* Sinai is faster if keys obey a rule, which takes a bit that a larger MPT needs for its index. */
static inline bool tavor_icm_has_sinai_keys(const struct tavor_fw *fw,
					    const struct tavor_table *tables)
{
	return tavor_icm_is_sinai(fw) && tables[TAVOR_TABLE_MPT].count <= TAVOR_SINAI_MAX_MPTS;
}

#endif
