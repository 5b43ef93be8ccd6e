/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The chips that the model can be. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "family.h"

/* The MT25204 has had two device ids. */
#define MT25204(id) { \
    .device_id = id, \
    .family = &tavor_icm_family, \
    .revision = 0xa0, \
    .ports = 1, \
    .data_lanes = 4, \
    .pci_express = true, \
    .sinai = true, \
    .static_rates = 0xf, \
    .unreported_rates = 0xf, \
    .node_description = "MT25204 InfiniHostLx Mellanox Technologies", \
    .board_id = "MT_03B0120001", \
    .firmware = { 1, 2, 0 }, \
    .old_firmware = { 1, 0, 800 }, \
}

static const TavorChip chips[] = {
    {
        .device_id = DEVICE_MT23108,
        .family = &tavor_ddr_family,
        .revision = 0xa1,
        .ports = 2,
        .data_lanes = 8,
        .static_rates = 0x3,
        .unreported_rates = 0x3,
        .node_description = "MT23108 InfiniHost Mellanox Technologies",
        .firmware = { 3, 5, 0 },
        .old_firmware = { 3, 0, 2 },
    },
    {
        .device_id = DEVICE_MT25208_COMPAT,
        .family = &tavor_ddr_family,
        .revision = 0xa0,
        .ports = 2,
        .data_lanes = 8,
        .pci_express = true,
        .static_rates = 0x3,
        .unreported_rates = 0x3,
        .node_description = "MT25208 InfiniHostEx Mellanox Technologies",
        .board_id = "MT_00B0010001",
        .firmware = { 4, 8, 200 },
        .old_firmware = { 4, 6, 2 },
    },
    {
        .device_id = DEVICE_MT25208,
        .family = &tavor_icm_family,
        .revision = 0xa0,
        .ports = 2,
        .data_lanes = 8,
        .pci_express = true,
        .static_rates = 0xf,
        .unreported_rates = 0x3,
        .node_description = "MT25208 InfiniHostEx Mellanox Technologies",
        .board_id = "MT_00B0010001",
        .firmware = { 5, 3, 0 },
        .old_firmware = { 5, 1, 400 },
    },
    MT25204(DEVICE_MT25204),
    MT25204(DEVICE_MT25204_EARLY),
};

const TavorChip *tavor_chip_find(uint16_t device_id, Error **errp)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
        if (chips[i].device_id == device_id) {
            return &chips[i];
        }
        g_string_append_printf(known, "%s0x%04x", i ? " or " : "",
                               chips[i].device_id);
    }
    error_setg(errp, "device-id must be %s", known->str);
    return NULL;
}
