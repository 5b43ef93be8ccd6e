/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel consumer that races verbs on two CPUs. It uses only the RDMA core's
 * API, and so runs on any driver. The card's two ports must reach each other.
 *
 * Two links, each an RC connection from port 1 to port 2, share two CQs. The
 * second link receives through an SRQ. A worker on each CPU posts to all queues
 * and polls both CQs, and takes no lock of its own. Each link carries its
 * messages in rounds, which an error, a reset or a destroy may cut short.
 *
 * In debugfs, verbs_race/option/ says what takes part, and verbs_race/goal/ how
 * far each counter must get. Reading verbs_race/run races until all goals are
 * met, and gives the counters. The other side is tools/testing/race/.
 */
#ifndef _RACE_H
#define _RACE_H

#include <linux/prandom.h>
#include <rdma/ib_verbs.h>

#define RACE_CPUS	2
#define RACE_LINKS	2
#define RACE_CQS	2
/* So small that a queue is full most of the time */
#define RACE_DEPTH	4
/* The requests that one CPU posts to one queue in a round */
#define RACE_QUOTA	64
#define RACE_MAX_BYTES	64
#define RACE_SGES	2
#define RACE_POLL_BATCH	4
/* A driver may double a depth, and a poll frees queue slots before it frees CQ entries. */
#define RACE_MIN_CQE	(RACE_LINKS * 2 * RACE_DEPTH + RACE_POLL_BATCH)
/* Only a run that has already gone wrong waits this long. */
#define RACE_PATIENCE	(30 * HZ)

enum race_side { RACE_SEND, RACE_RECV, RACE_SIDES };

enum race_option {
	RACE_USE_EVENTS,	/* poll a CQ only after its completion event */
	RACE_USE_RESIZE,
	RACE_USE_REGIONS,	/* registrations and invalidations come between the sends */
	RACE_USE_ERROR,		/* these three cut rounds short, in turn */
	RACE_USE_RESET,
	RACE_USE_DESTROY,
	RACE_CARD_FAILS,	/* work may be flushed, and slow verbs may fail, at any time */
	RACE_OPTIONS
};

enum race_counter {
	/* Each CPU must meet the goal. */
	RACE_SENDS,
	RACE_RECEIVES,
	RACE_SRQ_RECEIVES,
	RACE_REFUSALS,		/* posts that met a full queue */
	RACE_COMPLETIONS,
	RACE_FLUSHES,
	RACE_REGISTRATIONS,	/* completions of those, and of invalidations */
	RACE_OVERLAPS,		/* stalls in the driver during which the other CPU ran verbs */

	/* The CPUs meet the goal together. */
	RACE_FIRST_SUMMED,
	RACE_DELIVERIES = RACE_FIRST_SUMMED,
	RACE_WRAPS,		/* times that a queue took RACE_DEPTH requests */
	RACE_ARMS,
	RACE_EVENTS,
	RACE_RESIZES,		/* only those during which completions were polled */
	RACE_ERRORS,
	RACE_RESETS,
	RACE_DESTROYS,
	RACE_DISCARDS,		/* signalled sends that a reset or a destroy took away */
	RACE_FATAL_EVENTS,
	RACE_COUNTERS
};

/* When a completion was polled, by race.clock. Polls that overlap have no order. */
struct race_moment {
	u32 poll_began;
	u32 poll_ended;
	u32 position;
};

struct race_request {
	atomic_t completions;
	enum ib_wc_status status;
	struct race_moment completed;
	/* For a send: the receive completion that brought its message */
	atomic_t deliveries;
	struct race_moment delivered;
};

struct race_queue {
	/* Only to compare with: a poll may outlast the QP. */
	struct ib_qp *qp;
	/* Each CPU writes its own. */
	u32 posted[RACE_CPUS];
	/* of signalled requests */
	atomic_t completions;
	bool flushed;
	struct race_request requests[RACE_CPUS][RACE_QUOTA];
};

struct race_buffers {
	u8 bytes[RACE_SIDES][RACE_CPUS][RACE_QUOTA][RACE_MAX_BYTES];
};

/* Workers use a link under rcu_read_lock(). Only its own work item changes it. */
struct race_link {
	struct race *race;
	u32 index;
	struct work_struct work;
	struct race_buffers *buffers;
	dma_addr_t dma;

	struct ib_qp *qps[RACE_SIDES];
	struct ib_srq *srq;
	bool connected;

	u32 round;
	/* How much of its quota each CPU may have posted. At 0, workers leave the QPs alone. */
	u32 allowance;
	/* Set before the QPs leave RTS */
	bool may_flush;
	bool may_refuse;
	struct race_queue queues[RACE_SIDES];
};

struct race_cq {
	struct race *race;
	struct ib_cq *cq;
	/* With RACE_USE_EVENTS, the worker that clears this polls. */
	atomic_t due;
	atomic_t running_handlers;
};

struct race_worker {
	struct race *race;
	u32 cpu;
	struct task_struct *task;
	struct rnd_state random;
	struct ib_mr *mr;
	/* posts and polls that have returned */
	u32 verbs;
};

struct race {
	struct ib_device *device;
	struct ib_event_handler event_handler;
	struct ib_pd *pd;
	u32 lids[RACE_SIDES];
	struct race_cq cqs[RACE_CQS];
	struct race_link links[RACE_LINKS];
	struct race_worker workers[RACE_CPUS];
	struct work_struct resize_work;
	struct race_stalls *stalls;

	bool options[RACE_OPTIONS];
	u32 goals[RACE_COUNTERS];
	atomic_t counters[RACE_COUNTERS][RACE_CPUS];
	/* Ticks before and after each poll */
	atomic_t clock;

	atomic_t running_links;
	wait_queue_head_t wait;
	/* Whoever sets this writes the failure. */
	atomic_t failed;
	char failure[200];
};

static inline void race_count(struct race *race, enum race_counter counter, u32 amount)
{
	atomic_add(amount, &race->counters[counter][raw_smp_processor_id() % RACE_CPUS]);
}

static inline bool race_failed(struct race *race)
{
	return atomic_read(&race->failed);
}

static inline u32 race_random(struct race_worker *worker, u32 bound)
{
	return reciprocal_scale(prandom_u32_state(&worker->random), bound);
}

/* One send in four is not. Never two in a row, or they could fill a queue for good. */
static inline bool race_is_signalled(enum race_side side, u32 number)
{
	return side == RACE_RECV || number % 4 != 1;
}

static inline u32 race_signalled_in_round(enum race_side side)
{
	return RACE_CPUS * (side == RACE_RECV ? RACE_QUOTA : RACE_QUOTA / 4 * 3);
}

/* A card with one port has it cabled to itself. */
static inline u32 race_port(const struct race *race, u32 side)
{
	return min(1 + side, race->device->phys_port_cnt);
}

/* race_main.c */
__printf(2, 3) void race_fail(struct race *race, const char *format, ...);
bool race_verb_ok(struct race *race, const char *verb, int err);
u32 race_total(struct race *race, enum race_counter counter);
bool race_is_over(struct race *race);

/* race_link.c */
void race_link_work(struct work_struct *work);

/* race_traffic.c */
int race_worker_thread(void *data);
void race_completion_handler(struct ib_cq *cq, void *context);
void race_resize_work(struct work_struct *work);

/* race_ledger.c */
u64 race_wr_id(const struct race_link *link, enum race_side side, u32 cpu, u32 number);
u32 race_message_length(u32 id);
void race_record(struct race *race, const struct ib_wc *wc, const struct race_moment *moment);
void race_audit(struct race_link *link, bool drained);

/* race_regions.c */
int race_create_region(struct race *race, u32 cpu);
bool race_post_region(struct race_worker *worker, struct race_link *link);
bool race_record_region(struct race *race, const struct ib_wc *wc);

/* race_stall.c */
bool race_stall(struct race *race);
int race_stalls_create(struct race *race);
void race_stalls_destroy(struct race *race);
void race_stalls_move(struct race_worker *worker);

#endif
