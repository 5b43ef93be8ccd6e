// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Typed commands for the device and its ports. */

#include <linux/bitfield.h>
#include <linux/log2.h>

#include "fw/cmd.h"
#include "fw/cmdq.h"

static __be64 tavor_base_and_log_count(const struct tavor_table *table)
{
	return cpu_to_be64(table->count ? table->base | ilog2(table->count) : 0);
}

int tavor_cmd_init_hca(struct tavor_fw *fw, const struct tavor_init_hca_params *params)
{
	const struct tavor_table *tables = params->tables;
	u32 flags = IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? TAVOR_INIT_HCA_BIG_ENDIAN : 0;
	struct tavor_init_hca_box box = {
		.flags = cpu_to_be32(flags | TAVOR_INIT_HCA_AV_PORT_CHECK),
		.qp = tavor_base_and_log_count(&tables[TAVOR_TABLE_QP]),
		.srq = tavor_base_and_log_count(&tables[TAVOR_TABLE_SRQ]),
		.cq = tavor_base_and_log_count(&tables[TAVOR_TABLE_CQ]),
		.extended_qp = cpu_to_be64(tables[TAVOR_TABLE_EXTENDED_QP].base),
		.eq = tavor_base_and_log_count(&tables[TAVOR_TABLE_EQ]),
		.mcg = cpu_to_be64(tables[TAVOR_TABLE_MCG].base),
		.mcg_log_entry_bytes = cpu_to_be32(ilog2(tables[TAVOR_TABLE_MCG].entry_size)),
		.mcg_hashed = cpu_to_be32(params->mcg_hashed),
		.mcg_log_entries = cpu_to_be32(ilog2(tables[TAVOR_TABLE_MCG].count)),
		.mpt = cpu_to_be64(tables[TAVOR_TABLE_MPT].base),
		.mpt_log_entries = cpu_to_be32(ilog2(tables[TAVOR_TABLE_MPT].count)),
		.mtt = cpu_to_be64(tables[TAVOR_TABLE_MTT].base),
		.uar_log_page = cpu_to_be32(PAGE_SHIFT - TAVOR_MIN_PAGE_SHIFT),
		.uar_scratch = cpu_to_be64(tables[TAVOR_TABLE_UAR].base),
	};
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_INIT_HCA, .in = &box, .in_size = sizeof(box) };

	fw->ops->encode_init_hca(fw, &box, params);
	return tavor_cmd_exec(fw, &cmd);
}

void tavor_cmd_close_hca(struct tavor_fw *fw)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_CLOSE_HCA };

	tavor_cmd_release(fw, &cmd);
}

int tavor_cmd_nop(struct tavor_fw *fw, u32 give_up_ms)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_NOP,
		.modifier = TAVOR_NOP_MODIFIER,
		.give_up_ms = give_up_ms,
	};

	return tavor_cmd_exec(fw, &cmd);
}

int tavor_cmd_map_events(struct tavor_fw *fw, u32 eqn, u64 events)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_MAP_EQ, .modifier = eqn, .input = events };

	return tavor_cmd_exec(fw, &cmd);
}

void tavor_cmd_unmap_events(struct tavor_fw *fw, u32 eqn, u64 events)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_MAP_EQ,
		.modifier = TAVOR_MAP_EQ_UNMAP | eqn,
		.input = events,
	};

	tavor_cmd_exec(fw, &cmd);
}

int tavor_cmd_init_ib(struct tavor_fw *fw, u32 port)
{
	const struct tavor_caps *caps = &fw->caps;
	struct tavor_init_ib_box box = {
		.link = cpu_to_be32(FIELD_PREP(TAVOR_INIT_IB_MTU, caps->mtu) |
				    FIELD_PREP(TAVOR_INIT_IB_WIDTHS, caps->widths) |
				    FIELD_PREP(TAVOR_INIT_IB_VLS, caps->vls)),
		.gids = cpu_to_be32(caps->gids),
		.pkeys = cpu_to_be32(caps->pkeys),
	};
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_INIT_IB,
		.modifier = port,
		.in = &box,
		.in_size = sizeof(box),
	};

	return tavor_cmd_exec(fw, &cmd);
}

void tavor_cmd_close_ib(struct tavor_fw *fw, u32 port)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_CLOSE_IB, .modifier = port };

	tavor_cmd_exec(fw, &cmd);
}

int tavor_cmd_set_ib(struct tavor_fw *fw, u32 port, u32 capabilities, bool clear_qkey_counter)
{
	struct tavor_set_ib_box box = {
		.flags = cpu_to_be32(clear_qkey_counter ? TAVOR_SET_IB_CLEAR_QKEY_COUNTER : 0),
		.capabilities = cpu_to_be32(capabilities),
	};
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_SET_IB,
		.modifier = port,
		.in = &box,
		.in_size = sizeof(box),
	};

	return tavor_cmd_exec(fw, &cmd);
}

/* @first_qpn is even and serves port 1; the next number serves port 2. */
int tavor_cmd_assign_special_qp(struct tavor_fw *fw, enum tavor_special_qp kind, u32 first_qpn)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_CONF_SPECIAL_QP,
		.op_mod = kind,
		.modifier = first_qpn,
	};

	return tavor_cmd_exec(fw, &cmd);
}

void tavor_cmd_cancel_special_qp(struct tavor_fw *fw, enum tavor_special_qp kind)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_CONF_SPECIAL_QP, .op_mod = kind };

	tavor_cmd_exec(fw, &cmd);
}

static void tavor_encode_mad_origin(struct tavor_mad_origin_box *box,
				    const struct tavor_mad_origin *origin)
{
	*box = (struct tavor_mad_origin_box) {
		.local_qp = cpu_to_be32(origin->local_qpn),
		.remote_qp = cpu_to_be32(origin->remote_qpn),
		.address = cpu_to_be32(FIELD_PREP(TAVOR_CQE_SL, origin->sl) |
				       FIELD_PREP(TAVOR_CQE_GRH, !!origin->grh) |
				       FIELD_PREP(TAVOR_CQE_PATH_BITS, origin->path_bits) |
				       FIELD_PREP(TAVOR_CQE_SLID, origin->slid)),
		.pkey_index = cpu_to_be32(origin->pkey_index),
	};
	if (origin->grh)
		memcpy(box->grh, origin->grh, sizeof(box->grh));
}

/* Returns -EBADMSG if the agent dropped the MAD, as it does for a wrong key. */
int tavor_cmd_mad(struct tavor_fw *fw, const struct tavor_mad_request *request, void *response)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_MAD_IFC,
		.op_mod = (request->skip_mkey ? TAVOR_MAD_SKIP_MKEY : 0) |
			  (request->skip_bkey ? TAVOR_MAD_SKIP_BKEY : 0),
		.modifier = request->port,
		.in = request->mad,
		.in_size = TAVOR_MAD_SIZE,
		.out = response,
		.out_size = TAVOR_MAD_SIZE,
	};
	struct tavor_mad_origin_box origin;

	if (request->origin) {
		tavor_encode_mad_origin(&origin, request->origin);
		cmd.op_mod |= TAVOR_MAD_HAS_ORIGIN;
		cmd.modifier |= FIELD_PREP(TAVOR_MAD_SLID, request->origin->slid);
		cmd.in_tail = &origin;
		cmd.in_tail_size = sizeof(origin);
	}
	return tavor_cmd_exec(fw, &cmd);
}
