/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The subnet management agent. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "../core/tavor.h"

enum {
    ARBITRATION_LOW = 1,
    ARBITRATION_HIGH = 3,
};

static void expire_mkey_lease(TavorPort *port)
{
    if (port->lease_end && tavor_now() >= port->lease_end) {
        port->lease_end = 0;
        tavor_set(port->info, PORT_MKEY_LEVEL, 0);
    }
}

bool tavor_sma_check_mkey(TavorPort *port, const uint8_t *mad, uint16_t slid,
                          bool *hide_key)
{
    uint64_t key = ldq_be_p(port->info + PORT_MKEY);
    unsigned level, lease = tavor_get(port->info, PORT_MKEY_LEASE);

    expire_mkey_lease(port);
    if (!key || key == ldq_be_p(mad + MAD_MKEY)) {
        port->lease_end = 0;
        return true;
    }
    level = tavor_get(port->info, PORT_MKEY_LEVEL);
    if (tavor_get(mad, MAD_METHOD) == METHOD_GET && level < 2) {
        *hide_key = level == 1;
        return true;
    }
    port->card->stats.mkey_refusals++;
    tavor_count(port->info, PORT_MKEY_VIOLATIONS, 1);
    tavor_trap_bad_mkey(port, mad, slid);
    if (lease && !port->lease_end) {
        port->lease_end = tavor_now() + lease * NANOSECONDS_PER_SECOND;
    }
    return false;
}

static void get_node_info(const TavorPort *port, uint8_t *data)
{
    const Tavor *t = port->card;

    memset(data, 0, SMP_DATA_SIZE);
    tavor_set(data, NODE_VERSIONS_AND_TYPE, 0x010101);
    tavor_set(data, NODE_PORTS, t->chip->ports);
    stq_be_p(data + NODE_SYSTEM_GUID, t->system_guid);
    stq_be_p(data + NODE_GUID, t->node_guid);
    memcpy(data + NODE_PORT_GUID, port->guids, 8);
    tavor_set(data, NODE_PKEYS, TAVOR_PKEYS);
    tavor_set(data, NODE_DEVICE, t->device_id);
    tavor_set(data, NODE_REVISION, t->chip->revision);
    tavor_set(data, NODE_LOCAL_PORT, port->number);
    tavor_set(data, NODE_VENDOR, OUI_MELLANOX);
}

static bool set_bounded_field(TavorPort *port, const uint8_t *request,
                              TavorField field, uint32_t max)
{
    uint32_t value = tavor_get(request, field);

    if (value && value <= max) {
        tavor_set(port->info, field, value);
    }
    return value && value <= max;
}

/* 0 keeps what is enabled, and @all enables all that is supported. */
static bool set_enabled_mask(TavorPort *port, const uint8_t *request,
                             TavorField enabled, TavorField supported,
                             uint32_t all)
{
    uint32_t value = tavor_get(request, enabled);
    uint32_t possible = tavor_get(port->info, supported);

    if (value != all && value & ~possible) {
        return false;
    }
    if (value) {
        tavor_set(port->info, enabled, value & possible);
    }
    return true;
}

static bool set_port_fields(TavorPort *port, const uint8_t *request)
{
    static const TavorField stored[] = {
        WORD(PORT_MKEY), WORD(PORT_MKEY + 4), WORD(PORT_GID_PREFIX),
        WORD(PORT_GID_PREFIX + 4), PORT_MKEY_LEASE, PORT_MKEY_LEVEL, PORT_LMC,
        PORT_SM_SL, PORT_HIGH_LIMIT, PORT_INIT_REPLY, PORT_SUBNET_TIMEOUT,
        PORT_THRESHOLDS,
    };
    static const TavorField counters[] = {
        PORT_MKEY_VIOLATIONS, PORT_PKEY_VIOLATIONS, PORT_QKEY_VIOLATIONS,
    };
    uint8_t *info = port->info;
    bool ok = true;

    for (size_t i = 0; i < ARRAY_SIZE(stored); i++) {
        tavor_copy_field(info, request, stored[i]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
        if (!tavor_get(request, counters[i])) {
            tavor_set(info, counters[i], 0);
        }
    }
    ok &= set_bounded_field(port, request, PORT_LID, LID_MULTICAST - 1);
    ok &= set_bounded_field(port, request, PORT_SM_LID, LID_MULTICAST - 1);
    ok &= set_bounded_field(port, request, PORT_NEIGHBOUR_MTU,
                            tavor_get(info, PORT_MTU_CAPABILITY));
    ok &= !tavor_get(request, PORT_OPERATIONAL_VLS) ||
          set_bounded_field(port, request, PORT_OPERATIONAL_VLS,
                            tavor_get(info, PORT_VL_CAPABILITY));
    ok &= !tavor_get(request, PORT_DOWN_DEFAULT) ||
          set_bounded_field(port, request, PORT_DOWN_DEFAULT, PHYSICAL_POLLING);
    ok &= set_enabled_mask(port, request, PORT_WIDTHS_ENABLED,
                           PORT_WIDTHS_SUPPORTED, 0xff);
    ok &= set_enabled_mask(port, request, PORT_SPEEDS_ENABLED,
                           PORT_SPEEDS_SUPPORTED, 0xf);
    return ok;
}

static bool set_port_state(TavorPort *port, const uint8_t *request)
{
    unsigned state = tavor_get(request, PORT_STATE);
    unsigned physical = tavor_get(request, PORT_PHYSICAL);
    unsigned now = tavor_port_state(port);

    if (physical > PHYSICAL_DISABLED || (physical && state > LINK_DOWN)) {
        return false;
    }
    if (physical || state == LINK_DOWN) {
        bool enable = physical ? physical != PHYSICAL_DISABLED
                               : port->training_widths;

        tavor_port_train(port, false);
        tavor_port_train(port, enable);
    } else if ((state == LINK_ARMED || state == LINK_ACTIVE) &&
               (now == state || now == state - 1)) {
        tavor_port_set_state(port, state);
    } else if (state) {
        return false;
    }
    return true;
}

static uint16_t sma_port_info(TavorPort *port, uint8_t *data, uint32_t modifier,
                              bool set, bool hide_key)
{
    unsigned number = extract32(modifier, 0, 31) ?: port->number;
    bool reregister = set && tavor_get(data, PORT_REREGISTER), ok = true;
    TavorPort *subject;

    if (!tavor_is_port(port->card, number)) {
        return MAD_BAD_FIELD;
    }
    subject = &port->card->ports[number - 1];
    expire_mkey_lease(subject);
    if (set && subject == port) {
        ok = set_port_fields(port, data);
        ok &= set_port_state(port, data);
    }
    memcpy(data, subject->info, SMP_DATA_SIZE);
    tavor_set(data, PORT_LOCAL_NUMBER, port->number);
    tavor_set(data, PORT_REREGISTER, reregister);
    if (hide_key) {
        stq_be_p(data + PORT_MKEY, 0);
    }
    return ok ? 0 : MAD_BAD_FIELD;
}

/* The first @fixed bytes of a table cannot be set. */
static uint16_t sma_table_block(uint8_t *data, bool set, uint8_t *table,
                                size_t size, uint64_t block, size_t fixed)
{
    uint64_t offset = block * SMP_DATA_SIZE;

    if (offset >= size) {
        return MAD_BAD_FIELD;
    }
    size = MIN(size - offset, SMP_DATA_SIZE);
    fixed = block ? 0 : fixed;
    if (set) {
        memcpy(table + offset + fixed, data + fixed, size - fixed);
    }
    memset(data, 0, SMP_DATA_SIZE);
    memcpy(data, table + offset, size);
    return 0;
}

static bool block_is_too_early(const TavorPort *port, uint32_t block)
{
    return port->card->readings.early_tables_refused && block &&
           !port->tables_sized;
}

uint16_t tavor_sma_process(TavorPort *port, uint8_t *mad, bool hide_key)
{
    unsigned attribute = tavor_get(mad, MAD_ATTRIBUTE);
    uint32_t modifier = tavor_get(mad, MAD_MODIFIER), high = modifier >> 16;
    bool set = tavor_get(mad, MAD_METHOD) == METHOD_SET;
    uint8_t *data = mad + MAD_DATA;

    if (set && attribute <= ATTRIBUTE_NODE_INFO) {
        return MAD_BAD_ATTRIBUTE;
    }
    switch (attribute) {
    case ATTRIBUTE_NODE_DESCRIPTION:
        strpadcpy((char *)data, SMP_DATA_SIZE,
                  port->card->chip->node_description, '\0');
        return 0;
    case ATTRIBUTE_NODE_INFO:
        get_node_info(port, data);
        return 0;
    case ATTRIBUTE_PORT_INFO:
        return sma_port_info(port, data, modifier, set, hide_key);
    case ATTRIBUTE_GUID_INFO:
        if (block_is_too_early(port, modifier)) {
            return MAD_BAD_FIELD;
        }
        return sma_table_block(data, set, port->guids, sizeof(port->guids),
                               modifier, 8);
    case ATTRIBUTE_PKEY_TABLE:
        if (block_is_too_early(port, modifier & 0xffff)) {
            return MAD_BAD_FIELD;
        }
        return sma_table_block(data, set, port->pkeys, sizeof(port->pkeys),
                               modifier & 0xffff, 0);
    case ATTRIBUTE_SL_TO_VL:
        return sma_table_block(data, set, port->sl_to_vl,
                               sizeof(port->sl_to_vl), 0, 0);
    case ATTRIBUTE_VL_ARBITRATION:
        if (high != ARBITRATION_LOW && high != ARBITRATION_HIGH) {
            return MAD_BAD_FIELD;
        }
        return sma_table_block(data, set,
                               port->arbitration[high == ARBITRATION_HIGH],
                               sizeof(port->arbitration[0]), 0, 0);
    default:
        return MAD_BAD_ATTRIBUTE;
    }
}
