// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names of the card's codes, for the log and for tracepoints. */

#include <linux/tavor/cmd.h>
#include <linux/tavor/event.h>
#include <linux/tavor/names.h>

#define NAME(kind, name)	{ TAVOR_##kind##_##name, #name }

struct tavor_name {
	u16 code;
	const char *name;
};

static const struct tavor_name tavor_opcode_names[] = {
	NAME(CMD, SYS_EN),
	NAME(CMD, SYS_DIS),
	NAME(CMD, QUERY_DEV_LIM),
	NAME(CMD, QUERY_FW),
	NAME(CMD, QUERY_DDR),
	NAME(CMD, QUERY_ADAPTER),
	NAME(CMD, INIT_HCA),
	NAME(CMD, CLOSE_HCA),
	NAME(CMD, INIT_IB),
	NAME(CMD, CLOSE_IB),
	NAME(CMD, SET_IB),
	NAME(CMD, SW2HW_MPT),
	NAME(CMD, HW2SW_MPT),
	NAME(CMD, WRITE_MTT),
	NAME(CMD, MAP_EQ),
	NAME(CMD, SW2HW_EQ),
	NAME(CMD, HW2SW_EQ),
	NAME(CMD, SW2HW_CQ),
	NAME(CMD, HW2SW_CQ),
	NAME(CMD, RST2INIT_QP),
	NAME(CMD, INIT2RTR_QP),
	NAME(CMD, RTR2RTS_QP),
	NAME(CMD, RTS2RTS_QP),
	NAME(CMD, SQERR2RTS_QP),
	NAME(CMD, 2ERR_QP),
	NAME(CMD, RTS2SQD_QP),
	NAME(CMD, SQD2RTS_QP),
	NAME(CMD, 2RST_QP),
	NAME(CMD, QUERY_QP),
	NAME(CMD, CONF_SPECIAL_QP),
	NAME(CMD, MAD_IFC),
	NAME(CMD, WRITE_MGM),
	NAME(CMD, MGID_HASH),
	NAME(CMD, RESIZE_CQ),
	NAME(CMD, INIT2INIT_QP),
	NAME(CMD, SYNC_TPT),
	NAME(CMD, NOP),
	NAME(CMD, SW2HW_SRQ),
	NAME(CMD, HW2SW_SRQ),
	NAME(CMD, QUERY_SRQ),
	NAME(CMD, SQD2SQD_QP),
	NAME(CMD, ARM_SRQ),
	NAME(CMD, RUN_FW),
	NAME(CMD, ENABLE_LAM),
	NAME(CMD, UNMAP_ICM),
	NAME(CMD, MAP_ICM),
	NAME(CMD, UNMAP_ICM_AUX),
	NAME(CMD, MAP_ICM_AUX),
	NAME(CMD, SET_ICM_SIZE),
	NAME(CMD, UNMAP_FA),
	NAME(CMD, MAP_FA),
	{}
};

static const struct tavor_name tavor_status_names[] = {
	NAME(STATUS, OK),
	NAME(STATUS, INTERNAL_ERROR),
	NAME(STATUS, BAD_OPCODE),
	NAME(STATUS, BAD_PARAMETER),
	NAME(STATUS, BAD_FIRMWARE_STATE),
	NAME(STATUS, BAD_OBJECT),
	NAME(STATUS, OBJECT_BUSY),
	NAME(STATUS, DDR_ERROR),
	NAME(STATUS, BEYOND_LIMITS),
	NAME(STATUS, BAD_OBJECT_STATE),
	NAME(STATUS, BAD_INDEX),
	NAME(STATUS, BAD_FLASH),
	NAME(STATUS, BAD_QP_STATE),
	NAME(STATUS, BAD_SEGMENT),
	NAME(STATUS, WINDOWS_BOUND),
	NAME(STATUS, NO_CARD_MEMORY),
	NAME(STATUS, MAD_DROPPED),
	NAME(STATUS, CQ_TOO_FULL),
	{}
};

static const struct tavor_name tavor_event_names[] = {
	NAME(EVENT, COMPLETION),
	NAME(EVENT, PATH_MIGRATED),
	NAME(EVENT, ESTABLISHED),
	NAME(EVENT, SEND_DRAINED),
	NAME(EVENT, CQ_ERROR),
	NAME(EVENT, QP_FATAL),
	NAME(EVENT, MIGRATION_FAILED),
	NAME(EVENT, DEVICE_FATAL),
	NAME(EVENT, PORT_CHANGE),
	NAME(EVENT, COMMAND_DONE),
	NAME(EVENT, ECC_ERROR),
	NAME(EVENT, EQ_OVERFLOW),
	NAME(EVENT, INVALID_REQUEST),
	NAME(EVENT, ACCESS_VIOLATION),
	NAME(EVENT, SRQ_FATAL),
	NAME(EVENT, LAST_WQE),
	NAME(EVENT, SRQ_LIMIT),
	{}
};

static const char *tavor_code_name(const struct tavor_name *names, u16 code)
{
	while (names->name && names->code != code)
		names++;
	return names->name ?: "UNKNOWN";
}

const char *tavor_opcode_name(u16 opcode)
{
	return tavor_code_name(tavor_opcode_names, opcode);
}

const char *tavor_status_name(u8 status)
{
	return tavor_code_name(tavor_status_names, status);
}

const char *tavor_event_name(u8 type)
{
	return tavor_code_name(tavor_event_names, type);
}
