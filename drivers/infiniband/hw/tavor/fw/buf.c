// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Host memory that the card reads or writes as a queue. */

#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "fw/buf.h"

/* Rounding up to whole chunks may add at most 1/MAX_WASTE of a buffer's size. */
#define MAX_WASTE	3

void tavor_buf_free(struct device *dev, struct tavor_buf *buf)
{
	while (buf->count) {
		struct tavor_chunk *chunk = &buf->chunks[--buf->count];

		dma_free_coherent(dev, buf->chunk_size, chunk->cpu, chunk->dma);
	}
	kvfree(buf->chunks);
	buf->chunks = NULL;
}

static int tavor_buf_alloc_chunks(struct device *dev, struct tavor_buf *buf, size_t size,
				  u32 shift, gfp_t gfp)
{
	u32 count = DIV_ROUND_UP(size, BIT(shift));

	buf->shift = shift;
	buf->mask = BIT(shift) - 1;
	/* A lone chunk may be short: the DMA API aligns it to the next power of two. */
	buf->chunk_size = min_t(size_t, size, BIT(shift));
	buf->chunks = kvcalloc(count, sizeof(*buf->chunks), TAVOR_GFP_MAY_FAIL);
	if (!buf->chunks)
		return -ENOMEM;

	for (buf->count = 0; buf->count < count; buf->count++) {
		struct tavor_chunk *chunk = &buf->chunks[buf->count];

		chunk->cpu = dma_alloc_coherent(dev, buf->chunk_size, &chunk->dma, gfp);
		if (!chunk->cpu) {
			tavor_buf_free(dev, buf);
			return -ENOMEM;
		}
	}
	return 0;
}

/* Large chunks need few allocations and translation entries, but single pages will do. */
int tavor_buf_alloc(struct device *dev, struct tavor_buf *buf, size_t size)
{
	u32 shift;

	size = PAGE_ALIGN(size ?: 1);
	for (shift = PAGE_SHIFT + PAGE_ALLOC_COSTLY_ORDER; shift > PAGE_SHIFT; shift--)
		if (ALIGN(size, BIT(shift)) - size <= size / MAX_WASTE)
			break;

	if (shift > PAGE_SHIFT &&
	    !tavor_buf_alloc_chunks(dev, buf, size, shift,
				    GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN))
		return 0;
	return tavor_buf_alloc_chunks(dev, buf, size, PAGE_SHIFT, TAVOR_GFP_MAY_FAIL);
}

/* The bus address of a byte of the buffer. This searches, so it is not for a fast path. */
dma_addr_t tavor_buf_dma(const struct tavor_buf *buf, const void *cpu)
{
	const struct tavor_chunk *chunk = buf->chunks;

	while (cpu < chunk->cpu || cpu >= chunk->cpu + buf->chunk_size)
		chunk++;
	return chunk->dma + (cpu - chunk->cpu);
}

/* Gives the card ownership of every entry of a new CQ or EQ. */
void tavor_ring_init(const struct tavor_buf *ring, u32 entries)
{
	u32 i;

	for (i = 0; i < entries; i++) {
		u8 *entry = tavor_ring_entry(ring, i);

		entry[TAVOR_RING_ENTRY_SIZE - 1] = TAVOR_OWNER_CARD;
	}
}
