// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Object numbers
 *
 * The card selects a context by the low bits of a number, but compares all of
 * it. Indexes are handed out in rotation, and each gets new upper bits when it
 * is freed, so that a stale key, a late packet or a queued event misses the
 * index's next holder. Where a number is only an index, the lowest free one is
 * taken. Where entries cost host memory, the rotation covers little more of the
 * table than the objects need.
 *
 * Peers outlast a restart of the card, and so do the numbers that they hold. QP
 * numbers therefore go on from the upper bits that the last start had reached. A
 * new region's key has random upper bits, so that it does not give the next one away.
 * The keys of one fast region do follow each other, as on any card.
 *
 * The indexes in use are a bitmap. A cyclic IDA would allocate and free a node
 * for nearly every number, which costs more than all the rest of creating an
 * address handle.
 */

#include <linux/bitmap.h>
#include <linux/log2.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "hmc/ids.h"

/**
 * tavor_ids_init() - set up an allocator
 * @ids: the allocator
 * @count: entries in the table: a power of two, or 0
 * @reserved: indexes below this are never handed out
 * @number_bits: the width of a number, or 0 if numbers are plain indexes
 * @banned: a number that must not be handed out, or 0. Works only with upper bits.
 *
 * Return: 0 or -ENOMEM.
 */
int tavor_ids_init(struct tavor_ids *ids, u32 count, u32 reserved, u32 number_bits, u32 banned)
{
	*ids = (struct tavor_ids) {
		.count = count,
		.reserved = reserved,
		.banned = banned,
		.step = count,
		.next = reserved,
	};
	spin_lock_init(&ids->lock);
	ids->taken = kvcalloc(BITS_TO_LONGS(count), sizeof(long), GFP_KERNEL);
	if (!ids->taken)
		return -ENOMEM;

	if (count && number_bits > ilog2(count)) {
		ids->number_mask = GENMASK(number_bits - 1, 0);
		ids->generations = kvzalloc(count, GFP_KERNEL);
		if (!ids->generations) {
			kvfree(ids->taken);
			return -ENOMEM;
		}
	}
	return 0;
}

/* Call before the first allocation, with what tavor_ids_next_generation() gave last time. */
void tavor_ids_continue(struct tavor_ids *ids, u8 generation)
{
	ids->newest = generation;
	if (ids->generations)
		memset(ids->generations, generation, ids->count);
}

void tavor_ids_cleanup(struct tavor_ids *ids)
{
	WARN_ON(ids->used);
	kvfree(ids->taken);
	kvfree(ids->generations);
}

static u32 tavor_id_number(const struct tavor_ids *ids, u32 index)
{
	if (!ids->generations)
		return index;
	return (ids->generations[index] * ids->count + index) & ids->number_mask;
}

/* Draws upper bits unlike the index's previous ones, whose low byte @generations remembers. */
static u32 tavor_id_random_number(struct tavor_ids *ids, u32 index)
{
	u32 number;
	u8 upper;

	do {
		number = (get_random_u32() * ids->count + index) & ids->number_mask;
		upper = number >> ilog2(ids->count);
	} while (upper == ids->generations[index] || number == ids->banned);
	ids->generations[index] = upper;
	return number;
}

/* The caller has checked that an index is free. */
static u32 tavor_id_take(struct tavor_ids *ids)
{
	/* An eighth of a step is left to rotate in, however full the rest is. */
	u32 span = min(ALIGN(tavor_ids_used(ids) + ids->step / 8 + 1, ids->step), ids->count);
	u32 index = find_next_zero_bit(ids->taken, span, ids->next);

	lockdep_assert_held(&ids->lock);
	if (index == span) {
		index = find_next_zero_bit(ids->taken, ids->count, ids->reserved);
		ids->newest++;
	}
	__set_bit(index, ids->taken);
	WRITE_ONCE(ids->used, ids->used + 1);
	ids->next = index + 1;

	if (ids->random && ids->generations)
		return tavor_id_random_number(ids, index);
	if (ids->banned && ids->generations && tavor_id_number(ids, index) == ids->banned)
		ids->generations[index]++;
	return tavor_id_number(ids, index);
}

/* Returns -ENOMEM when the table is full. Safe in any context. */
int tavor_id_alloc(struct tavor_ids *ids, u32 *number)
{
	unsigned long flags;
	bool full;

	spin_lock_irqsave(&ids->lock, flags);
	full = tavor_ids_used(ids) >= ids->count;
	if (!full)
		*number = tavor_id_take(ids);
	spin_unlock_irqrestore(&ids->lock, flags);
	return full ? -ENOMEM : 0;
}

/* Allocates an even index and the next, where upper bits are drawn. Each is freed by itself. */
int tavor_id_alloc_pair(struct tavor_ids *ids, u32 *number)
{
	unsigned long flags, index;

	spin_lock_irqsave(&ids->lock, flags);
	index = bitmap_find_next_zero_area(ids->taken, ids->count, ids->reserved, 2, 1);
	if (index < ids->count) {
		bitmap_set(ids->taken, index, 2);
		WRITE_ONCE(ids->used, ids->used + 2);
		*number = tavor_id_random_number(ids, index);
	}
	spin_unlock_irqrestore(&ids->lock, flags);
	return index < ids->count ? 0 : -ENOMEM;
}

void tavor_id_free(struct tavor_ids *ids, u32 number)
{
	u32 index = tavor_id_index(ids, number);
	unsigned long flags;

	spin_lock_irqsave(&ids->lock, flags);
	if (!ids->generations)
		ids->next = min(ids->next, index);
	else if (!ids->random)
		ids->generations[index]++;
	__clear_bit(index, ids->taken);
	WRITE_ONCE(ids->used, ids->used - 1);
	spin_unlock_irqrestore(&ids->lock, flags);
}
