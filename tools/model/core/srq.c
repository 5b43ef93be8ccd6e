/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The limit and the error state of shared receive queues. */
#include "qemu/osdep.h"
#include "qp.h"

void tavor_srq_check_limit(TavorSRQ *srq, uint32_t wqes_left)
{
    if (wqes_left < srq->limit) {
        srq->limit = 0;
        tavor_event_raise(srq->object.card, EVENT_SRQ_LIMIT,
                          srq->object.number);
    }
}

void tavor_srq_fail(TavorSRQ *srq)
{
    srq->failed = true;
    tavor_event_raise(srq->object.card, EVENT_SRQ_FATAL, srq->object.number);
}

TavorStatus tavor_arm_srq(Tavor *t, TavorCommand *cmd)
{
    TavorStatus status;
    TavorSRQ *srq = tavor_object_require(t, cmd, TABLE_SRQ, cmd->modifier,
                                         &status);

    if (srq) {
        srq->limit = cmd->input;
    }
    return status;
}
