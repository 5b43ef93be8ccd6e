// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Firmware gives its traps to the host, which sends them on to the subnet manager. */

#include "verbs/device.h"

static void tavor_trap_free(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, 0);
	ib_free_send_mad(buf);
}

static void tavor_trap_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	tavor_trap_free(wc->send_buf);
}

static void tavor_trap_send(struct tavor_port *port, enum tavor_special_qp qp,
			    const struct ib_mad *trap)
{
	struct ib_mad_agent *agent = port->trap_agents[qp];
	struct rdma_ah_attr sm = { .type = RDMA_AH_ATTR_TYPE_IB };
	struct ib_mad_send_buf *buf;

	if (!agent || !port->info.sm_lid)
		return;

	buf = ib_create_send_mad(agent, agent->qp->qp_num, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return;
	memcpy(buf->mad, trap, sizeof(*trap));

	rdma_ah_set_port_num(&sm, port->number);
	rdma_ah_set_dlid(&sm, be16_to_cpu(port->info.sm_lid));
	rdma_ah_set_sl(&sm, tavor_sm_sl(&port->info));
	buf->ah = rdma_create_ah(agent->qp->pd, &sm, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(buf->ah))
		ib_free_send_mad(buf);
	else if (ib_post_send_mad(buf, NULL))
		tavor_trap_free(buf);
}

/* A trap that cannot be sent is lost, as it could be on the wire. */
void tavor_trap_forward(struct tavor_port *port, const struct ib_mad *trap)
{
	bool subnet = trap->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED;

	/* Sending one of these would call process_mad, which may want the port's lock. */
	if (trap->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return;

	mutex_lock(&port->lock);
	tavor_trap_send(port, subnet ? TAVOR_SPECIAL_QP0 : TAVOR_SPECIAL_QP1, trap);
	mutex_unlock(&port->lock);
}

static struct ib_mad_agent *tavor_trap_swap_agent(struct tavor_port *port, enum tavor_special_qp qp,
						  struct ib_mad_agent *agent)
{
	mutex_lock(&port->lock);
	swap(port->trap_agents[qp], agent);
	mutex_unlock(&port->lock);
	return agent;
}

static void tavor_trap_remove_agents(struct ib_device *ibdev, void *ib)
{
	struct ib_mad_agent *agent;
	u32 port, qp;

	rdma_for_each_port(ibdev, port) {
		for (qp = 0; qp < TAVOR_SPECIAL_KINDS; qp++) {
			agent = tavor_trap_swap_agent(tavor_port(ib, port), qp, NULL);
			if (agent)
				ib_unregister_mad_agent(agent);
		}
	}
}

static int tavor_trap_add_agents(struct ib_device *ibdev)
{
	struct tavor_ibdev *ib = to_ibdev(ibdev);
	struct ib_mad_agent *agent;
	u32 port, qp;

	if (ibdev->ops.process_mad != tavor_process_mad)
		return -EOPNOTSUPP;

	rdma_for_each_port(ibdev, port) {
		for (qp = 0; qp < TAVOR_SPECIAL_KINDS; qp++) {
			enum ib_qp_type type = qp == TAVOR_SPECIAL_QP0 ? IB_QPT_SMI : IB_QPT_GSI;

			agent = ib_register_mad_agent(ibdev, port, type, NULL, 0, tavor_trap_sent,
						      NULL, NULL, 0);
			ib->trap_error = PTR_ERR_OR_ZERO(agent);
			if (ib->trap_error) {
				tavor_trap_remove_agents(ibdev, ib);
				return ib->trap_error;
			}
			tavor_trap_swap_agent(tavor_port(ib, port), qp, agent);
		}
	}
	ib_set_client_data(ibdev, &tavor_trap_client, ib);
	return 0;
}

/* The agents must come and go with the MAD layer, which a move to another namespace restarts. */
struct ib_client tavor_trap_client = {
	.name = KBUILD_MODNAME,
	.add = tavor_trap_add_agents,
	.remove = tavor_trap_remove_agents,
};
