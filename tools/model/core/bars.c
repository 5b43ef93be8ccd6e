/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The three BARs: control registers, doorbell pages and card memory. */
#include "qemu/osdep.h"
#include "command.h"

enum {
    REG_HCR = 0x80680,
    REG_CAUSE_HIGH = 0x80700,
    REG_CAUSE_LOW = 0x80704,
    REG_CLEAR_CAUSE_HIGH = 0x80708,
    REG_CLEAR_CAUSE_LOW = 0x8070c,
    REG_RESET = 0xf0010,
    REG_CLEAR_PIN_HIGH = 0xf00d8,
    REG_CLEAR_PIN_LOW = 0xf00dc,
};

/* Counts an access and tells whether the card takes it. */
static bool reaches_card(Tavor *t, int bar, hwaddr address, bool write)
{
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

static bool is_whole_words(Tavor *t, hwaddr address, unsigned size)
{
    if (size < 4 || address % size) {
        tavor_violation(t, VIOLATION_REGISTER,
                        "%u-byte access at BAR 0 + 0x%" HWADDR_PRIx,
                        size, address);
        return false;
    }
    return true;
}

static uint32_t read_register(Tavor *t, hwaddr address)
{
    switch (address) {
    case REG_HCR ... REG_HCR + HCR_SIZE - 1:
        return ldl_be_p(t->hcr + (address - REG_HCR));
    case REG_CAUSE_HIGH:
        return t->event_causes >> 32;
    case REG_CAUSE_LOW:
        return t->event_causes;
    case ERROR_BUFFER ... ERROR_BUFFER + ERROR_BUFFER_WORDS * 4 - 1:
        return t->error_buffer[(address - ERROR_BUFFER) / 4];
    default:
        tavor_violation(t, VIOLATION_REGISTER,
                        "nothing to read at BAR 0 + 0x%" HWADDR_PRIx, address);
        return 0;
    }
}

static void clear_pins(Tavor *t, uint64_t pins)
{
    if (pins & BIT_ULL(t->inta_pin)) {
        pci_irq_deassert(PCI_DEVICE(t));
    }
}

static void write_register(Tavor *t, hwaddr address, uint32_t value)
{
    switch (address) {
    case REG_HCR ... REG_HCR + HCR_SIZE - 1:
        tavor_command_write_hcr(t, address - REG_HCR, value);
        break;
    case REG_CLEAR_CAUSE_HIGH:
        t->event_causes &= ~((uint64_t)value << 32);
        break;
    case REG_CLEAR_CAUSE_LOW:
        t->event_causes &= ~(uint64_t)value;
        break;
    case REG_CLEAR_PIN_HIGH:
        clear_pins(t, (uint64_t)value << 32);
        break;
    case REG_CLEAR_PIN_LOW:
        clear_pins(t, value);
        break;
    case REG_RESET:
        if (value == 1) {
            tavor_start_reset(t);
            break;
        }
        /* fall through */
    default:
        tavor_violation(t, VIOLATION_REGISTER,
                        "0x%08x means nothing at BAR 0 + 0x%" HWADDR_PRIx,
                        value, address);
    }
}

static uint64_t registers_read(void *t, hwaddr address, unsigned size)
{
    uint64_t value = 0;

    if (!reaches_card(t, BAR_REGISTERS, address, false) ||
        !is_whole_words(t, address, size)) {
        return UINT64_MAX;
    }
    for (unsigned i = 0; i < size; i += 4) {
        value = value << 32 | read_register(t, address + i);
    }
    return value;
}

static void registers_write(void *t, hwaddr address, uint64_t value,
                            unsigned size)
{
    if (!reaches_card(t, BAR_REGISTERS, address, true) ||
        !is_whole_words(t, address, size)) {
        return;
    }
    if (size == 8) {
        write_register(t, address, value >> 32);
        address += 4;
    }
    write_register(t, address, value);
}

static uint64_t uar_read(void *opaque, hwaddr address,
                         unsigned size G_GNUC_UNUSED)
{
    Tavor *t = opaque;

    if (reaches_card(t, BAR_UAR, address, false)) {
        tavor_misuse(t, address / (UAR_AREA_SIZE / tavor_uar_count(t)),
                     VIOLATION_DOORBELL,
                     "read of write-only BAR 2 + 0x%" HWADDR_PRIx, address);
    }
    return UINT64_MAX;
}

static void uar_write(void *t, hwaddr address, uint64_t value, unsigned size)
{
    if (reaches_card(t, BAR_UAR, address, true)) {
        tavor_uar_write(t, address, value, size);
    }
}

static uint64_t ddr_read(void *opaque, hwaddr address, unsigned size)
{
    Tavor *t = opaque;
    uint8_t bytes[8];

    t->stats.ddr_reads++;
    if (!reaches_card(t, BAR_DDR, address, false) ||
        address + size > tavor_ddr_size(t)) {
        return UINT64_MAX;
    }
    tavor_ddr_copy(t, address, bytes, size, false);
    return ldn_be_p(bytes, size);
}

static void ddr_write(void *opaque, hwaddr address, uint64_t value,
                      unsigned size)
{
    Tavor *t = opaque;
    uint8_t bytes[8];

    t->stats.ddr_writes++;
    if (!reaches_card(t, BAR_DDR, address, true) ||
        address + size > tavor_ddr_size(t)) {
        return;
    }
    tavor_layout_check_write(t, address, size);
    stn_be_p(bytes, size, value);
    tavor_ddr_copy(t, address, bytes, size, true);
}

/* Every access arrives whole, to be counted once and judged as it was made. */
#define BAR_OPS(reader, writer) { \
    .read = reader, \
    .write = writer, \
    .endianness = DEVICE_BIG_ENDIAN, \
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = 1 }, \
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = 1 }, \
}

static const struct {
    const char *name;
    uint8_t type;
    MemoryRegionOps ops;
} bars[TAVOR_BARS] = {
    { "tavor-registers", 0, BAR_OPS(registers_read, registers_write) },
    { "tavor-uar", PCI_BASE_ADDRESS_MEM_PREFETCH,
      BAR_OPS(uar_read, uar_write) },
    { "tavor-ddr", PCI_BASE_ADDRESS_MEM_PREFETCH,
      BAR_OPS(ddr_read, ddr_write) },
};

void tavor_bars_init(Tavor *t)
{
    for (int i = 0; i < TAVOR_BARS; i++) {
        if (t->bar_sizes[i]) {
            memory_region_init_io(&t->bars[i], OBJECT(t), &bars[i].ops, t,
                                  bars[i].name, t->bar_sizes[i]);
            pci_register_bar(PCI_DEVICE(t), i * 2,
                             PCI_BASE_ADDRESS_MEM_TYPE_64 | bars[i].type,
                             &t->bars[i]);
        }
    }
}
