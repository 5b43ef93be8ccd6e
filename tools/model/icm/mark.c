/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A real card keeps its firmware and its contexts in the pages that it is lent.
 * The model writes a mark there instead, and keeps reading and rewriting it. A
 * page that the driver frees too early then faults, or loses its mark.
 */
#include "qemu/osdep.h"
#include "icm.h"

enum {
    PATROL_NS = 20 * SCALE_MS,
    MARKS_PER_PATROL = 16,
    /* A prime: a patrol's pages lie far apart, and each gets its turn. */
    PATROL_STEP = 1000003,
};

/* Read as an MPT entry, a mark is invalid. */
static uint64_t mark_for(TavorArea area, uint64_t address)
{
    return cpu_to_be64(0xf1c0ULL << 48 | (uint64_t)area << 40 | address);
}

static bool mark_write(Tavor *t, TavorArea area, uint64_t address)
{
    uint64_t mark = mark_for(area, address);

    return tavor_map_copy(t, &tavor_icm(t)->maps[area], address, &mark,
                          sizeof(mark), true);
}

/*
 * Returns true if the host has overwritten a mark. After the first mistake the
 * marks are left alone, so that the guest lives to have it reported.
 */
static bool mark_is_lost(Tavor *t, TavorArea area, uint64_t address)
{
    TavorICM *icm = tavor_icm(t);
    uint64_t found;

    if (icm->marks_spoiled || !tavor_can_dma(t)) {
        return false;
    }
    t->stats.icm_checks++;
    if (!tavor_map_copy(t, &icm->maps[area], address, &found, sizeof(found),
                        false)) {
        icm->marks_spoiled = true;
        return false;
    }
    if (found != mark_for(area, address)) {
        icm->marks_spoiled = true;
        return true;
    }
    icm->marks_spoiled = !mark_write(t, area, address);
    return false;
}

static void check_page(Tavor *t, TavorArea area, uint64_t page)
{
    if (mark_is_lost(t, area, page * ICM_PAGE)) {
        tavor_violation(t, VIOLATION_ICM,
                        "the host has overwritten page %" PRIu64 " of the %s "
                        "area", page,
                        area == AREA_AUX ? "auxiliary" : "firmware");
    }
}

bool tavor_icm_mark_area(Tavor *t, TavorArea area, uint64_t pages)
{
    for (uint64_t page = 0; page < pages; page++) {
        if (!mark_write(t, area, page * ICM_PAGE)) {
            return false;
        }
    }
    tavor_icm(t)->marked_pages[area] = pages;
    timer_mod(&tavor_icm(t)->patrol_timer, tavor_now() + PATROL_NS);
    return true;
}

void tavor_icm_check_area(Tavor *t, TavorArea area)
{
    for (uint64_t page = 0; page < tavor_icm(t)->marked_pages[area]; page++) {
        check_page(t, area, page);
    }
}

/* A claim has a mark where it starts, and in each further page. */
#define FOR_EACH_MARK(at, claim) \
    for (uint64_t at = (claim)->range.start; at <= (claim)->range.last; \
         at = QEMU_ALIGN_DOWN(at, ICM_PAGE) + ICM_PAGE)

void tavor_icm_mark_claim(Tavor *t, const TavorClaim *claim)
{
    FOR_EACH_MARK(at, claim) {
        tavor_icm(t)->marks_spoiled |= !mark_write(t, AREA_ICM, at);
    }
}

void tavor_icm_check_claim(Tavor *t, const TavorClaim *claim)
{
    FOR_EACH_MARK(at, claim) {
        if (mark_is_lost(t, AREA_ICM, at)) {
            g_autofree char *what = tavor_icm_describe_claim(claim);

            tavor_violation(t, VIOLATION_ICM,
                            "the host has overwritten %s, at 0x%" PRIx64, what,
                            at);
        }
    }
}

void tavor_icm_check_marks(Tavor *t)
{
    const TavorClaim *claim;

    tavor_icm_check_area(t, AREA_FIRMWARE);
    tavor_icm_check_area(t, AREA_AUX);
    QTAILQ_FOREACH(claim, &tavor_icm(t)->marked_claims, entry) {
        tavor_icm_check_claim(t, claim);
    }
}

static void patrol_next_page(Tavor *t)
{
    TavorICM *icm = tavor_icm(t);
    uint64_t firmware = icm->marked_pages[AREA_FIRMWARE];
    uint64_t page = (icm->patrol_position + PATROL_STEP) %
                    (firmware + icm->marked_pages[AREA_AUX]);

    icm->patrol_position = page;
    if (page < firmware) {
        check_page(t, AREA_FIRMWARE, page);
    } else {
        check_page(t, AREA_AUX, page - firmware);
    }
}

static void patrol_next_claim(Tavor *t)
{
    TavorICM *icm = tavor_icm(t);
    TavorClaim *claim = QTAILQ_FIRST(&icm->marked_claims);

    if (claim) {
        tavor_icm_check_claim(t, claim);
        QTAILQ_REMOVE(&icm->marked_claims, claim, entry);
        QTAILQ_INSERT_TAIL(&icm->marked_claims, claim, entry);
    }
}

/* It goes on after a catastrophic error, as the data path does. */
void tavor_icm_patrol(void *card)
{
    Tavor *t = card;
    bool was_engaged = tavor_engine_enter(t);

    for (int i = 0; i < MARKS_PER_PATROL; i++) {
        patrol_next_page(t);
    }
    for (int i = 0; i < MARKS_PER_PATROL / 4; i++) {
        patrol_next_claim(t);
    }
    timer_mod(&tavor_icm(t)->patrol_timer, tavor_now() + PATROL_NS);
    tavor_engine_leave(t, was_engaged);
}
