/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The multicast table. */
#ifndef _TAVOR_HMC_MCG_H
#define _TAVOR_HMC_MCG_H

#include "hmc/hmc.h"

void tavor_mcg_init(struct tavor_hmc *hmc);
void tavor_mcg_cleanup(struct tavor_hmc *hmc);
int tavor_mcg_attach(struct tavor_hmc *hmc, const u8 *mgid, u32 qpn);
int tavor_mcg_detach(struct tavor_hmc *hmc, const u8 *mgid, u32 qpn);

/* The first half of the table holds the heads of chains, the rest their further links. */
static inline u32 tavor_mcg_hashed(const struct tavor_hmc *hmc)
{
	return tavor_hmc_table(hmc, TAVOR_TABLE_MCG)->count / 2;
}

/* This many groups fit even if all of them hash alike. */
static inline u32 tavor_mcg_max_groups(const struct tavor_hmc *hmc)
{
	return tavor_hmc_table(hmc, TAVOR_TABLE_MCG)->count - tavor_mcg_hashed(hmc);
}

#endif
