/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* This family's four doorbells, rung through the kernel's UAR. */
#ifndef _TAVOR_FW_DDR_DOORBELL_H
#define _TAVOR_FW_DDR_DOORBELL_H

#include <linux/bitfield.h>

#include "fw/ddr/ddr.h"
#include "fw/uar.h"

/* @wqe is the address and opcode of a chain's first WQE. */
static inline void tavor_ddr_send_doorbell(struct tavor_fw *fw, u32 qpn, u32 wqe, u32 units,
					   bool fence)
{
	tavor_ring_doorbell(fw, TAVOR_DB_SEND, wqe | (fence ? TAVOR_DB_SEND_FENCE : 0),
			    FIELD_PREP(TAVOR_DB_QUEUE, qpn) | units);
}

/* @wqe is the address and size of the first new WQE. A size of 0 makes @queue an SRQ. */
static inline void tavor_ddr_recv_doorbell(struct tavor_fw *fw, u32 queue, u32 wqe, u32 count)
{
	tavor_ring_doorbell(fw, TAVOR_DB_RECV, wqe,
			    FIELD_PREP(TAVOR_DB_QUEUE, queue) | (count & TAVOR_DB_RECV_CREDITS));
}

static inline void tavor_ddr_cq_doorbell(struct tavor_fw *fw, u32 cqn,
					 enum tavor_cq_doorbell command, u32 parameter)
{
	tavor_ring_doorbell(fw, TAVOR_DB_CQ, FIELD_PREP(TAVOR_DB_COMMAND, command) | cqn,
			    parameter);
}

static inline void tavor_ddr_eq_doorbell(struct tavor_fw *fw, u32 eqn,
					 enum tavor_eq_doorbell command, u32 parameter)
{
	tavor_ring_doorbell(fw, TAVOR_DB_EQ, FIELD_PREP(TAVOR_DB_COMMAND, command) | eqn,
			    parameter);
}

/* A CQ that has raised a completion event ignores requests to arm it until this is done. */
static inline void tavor_ddr_disarm_cq(struct tavor_eq *eq, u32 cqn)
{
	tavor_ddr_eq_doorbell(eq->fw, eq->eqn, TAVOR_EQ_DB_DISARM_CQ, cqn);
}

#endif
