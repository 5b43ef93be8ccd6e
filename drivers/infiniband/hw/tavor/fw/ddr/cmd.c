// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The context fields and commands that only this family has. */

#include <linux/tavor/wqe.h>

#include "fw/cmdq.h"
#include "fw/ddr/ddr.h"

void tavor_ddr_encode_init_hca(struct tavor_fw *fw, struct tavor_init_hca_box *box,
			       const struct tavor_init_hca_params *params)
{
	/* Each QP's context supplies the low word. */
	box->rdb = cpu_to_be64(params->tables[TAVOR_TABLE_RDB].base & GENMASK_ULL(63, 32));
}

void tavor_ddr_encode_qp(struct tavor_qp_box *box, const struct tavor_qp_params *params,
			 enum tavor_qp_state to)
{
	box->context.schedule_queue = cpu_to_be32(tavor_schedule_queue(params));
}

/* The codes name speeds of their own, whatever the port's. */
u32 tavor_ddr_rate_mbps(u32 code, u32 port_mbps)
{
	static const u16 speeds[TAVOR_RATE_CODES] = {
		[TAVOR_RATE_2_5_GBPS] = 2500,
		[TAVOR_RATE_5_GBPS] = 5000,
		[TAVOR_RATE_10_GBPS] = 10000,
	};

	return speeds[code];
}

int tavor_ddr_sw2hw_srq(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params)
{
	struct tavor_srq_context context = {
		.wqe_units = cpu_to_be32(params->stride / TAVOR_WQE_UNIT),
		.pd = cpu_to_be32(params->pdn),
		.key = cpu_to_be32(params->key),
		.uar = cpu_to_be32(params->uar),
	};

	return tavor_cmd_write(fw, TAVOR_CMD_SW2HW_SRQ, srqn, &context, sizeof(context));
}

int tavor_ddr_query_srq(struct tavor_fw *fw, u32 srqn, u32 *limit)
{
	struct tavor_srq_context context;
	int err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_SRQ, srqn, &context, sizeof(context));
	if (!err)
		*limit = be16_to_cpu(context.limit);
	return err;
}

static void tavor_ddr_encode_mtt(void *to, const void *from, size_t size)
{
	const u64 *pages = from;
	__be64 *entries = to;
	size_t i;

	for (i = 0; i < size / sizeof(*pages); i++)
		entries[i] = cpu_to_be64(pages[i] | TAVOR_MTT_PRESENT);
}

/*
 * Writes the MTT entries from @address on. Firmware is faster with an even count,
 * so an odd one is padded with a zero, which clears the entry that follows.
 */
int tavor_ddr_cmd_write_mtt(struct tavor_fw *fw, u64 address, const u64 *pages, u32 count)
{
	__be64 head[] = { cpu_to_be64(address), 0 };
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_WRITE_MTT,
		.modifier = round_up(count, 2),
		.in = head,
		.in_size = sizeof(head),
		.in_tail = pages,
		.in_tail_size = count * sizeof(*pages),
		.encode_tail = tavor_ddr_encode_mtt,
	};

	if (WARN_ON_ONCE(count > TAVOR_WRITE_MTT_MAX))
		return -EINVAL;
	return tavor_cmd_exec(fw, &cmd);
}
