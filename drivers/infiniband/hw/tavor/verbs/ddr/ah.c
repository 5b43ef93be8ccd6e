// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* On these cards a UD send names its address vector by address, so each handle needs one. */

#include "verbs/ddr/ddr.h"

int tavor_ddr_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC;
	struct tavor_ddr_ah *ah = to_ddr_ah(ibah);
	struct tavor_pd *pd = to_pd(ibah->pd);
	/* A MAD's handle serves one send, for which the card does not even fetch the vector. */
	bool prefer_card = !atomic_read(&pd->special_qps);

	return tavor_ah_init(&ah->common, init) ?:
	       tavor_ddr_av_create(to_ibdev(ibah->device)->hmc, &ah->av, &ah->common.address,
				   pd->pdn, prefer_card, gfp);
}

int tavor_ddr_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	tavor_ddr_av_destroy(to_ibdev(ibah->device)->hmc, &to_ddr_ah(ibah)->av);
	return 0;
}
