/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that a test injects; Documentation/model.rst lists them. */
#ifndef HW_TAVOR_CORE_FAULT_H
#define HW_TAVOR_CORE_FAULT_H

#include "formats.h"
#include "referee.h"

typedef struct TavorCatastrophe {
    uint8_t cause;
    bool quiet, answering, persistent;
    int64_t delay;
} TavorCatastrophe;

typedef enum TavorCommandFaultKind {
    COMMAND_FAILS,
    COMMAND_IS_LATE,
    COMMAND_HANGS,
    COMMAND_STICKS,
} TavorCommandFaultKind;

typedef struct TavorCommandFault {
    TavorCommandFaultKind kind;
    int opcode;                 /* negative: any */
    uint64_t skip, remaining;
    uint8_t status;
    int64_t delay;
} TavorCommandFault;

/* The bits of a CQ's next entry that a fault overwrites, and their values. */
typedef struct TavorCQEFault {
    uint8_t mask[ENTRY_SIZE], bits[ENTRY_SIZE];
} TavorCQEFault;

/* These outlast a reset of the card. */
typedef struct TavorFaults {
    GSList *commands;
    TavorCatastrophe catastrophe;
    uint64_t cause_glitches;    /* reads of the event causes still to spoil */
    uint32_t lost_vectors;      /* a bit for each MSI-X or MSI vector */
    bool interrupts_lost, no_srq, off_the_bus;
    bool bit_flips, multicast_lost;
    bool reset_hangs, reset_ignored;
    bool eq_move_ignored, eq_move_lost;
    bool error_receives_lost;
    bool sync_ignored, nop_refused, nop_stalls;
    /* 0, or one more than the RC sends that are still to go out as they are. */
    uint64_t first_invalidating_send;
} TavorFaults;

bool tavor_fault_inject(Tavor *t, const char *request, Error **errp);
void tavor_fault_clear(Tavor *t);
void tavor_fault_catastrophe(void *card);
const TavorCommandFault *tavor_fault_for_command(Tavor *t, unsigned opcode);
/* Applies the fault that waits at @fault, if there is one, and ends it. */
void tavor_fault_replace_cqe(Tavor *t, TavorCQEFault **fault, uint8_t *cqe);
/* Returns the EQ, or -1, that a MAP_EQ to @to leaves an event of @from on. */
int tavor_fault_map_event(Tavor *t, int from, int to);
/* Whether the RC send that is being loaded goes out with an invalidation. */
bool tavor_fault_send_invalidates(Tavor *t);
/* Returns what a read of the event cause register gives in place of @value. */
uint32_t tavor_fault_read_causes(Tavor *t, uint32_t value);

#endif
