// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds out which interrupts work on this card and host, and starts them. */

#include "hmc/eqs.h"
#include "tavor.h"

/* What to try. An attempt that fails with -ENOLINK has lowered this for the next one. */
struct tavor_irq_attempt {
	u32 msix_vectors;	/* 0 for INTx */
	bool move_events;
	bool last;
};

/* Shipped drivers have one EQ on each of three MSI-X vectors, and never move an event. */
static int tavor_prove_extra_eqs(struct tavor_fw *fw, struct tavor_irq_attempt *attempt)
{
	int i, err;

	err = tavor_events_add_cq_error_eq(fw);
	if (err == -ENOLINK) {
		dev_warn(fw->dev,
			 "events cannot be moved between queues; using fixed ones, and one completion vector\n");
		attempt->move_events = false;
		attempt->msix_vectors = min_t(u32, attempt->msix_vectors, TAVOR_MIN_VECTORS);
	}

	for (i = TAVOR_MIN_VECTORS; !err && i < fw->num_vectors; i++) {
		err = tavor_events_prove_eq(tavor_first_eq(fw, i));
		if (err == -ENOLINK) {
			dev_warn(fw->dev, "MSI-X vector %u does not arrive; using those below it\n",
				 i);
			attempt->msix_vectors = i;
		}
	}
	return err;
}

static void tavor_no_interrupt_arrives(struct tavor_fw *fw, struct tavor_irq_attempt *attempt)
{
	if (fw->msix)
		dev_warn(fw->dev, "MSI-X messages do not arrive; falling back to INTx\n");
	else
		dev_err(fw->dev,
			"no interrupt arrives on IRQ %u; check the BIOS and ACPI interrupt routing\n",
			fw->pdev->irq);
	attempt->msix_vectors = 0;
	attempt->last = !fw->msix;
}

static int tavor_try_interrupts(struct tavor_dev *dev, struct tavor_irq_attempt *attempt)
{
	struct tavor_fw *fw = &dev->fw;
	int err;

	if (!attempt->msix_vectors || tavor_vectors_alloc(fw, attempt->msix_vectors)) {
		err = tavor_vectors_alloc(fw, 0);
		if (err)
			return err;
	}

	err = tavor_eqs_create(&dev->hmc, attempt->move_events);
	if (err)
		goto err_vectors;
	err = tavor_events_start(fw);
	if (err == -ENOLINK)
		tavor_no_interrupt_arrives(fw, attempt);
	if (err)
		goto err_eqs;
	err = tavor_prove_extra_eqs(fw, attempt);
	if (err)
		goto err_events;
	return 0;

err_events:
	tavor_events_stop(fw);
err_eqs:
	tavor_eqs_destroy(&dev->hmc);
err_vectors:
	tavor_vectors_free(fw);
	return err;
}

int tavor_interrupts_start(struct tavor_dev *dev)
{
	struct tavor_irq_attempt attempt = {
		.msix_vectors = dev->params.msi_x ? tavor_eqs_max_vectors(&dev->hmc) : 0,
		.move_events = true,
	};
	int err;

	do {
		err = tavor_try_interrupts(dev, &attempt);
	} while (err == -ENOLINK && !attempt.last);
	return err;
}

void tavor_interrupts_stop(struct tavor_dev *dev)
{
	tavor_eqs_quiesce(&dev->hmc);
	tavor_events_stop(&dev->fw);
	tavor_eqs_destroy(&dev->hmc);
	tavor_vectors_free(&dev->fw);
}
