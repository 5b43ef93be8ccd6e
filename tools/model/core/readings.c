/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses a reading of each open point, by its name or from a seed. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "tavor.h"

/*
 * The increments are chosen so that seeds 1 to 3 between them have every value
 * that is not a default, and seeds 1 to 20 every pair of values.
 */
enum {
    MAX_VALUES = 4,
    EARLY_POINTS = 12,
    EARLY_INCREMENT = 0x100001ff,
    LATER_INCREMENT = 0x68e3f1ff,
};

typedef struct Point {
    const char *name;
    size_t offset;                      /* in TavorReadings */
    const char *values[MAX_VALUES + 1]; /* the default first, and NULL last */
} Point;

#define POINT(name, field, ...) \
    { name, offsetof(TavorReadings, field), { __VA_ARGS__ } }

/* Add new points at the end, so that each seed keeps its other choices. */
static const Point points[] = {
    POINT("eq-always-armed", always_armed, "once", "level", "never", "refused"),
    POINT("early-tables", early_tables_refused, "answered", "refused"),
    POINT("high-vectors", high_vectors_lost, "delivered", "lost"),
    POINT("cq-arm", cq_arm_by_index, "parameter", "index"),
    POINT("cq-refire", cq_refire_off, "on", "off"),
    POINT("reserved-bits", reserved_bits_junk, "zero", "junk"),
    POINT("release-status", releases_fail, "ok", "failed"),
    POINT("intx-order", intx_before_entry, "after", "before"),
    POINT("doorbells", doorbells_posted, "immediate", "posted"),
    POINT("send-queue", sends_follow_links, "doorbells", "links"),
    POINT("translations", translations_fresh, "cached", "fresh"),
    POINT("flushed-wqe", flushed_wqes_read, "unread", "read"),
    POINT("error-receives", error_receives_late, "soon", "late"),
    POINT("last-receive", last_receive_below, "slot", "below"),
    POINT("cq-sequence", cq_sequence_next, "changed", "next"),
    POINT("cq-errors", cq_errors_by_context, "mapped", "context"),
    POINT("eq-refire", eq_refire_off, "on", "off"),
    POINT("table-addresses", addresses_absolute, "ored", "absolute"),
    POINT("dirty-pages", dirty_pages_refused, "accepted", "refused"),
    POINT("mtt-cache", mtts_by_address, "by-key", "by-address"),
    POINT("sync-empties", sync_empties_at_start, "end", "start"),
};

static uint8_t *point_value(Tavor *t, const Point *point)
{
    return (uint8_t *)&t->readings + point->offset;
}

static unsigned point_count_values(const Point *point)
{
    return g_strv_length((char **)point->values);
}

static char *point_list_values(const Point *point)
{
    return g_strjoinv(", ", (char **)point->values);
}

static uint32_t next_random(uint32_t *state, uint32_t increment)
{
    *state = (*state ^ (*state >> 16)) * 0x9e3779b1u + increment;
    return *state;
}

void tavor_readings_choose(Tavor *t)
{
    uint32_t state = t->reading_seed;

    for (size_t i = 0; t->reading_seed && i < ARRAY_SIZE(points); i++) {
        /* A point that is set by name draws too, or it would shift the rest. */
        uint64_t draw = next_random(&state, i < EARLY_POINTS ? EARLY_INCREMENT
                                                             : LATER_INCREMENT);

        if (!(t->readings_named & BIT(i))) {
            *point_value(t, &points[i]) =
                (draw * point_count_values(&points[i])) >> 32;
        }
    }
}

void tavor_readings_add_junk(Tavor *t, uint8_t *entry, const uint32_t *reserved)
{
    for (int at = 0; at < ENTRY_SIZE; at += 4) {
        /* No byte of junk is 0, so a missing mask fails every time. */
        uint32_t junk = next_random(&t->junk_state, EARLY_INCREMENT) |
                        0x01010101;

        stl_be_p(entry + at, ldl_be_p(entry + at) | (junk & reserved[at / 4]));
    }
}

TavorStatus tavor_readings_release_status(const Tavor *t)
{
    return t->readings.releases_fail ? STATUS_BAD_PARAMETER : STATUS_OK;
}

static void set_point(Object *obj, Visitor *v, const char *name, void *opaque,
                      Error **errp)
{
    Tavor *t = TAVOR(obj);
    const Point *point = opaque;
    g_autofree char *known = point_list_values(point);
    g_autofree char *value = NULL;

    if (t->powered) {
        error_setg(errp, "%s can be set only from power-on", name);
        return;
    }
    if (!visit_type_str(v, name, &value, errp)) {
        return;
    }
    for (int i = 0; point->values[i]; i++) {
        if (g_str_equal(value, point->values[i])) {
            *point_value(t, point) = i;
            t->readings_named |= BIT(point - points);
            return;
        }
    }
    error_setg(errp, "%s cannot be '%s'; there are: %s", name, value, known);
}

static char *get_readings(Object *obj, Error **errp G_GNUC_UNUSED)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < ARRAY_SIZE(points); i++) {
        const Point *point = &points[i];

        g_string_append_printf(text, "%s %s\n", point->name,
                               point->values[*point_value(TAVOR(obj), point)]);
    }
    return g_string_free(text, false);
}

void tavor_readings_add_properties(ObjectClass *class)
{
    for (size_t i = 0; i < ARRAY_SIZE(points); i++) {
        g_autofree char *known = point_list_values(&points[i]);

        object_class_property_add(class, points[i].name, "str", NULL, set_point,
                                  NULL, (void *)&points[i]);
        object_class_property_set_description(class, points[i].name, known);
    }
    object_class_property_add_str(class, "readings", get_readings, NULL);
}
