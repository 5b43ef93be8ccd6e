/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The context tables, and the objects that the card owns in them.
 *
 * The tables lie in "context memory", an address space from 0 that each family
 * backs in its own way. Common code only ever copies to and from it.
 */
#ifndef HW_TAVOR_CORE_TABLE_H
#define HW_TAVOR_CORE_TABLE_H

#include "referee.h"

typedef enum TavorTableKind {
    /* The tables of objects. Users come first, so that they are freed first. */
    TABLE_QP,
    TABLE_SRQ,
    TABLE_CQ,
    TABLE_EQ,
    TABLE_MPT,
    OBJECT_KINDS,
    TABLE_EXTENDED_QP = OBJECT_KINDS,
    TABLE_MGM,
    TABLE_SCRATCH,
    TABLE_RESERVED_MTT,
    /* A family that has these places them itself. */
    TABLE_FIRMWARE,
    TABLE_UAR_CONTEXT,
    TABLE_KINDS,
} TavorTableKind;

typedef struct TavorTable {
    uint64_t offset, size;      /* in context memory */
    uint32_t count;
} TavorTable;

/* The start of every QP, SRQ, CQ, EQ and region. */
typedef struct TavorObject {
    Tavor *card;
    uint32_t number;
    unsigned users;             /* the QPs that refer to a CQ or an SRQ */
} TavorObject;

/* How the families differ in what they ask of INIT_HCA's tables. */
typedef struct TavorLayoutRules {
    const char *space;          /* the family's name for context memory */
    unsigned extended_qp_size, reserved_mtt_size;       /* of an entry */
    bool aligned_to_size;       /* the QP, SRQ, CQ and MPT tables */
    bool srqs_are_optional;     /* a base of 0 means no table */
    unsigned least_unreserved;  /* entries in a table */
} TavorLayoutRules;

static inline uint64_t tavor_table_entry_size(const TavorTable *table)
{
    return table->size / table->count;
}

/* table.c */
const char *tavor_table_name(TavorTableKind kind);
uint32_t tavor_table_reserved(const Tavor *t, TavorTableKind kind);
bool tavor_context_is_backed(const Tavor *t, uint64_t offset, uint64_t size);
void tavor_context_read(Tavor *t, uint64_t offset, void *buf, size_t size);
void tavor_context_write(Tavor *t, uint64_t offset, const void *buf,
                         size_t size);
/*
 * These name the area that a range of context memory overlaps, or return NULL.
 * The first overlooks translation entries, which regions may share.
 */
const char *tavor_table_overlap(Tavor *t, uint64_t offset, uint64_t size);
const char *tavor_table_or_mtt_overlap(Tavor *t, uint64_t offset,
                                       uint64_t size);

/* object.c */
void tavor_objects_init(Tavor *t);
void tavor_objects_clear(Tavor *t);
void tavor_objects_destroy(Tavor *t);
unsigned tavor_objects_count(const Tavor *t);
uint32_t tavor_object_index(const Tavor *t, TavorTableKind kind, uint32_t n);
/* Where the entry of object @n lies in context memory. */
uint64_t tavor_object_offset(const Tavor *t, TavorTableKind kind, uint32_t n);
void *tavor_object_find(Tavor *t, TavorTableKind kind, uint32_t number);
void *tavor_object_new(Tavor *t, TavorTableKind kind, uint32_t number,
                       size_t size);
void tavor_object_delete(TavorTableKind kind, TavorObject *object);

#endif
