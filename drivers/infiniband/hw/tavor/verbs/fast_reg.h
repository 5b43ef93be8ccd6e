/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/**
 * DOC: Fast registration
 *
 * The cards have no work request that registers or invalidates a region. The host
 * can store to the MPT and MTT, but the card caches both until a SYNC_TPT command,
 * and post_send must not sleep. So the driver makes the stores, and a NOP takes the
 * request's place in the send queue, where the card orders, signals and flushes it.
 *
 * Syncs are numbered. An invalidation gives its region a ticket: the number of the
 * next sync to start. Until that sync has ended, the QP's gate holds back the NOP
 * and all that is posted after it, so a key is dead when its invalidation completes.
 * A new registration of the region waits for the same ticket, and so do its stores,
 * so an old key never reaches new pages. One worker for each card runs the syncs and
 * opens the gates. A sync serves all that was posted during the one before it.
 *
 * An invalidation starts when it is posted, and may thus overtake requests before
 * it, as InfiniBand allows unless it is fenced.
 */
#ifndef _TAVOR_VERBS_FAST_REG_H
#define _TAVOR_VERBS_FAST_REG_H

#include "hmc/fast_region.h"
#include "verbs/post.h"

#define TAVOR_MAX_FAST_PAGES	512

/* One card's fast regions and syncs */
struct tavor_fast_reg {
	struct tavor_hmc *hmc;
	struct workqueue_struct *wq;
	struct work_struct work;
	wait_queue_head_t synced;
	/* keeps gates from going away while the work opens them */
	struct mutex mutex;

	/* protects all below and the state of each region. It nests in a send queue's lock. */
	spinlock_t lock;
	u64 wanted;		/* the highest ticket that anything waits for */
	u64 started;
	u64 finished;
	/* regions whose stores wait, by the parity of their tickets: only two can be unfinished */
	struct list_head deferred[2];
	struct list_head closed_gates;
	struct xarray regions;	/* by tavor_fast_key_owner() */
};

struct tavor_fast_mr {
	struct tavor_mr mr;
	u32 max_pages;

	/* Set by map_mr_sg. The mapped bytes count from the start of the first page. */
	u64 *pages;
	u32 mapped_pages;
	u64 first_byte;
	u64 end_byte;
	bool just_mapped;	/* and not registered since */

	/* the last registration */
	u32 key;
	struct tavor_region_attr attr;
	bool live;		/* its stores are made, and not undone */
	struct list_head deferred_entry;	/* in tavor_fast_reg.deferred[] while they wait */
	const struct tavor_gate *gate;		/* that holds the request meanwhile */
	u64 ticket;
};

struct tavor_gate_slot {
	u64 ticket;		/* or 0 */
	/* what the link to this WQE will say */
	__be32 next;
	u16 size;
	u8 completion;		/* enum ib_wc_opcode, for a NOP */
};

/* Holds back requests of a kernel RC QP. The send queue's lock protects the slots. */
struct tavor_gate {
	struct tavor_qp *qp;
	struct tavor_fast_reg *fast;
	struct list_head closed_entry;
	struct tavor_gate_slot slots[];
};

static inline struct tavor_fast_mr *to_fast_mr(struct ib_mr *ibmr)
{
	return to_mr(ibmr)->is_fast ? container_of(ibmr, struct tavor_fast_mr, mr.ibmr) : NULL;
}

static inline struct tavor_gate_slot *tavor_gate_slot(struct tavor_gate *gate, u32 counter)
{
	return &gate->slots[counter & gate->qp->sq.mask];
}

/* fast_sync.c */
struct tavor_fast_reg *tavor_fast_reg_create(struct tavor_hmc *hmc);
void tavor_fast_reg_destroy(struct tavor_fast_reg *fast);
u64 tavor_sync_request(struct tavor_fast_reg *fast, u64 ticket);
bool tavor_sync_has_ended(struct tavor_fast_reg *fast, u64 ticket);
bool tavor_sync_holds_gate(struct tavor_gate *gate, u64 ticket);
void tavor_sync_cancel_stores(struct tavor_gate *gate);
void tavor_sync_forget_gate(struct tavor_gate *gate);

/* fast_mr.c */
struct ib_mr *tavor_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages);
void tavor_fast_mr_destroy(struct tavor_fast_mr *fmr);
int tavor_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset);
void tavor_fast_mr_store(struct tavor_fast_reg *fast, struct tavor_fast_mr *fmr);
int tavor_post_registration(struct tavor_gate *gate, const struct ib_reg_wr *wr, u64 *ticket);
int tavor_post_invalidation(struct tavor_gate *gate, u32 key, u64 *ticket);

/* gate.c */
int tavor_gate_create(struct tavor_qp *qp);
void tavor_gate_destroy(struct tavor_qp *qp);
int tavor_gate_post(struct tavor_gate *gate, const struct ib_send_wr **wr);
void tavor_gate_launch(struct tavor_gate *gate);

/* fast_proof.c */
void tavor_fast_reg_start(struct tavor_ibdev *ib);

#endif
