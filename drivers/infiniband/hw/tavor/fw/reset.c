// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The card's reset, which wipes its configuration space and that of its bridge. */

#include <linux/delay.h>
#include <linux/iopoll.h>
#include <linux/slab.h>

#include "fw/fw.h"

/* Any access this soon after a reset ends in a master abort, which is fatal on some hosts. */
#define RESET_QUIET_MS		1000
#define RESET_POLL_US		(100 * USEC_PER_MSEC)
#define RESET_TIMEOUT_US	(10 * USEC_PER_SEC)

/* A PCI-X bridge's upstream and downstream split control words, which the PCI core omits */
#define PCI_X_BRIDGE_SPLIT_CONTROL	8

static struct pci_dev *tavor_find_own_bridge(struct pci_dev *pdev)
{
	struct pci_dev *bridge = pci_upstream_bridge(pdev);

	if (bridge && bridge->vendor == pdev->vendor &&
	    bridge->device == pdev->device + TAVOR_BRIDGE_ID_OFFSET)
		return bridge;
	return NULL;
}

/* Returns the configuration offset of a split control word, or 0 if there is none. */
static int tavor_split_control_offset(struct pci_dev *bridge, int i)
{
	int cap = pci_find_capability(bridge, PCI_CAP_ID_PCIX);

	return cap ? cap + PCI_X_BRIDGE_SPLIT_CONTROL + i * sizeof(u32) : 0;
}

static int tavor_save_pci_state(struct pci_dev *pdev, struct pci_saved_state **saved)
{
	struct pci_saved_state *state;
	int err;

	err = pci_save_state(pdev);
	if (err)
		return err;
	state = pci_store_saved_state(pdev);
	if (!state)
		return -ENOMEM;
	kfree(*saved);
	*saved = state;
	return 0;
}

/* Restores all but bus mastering: if the reset has not worked, the card must do no DMA. */
static void tavor_restore_pci_state(struct pci_dev *pdev, struct pci_saved_state *saved)
{
	if (pci_load_saved_state(pdev, saved))
		return;
	pci_clear_master(pdev);
	pdev->saved_config_space[PCI_COMMAND / sizeof(u32)] &= ~PCI_COMMAND_MASTER;
	pci_restore_state(pdev);
}

static int tavor_save_config(struct tavor_fw *fw)
{
	struct tavor_pci_config *config = &fw->config;
	int i, err;

	err = tavor_save_pci_state(fw->pdev, &config->card_state);
	if (err || !config->bridge)
		return err;

	for (i = 0; i < ARRAY_SIZE(config->split_control); i++) {
		int where = tavor_split_control_offset(config->bridge, i);

		if (where)
			pci_read_config_dword(config->bridge, where, &config->split_control[i]);
	}
	return tavor_save_pci_state(config->bridge, &config->bridge_state);
}

static void tavor_restore_config(struct tavor_fw *fw)
{
	struct tavor_pci_config *config = &fw->config;
	int i;

	if (config->bridge) {
		for (i = 0; i < ARRAY_SIZE(config->split_control); i++) {
			int where = tavor_split_control_offset(config->bridge, i);

			if (where)
				pci_write_config_dword(config->bridge, where,
						       config->split_control[i]);
		}
		tavor_restore_pci_state(config->bridge, config->bridge_state);
	}
	tavor_restore_pci_state(fw->pdev, config->card_state);
}

static bool tavor_config_intact(struct pci_dev *pdev)
{
	u16 command;

	pci_read_config_word(pdev, PCI_COMMAND, &command);
	return !PCI_POSSIBLE_ERROR(command) && (command & PCI_COMMAND_MEMORY);
}

/* Returns 0, -ENODEV if the card does not answer afterwards, or -EALREADY if nothing was wiped. */
static int tavor_reset_and_restore(struct tavor_fw *fw, struct pci_dev *outermost)
{
	struct pci_dev *bridge = fw->config.bridge;
	bool card_locked, bridge_locked, present;
	int err = -ENODEV;

	/* Only try: a holder already keeps user space out, and may be waiting for us. */
	bridge_locked = bridge && pci_cfg_access_trylock(bridge);
	card_locked = pci_cfg_access_trylock(fw->pdev);

	iowrite32be(TAVOR_RESET_START, fw->cr + TAVOR_RESET);
	msleep(RESET_QUIET_MS);
	read_poll_timeout(pci_device_is_present, present, present || pci_channel_offline(fw->pdev),
			  RESET_POLL_US, RESET_TIMEOUT_US, false, outermost);
	if (present) {
		bool wiped = !tavor_config_intact(outermost) || !tavor_config_intact(fw->pdev);

		err = wiped ? 0 : -EALREADY;
		tavor_restore_config(fw);
	}

	if (card_locked)
		pci_cfg_access_unlock(fw->pdev);
	if (bridge_locked)
		pci_cfg_access_unlock(bridge);
	return err;
}

static int tavor_reset_card(struct tavor_fw *fw)
{
	struct pci_dev *outermost = fw->config.bridge ?: fw->pdev;
	int err;

	/* An absent card cannot be reset, and waiting for it would hold up remove(). */
	if (!pci_device_is_present(outermost)) {
		dev_err(fw->dev, "the card does not answer on the PCI bus\n");
		return -ENODEV;
	}

	/*
	 * Keep what the operator has tuned since the last reset. If that cannot
	 * be saved, the earlier copy still gives a working card.
	 */
	if (tavor_config_intact(fw->pdev))
		tavor_save_config(fw);
	else
		tavor_restore_config(fw);

	err = tavor_reset_and_restore(fw, outermost);
	if (err == -ENODEV || !tavor_config_intact(fw->pdev)) {
		dev_err(fw->dev, "the card did not come back from its reset\n");
		return -ENODEV;
	}
	if (err)
		dev_warn(fw->dev, "the card seems to have ignored its reset\n");
	return err;
}

void tavor_card_enable_dma(struct tavor_fw *fw)
{
	if (fw->config.bridge)
		pci_set_master(fw->config.bridge);
	pci_set_master(fw->pdev);
	tavor_card_keep_stopped(fw);
}

/**
 * tavor_card_attach() - reset the card, unless that has just been done
 * @fw: the card
 *
 * A card that has ignored its reset may still hold addresses of memory that is
 * free by now. If it is known to have failed, it is refused. Otherwise it gets no
 * bus mastering until its firmware has started, which running firmware refuses.
 *
 * Return: 0, or a negative errno.
 */
int tavor_card_attach(struct tavor_fw *fw)
{
	int err = 0;

	if (pci_channel_offline(fw->pdev))
		return -ENODEV;

	if (!fw->config.just_reset) {
		pci_clear_master(fw->pdev);
		err = tavor_reset_card(fw);
	}
	if (err == -ENODEV)
		return err;
	if (err && tavor_failed(fw))
		return -EIO;

	fw->config.just_reset = false;
	WRITE_ONCE(fw->failed, false);
	if (!err)
		tavor_card_enable_dma(fw);
	return 0;
}

/*
 * A failed card still holds addresses of memory that is free by now, and would
 * use them as soon as its next owner enabled bus mastering. So it is reset.
 */
void tavor_card_detach(struct tavor_fw *fw)
{
	pci_clear_master(fw->pdev);
	if (tavor_failed(fw) && !pci_channel_offline(fw->pdev) &&
	    pci_device_is_present(fw->config.bridge ?: fw->pdev))
		fw->config.just_reset = !tavor_reset_card(fw);
}

/* Whoever takes the card now may do anything to it, so the next attach resets it. */
void tavor_card_hand_over(struct tavor_fw *fw)
{
	fw->config.just_reset = false;
}

int tavor_config_init(struct tavor_fw *fw)
{
	int err;

	fw->config.bridge = tavor_find_own_bridge(fw->pdev);
	err = tavor_save_config(fw);
	if (err)
		tavor_config_cleanup(fw);
	return err;
}

void tavor_config_cleanup(struct tavor_fw *fw)
{
	kfree(fw->config.card_state);
	kfree(fw->config.bridge_state);
}
