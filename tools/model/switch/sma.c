/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The switch's subnet management agent. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "switch.h"

enum {
    ATTRIBUTE_SWITCH_INFO = 0x12,
    ATTRIBUTE_UNICAST_TABLE = 0x19,
    ATTRIBUTE_MULTICAST_TABLE = 0x1b,

    /* The InfiniScale III, which has as many ports. */
    DEVICE_MT47396 = 47396,
};

static void get_node_info(const TavorSwitchPort *in, uint8_t *data)
{
    static const int guids[] = { NODE_SYSTEM_GUID, NODE_GUID, NODE_PORT_GUID };

    memset(data, 0, SMP_DATA_SIZE);
    for (size_t i = 0; i < ARRAY_SIZE(guids); i++) {
        stq_be_p(data + guids[i], in->owner->guid);
    }
    tavor_set(data, NODE_VERSIONS_AND_TYPE, 0x010102);
    tavor_set(data, NODE_PORTS, SWITCH_PORTS);
    tavor_set(data, NODE_PKEYS, sizeof(in->owner->pkeys) / 2);
    tavor_set(data, NODE_DEVICE, DEVICE_MT47396);
    tavor_set(data, NODE_LOCAL_PORT, in->number);
    tavor_set(data, NODE_VENDOR, OUI_MELLANOX);
}

static bool set_switch_info(TavorSwitch *s, const uint8_t *request)
{
    if (tavor_get(request, SWITCH_UNICAST_TOP) >= sizeof(s->unicast)) {
        return false;
    }
    tavor_copy_field(s->info, request, SWITCH_UNICAST_TOP);
    tavor_copy_field(s->info, request, SWITCH_DEFAULT_PORTS);
    tavor_copy_field(s->info, request, SWITCH_LIFE_TIME);
    if (tavor_get(request, SWITCH_STATE_CHANGED)) {
        tavor_set(s->info, SWITCH_STATE_CHANGED, false);
    }
    return true;
}

/* Port 0 has the addresses, and no link. */
static bool set_addresses(uint8_t *info, const uint8_t *request)
{
    if (tavor_get(request, PORT_LID) >= LID_MULTICAST ||
        tavor_get(request, PORT_SM_LID) >= LID_MULTICAST) {
        return false;
    }
    memcpy(info + PORT_MKEY, request + PORT_MKEY, 8);
    memcpy(info + PORT_GID_PREFIX, request + PORT_GID_PREFIX, 8);
    tavor_copy_field(info, request, PORT_LID);
    tavor_copy_field(info, request, PORT_SM_LID);
    tavor_copy_field(info, request, PORT_MKEY_LEASE);
    tavor_copy_field(info, request, PORT_SUBNET_TIMEOUT);
    return true;
}

/* 0 keeps a field, and more than the port can do gives what it can. */
static void set_up_to(uint8_t *info, const uint8_t *request, TavorField field,
                      TavorField limit)
{
    if (tavor_get(request, field)) {
        tavor_set(info, field,
                  MIN(tavor_get(request, field), tavor_get(info, limit)));
    }
}

static bool set_link(TavorSwitchPort *port, const uint8_t *request)
{
    set_up_to(port->info, request, PORT_WIDTHS_ENABLED, PORT_WIDTHS_SUPPORTED);
    set_up_to(port->info, request, PORT_NEIGHBOUR_MTU, PORT_MTU_CAPABILITY);
    set_up_to(port->info, request, PORT_OPERATIONAL_VLS, PORT_VL_CAPABILITY);
    return tavor_switch_port_set_state(port, tavor_get(request, PORT_STATE),
                                       tavor_get(request, PORT_PHYSICAL));
}

static bool access_port_info(TavorSwitchPort *in, uint8_t *data, bool set,
                             unsigned number)
{
    TavorSwitchPort *port;
    bool ok;

    if (number > SWITCH_PORTS) {
        return false;
    }
    port = &in->owner->ports[number];
    ok = !set ||
         (number ? set_link(port, data) : set_addresses(port->info, data));
    memcpy(data, port->info, SMP_DATA_SIZE);
    tavor_set(data, PORT_LOCAL_NUMBER, in->number);
    return ok;
}

static bool access_block(uint8_t *data, bool set, uint8_t *table, size_t size,
                         size_t block)
{
    if (block >= size / SMP_DATA_SIZE) {
        return false;
    }
    table += block * SMP_DATA_SIZE;
    memcpy(set ? table : data, set ? data : table, SMP_DATA_SIZE);
    return true;
}

uint16_t tavor_switch_sma_process(TavorSwitchPort *in, uint8_t *mad)
{
    TavorSwitch *s = in->owner;
    unsigned attribute = tavor_get(mad, MAD_ATTRIBUTE);
    uint32_t modifier = tavor_get(mad, MAD_MODIFIER), mask = modifier >> 28;
    bool set = tavor_get(mad, MAD_METHOD) == METHOD_SET, ok = true;
    uint8_t *data = mad + MAD_DATA;

    if (set && attribute <= ATTRIBUTE_NODE_INFO) {
        return MAD_BAD_ATTRIBUTE;
    }
    switch (attribute) {
    case ATTRIBUTE_NODE_DESCRIPTION:
        strpadcpy((char *)data, SMP_DATA_SIZE, TYPE_TAVOR_SWITCH, '\0');
        break;
    case ATTRIBUTE_NODE_INFO:
        get_node_info(in, data);
        break;
    case ATTRIBUTE_SWITCH_INFO:
        ok = !set || set_switch_info(s, data);
        memcpy(data, s->info, SMP_DATA_SIZE);
        break;
    case ATTRIBUTE_PORT_INFO:
        ok = access_port_info(in, data, set, extract32(modifier, 0, 31));
        break;
    case ATTRIBUTE_PKEY_TABLE:
        ok = access_block(data, set, s->pkeys, sizeof(s->pkeys), modifier);
        break;
    case ATTRIBUTE_UNICAST_TABLE:
        ok = access_block(data, set, s->unicast, sizeof(s->unicast), modifier);
        break;
    case ATTRIBUTE_MULTICAST_TABLE:
        ok = mask < GROUP_MASKS &&
             access_block(data, set, s->multicast[mask],
                          sizeof(s->multicast[0]), extract32(modifier, 0, 9));
        break;
    default:
        return MAD_BAD_ATTRIBUTE;
    }
    return ok ? 0 : MAD_BAD_FIELD;
}
