// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The pages of the UAR contexts, and the kernel's doorbell records in its own context. */

#include <linux/sched/mm.h>

#include "fw/uar.h"
#include "hmc/icm/icm.h"

static u64 tavor_icm_record_page_address(struct tavor_hmc *hmc, u32 uar, u32 page)
{
	return tavor_table_address(tavor_hmc_table(hmc, TAVOR_TABLE_UAR_CONTEXT), uar) +
	       page * TAVOR_ICM_PAGE_SIZE;
}

/* Makes the 4 KiB at @dma a page of a UAR's context. */
int tavor_icm_record_page_map(struct tavor_hmc *hmc, u32 uar, u32 page, dma_addr_t dma)
{
	int err;

	err = tavor_icm_cmd_map_page(hmc->fw, tavor_icm_record_page_address(hmc, uar, page), dma);
	if (!err)
		atomic_inc(&hmc->host_pages[TAVOR_TABLE_UAR_CONTEXT]);
	return err;
}

void tavor_icm_record_page_unmap(struct tavor_hmc *hmc, u32 uar, u32 page)
{
	tavor_icm_cmd_unmap(hmc->fw, tavor_icm_record_page_address(hmc, uar, page), 1);
	atomic_dec(&hmc->host_pages[TAVOR_TABLE_UAR_CONTEXT]);
}

/* Converts between a record's place in its group and its index, in either direction. */
static u32 tavor_icm_record_mirror(enum tavor_record_group group, u32 number)
{
	return group == TAVOR_RECORDS_HIGH ? TAVOR_RECORDS_PER_UAR - 1 - number : number;
}

/* A group keeps its pages until the card stops. One unmapped page always parts the two. */
static int tavor_icm_group_grow(struct tavor_icm_hmc *icm, enum tavor_record_group group, u32 page)
{
	struct tavor_buf *buf = &icm->record_pages[page];
	struct tavor_fw *fw = icm->hmc->fw;
	int err;

	if (icm->group_pages[TAVOR_RECORDS_LOW] + icm->group_pages[TAVOR_RECORDS_HIGH] ==
	    TAVOR_UAR_CONTEXT_PAGES - 1) {
		dev_dbg(fw->dev, "the kernel's UAR has no free doorbell record\n");
		return -ENOMEM;
	}

	err = tavor_buf_alloc(fw->dev, buf, TAVOR_ICM_PAGE_SIZE);
	if (err)
		return err;
	err = tavor_icm_record_page_map(icm->hmc, tavor_kernel_uar(fw), page, buf->chunks->dma);
	if (err)
		tavor_icm_buf_free(fw, buf);
	else
		icm->group_pages[group]++;
	return err;
}

static int tavor_icm_record_take(struct tavor_icm_hmc *icm, enum tavor_record_group group,
				 u32 *index)
{
	unsigned int noio;
	u32 place;
	int err;

	err = tavor_id_alloc(&icm->records[group], &place);
	if (err)
		return err;
	*index = tavor_icm_record_mirror(group, place);
	if (place < icm->group_pages[group] * TAVOR_RECORDS_PER_PAGE)
		return 0;

	noio = memalloc_noio_save();
	err = tavor_icm_group_grow(icm, group, *index / TAVOR_RECORDS_PER_PAGE);
	memalloc_noio_restore(noio);
	if (err)
		tavor_id_free(&icm->records[group], place);
	return err;
}

/* Returns the two words of a record for a kernel queue, which are 0, or an ERR_PTR(). */
__be32 *tavor_icm_record_alloc(struct tavor_hmc *hmc, enum tavor_record_group group, u32 *index)
{
	struct tavor_icm_hmc *icm = hmc->priv;
	int err;

	mutex_lock(&icm->lock);
	err = tavor_icm_record_take(icm, group, index);
	mutex_unlock(&icm->lock);
	if (err)
		return ERR_PTR(err);

	return tavor_buf_at(&icm->record_pages[*index / TAVOR_RECORDS_PER_PAGE],
			    *index % TAVOR_RECORDS_PER_PAGE * TAVOR_RECORD_SIZE);
}

/* The caller has zeroed the record. */
void tavor_icm_record_free(struct tavor_hmc *hmc, enum tavor_record_group group, u32 index)
{
	struct tavor_icm_hmc *icm = hmc->priv;

	tavor_id_free(&icm->records[group], tavor_icm_record_mirror(group, index));
}

int tavor_icm_records_init(struct tavor_icm_hmc *icm)
{
	int err;

	err = tavor_ids_init(&icm->records[TAVOR_RECORDS_LOW], TAVOR_RECORDS_PER_UAR, 0, 0, 0);
	if (err)
		return err;
	err = tavor_ids_init(&icm->records[TAVOR_RECORDS_HIGH], TAVOR_RECORDS_PER_UAR, 0, 0, 0);
	if (err)
		tavor_ids_cleanup(&icm->records[TAVOR_RECORDS_LOW]);
	return err;
}

void tavor_icm_records_cleanup(struct tavor_icm_hmc *icm)
{
	struct tavor_fw *fw = icm->hmc->fw;
	int group, page;

	for (page = 0; page < TAVOR_UAR_CONTEXT_PAGES; page++) {
		if (icm->record_pages[page].count) {
			tavor_icm_record_page_unmap(icm->hmc, tavor_kernel_uar(fw), page);
			tavor_icm_buf_free(fw, &icm->record_pages[page]);
		}
	}
	for (group = 0; group < TAVOR_RECORD_GROUPS; group++)
		tavor_ids_cleanup(&icm->records[group]);
}
