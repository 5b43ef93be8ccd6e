/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that a test injects; Documentation/model.rst lists them. */
#ifndef HW_TAVOR_CORE_FAULT_H
#define HW_TAVOR_CORE_FAULT_H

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

/* These outlast a reset of the card. */
typedef struct TavorFaults {
    GSList *commands;
    TavorCatastrophe catastrophe;
    bool msix_lost, interrupts_lost, no_srq, off_the_bus, reset_hangs;
} TavorFaults;

bool tavor_fault_inject(Tavor *t, const char *request, Error **errp);
void tavor_fault_clear(Tavor *t);
void tavor_fault_catastrophe(void *card);
const TavorCommandFault *tavor_fault_for_command(Tavor *t, unsigned opcode);

#endif
