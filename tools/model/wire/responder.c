/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The responder of RC and UC QPs. execute_*() return an AETH syndrome. */
#include "qemu/osdep.h"
#include "../core/family.h"

enum {
    /* Room for the most reads in flight, with an ACK after each. */
    MAX_RESPONSES = 512,
    RDB_PSN = WORD(0),
    RDB_ORIGINAL = 8,
};

typedef struct Response {
    uint8_t opcode;             /* OP_ACK, OP_ATOMIC_ACK or OP_READ_FIRST */
    uint8_t syndrome;
    uint32_t psn, msn;
    bool counted;               /* against the responder's depth */
    bool begun;
    TavorAccess source;
    uint32_t length;
    uint64_t original;
} Response;

static uint32_t expected_psn(const TavorQP *qp)
{
    return qp_get(qp, QPC_RECEIVE_PSN);
}

static uint32_t responder_depth(const TavorQP *qp)
{
    return BIT(qp_get(qp, QPC_LOG_RESPONDER_DEPTH));
}

/* The AETH's credit codes stand for 0, 1, 2, 3, 4, 6, 8, 12, 16, 24... */
static uint8_t credit_code(const TavorQP *qp)
{
    uint32_t credits = qp_family(qp)->receives_posted(qp);
    int log = 31 - clz32(credits | 1);

    if (qp_get(qp, QPC_NO_CREDITS)) {
        return AETH_NO_CREDITS;
    }
    if (credits < 2) {
        return credits;
    }
    return MIN(2 * log + (credits >> (log - 1) & 1), AETH_NO_CREDITS - 1);
}

static void send_response(TavorQP *qp, const Response *response,
                          TavorPacket *packet)
{
    packet->psn = response->psn;
    packet->msn = response->msn;
    packet->syndrome = response->syndrome ?: AETH_ACK | credit_code(qp);
    packet->original = response->original;
    tavor_path_send(qp, packet);
}

static void responder_respond(TavorQP *qp, Response response)
{
    GQueue *queue = &qp->responder.responses;
    Response *last = g_queue_peek_tail(queue);

    response.msn = qp_get(qp, QPC_MSN);
    if (!last && response.opcode != OP_READ_FIRST) {
        /* At most one small packet for each request, so ignore congestion. */
        send_response(qp, &response,
                      &(TavorPacket) { .opcode = response.opcode });
    } else if (last && last->opcode == OP_ACK && !last->syndrome &&
               response.opcode == OP_ACK) {
        *last = response;
    } else if (queue->length < MAX_RESPONSES) {
        qp->responder.reads += response.counted;
        g_queue_push_tail(queue, g_memdup2(&response, sizeof(response)));
        tavor_qp_wake(qp);
    }
}

static void responder_ack(TavorQP *qp, uint32_t psn, uint8_t syndrome)
{
    responder_respond(qp, (Response) { OP_ACK, syndrome, .psn = psn });
}

static void response_free(TavorQP *qp, Response *response)
{
    qp->responder.reads -= response->counted;
    g_free(response);
}

void tavor_responder_discard(TavorQP *qp)
{
    g_queue_clear_full(&qp->responder.responses, g_free);
    qp->responder.reads = 0;
}

/* A fault in the receive WQE has put the QP in ERROR already, with no event. */
static void responder_refuse(TavorQP *qp, uint32_t psn, uint8_t syndrome)
{
    responder_ack(qp, psn, syndrome);
    tavor_qp_fail(qp, syndrome == AETH_ACCESS ? EVENT_ACCESS_VIOLATION
                                              : EVENT_INVALID_REQUEST);
}

/* Returns whether the response is complete. */
static bool send_read_packet(TavorQP *qp, Response *read)
{
    uint8_t payload[MAX_PAYLOAD];
    bool last = read->length <= qp_mtu(qp);
    TavorPacket packet = {
        .opcode = read->begun ? (last ? OP_READ_LAST : OP_READ_MIDDLE)
                              : (last ? OP_READ_ONLY : OP_READ_FIRST),
        .payload = payload,
        .length = MIN(read->length, qp_mtu(qp)),
    };

    if (packet.length && !tavor_region_copy(qp->object.card, &read->source,
                                            payload, packet.length, false)) {
        uint32_t psn = read->psn;

        tavor_responder_discard(qp);
        responder_refuse(qp, psn, AETH_ACCESS);
        return false;
    }
    send_response(qp, read, &packet);
    read->begun = true;
    read->psn = psn_add(read->psn, 1);
    read->source.address += packet.length;
    read->length -= packet.length;
    return last;
}

bool tavor_responder_step(TavorQP *qp)
{
    Response *response = g_queue_peek_head(&qp->responder.responses);

    if (!response) {
        return false;
    }
    if (response->opcode != OP_READ_FIRST) {
        send_response(qp, response,
                      &(TavorPacket) { .opcode = response->opcode });
    } else if (!send_read_packet(qp, response)) {
        return true;
    }
    response_free(qp, g_queue_pop_head(&qp->responder.responses));
    return true;
}

static TavorAccess remote_access(const TavorQP *qp, const TavorPacket *packet,
                                 TavorRight right)
{
    return (TavorAccess) {
        .key = packet->rkey,
        .pd = qp_get(qp, QPC_PD),
        .right = right,
        .address = packet->address,
    };
}

static uint8_t rnr_nak_syndrome(const TavorQP *qp)
{
    return AETH_RNR | qp_get(qp, QPC_MIN_RNR_TIMER);
}

static void count_message(TavorQP *qp)
{
    tavor_set(qp->context, QPC_MSN, qp_get(qp, QPC_MSN) + 1);
}

static uint8_t responder_store(TavorQP *qp, uint32_t offset, const void *buf,
                               size_t size)
{
    if (tavor_receive_store(qp, offset, buf, size)) {
        return AETH_ACK;
    }
    return qp->receive.syndrome == SYNDROME_LOCAL_LENGTH ? AETH_INVALID
                                                         : AETH_OPERATION;
}

static uint8_t execute_send(TavorQP *qp, const TavorPacket *packet)
{
    if (!tavor_receive_take(qp)) {
        return rnr_nak_syndrome(qp);
    }
    return responder_store(qp, qp->responder.received, packet->payload,
                           packet->length);
}

static uint8_t execute_write(TavorQP *qp, const TavorPacket *packet)
{
    TavorResponder *r = &qp->responder;
    uint64_t end = (uint64_t)r->received + packet->length;
    TavorAccess access;

    if (packet->traits & IS_FIRST) {
        r->target = remote_access(qp, packet, RIGHT_REMOTE_WRITE);
        r->total_length = packet->total_length;
    }
    if (!qp_get(qp, QPC_REMOTE_WRITE) ||
        (packet->traits & IS_LAST ? end != r->total_length
                                  : end >= r->total_length)) {
        return AETH_INVALID;
    }
    if (packet->traits & IS_FIRST && r->total_length &&
        !tavor_region_allows(qp->object.card, &r->target, r->total_length)) {
        return AETH_ACCESS;
    }
    if (packet->traits & HAS_IMMEDIATE && !tavor_receive_take(qp)) {
        return rnr_nak_syndrome(qp);
    }
    access = r->target;
    access.address += r->received;
    if (packet->length &&
        !tavor_region_copy(qp->object.card, &access, (void *)packet->payload,
                           packet->length, true)) {
        return AETH_ACCESS;
    }
    return packet->traits & HAS_IMMEDIATE ? responder_store(qp, 0, NULL, 0)
                                          : AETH_ACK;
}

/* One packet of a send or a write. */
static uint8_t execute_message(TavorQP *qp, const TavorPacket *packet)
{
    TavorResponder *r = &qp->responder;
    bool last = packet->traits & IS_LAST;
    uint8_t syndrome;

    if (last ? packet->length > qp_mtu(qp) : packet->length != qp_mtu(qp)) {
        return AETH_INVALID;
    }
    if (packet->traits & IS_FIRST) {
        r->received = 0;
    }
    syndrome = packet->traits & IS_SEND ? execute_send(qp, packet)
                                        : execute_write(qp, packet);
    if (syndrome) {
        return syndrome;
    }
    r->received += packet->length;
    r->message = last ? 0 : packet->traits & (IS_SEND | IS_WRITE);
    if (last) {
        count_message(qp);
    }
    if (packet->ack_request && qp_service(qp) == SERVICE_RC) {
        responder_ack(qp, packet->psn, AETH_ACK);
    }
    if (last && packet->traits & (IS_SEND | HAS_IMMEDIATE)) {
        tavor_receive_complete(qp, packet, r->received);
    }
    return AETH_ACK;
}

static uint8_t execute_read(TavorQP *qp, const TavorPacket *packet, bool is_new)
{
    TavorAccess source = remote_access(qp, packet, RIGHT_REMOTE_READ);

    if (!qp_get(qp, QPC_REMOTE_READ) || packet->total_length > 2 * GiB) {
        return AETH_INVALID;
    }
    if (packet->total_length &&
        !tavor_region_allows(qp->object.card, &source, packet->total_length)) {
        return AETH_ACCESS;
    }
    if (is_new) {
        count_message(qp);
    }
    responder_respond(qp, (Response) {
        .opcode = OP_READ_FIRST, .psn = packet->psn, .counted = is_new,
        .source = source, .length = packet->total_length,
    });
    return AETH_ACK;
}

/* The RDB keeps the results of recent atomics, for requests that come again. */
static uint64_t rdb_offset(const TavorQP *qp, unsigned index)
{
    return qp->responder.rdb.start + index % responder_depth(qp) * RDB_SIZE;
}

static void rdb_save_atomic(TavorQP *qp, uint32_t psn, uint64_t original)
{
    uint8_t entry[RDB_SIZE] = { 0 };

    tavor_set(entry, RDB_PSN, psn);
    stq_be_p(entry + RDB_ORIGINAL, original);
    tavor_context_write(qp->object.card,
                        rdb_offset(qp, qp->responder.atomics_saved++), entry,
                        RDB_SIZE);
}

static uint8_t execute_atomic(TavorQP *qp, const TavorPacket *packet)
{
    Tavor *t = qp->object.card;
    TavorAccess target = remote_access(qp, packet, RIGHT_ATOMIC);
    bool swap = !!tavor_get(t->hca, HCA_BIG_ENDIAN_HOST) != HOST_BIG_ENDIAN;
    bool adds = packet->opcode == OP_FETCH_ADD;
    uint64_t word, original;

    if (!qp_get(qp, QPC_REMOTE_ATOMIC) || packet->address % sizeof(word)) {
        return AETH_INVALID;
    }
    if (!tavor_region_copy(t, &target, &word, sizeof(word), false)) {
        return AETH_ACCESS;
    }
    original = swap ? bswap64(word) : word;
    if (adds || original == packet->compare) {
        word = packet->operand + (adds ? original : 0);
        word = swap ? bswap64(word) : word;
        if (!tavor_region_copy(t, &target, &word, sizeof(word), true)) {
            return AETH_ACCESS;
        }
    }
    rdb_save_atomic(qp, packet->psn, original);
    count_message(qp);
    responder_respond(qp, (Response) {
        .opcode = OP_ATOMIC_ACK, .psn = packet->psn, .counted = true,
        .original = original,
    });
    return AETH_ACK;
}

static uint8_t execute_request(TavorQP *qp, const TavorPacket *packet)
{
    unsigned kind = packet->traits & (IS_SEND | IS_WRITE);
    uint32_t psns = 1;
    uint8_t syndrome;

    if (!packet->traits || packet->traits & HAS_IETH ||
        qp->responder.message != (packet->traits & IS_FIRST ? 0 : kind) ||
        (!kind &&
         (packet->length || qp->responder.reads >= responder_depth(qp)))) {
        return AETH_INVALID;
    }
    if (kind) {
        syndrome = execute_message(qp, packet);
    } else if (packet->traits & IS_READ) {
        syndrome = execute_read(qp, packet, true);
        psns = qp_packets(qp, packet->total_length);
    } else {
        syndrome = execute_atomic(qp, packet);
    }
    if (!syndrome) {
        tavor_set(qp->context, QPC_RECEIVE_PSN, packet->psn + psns);
    }
    return syndrome;
}

/* The requester has gone back to @psn, and will ask for all after it again. */
static void cancel_responses_from(TavorQP *qp, uint32_t psn)
{
    GQueue *queue = &qp->responder.responses;
    const Response *last;

    while ((last = g_queue_peek_tail(queue)) &&
           !psn_before(last->psn + qp_packets(qp, last->length) - 1, psn)) {
        response_free(qp, g_queue_pop_tail(queue));
    }
}

static void repeat_atomic(TavorQP *qp, uint32_t psn)
{
    unsigned saved = qp->responder.atomics_saved;

    for (unsigned age = 1; age <= MIN(saved, responder_depth(qp)); age++) {
        uint8_t entry[RDB_SIZE];

        tavor_context_read(qp->object.card, rdb_offset(qp, saved - age), entry,
                           RDB_SIZE);
        if (tavor_get(entry, RDB_PSN) == psn) {
            responder_respond(qp, (Response) {
                .opcode = OP_ATOMIC_ACK, .psn = psn,
                .original = ldq_be_p(entry + RDB_ORIGINAL),
            });
            return;
        }
    }
}

static void receive_duplicate(TavorQP *qp, const TavorPacket *packet)
{
    cancel_responses_from(qp, packet->psn);
    if (packet->traits & IS_READ) {
        uint8_t syndrome = execute_read(qp, packet, false);

        if (syndrome) {
            responder_refuse(qp, packet->psn, syndrome);
        }
    } else if (packet->traits & IS_ATOMIC) {
        repeat_atomic(qp, packet->psn);
    } else if (packet->ack_request) {
        responder_ack(qp, packet->psn, AETH_ACK);
    }
}

static void receive_reliable(TavorQP *qp, const TavorPacket *packet)
{
    TavorResponder *r = &qp->responder;
    uint8_t syndrome;

    if (psn_before(packet->psn, expected_psn(qp))) {
        receive_duplicate(qp, packet);
        return;
    }
    if (packet->psn != expected_psn(qp)) {
        if (!r->nak_sent) {
            r->nak_sent = true;
            qp->object.card->stats.sequence_naks++;
            responder_ack(qp, expected_psn(qp), AETH_SEQUENCE);
        }
        return;
    }
    syndrome = execute_request(qp, packet);
    r->nak_sent = syndrome;
    if ((syndrome & AETH_KIND_MASK) == AETH_RNR) {
        qp->object.card->stats.rnr_naks++;
        responder_ack(qp, packet->psn, syndrome);
    } else if (syndrome) {
        responder_refuse(qp, packet->psn, syndrome);
    }
}

/* A message that is given up leaves its receive WQE to the next one. */
static void receive_unreliable(TavorQP *qp, const TavorPacket *packet)
{
    if (packet->traits & IS_FIRST || packet->psn != expected_psn(qp)) {
        qp->responder.message = 0;
    }
    if (execute_request(qp, packet)) {
        qp->responder.message = 0;
        tavor_route_drop(qp_port(qp), "UC message given up");
    }
}

void tavor_responder_receive(TavorQP *qp, const TavorPacket *packet)
{
    if (qp_state(qp) == QP_RTR && !qp->responder.established) {
        qp->responder.established = true;
        tavor_event_raise(qp->object.card, EVENT_ESTABLISHED,
                          qp->object.number);
    }
    if (qp_service(qp) == SERVICE_RC) {
        receive_reliable(qp, packet);
    } else {
        receive_unreliable(qp, packet);
    }
}
