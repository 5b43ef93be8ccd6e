/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tracepoints of ib_tavor. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tavor

#if !defined(_TRACE_TAVOR_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_TAVOR_H

#include <linux/device.h>
#include <linux/tavor/event.h>
#include <linux/tavor/names.h>
#include <linux/tracepoint.h>

/* Fields hold names and not codes, since users' filters and scripts go by the names. */
#define TAVOR_TRACE_NAME	36

TRACE_EVENT(tavor_cmd_start,
	    TP_PROTO(const struct device *dev, u16 opcode, u8 op_mod, u32 modifier),
	    TP_ARGS(dev, opcode, op_mod, modifier),
	    TP_STRUCT__entry(__array(char, device, TAVOR_TRACE_NAME)
			     __array(char, opcode, TAVOR_TRACE_NAME)
			     __field(u32, modifier)
			     __field(u8, op_mod)),
	    TP_fast_assign(strscpy(__entry->device, dev_name(dev), TAVOR_TRACE_NAME);
			   strscpy(__entry->opcode, tavor_opcode_name(opcode), TAVOR_TRACE_NAME);
			   __entry->modifier = modifier;
			   __entry->op_mod = op_mod;),
	    TP_printk("%s %s op_mod=%u modifier=%#x", __entry->device, __entry->opcode,
		      __entry->op_mod, __entry->modifier)
);

TRACE_EVENT(tavor_cmd_done,
	    TP_PROTO(const struct device *dev, u16 opcode, u8 status, int err),
	    TP_ARGS(dev, opcode, status, err),
	    TP_STRUCT__entry(__array(char, device, TAVOR_TRACE_NAME)
			     __array(char, opcode, TAVOR_TRACE_NAME)
			     __array(char, status, TAVOR_TRACE_NAME)
			     __field(int, err)),
	    TP_fast_assign(strscpy(__entry->device, dev_name(dev), TAVOR_TRACE_NAME);
			   strscpy(__entry->opcode, tavor_opcode_name(opcode), TAVOR_TRACE_NAME);
			   strscpy(__entry->status,
				   err && !status ? "NONE" : tavor_status_name(status),
				   TAVOR_TRACE_NAME);
			   __entry->err = err;),
	    TP_printk("%s %s status=%s err=%d", __entry->device, __entry->opcode,
		      __entry->status, __entry->err)
);

TRACE_EVENT(tavor_event,
	    TP_PROTO(const struct device *dev, u32 eqn, const struct tavor_eqe *eqe),
	    TP_ARGS(dev, eqn, eqe),
	    TP_STRUCT__entry(__array(char, device, TAVOR_TRACE_NAME)
			     __array(char, type, TAVOR_TRACE_NAME)
			     __field(u32, eqn)
			     __field(u32, object)
			     __field(u32, detail)
			     __field(u8, subtype)),
	    TP_fast_assign(strscpy(__entry->device, dev_name(dev), TAVOR_TRACE_NAME);
			   strscpy(__entry->type, tavor_event_name(eqe->type), TAVOR_TRACE_NAME);
			   __entry->eqn = eqn;
			   __entry->object = be32_to_cpu(eqe->object);
			   __entry->detail = be32_to_cpu(eqe->detail);
			   __entry->subtype = eqe->subtype;),
	    TP_printk("%s %s eq=%u subtype=%u object=%#x detail=%#x", __entry->device,
		      __entry->type, __entry->eqn, __entry->subtype, __entry->object,
		      __entry->detail)
);

TRACE_EVENT(tavor_qp_transition,
	    TP_PROTO(const struct device *dev, u32 qpn, const char *from, const char *to,
		     int mask, int err),
	    TP_ARGS(dev, qpn, from, to, mask, err),
	    TP_STRUCT__entry(__array(char, device, TAVOR_TRACE_NAME)
			     __array(char, from, TAVOR_TRACE_NAME)
			     __array(char, to, TAVOR_TRACE_NAME)
			     __field(u32, qpn)
			     __field(int, mask)
			     __field(int, err)),
	    TP_fast_assign(strscpy(__entry->device, dev_name(dev), TAVOR_TRACE_NAME);
			   strscpy(__entry->from, from, TAVOR_TRACE_NAME);
			   strscpy(__entry->to, to, TAVOR_TRACE_NAME);
			   __entry->qpn = qpn;
			   __entry->mask = mask;
			   __entry->err = err;),
	    TP_printk("%s qp=%#x %s -> %s mask=%#x err=%d", __entry->device, __entry->qpn,
		      __entry->from, __entry->to, __entry->mask, __entry->err)
);

TRACE_EVENT(tavor_error_completion,
	    TP_PROTO(const struct device *dev, u32 qpn, bool send, u64 wr_id, const char *status,
		     u8 vendor_code),
	    TP_ARGS(dev, qpn, send, wr_id, status, vendor_code),
	    TP_STRUCT__entry(__array(char, device, TAVOR_TRACE_NAME)
			     __array(char, status, TAVOR_TRACE_NAME)
			     __field(u64, wr_id)
			     __field(u32, qpn)
			     __field(bool, send)
			     __field(u8, vendor_code)),
	    TP_fast_assign(strscpy(__entry->device, dev_name(dev), TAVOR_TRACE_NAME);
			   strscpy(__entry->status, status, TAVOR_TRACE_NAME);
			   __entry->wr_id = wr_id;
			   __entry->qpn = qpn;
			   __entry->send = send;
			   __entry->vendor_code = vendor_code;),
	    TP_printk("%s qp=%#x %s wr_id=%#llx vendor_code=%#x: %s", __entry->device,
		      __entry->qpn, __entry->send ? "send" : "receive", __entry->wr_id,
		      __entry->vendor_code, __entry->status)
);

DECLARE_EVENT_CLASS(tavor_hmc_class,
		    TP_PROTO(const struct device *dev, const char *kind, u32 first, u64 count,
			     int err),
		    TP_ARGS(dev, kind, first, count, err),
		    TP_STRUCT__entry(__array(char, device, TAVOR_TRACE_NAME)
				     __array(char, kind, TAVOR_TRACE_NAME)
				     __field(u64, count)
				     __field(u32, first)
				     __field(int, err)),
		    TP_fast_assign(strscpy(__entry->device, dev_name(dev), TAVOR_TRACE_NAME);
				   strscpy(__entry->kind, kind, TAVOR_TRACE_NAME);
				   __entry->count = count;
				   __entry->first = first;
				   __entry->err = err;),
		    TP_printk("%s %s first=%#x count=%llu err=%d", __entry->device,
			      __entry->kind, __entry->first, __entry->count, __entry->err)
);

DEFINE_EVENT(tavor_hmc_class, tavor_hmc_alloc,
	     TP_PROTO(const struct device *dev, const char *kind, u32 first, u64 count, int err),
	     TP_ARGS(dev, kind, first, count, err)
);

DEFINE_EVENT(tavor_hmc_class, tavor_hmc_free,
	     TP_PROTO(const struct device *dev, const char *kind, u32 first, u64 count, int err),
	     TP_ARGS(dev, kind, first, count, err)
);

#endif

#include <trace/define_trace.h>
