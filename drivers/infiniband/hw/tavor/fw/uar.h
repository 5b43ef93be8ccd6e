/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* UARs: the pages of BAR 2 through which the kernel and each process ring doorbells. */
#ifndef _TAVOR_FW_UAR_H
#define _TAVOR_FW_UAR_H

#include "fw/fw.h"
#include "fw/io.h"

int tavor_uars_init(struct tavor_fw *fw);
void tavor_uars_cleanup(struct tavor_fw *fw);
u32 tavor_uars_used(struct tavor_fw *fw);
int tavor_uar_alloc(struct tavor_fw *fw, u32 *index);
void tavor_uar_free(struct tavor_fw *fw, u32 index);
unsigned long tavor_uar_pfn(struct tavor_fw *fw, u32 index);

static inline u32 tavor_kernel_uar(const struct tavor_fw *fw)
{
	return fw->uars.kernel_index;
}

/* The card sees all earlier writes to queues before it sees the doorbell. */
static inline void tavor_ring_doorbell(struct tavor_fw *fw, u32 doorbell, u32 first, u32 second)
{
	unsigned long flags = 0;

	if (!IS_ENABLED(CONFIG_64BIT))
		spin_lock_irqsave(&fw->uars.lock, flags);
	tavor_write_words(first, second, fw->uars.kernel_page + doorbell);
	if (!IS_ENABLED(CONFIG_64BIT))
		spin_unlock_irqrestore(&fw->uars.lock, flags);
}

#endif
