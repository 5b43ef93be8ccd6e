# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
obj-$(CONFIG_INFINIBAND_TAVOR) += ib_tavor.o

ib_tavor-y := main.o params.o start.o interrupts.o recovery.o devlink.o

ib_tavor-y += $(addprefix verbs/, register.o attributes.o port.o mad.o trap.o event.o flush.o \
	quirks.o context.o pd.o mr.o address.o cq.o cq_resize.o cq_poll.o cq_timer.o qp.o \
	qp_queues.o qp_modify.o qp_attr.o srq.o post.o mlx.o counters.o restrack.o fast_mr.o \
	fast_sync.o gate.o fast_proof.o loopback.o)
ib_tavor-y += $(addprefix verbs/ddr/, ops.o ah.o cq.o post_send.o post_recv.o)
ib_tavor-y += $(addprefix verbs/icm/, ops.o records.o ah.o cq.o post_send.o post_recv.o)

ib_tavor-y += $(addprefix hmc/, hmc.o plan.o ids.o pool.o region.o fast_region.o mcg.o eqs.o)
ib_tavor-y += $(addprefix hmc/ddr/, tables.o plan.o av.o)
ib_tavor-y += $(addprefix hmc/icm/, tables.o plan.o chunks.o records.o)

ib_tavor-y += $(addprefix fw/, pci.o reset.o health.o cmdq.o caps.o cmd_device.o cmd_object.o \
	cmd_qp.o address.o eq.o irq.o uar.o buf.o names.o)
ib_tavor-y += $(addprefix fw/ddr/, ops.o boot.o cmd.o eq.o)
ib_tavor-y += $(addprefix fw/icm/, ops.o boot.o caps.o map.o cmd.o eq.o)

# No Kconfig option: the suites are not in a kernel tree, and the lab sets this itself.
ib_tavor-$(CONFIG_INFINIBAND_TAVOR_KUNIT_TEST) += ../../../../kunit/exports.o

tavor-dir := $(dir $(lastword $(MAKEFILE_LIST)))
include $(tavor-dir)compat.mk
ccflags-y += -I$(tavor-dir) $(tavor-compat-flags)
