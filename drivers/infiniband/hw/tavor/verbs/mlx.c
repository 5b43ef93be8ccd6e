// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sends on QP0 and QP1, whose MLX transport takes the packet headers from software. */

#include <linux/bitfield.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_pack.h>

#include "verbs/post.h"

#define VL_MANAGEMENT		15
/* A Q_Key with this bit stands for the QP's own. */
#define QKEY_CONTROLLED		BIT(31)

static void tavor_mlx_fill_grh(struct ib_unpacked_grh *grh, const struct tavor_ah *ah)
{
	const struct tavor_address *address = &ah->address;

	grh->traffic_class = address->traffic_class;
	grh->flow_label = cpu_to_be32(address->flow_label);
	grh->hop_limit = address->hop_limit;
	grh->source_gid = ah->ibah.sgid_attr->gid;
	memcpy(grh->destination_gid.raw, address->dgid, sizeof(address->dgid));
}

static int tavor_mlx_fill_header(struct ib_ud_header *header, struct tavor_qp *qp,
				 const struct ib_ud_wr *wr, u32 payload)
{
	const struct tavor_ah *ah = to_ah(wr->ah);
	bool global = ah->address.has_grh;
	bool subnet = qp->ibqp.qp_type == IB_QPT_SMI;
	u16 pkey;
	int err;

	err = ib_get_cached_pkey(qp->ibqp.device, qp->ibqp.port,
				 subnet ? qp->settings.pkey_index : wr->pkey_index, &pkey) ?:
	      ib_ud_header_init(payload, true, false, false, global, 0, false, false, header);
	if (err)
		return err;

	header->lrh.virtual_lane = subnet ? VL_MANAGEMENT : 0;
	header->lrh.service_level = ah->address.sl;
	header->lrh.destination_lid = cpu_to_be16(ah->address.dlid);
	/* The card adds the port's LID to the path bits. */
	header->lrh.source_lid = cpu_to_be16(ah->address.path_bits);
	if (header->lrh.destination_lid == IB_LID_PERMISSIVE)
		header->lrh.source_lid = IB_LID_PERMISSIVE;
	if (global)
		tavor_mlx_fill_grh(&header->grh, ah);

	header->bth.opcode = IB_OPCODE_UD_SEND_ONLY;
	header->bth.solicited_event = !!(wr->wr.send_flags & IB_SEND_SOLICITED);
	header->bth.pkey = cpu_to_be16(pkey);
	header->bth.destination_qpn = cpu_to_be32(wr->remote_qpn);
	header->bth.psn = cpu_to_be32(qp->mlx_psn++ & TAVOR_NUMBER);
	header->deth.qkey = cpu_to_be32(wr->remote_qkey & QKEY_CONTROLLED ?
					qp->settings.qkey : wr->remote_qkey);
	header->deth.source_qpn = cpu_to_be32(qp->ibqp.qp_num);
	return 0;
}

static void tavor_mlx_fill_control(struct tavor_wqe_head *wqe, const struct ib_unpacked_lrh *lrh,
				   const struct ib_ud_wr *wr)
{
	u32 rate = to_ah(wr->ah)->address.rate;
	bool permissive = lrh->source_lid == IB_LID_PERMISSIVE;

	wqe->flags = cpu_to_be32(FIELD_PREP(TAVOR_MLX_VL15, lrh->virtual_lane == VL_MANAGEMENT) |
				 FIELD_PREP(TAVOR_MLX_KEEP_SLID, permissive) |
				 FIELD_PREP(TAVOR_MLX_RATE, rate) |
				 FIELD_PREP(TAVOR_MLX_SL, lrh->service_level) |
				 (wr->wr.send_flags & IB_SEND_SIGNALED ? TAVOR_WQE_SIGNAL : 0));
	wqe->immediate = be32_encode_bits(be16_to_cpu(lrh->destination_lid), TAVOR_MLX_DLID);
}

/* Returns the length of the request's data, or a tavor_wr_error. */
static int tavor_mlx_payload(const struct tavor_qp *qp, const struct ib_send_wr *wr)
{
	u64 payload = 0;
	int i;

	if ((u32)wr->num_sge > qp->sq.max_sge)
		return TAVOR_WR_TOO_MANY_SGES;
	if (wr->send_flags & IB_SEND_INLINE)
		return TAVOR_WR_BAD_INLINE;

	for (i = 0; i < wr->num_sge; i++)
		payload += wr->sg_list[i].length;
	return payload > ib_mtu_enum_to_int(IB_MTU_2048) ? TAVOR_WR_TOO_LONG : (int)payload;
}

static int tavor_mlx_write(struct tavor_qp *qp, struct tavor_wqe_head *wqe,
			   const struct ib_send_wr *wr, u32 payload)
{
	/* The headers lie beyond the end of the WQE, at the end of its slot. */
	void *packed = (void *)wqe + BIT(qp->sq.shift) - TAVOR_MLX_MAX_HEADER;
	struct tavor_wqe_data *list = (void *)(wqe + 1);
	struct tavor_wqe_inline *segment;
	struct ib_ud_header header;

	if (tavor_mlx_fill_header(&header, qp, ud_wr(wr), payload))
		return TAVOR_WR_BAD_PKEY_INDEX;

	tavor_mlx_fill_control(wqe, &header.lrh, ud_wr(wr));
	*list++ = (struct tavor_wqe_data) {
		.length = cpu_to_be32(ib_ud_header_pack(&header, packed)),
		.key = cpu_to_be32(qp->ibqp.pd->local_dma_lkey),
		.address = cpu_to_be64(tavor_buf_dma(&qp->memory.buf, packed)),
	};
	list += tavor_put_sges(list, wr->sg_list, wr->num_sge, &qp->sq.max_sge);

	/* The card puts the ICRC in place of the last four bytes. */
	segment = (void *)list;
	segment->length = cpu_to_be32(TAVOR_INLINE | TAVOR_MLX_ICRC_SIZE);
	memset(segment->data, 0, TAVOR_MLX_ICRC_SIZE);
	return ((void *)segment - (void *)wqe + tavor_inline_size(TAVOR_MLX_ICRC_SIZE)) /
	       TAVOR_WQE_UNIT | tavor_wr_fence(wr);
}

/* The tavor_build_fn of QP0 and QP1 */
int tavor_build_mlx(struct tavor_qp *qp, struct tavor_wqe_head *wqe, const struct ib_send_wr *wr)
{
	static struct tavor_ah nowhere;
	static const struct ib_ud_wr marker = { .ah = &nowhere.ibah };
	int payload;

	if (tavor_quirk_is_drain_marker(qp, wr))
		return tavor_mlx_write(qp, wqe, &marker.wr, 0);
	if (wr->opcode != IB_WR_SEND)
		return TAVOR_WR_BAD_OPCODE;
	if (tavor_quirk_refuse_repeated_mad(qp, to_ah(ud_wr(wr)->ah)))
		return TAVOR_WR_CARD_STOPPED;

	payload = tavor_mlx_payload(qp, wr);
	return payload < 0 ? payload : tavor_mlx_write(qp, wqe, wr, payload);
}
