/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The performance management agent. */
#include "qemu/osdep.h"
#include "../core/tavor.h"

enum {
    ATTRIBUTE_CLASS_PORT_INFO = 0x01,
    ATTRIBUTE_PORT_COUNTERS = 0x12,
    PMA_DATA_SIZE = MAD_SIZE - MAD_DATA,

    CLASS_VERSIONS = FLD(0, 31, 16),
    CLASS_RESPONSE_TIME = FLD(4, 4, 0),
    COUNTERS_SELECT = FLD(0, 15, 0),
};

/* By bit of CounterSelect. The others count errors that are not modelled. */
static const TavorField selectable[16] = {
    [2] = COUNTER_LINK_DOWNED,
    [3] = COUNTER_RECEIVE_ERRORS,
    [5] = COUNTER_RELAY_ERRORS,
    [6] = COUNTER_SEND_DISCARDS,
    [11] = COUNTER_VL15_DROPPED,
    [12] = COUNTER_WORDS_SENT,
    [13] = COUNTER_WORDS_RECEIVED,
    [14] = COUNTER_PACKETS_SENT,
    [15] = COUNTER_PACKETS_RECEIVED,
};

static uint16_t pma_port_counters(uint8_t *counters, uint8_t *data, bool set)
{
    unsigned number = tavor_get(data, COUNTERS_PORT);
    unsigned select = tavor_get(data, COUNTERS_SELECT);

    if (!counters) {
        return MAD_BAD_FIELD;
    }
    for (size_t bit = 0; set && bit < ARRAY_SIZE(selectable); bit++) {
        if (select & BIT(bit) && selectable[bit]) {
            tavor_set(counters, selectable[bit], 0);
        }
    }
    memset(data, 0, PMA_DATA_SIZE);
    memcpy(data, counters, COUNTERS_SIZE);
    tavor_set(data, COUNTERS_PORT, number);
    tavor_set(data, COUNTERS_SELECT, select);
    return 0;
}

uint16_t tavor_pma_answer(uint8_t *mad, const uint8_t *port_info,
                          uint8_t *counters)
{
    unsigned attribute = tavor_get(mad, MAD_ATTRIBUTE);
    bool set = tavor_get(mad, MAD_METHOD) == METHOD_SET;
    uint8_t *data = mad + MAD_DATA;

    if (attribute == ATTRIBUTE_PORT_COUNTERS) {
        return pma_port_counters(counters, data, set);
    }
    if (attribute != ATTRIBUTE_CLASS_PORT_INFO || set) {
        return MAD_BAD_ATTRIBUTE;
    }
    memset(data, 0, PMA_DATA_SIZE);
    tavor_set(data, CLASS_VERSIONS, 0x0101);
    tavor_set(data, CLASS_RESPONSE_TIME,
              tavor_get(port_info, PORT_RESPONSE_TIME));
    return 0;
}

uint16_t tavor_pma_process(TavorPort *port, uint8_t *mad)
{
    unsigned number = tavor_get(mad + MAD_DATA, COUNTERS_PORT);
    Tavor *t = port->card;

    return tavor_pma_answer(mad, port->info, tavor_is_port(t, number)
                            ? t->ports[number - 1].counters : NULL);
}
