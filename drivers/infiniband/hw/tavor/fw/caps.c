// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks firmware what the card has, and refuses answers that cannot be true. */

#include <linux/bitfield.h>
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/tavor/context.h>
#include <linux/tavor/wqe.h>

#include "fw/cmdq.h"

/* The most that the fields of the card's contexts can express */
#define MAX_LOG_DEPTH		7
#define MAX_LOG_GIDS		5
#define MAX_LOG_PKEYS		7
#define MAX_LOG_EQS		ilog2(TAVOR_MAX_EQS)
#define MAX_LOG_CQES		17
#define MAX_LOG_WQES		16

/* Room for the largest fixed segments and a few data pointers */
#define MIN_WQE_SIZE		256

/* Logs an answer that cannot be true, and returns the error for the probe. */
int tavor_caps_reject(struct tavor_fw *fw, const char *what)
{
	dev_err(fw->dev, "firmware reports %s\n", what);
	return -ENODEV;
}

int tavor_query_firmware(struct tavor_fw *fw, struct tavor_fw_box *box)
{
	struct tavor_caps *caps = &fw->caps;
	int err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_FW, 0, box, sizeof(*box));
	if (err)
		return err;

	caps->major = be16_to_cpu(box->major);
	caps->minor = be16_to_cpu(box->minor);
	caps->subminor = be16_to_cpu(box->subminor);
	snprintf(caps->version, sizeof(caps->version), "%u.%u.%u",
		 caps->major, caps->minor, caps->subminor);
	caps->commands = BIT(min_t(u8, box->log_commands, ilog2(TAVOR_COMMAND_SLOTS)));
	caps->error_offset = be64_to_cpu(box->error_buffer) & (TAVOR_CR_SIZE - 1);
	caps->error_words = min_t(u32, be32_to_cpu(box->error_words), TAVOR_ERROR_WORDS);

	if (!IS_ALIGNED(caps->error_offset, sizeof(u32)) ||
	    caps->error_offset + caps->error_words * sizeof(u32) > TAVOR_CR_SIZE) {
		caps->error_words = 0;
		return tavor_caps_reject(fw, "an error buffer outside its registers");
	}
	return 0;
}

/* The limit of a table for which firmware reports both counts as a log2 */
static __always_inline struct tavor_limit tavor_parse_limit(__be32 word, u32 max_field, u32 max_log,
							    u32 reserved_field, __be16 entry_size)
{
	return (struct tavor_limit) {
		.max = tavor_caps_pow2(word, max_field, max_log),
		.reserved = tavor_caps_pow2(word, reserved_field, TAVOR_MAX_LOG_ENTRIES),
		.entry_size = be16_to_cpu(entry_size),
	};
}

static void tavor_parse_queue_limits(struct tavor_limit *tables, const struct tavor_limits_box *box)
{
	tables[TAVOR_TABLE_QP] =
		tavor_parse_limit(box->qp, TAVOR_LIM_LOG_QPS, TAVOR_NUMBER_BITS - 1,
				  TAVOR_LIM_LOG_RESERVED_QPS, box->qp_bytes);
	tables[TAVOR_TABLE_SRQ] =
		tavor_parse_limit(box->srq, TAVOR_LIM_LOG_SRQS, TAVOR_NUMBER_BITS,
				  TAVOR_LIM_LOG_RESERVED_SRQS, box->srq_bytes);
	tables[TAVOR_TABLE_CQ] =
		tavor_parse_limit(box->cq, TAVOR_LIM_LOG_CQS, TAVOR_NUMBER_BITS,
				  TAVOR_LIM_LOG_RESERVED_CQS, box->cq_bytes);
	/* Drivers read the reserved field as a count or as a log2. We take the larger reading. */
	tables[TAVOR_TABLE_EQ] = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->mpt_eq, TAVOR_LIM_LOG_EQS, MAX_LOG_EQS),
		.reserved = tavor_caps_pow2(box->mpt_eq, TAVOR_LIM_RESERVED_EQS, MAX_LOG_EQS),
		.entry_size = be16_to_cpu(box->eq_bytes),
	};
	tables[TAVOR_TABLE_EXTENDED_QP] = (struct tavor_limit) {
		.max = tables[TAVOR_TABLE_QP].max,
		.entry_size = be16_to_cpu(box->extended_qp_bytes),
	};
	tables[TAVOR_TABLE_RDB] = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->rdb, TAVOR_LIM_LOG_RDBS, TAVOR_MAX_LOG_ENTRIES),
		.entry_size = TAVOR_RDB_ENTRY_SIZE,
	};
}

static void tavor_parse_protection(struct tavor_caps *caps, const struct tavor_limits_box *box)
{
	u32 uar_mib = tavor_caps_pow2(box->uar, TAVOR_LIM_LOG_UAR_MIB, ilog2(SZ_1K));

	caps->tables[TAVOR_TABLE_MPT] = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->mpt_eq, TAVOR_LIM_LOG_MPTS, TAVOR_MAX_LOG_ENTRIES),
		.reserved = tavor_caps_pow2(box->mtt, TAVOR_LIM_LOG_RESERVED_MPTS,
					    TAVOR_MAX_LOG_ENTRIES),
		.entry_size = sizeof(struct tavor_mpt_entry),
	};
	caps->tables[TAVOR_TABLE_UAR] = (struct tavor_limit) {
		.max = uar_mib * (SZ_1M / PAGE_SIZE),
		.reserved = be32_get_bits(box->uar, TAVOR_LIM_RESERVED_UARS),
		.entry_size = be16_to_cpu(box->uar_scratch_bytes),
	};
	caps->pd = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->pd, TAVOR_LIM_LOG_PDS, TAVOR_NUMBER_BITS),
		.reserved = be32_get_bits(box->pd, TAVOR_LIM_RESERVED_PDS),
	};
}

static void tavor_parse_multicast(struct tavor_caps *caps, const struct tavor_limits_box *box)
{
	u32 members = tavor_caps_pow2(box->mcg, TAVOR_LIM_LOG_GROUP_QPS, TAVOR_MAX_LOG_ENTRIES);

	caps->max_group_qps = min_t(u32, members, TAVOR_MCG_MAX_MEMBERS);
	caps->tables[TAVOR_TABLE_MCG] = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->mcg, TAVOR_LIM_LOG_MCGS,
				       ilog2(2 * TAVOR_MCG_MAX_HASHED)),
		.reserved = be32_get_bits(box->mcg, TAVOR_LIM_RESERVED_MCGS),
		.entry_size = roundup_pow_of_two(offsetof(struct tavor_mcg_entry, members) +
						 caps->max_group_qps * sizeof(__be32)),
	};
}

static void tavor_parse_features(struct tavor_caps *caps, const struct tavor_limits_box *box)
{
	u32 log_region = be32_get_bits(box->mtt, TAVOR_LIM_LOG_REGION_BYTES);

	caps->flags = be32_to_cpu(box->flags);
	caps->max_region_size = log_region < 64 ? BIT_ULL(log_region) : U64_MAX;
	caps->max_qp_wqes = tavor_caps_pow2(box->qp, TAVOR_LIM_LOG_QP_WQES, MAX_LOG_WQES) - 1;
	caps->max_srq_wqes = tavor_caps_pow2(box->qp, TAVOR_LIM_LOG_SRQ_WQES, MAX_LOG_WQES) - 1;
	caps->max_cqes = tavor_caps_pow2(box->cq, TAVOR_LIM_LOG_CQES, MAX_LOG_CQES) - 1;
	caps->max_wqe_size = min_t(u32, be32_get_bits(box->wqe, TAVOR_LIM_WQE_BYTES),
				   TAVOR_WQE_MAX_SIZE) & -TAVOR_WQE_UNIT;
	caps->max_sges = be32_get_bits(box->wqe, TAVOR_LIM_SGES);
	caps->requester_depth =
		tavor_caps_pow2(box->reads, TAVOR_LIM_LOG_REQUESTER_DEPTH, MAX_LOG_DEPTH);
	caps->responder_depth =
		tavor_caps_pow2(box->reads, TAVOR_LIM_LOG_RESPONDER_DEPTH, MAX_LOG_DEPTH);
	caps->min_page_shift = max_t(u32, be32_get_bits(box->uar, TAVOR_LIM_LOG_MIN_PAGE),
				     TAVOR_MIN_PAGE_SHIFT);
	caps->ack_delay = be32_get_bits(box->port, TAVOR_LIM_ACK_DELAY);

	caps->ports = be32_get_bits(box->port, TAVOR_LIM_PORTS);
	caps->mtu = be32_get_bits(box->port, TAVOR_LIM_MTU);
	caps->widths = be32_get_bits(box->port, TAVOR_LIM_WIDTHS);
	caps->vls = be32_get_bits(box->port, TAVOR_LIM_VLS);
	caps->gids = tavor_caps_pow2(box->gid, TAVOR_LIM_LOG_GIDS, MAX_LOG_GIDS);
	caps->pkeys = tavor_caps_pow2(box->pkey, TAVOR_LIM_LOG_PKEYS, MAX_LOG_PKEYS);
	/* Old firmware lists no rate, but has the first two. */
	caps->rates = be32_get_bits(box->pkey, TAVOR_LIM_RATES) | GENMASK(1, 0);
}

/* Call once the family has added its own. */
int tavor_check_limits(struct tavor_fw *fw)
{
	const struct tavor_caps *caps = &fw->caps;
	const struct tavor_limit *uars = &caps->tables[TAVOR_TABLE_UAR];
	int id;

	if (!caps->ports || caps->ports > TAVOR_MAX_PORTS)
		return tavor_caps_reject(fw, "an impossible number of ports");
	if (caps->min_page_shift > PAGE_SHIFT)
		return tavor_caps_reject(fw, "a smallest page that is larger than the host's");
	if (caps->max_wqe_size < MIN_WQE_SIZE)
		return tavor_caps_reject(fw, "a largest work request that is too small to use");
	if (uars->reserved + 1 >= uars->max || caps->pd.reserved >= caps->pd.max)
		return tavor_caps_reject(fw, "no free doorbell page or protection domain");
	for (id = 0; id < TAVOR_NUM_TABLES; id++)
		if (caps->tables[id].max && !is_power_of_2(caps->tables[id].entry_size))
			return tavor_caps_reject(fw, "a context size that is not a power of two");
	return 0;
}

int tavor_query_limits(struct tavor_fw *fw, struct tavor_limits_box *box)
{
	struct tavor_caps *caps = &fw->caps;
	struct tavor_limit *srqs = &caps->tables[TAVOR_TABLE_SRQ];
	int err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_DEV_LIM, 0, box, sizeof(*box));
	if (err)
		return err;

	tavor_parse_queue_limits(caps->tables, box);
	tavor_parse_protection(caps, box);
	tavor_parse_multicast(caps, box);
	tavor_parse_features(caps, box);
	if (!(caps->flags & TAVOR_CAP_SRQ) || srqs->max <= srqs->reserved) {
		caps->flags &= ~TAVOR_CAP_SRQ;
		*srqs = (struct tavor_limit) {};
	}
	return 0;
}

/* Some firmware has been asked this only after INIT_HCA. */
int tavor_query_adapter(struct tavor_fw *fw)
{
	struct tavor_caps *caps = &fw->caps;
	struct tavor_adapter_box box;
	char *id = caps->board_id;
	int i, err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_ADAPTER, 0, &box, sizeof(box));
	if (err)
		return err;

	caps->inta_pin = box.inta_pin;
	memset(id, 0, sizeof(caps->board_id));
	if (box.vsd_head == cpu_to_be16(TAVOR_VSD_TOPSPIN) && box.vsd_tail == box.vsd_head) {
		memcpy(id, box.topspin_board_id, sizeof(caps->board_id) - 1);
	} else {
		for (i = 0; i < sizeof(box.board_id); i++)
			id[i] = be32_to_cpu(box.board_id[i / 4]) >> (i % 4 * BITS_PER_BYTE);
	}
	for (; *id; id++)
		if (!isascii(*id) || !isprint(*id))
			*id = '?';
	return 0;
}
