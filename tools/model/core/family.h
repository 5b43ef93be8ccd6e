/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What differs between the families of cards. The device id chooses one, and
 * core/ and wire/ reach it only through this table. A family leaves out an
 * operation that is marked optional if it has nothing to do there.
 */
#ifndef HW_TAVOR_CORE_FAMILY_H
#define HW_TAVOR_CORE_FAMILY_H

#include "command.h"
#include "qp.h"

/* The parts that some faults need. */
enum {
    FEATURE_EVENT_CAUSES = 1 << 0,
    FEATURE_ICM = 1 << 1,
};

struct TavorFamily {
    /* The card */
    size_t state_size;          /* of Tavor.family_state */
    /* Checks the family's properties, and sizes BAR 4. */
    bool (*init)(Tavor *t, Error **errp);
    void (*reset)(Tavor *t);
    /* Commands beside the common ones. An entry without a name ends them. */
    const TavorCommandType *commands;
    unsigned log_in_flight;     /* commands */
    unsigned features;          /* FEATURE_* */
    /* Optional: adds the family's state values to the counters. */
    void (*print_state)(const Tavor *t, GString *text);
    /* A byte's time on the link by static rate code; 0 is the full rate. */
    uint8_t ns_per_byte[8];
    uint8_t ignored_rates;      /* bit n: a path may hold undefined code n */

    /* The BARs. The callbacks return false for what the card does not take. */
    /* Optional */
    bool (*read_register)(Tavor *t, hwaddr address, uint32_t *value);
    bool (*write_register)(Tavor *t, hwaddr address, uint32_t value);
    uint8_t doorbells;          /* bit n: one lies at offset 8n of a UAR page */
    bool (*doorbell)(Tavor *t, uint32_t page, unsigned offset,
                     const uint8_t *doorbell);
    /* Optional: sees each store through BAR 4, before it is made. */
    void (*check_store)(Tavor *t, uint64_t offset, const uint8_t *bytes,
                        unsigned size);
    /* Optional: serves a DMA if it is aimed at the card's own memory. */
    bool (*local_dma)(Tavor *t, uint64_t address, void *buf, size_t size,
                      bool write);

    /* Context memory; see table.h */
    uint32_t reserved[TABLE_KINDS];     /* entries that the firmware keeps */
    TavorStatus (*place_tables)(Tavor *t, const TavorCommand *init_hca);
    void (*clear_tables)(Tavor *t);
    /* Turns the driver's address into an offset. False if it is outside. */
    bool (*context_offset)(const Tavor *t, uint64_t address, uint64_t size,
                           uint64_t *offset);
    void (*context_copy)(Tavor *t, uint64_t offset, void *buf, size_t size,
                         bool write);
    /* These four are optional: for context memory that the host provides. */
    bool (*context_is_backed)(const Tavor *t, uint64_t offset, uint64_t size);
    void (*claim_entry)(TavorTableKind kind, TavorObject *object);
    void (*release_claims)(TavorObject *object);
    /* Checks that the host has left alone all that the card keeps there. */
    void (*check_host_memory)(Tavor *t);

    /* Regions */
    uint16_t invalid_mpt_states;        /* bit n: no key works in state n */
    /* An L_Key or R_Key in the form that an MPT entry holds. */
    uint32_t (*mpt_key)(uint32_t key);
    uint64_t (*mtt_address)(const Tavor *t, const uint8_t *mpt);
    TavorStatus (*check_mpt)(Tavor *t, const TavorCommand *cmd,
                             const uint8_t *mpt);

    /* Completion queues */
    /* Optional: asks the driver how far it has polled. */
    void (*update_consumer)(TavorCQ *cq);
    /* The word by which a CQE, which is complete otherwise, names its WQE. */
    uint32_t (*name_wqe)(const TavorQP *qp, TavorWQELink link,
                         const uint8_t *cqe);

    /* Work queues: only the family knows how the driver announces a WQE. */
    size_t qp_size;             /* of its structure that starts with TavorQP */
    TavorField schedule_queue;  /* in a QP context */
    uint64_t (*rdb_address)(const Tavor *t, uint32_t low_half);
    /* Both optional: the family's own fields in the context of RST2INIT. */
    TavorStatus (*check_queues)(Tavor *t, const TavorCommand *cmd,
                                const uint8_t *context);
    void (*start_queues)(TavorQP *qp, const uint8_t *context);
    /* These load the next WQE, if the driver has posted one. */
    TavorSend *(*fetch_send)(TavorQP *qp);
    bool (*fetch_receive)(TavorQP *qp);
    /* The WQEs that wait in the QP's own receive queue. */
    uint32_t (*receives_posted)(const TavorQP *qp);
    /* These write error CQEs for all WQEs, loaded or only posted. */
    void (*flush_sends)(TavorQP *qp);
    void (*flush_receives)(TavorQP *qp);
    /* Adds the queues' positions to a QP context that goes to the driver. */
    void (*query_queues)(const TavorQP *qp, uint8_t *context);
    void (*free_queues)(TavorQP *qp);
    bool (*read_address_vector)(TavorQP *qp, const uint8_t *wqe,
                                uint8_t *vector);
    /* Both optional: checksum offload for the payloads of UD QPs. */
    void (*insert_checksums)(TavorQP *qp, const uint8_t *wqe, uint8_t *payload,
                             size_t size);
    void (*report_checksums)(TavorQP *qp, const TavorPacket *packet,
                             uint8_t *cqe);
};

static inline const TavorFamily *qp_family(const TavorQP *qp)
{
    return qp->object.card->family;
}

extern const TavorFamily tavor_ddr_family, tavor_icm_family;

#endif
