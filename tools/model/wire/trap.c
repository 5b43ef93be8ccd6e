/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Traps. Firmware gives each to the host, as a receive on QP0 from LID 0. At
 * most one goes out per subnet timeout; the latest of each kind waits its turn.
 */
#include "qemu/osdep.h"
#include "../core/qp.h"

enum {
    NOTICE_SECURITY = 0x82,
    NOTICE_INFORMATION = 0x84,
    PRODUCER_CA = 1,

    NOTICE_LID = FLD(12, 31, 16),
    NOTICE_SECOND_LID = FLD(12, 15, 0),
    NOTICE_VALUE = 16,

    MKEY_METHOD = FLD(16, 31, 24),
    MKEY_ATTRIBUTE = FLD(16, 15, 0),
    MKEY_MODIFIER = WORD(20),
    MKEY_OFFERED = 24,
    MKEY_DIRECTED = FLAG(32, 23),
    MKEY_PATH_CUT = FLAG(32, 22),
    MKEY_HOPS = FLD(32, 21, 16),
    MKEY_PATH = 34,
    MKEY_PATH_SIZE = 30,

    KEY_SL = FLD(20, 31, 28),
    KEY_SOURCE_QP = FLD(20, 23, 0),
    KEY_DESTINATION_QP = FLD(24, 23, 0),
    KEY_GIDS = 28,
};

static bool can_trap(const TavorPort *port)
{
    return tavor_port_state(port) == LINK_ACTIVE &&
           tavor_get(port->info, PORT_LID);
}

static uint8_t *new_notice(TavorPort *port, TavorTrap trap, uint16_t lid)
{
    static const uint16_t numbers[TRAP_KINDS] = { 144, 145, 256, 257, 258 };
    uint8_t *notice = memset(port->notices[trap], 0, SMP_DATA_SIZE);

    tavor_set(notice, NOTICE_TYPE,
              trap >= TRAP_MKEY ? NOTICE_SECURITY : NOTICE_INFORMATION);
    tavor_set(notice, NOTICE_PRODUCER, PRODUCER_CA);
    tavor_set(notice, NOTICE_NUMBER, numbers[trap]);
    tavor_set(notice, NOTICE_ISSUER, tavor_get(port->info, PORT_LID));
    tavor_set(notice, NOTICE_LID, lid);
    if (can_trap(port)) {
        port->traps_waiting |= BIT(trap);
        tavor_engine_wake(port->card);
    }
    return notice;
}

void tavor_trap_port_changed(TavorPort *port, TavorTrap trap)
{
    uint8_t *notice = new_notice(port, trap, tavor_get(port->info, PORT_LID));

    if (trap == TRAP_SYSTEM_GUID) {
        stq_be_p(notice + NOTICE_VALUE, port->card->system_guid);
    } else {
        stl_be_p(notice + NOTICE_VALUE,
                 tavor_get(port->info, PORT_CAPABILITIES));
    }
}

void tavor_trap_bad_mkey(TavorPort *port, const uint8_t *mad, uint16_t slid)
{
    uint8_t *notice = new_notice(port, TRAP_MKEY, slid);
    unsigned hops = tavor_get(mad, MAD_HOP_COUNT);

    tavor_set(notice, MKEY_METHOD, tavor_get(mad, MAD_METHOD));
    tavor_set(notice, MKEY_ATTRIBUTE, tavor_get(mad, MAD_ATTRIBUTE));
    tavor_set(notice, MKEY_MODIFIER, tavor_get(mad, MAD_MODIFIER));
    memcpy(notice + MKEY_OFFERED, mad + MAD_MKEY, 8);
    if (tavor_get(mad, MAD_CLASS) == CLASS_DIRECTED) {
        tavor_set(notice, NOTICE_SECOND_LID, tavor_get(mad, MAD_DIRECTED_SLID));
        tavor_set(notice, MKEY_DIRECTED, true);
        tavor_set(notice, MKEY_PATH_CUT, hops >= MKEY_PATH_SIZE);
        hops = MIN(hops, MKEY_PATH_SIZE - 1);
        tavor_set(notice, MKEY_HOPS, hops);
        memcpy(notice + MKEY_PATH, mad + MAD_RETURN_PATH, hops + 1);
    }
}

void tavor_trap_bad_key(TavorPort *port, TavorTrap trap,
                        const TavorPacket *packet)
{
    uint8_t *notice = new_notice(port, trap, packet->slid);

    tavor_set(notice, NOTICE_SECOND_LID, packet->dlid);
    stl_be_p(notice + NOTICE_VALUE,
             trap == TRAP_PKEY ? packet->pkey : packet->qkey);
    tavor_set(notice, KEY_SL, packet->sl);
    tavor_set(notice, KEY_SOURCE_QP, packet->source_qpn);
    tavor_set(notice, KEY_DESTINATION_QP, packet->qpn);
    memcpy(notice + KEY_GIDS, packet->grh + GRH_SGID, 2 * GID_SIZE);
}

static void send_trap(TavorPort *port, TavorTrap trap)
{
    uint8_t mad[MAD_SIZE] = { 0 };
    TavorPacket packet = {
        .vl = VL_MANAGEMENT,
        .opcode = TRANSPORT_UD | OP_SEND_ONLY,
        .pkey = 0xffff,
        .payload = mad,
        .length = MAD_SIZE,
    };

    tavor_set(mad, MAD_BASE_VERSION, 1);
    tavor_set(mad, MAD_CLASS, CLASS_SUBNET);
    tavor_set(mad, MAD_CLASS_VERSION, 1);
    tavor_set(mad, MAD_METHOD, METHOD_TRAP);
    stq_be_p(mad + MAD_TRANSACTION, ++port->trap_transaction);
    tavor_set(mad, MAD_ATTRIBUTE, ATTRIBUTE_NOTICE);
    memcpy(mad + MAD_DATA, port->notices[trap], SMP_DATA_SIZE);
    port->card->stats.traps++;
    if (port->card->special_qps[0]) {
        tavor_datagram_receive_special(port, &packet);
    } else {
        packet.slid = tavor_get(port->info, PORT_LID);
        packet.dlid = tavor_get(port->info, PORT_SM_LID);
        packet.sl = tavor_get(port->info, PORT_SM_SL);
        tavor_route_send(port, &packet);
    }
}

void tavor_trap_deliver(TavorPort *port)
{
    if (!can_trap(port) || !tavor_can_dma(port->card)) {
        port->traps_waiting = 0;
    }
    if (port->traps_waiting && tavor_now() >= port->next_trap_time) {
        TavorTrap trap = ctz32(port->traps_waiting);

        port->traps_waiting &= ~BIT(trap);
        port->next_trap_time = tavor_now() +
            tavor_ib_time(tavor_get(port->info, PORT_SUBNET_TIMEOUT));
        send_trap(port, trap);
    }
    if (port->traps_waiting) {
        tavor_engine_wake_at(port->card, port->next_trap_time);
    }
}
