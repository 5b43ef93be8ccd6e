/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packets to and from their wire form. */
#include "qemu/osdep.h"
#include "packet.h"

enum {
    BTH_SIZE = 12,
    BTH_OPCODE = FLD(0x00, 31, 24),
    BTH_SOLICITED = FLAG(0x00, 23),
    BTH_MIGRATED = FLAG(0x00, 22),
    BTH_PAD = FLD(0x00, 21, 20),
    BTH_VERSION = FLD(0x00, 19, 16),
    BTH_PKEY = FLD(0x00, 15, 0),
    BTH_QPN = FLD(0x04, 23, 0),
    BTH_ACK_REQUEST = FLAG(0x08, 31),
    BTH_PSN = FLD(0x08, 23, 0),

    DETH_SIZE = 8,
    RETH_SIZE = 16,
    ATOMIC_ETH_SIZE = 28,
    AETH_SIZE = 4,
    ATOMIC_ACK_SIZE = 8,
    IMMEDIATE_SIZE = 4,
    IETH_SIZE = 4,

    IS_ONLY = IS_FIRST | IS_LAST,
};

static const uint16_t operation_traits[32] = {
    [OP_SEND_FIRST] = IS_SEND | IS_FIRST,
    IS_SEND,
    IS_SEND | IS_LAST,
    IS_SEND | IS_LAST | HAS_IMMEDIATE,
    IS_SEND | IS_ONLY,
    IS_SEND | IS_ONLY | HAS_IMMEDIATE,
    [OP_WRITE_FIRST] = IS_WRITE | IS_FIRST | HAS_RETH,
    IS_WRITE,
    IS_WRITE | IS_LAST,
    IS_WRITE | IS_LAST | HAS_IMMEDIATE,
    IS_WRITE | IS_ONLY | HAS_RETH,
    IS_WRITE | IS_ONLY | HAS_RETH | HAS_IMMEDIATE,
    [OP_READ_REQUEST] = IS_READ | IS_ONLY | HAS_RETH,
    [OP_READ_FIRST] = IS_RESPONSE | IS_READ | IS_FIRST | HAS_AETH,
    [OP_READ_MIDDLE] = IS_RESPONSE | IS_READ,
    [OP_READ_LAST] = IS_RESPONSE | IS_READ | IS_LAST | HAS_AETH,
    [OP_READ_ONLY] = IS_RESPONSE | IS_READ | IS_ONLY | HAS_AETH,
    [OP_ACK] = IS_RESPONSE | HAS_AETH,
    [OP_ATOMIC_ACK] = IS_RESPONSE | IS_ATOMIC | HAS_AETH | HAS_ATOMIC_ACK,
    [OP_COMPARE_SWAP] = IS_ATOMIC | IS_ONLY | HAS_ATOMIC_ETH,
    [OP_FETCH_ADD] = IS_ATOMIC | IS_ONLY | HAS_ATOMIC_ETH,
    [OP_SEND_LAST_INVALIDATE] = HAS_IETH,
    [OP_SEND_ONLY_INVALIDATE] = HAS_IETH,
};

/* An opcode that does not exist has no traits. */
static unsigned opcode_traits(uint8_t opcode)
{
    unsigned operation = opcode & ~TRANSPORT_MASK;
    unsigned traits = operation_traits[operation];

    switch (opcode & TRANSPORT_MASK) {
    case TRANSPORT_RC:
        return traits;
    case TRANSPORT_UC:
        return operation < OP_READ_REQUEST ? traits : 0;
    case TRANSPORT_UD:
        return operation == OP_SEND_ONLY ||
               operation == OP_SEND_ONLY_IMMEDIATE ? traits | HAS_DETH : 0;
    default:
        return 0;
    }
}

static size_t extensions_size(unsigned traits)
{
    return (traits & HAS_DETH ? DETH_SIZE : 0) +
           (traits & HAS_RETH ? RETH_SIZE : 0) +
           (traits & HAS_ATOMIC_ETH ? ATOMIC_ETH_SIZE : 0) +
           (traits & HAS_AETH ? AETH_SIZE : 0) +
           (traits & HAS_ATOMIC_ACK ? ATOMIC_ACK_SIZE : 0) +
           (traits & HAS_IMMEDIATE ? IMMEDIATE_SIZE : 0) +
           (traits & HAS_IETH ? IETH_SIZE : 0);
}

static void parse_extensions(TavorPacket *packet, const uint8_t *at)
{
    if (packet->traits & HAS_DETH) {
        packet->qkey = ldl_be_p(at);
        packet->source_qpn = extract32(ldl_be_p(at + 4), 0, 24);
        at += DETH_SIZE;
    }
    if (packet->traits & (HAS_RETH | HAS_ATOMIC_ETH)) {
        packet->address = ldq_be_p(at);
        packet->rkey = ldl_be_p(at + 8);
    }
    if (packet->traits & HAS_RETH) {
        packet->total_length = ldl_be_p(at + 12);
        at += RETH_SIZE;
    }
    if (packet->traits & HAS_ATOMIC_ETH) {
        packet->operand = ldq_be_p(at + 12);
        packet->compare = ldq_be_p(at + 20);
    }
    if (packet->traits & HAS_AETH) {
        packet->syndrome = at[0];
        packet->msn = extract32(ldl_be_p(at), 0, 24);
        at += AETH_SIZE;
    }
    if (packet->traits & HAS_ATOMIC_ACK) {
        packet->original = ldq_be_p(at);
    }
    if (packet->traits & HAS_IMMEDIATE) {
        packet->immediate = ldl_be_p(at);
    }
}

bool tavor_packet_parse(TavorPacket *packet, const uint8_t *wire, size_t size)
{
    size_t headers = LRH_SIZE + BTH_SIZE, trailers = ICRC_SIZE + VCRC_SIZE;
    const uint8_t *bth;

    if (size < headers + trailers || tavor_get(wire, LRH_VERSION) ||
        tavor_get(wire, LRH_NEXT_HEADER) < NEXT_HEADER_BTH ||
        tavor_get(wire, LRH_WORDS) * 4 + VCRC_SIZE != size) {
        return false;
    }
    *packet = (TavorPacket) {
        .vl = tavor_get(wire, LRH_VL),
        .sl = tavor_get(wire, LRH_SL),
        .dlid = tavor_get(wire, LRH_DLID),
        .slid = tavor_get(wire, LRH_SLID),
        .has_grh = tavor_get(wire, LRH_NEXT_HEADER) == NEXT_HEADER_GRH,
    };
    if (packet->has_grh) {
        headers += GRH_SIZE;
        if (size < headers + trailers) {
            return false;
        }
        memcpy(packet->grh, wire + LRH_SIZE, GRH_SIZE);
    }

    bth = wire + headers - BTH_SIZE;
    packet->opcode = tavor_get(bth, BTH_OPCODE);
    packet->traits = opcode_traits(packet->opcode);
    packet->solicited = tavor_get(bth, BTH_SOLICITED);
    packet->migrated = tavor_get(bth, BTH_MIGRATED);
    packet->pkey = tavor_get(bth, BTH_PKEY);
    packet->qpn = tavor_get(bth, BTH_QPN);
    packet->ack_request = tavor_get(bth, BTH_ACK_REQUEST);
    packet->psn = tavor_get(bth, BTH_PSN);

    headers += extensions_size(packet->traits);
    trailers += tavor_get(bth, BTH_PAD);
    if (tavor_get(bth, BTH_VERSION) || size < headers + trailers ||
        size - headers - trailers > MAX_PAYLOAD) {
        return false;
    }
    parse_extensions(packet, bth + BTH_SIZE);
    packet->payload = wire + headers;
    packet->length = size - headers - trailers;
    return true;
}

static void build_extensions(const TavorPacket *packet, unsigned traits,
                             uint8_t *at)
{
    if (traits & HAS_DETH) {
        stl_be_p(at, packet->qkey);
        stl_be_p(at + 4, packet->source_qpn);
        at += DETH_SIZE;
    }
    if (traits & (HAS_RETH | HAS_ATOMIC_ETH)) {
        stq_be_p(at, packet->address);
        stl_be_p(at + 8, packet->rkey);
    }
    if (traits & HAS_RETH) {
        stl_be_p(at + 12, packet->total_length);
        at += RETH_SIZE;
    }
    if (traits & HAS_ATOMIC_ETH) {
        stq_be_p(at + 12, packet->operand);
        stq_be_p(at + 20, packet->compare);
    }
    if (traits & HAS_AETH) {
        stl_be_p(at, deposit32(packet->msn, 24, 8, packet->syndrome));
        at += AETH_SIZE;
    }
    if (traits & HAS_ATOMIC_ACK) {
        stq_be_p(at, packet->original);
    }
    if (traits & HAS_IMMEDIATE) {
        stl_be_p(at, packet->immediate);
    }
}

size_t tavor_packet_build(const TavorPacket *packet, uint8_t *wire)
{
    unsigned traits = opcode_traits(packet->opcode), pad = -packet->length & 3;
    uint8_t *bth = wire + LRH_SIZE + (packet->has_grh ? GRH_SIZE : 0);
    uint8_t *payload = bth + BTH_SIZE + extensions_size(traits);
    size_t size = payload - wire + packet->length + pad + ICRC_SIZE;

    assert(packet->length <= MAX_PAYLOAD);
    memset(wire, 0, payload - wire);
    tavor_set(wire, LRH_VL, packet->vl);
    tavor_set(wire, LRH_SL, packet->sl);
    tavor_set(wire, LRH_NEXT_HEADER,
              packet->has_grh ? NEXT_HEADER_GRH : NEXT_HEADER_BTH);
    tavor_set(wire, LRH_DLID, packet->dlid);
    tavor_set(wire, LRH_WORDS, size / 4);
    tavor_set(wire, LRH_SLID, packet->slid);
    if (packet->has_grh) {
        uint8_t *grh = memcpy(wire + LRH_SIZE, packet->grh, GRH_SIZE);

        tavor_set(grh, GRH_VERSION, 6);
        tavor_set(grh, GRH_LENGTH, size - LRH_SIZE - GRH_SIZE);
        tavor_set(grh, GRH_NEXT_HEADER, 0x1b);
    }

    tavor_set(bth, BTH_OPCODE, packet->opcode);
    tavor_set(bth, BTH_SOLICITED, packet->solicited);
    tavor_set(bth, BTH_MIGRATED, packet->migrated);
    tavor_set(bth, BTH_PAD, pad);
    tavor_set(bth, BTH_PKEY, packet->pkey);
    tavor_set(bth, BTH_QPN, packet->qpn);
    tavor_set(bth, BTH_ACK_REQUEST, packet->ack_request);
    tavor_set(bth, BTH_PSN, packet->psn);
    build_extensions(packet, traits, bth + BTH_SIZE);

    if (packet->length) {
        memcpy(payload, packet->payload, packet->length);
    }
    /* The CRCs are zeros: no driver sees them, and a socket damages nothing. */
    memset(payload + packet->length, 0, pad + ICRC_SIZE + VCRC_SIZE);
    return size + VCRC_SIZE;
}
