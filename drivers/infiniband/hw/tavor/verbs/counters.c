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
};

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
};

/* "rdma statistic" shows only the counters of ports, so each port has the device's too. */
struct rdma_hw_stats *tavor_alloc_port_counters(struct ib_device *ibdev, u32 port)
{
	return tavor_alloc_counters(ibdev);
}

/* They cost no command to read, so the core need not cache them. */
struct rdma_hw_stats *tavor_alloc_counters(struct ib_device *ibdev)
{
	return rdma_alloc_hw_stats_struct(counters, ARRAY_SIZE(counters), 0);
}

int tavor_read_counters(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);
	struct tavor_pool_stats pool;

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
	return ARRAY_SIZE(counters);
}
