/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The switch's ports: their link states, and their ends of the cables. */
#include "qemu/osdep.h"
#include "switch.h"
#include "../trace.h"

enum {
    CAPABILITY_TRAPS = 1 << 3,
    CAPABILITY_SYSTEM_GUID = 1 << 11,
    EIGHT_LANES = 4,
};

static void set_state(TavorSwitchPort *port, unsigned state)
{
    trace_tavor_switch_port_state(port->number, state);
    tavor_set(port->info, PORT_STATE, state);
    tavor_count(port->counters, COUNTER_LINK_DOWNED, state == LINK_DOWN);
}

static unsigned offered_widths(const TavorSwitchPort *port)
{
    return tavor_get(port->info, PORT_PHYSICAL) == PHYSICAL_DISABLED
           ? 0 : tavor_get(port->info, PORT_WIDTHS_ENABLED);
}

static void update_link(void *opaque)
{
    TavorSwitchPort *port = opaque;
    unsigned widths = offered_widths(port) & port->cable.peer_widths;
    bool up = widths && !port->cable.pulled;

    if (up == (tavor_get(port->info, PORT_STATE) != LINK_DOWN)) {
        return;
    }
    if (up) {
        tavor_set(port->info, PORT_WIDTH_ACTIVE, pow2floor(widths));
    }
    if (offered_widths(port)) {
        tavor_set(port->info, PORT_PHYSICAL,
                  up ? PHYSICAL_UP : PHYSICAL_POLLING);
    }
    set_state(port, up ? LINK_INIT : LINK_DOWN);
    tavor_switch_report_link(port->owner);
}

static void train(TavorSwitchPort *port, unsigned physical)
{
    tavor_set(port->info, PORT_PHYSICAL, physical);
    tavor_frames_queue_state(&port->cable, FRAME_TRAINING,
                             offered_widths(port));
    update_link(port);
}

/* For a Set of PortInfo, where 0 changes nothing. False refuses it. */
bool tavor_switch_port_set_state(TavorSwitchPort *port, unsigned state,
                                 unsigned physical)
{
    unsigned now = tavor_get(port->info, PORT_STATE);

    if (physical > PHYSICAL_DISABLED || (physical && state > LINK_DOWN)) {
        return false;
    }
    if (physical || state == LINK_DOWN) {
        bool enable = physical ? physical != PHYSICAL_DISABLED
                               : offered_widths(port);

        train(port, PHYSICAL_DISABLED);
        train(port, enable ? PHYSICAL_POLLING : PHYSICAL_DISABLED);
        return true;
    }
    if (state >= LINK_ARMED && state <= LINK_ACTIVE && state - now <= 1) {
        set_state(port, state);
        return true;
    }
    return !state;
}

void tavor_switch_flush(TavorSwitch *s)
{
    for (int i = 1; i <= SWITCH_PORTS; i++) {
        tavor_frames_flush(&s->ports[i].cable);
    }
}

/* As with credits on a real link, a slow receiver holds its senders back. */
static bool cable_can_receive(void *opaque)
{
    TavorSwitchPort *port = opaque;

    while (port->waits_for) {
        unsigned out = ctz32(port->waits_for);

        if (tavor_frames_are_congested(&port->owner->ports[out].cable)) {
            return false;
        }
        port->waits_for &= ~BIT(out);
    }
    return true;
}

static void cable_receive(void *port, const uint8_t *wire, size_t size)
{
    tavor_switch_receive(port, wire, size);
}

static void cable_bad_frame(void *port)
{
    tavor_switch_drop(port, COUNTER_RECEIVE_ERRORS, "unknown frame");
}

static bool cable_enter(void *port G_GNUC_UNUSED)
{
    return false;
}

static void cable_leave(void *port, bool entered G_GNUC_UNUSED)
{
    tavor_switch_flush(((TavorSwitchPort *)port)->owner);
}

static void cable_connected(void *opaque)
{
    TavorSwitchPort *port = opaque;

    port->cable.pulled = false;
    tavor_frames_queue_state(&port->cable, FRAME_TRAINING,
                             offered_widths(port));
    tavor_frames_flush(&port->cable);
}

static const TavorCableOps switch_cable_ops = {
    /* Less than a card's, which would else drop its packets for other ports. */
    .stall_ms = 5000,
    .can_receive = cable_can_receive,
    .receive = cable_receive,
    .bad_frame = cable_bad_frame,
    .link_changed = update_link,
    .enter = cable_enter,
    .leave = cable_leave,
    .connected = cable_connected,
};

static void init_info(uint8_t *info, bool has_cable)
{
    static const struct {
        TavorField field;
        uint32_t value;
    } at_power_on[] = {
        { PORT_WIDTHS_SUPPORTED, WIDTH_1X | WIDTH_4X },
        { PORT_WIDTHS_ENABLED, WIDTH_1X | WIDTH_4X },
        { PORT_WIDTH_ACTIVE, WIDTH_4X },
        { PORT_SPEEDS_SUPPORTED, SPEED_SDR },
        { PORT_SPEEDS_ENABLED, SPEED_SDR },
        { PORT_SPEED_ACTIVE, SPEED_SDR },
        { PORT_DOWN_DEFAULT, PHYSICAL_POLLING },
        { PORT_MTU_CAPABILITY, TAVOR_MTU_CODE },
        { PORT_NEIGHBOUR_MTU, TAVOR_MTU_CODE },
        { PORT_VL_CAPABILITY, EIGHT_LANES },
        { PORT_OPERATIONAL_VLS, EIGHT_LANES },
    };

    for (size_t i = 0; i < ARRAY_SIZE(at_power_on); i++) {
        tavor_set(info, at_power_on[i].field, at_power_on[i].value);
    }
    tavor_set(info, PORT_STATE, has_cable ? LINK_DOWN : LINK_ACTIVE);
    tavor_set(info, PORT_PHYSICAL, has_cable ? PHYSICAL_POLLING : PHYSICAL_UP);
    if (!has_cable) {
        tavor_set(info, PORT_CAPABILITIES,
                  CAPABILITY_TRAPS | CAPABILITY_SYSTEM_GUID);
        tavor_set(info, PORT_RESPONSE_TIME, 16);
    }
}

void tavor_switch_ports_init(TavorSwitch *s)
{
    for (int i = 0; i <= SWITCH_PORTS; i++) {
        TavorSwitchPort *port = &s->ports[i];

        port->owner = s;
        port->number = i;
        init_info(port->info, i);
        if (i) {
            tavor_frames_init(&port->cable, &switch_cable_ops, port);
        }
    }
}
