/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Event queues and their interrupts. */
#ifndef _TAVOR_FW_EQ_H
#define _TAVOR_FW_EQ_H

#include "fw/buf.h"
#include "fw/events.h"
#include "fw/fw.h"

/* Events taken from an EQ in one pass. Their entries stay in use until its end. */
#define TAVOR_EQ_BUDGET		64
/* The entries of an EQ that cannot be counted on: those, and one that marks it as full */
#define TAVOR_EQ_SLACK		(TAVOR_EQ_BUDGET + 1)

/* Indexes of tavor_fw.vectors */
enum {
	TAVOR_VECTOR_ASYNC,
	TAVOR_VECTOR_COMMAND,
	TAVOR_VECTOR_COMPLETION,	/* the first of them */
	TAVOR_MIN_VECTORS
};

/* The events of QPs and SRQs, in sets that can each be moved to an EQ of their own */
enum tavor_event_set {
	TAVOR_EVENTS_FAILURE,
	TAVOR_EVENTS_PROGRESS,
	TAVOR_EVENTS_MIGRATION,
	TAVOR_NUM_EVENT_SETS
};

/* The EQs that one MSI-X vector serves. With INTx, all vectors share the line. */
struct tavor_vector {
	/* protects the next three fields and each EQ's ring; held around handlers */
	spinlock_t lock;
	struct list_head eqs;	/* oldest first */
	u64 eq_bits;		/* their numbers */
	u32 entries;		/* their sizes, added up */

	bool interrupted;
	struct tavor_fw *fw;
	/* goes on where an interrupt ran out of budget */
	struct work_struct backlog;
	struct work_struct drain;
	char name[48];
} ____cacheline_aligned_in_smp;

struct tavor_eq {
	struct list_head entry;
	struct tavor_vector *vector;
	struct tavor_fw *fw;
	struct tavor_buf ring;
	u32 cons_index;		/* free-running */
	u32 mask;
	u32 eqn;
	bool user_only;		/* it serves only CQs of processes, so the card can do without it */
	bool overflowed;
	bool closing;		/* its registers are left alone; under the vector's lock */
	u64 events;		/* the types that are mapped to it, on the async vector */
};

struct tavor_eq_params {
	const struct tavor_buf *ring;	/* registered at address 0 of a region */
	u32 entries;
	u32 key;
	u32 pdn;
	u32 eqn;
	bool user_only;
};

/* eq.c */
void tavor_vector_init(struct tavor_vector *vector, struct tavor_fw *fw);
bool tavor_vector_handle(struct tavor_vector *vector);
void tavor_vector_interrupt(struct tavor_vector *vector);
void tavor_vector_drain(struct tavor_vector *vector);
int tavor_eq_create(struct tavor_vector *vector, struct tavor_eq *eq,
		    const struct tavor_eq_params *params);
int tavor_eq_try_destroy(struct tavor_eq *eq);
void tavor_eq_destroy(struct tavor_eq *eq);

/* irq.c */
int tavor_vectors_alloc(struct tavor_fw *fw, u32 msix);
void tavor_vectors_free(struct tavor_fw *fw);
int tavor_events_start(struct tavor_fw *fw);
void tavor_events_stop(struct tavor_fw *fw);
int tavor_events_prove_eq(struct tavor_eq *eq);
int tavor_events_add_cq_error_eq(struct tavor_fw *fw);
int tavor_events_move(struct tavor_eq *eq, enum tavor_event_set set);

static inline struct tavor_vector *tavor_comp_vector(struct tavor_fw *fw, u32 comp_vector)
{
	return &fw->vectors[TAVOR_VECTOR_COMPLETION + comp_vector];
}

static inline u32 tavor_eq_comp_vector(const struct tavor_eq *eq)
{
	return eq->vector - tavor_comp_vector(eq->fw, 0);
}

/* The EQ that a vector has for as long as the card runs */
static inline struct tavor_eq *tavor_first_eq(struct tavor_fw *fw, u32 vector)
{
	return list_first_entry(&fw->vectors[vector].eqs, struct tavor_eq, entry);
}

/* The interrupt clear register, at @offset of BAR 0, has a bit for each of the chip's pins. */
static inline void tavor_clear_intx_pin(struct tavor_fw *fw, u32 offset)
{
	u32 pin = fw->caps.inta_pin;

	iowrite32be(BIT(pin % 32), fw->cr + offset + (pin < 32 ? sizeof(u32) : 0));
}

/* One more than the highest EQ number that can interrupt */
static inline u32 tavor_eq_number_limit(const struct tavor_fw *fw)
{
	u32 max = fw->caps.tables[TAVOR_TABLE_EQ].max;

	return fw->msix ? max : min_t(u32, max, TAVOR_ECR_EQS);
}

#endif
