/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Port 0: directed routes, the answers to MADs, and the link trap. */
#include "qemu/osdep.h"
#include "switch.h"

enum {
    MAD_DIRECTED_DLID = FLD(32, 15, 0),
    MAD_INITIAL_PATH = 128,
    PATH_ENTRIES = 64,

    NOTICE_URGENT = 0x81,
    PRODUCER_SWITCH = 2,
    NOTICE_LINK_CHANGED = 128,
    NOTICE_SWITCH_LID = FLD(8, 15, 0),
    TRAP_REPEAT_MS = 1000,
};

/* In each function here, @mad is the payload of @packet, and may be changed. */

static void send_one_hop(TavorSwitchPort *in, TavorPacket *packet, unsigned out)
{
    if (!out || out > SWITCH_PORTS) {
        tavor_switch_drop(in, COUNTER_VL15_DROPPED, "no such port on the path");
        return;
    }
    packet->slid = packet->dlid = LID_PERMISSIVE;
    tavor_switch_send(in->owner, &in->owner->ports[out], packet);
}

static void send_to_lid(TavorSwitch *s, TavorPacket *packet, uint16_t lid)
{
    packet->slid = tavor_switch_lid(s);
    packet->dlid = lid;
    tavor_switch_send(s, NULL, packet);
}

/* Turns @mad into its response, or returns false if it gets none. */
static bool answer(TavorSwitchPort *in, uint8_t *mad)
{
    TavorSwitch *s = in->owner;
    unsigned method = tavor_get(mad, MAD_METHOD), status;
    unsigned class = tavor_get(mad, MAD_CLASS);

    if (class == CLASS_SUBNET && method == METHOD_TRAP_REPRESS &&
        ldq_be_p(mad + MAD_TRANSACTION) == s->trap_transaction) {
        timer_del(&s->trap_timer);
    }
    if (method != METHOD_GET && method != METHOD_SET) {
        return false;
    }
    if (tavor_get(mad, MAD_BASE_VERSION) != 1 ||
        tavor_get(mad, MAD_CLASS_VERSION) != 1) {
        status = MAD_BAD_VERSION;
    } else if (class == CLASS_SUBNET || class == CLASS_DIRECTED) {
        status = tavor_switch_sma_process(in, mad);
    } else if (class == CLASS_PERFORMANCE) {
        unsigned number = tavor_get(mad + MAD_DATA, COUNTERS_PORT);

        status = tavor_pma_answer(mad, s->ports[0].info, number <= SWITCH_PORTS
                                  ? s->ports[number].counters : NULL);
    } else {
        status = MAD_BAD_ATTRIBUTE;
    }
    tavor_set(mad, MAD_STATUS, status);
    tavor_set(mad, MAD_METHOD, METHOD_GET_RESPONSE);
    return true;
}

/* A route that began with a LID ends with one, once the pointer is 0. */
static void route_back(TavorSwitchPort *in, TavorPacket *packet, uint8_t *mad,
                       unsigned pointer)
{
    tavor_set(mad, MAD_HOP_POINTER, pointer);
    if (pointer) {
        send_one_hop(in, packet, mad[MAD_RETURN_PATH + pointer]);
    } else {
        send_to_lid(in->owner, packet, tavor_get(mad, MAD_DIRECTED_SLID));
    }
}

/* The hop pointer counts the links crossed, less those crossed back. */
static void route_directed(TavorSwitchPort *in, TavorPacket *packet,
                           uint8_t *mad)
{
    unsigned pointer = tavor_get(mad, MAD_HOP_POINTER);
    unsigned hops = tavor_get(mad, MAD_HOP_COUNT);
    bool returning = tavor_get(mad, MAD_RETURNING);

    if (hops >= PATH_ENTRIES || pointer > hops || (returning && !pointer) ||
        tavor_get(mad, MAD_DIRECTED_DLID) != LID_PERMISSIVE) {
        tavor_switch_drop(in, COUNTER_VL15_DROPPED, "bad directed route");
        return;
    }
    if (returning) {
        route_back(in, packet, mad, pointer - 1);
        return;
    }
    mad[MAD_RETURN_PATH + pointer] = in->number;
    if (pointer < hops) {
        tavor_set(mad, MAD_HOP_POINTER, pointer + 1);
        send_one_hop(in, packet, mad[MAD_INITIAL_PATH + pointer + 1]);
    } else if (answer(in, mad)) {
        tavor_set(mad, MAD_RETURNING, true);
        route_back(in, packet, mad, pointer);
    }
}

/* Subnet management has QP0 and lane 15 to itself. The rest goes to QP1. */
static bool is_valid_mad(const TavorPacket *packet)
{
    unsigned class;

    if (packet->opcode != (TRANSPORT_UD | OP_SEND_ONLY) ||
        packet->length != MAD_SIZE) {
        return false;
    }
    class = tavor_get(packet->payload, MAD_CLASS);
    if (class == CLASS_SUBNET || class == CLASS_DIRECTED) {
        return packet->vl == VL_MANAGEMENT && !packet->qpn;
    }
    return packet->vl != VL_MANAGEMENT && packet->qpn == 1 &&
           packet->qkey == QKEY_GENERAL_SERVICES;
}

void tavor_switch_agent_receive(TavorSwitchPort *in, const uint8_t *wire,
                                size_t size)
{
    uint8_t mad[MAD_SIZE];
    TavorPacket packet;

    if (!tavor_packet_parse(&packet, wire, size) || !is_valid_mad(&packet)) {
        tavor_switch_drop(&in->owner->ports[0], COUNTER_RECEIVE_ERRORS,
                          "not a MAD");
        return;
    }
    packet.payload = memcpy(mad, packet.payload, MAD_SIZE);
    packet.has_grh = false;
    if (tavor_get(mad, MAD_CLASS) == CLASS_DIRECTED) {
        route_directed(in, &packet, mad);
    } else if (answer(in, mad)) {
        uint32_t asker = packet.source_qpn;

        packet.source_qpn = packet.qpn;
        packet.qpn = asker;
        send_to_lid(in->owner, &packet, packet.slid);
    }
}

/* The trap is repeated until the subnet manager represses it. */
void tavor_switch_send_trap(void *opaque)
{
    TavorSwitch *s = opaque;
    uint8_t mad[MAD_SIZE] = { 1, CLASS_SUBNET, 1, METHOD_TRAP };
    TavorPacket packet = {
        .opcode = TRANSPORT_UD | OP_SEND_ONLY, .vl = VL_MANAGEMENT,
        .pkey = 0xffff, .payload = mad, .length = sizeof(mad),
    };

    stq_be_p(mad + MAD_TRANSACTION, s->trap_transaction);
    tavor_set(mad, MAD_ATTRIBUTE, ATTRIBUTE_NOTICE);
    tavor_set(mad + MAD_DATA, NOTICE_TYPE, NOTICE_URGENT);
    tavor_set(mad + MAD_DATA, NOTICE_PRODUCER, PRODUCER_SWITCH);
    tavor_set(mad + MAD_DATA, NOTICE_NUMBER, NOTICE_LINK_CHANGED);
    tavor_set(mad + MAD_DATA, NOTICE_ISSUER, tavor_switch_lid(s));
    tavor_set(mad + MAD_DATA, NOTICE_SWITCH_LID, tavor_switch_lid(s));
    send_to_lid(s, &packet, tavor_get(s->ports[0].info, PORT_SM_LID));
    tavor_switch_flush(s);
    timer_mod(&s->trap_timer,
              qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) + TRAP_REPEAT_MS);
}

void tavor_switch_report_link(TavorSwitch *s)
{
    tavor_set(s->info, SWITCH_STATE_CHANGED, true);
    if (tavor_get(s->ports[0].info, PORT_SM_LID)) {
        s->trap_transaction++;
        timer_mod(&s->trap_timer, qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL));
    }
}
