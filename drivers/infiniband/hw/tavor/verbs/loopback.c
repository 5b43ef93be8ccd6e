// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Uses the device through the RDMA core, as any consumer does, for the trials of fast_proof.c. */

#include <linux/iopoll.h>

#include "verbs/fast_reg.h"
#include "verbs/loopback.h"

#define POLL_US		100
#define TIMEOUT_US	USEC_PER_SEC
#define MEMORY_SIZE	(TAVOR_LOOPBACK_PAGES * SZ_4K)

static int tavor_loopback_connect(struct ib_qp *qp, struct ib_qp *peer, u32 port, u16 lid)
{
	static const struct {
		enum ib_qp_state state;
		int mask;
	} steps[] = {
		{ IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS },
		{ IB_QPS_RTR, IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			      IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER },
		{ IB_QPS_RTS, IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			      IB_QP_MAX_QP_RD_ATOMIC },
	};
	struct ib_qp_attr attr = {
		.port_num = port,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = port, .ib.dlid = lid },
		.path_mtu = IB_MTU_256,
		.dest_qp_num = peer->qp_num,
		.timeout = 14,
		.retry_cnt = 7,
	};
	int i, err = 0;

	for (i = 0; !err && i < ARRAY_SIZE(steps); i++) {
		attr.qp_state = steps[i].state;
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | steps[i].mask);
	}
	return err;
}

static int tavor_loopback_create_objects(struct tavor_loopback *loop)
{
	struct ib_device *ibdev = &loop->ib->ibdev;
	struct ib_cq_init_attr cq_init = { .cqe = 2 };
	struct ib_qp_init_attr init = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	loop->pd = ib_alloc_pd(ibdev, 0);
	if (IS_ERR(loop->pd))
		return PTR_ERR(loop->pd);
	loop->mr = ib_alloc_mr(loop->pd, IB_MR_TYPE_MEM_REG, 1);
	if (IS_ERR(loop->mr))
		return PTR_ERR(loop->mr);
	loop->cq = ib_create_cq(ibdev, NULL, NULL, NULL, &cq_init);
	if (IS_ERR(loop->cq))
		return PTR_ERR(loop->cq);

	init.send_cq = loop->cq;
	init.recv_cq = loop->cq;
	loop->peer = ib_create_qp(loop->pd, &init);
	if (IS_ERR(loop->peer))
		return PTR_ERR(loop->peer);
	loop->qp = ib_create_qp(loop->pd, &init);
	return PTR_ERR_OR_ZERO(loop->qp);
}

void tavor_loopback_destroy(struct tavor_loopback *loop)
{
	if (!IS_ERR_OR_NULL(loop->qp))
		ib_destroy_qp(loop->qp);
	if (!IS_ERR_OR_NULL(loop->peer))
		ib_destroy_qp(loop->peer);
	if (!IS_ERR_OR_NULL(loop->cq))
		ib_destroy_cq(loop->cq);
	if (!IS_ERR_OR_NULL(loop->mr))
		ib_dereg_mr(loop->mr);
	if (!IS_ERR_OR_NULL(loop->pd))
		ib_dealloc_pd(loop->pd);
	dma_free_coherent(loop->ib->fw->dev, MEMORY_SIZE, loop->pages, loop->dma);
}

int tavor_loopback_create(struct tavor_loopback *loop, struct tavor_ibdev *ib, u32 port, u16 lid)
{
	int err;

	*loop = (struct tavor_loopback) { .ib = ib };
	loop->pages = dma_alloc_coherent(ib->fw->dev, MEMORY_SIZE, &loop->dma, GFP_KERNEL);
	if (!loop->pages)
		return -ENOMEM;
	memset(loop->pages[TAVOR_LOOPBACK_SOURCE], U8_MAX, SZ_4K);

	err = tavor_loopback_create_objects(loop) ?:
	      tavor_loopback_connect(loop->peer, loop->qp, port, lid) ?:
	      tavor_loopback_connect(loop->qp, loop->peer, port, lid);
	if (err)
		tavor_loopback_destroy(loop);
	return err;
}

static int tavor_loopback_run(struct tavor_loopback *loop, struct ib_send_wr *wr,
			      enum ib_wc_opcode expected)
{
	struct ib_wc wc;
	int polled, err;

	wr->send_flags = IB_SEND_SIGNALED;
	err = ib_post_send(loop->qp, wr, NULL);
	if (err)
		return err;
	/* A sync may take as long as any command. */
	flush_work(&loop->ib->fast->work);
	err = read_poll_timeout(ib_poll_cq, polled, polled, POLL_US, TIMEOUT_US, false, loop->cq, 1,
				&wc);
	if (err)
		return err;
	return wc.status == IB_WC_SUCCESS && wc.opcode != expected ? -EPROTO : wc.status;
}

/* Whatever the page, the region's addresses stay the same. */
int tavor_loopback_register(struct tavor_loopback *loop, u32 page, int access)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = loop->mr, .access = access };
	struct scatterlist sg;
	int mapped;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = loop->dma + page * SZ_4K + TAVOR_LOOPBACK_START;
	sg_dma_len(&sg) = TAVOR_LOOPBACK_LENGTH;
	mapped = ib_map_mr_sg(loop->mr, &sg, 1, NULL, SZ_4K);
	if (mapped < 0)
		return mapped;

	loop->mr->iova = TAVOR_LOOPBACK_START;
	ib_update_fast_reg_key(loop->mr, ib_inc_rkey(loop->mr->rkey));
	wr.key = loop->mr->rkey;
	return tavor_loopback_run(loop, &wr.wr, IB_WC_REG_MR);
}

int tavor_loopback_invalidate(struct tavor_loopback *loop)
{
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = loop->mr->rkey };

	return tavor_loopback_run(loop, &wr, IB_WC_LOCAL_INV);
}

/* Writes bytes of all ones from the region's start on, under its latest key. */
int tavor_loopback_write(struct tavor_loopback *loop, u32 length)
{
	struct ib_sge sge = {
		.addr = loop->dma + TAVOR_LOOPBACK_SOURCE * SZ_4K,
		.length = length,
		.lkey = loop->pd->local_dma_lkey,
	};
	struct ib_rdma_wr wr = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = TAVOR_LOOPBACK_START,
		.rkey = loop->mr->rkey,
	};

	return tavor_loopback_run(loop, &wr.wr, IB_WC_RDMA_WRITE);
}
