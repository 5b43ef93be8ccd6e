/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost III: the formats that only mem-free cards have. ICM is their tables' address space. */
#ifndef _LINUX_TAVOR_ICM_H
#define _LINUX_TAVOR_ICM_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* Whatever the host's page size */
#define TAVOR_ICM_PAGE_SHIFT		12
#define TAVOR_ICM_PAGE_SIZE		4096
/* A region names its translations by an address of this width. */
#define TAVOR_ICM_ADDRESS_BITS		38

/* An entry of the list that MAP_FA, MAP_ICM_AUX and MAP_ICM take */
struct tavor_icm_piece {
	__be64 icm_address;
	__be64 bus_address;	/* aligned to the piece's size, plus log2 of its pages */
};

#define TAVOR_ICM_MAX_PIECES		256

/* ENABLE_LAM's output, which says where the card's optional memory is */
#define TAVOR_LAM_BOX_SIZE		0x100

/* In QUERY_DEV_LIM */
#define TAVOR_LIM_LOG_RESERVED_MTTS	GENMASK(31, 28)	/* in mtt */

/* In INIT_HCA */
#define TAVOR_INIT_HCA_SINAI_KEYS	BIT(0)		/* in options */
#define TAVOR_INIT_HCA_CHECKSUMS	GENMASK(5, 3)	/* in flags; with pseudo-headers */
#define TAVOR_INIT_HCA_LOG_UAR_CONTEXT	GENMASK(21, 16)	/* in uar_log_page; in pages */
#define TAVOR_INIT_HCA_LOG_UARS		GENMASK(11, 8)

/* An L_Key or R_Key is the word in its MPT entry, rotated left by this much. */
#define TAVOR_KEY_ROTATION		8
/* With Sinai's key optimisation, bit 23 of that word is a copy of bit 3. */
#define TAVOR_SINAI_KEY_ORIGINAL	BIT(3)
#define TAVOR_SINAI_KEY_COPY		BIT(23)
#define TAVOR_SINAI_MAX_MPTS		BIT(23)

/* Registers in BAR 0, from the addresses that QUERY_FW gives. Each has 64 bits. */
#define TAVOR_ICM_REGISTER_SIZE		8
#define TAVOR_ICM_LOW_WORD		4

/* In the flags of an EQ context */
#define TAVOR_ICM_EQC_STATE		GENMASK(11, 8)
#define   TAVOR_ICM_EQ_ARMED		9

/* In the sizes of a QP context. A stride is in units of 16 bytes. */
#define TAVOR_QPC_LOG_RQ_ENTRIES	GENMASK(22, 19)
#define TAVOR_QPC_LOG_RQ_STRIDE		GENMASK(18, 16)
#define TAVOR_QPC_LOG_SQ_ENTRIES	GENMASK(14, 11)
#define TAVOR_QPC_LOG_SQ_STRIDE		GENMASK(10, 8)
#define TAVOR_QPC_SCHEDULE_QUEUE	GENMASK(3, 0)
#define TAVOR_QP_OPT_SCHEDULE_QUEUE	BIT(16)

struct tavor_icm_srq_context {
	__be32 size_srqn;
#define TAVOR_SRQC_LOG_ENTRIES		GENMASK(27, 24)
	__be32 key;
	__be32 record;
	__be32 stride_uar;
#define TAVOR_SRQC_LOG_STRIDE		GENMASK(31, 29)
	__be32 wqe_base[2];
	__be32 pd;
/* Reserved by the vendor's header, but the only driver that had SRQs set it */
#define TAVOR_SRQC_EQ_1			BIT(24)
	__be16 limit;
	__be16 available;
	__be32 reserved[4];
};

static_assert(sizeof(struct tavor_icm_srq_context) == 0x30);

/* Static rate codes: fractions of the port's rate */
#define TAVOR_RATE_QUARTER		1
#define TAVOR_RATE_EIGHTH		2
#define TAVOR_RATE_HALF			3

/* A doorbell record has two words: a counter, and this label. */
#define TAVOR_RECORD_SIZE		8
#define TAVOR_RECORD_QUEUE		GENMASK(31, 8)
#define TAVOR_RECORD_TYPE		GENMASK(7, 5)
#define TAVOR_RECORD_SEQUENCE		GENMASK(4, 3)	/* for arming */
#define TAVOR_RECORD_COMMAND		GENMASK(2, 0)	/* for arming */
/* The counter of a work queue */
#define TAVOR_RECORD_WQES		GENMASK(15, 0)

enum tavor_record_type {
	TAVOR_RECORD_TYPE_CQ_CONSUMER	= 1,
	TAVOR_RECORD_TYPE_CQ_ARM	= 2,
	TAVOR_RECORD_TYPE_SEND		= 3,
	TAVOR_RECORD_TYPE_RECV		= 4,
	TAVOR_RECORD_TYPE_SRQ		= 5,
};

/* Doorbells: two words each, at these offsets of a UAR page */
#define TAVOR_ICM_DB_SEND		0x10
#define   TAVOR_ICM_DB_COUNT		GENMASK(31, 24)	/* word 0 */
#define   TAVOR_ICM_DB_COUNTER		GENMASK(23, 8)	/* before this batch */
#define   TAVOR_ICM_DB_FENCE		BIT(5)
#define   TAVOR_ICM_DB_OPCODE		GENMASK(4, 0)
#define   TAVOR_ICM_DB_QUEUE		GENMASK(31, 8)	/* word 1, with the size */
#define TAVOR_ICM_DB_CQ			0x20
#define   TAVOR_ICM_DB_SEQUENCE		GENMASK(29, 28)	/* word 0, with the number */
#define   TAVOR_ICM_DB_COMMAND		GENMASK(26, 24)

enum tavor_icm_arm {
	TAVOR_ICM_ARM_SOLICITED		= 1,
	TAVOR_ICM_ARM_NEXT		= 2,
};

/* In the flags of a send WQE: the card fills in the IPv4 header's checksum, and TCP's or UDP's */
#define TAVOR_WQE_CHECKSUMS		GENMASK(5, 4)

/* In a receive CQE. A packet is good if its header is, and both bytes of the sum are all ones. */
#define TAVOR_CQE_SUM_BYTE		GENMASK(31, 24)	/* in checksum and in source_qp */
#define TAVOR_CQE_IP_HEADER_GOOD	BIT(24)		/* in address */

#endif
