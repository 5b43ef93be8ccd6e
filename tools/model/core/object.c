/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The objects that the card owns, by table index. */
#include "qemu/osdep.h"
#include "family.h"

void tavor_objects_init(Tavor *t)
{
    static const GDestroyNotify destructors[OBJECT_KINDS] = {
        [TABLE_QP] = tavor_qp_free,
        [TABLE_SRQ] = g_free,
        [TABLE_CQ] = tavor_cq_free,
        [TABLE_EQ] = tavor_eq_free,
        [TABLE_MPT] = tavor_region_free,
    };

    for (int kind = 0; kind < OBJECT_KINDS; kind++) {
        t->objects[kind] = g_hash_table_new_full(NULL, NULL, NULL,
                                                 destructors[kind]);
    }
}

void tavor_objects_clear(Tavor *t)
{
    for (int kind = 0; kind < OBJECT_KINDS; kind++) {
        g_hash_table_remove_all(t->objects[kind]);
    }
}

void tavor_objects_destroy(Tavor *t)
{
    for (int kind = 0; kind < OBJECT_KINDS; kind++) {
        g_hash_table_destroy(t->objects[kind]);
    }
}

unsigned tavor_objects_count(const Tavor *t)
{
    unsigned count = 0;

    for (int kind = 0; kind < OBJECT_KINDS; kind++) {
        count += g_hash_table_size(t->objects[kind]);
    }
    return count - t->retired_regions;
}

uint32_t tavor_object_index(const Tavor *t, TavorTableKind kind, uint32_t n)
{
    return n & (t->tables[kind].count - 1);
}

uint64_t tavor_object_offset(const Tavor *t, TavorTableKind kind, uint32_t n)
{
    const TavorTable *table = &t->tables[kind];

    return table->offset +
           tavor_object_index(t, kind, n) * tavor_table_entry_size(table);
}

static void *object_hash_key(const Tavor *t, TavorTableKind kind,
                             uint32_t number)
{
    return GUINT_TO_POINTER(tavor_object_index(t, kind, number));
}

bool tavor_object_slot_is_taken(Tavor *t, TavorTableKind kind, uint32_t n)
{
    return g_hash_table_contains(t->objects[kind], object_hash_key(t, kind, n));
}

/* A number may have bits above its table index. They must match too. */
void *tavor_object_find(Tavor *t, TavorTableKind kind, uint32_t number)
{
    TavorObject *object = g_hash_table_lookup(t->objects[kind],
                                              object_hash_key(t, kind, number));

    return object && object->number == number ? object : NULL;
}

void *tavor_object_new(Tavor *t, TavorTableKind kind, uint32_t number,
                       size_t size)
{
    TavorObject *object = g_malloc0(size);

    object->card = t;
    object->number = number;
    g_hash_table_insert(t->objects[kind], object_hash_key(t, kind, number),
                        object);
    if (t->family->claim_entry) {
        t->family->claim_entry(kind, object);
    }
    return object;
}

void tavor_object_delete(TavorTableKind kind, TavorObject *object)
{
    Tavor *t = object->card;

    if (t->family->release_claims) {
        t->family->release_claims(object);
    }
    g_hash_table_remove(t->objects[kind],
                        object_hash_key(t, kind, object->number));
}

TavorStatus tavor_object_check_number(Tavor *t, const TavorCommand *cmd,
                                      TavorTableKind kind, uint32_t number)
{
    bool plain_index = kind != TABLE_QP && kind != TABLE_CQ;
    uint32_t count = t->tables[kind].count;

    if (!count || number >= (plain_index ? count : 1u << 24)) {
        return tavor_refuse(t, cmd, STATUS_BAD_INDEX,
                            "%s 0x%x is outside its table",
                            tavor_table_name(kind), number);
    }
    if (tavor_object_index(t, kind, number) < tavor_table_reserved(t, kind)) {
        return tavor_refuse(t, cmd, STATUS_RESERVED, "%s 0x%x is reserved",
                            tavor_table_name(kind), number);
    }
    return STATUS_OK;
}

TavorStatus tavor_object_check_backed(Tavor *t, const TavorCommand *cmd,
                                      TavorTableKind kind, uint32_t number)
{
    return tavor_context_require(t, cmd, tavor_object_offset(t, kind, number),
                                 tavor_table_entry_size(&t->tables[kind]),
                                 tavor_table_name(kind));
}

TavorStatus tavor_object_check_free(Tavor *t, const TavorCommand *cmd,
                                    TavorTableKind kind)
{
    TavorStatus status = tavor_object_check_number(t, cmd, kind, cmd->modifier);

    if (!status && tavor_object_slot_is_taken(t, kind, cmd->modifier)) {
        return tavor_refuse(t, cmd, STATUS_BAD_OWNER,
                            "the card already owns the entry of %s 0x%x",
                            tavor_table_name(kind), cmd->modifier);
    }
    return status ?: tavor_object_check_backed(t, cmd, kind, cmd->modifier);
}

void *tavor_object_require(Tavor *t, const TavorCommand *cmd,
                           TavorTableKind kind, uint32_t number,
                           TavorStatus *status)
{
    void *object;

    *status = tavor_object_check_number(t, cmd, kind, number);
    if (*status) {
        return NULL;
    }
    object = tavor_object_find(t, kind, number);
    if (!object) {
        *status = tavor_refuse(t, cmd, STATUS_BAD_OWNER,
                               "the card does not own %s 0x%x",
                               tavor_table_name(kind), number);
    }
    return object;
}

/* Ends an HW2SW command, whose object is known to exist. */
TavorStatus tavor_object_release(Tavor *t, TavorCommand *cmd,
                                 TavorTableKind kind)
{
    TavorObject *object = tavor_object_find(t, kind, cmd->modifier);

    if (object->users) {
        return tavor_refuse(t, cmd, STATUS_BUSY, "a QP still uses %s 0x%x",
                            tavor_table_name(kind), object->number);
    }
    if (cmd->op_modifier) {
        cmd->out_size = 0;
    }
    tavor_object_delete(kind, object);
    return STATUS_OK;
}
