// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The card's form of an address, in a QP's path and in a UD address vector. */

#include <linux/bitfield.h>

#include "fw/address.h"
#include "fw/fw.h"

/* Fills in the fields that a path and an address vector share, and zeroes the rest. */
void tavor_encode_path(struct tavor_path *path, const struct tavor_address *address)
{
	path->local = cpu_to_be32(FIELD_PREP(TAVOR_PATH_PORT, address->port));
	path->lids = cpu_to_be32(FIELD_PREP(TAVOR_PATH_GRH, address->has_grh) |
				 FIELD_PREP(TAVOR_PATH_SOURCE_BITS, address->path_bits) |
				 FIELD_PREP(TAVOR_PATH_DLID, address->dlid));
	path->route = cpu_to_be32(FIELD_PREP(TAVOR_PATH_GID_INDEX, address->gid_index) |
				  FIELD_PREP(TAVOR_PATH_RATE, address->rate) |
				  FIELD_PREP(TAVOR_PATH_HOP_LIMIT, address->hop_limit));
	path->flow = cpu_to_be32(FIELD_PREP(TAVOR_PATH_SL, address->sl) |
				 FIELD_PREP(TAVOR_PATH_TRAFFIC_CLASS, address->traffic_class) |
				 FIELD_PREP(TAVOR_PATH_FLOW_LABEL, address->flow_label));
	memcpy(path->dgid, address->dgid, sizeof(path->dgid));
}

void tavor_decode_path(struct tavor_address *address, const struct tavor_path *path)
{
	*address = (struct tavor_address) {
		.dlid = be32_get_bits(path->lids, TAVOR_PATH_DLID),
		.port = be32_get_bits(path->local, TAVOR_PATH_PORT),
		.path_bits = be32_get_bits(path->lids, TAVOR_PATH_SOURCE_BITS),
		.sl = be32_get_bits(path->flow, TAVOR_PATH_SL),
		.rate = be32_get_bits(path->route, TAVOR_PATH_RATE),
		.has_grh = be32_get_bits(path->lids, TAVOR_PATH_GRH),
	};
	if (!address->has_grh)
		return;

	address->gid_index = be32_get_bits(path->route, TAVOR_PATH_GID_INDEX);
	address->hop_limit = be32_get_bits(path->route, TAVOR_PATH_HOP_LIMIT);
	address->traffic_class = be32_get_bits(path->flow, TAVOR_PATH_TRAFFIC_CLASS);
	address->flow_label = be32_get_bits(path->flow, TAVOR_PATH_FLOW_LABEL);
	memcpy(address->dgid, path->dgid, sizeof(address->dgid));
}

void tavor_encode_av(struct tavor_fw *fw, struct tavor_path *av,
		     const struct tavor_address *address, u32 pdn)
{
	/* Unlike a path, an address vector numbers port 2's GIDs after port 1's. */
	u32 first_gid = (address->port - 1) * fw->caps.gids;

	tavor_encode_path(av, address);
	av->local |= be32_encode_bits(pdn, TAVOR_AV_PD);
	av->route |= be32_encode_bits(TAVOR_AV_MESSAGE_2048, TAVOR_AV_MESSAGE_SIZE);
	if (address->has_grh)
		av->route |= be32_encode_bits(first_gid, TAVOR_PATH_GID_INDEX);
	else
		av->dgid[ARRAY_SIZE(av->dgid) - 1] = cpu_to_be32(TAVOR_AV_NO_GID);
}
