// SPDX-License-Identifier: GPL-2.0
/* Records what became of each request, and audits the records when a round is over. */

#include <linux/bitfield.h>
#include <linux/hash.h>

#include "race.h"

/* A request's ID. A send also carries it as immediate data. */
#define ID_ROUND	GENMASK(31, 20)
#define ID_LINK		GENMASK(19, 16)
#define ID_SIDE		GENMASK(15, 12)
#define ID_CPU		GENMASK(11, 8)
#define ID_NUMBER	GENMASK(7, 0)

u64 race_wr_id(const struct race_link *link, enum race_side side, u32 cpu, u32 number)
{
	u32 id = FIELD_PREP(ID_ROUND, READ_ONCE(link->round)) | FIELD_PREP(ID_LINK, link->index) |
		 FIELD_PREP(ID_SIDE, side) | FIELD_PREP(ID_CPU, cpu) |
		 FIELD_PREP(ID_NUMBER, number);

	/* A driver must keep all 64 bits. */
	return (u64)~id << 32 | id;
}

u32 race_message_length(u32 id)
{
	return 2 + hash_32(id, 16) % (RACE_MAX_BYTES - 1);
}

/* A request of a round that is in progress */
struct race_entry {
	struct race_link *link;
	enum race_side side;
	u32 number;
	struct race_request *request;
	const u8 *bytes;
};

static bool race_find(struct race *race, u64 wr_id, struct race_entry *entry)
{
	u32 link = FIELD_GET(ID_LINK, wr_id), cpu = FIELD_GET(ID_CPU, wr_id);
	u32 side = FIELD_GET(ID_SIDE, wr_id), number = FIELD_GET(ID_NUMBER, wr_id);

	if (link >= RACE_LINKS || side >= RACE_SIDES || cpu >= RACE_CPUS || number >= RACE_QUOTA ||
	    wr_id != race_wr_id(&race->links[link], side, cpu, number))
		return false;

	*entry = (struct race_entry) {
		.link = &race->links[link],
		.side = side,
		.number = number,
		.request = &race->links[link].queues[side].requests[cpu][number],
		.bytes = race->links[link].buffers->bytes[side][cpu][number],
	};
	return true;
}

/* These return what is wrong, or NULL. */
static const char *race_record_message(const struct race_entry *receive, const struct ib_wc *wc)
{
	u32 id = be32_to_cpu(wc->ex.imm_data), length = race_message_length(id);
	struct race *race = receive->link->race;
	struct race_entry send;

	if (!(wc->wc_flags & IB_WC_WITH_IMM) || !race_find(race, (u64)~id << 32 | id, &send) ||
	    send.link != receive->link || send.side != RACE_SEND)
		return "brought a message that its peer did not send";
	if (wc->byte_len != length)
		return "has the wrong length";
	if (memcmp(receive->bytes, send.bytes, length) ||
	    memchr_inv(receive->bytes + length, 0, RACE_MAX_BYTES - length))
		return "has the wrong bytes";
	if (atomic_inc_return(&send.request->deliveries) > 1)
		return "brought a message for the second time";

	send.request->delivered = receive->request->completed;
	race_count(race, RACE_DELIVERIES, 1);
	return NULL;
}

static const char *race_record_completion(const struct race_entry *entry, const struct ib_wc *wc,
					  const struct race_moment *moment)
{
	bool signalled = race_is_signalled(entry->side, entry->number);
	struct race_link *link = entry->link;
	struct race_queue *queue = &link->queues[entry->side];

	if (wc->qp != queue->qp)
		return "completed on the wrong QP";
	if (atomic_inc_return(&entry->request->completions) > 1)
		return "completed twice";
	entry->request->status = wc->status;
	entry->request->completed = *moment;
	atomic_add(signalled, &queue->completions);

	if (wc->status == IB_WC_WR_FLUSH_ERR && READ_ONCE(link->may_flush)) {
		WRITE_ONCE(queue->flushed, true);
		race_count(link->race, RACE_FLUSHES, 1);
		return NULL;
	}
	if (wc->status != IB_WC_SUCCESS)
		return "failed";
	if (!signalled)
		return "was not signalled, but completed";
	if (wc->opcode != (entry->side == RACE_SEND ? IB_WC_SEND : IB_WC_RECV))
		return "has the wrong opcode";
	return entry->side == RACE_RECV ? race_record_message(entry, wc) : NULL;
}

void race_record(struct race *race, const struct ib_wc *wc, const struct race_moment *moment)
{
	const char *wrong = "completed, but is of no round in progress";
	struct race_entry entry;

	if (race_find(race, wc->wr_id, &entry))
		wrong = race_record_completion(&entry, wc, moment);
	if (wrong)
		race_fail(race, "request %#llx %s (%s)", wc->wr_id, wrong,
			  ib_wc_status_msg(wc->status));
	race_count(race, RACE_COMPLETIONS, 1);
}

static bool race_is_before(const struct race_moment *one, const struct race_moment *other)
{
	if (one->poll_began == other->poll_began)
		return one->position < other->position;
	return (s32)(one->poll_ended - other->poll_began) < 0;
}

static const struct race_moment *race_first_flush(const struct race_queue *queue)
{
	const struct race_moment *first = NULL;
	u32 cpu, number;

	for (cpu = 0; cpu < RACE_CPUS; cpu++) {
		for (number = 0; number < RACE_QUOTA; number++) {
			const struct race_request *request = &queue->requests[cpu][number];

			if (request->status == IB_WC_WR_FLUSH_ERR &&
			    (!first || race_is_before(&request->completed, first)))
				first = &request->completed;
		}
	}
	return first;
}

/* What the audit knows while it goes through one CPU's requests to one queue, in their order */
struct race_history {
	const struct race_moment *first_flush;
	const struct race_request *last_completed;
	const struct race_request *last_delivered;
	bool completion_missing;
	bool delivery_missing;
	bool must_deliver;
};

static const char *race_audit_completion(struct race_history *history,
					 const struct race_request *request, bool signalled)
{
	const struct race_request *last = history->last_completed;

	if (!atomic_read(&request->completions)) {
		history->completion_missing |= signalled;
		return NULL;
	}

	history->last_completed = request;
	if (history->completion_missing)
		return "completed, but an earlier one never did";
	if (last && race_is_before(&request->completed, &last->completed))
		return "completed before an earlier one";
	if (request->status != IB_WC_SUCCESS || !history->first_flush)
		return NULL;
	if ((last && last->status != IB_WC_SUCCESS) ||
	    race_is_before(history->first_flush, &request->completed))
		return "succeeded after a flush";
	return NULL;
}

static const char *race_audit_delivery(struct race_history *history,
				       const struct race_request *send)
{
	const struct race_request *last = history->last_delivered;

	if (!atomic_read(&send->deliveries)) {
		history->delivery_missing = true;
		if (history->must_deliver && atomic_read(&send->completions) &&
		    send->status == IB_WC_SUCCESS)
			return "succeeded, but never arrived";
		return NULL;
	}

	history->last_delivered = send;
	if (history->delivery_missing)
		return "arrived, but an earlier one never did";
	if (last && race_is_before(&send->delivered, &last->delivered))
		return "arrived before an earlier one";
	return NULL;
}

static void race_audit_poster(struct race_link *link, enum race_side side, u32 cpu,
			      struct race_history history)
{
	const struct race_queue *queue = &link->queues[side];
	u32 number;

	for (number = 0; number < RACE_QUOTA; number++) {
		const struct race_request *request = &queue->requests[cpu][number];
		bool signalled = race_is_signalled(side, number);
		const char *wrong = race_audit_completion(&history, request, signalled);

		if (!wrong && side == RACE_SEND)
			wrong = race_audit_delivery(&history, request);
		if (number >= queue->posted[cpu] &&
		    (atomic_read(&request->completions) || atomic_read(&request->deliveries)))
			wrong = "was refused, but carried out";
		if (wrong)
			race_fail(link->race, "request %#llx %s",
				  race_wr_id(link, side, cpu, number), wrong);

		if (number < queue->posted[cpu] && side == RACE_SEND && signalled &&
		    !atomic_read(&request->completions))
			race_count(link->race, RACE_DISCARDS, 1);
	}
}

/* No worker may be using the link. @drained tells that its receives have all completed. */
void race_audit(struct race_link *link, bool drained)
{
	struct race *race = link->race;
	u32 side, cpu;

	for (side = 0; side < RACE_SIDES; side++) {
		const struct race_queue *queue = &link->queues[side];
		struct race_history history = {
			.first_flush = race_first_flush(queue),
			.must_deliver = drained && !race->options[RACE_CARD_FAILS],
		};
		u32 posted = 0;

		for (cpu = 0; cpu < RACE_CPUS; cpu++) {
			race_audit_poster(link, side, cpu, history);
			posted += queue->posted[cpu];
		}
		race_count(race, RACE_WRAPS, posted / RACE_DEPTH);
	}
}
