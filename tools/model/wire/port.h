/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port: its link, its cable and the state of its management agents. */
#ifndef HW_TAVOR_PORT_H
#define HW_TAVOR_PORT_H

#include "chardev/char-fe.h"
#include "qemu/timer.h"
#include "packet.h"
#include "../core/referee.h"

enum {
    TAVOR_PORTS = 2,
    TAVOR_GIDS = 32,
    TAVOR_PKEYS = 64,
    TAVOR_VLS = 8,
    TAVOR_MTU_CODE = 4,
    WIDTH_1X = 1,
    WIDTH_4X = 2,
    SPEED_SDR = 1,
    ARBITRATION_ENTRIES = 8,
    /* Bytes that may wait for a link before senders are held back. */
    MAX_BACKLOG = 64 * 1024,
};

enum {
    MAD_SIZE = 256,
    MAD_BASE_VERSION = FLD(0, 31, 24),
    MAD_CLASS = FLD(0, 23, 16),
    MAD_CLASS_VERSION = FLD(0, 15, 8),
    MAD_METHOD = FLD(0, 7, 0),
    MAD_STATUS = FLD(4, 31, 16),
    MAD_RETURNING = FLAG(4, 31),
    MAD_HOP_POINTER = FLD(4, 15, 8),
    MAD_HOP_COUNT = FLD(4, 7, 0),
    MAD_TRANSACTION = 8,
    MAD_ATTRIBUTE = FLD(16, 31, 16),
    MAD_MODIFIER = WORD(20),
    MAD_MKEY = 24,
    MAD_DIRECTED_SLID = FLD(32, 31, 16),
    MAD_DATA = 64,
    MAD_RETURN_PATH = 192,
    SMP_DATA_SIZE = 64,

    CLASS_SUBNET = 0x01,
    CLASS_PERFORMANCE = 0x04,
    CLASS_VENDOR_FIRST = 0x09,
    CLASS_VENDOR_SECOND = 0x0a,
    CLASS_DIRECTED = 0x81,

    METHOD_GET = 0x01,
    METHOD_SET = 0x02,
    METHOD_TRAP = 0x05,
    METHOD_TRAP_REPRESS = 0x07,
    METHOD_RESPONSE = 0x80,
    METHOD_GET_RESPONSE = 0x81,

    MAD_BAD_VERSION = 0x04,
    MAD_BAD_METHOD = 0x08,
    MAD_BAD_ATTRIBUTE = 0x0c,
    MAD_BAD_FIELD = 0x1c,
};

/* The PortInfo attribute. */
enum {
    PORT_MKEY = 0,
    PORT_GID_PREFIX = 8,
    PORT_LID = FLD(16, 31, 16),
    PORT_SM_LID = FLD(16, 15, 0),
    PORT_CAPABILITIES = WORD(20),
    PORT_MKEY_LEASE = FLD(24, 15, 0),
    PORT_LOCAL_NUMBER = FLD(28, 31, 24),
    PORT_WIDTHS_ENABLED = FLD(28, 23, 16),
    PORT_WIDTHS_SUPPORTED = FLD(28, 15, 8),
    PORT_WIDTH_ACTIVE = FLD(28, 7, 0),
    PORT_SPEEDS_SUPPORTED = FLD(32, 31, 28),
    PORT_STATE = FLD(32, 27, 24),
    PORT_PHYSICAL = FLD(32, 23, 20),
    PORT_DOWN_DEFAULT = FLD(32, 19, 16),
    PORT_MKEY_LEVEL = FLD(32, 15, 14),
    PORT_LMC = FLD(32, 10, 8),
    PORT_SPEED_ACTIVE = FLD(32, 7, 4),
    PORT_SPEEDS_ENABLED = FLD(32, 3, 0),
    PORT_NEIGHBOUR_MTU = FLD(36, 31, 28),
    PORT_SM_SL = FLD(36, 27, 24),
    PORT_VL_CAPABILITY = FLD(36, 23, 20),
    PORT_HIGH_LIMIT = FLD(36, 15, 8),
    PORT_HIGH_TABLE_SIZE = FLD(36, 7, 0),
    PORT_LOW_TABLE_SIZE = FLD(40, 31, 24),
    PORT_INIT_REPLY = FLD(40, 23, 20),
    PORT_MTU_CAPABILITY = FLD(40, 19, 16),
    PORT_OPERATIONAL_VLS = FLD(40, 7, 4),
    PORT_MKEY_VIOLATIONS = FLD(44, 31, 16),
    PORT_PKEY_VIOLATIONS = FLD(44, 15, 0),
    PORT_QKEY_VIOLATIONS = FLD(48, 31, 16),
    PORT_GUID_COUNT = FLD(48, 15, 8),
    PORT_REREGISTER = FLAG(48, 7),
    PORT_SUBNET_TIMEOUT = FLD(48, 4, 0),
    PORT_RESPONSE_TIME = FLD(52, 28, 24),
    PORT_THRESHOLDS = FLD(52, 23, 16),
};

enum { LINK_DOWN = 1, LINK_INIT, LINK_ARMED, LINK_ACTIVE };
enum { PORT_EVENT_DOWN = 1, PORT_EVENT_ACTIVE = 4 };
enum {
    PHYSICAL_SLEEP = 1,
    PHYSICAL_POLLING = 2,
    PHYSICAL_DISABLED = 3,
    PHYSICAL_UP = 5,
};

/* The PortCounters attribute. */
enum {
    COUNTERS_SIZE = 44,
    COUNTER_LINK_DOWNED = FLD(4, 7, 0),
    COUNTER_RECEIVE_ERRORS = FLD(8, 31, 16),
    COUNTER_SEND_DISCARDS = FLD(12, 15, 0),
    COUNTER_VL15_DROPPED = FLD(20, 15, 0),
    COUNTER_WORDS_SENT = WORD(24),
    COUNTER_WORDS_RECEIVED = WORD(28),
    COUNTER_PACKETS_SENT = WORD(32),
    COUNTER_PACKETS_RECEIVED = WORD(36),
};

typedef enum TavorTrap {
    TRAP_CAPABILITIES,
    TRAP_SYSTEM_GUID,
    TRAP_MKEY,
    TRAP_PKEY,
    TRAP_QKEY,
    TRAP_KINDS,
} TavorTrap;

typedef struct TavorCable {
    CharBackend socket;
    GByteArray *outgoing, *incoming;
    guint watch;
    QEMUTimer stall_timer;
    bool connected, pulled, stalled;
    uint8_t peer_widths;
    double loss;
    GRand *dice;
} TavorCable;

typedef struct TavorPort {
    Tavor *card;
    unsigned number;
    TavorCable cable;

    bool open;                  /* between INIT_IB and CLOSE_IB */
    uint8_t training_widths;    /* offered to the peer; 0 while disabled */

    uint8_t info[SMP_DATA_SIZE];
    uint8_t guids[TAVOR_GIDS * 8];
    uint8_t pkeys[TAVOR_PKEYS * 2];
    uint8_t sl_to_vl[8];
    uint8_t arbitration[2][ARBITRATION_ENTRIES * 2];
    uint8_t counters[COUNTERS_SIZE];
    int64_t lease_end;          /* of the M_Key; 0 while the timer is idle */

    uint8_t notices[TRAP_KINDS][SMP_DATA_SIZE];
    unsigned traps_waiting;
    int64_t next_trap_time;
    uint64_t trap_transaction;
} TavorPort;

/* InfiniBand's timers count 4.096 us x 2^n. */
static inline int64_t tavor_ib_time(unsigned n)
{
    return 4096LL << n;
}

static inline unsigned tavor_port_state(const TavorPort *port)
{
    return tavor_get(port->info, PORT_STATE);
}

static inline uint16_t tavor_port_pkey(const TavorPort *port, unsigned index)
{
    return lduw_be_p(port->pkeys + index % TAVOR_PKEYS * 2);
}

/* port.c */
void tavor_port_reset(TavorPort *port);
void tavor_port_train(TavorPort *port, bool enable);
void tavor_port_update_link(TavorPort *port);
void tavor_port_set_state(TavorPort *port, unsigned state);
uint8_t tavor_port_path_bits(const TavorPort *port, uint16_t lid);
uint16_t tavor_port_lid(const TavorPort *port, uint16_t path_bits);
bool tavor_port_has_lid(const TavorPort *port, uint16_t lid);
void tavor_port_gid(const TavorPort *port, unsigned index, uint8_t *gid);
uint8_t tavor_port_vl(const TavorPort *port, unsigned sl);

/* cable.c */
void tavor_cable_init(TavorPort *port);
void tavor_cable_destroy(TavorPort *port);
void tavor_cable_announce(TavorPort *port);
bool tavor_cable_send(TavorPort *port, const uint8_t *wire, size_t size);
void tavor_cable_flush(TavorPort *port);
bool tavor_cable_is_congested(const TavorPort *port);
bool tavor_cable_loses_packet(TavorPort *port);
void tavor_cable_control(Tavor *t, const char *request, Error **errp);

/* capture.c */
bool tavor_capture_open(Tavor *t, Error **errp);
void tavor_capture(TavorPort *port, bool on_cable, const uint8_t *wire,
                   size_t size);
void tavor_capture_flush(Tavor *t);
void tavor_capture_close(Tavor *t);

/* route.c */
void tavor_route_out(TavorPort *port, const uint8_t *wire, size_t size);
void tavor_route_packet(TavorPort *port, const TavorPacket *packet);
void tavor_route_in(TavorPort *port, const uint8_t *wire, size_t size);
void tavor_route_drop(TavorPort *port, const char *reason);
bool tavor_route_deliver_local(Tavor *t);
bool tavor_route_is_congested(const TavorPort *port);
int tavor_route_match_pkey(TavorPort *port, const TavorPacket *packet,
                           unsigned first, unsigned count);

/* mad.c */
void tavor_mad_answer_unaided(TavorPort *port, const TavorPacket *packet);

/* sma.c and pma.c: processing turns the request's data into the response's. */
bool tavor_sma_check_mkey(TavorPort *port, const uint8_t *mad, uint16_t slid,
                          bool *hide_key);
uint16_t tavor_sma_process(TavorPort *port, uint8_t *mad, bool hide_key);
uint16_t tavor_pma_process(TavorPort *port, uint8_t *mad);

/* trap.c */
void tavor_trap_port_changed(TavorPort *port, TavorTrap trap);
void tavor_trap_bad_mkey(TavorPort *port, const uint8_t *mad, uint16_t slid);
void tavor_trap_bad_key(TavorPort *port, TavorTrap trap,
                        const TavorPacket *packet);
void tavor_trap_deliver(TavorPort *port);

#endif
