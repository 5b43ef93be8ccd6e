// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Noticing that the card has failed, and stopping it. */

#include <linux/bitfield.h>

#include "fw/cmdq.h"
#include "fw/fw.h"

#define POLL_INTERVAL	HZ

/* Returns false if bus mastering still reads as enabled, as on a function that has hung. */
static bool tavor_clear_bus_master(struct pci_dev *pdev)
{
	u16 command;

	pci_clear_master(pdev);
	/* The read also flushes the card's posted writes to memory. */
	pci_read_config_word(pdev, PCI_COMMAND, &command);
	return !(command & PCI_COMMAND_MASTER);
}

/* Falls back on the card's own bridge, but on no other: those serve other devices too. */
static void tavor_stop_dma(struct tavor_fw *fw)
{
	struct pci_dev *bridge = fw->config.bridge;
	bool stopped = tavor_clear_bus_master(fw->pdev) ||
		       (bridge && tavor_clear_bus_master(bridge));

	/* A card that has gone reads as all ones. */
	WRITE_ONCE(fw->dma_goes_on, !stopped && pci_device_is_present(fw->pdev));
}

static void tavor_card_fail(struct tavor_fw *fw, const struct tavor_failure *failure)
{
	struct tavor_health *health = &fw->health;
	unsigned long flags;

	/* Whoever returns from here, or sees the flag, may free what the card could reach. */
	spin_lock_irqsave(&health->lock, flags);
	if (!fw->failed) {
		tavor_stop_dma(fw);
		/* Pairs with the barrier in tavor_poll_stopped(). */
		smp_store_release(&fw->failed, true);

		health->last = *failure;
		tavor_count(fw, TAVOR_COUNT_CARD_FAILURES);
		dev_err(fw->dev, "card stopped: %s\n", failure->cause);
		if (fw->dma_goes_on)
			dev_crit(fw->dev, "its bus mastering cannot be turned off\n");

		tavor_cmdq_wake(&fw->cmdq);
		raw_notifier_call_chain(&health->notifiers, 0, NULL);
	}
	spin_unlock_irqrestore(&health->lock, flags);
}

/**
 * tavor_card_stop() - end the card's DMA and fail all commands, from any context
 * @fw: the card
 * @fmt: the cause, for the log and the health reporter
 * @...: arguments for @fmt
 *
 * Only the first call after a reset has an effect.
 */
void tavor_card_stop(struct tavor_fw *fw, const char *fmt, ...)
{
	struct tavor_failure failure = { .began = jiffies };
	va_list args;

	va_start(args, fmt);
	vsnprintf(failure.cause, sizeof(failure.cause), fmt, args);
	va_end(args);
	tavor_card_fail(fw, &failure);
}

void tavor_card_timed_out(struct tavor_fw *fw, const char *command, unsigned int timeout_ms)
{
	struct tavor_failure failure = { .began = jiffies - msecs_to_jiffies(timeout_ms) };

	snprintf(failure.cause, sizeof(failure.cause), "%s timed out after %u ms", command,
		 timeout_ms);
	tavor_card_fail(fw, &failure);
}

/* Call after the PCI core has rewritten PCI_COMMAND, which may race with a stop and undo it. */
void tavor_card_keep_stopped(struct tavor_fw *fw)
{
	spin_lock_irq(&fw->health.lock);
	if (fw->failed)
		tavor_stop_dma(fw);
	spin_unlock_irq(&fw->health.lock);
}

static const char *tavor_catastrophic_error_name(u32 first_word)
{
	switch (FIELD_GET(TAVOR_ERROR_CAUSE, first_word)) {
	case TAVOR_ERROR_INTERNAL:
		return "internal error";
	case TAVOR_ERROR_HOST_BUS:
		return "host bus error";
	case TAVOR_ERROR_DDR_DATA:
		return "card memory data error";
	case TAVOR_ERROR_PARITY:
		return "internal parity error";
	default:
		return "unknown cause";
	}
}

void tavor_health_check(struct tavor_fw *fw)
{
	struct tavor_failure failure = { .began = jiffies, .error_words = fw->caps.error_words };
	u32 i, first, any = 0, buffer = fw->caps.error_offset;

	if (tavor_failed(fw))
		return;
	if (pci_channel_offline(fw->pdev)) {
		tavor_card_stop(fw, "it is off the PCI bus");
		return;
	}

	for (i = 0; i < failure.error_words; i++) {
		failure.error_buffer[i] = tavor_read_cr(fw, buffer + i * sizeof(u32));
		any |= failure.error_buffer[i];
	}

	/* Without an error buffer, any register tells whether the card is there. */
	first = i ? failure.error_buffer[0] : tavor_read_cr(fw, TAVOR_HCR_CONTROL);
	if (PCI_POSSIBLE_ERROR(first)) {
		tavor_card_stop(fw, "its registers read as all ones");
	} else if (any) {
		snprintf(failure.cause, sizeof(failure.cause), "catastrophic error (%s)",
			 tavor_catastrophic_error_name(failure.error_buffer[0]));
		tavor_card_fail(fw, &failure);
	}
}

static void tavor_health_work(struct work_struct *work)
{
	struct tavor_fw *fw = container_of(work, struct tavor_fw, health.poll.work);

	tavor_health_check(fw);
	if (!tavor_failed(fw))
		queue_delayed_work(fw->wq, &fw->health.poll, POLL_INTERVAL);
}

void tavor_health_watch(struct tavor_fw *fw)
{
	queue_delayed_work(fw->wq, &fw->health.poll, POLL_INTERVAL);
}

void tavor_health_unwatch(struct tavor_fw *fw)
{
	cancel_delayed_work_sync(&fw->health.poll);
}

void tavor_health_last_failure(struct tavor_fw *fw, struct tavor_failure *failure)
{
	spin_lock_irq(&fw->health.lock);
	*failure = fw->health.last;
	spin_unlock_irq(&fw->health.lock);
}

/* The notifier runs once for each failure, in any context, under the health lock. */
void tavor_failure_notifier_register(struct tavor_fw *fw, struct notifier_block *block)
{
	spin_lock_irq(&fw->health.lock);
	raw_notifier_chain_register(&fw->health.notifiers, block);
	spin_unlock_irq(&fw->health.lock);
}

void tavor_failure_notifier_unregister(struct tavor_fw *fw, struct notifier_block *block)
{
	spin_lock_irq(&fw->health.lock);
	raw_notifier_chain_unregister(&fw->health.notifiers, block);
	spin_unlock_irq(&fw->health.lock);
}

void tavor_health_init(struct tavor_fw *fw)
{
	spin_lock_init(&fw->health.lock);
	RAW_INIT_NOTIFIER_HEAD(&fw->health.notifiers);
	INIT_DELAYED_WORK(&fw->health.poll, tavor_health_work);
}
