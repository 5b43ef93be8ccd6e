/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Host memory that the card reads or writes as a queue. */
#ifndef _TAVOR_FW_BUF_H
#define _TAVOR_FW_BUF_H

#include <linux/device.h>
#include <linux/tavor/event.h>
#include <linux/types.h>

/*
 * For allocations under a lock that destroying needs. Without it a small one never
 * fails, and where the OOM killer may not run it would wait for memory for ever.
 */
#define TAVOR_GFP_MAY_FAIL	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct tavor_chunk {
	void *cpu;
	dma_addr_t dma;
};

/* Coherent, zeroed memory in equal chunks, each aligned to 2^shift bytes. */
struct tavor_buf {
	struct tavor_chunk *chunks;
	u32 shift;
	u32 mask;
	u32 count;
	u32 chunk_size;
};

int tavor_buf_alloc(struct device *dev, struct tavor_buf *buf, size_t size);
void tavor_buf_free(struct device *dev, struct tavor_buf *buf);
dma_addr_t tavor_buf_dma(const struct tavor_buf *buf, const void *cpu);
void tavor_ring_init(const struct tavor_buf *ring, u32 entries);

static inline void *tavor_buf_at(const struct tavor_buf *buf, u32 offset)
{
	return buf->chunks[offset >> buf->shift].cpu + (offset & buf->mask);
}

static inline void *tavor_ring_entry(const struct tavor_buf *ring, u32 index)
{
	return tavor_buf_at(ring, index << TAVOR_RING_ENTRY_SHIFT);
}

#endif
