/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* All that the top layer sees of the verbs layer. */
#ifndef _TAVOR_VERBS_REGISTER_H
#define _TAVOR_VERBS_REGISTER_H

#include <linux/atomic.h>
#include <linux/types.h>

struct tavor_hmc;
struct tavor_ibdev;
struct tavor_verbs_ops;

enum tavor_fast_reg_state {
	TAVOR_FAST_REG_OFF,	/* not asked for, or its proof has stopped the card */
	TAVOR_FAST_REG_UNPROVED,
	TAVOR_FAST_REG_PROVED,
};

/* What the verbs layer keeps across restarts. Starts out zero, but for the first field. */
struct tavor_verbs_state {
	enum tavor_fast_reg_state fast_reg;
	char name[64];
	char description[64];
	atomic64_t cq_overruns;
	atomic64_t stray_completions;
};

#define TAVOR_FAST_TRIALS	5

/* What fast registration does on this card */
struct tavor_fast_report {
	u64 syncs;		/* since the card's start */
	u32 sync_ns;		/* the mean time of one */
	struct {
		const char *name;
		const char *verdict;	/* "passed", or what happened */
	} trials[TAVOR_FAST_TRIALS];
};

int tavor_verbs_init(void);
void tavor_verbs_cleanup(void);
struct tavor_ibdev *tavor_verbs_register(struct tavor_hmc *hmc, const struct tavor_verbs_ops *ops,
					 struct tavor_verbs_state *state);
void tavor_verbs_unregister(struct tavor_ibdev *ib);
int tavor_verbs_try_fast_reg(struct tavor_ibdev *ib, struct tavor_fast_report *report);

#endif
