// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Translation pool
 *
 * The card has one level of translation, so a region's entries have to lie side
 * by side. The pool hands out runs of exactly the segments asked for, at the
 * lowest place where they fit and, if the family asks for that, are aligned.
 *
 * It tracks them in chunks of 4096 segments. A chunk has a bitmap only
 * while it is partly in use, and remembers how many segments are free at each
 * end and in its largest gap. A search reads those three numbers and not the
 * bitmaps, and adds up the ends of neighbours to find runs that cross chunks;
 * genalloc can do neither. Freeing never allocates, and what is freed merges
 * with its neighbours by itself.
 */

#include <linux/bitmap.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "fw/buf.h"
#include "fw/compat.h"
#include "hmc/pool.h"

static u32 tavor_pool_chunk_size(const struct tavor_pool *pool, u32 i)
{
	return min_t(u32, pool->size - i * TAVOR_POOL_CHUNK, TAVOR_POOL_CHUNK);
}

/* For a chunk that is all free or all used, and so needs no bitmap */
static void tavor_pool_set_uniform(struct tavor_pool_chunk *chunk, u32 free)
{
	bitmap_free(chunk->map);
	*chunk = (struct tavor_pool_chunk) { .head = free, .tail = free, .longest = free };
}

/* Recomputes head, tail and longest from the bitmap, which is clear from @limit on. */
static void tavor_pool_summarise(struct tavor_pool_chunk *chunk, u32 size, u32 limit)
{
	unsigned int start, end, last = find_last_bit(chunk->map, limit);

	if (last == limit) {
		tavor_pool_set_uniform(chunk, size);
		return;
	}

	chunk->head = find_first_bit(chunk->map, limit);
	chunk->tail = size - last - 1;
	chunk->longest = chunk->tail;
	for_each_clear_bitrange(start, end, chunk->map, last)
		chunk->longest = max_t(u32, chunk->longest, end - start);
}

/*
 * Marks the segments from @start to @end as used or free. Returns where it
 * stopped, which is short of @end only if there was no memory for a bitmap.
 */
static u32 tavor_pool_mark(struct tavor_pool *pool, u32 start, u32 end, bool used)
{
	while (start < end) {
		struct tavor_pool_chunk *chunk = &pool->chunks[start / TAVOR_POOL_CHUNK];
		u32 size = tavor_pool_chunk_size(pool, start / TAVOR_POOL_CHUNK);
		u32 offset = start % TAVOR_POOL_CHUNK;
		u32 count = min(end - start, size - offset);

		if (count == size) {
			tavor_pool_set_uniform(chunk, used ? 0 : size);
		} else {
			if (!chunk->map)
				chunk->map = bitmap_zalloc(size, TAVOR_GFP_MAY_FAIL);
			if (!chunk->map)
				break;
			if (used)
				bitmap_set(chunk->map, offset, count);
			else
				bitmap_clear(chunk->map, offset, count);
			tavor_pool_summarise(chunk, size,
					     max(size - chunk->tail, offset + count));
		}
		start += count;
	}
	return start;
}

/* The length of the gap at a chunk's end, given that of the gap just before its start */
static u32 tavor_pool_carry_gap(const struct tavor_pool_chunk *chunk, u32 carry)
{
	return chunk->head == TAVOR_POOL_CHUNK ? carry + chunk->head : chunk->tail;
}

static bool tavor_pool_find_gap(struct tavor_pool *pool, u32 count, u32 *start)
{
	u32 i, carry = 0, align = pool->aligned ? roundup_pow_of_two(count) : 1;

	while (pool->first_open < pool->num_chunks && !pool->chunks[pool->first_open].longest)
		pool->first_open++;

	for (i = pool->first_open; i < pool->num_chunks; i++) {
		const struct tavor_pool_chunk *chunk = &pool->chunks[i];
		u32 first = i * TAVOR_POOL_CHUNK, size = tavor_pool_chunk_size(pool, i);

		*start = ALIGN(pool->base + first - carry, align) - pool->base;
		if (*start + count <= first + chunk->head)
			return true;
		if (chunk->map && chunk->longest >= count) {
			*start = first + bitmap_find_next_zero_area_off(chunk->map, size, 0, count,
									align - 1,
									pool->base + first);
			if (*start + count <= first + size)
				return true;
		}
		carry = tavor_pool_carry_gap(chunk, carry);
	}
	return false;
}

static bool tavor_pool_take(struct tavor_pool *pool, u32 count, struct tavor_run *run)
{
	u32 start, reached;

	lockdep_assert_held(&pool->lock);
	if (!tavor_pool_find_gap(pool, count, &start))
		return false;

	reached = tavor_pool_mark(pool, start, start + count, true);
	if (reached < start + count) {
		tavor_pool_mark(pool, start, reached, false);
		return false;
	}
	*run = (struct tavor_run) { .first = pool->base + start, .count = count };
	return true;
}

/* Returns -ENOMEM, without waiting, if no gap holds @count segments. */
int tavor_pool_alloc(struct tavor_pool *pool, u64 count, struct tavor_run *run)
{
	struct tavor_pool_stats *stats = &pool->stats;
	bool taken;

	if (!count)
		return -EINVAL;

	mutex_lock(&pool->lock);
	taken = count <= pool->size - stats->used && tavor_pool_take(pool, count, run);
	if (taken) {
		stats->allocations++;
		stats->used += count;
		stats->peak = max(stats->peak, stats->used);
	} else {
		stats->failures++;
	}
	mutex_unlock(&pool->lock);
	return taken ? 0 : -ENOMEM;
}

void tavor_pool_free(struct tavor_pool *pool, const struct tavor_run *run)
{
	u32 start = run->first - pool->base;

	mutex_lock(&pool->lock);
	tavor_pool_mark(pool, start, start + run->count, false);
	pool->first_open = min(pool->first_open, start / TAVOR_POOL_CHUNK);
	pool->stats.used -= run->count;
	mutex_unlock(&pool->lock);
}

void tavor_pool_read_stats(struct tavor_pool *pool, struct tavor_pool_stats *stats)
{
	u32 i, carry = 0;

	mutex_lock(&pool->lock);
	*stats = pool->stats;
	for (i = 0; i < pool->num_chunks; i++) {
		const struct tavor_pool_chunk *chunk = &pool->chunks[i];

		stats->largest_free = max3(stats->largest_free, carry + chunk->head,
					   (u32)chunk->longest);
		carry = tavor_pool_carry_gap(chunk, carry);
	}
	mutex_unlock(&pool->lock);
}

/* The pool holds @size segments, numbered from @base. */
int tavor_pool_init(struct tavor_pool *pool, u32 base, u32 size)
{
	u32 i;

	*pool = (struct tavor_pool) {
		.num_chunks = DIV_ROUND_UP(size, TAVOR_POOL_CHUNK),
		.base = base,
		.size = size,
	};
	pool->chunks = kvzalloc_objs(*pool->chunks, pool->num_chunks);
	if (!pool->chunks)
		return -ENOMEM;

	mutex_init(&pool->lock);
	for (i = 0; i < pool->num_chunks; i++)
		tavor_pool_set_uniform(&pool->chunks[i], tavor_pool_chunk_size(pool, i));
	return 0;
}

void tavor_pool_cleanup(struct tavor_pool *pool)
{
	WARN_ON(pool->stats.used);
	mutex_destroy(&pool->lock);
	kvfree(pool->chunks);
}
