/* SPDX-License-Identifier: GPL-2.0-or-later */
/* InfiniBand packets, from the LRH to the VCRC. */
#ifndef HW_TAVOR_WIRE_PACKET_H
#define HW_TAVOR_WIRE_PACKET_H

#include "../core/field.h"

enum {
    LRH_SIZE = 8,
    LRH_VL = FLD(0x00, 31, 28),
    LRH_VERSION = FLD(0x00, 27, 24),
    LRH_SL = FLD(0x00, 23, 20),
    LRH_NEXT_HEADER = FLD(0x00, 17, 16),
    LRH_DLID = FLD(0x00, 15, 0),
    LRH_WORDS = FLD(0x04, 26, 16),
    LRH_SLID = FLD(0x04, 15, 0),

    NEXT_HEADER_BTH = 2,
    NEXT_HEADER_GRH = 3,

    GRH_SIZE = 40,
    GRH_VERSION = FLD(0x00, 31, 28),
    GRH_CLASS_AND_FLOW = FLD(0x00, 27, 0),
    GRH_LENGTH = FLD(0x04, 31, 16),
    GRH_NEXT_HEADER = FLD(0x04, 15, 8),
    GRH_HOP_LIMIT = FLD(0x04, 7, 0),
    GRH_SGID = 8,
    GRH_DGID = 24,

    GID_SIZE = 16,
    ICRC_SIZE = 4,
    VCRC_SIZE = 2,
    MAX_PAYLOAD = 2048,
    MAX_PACKET = MAX_PAYLOAD + 128,

    LID_MULTICAST = 0xc000,
    LID_PERMISSIVE = 0xffff,
    VL_MANAGEMENT = 15,
    QPN_MULTICAST = 0xffffff,
    PSN_MASK = 0xffffff,
    PKEY_FULL_MEMBER = 0x8000,
};

#define QKEY_GENERAL_SERVICES 0x80010000u

/* A BTH opcode is a transport plus an operation. */
enum {
    TRANSPORT_MASK = 0xe0,
    TRANSPORT_RC = 0x00,
    TRANSPORT_UC = 0x20,
    TRANSPORT_UD = 0x60,

    OP_SEND_FIRST = 0x00,
    OP_SEND_ONLY = 0x04,
    OP_SEND_ONLY_IMMEDIATE = 0x05,
    OP_WRITE_FIRST = 0x06,
    OP_READ_REQUEST = 0x0c,
    OP_READ_FIRST = 0x0d,
    OP_READ_MIDDLE = 0x0e,
    OP_READ_LAST = 0x0f,
    OP_READ_ONLY = 0x10,
    OP_ACK = 0x11,
    OP_ATOMIC_ACK = 0x12,
    OP_COMPARE_SWAP = 0x13,
    OP_FETCH_ADD = 0x14,
    /* Later cards have these. To this one they are invalid requests. */
    OP_SEND_LAST_INVALIDATE = 0x16,
    OP_SEND_ONLY_INVALIDATE = 0x17,
};

/* What an opcode means, and which headers come with it. */
enum {
    IS_FIRST = 1 << 0,
    IS_LAST = 1 << 1,
    IS_SEND = 1 << 2,
    IS_WRITE = 1 << 3,
    IS_READ = 1 << 4,
    IS_ATOMIC = 1 << 5,
    IS_RESPONSE = 1 << 6,
    HAS_DETH = 1 << 7,
    HAS_RETH = 1 << 8,
    HAS_ATOMIC_ETH = 1 << 9,
    HAS_AETH = 1 << 10,
    HAS_ATOMIC_ACK = 1 << 11,
    HAS_IMMEDIATE = 1 << 12,
    HAS_IETH = 1 << 13,
};

enum {
    AETH_KIND_MASK = 0xe0,
    AETH_VALUE_MASK = 0x1f,
    AETH_ACK = 0x00,
    AETH_NO_CREDITS = 0x1f,
    AETH_RNR = 0x20,
    AETH_SEQUENCE = 0x60,
    AETH_INVALID = 0x61,
    AETH_ACCESS = 0x62,
    AETH_OPERATION = 0x63,
};

typedef struct TavorPacket {
    uint8_t vl, sl;
    uint16_t dlid, slid;
    bool has_grh;
    uint8_t grh[GRH_SIZE];

    uint8_t opcode;
    unsigned traits;
    bool solicited, migrated, ack_request;
    uint16_t pkey;
    uint32_t qpn, psn;

    uint32_t qkey, source_qpn;
    uint64_t address;
    uint32_t rkey, total_length;
    uint64_t operand, compare, original;
    uint8_t syndrome;
    uint32_t msn, immediate;

    const uint8_t *payload;
    uint32_t length;
} TavorPacket;

/* How far a PSN lies after another, modulo 2^24. */
static inline uint32_t psn_distance(uint32_t from, uint32_t to)
{
    return (to - from) & PSN_MASK;
}

static inline uint32_t psn_add(uint32_t psn, uint32_t count)
{
    return (psn + count) & PSN_MASK;
}

static inline bool psn_before(uint32_t psn, uint32_t other)
{
    return psn_distance(other, psn) > PSN_MASK / 2;
}

static inline bool lid_is_multicast(uint16_t lid)
{
    return lid >= LID_MULTICAST && lid != LID_PERMISSIVE;
}

/* The result points into @wire. */
bool tavor_packet_parse(TavorPacket *packet, const uint8_t *wire, size_t size);
/* @wire has room for MAX_PACKET bytes; returns how many were used. */
size_t tavor_packet_build(const TavorPacket *packet, uint8_t *wire);

#endif
