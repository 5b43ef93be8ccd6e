// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives the event queues their memory, and finds a kind of interrupt that works. */

#include "fw/eq.h"
#include "tavor.h"

static int tavor_add_eq(struct tavor_dev *dev, u32 vector)
{
	u32 max_cqs = tavor_hmc_entries(&dev->hmc, TAVOR_TABLE_CQ) -
		      tavor_hmc_used(&dev->hmc, TAVOR_TABLE_CQ);
	struct tavor_queue_memory *memory = &dev->eq_memory[vector];
	struct tavor_eq_memory eq = {
		.ring = &memory->buf,
		.entries = tavor_eq_entries(vector, max_cqs),
		.pdn = dev->hmc.pdn,
	};
	int err;

	err = tavor_queue_memory_alloc(&dev->hmc, memory, eq.entries * TAVOR_RING_ENTRY_SIZE,
				       eq.pdn, TAVOR_MPT_LOCAL_WRITE);
	if (err)
		return err;

	eq.key = memory->region.key;
	err = tavor_eq_create(&dev->fw, vector, &eq);
	if (err)
		tavor_queue_memory_free(&dev->hmc, memory);
	return err;
}

static void tavor_remove_eqs(struct tavor_dev *dev, u32 count)
{
	while (count--) {
		tavor_eq_destroy(&dev->fw.eqs[count]);
		tavor_queue_memory_free(&dev->hmc, &dev->eq_memory[count]);
	}
	kfree(dev->eq_memory);
	tavor_vectors_free(&dev->fw);
}

/* On failure, also frees the interrupt vectors that the caller has allocated. */
static int tavor_start_eqs(struct tavor_dev *dev, u32 *working)
{
	u32 created = 0;
	int err;

	dev->eq_memory = kzalloc_objs(*dev->eq_memory, dev->fw.num_eqs);
	err = dev->eq_memory ? 0 : -ENOMEM;
	while (!err && created < dev->fw.num_eqs) {
		err = tavor_add_eq(dev, created);
		created += !err;
	}

	if (!err)
		err = tavor_events_start(&dev->fw, working);
	if (err)
		tavor_remove_eqs(dev, created);
	return err;
}

int tavor_interrupts_start(struct tavor_dev *dev)
{
	u32 vectors = dev->params.msi_x ? TAVOR_MAX_EQS : 0;
	struct tavor_fw *fw = &dev->fw;
	int err;

	/* Each round that fails leaves fewer vectors. */
	while (vectors && !tavor_vectors_alloc(fw, vectors)) {
		err = tavor_start_eqs(dev, &vectors);
		if (err != -ENOLINK)
			return err;
		if (vectors)
			dev_warn(fw->dev, "MSI-X vector %u does not arrive; using those below it\n",
				 vectors);
		else
			dev_warn(fw->dev, "MSI-X messages do not arrive; falling back to INTx\n");
	}

	err = tavor_vectors_alloc(fw, 0) ?: tavor_start_eqs(dev, &vectors);
	if (err == -ENOLINK)
		dev_err(fw->dev,
			"no interrupt arrives on IRQ %u; check the BIOS and ACPI interrupt routing\n",
			fw->pdev->irq);
	return err;
}

void tavor_interrupts_stop(struct tavor_dev *dev)
{
	tavor_events_stop(&dev->fw);
	tavor_remove_eqs(dev, dev->fw.num_eqs);
}
