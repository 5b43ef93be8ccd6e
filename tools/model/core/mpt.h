/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the files on memory regions share. Here a key is in the form that the
 * MPT holds.
 */
#ifndef HW_TAVOR_CORE_MPT_H
#define HW_TAVOR_CORE_MPT_H

#include "family.h"

/* An MPT entry that SW2HW_MPT has given to the card. */
typedef struct TavorRegion {
    TavorObject object;
    IntervalTreeNode mtt;       /* in Tavor.mtt_claims if it has entries */
    uint64_t entries;
    uint8_t checked[MPT_SIZE];  /* as the card last wrote or accepted it */
    /* Stamps of the cache: the card's last write, and the last sign of life. */
    uint64_t written, live;
    bool retired;               /* see fast_region.c */
} TavorRegion;

static inline bool mpt_is_valid(const Tavor *t, const uint8_t *mpt)
{
    return !(t->family->invalid_mpt_states & BIT(tavor_get(mpt, MPT_STATUS)));
}

/*
 * Whether software must leave the entry and its pages alone. Before a remap it
 * writes 0xF0 to the first byte; illumos writes 0x0F, which leaves it valid.
 */
static inline bool mpt_is_in_service(const uint8_t *mpt)
{
    return !mpt[0];
}

static inline unsigned mpt_page_shift(const uint8_t *mpt)
{
    return 12 + tavor_get(mpt, MPT_LOG_PAGE);
}

static inline bool mpt_covers(const uint8_t *mpt, uint64_t address,
                              uint64_t size)
{
    uint64_t start = ldq_be_p(mpt + MPT_START);
    uint64_t length = ldq_be_p(mpt + MPT_LENGTH);

    return address >= start && size <= length &&
           address - start <= length - size;
}

/* region.c */
TavorRegion *tavor_region_of_key(Tavor *t, uint32_t key);
void tavor_mpt_read(Tavor *t, uint32_t key, uint8_t *mpt);
/* Reads the entry of @key, and returns whether the key is valid. */
bool tavor_mpt_lookup(Tavor *t, uint32_t key, uint8_t *mpt);
void tavor_mpt_write(Tavor *t, uint32_t key, const uint8_t *mpt);
/* @cmd is NULL for an entry that software has stored. */
TavorStatus tavor_mpt_check(Tavor *t, const TavorCommand *cmd,
                            const uint8_t *mpt);
/* Makes the region's claim on the MTT that of the entry @mpt. */
void tavor_region_claim_mtt(TavorRegion *region, const uint8_t *mpt);

/* window.c */
void tavor_window_unbind(Tavor *t, uint32_t key, uint8_t *window);

/* fast_region.c */
bool tavor_region_accept(Tavor *t, TavorRegion *region, const uint8_t *mpt);
void tavor_region_note_use(TavorRegion *region, const uint8_t *mpt);

#endif
