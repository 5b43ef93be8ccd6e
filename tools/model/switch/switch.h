/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An unmanaged InfiniBand switch. It has no queues of its own: a packet goes
 * from one cable to the next while it is being read.
 */
#ifndef HW_TAVOR_SWITCH_SWITCH_H
#define HW_TAVOR_SWITCH_SWITCH_H

#include "hw/qdev-core.h"
#include "../wire/port.h"

#define TYPE_TAVOR_SWITCH "tavor-switch"
OBJECT_DECLARE_SIMPLE_TYPE(TavorSwitch, TAVOR_SWITCH)

enum {
    /* Those with a cable. Port 0 is the switch itself. */
    SWITCH_PORTS = 24,
    SWITCH_GROUPS = 1024,
    /* A multicast entry has a bit for each port, in masks of 16. */
    GROUP_MASKS = SWITCH_PORTS / 16 + 1,
};

/* The SwitchInfo attribute. */
enum {
    SWITCH_UNICAST_CAPACITY = FLD(0, 31, 16),
    SWITCH_MULTICAST_CAPACITY = FLD(4, 31, 16),
    SWITCH_UNICAST_TOP = FLD(4, 15, 0),
    SWITCH_DEFAULT_PORTS = FLD(8, 31, 8),
    SWITCH_LIFE_TIME = FLD(8, 7, 3),
    SWITCH_STATE_CHANGED = FLAG(8, 2),
};

typedef struct TavorSwitchPort {
    TavorSwitch *owner;
    unsigned number;
    TavorCable cable;
    /* A bit for each port that was congested when this one last sent to it. */
    uint32_t waits_for;
    uint8_t info[SMP_DATA_SIZE];
    uint8_t counters[COUNTERS_SIZE];
} TavorSwitchPort;

/* The tables are kept in wire form. */
struct TavorSwitch {
    DeviceState parent;
    uint64_t guid;

    TavorSwitchPort ports[SWITCH_PORTS + 1];
    uint8_t info[SMP_DATA_SIZE];
    uint8_t pkeys[SMP_DATA_SIZE];
    uint8_t unicast[LID_MULTICAST];
    uint8_t multicast[GROUP_MASKS][SWITCH_GROUPS * 2];

    QEMUTimer trap_timer;
    uint64_t trap_transaction;
};

static inline uint16_t tavor_switch_lid(const TavorSwitch *s)
{
    return tavor_get(s->ports[0].info, PORT_LID);
}

/* port.c */
void tavor_switch_ports_init(TavorSwitch *s);
void tavor_switch_flush(TavorSwitch *s);
bool tavor_switch_port_set_state(TavorSwitchPort *port, unsigned state,
                                 unsigned physical);

/* forward.c */
void tavor_switch_receive(TavorSwitchPort *in, const uint8_t *wire,
                          size_t size);
void tavor_switch_drop(TavorSwitchPort *port, TavorField counter,
                       const char *reason);
/* Sends the switch's own packet, through port @out or else by its LID. */
void tavor_switch_send(TavorSwitch *s, TavorSwitchPort *out,
                       const TavorPacket *packet);

/* agent.c */
void tavor_switch_agent_receive(TavorSwitchPort *in, const uint8_t *wire,
                                size_t size);
void tavor_switch_report_link(TavorSwitch *s);
void tavor_switch_send_trap(void *opaque);

/* sma.c: turns the request's data into the response's. */
uint16_t tavor_switch_sma_process(TavorSwitchPort *in, uint8_t *mad);

#endif
