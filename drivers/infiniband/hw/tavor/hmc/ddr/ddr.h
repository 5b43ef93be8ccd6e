/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The HMC of the cards whose tables lie in card memory. */
#ifndef _TAVOR_HMC_DDR_DDR_H
#define _TAVOR_HMC_DDR_DDR_H

#include <linux/dmapool.h>

#include "hmc/hmc.h"

/* What tavor_hmc.priv points to */
struct tavor_ddr_hmc {
	/* The tables that the host writes, in BAR 4. NULL for one that is not mapped. */
	void __iomem *mpt;
	void __iomem *mtt;
	void __iomem *avs;
	struct dma_pool *host_avs;
};

/* A UD address vector, which the card fetches for every send */
struct tavor_ddr_av {
	/* for WQEs, under the key of a physical region */
	__be64 address;
	/* NULL if the vector is in card memory, at @index */
	struct tavor_path *host;
	u32 index;
};

/* tables.c */
extern const struct tavor_hmc_ops tavor_ddr_hmc_ops;

/* plan.c */
int tavor_ddr_plan_make(const struct tavor_caps *caps, const struct tavor_request *request,
			struct tavor_plan *plan);

/* av.c */
int tavor_ddr_av_create(struct tavor_hmc *hmc, struct tavor_ddr_av *av,
			const struct tavor_address *address, u32 pdn, bool prefer_card, gfp_t gfp);
void tavor_ddr_av_destroy(struct tavor_hmc *hmc, struct tavor_ddr_av *av);

#endif
