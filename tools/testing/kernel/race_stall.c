// SPDX-License-Identifier: GPL-2.0
/*
 * Holds one CPU still in the middle of a verb, while the other runs on.
 *
 * A race's window is often a few instructions wide, with interrupts off, and two
 * CPUs would hardly ever meet in it. So hardware watchpoints wander over the
 * driver's part of each QP, CQ and SRQ, whose size the core knows. When the
 * driver touches a watched word, its CPU stalls just behind that instruction.
 */

#include <linux/hash.h>
#include <linux/hw_breakpoint.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#include "race.h"

#define WATCHPOINTS	4
#define MAX_WORDS	512
/* A stall ends after this many verbs of the other CPU, or this long: it may want our lock. */
#define STALL_VERBS	8
#define STALL_NS	(500 * NSEC_PER_USEC)
/* An instruction stalls the first so many times, and then ever more seldom. */
#define EAGER_STALLS	16
#define SITE_BITS	10

enum race_object_kind { RACE_QP, RACE_CQ, RACE_SRQ, RACE_OBJECT_KINDS };

struct race_layout {
	size_t core_size;
	u32 driver_words;
	/* The words that the driver was seen to touch. Most belong to lockdep or lie idle. */
	DECLARE_BITMAP(busy, MAX_WORDS);
};

struct race_watchpoint {
	struct race *race;
	struct perf_event *event;
	struct race_layout *layout;
	u32 word;
};

struct race_stalls {
	struct race_layout layouts[RACE_OBJECT_KINDS];
	struct race_watchpoint watchpoints[RACE_CPUS][WATCHPOINTS];
	atomic_t hits[BIT(SITE_BITS)];
	/* Two CPUs that waited for each other would gain nothing. */
	atomic_t stalling;
};

/* Spins, in any atomic context. Returns whether the other CPU ran verbs meanwhile. */
bool race_stall(struct race *race)
{
	const struct race_worker *other = &race->workers[(smp_processor_id() + 1) % RACE_CPUS];
	u32 verbs = READ_ONCE(other->verbs);
	u64 deadline = local_clock() + STALL_NS;

	while (READ_ONCE(other->verbs) - verbs < STALL_VERBS && local_clock() < deadline)
		cpu_relax();
	return READ_ONCE(other->verbs) != verbs;
}

/* Runs in the debug exception, which is as strict as an NMI. */
static void race_watchpoint_hit(struct perf_event *event, struct perf_sample_data *data,
				struct pt_regs *regs)
{
	struct race_watchpoint *watchpoint = event->overflow_handler_context;
	unsigned long site = instruction_pointer(regs);
	struct race *race = watchpoint->race;
	struct race_stalls *stalls = race->stalls;
	u32 hits;

	if (!within_module(site, race->device->ops.owner))
		return;

	set_bit(watchpoint->word, watchpoint->layout->busy);
	hits = atomic_inc_return(&stalls->hits[hash_long(site, SITE_BITS)]);
	if (hits % (1 + int_sqrt(hits / EAGER_STALLS)) || atomic_xchg(&stalls->stalling, 1))
		return;
	race_count(race, RACE_OVERLAPS, race_stall(race));
	atomic_set(&stalls->stalling, 0);
}

/* The object is never read, so it does no harm if it is being destroyed. */
static void *race_choose_object(struct race_worker *worker, enum race_object_kind *kind)
{
	struct race_link *link = &worker->race->links[race_random(worker, RACE_LINKS)];
	u32 choice = race_random(worker, RACE_SIDES + 1);
	struct ib_srq *srq = READ_ONCE(link->srq);

	if (choice == RACE_SIDES) {
		*kind = RACE_CQ;
		return worker->race->cqs[race_random(worker, RACE_CQS)].cq;
	}
	if (choice == RACE_RECV && srq) {
		*kind = RACE_SRQ;
		return srq;
	}
	*kind = RACE_QP;
	return READ_ONCE(link->qps[choice]);
}

static u32 race_choose_word(struct race_worker *worker, const struct race_layout *layout,
			    bool explore)
{
	u32 busy = bitmap_weight(layout->busy, MAX_WORDS);

	if (explore || !busy)
		return race_random(worker, layout->driver_words);
	return find_nth_bit(layout->busy, MAX_WORDS, race_random(worker, busy));
}

static struct perf_event_attr race_watching(const void *address)
{
	struct perf_event_attr attr;

	hw_breakpoint_init(&attr);
	attr.bp_addr = (unsigned long)address;
	attr.bp_len = sizeof(long);
	attr.bp_type = HW_BREAKPOINT_RW;
	return attr;
}

/* Moves one of this CPU's watchpoints. Half of the moves look for more busy words. */
void race_stalls_move(struct race_worker *worker)
{
	struct race_stalls *stalls = worker->race->stalls;
	bool explore = race_random(worker, 2);
	struct race_watchpoint *watchpoint;
	enum race_object_kind kind;
	struct perf_event_attr attr;
	void *object;
	int err;

	object = race_choose_object(worker, &kind);
	if (!object)
		return;

	watchpoint = stalls->watchpoints[worker->cpu];
	if (!explore)
		watchpoint += 1 + race_random(worker, WATCHPOINTS - 1);
	perf_event_disable(watchpoint->event);
	watchpoint->layout = &stalls->layouts[kind];
	watchpoint->word = race_choose_word(worker, watchpoint->layout, explore);
	attr = race_watching(object + watchpoint->layout->core_size +
			     watchpoint->word * sizeof(long));
	err = modify_user_hw_breakpoint(watchpoint->event, &attr);
	if (err)
		race_fail(worker->race, "moving a watchpoint gave %d", err);
}

static void race_measure(struct race_layout *layout, size_t core_size, size_t whole_size)
{
	layout->core_size = core_size;
	layout->driver_words = min_t(size_t, (whole_size - core_size) / sizeof(long), MAX_WORDS);
}

/* After a failure too, the caller must call race_stalls_destroy(). */
int race_stalls_create(struct race *race)
{
	const struct ib_device_ops *ops = &race->device->ops;
	struct perf_event_attr attr = race_watching(race);
	struct race_stalls *stalls;
	u32 cpu, i;

	stalls = kzalloc(sizeof(*stalls), GFP_KERNEL);
	if (!stalls)
		return -ENOMEM;
	race->stalls = stalls;
	race_measure(&stalls->layouts[RACE_QP], sizeof(struct ib_qp), ops->size_ib_qp);
	race_measure(&stalls->layouts[RACE_CQ], sizeof(struct ib_cq), ops->size_ib_cq);
	race_measure(&stalls->layouts[RACE_SRQ], sizeof(struct ib_srq), ops->size_ib_srq);

	attr.disabled = true;
	for (cpu = 0; cpu < RACE_CPUS; cpu++) {
		for (i = 0; i < WATCHPOINTS; i++) {
			struct race_watchpoint *watchpoint = &stalls->watchpoints[cpu][i];
			struct perf_event *event;

			event = perf_event_create_kernel_counter(&attr, cpu, NULL,
								 race_watchpoint_hit, watchpoint);
			if (IS_ERR(event))
				return PTR_ERR(event);
			watchpoint->race = race;
			watchpoint->event = event;
		}
	}
	return 0;
}

void race_stalls_destroy(struct race *race)
{
	u32 cpu, i;

	for (cpu = 0; race->stalls && cpu < RACE_CPUS; cpu++)
		for (i = 0; i < WATCHPOINTS; i++)
			unregister_hw_breakpoint(race->stalls->watchpoints[cpu][i].event);
	kfree(race->stalls);
}
