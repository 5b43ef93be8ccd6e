/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unreliable datagrams: UD QPs, and QP0 and QP1 with their raw sends. */
#include "qemu/osdep.h"
#include "../core/family.h"

#define QKEY_FROM_CONTEXT BIT(31)

/* An LRH, a BTH and a DETH. */
enum { MIN_DATAGRAM_HEADERS = 28 };

/* Without a GRH, drivers end the GID in 2, in one byte order or the other. */
static bool vector_has_valid_gid(const uint8_t *vector)
{
    uint32_t last = tavor_get(vector, AV_DGID_LAST);

    return tavor_get(vector, PATH_GRH) || last == 2 || bswap32(last) == 2;
}

static TavorSyndrome check_address_vector(TavorQP *qp, const uint8_t *vector,
                                          uint64_t length)
{
    Tavor *t = qp->object.card;

    if (tavor_get(vector, AV_PD) != qp_get(qp, QPC_PD) ||
        (tavor_get(t->hca, HCA_CHECK_AV_PORT) &&
         tavor_get(vector, PATH_PORT) != qp_port(qp)->number)) {
        return SYNDROME_LOCAL_OPERATION;
    }
    if (!vector_has_valid_gid(vector)) {
        tavor_misuse(t, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                     "an address vector without a GRH does not end in 2");
    }
    if (length > MIN(256u << tavor_get(vector, AV_LOG_MESSAGE), qp_mtu(qp))) {
        return SYNDROME_LOCAL_LENGTH;
    }
    return SYNDROME_NONE;
}

static TavorSyndrome send_ud(TavorQP *qp, const TavorSend *send)
{
    TavorPort *port = qp_port(qp);
    uint32_t qkey = tavor_get(send->wqe, WQE_UD_QKEY);
    uint8_t vector[PATH_SIZE], payload[MAX_PAYLOAD];
    TavorSyndrome syndrome;
    TavorPacket packet = {
        .opcode = TRANSPORT_UD | (send->link.opcode == SEND_SEND
                                  ? OP_SEND_ONLY : OP_SEND_ONLY_IMMEDIATE),
        .solicited = tavor_get(send->wqe, WQE_SOLICIT),
        .migrated = true,
        .pkey = tavor_port_pkey(port, qp_path(qp, PATH_PKEY_INDEX)),
        .qpn = tavor_get(send->wqe, WQE_UD_QPN),
        .psn = send->psn,
        .qkey = qkey & QKEY_FROM_CONTEXT ? qp_get(qp, QPC_QKEY) : qkey,
        .source_qpn = qp->object.number,
        .immediate = tavor_get(send->wqe, WQE_IMMEDIATE),
        .payload = payload,
        .length = send->data.length,
    };

    if (!qp_family(qp)->read_address_vector(qp, send->wqe, vector)) {
        return SYNDROME_LOCAL_PROTECTION;
    }
    syndrome = check_address_vector(qp, vector, send->data.length);
    if (syndrome) {
        return syndrome;
    }
    if (!tavor_gather(qp, &send->data, 0, payload, packet.length)) {
        return SYNDROME_LOCAL_PROTECTION;
    }
    if (qp_family(qp)->insert_checksums) {
        qp_family(qp)->insert_checksums(qp, send->wqe, payload, packet.length);
    }
    tavor_path_fill_headers(port, vector, &packet);
    /* In an address vector, port 2's GID indexes follow port 1's. */
    if (packet.has_grh) {
        unsigned index = tavor_get(vector, PATH_GID_INDEX);

        tavor_port_gid(&port->card->ports[index / TAVOR_GIDS],
                       index % TAVOR_GIDS, packet.grh + GRH_SGID);
    }
    tavor_qp_pace(qp, tavor_get(vector, PATH_RATE), packet.length);
    tavor_route_send(port, &packet);
    return SYNDROME_NONE;
}

/* Software has built the whole packet, with room for the ICRC. */
static TavorSyndrome send_mlx(TavorQP *qp, const TavorSend *send)
{
    TavorPort *port = qp_port(qp);
    uint8_t wire[MAX_PACKET] = { 0 };
    size_t size = send->data.length + VCRC_SIZE;
    TavorPacket packet;

    if (send->data.length > sizeof(wire) - VCRC_SIZE) {
        return SYNDROME_LOCAL_LENGTH;
    }
    if (!tavor_gather(qp, &send->data, 0, wire, send->data.length)) {
        return SYNDROME_LOCAL_PROTECTION;
    }
    if (!tavor_packet_parse(&packet, wire, size) ||
        packet.dlid != tavor_get(send->wqe, WQE_MLX_DLID)) {
        tavor_misuse(port->card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                     "QP 0x%x: the packet in WQE 0x%x contradicts its length "
                     "or its LID", qp->object.number, send->link.address);
        return SYNDROME_LOCAL_OPERATION;
    }
    if (!tavor_get(send->wqe, WQE_MLX_KEEP_SLID)) {
        tavor_set(wire, LRH_SLID, tavor_port_lid(port, packet.slid));
    }
    if (!tavor_port_has_lid(port, packet.dlid)) {
        tavor_set(wire, LRH_VL,
                  tavor_get(send->wqe, WQE_MLX_VL15) ? VL_MANAGEMENT :
                  tavor_port_vl(port, tavor_get(send->wqe, WQE_MLX_SL)));
    }
    tavor_qp_pace(qp, tavor_get(send->wqe, WQE_MLX_RATE), packet.length);
    tavor_route_send_raw(port, wire, size);
    return SYNDROME_NONE;
}

TavorSyndrome tavor_datagram_send(TavorQP *qp, const TavorSend *send)
{
    return qp_service(qp) == SERVICE_UD ? send_ud(qp, send)
                                        : send_mlx(qp, send);
}

static bool ud_has_valid_vector(TavorQP *qp, const TavorSend *send)
{
    uint8_t vector[PATH_SIZE];

    return qp_family(qp)->read_address_vector(qp, send->wqe, vector) &&
           !check_address_vector(qp, vector, 0);
}

static bool mlx_has_headers(TavorQP *qp, const TavorSend *send)
{
    uint8_t headers[MIN_DATAGRAM_HEADERS];

    return tavor_gather(qp, &send->data, 0, headers, sizeof(headers)) &&
           tavor_get(headers, LRH_NEXT_HEADER) >= NEXT_HEADER_BTH;
}

/*
 * Checks a send that will only be flushed. Its length does not matter: a QP
 * that failed before RTR has no MTU.
 */
void tavor_datagram_inspect(TavorQP *qp, const TavorSend *send)
{
    const char *problem;

    if (send->syndrome && send->syndrome != SYNDROME_LOCAL_LENGTH) {
        problem = "is not a well-formed send";
    } else if (qp_service(qp) == SERVICE_UD) {
        problem = ud_has_valid_vector(qp, send) ? NULL
                                                : "has no valid address vector";
    } else {
        problem = mlx_has_headers(qp, send) ? NULL : "has no headers";
    }
    if (problem) {
        tavor_misuse(qp->object.card, qp_get(qp, QPC_UAR), VIOLATION_WQE,
                     "QP 0x%x: the flushed WQE 0x%x %s", qp->object.number,
                     send->link.address, problem);
    }
}

/* The buffer's first 40 bytes are for the GRH, even if there is none. */
static bool datagram_deliver(TavorQP *qp, const TavorPacket *packet)
{
    if (!tavor_receive_take(qp)) {
        return false;
    }
    if (tavor_receive_store(qp, GRH_SIZE, packet->payload, packet->length) &&
        (!packet->has_grh ||
         tavor_receive_store(qp, 0, packet->grh, GRH_SIZE))) {
        tavor_receive_complete(qp, packet, GRH_SIZE + packet->length);
    }
    return true;
}

static bool check_qkey(TavorPort *port, const TavorPacket *packet,
                       uint32_t qkey)
{
    if (packet->qkey != qkey) {
        port->card->stats.qkey_refusals++;
        tavor_count(port->info, PORT_QKEY_VIOLATIONS, 1);
        tavor_trap_bad_key(port, TRAP_QKEY, packet);
        tavor_route_drop(port, "wrong Q_Key");
    }
    return packet->qkey == qkey;
}

void tavor_datagram_receive(TavorQP *qp, TavorPort *port,
                            const TavorPacket *packet)
{
    if (qp_service(qp) != SERVICE_UD || qp_port(qp) != port ||
        !(packet->traits & HAS_DETH)) {
        tavor_route_drop(port, "wrong transport or port");
    } else if (tavor_route_match_pkey(port, packet,
                                      qp_path(qp, PATH_PKEY_INDEX), 1) >= 0 &&
               check_qkey(port, packet, qp_get(qp, QPC_QKEY)) &&
               !datagram_deliver(qp, packet)) {
        tavor_route_drop(port, "no receive WQE");
    }
}

/* For a packet to QP0 or QP1. */
void tavor_datagram_receive_special(TavorPort *port, const TavorPacket *packet)
{
    Tavor *t = port->card;
    uint32_t first = t->special_qps[packet->qpn];
    TavorQP *qp = tavor_object_find(t, TABLE_QP, first + port->number - 1);
    TavorPacket reported = *packet;

    if (packet->opcode != (TRANSPORT_UD | OP_SEND_ONLY) ||
        packet->length != MAD_SIZE) {
        tavor_route_drop(port, "not a MAD");
        return;
    }
    if (packet->qpn == 1) {
        int index = tavor_route_match_pkey(port, packet, 0, TAVOR_PKEYS);

        if (index < 0 || !check_qkey(port, packet, QKEY_GENERAL_SERVICES)) {
            return;
        }
        /* QP1's CQE has the P_Key index in place of immediate data. */
        reported.opcode = TRANSPORT_UD | OP_SEND_ONLY_IMMEDIATE;
        reported.immediate = index << 16;
    }
    if (!first) {
        tavor_mad_answer_in_firmware(port, packet);
    } else if (!qp || !qp_can_receive(qp) || !datagram_deliver(qp, &reported)) {
        tavor_count(port->counters, COUNTER_VL15_DROPPED, !packet->qpn);
        tavor_route_drop(port, "no receive WQE for a MAD");
    }
}
