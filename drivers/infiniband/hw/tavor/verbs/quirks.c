// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Workarounds for consumers
 *
 * A few kernel consumers mishandle what the verbs allow a driver to do, mostly
 * when the card has stopped. ``verbs/quirks.c`` holds every workaround for one
 * of them, with the upstream fault that it covers, and each can be removed when
 * that fault is fixed. They concern ib_srp, the CM, the MAD layer, the NFS
 * client, the NVMe host, RDS, IPoIB and ib_drain_sq().
 */

#include "verbs/post.h"

#define TAVOR_NVME_PATIENCE	(5 * HZ)

/*
 * ib_srp: srp_rport_reconnect() puts all send buffers back on the free list even
 * when it could not make a new QP, and keeps the old send CQ. If a success is
 * still in that CQ, srp_send_done() frees its buffer a second time and corrupts
 * the list. It leaves the buffer of a flushed send alone, and a flush never
 * promises that the request was not carried out.
 *
 * Only CQs that ib_srp has allocated for direct polling are affected.
 */
static bool tavor_quirk_srp_needs_flush(const struct tavor_cq *cq, const struct ib_wc *wc)
{
	return wc->status == IB_WC_SUCCESS && !(wc->opcode & IB_WC_RECV) &&
	       cq->ibcq.poll_ctx == IB_POLL_DIRECT && !strcmp(cq->owner, "ib_srp");
}

/*
 * ib_cm: cm_send_handler() takes a flushed MAD for one that it has cancelled
 * itself, and tells nobody. A consumer that waits for the connection, as ib_srp
 * does without a timeout, would then hold the device for ever. Any other error
 * is passed on.
 *
 * The MAD layer does not say whose a MAD is, so all of QP1's are affected.
 */
static bool tavor_quirk_cm_needs_error(const struct ib_wc *wc)
{
	return wc->status == IB_WC_WR_FLUSH_ERR && wc->qp->qp_type == IB_QPT_GSI;
}

/* Applied to each completion that is polled while the card is stopped */
void tavor_quirk_amend_wc(const struct tavor_cq *cq, struct ib_wc *wc)
{
	if (tavor_quirk_srp_needs_flush(cq, wc))
		wc->status = IB_WC_WR_FLUSH_ERR;
	else if (tavor_quirk_cm_needs_error(wc))
		wc->status = IB_WC_GENERAL_ERR;
}

/*
 * xprtrdma: rpcrdma_xprt_disconnect() ignores a failure to disconnect, and holds the
 * device until the CM reports the end of the connection. The CM does so only for a
 * request that it could post. So a stopped card takes MADs, to fail them later, and
 * makes the address handles that they need.
 */
bool tavor_quirk_mad_needs_ah(const struct tavor_pd *pd)
{
	return atomic_read(&pd->special_qps);
}

/*
 * The MAD layer: in Linux 7.3, though not in 6.12, ib_mad_complete_send_wr() ignores
 * the error of a request that expects an answer, and sends it again after each
 * timeout. The CM's 15 retries would hold a stopped card for 100 s. A retry that cannot
 * be posted ends the request. Only the CM makes address handles without sleeping, one for
 * each message that it starts, so a stopped card takes one MAD for each such handle.
 *
 * Path queries share a handle, and must not be refused: RDS would never reconnect.
 */
bool tavor_quirk_refuse_repeated_mad(const struct tavor_qp *qp, struct tavor_ah *ah)
{
	if (!tavor_failed(qp->fw) || qp->ibqp.qp_type != IB_QPT_GSI || !ah->made_atomically)
		return false;
	if (ah->has_failed_mad)
		return true;
	ah->has_failed_mad = true;
	return false;
}

/*
 * nvme-rdma: if the device leaves before the host has seen its requests flushed, the
 * host deletes its disks, and may wait 90 s for those requests to time out. Given a
 * moment, it lets go of a stopped card by itself, and reconnects later.
 */
bool tavor_quirk_is_nvme_pd(const struct ib_pd *pd)
{
	return !strcmp(pd->res.kern_name, "nvme_rdma");
}

void tavor_quirk_wait_for_nvme(struct tavor_ibdev *ib)
{
	wait_var_event_timeout(&ib->nvme_pds, !atomic_read(&ib->nvme_pds), TAVOR_NVME_PATIENCE);
}

/*
 * RDS: rds_ib_remove_one() leaves its regions and its PD to a work item, which runs
 * once the last socket has let go of them. That can be after ib_unregister_device()
 * has returned, and the tables and the device must still be there.
 */
void tavor_quirk_wait_for_late_pds(struct tavor_ibdev *ib)
{
	if (!atomic_read(&ib->kernel_pds))
		return;

	dev_info(ib->fw->dev, "waiting for a kernel consumer to free its PD\n");
	wait_var_event(&ib->kernel_pds, !atomic_read(&ib->kernel_pds));
	/* ib_dealloc_pd() touches the device once more after our part of it has returned. */
	synchronize_rcu_tasks();
}

/*
 * The MAD layer: ib_mad_send_error() answers each error that is not a flush by
 * moving the QP back to RTS, and logs without a rate limit if it cannot. So on a
 * stopped card that transition of QP1 succeeds, and does nothing.
 */
bool tavor_quirk_pretend_qp1_restarts(const struct tavor_qp *qp, enum ib_qp_state from,
				      enum ib_qp_state to)
{
	return tavor_failed(qp->fw) && qp->ibqp.qp_type == IB_QPT_GSI && from == IB_QPS_SQE &&
	       to == IB_QPS_RTS;
}

/*
 * IPoIB: ipoib_cm_req_handler() frees a connection whose QP it could not set up,
 * without taking it off the list that its last-WQE handler has put it on. So a
 * stopped card raises that event for a QP of IPoIB's only once it has reached RTS
 * or the error state.
 */
bool tavor_quirk_no_last_wqe_event(const struct tavor_qp *qp)
{
	return READ_ONCE(qp->state) < IB_QPS_RTS && !strcmp(qp->ibqp.res.kern_name, "ib_ipoib");
}

/*
 * ib_drain_sq() posts an RDMA write as its marker, even on UD, QP0 and QP1, which
 * have no such operation. An empty send to LID 0 stands in for it, and only in the
 * error state, where it never leaves the card. The card may still read that WQE
 * before it flushes it, so it has a valid address vector or headers.
 */
bool tavor_quirk_is_drain_marker(const struct tavor_qp *qp, const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_RDMA_WRITE && READ_ONCE(qp->state) == IB_QPS_ERR;
}
