/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The card's one thread of work: QPs take turns, a packet at a time, and
 * commands run when the doorbells before them have been served.
 *
 * It runs from a virtual-clock timer rather than a bottom half, which makes
 * it repeatable under -icount and qtest.
 */
#include "qemu/osdep.h"
#include "family.h"

enum {
    LATENCY_NS = 1000,
    /* Steps in one run; then the vCPUs get the BQL back. */
    BUDGET = 256,
    BUDGET_BEFORE_COMMAND = 8192,
    /* The allowance that a paced QP may save up, since timers are coarse. */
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

static void move_to(TavorQP *qp, TavorQPList *list)
{
    if (qp->list) {
        QTAILQ_REMOVE(qp->list, qp, entry);
    }
    qp->list = list;
    if (list) {
        QTAILQ_INSERT_TAIL(list, qp, entry);
    }
}

void tavor_qp_wake(void *opaque)
{
    TavorQP *qp = opaque;
    Tavor *t = qp->object.card;

    if (qp->list != &t->runnable) {
        move_to(qp, &t->runnable);
        tavor_engine_wake(t);
    }
}

/* It may wake earlier: a step looks at the clock and asks again. */
void tavor_qp_wake_at(TavorQP *qp, int64_t time)
{
    timer_mod_anticipate_ns(&qp->timer, time);
}

void tavor_qp_unschedule(TavorQP *qp)
{
    move_to(qp, NULL);
    timer_del(&qp->timer);
}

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
static TavorQPList *step(Tavor *t, TavorQP *qp)
{
    bool worked;

    tavor_qp_flush(qp);
    if (tavor_route_is_congested(qp_port(qp))) {
        return &t->blocked;
    }
    if (qp->paced_until && qp->paced_until > tavor_now()) {
        tavor_qp_wake_at(qp, qp->paced_until);
        return NULL;
    }
    worked = tavor_responder_step(qp);
    worked |= tavor_requester_step(qp);
    return worked ? &t->runnable : NULL;
}

static bool unblock(Tavor *t)
{
    TavorQP *qp, *next;

    QTAILQ_FOREACH_SAFE(qp, &t->blocked, entry, next) {
        if (!tavor_route_is_congested(qp_port(qp))) {
            move_to(qp, &t->runnable);
        }
    }
    return tavor_can_dma(t) && !QTAILQ_EMPTY(&t->runnable);
}

static void run_qps(Tavor *t, int budget)
{
    while (budget-- > 0) {
        TavorQP *qp = tavor_can_dma(t) ? QTAILQ_FIRST(&t->runnable) : NULL;

        if (qp) {
            TavorQPList *list;

            move_to(qp, NULL);
            list = step(t, qp);
            if (list && !qp->list) {
                move_to(qp, list);
            }
        } else if (!tavor_route_deliver_local(t) && !unblock(t)) {
            return;
        }
    }
    tavor_route_deliver_local(t);
}

/*
 * An interrupt message can be aimed at the card's own BAR. QEMU's guard
 * against that covers register handlers only, so raise it here as well.
 */
bool tavor_engine_enter(Tavor *t)
{
    MemReentrancyGuard *guard = &DEVICE(t)->mem_reentrancy_guard;
    bool was_inside = guard->engaged_in_io;

    guard->engaged_in_io = true;
    return was_inside;
}

void tavor_engine_leave(Tavor *t, bool was_inside)
{
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_cable_flush(&t->ports[i]);
    }
    tavor_capture_flush(t);
    if (unblock(t) || t->local_packets->len) {
        tavor_engine_wake(t);
    }
    DEVICE(t)->mem_reentrancy_guard.engaged_in_io = was_inside;
}

static void run(void *opaque)
{
    Tavor *t = opaque;
    bool was_inside = tavor_engine_enter(t);

    run_qps(t, tavor_command_is_posted(t) ? BUDGET_BEFORE_COMMAND : BUDGET);
    tavor_command_run(t);
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_trap_deliver(&t->ports[i]);
    }
    tavor_engine_leave(t, was_inside);
}

void tavor_engine_init(Tavor *t)
{
    QTAILQ_INIT(&t->runnable);
    QTAILQ_INIT(&t->blocked);
    timer_init_ns(&t->engine_timer, QEMU_CLOCK_VIRTUAL, run, t);
}
