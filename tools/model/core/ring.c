/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What event queues and completion queues have in common. */
#include "qemu/osdep.h"
#include "ring.h"

static bool ring_ignores_overrun(const TavorRing *ring)
{
    return tavor_get(ring->context, RING_IGNORE_OVERRUN);
}

bool tavor_ring_is_full(const TavorRing *ring)
{
    return !ring_ignores_overrun(ring) &&
           tavor_ring_used(ring) == tavor_ring_size(ring) - 1;
}

static bool ring_copy(TavorRing *ring, uint64_t offset, uint8_t *buf,
                      size_t size, bool write)
{
    TavorAccess access = {
        .key = tavor_get(ring->context, RING_KEY),
        .pd = ring->pd,
        .right = RIGHT_LOCAL_WRITE,
        .address = ldq_be_p(ring->context + RING_START) + offset,
    };

    if (ring->physical) {
        return tavor_dma(ring->object.card, access.address, buf, size, write);
    }
    return tavor_region_copy(ring->object.card, &access, buf, size, write);
}

/* A real card ignores the owner bit, but a driver must hand entries back. */
static void ring_check_owner(TavorRing *ring, uint32_t index)
{
    Tavor *t = ring->object.card;
    uint8_t owner;

    if (!ring_ignores_overrun(ring) &&
        tavor_uar_is_kernel(t, ring->uar) &&
        ring_copy(ring, (index + 1ULL) * ENTRY_SIZE - 1, &owner, 1, false) &&
        !(owner & ENTRY_OWNED_BY_CARD)) {
        tavor_violation(t, VIOLATION_RING,
                        "free entry %u of %s 0x%x is marked as software's",
                        index, ring->kind, ring->object.number);
    }
}

bool tavor_ring_write(TavorRing *ring, uint32_t counter, uint8_t *entry)
{
    uint32_t index = tavor_ring_slot(ring, counter);
    uint64_t offset = (uint64_t)index * ENTRY_SIZE;
    const size_t body = ENTRY_SIZE - 1;

    ring_check_owner(ring, index);
    if (!ring_copy(ring, offset, entry, body, true)) {
        return false;
    }
    /* A vCPU that sees the owner byte must see the rest. */
    smp_wmb();
    return ring_copy(ring, offset + body, entry + body, 1, true);
}

bool tavor_ring_push(TavorRing *ring, uint8_t *entry)
{
    if (!tavor_ring_write(ring, ring->producer, entry)) {
        return false;
    }
    ring->producer++;
    return true;
}

bool tavor_ring_consume(TavorRing *ring, uint32_t count)
{
    if (count > tavor_ring_used(ring) && !ring_ignores_overrun(ring) &&
        !tavor_get(ring->context, RING_STATUS)) {
        tavor_misuse(ring->object.card, ring->uar, VIOLATION_RING,
                     "%u entries of %s 0x%x consumed, of %u",
                     count, ring->kind, ring->object.number,
                     tavor_ring_used(ring));
        return false;
    }
    ring->consumer += count;
    return true;
}

void tavor_ring_report(const TavorRing *ring, uint8_t *out)
{
    memcpy(out, ring->context, RING_CONTEXT_SIZE);
    tavor_set(out, RING_PRODUCER, ring->producer);
    tavor_set(out, RING_CONSUMER, ring->consumer);
}

/* Returns a negative number for an unknown code. */
int tavor_ring_decode_state(const uint8_t *codes, size_t count, uint8_t code)
{
    const uint8_t *found = memchr(codes, code, count);

    return found ? found - codes : -1;
}
