// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU registers and invalidates a region of its own, on both links. No data
 * goes through it: the point is that the sends around it wait, and stay in order.
 */

#include "race.h"

int race_create_region(struct race *race, u32 cpu)
{
	struct scatterlist sg;
	struct ib_mr *mr;

	if (!race->options[RACE_USE_REGIONS])
		return 0;

	mr = ib_alloc_mr(race->pd, IB_MR_TYPE_MEM_REG, 1);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	race->workers[cpu].mr = mr;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = race->links[0].dma;
	sg_dma_len(&sg) = RACE_MAX_BYTES;
	return ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) == 1 ? 0 : -EINVAL;
}

bool race_post_region(struct race_worker *worker, struct race_link *link)
{
	bool registers = race_random(worker, 2);
	struct ib_reg_wr wr = {
		.wr.wr_id = registers ? IB_WC_REG_MR : IB_WC_LOCAL_INV,
		.wr.opcode = registers ? IB_WR_REG_MR : IB_WR_LOCAL_INV,
		.wr.send_flags = IB_SEND_SIGNALED,
		.wr.ex.invalidate_rkey = worker->mr->rkey,
		.mr = worker->mr,
		.key = worker->mr->rkey,
	};
	int err;

	/* Pairs with the release in race_allow(). */
	if (!smp_load_acquire(&link->allowance))
		return false;

	err = ib_post_send(link->qps[RACE_SEND], &wr.wr, NULL);
	if (err && err != -ENOMEM && !READ_ONCE(link->may_refuse))
		race_fail(worker->race, "a region's request on link %u gave %d", link->index, err);
	return !err;
}

/* Returns false if the completion is of another kind of request. */
bool race_record_region(struct race *race, const struct ib_wc *wc)
{
	/* The ledger's wr_ids use both words. Ours is the opcode that the completion must have. */
	if (upper_32_bits(wc->wr_id))
		return false;

	if (wc->status == IB_WC_SUCCESS && wc->wr_id == wc->opcode)
		race_count(race, RACE_REGISTRATIONS, 1);
	else if (wc->status != IB_WC_WR_FLUSH_ERR)
		race_fail(race, "region request %#llx ended with status %d and opcode %d",
			  wc->wr_id, wc->status, wc->opcode);
	return true;
}
