// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* User contexts: each has one UAR, its doorbell page. Also checks of a verb's udata. */

#include <rdma/mthca-abi.h>

#include "verbs/device.h"

/* libmthca splits its QP table into this many buckets, and needs an entry for each. */
#define MIN_QP_TABLE_SIZE	256U

int tavor_check_response_room(struct ib_device *ibdev, struct ib_udata *udata, size_t size)
{
	if (udata->outlen < size)
		return tavor_refuse(ibdev, -EINVAL, "the response needs %zu bytes, not %zu\n", size,
				    udata->outlen);
	return 0;
}

/* Passes on the result of copying udata in or out, and explains an error to dynamic debug. */
int tavor_udata_result(struct ib_device *ibdev, int err)
{
	if (err)
		ibdev_dbg(ibdev, "udata %s\n", err == -EFAULT ? "is at a bad address" :
			  err == -EINVAL ? "is too short" : "has fields that are not supported");
	return err;
}

int tavor_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct tavor_ucontext *context = to_ucontext(ibucontext);
	struct tavor_ibdev *ib = to_ibdev(ibucontext->device);
	struct mthca_alloc_ucontext_resp response = {
		.qp_tab_size = max(tavor_hmc_entries(ib->hmc, TAVOR_TABLE_QP), MIN_QP_TABLE_SIZE),
		.uarc_size = tavor_hmc_uar_context_size(ib->hmc),
	};
	int err;

	err = tavor_check_response_room(&ib->ibdev, udata, sizeof(response));
	if (err)
		return err;
	if (tavor_failed(ib->fw))
		return tavor_refuse(&ib->ibdev, -EAGAIN, "alloc_ucontext: the card is stopped\n");

	err = tavor_udata_result(&ib->ibdev,
				 ib_is_udata_in_empty(udata) ?: ib_respond_udata(udata, response));
	if (err)
		return err;

	xa_init(&context->pds);
	return tavor_uar_alloc(ib->fw, &context->uar);
}

void tavor_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	tavor_uar_free(to_ibdev(ibucontext->device)->fw, to_ucontext(ibucontext)->uar);
}

/* The core unmaps the UAR itself, but only for a driver that has this operation. */
void tavor_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int tavor_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct tavor_fw *fw = to_ibdev(ibucontext->device)->fw;

	if (vma->vm_pgoff)
		return tavor_refuse(ibucontext->device, -EINVAL, "mmap: the offset must be 0\n");

	/* The core refuses a mapping that is private or of another size. */
	return rdma_user_mmap_io(ibucontext, vma, tavor_uar_pfn(fw, to_ucontext(ibucontext)->uar),
				 PAGE_SIZE, pgprot_noncached(vma->vm_page_prot), NULL);
}
