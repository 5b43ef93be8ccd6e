/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port: its link, its cable and the state of its management agents. */
#ifndef HW_TAVOR_WIRE_PORT_H
#define HW_TAVOR_WIRE_PORT_H

#include "frames.h"
#include "mad.h"
#include "packet.h"
#include "../core/referee.h"

enum {
    TAVOR_PORTS = 2,
    TAVOR_GIDS = 32,
    TAVOR_PKEYS = 64,
    TAVOR_MTU_CODE = 4,
    WIDTH_1X = 1,
    WIDTH_4X = 2,
    SPEED_SDR = 1,
    ARBITRATION_ENTRIES = 8,
};

typedef enum TavorTrap {
    TRAP_CAPABILITIES,
    TRAP_SYSTEM_GUID,
    TRAP_MKEY,
    TRAP_PKEY,
    TRAP_QKEY,
    TRAP_KINDS,
} TavorTrap;

typedef struct TavorPort {
    Tavor *card;
    unsigned number;
    TavorCable cable;

    bool open;                  /* between INIT_IB and CLOSE_IB */
    bool tables_sized;          /* INIT_IB has given the sizes of the tables */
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
void tavor_capture_packet(TavorPort *port, bool on_cable, const uint8_t *wire,
                          size_t size);
void tavor_capture_flush(Tavor *t);
void tavor_capture_close(Tavor *t);

/* route.c */
void tavor_route_send_raw(TavorPort *port, const uint8_t *wire, size_t size);
void tavor_route_send(TavorPort *port, const TavorPacket *packet);
void tavor_route_receive(TavorPort *port, const uint8_t *wire, size_t size);
void tavor_route_drop(TavorPort *port, const char *reason);
bool tavor_route_deliver_local(Tavor *t);
bool tavor_route_is_congested(const TavorPort *port);
int tavor_route_match_pkey(TavorPort *port, const TavorPacket *packet,
                           unsigned first, unsigned count);

/* mad.c */
void tavor_mad_answer_in_firmware(TavorPort *port, const TavorPacket *packet);

/* sma.c and pma.c: processing turns the request's data into the response's. */
bool tavor_sma_check_mkey(TavorPort *port, const uint8_t *mad, uint16_t slid,
                          bool *hide_key);
uint16_t tavor_sma_process(TavorPort *port, uint8_t *mad, bool hide_key);
uint16_t tavor_pma_process(TavorPort *port, uint8_t *mad);
/* @counters is that of the port which COUNTERS_PORT names, or NULL. */
uint16_t tavor_pma_answer(uint8_t *mad, const uint8_t *port_info,
                          uint8_t *counters);

/* trap.c */
void tavor_trap_port_changed(TavorPort *port, TavorTrap trap);
void tavor_trap_bad_mkey(TavorPort *port, const uint8_t *mad, uint16_t slid);
void tavor_trap_bad_key(TavorPort *port, TavorTrap trap,
                        const TavorPacket *packet);
void tavor_trap_deliver(TavorPort *port);

#endif
