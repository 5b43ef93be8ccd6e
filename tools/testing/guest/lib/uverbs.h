/* SPDX-License-Identifier: GPL-2.0 */
/* Verbs without the library, for requests and doorbells that it would never make. */
#ifndef UVERBS_H
#define UVERBS_H

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mthca-abi.h>

#include "check.h"

#define RAW_PAGE	4096
#define RAW_CQE_SIZE	32

/* A context with a PD, and a page of memory at address 0 of a region for each use. */
struct raw_user {
	int fd, async_fd;
	void *doorbells;
	uint32_t pd, pdn;
	uint8_t *ring, *queues;
	uint32_t ring_key, queues_key;
	/* On a mem-free card: the doorbell records of its context, and the first and last page */
	uint32_t records, records_used;
	uint8_t *low_page, *high_page;
};

/* The kernel's handle, and the card's number */
struct raw_object {
	uint32_t handle, number;
};

/* A request is the core's part and then the driver's. So is a reply. */
struct raw_request {
	uint32_t command;
	uint8_t bytes[128];
	size_t size, driver_size;
	size_t reply_size, driver_reply_size;
};

int raw_open_file(void);
uint8_t *raw_page(void);
struct raw_user raw_user_open(void);

struct raw_request raw_get_context(void);
struct raw_request raw_query_device(void);
struct raw_request raw_query_port(void);
struct raw_request raw_alloc_pd(void);
struct raw_request raw_reg_mr(uint32_t pd, void *page);
struct raw_request raw_create_cq(struct raw_user *user, uint32_t pdn, uint32_t key, uint32_t cqe);
struct raw_request raw_resize_cq(uint32_t cq, uint32_t key, uint32_t cqe);
struct raw_request raw_create_srq(struct raw_user *user);
struct raw_request raw_query_srq(uint32_t srq);
struct raw_request raw_create_qp(struct raw_user *user, uint32_t cq);
struct raw_request raw_query_qp(uint32_t qp);

/* Lay out a request at @place, and return its length there. */
size_t raw_lay_out(void *place, const struct raw_request *request, void *reply);
/* These return 0 or an errno. With a NULL @reply, it is thrown away. */
int raw_call(int fd, struct raw_request request, void *reply);
int raw_dealloc_pd(int fd, uint32_t pd);

struct raw_object raw_cq(struct raw_user *user, uint32_t pdn, uint32_t key, uint32_t cqe);
uint32_t raw_srq(struct raw_user *user);
/* A UD QP in INIT */
struct raw_object raw_qp(struct raw_user *user, uint32_t cq);
/* In the error state, its first send doorbell makes one completion. */
struct raw_object raw_failed_qp(struct raw_user *user, uint32_t cq);
void raw_ring_send(const struct raw_user *user, uint32_t qpn);
/* For a CQ that has never been polled. Only mem-free cards take a @sequence number. */
void raw_arm_cq(const struct raw_user *user, uint32_t cqn, uint32_t sequence);

/* Wait for a ring's first entry, and return its QP number. */
uint32_t raw_first_completion(const uint8_t *ring);
/* Wait for an event of this type, passing over others. */
void raw_await_event(struct raw_user *user, enum ibv_event_type type);

#endif
