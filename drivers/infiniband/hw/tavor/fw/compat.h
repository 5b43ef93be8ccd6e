/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Gives older kernels the newest one's PCI and allocation interfaces. */
#ifndef _TAVOR_FW_COMPAT_H
#define _TAVOR_FW_COMPAT_H

#include <linux/pci.h>
#include <linux/slab.h>

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX			PCI_IRQ_LEGACY
#endif

#ifndef kzalloc_obj
#define kzalloc_obj(object)		kzalloc(sizeof(object), GFP_KERNEL)
#define kzalloc_objs(object, count)	kcalloc(count, sizeof(object), GFP_KERNEL)
#define kmalloc_objs(object, count)	kmalloc_array(count, sizeof(object), GFP_KERNEL)
#define kvzalloc_objs(object, count)	kvcalloc(count, sizeof(object), GFP_KERNEL)
#define kvmalloc_objs(object, count)	kvmalloc_array(count, sizeof(object), GFP_KERNEL)
#endif

#endif
