/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Forwarding by LID, which looks at nothing but the LRH. */
#include "qemu/osdep.h"
#include "switch.h"
#include "../trace.h"

void tavor_switch_drop(TavorSwitchPort *port, TavorField counter,
                       const char *reason)
{
    trace_tavor_switch_dropped(port->number, reason);
    tavor_count(port->counters, counter, 1);
}

static bool is_management(const uint8_t *wire)
{
    return tavor_get(wire, LRH_VL) == VL_MANAGEMENT;
}

static void transmit(TavorSwitchPort *in, TavorSwitchPort *out,
                     const uint8_t *wire, size_t size)
{
    if (tavor_get(out->info, PORT_STATE) <
        (is_management(wire) ? LINK_INIT : LINK_ACTIVE)) {
        tavor_switch_drop(out, COUNTER_SEND_DISCARDS, "the link is not ready");
    } else if (!tavor_frames_queue_packet(&out->cable, wire, size)) {
        tavor_switch_drop(out, COUNTER_SEND_DISCARDS, "the peer takes nothing");
    } else {
        tavor_count(out->counters, COUNTER_PACKETS_SENT, 1);
        tavor_count(out->counters, COUNTER_WORDS_SENT, size / 4);
        if (tavor_frames_are_congested(&out->cable)) {
            in->waits_for |= BIT(out->number);
        }
    }
}

static void forward_unicast(TavorSwitchPort *in, const uint8_t *wire,
                            size_t size)
{
    TavorSwitch *s = in->owner;
    unsigned lid = tavor_get(wire, LRH_DLID);

    if (lid > tavor_get(s->info, SWITCH_UNICAST_TOP) ||
        s->unicast[lid] > SWITCH_PORTS || s->unicast[lid] == in->number) {
        tavor_switch_drop(in, COUNTER_RELAY_ERRORS, "no route");
    } else if (s->unicast[lid]) {
        transmit(in, &s->ports[s->unicast[lid]], wire, size);
    } else {
        tavor_switch_agent_receive(in, wire, size);
    }
}

static void forward_multicast(TavorSwitchPort *in, const uint8_t *wire,
                              size_t size)
{
    TavorSwitch *s = in->owner;
    unsigned group = tavor_get(wire, LRH_DLID) - LID_MULTICAST;

    if (group >= SWITCH_GROUPS || is_management(wire)) {
        tavor_switch_drop(in, COUNTER_RELAY_ERRORS, "no such group");
        return;
    }
    for (unsigned out = 1; out <= SWITCH_PORTS; out++) {
        if (out != in->number &&
            lduw_be_p(&s->multicast[out / 16][2 * group]) & BIT(out % 16)) {
            transmit(in, &s->ports[out], wire, size);
        }
    }
}

void tavor_switch_send(TavorSwitch *s, TavorSwitchPort *out,
                       const TavorPacket *packet)
{
    uint8_t wire[MAX_PACKET];
    size_t size = tavor_packet_build(packet, wire);

    if (out) {
        transmit(&s->ports[0], out, wire, size);
    } else {
        forward_unicast(&s->ports[0], wire, size);
    }
}

void tavor_switch_receive(TavorSwitchPort *in, const uint8_t *wire, size_t size)
{
    unsigned state = tavor_get(in->info, PORT_STATE), lid;

    if (state == LINK_DOWN) {
        return;
    }
    if (size < LRH_SIZE || size > MAX_PACKET || tavor_get(wire, LRH_VERSION) ||
        tavor_get(wire, LRH_WORDS) * 4 + VCRC_SIZE != size) {
        tavor_switch_drop(in, COUNTER_RECEIVE_ERRORS, "malformed");
        return;
    }
    tavor_count(in->counters, COUNTER_PACKETS_RECEIVED, 1);
    tavor_count(in->counters, COUNTER_WORDS_RECEIVED, size / 4);
    if (!is_management(wire) && state != LINK_ACTIVE &&
        !tavor_switch_port_set_state(in, LINK_ACTIVE, 0)) {
        trace_tavor_switch_dropped(in->number, "the link is not armed");
        return;
    }

    lid = tavor_get(wire, LRH_DLID);
    if (lid == LID_PERMISSIVE) {
        tavor_switch_agent_receive(in, wire, size);
    } else if (lid_is_multicast(lid)) {
        forward_multicast(in, wire, size);
    } else {
        forward_unicast(in, wire, size);
    }
}
