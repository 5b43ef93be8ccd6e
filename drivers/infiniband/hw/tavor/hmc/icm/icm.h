/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The HMC of the mem-free cards, whose tables are paged in host memory. */
#ifndef _TAVOR_HMC_ICM_ICM_H
#define _TAVOR_HMC_ICM_ICM_H

#include "fw/icm/icm.h"
#include "hmc/hmc.h"

/* Tables are backed in parts of this size. */
#define TAVOR_ICM_CHUNK_SIZE		SZ_256K

#define TAVOR_UAR_CONTEXT_PAGES		(TAVOR_UAR_CONTEXT_SIZE / TAVOR_ICM_PAGE_SIZE)
#define TAVOR_RECORDS_PER_PAGE		(TAVOR_ICM_PAGE_SIZE / TAVOR_RECORD_SIZE)
#define TAVOR_RECORDS_PER_UAR		(TAVOR_UAR_CONTEXT_SIZE / TAVOR_RECORD_SIZE)

/* The records that go with a doorbell fill a context from its start, the others from its end. */
enum tavor_record_group { TAVOR_RECORDS_LOW, TAVOR_RECORDS_HIGH, TAVOR_RECORD_GROUPS };

/* What tavor_hmc.priv points to */
struct tavor_icm_hmc {
	struct tavor_hmc *hmc;
	struct delayed_work reaper;

	/* protects all below, and each chunk's users */
	struct mutex lock;
	struct tavor_icm_chunk **chunks[TAVOR_NUM_TABLES];	/* by index; NULL if not mapped */
	struct list_head idle_chunks;

	/* The kernel's doorbell records, numbered from each group's own end */
	struct tavor_ids records[TAVOR_RECORD_GROUPS];
	u32 group_pages[TAVOR_RECORD_GROUPS];
	struct tavor_buf record_pages[TAVOR_UAR_CONTEXT_PAGES];
};

/* tables.c */
extern const struct tavor_hmc_ops tavor_icm_hmc_ops;

/* plan.c */
int tavor_icm_plan_make(const struct tavor_caps *caps, const struct tavor_request *request,
			struct tavor_plan *plan);

/* chunks.c */
int tavor_icm_chunks_init(struct tavor_icm_hmc *icm);
void tavor_icm_chunks_cleanup(struct tavor_icm_hmc *icm);
int tavor_icm_entries_get(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 first, u32 count);
void tavor_icm_entries_put(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 first, u32 count);
void *tavor_icm_table_at(struct tavor_icm_hmc *icm, enum tavor_table_id id, u64 offset, u32 *room);

/* records.c */
int tavor_icm_records_init(struct tavor_icm_hmc *icm);
void tavor_icm_records_cleanup(struct tavor_icm_hmc *icm);
__be32 *tavor_icm_record_alloc(struct tavor_hmc *hmc, enum tavor_record_group group, u32 *index);
void tavor_icm_record_free(struct tavor_hmc *hmc, enum tavor_record_group group, u32 index);
int tavor_icm_record_page_map(struct tavor_hmc *hmc, u32 uar, u32 page, dma_addr_t dma);
void tavor_icm_record_page_unmap(struct tavor_hmc *hmc, u32 uar, u32 page);

/* The bytes of ICM that a plan takes */
static inline u64 tavor_icm_plan_size(const struct tavor_plan *plan)
{
	return plan->ee_base + 2 * TAVOR_ICM_PAGE_SIZE;
}

#endif
