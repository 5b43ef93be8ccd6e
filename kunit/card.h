/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A card made of RAM. A thread answers its command register, and keeps what it was told. */
#ifndef _TAVOR_KUNIT_CARD_H
#define _TAVOR_KUNIT_CARD_H

#include "expect.h"
#include "hmc/region.h"

enum {
	OP_QUERY_DEV_LIM = 0x03,
	OP_QUERY_FW = 0x04,
	OP_QUERY_DDR = 0x05,
	OP_QUERY_ADAPTER = 0x06,
	OP_INIT_HCA = 0x07,
	OP_INIT_IB = 0x09,
	OP_SET_IB = 0x0c,
	OP_SW2HW_MPT = 0x0d,
	OP_HW2SW_MPT = 0x0f,
	OP_WRITE_MTT = 0x11,
	OP_MAP_EQ = 0x12,
	OP_SW2HW_EQ = 0x13,
	OP_SW2HW_CQ = 0x16,
	OP_RST2INIT = 0x19,
	OP_INIT2RTR = 0x1a,
	OP_RTR2RTS = 0x1b,
	OP_RTS2RTS = 0x1c,
	OP_SQERR2RTS = 0x1d,
	OP_2ERR = 0x1e,
	OP_RTS2SQD = 0x1f,
	OP_SQD2RTS = 0x20,
	OP_2RST = 0x21,
	OP_QUERY_QP = 0x22,
	OP_MAD_IFC = 0x24,
	OP_WRITE_MGM = 0x26,
	OP_MGID_HASH = 0x27,
	OP_RESIZE_CQ = 0x2c,
	OP_INIT2INIT = 0x2d,
	OP_NOP = 0x31,
	OP_SW2HW_SRQ = 0x35,
	OP_QUERY_SRQ = 0x37,
	OP_SQD2SQD = 0x38,
	OP_ARM_SRQ = 0x40,
};

/* Offsets in a doorbell page */
enum { DB_SEND = 0x10, DB_RECEIVE = 0x18, DB_CQ = 0x20, DB_EQ = 0x28 };

#define CARD_UAR	2
#define CARD_HISTORY	8

struct card_command {
	__be32 hcr[7];
	/* the start of the input mailbox */
	__be32 box[0x200 / 4];
	/* all of it, for an observer */
	const void *mailbox;
};

struct card {
	struct tavor_fw fw;
	struct tavor_hmc hmc;
	/* a copy of the family's, which a case may change before card_start() */
	struct tavor_hmc_ops hmc_ops;

	/* The answers to queries, which a test may change */
	__be32 fw_box[0x100 / 4];
	__be32 ddr_box[0x100 / 4];
	__be32 limits_box[0x100 / 4];
	__be32 adapter_box[0x100 / 4];
	__be32 qp_box[0x200 / 4];
	__be32 srq_box[0x30 / 4];

	/* The command with this number, counted from 1, ends with this status. */
	u32 refused;
	u8 status;
	/* runs in the card's thread after each command that succeeds */
	void (*observer)(struct card *card, const struct card_command *command);
	void *observer_data;

	u32 commands;
	struct card_command history[CARD_HISTORY];
	/* holds the last doorbell of each kind */
	u8 doorbells[0x30] __aligned(8);

	bool has_hmc;
	unsigned int timeout_ms;
	void *registers;
	struct task_struct *thread;
	struct platform_device *platform;
	struct pci_dev pdev;
};

struct card *card_create(void);
void card_destroy(struct card *card);
void card_reset_answers(struct card *card);
int card_start(struct card *card, const struct tavor_request *request);
void card_stop(struct card *card);
void card_set_output(struct card *card, u32 value);
const struct card_command *card_saw(struct kunit *test, struct card *card, u32 opcode);

/* For a suite whose cases each get a new card, in test->priv */
int card_case_init(struct kunit *test);
void card_case_exit(struct kunit *test);

static inline int card_query(struct card *card)
{
	return card->fw.ops->query_caps(&card->fw) ?: tavor_query_adapter(&card->fw);
}

static inline u64 command_input(const struct card_command *command)
{
	return address_at(command->hcr, 0x00);
}

static inline u32 command_opcode(const struct card_command *command)
{
	return word_at(command->hcr, 0x18) & 0xfff;
}

static inline u32 command_op_mod(const struct card_command *command)
{
	return word_at(command->hcr, 0x18) >> 12 & 0xf;
}

static inline u32 command_modifier(const struct card_command *command)
{
	return word_at(command->hcr, 0x08);
}

/* Lets @skip commands pass, and gives the next one @status. */
static inline void card_refuse(struct card *card, u32 skip, u8 status)
{
	card->refused = card->commands + skip + 1;
	card->status = status;
}

/* Page n is at bus address 0x1_0000_0000 + n x 2 MiB. */
static inline int map_pages(struct card *card, struct tavor_region *region, u32 promised, u32 added)
{
	static const struct tavor_region_attr attr = {
		.start = 0x7f1234567891, .length = 0x402003, .pdn = 7, .page_shift = 21,
	};
	struct tavor_page_writer writer;
	int i, err;

	err = tavor_region_begin(&card->hmc, region, promised, &writer);
	for (i = 0; !err && i < added; i++)
		tavor_region_add_page(&writer, (1ULL << 32) + (u64)i * SZ_2M);
	return err ?: tavor_region_commit(region, &writer, &attr);
}

#define EXPECT_LIMIT(test, limit, ...)	expect_limit(test, #limit, limit, __VA_ARGS__)

static inline void expect_limit(struct kunit *test, const char *name, struct tavor_limit limit,
				u32 most, u32 reserved, u32 entry_size)
{
	KUNIT_EXPECT_EQ_MSG(test, limit.max, most, "%s", name);
	KUNIT_EXPECT_EQ_MSG(test, limit.reserved, reserved, "%s", name);
	KUNIT_EXPECT_EQ_MSG(test, limit.entry_size, entry_size, "%s", name);
}

/* A wrong word in an answer */
#define LIE(what, box, offset, word)	{ what, offsetof(struct card, box) + (offset), word }

#endif
