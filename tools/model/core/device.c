/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The QEMU device: its properties, realize and reset. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/core/cpu.h"
#include "system/tcg.h"
#include "hw/pci/pci_bridge.h"
#include "hw/qdev-properties.h"
#include "hw/qdev-properties-system.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
#include "family.h"
#include "../trace.h"

#define FIRST_DEFAULT_GUID 0x0002c90200400000ULL

/* The default of static-rates, which leaves the mask to the chip. */
#define RATES_OF_THE_CHIP UINT16_MAX

enum { DEFAULT_SYNC_US = 100 };

static DeviceRealize pci_realize;

static PCIDevice *bridge_above(Tavor *t)
{
    return pci_bridge_get_device(pci_get_bus(PCI_DEVICE(t)));
}

/* Resets everything but configuration space. */
static void reset_card_state(Tavor *t)
{
    timer_del(&t->catastrophe_timer);
    tavor_command_reset(t);
    tavor_firmware_reset(t);
    t->family->reset(t);
    t->event_causes = 0;
    t->firmware_dead = false;
    t->reads_all_ones = false;
    memset(t->error_buffer, 0, sizeof(t->error_buffer));
    memset(t->latches, 0, sizeof(t->latches));
    t->posted_count = 0;
    timer_del(&t->posted_timer);
    pci_irq_deassert(PCI_DEVICE(t));
}

/* The BARs stay mapped until the end, so that the referee sees accesses. */
void tavor_start_reset(Tavor *t)
{
    t->stats.resets++;
    if (t->faults.reset_ignored) {
        trace_tavor_reset("ignored");
        t->stats.faults_fired++;
        return;
    }
    trace_tavor_reset("started");
    if (t->family->check_host_memory) {
        t->family->check_host_memory(t);
    }
    t->resetting = true;
    reset_card_state(t);
    tavor_bridge_start_reset(bridge_above(t));
    if (t->faults.reset_hangs) {
        t->stats.faults_fired++;
    } else {
        timer_mod(&t->reset_timer,
                  tavor_now() + (int64_t)t->reset_ms * SCALE_MS);
    }
}

void tavor_finish_reset(Tavor *t)
{
    /* Resetting the MT23108's bridge resets the card behind it too. */
    if (!tavor_bridge_finish_reset(bridge_above(t))) {
        pci_device_reset(PCI_DEVICE(t));
    }
}

static void finish_reset_on_cpu(CPUState *cpu, run_on_cpu_data data)
{
    Tavor *t = data.host_ptr;

    BQL_LOCK_GUARD();
    if (DEVICE(t)->realized && t->resetting) {
        tavor_finish_reset(t);
    }
    object_unref(t);
}

/* Stock QEMU 10.0 can crash if BARs are unmapped while an emulated CPU runs. */
static void reset_timer_expired(void *t)
{
    if (tcg_enabled()) {
        async_safe_run_on_cpu(first_cpu, finish_reset_on_cpu,
                              RUN_ON_CPU_HOST_PTR(object_ref(t)));
    } else {
        tavor_finish_reset(t);
    }
}

static void tavor_bus_reset(DeviceState *dev)
{
    Tavor *t = TAVOR(dev);

    trace_tavor_reset("done");
    timer_del(&t->reset_timer);
    t->resetting = false;
    reset_card_state(t);
    tavor_config_reset(t);
}

static bool check_properties(Tavor *t, Error **errp)
{
    if (t->inta_pin > 39 && t->inta_pin != 63) {
        error_setg(errp, "inta-pin must be 0 to 39, or 63");
    } else if (t->static_rates > 0xf) {
        error_setg(errp, "static-rates must be a mask of the codes 0 to 3");
    } else if (t->loopback &&
               (qemu_chr_fe_backend_connected(&t->ports[0].cable.socket) ||
                qemu_chr_fe_backend_connected(&t->ports[1].cable.socket))) {
        error_setg(errp, "loopback=on leaves no port for a cable");
    } else if (!tavor_is_port(t, 2) &&
               qemu_chr_fe_backend_connected(&t->ports[1].cable.socket)) {
        error_setg(errp, "this card has no port for cable2");
    } else {
        return true;
    }
    return false;
}

static void tavor_power_on(Tavor *t)
{
    static unsigned cards;

    if (!t->guid) {
        t->guid = FIRST_DEFAULT_GUID + 4 * cards++;
    }
    timer_init_ns(&t->reset_timer, QEMU_CLOCK_VIRTUAL, reset_timer_expired, t);
    timer_init_ns(&t->catastrophe_timer, QEMU_CLOCK_VIRTUAL,
                  tavor_fault_catastrophe, t);
    timer_init_ns(&t->posted_timer, QEMU_CLOCK_VIRTUAL,
                  tavor_uar_enter_and_deliver_posted, t);
    tavor_readings_choose(t);
    tavor_engine_init(t);
    tavor_firmware_reset(t);
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_cable_init(&t->ports[i]);
    }
    t->powered = true;
}

static void tavor_realize(PCIDevice *pci, Error **errp)
{
    Tavor *t = TAVOR(pci);

    t->bar_sizes[BAR_REGISTERS / 2] = REGISTERS_SIZE;
    t->bar_sizes[BAR_UAR / 2] = UAR_AREA_SIZE;
    if (!t->family->init(t, errp) || !check_properties(t, errp) ||
        !tavor_firmware_parse_version(t, errp) ||
        (t->power_on_fault &&
         !tavor_fault_inject(t, t->power_on_fault, errp)) ||
        !tavor_capture_open(t, errp)) {
        return;
    }
    tavor_bars_init(t);
    if (tavor_config_init(t, errp)) {
        tavor_power_on(t);
    }
}

static void tavor_exit(PCIDevice *pci)
{
    Tavor *t = TAVOR(pci);

    reset_card_state(t);
    for (int i = 0; i < TAVOR_PORTS; i++) {
        tavor_cable_destroy(&t->ports[i]);
    }
    t->powered = false;
    /* A vCPU can still be on its way into a BAR. */
    t->faults.off_the_bus = true;
    timer_del(&t->reset_timer);
    timer_del(&t->engine_timer);
    timer_del(&t->sleep_timer);
    tavor_config_destroy(t);
}

/*
 * The chip decides between PCI-X and PCI Express, and the PCI core sizes
 * configuration space before it calls the device's own realize method.
 */
static void tavor_choose_chip_and_realize(DeviceState *dev, Error **errp)
{
    Tavor *t = TAVOR(dev);

    t->chip = tavor_chip_find(t->device_id, errp);
    if (!t->chip) {
        return;
    }
    t->family = t->chip->family;
    if (t->static_rates == RATES_OF_THE_CHIP) {
        t->static_rates = t->chip->static_rates;
    }
    g_free(t->family_state);
    t->family_state = g_malloc0(t->family->state_size);
    tavor_command_index_types(t);
    if (t->chip->pci_express) {
        PCI_DEVICE(dev)->cap_present |= QEMU_PCI_CAP_EXPRESS;
    }
    pci_realize(dev, errp);
}

static char *tavor_get_stats(Object *obj, Error **errp G_GNUC_UNUSED)
{
    return TAVOR(obj)->powered ? tavor_stats_text(TAVOR(obj)) : g_strdup("");
}

static void tavor_set_fault(Object *obj, const char *value, Error **errp)
{
    Tavor *t = TAVOR(obj);

    if (t->powered) {
        bool was_engaged = tavor_engine_enter(t);

        tavor_fault_inject(t, value, errp);
        tavor_engine_leave(t, was_engaged);
    } else {
        g_free(t->power_on_fault);
        t->power_on_fault = g_strdup(value);
    }
}

static void tavor_set_cable(Object *obj, const char *value, Error **errp)
{
    Tavor *t = TAVOR(obj);
    bool was_engaged;

    if (!t->powered) {
        error_setg(errp, "cable works on a running card; see cable1, cable2");
        return;
    }
    was_engaged = tavor_engine_enter(t);
    tavor_cable_control(t, value, errp);
    tavor_engine_leave(t, was_engaged);
}

static void tavor_instance_init(Object *obj)
{
    Tavor *t = TAVOR(obj);

    /* Unlike the other properties, this one can change while the card runs. */
    t->sync_us = DEFAULT_SYNC_US;
    object_property_add_uint32_ptr(obj, "sync-us", &t->sync_us,
                                   OBJ_PROP_FLAG_READWRITE);
    tavor_cache_init(&t->cache);
    tavor_objects_init(t);
    t->local_packets = g_byte_array_new();
    t->local_delivering = g_byte_array_new();
    for (int i = 0; i < TAVOR_PORTS; i++) {
        t->ports[i].card = t;
        t->ports[i].number = i + 1;
    }
}

static void tavor_instance_finalize(Object *obj)
{
    Tavor *t = TAVOR(obj);

    tavor_fault_clear(t);
    tavor_capture_close(t);
    tavor_objects_destroy(t);
    g_byte_array_unref(t->local_packets);
    g_byte_array_unref(t->local_delivering);
    g_free(t->power_on_fault);
    tavor_cache_destroy(&t->cache);
    g_free(t->family_state);
}

static const Property card_properties[] = {
    DEFINE_PROP_UINT16("vendor-id", Tavor, vendor_id, VENDOR_MELLANOX),
    DEFINE_PROP_UINT16("device-id", Tavor, device_id, DEVICE_MT23108),
    DEFINE_PROP_UINT64("guid", Tavor, guid, 0),
    DEFINE_PROP_UINT32("ddr", Tavor, ddr_mib, DEFAULT_DDR_MIB),
    DEFINE_PROP_BOOL("ddr-hidden", Tavor, ddr_hidden, false),
    DEFINE_PROP_BOOL("local-memory", Tavor, has_local_memory, false),
    DEFINE_PROP_BOOL("ipoib-checksum", Tavor, has_checksums, false),
    DEFINE_PROP_BOOL("msix", Tavor, has_msix, true),
    DEFINE_PROP_BOOL("srq", Tavor, has_srq, true),
    DEFINE_PROP_STRING("firmware", Tavor, firmware_text),
    DEFINE_PROP_UINT8("inta-pin", Tavor, inta_pin, 63),
    DEFINE_PROP_UINT16("static-rates", Tavor, static_rates, RATES_OF_THE_CHIP),
    DEFINE_PROP_UINT32("reset-ms", Tavor, reset_ms, 90),
    DEFINE_PROP_UINT32("reading", Tavor, reading_seed, 0),
    DEFINE_PROP_CHR("cable1", Tavor, ports[0].cable.socket),
    DEFINE_PROP_CHR("cable2", Tavor, ports[1].cable.socket),
    DEFINE_PROP_BOOL("loopback", Tavor, loopback, false),
    DEFINE_PROP_STRING("pcap", Tavor, capture_path),
};

static const VMStateDescription card_vmstate = {
    .name = TYPE_TAVOR,
    .unmigratable = true,
};

static void tavor_class_init(ObjectClass *class, void *data G_GNUC_UNUSED)
{
    DeviceClass *device = DEVICE_CLASS(class);
    PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);

    pci->realize = tavor_realize;
    pci->exit = tavor_exit;
    pci->config_read = tavor_config_read;
    pci->config_write = tavor_config_write;
    pci->vendor_id = VENDOR_MELLANOX;
    pci->device_id = DEVICE_MT23108;
    pci->class_id = PCI_CLASS_SERIAL_IB;
    device->desc = "Mellanox InfiniHost (Tavor) InfiniBand adapter";
    device->vmsd = &card_vmstate;
    device_class_set_parent_realize(device, tavor_choose_chip_and_realize,
                                    &pci_realize);
    device_class_set_legacy_reset(device, tavor_bus_reset);
    device_class_set_props(device, card_properties);
    set_bit(DEVICE_CATEGORY_NETWORK, device->categories);
    object_class_property_add_str(class, "stats", tavor_get_stats, NULL);
    object_class_property_add_str(class, "fault", NULL, tavor_set_fault);
    object_class_property_add_str(class, "cable", NULL, tavor_set_cable);
    tavor_readings_add_properties(class);
}

static const TypeInfo card_types[] = {
    {
        .name = TYPE_TAVOR,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(Tavor),
        .instance_init = tavor_instance_init,
        .instance_finalize = tavor_instance_finalize,
        .class_init = tavor_class_init,
        .interfaces = (InterfaceInfo[]) {
            { INTERFACE_CONVENTIONAL_PCI_DEVICE },
            { INTERFACE_PCIE_DEVICE },
            { }
        },
    },
};

DEFINE_TYPES(card_types)
