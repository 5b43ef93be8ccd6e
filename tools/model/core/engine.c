/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The engine does all of the card's work. QPs take turns, a packet at a time.
 * A command runs once the doorbells that were rung before it have been served.
 *
 * It runs from a virtual-clock timer rather than a bottom half, which makes
 * it repeatable under -icount and qtest.
 */
#include "qemu/osdep.h"
#include "family.h"

enum {
    LATENCY_NS = 1000,
    /* The QP steps in one run, after which the vCPUs get the BQL back. */
    BUDGET = 256,
    BUDGET_BEFORE_COMMAND = 8192,
    /* How far a rate-limited QP may catch up after a timer that came late. */
    PACING_SLACK_NS = 200 * SCALE_US,
};

void tavor_engine_wake_at(Tavor *t, int64_t time)
{
    timer_mod_anticipate_ns(&t->engine_timer, time);
}

void tavor_engine_wake(Tavor *t)
{
    tavor_engine_wake_at(t, tavor_now() + LATENCY_NS);
}

static void qp_move_to_list(TavorQP *qp, TavorQPList *list)
{
    if (qp->list) {
        QTAILQ_REMOVE(qp->list, qp, entry);
    }
    qp->list = list;
    if (list) {
        QTAILQ_INSERT_TAIL(list, qp, entry);
    }
}

void tavor_qp_wake(TavorQP *qp)
{
    Tavor *t = qp->object.card;

    if (qp->list != &t->runnable) {
        qp_move_to_list(qp, &t->runnable);
        tavor_engine_wake(t);
    }
}

/*
 * Sleeping QPs wait in a tree, by time, and share one timer. QEMU keeps its
 * timers in a sorted list, so a timer for each QP would make every timer in
 * the machine cost a walk over all QPs.
 */
static TavorQP *first_sleeping_qp(Tavor *t)
{
    IntervalTreeNode *node = interval_tree_iter_first(&t->sleeping, 0,
                                                      UINT64_MAX);

    return node ? container_of(node, TavorQP, wake_time) : NULL;
}

static void qp_cancel_sleep(TavorQP *qp)
{
    if (qp->wake_time.start) {
        interval_tree_remove(&qp->wake_time, &qp->object.card->sleeping);
        qp->wake_time.start = 0;
    }
}

static void wake_sleeping_qps(void *opaque)
{
    Tavor *t = opaque;
    uint64_t now = tavor_now();
    TavorQP *qp;

    while ((qp = first_sleeping_qp(t)) && qp->wake_time.start <= now) {
        qp_cancel_sleep(qp);
        tavor_qp_wake(qp);
    }
    if (qp) {
        timer_mod(&t->sleep_timer, qp->wake_time.start);
    }
}

/* An earlier request stands: the QP's step checks the time, and asks again. */
void tavor_qp_wake_at(TavorQP *qp, int64_t time)
{
    Tavor *t = qp->object.card;

    if (qp->wake_time.start && qp->wake_time.start <= (uint64_t)time) {
        return;
    }
    qp_cancel_sleep(qp);
    qp->wake_time.start = qp->wake_time.last = time;
    interval_tree_insert(&qp->wake_time, &t->sleeping);
    timer_mod_anticipate_ns(&t->sleep_timer, time);
}

void tavor_qp_unschedule(TavorQP *qp)
{
    qp_move_to_list(qp, NULL);
    qp_cancel_sleep(qp);
}

/* Delays the QP's next packet, if static rate @rate is below the link's. */
void tavor_qp_pace(TavorQP *qp, unsigned rate, size_t size)
{
    unsigned ns_per_byte = qp_family(qp)->ns_per_byte[rate];

    if (ns_per_byte) {
        qp->object.card->stats.packets_rate_limited++;
        qp->paced_until = MAX(qp->paced_until, tavor_now() - PACING_SLACK_NS) +
                          (int64_t)size * ns_per_byte;
    }
}

/* Returns the list on which the QP waits for its next turn, if any. */
static TavorQPList *engine_step_qp(Tavor *t, TavorQP *qp)
{
    bool worked;

    tavor_qp_flush(qp);
    if (tavor_route_is_congested(qp_port(qp))) {
        return &t->blocked[qp_port(qp)->number - 1];
    }
    if (qp->paced_until && qp->paced_until > tavor_now()) {
        tavor_qp_wake_at(qp, qp->paced_until);
        return NULL;
    }
    worked = tavor_responder_step(qp);
    worked |= tavor_requester_step(qp);
    return worked ? &t->runnable : NULL;
}

/*
 * Lets one blocked QP run on each port that has room. Waking them all would
 * cost a walk over all of them whenever a few packets have left.
 */
static void unblock_qps(Tavor *t)
{
    for (int i = 0; i < TAVOR_PORTS; i++) {
        TavorQP *qp = QTAILQ_FIRST(&t->blocked[i]);

        if (qp && !tavor_route_is_congested(&t->ports[i])) {
            qp_move_to_list(qp, &t->runnable);
        }
    }
}

static TavorQP *next_runnable_qp(Tavor *t)
{
    unblock_qps(t);
    return tavor_can_dma(t) ? QTAILQ_FIRST(&t->runnable) : NULL;
}

static void engine_run_qps(Tavor *t, int budget)
{
    while (budget-- > 0) {
        TavorQP *qp = next_runnable_qp(t);

        if (qp) {
            TavorQPList *list;

            qp_move_to_list(qp, NULL);
            list = engine_step_qp(t, qp);
            if (list && !qp->list) {
                qp_move_to_list(qp, list);
            }
        } else if (!tavor_route_deliver_local(t)) {
            return;
        }
    }
    tavor_route_deliver_local(t);
}

/*
 * A guest can point an MSI-X vector at the card's own BAR. QEMU's reentrancy
 * guard covers only MMIO handlers, so engage it for timers and sockets too.
 */
bool tavor_engine_enter(Tavor *t)
{
    MemReentrancyGuard *guard = &DEVICE(t)->mem_reentrancy_guard;
    bool was_engaged = guard->engaged_in_io;

    guard->engaged_in_io = true;
    return was_engaged;
}

void tavor_engine_leave(Tavor *t, bool was_engaged)
{
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_cable_flush(&t->ports[i]);
    }
    tavor_capture_flush(t);
    if (next_runnable_qp(t) || t->local_packets->len) {
        tavor_engine_wake(t);
    }
    DEVICE(t)->mem_reentrancy_guard.engaged_in_io = was_engaged;
}

static void tavor_engine_run(void *opaque)
{
    Tavor *t = opaque;
    bool was_engaged = tavor_engine_enter(t);
    int budget = tavor_command_is_posted(t) ? BUDGET_BEFORE_COMMAND : BUDGET;

    engine_run_qps(t, budget);
    tavor_command_run(t);
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_trap_deliver(&t->ports[i]);
    }
    tavor_engine_leave(t, was_engaged);
}

void tavor_engine_init(Tavor *t)
{
    QTAILQ_INIT(&t->runnable);
    for (int i = 0; i < TAVOR_PORTS; i++) {
        QTAILQ_INIT(&t->blocked[i]);
    }
    timer_init_ns(&t->sleep_timer, QEMU_CLOCK_VIRTUAL, wake_sleeping_qps, t);
    timer_init_ns(&t->engine_timer, QEMU_CLOCK_VIRTUAL, tavor_engine_run, t);
}
