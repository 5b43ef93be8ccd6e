/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BARs: control registers, doorbell pages, and card memory. */
#include "qemu/osdep.h"
#include "family.h"

enum {
    REG_HCR = 0x80680,
    REG_RESET = 0xf0010,
    REG_CLEAR_PIN_LOW = REG_CLEAR_PIN_HIGH + 4,
};

/* Counts an access. Returns false if a reset or a fault keeps it out. */
bool tavor_bar_accepts(Tavor *t, int bar, hwaddr address, bool write)
{
    /* On PCI, no access overtakes an earlier posted write. */
    if (bar != BAR_UAR || !write) {
        tavor_uar_deliver_posted(t);
    }
    if (write) {
        t->stats.mmio_writes++;
    } else {
        t->stats.mmio_reads++;
    }
    if (t->resetting) {
        tavor_violation(t, VIOLATION_RESET,
                        "%s BAR %d + 0x%" HWADDR_PRIx " during reset",
                        write ? "write to" : "read of", bar, address);
        return false;
    }
    if (t->reads_all_ones && !t->faults.off_the_bus) {
        return write && bar == BAR_REGISTERS && address == REG_RESET;
    }
    return !t->faults.off_the_bus;
}

static bool check_register_access(Tavor *t, hwaddr address, unsigned size)
{
    if (size < 4 || address % size) {
        tavor_violation(t, VIOLATION_REGISTER,
                        "%u-byte access at BAR 0 + 0x%" HWADDR_PRIx,
                        size, address);
        return false;
    }
    return true;
}

static uint32_t bar0_read_word(Tavor *t, hwaddr address)
{
    uint32_t value;

    switch (address) {
    case REG_HCR ... REG_HCR + HCR_SIZE - 1:
        return ldl_be_p(t->hcr + (address - REG_HCR));
    case ERROR_BUFFER ... ERROR_BUFFER + ERROR_BUFFER_WORDS * 4 - 1:
        return t->error_buffer[(address - ERROR_BUFFER) / 4];
    default:
        if (t->family->read_register &&
            t->family->read_register(t, address, &value)) {
            return value;
        }
        tavor_violation(t, VIOLATION_REGISTER,
                        "nothing to read at BAR 0 + 0x%" HWADDR_PRIx, address);
        return 0;
    }
}

static void clear_intx_pins(Tavor *t, uint64_t pins)
{
    if (pins & BIT_ULL(t->inta_pin)) {
        pci_irq_deassert(PCI_DEVICE(t));
    }
}

static void bar0_write_word(Tavor *t, hwaddr address, uint32_t value)
{
    switch (address) {
    case REG_HCR ... REG_HCR + HCR_SIZE - 1:
        tavor_command_write_hcr(t, address - REG_HCR, value);
        break;
    case REG_CLEAR_PIN_HIGH:
        clear_intx_pins(t, (uint64_t)value << 32);
        break;
    case REG_CLEAR_PIN_LOW:
        clear_intx_pins(t, value);
        break;
    case REG_RESET:
        if (value == 1) {
            tavor_start_reset(t);
            break;
        }
        /* fall through */
    default:
        if (t->family->write_register(t, address, value)) {
            break;
        }
        tavor_violation(t, VIOLATION_REGISTER,
                        "0x%08x means nothing at BAR 0 + 0x%" HWADDR_PRIx,
                        value, address);
    }
}

static uint64_t tavor_bar0_read(void *t, hwaddr address, unsigned size)
{
    uint64_t value = 0;

    if (!tavor_bar_accepts(t, BAR_REGISTERS, address, false) ||
        !check_register_access(t, address, size)) {
        return UINT64_MAX;
    }
    for (unsigned i = 0; i < size; i += 4) {
        value = value << 32 | bar0_read_word(t, address + i);
    }
    return value;
}

static void tavor_bar0_write(void *t, hwaddr address, uint64_t value,
                             unsigned size)
{
    if (!tavor_bar_accepts(t, BAR_REGISTERS, address, true) ||
        !check_register_access(t, address, size)) {
        return;
    }
    if (size == 8) {
        bar0_write_word(t, address, value >> 32);
        address += 4;
    }
    bar0_write_word(t, address, value);
}

static uint64_t tavor_bar2_read(void *opaque, hwaddr address,
                                unsigned size G_GNUC_UNUSED)
{
    Tavor *t = opaque;

    if (tavor_bar_accepts(t, BAR_UAR, address, false)) {
        tavor_misuse(t, address / (UAR_AREA_SIZE / tavor_uar_count(t)),
                     VIOLATION_DOORBELL,
                     "read of write-only BAR 2 + 0x%" HWADDR_PRIx, address);
    }
    return UINT64_MAX;
}

static void tavor_bar2_write(void *t, hwaddr address, uint64_t value,
                             unsigned size)
{
    if (tavor_bar_accepts(t, BAR_UAR, address, true)) {
        tavor_uar_write(t, address, value, size);
    }
}

static const MemoryRegionOps bar0_ops =
    TAVOR_BAR_OPS(tavor_bar0_read, tavor_bar0_write);
static const MemoryRegionOps bar2_ops =
    TAVOR_BAR_OPS(tavor_bar2_read, tavor_bar2_write);

static void register_bar(Tavor *t, int bar, const char *name,
                         const MemoryRegionOps *ops, uint8_t type)
{
    MemoryRegion *region = &t->bars[bar / 2];
    uint64_t size = t->bar_sizes[bar / 2];

    if (size) {
        memory_region_init_io(region, OBJECT(t), ops, t, name, size);
        pci_register_bar(PCI_DEVICE(t), bar,
                         PCI_BASE_ADDRESS_MEM_TYPE_64 | type, region);
    }
}

void tavor_bars_init(Tavor *t)
{
    const uint8_t prefetchable = PCI_BASE_ADDRESS_MEM_PREFETCH;

    register_bar(t, BAR_REGISTERS, "tavor-registers", &bar0_ops, 0);
    register_bar(t, BAR_UAR, "tavor-uar", &bar2_ops, prefetchable);
    register_bar(t, BAR_DDR, "tavor-ddr", &tavor_memory_bar_ops, prefetchable);
}
