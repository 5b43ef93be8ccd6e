/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What posting sends and receives have in common: gather and scatter lists, and refusals. */
#ifndef _TAVOR_VERBS_POST_H
#define _TAVOR_VERBS_POST_H

#include "verbs/queue.h"

#define TAVOR_UNITS_OF(segment)	(sizeof(struct tavor_wqe_##segment) / TAVOR_WQE_UNIT)

/*
 * Why a work request cannot be posted. Code that builds WQEs returns one of these
 * in place of a size, and tavor_refuse_wr() makes a message and an errno of it
 * out of line.
 */
enum tavor_wr_error {
	TAVOR_WR_QUEUE_FULL		= -1,
	TAVOR_WR_WRONG_STATE		= -2,
	TAVOR_WR_BAD_OPCODE		= -3,
	TAVOR_WR_TOO_MANY_SGES		= -4,
	TAVOR_WR_TOO_LONG		= -5,
	TAVOR_WR_BAD_INLINE		= -6,
	TAVOR_WR_BAD_ATOMIC		= -7,
	TAVOR_WR_BAD_PKEY_INDEX		= -8,
	TAVOR_WR_EMPTY_INVALIDATE	= -9,
	TAVOR_WR_BAD_REGION		= -10,
	TAVOR_WR_BAD_KEY		= -11,
	TAVOR_WR_BAD_RANGE		= -12,
	TAVOR_WR_BAD_ACCESS		= -13,
	TAVOR_WR_BAD_FENCE		= -14,
	TAVOR_WR_CARD_STOPPED		= -15,
};

/* post.c */
int __cold tavor_refuse_wr(struct ib_device *ibdev, const char *queue, u32 number, u64 wr_id,
			   enum tavor_wr_error error);
int tavor_put_inline_or_fenced(const struct tavor_qp *qp, void *list, const struct ib_send_wr *wr);
int __cold tavor_build_send_with_invalidate(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
					    const struct ib_send_wr *wr);
int __cold tavor_post_send_rest(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head,
				const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr,
				int error);
int tavor_build_datagram_marker(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
				const struct ib_send_wr *wr, struct tavor_path *av);

/* mlx.c */
int tavor_build_mlx(struct tavor_qp *qp, struct tavor_wqe_head *wqe, const struct ib_send_wr *wr);

static inline int tavor_wr_fence(const struct ib_send_wr *wr)
{
	return wr->send_flags & IB_SEND_FENCE ? TAVOR_LINK_FENCE : 0;
}

/* For a queue that has no room */
static inline enum tavor_wr_error tavor_wq_error(const struct tavor_wq *wq)
{
	return wq->open ? TAVOR_WR_QUEUE_FULL : TAVOR_WR_WRONG_STATE;
}

static __always_inline void tavor_put_sge(struct tavor_wqe_data *data, const struct ib_sge *sge,
					  u32 length)
{
	data->length = cpu_to_be32(length);
	data->key = cpu_to_be32(sge->lkey);
	data->address = cpu_to_be64(sge->addr);
}

/*
 * Writes data pointers from @data on. Returns how many, which is also their size
 * in units, or a tavor_wr_error. Every WQE has room for one, so the common case
 * does not even load @max_sge.
 */
static __always_inline int tavor_put_sges(struct tavor_wqe_data *data, const struct ib_sge *sge,
					  u32 count, const u32 *max_sge)
{
	struct tavor_wqe_data *next = data;

	if (likely(count == 1 && (s32)sge->length > 0)) {
		tavor_put_sge(data, sge, sge->length);
		return 1;
	}

	if (unlikely(count > *max_sge))
		return TAVOR_WR_TOO_MANY_SGES;
	for (; count; count--, sge++) {
		/* To the card a length of 0 means 2 GiB, so empty entries are left out. */
		if (likely((s32)sge->length > 0))
			tavor_put_sge(next++, sge, sge->length);
		else if (sge->length == TAVOR_MAX_MESSAGE)
			tavor_put_sge(next++, sge, 0);
		else if (sge->length)
			return TAVOR_WR_TOO_LONG;
	}
	/* The cast lets the compiler drop its callers' tests for an error. */
	return (u16)(next - data);
}

static inline u32 tavor_inline_size(u32 bytes)
{
	return ALIGN(sizeof(struct tavor_wqe_inline) + bytes, TAVOR_WQE_UNIT);
}

#endif
