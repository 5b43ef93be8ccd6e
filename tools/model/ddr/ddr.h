/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cards whose tables lie in their own DDR memory: the MT23108, and the
 * MT25208 in its compatibility mode. The driver tells them of every WQE and
 * every consumed entry by a doorbell.
 */
#ifndef HW_TAVOR_DDR_DDR_H
#define HW_TAVOR_DDR_DDR_H

#include "../core/family.h"
#include "formats.h"

enum {
    FIRMWARE_AREA_SIZE = 6 * MiB,       /* at the top of card memory */
    EXTENDED_QP_SIZE = 32,
};

typedef struct TavorDDR {
    uint64_t start;             /* the bus address of card memory */
} TavorDDR;

/* A chain is the linked WQEs that one send doorbell announces. */
typedef struct TavorDDRSendQueue {
    GQueue doorbells;           /* the chains not yet begun */
    uint32_t chains_begun;
    TavorWQELink next;          /* in the present chain; size 0 at its end */
} TavorDDRSendQueue;

typedef struct TavorDDRReceiveQueue {
    uint32_t credits;           /* WQEs that are announced and not yet loaded */
    TavorWQELink next;
} TavorDDRReceiveQueue;

typedef struct TavorDDRQP {
    TavorQP common;
    TavorDDRSendQueue sq;
    TavorDDRReceiveQueue rq;
} TavorDDRQP;

typedef struct TavorDDRSRQ {
    TavorSRQ common;
    uint8_t context[SRQC_SIZE];
    TavorDDRReceiveQueue rq;
} TavorDDRSRQ;

static inline TavorDDR *tavor_ddr(const Tavor *t)
{
    return t->family_state;
}

static inline TavorDDRQP *tavor_ddr_qp(const TavorQP *qp)
{
    return container_of(qp, TavorDDRQP, common);
}

/* memory.c */
bool tavor_ddr_offset(const Tavor *t, uint64_t address, uint64_t size,
                      uint64_t *offset);
bool tavor_ddr_dma(Tavor *t, uint64_t address, void *buf, size_t size,
                   bool write);

/* layout.c */
TavorStatus tavor_ddr_place_tables(Tavor *t, const TavorCommand *cmd);
void tavor_ddr_clear_tables(Tavor *t);
void tavor_ddr_check_write(Tavor *t, uint64_t offset, unsigned size);
TavorStatus tavor_ddr_check_mpt(Tavor *t, const TavorCommand *cmd,
                                const uint8_t *mpt);

/* firmware.c */
TavorHandler tavor_ddr_sys_en, tavor_ddr_sys_dis, tavor_ddr_query_dev_lim,
    tavor_ddr_query_fw, tavor_ddr_query_ddr, tavor_ddr_query_adapter;

/* doorbell.c */
enum {
    DOORBELL_RECEIVE = 0x18,
    DOORBELL_EQ = 0x28,
};

bool tavor_ddr_doorbell(Tavor *t, uint32_t page, unsigned offset,
                        const uint8_t *doorbell);

/* ring.c */
bool tavor_ddr_eq_doorbell(TavorEQ *eq, unsigned command, uint32_t parameter);
bool tavor_ddr_cq_doorbell(TavorCQ *cq, unsigned command, uint32_t parameter);
TavorHandler tavor_ddr_sw2hw_eq, tavor_ddr_hw2sw_eq, tavor_ddr_query_eq,
    tavor_ddr_sw2hw_cq, tavor_ddr_hw2sw_cq, tavor_ddr_query_cq,
    tavor_ddr_resize_cq;

/* send.c */
bool tavor_ddr_send_doorbell(TavorQP *qp, TavorWQELink link);
TavorSend *tavor_ddr_fetch_send(TavorQP *qp);
void tavor_ddr_flush_sends(TavorQP *qp);
void tavor_ddr_discard_sends(TavorQP *qp);
bool tavor_ddr_read_address_vector(TavorQP *qp, const uint8_t *wqe,
                                   uint8_t *vector);

/* receive.c */
bool tavor_ddr_receive_doorbell(TavorDDRReceiveQueue *rq, TavorWQELink link,
                                unsigned credits);
bool tavor_ddr_fetch_receive(TavorQP *qp);
uint32_t tavor_ddr_receives_posted(const TavorQP *qp);
void tavor_ddr_flush_receives(TavorQP *qp);
TavorHandler tavor_ddr_sw2hw_srq, tavor_ddr_hw2sw_srq, tavor_ddr_query_srq;

#endif
