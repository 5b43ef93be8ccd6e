/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel consumer that a test steers, one verb at a time. It uses only the
 * RDMA core's API, and so runs on any driver.
 *
 * Each open of /dev/verbs_consumer is a session on the first RDMA device, and
 * closing it destroys its objects. A request is a line that names a verb, and
 * then holds records: "send qp=3;id=1 opcode=2;id=2 opcode=2". The reply is a
 * line of records too, of which the last holds the result: "posted=2;err=0".
 * A missing number is 0. The other side is tools/testing/lib/kernel_consumer.py.
 */
#ifndef _CONSUMER_H
#define _CONSUMER_H

#include <linux/kfifo.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#define MAX_LINE	SZ_64K
#define MAX_PAIRS	48

enum kind { KIND_PD, KIND_CQ, KIND_SRQ, KIND_QP, KIND_AH, KIND_MR };

/* Logged like an enum ib_event_type, for each call of a completion handler */
#define EVENT_COMPLETION	255
/* Logged when a QP's event handler returns, if it has lingered */
#define EVENT_HANDLED		254

struct event {
	u32 type;
	u32 handle;
};

/* The QP may be gone by the time that the test asks. */
struct result {
	struct ib_wc wc;
	u32 qpn;
};

struct object {
	struct session *session;
	u32 handle;
	enum kind kind;
	union {
		struct ib_pd *pd;
		struct ib_cq *cq;
		struct ib_srq *srq;
		struct ib_qp *qp;
		struct ib_ah *ah;
		struct ib_mr *fast_mr;
	};

	/* A PD has a buffer. The work of its QPs and SRQs names offsets in it. */
	struct object *domain;
	struct ib_mr *mr;
	void *buffer;
	dma_addr_t dma;
	size_t size;

	/* The core polls this CQ, or both CQs of this QP. */
	bool managed;
	/* The core made this CQ, and leaves all polling to the test. */
	bool direct;
	/* A second drain would wait a minute for an SRQ's last-WQE event. */
	bool drained;
	/* How long this QP's event handler sleeps, which not every driver allows */
	u32 linger_ms;
	DECLARE_KFIFO_PTR(results, struct result);
};

struct session {
	struct list_head link;
	/* guards all but events, the reading of replies and the count of flushes */
	struct mutex lock;
	/* NULL once the device has gone */
	struct ib_device *device;
	struct ib_event_handler handler;
	struct xarray objects;
	u32 last_handle;
	atomic_t flushes;

	/* guards events */
	spinlock_t event_lock;
	DECLARE_KFIFO(events, struct event, 256);
	wait_queue_head_t wait;

	/* The current record, and the rest of its line */
	struct {
		char *key;
		char *value;
	} pairs[MAX_PAIRS];
	u32 num_pairs;
	char *rest;
	bool malformed;

	char *request;
	size_t request_length;
	char *reply;
	size_t reply_length;
	size_t reply_read;
};

/* session.c */
void log_event(struct session *session, u32 type, u32 handle);

/* text.c */
bool next_record(struct session *session);
char *get_text(struct session *session, const char *key);
u64 get(struct session *session, const char *key);
__printf(2, 3) void say(struct session *session, const char *format, ...);
void put(struct session *session, const char *key, u64 value);
void put_bytes(struct session *session, const char *key, const void *bytes, size_t size);
void get_bytes(struct session *session, const char *key, void *bytes, size_t size);

/* objects.c */
struct object *find(struct session *session, const char *key, enum kind kind);
void destroy_all(struct session *session);
int verb_pd(struct session *session);
int verb_cq(struct session *session);
int verb_srq(struct session *session);
int verb_qp(struct session *session);
int verb_ah(struct session *session);
int verb_mr(struct session *session);
int verb_destroy(struct session *session);
int verb_store(struct session *session, struct object *pd);
int verb_load(struct session *session, struct object *pd);

/* attributes.c */
void get_address(struct session *session, struct rdma_ah_attr *attr);
void get_caps(struct session *session, struct ib_qp_cap *cap);
void put_caps(struct session *session, const struct ib_qp_cap *cap);
int verb_query_device(struct session *session);
int verb_query_port(struct session *session);
int verb_modify(struct session *session, struct object *qp);
int verb_query_qp(struct session *session, struct object *qp);
int verb_multicast(struct session *session, struct object *qp);
int verb_query_ah(struct session *session, struct object *ah);
int verb_limit(struct session *session, struct object *srq);
int verb_query_srq(struct session *session, struct object *srq);

/* regions.c */
int verb_map(struct session *session, struct object *mr);
int verb_churn(struct session *session, struct object *qp);

/* work.c */
void work_init(void);
int verb_send(struct session *session, struct object *qp);
int verb_receive(struct session *session, struct object *queue);
int verb_drain(struct session *session, struct object *qp);
int verb_poll(struct session *session, struct object *cq);
int verb_arm(struct session *session, struct object *cq);
int verb_resize(struct session *session, struct object *cq);

#endif
