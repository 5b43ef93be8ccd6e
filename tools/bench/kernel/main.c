// SPDX-License-Identifier: GPL-2.0
/*
 * In debugfs, writing "WORKLOAD NUMBER" to verbs_bench/run runs that workload
 * on the first device, and reading gives its figures, one "name value" a line.
 * verbs_bench/clock counts the instructions run outside the idle loop.
 */

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/tick.h>

#include "bench.h"

static const struct workload {
	const char *name;
	int (*run)(struct rig *rig, u32 number);
} workloads[] = {
	{ "calibrate", bench_calibrate },
	{ "datapath", bench_datapath },
	{ "scattered", bench_scattered },
	{ "command", bench_command },
	{ "multicast", bench_multicast },
	{ "address", bench_address },
	{ "qp", bench_qp },
	{ "crowd", bench_crowd },
	{ "vectors", bench_vectors },
};

/* Guards the rig and the figures. */
static DEFINE_MUTEX(lock);
static struct rig *rig;
static char figures[256];
static size_t figures_length;
static struct dentry *folder;

/* Reports the mean of @count samples. */
void bench_report(const char *name, u64 total, u32 count)
{
	figures_length += scnprintf(figures + figures_length, sizeof(figures) - figures_length,
				    "%s %llue-2\n", name, div_u64(total * 100, count));
}

/* For work that sleeps. The machine must have one CPU. */
u64 bench_busy_clock(void)
{
	u64 idle_us = get_cpu_idle_time_us(0, NULL) + get_cpu_iowait_time_us(0, NULL);

	return get_cycles() - idle_us * NSEC_PER_USEC;
}

static int run(const char *name, u32 number)
{
	int i;

	figures_length = 0;
	if (!rig)
		return -ENODEV;
	for (i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcmp(name, workloads[i].name))
			return workloads[i].run(rig, number);
	return -EINVAL;
}

static ssize_t run_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	char line[32] = "", name[sizeof(line)];
	u32 number;
	int err;

	if (size >= sizeof(line))
		return -EINVAL;
	if (copy_from_user(line, from, size))
		return -EFAULT;
	if (sscanf(line, "%s %u", name, &number) != 2 || !number)
		return -EINVAL;

	mutex_lock(&lock);
	err = run(name, number);
	mutex_unlock(&lock);
	return err ? err : (ssize_t)size;
}

static ssize_t run_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	ssize_t length;

	mutex_lock(&lock);
	length = simple_read_from_buffer(to, size, offset, figures, figures_length);
	mutex_unlock(&lock);
	return length;
}

static const struct file_operations run_fops = {
	.owner = THIS_MODULE,
	.read = run_read,
	.write = run_write,
};

static int clock_get(void *data, u64 *value)
{
	*value = bench_busy_clock();
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(clock_fops, clock_get, NULL, "%llu\n");

static int add_device(struct ib_device *device)
{
	struct rig *new;

	mutex_lock(&lock);
	new = rig ? ERR_PTR(-EBUSY) : rig_create(device);
	if (!IS_ERR(new))
		rig = new;
	mutex_unlock(&lock);
	return PTR_ERR_OR_ZERO(new);
}

static void remove_device(struct ib_device *device, void *data)
{
	mutex_lock(&lock);
	rig_destroy(rig);
	rig = NULL;
	mutex_unlock(&lock);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int __init bench_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("run", 0600, folder, NULL, &run_fops);
	debugfs_create_file_unsafe("clock", 0400, folder, NULL, &clock_fops);
	return 0;
}

static void __exit bench_exit(void)
{
	debugfs_remove_recursive(folder);
	ib_unregister_client(&client);
}

module_init(bench_init);
module_exit(bench_exit);
MODULE_DESCRIPTION("Counts what the kernel's verbs cost");
MODULE_LICENSE("GPL");
