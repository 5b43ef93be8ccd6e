/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The requester: turns send WQEs into packets, and responses into progress. */
#include "qemu/osdep.h"
#include "../core/family.h"

enum {
    /* Unacknowledged packets; a retry sends no more than this again. */
    WINDOW = 128,
    LOG_MAX_ACK_INTERVAL = 5,
    LOG_MAX_FETCHED = 10,
    UNLIMITED_RNR_RETRIES = 7,
    /* The peer is another QEMU process, which may have to wait for a CPU. */
    MIN_ACK_TIMEOUT_NS = 16 * SCALE_MS,
};

static const uint32_t rnr_wait_us[32] = {
    655360, 10, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640, 960, 1280,
    1920, 2560, 3840, 5120, 7680, 10240, 15360, 20480, 30720, 40960, 61440,
    81920, 122880, 163840, 245760, 327680, 491520,
};

static TavorSend *oldest_send(const TavorQP *qp)
{
    return QTAILQ_FIRST(&qp->sq.fetched);
}

static uint32_t unacked_packets(const TavorRequester *r)
{
    return psn_distance(r->unacked_psn, r->unsent_psn);
}

static void reload_retries(TavorQP *qp)
{
    qp->requester.retries = qp_get(qp, QPC_RETRY_COUNT);
    qp->requester.rnr_retries = qp_path(qp, PATH_RNR_RETRY);
}

/* Starts afresh from the context. No WQE may be in progress. */
void tavor_requester_start(TavorQP *qp)
{
    uint32_t psn = qp_get(qp, QPC_SEND_PSN);

    qp->requester = (TavorRequester) {
        .psn = psn, .unacked_psn = psn, .unsent_psn = psn,
    };
    reload_retries(qp);
}

/* The architecture allows one to four times the nominal timeout. */
static void start_ack_timer(TavorQP *qp)
{
    unsigned timeout = qp_path(qp, PATH_ACK_TIMEOUT);

    qp->requester.ack_deadline = 0;
    if (timeout && unacked_packets(&qp->requester)) {
        qp->requester.ack_deadline =
            tavor_now() + MAX(2 * tavor_ib_time(timeout), MIN_ACK_TIMEOUT_NS);
    }
}

static void requester_rewind(TavorQP *qp)
{
    TavorRequester *r = &qp->requester;

    r->current = oldest_send(qp);
    r->psn = r->unacked_psn;
    r->rewound = true;
    r->ack_deadline = 0;
    tavor_qp_wake(qp);
}

void tavor_requester_restart(TavorQP *qp)
{
    reload_retries(qp);
    requester_rewind(qp);
}

static void fail_oldest_send(TavorQP *qp, TavorSyndrome syndrome)
{
    oldest_send(qp)->syndrome = syndrome;
    tavor_qp_set_state(qp, qp_service(qp) == SERVICE_RC ? QP_ERROR
                                                        : QP_SQ_ERROR);
}

static void requester_retry(TavorQP *qp)
{
    if (qp->requester.retries) {
        qp->requester.retries--;
        requester_rewind(qp);
    } else if (qp_get(qp, QPC_MIGRATION) == MIGRATION_ARMED) {
        tavor_path_migrate(qp);
    } else {
        fail_oldest_send(qp, SYNDROME_RETRIES);
    }
}

/* Takes @count more packets of the oldest WQE as done. */
static void requester_advance(TavorQP *qp, uint32_t count)
{
    TavorRequester *r = &qp->requester;
    TavorSend *send = oldest_send(qp);
    bool overtakes = psn_distance(r->unacked_psn, r->psn) < count;

    r->unacked_psn = psn_add(r->unacked_psn, count);
    if (overtakes) {
        r->psn = r->unacked_psn;
    }
    r->rewound = false;
    reload_retries(qp);
    start_ack_timer(qp);
    if (r->unacked_psn == psn_add(send->psn, send->packets)) {
        if (r->current == send) {
            r->current = QTAILQ_NEXT(send, entry);
        }
        r->reads -= send_is_read_or_atomic(send);
        tavor_send_complete(qp);
    }
}

static uint8_t message_opcode(const TavorSend *send, bool first, bool last)
{
    unsigned opcode = send->link.opcode;
    bool is_write = opcode == SEND_WRITE || opcode == SEND_WRITE_IMMEDIATE;
    bool immediate = opcode == SEND_SEND_IMMEDIATE ||
                     opcode == SEND_WRITE_IMMEDIATE;

    if (last && send->invalidates) {
        return first ? OP_SEND_ONLY_INVALIDATE : OP_SEND_LAST_INVALIDATE;
    }
    /*
     * The opcodes of sends and of writes come in the same order: first, middle,
     * last, last with immediate, only, only with immediate.
     */
    return (is_write ? OP_WRITE_FIRST : OP_SEND_FIRST) +
           (last ? (first ? 4 : 2) + immediate : !first);
}

/* Returns the number of PSNs that the packet took, or 0 if the WQE failed. */
static uint32_t send_connected(TavorQP *qp, TavorSend *send, uint32_t index)
{
    unsigned log_interval = MIN(qp_get(qp, QPC_LOG_ACK_INTERVAL),
                                LOG_MAX_ACK_INTERVAL);
    uint64_t offset = (uint64_t)index * qp_mtu(qp);
    bool last = send_is_read_or_atomic(send) || index + 1 == send->packets;
    uint8_t payload[MAX_PAYLOAD];
    TavorPacket packet = {
        .psn = qp->requester.psn,
        .ack_request = qp_service(qp) == SERVICE_RC &&
                       (last || !((index + 1) % BIT(log_interval))),
        .total_length = send->data.length - offset,
        .payload = payload,
    };

    if (send->link.opcode != SEND_SEND &&
        send->link.opcode != SEND_SEND_IMMEDIATE) {
        packet.address = ldq_be_p(send->wqe + WQE_REMOTE_ADDRESS) + offset;
        packet.rkey = tavor_get(send->wqe, WQE_REMOTE_KEY);
    }
    if (send->link.opcode == SEND_READ) {
        packet.opcode = OP_READ_REQUEST;
    } else if (send_is_read_or_atomic(send)) {
        packet.opcode = send->link.opcode == SEND_FETCH_ADD ? OP_FETCH_ADD
                                                            : OP_COMPARE_SWAP;
        packet.operand = ldq_be_p(send->wqe + WQE_ATOMIC_OPERAND);
        packet.compare = ldq_be_p(send->wqe + WQE_ATOMIC_COMPARE);
    } else {
        packet.opcode = message_opcode(send, !index, last);
        packet.solicited = last && tavor_get(send->wqe, WQE_SOLICIT);
        packet.immediate = tavor_get(send->wqe, WQE_IMMEDIATE);
        packet.length = MIN(packet.total_length, qp_mtu(qp));
        if (!tavor_gather(qp, &send->data, offset, payload, packet.length)) {
            send->syndrome = SYNDROME_LOCAL_PROTECTION;
            return 0;
        }
    }
    tavor_path_send(qp, &packet);
    return last ? send->packets - index : 1;
}

static void requester_transmit(TavorQP *qp, TavorSend *send)
{
    TavorRequester *r = &qp->requester;
    uint32_t index = psn_distance(send->psn, r->psn), count = 1;

    if (qp_is_connected(qp)) {
        count = send_connected(qp, send, index);
    } else {
        send->syndrome = tavor_datagram_send(qp, send);
    }
    if (send->syndrome) {
        return;
    }
    if (r->psn == r->unsent_psn) {
        r->unsent_psn = psn_add(r->psn, count);
    } else {
        qp->object.card->stats.retransmissions++;
    }
    r->psn = psn_add(r->psn, count);
    if (index + count == send->packets) {
        r->current = QTAILQ_NEXT(send, entry);
    }
    if (qp_service(qp) != SERVICE_RC) {
        requester_advance(qp, count);
    } else if (!r->ack_deadline) {
        start_ack_timer(qp);
    }
}

static TavorSend *requester_fetch(TavorQP *qp)
{
    unsigned log_limit = MIN(qp_get(qp, QPC_LOG_IN_FLIGHT), LOG_MAX_FETCHED);
    TavorSend *send;

    if (qp_state(qp) != QP_RTS || qp->sq.fetched_count >= BIT(log_limit)) {
        return NULL;
    }
    send = qp_family(qp)->fetch_send(qp);
    if (send) {
        send->psn = qp->requester.unsent_psn;
        tavor_set(qp->context, QPC_SEND_PSN, send->psn + send->packets);
    }
    return send;
}

static bool send_may_start(TavorQP *qp, TavorSend *send)
{
    TavorRequester *r = &qp->requester;

    if (!send->started) {
        if ((send->link.fence && r->reads) ||
            (send_is_read_or_atomic(send) &&
             r->reads >= BIT(qp_get(qp, QPC_LOG_REQUESTER_DEPTH)))) {
            return false;
        }
        send->started = true;
        r->reads += send_is_read_or_atomic(send);
    }
    return true;
}

/* Completes the oldest WQE, which has failed or needs no packet. */
static void send_end_locally(TavorQP *qp, TavorSend *send)
{
    if (!send->syndrome && send->link.opcode == SEND_BIND &&
        !tavor_region_bind(qp->object.card, qp_get(qp, QPC_PD), send->wqe)) {
        send->syndrome = SYNDROME_BIND;
    }
    if (send->syndrome) {
        fail_oldest_send(qp, send->syndrome);
    } else {
        requester_advance(qp, 0);
    }
}

static bool requester_send_next(TavorQP *qp)
{
    TavorRequester *r = &qp->requester;
    TavorSend *send;

    if (psn_distance(r->unacked_psn, r->psn) >= WINDOW) {
        return false;
    }
    send = r->current = r->current ?: requester_fetch(qp);
    if (!send) {
        return false;
    }
    if (send->syndrome || !send->packets) {
        if (send != oldest_send(qp) || send->stalls) {
            return false;
        }
        send_end_locally(qp, send);
    } else if (send_may_start(qp, send)) {
        requester_transmit(qp, send);
    } else {
        return false;
    }
    return true;
}

bool tavor_requester_step(TavorQP *qp)
{
    TavorRequester *r = &qp->requester;

    if (!qp_is_sending(qp)) {
        return false;
    }
    if (qp_state(qp) == QP_DRAINING && !oldest_send(qp)) {
        tavor_qp_set_state(qp, QP_DRAINED);
        if (qp->wants_drained_event) {
            tavor_event_raise(qp->object.card, EVENT_SQ_DRAINED,
                              qp->object.number);
        }
        return false;
    }
    if (r->rnr_end && tavor_now() < r->rnr_end) {
        tavor_qp_wake_at(qp, r->rnr_end);
        return false;
    }
    r->rnr_end = 0;
    if (r->ack_deadline && tavor_now() >= r->ack_deadline) {
        qp->object.card->stats.ack_timeouts++;
        requester_retry(qp);
        return true;
    }
    if (requester_send_next(qp)) {
        return true;
    }
    if (r->ack_deadline) {
        tavor_qp_wake_at(qp, r->ack_deadline);
    }
    return false;
}

/* Returns false if it stopped early, as at a read that lacks its response. */
static bool acknowledge_before(TavorQP *qp, uint32_t psn)
{
    TavorRequester *r = &qp->requester;

    while (r->unacked_psn != psn && qp_is_sending(qp)) {
        const TavorSend *send = oldest_send(qp);
        uint32_t end = psn_add(send->psn, send->packets);

        if (send_is_read_or_atomic(send)) {
            /* Retry once for a lost response, not for each packet after it. */
            if (!r->rewound) {
                requester_retry(qp);
            }
            return false;
        }
        requester_advance(qp, MIN(psn_distance(r->unacked_psn, psn),
                                  psn_distance(r->unacked_psn, end)));
    }
    return qp_is_sending(qp);
}

static void receive_response_data(TavorQP *qp, const TavorPacket *packet)
{
    TavorSend *send = oldest_send(qp);
    uint64_t offset = (uint64_t)psn_distance(send->psn, packet->psn) *
                      qp_mtu(qp);
    const uint8_t *data = packet->payload;
    uint32_t length = packet->length;
    uint8_t original[8];

    if (packet->traits & IS_ATOMIC) {
        if (tavor_get(qp->object.card->hca, HCA_BIG_ENDIAN_HOST)) {
            stq_be_p(original, packet->original);
        } else {
            stq_le_p(original, packet->original);
        }
        data = original;
        length = sizeof(original);
    }
    if (!send_is_read_or_atomic(send) ||
        (send->link.opcode == SEND_READ) != !!(packet->traits & IS_READ) ||
        length != MIN(send->data.length - offset, qp_mtu(qp))) {
        fail_oldest_send(qp, SYNDROME_BAD_RESPONSE);
    } else if (!tavor_scatter(qp, &send->data, offset, data, length)) {
        fail_oldest_send(qp, SYNDROME_LOCAL_PROTECTION);
    } else {
        requester_advance(qp, 1);
    }
}

static void receive_rnr_nak(TavorQP *qp, unsigned timer)
{
    TavorRequester *r = &qp->requester;

    if (!r->rnr_retries) {
        fail_oldest_send(qp, SYNDROME_RNR_RETRIES);
        return;
    }
    if (r->rnr_retries != UNLIMITED_RNR_RETRIES) {
        r->rnr_retries--;
    }
    r->retries = qp_get(qp, QPC_RETRY_COUNT);
    r->rnr_end = tavor_now() + (int64_t)rnr_wait_us[timer] * SCALE_US;
    requester_rewind(qp);
}

static void receive_nak(TavorQP *qp, uint8_t syndrome)
{
    switch (syndrome) {
    case AETH_RNR ... AETH_RNR + AETH_VALUE_MASK:
        receive_rnr_nak(qp, syndrome & AETH_VALUE_MASK);
        break;
    case AETH_SEQUENCE:
        requester_retry(qp);
        break;
    case AETH_INVALID:
        fail_oldest_send(qp, SYNDROME_REMOTE_INVALID);
        break;
    case AETH_ACCESS:
        fail_oldest_send(qp, SYNDROME_REMOTE_ACCESS);
        break;
    case AETH_OPERATION:
        fail_oldest_send(qp, SYNDROME_REMOTE_OPERATION);
        break;
    default:
        fail_oldest_send(qp, SYNDROME_BAD_RESPONSE);
    }
}

void tavor_requester_receive(TavorQP *qp, const TavorPacket *packet)
{
    TavorRequester *r = &qp->requester;
    bool is_ack = (packet->syndrome & AETH_KIND_MASK) == AETH_ACK;

    if (!qp_is_sending(qp) ||
        psn_distance(r->unacked_psn, packet->psn) >= unacked_packets(r)) {
        return;
    }
    if (is_ack && packet->traits & HAS_AETH) {
        r->credits = packet->syndrome;
    }
    tavor_qp_wake(qp);
    if (packet->opcode == OP_ACK && is_ack) {
        acknowledge_before(qp, psn_add(packet->psn, 1));
    } else if (!acknowledge_before(qp, packet->psn)) {
        return;
    } else if (is_ack) {
        receive_response_data(qp, packet);
    } else {
        receive_nak(qp, packet->syndrome);
    }
}
