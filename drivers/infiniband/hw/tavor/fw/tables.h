/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The tables in which the card keeps its objects. Arrays in every layer have these indexes. */
#ifndef _TAVOR_FW_TABLES_H
#define _TAVOR_FW_TABLES_H

#include <linux/types.h>

enum tavor_table_id {
	TAVOR_TABLE_QP,
	TAVOR_TABLE_EXTENDED_QP,
	TAVOR_TABLE_RDB,
	TAVOR_TABLE_SRQ,
	TAVOR_TABLE_CQ,
	TAVOR_TABLE_EQ,
	TAVOR_TABLE_MPT,
	TAVOR_TABLE_MCG,
	TAVOR_TABLE_AV,
	TAVOR_TABLE_UAR,
	TAVOR_TABLE_MTT,	/* counted in segments */
	TAVOR_TABLE_UAR_CONTEXT,
	TAVOR_NUM_TABLES
};

/* What firmware allows for one kind of object. It reserves the lowest numbers for itself. */
struct tavor_limit {
	u32 max;
	u32 reserved;
	u32 entry_size;
};

/* One table, as hmc/ has laid it out and INIT_HCA passes it on */
struct tavor_table {
	u64 base;
	u32 entry_size;
	u32 count;		/* 0 if the card does without the table */
	u32 reserved;
};

#endif
