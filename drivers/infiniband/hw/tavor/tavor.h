/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One card, from probe to remove. */
#ifndef _TAVOR_H
#define _TAVOR_H

#include "compat.h"
#include "fw/fw.h"
#include "hmc/hmc.h"
#include "verbs/register.h"

struct tavor_params {
	struct tavor_request request;
	bool fast_reg;
	bool msi_x;
	bool tune_pci;
};

/* What a family of cards does in its own way, in each layer. main.c picks it by the PCI id. */
struct tavor_family {
	const struct tavor_fw_ops *fw;
	const struct tavor_hmc_ops *hmc;
	const struct tavor_verbs_ops *verbs;
	const bool *wanted;	/* its module parameter */
};

/* The reasons to keep the card down. It runs only while there is none. */
enum tavor_hold {
	TAVOR_HOLD_UNBOUND,	/* before the probe's start, and from remove or shutdown on */
	TAVOR_HOLD_SLEEP,
	TAVOR_HOLD_PCI_RESET,
	TAVOR_HOLD_PCI_ERROR,
};

struct tavor_recovery {
	struct devlink_health_reporter *reporter;
	struct notifier_block failure_notifier;
	struct work_struct work;
	/*
	 * A bit for each enum tavor_hold. It is set before the devlink lock is
	 * taken, so that a restart in progress sees it and gives way.
	 */
	unsigned long holds;

	/* The devlink lock protects the fields below. */
	bool handled;		/* the last failure led to a restart, or to leaving the card off */
	unsigned int relapses;	/* failures in a row that came soon after a start */
	unsigned long started;	/* in jiffies */
};

/* What devlink hands back when it asks how full a table is */
struct tavor_resource {
	struct tavor_hmc *hmc;
	enum tavor_table_id table;
};

/* The private part of a devlink instance, whose lock orders starts and stops */
struct tavor_dev {
	struct tavor_fw fw;
	const struct tavor_family *family;
	struct tavor_params params;
	struct tavor_verbs_state verbs;
	struct tavor_recovery recovery;
	struct notifier_block pm_notifier;
	struct devlink_health_reporter *fast_reg_reporter;	/* NULL without fast_reg=1 */

	/* How many start-up steps are done. Those steps set up the fields below. */
	unsigned int steps;
	struct tavor_hmc hmc;
	struct tavor_resource resources[TAVOR_FIRMWARE_PAGES + 1];
	struct tavor_ibdev *ib;
};

/* params.c */
extern unsigned int tavor_cmd_timeout_ms;
extern unsigned int tavor_relapse_ms;
extern bool tavor_drive_ddr;
extern bool tavor_drive_mem_free;
extern int tavor_catas_reset_disable;
void tavor_params_get(struct tavor_params *params, struct device *dev);

/* start.c */
int tavor_start(struct tavor_dev *dev);
void tavor_teardown(struct tavor_dev *dev);
bool tavor_is_up(const struct tavor_dev *dev);

/* interrupts.c */
int tavor_interrupts_start(struct tavor_dev *dev);
void tavor_interrupts_stop(struct tavor_dev *dev);

/* recovery.c */
int tavor_recovery_init(struct tavor_dev *dev);
void tavor_recovery_quiesce(struct tavor_dev *dev);
void tavor_recovery_cleanup(struct tavor_dev *dev);
void tavor_hold(struct tavor_dev *dev, enum tavor_hold reason);
void tavor_hold_for_shutdown(struct tavor_dev *dev);
int tavor_release_hold(struct tavor_dev *dev, enum tavor_hold reason);
void tavor_pci_error_begin(struct tavor_dev *dev);
void tavor_pci_error_end(struct tavor_dev *dev);

/* devlink.c */
extern const struct devlink_ops tavor_devlink_ops;
int tavor_fast_reg_reporter_create(struct tavor_dev *dev);
void tavor_fast_reg_reporter_destroy(struct tavor_dev *dev);
int tavor_resources_register(struct tavor_dev *dev);
void tavor_resources_unregister(struct tavor_dev *dev);

#endif
