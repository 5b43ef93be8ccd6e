// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains. To the card a PD is only a number that has to match. */

#include <rdma/mthca-abi.h>

#include "verbs/queue.h"

static int tavor_pd_give_to_user(struct tavor_pd *pd, struct ib_udata *udata)
{
	struct mthca_alloc_pd_resp response = { .pdn = pd->pdn };
	struct ib_device *ibdev = pd->ibpd.device;

	return tavor_check_response_room(ibdev, udata, sizeof(response)) ?:
	       tavor_udata_result(ibdev, ib_is_udata_in_empty(udata)) ?:
	       tavor_udata_result(ibdev, ib_respond_udata(udata, response)) ?:
	       xa_insert(&pd->context->pds, pd->pdn, xa_mk_value(1), GFP_KERNEL);
}

int tavor_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibpd->device);
	struct tavor_pd *pd = to_pd(ibpd);
	int err;

	if (tavor_failed(ib->fw))
		return tavor_refuse(&ib->ibdev, -EIO, "alloc_pd: the card is stopped\n");

	err = tavor_number_alloc(ib->hmc, TAVOR_ID_PD, &pd->pdn);
	if (err)
		return err;
	if (!udata) {
		atomic_inc(&ib->kernel_pds);
		if (tavor_quirk_is_nvme_pd(ibpd))
			atomic_inc(&ib->nvme_pds);
		return 0;
	}

	pd->context = tavor_caller(udata);
	err = tavor_pd_give_to_user(pd, udata);
	if (err)
		tavor_number_free(ib->hmc, TAVOR_ID_PD, pd->pdn);
	return err;
}

int tavor_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct tavor_ibdev *ib = to_ibdev(ibpd->device);
	struct tavor_pd *pd = to_pd(ibpd);

	if (pd->context) {
		tavor_pdn_release(pd->context, pd->pdn);
		return 0;
	}

	tavor_number_free(ib->hmc, TAVOR_ID_PD, pd->pdn);
	if (tavor_quirk_is_nvme_pd(ibpd) && atomic_dec_and_test(&ib->nvme_pds))
		wake_up_var(&ib->nvme_pds);
	if (atomic_dec_and_test(&ib->kernel_pds))
		wake_up_var(&ib->kernel_pds);
	return 0;
}

/* Returns the old reference count. At 0 the PD is not @context's, and nothing changes. */
static unsigned long tavor_pdn_add_refs(struct tavor_ucontext *context, u32 pdn, long change)
{
	unsigned long refs;

	xa_lock(&context->pds);
	refs = xa_to_value(xa_load(&context->pds, pdn));
	/* Replacing an entry allocates nothing. */
	if (refs)
		__xa_store(&context->pds, pdn,
			   refs + change ? xa_mk_value(refs + change) : NULL, 0);
	xa_unlock(&context->pds);
	return refs;
}

/*
 * A process names the PD of its CQ's ring by number. With a number that is not
 * its own, or one that it frees for another process to get, it could have the
 * card write completions into that process's memory. So the CQ holds the number.
 */
bool tavor_pdn_hold(struct tavor_ucontext *context, u32 pdn)
{
	return tavor_pdn_add_refs(context, pdn, 1);
}

void tavor_pdn_release(struct tavor_ucontext *context, u32 pdn)
{
	if (tavor_pdn_add_refs(context, pdn, -1) == 1)
		tavor_number_free(to_ibdev(context->ibucontext.device)->hmc, TAVOR_ID_PD, pdn);
}
