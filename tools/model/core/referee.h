/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters, and the reports of a driver that breaks the card's rules. */
#ifndef HW_TAVOR_CORE_REFEREE_H
#define HW_TAVOR_CORE_REFEREE_H

#include "qom/object.h"

#define TYPE_TAVOR "tavor"
OBJECT_DECLARE_SIMPLE_TYPE(Tavor, TAVOR)

#define TAVOR_COUNTERS(X) \
    X(commands) X(commands_failed) X(commands_polled) \
    X(mmio_reads) X(mmio_writes) X(ddr_reads) X(ddr_writes) \
    X(dma_reads) X(dma_writes) X(dma_blocked) \
    X(interrupts) X(interrupts_intx) X(interrupts_lost) \
    X(doorbells) X(doorbells_send) X(doorbells_receive) X(doorbells_srq) \
    X(doorbells_cq_index) X(doorbells_cq_arm) X(doorbells_eq_index) \
    X(doorbells_eq_arm) X(doorbells_eq_disarm_cq) X(doorbells_dropped) \
    X(events) X(eq_overflows) \
    X(completions) X(error_completions) X(cq_overruns) \
    X(packets_sent) X(packets_received) X(packets_looped) X(packets_lost) \
    X(packets_dropped) X(packets_without_wqe) X(packets_rate_limited) \
    X(retransmissions) X(ack_timeouts) X(sequence_naks) X(rnr_naks) \
    X(path_migrations) X(inline_segments) \
    X(mkey_refusals) X(pkey_refusals) X(qkey_refusals) \
    X(traps) X(traps_repressed) \
    X(checksums_inserted) X(checksums_verified) \
    X(icm_checks) X(icm_pages_left) X(dirty_pages_refused) \
    X(syncs) X(stale_translations) \
    X(resets) X(faults_fired) X(objects_left_at_close) X(violations)

typedef enum TavorViolation {
    VIOLATION_REGISTER,
    VIOLATION_BUSY,
    VIOLATION_RESET,
    VIOLATION_CONFIG,
    VIOLATION_COMMAND,
    VIOLATION_LAYOUT,
    VIOLATION_OBJECT,
    VIOLATION_DMA,
    VIOLATION_DOORBELL,
    VIOLATION_RING,
    VIOLATION_WQE,
    VIOLATION_ICM,
    VIOLATION_REGION,
    VIOLATION_KINDS
} TavorViolation;

enum { TAVOR_VECTORS = 32, TAVOR_OPCODES = 1 << 12 };

typedef struct TavorStats {
#define X(name) uint64_t name;
    TAVOR_COUNTERS(X)
#undef X
    uint64_t by_violation[VIOLATION_KINDS];
    uint64_t by_opcode[TAVOR_OPCODES];
    uint64_t by_vector[TAVOR_VECTORS];
} TavorStats;

void tavor_violation(Tavor *t, TavorViolation kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/*
 * Reports a broken rule on a queue whose doorbells are in UAR page @uar. It is
 * a violation on the kernel's pages. A process may abuse its own queues, so
 * there it is only traced.
 */
void tavor_misuse(Tavor *t, uint32_t uar, TavorViolation kind,
                  const char *format, ...) G_GNUC_PRINTF(4, 5);
void tavor_stats_print(GString *text, const char *name, uint64_t value);
char *tavor_stats_text(Tavor *t);

#endif
