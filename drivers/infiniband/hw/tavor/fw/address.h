/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A destination on the subnet, for a QP's path or a UD address vector. */
#ifndef _TAVOR_FW_ADDRESS_H
#define _TAVOR_FW_ADDRESS_H

#include <linux/tavor/context.h>

struct tavor_fw;

struct tavor_address {
	u16 dlid;
	u8 port;
	u8 path_bits;
	u8 sl;
	u8 rate;		/* the card's code */
	bool has_grh;

	/* All 0 without a GRH */
	u8 gid_index;
	u8 hop_limit;
	u8 traffic_class;
	u32 flow_label;
	u8 dgid[16];
};

void tavor_encode_path(struct tavor_path *path, const struct tavor_address *address);
void tavor_decode_path(struct tavor_address *address, const struct tavor_path *path);
void tavor_encode_av(struct tavor_fw *fw, struct tavor_path *av,
		     const struct tavor_address *address, u32 pdn);

#endif
