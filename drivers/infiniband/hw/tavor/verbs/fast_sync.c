// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the SYNC_TPT commands that fast registration waits for: see fast_reg.h. */

#include "verbs/fast_reg.h"

/* Has syncs run up to @ticket. Returns @ticket, or 0 if that sync has ended already. */
u64 tavor_sync_request(struct tavor_fast_reg *fast, u64 ticket)
{
	lockdep_assert_held(&fast->lock);
	if (ticket <= fast->finished)
		return 0;

	if (ticket > fast->wanted) {
		fast->wanted = ticket;
		queue_work(fast->wq, &fast->work);
	}
	return ticket;
}

bool tavor_sync_has_ended(struct tavor_fast_reg *fast, u64 ticket)
{
	bool ended;

	spin_lock_irq(&fast->lock);
	ended = ticket <= fast->finished;
	spin_unlock_irq(&fast->lock);
	return ended;
}

/* If the sync has not ended, returns true, and the gate is launched again after the next one. */
bool tavor_sync_holds_gate(struct tavor_gate *gate, u64 ticket)
{
	struct tavor_fast_reg *fast = gate->fast;
	bool holds;

	lockdep_assert_held(&gate->qp->sq.lock);
	spin_lock(&fast->lock);
	holds = ticket > fast->finished;
	if (holds && list_empty(&gate->closed_entry))
		list_add_tail(&gate->closed_entry, &fast->closed_gates);
	spin_unlock(&fast->lock);
	return holds;
}

/* For a QP that has failed or been reset: the registrations that it holds never happen. */
void tavor_sync_cancel_stores(struct tavor_gate *gate)
{
	struct tavor_fast_reg *fast = gate->fast;
	struct tavor_fast_mr *fmr, *next;
	int i;

	spin_lock_irq(&fast->lock);
	for (i = 0; i < ARRAY_SIZE(fast->deferred); i++)
		list_for_each_entry_safe(fmr, next, &fast->deferred[i], deferred_entry)
			if (fmr->gate == gate)
				list_del_init(&fmr->deferred_entry);
	spin_unlock_irq(&fast->lock);
}

/* For a gate that holds nothing. On return the work is not using it. */
void tavor_sync_forget_gate(struct tavor_gate *gate)
{
	struct tavor_fast_reg *fast = gate->fast;

	mutex_lock(&fast->mutex);
	spin_lock_irq(&fast->lock);
	list_del_init(&gate->closed_entry);
	spin_unlock_irq(&fast->lock);
	mutex_unlock(&fast->mutex);
}

/* The stores that waited come first: once the sync counts as ended, any post can open a gate. */
static void tavor_sync_finish(struct tavor_fast_reg *fast, u64 ticket)
{
	struct list_head *due = &fast->deferred[ticket & 1];
	struct tavor_fast_mr *fmr;

	spin_lock_irq(&fast->lock);
	while ((fmr = list_first_entry_or_null(due, struct tavor_fast_mr, deferred_entry))) {
		list_del_init(&fmr->deferred_entry);
		tavor_fast_mr_store(fast, fmr);
		/* Let interrupts in: a region can take hundreds of uncached stores. */
		spin_unlock_irq(&fast->lock);
		spin_lock_irq(&fast->lock);
	}
	fast->finished = ticket;
	spin_unlock_irq(&fast->lock);
	wake_up_all(&fast->synced);
}

static void tavor_sync_open_gates(struct tavor_fast_reg *fast)
{
	struct tavor_gate *gate;
	LIST_HEAD(due);

	mutex_lock(&fast->mutex);
	spin_lock_irq(&fast->lock);
	list_splice_init(&fast->closed_gates, &due);
	while ((gate = list_first_entry_or_null(&due, struct tavor_gate, closed_entry))) {
		list_del_init(&gate->closed_entry);
		spin_unlock_irq(&fast->lock);

		spin_lock_irq(&gate->qp->sq.lock);
		tavor_gate_launch(gate);
		spin_unlock_irq(&gate->qp->sq.lock);

		spin_lock_irq(&fast->lock);
	}
	spin_unlock_irq(&fast->lock);
	mutex_unlock(&fast->mutex);
}

/* A sync that fails stops the card. That kills every key too, and the gates open to a flush. */
static void tavor_sync_work(struct work_struct *work)
{
	struct tavor_fast_reg *fast = container_of(work, struct tavor_fast_reg, work);
	u64 ticket = 0;

	spin_lock_irq(&fast->lock);
	if (fast->wanted > fast->started)
		ticket = ++fast->started;
	spin_unlock_irq(&fast->lock);
	if (!ticket)
		return;

	tavor_cmd_sync_tpt(fast->hmc->fw);
	tavor_sync_finish(fast, ticket);
	tavor_sync_open_gates(fast);
}

struct tavor_fast_reg *tavor_fast_reg_create(struct tavor_hmc *hmc)
{
	struct tavor_fast_reg *fast = kzalloc_obj(*fast);

	if (!fast)
		return NULL;

	/* Not the card's other queue: a QP's event handler there may wait for a sync. */
	fast->wq = alloc_ordered_workqueue("tavor_sync_%s", WQ_MEM_RECLAIM | WQ_HIGHPRI,
					   dev_name(hmc->fw->dev));
	if (!fast->wq) {
		kfree(fast);
		return NULL;
	}

	fast->hmc = hmc;
	INIT_WORK(&fast->work, tavor_sync_work);
	init_waitqueue_head(&fast->synced);
	mutex_init(&fast->mutex);
	spin_lock_init(&fast->lock);
	INIT_LIST_HEAD(&fast->deferred[0]);
	INIT_LIST_HEAD(&fast->deferred[1]);
	INIT_LIST_HEAD(&fast->closed_gates);
	xa_init(&fast->regions);
	return fast;
}

void tavor_fast_reg_destroy(struct tavor_fast_reg *fast)
{
	if (!fast)
		return;

	destroy_workqueue(fast->wq);
	WARN_ON(!xa_empty(&fast->regions));
	kfree(fast);
}
