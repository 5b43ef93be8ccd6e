/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reports violations, and prints the counters. */
#include "qemu/osdep.h"
#include "family.h"
#include "../trace.h"

/* A guest must not be able to fill the host's disk. */
#define MAX_LINES_PER_KIND 1000

static const char *const violation_names[VIOLATION_KINDS] = {
    [VIOLATION_REGISTER] = "register",
    [VIOLATION_BUSY] = "busy",
    [VIOLATION_RESET] = "reset",
    [VIOLATION_CONFIG] = "config",
    [VIOLATION_COMMAND] = "command",
    [VIOLATION_LAYOUT] = "layout",
    [VIOLATION_OBJECT] = "object",
    [VIOLATION_DMA] = "dma",
    [VIOLATION_DOORBELL] = "doorbell",
    [VIOLATION_RING] = "ring",
    [VIOLATION_WQE] = "wqe",
    [VIOLATION_ICM] = "icm",
    [VIOLATION_REGION] = "region",
};

void tavor_violation(Tavor *t, TavorViolation kind, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    t->stats.violations++;
    if (++t->stats.by_violation[kind] > MAX_LINES_PER_KIND) {
        return;
    }
    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    fprintf(stderr, "tavor: violation: %s: %s\n", violation_names[kind], text);
}

void tavor_misuse(Tavor *t, uint32_t uar, TavorViolation kind,
                  const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    if (tavor_uar_is_kernel(t, uar)) {
        tavor_violation(t, kind, "%s", text);
    } else {
        trace_tavor_misuse(violation_names[kind], text);
    }
}

static void stats_print(GString *text, const char *prefix, const char *name,
                        uint64_t value)
{
    g_string_append_printf(text, "%s%s %" PRIu64 "\n", prefix, name, value);
}

void tavor_stats_print(GString *text, const char *name, uint64_t value)
{
    stats_print(text, "", name, value);
}

static void stats_print_gauges(Tavor *t, GString *text)
{
    tavor_regions_settle_all(t);
    tavor_stats_print(text, "objects", tavor_objects_count(t));
    tavor_stats_print(text, "qps", g_hash_table_size(t->objects[TABLE_QP]));
    tavor_stats_print(text, "srqs", g_hash_table_size(t->objects[TABLE_SRQ]));
    tavor_stats_print(text, "cqs", g_hash_table_size(t->objects[TABLE_CQ]));
    tavor_stats_print(text, "eqs", g_hash_table_size(t->objects[TABLE_EQ]));
    tavor_stats_print(text, "regions",
                      g_hash_table_size(t->objects[TABLE_MPT]) -
                      t->retired_regions);
    tavor_stats_print(text, "mtt_entries", t->mtt_entries);
    tavor_stats_print(text, "commands_in_flight",
                      g_queue_get_length(&t->in_flight));
    tavor_stats_print(text, "firmware_state", t->state);
    tavor_stats_print(text, "bus_master", tavor_is_bus_master(t));
    tavor_stats_print(text, "port1_state", tavor_port_state(&t->ports[0]));
    tavor_stats_print(text, "port2_state", tavor_port_state(&t->ports[1]));
    if (t->family->print_state) {
        t->family->print_state(t, text);
    }
}

char *tavor_stats_text(Tavor *t)
{
    GString *text = g_string_new(NULL);

#define X(name) tavor_stats_print(text, #name, t->stats.name);
    TAVOR_COUNTERS(X)
#undef X
    stats_print_gauges(t, text);
    for (int i = 0; i < VIOLATION_KINDS; i++) {
        stats_print(text, "violations_", violation_names[i],
                    t->stats.by_violation[i]);
    }
    for (int i = 0; i < TAVOR_OPCODES; i++) {
        if (tavor_command_name(t, i)) {
            stats_print(text, "cmd_", tavor_command_name(t, i),
                        t->stats.by_opcode[i]);
        }
    }
    for (int i = 0; i < TAVOR_VECTORS; i++) {
        g_string_append_printf(text, "interrupts_vector%d %" PRIu64 "\n",
                               i, t->stats.by_vector[i]);
    }
    return g_string_free(text, false);
}
