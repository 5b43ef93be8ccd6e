/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Gives older kernels the newest devlink and workqueues. compat.mk defines TAVOR_HAVE_*. */
#ifndef _TAVOR_COMPAT_H
#define _TAVOR_COMPAT_H

#include <linux/workqueue.h>
#include <net/devlink.h>

#ifndef TAVOR_HAVE_WQ_PERCPU
#define WQ_PERCPU			0
#endif

#ifdef TAVOR_HAVE_REPORTER_PERIOD
#define devlink_health_reporter_create(devlink, ops, priv) \
	devlink_health_reporter_create(devlink, ops, 0, priv)
#endif

/* Newer kernels put the driver's name in by themselves. */
static inline int tavor_devlink_put_driver_name(struct devlink_info_req *request)
{
#ifdef TAVOR_HAVE_INFO_DRIVER_NAME
	return devlink_info_driver_name_put(request, KBUILD_MODNAME);
#else
	return 0;
#endif
}

#endif
