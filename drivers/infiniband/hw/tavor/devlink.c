// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "devlink dev info", "devlink resource", and the health reporter that tries fast registration. */

#include "tavor.h"

/* Resource ids. 0 is DEVLINK_RESOURCE_ID_PARENT_TOP, and the parts of host_pages follow it. */
#define FIRST_TABLE_ID	1
#define HOST_PAGES_ID	100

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

static u64 tavor_resource_host_pages(void *priv)
{
	const struct tavor_resource *resource = priv;

	return tavor_hmc_host_pages(resource->hmc, resource->table);
}

static u64 tavor_resource_all_host_pages(void *hmc)
{
	u64 pages = 0;
	int id;

	for (id = 0; id <= TAVOR_FIRMWARE_PAGES; id++)
		pages += tavor_hmc_host_pages(hmc, id);
	return pages;
}

/* Module parameters set the sizes, so to devlink each is fixed. */
static int tavor_resource_register(struct tavor_dev *dev, const char *name, u64 size, u64 id,
				   u64 parent, devlink_resource_occ_get_t *occupancy, void *priv)
{
	struct devlink *devlink = priv_to_devlink(dev);
	struct devlink_resource_size_params limits;
	int err;

	devlink_resource_size_params_init(&limits, size, size, 1, DEVLINK_RESOURCE_UNIT_ENTRY);
	err = devl_resource_register(devlink, name, size, id, parent, &limits);
	if (!err)
		devl_resource_occ_get_register(devlink, id, occupancy, priv);
	return err;
}

static int tavor_host_pages_register(struct tavor_dev *dev)
{
	u64 most = 0;
	int id, err;

	for (id = 0; id <= TAVOR_FIRMWARE_PAGES; id++)
		most += tavor_hmc_max_host_pages(&dev->hmc, id);
	err = tavor_resource_register(dev, "host_pages", most, HOST_PAGES_ID,
				      DEVLINK_RESOURCE_ID_PARENT_TOP, tavor_resource_all_host_pages,
				      &dev->hmc);

	for (id = 0; !err && id <= TAVOR_FIRMWARE_PAGES; id++) {
		const char *name = id == TAVOR_FIRMWARE_PAGES ? "firmware" : tavor_table_name(id);

		most = tavor_hmc_max_host_pages(&dev->hmc, id);
		if (most)
			err = tavor_resource_register(dev, name, most, HOST_PAGES_ID + 1 + id,
						      HOST_PAGES_ID, tavor_resource_host_pages,
						      &dev->resources[id]);
	}
	return err;
}

int tavor_resources_register(struct tavor_dev *dev)
{
	int id, err = 0;

	for (id = 0; id < ARRAY_SIZE(dev->resources); id++)
		dev->resources[id] = (struct tavor_resource) { .hmc = &dev->hmc, .table = id };
	for (id = 0; !err && id < TAVOR_NUM_TABLES; id++)
		err = tavor_resource_register(dev, tavor_table_name(id),
					      tavor_hmc_entries(&dev->hmc, id), FIRST_TABLE_ID + id,
					      DEVLINK_RESOURCE_ID_PARENT_TOP,
					      tavor_resource_occupancy, &dev->resources[id]);
	if (!err && tavor_hmc_is_paged(&dev->hmc))
		err = tavor_host_pages_register(dev);
	if (err)
		tavor_resources_unregister(dev);
	return err;
}

void tavor_resources_unregister(struct tavor_dev *dev)
{
	devl_resources_unregister(priv_to_devlink(dev));
}

static int tavor_fast_reg_diagnose(struct devlink_health_reporter *reporter,
				   struct devlink_fmsg *fmsg, struct netlink_ext_ack *extack)
{
	struct tavor_dev *dev = devlink_health_reporter_priv(reporter);
	struct tavor_fast_report report;
	int i, err;

	err = tavor_is_up(dev) ? tavor_verbs_try_fast_reg(dev->ib, &report) : -EIO;
	if (err == -EOPNOTSUPP)
		NL_SET_ERR_MSG_MOD(extack, "the card has no fast registration; see the kernel log");
	else if (err == -ENETDOWN)
		NL_SET_ERR_MSG_MOD(extack, "the trials need an active port");
	if (err)
		return err;

	devlink_fmsg_u64_pair_put(fmsg, "syncs", report.syncs);
	devlink_fmsg_u32_pair_put(fmsg, "sync_ns", report.sync_ns);
	for (i = 0; i < ARRAY_SIZE(report.trials); i++)
		devlink_fmsg_string_pair_put(fmsg, report.trials[i].name, report.trials[i].verdict);
	return 0;
}

static const struct devlink_health_reporter_ops tavor_fast_reg_reporter_ops = {
	.name = "fast_reg",
	.diagnose = tavor_fast_reg_diagnose,
};

int tavor_fast_reg_reporter_create(struct tavor_dev *dev)
{
	if (dev->params.fast_reg)
		dev->fast_reg_reporter =
			devlink_health_reporter_create(priv_to_devlink(dev),
						       &tavor_fast_reg_reporter_ops, dev);
	return PTR_ERR_OR_ZERO(dev->fast_reg_reporter);
}

void tavor_fast_reg_reporter_destroy(struct tavor_dev *dev)
{
	if (dev->fast_reg_reporter)
		devlink_health_reporter_destroy(dev->fast_reg_reporter);
}
