// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives a mem-free card's firmware the host memory that it runs in, and starts it. */

#include "fw/cmdq.h"
#include "fw/icm/icm.h"

/* Real firmware asks for a 500th of ICM, and this is enough for 500 GiB. */
#define MAX_AUX_PAGES	(SZ_1G / TAVOR_ICM_PAGE_SIZE)

/* Firmware gives a bus address, but the card's view of the bus need not be the host's. */
static bool tavor_icm_find_registers(u32 *offset, __be64 address, u32 count)
{
	*offset = be64_to_cpu(address) & (TAVOR_CR_SIZE - 1);
	return IS_ALIGNED(*offset, sizeof(u32)) &&
	       *offset + count * TAVOR_ICM_REGISTER_SIZE <= TAVOR_CR_SIZE;
}

static int tavor_icm_query_firmware(struct tavor_fw *fw, struct tavor_icm_fw *icm)
{
	struct tavor_fw_box box;
	int err;

	err = tavor_query_firmware(fw, &box);
	if (err)
		return err;

	icm->firmware_pages = be16_to_cpu(box.area_pages);
	if (!icm->firmware_pages)
		return tavor_caps_reject(fw, "that it needs no memory to run in");
	if (!tavor_icm_find_registers(&icm->interrupt_clear, box.interrupt_clear, 1) ||
	    !tavor_icm_find_registers(&icm->eq_arm, box.eq_arm, 1) ||
	    !tavor_icm_find_registers(&icm->eq_counters, box.eq_counters, TAVOR_ICM_EQS))
		return tavor_caps_reject(fw, "interrupt registers outside BAR 0");
	return 0;
}

/* Some boards have memory all the same. Nothing uses it, and the next reset turns it off. */
static int tavor_icm_enable_card_memory(struct tavor_fw *fw)
{
	struct tavor_cmd cmd = { .opcode = TAVOR_CMD_ENABLE_LAM, .out_size = TAVOR_LAM_BOX_SIZE };
	int err = tavor_cmd_exec(fw, &cmd);

	return cmd.status == TAVOR_STATUS_NO_CARD_MEMORY ? 0 : err;
}

int tavor_icm_start_firmware(struct tavor_fw *fw)
{
	struct tavor_cmd run = { .opcode = TAVOR_CMD_RUN_FW };
	struct tavor_icm_fw *icm;
	int err;

	/*
	 * A card that has ignored its reset has no bus mastering yet. Its firmware may still
	 * run from its last owner's pages, and no command tells whether it does.
	 */
	if (!fw->pdev->is_busmaster)
		return -EIO;

	icm = kzalloc_obj(*icm);
	if (!icm)
		return -ENOMEM;
	err = tavor_icm_query_firmware(fw, icm) ?: tavor_icm_enable_card_memory(fw) ?:
	      tavor_icm_area_alloc(fw, &icm->firmware_area, icm->firmware_pages, TAVOR_CMD_MAP_FA,
				   TAVOR_CMD_UNMAP_FA);
	if (err) {
		kfree(icm);
		return err;
	}

	fw->priv = icm;
	err = tavor_cmd_exec(fw, &run);
	if (err)
		tavor_icm_stop_firmware(fw);
	return err;
}

void tavor_icm_stop_firmware(struct tavor_fw *fw)
{
	struct tavor_icm_fw *icm = fw->priv;

	tavor_icm_area_free(fw, &icm->firmware_area, icm->firmware_pages, TAVOR_CMD_UNMAP_FA);
	kfree(icm);
	fw->priv = NULL;
}

/* Makes the first @size bytes of ICM ready to be mapped. */
int tavor_icm_open(struct tavor_fw *fw, u64 size)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_SET_ICM_SIZE,
		.input = size,
		.wants_output = true,
	};
	struct tavor_icm_fw *icm = fw->priv;
	int err;

	err = tavor_cmd_exec(fw, &cmd);
	if (err)
		return err;
	if (!cmd.output || cmd.output > MAX_AUX_PAGES)
		return tavor_caps_reject(fw, "an impossible need for auxiliary memory");

	icm->aux_pages = cmd.output;
	return tavor_icm_area_alloc(fw, &icm->aux_area, icm->aux_pages, TAVOR_CMD_MAP_ICM_AUX,
				    TAVOR_CMD_UNMAP_ICM_AUX);
}

void tavor_icm_close(struct tavor_fw *fw)
{
	struct tavor_icm_fw *icm = fw->priv;

	tavor_icm_area_free(fw, &icm->aux_area, icm->aux_pages, TAVOR_CMD_UNMAP_ICM_AUX);
}

void tavor_icm_describe_memory(const struct tavor_fw *fw, char *text, size_t size)
{
	strscpy(text, "tables in host memory", size);
}
