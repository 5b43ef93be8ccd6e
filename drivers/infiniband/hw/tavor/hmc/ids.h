/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Object numbers: a table index, under upper bits that change with each reuse. */
#ifndef _TAVOR_HMC_IDS_H
#define _TAVOR_HMC_IDS_H

#include <linux/spinlock.h>
#include <linux/types.h>

struct tavor_ids {
	u32 count;
	u32 reserved;
	u32 number_mask;
	u32 banned;
	u32 step;		/* the rotation covers a multiple of this many indexes */
	bool random;		/* upper bits are drawn, not counted; needs at least two */

	/* protects the fields below */
	spinlock_t lock;
	u32 next;		/* where the search starts */
	u32 used;
	u8 newest;		/* the upper bits that this lap of the table may reach */
	unsigned long *taken;
	/* for each index, the upper bits of its number */
	u8 *generations;
};

int tavor_ids_init(struct tavor_ids *ids, u32 count, u32 reserved, u32 number_bits, u32 banned);
void tavor_ids_continue(struct tavor_ids *ids, u8 generation);
void tavor_ids_cleanup(struct tavor_ids *ids);
int tavor_id_alloc(struct tavor_ids *ids, u32 *number);
int tavor_id_alloc_pair(struct tavor_ids *ids, u32 *number);
void tavor_id_free(struct tavor_ids *ids, u32 number);

static inline u32 tavor_id_index(const struct tavor_ids *ids, u32 number)
{
	return number & (ids->count - 1);
}

/* Upper bits beyond those of every number that was handed out */
static inline u8 tavor_ids_next_generation(const struct tavor_ids *ids)
{
	return ids->newest + 1;
}

static inline u32 tavor_ids_used(const struct tavor_ids *ids)
{
	return ids->reserved + READ_ONCE(ids->used);
}

static inline u32 tavor_ids_available(const struct tavor_ids *ids)
{
	return ids->count - tavor_ids_used(ids);
}

#endif
