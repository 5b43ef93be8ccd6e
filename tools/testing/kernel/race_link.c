// SPDX-License-Identifier: GPL-2.0
/* A link's rounds: connecting it, letting the workers loose on it, and cutting them short. */

#include "race.h"

/* Each CPU keeps this many requests back, to post them to QPs in the error state. */
#define LATE_REQUESTS	8
/* 0.64 ms */
#define RNR_TIMER	12
/* 4 s, so that a busy host causes no retransmission */
#define ACK_TIMEOUT	20
#define FOR_EVER	7

static void race_destroy_queues(struct race_link *link)
{
	u32 side;

	for (side = 0; side < RACE_SIDES; side++) {
		if (link->qps[side] && ib_destroy_qp(link->qps[side]))
			race_fail(link->race, "a QP could not be destroyed");
		WRITE_ONCE(link->qps[side], NULL);
	}
	if (link->srq)
		ib_destroy_srq(link->srq);
	WRITE_ONCE(link->srq, NULL);
	link->connected = false;
}

static int race_create_srq(struct race_link *link)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = RACE_DEPTH, .max_sge = RACE_SGES } };
	struct ib_srq *srq = ib_create_srq(link->race->pd, &init);

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	WRITE_ONCE(link->srq, srq);
	return 0;
}

/* Each CQ gets the sends of one link and the receives of the other. */
static int race_create_qp(struct race_link *link, enum race_side side)
{
	struct ib_cq *cq = link->race->cqs[(link->index + side) % RACE_CQS].cq;
	struct ib_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.srq = side == RACE_RECV ? link->srq : NULL,
		.cap = {
			.max_send_wr = RACE_DEPTH,
			.max_recv_wr = RACE_DEPTH,
			.max_send_sge = RACE_SGES,
			.max_recv_sge = RACE_SGES,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_qp *qp = ib_create_qp(link->race->pd, &init);

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	WRITE_ONCE(link->qps[side], qp);
	link->queues[side].qp = qp;
	return 0;
}

static int race_create_queues(struct race_link *link)
{
	int err = link->index ? race_create_srq(link) : 0;

	return err ?: race_create_qp(link, RACE_SEND) ?: race_create_qp(link, RACE_RECV);
}

static int race_connect_qp(struct race_link *link, enum race_side side)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	enum race_side peer = side == RACE_SEND ? RACE_RECV : RACE_SEND;
	/* A late packet of an earlier round must not fit. */
	u32 psn = link->round * RACE_CPUS * RACE_QUOTA % BIT(24);
	struct ib_qp_attr attr = {
		.port_num = race_port(link->race, side),
		.ah_attr = {
			.type = RDMA_AH_ATTR_TYPE_IB,
			.port_num = race_port(link->race, side),
			.ib.dlid = link->race->lids[peer],
		},
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = link->qps[peer]->qp_num,
		.rq_psn = psn,
		.sq_psn = psn,
		.min_rnr_timer = RNR_TIMER,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = FOR_EVER,
		.rnr_retry = FOR_EVER,
	};
	int err = 0;

	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = ib_modify_qp(link->qps[side], &attr, IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

static int race_connect(struct race_link *link)
{
	int err = link->qps[RACE_SEND] ? 0 : race_create_queues(link);

	err = err ?: race_connect_qp(link, RACE_RECV) ?: race_connect_qp(link, RACE_SEND);
	link->connected = !err;
	return err;
}

/* Even a card that has failed must allow the error and reset states. */
static void race_disconnect(struct race_link *link, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	u32 i, first = get_random_u32() % RACE_SIDES;

	for (i = 0; i < RACE_SIDES; i++) {
		int err = ib_modify_qp(link->qps[(first + i) % RACE_SIDES], &attr, IB_QP_STATE);

		if (err)
			race_fail(link->race, "a move to state %d gave %d", state, err);
	}
	link->connected = false;
}

static void race_allow(struct race_link *link, u32 allowance)
{
	/* A worker that sees the allowance also sees the round and its QPs. */
	smp_store_release(&link->allowance, allowance);
}

/* On return no worker posts to the link, and all that was polled before is on record. */
static void race_stop_posting(struct race_link *link)
{
	race_allow(link, 0);
	synchronize_rcu_expedited();
}

static void race_await(struct race_link *link, enum race_side side, u32 completions)
{
	struct race_queue *queue = &link->queues[side];
	unsigned long deadline = jiffies + RACE_PATIENCE;
	u32 seen;

	while ((seen = atomic_read(&queue->completions)) < completions &&
	       !race_failed(link->race)) {
		schedule_timeout_idle(1);
		if (seen != atomic_read(&queue->completions))
			deadline = jiffies + RACE_PATIENCE;
		else if (time_after(jiffies, deadline))
			race_fail(link->race,
				  "link %u lost a completion or an event: %u of %u %s came, of %u + %u posted",
				  link->index, seen, completions,
				  side == RACE_SEND ? "sends" : "receives",
				  READ_ONCE(queue->posted[0]), READ_ONCE(queue->posted[1]));
	}
}

/* Waits for the whole round. Returns false if receives stay behind, as no SRQ is flushed. */
static bool race_drain(struct race_link *link)
{
	race_allow(link, RACE_QUOTA);
	race_await(link, RACE_SEND, race_signalled_in_round(RACE_SEND));
	/* The last completion's status may not be on record yet. */
	synchronize_rcu_expedited();
	if (link->srq && READ_ONCE(link->queues[RACE_SEND].flushed))
		return false;

	race_await(link, RACE_RECV, race_signalled_in_round(RACE_RECV));
	return true;
}

static void race_run_partly(struct race_link *link)
{
	race_allow(link, RACE_QUOTA - LATE_REQUESTS);
	race_await(link, RACE_SEND, 1 + get_random_u32() % (RACE_QUOTA / 4));
}

/* Each kind of round returns whether all its receives have completed. */
static bool race_round_with_error(struct race_link *link)
{
	race_run_partly(link);
	WRITE_ONCE(link->may_flush, true);
	race_disconnect(link, IB_QPS_ERR);
	race_count(link->race, RACE_ERRORS, 1);
	return race_drain(link);
}

static bool race_round_with_reset(struct race_link *link)
{
	race_run_partly(link);
	WRITE_ONCE(link->may_refuse, true);
	race_disconnect(link, IB_QPS_RESET);
	race_count(link->race, RACE_RESETS, 1);
	return false;
}

static bool race_round_with_destroy(struct race_link *link)
{
	race_run_partly(link);
	race_stop_posting(link);
	race_destroy_queues(link);
	race_count(link->race, RACE_DESTROYS, 1);
	return false;
}

typedef bool race_round_fn(struct race_link *link);

static race_round_fn *race_choose_round(struct race_link *link)
{
	const bool *options = link->race->options;
	race_round_fn *kinds[3];
	u32 count = 0;

	if (options[RACE_USE_ERROR])
		kinds[count++] = race_round_with_error;
	if (options[RACE_USE_RESET])
		kinds[count++] = race_round_with_reset;
	if (options[RACE_USE_DESTROY])
		kinds[count++] = race_round_with_destroy;
	return count ? kinds[link->round % count] : race_drain;
}

static void race_clear_round(struct race_link *link)
{
	u32 side;

	/* From here on, a completion of the last round is a failure. */
	WRITE_ONCE(link->round, link->round + 1);
	link->may_flush = link->race->options[RACE_CARD_FAILS];
	link->may_refuse = false;
	memset(link->buffers->bytes[RACE_RECV], 0, sizeof(link->buffers->bytes[RACE_RECV]));
	for (side = 0; side < RACE_SIDES; side++)
		link->queues[side] = (struct race_queue) { .qp = link->qps[side] };
}

static void race_play_round(struct race_link *link)
{
	bool drained = race_choose_round(link)(link);

	race_stop_posting(link);
	if (link->qps[RACE_SEND] && !(link->connected && drained)) {
		/* An SRQ would carry receives into the next round. */
		if (link->srq)
			race_destroy_queues(link);
		else
			race_disconnect(link, IB_QPS_RESET);
		synchronize_rcu_expedited();
	}
	race_audit(link, drained);
}

void race_link_work(struct work_struct *work)
{
	struct race_link *link = container_of(work, struct race_link, work);
	struct race *race = link->race;

	while (!race_is_over(race)) {
		race_clear_round(link);
		if (!link->connected && !race_verb_ok(race, "connecting", race_connect(link)))
			break;
		race_play_round(link);
	}
	race_destroy_queues(link);
	atomic_dec(&race->running_links);
	wake_up(&race->wait);
}
