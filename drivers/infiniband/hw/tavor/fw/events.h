/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How the layer above receives the card's events. */
#ifndef _TAVOR_FW_EVENTS_H
#define _TAVOR_FW_EVENTS_H

#include <linux/types.h>

struct tavor_fw;

struct tavor_async_event {
	u32 object;		/* a QP, CQ or SRQ number */
	u8 type;		/* TAVOR_EVENT_* */
	u8 port;		/* of a port change */
	bool port_active;
	bool cq_overrun;	/* of a CQ error; otherwise the card could not write the CQ */
};

/**
 * struct tavor_listener - the upper layer's event handlers
 * @completion: an armed CQ has a new entry
 * @event: an asynchronous event about a queue or a port
 * @overflow: an EQ that serves only CQs of processes has overflowed
 *
 * They run under the lock of the event's vector, with interrupts off. The first two
 * return false if the event names nothing that exists, and it is then counted as stray.
 */
struct tavor_listener {
	bool (*completion)(struct tavor_listener *listener, u32 comp_vector, u32 cqn);
	bool (*event)(struct tavor_listener *listener, const struct tavor_async_event *event);
	void (*overflow)(struct tavor_listener *listener);
};

void tavor_events_listen(struct tavor_fw *fw, struct tavor_listener *listener);
void tavor_events_sync(struct tavor_fw *fw);
void tavor_async_events_drain(struct tavor_fw *fw);

u32 tavor_num_comp_vectors(const struct tavor_fw *fw);
void tavor_comp_vector_drain(struct tavor_fw *fw, u32 comp_vector);
void tavor_comp_vector_call(struct tavor_fw *fw, u32 comp_vector, void (*function)(void *data),
			    void *data);

#endif
