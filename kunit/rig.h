/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An RDMA device on a card made of RAM, so that cases can use the core's verbs. */
#ifndef _TAVOR_KUNIT_RIG_H
#define _TAVOR_KUNIT_RIG_H

#include "card.h"
#include "verbs/ddr/ddr.h"

#define RIG_CQ_ENTRIES	16

/* One case's view, in test->priv. What a rig_*() call makes goes when the case ends. */
struct rig {
	struct kunit *test;
	struct card *card;
	struct tavor_ibdev *ib;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp_attr attr;
	struct ib_qp_init_attr init;
	/* entries that the case has written to the CQ, and calls of its handler */
	u32 produced;
	u32 notified;
};

int rig_suite_init(struct kunit_suite *suite);
void rig_suite_exit(struct kunit_suite *suite);
int rig_case_init(struct kunit *test);

struct ib_qp *rig_qp(struct rig *rig, enum ib_qp_type type, u32 depth, struct ib_srq *srq);
struct ib_qp *rig_ready_qp(struct rig *rig, enum ib_qp_type type, u32 depth, struct ib_srq *srq);
void rig_step(struct rig *rig, struct ib_qp *qp, enum ib_qp_state state, int more);
struct ib_srq *rig_srq(struct rig *rig, u32 depth, u32 sges);
struct ib_ah *rig_ah(struct rig *rig, struct ib_pd *pd, struct rdma_ah_attr *attr);
struct rdma_ah_attr rig_address(u32 port, bool global);
void *rig_write_event(struct tavor_eq *eq, u8 type, u32 object);

static inline void *rig_doorbell(struct rig *rig, u32 offset)
{
	return rig->card->doorbells + offset;
}

/* The WQE that a doorbell's or a link's first word names */
static inline void *rig_wqe(struct ib_qp *qp, const void *link)
{
	return tavor_buf_at(&to_qp(qp)->memory.buf, word_at(link, 0) & ~0x3f);
}

#define RIG_SUITE(suite_name, cases) {		\
	.name = suite_name,			\
	.suite_init = rig_suite_init,		\
	.suite_exit = rig_suite_exit,		\
	.init = rig_case_init,			\
	.test_cases = cases,			\
}

#endif
