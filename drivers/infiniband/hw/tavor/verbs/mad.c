// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hands management datagrams to the agents in firmware. */

#include "verbs/device.h"

/* Mellanox's own management classes */
#define CLASS_VENDOR_1	0x09
#define CLASS_VENDOR_2	0x0a

static_assert(sizeof(struct ib_smp) == TAVOR_MAD_SIZE);

/* Asks for a subnet management attribute for the host's own use, which needs no M_Key. */
static int tavor_smp_ask(struct tavor_ibdev *ib, u32 port, __be16 attribute, u32 modifier,
			 struct ib_smp *smp)
{
	struct tavor_mad_request request = {
		.mad = smp,
		.port = port,
		.skip_mkey = true,
		.skip_bkey = true,
	};
	int err;

	*smp = (struct ib_smp) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attribute,
		.attr_mod = cpu_to_be32(modifier),
	};
	err = tavor_cmd_mad(ib->fw, &request, smp);
	if (!err && smp->status && !xchg(&ib->mad_status_logged, 1))
		dev_warn(ib->fw->dev, "port %u answered a Get of attribute %#x with status %#x\n",
			 port, be16_to_cpu(attribute), be16_to_cpu(smp->status));
	return err;
}

/* Takes the answer whatever its MAD status, since no shipped driver has relied on that. */
int tavor_smp_get(struct tavor_ibdev *ib, u32 port, __be16 attribute, u32 modifier, void *data,
		  size_t size)
{
	struct ib_smp smp;
	int err = tavor_smp_ask(ib, port, attribute, modifier, &smp);

	if (!err)
		memcpy(data, smp.data, size);
	return err;
}

/*
 * Reads a block of the P_Key or GUID table. The core asks for all blocks before
 * INIT_IB has told firmware the tables' sizes, so firmware may refuse one. That
 * gives zeros and -ENODATA.
 */
int tavor_smp_get_block(struct tavor_ibdev *ib, u32 port, __be16 attribute, u32 block, void *data)
{
	struct ib_smp smp;
	int err = tavor_smp_ask(ib, port, attribute, block, &smp);

	if (err)
		return err;
	if (smp.status) {
		memset(data, 0, sizeof(smp.data));
		return -ENODATA;
	}
	memcpy(data, smp.data, sizeof(smp.data));
	return 0;
}

static bool tavor_mad_is_smp(const struct ib_mad_hdr *header)
{
	return header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool tavor_mad_is_for_firmware(const struct ib_mad_hdr *header)
{
	bool request = header->method == IB_MGMT_METHOD_GET || header->method == IB_MGMT_METHOD_SET;

	if (!tavor_mad_is_smp(header))
		return request && (header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT ||
				   header->mgmt_class == CLASS_VENDOR_1 ||
				   header->mgmt_class == CLASS_VENDOR_2);

	if (header->attr_id == IB_SMP_ATTR_SM_INFO ||
	    (header->attr_id & IB_SMP_ATTR_VENDOR_MASK) == IB_SMP_ATTR_VENDOR_MASK)
		return false;
	return request || header->method == IB_MGMT_METHOD_TRAP_REPRESS;
}

static void tavor_mad_origin_from_wc(struct tavor_mad_origin *origin, const struct ib_wc *wc,
				     const struct ib_grh *grh)
{
	*origin = (struct tavor_mad_origin) {
		.grh = wc->wc_flags & IB_WC_GRH ? grh : NULL,
		.local_qpn = wc->qp->qp_num,
		.remote_qpn = wc->src_qp,
		.slid = ib_lid_cpu16(wc->slid),
		.pkey_index = wc->pkey_index,
		.sl = wc->sl,
		.path_bits = wc->dlid_path_bits,
	};
}

static void tavor_finish_smp(struct tavor_port *port, const struct ib_smp *request,
			     struct ib_smp *response)
{
	struct tavor_ibdev *ib = port->ib;

	if (request->method == IB_MGMT_METHOD_SET) {
		tavor_port_was_set(port, request);
	} else if (request->attr_id == IB_SMP_ATTR_NODE_DESC && !response->status) {
		mutex_lock(&ib->description_lock);
		memcpy(response->data, ib->ibdev.node_desc, sizeof(response->data));
		mutex_unlock(&ib->description_lock);
	}

	/* Firmware knows nothing of directed routes. */
	if (request->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		response->status |= IB_SMP_DIRECTION;
}

int tavor_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		      const struct ib_grh *grh, const struct ib_mad *request,
		      struct ib_mad *response, size_t *response_size, u16 *pkey_index)
{
	const struct ib_mad_hdr *header = &request->mad_hdr;
	struct tavor_ibdev *ib = to_ibdev(ibdev);
	struct tavor_mad_origin origin;
	/* Without a completion the MAD is the core's own. */
	struct tavor_mad_request command = {
		.mad = request,
		.port = port,
		.skip_mkey = !wc || (flags & IB_MAD_IGNORE_MKEY),
		.skip_bkey = !wc || (flags & IB_MAD_IGNORE_BKEY),
	};
	int err;

	if (header->method == IB_MGMT_METHOD_TRAP && wc && !wc->slid) {
		tavor_trap_forward(tavor_port(ib, port), request);
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	}
	if (!tavor_mad_is_for_firmware(header))
		return IB_MAD_RESULT_SUCCESS;

	if (wc) {
		tavor_mad_origin_from_wc(&origin, wc, grh);
		command.origin = &origin;
	}
	err = tavor_cmd_mad(ib->fw, &command, response);
	/* An SMP with a wrong key gets no reply. Consume it, or the MAD layer would send one. */
	if (err == -EBADMSG)
		return IB_MAD_RESULT_SUCCESS |
		       (tavor_mad_is_smp(header) ? IB_MAD_RESULT_CONSUMED : 0);
	if (!err && header->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	if (err)
		return IB_MAD_RESULT_FAILURE;

	if (tavor_mad_is_smp(header))
		tavor_finish_smp(tavor_port(ib, port), (const void *)request, (void *)response);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
