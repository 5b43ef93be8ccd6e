/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Card memory as the card reaches it: by its bus address. */
#include "qemu/osdep.h"
#include "ddr.h"

bool tavor_ddr_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset)
{
    *offset = address - tavor_ddr(t)->start;
    return t->state != FIRMWARE_DISABLED && *offset < tavor_memory_size(t) &&
           size <= tavor_memory_size(t) - *offset;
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
    tavor_memory_copy(t, offset, buf, size, write);
    return true;
}
