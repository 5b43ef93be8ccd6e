/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ib_device, its ports, and the objects that have no queue. */
#ifndef _TAVOR_VERBS_DEVICE_H
#define _TAVOR_VERBS_DEVICE_H

#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "fw/events.h"
#include "fw/uar.h"
#include "hmc/region.h"
#include "verbs/compat.h"
#include "verbs/register.h"

#define TAVOR_MAX_PKEYS		128
#define TAVOR_MAX_GUIDS		32

struct tavor_cq;
struct tavor_fast_reg;
struct tavor_qp;
struct tavor_record;
struct tavor_ucontext;
struct tavor_wqe_head;

/**
 * struct tavor_verbs_ops - what a family of cards does in its own way in this layer
 * @device_ops: its verbs for posting, polling, arming and address handles, and any that it wraps
 * @srq_ops: its post_srq_recv, used if firmware has SRQs
 * @whole_rings: a work queue holds as many requests as its ring, rounded up, has room for
 * @max_cq_spare: the most entries by which a kernel CQ's consumer index may be told late
 * @record_get: sets up a doorbell record of a queue; NULL if the card has none
 * @record_put: undoes @record_get
 * @init_wqes: writes the parts of a new kernel QP's WQEs that no request changes
 * @link_bits: what the second word of every link between sends has set
 * @commit_send: its tavor_commit_send_fn, for the slow paths of posting
 * @cq_update_ci: tells the card a kernel CQ's consumer index
 * @cq_arm: arms a kernel CQ for IB_CQ_SOLICITED or IB_CQ_NEXT_COMP
 * @cq_ack_event: lets a CQ that has raised a completion event be armed again
 * @cq_take_user_arming: whether a process waits for a CQ's event, which then counts as
 *	raised; needed with &tavor_fw_ops.forgeable_arming
 * @cq_resized_ci: the consumer index after a resize, given how many entries wait to be polled
 *
 * The core calls the fast paths directly. Of those, only fast registration calls back here.
 */
struct tavor_verbs_ops {
	const struct ib_device_ops *device_ops;
	const struct ib_device_ops *srq_ops;
	bool whole_rings;
	u32 max_cq_spare;
	int (*record_get)(struct tavor_ibdev *ib, struct tavor_ucontext *context,
			  struct tavor_record *record, u32 queue);
	void (*record_put)(struct tavor_ibdev *ib, struct tavor_ucontext *context,
			   struct tavor_record *record);
	void (*init_wqes)(struct tavor_qp *qp);
	u32 link_bits;
	void (*commit_send)(struct tavor_qp *qp, struct tavor_wqe_head *last, u32 head);
	void (*cq_update_ci)(struct tavor_cq *cq);
	void (*cq_arm)(struct tavor_cq *cq, u32 kind);
	void (*cq_ack_event)(struct tavor_cq *cq);
	bool (*cq_take_user_arming)(struct tavor_cq *cq);
	u32 (*cq_resized_ci)(const struct tavor_cq *cq, u32 backlog);
};

struct tavor_port {
	struct tavor_ibdev *ib;
	u32 number;

	/* protects all down to trap_agents; held from a query until its answer is stored */
	struct mutex lock;
	/* PortInfo, as last read from firmware */
	struct ib_port_info info;
	/* a bit for each 64-byte block of pkeys and guids that is up to date */
	unsigned long pkey_blocks;
	unsigned long guid_blocks;
	__be16 pkeys[TAVOR_MAX_PKEYS];
	__be64 guids[TAVOR_MAX_GUIDS];
	struct ib_mad_agent *trap_agents[TAVOR_SPECIAL_KINDS];

	/* in multiples of 2.5 Gb/s; read without the lock */
	int rate;
};

/* What stands in for a stopped card: see flush.c */
struct tavor_flush {
	struct notifier_block notifier;
	struct work_struct work;
	/* Only the work uses these two. */
	bool clients_told;
	bool begun;

	/* keeps QPs and CQs from going away while the work or the CQ timer uses them */
	struct mutex mutex;
	/* protects due_cqs and each CQ's unflushed list. No lock is taken under it. */
	spinlock_t lock;
	struct list_head due_cqs;
};

struct tavor_ibdev {
	struct ib_device ibdev;
	struct tavor_fw *fw;
	struct tavor_hmc *hmc;
	const struct tavor_verbs_ops *ops;
	struct tavor_verbs_state *state;
	struct tavor_listener listener;
	struct tavor_flush flush;
	struct delayed_work cq_timer;
	int cq_timer_must_search;
	struct tavor_fast_reg *fast;	/* NULL unless the device offers fast registration */
	bool fast_reg_tried;
	atomic_t kernel_pds;
	atomic_t nvme_pds;		/* those of them that are the NVMe host's */

	/* For event handlers, by table index. tavor_object_hide() removes an entry safely. */
	struct xarray qps;
	struct xarray cqs;
	struct xarray srqs;
	/* For polling, by QP index, in pages that come with their first kernel QP and stay */
	struct tavor_qp_slot **qp_slots;

	/* protects the two flags, and is held while a port or device event is dispatched */
	spinlock_t event_lock;
	bool events_enabled;
	bool unregistering;

	/* the errno from registering the trap agents, or 0 */
	int trap_error;
	/* A bad status in the answer to one of our own Gets is logged once. */
	int mad_status_logged;

	/* protects ibdev.node_desc */
	struct mutex description_lock;
	struct ib_device_attr attr;
	struct tavor_port ports[TAVOR_MAX_PORTS];
};

struct tavor_ucontext {
	struct ib_ucontext ibucontext;
	u32 uar;
	/* by PD number, a reference count: one for the PD and one for each CQ ring in it */
	struct xarray pds;
};

struct tavor_pd {
	struct ib_pd ibpd;
	u32 pdn;
	/* NULL for a kernel PD */
	struct tavor_ucontext *context;
	atomic_t special_qps;	/* how many QP0s and QP1s use this PD */
};

struct tavor_mr {
	struct ib_mr ibmr;
	struct tavor_region region;
	struct ib_umem *umem;
	bool is_fast;		/* it is part of a struct tavor_fast_mr */
};

struct tavor_ah {
	struct ib_ah ibah;
	struct tavor_address address;
	u8 rate;		/* enum ib_rate, as the consumer gave it */
	/* For tavor_quirk_refuse_repeated_mad() */
	bool made_atomically;
	bool has_failed_mad;
};

#define to_ibdev(ptr)		container_of(ptr, struct tavor_ibdev, ibdev)
#define to_ucontext(ptr)	container_of(ptr, struct tavor_ucontext, ibucontext)
#define to_pd(ptr)		container_of(ptr, struct tavor_pd, ibpd)
#define to_mr(ptr)		container_of(ptr, struct tavor_mr, ibmr)
#define to_ah(ptr)		container_of(ptr, struct tavor_ah, ibah)

/* Tells dynamic debug why a request is refused, and evaluates to @err. */
#define tavor_refuse(device, err, fmt, ...) ({		\
	ibdev_dbg(device, fmt, ##__VA_ARGS__);		\
	err;						\
})

static inline int tavor_check_range(struct tavor_ibdev *ib, const char *name, u32 value, u32 min,
				    u32 max)
{
	if (value < min || value > max)
		return tavor_refuse(&ib->ibdev, -EINVAL, "%s is %u, and must be %u to %u\n", name,
				    value, min, max);
	return 0;
}

static inline struct tavor_port *tavor_port(struct tavor_ibdev *ib, u32 number)
{
	return &ib->ports[number - 1];
}

/* The user context behind a verb, or NULL for a kernel consumer */
static inline struct tavor_ucontext *tavor_caller(struct ib_udata *udata)
{
	return udata ? rdma_udata_to_drv_context(udata, struct tavor_ucontext, ibucontext) : NULL;
}

/* The doorbell page of a queue that @context, or the kernel, creates */
static inline u32 tavor_uar_of(struct tavor_ibdev *ib, const struct tavor_ucontext *context)
{
	return context ? context->uar : tavor_kernel_uar(ib->fw);
}

/* attributes.c */
int tavor_attributes_init(struct tavor_ibdev *ib);
int tavor_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		       struct ib_udata *udata);
int tavor_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify);
void tavor_get_fw_string(struct ib_device *ibdev, char *text);
extern const struct attribute_group tavor_sysfs_group;

/* port.c */
int tavor_query_port(struct ib_device *ibdev, u32 number, struct ib_port_attr *attr);
int tavor_modify_port(struct ib_device *ibdev, u32 number, int mask,
		      struct ib_port_modify *modify);
int tavor_get_port_immutable(struct ib_device *ibdev, u32 number,
			     struct ib_port_immutable *immutable);
int tavor_query_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey);
int tavor_query_gid(struct ib_device *ibdev, u32 number, int index, union ib_gid *gid);
int tavor_ports_init(struct tavor_ibdev *ib);
u8 tavor_sm_sl(const struct ib_port_info *info);
void tavor_port_was_set(struct tavor_port *port, const struct ib_smp *request);

/* mad.c */
int tavor_smp_get(struct tavor_ibdev *ib, u32 port, __be16 attribute, u32 modifier, void *data,
		  size_t size);
int tavor_smp_get_block(struct tavor_ibdev *ib, u32 port, __be16 attribute, u32 block, void *data);
int tavor_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		      const struct ib_grh *grh, const struct ib_mad *request,
		      struct ib_mad *response, size_t *response_size, u16 *pkey_index);

/* trap.c */
extern struct ib_client tavor_trap_client;
void tavor_trap_forward(struct tavor_port *port, const struct ib_mad *trap);

/* event.c */
void tavor_handlers_register(struct tavor_ibdev *ib);
void tavor_device_events_enable(struct tavor_ibdev *ib);
void tavor_device_events_disable(struct tavor_ibdev *ib);
bool tavor_dispatch_event(struct tavor_ibdev *ib, enum ib_event_type type, u32 port);
int tavor_object_publish(struct tavor_ibdev *ib, enum tavor_id_kind kind, u32 number, void *object);
void tavor_object_hide(struct tavor_ibdev *ib, enum tavor_id_kind kind, u32 number);

/* cq_timer.c */
void tavor_cq_timer_init(struct tavor_ibdev *ib);
void tavor_cq_timer_start(struct tavor_ibdev *ib);
void tavor_cq_timer_admit(struct tavor_cq *cq);
void tavor_cq_timer_cleanup(struct tavor_ibdev *ib);

/* context.c */
int tavor_check_response_room(struct ib_device *ibdev, struct ib_udata *udata, size_t size);
int tavor_udata_result(struct ib_device *ibdev, int err);
int tavor_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
void tavor_dealloc_ucontext(struct ib_ucontext *ibucontext);
void tavor_disassociate_ucontext(struct ib_ucontext *ibucontext);
int tavor_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);

/* pd.c */
int tavor_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int tavor_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
bool tavor_pdn_hold(struct tavor_ucontext *context, u32 pdn);
void tavor_pdn_release(struct tavor_ucontext *context, u32 pdn);

/* mr.c */
u32 tavor_mpt_access(int access);
struct ib_mr *tavor_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *tavor_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata);
int tavor_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

/* address.c */
int tavor_address_from_attr(struct tavor_ibdev *ib, u32 port, const struct rdma_ah_attr *attr,
			    struct tavor_address *address);
void tavor_address_to_attr(struct tavor_ibdev *ib, const struct tavor_address *address,
			   u8 requested_rate, struct rdma_ah_attr *attr);
int tavor_ah_init(struct tavor_ah *ah, const struct rdma_ah_init_attr *init);
int tavor_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);

/* counters.c */
struct rdma_hw_stats *tavor_alloc_counters(struct ib_device *ibdev);
struct rdma_hw_stats *tavor_alloc_port_counters(struct ib_device *ibdev, u32 port);
int tavor_read_counters(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);

/* restrack.c */
int tavor_describe_qp(struct sk_buff *msg, struct ib_qp *ibqp);
int tavor_describe_cq(struct sk_buff *msg, struct ib_cq *ibcq);
int tavor_describe_mr(struct sk_buff *msg, struct ib_mr *ibmr);

#endif
