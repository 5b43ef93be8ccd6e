// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "devlink dev info" and "devlink resource". */

#include "tavor.h"

static int tavor_devlink_info_get(struct devlink *devlink, struct devlink_info_req *request,
				  struct netlink_ext_ack *extack)
{
	const struct tavor_dev *dev = devlink_priv(devlink);
	const struct tavor_caps *caps = &dev->fw.caps;
	char revision[sizeof("ffffffff")];

	snprintf(revision, sizeof(revision), "%x", caps->revision);
	return tavor_devlink_put_driver_name(request) ?:
	       devlink_info_version_fixed_put(request, DEVLINK_INFO_VERSION_GENERIC_BOARD_ID,
					      caps->board_id) ?:
	       devlink_info_version_fixed_put(request, DEVLINK_INFO_VERSION_GENERIC_ASIC_REV,
					      revision) ?:
	       devlink_info_version_running_put(request, DEVLINK_INFO_VERSION_GENERIC_FW,
						caps->version);
}

const struct devlink_ops tavor_devlink_ops = {
	.info_get = tavor_devlink_info_get,
};

static u64 tavor_resource_occupancy(void *priv)
{
	const struct tavor_resource *resource = priv;

	return tavor_hmc_used(resource->hmc, resource->table);
}

/* Module parameters set the sizes, so to devlink each is fixed. */
static int tavor_resource_register(struct tavor_dev *dev, enum tavor_table_id id)
{
	u32 count = tavor_hmc_entries(&dev->hmc, id);
	struct devlink *devlink = priv_to_devlink(dev);
	struct devlink_resource_size_params limits;
	/* Id 0 is taken by DEVLINK_RESOURCE_ID_PARENT_TOP. */
	u64 resource = id + 1;
	int err;

	devlink_resource_size_params_init(&limits, count, count, 1, DEVLINK_RESOURCE_UNIT_ENTRY);
	err = devl_resource_register(devlink, tavor_table_name(id), count, resource,
				     DEVLINK_RESOURCE_ID_PARENT_TOP, &limits);
	if (err)
		return err;

	dev->resources[id] = (struct tavor_resource) { .hmc = &dev->hmc, .table = id };
	devl_resource_occ_get_register(devlink, resource, tavor_resource_occupancy,
				       &dev->resources[id]);
	return 0;
}

int tavor_resources_register(struct tavor_dev *dev)
{
	int id, err = 0;

	for (id = 0; !err && id < TAVOR_NUM_TABLES; id++)
		err = tavor_resource_register(dev, id);
	if (err)
		tavor_resources_unregister(dev);
	return err;
}

void tavor_resources_unregister(struct tavor_dev *dev)
{
	devl_resources_unregister(priv_to_devlink(dev));
}
