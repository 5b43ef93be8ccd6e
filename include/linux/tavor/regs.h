/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: PCI resources and control registers. All big-endian. */
#ifndef _LINUX_TAVOR_REGS_H
#define _LINUX_TAVOR_REGS_H

#include <linux/bits.h>
#include <linux/sizes.h>

#define TAVOR_BAR_CR			0
#define TAVOR_BAR_UAR			2
#define TAVOR_BAR_DDR			4
#define TAVOR_CR_SIZE			SZ_1M
#define TAVOR_MAX_PORTS			2

/* The MT23108's own bridge has the card's device id plus this. */
#define TAVOR_BRIDGE_ID_OFFSET		2

/* The command register. The output and the token share a 64-bit word. */
#define TAVOR_HCR_INPUT			0x80680
#define TAVOR_HCR_MODIFIER		0x80688
#define TAVOR_HCR_OUTPUT_HI		0x8068c
#define TAVOR_HCR_OUTPUT_LO		0x80690
/* in the word after it */
#define   TAVOR_HCR_TOKEN		GENMASK(31, 16)
#define TAVOR_HCR_CONTROL		0x80698
#define   TAVOR_HCR_STATUS		GENMASK(31, 24)
#define   TAVOR_HCR_GO			BIT(23)
#define   TAVOR_HCR_EVENT		BIT(22)
#define   TAVOR_HCR_OP_MOD		GENMASK(15, 12)
#define   TAVOR_HCR_OPCODE		GENMASK(11, 0)

#define TAVOR_MAX_EQS			64
/* The event cause and EQ arm registers have a bit for each of this many EQs. */
#define TAVOR_ECR_EQS			32

#define TAVOR_RESET			0xf0010
#define   TAVOR_RESET_START		BIT(0)

/* The interrupt clear register has a bit for each pin, up to this one. */
#define TAVOR_MAX_PIN			63

/* First word of the catastrophic error buffer */
#define TAVOR_ERROR_CAUSE		GENMASK(31, 24)

enum tavor_error_cause {
	TAVOR_ERROR_INTERNAL		= 0x00,
	TAVOR_ERROR_HOST_BUS		= 0x03,
	TAVOR_ERROR_DDR_DATA		= 0x04,
	TAVOR_ERROR_PARITY		= 0x05,
};

#endif
