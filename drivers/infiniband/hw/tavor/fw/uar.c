// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UARs, or doorbell pages: one for the kernel, and one for each user context. */

#include "fw/uar.h"

int tavor_uars_init(struct tavor_fw *fw)
{
	struct tavor_uars *uars = &fw->uars;

	/* One is skipped, so that UAR 1, which can ring any queue, never goes to a process. */
	uars->kernel_index = fw->caps.tables[TAVOR_TABLE_UAR].reserved + 1;
	uars->kernel_page = pci_iomap_range(fw->pdev, TAVOR_BAR_UAR,
					    uars->kernel_index * PAGE_SIZE, PAGE_SIZE);
	if (!uars->kernel_page)
		return -ENOMEM;

	spin_lock_init(&uars->lock);
	ida_init(&uars->user_pages);
	return 0;
}

void tavor_uars_cleanup(struct tavor_fw *fw)
{
	WARN_ON(atomic_read(&fw->uars.users));
	ida_destroy(&fw->uars.user_pages);
	pci_iounmap(fw->pdev, fw->uars.kernel_page);
}

/* Counts the reserved UARs too. */
u32 tavor_uars_used(struct tavor_fw *fw)
{
	return fw->uars.kernel_index + 1 + atomic_read(&fw->uars.users);
}

int tavor_uar_alloc(struct tavor_fw *fw, u32 *index)
{
	struct tavor_uars *uars = &fw->uars;
	int page;

	page = ida_alloc_range(&uars->user_pages, uars->kernel_index + 1,
			       fw->caps.tables[TAVOR_TABLE_UAR].max - 1, GFP_KERNEL);
	if (page < 0) {
		dev_dbg(fw->dev, "no free UAR\n");
		return -ENOMEM;
	}

	atomic_inc(&uars->users);
	*index = page;
	return 0;
}

void tavor_uar_free(struct tavor_fw *fw, u32 index)
{
	atomic_dec(&fw->uars.users);
	ida_free(&fw->uars.user_pages, index);
}

unsigned long tavor_uar_pfn(struct tavor_fw *fw, u32 index)
{
	return PHYS_PFN(pci_resource_start(fw->pdev, TAVOR_BAR_UAR)) + index;
}
