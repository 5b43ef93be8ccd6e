/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: completion and event queue entries. */
#ifndef _LINUX_TAVOR_EVENT_H
#define _LINUX_TAVOR_EVENT_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define TAVOR_RING_ENTRY_SHIFT		5
#define TAVOR_RING_ENTRY_SIZE		32

/* In the last byte of either kind of entry */
#define TAVOR_OWNER_CARD		BIT(7)

struct tavor_cqe {
	__be32 qpn;
	__be32 checksum;	/* mem-free */
	__be32 source_qp;
	__be32 address;
#define TAVOR_CQE_SL			GENMASK(31, 28)
#define TAVOR_CQE_GRH			BIT(23)
#define TAVOR_CQE_PATH_BITS		GENMASK(22, 16)
#define TAVOR_CQE_SLID			GENMASK(15, 0)
	union {
		__be32 immediate;
		__be16 pkey_index;
		struct {
			u8 syndrome;
			u8 vendor_code;
			__be16 doorbells;
		};
	};
	__be32 length;
	__be32 wqe;
	u8 opcode;
#define TAVOR_CQE_RECEIVE_ERROR		0xfe
#define TAVOR_CQE_SEND_ERROR		0xff
/* A receive gives the BTH opcode of the last packet; these bits are the operation. */
#define TAVOR_CQE_OPERATION		GENMASK(4, 0)
	u8 flags;
#define TAVOR_CQE_IS_SEND		BIT(7)
	u8 reserved1;
	u8 owner;
};

static_assert(sizeof(struct tavor_cqe) == TAVOR_RING_ENTRY_SIZE);

enum tavor_syndrome {
	TAVOR_SYNDROME_LENGTH		= 0x01,
	TAVOR_SYNDROME_QP_OPERATION	= 0x02,
	TAVOR_SYNDROME_PROTECTION	= 0x04,
	TAVOR_SYNDROME_FLUSHED		= 0x05,
	TAVOR_SYNDROME_BIND		= 0x06,
	TAVOR_SYNDROME_BAD_RESPONSE	= 0x10,
	TAVOR_SYNDROME_ACCESS		= 0x11,
	TAVOR_SYNDROME_REMOTE_REQUEST	= 0x12,
	TAVOR_SYNDROME_REMOTE_ACCESS	= 0x13,
	TAVOR_SYNDROME_REMOTE_OPERATION	= 0x14,
	TAVOR_SYNDROME_RETRIES		= 0x15,
	TAVOR_SYNDROME_RNR_RETRIES	= 0x16,
};

/* Event types. A type is also the number of its bit in MAP_EQ's mask. */
#define TAVOR_EVENT_COMPLETION		0x00
#define TAVOR_EVENT_PATH_MIGRATED	0x01
#define TAVOR_EVENT_ESTABLISHED		0x02
#define TAVOR_EVENT_SEND_DRAINED	0x03
#define TAVOR_EVENT_CQ_ERROR		0x04
#define TAVOR_EVENT_QP_FATAL		0x05
#define TAVOR_EVENT_MIGRATION_FAILED	0x07
#define TAVOR_EVENT_DEVICE_FATAL	0x08
#define TAVOR_EVENT_PORT_CHANGE		0x09
#define TAVOR_EVENT_COMMAND_DONE	0x0a
#define TAVOR_EVENT_ECC_ERROR		0x0e
#define TAVOR_EVENT_EQ_OVERFLOW		0x0f
#define TAVOR_EVENT_INVALID_REQUEST	0x10
#define TAVOR_EVENT_ACCESS_VIOLATION	0x11
#define TAVOR_EVENT_SRQ_FATAL		0x12
#define TAVOR_EVENT_LAST_WQE		0x13
#define TAVOR_EVENT_SRQ_LIMIT		0x14

struct tavor_eqe {
	u8 reserved0;
	u8 type;
	u8 reserved1;
	u8 subtype;
#define TAVOR_PORT_ACTIVE		4
	__be32 object;		/* a QP, CQ or SRQ number, or a token */
#define TAVOR_EQE_TOKEN			GENMASK(15, 0)
	__be32 reserved2;
	__be32 detail;
#define TAVOR_EQE_PORT			GENMASK(29, 28)
#define TAVOR_EQE_STATUS		GENMASK(7, 0)	/* of a command or a CQ error */
#define   TAVOR_CQ_OVERRUN		1
	__be64 output;
	u8 reserved3[7];
	u8 owner;
};

static_assert(sizeof(struct tavor_eqe) == TAVOR_RING_ENTRY_SIZE);

#endif
