/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The rig on a mem-free card, and its queues as the card finds them from their contexts. */
#ifndef _TAVOR_KUNIT_ICM_QUEUES_H
#define _TAVOR_KUNIT_ICM_QUEUES_H

#include "../rig.h"
#include "mem_free.h"

struct ring {
	const struct tavor_buf *buf;
	u32 start;
	u32 entries;
	u32 stride;
	void *record;
};

struct queues {
	struct ib_qp *qp;
	struct ring sq;
	struct ring rq;
};

int queues_suite_init(struct kunit_suite *suite);
void queues_suite_exit(struct kunit_suite *suite);
void *record_named(struct kunit *test, const void *context, u32 offset);
struct queues ready_queues(struct kunit *test, enum ib_qp_type type, u32 depth, struct ib_srq *srq);

static inline u32 ring_address(const struct ring *ring, u32 number)
{
	return ring->start + number % ring->entries * ring->stride;
}

static inline void *ring_slot(const struct ring *ring, u32 number)
{
	return tavor_buf_at(ring->buf, ring_address(ring, number));
}

#define QUEUES_SUITE(suite_name, cases) {	\
	.name = suite_name,			\
	.suite_init = queues_suite_init,	\
	.suite_exit = queues_suite_exit,	\
	.init = rig_case_init,			\
	.exit = mem_free_expect_no_broken_rule,	\
	.test_cases = cases,			\
}

#endif
