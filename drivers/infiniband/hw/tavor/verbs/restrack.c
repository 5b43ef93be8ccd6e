// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The driver's details in "rdma resource show -dd". Any user may ask, so they hold no key. */

#include <net/netlink.h>
#include <rdma/ib_umem.h>
#include <rdma/restrack.h>
#include <uapi/rdma/rdma_netlink.h>

#include "verbs/queue.h"

struct detail {
	const char *name;
	u32 value;
};

static int tavor_put_details(struct sk_buff *msg, const struct detail *details, size_t count)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;

	for (; count; count--, details++) {
		if (rdma_nl_put_driver_u32(msg, details->name, details->value)) {
			nla_nest_cancel(msg, table);
			return -EMSGSIZE;
		}
	}
	nla_nest_end(msg, table);
	return 0;
}

static u32 tavor_wq_outstanding(const struct tavor_wq *wq)
{
	/* No lock is held, so read the tail first: it could pass a head that was read earlier. */
	u32 tail = smp_load_acquire(&wq->tail);

	return min(tavor_wq_head(wq) - tail + READ_ONCE(wq->held), wq->depth);
}

int tavor_describe_qp(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct tavor_qp *qp = to_qp(ibqp);
	const struct detail details[] = {
		{ "card_qpn", qp->qpn },
		{ "uar", qp->uar },
		{ "sq_depth", qp->sq.depth },
		{ "sq_stride", BIT(qp->sq.shift) },
		{ "rq_depth", qp->rq.depth },
		{ "rq_stride", BIT(qp->rq.shift) },
		/* The last two are known only for kernel QPs. */
		{ "sq_outstanding", tavor_wq_outstanding(&qp->sq) },
		{ "rq_outstanding", tavor_wq_outstanding(&qp->rq) },
	};

	return tavor_put_details(msg, details, ARRAY_SIZE(details) - (qp->is_user ? 2 : 0));
}

int tavor_describe_cq(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct tavor_cq *cq = to_cq(ibcq);
	const struct detail details[] = {
		{ "card_cqn", cq->cqn },
		{ "ring_entries", READ_ONCE(cq->mask) + 1 },
		{ "vector", cq->comp_vector },
	};

	return tavor_put_details(msg, details, ARRAY_SIZE(details));
}

int tavor_describe_mr(struct sk_buff *msg, struct ib_mr *ibmr)
{
	struct tavor_mr *mr = to_mr(ibmr);
	const struct detail details[] = {
		{ "page_size", ibmr->page_size },
		{ "mtt_entries", mr->umem ? ib_umem_num_dma_blocks(mr->umem, ibmr->page_size) : 0 },
		{ "mtt_segments", mr->region.run.count },
	};

	return tavor_put_details(msg, details, ARRAY_SIZE(details));
}
