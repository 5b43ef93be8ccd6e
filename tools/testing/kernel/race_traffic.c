// SPDX-License-Identifier: GPL-2.0
/* The verbs that race: posting, polling, arming and resizing. */

#include <linux/delay.h>
#include <linux/kthread.h>

#include "race.h"

#define MAX_CHAIN		3
#define STEPS_PER_MOVE		16
#define STEPS_PER_REGION	8
#define EVENTS_PER_STALL	4
/* An emulated card needs the host's time too. */
#define MAX_IDLE_STEPS		64

struct race_chain {
	u32 length;
	u64 wr_ids[MAX_CHAIN];
	u32 num_sges[MAX_CHAIN];
	struct ib_sge sges[MAX_CHAIN][RACE_SGES];
};

/* Lists of different lengths make WQEs of different sizes. */
static void race_fill_chain(struct race_worker *worker, struct race_link *link,
			    enum race_side side, struct race_chain *chain)
{
	u32 i, number = link->queues[side].posted[worker->cpu];
	u32 key = link->race->pd->local_dma_lkey;

	for (i = 0; i < chain->length; i++, number++) {
		u8 *bytes = link->buffers->bytes[side][worker->cpu][number];
		u64 address = link->dma + (bytes - (u8 *)link->buffers);
		u64 wr_id = race_wr_id(link, side, worker->cpu, number);
		u32 length = side == RACE_SEND ? race_message_length(wr_id) : RACE_MAX_BYTES;
		u32 first = race_random(worker, 2) ? length : length / 2;

		chain->wr_ids[i] = wr_id;
		chain->num_sges[i] = first == length ? 1 : 2;
		chain->sges[i][0] = (struct ib_sge) { address, first, key };
		chain->sges[i][1] = (struct ib_sge) { address + first, length - first, key };
	}
}

/* These two cut the chain down to the requests that were accepted. */
static int race_post_sends(struct race_link *link, struct race_chain *chain, u32 number)
{
	const struct ib_send_wr *refused = NULL;
	struct ib_send_wr wrs[MAX_CHAIN];
	int i, err;

	for (i = 0; i < chain->length; i++)
		wrs[i] = (struct ib_send_wr) {
			.next = i + 1 < chain->length ? &wrs[i + 1] : NULL,
			.wr_id = chain->wr_ids[i],
			.sg_list = chain->sges[i],
			.num_sge = chain->num_sges[i],
			.opcode = IB_WR_SEND_WITH_IMM,
			.send_flags = race_is_signalled(RACE_SEND, number + i) ?
				      IB_SEND_SIGNALED : 0,
			.ex.imm_data = cpu_to_be32(chain->wr_ids[i]),
		};

	err = ib_post_send(link->qps[RACE_SEND], wrs, &refused);
	if (err)
		chain->length = refused - wrs;
	return err;
}

static int race_post_receives(struct race_link *link, struct race_chain *chain)
{
	const struct ib_recv_wr *refused = NULL;
	struct ib_recv_wr wrs[MAX_CHAIN];
	int i, err;

	for (i = 0; i < chain->length; i++)
		wrs[i] = (struct ib_recv_wr) {
			.next = i + 1 < chain->length ? &wrs[i + 1] : NULL,
			.wr_id = chain->wr_ids[i],
			.sg_list = chain->sges[i],
			.num_sge = chain->num_sges[i],
		};

	err = link->srq ? ib_post_srq_recv(link->srq, wrs, &refused) :
			  ib_post_recv(link->qps[RACE_RECV], wrs, &refused);
	if (err)
		chain->length = refused - wrs;
	return err;
}

/* Each step returns whether it got anything done. */
static bool race_post(struct race_worker *worker, struct race_link *link, enum race_side side)
{
	/* Pairs with the release in race_allow(). */
	u32 allowance = smp_load_acquire(&link->allowance);
	u32 offered, *posted = &link->queues[side].posted[worker->cpu];
	struct race *race = worker->race;
	struct race_chain chain;
	int err;

	if (!allowance || *posted >= allowance)
		return false;

	offered = min(1 + race_random(worker, MAX_CHAIN), allowance - *posted);
	chain.length = offered;
	race_fill_chain(worker, link, side, &chain);
	err = side == RACE_SEND ? race_post_sends(link, &chain, *posted) :
				  race_post_receives(link, &chain);
	if (err && chain.length >= offered) {
		race_fail(race, "a post gave %d, and named no request of its own", err);
		return false;
	}

	if (err == -ENOMEM)
		race_count(race, RACE_REFUSALS, 1);
	else if (err && !READ_ONCE(link->may_refuse))
		race_fail(race, "a post to link %u gave %d", link->index, err);
	race_count(race, side == RACE_SEND ? RACE_SENDS :
			 link->srq ? RACE_SRQ_RECEIVES : RACE_RECEIVES, chain.length);
	*posted += chain.length;
	WRITE_ONCE(worker->verbs, worker->verbs + 1);
	return chain.length;
}

static bool race_poll(struct race_worker *worker, struct race_cq *cq)
{
	int count, wanted = 1 + race_random(worker, RACE_POLL_BATCH);
	struct race *race = worker->race;
	struct ib_wc wcs[RACE_POLL_BATCH];
	struct race_moment moment;

	moment.poll_began = atomic_inc_return(&race->clock);
	count = ib_poll_cq(cq->cq, wanted, wcs);
	moment.poll_ended = atomic_inc_return(&race->clock);
	if (count < 0 || count > wanted) {
		race_fail(race, "a poll for %d gave %d", wanted, count);
		return false;
	}

	for (moment.position = 0; moment.position < count; moment.position++)
		if (!race_record_region(race, &wcs[moment.position]))
			race_record(race, &wcs[moment.position], &moment);
	WRITE_ONCE(worker->verbs, worker->verbs + 1);
	return count;
}

/* Nothing else polls, so a lost event stops the links for good. */
static bool race_poll_if_due(struct race_worker *worker, struct race_cq *cq)
{
	bool found;

	if (!atomic_xchg(&cq->due, 0))
		return false;

	found = race_poll(worker, cq);
	/* Arming must also work with completions left behind. */
	if (found && race_random(worker, 2)) {
		atomic_set(&cq->due, 1);
		return true;
	}

	race_count(worker->race, RACE_ARMS, 1);
	if (ib_req_notify_cq(cq->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		atomic_set(&cq->due, 1);
	return found;
}

void race_completion_handler(struct ib_cq *ibcq, void *context)
{
	struct race_cq *cq = context;

	if (atomic_inc_return(&cq->running_handlers) > 1)
		race_fail(cq->race, "a CQ's handler runs twice at once");
	race_count(cq->race, RACE_EVENTS, 1);
	atomic_set(&cq->due, 1);
	/* Lets the other CPU poll and arm again before this call ends. */
	if (race_total(cq->race, RACE_EVENTS) % EVENTS_PER_STALL == 0)
		race_stall(cq->race);
	atomic_dec(&cq->running_handlers);
}

static bool race_step(struct race_worker *worker)
{
	u32 choice = race_random(worker, RACE_CQS + RACE_LINKS * RACE_SIDES);
	struct race *race = worker->race;

	if (choice >= RACE_CQS) {
		choice -= RACE_CQS;
		if (worker->mr && !race_random(worker, STEPS_PER_REGION))
			return race_post_region(worker, &race->links[choice / RACE_SIDES]);
		return race_post(worker, &race->links[choice / RACE_SIDES], choice % RACE_SIDES);
	}
	if (race->options[RACE_USE_EVENTS])
		return race_poll_if_due(worker, &race->cqs[choice]);
	return race_poll(worker, &race->cqs[choice]);
}

int race_worker_thread(void *data)
{
	struct race_worker *worker = data;
	u32 steps = 0, idle_steps = 0;

	/* Workers hardly sleep, and must not keep the slow verbs waiting. */
	set_user_nice(current, MAX_NICE);
	while (!kthread_should_stop()) {
		rcu_read_lock();
		idle_steps = !race_failed(worker->race) && race_step(worker) ? 0 : idle_steps + 1;
		rcu_read_unlock();

		if (idle_steps == MAX_IDLE_STEPS) {
			usleep_range(100, 200);
			idle_steps = 0;
		}
		if (++steps % STEPS_PER_MOVE == 0)
			race_stalls_move(worker);
		cond_resched();
	}
	return 0;
}

static int race_resize(struct ib_cq *cq, int entries)
{
#ifdef HAVE_RESIZE
	return ib_resize_cq(cq, entries);
#else
	return -ENOPKG;
#endif
}

void race_resize_work(struct work_struct *work)
{
	struct race *race = container_of(work, struct race, resize_work);
	u32 turn;

	for (turn = 0; atomic_read(&race->running_links); turn++) {
		int entries = RACE_MIN_CQE << get_random_u32() % 3;
		u32 completions = race_total(race, RACE_COMPLETIONS);

		if (!race_verb_ok(race, "resize",
				  race_resize(race->cqs[turn % RACE_CQS].cq, entries)))
			break;
		race_count(race, RACE_RESIZES, completions != race_total(race, RACE_COMPLETIONS));
		usleep_range(1000, 2000);
	}
}
