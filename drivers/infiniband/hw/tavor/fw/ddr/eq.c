// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* This family drives its EQs through doorbells, and has an event cause register for INTx. */

#include "fw/ddr/doorbell.h"

void tavor_ddr_encode_eq(struct tavor_fw *fw, struct tavor_eq_context *context, u32 pdn)
{
	context->flags |= be32_encode_bits(TAVOR_EQ_ARMED, TAVOR_EQC_STATE);
	context->size_uar |= be32_encode_bits(fw->uars.kernel_index, TAVOR_RING_UAR);
	context->pd = cpu_to_be32(pdn);
}

void tavor_ddr_eq_update_ci(struct tavor_eq *eq)
{
	tavor_ddr_eq_doorbell(eq->fw, eq->eqn, TAVOR_EQ_DB_SET_INDEX, eq->cons_index & eq->mask);
}

void tavor_ddr_arm_eqs(struct tavor_fw *fw, u64 eqs)
{
	for (; eqs; eqs &= eqs - 1)
		tavor_ddr_eq_doorbell(fw, __ffs64(eqs), TAVOR_EQ_DB_ARM, 0);
}

void tavor_ddr_clear_intx(struct tavor_fw *fw)
{
	tavor_clear_intx_pin(fw, TAVOR_INT_CLEAR);
}

irqreturn_t tavor_ddr_intx_interrupt(int irq, void *data)
{
	struct tavor_fw *fw = data;
	u32 i, fired;

	/* Clear first, so that an EQ that fires from here on asserts INTx again. */
	tavor_ddr_clear_intx(fw);
	fired = tavor_read_cr(fw, TAVOR_ECR);
	if (!fired)
		return IRQ_NONE;
	if (PCI_POSSIBLE_ERROR(fired)) {
		tavor_card_stop(fw, "its registers read as all ones");
		return IRQ_NONE;
	}

	iowrite32be(fired, fw->cr + TAVOR_ECR_CLEAR);
	for (i = 0; i < fw->num_vectors; i++)
		if (fired & READ_ONCE(fw->vectors[i].eq_bits))
			tavor_vector_interrupt(&fw->vectors[i]);
	return IRQ_HANDLED;
}
