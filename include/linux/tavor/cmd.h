/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: firmware opcodes, status codes and the mailboxes of device commands. */
#ifndef _LINUX_TAVOR_CMD_H
#define _LINUX_TAVOR_CMD_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <linux/types.h>

/* Opcodes. These and the statuses are macros so that trace tools see their values. */
#define TAVOR_CMD_SYS_EN		0x01
#define TAVOR_CMD_SYS_DIS		0x02
#define TAVOR_CMD_QUERY_DEV_LIM		0x03
#define TAVOR_CMD_QUERY_FW		0x04
#define TAVOR_CMD_QUERY_DDR		0x05
#define TAVOR_CMD_QUERY_ADAPTER		0x06
#define TAVOR_CMD_INIT_HCA		0x07
#define TAVOR_CMD_CLOSE_HCA		0x08
#define TAVOR_CMD_INIT_IB		0x09
#define TAVOR_CMD_CLOSE_IB		0x0a
#define TAVOR_CMD_SET_IB		0x0c
#define TAVOR_CMD_SW2HW_MPT		0x0d
#define TAVOR_CMD_HW2SW_MPT		0x0f
#define TAVOR_CMD_WRITE_MTT		0x11
#define TAVOR_CMD_MAP_EQ		0x12
#define TAVOR_CMD_SW2HW_EQ		0x13
#define TAVOR_CMD_HW2SW_EQ		0x14
#define TAVOR_CMD_SW2HW_CQ		0x16
#define TAVOR_CMD_HW2SW_CQ		0x17
#define TAVOR_CMD_RST2INIT_QP		0x19
#define TAVOR_CMD_INIT2RTR_QP		0x1a
#define TAVOR_CMD_RTR2RTS_QP		0x1b
#define TAVOR_CMD_RTS2RTS_QP		0x1c
#define TAVOR_CMD_SQERR2RTS_QP		0x1d
#define TAVOR_CMD_2ERR_QP		0x1e
#define TAVOR_CMD_RTS2SQD_QP		0x1f
#define TAVOR_CMD_SQD2RTS_QP		0x20
#define TAVOR_CMD_2RST_QP		0x21
#define TAVOR_CMD_QUERY_QP		0x22
#define TAVOR_CMD_CONF_SPECIAL_QP	0x23
#define TAVOR_CMD_MAD_IFC		0x24
#define TAVOR_CMD_WRITE_MGM		0x26
#define TAVOR_CMD_MGID_HASH		0x27
#define TAVOR_CMD_RESIZE_CQ		0x2c
#define TAVOR_CMD_INIT2INIT_QP		0x2d
#define TAVOR_CMD_SYNC_TPT		0x2f
#define TAVOR_CMD_NOP			0x31
#define TAVOR_CMD_SW2HW_SRQ		0x35
#define TAVOR_CMD_HW2SW_SRQ		0x36
#define TAVOR_CMD_QUERY_SRQ		0x37
#define TAVOR_CMD_SQD2SQD_QP		0x38
#define TAVOR_CMD_ARM_SRQ		0x40
#define TAVOR_CMD_RUN_FW		0xff6
#define TAVOR_CMD_ENABLE_LAM		0xff8
#define TAVOR_CMD_UNMAP_ICM		0xff9
#define TAVOR_CMD_MAP_ICM		0xffa
#define TAVOR_CMD_UNMAP_ICM_AUX		0xffb
#define TAVOR_CMD_MAP_ICM_AUX		0xffc
#define TAVOR_CMD_SET_ICM_SIZE		0xffd
#define TAVOR_CMD_UNMAP_FA		0xffe
#define TAVOR_CMD_MAP_FA		0xfff

/* Statuses */
#define TAVOR_STATUS_OK			0x00
#define TAVOR_STATUS_INTERNAL_ERROR	0x01
#define TAVOR_STATUS_BAD_OPCODE		0x02
#define TAVOR_STATUS_BAD_PARAMETER	0x03
#define TAVOR_STATUS_BAD_FIRMWARE_STATE	0x04
#define TAVOR_STATUS_BAD_OBJECT		0x05
#define TAVOR_STATUS_OBJECT_BUSY	0x06
#define TAVOR_STATUS_DDR_ERROR		0x07
#define TAVOR_STATUS_BEYOND_LIMITS	0x08
#define TAVOR_STATUS_BAD_OBJECT_STATE	0x09
#define TAVOR_STATUS_BAD_INDEX		0x0a
#define TAVOR_STATUS_BAD_FLASH		0x0b
#define TAVOR_STATUS_BAD_QP_STATE	0x10
#define TAVOR_STATUS_BAD_SEGMENT	0x20
#define TAVOR_STATUS_WINDOWS_BOUND	0x21
#define TAVOR_STATUS_NO_CARD_MEMORY	0x22
#define TAVOR_STATUS_MAD_DROPPED	0x30
#define TAVOR_STATUS_CQ_TOO_FULL	0x40

/* Opcode modifiers */
#define TAVOR_HW2SW_NO_OUTPUT		1
#define TAVOR_RESIZE_KEEP_INDEX		1
#define TAVOR_2RST_DIRECT		BIT(1)
#define TAVOR_2RST_NO_OUTPUT		BIT(0)
#define TAVOR_MAD_HAS_ORIGIN		BIT(2)
#define TAVOR_MAD_SKIP_BKEY		BIT(1)
#define TAVOR_MAD_SKIP_MKEY		BIT(0)

/* Input modifiers */
#define TAVOR_NOP_MODIFIER		0x1f
#define TAVOR_MAP_EQ_UNMAP		BIT(31)
#define TAVOR_SQD_WANT_EVENT		BIT(31)
#define TAVOR_MAD_SLID			GENMASK(31, 16)

/* Only a list of pages is larger. */
#define TAVOR_MAILBOX_SIZE		0x200

/* Here and in context.h, fields that are marked mem-free are reserved on the other cards. */
struct tavor_fw_box {
	__be16 area_pages;	/* mem-free */
	__be16 major;
	__be16 subminor;
	__be16 minor;
	u8 reserved1[7];
	u8 log_commands;
	u8 reserved2[16];
	union {
		__be64 area_start;
		__be64 interrupt_clear;	/* mem-free */
	};
	__be64 area_end;
	__be64 error_buffer;
	__be32 error_words;
	__be32 reserved3;
	__be64 eq_arm;		/* mem-free */
	__be64 eq_counters;	/* mem-free */
};

static_assert(sizeof(struct tavor_fw_box) == 0x50);

struct tavor_adapter_box {
	__be32 vendor;
	__be32 device;
	__be32 revision;
	__be32 reserved0;
	u8 inta_pin;
	u8 reserved1[15];
	__be16 vsd_head;
#define TAVOR_VSD_TOPSPIN		0x05ad
	u8 reserved2[30];
	char topspin_board_id[64];
	u8 reserved3[112];
	union {
		/* The characters of each word are in reverse order. */
		__be32 board_id[4];
		struct {
			u8 reserved4[14];
			__be16 vsd_tail;
		};
	};
};

static_assert(sizeof(struct tavor_adapter_box) == 0x100);

struct tavor_limits_box {
	__be32 reserved0[4];
	__be32 qp;
#define TAVOR_LIM_LOG_SRQ_WQES		GENMASK(31, 24)
#define TAVOR_LIM_LOG_QP_WQES		GENMASK(23, 16)
#define TAVOR_LIM_LOG_RESERVED_QPS	GENMASK(11, 8)
#define TAVOR_LIM_LOG_QPS		GENMASK(4, 0)
	__be32 srq;
#define TAVOR_LIM_LOG_RESERVED_SRQS	GENMASK(31, 28)
#define TAVOR_LIM_LOG_SRQS		GENMASK(20, 16)
	__be32 cq;
#define TAVOR_LIM_LOG_CQES		GENMASK(23, 16)
#define TAVOR_LIM_LOG_RESERVED_CQS	GENMASK(11, 8)
#define TAVOR_LIM_LOG_CQS		GENMASK(4, 0)
	__be32 mpt_eq;
#define TAVOR_LIM_LOG_MPTS		GENMASK(21, 16)
#define TAVOR_LIM_RESERVED_EQS		GENMASK(11, 8)
#define TAVOR_LIM_LOG_EQS		GENMASK(2, 0)
	__be32 mtt;
#define TAVOR_LIM_LOG_RESERVED_SEGMENTS	GENMASK(31, 28)
#define TAVOR_LIM_LOG_REGION_BYTES	GENMASK(23, 16)
#define TAVOR_LIM_LOG_RESERVED_MPTS	GENMASK(11, 8)
#define TAVOR_LIM_LOG_SEGMENTS		GENMASK(5, 0)
	__be32 av;
#define TAVOR_LIM_LOG_AVS		GENMASK(5, 0)
	__be32 reads;
#define TAVOR_LIM_LOG_REQUESTER_DEPTH	GENMASK(21, 16)
#define TAVOR_LIM_LOG_RESPONDER_DEPTH	GENMASK(5, 0)
	__be32 rdb;
#define TAVOR_LIM_LOG_RDBS		GENMASK(5, 0)
	__be32 reserved1;
	__be32 port;
#define TAVOR_LIM_ACK_DELAY		GENMASK(20, 16)
#define TAVOR_LIM_MTU			GENMASK(15, 12)
#define TAVOR_LIM_WIDTHS		GENMASK(11, 8)
#define TAVOR_LIM_VLS			GENMASK(7, 4)
#define TAVOR_LIM_PORTS			GENMASK(3, 0)
	__be32 gid;
#define TAVOR_LIM_LOG_GIDS		GENMASK(3, 0)
	__be32 pkey;
#define TAVOR_LIM_RATES			GENMASK(31, 16)
#define TAVOR_LIM_LOG_PKEYS		GENMASK(3, 0)
	__be32 reserved2;
	__be32 flags;
#define TAVOR_CAP_UD_MULTICAST		BIT(21)
#define TAVOR_CAP_AV_PORT_CHECK		BIT(20)
#define TAVOR_CAP_RAW_MULTICAST		BIT(19)
#define TAVOR_CAP_ATOMICS		BIT(18)
#define TAVOR_CAP_MIGRATION		BIT(17)
#define TAVOR_CAP_QKEY_COUNTER		BIT(9)
#define TAVOR_CAP_PKEY_COUNTER		BIT(8)
#define TAVOR_CAP_CHECKSUMS		BIT(7)		/* mem-free */
#define TAVOR_CAP_SRQ			BIT(6)
	__be32 uar;
#define TAVOR_LIM_RESERVED_UARS		GENMASK(31, 28)
#define TAVOR_LIM_LOG_UAR_MIB		GENMASK(21, 16)
#define TAVOR_LIM_LOG_MIN_PAGE		GENMASK(7, 0)
	__be32 reserved3;
	__be32 wqe;
#define TAVOR_LIM_SGES			GENMASK(23, 16)
#define TAVOR_LIM_WQE_BYTES		GENMASK(15, 0)
	__be32 recv_wqe;	/* mem-free; like wqe, which is then for sends alone */
	__be32 reserved4[2];
	__be32 mcg;
#define TAVOR_LIM_LOG_GROUP_QPS		GENMASK(23, 16)
#define TAVOR_LIM_RESERVED_MCGS		GENMASK(11, 8)
#define TAVOR_LIM_LOG_MCGS		GENMASK(7, 0)
	__be32 pd;
#define TAVOR_LIM_RESERVED_PDS		GENMASK(31, 28)
#define TAVOR_LIM_LOG_PDS		GENMASK(21, 16)
	__be32 reserved5[6];
	__be16 ee_bytes;
	__be16 qp_bytes;
	__be16 extended_ee_bytes;
	__be16 extended_qp_bytes;
	__be16 eq_bytes;
	__be16 cq_bytes;
	__be16 srq_bytes;
	__be16 uar_scratch_bytes;
	__be16 reserved6;
	__be16 mpt_bytes;	/* mem-free */
	__be32 reserved7[3];
	__be64 icm_bytes;	/* mem-free */
};

static_assert(sizeof(struct tavor_limits_box) == 0xa8);

/* In qp, srq, cq and eq, the low bits of the base hold log2 of the entry count. */
struct tavor_init_hca_box {
	__be32 reserved0[3];
	__be32 options;		/* mem-free */
	__be32 reserved1;
	__be32 flags;
#define TAVOR_INIT_HCA_BIG_ENDIAN	BIT(1)
#define TAVOR_INIT_HCA_AV_PORT_CHECK	BIT(0)
	__be32 reserved2[6];
	__be64 qp;
	__be64 reserved3;
	__be64 ee;
	__be64 srq;
	__be64 cq;
	__be64 reserved4;
	__be64 extended_qp;
	__be64 reserved5;
	__be64 extended_ee;
	__be64 reserved6;
	__be64 eq;
	__be64 reserved7;
	__be64 rdb;
	__be64 reserved8[5];
	__be64 mcg;
	__be64 reserved9;
	__be32 mcg_log_entry_bytes;
	__be32 mcg_hashed;
	__be32 mcg_log_entries;
	__be32 reserved10[5];
	__be64 mpt;
	__be32 mpt_log_entries;
	__be32 reserved11;
	__be64 mtt;
	__be64 reserved12[4];
	__be32 uar_log_page;
	__be32 reserved13;
	__be64 uar_scratch;
	__be64 uar_context;	/* mem-free */
};

static_assert(offsetof(struct tavor_init_hca_box, mcg) == 0xc0);
static_assert(offsetof(struct tavor_init_hca_box, uar_scratch) == 0x130);

struct tavor_init_ib_box {
	__be32 link;
#define TAVOR_INIT_IB_MTU		GENMASK(15, 12)
#define TAVOR_INIT_IB_WIDTHS		GENMASK(11, 8)
#define TAVOR_INIT_IB_VLS		GENMASK(7, 4)
	__be32 gids;
	__be32 pkeys;
};

struct tavor_set_ib_box {
	__be32 flags;
#define TAVOR_SET_IB_CLEAR_QKEY_COUNTER	BIT(0)
	__be32 capabilities;
};

#define TAVOR_WRITE_MTT_MAX		510

struct tavor_write_mtt_box {
	__be64 address;
	__be64 reserved;
	__be64 entries[TAVOR_WRITE_MTT_MAX];
};

#define TAVOR_MAD_SIZE			256

/* Follows the MAD in MAD_IFC's input, so that firmware can build a key violation trap. */
struct tavor_mad_origin_box {
	__be32 local_qp;
	__be32 reserved0;
	__be32 remote_qp;
	__be32 address;		/* as in a CQE */
	__be32 pkey_index;
	__be32 reserved1[11];
	u8 grh[40];
};

static_assert(offsetof(struct tavor_mad_origin_box, grh) == 0x40);

#endif
