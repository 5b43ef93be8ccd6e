/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands management datagrams to the firmware's agents. */
#include "qemu/osdep.h"
#include "../core/command.h"

enum {
    MAD_IFC_SKIP_MKEY = 1,
    MAX_HOPS = 63,
};

static bool is_smp(const uint8_t *mad)
{
    return tavor_get(mad, MAD_CLASS) == CLASS_SUBNET ||
           tavor_get(mad, MAD_CLASS) == CLASS_DIRECTED;
}

static uint16_t mad_run_agent(TavorPort *port, uint8_t *mad, bool hide_key)
{
    unsigned method = tavor_get(mad, MAD_METHOD);

    if (tavor_get(mad, MAD_BASE_VERSION) != 1 ||
        tavor_get(mad, MAD_CLASS_VERSION) != 1) {
        return MAD_BAD_VERSION;
    }
    if (method != METHOD_GET && method != METHOD_SET) {
        return MAD_BAD_METHOD;
    }
    if (is_smp(mad)) {
        return tavor_sma_process(port, mad, hide_key);
    }
    if (tavor_get(mad, MAD_CLASS) == CLASS_PERFORMANCE) {
        return tavor_pma_process(port, mad);
    }
    return MAD_BAD_ATTRIBUTE;
}

/* Turns @mad into its response, or returns false to discard it. */
static bool mad_process(TavorPort *port, uint8_t *mad, uint16_t slid,
                        bool check_mkey)
{
    unsigned class = tavor_get(mad, MAD_CLASS);
    unsigned method = tavor_get(mad, MAD_METHOD);
    bool hide_key = false;

    if (method & METHOD_RESPONSE || method == METHOD_TRAP ||
        (!is_smp(mad) && class != CLASS_PERFORMANCE &&
         class != CLASS_VENDOR_FIRST && class != CLASS_VENDOR_SECOND)) {
        return false;
    }
    if (is_smp(mad) && check_mkey &&
        !tavor_sma_check_mkey(port, mad, slid, &hide_key)) {
        return false;
    }
    if (is_smp(mad) && method == METHOD_TRAP_REPRESS) {
        port->card->stats.traps_repressed++;
        return true;
    }
    tavor_set(mad, MAD_STATUS, mad_run_agent(port, mad, hide_key));
    tavor_set(mad, MAD_METHOD, METHOD_GET_RESPONSE);
    return true;
}

TavorStatus tavor_mad_ifc(Tavor *t, TavorCommand *cmd)
{
    TavorPort *port = tavor_port_try(t, cmd, cmd->modifier & 0xff);

    if (!port) {
        return STATUS_BAD_PARAMETER;
    }
    memcpy(cmd->out, cmd->in, MAD_SIZE);
    return mad_process(port, cmd->out, cmd->modifier >> 16,
                       !(cmd->op_modifier & MAD_IFC_SKIP_MKEY))
           ? STATUS_OK : STATUS_MAD_DROPPED;
}

/* Firmware answers MADs itself until CONF_SPECIAL_QP gives the host the QP. */
void tavor_mad_answer_in_firmware(TavorPort *port, const TavorPacket *packet)
{
    uint8_t mad[MAD_SIZE];
    TavorPacket reply = *packet;
    unsigned hops = tavor_get(packet->payload, MAD_HOP_COUNT);
    bool directed = tavor_get(packet->payload, MAD_CLASS) == CLASS_DIRECTED;

    memcpy(mad, packet->payload, MAD_SIZE);
    if (is_smp(mad) != !packet->qpn ||
        (directed &&
         (hops > MAX_HOPS || tavor_get(mad, MAD_HOP_POINTER) != hops)) ||
        !mad_process(port, mad, packet->slid, true) ||
        tavor_get(mad, MAD_METHOD) != METHOD_GET_RESPONSE) {
        return;
    }
    if (directed) {
        tavor_set(mad, MAD_RETURNING, true);
        mad[MAD_RETURN_PATH + hops] = port->number;
    }
    reply.dlid = packet->slid;
    reply.slid = packet->dlid;
    reply.qpn = packet->source_qpn;
    reply.source_qpn = packet->qpn;
    reply.payload = mad;
    memcpy(reply.grh + GRH_SGID, packet->grh + GRH_DGID, GID_SIZE);
    memcpy(reply.grh + GRH_DGID, packet->grh + GRH_SGID, GID_SIZE);
    tavor_route_send(port, &reply);
}
