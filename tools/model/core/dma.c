/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bus addresses, which lead to the host's memory or to the card's own. */
#include "qemu/osdep.h"
#include "family.h"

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

    if (t->family->local_dma &&
        t->family->local_dma(t, address, buf, size, write)) {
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
