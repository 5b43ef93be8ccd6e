// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The regions of alloc_mr, and what work requests do to them: see fast_reg.h. */

#include "verbs/fast_reg.h"

static u32 tavor_fast_mr_index(const struct tavor_fast_reg *fast, const struct tavor_fast_mr *fmr)
{
	return tavor_fast_key_owner(fast->hmc, fmr->mr.region.key);
}

/* Ends the region's registration, whether its stores were made or were still waiting. */
static void tavor_fast_mr_invalidate(struct tavor_fast_reg *fast, struct tavor_fast_mr *fmr)
{
	lockdep_assert_held(&fast->lock);
	list_del_init(&fmr->deferred_entry);
	if (!fmr->live)
		return;

	tavor_fast_region_invalidate(fast->hmc, fmr->key);
	fmr->live = false;
	fmr->ticket = fast->started + 1;
}

void tavor_fast_mr_store(struct tavor_fast_reg *fast, struct tavor_fast_mr *fmr)
{
	lockdep_assert_held(&fast->lock);
	tavor_fast_region_store(fast->hmc, &fmr->mr.region, fmr->key, &fmr->attr, fmr->pages,
				fmr->mapped_pages);
	fmr->live = true;
}

static void tavor_fast_mr_free(struct tavor_fast_mr *fmr)
{
	kfree(fmr->pages);
	kfree(fmr);
}

/* On return the card cannot reach the region's memory. */
void tavor_fast_mr_destroy(struct tavor_fast_mr *fmr)
{
	struct tavor_fast_reg *fast = to_ibdev(fmr->mr.ibmr.device)->fast;

	/* A post that has found the region is done with it once we get the lock. */
	xa_erase(&fast->regions, tavor_fast_mr_index(fast, fmr));
	spin_lock_irq(&fast->lock);
	tavor_fast_mr_invalidate(fast, fmr);
	tavor_sync_request(fast, fmr->ticket);
	spin_unlock_irq(&fast->lock);

	wait_event(fast->synced, tavor_sync_has_ended(fast, fmr->ticket));
	tavor_fast_region_free(fast->hmc, &fmr->mr.region);
	tavor_fast_mr_free(fmr);
}

static int tavor_fast_mr_init(struct tavor_fast_mr *fmr, struct ib_pd *ibpd, u32 max_pages)
{
	struct tavor_fast_reg *fast = to_ibdev(ibpd->device)->fast;
	struct ib_mr *ibmr = &fmr->mr.ibmr;
	int err;

	fmr->pages = kmalloc_objs(*fmr->pages, max_pages);
	if (!fmr->pages)
		return -ENOMEM;
	err = tavor_fast_region_create(fast->hmc, &fmr->mr.region, to_pd(ibpd)->pdn, max_pages);
	if (err)
		return err;

	/* The first registration asks for this sync, so one serves a consumer's whole pool. */
	spin_lock_irq(&fast->lock);
	fmr->ticket = fast->started + 1;
	spin_unlock_irq(&fast->lock);

	INIT_LIST_HEAD(&fmr->deferred_entry);
	fmr->max_pages = max_pages;
	fmr->mr.is_fast = true;
	ibmr->device = ibpd->device;
	ibmr->pd = ibpd;
	ibmr->lkey = fmr->mr.region.key;
	ibmr->rkey = fmr->mr.region.key;
	return 0;
}

struct ib_mr *tavor_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	struct tavor_ibdev *ib = to_ibdev(ibpd->device);
	struct tavor_fast_mr *fmr;
	int err;

	if (!ib->fast)
		return tavor_refuse(&ib->ibdev, ERR_PTR(-EOPNOTSUPP),
				    "alloc_mr: fast registration is off\n");
	if (type != IB_MR_TYPE_MEM_REG)
		return tavor_refuse(&ib->ibdev, ERR_PTR(-EOPNOTSUPP),
				    "alloc_mr: unsupported type %d\n", type);
	err = tavor_check_range(ib, "max_num_sg", max_pages, 1, TAVOR_MAX_FAST_PAGES);
	if (err)
		return ERR_PTR(err);

	fmr = kzalloc_obj(*fmr);
	if (!fmr)
		return ERR_PTR(-ENOMEM);
	err = tavor_fast_mr_init(fmr, ibpd, max_pages);
	if (err) {
		tavor_fast_mr_free(fmr);
		return ERR_PTR(err);
	}

	err = xa_insert(&ib->fast->regions, tavor_fast_mr_index(ib->fast, fmr), fmr, GFP_KERNEL);
	if (err) {
		tavor_fast_mr_destroy(fmr);
		return ERR_PTR(err);
	}
	return &fmr->mr.ibmr;
}

static int tavor_fast_mr_add_page(struct ib_mr *ibmr, u64 address)
{
	struct tavor_fast_mr *fmr = container_of(ibmr, struct tavor_fast_mr, mr.ibmr);

	if (fmr->mapped_pages == fmr->max_pages)
		return -ENOMEM;
	fmr->pages[fmr->mapped_pages++] = address;
	return 0;
}

/* Leaves the card's tables alone, since iSER maps new pages before it invalidates the old. */
int tavor_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct tavor_ibdev *ib = to_ibdev(ibmr->device);
	struct tavor_fast_mr *fmr = to_fast_mr(ibmr);
	unsigned long flags;
	int mapped;

	if (!fmr)
		return tavor_refuse(&ib->ibdev, -EOPNOTSUPP,
				    "map_mr_sg: the region is not from alloc_mr\n");

	/* Stores that still wait are those of a request that the consumer has given up. */
	spin_lock_irqsave(&ib->fast->lock, flags);
	list_del_init(&fmr->deferred_entry);
	spin_unlock_irqrestore(&ib->fast->lock, flags);

	fmr->mapped_pages = 0;
	fmr->end_byte = 0;
	if (!is_power_of_2(ibmr->page_size) || !(ibmr->page_size & ib->attr.page_size_cap))
		return tavor_refuse(&ib->ibdev, -EINVAL, "map_mr_sg: unsupported page size %u\n",
				    ibmr->page_size);

	ibmr->rkey = tavor_fast_region_next_key(ib->hmc, &fmr->mr.region, ibmr->rkey);
	ibmr->lkey = ibmr->rkey;
	mapped = ib_sg_to_pages(ibmr, sg, count, offset, tavor_fast_mr_add_page);
	if (mapped < 0)
		return mapped;

	fmr->first_byte = ibmr->iova & (ibmr->page_size - 1);
	fmr->end_byte = fmr->first_byte + ibmr->length;
	fmr->just_mapped = true;
	return mapped;
}

/* Consumers change iova after they have mapped, so the range is checked only now. */
static int tavor_check_registration(const struct tavor_fast_mr *fmr, const struct ib_reg_wr *wr)
{
	const struct ib_mr *ibmr = wr->mr;
	u64 offset = ibmr->iova & (ibmr->page_size - 1);

	if (!ibmr->length || offset < fmr->first_byte || offset > fmr->end_byte ||
	    ibmr->length > fmr->end_byte - offset || ibmr->iova + (ibmr->length - 1) < ibmr->iova)
		return TAVOR_WR_BAD_RANGE;
	if ((wr->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)) &&
	    !(wr->access & IB_ACCESS_LOCAL_WRITE))
		return TAVOR_WR_BAD_ACCESS;
	return 0;
}

static int tavor_choose_key(struct tavor_fast_reg *fast, struct tavor_fast_mr *fmr, u32 *key)
{
	u32 own = fmr->mr.region.key;

	if ((*key ^ own) & ~TAVOR_KEY_CONSUMER_BITS)
		return TAVOR_WR_BAD_KEY;
	if (tavor_fast_key_owner(fast->hmc, *key) == tavor_fast_mr_index(fast, fmr))
		return 0;

	/* RDS puts a counter of its own in the low byte, but reads the key only afterwards. */
	if (!fmr->just_mapped)
		return TAVOR_WR_BAD_KEY;
	fmr->mr.ibmr.lkey = own;
	fmr->mr.ibmr.rkey = own;
	*key = own;
	return 0;
}

/* Returns 0 and the ticket that the request must wait for, or a tavor_wr_error. */
int tavor_post_registration(struct tavor_gate *gate, const struct ib_reg_wr *wr, u64 *ticket)
{
	struct tavor_fast_reg *fast = gate->fast;
	struct tavor_fast_mr *fmr;
	u32 key = wr->key;
	int err;

	fmr = wr->mr->pd == gate->qp->ibqp.pd ? to_fast_mr(wr->mr) : NULL;
	if (!fmr)
		return TAVOR_WR_BAD_REGION;
	err = tavor_check_registration(fmr, wr) ?: tavor_choose_key(fast, fmr, &key);
	if (err)
		return err;
	fmr->just_mapped = false;

	/* It will be flushed. If only the card knows that yet, the key lives until reuse. */
	*ticket = 0;
	if (READ_ONCE(gate->qp->state) == IB_QPS_ERR)
		return 0;

	spin_lock(&fast->lock);
	tavor_fast_mr_invalidate(fast, fmr);
	fmr->key = key;
	fmr->gate = gate;
	fmr->attr = (struct tavor_region_attr) {
		.start = wr->mr->iova,
		.length = wr->mr->length,
		.access = tavor_mpt_access(wr->access),
		.page_shift = ilog2(wr->mr->page_size),
	};
	*ticket = tavor_sync_request(fast, fmr->ticket);
	if (*ticket)
		list_add_tail(&fmr->deferred_entry, &fast->deferred[*ticket & 1]);
	else
		tavor_fast_mr_store(fast, fmr);
	spin_unlock(&fast->lock);
	return 0;
}

/*
 * Returns as tavor_post_registration() does. Only the key's index counts, since
 * a mapping that was never registered has changed the rest.
 */
int tavor_post_invalidation(struct tavor_gate *gate, u32 key, u64 *ticket)
{
	struct tavor_fast_reg *fast = gate->fast;
	struct tavor_fast_mr *fmr;
	int err = TAVOR_WR_BAD_REGION;

	spin_lock(&fast->lock);
	fmr = xa_load(&fast->regions, tavor_fast_key_owner(fast->hmc, key));
	if (fmr && fmr->mr.ibmr.pd == gate->qp->ibqp.pd) {
		tavor_fast_mr_invalidate(fast, fmr);
		*ticket = tavor_sync_request(fast, fmr->ticket);
		err = 0;
	}
	spin_unlock(&fast->lock);
	return err;
}
