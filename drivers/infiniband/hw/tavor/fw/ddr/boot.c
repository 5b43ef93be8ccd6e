// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starts the firmware of a card that has its own memory, and asks what that card has. */

#include <linux/log2.h>

#include "fw/cmdq.h"
#include "fw/ddr/ddr.h"

static const char *tavor_ddr_fault_name(u32 output)
{
	static const char *const names[] = {
		[1] = "its SPD is unreadable",
		[2] = "it is unsupported",
		[3] = "it does not match the others",
		[4] = "calibration failed",
		[6] = "the memory test failed",
	};
	u32 cause = FIELD_GET(TAVOR_DDR_FAULT_CAUSE, output);

	return cause < ARRAY_SIZE(names) && names[cause] ? names[cause] : "unknown cause";
}

int tavor_ddr_sys_en(struct tavor_fw *fw)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_SYS_EN, .wants_output = true };
	int err = tavor_cmd_exec(fw, &cmd);

	if (cmd.status == TAVOR_STATUS_DDR_ERROR)
		dev_err(fw->dev, "bad card memory in socket %u: %s\n",
			u32_get_bits(cmd.output, TAVOR_DDR_FAULT_SOCKET),
			tavor_ddr_fault_name(cmd.output));
	return err;
}

void tavor_ddr_sys_dis(struct tavor_fw *fw)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_SYS_DIS };

	tavor_cmd_release(fw, &cmd);
}

static int tavor_ddr_query_memory(struct tavor_fw *fw)
{
	struct tavor_caps *caps = &fw->caps;
	struct tavor_ddr_box box;
	u64 last;
	int err;

	err = tavor_cmd_query(fw, TAVOR_CMD_QUERY_DDR, 0, &box, sizeof(box));
	if (err)
		return err;

	last = be64_to_cpu(box.last);
	caps->ddr_start = be64_to_cpu(box.start);
	caps->ddr_size = round_down(last - caps->ddr_start + 1, SZ_4K);
	caps->ddr_hidden = be32_to_cpu(box.flags) & TAVOR_DDR_HIDDEN;

	/* The MTT needs this alignment, and the RDB table must not cross a 4 GiB boundary. */
	if (last < caps->ddr_start || !caps->ddr_size || caps->ddr_size > SZ_2G ||
	    !IS_ALIGNED(caps->ddr_start, roundup_pow_of_two(caps->ddr_size)))
		return tavor_caps_reject(fw, "card memory of an impossible size or alignment");
	if (caps->ddr_top <= caps->ddr_start || caps->ddr_top - caps->ddr_start > caps->ddr_size)
		return tavor_caps_reject(fw, "an area of its own that is outside card memory");
	return 0;
}

static void tavor_ddr_parse_limits(struct tavor_caps *caps, const struct tavor_limits_box *box)
{
	caps->flags &= ~TAVOR_CAP_CHECKSUMS;
	/* An SRQ's WQEs all have the size of its stride. */
	caps->max_srq_wqe_size = rounddown_pow_of_two(caps->max_wqe_size ?: 1);
	caps->tables[TAVOR_TABLE_MTT] = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->mtt, TAVOR_LIM_LOG_SEGMENTS, TAVOR_MAX_LOG_ENTRIES),
		.reserved = tavor_caps_pow2(box->mtt, TAVOR_LIM_LOG_RESERVED_SEGMENTS,
					    TAVOR_MAX_LOG_ENTRIES),
		.entry_size = TAVOR_MTT_SEGMENT_SIZE,
	};
	caps->tables[TAVOR_TABLE_AV] = (struct tavor_limit) {
		.max = tavor_caps_pow2(box->av, TAVOR_LIM_LOG_AVS, TAVOR_MAX_LOG_ENTRIES),
		.entry_size = sizeof(struct tavor_path),
	};
}

int tavor_ddr_query_caps(struct tavor_fw *fw)
{
	struct tavor_limits_box limits;
	struct tavor_fw_box firmware;
	int err;

	err = tavor_query_firmware(fw, &firmware);
	if (err)
		return err;
	fw->caps.ddr_top = be64_to_cpu(firmware.area_start);

	err = tavor_ddr_query_memory(fw) ?: tavor_query_limits(fw, &limits);
	if (err)
		return err;
	tavor_ddr_parse_limits(&fw->caps, &limits);
	return tavor_check_limits(fw);
}

void tavor_ddr_describe_memory(const struct tavor_fw *fw, char *text, size_t size)
{
	snprintf(text, size, "%llu MiB of %scard memory", fw->caps.ddr_size / SZ_1M,
		 fw->caps.ddr_hidden ? "hidden " : "");
}
