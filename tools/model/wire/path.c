/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paths of connected QPs: addressing, checks on arrival and migration. */
#include "qemu/osdep.h"
#include "../core/qp.h"

/* @path is a QP's path or an address vector. */
void tavor_path_fill_headers(const TavorPort *port, const uint8_t *path,
                             TavorPacket *packet)
{
    packet->sl = tavor_get(path, PATH_SL);
    packet->vl = tavor_port_vl(port, packet->sl);
    packet->dlid = tavor_get(path, PATH_DLID);
    packet->slid = tavor_port_lid(port, tavor_get(path, PATH_SOURCE_BITS));
    packet->has_grh = tavor_get(path, PATH_GRH);
    if (packet->has_grh) {
        tavor_set(packet->grh, GRH_CLASS_AND_FLOW,
                  tavor_get(path, PATH_CLASS_AND_FLOW));
        tavor_set(packet->grh, GRH_HOP_LIMIT, tavor_get(path, PATH_HOP_LIMIT));
        tavor_port_gid(port, tavor_get(path, PATH_GID_INDEX) % TAVOR_GIDS,
                       packet->grh + GRH_SGID);
        memcpy(packet->grh + GRH_DGID, path + PATH_DGID, GID_SIZE);
    }
}

static unsigned qp_transport(const TavorQP *qp)
{
    return qp_service(qp) == SERVICE_RC ? TRANSPORT_RC : TRANSPORT_UC;
}

void tavor_path_send(TavorQP *qp, TavorPacket *packet)
{
    TavorPort *port = qp_port(qp);

    tavor_path_fill_headers(port, qp->context + QPC_PRIMARY, packet);
    packet->opcode |= qp_transport(qp);
    packet->migrated = qp_get(qp, QPC_MIGRATION) == MIGRATION_MIGRATED;
    packet->pkey = tavor_port_pkey(port, qp_path(qp, PATH_PKEY_INDEX));
    packet->qpn = qp_get(qp, QPC_REMOTE_QPN);
    tavor_qp_pace(qp, qp_path(qp, PATH_RATE), packet->length);
    tavor_route_send(port, packet);
}

static void report_failed_migration(TavorQP *qp)
{
    /* Report it once for each arming, not once for each packet. */
    if (!qp->migration_failed) {
        qp->migration_failed = true;
        tavor_event_raise(qp->object.card, EVENT_MIGRATION_FAILED,
                          qp->object.number);
    }
}

void tavor_path_migrate(TavorQP *qp)
{
    tavor_set(qp->context, QPC_MIGRATION, MIGRATION_MIGRATED);
    if (!tavor_get(qp->context + QPC_ALTERNATE, PATH_PORT)) {
        report_failed_migration(qp);
        return;
    }
    memcpy(qp->context + QPC_PRIMARY, qp->context + QPC_ALTERNATE, PATH_SIZE);
    qp->object.card->stats.path_migrations++;
    tavor_event_raise(qp->object.card, EVENT_PATH_MIGRATED, qp->object.number);
    tavor_requester_restart(qp);
}

static bool packet_matches_path(const uint8_t *path, const TavorPort *port,
                                const TavorPacket *packet)
{
    uint8_t gid[GID_SIZE];

    if (tavor_get(path, PATH_PORT) != port->number ||
        tavor_get(path, PATH_DLID) != packet->slid) {
        return false;
    }
    if (!packet->has_grh || !tavor_get(path, PATH_GRH)) {
        return true;
    }
    tavor_port_gid(port, tavor_get(path, PATH_GID_INDEX), gid);
    return !memcmp(packet->grh + GRH_SGID, path + PATH_DGID, GID_SIZE) &&
           !memcmp(packet->grh + GRH_DGID, gid, GID_SIZE);
}

static bool path_accepts_packet(TavorQP *qp, TavorPort *port,
                                const TavorPacket *packet)
{
    unsigned migration = qp_get(qp, QPC_MIGRATION);
    bool migrating = migration == MIGRATION_ARMED && packet->migrated;
    const uint8_t *path = qp->context +
                          (migrating ? QPC_ALTERNATE : QPC_PRIMARY);

    if ((packet->opcode & TRANSPORT_MASK) != qp_transport(qp)) {
        tavor_route_drop(port, "wrong transport");
        return false;
    }
    if (!packet_matches_path(path, port, packet)) {
        if (migrating) {
            report_failed_migration(qp);
        }
        tavor_route_drop(port, "wrong path");
        return false;
    }
    if (tavor_route_match_pkey(port, packet, tavor_get(path, PATH_PKEY_INDEX),
                               1) < 0) {
        return false;
    }
    if (migrating) {
        tavor_path_migrate(qp);
    } else if (migration == MIGRATION_REARM && !packet->migrated) {
        tavor_set(qp->context, QPC_MIGRATION, MIGRATION_ARMED);
    }
    return true;
}

void tavor_path_receive(TavorQP *qp, TavorPort *port, const TavorPacket *packet)
{
    if (!path_accepts_packet(qp, port, packet)) {
        return;
    }
    if (packet->traits & IS_RESPONSE) {
        tavor_requester_receive(qp, packet);
    } else {
        tavor_responder_receive(qp, packet);
    }
}
