/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The QEMU device. It is on no bus, so that no guest can reset it. */
#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "hw/qdev-properties-system.h"
#include "switch.h"

#define DEFAULT_GUID 0x0002c90200500000ULL

enum { NO_ROUTE = 0xff };

static void switch_realize(DeviceState *dev, Error **errp G_GNUC_UNUSED)
{
    TavorSwitch *s = TAVOR_SWITCH(dev);

    tavor_set(s->info, SWITCH_UNICAST_CAPACITY, sizeof(s->unicast));
    tavor_set(s->info, SWITCH_MULTICAST_CAPACITY, SWITCH_GROUPS);
    memset(s->unicast, NO_ROUTE, sizeof(s->unicast));
    stw_be_p(s->pkeys, 0xffff);
    timer_init_ms(&s->trap_timer, QEMU_CLOCK_VIRTUAL, tavor_switch_send_trap,
                  s);
    tavor_switch_ports_init(s);
}

#define CABLE(n) DEFINE_PROP_CHR("cable" #n, TavorSwitch, ports[n].cable.socket)

static const Property switch_properties[] = {
    DEFINE_PROP_UINT64("guid", TavorSwitch, guid, DEFAULT_GUID),
    CABLE(1), CABLE(2), CABLE(3), CABLE(4), CABLE(5), CABLE(6),
    CABLE(7), CABLE(8), CABLE(9), CABLE(10), CABLE(11), CABLE(12),
    CABLE(13), CABLE(14), CABLE(15), CABLE(16), CABLE(17), CABLE(18),
    CABLE(19), CABLE(20), CABLE(21), CABLE(22), CABLE(23), CABLE(24),
};
QEMU_BUILD_BUG_ON(ARRAY_SIZE(switch_properties) != 1 + SWITCH_PORTS);

static void switch_class_init(ObjectClass *class, void *data G_GNUC_UNUSED)
{
    DeviceClass *device = DEVICE_CLASS(class);

    device->desc = "InfiniBand switch for the cables of tavor cards";
    device->realize = switch_realize;
    device->hotpluggable = false;
    device_class_set_props(device, switch_properties);
    set_bit(DEVICE_CATEGORY_NETWORK, device->categories);
}

static const TypeInfo switch_types[] = {
    {
        .name = TYPE_TAVOR_SWITCH,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(TavorSwitch),
        .class_init = switch_class_init,
    },
};

DEFINE_TYPES(switch_types)
