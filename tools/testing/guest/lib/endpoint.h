/* SPDX-License-Identifier: GPL-2.0 */
/* QPs with all that they need to move data. Whatever goes wrong is fatal. */
#ifndef ENDPOINT_H
#define ENDPOINT_H

#include <infiniband/verbs.h>

#include "check.h"

#define ALL_REMOTE_ACCESS \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | ALL_REMOTE_ACCESS)
#define QKEY		0x1badcafe
/* How long to watch for what must not come. */
#define QUIET_MS	50
/* What a UD receive buffer holds before the message. */
#define GRH_SIZE	40

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr limits;
};

/* The device that $RDMA_DEVICE names, or else the first. */
struct device *device_open(void);
void device_close(struct device *device);
struct ibv_port_attr port_of(struct device *device, int port);
/* Where a lab of one node leads the cable of port 1: port 2, or port 1 itself. */
int last_port(struct device *device);
/* The slots of a queue that needs this many: a mem-free card takes a power of two. */
uint32_t ring_slots(struct device *device, uint32_t needed);

/* How to make an endpoint. A field left 0 takes the default in brackets. */
struct shape {
	enum ibv_qp_type type;		/* [RC] */
	int port;			/* [1] */
	size_t size;			/* of the buffer [64 KiB] */
	int depth;			/* of each queue [64] */
	int sges;			/* [1] */
	int max_inline;
	bool signal_all;
	struct ibv_srq *srq;
	struct ibv_cq *cq;		/* [one of its own, for both queues] */
};

/* What a peer must know. */
struct address {
	uint64_t buffer;
	uint32_t rkey;
	uint32_t qpn;
	uint32_t psn;
	uint16_t lids[2];		/* of both ports */
	uint16_t lid;			/* of the QP's port */
};

struct endpoint {
	struct device *device;
	struct shape shape;
	struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_ah *ah;		/* UD: to the peer */
	uint8_t *buffer;
	struct address self, peer;
	/* What endpoint_move() sets. A test may change it first. */
	struct ibv_qp_attr attr;
};

/* The QP starts in RESET. Its qp_context is the endpoint. */
struct endpoint *endpoint_open(struct device *device, struct shape shape);
void endpoint_close(struct endpoint *end);
void endpoint_aim(struct endpoint *end, const struct address *peer);
/* The attributes that a QP must be given on its first way up to a state. */
int required_mask(enum ibv_qp_type type, enum ibv_qp_state state);
/* Make one transition, with the required attributes and the optional ones named. */
void endpoint_move(struct endpoint *end, enum ibv_qp_state state, int optional_mask);
/* Go through RESET, INIT and RTR to RTS. */
void endpoint_start(struct endpoint *end);
struct ibv_qp_attr query_qp(struct ibv_qp *qp);

/*
 * Two endpoints of one card, in RTS. If the shape names a port, both use it.
 * If not, a is on port 1 and b on the last port, which a lab of one node joins.
 */
struct pair {
	struct endpoint *a, *b;
};

struct pair pair_open(struct device *device, struct shape shape);
void pair_restart(struct pair pair);
void pair_close(struct pair pair);
/* Give a QP in RTS an alternate path through the other port, and have it arm. */
void load_alternate_path(struct endpoint *end);

/* A signalled request for the same range of both buffers, to change and post. */
struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct ibv_sge sge_of(struct endpoint *end, size_t offset, size_t length);
struct request request_of(struct endpoint *end, enum ibv_wr_opcode opcode, size_t offset,
			  size_t length, uint64_t id);
int try_request(struct endpoint *end, struct request request);
int try_recv(struct endpoint *end, size_t offset, size_t length, uint64_t id);

#define post_request(end, request)	must(try_request(end, request))
#define post_send(end, ...)		post_request(end, request_of(end, __VA_ARGS__))
/* Posts to the SRQ, if the endpoint has one. */
#define post_recv(end, ...)		must(try_recv(end, __VA_ARGS__))

/* Send one message, and check both completions and the data. */
void send_and_check(struct endpoint *from, struct endpoint *to, size_t length);

/* These three return false if nothing came in time. Events are acknowledged. */
bool poll_within(struct ibv_cq *cq, struct ibv_wc *wc, int ms);
bool event_within(struct ibv_context *context, struct ibv_async_event *event, int ms);
bool notice_within(struct ibv_comp_channel *channel, struct ibv_cq **cq, int ms);

struct ibv_wc expect_at(const char *file, int line, struct ibv_cq *cq, uint64_t id,
			enum ibv_wc_status status);
void expect_event_at(const char *file, int line, struct ibv_context *context,
		     enum ibv_event_type type, const void *object);

/* The next completion must be this one. Yields it. */
#define expect_status(cq, id, status)	expect_at(__FILE__, __LINE__, cq, id, status)
#define expect_success(cq, id)		expect_status(cq, id, IBV_WC_SUCCESS)
#define expect_empty(cq)		check_equal(ibv_poll_cq(cq, 1, &(struct ibv_wc){}), 0)
#define expect_no_event(context, ms) \
	check(!event_within(context, &(struct ibv_async_event){}, ms))
#define expect_state(qp, state)		check_equal(query_qp(qp).qp_state, state)
/* The next event must be this one, on this QP, CQ or SRQ (or on any, for NULL). */
#define expect_event(...)		expect_event_at(__FILE__, __LINE__, __VA_ARGS__)

/*
 * Between two nodes. The programs talk in lines on their standard streams,
 * which the test relays, so it does not matter what happens to the cables.
 */
void peer_swap(const void *mine, void *theirs, size_t length);
uint64_t peer_swap_number(uint64_t mine);
void peer_meet(void);
/* Meet, and let the test carry out an action, such as pulling a cable. */
void peer_pause(const char *action);
/* Swap addresses, go to RTS, and wait until the peer is there too. */
void peer_connect(struct endpoint *end);
/*
 * For the same code on both nodes, to try both directions at once: each node's
 * a is joined to the other's b. Both are on port 1, unless the shape says.
 */
struct pair peer_pair_open(struct device *device, struct shape shape);
void peer_pair_connect(struct pair pair);
void peer_pair_restart(struct pair pair);

#endif
