/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The mem-free form of the card made of RAM. There is one at a time. */
#ifndef _TAVOR_KUNIT_ICM_MEM_FREE_H
#define _TAVOR_KUNIT_ICM_MEM_FREE_H

#include "../card.h"

enum {
	OP_RUN_FW = 0xff6,
	OP_ENABLE_LAM = 0xff8,
	OP_UNMAP_ICM = 0xff9,
	OP_MAP_ICM = 0xffa,
	OP_UNMAP_ICM_AUX = 0xffb,
	OP_MAP_ICM_AUX = 0xffc,
	OP_SET_ICM_SIZE = 0xffd,
	OP_UNMAP_FA = 0xffe,
	OP_MAP_FA = 0xfff,
};

/* Where its QUERY_FW puts the registers in BAR 0 */
enum { EQ_ARM = 0x61748, INTERRUPT_CLEAR = 0x700d8, EQ_COUNTERS = 0x72000 };

struct mem_free {
	struct card *card;
	/* SET_ICM_SIZE's input, and its answer, which a case may change */
	u64 icm_size;
	u32 aux_wanted;

	/* The pages of 4 KiB that the card has now */
	u32 firmware_pages;
	u32 aux_pages;
	u32 icm_pages;
	/* MAP_ICM and UNMAP_ICM commands so far */
	u32 maps;
	u32 unmaps;
	/* The first opcodes, with repeats left out */
	__be32 order[16];
	u32 ordered;
	/* the first rule about host memory that the driver has broken */
	const char *broken_rule;
};

extern struct mem_free mem_free;

struct card *mem_free_create(void);
void mem_free_reset_answers(struct card *card);
void mem_free_forget(void);
void mem_free_rule(bool holds, const char *rule);
void *mem_free_page(unsigned long bus_page);
bool mem_free_has_page(dma_addr_t bus);
void *mem_free_at(u64 address);

/* The host memory in which the card finds an entry of a table, or NULL */
static inline void *mem_free_entry(enum tavor_table_id id, u32 index)
{
	const struct tavor_table *table = &mem_free.card->hmc.plan.tables[id];

	return mem_free_at(table->base + (u64)index * table->entry_size);
}

/* The same for a doorbell record of the kernel's UAR */
static inline void *mem_free_record(u32 index)
{
	return mem_free_at(mem_free.card->hmc.plan.tables[TAVOR_TABLE_UAR_CONTEXT].base +
			   CARD_UAR * SZ_256K + 8 * index);
}

static inline void mem_free_expect_no_broken_rule(struct kunit *test)
{
	KUNIT_EXPECT_NULL_MSG(test, mem_free.broken_rule, "%s", mem_free.broken_rule);
}

#endif
