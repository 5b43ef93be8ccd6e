/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniHost: the names of the card's codes, or "UNKNOWN". */
#ifndef _LINUX_TAVOR_NAMES_H
#define _LINUX_TAVOR_NAMES_H

#include <linux/types.h>

const char *tavor_opcode_name(u16 opcode);
const char *tavor_status_name(u8 status);
const char *tavor_event_name(u8 type);

#endif
