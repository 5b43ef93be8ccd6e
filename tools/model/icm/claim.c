/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps track of the parts of ICM that the card is using. */
#include "qemu/osdep.h"
#include "icm.h"

void tavor_icm_claim(Tavor *t, const TavorObject *owner, TavorClaimKind kind,
                     TavorTableKind table, uint64_t address, uint64_t size)
{
    TavorICM *icm = tavor_icm(t);
    TavorClaim *claim = g_new0(TavorClaim, 1);

    if (!icm->claims_by_owner) {
        icm->claims_by_owner = g_hash_table_new(NULL, NULL);
    }
    claim->range.start = address;
    claim->range.last = address + size - 1;
    claim->kind = kind;
    claim->table = table;
    claim->owner = owner;
    claim->next_of_owner = g_hash_table_lookup(icm->claims_by_owner, owner);
    g_hash_table_insert(icm->claims_by_owner, (void *)owner, claim);
    interval_tree_insert(&claim->range, &icm->claims);
    if (kind == CLAIM_MARKED) {
        QTAILQ_INSERT_TAIL(&icm->marked_claims, claim, entry);
        tavor_icm_mark_claim(t, claim);
    }
}

static void claim_one_entry(TavorTableKind table, const TavorObject *object)
{
    Tavor *t = object->card;

    tavor_icm_claim(t, object, table == TABLE_MPT ? CLAIM_TABLE : CLAIM_MARKED,
                    table, tavor_object_offset(t, table, object->number),
                    tavor_table_entry_size(&t->tables[table]));
}

void tavor_icm_claim_entry(TavorTableKind kind, TavorObject *object)
{
    claim_one_entry(kind, object);
    if (kind == TABLE_QP) {
        claim_one_entry(TABLE_EXTENDED_QP, object);
    }
}

static void claim_free(TavorICM *icm, TavorClaim *claim)
{
    interval_tree_remove(&claim->range, &icm->claims);
    if (claim->kind == CLAIM_MARKED) {
        QTAILQ_REMOVE(&icm->marked_claims, claim, entry);
    }
    g_free(claim);
}

void tavor_icm_release_claims(TavorObject *object)
{
    TavorICM *icm = tavor_icm(object->card);
    TavorClaim *claim = g_hash_table_lookup(icm->claims_by_owner, object);

    g_hash_table_remove(icm->claims_by_owner, object);
    while (claim) {
        TavorClaim *next = claim->next_of_owner;

        if (claim->kind == CLAIM_MARKED) {
            tavor_icm_check_claim(object->card, claim);
        }
        claim_free(icm, claim);
        claim = next;
    }
}

/* The owners have been freed already. */
void tavor_icm_drop_claims(Tavor *t)
{
    TavorICM *icm = tavor_icm(t);
    IntervalTreeNode *node;

    while ((node = interval_tree_iter_first(&icm->claims, 0, UINT64_MAX))) {
        claim_free(icm, container_of(node, TavorClaim, range));
    }
    g_clear_pointer(&icm->claims_by_owner, g_hash_table_destroy);
}

void tavor_icm_vacate(Tavor *t, uint64_t address, uint64_t size)
{
    IntervalTreeRoot *claims = &tavor_icm(t)->claims;
    uint64_t last = address + size - 1;
    IntervalTreeNode *node;

    while ((node = interval_tree_iter_first(claims, address, last))) {
        const TavorClaim *claim = container_of(node, TavorClaim, range);

        if (claim->table != TABLE_MPT || !claim->owner ||
            !tavor_region_forget_if_retired(claim->owner)) {
            break;
        }
    }
    tavor_regions_vacate_mtt(t, address, last);
}

char *tavor_icm_describe_claim(const TavorClaim *claim)
{
    const char *table = tavor_table_name(claim->table);

    if (!claim->owner) {
        return g_strdup_printf("the firmware's %s entries", table);
    }
    return g_strdup_printf("%s of %s 0x%x",
                           claim->kind == CLAIM_RECORD ? "a doorbell record"
                                                       : "the entry",
                           table, claim->owner->number);
}

char *tavor_icm_describe_use(Tavor *t, uint64_t address, uint64_t size,
                             bool records_count)
{
    uint64_t last = address + size - 1;
    IntervalTreeNode *node;

    for (node = interval_tree_iter_first(&tavor_icm(t)->claims, address, last);
         node; node = interval_tree_iter_next(node, address, last)) {
        const TavorClaim *claim = container_of(node, TavorClaim, range);

        if (records_count || claim->kind != CLAIM_RECORD) {
            return tavor_icm_describe_claim(claim);
        }
    }
    if (interval_tree_iter_first(&t->mtt_claims, address, last)) {
        return g_strdup("MTT entries of a live region");
    }
    if (interval_tree_iter_first(&t->rdb_claims, address, last)) {
        return g_strdup("RDB entries of a live QP");
    }
    return NULL;
}
