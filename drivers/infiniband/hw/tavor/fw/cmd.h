/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Typed firmware commands. They take host-order parameters, and all of them
 * sleep. Those that return void take something away from the card. If that is
 * memory and the card refuses, it is stopped: see tavor_cmd_release(). A refusal
 * to close a port, cancel the special QPs or unmap events is only logged, since
 * no memory depends on those and no shipped driver shows that they succeed.
 */
#ifndef _TAVOR_FW_CMD_H
#define _TAVOR_FW_CMD_H

#include <linux/tavor/cmd.h>
#include <linux/tavor/context.h>

#include "fw/address.h"
#include "fw/fw.h"

#define TAVOR_MGID_SIZE	sizeof_field(struct tavor_mcg_entry, mgid)

/* The queue pairs that CONF_SPECIAL_QP knows */
enum tavor_special_qp {
	TAVOR_SPECIAL_QP0,
	TAVOR_SPECIAL_QP1,
	TAVOR_SPECIAL_KINDS
};

/* Where a MAD came from, which firmware needs for a key violation trap */
struct tavor_mad_origin {
	const void *grh;	/* as on the wire, or NULL */
	u32 local_qpn;
	u32 remote_qpn;
	u16 slid;
	u16 pkey_index;
	u8 sl;
	u8 path_bits;
};

struct tavor_mad_request {
	const void *mad;
	const struct tavor_mad_origin *origin;	/* NULL if the MAD is the host's own */
	u32 port;
	bool skip_mkey;
	bool skip_bkey;
};

struct tavor_init_hca_params {
	const struct tavor_table *tables;	/* TAVOR_NUM_TABLES of them */
	u32 mcg_hashed;		/* MGIDs hash to this many multicast entries, from the first */
	u64 ee_base;		/* see &tavor_plan */
};

struct tavor_mpt_params {
	u64 start;
	u64 length;
	u64 mtt_address;	/* of the first translation entry; 0 in a physical region */
	u32 key;		/* the MPT index, and upper bits that the key must match */
	u32 pdn;
	u32 access;		/* TAVOR_MPT_*; local read is always granted */
	u32 page_shift;
};

/* The ring of a CQ or SRQ lies at address 0 of the region that @key and @pdn name. */
struct tavor_cq_params {
	u32 entries;
	u32 key;
	u32 pdn;
	u32 uar;
	const struct tavor_eq *eq;	/* for its completion events */
	u32 consumer_record;
	u32 arm_record;
};

struct tavor_srq_params {
	u32 entries;
	u32 stride;
	u32 key;
	u32 pdn;
	u32 uar;
	u32 record;
};

/* One of a QP's rings, for a card that does not learn of it from links and doorbells alone */
struct tavor_wq_params {
	u32 address;
	u32 entries;
	u32 stride;
	u32 record;
};

struct tavor_qp_path {
	struct tavor_address address;
	u8 pkey_index;
	u8 ack_timeout;
};

/* A QP's context. Each transition reads some fields always, and others if @optional says so. */
struct tavor_qp_params {
	u32 optional;		/* TAVOR_QP_OPT_* */
	enum tavor_qp_state state;	/* only from a query */
	enum tavor_service service;
	enum tavor_migration migration;
	bool is_user;
	bool signal_all;
	bool has_srq;

	u32 uar;
	u32 pdn;
	u32 wqe_key;
	u32 send_cqn;
	u32 recv_cqn;
	u32 srqn;
	u64 rdb_address;
	struct tavor_wq_params sq;
	struct tavor_wq_params rq;

	struct tavor_qp_path primary;
	struct tavor_qp_path alternate;
	u32 remote_qpn;
	u32 qkey;
	u32 send_psn;
	u32 recv_psn;
	u8 mtu;			/* the InfiniBand code: 1 for 256 bytes */
	u8 log_max_message;
	u8 retry;
	u8 rnr_retry;
	u8 rnr_timer;

	/* RDMA reads and atomics in progress; 0 turns those operations off */
	u8 requester_depth;
	u8 responder_depth;
	bool remote_read;
	bool remote_write;
	bool remote_atomic;
};

/* Separate schedule queues keep the kernel's RC traffic from waiting behind user space's. */
static inline u32 tavor_schedule_queue(const struct tavor_qp_params *params)
{
	enum { OTHER, KERNEL_RC, USER_RC };

	if (params->service != TAVOR_SERVICE_RC)
		return OTHER;
	return params->is_user ? USER_RC : KERNEL_RC;
}

struct tavor_mcg_params {
	u8 mgid[TAVOR_MGID_SIZE];
	u32 next;		/* the index of the hash chain's next entry, or 0 */
	u32 members;
	u32 qpns[TAVOR_MCG_MAX_MEMBERS];
};

/* cmd_device.c */
int tavor_cmd_init_hca(struct tavor_fw *fw, const struct tavor_init_hca_params *params);
void tavor_cmd_close_hca(struct tavor_fw *fw);
int tavor_cmd_nop(struct tavor_fw *fw, u32 give_up_ms);
int tavor_cmd_map_events(struct tavor_fw *fw, u32 eqn, u64 events);
void tavor_cmd_unmap_events(struct tavor_fw *fw, u32 eqn, u64 events);
int tavor_cmd_init_ib(struct tavor_fw *fw, u32 port);
void tavor_cmd_close_ib(struct tavor_fw *fw, u32 port);
int tavor_cmd_set_ib(struct tavor_fw *fw, u32 port, u32 capabilities, bool clear_qkey_counter);
int tavor_cmd_assign_special_qp(struct tavor_fw *fw, enum tavor_special_qp kind, u32 first_qpn);
void tavor_cmd_cancel_special_qp(struct tavor_fw *fw, enum tavor_special_qp kind);
int tavor_cmd_mad(struct tavor_fw *fw, const struct tavor_mad_request *request, void *response);

/* cmd_object.c */
void tavor_encode_mpt(struct tavor_mpt_entry *entry, const struct tavor_mpt_params *params);
int tavor_cmd_sw2hw_mpt(struct tavor_fw *fw, u32 index, const struct tavor_mpt_params *params);
void tavor_cmd_hw2sw_mpt(struct tavor_fw *fw, u32 index);
void tavor_cmd_sync_tpt(struct tavor_fw *fw);
int tavor_cmd_sw2hw_cq(struct tavor_fw *fw, u32 cqn, const struct tavor_cq_params *params);
void tavor_cmd_hw2sw_cq(struct tavor_fw *fw, u32 cqn);
int tavor_cmd_resize_cq(struct tavor_fw *fw, u32 cqn, u32 entries, u32 key);
int tavor_cmd_sw2hw_srq(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params);
void tavor_cmd_hw2sw_srq(struct tavor_fw *fw, u32 srqn);
int tavor_cmd_query_srq(struct tavor_fw *fw, u32 srqn, u32 *limit);
int tavor_cmd_arm_srq(struct tavor_fw *fw, u32 srqn, u16 limit);
int tavor_cmd_mgid_hash(struct tavor_fw *fw, const u8 *mgid, u16 *hash);
int tavor_cmd_write_mgm(struct tavor_fw *fw, u32 index, const struct tavor_mcg_params *params);

/* cmd_qp.c */
int tavor_cmd_modify_qp(struct tavor_fw *fw, u32 qpn, enum tavor_qp_state from,
			enum tavor_qp_state to, const struct tavor_qp_params *params);
int tavor_cmd_rts2sqd_qp(struct tavor_fw *fw, u32 qpn, bool want_event);
int tavor_cmd_fail_qp(struct tavor_fw *fw, u32 qpn);
void tavor_cmd_reset_qp(struct tavor_fw *fw, u32 qpn);
int tavor_cmd_query_qp(struct tavor_fw *fw, u32 qpn, struct tavor_qp_params *params);

#endif
