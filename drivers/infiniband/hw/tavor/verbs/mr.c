// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions. */

#include <rdma/ib_umem.h>

#include "verbs/fast_reg.h"

u32 tavor_mpt_access(int access)
{
	return (access & IB_ACCESS_LOCAL_WRITE ? TAVOR_MPT_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? TAVOR_MPT_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? TAVOR_MPT_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? TAVOR_MPT_REMOTE_ATOMIC : 0);
}

/* Returns the MR with its keys set, or frees it and returns @err. */
static struct ib_mr *tavor_mr_finish(struct tavor_mr *mr, int err)
{
	if (err) {
		ib_umem_release(mr->umem);
		kfree(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->region.key;
	mr->ibmr.rkey = mr->region.key;
	return &mr->ibmr;
}

struct ib_mr *tavor_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct tavor_mr *mr = kzalloc_obj(*mr);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = tavor_region_create_physical(to_ibdev(ibpd->device)->hmc, &mr->region,
					   to_pd(ibpd)->pdn, tavor_mpt_access(access));
	return tavor_mr_finish(mr, err);
}

static unsigned long tavor_mr_page_size(struct tavor_ibdev *ib, struct ib_umem *umem, u64 iova)
{
	/*
	 * On 32 bits count_trailing_zeros() is one too high, so the core's search can give
	 * twice the size that fits. The card would then reach pages outside the region.
	 */
	if (!IS_ENABLED(CONFIG_64BIT))
		return PAGE_SIZE;
	/* An empty region still pins the page that it starts in. */
	if (!umem->length)
		return PAGE_SIZE;
	/*
	 * Larger pages need the memory to come in pieces of two pages or more, but
	 * for the first and last. Sparing scattered memory the search saves 6%.
	 */
	if (umem->sgt_append.sgt.nents > ib_umem_num_pages(umem) / 2 + 1)
		return PAGE_SIZE;
	return ib_umem_find_best_pgsz(umem, ib->attr.page_size_cap, iova);
}

static int tavor_mr_map_umem(struct tavor_ibdev *ib, struct tavor_mr *mr,
			     struct tavor_region_attr *attr)
{
	unsigned long page_size = tavor_mr_page_size(ib, mr->umem, attr->start);
	struct tavor_page_writer writer;
	struct ib_block_iter block;
	int err;

	if (!page_size)
		return tavor_refuse(&ib->ibdev, -EINVAL, "reg_mr: no page size suits iova %#llx\n",
				    attr->start);
	attr->page_shift = ilog2(page_size);
	mr->ibmr.page_size = page_size;

	err = tavor_region_begin(ib->hmc, &mr->region, ib_umem_num_dma_blocks(mr->umem, page_size),
				 &writer);
	if (err)
		return err;
	rdma_umem_for_each_dma_block(mr->umem, &block, page_size)
		tavor_region_add_page(&writer, rdma_block_iter_dma_address(&block));
	return tavor_region_commit(&mr->region, &writer, attr);
}

/* libmthca's udata asks only for ordered writes, which the DMA API no longer offers. */
struct ib_mr *tavor_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibpd->device);
	struct tavor_region_attr attr = {
		.start = iova,
		.length = length,
		.pdn = to_pd(ibpd)->pdn,
		.access = tavor_mpt_access(access),
	};
	struct ib_umem *umem;
	struct tavor_mr *mr;

	if (dmah)
		return tavor_refuse(&ib->ibdev, ERR_PTR(-EOPNOTSUPP),
				    "reg_mr: DMA handles are not supported\n");
	if (length && iova + (length - 1) < iova)
		return tavor_refuse(&ib->ibdev, ERR_PTR(-EINVAL),
				    "reg_mr: %llu bytes at %#llx wrap around\n", length, iova);

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	umem = ib_umem_get_va(&ib->ibdev, start, length, access);
	if (IS_ERR(umem)) {
		ibdev_dbg(&ib->ibdev, "reg_mr: cannot pin %llu bytes at %#llx: %pe\n", length,
			  start, umem);
		return tavor_mr_finish(mr, PTR_ERR(umem));
	}
	mr->umem = umem;
	return tavor_mr_finish(mr, tavor_mr_map_umem(ib, mr, &attr));
}

int tavor_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct tavor_mr *mr = to_mr(ibmr);

	if (mr->is_fast) {
		tavor_fast_mr_destroy(to_fast_mr(ibmr));
		return 0;
	}

	tavor_region_destroy(to_ibdev(ibmr->device)->hmc, &mr->region);
	ib_umem_release(mr->umem);
	kfree(mr);
	return 0;
}
