// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* This family drives its EQs through registers, and cannot tell which of them has fired. */

#include "fw/icm/icm.h"

void tavor_icm_encode_eq(struct tavor_fw *fw, struct tavor_eq_context *context, u32 pdn)
{
	context->flags |= be32_encode_bits(TAVOR_ICM_EQ_ARMED, TAVOR_ICM_EQC_STATE);
	context->icm_pd = cpu_to_be32(pdn);
}

void tavor_icm_eq_update_ci(struct tavor_eq *eq)
{
	const struct tavor_icm_fw *icm = eq->fw->priv;

	iowrite32be(eq->cons_index,
		    eq->fw->cr + icm->eq_counters + eq->eqn * TAVOR_ICM_REGISTER_SIZE);
}

void tavor_icm_arm_eqs(struct tavor_fw *fw, u64 eqs)
{
	const struct tavor_icm_fw *icm = fw->priv;

	iowrite32be(lower_32_bits(eqs), fw->cr + icm->eq_arm + TAVOR_ICM_LOW_WORD);
}

void tavor_icm_clear_intx(struct tavor_fw *fw)
{
	const struct tavor_icm_fw *icm = fw->priv;

	tavor_clear_intx_pin(fw, icm->interrupt_clear);
}

irqreturn_t tavor_icm_intx_interrupt(int irq, void *data)
{
	struct tavor_fw *fw = data;
	bool handled = false;
	u32 i;

	/* Clear first, so that an EQ that fires from here on asserts INTx again. */
	tavor_icm_clear_intx(fw);
	for (i = 0; i < fw->num_vectors; i++)
		handled |= tavor_vector_handle(&fw->vectors[i]);
	return IRQ_RETVAL(handled);
}
