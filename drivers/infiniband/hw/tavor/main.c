// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ib_tavor: the PCI driver for Mellanox InfiniHost and InfiniHost III cards. */

#include <linux/module.h>
#include <linux/suspend.h>

#include "fw/cmdq.h"
#include "fw/ddr/ddr.h"
#include "fw/icm/icm.h"
#include "hmc/ddr/ddr.h"
#include "hmc/icm/icm.h"
#include "tavor.h"
#include "verbs/ddr/ops.h"
#include "verbs/icm/ops.h"

#define CREATE_TRACE_POINTS
#include <trace/events/tavor.h>

static const struct tavor_family tavor_ddr_family = {
	.fw = &tavor_ddr_fw_ops,
	.hmc = &tavor_ddr_hmc_ops,
	.verbs = &tavor_ddr_verbs_ops,
	.wanted = &tavor_drive_ddr,
};

static const struct tavor_family tavor_icm_family = {
	.fw = &tavor_icm_fw_ops,
	.hmc = &tavor_icm_hmc_ops,
	.verbs = &tavor_icm_verbs_ops,
	.wanted = &tavor_drive_mem_free,
};

/* The driver_data of the PCI ids. An id that is added through sysfs gets the first. */
enum { TAVOR_MT25208_COMPAT, TAVOR_MT23108, TAVOR_MT25208, TAVOR_MT25204 };

static const struct tavor_chip {
	const char *hca_type;
	const struct tavor_family *family;
	/* major, minor and subminor of the oldest firmware that draws no warning */
	u16 firmware[3];
} tavor_chips[] = {
	[TAVOR_MT25208_COMPAT] = {
		"MT25208 (MT23108 compat mode)", &tavor_ddr_family, { 4, 8, 200 }
	},
	[TAVOR_MT23108] = { "MT23108", &tavor_ddr_family, { 3, 5, 0 } },
	[TAVOR_MT25208] = { "MT25208", &tavor_icm_family, { 5, 3, 0 } },
	[TAVOR_MT25204] = { "MT25204", &tavor_icm_family, { 1, 2, 0 } },
};

/*
 * The card keeps nothing without power, so consumers see it leave and come back.
 * That cannot wait for the device's suspend callback: a file system on an SRP
 * disk is synced when the disk leaves, and by then both would be frozen.
 */
static int tavor_pm_notify(struct notifier_block *block, unsigned long event, void *unused)
{
	struct tavor_dev *dev = container_of(block, struct tavor_dev, pm_notifier);

	if (event == PM_POST_SUSPEND || event == PM_POST_HIBERNATION || event == PM_POST_RESTORE)
		tavor_release_hold(dev, TAVOR_HOLD_SLEEP);
	else
		tavor_hold(dev, TAVOR_HOLD_SLEEP);
	return NOTIFY_OK;
}

static void tavor_warn_of_old_firmware(struct tavor_fw *fw, const u16 *wanted)
{
	const struct tavor_caps *caps = &fw->caps;
	int age = wanted[0] - caps->major ?: wanted[1] - caps->minor ?: wanted[2] - caps->subminor;

	/* The version is empty if the start did not get as far as asking for it. */
	if (caps->version[0] && age > 0)
		dev_warn(fw->dev, "firmware %s is old: if you have problems, update it to %u.%u.%u\n",
			 caps->version, wanted[0], wanted[1], wanted[2]);
}

static void tavor_log_card(struct tavor_dev *dev)
{
	const struct tavor_fw *fw = &dev->fw;
	const struct tavor_caps *caps = &fw->caps;
	char memory[48];

	fw->ops->describe_memory(fw, memory, sizeof(memory));
	dev_info(fw->dev, "%s: board %s, firmware %s, %s, %s\n", dev->verbs.name, caps->board_id,
		 caps->version, memory, fw->msix ? "MSI-X" : "INTx");
	if (!(caps->flags & TAVOR_CAP_SRQ))
		dev_info(fw->dev, "firmware %s has no SRQs, so max_srq is 0\n", caps->version);
}

static void tavor_stop_and_unregister(struct tavor_dev *dev)
{
	tavor_hold(dev, TAVOR_HOLD_UNBOUND);
	tavor_recovery_quiesce(dev);
	devlink_unregister(priv_to_devlink(dev));
	tavor_recovery_cleanup(dev);
}

static void tavor_dev_init(struct tavor_dev *dev, const struct tavor_chip *chip,
			   struct device *device)
{
	dev->family = chip->family;
	dev->fw.ops = dev->family->fw;
	dev->fw.hca_type = chip->hca_type;
	dev->fw.cmd_timeout_ms = &tavor_cmd_timeout_ms;
	dev->pm_notifier.notifier_call = tavor_pm_notify;
	tavor_health_init(&dev->fw);
	tavor_hmc_prepare(&dev->hmc);
	tavor_params_get(&dev->params, device);
	if (dev->params.fast_reg)
		dev->verbs.fast_reg = TAVOR_FAST_REG_UNPROVED;
}

static int tavor_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	const struct tavor_chip *chip = &tavor_chips[id->driver_data];
	struct devlink *devlink;
	struct tavor_dev *dev;
	int err;

	if (!*chip->family->wanted) {
		dev_info(&pdev->dev, "a module parameter leaves this card to ib_mthca\n");
		return -ENODEV;
	}

	devlink = devlink_alloc(&tavor_devlink_ops, sizeof(*dev), &pdev->dev);
	if (!devlink)
		return -ENOMEM;
	dev = devlink_priv(devlink);
	pci_set_drvdata(pdev, dev);
	tavor_dev_init(dev, chip, &pdev->dev);

	dev->fw.wq = alloc_workqueue("tavor_%s", WQ_MEM_RECLAIM | WQ_HIGHPRI | WQ_PERCPU, 0,
				     pci_name(pdev));
	if (!dev->fw.wq) {
		err = -ENOMEM;
		goto err_free;
	}
	err = tavor_pci_claim(&dev->fw, pdev);
	if (err)
		goto err_wq;
	err = tavor_cmdq_init(&dev->fw);
	if (err)
		goto err_pci;
	err = tavor_fast_reg_reporter_create(dev);
	if (err)
		goto err_cmdq;
	err = tavor_recovery_init(dev);
	if (err)
		goto err_reporter;

	/* Before the start, since the card may fail and be reported as soon as it is up. */
	devlink_register(devlink);
	err = register_pm_notifier(&dev->pm_notifier);
	if (err)
		goto err_devlink;

	err = tavor_release_hold(dev, TAVOR_HOLD_UNBOUND);
	tavor_warn_of_old_firmware(&dev->fw, chip->firmware);
	if (err)
		goto err_notifier;

	/* A suspend that has begun meanwhile puts the first start off until the resume. */
	if (dev->verbs.name[0])
		tavor_log_card(dev);
	return 0;

err_notifier:
	unregister_pm_notifier(&dev->pm_notifier);
err_devlink:
	tavor_stop_and_unregister(dev);
err_reporter:
	tavor_fast_reg_reporter_destroy(dev);
err_cmdq:
	tavor_cmdq_cleanup(&dev->fw);
err_pci:
	tavor_pci_release(&dev->fw);
err_wq:
	destroy_workqueue(dev->fw.wq);
err_free:
	devlink_free(devlink);
	return err;
}

static void tavor_remove(struct pci_dev *pdev)
{
	struct tavor_dev *dev = pci_get_drvdata(pdev);

	unregister_pm_notifier(&dev->pm_notifier);
	tavor_stop_and_unregister(dev);
	tavor_fast_reg_reporter_destroy(dev);
	tavor_cmdq_cleanup(&dev->fw);
	tavor_pci_release(&dev->fw);
	destroy_workqueue(dev->fw.wq);
	devlink_free(priv_to_devlink(dev));
}

/* The next kernel must find a card that does no DMA and raises no interrupt. */
static void tavor_shutdown(struct pci_dev *pdev)
{
	tavor_hold_for_shutdown(pci_get_drvdata(pdev));
}

/* For a card that was probed after the PM notifiers had run */
static int tavor_pm_suspend(struct device *device)
{
	tavor_hold(dev_get_drvdata(device), TAVOR_HOLD_SLEEP);
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(tavor_pm_ops, tavor_pm_suspend, NULL);

static pci_ers_result_t tavor_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	tavor_pci_error_begin(pci_get_drvdata(pdev));
	return state == pci_channel_io_perm_failure ?
		PCI_ERS_RESULT_DISCONNECT : PCI_ERS_RESULT_NEED_RESET;
}

/* The start that follows restores the configuration, and resets the card itself. */
static pci_ers_result_t tavor_slot_reset(struct pci_dev *pdev)
{
	return PCI_ERS_RESULT_RECOVERED;
}

static void tavor_error_resume(struct pci_dev *pdev)
{
	tavor_pci_error_end(pci_get_drvdata(pdev));
}

static void tavor_reset_prepare(struct pci_dev *pdev)
{
	tavor_hold(pci_get_drvdata(pdev), TAVOR_HOLD_PCI_RESET);
}

static void tavor_reset_done(struct pci_dev *pdev)
{
	tavor_release_hold(pci_get_drvdata(pdev), TAVOR_HOLD_PCI_RESET);
}

static const struct pci_error_handlers tavor_error_handlers = {
	.error_detected = tavor_error_detected,
	.slot_reset = tavor_slot_reset,
	.resume = tavor_error_resume,
	.reset_prepare = tavor_reset_prepare,
	.reset_done = tavor_reset_done,
};

#define TAVOR_PCI_ID(vendor, device, chip) \
	{ PCI_VDEVICE(vendor, PCI_DEVICE_ID_MELLANOX_##device), .driver_data = (chip) }

static const struct pci_device_id tavor_pci_ids[] = {
	TAVOR_PCI_ID(MELLANOX, TAVOR, TAVOR_MT23108),
	TAVOR_PCI_ID(MELLANOX, ARBEL_COMPAT, TAVOR_MT25208_COMPAT),
	TAVOR_PCI_ID(MELLANOX, ARBEL, TAVOR_MT25208),
	TAVOR_PCI_ID(MELLANOX, SINAI, TAVOR_MT25204),
	TAVOR_PCI_ID(MELLANOX, SINAI_OLD, TAVOR_MT25204),
	TAVOR_PCI_ID(TOPSPIN, TAVOR, TAVOR_MT23108),
	TAVOR_PCI_ID(TOPSPIN, ARBEL_COMPAT, TAVOR_MT25208_COMPAT),
	TAVOR_PCI_ID(TOPSPIN, ARBEL, TAVOR_MT25208),
	TAVOR_PCI_ID(TOPSPIN, SINAI, TAVOR_MT25204),
	TAVOR_PCI_ID(TOPSPIN, SINAI_OLD, TAVOR_MT25204),
	{}
};
MODULE_DEVICE_TABLE(pci, tavor_pci_ids);

static struct pci_driver tavor_driver = {
	.name = KBUILD_MODNAME,
	.id_table = tavor_pci_ids,
	.probe = tavor_probe,
	.remove = tavor_remove,
	.shutdown = tavor_shutdown,
	.driver.pm = pm_sleep_ptr(&tavor_pm_ops),
	.err_handler = &tavor_error_handlers,
};

static int __init tavor_init(void)
{
	int err = tavor_verbs_init();

	if (err)
		return err;
	err = pci_register_driver(&tavor_driver);
	if (err)
		tavor_verbs_cleanup();
	return err;
}
module_init(tavor_init);

static void __exit tavor_exit(void)
{
	pci_unregister_driver(&tavor_driver);
	tavor_verbs_cleanup();
}
module_exit(tavor_exit);

MODULE_DESCRIPTION("Mellanox InfiniHost and InfiniHost III InfiniBand driver");
MODULE_LICENSE("Dual BSD/GPL");
