/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory regions: a key, an MPT entry and the translations behind it. */
#ifndef _TAVOR_HMC_REGION_H
#define _TAVOR_HMC_REGION_H

#include "fw/buf.h"
#include "hmc/hmc.h"

struct tavor_region {
	u32 number;		/* the MPT index, under upper bits that change with each use */
	u32 mpt_key;		/* as the MPT entry holds it */
	u32 key;		/* as the L_Key and R_Key */
	struct tavor_run run;	/* in the MTT; empty in a physical region */
};

struct tavor_region_attr {
	u64 start;
	u64 length;
	u32 pdn;
	u32 access;		/* TAVOR_MPT_*; local read is always granted */
	u32 page_shift;
};

/* Takes a region's pages between tavor_region_begin() and tavor_region_commit(). */
struct tavor_page_writer {
	struct tavor_hmc *hmc;
	u64 *batch;		/* pages that are not in the MTT yet */
	u64 *next;
	u64 *end;
	u64 address;		/* of the MTT entry for batch[0] */
	u64 pages;
	u64 written;		/* the pages before batch[0] */
	int err;
};

/* Host memory for a queue, seen by the card as a region that starts at address 0 */
struct tavor_queue_memory {
	struct tavor_buf buf;
	struct tavor_region region;
};

int tavor_region_begin(struct tavor_hmc *hmc, struct tavor_region *region, u64 pages,
		       struct tavor_page_writer *writer);
void tavor_page_writer_flush(struct tavor_page_writer *writer);
int tavor_region_commit(struct tavor_region *region, struct tavor_page_writer *writer,
			const struct tavor_region_attr *attr);
int tavor_region_create_physical(struct tavor_hmc *hmc, struct tavor_region *region, u32 pdn,
				 u32 access);
void tavor_region_destroy(struct tavor_hmc *hmc, struct tavor_region *region);

int tavor_queue_memory_alloc(struct tavor_hmc *hmc, struct tavor_queue_memory *memory,
			     size_t size, u32 pdn, u32 access);
void tavor_queue_memory_free(struct tavor_hmc *hmc, struct tavor_queue_memory *memory);

/* These four are only for hmc/ itself. */
int tavor_region_enable(struct tavor_hmc *hmc, const struct tavor_region *region,
			const struct tavor_region_attr *attr);
int tavor_mtt_alloc(struct tavor_hmc *hmc, struct tavor_run *run, u64 pages);
void tavor_mtt_free(struct tavor_hmc *hmc, const struct tavor_run *run);

static inline u64 tavor_mtt_address(const struct tavor_hmc *hmc, const struct tavor_run *run)
{
	return tavor_table_address(tavor_hmc_table(hmc, TAVOR_TABLE_MTT), run->first);
}

static inline void tavor_region_add_page(struct tavor_page_writer *writer, dma_addr_t page)
{
	if (unlikely(writer->next == writer->end))
		tavor_page_writer_flush(writer);
	*writer->next++ = page;
}

#endif
