/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Gives older kernels the newest RDMA core's interfaces. compat.mk defines TAVOR_HAVE_*. */
#ifndef _TAVOR_VERBS_COMPAT_H
#define _TAVOR_VERBS_COMPAT_H

#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>
#ifdef TAVOR_HAVE_RDMA_ITER_H
#include <rdma/iter.h>
#endif

#ifndef TAVOR_HAVE_UMEM_GET_VA
#define ib_umem_get_va			ib_umem_get
#endif

#ifndef ib_copy_validate_udata_in
static inline int tavor_copy_request(struct ib_udata *udata, void *request, size_t size,
				     size_t least)
{
	int err;

	if (udata->inlen < least)
		return -EINVAL;
	err = copy_struct_from_user(request, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

#define ib_copy_validate_udata_in(udata, request, last) \
	tavor_copy_request(udata, &(request), sizeof(request), offsetofend(typeof(request), last))
#endif

#ifndef ib_respond_udata
static inline int tavor_copy_response(struct ib_udata *udata, const void *response, size_t size)
{
	size = min(size, udata->outlen);
	if (copy_to_user(udata->outbuf, response, size) ||
	    clear_user(udata->outbuf + size, udata->outlen - size))
		return -EFAULT;
	return 0;
}

#define ib_respond_udata(udata, response) \
	tavor_copy_response(udata, &(response), sizeof(response))
#endif

#ifndef TAVOR_HAVE_UDATA_IN_EMPTY
static inline int ib_is_udata_in_empty(struct ib_udata *udata)
{
	return !udata || ib_is_udata_cleared(udata, 0, udata->inlen) ? 0 : -EOPNOTSUPP;
}
#endif

#ifndef TAVOR_HAVE_NO_UDATA_IO
static inline int ib_no_udata_io(struct ib_udata *udata)
{
	if (udata && udata->outlen && clear_user(udata->outbuf, udata->outlen))
		return -EFAULT;
	return ib_is_udata_in_empty(udata);
}
#endif

/* These verbs have changed shape. The ib_device_ops name them with the suffix _op. */
struct ib_dmah;

#ifdef TAVOR_HAVE_CREATE_CQ_ATTRS
#define tavor_create_cq_op		tavor_create_cq
#else
int tavor_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		    struct uverbs_attr_bundle *attrs);

static inline int tavor_create_cq_op(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
				     struct ib_udata *udata)
{
	return tavor_create_cq(ibcq, init, udata ?
			       container_of(udata, struct uverbs_attr_bundle, driver_udata) : NULL);
}
#endif

#ifdef TAVOR_HAVE_DMAH
#define tavor_reg_user_mr_op		tavor_reg_user_mr
#else
struct ib_mr *tavor_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata);

static inline struct ib_mr *tavor_reg_user_mr_op(struct ib_pd *ibpd, u64 start, u64 length,
						 u64 iova, int access, struct ib_udata *udata)
{
	return tavor_reg_user_mr(ibpd, start, length, iova, access, NULL, udata);
}
#endif

#ifndef TAVOR_HAVE_RESIZE_USER_CQ
#define resize_user_cq			resize_cq
#endif

#ifdef TAVOR_HAVE_UNSIGNED_RESIZE
#define tavor_resize_cq_op		tavor_resize_cq
#else
int tavor_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata);

static inline int tavor_resize_cq_op(struct ib_cq *ibcq, int cqe, struct ib_udata *udata)
{
	return tavor_resize_cq(ibcq, cqe, udata);
}
#endif

#endif
