/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Runs of consecutive segments of the translation table. */
#ifndef _TAVOR_HMC_POOL_H
#define _TAVOR_HMC_POOL_H

#include <linux/mutex.h>
#include <linux/types.h>

#define TAVOR_POOL_CHUNK	4096

struct tavor_run {
	u32 first;
	u32 count;
};

struct tavor_pool_chunk {
	/* a bit for each segment in use; NULL if all are free, or all belong to one run */
	unsigned long *map;
	/* free segments: at the start, at the end, and the most in a row */
	u16 head;
	u16 tail;
	u16 longest;
};

/* The first two count calls, and the others segments. */
struct tavor_pool_stats {
	u64 allocations;
	u64 failures;
	u32 used;
	u32 peak;
	u32 largest_free;
};

struct tavor_pool {
	/* protects chunks, first_open and stats */
	struct mutex lock;
	struct tavor_pool_chunk *chunks;
	u32 num_chunks;
	u32 first_open;		/* the chunks before this one are full */
	u32 base;
	u32 size;
	bool aligned;		/* a run starts at a multiple of its size, rounded up to 2^n */
	struct tavor_pool_stats stats;
};

int tavor_pool_init(struct tavor_pool *pool, u32 base, u32 size);
void tavor_pool_cleanup(struct tavor_pool *pool);
int tavor_pool_alloc(struct tavor_pool *pool, u64 count, struct tavor_run *run);
void tavor_pool_free(struct tavor_pool *pool, const struct tavor_run *run);
void tavor_pool_read_stats(struct tavor_pool *pool, struct tavor_pool_stats *stats);

#endif
