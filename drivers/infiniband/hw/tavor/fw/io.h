/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* 64-bit stores to the card. */
#ifndef _TAVOR_FW_IO_H
#define _TAVOR_FW_IO_H

#include <linux/io.h>
#include <linux/kernel.h>
#include <linux/swab.h>

/*
 * Two big-endian words: one store on 64-bit hosts, else one after the other.
 * Like writel(), it is ordered after earlier writes to coherent memory.
 */
static inline void tavor_write_words(u32 first, u32 second, void __iomem *address)
{
#ifdef CONFIG_64BIT
	writeq((u64)swab32(second) << 32 | swab32(first), address);
#else
	writel(swab32(first), address);
	writel(swab32(second), address + sizeof(u32));
#endif
}

static inline void tavor_write64be(u64 value, void __iomem *address)
{
#ifdef CONFIG_64BIT
	writeq(swab64(value), address);
#else
	tavor_write_words(upper_32_bits(value), lower_32_bits(value), address);
#endif
}

#endif
