// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Start-up and teardown
 *
 * One list of steps serves probe, resume and recovery. Read backwards, it
 * serves remove, suspend, shutdown, recovery and a start that fails halfway.
 * Teardown cannot fail: if the card refuses to give memory back it is
 * stopped, and from then on commands return at once. The last thing that
 * teardown does is to reset a card that has failed. The steps are the same for
 * every family, which differ only behind each layer's operations.
 */

#include "fw/uar.h"
#include "tavor.h"

struct tavor_step {
	/* Completes "cannot ...". */
	const char *action;
	int (*up)(struct tavor_dev *dev);
	void (*down)(struct tavor_dev *dev);
};

static int tavor_step_attach(struct tavor_dev *dev)
{
	int err = tavor_card_attach(&dev->fw);

	if (!err && dev->params.tune_pci)
		tavor_pci_tune(&dev->fw);
	return err;
}

static void tavor_step_detach(struct tavor_dev *dev)
{
	tavor_card_detach(&dev->fw);
}

static int tavor_step_start_fw(struct tavor_dev *dev)
{
	int err = dev->fw.ops->start(&dev->fw);

	/* Firmware that starts holds nothing of an earlier owner's: see tavor_card_attach(). */
	if (!err)
		tavor_card_enable_dma(&dev->fw);
	return err;
}

static void tavor_step_stop_fw(struct tavor_dev *dev)
{
	dev->fw.ops->stop(&dev->fw);
}

static int tavor_step_query(struct tavor_dev *dev)
{
	int err = dev->fw.ops->query_caps(&dev->fw);

	/* A wrong BAR can make the query fail, and is then the more useful thing to log. */
	return tavor_pci_check_bars(&dev->fw) ?: err;
}

static int tavor_step_watch(struct tavor_dev *dev)
{
	tavor_health_watch(&dev->fw);
	return 0;
}

static void tavor_step_unwatch(struct tavor_dev *dev)
{
	tavor_health_unwatch(&dev->fw);
}

static int tavor_step_init_hmc(struct tavor_dev *dev)
{
	return tavor_hmc_init(&dev->hmc, &dev->fw, dev->family->hmc, &dev->params.request);
}

static void tavor_step_cleanup_hmc(struct tavor_dev *dev)
{
	tavor_hmc_cleanup(&dev->hmc);
}

static int tavor_step_init_hca(struct tavor_dev *dev)
{
	return tavor_hmc_enable(&dev->hmc);
}

static void tavor_step_close_hca(struct tavor_dev *dev)
{
	tavor_hmc_disable(&dev->hmc);
}

static int tavor_step_identify(struct tavor_dev *dev)
{
	return tavor_query_adapter(&dev->fw);
}

static int tavor_step_map_uar(struct tavor_dev *dev)
{
	return tavor_uars_init(&dev->fw);
}

static void tavor_step_unmap_uar(struct tavor_dev *dev)
{
	tavor_uars_cleanup(&dev->fw);
}

static int tavor_step_register(struct tavor_dev *dev)
{
	dev->ib = tavor_verbs_register(&dev->hmc, dev->family->verbs, &dev->verbs);
	return PTR_ERR_OR_ZERO(dev->ib);
}

static void tavor_step_unregister(struct tavor_dev *dev)
{
	/* A card that has just been pulled out must not cost a command's timeout. */
	tavor_health_check(&dev->fw);
	tavor_verbs_unregister(dev->ib);
}

static const struct tavor_step steps[] = {
	{ "reset the card",		tavor_step_attach,	  tavor_step_detach },
	{ "start the firmware",		tavor_step_start_fw,	  tavor_step_stop_fw },
	{ "use the card",		tavor_step_query },
	{ "watch the card",		tavor_step_watch,	  tavor_step_unwatch },
	{ "lay out the tables",		tavor_step_init_hmc,	  tavor_step_cleanup_hmc },
	{ "enable the tables",		tavor_step_init_hca,	  tavor_step_close_hca },
	{ "identify the board",		tavor_step_identify },
	{ "map the doorbells",		tavor_step_map_uar,	  tavor_step_unmap_uar },
	{ "set up interrupts",		tavor_interrupts_start,	  tavor_interrupts_stop },
	{ "list the resources",		tavor_resources_register, tavor_resources_unregister },
	{ "register the RDMA device",	tavor_step_register,	  tavor_step_unregister },
};

bool tavor_is_up(const struct tavor_dev *dev)
{
	return dev->steps == ARRAY_SIZE(steps);
}

void tavor_teardown(struct tavor_dev *dev)
{
	devl_assert_locked(priv_to_devlink(dev));
	while (dev->steps) {
		const struct tavor_step *step = &steps[--dev->steps];

		if (step->down)
			step->down(dev);
	}
}

/* On failure, nothing of the start is left. */
int tavor_start(struct tavor_dev *dev)
{
	devl_assert_locked(priv_to_devlink(dev));
	for (; !tavor_is_up(dev); dev->steps++) {
		const struct tavor_step *step = &steps[dev->steps];
		int err = step->up(dev);

		if (err) {
			dev_err(dev->fw.dev, "cannot %s: %pe\n", step->action, ERR_PTR(err));
			tavor_teardown(dev);
			return err;
		}
	}

	/* The RDMA core's clients keep their errors to themselves, so no step may have noticed. */
	if (tavor_failed(&dev->fw)) {
		dev_err(dev->fw.dev, "the card stopped while it was being started\n");
		tavor_teardown(dev);
		return -EIO;
	}
	return 0;
}
