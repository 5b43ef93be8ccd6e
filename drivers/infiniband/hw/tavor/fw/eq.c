// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Event queues
 *
 * One interrupt vector takes asynchronous events, one takes command completions,
 * and the others are completion vectors. Each serves the EQs that hmc/eqs.c
 * has given it. Handlers run under their vector's lock, so whoever hides
 * an object from them and then calls tavor_events_sync() may free it.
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

/* An EQ that has overflowed may take no more events, and no shipped driver revives one. */
static void tavor_eq_overflow(struct tavor_eq *eq, struct tavor_listener *listener)
{
	if (!eq->user_only) {
		tavor_card_stop(eq->fw, "event queue %u overflowed", eq->eqn);
		return;
	}
	dev_warn_ratelimited(eq->fw->dev,
			     "a process overflowed event queue %u; a timer serves its CQs\n",
			     eq->eqn);
	WRITE_ONCE(eq->overflowed, true);
	if (listener)
		listener->overflow(listener);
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
		       listener->completion(listener, tavor_eq_comp_vector(eq),
					    be32_get_bits(eqe->object, TAVOR_NUMBER));
	case TAVOR_EVENT_COMMAND_DONE:
		return tavor_cmdq_event(fw, eqe);
	case TAVOR_EVENT_EQ_OVERFLOW:
		tavor_eq_overflow(eq, listener);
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

/* NULL if the EQ is empty */
static struct tavor_eqe *tavor_eq_next_entry(struct tavor_eq *eq)
{
	struct tavor_eqe *entry = tavor_ring_entry(&eq->ring, eq->cons_index & eq->mask);

	lockdep_assert_held(&eq->vector->lock);
	return READ_ONCE(entry->owner) & TAVOR_OWNER_CARD ? NULL : entry;
}

/* Returns the number of events handled. */
static int tavor_eq_poll(struct tavor_eq *eq)
{
	struct tavor_fw *fw = eq->fw;
	int handled;

	for (handled = 0; handled < TAVOR_EQ_BUDGET && !tavor_failed(fw); handled++) {
		struct tavor_eqe *entry = tavor_eq_next_entry(eq);
		struct tavor_eqe eqe;

		if (!entry)
			break;
		/* Read the entry only after its ownership bit, which the card writes last. */
		dma_rmb();
		eqe = *entry;
		WRITE_ONCE(entry->owner, TAVOR_OWNER_CARD);
		eq->cons_index++;

		if (!tavor_eq_dispatch(eq, &eqe))
			tavor_count(fw, TAVOR_COUNT_STRAY_EVENTS);
	}

	if (handled && !tavor_failed(fw) && !eq->closing)
		fw->ops->eq_update_ci(eq);
	return handled;
}

/* Returns the most events that one EQ had. If that is the budget, the caller must come back. */
static int tavor_vector_poll(struct tavor_vector *vector, bool fired)
{
	struct tavor_fw *fw = vector->fw;
	struct tavor_eq *eq;
	unsigned long flags;
	u64 emptied = 0;
	int most = 0;

	spin_lock_irqsave(&vector->lock, flags);
	list_for_each_entry(eq, &vector->eqs, entry) {
		int handled = tavor_eq_poll(eq);

		if (handled < TAVOR_EQ_BUDGET && !eq->closing)
			emptied |= BIT_ULL(eq->eqn);
		most = max(most, handled);
	}
	if (fired && emptied && !tavor_failed(fw))
		fw->ops->arm_eqs(fw, emptied);
	spin_unlock_irqrestore(&vector->lock, flags);
	return most;
}

/*
 * Returns true if events are left. Handlers raise softirqs, which outside an
 * interrupt run only at local_bh_enable().
 */
static bool tavor_vector_poll_from_task(struct tavor_vector *vector, bool fired)
{
	int handled;

	local_bh_disable();
	handled = tavor_vector_poll(vector, fired);
	local_bh_enable();
	return handled == TAVOR_EQ_BUDGET;
}

static void tavor_vector_backlog_work(struct work_struct *work)
{
	struct tavor_vector *vector = container_of(work, struct tavor_vector, backlog);

	if (tavor_vector_poll_from_task(vector, true))
		queue_work(vector->fw->wq, work);
}

/* For an interrupt that may be this vector's. Returns whether there was an event. */
bool tavor_vector_handle(struct tavor_vector *vector)
{
	int handled = tavor_vector_poll(vector, true);

	if (unlikely(!vector->interrupted))
		WRITE_ONCE(vector->interrupted, true);
	if (handled == TAVOR_EQ_BUDGET)
		queue_work(vector->fw->wq, &vector->backlog);
	return handled;
}

void tavor_vector_interrupt(struct tavor_vector *vector)
{
	struct tavor_fw *fw = vector->fw;

	/* A catastrophic error interrupts, but writes no entry. */
	if (!tavor_vector_handle(vector) && vector == &fw->vectors[TAVOR_VECTOR_ASYNC])
		tavor_health_check(fw);
}

/* Handles every event that the vector's EQs hold now, without waiting for its interrupt. */
void tavor_vector_drain(struct tavor_vector *vector)
{
	u32 passes = READ_ONCE(vector->entries) / TAVOR_EQ_BUDGET;

	while (tavor_vector_poll_from_task(vector, false) && passes--)
		cond_resched();
}

static void tavor_vector_drain_work(struct work_struct *work)
{
	tavor_vector_drain(container_of(work, struct tavor_vector, drain));
}

/* For verbs: the RDMA core forbids calling a consumer's handler from one of those. */
static void tavor_vector_drain_by_work(struct tavor_vector *vector)
{
	bool pending = false;
	struct tavor_eq *eq;

	spin_lock_irq(&vector->lock);
	list_for_each_entry(eq, &vector->eqs, entry)
		pending = pending || tavor_eq_next_entry(eq);
	spin_unlock_irq(&vector->lock);

	if (pending && !tavor_failed(vector->fw)) {
		queue_work(vector->fw->wq, &vector->drain);
		flush_work(&vector->drain);
	}
}

void tavor_async_events_drain(struct tavor_fw *fw)
{
	tavor_vector_drain_by_work(&fw->vectors[TAVOR_VECTOR_ASYNC]);
}

void tavor_comp_vector_drain(struct tavor_fw *fw, u32 comp_vector)
{
	tavor_vector_drain_by_work(tavor_comp_vector(fw, comp_vector));
}

struct tavor_vector_call {
	struct work_struct work;
	struct tavor_vector *vector;
	void (*function)(void *data);
	void *data;
};

static void tavor_vector_call_work(struct work_struct *work)
{
	struct tavor_vector_call *call = container_of(work, struct tavor_vector_call, work);

	local_bh_disable();
	spin_lock_irq(&call->vector->lock);
	call->function(call->data);
	spin_unlock_irq(&call->vector->lock);
	local_bh_enable();
}

/*
 * Runs @function as a handler of this vector runs: outside the caller's call
 * chain, and never at the same time as another. Returns when it has run.
 */
void tavor_comp_vector_call(struct tavor_fw *fw, u32 comp_vector, void (*function)(void *data),
			    void *data)
{
	struct tavor_vector_call call = {
		.vector = tavor_comp_vector(fw, comp_vector),
		.function = function,
		.data = data,
	};

	INIT_WORK_ONSTACK(&call.work, tavor_vector_call_work);
	queue_work(fw->wq, &call.work);
	flush_work(&call.work);
	destroy_work_on_stack(&call.work);
}

u32 tavor_num_comp_vectors(const struct tavor_fw *fw)
{
	return fw->num_vectors - TAVOR_VECTOR_COMPLETION;
}

/* Waits for running handlers on every vector, since a faulty card may name any object on any. */
void tavor_events_sync(struct tavor_fw *fw)
{
	u32 i;

	for (i = 0; i < fw->num_vectors; i++) {
		spin_lock_irq(&fw->vectors[i].lock);
		spin_unlock_irq(&fw->vectors[i].lock);
	}
}

/* Sets the handlers, or removes them with NULL. On return the old ones are not running. */
void tavor_events_listen(struct tavor_fw *fw, struct tavor_listener *listener)
{
	/* Interrupts must see the listener's fields no later than the pointer. */
	smp_store_release(&fw->listener, listener);
	tavor_events_sync(fw);
}

void tavor_vector_init(struct tavor_vector *vector, struct tavor_fw *fw)
{
	vector->fw = fw;
	spin_lock_init(&vector->lock);
	INIT_LIST_HEAD(&vector->eqs);
	INIT_WORK(&vector->backlog, tavor_vector_backlog_work);
	INIT_WORK(&vector->drain, tavor_vector_drain_work);
}

int tavor_eq_create(struct tavor_vector *vector, struct tavor_eq *eq,
		    const struct tavor_eq_params *params)
{
	struct tavor_fw *fw = vector->fw;
	u32 selector = fw->msix ? TAVOR_EQC_MSIX | (vector - fw->vectors) : fw->caps.inta_pin;
	struct tavor_eq_context context = {
		.flags = cpu_to_be32(TAVOR_EQC_OWNER | TAVOR_RING_TRANSLATE),
		.size_uar = be32_encode_bits(ilog2(params->entries), TAVOR_RING_LOG_ENTRIES),
		.interrupt = cpu_to_be32(selector),
		.key = cpu_to_be32(params->key),
	};
	int err;

	*eq = (struct tavor_eq) {
		.vector = vector,
		.fw = fw,
		.ring = *params->ring,
		.mask = params->entries - 1,
		.eqn = params->eqn,
		.user_only = params->user_only,
	};
	tavor_ring_init(&eq->ring, params->entries);

	fw->ops->encode_eq(fw, &context, params->pdn);
	err = tavor_cmd_write(fw, TAVOR_CMD_SW2HW_EQ, eq->eqn, &context, sizeof(context));
	if (err)
		return err;

	spin_lock_irq(&vector->lock);
	list_add_tail(&eq->entry, &vector->eqs);
	WRITE_ONCE(vector->eq_bits, vector->eq_bits | BIT_ULL(eq->eqn));
	WRITE_ONCE(vector->entries, vector->entries + params->entries);
	if (!tavor_failed(fw))
		fw->ops->arm_eqs(fw, BIT_ULL(eq->eqn));
	spin_unlock_irq(&vector->lock);
	return 0;
}

static void tavor_eq_unlink(struct tavor_eq *eq)
{
	struct tavor_vector *vector = eq->vector;

	spin_lock_irq(&vector->lock);
	list_del(&eq->entry);
	WRITE_ONCE(vector->eq_bits, vector->eq_bits & ~BIT_ULL(eq->eqn));
	WRITE_ONCE(vector->entries, vector->entries - (eq->mask + 1));
	spin_unlock_irq(&vector->lock);
}

static void tavor_eq_set_closing(struct tavor_eq *eq, bool closing)
{
	spin_lock_irq(&eq->vector->lock);
	eq->closing = closing;
	if (!closing) {
		eq->fw->ops->eq_update_ci(eq);
		eq->fw->ops->arm_eqs(eq->fw, BIT_ULL(eq->eqn));
	}
	spin_unlock_irq(&eq->vector->lock);
}

/*
 * Takes an EQ that gets no more events from a running card, and handles those that
 * it still holds. If firmware refuses, the EQ stays in service.
 */
int tavor_eq_try_destroy(struct tavor_eq *eq)
{
	struct tavor_cmd cmd = {
		.opcode = TAVOR_CMD_HW2SW_EQ,
		.modifier = eq->eqn,
		.out_size = TAVOR_MAILBOX_SIZE,
	};
	int err;

	tavor_eq_set_closing(eq, true);
	err = tavor_cmd_exec(eq->fw, &cmd);
	if (err && !tavor_failed(eq->fw)) {
		tavor_eq_set_closing(eq, false);
		return err;
	}
	tavor_vector_drain(eq->vector);
	tavor_eq_unlink(eq);
	return 0;
}

/* Call with the interrupts freed. */
void tavor_eq_destroy(struct tavor_eq *eq)
{
	/* The backlog work may still run, and must ring no doorbell for a released EQ. */
	tavor_eq_unlink(eq);
	tavor_cmd_hw2sw(eq->fw, TAVOR_CMD_HW2SW_EQ, eq->eqn);
}
