// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The rig on a mem-free card, and its queues as the card finds them from their contexts. */

#include "queues.h"
#include "verbs/icm/ops.h"

int queues_suite_init(struct kunit_suite *suite)
{
	struct card *card = mem_free_create();
	int err;

	if (!card)
		return -ENOMEM;
	err = card->fw.ops->start(&card->fw);
	if (!err)
		return rig_suite_start(suite, card, &tavor_icm_verbs_ops);
	card_destroy(card);
	return err;
}

void queues_suite_exit(struct kunit_suite *suite)
{
	rig_suite_exit(suite);
	mem_free_forget();
}

/* The doorbell record whose index is at @offset of a context. If it is unmapped, the case ends. */
void *record_named(struct kunit *test, const void *context, u32 offset)
{
	void *record = mem_free_record(word_at(context, offset));

	KUNIT_ASSERT_LT(test, word_at(context, offset), 32768);
	KUNIT_ASSERT_NOT_NULL(test, record);
	return record;
}

/* @shape has the log2 of the entries in bits 6:3, and that of the stride / 16 below. */
static struct ring find_ring(struct kunit *test, struct ib_qp *qp, const void *context, u32 offset,
			     u32 shape)
{
	return (struct ring) {
		.buf = &to_qp(qp)->memory.buf,
		.start = word_at(context, offset),
		.entries = BIT(shape >> 3 & 0xf),
		.stride = 16 << (shape & 7),
		.record = record_named(test, context, offset + 4),
	};
}

struct queues ready_queues(struct kunit *test, enum ib_qp_type type, u32 depth, struct ib_srq *srq)
{
	struct ib_qp *qp = rig_ready_qp(test->priv, type, depth, srq);
	const void *context = context_of(test->priv, qp, OP_RST2INIT, 0);

	return (struct queues) {
		.qp = qp,
		.sq = find_ring(test, qp, context, 0x80, word_at(context, 0x08) >> 8),
		.rq = find_ring(test, qp, context, 0xa0, word_at(context, 0x08) >> 16),
	};
}
