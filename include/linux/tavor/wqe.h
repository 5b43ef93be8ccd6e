/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: work queue entries. */
#ifndef _LINUX_TAVOR_WQE_H
#define _LINUX_TAVOR_WQE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define TAVOR_WQE_UNIT			16
#define TAVOR_WQE_ALIGN			64
#define TAVOR_WQE_MAX_SIZE		1008

/* In links, doorbells and CQEs */
#define TAVOR_WQE_ADDRESS		GENMASK(31, 6)
#define TAVOR_WQE_UNITS			GENMASK(5, 0)

enum tavor_wqe_opcode {
	TAVOR_WQE_NOP			= 0x00,
	/* Not an operation: a receive WQE whose first word is 0 trips an erratum. */
	TAVOR_WQE_RECEIVE		= 0x01,
	TAVOR_WQE_WRITE			= 0x08,
	TAVOR_WQE_WRITE_IMM		= 0x09,
	TAVOR_WQE_SEND			= 0x0a,
	TAVOR_WQE_SEND_IMM		= 0x0b,
	TAVOR_WQE_READ			= 0x10,
	TAVOR_WQE_COMPARE_SWAP		= 0x11,
	TAVOR_WQE_FETCH_ADD		= 0x12,
};

/* Begins every WQE. The first two words describe the WQE's successor. */
struct tavor_wqe_head {
	__be32 next;		/* address and opcode */
	__be32 next_size;
#define TAVOR_LINK_DOORBELL		BIT(7)
#define TAVOR_LINK_FENCE		BIT(6)
	__be32 flags;
#define TAVOR_MLX_VL15			BIT(17)
#define TAVOR_MLX_KEEP_SLID		BIT(16)
#define TAVOR_MLX_RATE			GENMASK(14, 12)
#define TAVOR_MLX_SL			GENMASK(11, 8)
#define TAVOR_WQE_SIGNAL		BIT(3)
#define TAVOR_WQE_SOLICIT		BIT(1)	/* not MLX */
#define TAVOR_WQE_ALWAYS		BIT(0)	/* not MLX */
	__be32 immediate;
#define TAVOR_MLX_DLID			GENMASK(31, 16)
};

/* On a mem-free card, the address vector itself takes the place of all before qpn. */
struct tavor_wqe_datagram {
	__be32 reserved0;
	__be32 av_key;
	__be64 av_address;
	__be32 reserved1[4];
	__be32 qpn;
	__be32 qkey;
	__be32 reserved2[2];
};

static_assert(sizeof(struct tavor_wqe_datagram) == 48);

struct tavor_wqe_remote {
	__be64 address;
	__be32 key;
	__be32 reserved;
};

struct tavor_wqe_atomic {
	__be64 swap_add;
	__be64 compare;
};

struct tavor_wqe_data {
	__be32 length;
#define TAVOR_DATA_LENGTH		GENMASK(30, 0)	/* 0 means the most */
#define TAVOR_MAX_MESSAGE		BIT(31)
	__be32 key;
/* With length 0, ends a short scatter list in an SRQ or a mem-free card's receive queue */
#define TAVOR_KEY_END_OF_LIST		0x100
	__be64 address;
};

struct tavor_wqe_inline {
	__be32 length;
#define TAVOR_INLINE			BIT(31)
	u8 data[];
};

/* The headers of an MLX packet: LRH, GRH, BTH and DETH */
#define TAVOR_MLX_MAX_HEADER		68
#define TAVOR_MLX_ICRC_SIZE		4

#endif
