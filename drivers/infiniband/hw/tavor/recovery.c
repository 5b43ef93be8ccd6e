// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Recovery
 *
 * Stopping a card is immediate, and safe from any context: bus mastering is
 * turned off, and commands fail. A notifier chain then tells recovery, and the
 * verbs layer, which flushes. Restarting is deferred work that no verb waits
 * for, since unregistering waits for verbs. It goes through the devlink health
 * reporter, and is the ordinary teardown followed by the ordinary start. The
 * reset falls between the two, when no process can ring a doorbell any more.
 *
 * A failure that comes within ``relapse_ms`` of a start is a relapse. From the
 * second in a row, each restart waits twice as long, and in the end the card is
 * left off.
 */

#include <linux/iopoll.h>
#include <linux/wait_bit.h>

#include "tavor.h"

#define START_ATTEMPTS	3
#define MAX_RELAPSES	5

/* How long a shutdown waits for a recovery to give way */
#define SHUTDOWN_POLL_US	(10 * USEC_PER_MSEC)
#define SHUTDOWN_WAIT_US	(30 * USEC_PER_SEC)

/* Starts the card. If that works, a later failure is one that needs handling again. */
static int tavor_bring_up(struct tavor_dev *dev)
{
	struct tavor_recovery *recovery = &dev->recovery;
	bool proves = dev->verbs.fast_reg == TAVOR_FAST_REG_UNPROVED;
	int err = tavor_start(dev);

	/* The proof of fast registration has stopped the card, so start it without. */
	if (err && proves && dev->verbs.fast_reg == TAVOR_FAST_REG_OFF)
		err = tavor_start(dev);

	recovery->handled = err;
	recovery->started = jiffies;
	return err;
}

/* A hold ends the wait, since removal and suspend need the devlink lock. */
static void tavor_back_off(struct tavor_dev *dev)
{
	struct tavor_recovery *recovery = &dev->recovery;
	unsigned int seconds = BIT(recovery->relapses) / 2;

	dev_warn(dev->fw.dev, "the card has failed %u times in a row: waiting %u s\n",
		 recovery->relapses, seconds);
	wait_var_event_timeout(&recovery->holds, READ_ONCE(recovery->holds), seconds * HZ);
}

static int tavor_restart(struct tavor_dev *dev)
{
	unsigned int attempts = dev->recovery.relapses < MAX_RELAPSES ? START_ATTEMPTS : 0;
	int err = -EIO;

	tavor_teardown(dev);
	if (attempts && dev->recovery.relapses > 1)
		tavor_back_off(dev);
	/* Another try cannot help a card that is not there. */
	while (attempts-- && err && err != -ENODEV) {
		if (READ_ONCE(dev->recovery.holds))
			return -EBUSY;
		err = tavor_bring_up(dev);
	}

	if (err)
		dev_err(dev->fw.dev,
			"the card keeps failing and is left off; to try again: devlink health recover pci/%s reporter fw_fatal\n",
			pci_name(dev->fw.pdev));
	else
		dev_info(dev->fw.dev, "%s recovered\n", dev->verbs.name);
	return err;
}

/* @automatic is NULL if the operator asked, with "devlink health recover". */
static int tavor_reporter_recover(struct devlink_health_reporter *reporter, void *automatic,
				  struct netlink_ext_ack *extack)
{
	struct tavor_dev *dev = devlink_health_reporter_priv(reporter);
	struct tavor_recovery *recovery = &dev->recovery;
	int err;

	if (READ_ONCE(recovery->holds)) {
		NL_SET_ERR_MSG_MOD(extack, "the card is suspended or being removed");
		return -EBUSY;
	}
	if (tavor_is_up(dev) && !tavor_failed(&dev->fw))
		return 0;

	if (automatic && READ_ONCE(tavor_catas_reset_disable)) {
		dev_warn(dev->fw.dev, "catas_reset_disable is set: the card stays stopped\n");
		return -ECANCELED;
	}
	if (!automatic)
		recovery->relapses = 0;

	err = tavor_restart(dev);
	if (err)
		NL_SET_ERR_MSG_MOD(extack, "the card did not start; see the kernel log");
	return err;
}

static void tavor_reporter_put_failure(struct tavor_dev *dev, struct devlink_fmsg *fmsg)
{
	struct tavor_failure failure;
	u32 i;

	tavor_health_last_failure(&dev->fw, &failure);
	devlink_fmsg_string_pair_put(fmsg, "cause", failure.cause[0] ? failure.cause : "none");
	devlink_fmsg_arr_pair_nest_start(fmsg, "error_buffer");
	for (i = 0; i < failure.error_words; i++) {
		char word[sizeof("0x12345678")];

		snprintf(word, sizeof(word), "%#010x", failure.error_buffer[i]);
		devlink_fmsg_string_put(fmsg, word);
	}
	devlink_fmsg_arr_pair_nest_end(fmsg);
}

static int tavor_reporter_dump(struct devlink_health_reporter *reporter, struct devlink_fmsg *fmsg,
			       void *automatic, struct netlink_ext_ack *extack)
{
	tavor_reporter_put_failure(devlink_health_reporter_priv(reporter), fmsg);
	return 0;
}

static int tavor_reporter_diagnose(struct devlink_health_reporter *reporter,
				   struct devlink_fmsg *fmsg, struct netlink_ext_ack *extack)
{
	struct tavor_dev *dev = devlink_health_reporter_priv(reporter);

	devlink_fmsg_string_pair_put(fmsg, "card", !tavor_is_up(dev) ? "off" :
				     tavor_failed(&dev->fw) ? "stopped" : "running");
	tavor_reporter_put_failure(dev, fmsg);
	return 0;
}

static const struct devlink_health_reporter_ops tavor_reporter_ops = {
	.name = "fw_fatal",
	.recover = tavor_reporter_recover,
	.dump = tavor_reporter_dump,
	.diagnose = tavor_reporter_diagnose,
};

static bool tavor_is_relapse(const struct tavor_recovery *recovery,
			     const struct tavor_failure *failure)
{
	unsigned long window = msecs_to_jiffies(READ_ONCE(tavor_relapse_ms));

	return window && time_before(failure->began, recovery->started + window);
}

static void tavor_recovery_work(struct work_struct *work)
{
	struct tavor_dev *dev = container_of(work, struct tavor_dev, recovery.work);
	struct tavor_recovery *recovery = &dev->recovery;
	struct devlink *devlink = priv_to_devlink(dev);
	struct tavor_failure failure;
	bool due;

	/* The lock also waits for a start in progress, which deals with its own failures. */
	devl_lock(devlink);
	due = !READ_ONCE(recovery->holds) && !recovery->handled &&
	      (tavor_failed(&dev->fw) || !tavor_is_up(dev));
	if (due) {
		recovery->handled = true;
		tavor_health_last_failure(&dev->fw, &failure);
		if (tavor_is_relapse(recovery, &failure))
			recovery->relapses++;
		else
			recovery->relapses = 0;
	}
	devl_unlock(devlink);

	if (due)
		devlink_health_report(recovery->reporter, failure.cause, dev);
}

static int tavor_recovery_notify(struct notifier_block *block, unsigned long action, void *data)
{
	struct tavor_recovery *recovery = container_of(block, struct tavor_recovery,
						       failure_notifier);

	queue_work(system_long_wq, &recovery->work);
	return NOTIFY_OK;
}

static void tavor_set_hold(struct tavor_recovery *recovery, enum tavor_hold reason)
{
	set_bit(reason, &recovery->holds);
	/* wake_up_var() looks for waiters without a lock. */
	smp_mb__after_atomic();
	wake_up_var(&recovery->holds);
}

static void tavor_take_down(struct tavor_dev *dev)
{
	tavor_teardown(dev);
	tavor_card_hand_over(&dev->fw);
}

static void tavor_set_left_off(struct tavor_recovery *recovery, bool left_off)
{
	recovery->handled = left_off;
	devlink_health_reporter_state_update(recovery->reporter, left_off ?
					     DEVLINK_HEALTH_REPORTER_STATE_ERROR :
					     DEVLINK_HEALTH_REPORTER_STATE_HEALTHY);
}

/* Takes the card down, and keeps it so until tavor_release_hold(). */
void tavor_hold(struct tavor_dev *dev, enum tavor_hold reason)
{
	struct devlink *devlink = priv_to_devlink(dev);

	tavor_set_hold(&dev->recovery, reason);
	devl_lock(devlink);
	tavor_take_down(dev);
	devl_unlock(devlink);
}

/* A recovery may wait for ever for a consumer, and a reboot is then the only way out. */
void tavor_hold_for_shutdown(struct tavor_dev *dev)
{
	struct devlink *devlink = priv_to_devlink(dev);
	bool locked;

	tavor_set_hold(&dev->recovery, TAVOR_HOLD_UNBOUND);
	if (readx_poll_timeout(devl_trylock, devlink, locked, locked, SHUTDOWN_POLL_US,
			       SHUTDOWN_WAIT_US)) {
		tavor_card_stop(&dev->fw, "the host is shutting down");
		return;
	}
	tavor_take_down(dev);
	devl_unlock(devlink);
}

/* Starts the card if no other hold remains. If that fails, it is left to the operator. */
int tavor_release_hold(struct tavor_dev *dev, enum tavor_hold reason)
{
	struct tavor_recovery *recovery = &dev->recovery;
	struct devlink *devlink = priv_to_devlink(dev);
	int err = 0;

	devl_lock(devlink);
	clear_bit(reason, &recovery->holds);
	if (!READ_ONCE(recovery->holds)) {
		err = tavor_bring_up(dev);
		tavor_set_left_off(recovery, err);
	}
	devl_unlock(devlink);
	return err;
}

/* The PCI core does not call again if it cannot recover, so the card counts as left off. */
void tavor_pci_error_begin(struct tavor_dev *dev)
{
	struct devlink *devlink = priv_to_devlink(dev);

	/* Stop the card at once, and again in case a start in progress has undone that. */
	tavor_set_hold(&dev->recovery, TAVOR_HOLD_PCI_ERROR);
	tavor_card_stop(&dev->fw, "PCI error");
	devl_lock(devlink);
	tavor_card_stop(&dev->fw, "PCI error");

	tavor_take_down(dev);
	tavor_set_left_off(&dev->recovery, true);
	clear_bit(TAVOR_HOLD_PCI_ERROR, &dev->recovery.holds);
	devl_unlock(devlink);
}

/* Leaves the start to recovery, which counts it and obeys the operator's settings. */
void tavor_pci_error_end(struct tavor_dev *dev)
{
	struct devlink *devlink = priv_to_devlink(dev);

	devl_lock(devlink);
	tavor_set_left_off(&dev->recovery, false);
	devl_unlock(devlink);
	queue_work(system_long_wq, &dev->recovery.work);
}

int tavor_recovery_init(struct tavor_dev *dev)
{
	struct tavor_recovery *recovery = &dev->recovery;

	recovery->reporter = devlink_health_reporter_create(priv_to_devlink(dev),
							    &tavor_reporter_ops, dev);
	if (IS_ERR(recovery->reporter))
		return PTR_ERR(recovery->reporter);

	recovery->holds = BIT(TAVOR_HOLD_UNBOUND);
	INIT_WORK(&recovery->work, tavor_recovery_work);
	recovery->failure_notifier.notifier_call = tavor_recovery_notify;
	tavor_failure_notifier_register(&dev->fw, &recovery->failure_notifier);
	return 0;
}

/* Call with the card held, before devlink is unregistered. */
void tavor_recovery_quiesce(struct tavor_dev *dev)
{
	tavor_failure_notifier_unregister(&dev->fw, &dev->recovery.failure_notifier);
	cancel_work_sync(&dev->recovery.work);
}

void tavor_recovery_cleanup(struct tavor_dev *dev)
{
	devlink_health_reporter_destroy(dev->recovery.reporter);
}
