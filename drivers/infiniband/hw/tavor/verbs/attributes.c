// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the device says about itself, through verbs and in sysfs. */

#include <linux/sysfs.h>

#include "verbs/queue.h"

/* Of all WQEs, a UD send has the most bytes before its gather list. */
#define LARGEST_HEADER	(sizeof(struct tavor_wqe_head) + sizeof(struct tavor_wqe_datagram))
/* max_mr_size leaves 1/QUEUE_SHARE of the translation pool for queues. */
#define QUEUE_SHARE	16

static u64 tavor_device_cap_flags(u32 flags)
{
	return IB_DEVICE_CHANGE_PHY_PORT | IB_DEVICE_PORT_ACTIVE_EVENT |
	       IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
	       (flags & TAVOR_CAP_PKEY_COUNTER ? IB_DEVICE_BAD_PKEY_CNTR : 0) |
	       (flags & TAVOR_CAP_QKEY_COUNTER ? IB_DEVICE_BAD_QKEY_CNTR : 0) |
	       (flags & TAVOR_CAP_RAW_MULTICAST ? IB_DEVICE_RAW_MULTI : 0) |
	       (flags & TAVOR_CAP_CHECKSUMS ? IB_DEVICE_UD_IP_CSUM : 0) |
	       (flags & TAVOR_CAP_MIGRATION ? IB_DEVICE_AUTO_PATH_MIG : 0) |
	       (flags & TAVOR_CAP_AV_PORT_CHECK ? IB_DEVICE_UD_AV_PORT_ENFORCE : 0);
}

/* The limits leave out what firmware and the driver hold, so that consumers can reach them. */
static void tavor_attr_set_limits(struct ib_device_attr *attr, struct tavor_hmc *hmc)
{
	const struct tavor_caps *caps = &hmc->fw->caps;
	struct tavor_hmc_capacity room;
	u64 pages;

	tavor_hmc_read_capacity(hmc, &room);
	/* A region is of no use without queues, whose translations come out of the same pool. */
	pages = room.region_pages - room.region_pages / QUEUE_SHARE;

	attr->max_mr = room.regions;
	attr->max_mr_size = min(pages * PAGE_SIZE, caps->max_region_size);
	/* Every queue needs a region. */
	attr->max_qp = min(room.qps, room.regions);
	attr->max_cq = min(room.cqs, room.regions);
	attr->max_srq = min(room.srqs, room.regions);
	attr->max_pd = room.pds;
	attr->max_ah = room.avs;

	attr->max_qp_rd_atom = room.rdb_per_qp;
	attr->max_res_rd_atom = attr->max_qp_rd_atom * attr->max_qp;
	attr->max_mcast_grp = room.groups;
	attr->max_mcast_qp_attach = caps->max_group_qps;
	attr->max_total_mcast_qp_attach = attr->max_mcast_grp * attr->max_mcast_qp_attach;
}

static void tavor_attr_set_features(struct ib_device_attr *attr, const struct tavor_caps *caps)
{
	u32 sges = min_t(u32, caps->max_sges,
			 (caps->max_wqe_size - LARGEST_HEADER) / sizeof(struct tavor_wqe_data));

	attr->fw_ver = (u64)caps->major << 32 | (u64)caps->minor << 16 | caps->subminor;
	attr->device_cap_flags = tavor_device_cap_flags(caps->flags);
	attr->page_size_cap = GENMASK_ULL(TAVOR_MAX_PAGE_SHIFT, caps->min_page_shift);
	attr->atomic_cap = caps->flags & TAVOR_CAP_ATOMICS ? IB_ATOMIC_HCA : IB_ATOMIC_NONE;
	attr->max_pkeys = caps->pkeys;
	attr->local_ca_ack_delay = caps->ack_delay;

	attr->max_qp_wr = caps->max_qp_wqes;
	attr->max_cqe = caps->max_cqes;
	attr->max_qp_init_rd_atom = caps->requester_depth;
	attr->max_send_sge = sges;
	attr->max_recv_sge = sges;
	attr->max_sge_rd = sges;

	if (caps->flags & TAVOR_CAP_SRQ) {
		u32 list = caps->max_srq_wqe_size - sizeof(struct tavor_wqe_head);

		attr->max_srq_wr = caps->max_srq_wqes;
		attr->max_srq_sge = min_t(u32, sges, list / sizeof(struct tavor_wqe_data));
	}
}

int tavor_attributes_init(struct tavor_ibdev *ib)
{
	struct ib_device_attr *attr = &ib->attr;
	struct ib_node_info node;
	int err;

	err = tavor_smp_get(ib, 1, IB_SMP_ATTR_NODE_INFO, 0, &node, sizeof(node)) ?:
	      tavor_smp_get(ib, 1, IB_SMP_ATTR_NODE_DESC, 0, ib->ibdev.node_desc,
			    sizeof(ib->ibdev.node_desc));
	if (err)
		return err;

	ib->ibdev.node_guid = node.node_guid;
	attr->sys_image_guid = node.sys_guid;
	attr->vendor_id = node.vendor_id[0] << 16 | node.vendor_id[1] << 8 | node.vendor_id[2];
	attr->vendor_part_id = be16_to_cpu(node.device_id);
	attr->hw_ver = be32_to_cpu(node.revision);
	ib->fw->caps.revision = attr->hw_ver;
	tavor_attr_set_features(attr, &ib->fw->caps);
	tavor_attr_set_limits(attr, ib->hmc);
	return 0;
}

int tavor_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		       struct ib_udata *udata)
{
	int err = tavor_udata_result(ibdev, ib_no_udata_io(udata));

	if (!err)
		*attr = to_ibdev(ibdev)->attr;
	return err;
}

/* Firmware's description cannot be changed, so process_mad puts this one in its answers. */
int tavor_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);

	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return tavor_refuse(ibdev, -EOPNOTSUPP, "modify_device: unsupported mask %#x\n",
				    mask);

	if (mask) {
		mutex_lock(&ib->description_lock);
		memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
		mutex_unlock(&ib->description_lock);
	}
	return 0;
}

void tavor_get_fw_string(struct ib_device *ibdev, char *text)
{
	strscpy(text, to_ibdev(ibdev)->fw->caps.version, IB_FW_VERSION_NAME_MAX);
}

static struct tavor_fw *tavor_sysfs_fw(struct device *dev)
{
	return rdma_device_to_drv_device(dev, struct tavor_ibdev, ibdev)->fw;
}

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", tavor_sysfs_fw(dev)->caps.revision);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", tavor_sysfs_fw(dev)->hca_type);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", tavor_sysfs_fw(dev)->caps.board_id);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *tavor_sysfs_attributes[] = {
	&dev_attr_hw_rev.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_board_id.attr,
	NULL
};

const struct attribute_group tavor_sysfs_group = {
	.attrs = tavor_sysfs_attributes,
};
