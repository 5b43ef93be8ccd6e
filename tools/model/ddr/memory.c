/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Card memory, which the host reaches through BAR 4 and the card by DMA. */
#include "qemu/osdep.h"
#include "ddr.h"

/* Card memory is allocated in chunks, each when it is first touched. */
#define CHUNK_SIZE (64 * KiB)

static uint8_t *ddr_new_junk_chunk(uint64_t seed)
{
    uint8_t *chunk = g_malloc(CHUNK_SIZE);

    for (unsigned i = 0; i < CHUNK_SIZE; i += 8) {
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
        stq_le_p(chunk + i, seed);
    }
    return chunk;
}

uint8_t *tavor_ddr_bytes(Tavor *t, uint64_t offset)
{
    TavorDDR *ddr = tavor_ddr(t);
    uint8_t **chunk;

    assert(offset < tavor_ddr_size(t));
    if (!ddr->chunks) {
        ddr->chunks = g_new0(uint8_t *, tavor_ddr_size(t) / CHUNK_SIZE);
    }
    chunk = &ddr->chunks[offset / CHUNK_SIZE];
    if (!*chunk) {
        *chunk = ddr_new_junk_chunk(offset / CHUNK_SIZE);
    }
    return *chunk + offset % CHUNK_SIZE;
}

void tavor_ddr_copy(Tavor *t, uint64_t offset, void *buf, size_t size,
                    bool write)
{
    while (size) {
        size_t part = MIN(size, CHUNK_SIZE - offset % CHUNK_SIZE);
        uint8_t *bytes = tavor_ddr_bytes(t, offset);

        memcpy(write ? bytes : buf, write ? buf : bytes, part);
        offset += part;
        buf += part;
        size -= part;
    }
}

void tavor_ddr_free_memory(Tavor *t)
{
    TavorDDR *ddr = tavor_ddr(t);

    if (ddr->chunks) {
        for (size_t i = 0; i < tavor_ddr_size(t) / CHUNK_SIZE; i++) {
            g_free(ddr->chunks[i]);
        }
        g_clear_pointer(&ddr->chunks, g_free);
    }
}

bool tavor_ddr_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset)
{
    *offset = address - tavor_ddr(t)->start;
    return t->state != FIRMWARE_DISABLED && *offset < tavor_ddr_size(t) &&
           size <= tavor_ddr_size(t) - *offset;
}

bool tavor_ddr_dma(Tavor *t, uint64_t address, void *buf, size_t size,
                   bool write)
{
    uint64_t offset;

    if (!tavor_ddr_offset(t, address, size, &offset)) {
        return false;
    }
    if (write) {
        tavor_ddr_check_write(t, offset, size);
    }
    tavor_ddr_copy(t, offset, buf, size, write);
    return true;
}

static uint64_t tavor_bar4_read(void *opaque, hwaddr address, unsigned size)
{
    Tavor *t = opaque;
    uint8_t bytes[8];

    t->stats.ddr_reads++;
    if (!tavor_bar_accepts(t, BAR_DDR, address, false) ||
        address + size > tavor_ddr_size(t)) {
        return UINT64_MAX;
    }
    tavor_ddr_copy(t, address, bytes, size, false);
    return ldn_be_p(bytes, size);
}

static void tavor_bar4_write(void *opaque, hwaddr address, uint64_t value,
                             unsigned size)
{
    Tavor *t = opaque;
    uint8_t bytes[8];

    t->stats.ddr_writes++;
    if (!tavor_bar_accepts(t, BAR_DDR, address, true) ||
        address + size > tavor_ddr_size(t)) {
        return;
    }
    tavor_ddr_check_write(t, address, size);
    stn_be_p(bytes, size, value);
    tavor_ddr_copy(t, address, bytes, size, true);
}

const MemoryRegionOps tavor_ddr_bar_ops =
    TAVOR_BAR_OPS(tavor_bar4_read, tavor_bar4_write);
