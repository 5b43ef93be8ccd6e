/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The card's own memory, which the host reaches through BAR 4. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "family.h"

/* Far from the addresses that a host uses for DMA. */
#define HIDDEN_START 0xfc80000000ULL

enum {
    MEMORY_START = 0x00,
    MEMORY_END = 0x08,
    MEMORY_HIDDEN = FLAG(0x10, 4),
    MEMORY_PROTECTION = FLD(0x10, 1, 0),
    PROTECTION_ECC_CORRECT = 3,
    DIMM_HIDDEN = FLAG(0x40, 25),
    DIMM_MIB = FLD(0x40, 15, 0),
    DIMM_START = 0x50,
};

/* Card memory is allocated in chunks, each when it is first touched. */
#define CHUNK_SIZE (64 * KiB)

static uint8_t *memory_new_junk_chunk(uint64_t seed)
{
    uint8_t *chunk = g_malloc(CHUNK_SIZE);

    for (unsigned i = 0; i < CHUNK_SIZE; i += 8) {
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
        stq_le_p(chunk + i, seed);
    }
    return chunk;
}

uint8_t *tavor_memory_bytes(Tavor *t, uint64_t offset)
{
    uint8_t **chunk;

    assert(offset < tavor_memory_size(t));
    if (!t->memory) {
        t->memory = g_new0(uint8_t *, tavor_memory_size(t) / CHUNK_SIZE);
    }
    chunk = &t->memory[offset / CHUNK_SIZE];
    if (!*chunk) {
        *chunk = memory_new_junk_chunk(offset / CHUNK_SIZE);
    }
    return *chunk + offset % CHUNK_SIZE;
}

void tavor_memory_copy(Tavor *t, uint64_t offset, void *buf, size_t size,
                       bool write)
{
    while (size) {
        size_t part = MIN(size, CHUNK_SIZE - offset % CHUNK_SIZE);
        uint8_t *bytes = tavor_memory_bytes(t, offset);

        memcpy(write ? bytes : buf, write ? buf : bytes, part);
        offset += part;
        buf += part;
        size -= part;
    }
}

void tavor_memory_free(Tavor *t)
{
    if (t->memory) {
        for (size_t i = 0; i < tavor_memory_size(t) / CHUNK_SIZE; i++) {
            g_free(t->memory[i]);
        }
        g_clear_pointer(&t->memory, g_free);
    }
}

bool tavor_memory_init(Tavor *t, Error **errp)
{
    if (!is_power_of_2(t->ddr_mib) || t->ddr_mib < 8 || t->ddr_mib > 2048) {
        error_setg(errp, "ddr must be a power of two from 8 to 2048 (MiB)");
        return false;
    }
    t->bar_sizes[BAR_DDR / 2] = t->ddr_hidden ? 0 : tavor_memory_size(t);
    return true;
}

TavorStatus tavor_memory_locate(Tavor *t, const TavorCommand *cmd,
                                uint64_t *start)
{
    *start = HIDDEN_START;
    if (t->bar_sizes[BAR_DDR / 2]) {
        *start = pci_get_bar_addr(PCI_DEVICE(t), BAR_DDR);
        if (*start == PCI_BAR_UNMAPPED) {
            tavor_violation(t, VIOLATION_CONFIG, "%s: BAR 4 has no address",
                            tavor_command_name(t, cmd->opcode));
            return STATUS_DDR_FAILURE;
        }
    }
    return STATUS_OK;
}

void tavor_report_memory(Tavor *t, uint8_t *out, uint64_t start)
{
    stq_be_p(out + MEMORY_START, start);
    stq_be_p(out + MEMORY_END, start + tavor_memory_size(t) - 1);
    tavor_set(out, MEMORY_HIDDEN, t->ddr_hidden);
    tavor_set(out, MEMORY_PROTECTION, PROTECTION_ECC_CORRECT);
    tavor_set(out, DIMM_HIDDEN, t->ddr_hidden);
    tavor_set(out, DIMM_MIB, t->ddr_mib);
    stq_be_p(out + DIMM_START, start);
}

static uint64_t tavor_bar4_read(void *opaque, hwaddr address, unsigned size)
{
    Tavor *t = opaque;
    uint8_t bytes[8];

    t->stats.ddr_reads++;
    if (!tavor_bar_accepts(t, BAR_DDR, address, false) ||
        address + size > tavor_memory_size(t)) {
        return UINT64_MAX;
    }
    tavor_memory_copy(t, address, bytes, size, false);
    return ldn_be_p(bytes, size);
}

static void tavor_bar4_write(void *opaque, hwaddr address, uint64_t value,
                             unsigned size)
{
    Tavor *t = opaque;
    uint8_t bytes[8];

    t->stats.ddr_writes++;
    if (!tavor_bar_accepts(t, BAR_DDR, address, true) ||
        address + size > tavor_memory_size(t)) {
        return;
    }
    stn_be_p(bytes, size, value);
    if (t->family->check_store) {
        t->family->check_store(t, address, bytes, size);
    }
    tavor_memory_copy(t, address, bytes, size, true);
}

const MemoryRegionOps tavor_memory_bar_ops =
    TAVOR_BAR_OPS(tavor_bar4_read, tavor_bar4_write);
