/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Work requests for the cases of both families, and the words that they become. */
#ifndef _TAVOR_KUNIT_REQUESTS_H
#define _TAVOR_KUNIT_REQUESTS_H

#include "rig.h"

#define POINTER		SEVERAL(0x100, 0xabcd0001, 0x11223344, 0x55667788)
#define REMOTE		SEVERAL(0x99aabbcc, 0xddeeff00, 0x0badcafe, 0)
#define IMMEDIATE	0xc0ffee01

static struct ib_sge sges[] = {
	{ 0x1122334455667788, 0x100, 0xabcd0001 },
	{ 0x1000, 0, 0xabcd0002 },
	{ 0x2001, 0x80000000, 0xabcd0003 },
	{ 0x3000, 0x80000001, 0xabcd0004 },
};

union request {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_atomic_wr atomic;
	struct ib_ud_wr ud;
};

static inline union request *request(struct kunit *test, enum ib_wr_opcode opcode, int flags)
{
	union request *request = kunit_kzalloc(test, sizeof(*request), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, request);
	request->wr = (struct ib_send_wr) {
		.sg_list = sges,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = flags,
		.ex.imm_data = cpu_to_be32(IMMEDIATE),
	};
	if (opcode == IB_WR_ATOMIC_CMP_AND_SWP || opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		request->atomic.remote_addr = 0x99aabbccddeeff00;
		request->atomic.rkey = 0x0badcafe;
		request->atomic.compare_add = 0x0102030405060708;
		request->atomic.swap = 0x1112131415161718;
	} else {
		request->rdma.remote_addr = 0x99aabbccddeeff00;
		request->rdma.rkey = 0x0badcafe;
	}
	return request;
}

static inline union request *datagram(struct kunit *test, enum ib_wr_opcode opcode, int flags,
				      struct ib_ah *ah)
{
	union request *send = request(test, opcode, flags);

	send->ud = (struct ib_ud_wr) {
		.wr = send->wr, .ah = ah, .remote_qpn = 0x123456, .remote_qkey = 0x8765abcd,
	};
	return send;
}

static inline struct ib_recv_wr *receives(struct kunit *test, u32 count)
{
	struct ib_recv_wr *list = kunit_kcalloc(test, count, sizeof(*list), GFP_KERNEL);
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, list);
	for (i = 0; i < count; i++)
		list[i] = (struct ib_recv_wr) {
			.next = i + 1 < count ? &list[i + 1] : NULL, .sg_list = sges, .num_sge = 1,
		};
	return list;
}

#endif
