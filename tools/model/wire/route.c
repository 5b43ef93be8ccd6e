/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The link layer: sends packets to the cable or back, and delivers to QPs. */
#include "qemu/osdep.h"
#include "../core/qp.h"
#include "../trace.h"

/* Precedes each packet that waits to arrive on a port of the same card. */
typedef struct LocalHeader {
    uint16_t size;
    uint8_t port;
    bool over_cable;
} LocalHeader;

void tavor_route_drop(TavorPort *port, const char *reason)
{
    trace_tavor_packet_dropped(port->number, reason);
    port->card->stats.packets_dropped++;
}

bool tavor_route_is_congested(const TavorPort *port)
{
    return port->card->local_packets->len >= MAX_BACKLOG ||
           tavor_cable_is_congested(port);
}

static void queue_local_packet(TavorPort *to, bool over_cable,
                               const uint8_t *wire, size_t size)
{
    LocalHeader header = { size, to->number, over_cable };

    g_byte_array_append(to->card->local_packets, (uint8_t *)&header,
                        sizeof(header));
    g_byte_array_append(to->card->local_packets, wire, size);
}

static void count_traffic(TavorPort *port, TavorField packets, TavorField words,
                          size_t size)
{
    tavor_count(port->counters, packets, 1);
    tavor_count(port->counters, words, size / 4);
}

/* A port hears its own multicast anyway, so its cable adds no second copy. */
static void loop_back(TavorPort *port, const uint8_t *wire, size_t size)
{
    TavorPort *peer = tavor_other_port(port);

    if (peer != port || !lid_is_multicast(tavor_get(wire, LRH_DLID))) {
        queue_local_packet(peer, true, wire, size);
    }
}

static void transmit_on_cable(TavorPort *port, const uint8_t *wire, size_t size)
{
    Tavor *t = port->card;
    bool management = tavor_get(wire, LRH_VL) == VL_MANAGEMENT;

    if (tavor_port_state(port) < (management ? LINK_INIT : LINK_ACTIVE)) {
        tavor_count(port->counters, COUNTER_SEND_DISCARDS, 1);
        tavor_route_drop(port, "the link is not ready to send");
        return;
    }
    t->stats.packets_sent++;
    count_traffic(port, COUNTER_PACKETS_SENT, COUNTER_WORDS_SENT, size);
    tavor_capture_packet(port, true, wire, size);
    if (tavor_cable_loses_packet(port)) {
        return;
    }
    if (t->loopback) {
        loop_back(port, wire, size);
    } else if (!tavor_cable_send(port, wire, size)) {
        tavor_count(port->counters, COUNTER_SEND_DISCARDS, 1);
        tavor_route_drop(port, "the peer takes no packets");
    }
}

void tavor_route_send_raw(TavorPort *port, const uint8_t *wire, size_t size)
{
    uint16_t dlid = tavor_get(wire, LRH_DLID);
    bool is_own = tavor_port_has_lid(port, dlid);

    if (is_own) {
        port->card->stats.packets_looped++;
        tavor_capture_packet(port, false, wire, size);
    } else {
        transmit_on_cable(port, wire, size);
    }
    if (is_own || lid_is_multicast(dlid)) {
        queue_local_packet(port, false, wire, size);
    }
}

void tavor_route_send(TavorPort *port, const TavorPacket *packet)
{
    uint8_t wire[MAX_PACKET];

    if (packet->vl == VL_MANAGEMENT && (packet->source_qpn || packet->qpn)) {
        tavor_count(port->counters, COUNTER_SEND_DISCARDS, 1);
        tavor_route_drop(port, "its service level has no lane");
        return;
    }
    tavor_route_send_raw(port, wire, tavor_packet_build(packet, wire));
}

/* Returns the index of a matching entry, or counts the packet as refused. */
int tavor_route_match_pkey(TavorPort *port, const TavorPacket *packet,
                           unsigned first, unsigned count)
{
    for (unsigned i = first; i < first + count; i++) {
        uint16_t pkey = tavor_port_pkey(port, i);

        if (pkey & ~PKEY_FULL_MEMBER &&
            !((pkey ^ packet->pkey) & ~PKEY_FULL_MEMBER) &&
            (pkey | packet->pkey) & PKEY_FULL_MEMBER) {
            return i;
        }
    }
    port->card->stats.pkey_refusals++;
    tavor_count(port->info, PORT_PKEY_VIOLATIONS, 1);
    tavor_trap_bad_key(port, TRAP_PKEY, packet);
    tavor_route_drop(port, "wrong P_Key");
    return -1;
}

static void deliver_unicast(TavorPort *port, const TavorPacket *packet)
{
    TavorQP *qp = tavor_object_find(port->card, TABLE_QP, packet->qpn);

    if (!qp || !qp_can_receive(qp)) {
        tavor_route_drop(port, "no such QP is receiving");
    } else if (qp_is_connected(qp)) {
        tavor_path_receive(qp, port, packet);
    } else {
        tavor_datagram_receive(qp, port, packet);
    }
}

static void deliver_packet(TavorPort *port, TavorPacket *packet)
{
    uint8_t damaged[MAX_PACKET];

    if (port->card->faults.bit_flips && packet->length) {
        memcpy(damaged, packet->payload, packet->length);
        damaged[packet->length - 1] ^= 1;
        packet->payload = damaged;
    }
    trace_tavor_packet_in(port->number, packet->opcode, packet->qpn,
                          packet->psn);
    if (!tavor_can_dma(port->card)) {
        port->card->stats.dma_blocked++;
        tavor_route_drop(port, "the card may not master the bus");
    } else if ((packet->vl == VL_MANAGEMENT) != !packet->qpn) {
        tavor_route_drop(port, "wrong lane");
    } else if (lid_is_multicast(packet->dlid) && packet->has_grh &&
               packet->qpn == QPN_MULTICAST) {
        tavor_multicast_deliver(port, packet);
    } else if (!tavor_port_has_lid(port, packet->dlid) &&
               (packet->dlid != LID_PERMISSIVE || packet->qpn)) {
        tavor_route_drop(port, "wrong LID");
    } else if (packet->qpn <= 1) {
        tavor_datagram_receive_special(port, packet);
    } else {
        deliver_unicast(port, packet);
    }
}

/* For a packet that has come over the cable. */
void tavor_route_receive(TavorPort *port, const uint8_t *wire, size_t size)
{
    TavorPacket packet;

    if (tavor_port_state(port) == LINK_DOWN || tavor_cable_loses_packet(port)) {
        return;
    }
    if (!tavor_packet_parse(&packet, wire, size)) {
        tavor_count(port->counters, COUNTER_RECEIVE_ERRORS, 1);
        tavor_route_drop(port, "malformed");
        return;
    }
    port->card->stats.packets_received++;
    count_traffic(port, COUNTER_PACKETS_RECEIVED, COUNTER_WORDS_RECEIVED, size);
    if (!port->card->loopback) {
        tavor_capture_packet(port, true, wire, size);
    }
    if (packet.vl != VL_MANAGEMENT) {
        if (tavor_port_state(port) == LINK_INIT) {
            tavor_route_drop(port, "the link is not ready for data");
            return;
        }
        tavor_port_set_state(port, LINK_ACTIVE);
    }
    deliver_packet(port, &packet);
}

/* Returns false if no packet waited. Replies wait for the next call. */
bool tavor_route_deliver_local(Tavor *t)
{
    GByteArray *batch = t->local_packets;
    LocalHeader header;

    if (!batch->len) {
        return false;
    }
    t->local_packets = t->local_delivering;
    t->local_delivering = batch;
    for (size_t at = 0; at < batch->len; at += sizeof(header) + header.size) {
        const uint8_t *wire = batch->data + at + sizeof(header);
        TavorPacket packet;
        TavorPort *port;

        memcpy(&header, batch->data + at, sizeof(header));
        port = &t->ports[header.port - 1];
        if (header.over_cable) {
            tavor_route_receive(port, wire, header.size);
        } else if (tavor_packet_parse(&packet, wire, header.size)) {
            deliver_packet(port, &packet);
        }
    }
    g_byte_array_set_size(batch, 0);
    return true;
}
