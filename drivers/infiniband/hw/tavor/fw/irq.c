// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Interrupts: an MSI-X vector for each EQ, or one shared INTx line for all. */

#include <linux/interrupt.h>
#include <linux/iopoll.h>
#include <linux/slab.h>

#include "fw/cmd.h"
#include "fw/cmdq.h"
#include "fw/eq.h"

/* How long after its EQ entry the test command's interrupt may arrive */
#define TEST_POLL_US	USEC_PER_MSEC
#define TEST_TIMEOUT_US	(300 * USEC_PER_MSEC)

#define EVENT(name)	BIT_ULL(TAVOR_EVENT_##name)
#define COMMAND_EVENTS	EVENT(COMMAND_DONE)
#define SRQ_EVENTS	(EVENT(SRQ_FATAL) | EVENT(LAST_WQE) | EVENT(SRQ_LIMIT))
#define ASYNC_EVENTS	(EVENT(PATH_MIGRATED) | EVENT(ESTABLISHED) | EVENT(SEND_DRAINED) | \
			 EVENT(CQ_ERROR) | EVENT(QP_FATAL) | EVENT(MIGRATION_FAILED) | \
			 EVENT(DEVICE_FATAL) | EVENT(PORT_CHANGE) | EVENT(ECC_ERROR) | \
			 EVENT(EQ_OVERFLOW) | EVENT(INVALID_REQUEST) | EVENT(ACCESS_VIOLATION))

static irqreturn_t tavor_msix_interrupt(int irq, void *eq)
{
	tavor_eq_interrupt(eq);
	return IRQ_HANDLED;
}

static void tavor_free_msix_irqs(struct tavor_fw *fw, u32 count)
{
	while (count--) {
		int irq = pci_irq_vector(fw->pdev, count);

		irq_update_affinity_hint(irq, NULL);
		free_irq(irq, &fw->eqs[count]);
	}
}

static int tavor_request_msix_irq(struct tavor_fw *fw, u32 vector)
{
	int irq = pci_irq_vector(fw->pdev, vector);
	int completion = vector - TAVOR_EQ_COMPLETION;
	struct tavor_eq *eq = &fw->eqs[vector];
	unsigned int cpu;
	int err;

	if (completion >= 0)
		snprintf(eq->name, sizeof(eq->name), KBUILD_MODNAME "-comp%d@pci:%s",
			 completion, pci_name(fw->pdev));
	else
		snprintf(eq->name, sizeof(eq->name), KBUILD_MODNAME "-%s@pci:%s",
			 vector == TAVOR_EQ_ASYNC ? "async" : "cmd", pci_name(fw->pdev));

	err = request_irq(irq, tavor_msix_interrupt, 0, eq->name, eq);
	if (err || completion < 0)
		return err;

	cpu = cpumask_local_spread(completion, dev_to_node(fw->dev));
	irq_set_affinity_and_hint(irq, cpumask_of(cpu));
	return 0;
}

static int tavor_request_irqs(struct tavor_fw *fw)
{
	struct tavor_eq *first = fw->eqs;
	u32 i;

	if (!fw->msix) {
		snprintf(first->name, sizeof(first->name), KBUILD_MODNAME "@pci:%s",
			 pci_name(fw->pdev));
		return request_irq(pci_irq_vector(fw->pdev, 0), fw->ops->intx_interrupt,
				   IRQF_SHARED, first->name, fw);
	}

	for (i = 0; i < fw->num_eqs; i++) {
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
		tavor_free_msix_irqs(fw, fw->num_eqs);
	} else {
		fw->ops->clear_intx(fw);
		free_irq(pci_irq_vector(fw->pdev, 0), fw);
	}
}

static u64 tavor_async_event_mask(struct tavor_fw *fw)
{
	return ASYNC_EVENTS | (fw->caps.flags & TAVOR_CAP_SRQ ? SRQ_EVENTS : 0);
}

static bool tavor_eq_has_interrupted(const struct tavor_eq *eq)
{
	return READ_ONCE(eq->interrupted);
}

/* The NOP completes by polling too, so slow firmware is not mistaken for a lost interrupt. */
static int tavor_test_interrupt(struct tavor_fw *fw, struct tavor_eq *eq)
{
	bool arrived;
	int err;

	WRITE_ONCE(eq->interrupted, false);
	tavor_cmdq_use_events(fw, eq);
	err = tavor_cmd_nop(fw);
	tavor_cmdq_use_polling(fw);
	if (err)
		return err;
	if (readx_poll_timeout(tavor_eq_has_interrupted, eq, arrived, arrived,
			       TEST_POLL_US, TEST_TIMEOUT_US))
		return -ENOLINK;
	return 0;
}

static int tavor_move_command_events(struct tavor_fw *fw, struct tavor_eq *eq)
{
	int err = tavor_cmd_map_events(fw, eq->eqn, COMMAND_EVENTS);

	return err && !tavor_failed(fw) ? -ENOLINK : err;
}

/*
 * Shipped drivers have used the first three MSI-X vectors only, so each further
 * one has to deliver the event of a NOP. Firmware that will not move that event
 * proves none of them. With -ENOLINK, *@working vectors may be used.
 */
static int tavor_test_more_vectors(struct tavor_fw *fw, u32 *working)
{
	int err;

	for (*working = TAVOR_MIN_EQS; *working < fw->num_eqs; ++*working) {
		struct tavor_eq *eq = &fw->eqs[*working];

		err = tavor_move_command_events(fw, eq) ?: tavor_test_interrupt(fw, eq);
		if (err) {
			tavor_cmd_unmap_events(fw, eq->eqn, COMMAND_EVENTS);
			return err;
		}
	}
	if (fw->num_eqs == TAVOR_MIN_EQS)
		return 0;

	*working = TAVOR_MIN_EQS;
	return tavor_move_command_events(fw, &fw->eqs[TAVOR_EQ_COMMAND]);
}

/**
 * tavor_events_start() - connect the EQs, and run commands by event from here on
 * @fw: the card, with all its EQs created
 * @working: with -ENOLINK, how many MSI-X vectors are worth another try, or 0
 *
 * Return: 0, -ENOLINK if the card works but an interrupt does not arrive, or
 * another negative errno.
 */
int tavor_events_start(struct tavor_fw *fw, u32 *working)
{
	struct tavor_eq *commands = &fw->eqs[TAVOR_EQ_COMMAND];
	int err;

	*working = 0;
	err = tavor_request_irqs(fw);
	if (err)
		return err;

	err = tavor_cmd_map_events(fw, fw->eqs[TAVOR_EQ_ASYNC].eqn, tavor_async_event_mask(fw));
	if (err)
		goto err_irqs;
	err = tavor_cmd_map_events(fw, commands->eqn, COMMAND_EVENTS);
	if (err)
		goto err_async;
	err = tavor_test_interrupt(fw, commands) ?: tavor_test_more_vectors(fw, working);
	if (err)
		goto err_commands;

	tavor_cmdq_use_events(fw, commands);
	return 0;

err_commands:
	tavor_cmd_unmap_events(fw, commands->eqn, COMMAND_EVENTS);
err_async:
	tavor_cmd_unmap_events(fw, fw->eqs[TAVOR_EQ_ASYNC].eqn, tavor_async_event_mask(fw));
err_irqs:
	tavor_free_irqs(fw);
	return err;
}

void tavor_events_stop(struct tavor_fw *fw)
{
	tavor_cmdq_use_polling(fw);
	tavor_cmd_unmap_events(fw, fw->eqs[TAVOR_EQ_COMMAND].eqn, COMMAND_EVENTS);
	tavor_cmd_unmap_events(fw, fw->eqs[TAVOR_EQ_ASYNC].eqn, tavor_async_event_mask(fw));
	tavor_free_irqs(fw);
}

/**
 * tavor_vectors_alloc() - decide how many EQs there will be, and get their interrupts
 * @fw: the card
 * @msix: the most MSI-X vectors, one for each EQ, or 0 for INTx
 *
 * With MSI-X there is a completion EQ for each CPU, as far as the vectors go.
 *
 * Return: 0, or a negative errno if that kind of interrupt cannot be had.
 */
int tavor_vectors_alloc(struct tavor_fw *fw, u32 msix)
{
	const struct tavor_limit *limit = &fw->caps.tables[TAVOR_TABLE_EQ];
	int usable = min_t(int, limit->max, TAVOR_MAX_EQS) - limit->reserved;
	int wanted = min_t(int, min(TAVOR_EQ_COMPLETION + num_online_cpus(), msix), usable);
	int vectors;

	if (usable < TAVOR_MIN_EQS)
		return -ENOSPC;
	if (!msix && fw->caps.inta_pin > TAVOR_MAX_PIN)
		return -ENXIO;

	vectors = msix ? pci_alloc_irq_vectors(fw->pdev, TAVOR_MIN_EQS, wanted, PCI_IRQ_MSIX) :
			 pci_alloc_irq_vectors(fw->pdev, 1, 1, PCI_IRQ_INTX);
	tavor_card_keep_stopped(fw);
	if (vectors < 0)
		return vectors;

	fw->msix = msix;
	fw->num_eqs = msix ? vectors : TAVOR_MIN_EQS;
	fw->eqs = kzalloc_objs(*fw->eqs, fw->num_eqs);
	if (!fw->eqs) {
		tavor_vectors_free(fw);
		return -ENOMEM;
	}
	return 0;
}

void tavor_vectors_free(struct tavor_fw *fw)
{
	kfree(fw->eqs);
	fw->eqs = NULL;
	fw->num_eqs = 0;
	pci_free_irq_vectors(fw->pdev);
	tavor_card_keep_stopped(fw);
}
