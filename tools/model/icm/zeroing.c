/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Some firmware takes it for granted that the pages it gets are zeroed. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "qemu/range.h"
#include "icm.h"

/* Of one piece, or at INIT_HCA: a guest can map a page over and over. */
enum { MAX_PAGES_READ = 2048 };

/* Linux leaves the EQ table's page dirty, and records are the host's. */
static bool page_may_be_dirty(const Tavor *t, uint64_t address)
{
    const TavorTable *eqs = &t->tables[TABLE_EQ];
    const TavorTable *uars = &t->tables[TABLE_UAR_CONTEXT];

    return ranges_overlap(address, ICM_PAGE, eqs->offset, eqs->size) ||
           ranges_overlap(address, ICM_PAGE, uars->offset, uars->size);
}

bool tavor_icm_refuses_dirty_pages(Tavor *t, TavorArea area,
                                   const TavorPageMap *map)
{
    uint64_t address = 0;
    int budget = t->readings.dirty_pages_refused ? MAX_PAGES_READ : 0;

    while (budget-- && tavor_map_find_next(map, &address)) {
        uint8_t page[ICM_PAGE];

        if ((area != AREA_ICM || !page_may_be_dirty(t, address)) &&
            tavor_map_copy(t, map, address, page, ICM_PAGE, false) &&
            !buffer_is_zero(page, ICM_PAGE)) {
            t->stats.dirty_pages_refused++;
            return true;
        }
        address += ICM_PAGE;
    }
    return false;
}
