// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An RDMA device on a card made of RAM. Registering is slow, so a suite's cases share one. */

#include "hmc/eqs.h"
#include "rig.h"
#include "verbs/ddr/ops.h"

static struct {
	struct card *card;
	struct tavor_vector vectors[TAVOR_MIN_VECTORS];
	struct tavor_verbs_state state;
	struct tavor_ibdev *ib;
} shared;

void rig_suite_exit(struct kunit_suite *suite)
{
	struct card *card = shared.card;

	if (!IS_ERR_OR_NULL(shared.ib))
		tavor_verbs_unregister(shared.ib);
	if (card->has_hmc) {
		tavor_eqs_quiesce(&card->hmc);
		tavor_eqs_destroy(&card->hmc);
	}
	card_destroy(card);
	memset(&shared, 0, sizeof(shared));
}

/* Registers a device on @card, which from here on is the rig's to destroy. */
int rig_suite_start(struct kunit_suite *suite, struct card *card, const struct tavor_verbs_ops *ops)
{
	static const struct tavor_request defaults = { .log_segment = 3 };
	int i, err;

	shared.card = card;
	card->fw.vectors = shared.vectors;
	for (i = 0; i < TAVOR_MIN_VECTORS; i++)
		tavor_vector_init(&shared.vectors[i], &card->fw);
	card->fw.msix = true;
	/* 8 GIDs and 8 P_Keys, as each costs files in sysfs; all four static rates */
	set_word(card->limits_box, 0x38, 3);
	set_word(card->limits_box, 0x3c, 0x000f0003);

	err = card_start(card, &defaults);
	if (!err) {
		card->fw.num_vectors = TAVOR_MIN_VECTORS;
		err = tavor_eqs_create(&card->hmc, true);
	}
	if (!err) {
		strscpy(shared.state.name, "tavor_test", sizeof(shared.state.name));
		shared.ib = tavor_verbs_register(&card->hmc, ops, &shared.state);
		err = PTR_ERR_OR_ZERO(shared.ib);
	}
	if (err)
		rig_suite_exit(suite);
	return err;
}

int rig_suite_init(struct kunit_suite *suite)
{
	struct card *card = card_create();

	return card ? rig_suite_start(suite, card, &tavor_ddr_verbs_ops) : -ENOMEM;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_pd, ib_dealloc_pd, struct ib_pd *);
KUNIT_DEFINE_ACTION_WRAPPER(free_cq, ib_destroy_cq, struct ib_cq *);
KUNIT_DEFINE_ACTION_WRAPPER(free_qp, ib_destroy_qp, struct ib_qp *);
KUNIT_DEFINE_ACTION_WRAPPER(free_srq, ib_destroy_srq, struct ib_srq *);

static void free_ah(void *ah)
{
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static void *keep(struct kunit *test, void *object, kunit_action_t *release)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release, object), 0);
	return object;
}

static void count_notification(struct ib_cq *cq, void *rig)
{
	((struct rig *)rig)->notified++;
}

/* No two attributes are alike, so that one in another's place shows. */
static void set_attributes(struct ib_qp_attr *attr)
{
	attr->port_num = 2;
	attr->pkey_index = 5;
	attr->qkey = 0x11223344;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ;
	attr->ah_attr = rig_address(2, false);
	attr->path_mtu = IB_MTU_1024;
	attr->dest_qp_num = 0xabcdef;
	attr->rq_psn = 0x123456;
	attr->sq_psn = 0x654321;
	attr->max_dest_rd_atomic = 3;
	attr->max_rd_atomic = 16;
	attr->min_rnr_timer = 19;
	attr->timeout = 21;
	attr->retry_cnt = 6;
	attr->rnr_retry = 3;
	attr->alt_ah_attr = rig_address(1, true);
	attr->alt_port_num = 1;
	attr->alt_pkey_index = 7;
	attr->alt_timeout = 13;
}

int rig_case_init(struct kunit *test)
{
	/* With all its entries asked for, the CQ reports each poll to the card. */
	struct ib_cq_init_attr cq = { .cqe = RIG_CQ_ENTRIES - 1 };
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	struct ib_device *device = &shared.ib->ibdev;

	if (!rig)
		return -ENOMEM;
	test->priv = rig;
	rig->test = test;
	rig->card = shared.card;
	rig->ib = shared.ib;
	rig->pd = keep(test, ib_alloc_pd(device, 0), free_pd);
	rig->cq = keep(test, ib_create_cq(device, count_notification, NULL, rig, &cq), free_cq);
	rig->init = (struct ib_qp_init_attr) {
		.send_cq = rig->cq,
		.recv_cq = rig->cq,
		.cap = { .max_send_sge = 3, .max_recv_sge = 3, .max_inline_data = 44 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
	};
	set_attributes(&rig->attr);
	memset(rig->card->doorbells, 0, sizeof(rig->card->doorbells));
	return 0;
}

struct rdma_ah_attr rig_address(u32 port, bool global)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_IB };
	union ib_gid gid = {
		.global = { cpu_to_be64(0xfec0010203040506), cpu_to_be64(0x0708090a0b0c0d0e) }
	};

	rdma_ah_set_port_num(&attr, port);
	rdma_ah_set_dlid(&attr, 0x1234);
	rdma_ah_set_path_bits(&attr, 0x45);
	rdma_ah_set_sl(&attr, 9);
	if (global)
		rdma_ah_set_grh(&attr, &gid, 0xfedcb, 3, 0x77, 0xc6);
	return attr;
}

struct ib_ah *rig_ah(struct rig *rig, struct ib_pd *pd, struct rdma_ah_attr *attr)
{
	return keep(rig->test, rdma_create_ah(pd, attr, RDMA_CREATE_AH_SLEEPABLE), free_ah);
}

struct ib_srq *rig_srq(struct rig *rig, u32 depth, u32 sges)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = sges } };

	return keep(rig->test, ib_create_srq(rig->pd, &init), free_srq);
}

struct ib_qp *rig_qp(struct rig *rig, enum ib_qp_type type, u32 depth, struct ib_srq *srq)
{
	struct ib_qp_init_attr init = rig->init;

	init.qp_type = type;
	init.srq = srq;
	init.cap.max_send_wr = depth;
	init.cap.max_recv_wr = depth;
	return keep(rig->test, ib_create_qp(rig->pd, &init), free_qp);
}

static int required(enum ib_qp_type type, enum ib_qp_state state)
{
	bool reliable = type == IB_QPT_RC, datagram = type == IB_QPT_UD;

	if (state == IB_QPS_ERR)
		return 0;
	if (state == IB_QPS_INIT)
		return IB_QP_PORT | IB_QP_PKEY_INDEX | (datagram ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	if (state == IB_QPS_RTR)
		return (datagram ? 0 : IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN) |
		       (reliable ? IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER : 0);
	return IB_QP_SQ_PSN | (reliable ? IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
					  IB_QP_MAX_QP_RD_ATOMIC : 0);
}

/* One step from RESET toward RTS or into ERR, with what it requires of rig->attr and @more */
void rig_step(struct rig *rig, struct ib_qp *qp, enum ib_qp_state state, int more)
{
	int mask = IB_QP_STATE | required(qp->qp_type, state) | more;

	rig->attr.qp_state = state;
	KUNIT_ASSERT_EQ(rig->test, ib_modify_qp(qp, &rig->attr, mask), 0);
}

struct ib_qp *rig_ready_qp(struct rig *rig, enum ib_qp_type type, u32 depth, struct ib_srq *srq)
{
	struct ib_qp *qp = rig_qp(rig, type, depth, srq);

	rig_step(rig, qp, IB_QPS_INIT, 0);
	rig_step(rig, qp, IB_QPS_RTR, 0);
	rig_step(rig, qp, IB_QPS_RTS, 0);
	return qp;
}

/* Writes an EQ's next entry as the card would, and returns it. */
void *rig_write_event(struct tavor_eq *eq, u8 type, u32 object)
{
	void *eqe = tavor_buf_at(&eq->ring, (eq->cons_index & eq->mask) * 32);

	memset(eqe, 0, 32);
	set_word(eqe, 0x00, type << 16);
	set_word(eqe, 0x04, object);
	return eqe;
}
