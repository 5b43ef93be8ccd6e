// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD address vectors. In card memory they spare each send a DMA read. */

#include "fw/io.h"
#include "hmc/ddr/ddr.h"

static int tavor_ddr_av_create_in_card(struct tavor_hmc *hmc, struct tavor_ddr_av *av,
				       const struct tavor_path *path)
{
	const struct tavor_table *table = tavor_hmc_table(hmc, TAVOR_TABLE_AV);
	const __be32 *words = (const __be32 *)path;
	struct tavor_ddr_hmc *ddr = hmc->priv;
	void __iomem *entry;
	int i, err;

	err = tavor_id_alloc(&hmc->ids[TAVOR_ID_AV], &av->index);
	if (err)
		return err;

	entry = ddr->avs + av->index * sizeof(*path);
	for (i = 0; i < sizeof(*path) / sizeof(*words); i += 2)
		tavor_write_words(be32_to_cpu(words[i]), be32_to_cpu(words[i + 1]),
				  entry + i * sizeof(*words));

	av->host = NULL;
	av->address = cpu_to_be64(tavor_table_address(table, av->index));
	return 0;
}

/* Uses host memory if the card's is hidden or full. */
int tavor_ddr_av_create(struct tavor_hmc *hmc, struct tavor_ddr_av *av,
			const struct tavor_address *address, u32 pdn, bool prefer_card, gfp_t gfp)
{
	struct tavor_ddr_hmc *ddr = hmc->priv;
	struct tavor_path path;
	dma_addr_t dma;

	tavor_encode_av(hmc->fw, &path, address, pdn);
	if (prefer_card && !tavor_ddr_av_create_in_card(hmc, av, &path))
		return 0;

	av->host = dma_pool_alloc(ddr->host_avs, gfp, &dma);
	if (!av->host)
		return -ENOMEM;
	*av->host = path;
	av->address = cpu_to_be64(dma);
	return 0;
}

void tavor_ddr_av_destroy(struct tavor_hmc *hmc, struct tavor_ddr_av *av)
{
	struct tavor_ddr_hmc *ddr = hmc->priv;

	if (av->host)
		dma_pool_free(ddr->host_avs, av->host, be64_to_cpu(av->address));
	else
		tavor_id_free(&hmc->ids[TAVOR_ID_AV], av->index);
}
