/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Writing completions and events as either family would, and polling them. */
#ifndef _TAVOR_KUNIT_COMPLETIONS_H
#define _TAVOR_KUNIT_COMPLETIONS_H

#include "rig.h"

/* The last word of a CQE */
#define SENT(opcode)		((u32)(opcode) << 24 | BIT(23))
#define RECEIVED(opcode)	((u32)(opcode) << 24)
#define SEND_ERROR		0xff000000
#define RECEIVE_ERROR		0xfe000000

/* Writes the next CQE, with @detail as its word 0x10 and a byte count of 0x12345. */
static inline void *produce(struct rig *rig, u32 qpn, u32 detail, u32 wqe, u32 last)
{
	const u32 words[] = { qpn, 0, 0, 0, detail, 0x12345, wqe | 1, last };
	u32 index = rig->produced++ & to_cq(rig->cq)->mask;
	void *cqe = tavor_buf_at(&to_cq(rig->cq)->memory.buf, index * 32);

	EXPECT_BITS(rig->test, cqe, 0x1c, 7, 7, 1);
	cpu_to_be32_array(cqe, words, ARRAY_SIZE(words));
	return cqe;
}

static inline const struct ib_wc *polled(struct rig *rig, u64 id, enum ib_wc_status status)
{
	static struct ib_wc wc;

	memset(&wc, 0xee, sizeof(wc));
	KUNIT_ASSERT_EQ(rig->test, ib_poll_cq(rig->cq, 1, &wc), 1);
	KUNIT_EXPECT_EQ(rig->test, wc.wr_id, id);
	KUNIT_EXPECT_EQ(rig->test, wc.status, status);
	return &wc;
}

static inline void expect_empty(struct rig *rig)
{
	struct ib_wc wc;

	KUNIT_EXPECT_EQ(rig->test, ib_poll_cq(rig->cq, 1, &wc), 0);
}

static inline void expect_stray(struct rig *rig, const char *what, u32 qpn, u32 wqe, u32 last)
{
	void *cqe = produce(rig, qpn, 0x05000003, wqe, last);

	expect_empty(rig);
	KUNIT_EXPECT_EQ_MSG(rig->test, atomic64_xchg(&rig->ib->state->stray_completions, 0), 1,
			    "%s", what);
	EXPECT_BITS(rig->test, cqe, 0x1c, 7, 7, 1);
}

static inline void raise(struct rig *rig, u32 vector, u8 type, u32 object)
{
	void *eqe = rig_write_event(tavor_first_eq(&rig->card->fw, vector), type, object);

	tavor_vector_drain(&rig->card->fw.vectors[vector]);
	EXPECT_BITS(rig->test, eqe, 0x1c, 7, 7, 1);
}

#endif
