// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. On these cards each send has a copy of the address vector. */

#include "verbs/icm/icm.h"

int tavor_icm_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct tavor_icm_ah *ah = to_icm_ah(ibah);
	int err = tavor_ah_init(&ah->common, init);

	if (!err)
		tavor_encode_av(to_ibdev(ibah->device)->fw, &ah->av, &ah->common.address,
				to_pd(ibah->pd)->pdn);
	return err;
}

int tavor_icm_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}
