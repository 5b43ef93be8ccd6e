// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Typed commands for regions, CQs, SRQs and multicast groups. */

#include <linux/bitfield.h>
#include <linux/log2.h>

#include "fw/cmd.h"
#include "fw/cmdq.h"
#include "fw/eq.h"

void tavor_encode_mpt(struct tavor_mpt_entry *entry, const struct tavor_mpt_params *params)
{
	*entry = (struct tavor_mpt_entry) {
		.flags = cpu_to_be32(TAVOR_MPT_MEMORY_CYCLES | TAVOR_MPT_REGION |
				     TAVOR_MPT_LOCAL_READ | params->access),
		.page_shift = cpu_to_be32(params->page_shift - TAVOR_MIN_PAGE_SHIFT),
		.key = cpu_to_be32(params->key),
		.pd = cpu_to_be32(params->pdn),
		.start = cpu_to_be64(params->start),
		.length = cpu_to_be64(params->length),
		.mtt_hi = cpu_to_be32(upper_32_bits(params->mtt_address)),
		.mtt_lo = cpu_to_be32(lower_32_bits(params->mtt_address)),
	};
}

int tavor_cmd_sw2hw_mpt(struct tavor_fw *fw, u32 index, const struct tavor_mpt_params *params)
{
	struct tavor_mpt_entry entry;

	tavor_encode_mpt(&entry, params);
	return tavor_cmd_write(fw, TAVOR_CMD_SW2HW_MPT, index, &entry, sizeof(entry));
}

void tavor_cmd_hw2sw_mpt(struct tavor_fw *fw, u32 index)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_HW2SW_MPT,
		.op_mod = TAVOR_HW2SW_NO_OUTPUT,
		.modifier = index,
	};

	tavor_cmd_release(fw, &cmd);
}

/* On return the card has forgotten every MPT entry that the host had made invalid before. */
void tavor_cmd_sync_tpt(struct tavor_fw *fw)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_SYNC_TPT };

	tavor_cmd_release(fw, &cmd);
}

int tavor_cmd_sw2hw_cq(struct tavor_fw *fw, u32 cqn, const struct tavor_cq_params *params)
{
	struct tavor_cq_context context = {
		.flags = cpu_to_be32(TAVOR_RING_TRANSLATE),
		.size_uar = be32_encode_bits(ilog2(params->entries), TAVOR_RING_LOG_ENTRIES) |
			    be32_encode_bits(params->uar, TAVOR_RING_UAR),
		.error_eq = cpu_to_be32(fw->cq_error_eq->eqn),
		.completion_eq = cpu_to_be32(params->eq->eqn),
		.pd = cpu_to_be32(params->pdn),
		.key = cpu_to_be32(params->key),
		.cqn = cpu_to_be32(cqn),
	};

	if (fw->ops->encode_cq)
		fw->ops->encode_cq(&context, params);
	return tavor_cmd_write(fw, TAVOR_CMD_SW2HW_CQ, cqn, &context, sizeof(context));
}

void tavor_cmd_hw2sw_cq(struct tavor_fw *fw, u32 cqn)
{
	tavor_cmd_hw2sw(fw, TAVOR_CMD_HW2SW_CQ, cqn);
}

/* Returns -EINVAL if the entries not yet consumed do not fit. */
int tavor_cmd_resize_cq(struct tavor_fw *fw, u32 cqn, u32 entries, u32 key)
{
	struct tavor_cq_context context = {
		.size_uar = be32_encode_bits(ilog2(entries), TAVOR_RING_LOG_ENTRIES),
		.key = cpu_to_be32(key),
	};
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_RESIZE_CQ,
		.op_mod = TAVOR_RESIZE_KEEP_INDEX,
		.modifier = cqn,
		.in = &context,
		.in_size = sizeof(context),
	};

	return tavor_cmd_exec(fw, &cmd);
}

int tavor_cmd_sw2hw_srq(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params)
{
	return fw->ops->sw2hw_srq(fw, srqn, params);
}

void tavor_cmd_hw2sw_srq(struct tavor_fw *fw, u32 srqn)
{
	tavor_cmd_hw2sw(fw, TAVOR_CMD_HW2SW_SRQ, srqn);
}

int tavor_cmd_query_srq(struct tavor_fw *fw, u32 srqn, u32 *limit)
{
	return fw->ops->query_srq(fw, srqn, limit);
}

int tavor_cmd_arm_srq(struct tavor_fw *fw, u32 srqn, u16 limit)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_ARM_SRQ, .modifier = srqn, .input = limit };

	return tavor_cmd_exec(fw, &cmd);
}

int tavor_cmd_mgid_hash(struct tavor_fw *fw, const u8 *mgid, u16 *hash)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_MGID_HASH,
		.in = mgid,
		.in_size = TAVOR_MGID_SIZE,
		.wants_output = true,
	};
	int err = tavor_cmd_exec(fw, &cmd);

	*hash = cmd.output;
	return err;
}

int tavor_cmd_write_mgm(struct tavor_fw *fw, u32 index, const struct tavor_mcg_params *params)
{
	struct tavor_mcg_entry entry = { .next = be32_encode_bits(params->next, TAVOR_MCG_NEXT) };
	u32 i;

	memcpy(entry.mgid, params->mgid, sizeof(entry.mgid));
	for (i = 0; i < params->members; i++)
		entry.members[i] = cpu_to_be32(TAVOR_MCG_MEMBER_VALID | params->qpns[i]);
	return tavor_cmd_write(fw, TAVOR_CMD_WRITE_MGM, index, &entry, sizeof(entry));
}
