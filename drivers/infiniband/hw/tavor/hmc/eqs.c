// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Room for events
 *
 * An EQ that overflows stops the card, and any process can make all its objects
 * raise their events at once. So each QP, SRQ and CQ reserves entries when it is
 * created. EQs for full tables would take up to 4 MiB each and cannot be resized,
 * so the first ones are small, and larger ones are added when they are needed. They
 * are given back a few seconds after the objects have gone.
 *
 * A CQ names its EQs for life. When a vector's EQs are spoken for, it gets another
 * for new CQs. If there are too few EQ numbers for that, those go to another vector.
 * CQ errors have one EQ that holds them all, since in every shipped driver each CQ
 * names the one to which that event is mapped.
 *
 * A CQ has one completion event pending at most, unless a process on a mem-free card
 * forges the sequence numbers in its doorbells, which the kernel never sees. So on
 * those cards the CQs of processes have EQs of their own, which may overflow.
 *
 * The events of QPs and SRQs go where their type is mapped. The types form three
 * sets, each with a share of the async EQ. A set that outgrows it moves to an EQ of
 * its own, and from there to one that holds a full table's events. It moves back
 * when half its share would do. A QP has at most two events in each set, so with the
 * default tables no EQ is larger than ib_mthca's largest. Events in different EQs can
 * overtake each other.
 *
 * No shipped driver moves an event, so the start proves that this works. If it does
 * not, each vector has one large EQ, and an object that finds no room is refused.
 */

#include <linux/log2.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "hmc/eqs.h"
#include "hmc/region.h"

/* The async EQ's entries for each event set, if sets can move out and if they cannot */
#define SET_SHARE		2048
#define FIXED_SET_SHARE		21504
/* Its entries for the events of ports and of the device */
#define DEVICE_SHARE		1000

/* The first EQ that a set has to itself. Every connected QP has two events of migration. */
#define SET_ENTRIES		16384
#define MIGRATION_ENTRIES	32768

/* The most that a QP can have in one set. An SRQ has one. */
#define QP_EVENTS		2
/* Each modification in progress can let one object raise its events a second time. */
#define MAX_MODIFYING		32
#define MODIFYING_EVENTS	(QP_EVENTS * MAX_MODIFYING)

/* A completion vector's first EQ, the log of the growth to its next, and how many it may have */
#define COMPLETION_ENTRIES	2048
#define COMPLETION_LOG_GROWTH	3
#define COMPLETION_EQS		3U
/* The fewest that let a vector start small and still hold every CQ */
#define GROWING_EQS		2U

/* The async vector's further EQs: one for CQ errors, and two for each set */
#define MORE_ASYNC_EQS		(1 + 2 * TAVOR_NUM_EVENT_SETS)

/* Keeps moves of events rare, whatever processes do */
#define SHRINK_DELAY		(5 * HZ)

struct tavor_hmc_eq {
	struct tavor_eq eq;
	struct tavor_queue_memory memory;
	u32 cqs;		/* each of which can have one completion event pending */
	bool permanent;		/* it stays when its last CQ has gone, unless it has overflowed */
};

#define to_hmc_eq(ptr)	container_of(ptr, struct tavor_hmc_eq, eq)

static u32 tavor_eq_entries_for(u32 events)
{
	return roundup_pow_of_two(events + TAVOR_EQ_SLACK);
}

static bool tavor_eq_holds(const struct tavor_eq *eq, u32 events)
{
	return events + TAVOR_EQ_SLACK <= eq->mask + 1;
}

static struct tavor_eq *tavor_eq_alloc(struct tavor_hmc *hmc, struct tavor_vector *vector,
				       u32 entries, bool user_only)
{
	struct tavor_eq_params params = {
		.entries = entries,
		.pdn = hmc->pdn,
		.user_only = user_only,
	};
	struct tavor_hmc_eq *new;
	unsigned int noio;
	int err;

	params.eqn = find_next_zero_bit(hmc->eqs.numbers, tavor_eq_number_limit(hmc->fw),
					tavor_hmc_table(hmc, TAVOR_TABLE_EQ)->reserved);
	if (WARN_ON(params.eqn == tavor_eq_number_limit(hmc->fw)))
		return ERR_PTR(-ENOSPC);

	/* Reclaim must not wait for storage that needs the pool's lock to reconnect. */
	noio = memalloc_noio_save();
	new = kzalloc(sizeof(*new), TAVOR_GFP_MAY_FAIL);
	err = new ? tavor_queue_memory_alloc(hmc, &new->memory, entries * TAVOR_RING_ENTRY_SIZE,
					     params.pdn, TAVOR_MPT_LOCAL_WRITE) : -ENOMEM;
	memalloc_noio_restore(noio);
	if (err)
		goto err_free;
	params.ring = &new->memory.buf;
	params.key = new->memory.region.key;
	err = tavor_eq_create(vector, &new->eq, &params);
	if (err)
		goto err_memory;

	set_bit(params.eqn, hmc->eqs.numbers);
	return &new->eq;

err_memory:
	tavor_queue_memory_free(hmc, &new->memory);
err_free:
	kfree(new);
	return ERR_PTR(err);
}

/* For an EQ that has been destroyed */
static void tavor_eq_free(struct tavor_hmc *hmc, struct tavor_eq *eq)
{
	clear_bit(eq->eqn, hmc->eqs.numbers);
	tavor_queue_memory_free(hmc, &to_hmc_eq(eq)->memory);
	kfree(to_hmc_eq(eq));
}

static bool tavor_eq_try_free(struct tavor_hmc *hmc, struct tavor_eq *eq)
{
	if (tavor_eq_try_destroy(eq))
		return false;
	tavor_eq_free(hmc, eq);
	return true;
}

static void tavor_eqs_shrink_later(struct tavor_hmc *hmc)
{
	queue_delayed_work(system_long_wq, &hmc->eqs.shrink, SHRINK_DELAY);
}

static u32 tavor_max_objects(const struct tavor_hmc *hmc, enum tavor_table_id id)
{
	const struct tavor_table *table = tavor_hmc_table(hmc, id);

	return table->count - table->reserved;
}

static u32 tavor_max_cqs(const struct tavor_hmc *hmc)
{
	return tavor_max_objects(hmc, TAVOR_TABLE_CQ);
}

/* The size of a completion vector's EQ, given how many it has. Its last one holds every CQ. */
static u32 tavor_completion_entries(struct tavor_hmc *hmc, u32 existing)
{
	u32 all = tavor_eq_entries_for(tavor_max_cqs(hmc));

	if (!hmc->eqs.grows || existing + 1 == max(hmc->eqs.per_comp_vector, GROWING_EQS))
		return all;
	/* Two kinds of EQ take no more memory at the start than one. */
	if (!existing && hmc->fw->has_user_eqs)
		return min_t(u32, all, COMPLETION_ENTRIES / 2);
	return min_t(u32, all, COMPLETION_ENTRIES << existing * COMPLETION_LOG_GROWTH);
}

/* Returns NULL if the vector has no room, and may have no further EQ. */
static struct tavor_eq *tavor_eq_for_new_cq(struct tavor_hmc *hmc, u32 comp_vector, bool user_only)
{
	u32 existing = 0, most = max(hmc->eqs.per_comp_vector, comp_vector ? 0 : GROWING_EQS);
	struct tavor_vector *vector = tavor_comp_vector(hmc->fw, comp_vector);
	struct tavor_eq *eq;

	list_for_each_entry(eq, &vector->eqs, entry) {
		if (eq->user_only != user_only)
			continue;
		if (tavor_eq_holds(eq, to_hmc_eq(eq)->cqs + 1) && !READ_ONCE(eq->overflowed))
			return eq;
		existing++;
	}
	if (existing == most)
		return NULL;
	return tavor_eq_alloc(hmc, vector, tavor_completion_entries(hmc, existing), user_only);
}

/*
 * The first vector's last EQ holds every CQ, so room runs out only after an overflow.
 * The timer serves a CQ on any EQ that has overflowed, which is better than a refusal.
 */
static struct tavor_eq *tavor_eq_of_last_resort(struct tavor_hmc *hmc)
{
	struct tavor_eq *eq;

	list_for_each_entry(eq, &tavor_comp_vector(hmc->fw, 0)->eqs, entry)
		if (READ_ONCE(eq->overflowed))
			return eq;
	return ERR_PTR(-ENOMEM);
}

/* Picks the completion EQ of a CQ that has its number: on @comp_vector, if that has room. */
struct tavor_eq *tavor_eqs_add_cq(struct tavor_hmc *hmc, u32 comp_vector, bool user)
{
	bool user_only = user && hmc->fw->has_user_eqs;
	struct tavor_eq *eq;
	u32 other;

	mutex_lock(&hmc->eqs.lock);
	eq = tavor_eq_for_new_cq(hmc, comp_vector, user_only);
	for (other = 0; !eq && other < tavor_num_comp_vectors(hmc->fw); other++)
		eq = tavor_eq_for_new_cq(hmc, other, user_only);
	if (!eq)
		eq = tavor_eq_of_last_resort(hmc);
	if (!IS_ERR(eq))
		to_hmc_eq(eq)->cqs++;
	mutex_unlock(&hmc->eqs.lock);
	return eq;
}

static bool tavor_comp_eq_can_go(struct tavor_eq *eq)
{
	return !to_hmc_eq(eq)->cqs && (!to_hmc_eq(eq)->permanent || READ_ONCE(eq->overflowed));
}

/* Call once the CQ's last events have been handled. */
void tavor_eqs_remove_cq(struct tavor_hmc *hmc, struct tavor_eq *eq)
{
	mutex_lock(&hmc->eqs.lock);
	to_hmc_eq(eq)->cqs--;
	if (tavor_comp_eq_can_go(eq))
		tavor_eqs_shrink_later(hmc);
	mutex_unlock(&hmc->eqs.lock);
}

static u32 tavor_next_set_entries(struct tavor_hmc *hmc, enum tavor_event_set set)
{
	u32 first = set == TAVOR_EVENTS_MIGRATION ? MIGRATION_ENTRIES : SET_ENTRIES;
	u32 all = tavor_eq_entries_for(QP_EVENTS * tavor_max_objects(hmc, TAVOR_TABLE_QP) +
				       tavor_max_objects(hmc, TAVOR_TABLE_SRQ) + MODIFYING_EVENTS);

	return hmc->eqs.sets[set].eq ? all : min(all, first);
}

static int tavor_grow_event_set(struct tavor_hmc *hmc, enum tavor_event_set set, u32 more)
{
	struct tavor_eq_pool *pool = &hmc->eqs;
	struct tavor_set_room *room = &pool->sets[set];
	struct tavor_eq **next = &room->own[!!room->eq];
	u32 events = room->reserved + more;
	int err;

	if (room->eq ? tavor_eq_holds(room->eq, events + MODIFYING_EVENTS) :
		       events <= pool->async_share)
		return 0;
	if (!pool->grows) {
		dev_dbg(hmc->fw->dev, "the async EQ has no room for another object's events\n");
		return -ENOMEM;
	}

	if (!*next) {
		struct tavor_eq *eq = tavor_eq_alloc(hmc, &hmc->fw->vectors[TAVOR_VECTOR_ASYNC],
						     tavor_next_set_entries(hmc, set), false);

		if (IS_ERR(eq))
			return PTR_ERR(eq);
		*next = eq;
	}
	err = tavor_events_move(*next, set);
	if (err)
		return err;
	room->eq = *next;
	return 0;
}

/* Makes room for the events of a new QP or SRQ. */
int tavor_eqs_reserve(struct tavor_hmc *hmc, struct tavor_event_counts events)
{
	struct tavor_eq_pool *pool = &hmc->eqs;
	int set, err = 0;

	mutex_lock(&pool->lock);
	for (set = 0; !err && set < TAVOR_NUM_EVENT_SETS; set++)
		err = tavor_grow_event_set(hmc, set, events.of[set]);
	for (set = 0; !err && set < TAVOR_NUM_EVENT_SETS; set++)
		pool->sets[set].reserved += events.of[set];
	mutex_unlock(&pool->lock);
	return err;
}

static bool tavor_set_can_shrink(const struct tavor_eq_pool *pool, enum tavor_event_set set)
{
	const struct tavor_set_room *room = &pool->sets[set];

	return (room->own[0] || room->own[1]) && room->reserved <= pool->async_share / 2;
}

/* Call once the object's last events have been handled. */
void tavor_eqs_unreserve(struct tavor_hmc *hmc, struct tavor_event_counts events)
{
	struct tavor_eq_pool *pool = &hmc->eqs;
	int set;

	mutex_lock(&pool->lock);
	for (set = 0; set < TAVOR_NUM_EVENT_SETS; set++) {
		pool->sets[set].reserved -= events.of[set];
		if (tavor_set_can_shrink(pool, set))
			tavor_eqs_shrink_later(hmc);
	}
	mutex_unlock(&pool->lock);
}

static void tavor_shrink_event_set(struct tavor_hmc *hmc, enum tavor_event_set set)
{
	struct tavor_set_room *room = &hmc->eqs.sets[set];
	int i;

	if (room->eq && tavor_events_move(tavor_first_eq(hmc->fw, TAVOR_VECTOR_ASYNC), set))
		return;
	room->eq = NULL;
	for (i = 0; i < ARRAY_SIZE(room->own); i++)
		if (room->own[i] && tavor_eq_try_free(hmc, room->own[i]))
			room->own[i] = NULL;
}

static void tavor_shrink_comp_vector(struct tavor_hmc *hmc, struct tavor_vector *vector)
{
	struct tavor_eq *eq, *next;

	list_for_each_entry_safe(eq, next, &vector->eqs, entry)
		if (tavor_comp_eq_can_go(eq))
			tavor_eq_try_free(hmc, eq);
}

static void tavor_eqs_shrink_work(struct work_struct *work)
{
	struct tavor_hmc *hmc = container_of(work, struct tavor_hmc, eqs.shrink.work);
	u32 i;

	mutex_lock(&hmc->eqs.lock);
	for (i = 0; i < TAVOR_NUM_EVENT_SETS; i++)
		if (tavor_set_can_shrink(&hmc->eqs, i))
			tavor_shrink_event_set(hmc, i);
	for (i = 0; i < tavor_num_comp_vectors(hmc->fw); i++)
		tavor_shrink_comp_vector(hmc, tavor_comp_vector(hmc->fw, i));
	mutex_unlock(&hmc->eqs.lock);
}

/* How many QPs find room for their events, whatever their type and however many SRQs exist */
u32 tavor_eqs_max_qps(const struct tavor_hmc *hmc)
{
	u32 share = hmc->eqs.async_share;

	if (hmc->eqs.grows)
		return U32_MAX;
	share -= min(tavor_max_objects(hmc, TAVOR_TABLE_SRQ), share / 2);
	return share / QP_EVENTS - TAVOR_SPECIAL_QPS;
}

/*
 * Brackets a process's change of a QP or SRQ. That lets the object raise its events
 * again, so the pending ones have to leave their room first.
 */
void tavor_eqs_begin_modify(struct tavor_hmc *hmc)
{
	down(&hmc->eqs.modifying);
	tavor_async_events_drain(hmc->fw);
}

void tavor_eqs_end_modify(struct tavor_hmc *hmc)
{
	up(&hmc->eqs.modifying);
}

static u32 tavor_first_eq_entries(struct tavor_hmc *hmc, u32 vector)
{
	const struct tavor_eq_pool *pool = &hmc->eqs;

	if (vector == TAVOR_VECTOR_ASYNC)
		return tavor_eq_entries_for(TAVOR_NUM_EVENT_SETS * pool->async_share +
					    DEVICE_SHARE + (pool->grows ? 0 : tavor_max_cqs(hmc)));
	if (vector == TAVOR_VECTOR_COMMAND)
		return tavor_eq_entries_for(TAVOR_COMMAND_SLOTS);
	return tavor_completion_entries(hmc, 0);
}

/* The kernel's CQs and those of processes: do they need one kind of completion EQ, or two? */
static int tavor_comp_eq_kinds(const struct tavor_hmc *hmc)
{
	return 1 + hmc->fw->ops->forgeable_arming;
}

/* How many completion EQs of each kind there can be, if EQ numbers end at @limit */
static int tavor_comp_eq_numbers(const struct tavor_hmc *hmc, int limit)
{
	int taken = tavor_hmc_table(hmc, TAVOR_TABLE_EQ)->reserved + TAVOR_VECTOR_COMPLETION +
		    MORE_ASYNC_EQS;

	return max(limit - taken, 0) / tavor_comp_eq_kinds(hmc);
}

/*
 * The most MSI-X vectors that leave each completion vector two EQs, and at least one
 * more of each kind, so that the first can grow.
 */
u32 tavor_eqs_max_vectors(const struct tavor_hmc *hmc)
{
	int numbers = tavor_comp_eq_numbers(hmc, tavor_hmc_entries(hmc, TAVOR_TABLE_EQ));
	int vectors = min(numbers * tavor_comp_eq_kinds(hmc) / 2, numbers - 1);

	return TAVOR_VECTOR_COMPLETION + max(vectors, 1);
}

static void tavor_eq_pool_init(struct tavor_hmc *hmc, bool may_grow)
{
	u32 numbers = tavor_comp_eq_numbers(hmc, tavor_eq_number_limit(hmc->fw));
	u32 vectors = tavor_num_comp_vectors(hmc->fw);
	struct tavor_eq_pool *pool = &hmc->eqs;

	*pool = (struct tavor_eq_pool) { .per_comp_vector = 1, .async_share = FIXED_SET_SHARE };
	if (may_grow && numbers > vectors) {
		pool->grows = true;
		pool->async_share = SET_SHARE;
		pool->per_comp_vector = min(numbers / vectors, COMPLETION_EQS);
	}
	hmc->fw->has_user_eqs = pool->grows && hmc->fw->ops->forgeable_arming;
	mutex_init(&pool->lock);
	sema_init(&pool->modifying, MAX_MODIFYING);
	INIT_DELAYED_WORK(&pool->shrink, tavor_eqs_shrink_work);
}

/* Gives each vector, from the one with index @first on, an EQ that stays. */
static int tavor_add_permanent_eqs(struct tavor_hmc *hmc, u32 first, bool user_only)
{
	struct tavor_eq *eq;
	u32 i;

	for (i = first; i < hmc->fw->num_vectors; i++) {
		eq = tavor_eq_alloc(hmc, &hmc->fw->vectors[i], tavor_first_eq_entries(hmc, i),
				    user_only);
		if (IS_ERR(eq))
			return PTR_ERR(eq);
		to_hmc_eq(eq)->permanent = true;
	}
	return 0;
}

static int tavor_choose_cq_error_eq(struct tavor_hmc *hmc)
{
	struct tavor_eq *eq = tavor_first_eq(hmc->fw, TAVOR_VECTOR_ASYNC);

	if (hmc->eqs.grows)
		eq = tavor_eq_alloc(hmc, eq->vector, tavor_eq_entries_for(tavor_max_cqs(hmc)),
				    false);
	if (IS_ERR(eq))
		return PTR_ERR(eq);
	hmc->fw->cq_error_eq = eq;
	return 0;
}

/* Makes the EQs that last for as long as the card runs. */
int tavor_eqs_create(struct tavor_hmc *hmc, bool may_grow)
{
	int err;

	tavor_eq_pool_init(hmc, may_grow);
	err = tavor_add_permanent_eqs(hmc, TAVOR_VECTOR_ASYNC, false) ?:
	      tavor_choose_cq_error_eq(hmc);
	if (!err && hmc->fw->has_user_eqs)
		err = tavor_add_permanent_eqs(hmc, TAVOR_VECTOR_COMPLETION, true);
	if (err)
		tavor_eqs_destroy(hmc);
	return err;
}

/* Call when the last object has gone, before events are stopped. */
void tavor_eqs_quiesce(struct tavor_hmc *hmc)
{
	cancel_delayed_work_sync(&hmc->eqs.shrink);
}

/* Commands must be polled by now. */
void tavor_eqs_destroy(struct tavor_hmc *hmc)
{
	struct tavor_eq *eq, *next;
	u32 i = hmc->fw->num_vectors;

	while (i--) {
		list_for_each_entry_safe_reverse(eq, next, &hmc->fw->vectors[i].eqs, entry) {
			tavor_eq_destroy(eq);
			tavor_eq_free(hmc, eq);
		}
	}
}
