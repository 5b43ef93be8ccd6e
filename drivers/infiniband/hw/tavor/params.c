// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Module parameters. Those that ib_mthca has keep its names and meanings. */

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>

#include "tavor.h"

#define MAX_LOG_SEGMENT		5
#define MIN_CMD_TIMEOUT_MS	100

static int sizes[TAVOR_NUM_TABLES];

static const char *const tavor_size_names[TAVOR_NUM_TABLES] = {
	[TAVOR_TABLE_QP]	= "num_qp",
	[TAVOR_TABLE_RDB]	= "rdb_per_qp",
	[TAVOR_TABLE_CQ]	= "num_cq",
	[TAVOR_TABLE_MCG]	= "num_mcg",
	[TAVOR_TABLE_MPT]	= "num_mpt",
	[TAVOR_TABLE_MTT]	= "num_mtt",
	[TAVOR_TABLE_AV]	= "num_udav",
};

module_param_named(num_qp, sizes[TAVOR_TABLE_QP], int, 0444);
MODULE_PARM_DESC(num_qp, "QP contexts (default: 65536, or fewer on a small card)");
module_param_named(rdb_per_qp, sizes[TAVOR_TABLE_RDB], int, 0444);
MODULE_PARM_DESC(rdb_per_qp, "incoming RDMA reads and atomics in progress per QP (default: 4)");
module_param_named(num_cq, sizes[TAVOR_TABLE_CQ], int, 0444);
MODULE_PARM_DESC(num_cq, "CQ contexts (default: 65536, or fewer on a small card)");
module_param_named(num_mcg, sizes[TAVOR_TABLE_MCG], int, 0444);
MODULE_PARM_DESC(num_mcg, "multicast table entries (default: 8192, or fewer on a small card)");
module_param_named(num_mpt, sizes[TAVOR_TABLE_MPT], int, 0444);
MODULE_PARM_DESC(num_mpt, "memory regions (default: 131072, or fewer on a small card)");
module_param_named(num_mtt, sizes[TAVOR_TABLE_MTT], int, 0444);
MODULE_PARM_DESC(num_mtt,
		 "translation table segments (default: all card memory that is left, or for twice the host's RAM)");
module_param_named(num_udav, sizes[TAVOR_TABLE_AV], int, 0444);
MODULE_PARM_DESC(num_udav,
		 "address vectors in card memory (default: 32768, or fewer on a small card)");

static int log_mtts_per_seg = TAVOR_DEFAULT_LOG_SEGMENT;
module_param(log_mtts_per_seg, int, 0444);
MODULE_PARM_DESC(log_mtts_per_seg, "log2 of the entries in a translation segment, 1 to 5 (default: 3)");

bool tavor_drive_ddr = true;
module_param_named(drive_ddr, tavor_drive_ddr, bool, 0444);
MODULE_PARM_DESC(drive_ddr, "take the cards with tables in card memory: 5a44, 6278 (default: 1)");

bool tavor_drive_mem_free = true;
module_param_named(drive_mem_free, tavor_drive_mem_free, bool, 0444);
MODULE_PARM_DESC(drive_mem_free, "take the mem-free cards: 6282, 6274, 5e8c (default: 1)");

static bool fast_reg;
module_param(fast_reg, bool, 0444);
MODULE_PARM_DESC(fast_reg, "offer fast registration, for NFS, NVMe, iSER and RDS (default: 0)");

static int msi_x = 1;
module_param(msi_x, int, 0444);
MODULE_PARM_DESC(msi_x, "try MSI-X before the shared interrupt line (default: 1)");

static int tune_pci;
module_param(tune_pci, int, 0444);
MODULE_PARM_DESC(tune_pci, "raise the PCI read size to its maximum (default: 0)");

int tavor_catas_reset_disable;
module_param_named(catas_reset_disable, tavor_catas_reset_disable, int, 0644);
MODULE_PARM_DESC(catas_reset_disable, "stop a failed card, but do not reset it (default: 0)");

unsigned int tavor_relapse_ms = 60 * MSEC_PER_SEC;
module_param_named(relapse_ms, tavor_relapse_ms, uint, 0644);
MODULE_PARM_DESC(relapse_ms,
		 "a card that keeps failing this soon after its starts is left off (default: 60000)");

static int tavor_set_cmd_timeout(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, MIN_CMD_TIMEOUT_MS, INT_MAX);
}

static const struct kernel_param_ops cmd_timeout_ops = {
	.set = tavor_set_cmd_timeout,
	.get = param_get_uint,
};

/* Heavy traffic can starve the firmware for many seconds. */
unsigned int tavor_cmd_timeout_ms = 60 * MSEC_PER_SEC;
module_param_cb(cmd_timeout_ms, &cmd_timeout_ops, &tavor_cmd_timeout_ms, 0644);
MODULE_PARM_DESC(cmd_timeout_ms,
		 "a firmware command that takes longer fails the card; at least 100 (default: 60000)");

void tavor_params_get(struct tavor_params *params, struct device *dev)
{
	struct tavor_request *request = &params->request;
	int id;

	request->names = tavor_size_names;
	request->host_bytes = (u64)totalram_pages() << PAGE_SHIFT;
	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		if (sizes[id] <= 0)
			continue;
		request->count[id] = roundup_pow_of_two(sizes[id]);
		if (request->count[id] != sizes[id])
			dev_warn(dev, "%s=%d rounded up to %u\n", tavor_size_names[id],
				 sizes[id], request->count[id]);
	}

	request->log_segment = log_mtts_per_seg;
	if (log_mtts_per_seg < 1 || log_mtts_per_seg > MAX_LOG_SEGMENT) {
		request->log_segment = TAVOR_DEFAULT_LOG_SEGMENT;
		dev_warn(dev, "log_mtts_per_seg=%d is not 1 to %d; using %u\n", log_mtts_per_seg,
			 MAX_LOG_SEGMENT, request->log_segment);
	}
	params->fast_reg = fast_reg;
	params->msi_x = msi_x;
	params->tune_pci = tune_pci;
}
