/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: the formats that only cards with tables in their own memory have. */
#ifndef _LINUX_TAVOR_DDR_H
#define _LINUX_TAVOR_DDR_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* The event cause register: a bit for each EQ that has fired */
#define TAVOR_ECR			0x80704
#define TAVOR_ECR_CLEAR			0x8070c

/* The interrupt clear register: a bit for each pin */
#define TAVOR_INT_CLEAR			0xf00d8

/* Doorbells: two words each, at these offsets of a UAR page */
#define TAVOR_DB_SEND			0x10
#define   TAVOR_DB_SEND_FENCE		BIT(5)		/* word 0, with address and opcode */
#define   TAVOR_DB_QUEUE		GENMASK(31, 8)	/* word 1, with the size */
#define TAVOR_DB_RECV			0x18
#define   TAVOR_DB_RECV_CREDITS		GENMASK(7, 0)	/* word 1; 0 means the most */
#define   TAVOR_DB_MAX_CREDITS		256
#define TAVOR_DB_CQ			0x20
#define TAVOR_DB_EQ			0x28
#define   TAVOR_DB_COMMAND		GENMASK(31, 24)	/* word 0, with the number */

enum tavor_cq_doorbell {
	TAVOR_CQ_DB_CONSUME		= 1,	/* the count less one */
	TAVOR_CQ_DB_ARM			= 2,
	TAVOR_CQ_DB_ARM_SOLICITED	= 3,
};

/* As the parameter of an arming: fire for any entry that has not been consumed */
#define TAVOR_CQ_DB_OWN_INDEX		0xffffffff

enum tavor_eq_doorbell {
	TAVOR_EQ_DB_ARM			= 2,
	TAVOR_EQ_DB_DISARM_CQ		= 3,
	TAVOR_EQ_DB_SET_INDEX		= 4,
};

/* Static rate codes */
#define TAVOR_RATE_2_5_GBPS		1
#define TAVOR_RATE_10_GBPS		2
#define TAVOR_RATE_5_GBPS		3

/* SYS_EN's output after TAVOR_STATUS_DDR_ERROR */
#define TAVOR_DDR_FAULT_CAUSE		GENMASK(9, 6)
#define TAVOR_DDR_FAULT_SOCKET		GENMASK(5, 4)

struct tavor_ddr_box {
	__be64 start;
	__be64 last;
	__be32 flags;
#define TAVOR_DDR_HIDDEN		BIT(4)
};

/* In the flags of an EQ context */
#define TAVOR_EQC_STATE			GENMASK(9, 8)
#define   TAVOR_EQ_ARMED		1

struct tavor_srq_context {
	__be32 wqe_base;
	__be32 wqe_units;
	__be32 pd;
	__be32 key;
	__be32 uar;
	__be16 limit;
	__be16 posted;
	__be32 reserved[2];
};

static_assert(sizeof(struct tavor_srq_context) == 0x20);

#endif
