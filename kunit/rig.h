/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An RDMA device on a card made of RAM, so that cases can use the core's verbs. */
#ifndef _TAVOR_KUNIT_RIG_H
#define _TAVOR_KUNIT_RIG_H

#include "card.h"
#include "verbs/ddr/ddr.h"

#define RIG_CQ_ENTRIES	16
/* The destination of a global rig_address() */
#define GID_WORDS	SEVERAL(0xfec00102, 0x03040506, 0x0708090a, 0x0b0c0d0e)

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

int rig_suite_start(struct kunit_suite *suite, struct card *card,
		    const struct tavor_verbs_ops *ops);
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

/* The context of the last such transition, which has to name the QP and ask for @optional */
static inline const void *context_of(struct rig *rig, struct ib_qp *qp, u32 opcode, u32 optional)
{
	const struct card_command *command = card_saw(rig->test, rig->card, opcode);

	KUNIT_EXPECT_EQ(rig->test, command_modifier(command), qp->qp_num);
	KUNIT_EXPECT_EQ(rig->test, word_at(command->box, 0x00) & optional, optional);
	return (const void *)command->box + 0x08;
}

static inline void modify(struct rig *rig, struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	rig->attr.qp_state = state;
	KUNIT_ASSERT_EQ(rig->test, ib_modify_qp(qp, &rig->attr, IB_QP_STATE | mask), 0);
}

#define RIG_SUITE(suite_name, cases) {		\
	.name = suite_name,			\
	.suite_init = rig_suite_init,		\
	.suite_exit = rig_suite_exit,		\
	.init = rig_case_init,			\
	.test_cases = cases,			\
}

#endif
