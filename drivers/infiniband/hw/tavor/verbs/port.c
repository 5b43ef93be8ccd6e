// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Port state
 *
 * Firmware holds each port's state and raises no event when the subnet manager
 * changes it. But every Set passes through the driver, which then reads
 * PortInfo again and raises events for what differs, or drops the P_Key or GUID
 * blocks that it has cached. The cache answers only the host's own queries: a
 * MAD always goes to firmware, which checks its key.
 */

#include <linux/bitfield.h>

#include "verbs/queue.h"

/* Fields of PortInfo that share a byte */
#define INFO_HIGH_NIBBLE	GENMASK(7, 4)
#define INFO_LOW_NIBBLE		GENMASK(3, 0)
#define INFO_LMC		GENMASK(2, 0)
#define INFO_REREGISTER		BIT(7)
#define INFO_SUBNET_TIMEOUT	GENMASK(4, 0)

/* In PortInfo's attribute modifier; 0 is the port that the MAD came in on. */
#define MODIFIER_PORT		GENMASK(7, 0)

u8 tavor_sm_sl(const struct ib_port_info *info)
{
	return FIELD_GET(INFO_LOW_NIBBLE, info->neighbormtu_mastersmsl);
}

static u8 tavor_active_speed(const struct ib_port_info *info)
{
	return FIELD_GET(INFO_HIGH_NIBBLE, info->linkspeedactive_enabled);
}

static int tavor_port_refresh_info(struct tavor_port *port)
{
	struct ib_port_info info, old = port->info;
	struct tavor_ibdev *ib = port->ib;
	int err;

	lockdep_assert_held(&port->lock);
	err = tavor_smp_get(ib, port->number, IB_SMP_ATTR_PORT_INFO, port->number, &info,
			    sizeof(info));
	if (err)
		return err;

	port->info = info;
	/* The codes of SDR, DDR and QDR are also their multiples. */
	WRITE_ONCE(port->rate,
		   ib_width_enum_to_int(info.link_width_active) * tavor_active_speed(&info));

	if (info.gid_prefix != old.gid_prefix)
		tavor_dispatch_event(ib, IB_EVENT_GID_CHANGE, port->number);
	if (info.lid != old.lid ||
	    FIELD_GET(INFO_LMC, info.mkeyprot_resv_lmc ^ old.mkeyprot_resv_lmc))
		tavor_dispatch_event(ib, IB_EVENT_LID_CHANGE, port->number);
	if (info.sm_lid != old.sm_lid || tavor_sm_sl(&info) != tavor_sm_sl(&old))
		tavor_dispatch_event(ib, IB_EVENT_SM_CHANGE, port->number);
	return 0;
}

static int tavor_port_read_info(struct tavor_port *port, struct ib_port_info *info)
{
	int err;

	mutex_lock(&port->lock);
	err = tavor_port_refresh_info(port);
	*info = port->info;
	mutex_unlock(&port->lock);
	return err;
}

static void tavor_port_info_was_set(struct tavor_port *port, const struct ib_smp *request)
{
	const struct ib_port_info *wanted = (const void *)request->data;
	u32 target = be32_get_bits(request->attr_mod, MODIFIER_PORT);
	struct ib_port_info info;

	if (rdma_is_port_valid(&port->ib->ibdev, target))
		port = tavor_port(port->ib, target);

	/* Ask again: if one field was refused, the response need not show what took effect. */
	tavor_port_read_info(port, &info);
	if (wanted->clientrereg_resv_subnetto & INFO_REREGISTER)
		tavor_dispatch_event(port->ib, IB_EVENT_CLIENT_REREGISTER, port->number);
}

static void tavor_port_table_was_set(struct tavor_port *port, unsigned long *blocks,
				     enum ib_event_type event)
{
	mutex_lock(&port->lock);
	*blocks = 0;
	mutex_unlock(&port->lock);
	tavor_dispatch_event(port->ib, event, port->number);
}

/* Firmware has answered this Set, and so may have changed something. */
void tavor_port_was_set(struct tavor_port *port, const struct ib_smp *request)
{
	if (request->attr_id == IB_SMP_ATTR_PORT_INFO)
		tavor_port_info_was_set(port, request);
	else if (request->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		tavor_port_table_was_set(port, &port->pkey_blocks, IB_EVENT_PKEY_CHANGE);
	else if (request->attr_id == IB_SMP_ATTR_GUID_INFO)
		tavor_port_table_was_set(port, &port->guid_blocks, IB_EVENT_GID_CHANGE);
}

/* Makes sure that the cached @table holds the byte at @offset. */
static int tavor_port_load_block(struct tavor_port *port, __be16 attribute, void *table,
				 unsigned long *blocks, size_t offset)
{
	u32 block = offset / IB_SMP_DATA_SIZE;
	int err;

	lockdep_assert_held(&port->lock);
	if (*blocks & BIT(block))
		return 0;

	err = tavor_smp_get_block(port->ib, port->number, attribute, block,
				  table + block * IB_SMP_DATA_SIZE);
	if (!err)
		*blocks |= BIT(block);
	/* A refused block reads as empty this time, and is asked for again. */
	return err == -ENODATA ? 0 : err;
}

int tavor_query_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey)
{
	struct tavor_port *port = tavor_port(to_ibdev(ibdev), number);
	int err;

	if (index >= port->ib->fw->caps.pkeys)
		return tavor_refuse(ibdev, -EINVAL, "there is no P_Key %u\n", index);

	mutex_lock(&port->lock);
	err = tavor_port_load_block(port, IB_SMP_ATTR_PKEY_TABLE, port->pkeys, &port->pkey_blocks,
				    index * sizeof(*port->pkeys));
	if (!err)
		*pkey = be16_to_cpu(port->pkeys[index]);
	mutex_unlock(&port->lock);
	return err;
}

int tavor_query_gid(struct ib_device *ibdev, u32 number, int index, union ib_gid *gid)
{
	struct tavor_port *port = tavor_port(to_ibdev(ibdev), number);
	int err;

	if (index < 0 || index >= port->ib->fw->caps.gids)
		return tavor_refuse(ibdev, -EINVAL, "there is no GID %d\n", index);

	mutex_lock(&port->lock);
	err = tavor_port_load_block(port, IB_SMP_ATTR_GUID_INFO, port->guids, &port->guid_blocks,
				    index * sizeof(*port->guids));
	if (!err) {
		gid->global.subnet_prefix = port->info.gid_prefix;
		gid->global.interface_id = port->guids[index];
	}
	mutex_unlock(&port->lock);
	return err;
}

/* Always asks firmware: no event tells of a port that has reached Init, or of its counters. */
int tavor_query_port(struct ib_device *ibdev, u32 number, struct ib_port_attr *attr)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);
	struct ib_port_info info;
	int err;

	err = tavor_port_read_info(tavor_port(ib, number), &info);
	if (err && !tavor_failed(ib->fw))
		return err;

	/* A stopped card's ports are down, and otherwise as last seen. */
	attr->state = err ? IB_PORT_DOWN : FIELD_GET(INFO_LOW_NIBBLE, info.linkspeed_portstate);
	attr->phys_state = err ? IB_PORT_PHYS_STATE_DISABLED :
				 FIELD_GET(INFO_HIGH_NIBBLE, info.portphysstate_linkdown);
	attr->lid = be16_to_cpu(info.lid);
	attr->lmc = FIELD_GET(INFO_LMC, info.mkeyprot_resv_lmc);
	attr->sm_lid = be16_to_cpu(info.sm_lid);
	attr->sm_sl = tavor_sm_sl(&info);
	attr->port_cap_flags = be32_to_cpu(info.cap_mask);
	attr->active_width = FIELD_GET(INFO_LOW_NIBBLE, info.link_width_active);
	attr->active_speed = tavor_active_speed(&info);
	attr->active_mtu = FIELD_GET(INFO_HIGH_NIBBLE, info.neighbormtu_mastersmsl);
	attr->max_mtu = FIELD_GET(INFO_LOW_NIBBLE, info.inittypereply_mtucap);
	attr->max_vl_num = FIELD_GET(INFO_HIGH_NIBBLE, info.vlcap_inittype);
	attr->init_type_reply = FIELD_GET(INFO_HIGH_NIBBLE, info.inittypereply_mtucap);
	attr->bad_pkey_cntr = be16_to_cpu(info.pkey_violations);
	attr->qkey_viol_cntr = be16_to_cpu(info.qkey_violations);
	attr->subnet_timeout = FIELD_GET(INFO_SUBNET_TIMEOUT, info.clientrereg_resv_subnetto);
	attr->max_msg_sz = TAVOR_MAX_MESSAGE;
	attr->gid_tbl_len = ib->fw->caps.gids;
	attr->pkey_tbl_len = ib->fw->caps.pkeys;
	return 0;
}

/* Like ib_mthca, this ignores the bits of @mask that the card has no use for. */
int tavor_modify_port(struct ib_device *ibdev, u32 number, int mask, struct ib_port_modify *modify)
{
	struct tavor_port *port = tavor_port(to_ibdev(ibdev), number);
	u32 capabilities;
	int err;

	/* The command replaces the whole mask. */
	mutex_lock(&port->lock);
	err = tavor_port_refresh_info(port);
	if (!err) {
		capabilities = be32_to_cpu(port->info.cap_mask) | modify->set_port_cap_mask;
		err = tavor_cmd_set_ib(port->ib->fw, number,
				       capabilities & ~modify->clr_port_cap_mask,
				       mask & IB_PORT_RESET_QKEY_CNTR);
	}
	mutex_unlock(&port->lock);
	return err;
}

int tavor_get_port_immutable(struct ib_device *ibdev, u32 number,
			     struct ib_port_immutable *immutable)
{
	const struct tavor_caps *caps = &to_ibdev(ibdev)->fw->caps;

	immutable->gid_tbl_len = caps->gids;
	immutable->pkey_tbl_len = caps->pkeys;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

int tavor_ports_init(struct tavor_ibdev *ib)
{
	struct ib_port_info info;
	u32 number;
	int err = 0;

	for (number = 1; !err && number <= ib->fw->caps.ports; number++) {
		struct tavor_port *port = tavor_port(ib, number);

		port->ib = ib;
		port->number = number;
		mutex_init(&port->lock);
		err = tavor_port_read_info(port, &info);
	}
	return err;
}
