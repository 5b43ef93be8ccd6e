// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device's counters, for sysfs and "rdma statistic". */

#include "verbs/device.h"

enum {
	COMMANDS,
	COMMAND_ERRORS,
	CARD_FAILURES,
	ECC_CORRECTIONS,
	CQ_OVERRUNS,
	STRAY_EVENTS,
	STRAY_COMPLETIONS,
	MTT_ALLOCATIONS,
	MTT_FAILURES,
	MTT_USED,
	MTT_PEAK,
	MTT_LARGEST_FREE,
	FIRST_HOST_PAGES,	/* the rest exist only if the tables are in host memory */
};

#define HOST_PAGES(table, id)	{ .name = "host_pages_" table, .priv = (void *)(id) }

static const struct rdma_stat_desc counters[] = {
	[COMMANDS].name				= "commands",
	[COMMAND_ERRORS].name			= "command_errors",
	[CARD_FAILURES].name			= "card_failures",
	[ECC_CORRECTIONS].name			= "ecc_corrections",
	[CQ_OVERRUNS].name			= "cq_overruns",
	[STRAY_EVENTS].name			= "stray_events",
	[STRAY_COMPLETIONS].name		= "stray_completions",
	[MTT_ALLOCATIONS].name			= "mtt_allocations",
	[MTT_FAILURES].name			= "mtt_failures",
	[MTT_USED].name				= "mtt_segments_used",
	[MTT_PEAK].name				= "mtt_segments_peak",
	[MTT_LARGEST_FREE].name			= "mtt_largest_free_run",
	[FIRST_HOST_PAGES] =
	HOST_PAGES("firmware", TAVOR_FIRMWARE_PAGES),
	HOST_PAGES("qp", TAVOR_TABLE_QP),
	HOST_PAGES("extended_qp", TAVOR_TABLE_EXTENDED_QP),
	HOST_PAGES("rdb", TAVOR_TABLE_RDB),
	HOST_PAGES("srq", TAVOR_TABLE_SRQ),
	HOST_PAGES("cq", TAVOR_TABLE_CQ),
	HOST_PAGES("eq", TAVOR_TABLE_EQ),
	HOST_PAGES("mpt", TAVOR_TABLE_MPT),
	HOST_PAGES("mcg", TAVOR_TABLE_MCG),
	HOST_PAGES("mtt", TAVOR_TABLE_MTT),
	HOST_PAGES("uar_context", TAVOR_TABLE_UAR_CONTEXT),
};

/* "rdma statistic" shows only the counters of ports, so each port has the device's too. */
struct rdma_hw_stats *tavor_alloc_port_counters(struct ib_device *ibdev, u32 port)
{
	return tavor_alloc_counters(ibdev);
}

/* They cost no command to read, so the core need not cache them. */
struct rdma_hw_stats *tavor_alloc_counters(struct ib_device *ibdev)
{
	int count = tavor_hmc_is_paged(to_ibdev(ibdev)->hmc) ? ARRAY_SIZE(counters) :
							       FIRST_HOST_PAGES;

	return rdma_alloc_hw_stats_struct(counters, count, 0);
}

int tavor_read_counters(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);
	struct tavor_pool_stats pool;
	int i;

	stats->value[COMMANDS] = tavor_read_counter(ib->fw, TAVOR_COUNT_COMMANDS);
	stats->value[COMMAND_ERRORS] = tavor_read_counter(ib->fw, TAVOR_COUNT_COMMAND_ERRORS);
	stats->value[CARD_FAILURES] = tavor_read_counter(ib->fw, TAVOR_COUNT_CARD_FAILURES);
	stats->value[ECC_CORRECTIONS] = tavor_read_counter(ib->fw, TAVOR_COUNT_ECC_CORRECTIONS);
	stats->value[STRAY_EVENTS] = tavor_read_counter(ib->fw, TAVOR_COUNT_STRAY_EVENTS);
	stats->value[CQ_OVERRUNS] = atomic64_read(&ib->state->cq_overruns);
	stats->value[STRAY_COMPLETIONS] = atomic64_read(&ib->state->stray_completions);

	tavor_hmc_read_mtt_stats(ib->hmc, &pool);
	stats->value[MTT_ALLOCATIONS] = pool.allocations;
	stats->value[MTT_FAILURES] = pool.failures;
	stats->value[MTT_USED] = pool.used;
	stats->value[MTT_PEAK] = pool.peak;
	stats->value[MTT_LARGEST_FREE] = pool.largest_free;

	for (i = FIRST_HOST_PAGES; i < stats->num_counters; i++)
		stats->value[i] = tavor_hmc_host_pages(ib->hmc, (uintptr_t)counters[i].priv);
	return stats->num_counters;
}
