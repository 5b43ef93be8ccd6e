/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of the firmware layer, and its PCI, reset and health calls. */
#ifndef _TAVOR_FW_H
#define _TAVOR_FW_H

#include <linux/atomic.h>
#include <linux/completion.h>
#include <linux/idr.h>
#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/pci.h>
#include <linux/semaphore.h>
#include <linux/spinlock.h>
#include <linux/tavor/context.h>
#include <linux/tavor/event.h>
#include <linux/tavor/regs.h>
#include <linux/workqueue.h>

#include "fw/caps.h"
#include "fw/compat.h"

#define TAVOR_COMMAND_SLOTS	32
#define TAVOR_ERROR_WORDS	32

/* These outlive a restart. */
enum tavor_counter {
	TAVOR_COUNT_COMMANDS,
	TAVOR_COUNT_COMMAND_ERRORS,
	TAVOR_COUNT_CARD_FAILURES,
	TAVOR_COUNT_ECC_CORRECTIONS,
	TAVOR_COUNT_STRAY_EVENTS,
	TAVOR_NUM_COUNTERS
};

struct tavor_cq_params;
struct tavor_eq;
struct tavor_init_hca_params;
struct tavor_listener;
struct tavor_qp_params;
struct tavor_srq_params;
struct tavor_vector;

struct tavor_mailbox {
	void *cpu;
	dma_addr_t dma;
};

/* One command in flight. It owns its mailboxes, so that no command has to allocate. */
struct tavor_slot {
	struct tavor_mailbox in;
	struct tavor_mailbox out;
	struct completion done;
	u64 output;
	u16 token;
	u8 status;
	bool waiting;
};

struct tavor_cmdq {
	struct dma_pool *boxes;
	/* counts the slots that may be taken: one while polling */
	struct semaphore available;
	/* protects the command register */
	struct mutex hcr_lock;
	/* protects each slot's token, result and waiting flag */
	spinlock_t lock;
	unsigned long taken;	/* a bit for each slot in use */
	struct tavor_vector *vector;	/* where commands complete; NULL while they are polled */
	struct tavor_slot slots[TAVOR_COMMAND_SLOTS];
};

/**
 * struct tavor_fw_ops - what a family of cards does in its own way in this layer
 * @start: brings the firmware of a freshly reset card to where it answers queries
 * @stop: undoes @start
 * @query_caps: fills in &tavor_fw.caps
 * @describe_memory: says where the tables lie, for the log
 * @rate_mbps: the speed that a static rate code stands for, on a port of the given speed
 * @wide_hcr: the command register takes 64-bit stores
 * @forgeable_arming: a process can arm a CQ again before the kernel has seen its last event
 * @encode_init_hca: adds the family's fields to INIT_HCA's mailbox
 * @encode_eq: the same for an EQ context
 * @encode_cq: the same for a CQ context; may be NULL
 * @encode_qp: the same for the mailbox of a QP's transition to the given state
 * @sw2hw_srq: implements tavor_cmd_sw2hw_srq(), since SRQ contexts have no common part
 * @query_srq: implements tavor_cmd_query_srq()
 * @eq_update_ci: tells the card an EQ's consumer index
 * @arm_eqs: has each EQ whose bit is set interrupt as soon as it is not empty
 * @clear_intx: deasserts INTx
 * @intx_interrupt: the INTx handler, whose data is the &struct tavor_fw
 */
struct tavor_fw_ops {
	int (*start)(struct tavor_fw *fw);
	void (*stop)(struct tavor_fw *fw);
	int (*query_caps)(struct tavor_fw *fw);
	void (*describe_memory)(const struct tavor_fw *fw, char *text, size_t size);
	u32 (*rate_mbps)(u32 code, u32 port_mbps);
	bool wide_hcr;
	bool forgeable_arming;

	void (*encode_init_hca)(struct tavor_fw *fw, struct tavor_init_hca_box *box,
				const struct tavor_init_hca_params *params);
	void (*encode_eq)(struct tavor_fw *fw, struct tavor_eq_context *context, u32 pdn);
	void (*encode_cq)(struct tavor_cq_context *context, const struct tavor_cq_params *params);
	void (*encode_qp)(struct tavor_qp_box *box, const struct tavor_qp_params *params,
			  enum tavor_qp_state to);
	int (*sw2hw_srq)(struct tavor_fw *fw, u32 srqn, const struct tavor_srq_params *params);
	int (*query_srq)(struct tavor_fw *fw, u32 srqn, u32 *limit);

	void (*eq_update_ci)(struct tavor_eq *eq);
	void (*arm_eqs)(struct tavor_fw *fw, u64 eqs);
	void (*clear_intx)(struct tavor_fw *fw);
	irq_handler_t intx_interrupt;
};

struct tavor_failure {
	char cause[80];
	unsigned long began;	/* in jiffies; for a timeout, when the wait began */
	u32 error_buffer[TAVOR_ERROR_WORDS];
	u32 error_words;	/* 0 unless the card itself reported the failure */
};

struct tavor_health {
	/* protects @last and @notifiers, and is taken to set tavor_fw.failed */
	spinlock_t lock;
	struct tavor_failure last;
	struct raw_notifier_head notifiers;
	struct delayed_work poll;
};

struct tavor_uars {
	void __iomem *kernel_page;
	/* on 32-bit hosts, keeps the two words of a doorbell together */
	spinlock_t lock;
	u32 kernel_index;
	struct ida user_pages;
	atomic_t users;
};

/* Configuration space as it has to be after a reset */
struct tavor_pci_config {
	struct pci_dev *bridge;
	struct pci_saved_state *card_state;
	struct pci_saved_state *bridge_state;
	u32 split_control[2];
	bool just_reset;	/* so the next attach need not reset the card */
};

struct tavor_fw {
	/* The card is stopped: it does no DMA and gets no command or doorbell. */
	bool failed;
	bool dma_goes_on;	/* all the same, since bus mastering could not be turned off */
	struct tavor_uars uars;
	struct tavor_listener *listener;

	const struct tavor_fw_ops *ops;
	void *priv;		/* the family's, from its start to its stop */
	u32 host_pages;		/* of 4 KiB, that firmware has for its own use */
	const char *hca_type;
	struct pci_dev *pdev;
	struct device *dev;
	void __iomem *cr;	/* the control registers, BAR 0 */
	struct tavor_caps caps;
	/* the module parameter, which may change at any time */
	const unsigned int *cmd_timeout_ms;
	/* WQ_MEM_RECLAIM, for work that a verb may wait for: writeback calls verbs. */
	struct workqueue_struct *wq;

	struct tavor_vector *vectors;
	u32 num_vectors;
	struct tavor_eq *cq_error_eq;	/* on the async vector, and maybe its first */
	bool has_user_eqs;	/* the CQs of processes have completion EQs of their own */
	bool msix;

	struct tavor_cmdq cmdq;
	struct tavor_health health;
	struct tavor_pci_config config;
	atomic64_t counters[TAVOR_NUM_COUNTERS];
};

static inline bool tavor_failed(const struct tavor_fw *fw)
{
	return unlikely(READ_ONCE(fw->failed));
}

/* Reads a control register. A card that has gone gives all ones, but so may one lost read. */
static inline u32 tavor_read_cr(const struct tavor_fw *fw, u32 offset)
{
	u32 value = ioread32be(fw->cr + offset);

	return PCI_POSSIBLE_ERROR(value) ? ioread32be(fw->cr + offset) : value;
}

static inline void tavor_count(struct tavor_fw *fw, enum tavor_counter counter)
{
	atomic64_inc(&fw->counters[counter]);
}

static inline u64 tavor_read_counter(struct tavor_fw *fw, enum tavor_counter counter)
{
	return atomic64_read(&fw->counters[counter]);
}

/* pci.c */
int tavor_pci_claim(struct tavor_fw *fw, struct pci_dev *pdev);
void tavor_pci_release(struct tavor_fw *fw);
int tavor_pci_check_bars(struct tavor_fw *fw);
void tavor_pci_tune(struct tavor_fw *fw);

/* reset.c */
int tavor_config_init(struct tavor_fw *fw);
void tavor_config_cleanup(struct tavor_fw *fw);
void tavor_card_enable_dma(struct tavor_fw *fw);
int tavor_card_attach(struct tavor_fw *fw);
void tavor_card_detach(struct tavor_fw *fw);
void tavor_card_hand_over(struct tavor_fw *fw);

/* health.c */
void tavor_health_init(struct tavor_fw *fw);
void tavor_failure_notifier_register(struct tavor_fw *fw, struct notifier_block *block);
void tavor_failure_notifier_unregister(struct tavor_fw *fw, struct notifier_block *block);
void tavor_health_watch(struct tavor_fw *fw);
void tavor_health_unwatch(struct tavor_fw *fw);
void tavor_health_check(struct tavor_fw *fw);
void tavor_health_last_failure(struct tavor_fw *fw, struct tavor_failure *failure);
void tavor_card_keep_stopped(struct tavor_fw *fw);
void tavor_card_timed_out(struct tavor_fw *fw, const char *command, unsigned int timeout_ms);
__printf(2, 3) void tavor_card_stop(struct tavor_fw *fw, const char *fmt, ...);

#endif
