/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where the sources allow several behaviours, the model offers each as a
 * "reading" of that point. Documentation/model.rst lists them.
 */
#ifndef HW_TAVOR_CORE_READINGS_H
#define HW_TAVOR_CORE_READINGS_H

#include "formats.h"
#include "referee.h"

enum {
    ALWAYS_ARMED_ONCE,
    ALWAYS_ARMED_LEVEL,
    ALWAYS_ARMED_NEVER,
    ALWAYS_ARMED_REFUSED,
};

/* Each field is the index of a point's value, and 0 is the default. */
typedef struct TavorReadings {
    uint8_t always_armed;       /* ALWAYS_ARMED_* */
    uint8_t early_tables_refused;
    uint8_t high_vectors_lost;
    uint8_t cq_arm_by_index;
    uint8_t cq_refire_off;
    uint8_t reserved_bits_junk;
    uint8_t releases_fail;
    uint8_t intx_before_entry;
    uint8_t doorbells_posted;
    uint8_t sends_follow_links;
    uint8_t translations_fresh;
    uint8_t flushed_wqes_read;
    uint8_t mtts_by_address;
    uint8_t sync_empties_at_start;
    /* These concern only the mem-free cards. */
    uint8_t error_receives_late;
    uint8_t last_receive_below;
    uint8_t cq_sequence_next;
    uint8_t cq_errors_by_context;
    uint8_t eq_refire_off;
    uint8_t addresses_absolute;
    uint8_t dirty_pages_refused;
} TavorReadings;

void tavor_readings_add_properties(ObjectClass *class);
void tavor_readings_choose(Tavor *t);
/* Sets junk in those bits of a CQE or EQE that are set in @reserved's words. */
void tavor_readings_add_junk(Tavor *t, uint8_t *entry,
                             const uint32_t *reserved);
/* The status of a releasing command that has done its work. */
TavorStatus tavor_readings_release_status(const Tavor *t);

#endif
