// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Event queues
 *
 * One EQ takes asynchronous events, one takes command completions, and each
 * completion vector has its own. Handlers run under their EQ's lock, so whoever
 * hides an object from them and then calls tavor_events_sync() may free it.
 *
 * An EQ interrupts once, and then waits to be armed again. Each interrupt ends
 * by telling the card the consumer index and arming. The card then fires for any
 * entry that was missed, as when an INTx interrupt has overtaken its entry.
 */

#include <linux/bitfield.h>
#include <linux/bottom_half.h>
#include <linux/log2.h>
#include <trace/events/tavor.h>

#include "fw/cmdq.h"
#include "fw/eq.h"

/* Events handled in one pass with interrupts off. Their entries stay in use until its end. */
#define BUDGET		64
/* Nothing bounds asynchronous events, but each is handled in a moment. */
#define ASYNC_BACKLOG	4000

static bool tavor_deliver_async_event(struct tavor_listener *listener, const struct tavor_eqe *eqe)
{
	struct tavor_async_event event = {
		.object = be32_get_bits(eqe->object, TAVOR_NUMBER),
		.type = eqe->type,
		.port = be32_get_bits(eqe->detail, TAVOR_EQE_PORT),
		.port_active = eqe->subtype == TAVOR_PORT_ACTIVE,
		.cq_overrun = be32_get_bits(eqe->detail, TAVOR_EQE_STATUS) == TAVOR_CQ_OVERRUN,
	};

	return listener->event(listener, &event);
}

/* Returns false for a stray event. */
static bool tavor_eq_dispatch(struct tavor_eq *eq, const struct tavor_eqe *eqe)
{
	struct tavor_fw *fw = eq->fw;
	struct tavor_listener *listener = READ_ONCE(fw->listener);

	trace_tavor_event(fw->dev, eq->eqn, eqe);
	switch (eqe->type) {
	case TAVOR_EVENT_COMPLETION:
		return !listener ||
		       listener->completion(listener, eq - tavor_comp_eq(fw, 0),
					    be32_get_bits(eqe->object, TAVOR_NUMBER));
	case TAVOR_EVENT_COMMAND_DONE:
		return tavor_cmdq_event(fw, eqe);
	case TAVOR_EVENT_EQ_OVERFLOW:
		tavor_card_stop(fw, "event queue %u overflowed", eq->eqn);
		return true;
	case TAVOR_EVENT_DEVICE_FATAL:
		tavor_health_check(fw);
		tavor_card_stop(fw, "it reported a fatal event");
		return true;
	case TAVOR_EVENT_ECC_ERROR:
		tavor_count(fw, TAVOR_COUNT_ECC_CORRECTIONS);
		dev_warn_ratelimited(fw->dev, "corrected an ECC error in card memory\n");
		return true;
	default:
		return !listener || tavor_deliver_async_event(listener, eqe);
	}
}

/* Returns the number of events handled. If that is BUDGET, the caller must come back. */
static int tavor_eq_poll(struct tavor_eq *eq, bool fired)
{
	struct tavor_fw *fw = eq->fw;
	unsigned long flags;
	int handled;

	spin_lock_irqsave(&eq->lock, flags);
	for (handled = 0; handled < BUDGET && !tavor_failed(fw); handled++) {
		struct tavor_eqe *entry = tavor_ring_entry(&eq->ring, eq->cons_index & eq->mask);
		struct tavor_eqe eqe;

		if (READ_ONCE(entry->owner) & TAVOR_OWNER_CARD)
			break;
		/* Read the entry only after its ownership bit, which the card writes last. */
		dma_rmb();
		eqe = *entry;
		WRITE_ONCE(entry->owner, TAVOR_OWNER_CARD);
		eq->cons_index++;

		if (!tavor_eq_dispatch(eq, &eqe))
			tavor_count(fw, TAVOR_COUNT_STRAY_EVENTS);
	}

	if (!tavor_failed(fw)) {
		if (handled)
			fw->ops->eq_update_ci(eq);
		if (fired && handled < BUDGET)
			fw->ops->eq_arm(eq);
	}
	spin_unlock_irqrestore(&eq->lock, flags);
	return handled;
}

/* Handlers raise softirqs, which outside an interrupt run only at local_bh_enable(). */
static int tavor_eq_poll_from_task(struct tavor_eq *eq, bool fired)
{
	int handled;

	local_bh_disable();
	handled = tavor_eq_poll(eq, fired);
	local_bh_enable();
	return handled;
}

static void tavor_eq_backlog_work(struct work_struct *work)
{
	struct tavor_eq *eq = container_of(work, struct tavor_eq, backlog);

	if (tavor_eq_poll_from_task(eq, true) == BUDGET)
		queue_work(eq->fw->wq, work);
}

void tavor_eq_interrupt(struct tavor_eq *eq)
{
	int handled = tavor_eq_poll(eq, true);

	if (unlikely(!eq->interrupted))
		WRITE_ONCE(eq->interrupted, true);

	if (handled == BUDGET)
		queue_work(eq->fw->wq, &eq->backlog);
	/* A catastrophic error interrupts, but writes no entry. */
	else if (!handled && eq == &eq->fw->eqs[TAVOR_EQ_ASYNC])
		tavor_health_check(eq->fw);
}

/* Handles every event that the EQ holds now, without waiting for its interrupt. */
void tavor_eq_drain(struct tavor_eq *eq)
{
	u32 handled = 0;

	while (tavor_eq_poll_from_task(eq, false) == BUDGET && handled <= eq->mask) {
		handled += BUDGET;
		cond_resched();
	}
}

static void tavor_eq_drain_work(struct work_struct *work)
{
	tavor_eq_drain(container_of(work, struct tavor_eq, drain));
}

/* For verbs: the RDMA core forbids calling a consumer's handler from one of those. */
static void tavor_eq_drain_by_work(struct tavor_eq *eq)
{
	const struct tavor_eqe *entry;
	bool empty;

	spin_lock_irq(&eq->lock);
	entry = tavor_ring_entry(&eq->ring, eq->cons_index & eq->mask);
	empty = READ_ONCE(entry->owner) & TAVOR_OWNER_CARD;
	spin_unlock_irq(&eq->lock);

	if (!empty && !tavor_failed(eq->fw)) {
		queue_work(eq->fw->wq, &eq->drain);
		flush_work(&eq->drain);
	}
}

void tavor_async_events_drain(struct tavor_fw *fw)
{
	tavor_eq_drain_by_work(&fw->eqs[TAVOR_EQ_ASYNC]);
}

void tavor_comp_vector_drain(struct tavor_fw *fw, u32 comp_vector)
{
	tavor_eq_drain_by_work(tavor_comp_eq(fw, comp_vector));
}

struct tavor_eq_call {
	struct work_struct work;
	struct tavor_eq *eq;
	void (*function)(void *data);
	void *data;
};

static void tavor_eq_call_work(struct work_struct *work)
{
	struct tavor_eq_call *call = container_of(work, struct tavor_eq_call, work);

	local_bh_disable();
	spin_lock_irq(&call->eq->lock);
	call->function(call->data);
	spin_unlock_irq(&call->eq->lock);
	local_bh_enable();
}

/*
 * Runs @function as a handler of this vector runs: outside the caller's call
 * chain, and never at the same time as another. Returns when it has run.
 */
void tavor_comp_vector_call(struct tavor_fw *fw, u32 comp_vector, void (*function)(void *data),
			    void *data)
{
	struct tavor_eq_call call = {
		.eq = tavor_comp_eq(fw, comp_vector),
		.function = function,
		.data = data,
	};

	INIT_WORK_ONSTACK(&call.work, tavor_eq_call_work);
	queue_work(fw->wq, &call.work);
	flush_work(&call.work);
	destroy_work_on_stack(&call.work);
}

u32 tavor_num_comp_vectors(const struct tavor_fw *fw)
{
	return fw->num_eqs - TAVOR_EQ_COMPLETION;
}

/* Waits for running handlers on every EQ, since a faulty card may name any object on any. */
void tavor_events_sync(struct tavor_fw *fw)
{
	u32 i;

	for (i = 0; i < fw->num_eqs; i++) {
		spin_lock_irq(&fw->eqs[i].lock);
		spin_unlock_irq(&fw->eqs[i].lock);
	}
}

/* Sets the handlers, or removes them with NULL. On return the old ones are not running. */
void tavor_events_listen(struct tavor_fw *fw, struct tavor_listener *listener)
{
	/* Interrupts must see the listener's fields no later than the pointer. */
	smp_store_release(&fw->listener, listener);
	tavor_events_sync(fw);
}

/* The size that keeps an EQ from overflowing */
u32 tavor_eq_entries(u32 vector, u32 max_cqs)
{
	u32 events;

	if (vector == TAVOR_EQ_ASYNC)
		events = ASYNC_BACKLOG;
	else if (vector == TAVOR_EQ_COMMAND)
		events = TAVOR_COMMAND_SLOTS;
	else	/* A CQ has one event pending at most, and all CQs may pick one vector. */
		events = max_cqs;
	return roundup_pow_of_two(events + BUDGET + 1);
}

int tavor_eq_create(struct tavor_fw *fw, u32 vector, const struct tavor_eq_memory *memory)
{
	struct tavor_eq_context context = {
		.flags = cpu_to_be32(TAVOR_EQC_OWNER | TAVOR_RING_TRANSLATE),
		.size_uar = be32_encode_bits(ilog2(memory->entries), TAVOR_RING_LOG_ENTRIES),
		.interrupt = cpu_to_be32(fw->msix ? TAVOR_EQC_MSIX | vector : fw->caps.inta_pin),
		.key = cpu_to_be32(memory->key),
	};
	struct tavor_eq *eq = &fw->eqs[vector];

	spin_lock_init(&eq->lock);
	INIT_WORK(&eq->backlog, tavor_eq_backlog_work);
	INIT_WORK(&eq->drain, tavor_eq_drain_work);
	eq->fw = fw;
	eq->eqn = fw->caps.tables[TAVOR_TABLE_EQ].reserved + vector;
	eq->ring = *memory->ring;
	eq->mask = memory->entries - 1;
	tavor_ring_init(&eq->ring, memory->entries);

	fw->ops->encode_eq(fw, &context, memory->pdn);
	return tavor_cmd_write(fw, TAVOR_CMD_SW2HW_EQ, eq->eqn, &context, sizeof(context));
}

/* The EQ's IRQ must have been freed. */
void tavor_eq_destroy(struct tavor_eq *eq)
{
	cancel_work_sync(&eq->backlog);
	tavor_cmd_hw2sw(eq->fw, TAVOR_CMD_HW2SW_EQ, eq->eqn);
}
