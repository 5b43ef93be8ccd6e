/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A mem-free card on a host whose memory a case can fragment, exhaust and count. */
#ifndef _TAVOR_KUNIT_ICM_HOST_H
#define _TAVOR_KUNIT_ICM_HOST_H

#include "hmc/icm/icm.h"
#include "mem_free.h"

struct host {
	bool only_single_pages;
	long most_bytes;
	atomic_long_t bytes;	/* that the driver has now */
	/* requests that the page allocator would retry for ever, or kill a process for */
	u32 insistent_requests;
};

extern struct host host;

int host_case_init(struct kunit *test);
void host_case_exit(struct kunit *test);
int host_start(struct card *card, const struct tavor_request *request);
struct card *host_started_card(struct kunit *test);
void host_free_all(struct card *card);

/* Gives the idle chunks back now, and not within a second. */
static inline void host_reap(struct card *card)
{
	flush_delayed_work(&((struct tavor_icm_hmc *)card->hmc.priv)->reaper);
}

/* Each case gets a new card, in test->priv, and fails if memory is left or misused. */
#define HOST_SUITE(suite_name, cases) {		\
	.name = suite_name,			\
	.init = host_case_init,			\
	.exit = host_case_exit,			\
	.test_cases = cases,			\
}

#endif
