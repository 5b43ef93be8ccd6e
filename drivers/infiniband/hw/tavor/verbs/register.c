// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registers and unregisters the ib_device. */

#include <linux/module.h>
#include <rdma/mthca-abi.h>

#include "verbs/fast_reg.h"

#define DEFAULT_NAME	"mthca%d"

static_assert(sizeof_field(struct tavor_verbs_state, name) == IB_DEVICE_NAME_MAX);
static_assert(sizeof_field(struct tavor_verbs_state, description) == IB_DEVICE_NODE_DESC_MAX);

/*
 * Runs before the core's clients hear of the device, and so before any port can
 * come up. It runs again after each move to another namespace.
 */
static int tavor_enable_driver(struct ib_device *ibdev)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);

	tavor_device_events_enable(ib);
	if (ib->state->fast_reg != TAVOR_FAST_REG_OFF && !ib->fast_reg_tried)
		tavor_fast_reg_start(ib);
	ib->fast_reg_tried = true;
	return 0;
}

static const struct ib_device_ops tavor_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MTHCA,
	.uverbs_abi_ver = MTHCA_UVERBS_ABI_VERSION,
	.uverbs_no_driver_id_binding = 1,
	.device_group = &tavor_sysfs_group,

	.alloc_hw_device_stats = tavor_alloc_counters,
	.alloc_hw_port_stats = tavor_alloc_port_counters,
	.alloc_mr = tavor_alloc_mr,
	.alloc_pd = tavor_alloc_pd,
	.alloc_ucontext = tavor_alloc_ucontext,
	.attach_mcast = tavor_attach_mcast,
	.create_cq = tavor_create_cq_op,
	.create_qp = tavor_create_qp,
	.dealloc_pd = tavor_dealloc_pd,
	.dealloc_ucontext = tavor_dealloc_ucontext,
	.dereg_mr = tavor_dereg_mr,
	.destroy_cq = tavor_destroy_cq,
	.destroy_qp = tavor_destroy_qp,
	.detach_mcast = tavor_detach_mcast,
	.disassociate_ucontext = tavor_disassociate_ucontext,
	.enable_driver = tavor_enable_driver,
	.fill_res_cq_entry = tavor_describe_cq,
	.fill_res_mr_entry = tavor_describe_mr,
	.fill_res_qp_entry = tavor_describe_qp,
	.get_dev_fw_str = tavor_get_fw_string,
	.get_dma_mr = tavor_get_dma_mr,
	.get_hw_stats = tavor_read_counters,
	.get_port_immutable = tavor_get_port_immutable,
	.map_mr_sg = tavor_map_mr_sg,
	.mmap = tavor_mmap,
	.modify_device = tavor_modify_device,
	.modify_port = tavor_modify_port,
	.modify_qp = tavor_modify_qp,
#ifdef TAVOR_HAVE_PRE_DESTROY_CQ
	.pre_destroy_cq = tavor_pre_destroy_cq,
#endif
	.process_mad = tavor_process_mad,
	.query_ah = tavor_query_ah,
	.query_device = tavor_query_device,
	.query_gid = tavor_query_gid,
	.query_pkey = tavor_query_pkey,
	.query_port = tavor_query_port,
	.query_qp = tavor_query_qp,
	.reg_user_mr = tavor_reg_user_mr_op,
	.resize_user_cq = tavor_resize_cq_op,

	INIT_RDMA_OBJ_SIZE(ib_cq, tavor_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_pd, tavor_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, tavor_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tavor_ucontext, ibucontext),
};

static const struct ib_device_ops tavor_srq_ops = {
	.create_srq = tavor_create_srq,
	.destroy_srq = tavor_destroy_srq,
	.modify_srq = tavor_modify_srq,
	.query_srq = tavor_query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, tavor_srq, ibsrq),
};

static u32 tavor_qp_slot_pages(const struct tavor_hmc *hmc)
{
	return DIV_ROUND_UP(tavor_hmc_entries(hmc, TAVOR_TABLE_QP), TAVOR_QP_SLOTS_PER_PAGE);
}

static struct tavor_ibdev *tavor_ibdev_alloc(struct tavor_hmc *hmc,
					     const struct tavor_verbs_ops *ops)
{
	struct tavor_ibdev *ib = ib_alloc_device(tavor_ibdev, ibdev);
	struct tavor_fw *fw = hmc->fw;

	if (!ib)
		return NULL;

	ib->qp_slots = kvzalloc_objs(*ib->qp_slots, tavor_qp_slot_pages(hmc));
	if (!ib->qp_slots) {
		ib_dealloc_device(&ib->ibdev);
		return NULL;
	}

	ib->fw = fw;
	ib->hmc = hmc;
	ib->ops = ops;
	xa_init(&ib->qps);
	xa_init(&ib->cqs);
	xa_init(&ib->srqs);
	spin_lock_init(&ib->event_lock);
	mutex_init(&ib->description_lock);
	tavor_flush_init(ib);
	tavor_cq_timer_init(ib);

	ib->ibdev.node_type = RDMA_NODE_IB_CA;
	ib->ibdev.phys_port_cnt = fw->caps.ports;
	ib->ibdev.num_comp_vectors = tavor_num_comp_vectors(fw);
	ib->ibdev.dev.parent = fw->dev;
	/* The first to set an operation wins. */
	ib_set_device_ops(&ib->ibdev, ops->device_ops);
	ib_set_device_ops(&ib->ibdev, &tavor_ops);
	if (fw->caps.flags & TAVOR_CAP_SRQ) {
		ib_set_device_ops(&ib->ibdev, &tavor_srq_ops);
		ib_set_device_ops(&ib->ibdev, ops->srq_ops);
	}
	return ib;
}

static void tavor_cancel_special_qps(struct tavor_ibdev *ib, int kinds)
{
	while (kinds--)
		tavor_cmd_cancel_special_qp(ib->fw, kinds);
}

/* From here on every MAD comes to the host, so the ports' caches see every Set. */
static int tavor_assign_special_qps(struct tavor_ibdev *ib)
{
	int kind, err;

	for (kind = 0; kind < TAVOR_SPECIAL_KINDS; kind++) {
		err = tavor_cmd_assign_special_qp(ib->fw, kind,
						  tavor_special_qpn(ib->hmc, kind, 1));
		if (err) {
			tavor_cancel_special_qps(ib, kind);
			return err;
		}
	}
	return 0;
}

/* After a restart, the device gets its old name and description back. */
static int tavor_ibdev_register(struct tavor_ibdev *ib)
{
	const struct tavor_verbs_state *state = ib->state;
	int err = -ENFILE;

	if (state->name[0]) {
		memcpy(ib->ibdev.node_desc, state->description, sizeof(state->description));
		/* The core would take a name with a % for a pattern. */
		if (!strchr(state->name, '%'))
			err = ib_register_device(&ib->ibdev, state->name, ib->fw->dev);
	}
	/* Another device may have taken the name meanwhile. */
	if (err == -ENFILE)
		err = ib_register_device(&ib->ibdev, DEFAULT_NAME, ib->fw->dev);
	return err;
}

static void tavor_ibdev_free(struct tavor_ibdev *ib)
{
	u32 page;

	tavor_events_listen(ib->fw, NULL);
	tavor_fast_reg_destroy(ib->fast);
	tavor_cq_timer_cleanup(ib);
	tavor_flush_cleanup(ib);
	WARN_ON(!xa_empty(&ib->qps) || !xa_empty(&ib->cqs) || !xa_empty(&ib->srqs));
	for (page = 0; page < tavor_qp_slot_pages(ib->hmc); page++)
		kfree(ib->qp_slots[page]);
	kvfree(ib->qp_slots);
	ib_dealloc_device(&ib->ibdev);
}

struct tavor_ibdev *tavor_verbs_register(struct tavor_hmc *hmc, const struct tavor_verbs_ops *ops,
					 struct tavor_verbs_state *state)
{
	struct tavor_ibdev *ib = tavor_ibdev_alloc(hmc, ops);
	int err;

	if (!ib)
		return ERR_PTR(-ENOMEM);
	ib->state = state;

	err = tavor_attributes_init(ib) ?: tavor_ports_init(ib) ?: tavor_assign_special_qps(ib);
	if (err)
		goto err_free;

	tavor_handlers_register(ib);
	err = tavor_ibdev_register(ib);
	if (err)
		goto err_special;

	/* The core hides a client's failure, but without the MAD layer's QPs our agents fail. */
	err = ib->trap_error;
	if (err) {
		tavor_verbs_unregister(ib);
		/* To our caller, ENODEV would mean that the card is gone. */
		return ERR_PTR(err == -ENODEV ? -EIO : err);
	}
	strscpy(state->name, ib->ibdev.name, sizeof(state->name));
	return ib;

err_special:
	tavor_device_events_disable(ib);
	tavor_cancel_special_qps(ib, TAVOR_SPECIAL_KINDS);
err_free:
	tavor_ibdev_free(ib);
	return ERR_PTR(err);
}

void tavor_verbs_unregister(struct tavor_ibdev *ib)
{
	struct tavor_verbs_state *state = ib->state;

	/* If the card has failed, consumers hear of it before they are removed. */
	if (tavor_failed(ib->fw)) {
		tavor_flush_sync(ib);
		tavor_quirk_wait_for_nvme(ib);
	}
	tavor_device_events_disable(ib);

	ib_unregister_device(&ib->ibdev);
	tavor_quirk_wait_for_late_pds(ib);
	tavor_cancel_special_qps(ib, TAVOR_SPECIAL_KINDS);

	strscpy(state->name, ib->ibdev.name, sizeof(state->name));
	memcpy(state->description, ib->ibdev.node_desc, sizeof(state->description));
	tavor_ibdev_free(ib);
}

int __init tavor_verbs_init(void)
{
	return ib_register_client(&tavor_trap_client);
}

void tavor_verbs_cleanup(void)
{
	ib_unregister_client(&tavor_trap_client);
}
