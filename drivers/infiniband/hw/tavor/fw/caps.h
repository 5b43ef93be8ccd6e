/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the firmware says about its card, checked and in host form. */
#ifndef _TAVOR_FW_CAPS_H
#define _TAVOR_FW_CAPS_H

#include <linux/bitfield.h>
#include <linux/minmax.h>
#include <linux/tavor/cmd.h>

#include "fw/tables.h"

/* Far beyond any card's memory, and safe from overflow in a u32 */
#define TAVOR_MAX_LOG_ENTRIES	28

struct tavor_fw;

struct tavor_caps {
	char board_id[64];
	char version[18];
	u16 major;
	u16 minor;
	u16 subminor;
	u32 revision;		/* from NodeInfo, which the verbs layer reads */
	u32 flags;		/* TAVOR_CAP_* */
	u32 commands;		/* in flight at once */
	u32 error_offset;	/* of the catastrophic error buffer, in BAR 0 */
	u32 error_words;
	u8 inta_pin;

	/* Card memory, if any, at the card's addresses. Firmware uses all from ddr_top up. */
	u64 ddr_start;
	u64 ddr_top;
	u64 ddr_size;
	bool ddr_hidden;
	/* Or else the address space that there is for tables in host memory */
	u64 icm_size;

	struct tavor_limit tables[TAVOR_NUM_TABLES];
	struct tavor_limit pd;

	u64 max_region_size;
	u32 max_qp_wqes;
	u32 max_srq_wqes;
	u32 max_cqes;
	u32 max_wqe_size;
	u32 max_srq_wqe_size;
	u32 max_sges;
	u32 max_group_qps;
	u32 requester_depth;
	u32 responder_depth;
	u8 min_page_shift;
	u8 ack_delay;

	u8 ports;
	u8 mtu;
	u8 widths;
	u8 vls;
	u16 gids;
	u16 pkeys;
	u16 rates;		/* a bit for each static rate code that works */
};

/* Decodes a field of QUERY_DEV_LIM that holds a log2, and caps it. */
static __always_inline u32 tavor_caps_pow2(__be32 word, u32 field, u32 max_log)
{
	return BIT(min(be32_get_bits(word, field), max_log));
}

/* Each fills in what all cards report alike, and leaves the rest of @box to the family. */
int tavor_query_firmware(struct tavor_fw *fw, struct tavor_fw_box *box);
int tavor_query_limits(struct tavor_fw *fw, struct tavor_limits_box *box);

int tavor_query_adapter(struct tavor_fw *fw);
int tavor_check_limits(struct tavor_fw *fw);
int tavor_caps_reject(struct tavor_fw *fw, const char *what);

#endif
