// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Paging the tables
 *
 * A mem-free card's tables are backed in chunks of 256 KiB, each of zeroed, coherent
 * memory that may be scattered down to single pages. A chunk is mapped when the
 * first of its entries is allocated, and counts its users.
 *
 * A chunk that loses its last user stays mapped for up to a second. So objects that
 * come and go at a chunk's edge cost one map and one unmap a second, however many
 * they are, and memory still returns soon after a job has ended.
 */

#include <linux/sched/mm.h>

#include "hmc/icm/icm.h"

#define IDLE_JIFFIES	HZ

struct tavor_icm_chunk {
	struct tavor_buf buf;
	struct list_head idle_entry;	/* in tavor_icm_hmc.idle_chunks, if it has no users */
	enum tavor_table_id id;
	u32 index;
	u32 users;
};

static u64 tavor_icm_chunk_address(struct tavor_hmc *hmc, const struct tavor_icm_chunk *chunk)
{
	return tavor_hmc_table(hmc, chunk->id)->base + (u64)chunk->index * TAVOR_ICM_CHUNK_SIZE;
}

/* A table may be smaller than a chunk. */
static u32 tavor_icm_chunk_pages(struct tavor_hmc *hmc, enum tavor_table_id id)
{
	u32 size = min_t(u64, tavor_table_size(tavor_hmc_table(hmc, id)), TAVOR_ICM_CHUNK_SIZE);

	return DIV_ROUND_UP(size, TAVOR_ICM_PAGE_SIZE);
}

static int tavor_icm_chunk_create(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 index)
{
	struct tavor_icm_chunk *chunk = kzalloc(sizeof(*chunk), TAVOR_GFP_MAY_FAIL);
	struct tavor_hmc *hmc = icm->hmc;
	u32 pages = tavor_icm_chunk_pages(hmc, id);
	int err;

	if (!chunk)
		return -ENOMEM;
	chunk->id = id;
	chunk->index = index;
	chunk->users = 1;

	err = tavor_buf_alloc(hmc->fw->dev, &chunk->buf, pages * TAVOR_ICM_PAGE_SIZE);
	if (err)
		goto err_free;
	err = tavor_icm_cmd_map(hmc->fw, tavor_icm_chunk_address(hmc, chunk), &chunk->buf, pages);
	if (err)
		goto err_buf;

	icm->chunks[id][index] = chunk;
	atomic_add(pages, &hmc->host_pages[id]);
	return 0;

err_buf:
	tavor_icm_buf_free(hmc->fw, &chunk->buf);
err_free:
	kfree(chunk);
	return err;
}

static void tavor_icm_chunk_destroy(struct tavor_icm_hmc *icm, struct tavor_icm_chunk *chunk)
{
	struct tavor_hmc *hmc = icm->hmc;
	u32 pages = tavor_icm_chunk_pages(hmc, chunk->id);

	tavor_icm_cmd_unmap(hmc->fw, tavor_icm_chunk_address(hmc, chunk), pages);
	atomic_sub(pages, &hmc->host_pages[chunk->id]);
	icm->chunks[chunk->id][chunk->index] = NULL;
	tavor_icm_buf_free(hmc->fw, &chunk->buf);
	kfree(chunk);
}

static int tavor_icm_chunk_get(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 index)
{
	struct tavor_icm_chunk *chunk = icm->chunks[id][index];
	unsigned int noio;
	int err;

	if (chunk) {
		if (!chunk->users++)
			list_del(&chunk->idle_entry);
		return 0;
	}

	/* Reclaim must not wait for storage that needs our lock to reconnect. */
	noio = memalloc_noio_save();
	err = tavor_icm_chunk_create(icm, id, index);
	memalloc_noio_restore(noio);
	return err;
}

static void tavor_icm_chunks_put(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 index,
				 u32 end)
{
	for (; index < end; index++) {
		struct tavor_icm_chunk *chunk = icm->chunks[id][index];

		if (!--chunk->users) {
			list_add_tail(&chunk->idle_entry, &icm->idle_chunks);
			queue_delayed_work(system_long_wq, &icm->reaper, IDLE_JIFFIES);
		}
	}
}

static u32 tavor_icm_first_chunk(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 entry)
{
	return div_u64((u64)entry * tavor_hmc_table(icm->hmc, id)->entry_size,
		       TAVOR_ICM_CHUNK_SIZE);
}

/* The number of chunks that a table's first @entries lie in */
static u32 tavor_icm_end_chunk(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 entries)
{
	return DIV_ROUND_UP_ULL((u64)entries * tavor_hmc_table(icm->hmc, id)->entry_size,
				TAVOR_ICM_CHUNK_SIZE);
}

/* Backs @count entries of a table, or none of them. */
int tavor_icm_entries_get(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 first, u32 count)
{
	u32 index, start = tavor_icm_first_chunk(icm, id, first);
	u32 end = tavor_icm_end_chunk(icm, id, first + count);
	int err = 0;

	/* Other verbs get their turn between the hundreds of chunks of a large region. */
	for (index = start; !err && index < end; index++) {
		mutex_lock(&icm->lock);
		err = tavor_icm_chunk_get(icm, id, index);
		if (err)
			tavor_icm_chunks_put(icm, id, start, index);
		mutex_unlock(&icm->lock);
	}
	return err;
}

/* Takes the arguments of a tavor_icm_entries_get(). The card must have let go of the entries. */
void tavor_icm_entries_put(struct tavor_icm_hmc *icm, enum tavor_table_id id, u32 first, u32 count)
{
	mutex_lock(&icm->lock);
	tavor_icm_chunks_put(icm, id, tavor_icm_first_chunk(icm, id, first),
			     tavor_icm_end_chunk(icm, id, first + count));
	mutex_unlock(&icm->lock);
}

/* The memory behind a byte of an entry that the caller holds. *@room bytes are contiguous. */
void *tavor_icm_table_at(struct tavor_icm_hmc *icm, enum tavor_table_id id, u64 offset, u32 *room)
{
	const struct tavor_icm_chunk *chunk = icm->chunks[id][offset / TAVOR_ICM_CHUNK_SIZE];
	u32 within = offset & (TAVOR_ICM_CHUNK_SIZE - 1);

	*room = chunk->buf.chunk_size - (within & chunk->buf.mask);
	return tavor_buf_at(&chunk->buf, within);
}

/* Drops the lock after each chunk, so that a verb waits for one command at most. */
static void tavor_icm_reap(struct work_struct *work)
{
	struct tavor_icm_hmc *icm = container_of(work, struct tavor_icm_hmc, reaper.work);
	struct tavor_icm_chunk *chunk;
	LIST_HEAD(due);

	mutex_lock(&icm->lock);
	list_splice_init(&icm->idle_chunks, &due);
	while ((chunk = list_first_entry_or_null(&due, struct tavor_icm_chunk, idle_entry))) {
		list_del(&chunk->idle_entry);
		tavor_icm_chunk_destroy(icm, chunk);
		mutex_unlock(&icm->lock);
		cond_resched();
		mutex_lock(&icm->lock);
	}
	mutex_unlock(&icm->lock);
}

static u32 tavor_icm_table_chunks(struct tavor_icm_hmc *icm, enum tavor_table_id id)
{
	return tavor_icm_end_chunk(icm, id, tavor_hmc_entries(icm->hmc, id));
}

int tavor_icm_chunks_init(struct tavor_icm_hmc *icm)
{
	int id;

	INIT_DELAYED_WORK(&icm->reaper, tavor_icm_reap);
	INIT_LIST_HEAD(&icm->idle_chunks);
	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		icm->chunks[id] = kvzalloc_objs(*icm->chunks[id], tavor_icm_table_chunks(icm, id));
		if (!icm->chunks[id]) {
			while (id--)
				kvfree(icm->chunks[id]);
			return -ENOMEM;
		}
	}
	return 0;
}

/* Frees the chunks that hold firmware's own entries too, so the HCA must be closed. */
void tavor_icm_chunks_cleanup(struct tavor_icm_hmc *icm)
{
	u32 index;
	int id;

	cancel_delayed_work_sync(&icm->reaper);
	for (id = 0; id < TAVOR_NUM_TABLES; id++) {
		for (index = 0; index < tavor_icm_table_chunks(icm, id); index++) {
			struct tavor_icm_chunk *chunk = icm->chunks[id][index];

			if (chunk) {
				WARN_ON(chunk->users > 1);
				tavor_icm_chunk_destroy(icm, chunk);
			}
		}
		kvfree(icm->chunks[id]);
	}
}
