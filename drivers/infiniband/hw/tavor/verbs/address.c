// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Converts addresses between the RDMA core's form and the firmware layer's. */

#include <linux/bitfield.h>

#include "verbs/queue.h"

/* The unit of ib_rate_to_mult() */
#define LANE_MBPS	2500

static u32 tavor_rate_mbps(struct tavor_ibdev *ib, u32 port, u32 code)
{
	return ib->fw->ops->rate_mbps(code, READ_ONCE(tavor_port(ib, port)->rate) * LANE_MBPS);
}

/* The card's fastest rate that does not exceed the request, or else its slowest */
static u32 tavor_encode_rate(struct tavor_ibdev *ib, u32 port, enum ib_rate rate)
{
	u32 code, best = TAVOR_RATE_FULL, best_mbps = U32_MAX;
	int wanted;

	if (rate == IB_RATE_PORT_CURRENT)
		return TAVOR_RATE_FULL;
	wanted = ib_rate_to_mult(rate);
	if (wanted <= 0 || wanted >= READ_ONCE(tavor_port(ib, port)->rate))
		return TAVOR_RATE_FULL;

	wanted *= LANE_MBPS;
	for (code = TAVOR_RATE_FULL + 1; code < TAVOR_RATE_CODES; code++) {
		u32 mbps = tavor_rate_mbps(ib, port, code);

		if ((ib->fw->caps.rates & BIT(code)) &&
		    (best_mbps > wanted ? mbps < best_mbps : mbps > best_mbps && mbps <= wanted)) {
			best = code;
			best_mbps = mbps;
		}
	}
	return best;
}

/* All rates from the port's own up share one code, so @requested tells them apart. */
static enum ib_rate tavor_decode_rate(struct tavor_ibdev *ib, u32 port, u32 code,
				      enum ib_rate requested)
{
	if (!rdma_is_port_valid(&ib->ibdev, port) || code >= TAVOR_RATE_CODES)
		return IB_RATE_PORT_CURRENT;
	if (code != TAVOR_RATE_FULL)
		return mult_to_ib_rate(tavor_rate_mbps(ib, port, code) / LANE_MBPS ?: 1);
	return tavor_encode_rate(ib, port, requested) == code ? requested : IB_RATE_PORT_CURRENT;
}

int tavor_address_from_attr(struct tavor_ibdev *ib, u32 port, const struct rdma_ah_attr *attr,
			    struct tavor_address *address)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	bool has_grh = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	struct ib_device *ibdev = &ib->ibdev;

	if (!rdma_is_port_valid(ibdev, port))
		return tavor_refuse(ibdev, -EINVAL, "there is no port %u\n", port);
	if (has_grh && grh->sgid_index >= ib->fw->caps.gids)
		return tavor_refuse(ibdev, -EINVAL, "there is no GID %u\n", grh->sgid_index);

	*address = (struct tavor_address) {
		.dlid = rdma_ah_get_dlid(attr),
		.port = port,
		.path_bits = rdma_ah_get_path_bits(attr) & FIELD_MAX(TAVOR_PATH_SOURCE_BITS),
		.sl = rdma_ah_get_sl(attr) & FIELD_MAX(TAVOR_PATH_SL),
		.rate = tavor_encode_rate(ib, port, rdma_ah_get_static_rate(attr)),
		.has_grh = has_grh,
	};
	if (has_grh) {
		address->gid_index = grh->sgid_index;
		address->hop_limit = grh->hop_limit;
		address->traffic_class = grh->traffic_class;
		address->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
		memcpy(address->dgid, grh->dgid.raw, sizeof(address->dgid));
	}
	return 0;
}

void tavor_address_to_attr(struct tavor_ibdev *ib, const struct tavor_address *address,
			   u8 requested_rate, struct rdma_ah_attr *attr)
{
	enum ib_rate rate = tavor_decode_rate(ib, address->port, address->rate, requested_rate);

	*attr = (struct rdma_ah_attr) { .type = RDMA_AH_ATTR_TYPE_IB };
	rdma_ah_set_port_num(attr, address->port);
	rdma_ah_set_dlid(attr, address->dlid);
	rdma_ah_set_path_bits(attr, address->path_bits);
	rdma_ah_set_sl(attr, address->sl);
	rdma_ah_set_static_rate(attr, rate);
	if (!address->has_grh)
		return;

	/* The index may come from the card, and must stay within the port's table. */
	rdma_ah_set_grh(attr, NULL, address->flow_label, address->gid_index % ib->fw->caps.gids,
			address->hop_limit, address->traffic_class);
	rdma_ah_set_dgid_raw(attr, (void *)address->dgid);
}

/* The common part of create_ah. Only kernel consumers call it: libmthca makes its own. */
int tavor_ah_init(struct tavor_ah *ah, const struct rdma_ah_init_attr *init)
{
	struct tavor_ibdev *ib = to_ibdev(ah->ibah.device);
	const struct rdma_ah_attr *attr = init->ah_attr;

	if (tavor_failed(ib->fw) && !tavor_quirk_mad_needs_ah(to_pd(ah->ibah.pd)))
		return tavor_refuse(&ib->ibdev, -EIO, "create_ah: the card is stopped\n");

	ah->made_atomically = !(init->flags & RDMA_CREATE_AH_SLEEPABLE);
	ah->rate = rdma_ah_get_static_rate(attr);
	return tavor_address_from_attr(ib, rdma_ah_get_port_num(attr), attr, &ah->address);
}

int tavor_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	struct tavor_ah *ah = to_ah(ibah);

	tavor_address_to_attr(to_ibdev(ibah->device), &ah->address, ah->rate, attr);
	return 0;
}
