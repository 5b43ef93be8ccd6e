// SPDX-License-Identifier: GPL-2.0
/* The debugfs files, the RDMA client behind them, and the start and end of a run. */

#include <linux/debugfs.h>
#include <linux/dma-mapping.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "race.h"

static const char *const race_option_names[RACE_OPTIONS] = {
	[RACE_USE_EVENTS]	= "events",
	[RACE_USE_RESIZE]	= "resize",
	[RACE_USE_REGIONS]	= "regions",
	[RACE_USE_ERROR]	= "error",
	[RACE_USE_RESET]	= "reset",
	[RACE_USE_DESTROY]	= "destroy",
	[RACE_CARD_FAILS]	= "card_fails",
};

static const char *const race_counter_names[RACE_COUNTERS] = {
	[RACE_SENDS]		= "sends",
	[RACE_RECEIVES]		= "receives",
	[RACE_SRQ_RECEIVES]	= "srq_receives",
	[RACE_REFUSALS]		= "refusals",
	[RACE_COMPLETIONS]	= "completions",
	[RACE_FLUSHES]		= "flushes",
	[RACE_REGISTRATIONS]	= "registrations",
	[RACE_OVERLAPS]		= "overlaps",
	[RACE_DELIVERIES]	= "deliveries",
	[RACE_WRAPS]		= "wraps",
	[RACE_ARMS]		= "arms",
	[RACE_EVENTS]		= "events",
	[RACE_RESIZES]		= "resizes",
	[RACE_ERRORS]		= "errors",
	[RACE_RESETS]		= "resets",
	[RACE_DESTROYS]		= "destroys",
	[RACE_DISCARDS]		= "discards",
	[RACE_FATAL_EVENTS]	= "fatal_events",
};

/* For the next run, which clears them */
static bool race_options[RACE_OPTIONS];
static u32 race_goals[RACE_COUNTERS];

/* Guards race_device. A run holds it, and so keeps the device's removal waiting. */
static DEFINE_MUTEX(race_lock);
static struct ib_device *race_device;
static struct dentry *race_folder;

/* Ends the run, from any context. Only the first failure is kept. */
void race_fail(struct race *race, const char *format, ...)
{
	va_list args;

	if (atomic_xchg(&race->failed, 1))
		return;
	va_start(args, format);
	vsnprintf(race->failure, sizeof(race->failure), format, args);
	va_end(args);
}

u32 race_total(struct race *race, enum race_counter counter)
{
	u32 cpu, total = 0;

	for (cpu = 0; cpu < RACE_CPUS; cpu++)
		total += atomic_read(&race->counters[counter][cpu]);
	return total;
}

/* Only a card failure excuses a verb that fails, and its event may come after the error. */
bool race_verb_ok(struct race *race, const char *verb, int err)
{
	if (err && !(race->options[RACE_CARD_FAILS] &&
		     wait_event_timeout(race->wait, race_total(race, RACE_FATAL_EVENTS),
					RACE_PATIENCE)))
		race_fail(race, "%s gave %d", verb, err);
	return !err;
}

/* What counts toward the goal: the sum, or the count of the CPU that is behind */
static u32 race_score(struct race *race, enum race_counter counter)
{
	u32 cpu, least = U32_MAX;

	if (counter >= RACE_FIRST_SUMMED)
		return race_total(race, counter);
	for (cpu = 0; cpu < RACE_CPUS; cpu++)
		least = min_t(u32, least, atomic_read(&race->counters[counter][cpu]));
	return least;
}

bool race_is_over(struct race *race)
{
	u32 counter;

	for (counter = 0; counter < RACE_COUNTERS; counter++)
		if (race_score(race, counter) < race->goals[counter])
			return race_failed(race);
	return true;
}

static void race_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct race *race = container_of(handler, struct race, event_handler);

	if (event->event == IB_EVENT_DEVICE_FATAL) {
		race_count(race, RACE_FATAL_EVENTS, 1);
		wake_up(&race->wait);
	}
}

static void race_cq_event(struct ib_event *event, void *context)
{
	struct race_cq *cq = context;

	race_fail(cq->race, "a CQ got the event '%s'", ib_event_msg(event->event));
}

static int race_create_cq(struct race *race, u32 index)
{
	struct ib_cq_init_attr init = {
		.cqe = RACE_MIN_CQE,
		.comp_vector = index % race->device->num_comp_vectors,
	};
	struct race_cq *cq = &race->cqs[index];
	struct ib_cq *ibcq;

	cq->race = race;
	atomic_set(&cq->due, 1);
	ibcq = ib_create_cq(race->device, race_completion_handler, race_cq_event, cq, &init);
	if (IS_ERR(ibcq))
		return PTR_ERR(ibcq);
	cq->cq = ibcq;
	return 0;
}

static int race_prepare_link(struct race *race, u32 index)
{
	struct race_link *link = &race->links[index];

	link->race = race;
	link->index = index;
	link->buffers = dma_alloc_coherent(race->device->dma_device, sizeof(*link->buffers),
					   &link->dma, GFP_KERNEL);
	if (!link->buffers)
		return -ENOMEM;
	get_random_bytes(link->buffers->bytes[RACE_SEND], sizeof(link->buffers->bytes[RACE_SEND]));
	INIT_WORK(&link->work, race_link_work);
	return 0;
}

static int race_find_lid(struct race *race, u32 side)
{
	struct ib_port_attr port;
	int err = ib_query_port(race->device, race_port(race, side), &port);

	if (err)
		return err;
	race->lids[side] = port.lid;
	return port.state == IB_PORT_ACTIVE ? 0 : -ENETDOWN;
}

static int race_start_worker(struct race *race, u32 cpu)
{
	struct race_worker *worker = &race->workers[cpu];
	struct task_struct *task;

	worker->race = race;
	worker->cpu = cpu;
	prandom_seed_state(&worker->random, get_random_u64());
	task = kthread_run_on_cpu(race_worker_thread, worker, cpu, "verbs_race/%u");
	if (IS_ERR(task))
		return PTR_ERR(task);
	worker->task = task;
	return 0;
}

static int race_for_each(struct race *race, u32 count, int (*step)(struct race *race, u32 index))
{
	int err = 0;
	u32 i;

	for (i = 0; !err && i < count; i++)
		err = step(race, i);
	return err;
}

/* After a failure too, the caller must call race_tear_down(). */
static int race_set_up(struct race *race)
{
	struct ib_pd *pd;

	init_waitqueue_head(&race->wait);
	INIT_WORK(&race->resize_work, race_resize_work);
	INIT_IB_EVENT_HANDLER(&race->event_handler, race->device, race_device_event);
	ib_register_event_handler(&race->event_handler);

	pd = ib_alloc_pd(race->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	race->pd = pd;

	return race_for_each(race, RACE_SIDES, race_find_lid) ?:
	       race_for_each(race, RACE_CQS, race_create_cq) ?:
	       race_for_each(race, RACE_LINKS, race_prepare_link) ?:
	       race_for_each(race, RACE_CPUS, race_create_region) ?:
	       race_stalls_create(race) ?:
	       race_for_each(race, RACE_CPUS, race_start_worker);
}

static void race_tear_down(struct race *race)
{
	u32 i;

	for (i = 0; i < RACE_CPUS; i++)
		if (race->workers[i].task)
			kthread_stop(race->workers[i].task);
	race_stalls_destroy(race);
	for (i = 0; i < RACE_CPUS; i++)
		if (race->workers[i].mr)
			ib_dereg_mr(race->workers[i].mr);
	for (i = 0; i < RACE_LINKS; i++)
		if (race->links[i].buffers)
			dma_free_coherent(race->device->dma_device, sizeof(struct race_buffers),
					  race->links[i].buffers, race->links[i].dma);
	for (i = 0; i < RACE_CQS; i++)
		if (race->cqs[i].cq)
			ib_destroy_cq(race->cqs[i].cq);
	if (race->pd)
		ib_dealloc_pd(race->pd);
	ib_unregister_event_handler(&race->event_handler);
}

static void race_play(struct race *race)
{
	u32 i;

	atomic_set(&race->running_links, RACE_LINKS);
	for (i = 0; i < RACE_LINKS; i++)
		queue_work_on(i % RACE_CPUS, system_long_wq, &race->links[i].work);
	if (race->options[RACE_USE_RESIZE])
		queue_work(system_long_wq, &race->resize_work);

	if (wait_event_interruptible(race->wait, !atomic_read(&race->running_links)))
		race_fail(race, "interrupted");
	for (i = 0; i < RACE_LINKS; i++)
		flush_work(&race->links[i].work);
	flush_work(&race->resize_work);
}

/* Each counter's line has its name, its score and its total. The last line is the verdict. */
static void race_report(struct race *race, struct seq_file *file)
{
	u32 counter;

	for (counter = 0; counter < RACE_COUNTERS; counter++)
		seq_printf(file, "%s %u %u\n", race_counter_names[counter],
			   race_score(race, counter), race_total(race, counter));
	seq_printf(file, "%s\n", race_failed(race) ? race->failure : "ok");
}

static int race_run(struct race *race)
{
	int err;

	if (!race->device || num_online_cpus() < RACE_CPUS)
		return -ENODEV;

	memcpy(race->options, race_options, sizeof(race_options));
	memcpy(race->goals, race_goals, sizeof(race_goals));
	memset(race_options, 0, sizeof(race_options));
	memset(race_goals, 0, sizeof(race_goals));

	err = race_set_up(race);
	if (!err)
		race_play(race);
	race_tear_down(race);
	return err;
}

static int race_run_show(struct seq_file *file, void *unused)
{
	struct race *race = kvzalloc(sizeof(*race), GFP_KERNEL);
	int err;

	if (!race)
		return -ENOMEM;

	mutex_lock(&race_lock);
	race->device = race_device;
	err = race_run(race);
	mutex_unlock(&race_lock);
	if (!err)
		race_report(race, file);
	kvfree(race);
	return err;
}
DEFINE_SHOW_ATTRIBUTE(race_run);

static int race_add_device(struct ib_device *device)
{
	mutex_lock(&race_lock);
	if (!race_device)
		race_device = device;
	mutex_unlock(&race_lock);
	return 0;
}

static void race_remove_device(struct ib_device *device, void *data)
{
	mutex_lock(&race_lock);
	if (race_device == device)
		race_device = NULL;
	mutex_unlock(&race_lock);
}

static struct ib_client race_client = {
	.name = KBUILD_MODNAME,
	.add = race_add_device,
	.remove = race_remove_device,
};

static int __init race_init(void)
{
	struct dentry *options, *goals;
	int i, err;

	err = ib_register_client(&race_client);
	if (err)
		return err;

	race_folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	options = debugfs_create_dir("option", race_folder);
	for (i = 0; i < RACE_OPTIONS; i++)
		debugfs_create_bool(race_option_names[i], 0600, options, &race_options[i]);
	goals = debugfs_create_dir("goal", race_folder);
	for (i = 0; i < RACE_COUNTERS; i++)
		debugfs_create_u32(race_counter_names[i], 0600, goals, &race_goals[i]);
	debugfs_create_file("run", 0400, race_folder, NULL, &race_run_fops);
	return 0;
}

static void __exit race_exit(void)
{
	debugfs_remove(race_folder);
	ib_unregister_client(&race_client);
}

module_init(race_init);
module_exit(race_exit);
MODULE_DESCRIPTION("An RDMA consumer that races verbs on two CPUs");
MODULE_LICENSE("GPL");
