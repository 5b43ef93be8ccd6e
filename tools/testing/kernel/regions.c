// SPDX-License-Identifier: GPL-2.0
/* Mapping fast regions onto the buffer of their PD. */

#include <linux/iopoll.h>

#include "consumer.h"

#define MAX_PIECES	16
#define CHURN_PAGES	4
#define CHURN_IOVA	SZ_1M

static void set_piece(struct scatterlist *sg, const struct object *pd, u32 offset, u32 length)
{
	sg_dma_address(sg) = pd->dma + offset;
	sg_dma_len(sg) = length;
}

/*
 * Maps "pieces", a list like "sges", if it is given. As consumers do, it may then
 * change "iova" and "length", and add "after" to the key's low byte, or "before".
 */
int verb_map(struct session *session, struct object *object)
{
	char *piece, *text = get_text(session, "pieces");
	struct ib_mr *mr = object->fast_mr;
	struct scatterlist sg[MAX_PIECES];
	int count = 0, mapped = 0;
	u32 offset, length;

	sg_init_table(sg, MAX_PIECES);
	while ((piece = strsep(&text, ",")) && *piece) {
		if (count == MAX_PIECES || sscanf(piece, "%u:%u", &offset, &length) != 2 ||
		    (u64)offset + length > object->domain->size)
			return -ERANGE;
		set_piece(&sg[count++], object->domain, offset, length);
	}

	ib_update_fast_reg_key(mr, mr->rkey + get(session, "before"));
	if (count)
		mapped = ib_map_mr_sg(mr, sg, count, NULL, get(session, "page_size"));
	if (mapped < 0)
		return mapped;
	ib_update_fast_reg_key(mr, mr->rkey + get(session, "after"));
	if (get_text(session, "iova"))
		mr->iova = get(session, "iova");
	if (get_text(session, "length"))
		mr->length = get(session, "length");

	put(session, "mapped", mapped);
	put(session, "key", mr->rkey);
	put(session, "iova", mr->iova);
	put(session, "length", mr->length);
	return 0;
}

/* Moves the region to another page, and writes @round there through its new key. */
static int churn_once(struct object *qp, struct ib_mr *mr, u64 round)
{
	const struct object *pd = qp->domain;
	u32 page = round % CHURN_PAGES * SZ_4K;
	struct ib_sge sge = { .addr = (uintptr_t)&round, .length = sizeof(round) };
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
			.send_flags = IB_SEND_SIGNALED | IB_SEND_INLINE },
		.remote_addr = CHURN_IOVA,
	};
	struct ib_reg_wr registration = {
		.wr = { .opcode = IB_WR_REG_MR, .next = &write.wr },
		.mr = mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_send_wr invalidation = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = mr->rkey,
		.next = &registration.wr,
	};
	struct scatterlist sg;
	struct ib_wc wc;
	int found, err;

	sg_init_table(&sg, 1);
	set_piece(&sg, pd, page, sizeof(round));
	if (ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K) != 1)
		return -EINVAL;
	mr->iova = CHURN_IOVA;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	registration.key = mr->rkey;
	write.rkey = mr->rkey;

	err = ib_post_send(qp->qp, &invalidation, NULL) ?:
	      read_poll_timeout(ib_poll_cq, found, found, 100, 60 * USEC_PER_SEC, false,
				qp->qp->send_cq, 1, &wc);
	if (err)
		return err;
	if (wc.status != IB_WC_SUCCESS)
		return -EREMOTEIO;
	return memcmp(pd->buffer + page, &round, sizeof(round)) ? -EILSEQ : 0;
}

/* Registers "mr" anew "count" times. The QP's peer must be in the same PD. */
int verb_churn(struct session *session, struct object *qp)
{
	struct object *mr = find(session, "mr", KIND_MR);
	u64 round, count = get(session, "count");
	int err = 0;

	if (!mr || qp->managed || qp->domain->size < CHURN_PAGES * SZ_4K)
		return -EBADF;
	for (round = 1; !err && round <= count; round++)
		err = churn_once(qp, mr->fast_mr, round);
	put(session, "rounds", round - 1);
	return err;
}
