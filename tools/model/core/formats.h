/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Layouts that the card shares with its driver: all big-endian words. */
#ifndef HW_TAVOR_FORMATS_H
#define HW_TAVOR_FORMATS_H

#include "qemu/bitops.h"
#include "qemu/bswap.h"

/* Bits high..low of the word at a byte offset. */
typedef unsigned TavorField;
#define FLD(offset, high, low) ((offset) << 10 | (high) << 5 | (low))
#define FLAG(offset, bit) FLD(offset, bit, bit)
#define WORD(offset) FLD(offset, 31, 0)
/* A field of a structure that is embedded at a byte offset. */
#define WITHIN(offset, field) (((offset) << 10) + (field))

static inline uint32_t tavor_get(const uint8_t *buf, TavorField field)
{
    int high = field >> 5 & 31, low = field & 31;

    return extract32(ldl_be_p(buf + (field >> 10)), low, high - low + 1);
}

static inline void tavor_set(uint8_t *buf, TavorField field, uint32_t value)
{
    int high = field >> 5 & 31, low = field & 31;
    uint8_t *word = buf + (field >> 10);

    stl_be_p(word, deposit32(ldl_be_p(word), low, high - low + 1, value));
}

static inline void tavor_copy(uint8_t *to, const uint8_t *from, TavorField f)
{
    tavor_set(to, f, tavor_get(from, f));
}

/* Counters stop at all ones. */
static inline void tavor_count(uint8_t *buf, TavorField field, uint32_t amount)
{
    uint64_t sum = (uint64_t)tavor_get(buf, field) + amount;

    tavor_set(buf, field, sum);
    if (tavor_get(buf, field) != sum) {
        tavor_set(buf, field, UINT32_MAX);
    }
}

enum {
    HCR_SIZE = 0x1c,
    HCR_INPUT = 0x00,
    HCR_MODIFIER = WORD(0x08),
    HCR_OUTPUT = 0x0c,
    HCR_TOKEN = FLD(0x14, 31, 16),
    HCR_STATUS = FLD(0x18, 31, 24),
    HCR_GO = FLAG(0x18, 23),
    HCR_EVENT = FLAG(0x18, 22),
    HCR_OP_MODIFIER = FLD(0x18, 15, 12),
    HCR_OPCODE = FLD(0x18, 11, 0),
};

typedef enum TavorStatus {
    STATUS_OK = 0x00,
    STATUS_INTERNAL = 0x01,
    STATUS_BAD_OPCODE = 0x02,
    STATUS_BAD_PARAMETER = 0x03,
    STATUS_BAD_FIRMWARE_STATE = 0x04,
    STATUS_RESERVED = 0x05,
    STATUS_BUSY = 0x06,
    STATUS_DDR_FAILURE = 0x07,
    STATUS_BEYOND_LIMITS = 0x08,
    STATUS_BAD_OWNER = 0x09,
    STATUS_BAD_INDEX = 0x0a,
    STATUS_BAD_QP_STATE = 0x10,
    STATUS_BAD_SEGMENT = 0x20,
    STATUS_WINDOWS_BOUND = 0x21,
    STATUS_MAD_DROPPED = 0x30,
    STATUS_CQ_TOO_SMALL = 0x40,
} TavorStatus;

enum {
    HCA_SIZE = 0x200,
    HCA_CLOCK_PERIOD = FLD(0x0c, 31, 24),
    HCA_PROTECTED_AV = FLAG(0x14, 2),
    HCA_BIG_ENDIAN_HOST = FLAG(0x14, 1),
    HCA_CHECK_AV_PORT = FLAG(0x14, 0),
    HCA_QP_BASE = 0x30,
    HCA_LOG_QPS = FLD(0x34, 4, 0),
    HCA_SRQ_BASE = 0x48,
    HCA_LOG_SRQS = FLD(0x4c, 4, 0),
    HCA_CQ_BASE = 0x50,
    HCA_LOG_CQS = FLD(0x54, 4, 0),
    HCA_EXTENDED_QP_BASE = 0x60,
    HCA_EQ_BASE = 0x80,
    HCA_LOG_EQS = FLD(0x84, 3, 0),
    HCA_RDB_BASE_HIGH = WORD(0x90),
    HCA_AV_KEY = WORD(0xb0),
    HCA_AV_TRANSLATE = FLAG(0xb4, 29),
    HCA_AV_PD = FLD(0xb4, 23, 0),
    HCA_MGM_BASE = 0xc0,
    HCA_LOG_MGM_SIZE = FLD(0xd0, 15, 0),
    HCA_MGM_HASH_SIZE = FLD(0xd4, 16, 0),
    HCA_LOG_MGMS = FLD(0xd8, 4, 0),
    HCA_MPT_BASE = 0xf0,
    HCA_LOG_SEGMENT = FLD(0xf8, 18, 16),
    HCA_LOG_MPTS = FLD(0xf8, 5, 0),
    HCA_MTT_BASE = 0x100,
    HCA_UAR_BASE = 0x120,
    HCA_LOG_UAR_PAGE = FLD(0x128, 7, 0),
    HCA_SCRATCH_BASE = 0x130,
};

/* What EQ and CQ contexts have in common. */
enum {
    RING_CONTEXT_SIZE = 0x40,
    RING_STATUS = FLD(0x00, 31, 28),
    RING_TRANSLATE = FLAG(0x00, 18),
    RING_IGNORE_OVERRUN = FLAG(0x00, 17),
    RING_START = 0x04,
    RING_LOG_SIZE = FLD(0x0c, 28, 24),
    RING_UAR = FLD(0x0c, 23, 0),
    RING_KEY = WORD(0x1c),
    RING_CONSUMER = WORD(0x28),
    RING_PRODUCER = WORD(0x2c),

    RING_OVERFLOWED = 9,
    RING_WRITE_FAILED = 10,

    ENTRY_SIZE = 32,
    ENTRY_OWNED_BY_CARD = 0x80,
};

enum {
    EQC_OWNER = FLD(0x00, 27, 24),
    EQC_STATE = FLD(0x00, 9, 8),
    EQC_PD = FLD(0x10, 23, 0),
    EQC_INTERRUPT = FLD(0x14, 7, 0),
    EQC_LOST = WORD(0x18),

    EQE_TYPE = FLD(0x00, 23, 16),
    EQE_SUBTYPE = FLD(0x00, 7, 0),
    EQE_OBJECT = FLD(0x04, 23, 0),
    EQE_TOKEN = FLD(0x04, 15, 0),
    EQE_PORT = FLD(0x0c, 29, 28),
    EQE_SYNDROME = FLD(0x0c, 7, 0),
    EQE_OUTPUT = 0x10,
};

typedef enum TavorEvent {
    EVENT_COMPLETION = 0x00,
    EVENT_PATH_MIGRATED = 0x01,
    EVENT_ESTABLISHED = 0x02,
    EVENT_SQ_DRAINED = 0x03,
    EVENT_CQ_ERROR = 0x04,
    EVENT_QP_FATAL = 0x05,
    EVENT_EE_FATAL = 0x06,
    EVENT_MIGRATION_FAILED = 0x07,
    EVENT_CATASTROPHIC = 0x08,
    EVENT_PORT_CHANGE = 0x09,
    EVENT_COMMAND = 0x0a,
    EVENT_ECC = 0x0e,
    EVENT_EQ_OVERFLOW = 0x0f,
    EVENT_INVALID_REQUEST = 0x10,
    EVENT_ACCESS_VIOLATION = 0x11,
    EVENT_SRQ_FATAL = 0x12,
    EVENT_LAST_WQE = 0x13,
    EVENT_SRQ_LIMIT = 0x14,
    EVENT_TYPES = 64,
} TavorEvent;

enum {
    CQC_STATE = FLD(0x00, 11, 8),
    CQC_ERROR_EQ = FLD(0x10, 7, 0),
    CQC_COMPLETION_EQ = FLD(0x14, 7, 0),
    CQC_PD = FLD(0x18, 23, 0),
    CQC_LAST_NOTIFIED = WORD(0x20),
    CQC_LAST_SOLICITED = WORD(0x24),
    CQC_NUMBER = FLD(0x30, 23, 0),

    CQE_QPN = FLD(0x00, 23, 0),
    CQE_SOURCE_QPN = FLD(0x08, 23, 0),
    CQE_SL = FLD(0x0c, 31, 28),
    CQE_GRH = FLAG(0x0c, 23),
    CQE_PATH_BITS = FLD(0x0c, 22, 16),
    CQE_SLID = FLD(0x0c, 15, 0),
    CQE_IMMEDIATE = WORD(0x10),
    CQE_PKEY_INDEX = FLD(0x10, 31, 16),
    CQE_CREDITS = FLD(0x10, 4, 0),
    CQE_SYNDROME = FLD(0x10, 31, 24),
    CQE_DOORBELLS = FLD(0x10, 15, 0),
    CQE_BYTES = WORD(0x14),
    CQE_WQE = WORD(0x18),
    CQE_OPCODE = FLD(0x1c, 31, 24),
    CQE_IS_SEND = FLAG(0x1c, 23),

    CQE_OPCODE_SEND_ERROR = 0xff,
    CQE_OPCODE_RECEIVE_ERROR = 0xfe,
};

typedef enum TavorSyndrome {
    SYNDROME_NONE = 0x00,
    SYNDROME_LOCAL_LENGTH = 0x01,
    SYNDROME_LOCAL_OPERATION = 0x02,
    SYNDROME_LOCAL_PROTECTION = 0x04,
    SYNDROME_FLUSHED = 0x05,
    SYNDROME_BIND = 0x06,
    SYNDROME_BAD_RESPONSE = 0x10,
    SYNDROME_REMOTE_INVALID = 0x12,
    SYNDROME_REMOTE_ACCESS = 0x13,
    SYNDROME_REMOTE_OPERATION = 0x14,
    SYNDROME_RETRIES = 0x15,
    SYNDROME_RNR_RETRIES = 0x16,
} TavorSyndrome;

enum {
    SRQC_SIZE = 0x20,
    SRQC_WQE_BASE = WORD(0x00),
    SRQC_NEXT_WQE = FLD(0x04, 31, 6),
    SRQC_WQE_UNITS = FLD(0x04, 5, 0),
    SRQC_STATE = FLD(0x08, 31, 28),
    SRQC_PD = FLD(0x08, 23, 0),
    SRQC_KEY = WORD(0x0c),
    SRQC_UAR = FLD(0x10, 23, 0),
    SRQC_LIMIT = FLD(0x14, 31, 16),
    SRQC_COUNT = FLD(0x14, 15, 0),
};

enum {
    MPT_SIZE = 0x40,
    MPT_STATUS = FLD(0x00, 31, 28),
    MPT_MEMORY_CYCLES = FLAG(0x00, 17),
    MPT_RIGHTS = FLD(0x00, 15, 10),
    MPT_PHYSICAL = FLAG(0x00, 9),
    MPT_IS_REGION = FLAG(0x00, 8),
    MPT_LOG_PAGE = FLD(0x04, 4, 0),
    MPT_KEY = WORD(0x08),
    MPT_PD = FLD(0x0c, 23, 0),
    MPT_START = 0x10,
    MPT_LENGTH = 0x18,
    MPT_REGION_KEY = WORD(0x20),
    MPT_WINDOWS = WORD(0x24),
    MPT_WINDOW_LIMIT = WORD(0x28),
    MPT_MTT = 0x2c,

    MPT_INVALID = 15,
    MTT_SIZE = 8,
    MTT_PRESENT = 1,
    RDB_SIZE = 32,
};

/* The bits of MPT_RIGHTS. */
typedef enum TavorRight {
    RIGHT_LOCAL_READ = 1,
    RIGHT_LOCAL_WRITE = 2,
    RIGHT_REMOTE_READ = 4,
    RIGHT_REMOTE_WRITE = 8,
    RIGHT_ATOMIC = 16,
    RIGHT_BIND = 32,
} TavorRight;

enum {
    QPC_SIZE = 0x100,
    QPC_STATE = FLD(0x00, 31, 28),
    QPC_SERVICE = FLD(0x00, 18, 16),
    QPC_MIGRATION = FLD(0x00, 12, 11),
    QPC_WQE_EVENTS = FLAG(0x00, 8),
    QPC_SCHEDULE_QUEUE = FLD(0x04, 3, 0),
    QPC_MTU = FLD(0x08, 31, 29),
    QPC_LOG_MESSAGE = FLD(0x08, 28, 24),
    QPC_UAR = FLD(0x0c, 23, 0),
    QPC_NUMBER = FLD(0x10, 23, 0),
    QPC_REMOTE_QPN = FLD(0x14, 23, 0),
    QPC_PRIMARY = 0x20,
    QPC_ALTERNATE = 0x40,
    QPC_PD = FLD(0x64, 23, 0),
    QPC_WQE_BASE = WORD(0x68),
    QPC_WQE_KEY = WORD(0x6c),
    QPC_LOG_ACK_INTERVAL = FLD(0x70, 31, 28),
    QPC_LOG_IN_FLIGHT = FLD(0x70, 27, 24),
    QPC_LOG_REQUESTER_DEPTH = FLD(0x70, 23, 21),
    QPC_RETRY_COUNT = FLD(0x70, 18, 16),
    QPC_SEND_READ = FLAG(0x70, 15),
    QPC_SEND_WRITE = FLAG(0x70, 14),
    QPC_SEND_ATOMIC = FLAG(0x70, 13),
    QPC_RNR_RETRIES_LEFT = FLD(0x70, 10, 8),
    QPC_RETRIES_LEFT = FLD(0x70, 7, 5),
    QPC_IGNORE_CREDITS = FLAG(0x70, 4),
    QPC_SIGNAL_SENDS = FLAG(0x70, 3),
    QPC_SEND_PSN = FLD(0x78, 23, 0),
    QPC_SEND_CQN = FLD(0x7c, 23, 0),
    QPC_NEXT_SEND = 0x80,
    QPC_ACKED_PSN = FLD(0x88, 23, 0),
    QPC_SSN = FLD(0x8c, 23, 0),
    QPC_LOG_RESPONDER_DEPTH = FLD(0x90, 23, 21),
    QPC_REMOTE_READ = FLAG(0x90, 15),
    QPC_REMOTE_WRITE = FLAG(0x90, 14),
    QPC_REMOTE_ATOMIC = FLAG(0x90, 13),
    QPC_NO_CREDITS = FLAG(0x90, 4),
    QPC_SIGNAL_RECEIVES = FLAG(0x90, 3),
    QPC_MIN_RNR_TIMER = FLD(0x94, 28, 24),
    QPC_RECEIVE_PSN = FLD(0x94, 23, 0),
    QPC_RDB = FLD(0x98, 31, 5),
    QPC_RECEIVE_CQN = FLD(0x9c, 23, 0),
    QPC_NEXT_RECEIVE = 0xa0,
    QPC_QKEY = WORD(0xa8),
    QPC_HAS_SRQ = FLAG(0xac, 24),
    QPC_SRQN = FLD(0xac, 23, 0),
    QPC_MSN = FLD(0xb0, 23, 0),
};

typedef enum TavorQPState {
    QP_RESET,
    QP_INIT,
    QP_RTR,
    QP_RTS,
    QP_SQ_ERROR,
    QP_DRAINED,
    QP_ERROR,
    QP_DRAINING,
} TavorQPState;

typedef enum TavorService {
    SERVICE_RC = 0,
    SERVICE_UC = 1,
    SERVICE_UD = 3,
    SERVICE_MLX = 7,
} TavorService;

enum { MIGRATION_ARMED = 0, MIGRATION_REARM = 1, MIGRATION_MIGRATED = 3 };

/* A QP's address path; an address vector differs in the AV_ fields. */
enum {
    PATH_SIZE = 0x20,
    PATH_PORT = FLD(0x00, 25, 24),
    PATH_PKEY_INDEX = FLD(0x00, 6, 0),
    PATH_RNR_RETRY = FLD(0x04, 31, 29),
    PATH_GRH = FLAG(0x04, 23),
    PATH_SOURCE_BITS = FLD(0x04, 22, 16),
    PATH_DLID = FLD(0x04, 15, 0),
    PATH_ACK_TIMEOUT = FLD(0x08, 31, 27),
    PATH_GID_INDEX = FLD(0x08, 21, 16),
    PATH_RATE = FLD(0x08, 10, 8),
    PATH_HOP_LIMIT = FLD(0x08, 7, 0),
    PATH_SL = FLD(0x0c, 31, 28),
    PATH_CLASS_AND_FLOW = FLD(0x0c, 27, 0),
    PATH_DGID = 0x10,

    AV_PD = FLD(0x00, 23, 0),
    AV_LOG_MESSAGE = FLD(0x08, 13, 12),
    AV_DGID_LAST = WORD(0x1c),
};

enum {
    WQE_UNIT = 16,
    WQE_MAX_SIZE = 63 * WQE_UNIT,

    LINK_ADDRESS = FLD(0x00, 31, 6),
    LINK_OPCODE = FLD(0x00, 4, 0),
    LINK_OWN_DOORBELL = FLAG(0x04, 7),
    LINK_FENCE = FLAG(0x04, 6),
    LINK_UNITS = FLD(0x04, 5, 0),

    WQE_SIGNAL = FLAG(0x08, 3),
    WQE_EVENT = FLAG(0x08, 2),
    WQE_SOLICIT = FLAG(0x08, 1),
    WQE_IMMEDIATE = WORD(0x0c),

    WQE_MLX_VL15 = FLAG(0x08, 17),
    WQE_MLX_KEEP_SLID = FLAG(0x08, 16),
    WQE_MLX_RATE = FLD(0x08, 14, 12),
    WQE_MLX_SL = FLD(0x08, 11, 8),
    WQE_MLX_DLID = FLD(0x0c, 31, 16),

    WQE_UD_AV_KEY = WORD(0x14),
    WQE_UD_AV_ADDRESS = 0x18,
    WQE_UD_QPN = FLD(0x30, 23, 0),
    WQE_UD_QKEY = WORD(0x34),

    WQE_REMOTE_ADDRESS = 0x10,
    WQE_REMOTE_KEY = WORD(0x18),
    WQE_ATOMIC_OPERAND = 0x20,
    WQE_ATOMIC_COMPARE = 0x28,

    WQE_BIND_RIGHTS = FLD(0x10, 31, 29),
    WQE_BIND_NEW_KEY = WORD(0x18),
    WQE_BIND_REGION_KEY = WORD(0x1c),
    WQE_BIND_START = 0x20,
    WQE_BIND_LENGTH = 0x28,

    SEGMENT_INLINE = FLAG(0x00, 31),
    SEGMENT_LENGTH = FLD(0x00, 30, 0),
    SEGMENT_INLINE_LENGTH = FLD(0x00, 9, 0),
    SEGMENT_KEY = WORD(0x04),
    SEGMENT_ADDRESS = 0x08,
};

typedef enum TavorSendOpcode {
    SEND_NOP = 0x00,
    SEND_WRITE = 0x08,
    SEND_WRITE_IMMEDIATE = 0x09,
    SEND_SEND = 0x0a,
    SEND_SEND_IMMEDIATE = 0x0b,
    SEND_READ = 0x10,
    SEND_COMPARE_SWAP = 0x11,
    SEND_FETCH_ADD = 0x12,
    SEND_BIND = 0x18,
} TavorSendOpcode;

#endif
