/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Doorbell records: words of host memory from which some cards read a queue's progress. */
#ifndef _TAVOR_VERBS_RECORD_H
#define _TAVOR_VERBS_RECORD_H

#include "verbs/device.h"

enum tavor_record_kind {
	TAVOR_RECORD_CQ_CONSUMER,
	TAVOR_RECORD_CQ_ARM,
	TAVOR_RECORD_SEND,
	TAVOR_RECORD_RECV,
	TAVOR_RECORD_SRQ,
};

struct tavor_record {
	enum tavor_record_kind kind;
	u32 index;		/* in the context of the queue's UAR. A process chooses its own. */
	u64 user_page;		/* the page in which a process keeps it */
	__be32 *words;		/* of a kernel queue's record, or NULL */
};

/*
 * For a kernel queue that is destroyed, and any queue that could not be created.
 * A process keeps the pages of its other records until it closes its context.
 */
static inline void tavor_records_put(struct tavor_ibdev *ib, struct tavor_ucontext *context,
				     struct tavor_record *records, int count)
{
	while (ib->ops->record_put && count--)
		ib->ops->record_put(ib, context, &records[count]);
}

/* @context is NULL for a kernel queue. @queue is the QP, CQ or SRQ number. */
static inline int tavor_records_get(struct tavor_ibdev *ib, struct tavor_ucontext *context,
				    struct tavor_record *records, int count, u32 queue)
{
	int i, err;

	for (i = 0; ib->ops->record_get && i < count; i++) {
		err = ib->ops->record_get(ib, context, &records[i], queue);
		if (err) {
			tavor_records_put(ib, context, records, i);
			return err;
		}
	}
	return 0;
}

#endif
