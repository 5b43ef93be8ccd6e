/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The UAR pages: puts doorbells together from the writes to BAR 2. */
#include "qemu/osdep.h"
#include "family.h"
#include "../trace.h"

enum { POSTED_DELAY_NS = 100 * SCALE_US };

uint32_t tavor_uar_count(const Tavor *t)
{
    return MAX_UARS >> tavor_get(t->hca, HCA_LOG_UAR_PAGE);
}

/* Only the kernel has EQs, so a page that an EQ names is the kernel's. */
bool tavor_uar_is_kernel(const Tavor *t, uint32_t page)
{
    return page <= MASTER_PAGE || page >= tavor_uar_count(t) ||
           t->eqs_on_uar[page] || page == t->kernel_uar;
}

/* From its first use on, a page owns its entry of the scratch table. */
static void uar_claim_scratch(Tavor *t, uint32_t page)
{
    const TavorTable *table = &t->tables[TABLE_SCRATCH];
    uint64_t offset = table->offset + page * SCRATCH_ENTRY_SIZE;
    const char *other;

    if (!table->size || test_bit(page, t->uars_used)) {
        return;
    }
    other = tavor_table_or_mtt_overlap(t, offset, SCRATCH_ENTRY_SIZE);
    if (other) {
        tavor_violation(t, VIOLATION_LAYOUT,
                        "the scratch entry of UAR page %u overlaps the %s area",
                        page, other);
    }
    set_bit(page, t->uars_used);
}

TavorStatus tavor_uar_check(Tavor *t, const TavorCommand *cmd, uint32_t page)
{
    if (page >= tavor_uar_count(t)) {
        return tavor_refuse(t, cmd, STATUS_BAD_PARAMETER,
                            "UAR page %u is beyond BAR 2", page);
    }
    uar_claim_scratch(t, page);
    return STATUS_OK;
}

static bool uar_can_ring(Tavor *t, uint32_t page)
{
    if (t->state != FIRMWARE_RUNNING || page == FIRMWARE_PAGE) {
        tavor_violation(t, VIOLATION_DOORBELL, "doorbell on page %u, %s", page,
                        page ? "while the HCA is closed" : "the firmware's");
        return false;
    }
    uar_claim_scratch(t, page);
    return true;
}

static void uar_ring_doorbell(Tavor *t, uint32_t page, unsigned offset,
                              uint64_t value)
{
    uint8_t doorbell[8];

    trace_tavor_doorbell(page, offset, value >> 32, value);
    stq_be_p(doorbell, value);
    t->stats.doorbells++;
    if (!uar_can_ring(t, page) ||
        !t->family->doorbell(t, page, offset, doorbell)) {
        t->stats.doorbells_dropped++;
    }
}

void tavor_uar_deliver_posted(Tavor *t)
{
    if (!t->posted_count) {
        return;
    }
    for (unsigned i = 0; i < t->posted_count; i++) {
        const TavorPostedDoorbell *posted = &t->posted[i];

        uar_ring_doorbell(t, posted->page, posted->offset, posted->value);
    }
    t->posted_count = 0;
    timer_del(&t->posted_timer);
}

void tavor_uar_enter_and_deliver_posted(void *card)
{
    Tavor *t = card;

    /* The card can be at work, if it aims an interrupt at its own registers. */
    if (t->posted_count && !tavor_engine_enter(t)) {
        tavor_uar_deliver_posted(t);
        tavor_engine_leave(t, false);
    }
}

static void uar_take_doorbell(Tavor *t, uint32_t page, unsigned offset,
                              uint64_t value)
{
    if (!t->readings.doorbells_posted) {
        uar_ring_doorbell(t, page, offset, value);
        return;
    }
    if (t->posted_count == MAX_POSTED_DOORBELLS) {
        tavor_uar_deliver_posted(t);
    }
    t->posted[t->posted_count++] =
        (TavorPostedDoorbell) { page, offset, value };
    timer_mod_anticipate_ns(&t->posted_timer, tavor_now() + POSTED_DELAY_NS);
}

static bool is_doorbell_offset(const Tavor *t, uint32_t offset)
{
    return offset / 8 < 8 && t->family->doorbells & BIT(offset / 8);
}

void tavor_uar_write(Tavor *t, hwaddr address, uint64_t value, unsigned size)
{
    uint32_t page_size = UAR_AREA_SIZE / tavor_uar_count(t);
    uint32_t page = address / page_size, offset = address % page_size;
    TavorUARLatch latch;

    if (page >= tavor_uar_count(t) || size < 4 || offset % size ||
        !is_doorbell_offset(t, offset)) {
        t->stats.doorbells_dropped++;
        tavor_misuse(t, page, VIOLATION_DOORBELL,
                     "%u-byte write to page %u + 0x%x", size, page, offset);
        return;
    }
    latch = t->latches[page];
    t->latches[page].offset = 0;
    if (latch.offset != (offset % 8 ? offset - 4 : 0)) {
        t->stats.doorbells_dropped++;
        tavor_misuse(t, page, VIOLATION_DOORBELL,
                     "torn doorbell at page %u + 0x%x", page, offset);
        if (offset % 8) {
            return;
        }
    }
    if (size == 8) {
        uar_take_doorbell(t, page, offset, value);
    } else if (offset % 8) {
        uar_take_doorbell(t, page, latch.offset,
                          deposit64(value, 32, 32, latch.word));
    } else {
        t->latches[page] = (TavorUARLatch) { value, offset };
    }
}
