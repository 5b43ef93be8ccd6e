// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions: a key, an MPT entry and the translations behind it. */

#include <linux/slab.h>
#include <trace/events/tavor.h>

#include "hmc/region.h"

int tavor_mtt_alloc(struct tavor_hmc *hmc, struct tavor_run *run, u64 pages)
{
	u64 segments = DIV_ROUND_UP_ULL(pages, tavor_pages_per_segment(hmc));
	int err;

	err = tavor_pool_alloc(&hmc->pool, segments, run);
	if (!err) {
		err = tavor_hmc_map(hmc, TAVOR_TABLE_MTT, run->first, run->count);
		if (err)
			tavor_pool_free(&hmc->pool, run);
	}

	if (err)
		dev_dbg(hmc->fw->dev, "the MTT has no room for a region of %llu pages\n", pages);
	trace_tavor_hmc_alloc(hmc->fw->dev, tavor_table_name(TAVOR_TABLE_MTT),
			      err ? 0 : run->first, segments, err);
	return err;
}

void tavor_mtt_free(struct tavor_hmc *hmc, const struct tavor_run *run)
{
	trace_tavor_hmc_free(hmc->fw->dev, tavor_table_name(TAVOR_TABLE_MTT), run->first,
			     run->count, 0);
	tavor_hmc_unmap(hmc, TAVOR_TABLE_MTT, run->first, run->count);
	tavor_pool_free(&hmc->pool, run);
}

static int tavor_region_alloc_key(struct tavor_hmc *hmc, struct tavor_region *region)
{
	int err = tavor_number_alloc(hmc, TAVOR_ID_MPT, &region->number);

	if (!err)
		hmc->ops->make_key(hmc, region);
	return err;
}

/* Frees the table entries of a region that the card does not own. */
static void tavor_region_free(struct tavor_hmc *hmc, struct tavor_region *region)
{
	tavor_number_free(hmc, TAVOR_ID_MPT, region->number);
	if (region->run.count)
		tavor_mtt_free(hmc, &region->run);
}

int tavor_region_enable(struct tavor_hmc *hmc, const struct tavor_region *region,
			const struct tavor_region_attr *attr)
{
	struct tavor_mpt_params params = {
		.start = attr->start,
		.length = attr->length,
		.mtt_address = region->run.count ? tavor_mtt_address(hmc, &region->run) : 0,
		.key = region->mpt_key,
		.pdn = attr->pdn,
		.access = attr->access,
		.page_shift = attr->page_shift,
	};

	return tavor_cmd_sw2hw_mpt(hmc->fw, tavor_number_index(hmc, TAVOR_ID_MPT, region->number),
				   &params);
}

/**
 * tavor_region_begin() - allocate the key and the translation entries of a new region
 * @hmc: the card's tables
 * @region: the region
 * @pages: how many times the caller will call tavor_region_add_page()
 * @writer: set up for those calls
 *
 * Return: 0, after which tavor_region_commit() must follow, or a negative errno.
 */
int tavor_region_begin(struct tavor_hmc *hmc, struct tavor_region *region, u64 pages,
		       struct tavor_page_writer *writer)
{
	u32 batch = min_t(u64, pages, TAVOR_MTT_BATCH);
	int err;

	err = tavor_mtt_alloc(hmc, &region->run, pages);
	if (err)
		return err;
	err = tavor_region_alloc_key(hmc, region);
	if (err) {
		tavor_mtt_free(hmc, &region->run);
		return err;
	}

	*writer = (struct tavor_page_writer) {
		.hmc = hmc,
		.batch = kmalloc_array(batch, sizeof(*writer->batch), TAVOR_GFP_MAY_FAIL),
		.address = tavor_mtt_address(hmc, &region->run),
		.pages = pages,
	};
	if (!writer->batch) {
		tavor_region_free(hmc, region);
		return -ENOMEM;
	}
	writer->next = writer->batch;
	writer->end = writer->batch + batch;
	return 0;
}

void tavor_page_writer_flush(struct tavor_page_writer *writer)
{
	struct tavor_hmc *hmc = writer->hmc;
	u32 count = writer->next - writer->batch;

	writer->written += count;
	/* A stopped card was never told to let go of these entries' last region. */
	if (tavor_failed(hmc->fw))
		writer->err = -EIO;
	/* A page too many would land in another region's run. The commit refuses it. */
	if (!writer->err && writer->written <= writer->pages)
		writer->err = hmc->ops->write_mtt(hmc, writer->address, writer->batch, count);
	writer->address += count * TAVOR_MTT_ENTRY_SIZE;
	writer->next = writer->batch;
}

/* The card checks only the length, so with too few pages it would use the next region's. */
static bool tavor_pages_cover_region(const struct tavor_page_writer *writer,
				     const struct tavor_region_attr *attr)
{
	u64 offset = attr->start & (BIT_ULL(attr->page_shift) - 1);
	u64 span = writer->pages << attr->page_shift;

	return writer->written == writer->pages && attr->length <= span &&
	       offset <= span - attr->length;
}

/* Hands the region to the card. On failure nothing is left of it. */
int tavor_region_commit(struct tavor_region *region, struct tavor_page_writer *writer,
			const struct tavor_region_attr *attr)
{
	int err;

	if (writer->next != writer->batch)
		tavor_page_writer_flush(writer);
	kfree(writer->batch);

	if (tavor_pages_cover_region(writer, attr)) {
		err = writer->err ?: tavor_region_enable(writer->hmc, region, attr);
	} else {
		dev_dbg(writer->hmc->fw->dev, "%llu pages do not match a region of %llu bytes\n",
			writer->pages, attr->length);
		err = -EINVAL;
	}
	if (err)
		tavor_region_free(writer->hmc, region);
	return err;
}

/* A region in which every address is a bus address */
int tavor_region_create_physical(struct tavor_hmc *hmc, struct tavor_region *region, u32 pdn,
				 u32 access)
{
	struct tavor_region_attr attr = {
		.length = U64_MAX,
		.pdn = pdn,
		.access = access | TAVOR_MPT_PHYSICAL,
		.page_shift = TAVOR_MIN_PAGE_SHIFT,
	};
	int err;

	region->run.count = 0;
	err = tavor_region_alloc_key(hmc, region);
	if (err)
		return err;
	err = tavor_region_enable(hmc, region, &attr);
	if (err)
		tavor_region_free(hmc, region);
	return err;
}

/* On return the card cannot reach the region's memory. */
void tavor_region_destroy(struct tavor_hmc *hmc, struct tavor_region *region)
{
	tavor_cmd_hw2sw_mpt(hmc->fw, tavor_number_index(hmc, TAVOR_ID_MPT, region->number));
	tavor_region_free(hmc, region);
}

int tavor_queue_memory_alloc(struct tavor_hmc *hmc, struct tavor_queue_memory *memory,
			     size_t size, u32 pdn, u32 access)
{
	struct tavor_region_attr attr = { .pdn = pdn, .access = access };
	struct tavor_buf *buf = &memory->buf;
	struct tavor_page_writer writer;
	int i, err;

	err = tavor_buf_alloc(hmc->fw->dev, buf, size);
	if (err)
		return err;

	err = tavor_region_begin(hmc, &memory->region, buf->count, &writer);
	if (err)
		goto err_buf;
	for (i = 0; i < buf->count; i++)
		tavor_region_add_page(&writer, buf->chunks[i].dma);

	attr.length = (u64)buf->count * buf->chunk_size;
	attr.page_shift = buf->shift;
	err = tavor_region_commit(&memory->region, &writer, &attr);
	if (err)
		goto err_buf;
	return 0;

err_buf:
	tavor_buf_free(hmc->fw->dev, buf);
	return err;
}

void tavor_queue_memory_free(struct tavor_hmc *hmc, struct tavor_queue_memory *memory)
{
	tavor_region_destroy(hmc, &memory->region);
	tavor_buf_free(hmc->fw->dev, &memory->buf);
}
