/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Room in the event queues for all the events that can be pending. */
#ifndef _TAVOR_HMC_EQS_H
#define _TAVOR_HMC_EQS_H

#include "hmc/hmc.h"

/* How many events of each set an object can raise until it is next modified */
struct tavor_event_counts {
	u32 of[TAVOR_NUM_EVENT_SETS];
};

u32 tavor_eqs_max_vectors(const struct tavor_hmc *hmc);
int tavor_eqs_create(struct tavor_hmc *hmc, bool may_grow);
void tavor_eqs_quiesce(struct tavor_hmc *hmc);
void tavor_eqs_destroy(struct tavor_hmc *hmc);

struct tavor_eq *tavor_eqs_add_cq(struct tavor_hmc *hmc, u32 comp_vector, bool user);
void tavor_eqs_remove_cq(struct tavor_hmc *hmc, struct tavor_eq *eq);
int tavor_eqs_reserve(struct tavor_hmc *hmc, struct tavor_event_counts events);
void tavor_eqs_unreserve(struct tavor_hmc *hmc, struct tavor_event_counts events);
u32 tavor_eqs_max_qps(const struct tavor_hmc *hmc);
void tavor_eqs_begin_modify(struct tavor_hmc *hmc);
void tavor_eqs_end_modify(struct tavor_hmc *hmc);

#endif
