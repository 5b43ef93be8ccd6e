/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Port states, addresses, and the commands that open and close a port. */
#include "qemu/osdep.h"
#include "../core/command.h"
#include "../core/ring.h"
#include "../trace.h"

#define DEFAULT_GID_PREFIX 0xfe80000000000000ULL

enum {
    /* Traps, migration, SL mapping, system GUID, trap 144, reregistration. */
    CAPABILITIES_AT_RESET = 0x02400868,

    INIT_SET_SYSTEM_GUID = FLAG(0x00, 18),
    INIT_SET_NODE_GUID = FLAG(0x00, 17),
    INIT_SET_PORT_GUID = FLAG(0x00, 16),
    INIT_MTU = FLD(0x00, 15, 12),
    INIT_WIDTHS = FLD(0x00, 11, 8),
    INIT_VLS = FLD(0x00, 7, 4),
    INIT_GIDS = FLD(0x04, 15, 0),
    INIT_PKEYS = FLD(0x08, 15, 0),
    INIT_PORT_GUID = 0x10,
    INIT_NODE_GUID = 0x18,
    INIT_SYSTEM_GUID = 0x20,

    SET_SYSTEM_GUID = FLAG(0x00, 18),
    SET_CLEAR_QKEY_COUNTER = FLAG(0x00, 0),
    SET_CAPABILITIES = WORD(0x04),
    SET_NEW_SYSTEM_GUID = 0x08,
};

static void port_set_limits(TavorPort *port, unsigned mtu, unsigned widths,
                            unsigned lanes)
{
    tavor_set(port->info, PORT_MTU_CAPABILITY, mtu);
    tavor_set(port->info, PORT_NEIGHBOUR_MTU, mtu);
    tavor_set(port->info, PORT_WIDTHS_SUPPORTED, widths);
    tavor_set(port->info, PORT_WIDTHS_ENABLED, widths);
    tavor_set(port->info, PORT_VL_CAPABILITY, ctz32(lanes) + 1);
    tavor_set(port->info, PORT_OPERATIONAL_VLS, ctz32(lanes) + 1);
}

void tavor_port_reset(TavorPort *port)
{
    uint8_t *info = port->info;

    *port = (TavorPort) {
        .card = port->card, .number = port->number, .cable = port->cable,
    };
    stq_be_p(port->guids, port->card->guid + port->number);
    stw_be_p(port->pkeys, 0xffff);
    stq_be_p(info + PORT_GID_PREFIX, DEFAULT_GID_PREFIX);
    port_set_limits(port, TAVOR_MTU_CODE, WIDTH_1X | WIDTH_4X,
                    port->card->chip->data_lanes);
    tavor_set(info, PORT_CAPABILITIES, CAPABILITIES_AT_RESET);
    tavor_set(info, PORT_STATE, LINK_DOWN);
    tavor_set(info, PORT_DOWN_DEFAULT, PHYSICAL_POLLING);
    tavor_set(info, PORT_WIDTH_ACTIVE, WIDTH_4X);
    tavor_set(info, PORT_SPEEDS_SUPPORTED, SPEED_SDR);
    tavor_set(info, PORT_SPEEDS_ENABLED, SPEED_SDR);
    tavor_set(info, PORT_SPEED_ACTIVE, SPEED_SDR);
    tavor_set(info, PORT_HIGH_TABLE_SIZE, ARBITRATION_ENTRIES);
    tavor_set(info, PORT_LOW_TABLE_SIZE, ARBITRATION_ENTRIES);
    tavor_set(info, PORT_GUID_COUNT, TAVOR_GIDS);
    tavor_set(info, PORT_SUBNET_TIMEOUT, 18);
    tavor_set(info, PORT_RESPONSE_TIME, 16);
    tavor_set(info, PORT_THRESHOLDS, 0x88);
    tavor_port_train(port, false);
}

void tavor_port_set_state(TavorPort *port, unsigned state)
{
    uint8_t eqe[ENTRY_SIZE] = { 0 };

    if (state == tavor_port_state(port)) {
        return;
    }
    trace_tavor_port_state(port->number, state);
    tavor_set(port->info, PORT_STATE, state);
    tavor_count(port->counters, COUNTER_LINK_DOWNED, state == LINK_DOWN);
    if (state == LINK_DOWN || state == LINK_ACTIVE) {
        tavor_set(eqe, EQE_TYPE, EVENT_PORT_CHANGE);
        tavor_set(eqe, EQE_SUBTYPE,
                  state == LINK_DOWN ? PORT_EVENT_DOWN : PORT_EVENT_ACTIVE);
        tavor_set(eqe, EQE_PORT, port->number);
        tavor_event_post(port->card, eqe);
    }
}

void tavor_port_update_link(TavorPort *port)
{
    unsigned widths = port->training_widths & port->cable.peer_widths;

    if (!widths || port->cable.pulled) {
        tavor_set(port->info, PORT_PHYSICAL,
                  port->training_widths ? PHYSICAL_POLLING : PHYSICAL_DISABLED);
        tavor_port_set_state(port, LINK_DOWN);
    } else if (tavor_port_state(port) == LINK_DOWN) {
        tavor_set(port->info, PORT_PHYSICAL, PHYSICAL_UP);
        tavor_set(port->info, PORT_WIDTH_ACTIVE, pow2floor(widths));
        tavor_port_set_state(port, LINK_INIT);
    }
}

void tavor_port_train(TavorPort *port, bool enable)
{
    port->training_widths = enable && port->open
                            ? tavor_get(port->info, PORT_WIDTHS_ENABLED) : 0;
    tavor_cable_announce(port);
    tavor_port_update_link(port);
}

static uint16_t port_lmc_mask(const TavorPort *port)
{
    return BIT(tavor_get(port->info, PORT_LMC)) - 1;
}

uint8_t tavor_port_path_bits(const TavorPort *port, uint16_t lid)
{
    return lid < LID_MULTICAST ? lid & port_lmc_mask(port) : 0;
}

uint16_t tavor_port_lid(const TavorPort *port, uint16_t path_bits)
{
    return (tavor_get(port->info, PORT_LID) & ~port_lmc_mask(port)) |
           (path_bits & port_lmc_mask(port));
}

bool tavor_port_has_lid(const TavorPort *port, uint16_t lid)
{
    return tavor_get(port->info, PORT_LID) && tavor_port_lid(port, lid) == lid;
}

void tavor_port_gid(const TavorPort *port, unsigned index, uint8_t *gid)
{
    memcpy(gid, port->info + PORT_GID_PREFIX, 8);
    memcpy(gid + 8, port->guids + index * 8, 8);
}

uint8_t tavor_port_vl(const TavorPort *port, unsigned sl)
{
    return extract8(port->sl_to_vl[sl / 2], sl % 2 ? 0 : 4, 4);
}

TavorPort *tavor_port_require(Tavor *t, const TavorCommand *cmd,
                              uint32_t number)
{
    if (!tavor_is_port(t, number)) {
        tavor_refuse(t, cmd, STATUS_BAD_PARAMETER, "there is no port %u",
                     number);
        return NULL;
    }
    return &t->ports[number - 1];
}

/* iPXE tries two ports on every card, so that is no violation. */
TavorPort *tavor_port_try(Tavor *t, const TavorCommand *cmd, uint32_t number)
{
    if (number > t->chip->ports && number <= TAVOR_PORTS) {
        return NULL;
    }
    return tavor_port_require(t, cmd, number);
}

TavorStatus tavor_init_ib(Tavor *t, TavorCommand *cmd)
{
    TavorPort *port = tavor_port_try(t, cmd, cmd->modifier);
    unsigned mtu = tavor_get(cmd->in, INIT_MTU);
    unsigned widths = tavor_get(cmd->in, INIT_WIDTHS);
    unsigned lanes = tavor_get(cmd->in, INIT_VLS);

    if (!port) {
        return STATUS_BAD_PARAMETER;
    }
    if (!mtu || mtu > TAVOR_MTU_CODE || !is_power_of_2(lanes) ||
        lanes > t->chip->data_lanes ||
        !widths || widths > (WIDTH_1X | WIDTH_4X) ||
        tavor_get(cmd->in, INIT_GIDS) - 1 >= TAVOR_GIDS ||
        tavor_get(cmd->in, INIT_PKEYS) - 1 >= TAVOR_PKEYS) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "a value is 0 or beyond the device's limits");
    }
    if (tavor_get(cmd->in, INIT_SET_PORT_GUID)) {
        memcpy(port->guids, cmd->in + INIT_PORT_GUID, 8);
    }
    if (tavor_get(cmd->in, INIT_SET_NODE_GUID)) {
        t->node_guid = ldq_be_p(cmd->in + INIT_NODE_GUID);
    }
    if (tavor_get(cmd->in, INIT_SET_SYSTEM_GUID)) {
        t->system_guid = ldq_be_p(cmd->in + INIT_SYSTEM_GUID);
    }
    port_set_limits(port, mtu, widths, lanes);
    port->open = port->tables_sized = true;
    tavor_port_train(port, true);
    return STATUS_OK;
}

TavorStatus tavor_close_ib(Tavor *t, TavorCommand *cmd)
{
    TavorPort *port = tavor_port_require(t, cmd, cmd->modifier);

    if (!port) {
        return STATUS_BAD_PARAMETER;
    }
    port->open = false;
    tavor_port_train(port, false);
    return tavor_readings_release_status(t);
}

TavorStatus tavor_set_ib(Tavor *t, TavorCommand *cmd)
{
    TavorPort *port = tavor_port_require(t, cmd, cmd->modifier);
    uint32_t capabilities = tavor_get(cmd->in, SET_CAPABILITIES);

    if (!port) {
        return STATUS_BAD_PARAMETER;
    }
    if (tavor_get(cmd->in, SET_CLEAR_QKEY_COUNTER)) {
        tavor_set(port->info, PORT_QKEY_VIOLATIONS, 0);
    }
    if (tavor_get(cmd->in, SET_SYSTEM_GUID)) {
        t->system_guid = ldq_be_p(cmd->in + SET_NEW_SYSTEM_GUID);
        tavor_trap_port_changed(port, TRAP_SYSTEM_GUID);
    }
    if (capabilities != tavor_get(port->info, PORT_CAPABILITIES)) {
        tavor_set(port->info, PORT_CAPABILITIES, capabilities);
        tavor_trap_port_changed(port, TRAP_CAPABILITIES);
    }
    return STATUS_OK;
}
