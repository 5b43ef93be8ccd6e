/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A private RC connection within one port, with a fast region and some pages to try it on. */
#ifndef _TAVOR_VERBS_LOOPBACK_H
#define _TAVOR_VERBS_LOOPBACK_H

#include "verbs/device.h"

/* Writes take their data from the last page. */
enum {
	TAVOR_LOOPBACK_PAGE,
	TAVOR_LOOPBACK_OTHER_PAGE,
	TAVOR_LOOPBACK_SOURCE,
	TAVOR_LOOPBACK_PAGES
};

/* The part of a page that the region covers. It has odd bounds, and fits one packet. */
#define TAVOR_LOOPBACK_START	101
#define TAVOR_LOOPBACK_LENGTH	198

struct tavor_loopback {
	struct tavor_ibdev *ib;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_qp *peer;	/* only answers */
	struct ib_mr *mr;
	u8 (*pages)[SZ_4K];
	dma_addr_t dma;
};

/* Those that post return an enum ib_wc_status, or a negative errno. */
int tavor_loopback_create(struct tavor_loopback *loop, struct tavor_ibdev *ib, u32 port, u16 lid);
void tavor_loopback_destroy(struct tavor_loopback *loop);
int tavor_loopback_register(struct tavor_loopback *loop, u32 page, int access);
int tavor_loopback_invalidate(struct tavor_loopback *loop);
int tavor_loopback_write(struct tavor_loopback *loop, u32 length);

#endif
