/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* This family's doorbell records, and the two doorbells that go with them. */
#ifndef _TAVOR_FW_ICM_DOORBELL_H
#define _TAVOR_FW_ICM_DOORBELL_H

#include <linux/bitfield.h>
#include <linux/tavor/wqe.h>

#include "fw/icm/icm.h"
#include "fw/uar.h"

static inline u32 tavor_icm_record_label(u32 queue, enum tavor_record_type type)
{
	return FIELD_PREP(TAVOR_RECORD_QUEUE, queue) | FIELD_PREP(TAVOR_RECORD_TYPE, type);
}

/* The card may read a record at any time, and must not see a new label with an old counter. */
static inline void tavor_icm_record_write(__be32 *record, u32 counter, u32 label)
{
	if (IS_ENABLED(CONFIG_64BIT)) {
		WRITE_ONCE(*(__be64 *)record, cpu_to_be64((u64)counter << 32 | label));
	} else {
		WRITE_ONCE(record[0], cpu_to_be32(counter));
		dma_wmb();
		WRITE_ONCE(record[1], cpu_to_be32(label));
	}
}

static inline void tavor_icm_record_advance(__be32 *record, u32 counter)
{
	/* The card may use the queue's entries as soon as it reads the counter. */
	dma_wmb();
	WRITE_ONCE(record[0], cpu_to_be32(counter));
}

/* Announces @count WQEs, which follow @before earlier ones. @link leads to the first. */
static inline void tavor_icm_send_doorbell(struct tavor_fw *fw, __be32 *record, u32 qpn, u32 before,
					   u32 count, const struct tavor_wqe_head *link)
{
	u32 size = be32_to_cpu(link->next_size);

	tavor_icm_record_advance(record, (before + count) & TAVOR_RECORD_WQES);
	tavor_ring_doorbell(fw, TAVOR_ICM_DB_SEND,
			    FIELD_PREP(TAVOR_ICM_DB_COUNT, count) |
			    FIELD_PREP(TAVOR_ICM_DB_COUNTER, before) |
			    FIELD_PREP(TAVOR_ICM_DB_FENCE, FIELD_GET(TAVOR_LINK_FENCE, size)) |
			    be32_get_bits(link->next, TAVOR_ICM_DB_OPCODE),
			    FIELD_PREP(TAVOR_ICM_DB_QUEUE, qpn) | (size & TAVOR_WQE_UNITS));
}

static inline void tavor_icm_arm_doorbell(struct tavor_fw *fw, __be32 *record, u32 cqn,
					  u32 sequence, enum tavor_icm_arm command, u32 consumed)
{
	tavor_icm_record_write(record, consumed,
			       tavor_icm_record_label(cqn, TAVOR_RECORD_TYPE_CQ_ARM) |
			       FIELD_PREP(TAVOR_RECORD_SEQUENCE, sequence) | command);
	tavor_ring_doorbell(fw, TAVOR_ICM_DB_CQ,
			    FIELD_PREP(TAVOR_ICM_DB_SEQUENCE, sequence) |
			    FIELD_PREP(TAVOR_ICM_DB_COMMAND, command) | cqn, consumed);
}

#endif
