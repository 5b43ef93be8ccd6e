// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Interrupts: MSI-X vectors or one shared INTx line, and which events go to which EQ. */

#include <linux/interrupt.h>
#include <linux/iopoll.h>
#include <linux/slab.h>

#include "fw/cmd.h"
#include "fw/cmdq.h"
#include "fw/eq.h"

/* How long after its EQ entry the test command's interrupt may arrive */
#define TEST_POLL_US	USEC_PER_MSEC
#define TEST_TIMEOUT_US	(300 * USEC_PER_MSEC)
/* How long to wait for an entry in an EQ that has yet to be proved */
#define PROOF_TIMEOUT_MS	1000

#define EVENT(name)	BIT_ULL(TAVOR_EVENT_##name)
#define COMMAND_EVENTS	EVENT(COMMAND_DONE)
#define SRQ_EVENTS	(EVENT(SRQ_FATAL) | EVENT(LAST_WQE) | EVENT(SRQ_LIMIT))
#define FAILURE_EVENTS	(EVENT(QP_FATAL) | EVENT(INVALID_REQUEST) | EVENT(ACCESS_VIOLATION) | \
			 EVENT(LAST_WQE))
#define PROGRESS_EVENTS	(EVENT(ESTABLISHED) | EVENT(SEND_DRAINED) | EVENT(SRQ_LIMIT) | \
			 EVENT(SRQ_FATAL))
#define PATH_EVENTS	(EVENT(PATH_MIGRATED) | EVENT(MIGRATION_FAILED))
#define DEVICE_EVENTS	(EVENT(DEVICE_FATAL) | EVENT(PORT_CHANGE) | EVENT(ECC_ERROR) | \
			 EVENT(EQ_OVERFLOW))
#define ASYNC_EVENTS	(FAILURE_EVENTS | PROGRESS_EVENTS | PATH_EVENTS | DEVICE_EVENTS)

static irqreturn_t tavor_msix_interrupt(int irq, void *vector)
{
	tavor_vector_interrupt(vector);
	return IRQ_HANDLED;
}

static void tavor_free_msix_irqs(struct tavor_fw *fw, u32 count)
{
	while (count--) {
		int irq = pci_irq_vector(fw->pdev, count);

		irq_update_affinity_hint(irq, NULL);
		free_irq(irq, &fw->vectors[count]);
	}
}

static int tavor_request_msix_irq(struct tavor_fw *fw, u32 index)
{
	int completion = index - TAVOR_VECTOR_COMPLETION;
	struct tavor_vector *vector = &fw->vectors[index];
	int irq = pci_irq_vector(fw->pdev, index);
	unsigned int cpu;
	int err;

	if (completion >= 0)
		snprintf(vector->name, sizeof(vector->name), KBUILD_MODNAME "-comp%d@pci:%s",
			 completion, pci_name(fw->pdev));
	else
		snprintf(vector->name, sizeof(vector->name), KBUILD_MODNAME "-%s@pci:%s",
			 index == TAVOR_VECTOR_ASYNC ? "async" : "cmd", pci_name(fw->pdev));

	err = request_irq(irq, tavor_msix_interrupt, 0, vector->name, vector);
	if (err || completion < 0)
		return err;

	cpu = cpumask_local_spread(completion, dev_to_node(fw->dev));
	irq_set_affinity_and_hint(irq, cpumask_of(cpu));
	return 0;
}

static int tavor_request_irqs(struct tavor_fw *fw)
{
	struct tavor_vector *first = fw->vectors;
	u32 i;

	if (!fw->msix) {
		snprintf(first->name, sizeof(first->name), KBUILD_MODNAME "@pci:%s",
			 pci_name(fw->pdev));
		return request_irq(pci_irq_vector(fw->pdev, 0), fw->ops->intx_interrupt,
				   IRQF_SHARED, first->name, fw);
	}

	for (i = 0; i < fw->num_vectors; i++) {
		int err = tavor_request_msix_irq(fw, i);

		if (err) {
			tavor_free_msix_irqs(fw, i);
			return err;
		}
	}
	return 0;
}

static void tavor_free_irqs(struct tavor_fw *fw)
{
	if (fw->msix) {
		tavor_free_msix_irqs(fw, fw->num_vectors);
	} else {
		fw->ops->clear_intx(fw);
		free_irq(pci_irq_vector(fw->pdev, 0), fw);
	}
}

/* Repeats the EQ's present events: no source says whether MAP_EQ adds to those or replaces them. */
static int tavor_map_async_events(struct tavor_eq *eq, u64 events)
{
	struct tavor_eq *other;
	int err;

	if (!(eq->fw->caps.flags & TAVOR_CAP_SRQ))
		events &= ~SRQ_EVENTS;
	/* The overflow event names no EQ, so a user EQ's would pass for that of this one. */
	if (eq->fw->has_user_eqs)
		events &= ~EVENT(EQ_OVERFLOW);
	events |= eq->events;
	err = tavor_cmd_map_events(eq->fw, eq->eqn, events);
	if (err)
		return err;

	list_for_each_entry(other, &eq->vector->eqs, entry)
		other->events &= ~events;
	eq->events = events;
	return 0;
}

static void tavor_unmap_async_events(struct tavor_fw *fw)
{
	struct tavor_eq *eq;

	list_for_each_entry_reverse(eq, &fw->vectors[TAVOR_VECTOR_ASYNC].eqs, entry)
		if (eq->events)
			tavor_cmd_unmap_events(fw, eq->eqn, eq->events);
}

static bool tavor_vector_has_interrupted(const struct tavor_vector *vector)
{
	return READ_ONCE(vector->interrupted);
}

/*
 * Expects a NOP's event in @eq, and its interrupt. The NOP completes by polling
 * too, so unless @give_up_ms is set, slow firmware is not mistaken for a lost interrupt.
 */
static int tavor_test_interrupt(struct tavor_eq *eq, u32 give_up_ms)
{
	struct tavor_vector *vector = eq->vector;
	u32 before = READ_ONCE(eq->cons_index);
	bool arrived;
	int err;

	WRITE_ONCE(vector->interrupted, false);
	tavor_cmdq_use_events(eq->fw, vector);
	err = tavor_cmd_nop(eq->fw, give_up_ms);
	tavor_cmdq_use_polling(eq->fw);
	if (err)
		return err;
	if (READ_ONCE(eq->cons_index) == before ||
	    readx_poll_timeout(tavor_vector_has_interrupted, vector, arrived, arrived,
			       TEST_POLL_US, TEST_TIMEOUT_US))
		return -ENOLINK;
	return 0;
}

/* The event must arrive at its new EQ, and no longer at its old one. */
static int tavor_move_command_events(struct tavor_eq *from, struct tavor_eq *to)
{
	u32 before = READ_ONCE(from->cons_index);
	int err;

	err = tavor_cmd_map_events(to->fw, to->eqn, COMMAND_EVENTS) ?:
	      tavor_test_interrupt(to, PROOF_TIMEOUT_MS);
	if (err)
		return err;
	tavor_vector_drain(from->vector);
	return READ_ONCE(from->cons_index) == before ? 0 : -ENOLINK;
}

/**
 * tavor_events_prove_eq() - see that an event can be moved to an EQ, and interrupts there
 * @eq: an EQ that is not on the command vector
 *
 * No other command may be running: this borrows their event for a NOP.
 *
 * Return: 0 or a negative errno. With -ENOLINK the card runs on, but the proof
 * has failed, and the caller must stop events and start them again.
 */
int tavor_events_prove_eq(struct tavor_eq *eq)
{
	struct tavor_fw *fw = eq->fw;
	struct tavor_eq *commands = tavor_first_eq(fw, TAVOR_VECTOR_COMMAND);
	int err;

	tavor_cmdq_use_polling(fw);
	err = tavor_move_command_events(commands, eq) ?: tavor_move_command_events(eq, commands);
	if (err) {
		tavor_cmd_unmap_events(fw, eq->eqn, COMMAND_EVENTS);
		return tavor_failed(fw) ? err : -ENOLINK;
	}
	tavor_cmdq_use_events(fw, commands->vector);
	return 0;
}

/* From here on, the events of @set go to @eq, which is on the async vector. */
int tavor_events_move(struct tavor_eq *eq, enum tavor_event_set set)
{
	static const u64 events[TAVOR_NUM_EVENT_SETS] = {
		[TAVOR_EVENTS_FAILURE] = FAILURE_EVENTS,
		[TAVOR_EVENTS_PROGRESS] = PROGRESS_EVENTS,
		[TAVOR_EVENTS_MIGRATION] = PATH_EVENTS,
	};

	return tavor_map_async_events(eq, events[set]);
}

/*
 * Connects the EQ for CQ errors, if they have their own. It first serves to prove that
 * an event can move, and that EQs can share a vector. Returns as tavor_events_prove_eq().
 */
int tavor_events_add_cq_error_eq(struct tavor_fw *fw)
{
	struct tavor_eq *eq = fw->cq_error_eq;

	if (eq == tavor_first_eq(fw, TAVOR_VECTOR_ASYNC))
		return 0;
	return tavor_events_prove_eq(eq) ?: tavor_map_async_events(eq, EVENT(CQ_ERROR));
}

/**
 * tavor_events_start() - connect the EQs, and run commands by event from here on
 * @fw: the card, with an EQ on each vector
 *
 * Return: 0, -ENOLINK if the card works but its interrupt does not arrive, or
 * another negative errno.
 */
int tavor_events_start(struct tavor_fw *fw)
{
	struct tavor_eq *commands = tavor_first_eq(fw, TAVOR_VECTOR_COMMAND);
	struct tavor_eq *async = tavor_first_eq(fw, TAVOR_VECTOR_ASYNC);
	int err;

	err = tavor_request_irqs(fw);
	if (err)
		return err;

	err = tavor_map_async_events(async, async == fw->cq_error_eq ?
				     ASYNC_EVENTS | EVENT(CQ_ERROR) : ASYNC_EVENTS);
	if (err)
		goto err_irqs;
	err = tavor_cmd_map_events(fw, commands->eqn, COMMAND_EVENTS);
	if (err)
		goto err_async;
	err = tavor_test_interrupt(commands, 0);
	if (err)
		goto err_commands;

	tavor_cmdq_use_events(fw, commands->vector);
	return 0;

err_commands:
	tavor_cmd_unmap_events(fw, commands->eqn, COMMAND_EVENTS);
err_async:
	tavor_unmap_async_events(fw);
err_irqs:
	tavor_free_irqs(fw);
	return err;
}

void tavor_events_stop(struct tavor_fw *fw)
{
	tavor_cmdq_use_polling(fw);
	tavor_cmd_unmap_events(fw, tavor_first_eq(fw, TAVOR_VECTOR_COMMAND)->eqn, COMMAND_EVENTS);
	tavor_unmap_async_events(fw);
	tavor_free_irqs(fw);
}

/**
 * tavor_vectors_alloc() - decide how many vectors there will be, and get their interrupts
 * @fw: the card
 * @msix: the most MSI-X vectors, or 0 for INTx
 *
 * With MSI-X there is a completion vector for each CPU, as far as they go.
 *
 * Return: 0, or a negative errno if that kind of interrupt cannot be had.
 */
int tavor_vectors_alloc(struct tavor_fw *fw, u32 msix)
{
	const struct tavor_limit *limit = &fw->caps.tables[TAVOR_TABLE_EQ];
	int usable = min_t(int, limit->max, TAVOR_ECR_EQS) - limit->reserved;
	int wanted = min_t(int, min(TAVOR_VECTOR_COMPLETION + num_online_cpus(), msix), usable);
	int i, irqs;

	if (usable < TAVOR_MIN_VECTORS)
		return -ENOSPC;
	if (!msix && fw->caps.inta_pin > TAVOR_MAX_PIN)
		return -ENXIO;

	irqs = msix ? pci_alloc_irq_vectors(fw->pdev, TAVOR_MIN_VECTORS, wanted, PCI_IRQ_MSIX) :
		      pci_alloc_irq_vectors(fw->pdev, 1, 1, PCI_IRQ_INTX);
	tavor_card_keep_stopped(fw);
	if (irqs < 0)
		return irqs;

	fw->vectors = kzalloc_objs(*fw->vectors, msix ? irqs : TAVOR_MIN_VECTORS);
	if (!fw->vectors) {
		tavor_vectors_free(fw);
		return -ENOMEM;
	}

	fw->msix = msix;
	fw->num_vectors = msix ? irqs : TAVOR_MIN_VECTORS;
	for (i = 0; i < fw->num_vectors; i++)
		tavor_vector_init(&fw->vectors[i], fw);
	return 0;
}

/* Their EQs must have been destroyed. */
void tavor_vectors_free(struct tavor_fw *fw)
{
	while (fw->num_vectors)
		cancel_work_sync(&fw->vectors[--fw->num_vectors].backlog);
	kfree(fw->vectors);
	fw->vectors = NULL;
	pci_free_irq_vectors(fw->pdev);
	tavor_card_keep_stopped(fw);
}
