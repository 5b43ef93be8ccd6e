/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The PCI-X bridge inside the MT23108, which the card's reset wipes too. */
#include "qemu/osdep.h"
#include "hw/pci/pci_bridge.h"
#include "hw/pci/pci_bus.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"
#include "tavor.h"

enum {
    PCIX_CAPABILITY = 0x70,
    PCIX_SIZE = 0x10,
    PCIX_SECONDARY_STATUS = PCIX_CAPABILITY + 0x02,
    PCIX_BRIDGE_STATUS = PCIX_CAPABILITY + 0x04,
    PCIX_UPSTREAM_SPLIT = PCIX_CAPABILITY + 0x08,
    PCIX_DOWNSTREAM_SPLIT = PCIX_CAPABILITY + 0x0c,

    /* Split transaction control: the limit in 31:16, the capacity in 15:0. */
    SPLIT_AT_RESET = 0x00200020,
};

OBJECT_DECLARE_SIMPLE_TYPE(TavorBridge, TAVOR_BRIDGE)

struct TavorBridge {
    PCIBridge parent_obj;
    uint16_t vendor_id;
    uint8_t chassis_nr;
    bool resetting;
};

static TavorBridge *to_tavor_bridge(PCIDevice *pci)
{
    return (TavorBridge *)object_dynamic_cast(OBJECT(pci), TYPE_TAVOR_BRIDGE);
}

void tavor_bridge_start_reset(PCIDevice *pci)
{
    TavorBridge *bridge = to_tavor_bridge(pci);

    if (bridge) {
        bridge->resetting = true;
    }
}

bool tavor_bridge_finish_reset(PCIDevice *pci)
{
    if (!to_tavor_bridge(pci)) {
        return false;
    }
    pci_device_reset(pci);
    pci_bridge_update_mappings(PCI_BRIDGE(pci));
    return true;
}

static uint32_t tavor_bridge_config_read(PCIDevice *pci, uint32_t address,
                                         int size)
{
    if (TAVOR_BRIDGE(pci)->resetting) {
        return MAKE_64BIT_MASK(0, size * 8);
    }
    return pci_default_read_config(pci, address, size);
}

static void tavor_bridge_config_write(PCIDevice *pci, uint32_t address,
                                      uint32_t value, int size)
{
    if (!TAVOR_BRIDGE(pci)->resetting) {
        pci_bridge_write_config(pci, address, value, size);
    }
}

static void tavor_bridge_reset(DeviceState *dev)
{
    PCIDevice *pci = PCI_DEVICE(dev);

    TAVOR_BRIDGE(dev)->resetting = false;
    pci_bridge_reset(dev);
    pci->config[PCI_LATENCY_TIMER] = 0;
    pci_set_long(pci->config + PCIX_UPSTREAM_SPLIT, SPLIT_AT_RESET);
    pci_set_long(pci->config + PCIX_DOWNSTREAM_SPLIT, SPLIT_AT_RESET);
}

static void tavor_bridge_realize(PCIDevice *pci, Error **errp)
{
    if (pci_add_capability(pci, PCI_CAP_ID_PCIX, PCIX_CAPABILITY, PCIX_SIZE,
                           errp) < 0) {
        return;
    }
    pci_bridge_initfn(pci, TYPE_PCI_BUS);
    pci_config_set_vendor_id(pci->config, TAVOR_BRIDGE(pci)->vendor_id);
    pci->wmask[PCI_LATENCY_TIMER] = 0xff;
    pci_set_word(pci->config + PCIX_SECONDARY_STATUS,
                 PCI_X_SSTATUS_64BIT | PCI_X_SSTATUS_133MHZ);
    pci_set_long(pci->config + PCIX_BRIDGE_STATUS,
                 PCI_X_STATUS_64BIT | PCI_X_STATUS_133MHZ);
    pci_set_long(pci->wmask + PCIX_UPSTREAM_SPLIT, 0xffff0000);
    pci_set_long(pci->wmask + PCIX_DOWNSTREAM_SPLIT, 0xffff0000);
}

static const Property bridge_properties[] = {
    DEFINE_PROP_UINT16("vendor-id", TavorBridge, vendor_id, VENDOR_MELLANOX),
    /* A pSeries machine names a bridge by this. The guest does not see it. */
    DEFINE_PROP_UINT8("chassis_nr", TavorBridge, chassis_nr, 1),
};

static const VMStateDescription bridge_vmstate = {
    .name = TYPE_TAVOR_BRIDGE,
    .unmigratable = true,
};

static void tavor_bridge_class_init(ObjectClass *class,
                                    void *data G_GNUC_UNUSED)
{
    DeviceClass *device = DEVICE_CLASS(class);
    PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);

    pci->realize = tavor_bridge_realize;
    pci->exit = pci_bridge_exitfn;
    pci->config_read = tavor_bridge_config_read;
    pci->config_write = tavor_bridge_config_write;
    pci->vendor_id = VENDOR_MELLANOX;
    pci->device_id = DEVICE_MT23108_BRIDGE;
    pci->revision = 0xa1;
    device->desc = "Mellanox MT23108 PCI-X bridge";
    device->vmsd = &bridge_vmstate;
    device_class_set_legacy_reset(device, tavor_bridge_reset);
    device_class_set_props(device, bridge_properties);
    set_bit(DEVICE_CATEGORY_BRIDGE, device->categories);
}

static const TypeInfo bridge_types[] = {
    {
        .name = TYPE_TAVOR_BRIDGE,
        .parent = TYPE_PCI_BRIDGE,
        .instance_size = sizeof(TavorBridge),
        .class_init = tavor_bridge_class_init,
        .interfaces = (InterfaceInfo[]) {
            { INTERFACE_CONVENTIONAL_PCI_DEVICE },
            { }
        },
    },
};

DEFINE_TYPES(bridge_types)
