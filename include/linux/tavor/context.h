/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: object contexts and table entries. */
#ifndef _LINUX_TAVOR_CONTEXT_H
#define _LINUX_TAVOR_CONTEXT_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <linux/types.h>

/* QP, CQ, SRQ and PD numbers, and PSNs */
#define TAVOR_NUMBER_BITS		24
#define TAVOR_NUMBER			GENMASK(23, 0)

/* Static rate codes. What those above 0 mean depends on the family. */
#define TAVOR_RATE_FULL			0
#define TAVOR_RATE_CODES		4

/* A QP's path and a UD address vector have this one shape. */
struct tavor_path {
	__be32 local;
#define TAVOR_PATH_PORT			GENMASK(25, 24)
#define TAVOR_AV_PD			GENMASK(23, 0)
#define TAVOR_PATH_PKEY_INDEX		GENMASK(6, 0)
	__be32 lids;
#define TAVOR_PATH_RNR_RETRY		GENMASK(31, 29)
#define TAVOR_PATH_GRH			BIT(23)
#define TAVOR_PATH_SOURCE_BITS		GENMASK(22, 16)
#define TAVOR_PATH_DLID			GENMASK(15, 0)
	__be32 route;
#define TAVOR_PATH_ACK_TIMEOUT		GENMASK(31, 27)
#define TAVOR_PATH_GID_INDEX		GENMASK(21, 16)
#define TAVOR_AV_MESSAGE_SIZE		GENMASK(13, 12)
#define   TAVOR_AV_MESSAGE_2048		3
#define TAVOR_PATH_RATE			GENMASK(10, 8)
#define TAVOR_PATH_HOP_LIMIT		GENMASK(7, 0)
	__be32 flow;
#define TAVOR_PATH_SL			GENMASK(31, 28)
#define TAVOR_PATH_TRAFFIC_CLASS	GENMASK(27, 20)
#define TAVOR_PATH_FLOW_LABEL		GENMASK(19, 0)
	__be32 dgid[4];
/* The last word of dgid in an address vector without a GRH */
#define TAVOR_AV_NO_GID			2
};

static_assert(sizeof(struct tavor_path) == 0x20);

enum tavor_qp_state {
	TAVOR_QP_RESET,
	TAVOR_QP_INIT,
	TAVOR_QP_RTR,
	TAVOR_QP_RTS,
	TAVOR_QP_SEND_ERROR,
	TAVOR_QP_DRAINED,
	TAVOR_QP_ERROR,
	TAVOR_QP_DRAINING,
};

enum tavor_service {
	TAVOR_SERVICE_RC		= 0,
	TAVOR_SERVICE_UC		= 1,
	TAVOR_SERVICE_UD		= 3,
	TAVOR_SERVICE_MLX		= 7,
};

enum tavor_migration {
	TAVOR_MIGRATION_ARMED		= 0,
	TAVOR_MIGRATION_REARM		= 1,
	TAVOR_MIGRATION_MIGRATED	= 3,
};

struct tavor_qp_context {
	__be32 flags;
#define TAVOR_QPC_STATE			GENMASK(31, 28)
#define TAVOR_QPC_SERVICE		GENMASK(18, 16)
#define TAVOR_QPC_MIGRATION		GENMASK(12, 11)
#define TAVOR_QPC_WQE_EVENTS		BIT(8)
	__be32 schedule_queue;
	__be32 sizes;
#define TAVOR_QPC_MTU			GENMASK(31, 29)
#define TAVOR_QPC_LOG_MESSAGE		GENMASK(28, 24)
	__be32 uar;
	__be32 local_qpn;
	__be32 remote_qpn;
	__be32 reserved0[2];
	struct tavor_path primary;
	struct tavor_path alternate;
	__be32 reserved1;
	__be32 pd;
	__be32 wqe_base;
	__be32 wqe_key;
	__be32 requester;
#define TAVOR_QPC_LOG_ACK_INTERVAL	GENMASK(31, 28)
#define TAVOR_QPC_LOG_IN_FLIGHT		GENMASK(27, 24)
#define TAVOR_QPC_LOG_DEPTH		GENMASK(23, 21)	/* also in responder */
#define TAVOR_QPC_RETRY			GENMASK(18, 16)
#define TAVOR_QPC_READ			BIT(15)		/* also in responder */
#define TAVOR_QPC_WRITE			BIT(14)		/* also in responder */
#define TAVOR_QPC_ATOMIC		BIT(13)		/* also in responder */
#define TAVOR_QPC_SIGNAL_ALL		BIT(3)		/* also in responder */
	__be32 reserved2;
	__be32 send_psn;
	__be32 send_cq;
	__be32 sq_address;	/* mem-free */
	__be32 sq_record;	/* mem-free */
	__be32 reserved3[2];
	__be32 responder;
#define TAVOR_QPC_NO_CREDITS		BIT(4)
	__be32 receive;
#define TAVOR_QPC_RNR_TIMER		GENMASK(28, 24)
#define TAVOR_QPC_RECEIVE_PSN		GENMASK(23, 0)
	__be32 rdb;
	__be32 receive_cq;
	__be32 rq_address;	/* mem-free */
	__be32 rq_record;	/* mem-free */
	__be32 qkey;
	__be32 srq;
#define TAVOR_QPC_USE_SRQ		BIT(24)
	__be32 reserved4[20];
};

static_assert(sizeof(struct tavor_qp_context) == 0x100);

/* The mailbox of QP transitions and QUERY_QP */
struct tavor_qp_box {
	__be32 optional;
#define TAVOR_QP_OPT_RNR_RETRY		BIT(15)
#define TAVOR_QP_OPT_ACK_TIMEOUT	BIT(14)
#define TAVOR_QP_OPT_ALT_RNR_RETRY	BIT(13)
#define TAVOR_QP_OPT_RETRY		BIT(12)
#define TAVOR_QP_OPT_PORT		BIT(11)
#define TAVOR_QP_OPT_MIGRATION		BIT(10)
#define TAVOR_QP_OPT_RESPONDER_DEPTH	BIT(9)
#define TAVOR_QP_OPT_REQUESTER_DEPTH	BIT(8)
#define TAVOR_QP_OPT_PRIMARY_PATH	BIT(7)
#define TAVOR_QP_OPT_RNR_TIMER		BIT(6)
#define TAVOR_QP_OPT_QKEY		BIT(5)
#define TAVOR_QP_OPT_PKEY_INDEX		BIT(4)
#define TAVOR_QP_OPT_REMOTE_WRITE	BIT(3)
#define TAVOR_QP_OPT_REMOTE_ATOMIC	BIT(2)
#define TAVOR_QP_OPT_REMOTE_READ	BIT(1)
#define TAVOR_QP_OPT_ALTERNATE_PATH	BIT(0)
	__be32 reserved;
	struct tavor_qp_context context;
};

#define TAVOR_RDB_ENTRY_SIZE		32

/* Common to CQ and EQ contexts */
#define TAVOR_RING_TRANSLATE		BIT(18)		/* in flags */
#define TAVOR_RING_LOG_ENTRIES		GENMASK(28, 24)	/* in size_uar */
#define TAVOR_RING_UAR			GENMASK(23, 0)

/* RESIZE_CQ takes start, the size and key from this layout. */
struct tavor_cq_context {
	__be32 flags;
	__be32 start[2];
	__be32 size_uar;
	__be32 error_eq;
	__be32 completion_eq;
	__be32 pd;
	__be32 key;
	__be32 reserved0[4];
	__be32 cqn;
	__be32 consumer_record;	/* mem-free */
	__be32 arm_record;	/* mem-free */
	__be32 reserved1;
};

static_assert(sizeof(struct tavor_cq_context) == 0x40);

struct tavor_eq_context {
	__be32 flags;
#define TAVOR_EQC_OWNER			BIT(24)
	__be32 start[2];
	__be32 size_uar;
	__be32 pd;
	__be32 interrupt;
#define TAVOR_EQC_MSIX			BIT(7)	/* an MSI-X vector follows, else a pin */
	__be32 icm_pd;		/* mem-free, in place of pd */
	__be32 key;
	__be32 reserved[8];
};

static_assert(sizeof(struct tavor_eq_context) == 0x40);

/* Page sizes, of regions and UARs, are given as a shift above this one. */
#define TAVOR_MIN_PAGE_SHIFT		12
#define TAVOR_MAX_PAGE_SHIFT		31

struct tavor_mpt_entry {
	__be32 flags;
/* As the entry's first byte, makes it invalid. The card may use a cached copy until SYNC_TPT. */
#define TAVOR_MPT_INVALID		0xf0
#define TAVOR_MPT_MEMORY_CYCLES		BIT(17)
#define TAVOR_MPT_REMOTE_ATOMIC		BIT(14)
#define TAVOR_MPT_REMOTE_WRITE		BIT(13)
#define TAVOR_MPT_REMOTE_READ		BIT(12)
#define TAVOR_MPT_LOCAL_WRITE		BIT(11)
#define TAVOR_MPT_LOCAL_READ		BIT(10)
#define TAVOR_MPT_PHYSICAL		BIT(9)
#define TAVOR_MPT_REGION		BIT(8)
	__be32 page_shift;
	__be32 key;
	__be32 pd;
	__be64 start;
	__be64 length;
	__be32 local_key;	/* SW2HW_MPT copies it from key */
	__be32 reserved0[2];
	__be32 mtt_hi;
	__be32 mtt_lo;
	__be32 reserved1[3];
};

static_assert(sizeof(struct tavor_mpt_entry) == 0x40);

#define TAVOR_MTT_PRESENT		BIT_ULL(0)
#define TAVOR_MTT_ENTRY_SIZE		8
/* The segment that firmware counts in, and the alignment of a region's entries */
#define TAVOR_MTT_SEGMENT_SIZE		64

#define TAVOR_MCG_MAX_MEMBERS		56

/* Firmware takes entries of any power of two from 64 bytes; this is the largest in use. */
struct tavor_mcg_entry {
	__be32 next;
#define TAVOR_MCG_NEXT			GENMASK(31, 6)
	__be32 reserved[3];
	u8 mgid[16];
	__be32 members[TAVOR_MCG_MAX_MEMBERS];
#define TAVOR_MCG_MEMBER_VALID		BIT(31)
};

static_assert(sizeof(struct tavor_mcg_entry) == 0x100);

#define TAVOR_MCG_MAX_HASHED		65536

#endif
