/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Event queues and their interrupts. */
#ifndef _TAVOR_FW_EQ_H
#define _TAVOR_FW_EQ_H

#include "fw/buf.h"
#include "fw/events.h"
#include "fw/fw.h"

/* Indexes of tavor_fw.eqs, and MSI-X vectors */
enum {
	TAVOR_EQ_ASYNC,
	TAVOR_EQ_COMMAND,
	TAVOR_EQ_COMPLETION,	/* the first of them */
	TAVOR_MIN_EQS
};

struct tavor_eq {
	/* protects the ring and cons_index; held around handlers */
	spinlock_t lock;
	struct tavor_buf ring;
	u32 cons_index;		/* free-running */
	u32 mask;
	u32 eqn;
	bool interrupted;
	struct tavor_fw *fw;
	/* goes on where an interrupt ran out of budget */
	struct work_struct backlog;
	struct work_struct drain;
	char name[48];
} ____cacheline_aligned_in_smp;

/* Memory for an EQ, registered at address 0 of a region */
struct tavor_eq_memory {
	const struct tavor_buf *ring;
	u32 entries;
	u32 key;
	u32 pdn;
};

/* eq.c */
u32 tavor_eq_entries(u32 vector, u32 max_cqs);
int tavor_eq_create(struct tavor_fw *fw, u32 vector, const struct tavor_eq_memory *memory);
void tavor_eq_destroy(struct tavor_eq *eq);
void tavor_eq_interrupt(struct tavor_eq *eq);
void tavor_eq_drain(struct tavor_eq *eq);

/* irq.c */
int tavor_vectors_alloc(struct tavor_fw *fw, u32 msix);
void tavor_vectors_free(struct tavor_fw *fw);
int tavor_events_start(struct tavor_fw *fw, u32 *working);
void tavor_events_stop(struct tavor_fw *fw);

static inline struct tavor_eq *tavor_comp_eq(struct tavor_fw *fw, u32 comp_vector)
{
	return &fw->eqs[TAVOR_EQ_COMPLETION + comp_vector];
}

#endif
