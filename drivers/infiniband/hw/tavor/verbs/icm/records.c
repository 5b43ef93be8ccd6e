// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Doorbell records
 *
 * A mem-free card learns of new receives and of polled completions from counters in
 * host memory, with no doorbell. Each UAR has an array of these records in ICM.
 *
 * A process keeps its records in pages of its own, and picks their indexes. The
 * driver pins such a page, charged to the process like a region, and maps it into
 * that process's array when a queue first names it. If creating that queue fails the
 * page goes again. Otherwise it stays until the context is closed, as libmthca reuses
 * it. So a wrong index can confuse only the queues of the process that gave it.
 */

#include <linux/nospec.h>

#include "verbs/icm/icm.h"

static const struct {
	enum tavor_record_type type;
	enum tavor_record_group group;
} tavor_icm_record_kinds[] = {
	[TAVOR_RECORD_CQ_CONSUMER]	= { TAVOR_RECORD_TYPE_CQ_CONSUMER, TAVOR_RECORDS_HIGH },
	[TAVOR_RECORD_CQ_ARM]		= { TAVOR_RECORD_TYPE_CQ_ARM, TAVOR_RECORDS_LOW },
	[TAVOR_RECORD_SEND]		= { TAVOR_RECORD_TYPE_SEND, TAVOR_RECORDS_LOW },
	[TAVOR_RECORD_RECV]		= { TAVOR_RECORD_TYPE_RECV, TAVOR_RECORDS_HIGH },
	[TAVOR_RECORD_SRQ]		= { TAVOR_RECORD_TYPE_SRQ, TAVOR_RECORDS_HIGH },
};

static int tavor_icm_user_page_pin(struct tavor_ibdev *ib, struct tavor_icm_ucontext *context,
				   u32 page, u64 address)
{
	struct ib_umem *umem;
	int err;

	/* Pin it for writing: the card can write to any page of ICM. */
	umem = ib_umem_get_va(&ib->ibdev, address, TAVOR_ICM_PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return tavor_refuse(&ib->ibdev, PTR_ERR(umem),
				    "cannot pin the doorbell page at %#llx: %pe\n", address, umem);

	err = tavor_icm_record_page_map(ib->hmc, context->common.uar, page,
					sg_dma_address(umem->sgt_append.sgt.sgl) +
					ib_umem_offset(umem));
	if (err)
		ib_umem_release(umem);
	else
		context->pages[page].umem = umem;
	return err;
}

static void tavor_icm_user_page_unpin(struct tavor_ibdev *ib, struct tavor_icm_ucontext *context,
				      u32 page)
{
	tavor_icm_record_page_unmap(ib->hmc, context->common.uar, page);
	ib_umem_release(context->pages[page].umem);
	context->pages[page].umem = NULL;
}

static int tavor_icm_user_record_get(struct tavor_ibdev *ib, struct tavor_icm_ucontext *context,
				     const struct tavor_record *record)
{
	u64 address = record->user_page;
	struct ib_umem *umem;
	u32 page;
	int err;

	err = tavor_check_range(ib, "a doorbell record's index", record->index, 0,
				TAVOR_RECORDS_PER_UAR - 1);
	if (err)
		return err;
	if (!IS_ALIGNED(address, TAVOR_ICM_PAGE_SIZE) || address != (unsigned long)address)
		return tavor_refuse(&ib->ibdev, -EINVAL, "%#llx is not the address of a page\n",
				    address);

	page = array_index_nospec(record->index / TAVOR_RECORDS_PER_PAGE, TAVOR_UAR_CONTEXT_PAGES);
	mutex_lock(&context->lock);
	umem = context->pages[page].umem;
	if (!umem)
		err = tavor_icm_user_page_pin(ib, context, page, address);
	else if (umem->address != address)
		err = tavor_refuse(&ib->ibdev, -EINVAL, "doorbell page %u is not at %#llx\n", page,
				   address);
	if (!err)
		context->pages[page].records++;
	mutex_unlock(&context->lock);
	return err;
}

static void tavor_icm_user_record_put(struct tavor_ibdev *ib, struct tavor_icm_ucontext *context,
				      const struct tavor_record *record)
{
	u32 page = record->index / TAVOR_RECORDS_PER_PAGE;

	mutex_lock(&context->lock);
	if (!--context->pages[page].records)
		tavor_icm_user_page_unpin(ib, context, page);
	mutex_unlock(&context->lock);
}

int tavor_icm_record_get(struct tavor_ibdev *ib, struct tavor_ucontext *context,
			 struct tavor_record *record, u32 queue)
{
	enum tavor_record_type type = tavor_icm_record_kinds[record->kind].type;
	__be32 *words;

	if (context)
		return tavor_icm_user_record_get(ib, to_icm_ucontext(context), record);

	words = tavor_icm_record_alloc(ib->hmc, tavor_icm_record_kinds[record->kind].group,
				       &record->index);
	if (IS_ERR(words))
		return PTR_ERR(words);
	record->words = words;
	tavor_icm_record_write(words, 0, tavor_icm_record_label(queue, type));
	return 0;
}

void tavor_icm_record_put(struct tavor_ibdev *ib, struct tavor_ucontext *context,
			  struct tavor_record *record)
{
	if (context) {
		tavor_icm_user_record_put(ib, to_icm_ucontext(context), record);
		return;
	}
	tavor_icm_record_write(record->words, 0, 0);
	tavor_icm_record_free(ib->hmc, tavor_icm_record_kinds[record->kind].group, record->index);
}

/* The second word of a record whose queue exists. The process can write anything there. */
u32 tavor_icm_user_record_label(struct tavor_ucontext *context, const struct tavor_record *record)
{
	struct tavor_icm_user_page *pages = to_icm_ucontext(context)->pages;
	__be32 words[2];

	if (ib_umem_copy_from(words, pages[record->index / TAVOR_RECORDS_PER_PAGE].umem,
			      record->index % TAVOR_RECORDS_PER_PAGE * TAVOR_RECORD_SIZE,
			      sizeof(words)))
		return 0;
	return be32_to_cpu(words[1]);
}

int tavor_icm_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	mutex_init(&to_icm_ucontext(to_ucontext(ibucontext))->lock);
	return tavor_alloc_ucontext(ibucontext, udata);
}

/* The core has destroyed the queues. It comes here too when the device leaves under a process. */
void tavor_icm_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct tavor_icm_ucontext *context = to_icm_ucontext(to_ucontext(ibucontext));
	u32 page;

	for (page = 0; page < TAVOR_UAR_CONTEXT_PAGES; page++)
		if (context->pages[page].umem)
			tavor_icm_user_page_unpin(to_ibdev(ibucontext->device), context, page);
	tavor_dealloc_ucontext(ibucontext);
}
