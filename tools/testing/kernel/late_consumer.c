// SPDX-License-Identifier: GPL-2.0
/* A consumer that frees its PD two seconds after the device has left, as RDS can. */

#include <linux/module.h>
#include <rdma/ib_verbs.h>

static struct ib_pd *pd;

static void free_pd(struct work_struct *work)
{
	pr_info(KBUILD_MODNAME ": freeing the PD\n");
	ib_dealloc_pd(pd);
}

static DECLARE_DELAYED_WORK(free_work, free_pd);

/* Only the first device that it ever sees */
static int add_device(struct ib_device *device)
{
	if (pd)
		return -EOPNOTSUPP;
	pd = ib_alloc_pd(device, 0);
	return PTR_ERR_OR_ZERO(pd);
}

static void remove_device(struct ib_device *device, void *data)
{
	schedule_delayed_work(&free_work, 2 * HZ);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int __init late_init(void)
{
	return ib_register_client(&client);
}

static void __exit late_exit(void)
{
	ib_unregister_client(&client);
	flush_delayed_work(&free_work);
}

module_init(late_init);
module_exit(late_exit);
MODULE_DESCRIPTION("An RDMA consumer that outstays its device");
MODULE_LICENSE("GPL");
