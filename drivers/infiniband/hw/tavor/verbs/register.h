/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* All that the top layer sees of the verbs layer. */
#ifndef _TAVOR_VERBS_REGISTER_H
#define _TAVOR_VERBS_REGISTER_H

#include <linux/atomic.h>
#include <linux/types.h>

struct tavor_hmc;
struct tavor_ibdev;
struct tavor_verbs_ops;

/* What the verbs layer keeps across restarts. All zero before the first start. */
struct tavor_verbs_state {
	char name[64];
	char description[64];
	atomic64_t cq_overruns;
	atomic64_t stray_completions;
};

int tavor_verbs_init(void);
void tavor_verbs_cleanup(void);
struct tavor_ibdev *tavor_verbs_register(struct tavor_hmc *hmc, const struct tavor_verbs_ops *ops,
					 struct tavor_verbs_state *state);
void tavor_verbs_unregister(struct tavor_ibdev *ib);

#endif
