# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The flags for each layer's compat.h. They come from the kernel's headers and
# not from its version, since stable trees take backports.

# $(call tavor-finds,HEADER,PATTERN) is y if the header, read as one line, matches.
tavor-finds = $(shell grep -Eqsz '$(2)' $(srctree)/include/$(strip $(1)) && echo y)
tavor-have = $(if $(call tavor-finds,$(2),$(3)),-DTAVOR_HAVE_$(1))

tavor-compat-flags := \
	$(call tavor-have,WQ_PERCPU,linux/workqueue.h,WQ_PERCPU) \
	$(call tavor-have,RDMA_ITER_H,rdma/iter.h,rdma_block_iter) \
	$(call tavor-have,UMEM_GET_VA,rdma/ib_umem.h,ib_umem_get_va) \
	$(call tavor-have,UDATA_IN_EMPTY,rdma/uverbs_ioctl.h,int ib_is_udata_in_empty) \
	$(call tavor-have,NO_UDATA_IO,rdma/uverbs_ioctl.h,int ib_no_udata_io) \
	$(call tavor-have,CREATE_CQ_ATTRS,rdma/ib_verbs.h,\*create_cq\W[^;]*uverbs_attr_bundle) \
	$(call tavor-have,DMAH,rdma/ib_verbs.h,\*reg_user_mr\W[^;]*ib_dmah) \
	$(call tavor-have,PRE_DESTROY_CQ,rdma/ib_verbs.h,\*pre_destroy_cq\W) \
	$(call tavor-have,RESIZE_USER_CQ,rdma/ib_verbs.h,\*resize_user_cq\W) \
	$(call tavor-have,UNSIGNED_RESIZE,rdma/ib_verbs.h,\*resize_\w*cq\W[^;]*unsigned int) \
	$(call tavor-have,REPORTER_PERIOD,net/devlink.h,devlink_health_reporter_create[^;]*u64) \
	$(call tavor-have,INFO_DRIVER_NAME,net/devlink.h,devlink_info_driver_name_put)
