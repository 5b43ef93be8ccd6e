// SPDX-License-Identifier: GPL-2.0
/* Posting work and collecting its completions. */

#include <linux/delay.h>

#include "consumer.h"

#define MAX_IDS		4096
#define MAX_POLL	32

/* The core's CQs take a pointer for an id, so a request's id is an index into this. */
static struct ib_cqe tags[MAX_IDS];

struct request {
	struct list_head link;
	union {
		struct ib_send_wr send;
		struct ib_rdma_wr rdma;
		struct ib_atomic_wr atomic;
		struct ib_ud_wr ud;
		struct ib_reg_wr registration;
		struct ib_recv_wr receive;
	};
	u32 num_sges;
	struct ib_sge sges[];
};

static void keep_result(struct ib_cq *cq, struct ib_wc *wc)
{
	struct result result = { .wc = *wc, .qpn = wc->qp->qp_num };
	struct object *object = cq->cq_context;

	if (wc->status == IB_WC_WR_FLUSH_ERR)
		atomic_inc(&object->session->flushes);
	kfifo_put(&object->results, result);
}

void work_init(void)
{
	int i;

	for (i = 0; i < MAX_IDS; i++)
		tags[i].done = keep_result;
}

static struct ib_cqe *get_tag(struct session *session)
{
	u64 id = get(session, "id");

	if (id >= MAX_IDS)
		session->malformed = true;
	return &tags[id % MAX_IDS];
}

/*
 * "sges" is a list like "0:16,100:8" of offsets and lengths. The offsets count from
 * "base" in the region of "lkey", or else from the start of the PD's buffer.
 */
static struct request *add_request(struct session *session, struct list_head *requests,
				   const struct object *pd)
{
	char *text = get_text(session, "sges");
	bool by_cpu = get(session, "flags") & IB_SEND_INLINE;
	u32 i, count = text && *text;
	struct request *request;

	for (i = 0; count && text[i]; i++)
		count += text[i] == ',';
	request = kzalloc(struct_size(request, sges, count), GFP_KERNEL);
	if (!request)
		return NULL;
	list_add_tail(&request->link, requests);

	request->num_sges = count;
	for (i = 0; i < count; i++) {
		struct ib_sge *sge = &request->sges[i];
		u32 offset = 0;

		if (sscanf(strsep(&text, ","), "%u:%u", &offset, &sge->length) != 2 ||
		    (u64)offset + sge->length > pd->size)
			session->malformed = true;
		sge->addr = (by_cpu ? (uintptr_t)pd->buffer : get(session, "base") ?: pd->dma) +
			    offset;
		sge->lkey = get(session, "lkey") ?: pd->pd->local_dma_lkey;
	}
	return request;
}

/* Frees the requests, and tells how many came before the one at @bad. */
static int finish(struct session *session, struct list_head *requests, const void *bad, int err)
{
	struct request *request, *next;
	bool accepted = !err || bad;
	u32 posted = 0;

	list_for_each_entry_safe(request, next, requests, link) {
		accepted &= &request->send != bad;
		posted += accepted;
		kfree(request);
	}
	put(session, "posted", posted);
	return err;
}

static void fill_send(struct session *session, struct request *request, const struct object *pd)
{
	struct object *ah = find(session, "ah", KIND_AH);
	struct object *mr = find(session, "mr", KIND_MR);
	struct ib_send_wr *wr = &request->send;

	wr->wr_cqe = get_tag(session);
	wr->sg_list = request->sges;
	wr->num_sge = request->num_sges;
	wr->opcode = get(session, "opcode");
	wr->send_flags = get(session, "flags");
	wr->ex.imm_data = cpu_to_be32(get(session, "immediate"));

	if (ah) {
		request->ud.ah = ah->ah;
		request->ud.remote_qpn = get(session, "qpn");
		request->ud.remote_qkey = get(session, "qkey");
	} else if (wr->opcode == IB_WR_REG_MR) {
		/* Without "mr", a region of the wrong kind */
		request->registration.mr = mr ? mr->fast_mr : pd->mr;
		request->registration.key = get(session, "rkey");
		request->registration.access = get(session, "access");
	} else if (wr->opcode == IB_WR_LOCAL_INV || wr->opcode == IB_WR_SEND_WITH_INV) {
		wr->ex.invalidate_rkey = get(session, "rkey");
	} else if (wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
		   wr->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		request->atomic.remote_addr = get(session, "address");
		request->atomic.rkey = get(session, "rkey");
		request->atomic.compare_add = get(session, "compare_add");
		request->atomic.swap = get(session, "swap");
	} else {
		request->rdma.remote_addr = get(session, "address");
		request->rdma.rkey = get(session, "rkey");
	}
}

/* Each further record is a request. They are posted as one list. */
int verb_send(struct session *session, struct object *qp)
{
	struct ib_send_wr *first = NULL, **link = &first;
	const struct ib_send_wr *bad = NULL;
	LIST_HEAD(requests);
	int err = -EINVAL;

	while (next_record(session)) {
		struct request *request = add_request(session, &requests, qp->domain);

		if (!request)
			return finish(session, &requests, NULL, -ENOMEM);
		fill_send(session, request, qp->domain);
		if (qp->qp->qp_type == IB_QPT_UD && !find(session, "ah", KIND_AH))
			session->malformed = true;
		*link = &request->send;
		link = &request->send.next;
	}
	if (first && !session->malformed)
		err = ib_post_send(qp->qp, first, &bad);
	return finish(session, &requests, bad, err);
}

int verb_receive(struct session *session, struct object *queue)
{
	struct ib_recv_wr *first = NULL, **link = &first;
	const struct ib_recv_wr *bad = NULL;
	LIST_HEAD(requests);
	int err = -EINVAL;

	while (next_record(session)) {
		struct request *request = add_request(session, &requests, queue->domain);

		if (!request)
			return finish(session, &requests, NULL, -ENOMEM);
		request->receive.wr_cqe = get_tag(session);
		request->receive.sg_list = request->sges;
		request->receive.num_sge = request->num_sges;
		*link = &request->receive;
		link = &request->receive.next;
	}
	if (first && !session->malformed)
		err = queue->kind == KIND_SRQ ? ib_post_srq_recv(queue->srq, first, &bad) :
						ib_post_recv(queue->qp, first, &bad);
	return finish(session, &requests, bad, err);
}

int verb_drain(struct session *session, struct object *qp)
{
	ktime_t start = ktime_get();

	if (!qp->managed)
		return -EBADF;
	ib_drain_qp(qp->qp);
	qp->drained = true;
	put(session, "ms", ktime_ms_delta(ktime_get(), start));
	return 0;
}

static void put_result(struct session *session, const struct ib_wc *wc, u32 qpn)
{
	say(session, "id=%td status=%d qpn=%u", wc->wr_cqe - tags, wc->status, qpn);
	/* The value of IB_WC_REG_MR depends on the kernel. */
	if (wc->status == IB_WC_SUCCESS)
		say(session, " opcode=%d length=%u flags=%d",
		    wc->opcode == IB_WC_REG_MR ? IB_WR_REG_MR : (int)wc->opcode, wc->byte_len,
		    wc->wc_flags);
	if (wc->status == IB_WC_SUCCESS && (wc->opcode & IB_WC_RECV))
		say(session, " immediate=%u src_qp=%u slid=%u sl=%u", be32_to_cpu(wc->ex.imm_data),
		    wc->src_qp, wc->slid, wc->sl);
	say(session, ";");
}

static int poll_once(struct session *session, struct object *cq, struct ib_wc *wcs, int most)
{
	struct result result;
	int i, found;

	if (cq->managed) {
		found = kfifo_get(&cq->results, &result);
		if (found)
			put_result(session, &result.wc, result.qpn);
		return found;
	}

	found = ib_poll_cq(cq->cq, most, wcs);
	for (i = 0; i < found; i++)
		put_result(session, &wcs[i], wcs[i].qp->qp_num);
	return found;
}

/* Gives up to "count" completions, and waits up to "ms" for them. */
int verb_poll(struct session *session, struct object *cq)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(get(session, "ms"));
	struct ib_wc *wcs = kcalloc(MAX_POLL, sizeof(*wcs), GFP_KERNEL);
	u64 missing = get(session, "count");
	int found = 0;

	if (!wcs)
		return -ENOMEM;
	while (missing) {
		found = poll_once(session, cq, wcs, min_t(u64, missing, MAX_POLL));
		if (found < 0)
			break;
		if (!found && (time_after_eq(jiffies, deadline) || signal_pending(current)))
			break;
		if (!found)
			usleep_range(500, 1000);
		missing -= found;
	}
	kfree(wcs);
	return min(found, 0);
}

int verb_arm(struct session *session, struct object *cq)
{
	int result = ib_req_notify_cq(cq->cq, get(session, "flags"));

	put(session, "missed", result > 0);
	return min(result, 0);
}

/* Returns -ENOPKG if the kernel has no such verb. */
int verb_resize(struct session *session, struct object *cq)
{
#ifdef HAVE_RESIZE
	int err = ib_resize_cq(cq->cq, get(session, "size"));

	put(session, "size", cq->cq->cqe);
	return err;
#else
	return -ENOPKG;
#endif
}
