/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bus addresses, which lead to the host's memory or to the card's own. */
#include "qemu/osdep.h"
#include "tavor.h"

/* Card memory takes host memory only where it has been touched. */
#define CHUNK_SIZE (64 * KiB)

static uint8_t *new_junk_chunk(uint64_t seed)
{
    uint8_t *chunk = g_malloc(CHUNK_SIZE);

    for (unsigned i = 0; i < CHUNK_SIZE; i += 8) {
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
        stq_le_p(chunk + i, seed);
    }
    return chunk;
}

uint8_t *tavor_ddr(Tavor *t, uint64_t offset)
{
    uint8_t **chunk;

    assert(offset < tavor_ddr_size(t));
    if (!t->ddr_chunks) {
        t->ddr_chunks = g_new0(uint8_t *, tavor_ddr_size(t) / CHUNK_SIZE);
    }
    chunk = &t->ddr_chunks[offset / CHUNK_SIZE];
    if (!*chunk) {
        *chunk = new_junk_chunk(offset / CHUNK_SIZE);
    }
    return *chunk + offset % CHUNK_SIZE;
}

void tavor_ddr_copy(Tavor *t, uint64_t offset, void *buf, size_t size,
                    bool write)
{
    while (size) {
        size_t part = MIN(size, CHUNK_SIZE - offset % CHUNK_SIZE);
        uint8_t *ddr = tavor_ddr(t, offset);

        memcpy(write ? ddr : buf, write ? buf : ddr, part);
        offset += part;
        buf += part;
        size -= part;
    }
}

void tavor_ddr_forget(Tavor *t)
{
    if (t->ddr_chunks) {
        for (size_t i = 0; i < tavor_ddr_size(t) / CHUNK_SIZE; i++) {
            g_free(t->ddr_chunks[i]);
        }
        g_clear_pointer(&t->ddr_chunks, g_free);
    }
}

bool tavor_ddr_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset)
{
    *offset = address - t->ddr_start;
    return t->state != FIRMWARE_DISABLED && *offset < tavor_ddr_size(t) &&
           size <= tavor_ddr_size(t) - *offset;
}

bool tavor_is_bus_master(Tavor *t)
{
    return pci_get_word(t->parent_obj.config + PCI_COMMAND) &
           PCI_COMMAND_MASTER;
}

bool tavor_can_dma(Tavor *t)
{
    return tavor_is_bus_master(t) && t->parent_obj.enabled &&
           !t->faults.off_the_bus;
}

bool tavor_dma(Tavor *t, uint64_t address, void *buf, size_t size, bool write)
{
    /* RAM only: an address that leads anywhere else is a fault. */
    const MemTxAttrs attributes = { .memory = true };
    uint64_t offset;

    if (tavor_ddr_offset(t, address, size, &offset)) {
        if (write) {
            tavor_layout_check_write(t, offset, size);
        }
        tavor_ddr_copy(t, offset, buf, size, write);
        return true;
    }
    if (!tavor_can_dma(t)) {
        t->stats.dma_blocked++;
        return false;
    }
    if (write) {
        t->stats.dma_writes++;
    } else {
        t->stats.dma_reads++;
    }
    if (address + size < address ||
        pci_dma_rw(&t->parent_obj, address, buf, size,
                   write ? DMA_DIRECTION_FROM_DEVICE : DMA_DIRECTION_TO_DEVICE,
                   attributes) != MEMTX_OK) {
        tavor_violation(t, VIOLATION_DMA,
                        "%s of %zu bytes at 0x%" PRIx64 " faulted",
                        write ? "write" : "read", size, address);
        return false;
    }
    return true;
}
