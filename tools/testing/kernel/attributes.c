// SPDX-License-Identifier: GPL-2.0
/* The verbs that set or read attributes. A key is its member's name in the core's struct. */

#include <rdma/ib_cache.h>

#include "consumer.h"

/* A member of 16 bytes is a GID, and any other a number. */
struct member {
	const char *key;
	u16 offset;
	u16 size;
};

#define NAMED(key, type, ...) \
	{ key, offsetof(struct type, __VA_ARGS__), sizeof_field(struct type, __VA_ARGS__) }
#define MEMBER(type, name)	NAMED(#name, type, name)
#define QP(name)		MEMBER(ib_qp_attr, name)
#define AH(key, path)		NAMED(key, rdma_ah_attr, path)

static const struct member qp_members[] = {
	QP(qp_state), QP(cur_qp_state), QP(path_mtu), QP(path_mig_state), QP(qkey), QP(rq_psn),
	QP(sq_psn), QP(dest_qp_num), QP(qp_access_flags), QP(pkey_index), QP(alt_pkey_index),
	QP(en_sqd_async_notify), QP(sq_draining), QP(max_rd_atomic), QP(max_dest_rd_atomic),
	QP(min_rnr_timer), QP(port_num), QP(timeout), QP(retry_cnt), QP(rnr_retry),
	QP(alt_port_num), QP(alt_timeout), {}
};

static const struct member ah_members[] = {
	AH("port", port_num), AH("dlid", ib.dlid), AH("src_path_bits", ib.src_path_bits),
	AH("sl", sl), AH("static_rate", static_rate), AH("ah_flags", ah_flags),
	AH("dgid", grh.dgid), AH("sgid_index", grh.sgid_index), AH("hop_limit", grh.hop_limit),
	AH("flow_label", grh.flow_label), AH("traffic_class", grh.traffic_class), {}
};

static const struct member cap_members[] = {
	MEMBER(ib_qp_cap, max_send_wr), MEMBER(ib_qp_cap, max_recv_wr),
	MEMBER(ib_qp_cap, max_send_sge), MEMBER(ib_qp_cap, max_recv_sge),
	MEMBER(ib_qp_cap, max_inline_data), {}
};

static const struct member device_members[] = {
	MEMBER(ib_device_attr, device_cap_flags),
	MEMBER(ib_device_attr, max_fast_reg_page_list_len),
	MEMBER(ib_device_attr, max_ah), MEMBER(ib_device_attr, max_cqe),
	MEMBER(ib_device_attr, max_qp_wr), MEMBER(ib_device_attr, max_send_sge),
	MEMBER(ib_device_attr, max_recv_sge), MEMBER(ib_device_attr, max_srq_wr),
	MEMBER(ib_device_attr, max_srq_sge), MEMBER(ib_device_attr, max_qp_rd_atom),
	MEMBER(ib_device_attr, max_qp_init_rd_atom), MEMBER(ib_device_attr, max_pkeys), {}
};

static void get_members(struct session *session, const struct member *member, void *base)
{
	for (; member->key; member++) {
		void *place = base + member->offset;

		if (member->size == sizeof(union ib_gid))
			get_bytes(session, member->key, place, member->size);
		else if (member->size == sizeof(u32))
			*(u32 *)place = get(session, member->key);
		else if (member->size == sizeof(u16))
			*(u16 *)place = get(session, member->key);
		else
			*(u8 *)place = get(session, member->key);
	}
}

static void put_members(struct session *session, const struct member *member, const void *base)
{
	for (; member->key; member++) {
		const void *place = base + member->offset;

		if (member->size == sizeof(union ib_gid))
			put_bytes(session, member->key, place, member->size);
		else if (member->size == sizeof(u64))
			put(session, member->key, *(const u64 *)place);
		else if (member->size == sizeof(u32))
			put(session, member->key, *(const u32 *)place);
		else if (member->size == sizeof(u16))
			put(session, member->key, *(const u16 *)place);
		else
			put(session, member->key, *(const u8 *)place);
	}
}

void get_address(struct session *session, struct rdma_ah_attr *attr)
{
	attr->type = RDMA_AH_ATTR_TYPE_IB;
	get_members(session, ah_members, attr);
}

void get_caps(struct session *session, struct ib_qp_cap *cap)
{
	get_members(session, cap_members, cap);
}

void put_caps(struct session *session, const struct ib_qp_cap *cap)
{
	put_members(session, cap_members, cap);
}

int verb_query_device(struct session *session)
{
	put_members(session, device_members, &session->device->attrs);
	return 0;
}

int verb_query_port(struct session *session)
{
	u32 port = get(session, "port");
	struct ib_port_attr attr;
	union ib_gid gid;
	int err;

	err = ib_query_port(session->device, port, &attr) ?:
	      rdma_query_gid(session->device, port, 0, &gid);
	if (err)
		return err;
	put(session, "lid", attr.lid);
	put_bytes(session, "gid", &gid, sizeof(gid));
	return 0;
}

/* A second and a third record hold the primary and the alternate address. */
int verb_modify(struct session *session, struct object *qp)
{
	struct ib_qp_attr attr = {};
	int mask = get(session, "mask");

	get_members(session, qp_members, &attr);
	if (next_record(session))
		get_address(session, &attr.ah_attr);
	if (next_record(session))
		get_address(session, &attr.alt_ah_attr);
	return ib_modify_qp(qp->qp, &attr, mask);
}

int verb_query_qp(struct session *session, struct object *qp)
{
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr attr = {};
	int err;

	err = ib_query_qp(qp->qp, &attr, IB_QP_ATTR_STANDARD_BITS, &init);
	if (err)
		return err;
	put_members(session, qp_members, &attr);
	put_caps(session, &attr.cap);
	say(session, ";");
	put_members(session, ah_members, &attr.ah_attr);
	say(session, ";");
	put_members(session, ah_members, &attr.alt_ah_attr);
	return 0;
}

int verb_multicast(struct session *session, struct object *qp)
{
	u16 lid = get(session, "lid");
	union ib_gid gid = {};

	get_bytes(session, "gid", &gid, sizeof(gid));
	return get(session, "attach") ? ib_attach_mcast(qp->qp, &gid, lid) :
					ib_detach_mcast(qp->qp, &gid, lid);
}

int verb_query_ah(struct session *session, struct object *ah)
{
	struct rdma_ah_attr attr = {};
	int err = rdma_query_ah(ah->ah, &attr);

	if (!err)
		put_members(session, ah_members, &attr);
	return err;
}

int verb_limit(struct session *session, struct object *srq)
{
	struct ib_srq_attr attr = { .srq_limit = get(session, "srq_limit") };

	return ib_modify_srq(srq->srq, &attr, IB_SRQ_LIMIT);
}

int verb_query_srq(struct session *session, struct object *srq)
{
	struct ib_srq_attr attr = {};
	int err = ib_query_srq(srq->srq, &attr);

	put(session, "max_wr", attr.max_wr);
	put(session, "max_sge", attr.max_sge);
	put(session, "srq_limit", attr.srq_limit);
	return err;
}
