// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Shows that fast registration works on this card. No shipped driver posts a NOP, so
 * the first start proves that the card takes one. The rest needs an active port, and
 * is tried when the operator asks.
 */

#include "verbs/fast_reg.h"
#include "verbs/loopback.h"

#define WRITABLE	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)
#define TIMED_SYNCS	16
/* The proof sends no packet. */
#define ANY_LID		1

/* Returns an enum ib_wc_status, or a negative errno. */
static int tavor_prove_nop(struct tavor_ibdev *ib)
{
	struct tavor_loopback loop;
	int result;

	result = tavor_loopback_create(&loop, ib, 1, ANY_LID);
	if (result)
		return result;
	result = tavor_loopback_register(&loop, TAVOR_LOOPBACK_PAGE, 0) ?:
		 tavor_loopback_invalidate(&loop);
	tavor_loopback_destroy(&loop);
	return result;
}

static void tavor_advertise_fast_reg(struct ib_device_attr *attr)
{
	attr->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	attr->max_fast_reg_page_list_len = TAVOR_MAX_FAST_PAGES;
}

/* Call when the core has set the device up, and no client has seen it yet. */
void tavor_fast_reg_start(struct tavor_ibdev *ib)
{
	bool unproved = ib->state->fast_reg == TAVOR_FAST_REG_UNPROVED;
	struct device *dev = ib->fw->dev;
	int result;

	result = tavor_fast_regions_enable(ib->hmc);
	if (result == -EOPNOTSUPP) {
		dev_warn(dev, "no fast registration: the host cannot reach the card's tables\n");
		return;
	}
	if (!result) {
		ib->fast = tavor_fast_reg_create(ib->hmc);
		result = ib->fast ? 0 : -ENOMEM;
	}
	if (!result && unproved)
		result = tavor_prove_nop(ib);
	if (!result) {
		ib->state->fast_reg = TAVOR_FAST_REG_PROVED;
		tavor_advertise_fast_reg(&ib->attr);
		tavor_advertise_fast_reg(&ib->ibdev.attrs);
		return;
	}

	if (tavor_failed(ib->fw) && unproved) {
		dev_warn(dev, "no fast registration: the card stopped during the proof\n");
		ib->state->fast_reg = TAVOR_FAST_REG_OFF;
	} else if (result > 0) {
		dev_warn(dev, "no fast registration: the card refuses a NOP request: %s\n",
			 ib_wc_status_msg(result));
	} else {
		dev_warn(dev, "no fast registration: it could not be proved: %pe\n",
			 ERR_PTR(result));
	}
	tavor_fast_reg_destroy(ib->fast);
	ib->fast = NULL;
}

/*
 * Each trial follows a write that has put the region in the card's caches. It changes
 * something, and returns how the next write ends.
 */
static int tavor_try_again(struct tavor_loopback *loop)
{
	return tavor_loopback_write(loop, TAVOR_LOOPBACK_LENGTH);
}

static int tavor_try_other_page(struct tavor_loopback *loop)
{
	return tavor_loopback_invalidate(loop) ?:
	       tavor_loopback_register(loop, TAVOR_LOOPBACK_OTHER_PAGE, WRITABLE) ?:
	       tavor_try_again(loop);
}

static int tavor_try_beyond_end(struct tavor_loopback *loop)
{
	return tavor_loopback_write(loop, TAVOR_LOOPBACK_LENGTH + 1);
}

static int tavor_try_invalidated(struct tavor_loopback *loop)
{
	return tavor_loopback_invalidate(loop) ?: tavor_try_again(loop);
}

static int tavor_try_read_only(struct tavor_loopback *loop)
{
	return tavor_loopback_invalidate(loop) ?:
	       tavor_loopback_register(loop, TAVOR_LOOPBACK_PAGE, IB_ACCESS_REMOTE_READ) ?:
	       tavor_try_again(loop);
}

static const struct tavor_trial {
	const char *name;
	int (*run)(struct tavor_loopback *loop);
	enum ib_wc_status status;
	u32 page;		/* that a write which succeeds must fill */
} tavor_trials[TAVOR_FAST_TRIALS] = {
	{ "write", tavor_try_again, IB_WC_SUCCESS, TAVOR_LOOPBACK_PAGE },
	{ "new_pages", tavor_try_other_page, IB_WC_SUCCESS, TAVOR_LOOPBACK_OTHER_PAGE },
	{ "bounds", tavor_try_beyond_end, IB_WC_REM_ACCESS_ERR },
	{ "revocation", tavor_try_invalidated, IB_WC_REM_ACCESS_ERR },
	{ "rights", tavor_try_read_only, IB_WC_REM_ACCESS_ERR },
};

/* Whether a write has changed the bytes that it should have, and no others. Clears them all. */
static bool tavor_wrote_exactly(struct tavor_loopback *loop, u32 page, u32 length)
{
	u8 *range = &loop->pages[page][TAVOR_LOOPBACK_START];
	size_t size = TAVOR_LOOPBACK_SOURCE * sizeof(*loop->pages);
	bool exact = !memchr_inv(range, U8_MAX, length);

	memset(range, 0, length);
	exact &= !memchr_inv(loop->pages, 0, size);
	memset(loop->pages, 0, size);
	return exact;
}

static const char *tavor_trial_verdict(struct tavor_loopback *loop, const struct tavor_trial *trial)
{
	int result;

	result = tavor_loopback_register(loop, TAVOR_LOOPBACK_PAGE, WRITABLE) ?:
		 tavor_try_again(loop);
	if (result || !tavor_wrote_exactly(loop, TAVOR_LOOPBACK_PAGE, TAVOR_LOOPBACK_LENGTH))
		return "the first write failed";

	result = trial->run(loop);
	if (result < 0)
		return "a request did not complete";
	if (result != trial->status)
		return result ? ib_wc_status_msg(result) : "the write was allowed";
	if (!tavor_wrote_exactly(loop, trial->page, result ? 0 : TAVOR_LOOPBACK_LENGTH))
		return "the wrong bytes were written";
	return "passed";
}

static u32 tavor_time_sync(struct tavor_fw *fw)
{
	u64 start = ktime_get_ns();
	int i;

	for (i = 0; i < TIMED_SYNCS; i++)
		tavor_cmd_sync_tpt(fw);
	return min_t(u64, (ktime_get_ns() - start) / TIMED_SYNCS, U32_MAX);
}

/* Returns the port's number, or -ENETDOWN. */
static int tavor_find_active_port(struct tavor_ibdev *ib, struct ib_port_attr *attr)
{
	u32 port;

	rdma_for_each_port(&ib->ibdev, port)
		if (!ib_query_port(&ib->ibdev, port, attr) && attr->state == IB_PORT_ACTIVE)
			return port;
	return -ENETDOWN;
}

/* Returns 0 if the trials could be run, whatever their verdicts. */
int tavor_verbs_try_fast_reg(struct tavor_ibdev *ib, struct tavor_fast_report *report)
{
	struct tavor_loopback loop;
	struct ib_port_attr attr;
	int i, port, err;

	if (!ib->fast)
		return -EOPNOTSUPP;
	port = tavor_find_active_port(ib, &attr);
	if (port < 0)
		return port;

	spin_lock_irq(&ib->fast->lock);
	report->syncs = ib->fast->finished;
	spin_unlock_irq(&ib->fast->lock);
	report->sync_ns = tavor_time_sync(ib->fw);

	for (i = 0; i < ARRAY_SIZE(tavor_trials); i++) {
		err = tavor_loopback_create(&loop, ib, port, attr.lid);
		if (err)
			return err;
		report->trials[i].name = tavor_trials[i].name;
		report->trials[i].verdict = tavor_trial_verdict(&loop, &tavor_trials[i]);
		tavor_loopback_destroy(&loop);
	}
	return 0;
}
