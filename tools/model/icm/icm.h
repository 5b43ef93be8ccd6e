/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The mem-free cards: the MT25208 in its own mode, and the MT25204. Their
 * firmware and tables lie in host memory, the tables in an address space called
 * ICM. They learn of receives and consumed CQEs from doorbell records there.
 */
#ifndef HW_TAVOR_ICM_ICM_H
#define HW_TAVOR_ICM_ICM_H

#include "../core/family.h"
#include "formats.h"
#include "page_map.h"

#define MAX_ICM_SIZE (511 * GiB)

enum {
    FIRMWARE_PAGES = 1284,
    EXTENDED_QP_SIZE = 64,
    LOG_MAX_MTT_ENTRIES = 27,
    LOG_MAX_WQES = 14,
    /* A WQE's slot has 64 to 512 bytes. */
    MIN_LOG_UNITS = 2,
    MAX_LOG_UNITS = 5,

    REG_EQ_ARM = 0x61748,
    REG_EQ_CONSUMERS = 0x72000,
};

typedef enum TavorArea {
    AREA_FIRMWARE,
    AREA_AUX,
    AREA_ICM,
    AREA_KINDS,
} TavorArea;

typedef struct TavorClaim TavorClaim;
typedef struct TavorICMQP TavorICMQP;

typedef struct TavorICM {
    bool local_memory_enabled;
    uint64_t size;              /* from SET_ICM_SIZE */
    TavorPageMap maps[AREA_KINDS];

    /* What the card uses of ICM, beside MTT and RDB entries; see claim.c */
    IntervalTreeRoot claims;
    GHashTable *claims_by_owner;
    QTAILQ_HEAD(, TavorClaim) marked_claims;

    /* See mark.c */
    uint64_t marked_pages[AREA_ICM];
    uint64_t patrol_position;
    QEMUTimer patrol_timer;
    bool marks_spoiled;

    /* The QPs in ERROR, whose receive records are polled */
    QTAILQ_HEAD(, TavorICMQP) watched;
    QEMUTimer watch_timer;
} TavorICM;

typedef enum TavorClaimKind {
    CLAIM_MARKED,               /* only the card may write there */
    CLAIM_TABLE,                /* the model keeps real entries there */
    CLAIM_RECORD,
} TavorClaimKind;

struct TavorClaim {
    IntervalTreeNode range;
    TavorClaimKind kind;
    TavorTableKind table;
    const TavorObject *owner;   /* NULL for the firmware */
    TavorClaim *next_of_owner;
    QTAILQ_ENTRY(TavorClaim) entry;
};

typedef struct TavorRecord {
    uint64_t address;           /* in ICM */
    uint32_t uar, index;
    TavorRecordType type;
    const TavorObject *queue;
} TavorRecord;

/* A QP's send or receive ring, or an SRQ's list. */
typedef struct TavorWorkQueue {
    TavorRecord record;
    uint32_t start;
    uint8_t log_wqes, log_units;
    uint16_t counter;           /* the WQEs that the card has taken */
} TavorWorkQueue;

struct TavorICMQP {
    TavorQP common;
    TavorWorkQueue sq, rq;
    GQueue batches;             /* the send doorbells not yet begun */
    uint16_t announced;         /* the send counter after the last of them */
    bool batch_rung_in_error;   /* of the one last begun */
    /* The link to the next WQE, if it was final when its slot was fetched. */
    bool has_next_link;
    uint8_t next_link[WQE_UNIT];
    QTAILQ_ENTRY(TavorICMQP) watch_entry;
};

static inline TavorICM *tavor_icm(const Tavor *t)
{
    return t->family_state;
}

static inline TavorICMQP *tavor_icm_qp(const TavorQP *qp)
{
    return container_of(qp, TavorICMQP, common);
}

static inline uint32_t work_queue_size(const TavorWorkQueue *wq)
{
    return 1u << wq->log_wqes;
}

static inline uint32_t work_queue_stride(const TavorWorkQueue *wq)
{
    return WQE_UNIT << wq->log_units;
}

/* The address of the WQE with the number @counter. */
static inline uint32_t work_queue_slot(const TavorWorkQueue *wq,
                                       uint32_t counter)
{
    return wq->start + counter % work_queue_size(wq) * work_queue_stride(wq);
}

/* firmware.c */
TavorHandler tavor_icm_query_fw, tavor_icm_query_adapter,
    tavor_icm_query_dev_lim, tavor_icm_enable_lam, tavor_icm_disable_lam,
    tavor_icm_run_fw, tavor_icm_close_hca;

/* mapping.c */
void tavor_icm_drop_maps(Tavor *t);
bool tavor_icm_aux_is_mapped(const Tavor *t);
bool tavor_icm_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset);
bool tavor_icm_is_mapped(const Tavor *t, uint64_t address, uint64_t size);
void tavor_icm_copy(Tavor *t, uint64_t address, void *buf, size_t size,
                    bool write);
TavorHandler tavor_icm_map_fa, tavor_icm_unmap_fa, tavor_icm_set_size,
    tavor_icm_map_aux, tavor_icm_unmap_aux, tavor_icm_map, tavor_icm_unmap;

/* zeroing.c */
bool tavor_icm_refuses_dirty_pages(Tavor *t, TavorArea area,
                                   const TavorPageMap *map);

/* layout.c */
TavorStatus tavor_icm_place_tables(Tavor *t, const TavorCommand *cmd);
uint64_t tavor_icm_mtt_address(const Tavor *t, const uint8_t *mpt);
uint64_t tavor_icm_rdb_address(const Tavor *t, uint32_t low_half);
TavorStatus tavor_icm_check_mpt(Tavor *t, const TavorCommand *cmd,
                                const uint8_t *mpt);

/* claim.c */
void tavor_icm_claim(Tavor *t, const TavorObject *owner, TavorClaimKind kind,
                     TavorTableKind table, uint64_t address, uint64_t size);
void tavor_icm_claim_entry(TavorTableKind kind, TavorObject *object);
void tavor_icm_release_claims(TavorObject *object);
void tavor_icm_drop_claims(Tavor *t);
/* Ends the claims of regions that software has taken back without a command. */
void tavor_icm_vacate(Tavor *t, uint64_t address, uint64_t size);
/* These return a new string. The second gives NULL if the range is unused. */
char *tavor_icm_describe_claim(const TavorClaim *claim);
char *tavor_icm_describe_use(Tavor *t, uint64_t address, uint64_t size,
                             bool records_count);

/* mark.c */
void tavor_icm_patrol(void *card);
bool tavor_icm_mark_area(Tavor *t, TavorArea area, uint64_t pages);
void tavor_icm_mark_claim(Tavor *t, const TavorClaim *claim);
void tavor_icm_check_area(Tavor *t, TavorArea area);
void tavor_icm_check_claim(Tavor *t, const TavorClaim *claim);
void tavor_icm_check_marks(Tavor *t);

/* record.c */
/* @low and @high are the indexes of one object's records in the two groups. */
TavorStatus tavor_record_check_pair(Tavor *t, const TavorCommand *cmd,
                                    uint32_t uar, uint32_t low, uint32_t high);
TavorStatus tavor_record_check(Tavor *t, const TavorCommand *cmd, uint32_t uar,
                               uint32_t index);
TavorRecord tavor_record_claim(const TavorObject *queue, TavorRecordType type,
                               uint32_t uar, uint32_t index);
bool tavor_record_read(const TavorRecord *record, uint32_t *counter);
/* The WQEs that are posted, and that the card has not taken. */
uint32_t tavor_record_count_wqes(const TavorWorkQueue *wq);

/* eq.c */
bool tavor_icm_write_eq_register(Tavor *t, hwaddr address, uint32_t value);
TavorHandler tavor_icm_sw2hw_eq, tavor_icm_hw2sw_eq, tavor_icm_query_eq;

/* cq.c */
bool tavor_icm_cq_doorbell(Tavor *t, uint32_t page, const uint8_t *doorbell);
void tavor_icm_update_consumer(TavorCQ *cq);
TavorHandler tavor_icm_sw2hw_cq, tavor_icm_hw2sw_cq, tavor_icm_query_cq,
    tavor_icm_resize_cq;

/* qp.c */
TavorStatus tavor_icm_check_ring(Tavor *t, const TavorCommand *cmd,
                                 unsigned log_wqes, unsigned max_log_wqes,
                                 unsigned log_units);
TavorStatus tavor_icm_check_queues(Tavor *t, const TavorCommand *cmd,
                                   const uint8_t *context);
void tavor_icm_start_queues(TavorQP *qp, const uint8_t *context);
void tavor_icm_query_queues(const TavorQP *qp, uint8_t *context);
void tavor_icm_free_queues(TavorQP *qp);
uint32_t tavor_icm_name_wqe(const TavorQP *qp, TavorWQELink link,
                            const uint8_t *cqe);

/* send.c */
bool tavor_icm_send_doorbell(Tavor *t, uint32_t page, const uint8_t *doorbell);
TavorSend *tavor_icm_fetch_send(TavorQP *qp);
void tavor_icm_flush_sends(TavorQP *qp);
bool tavor_icm_read_address_vector(TavorQP *qp, const uint8_t *wqe,
                                   uint8_t *vector);

/* receive.c */
bool tavor_icm_fetch_receive(TavorQP *qp);
uint32_t tavor_icm_receives_posted(const TavorQP *qp);
void tavor_icm_flush_receives(TavorQP *qp);
void tavor_icm_poll_watched(void *card);

/* srq.c */
bool tavor_icm_fetch_from_srq(TavorQP *qp);
TavorHandler tavor_icm_sw2hw_srq, tavor_icm_hw2sw_srq, tavor_icm_query_srq;

/* checksum.c */
void tavor_icm_insert_checksums(TavorQP *qp, const uint8_t *wqe,
                                uint8_t *payload, size_t size);
void tavor_icm_report_checksums(TavorQP *qp, const TavorPacket *packet,
                                uint8_t *cqe);

#endif
