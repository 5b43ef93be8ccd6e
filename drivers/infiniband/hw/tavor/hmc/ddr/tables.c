// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tables in card memory. They are always there, so an entry needs no mapping of its own. */

#include <linux/io.h>

#include "fw/ddr/ddr.h"
#include "fw/io.h"
#include "hmc/ddr/ddr.h"
#include "hmc/region.h"

static void __iomem *tavor_ddr_iomap_table(struct tavor_hmc *hmc, enum tavor_table_id id)
{
	const struct tavor_table *table = tavor_hmc_table(hmc, id);

	return pci_iomap_range(hmc->fw->pdev, TAVOR_BAR_DDR, table->base - hmc->fw->caps.ddr_start,
			       tavor_table_size(table));
}

static int tavor_ddr_iomap_tables(struct tavor_hmc *hmc, struct tavor_ddr_hmc *ddr)
{
	if (hmc->fw->caps.ddr_hidden)
		return 0;

	ddr->avs = tavor_ddr_iomap_table(hmc, TAVOR_TABLE_AV);
	if (!ddr->avs)
		return -ENOMEM;

	/* A 32-bit kernel has no address space to spare for the MTT, and uses WRITE_MTT. */
	if (!IS_ENABLED(CONFIG_64BIT))
		return 0;
	ddr->mtt = tavor_ddr_iomap_table(hmc, TAVOR_TABLE_MTT);
	return ddr->mtt ? 0 : -ENOMEM;
}

static void tavor_ddr_hmc_cleanup(struct tavor_hmc *hmc)
{
	struct tavor_ddr_hmc *ddr = hmc->priv;

	if (ddr->mpt)
		pci_iounmap(hmc->fw->pdev, ddr->mpt);
	if (ddr->mtt)
		pci_iounmap(hmc->fw->pdev, ddr->mtt);
	if (ddr->avs)
		pci_iounmap(hmc->fw->pdev, ddr->avs);
	dma_pool_destroy(ddr->host_avs);
	kfree(ddr);
}

static int tavor_ddr_hmc_init(struct tavor_hmc *hmc, const struct tavor_request *request)
{
	struct tavor_ddr_hmc *ddr;
	int err;

	err = tavor_plan_fit(hmc->fw, request, &hmc->plan, tavor_ddr_plan_make,
			     hmc->fw->caps.ddr_size, "card memory");
	if (err)
		return err;

	ddr = kzalloc_obj(*ddr);
	if (!ddr)
		return -ENOMEM;
	hmc->priv = ddr;

	ddr->host_avs = dma_pool_create("tavor_av", hmc->fw->dev, sizeof(struct tavor_path),
					sizeof(struct tavor_path), 0);
	err = ddr->host_avs ? tavor_ddr_iomap_tables(hmc, ddr) : -ENOMEM;
	if (err)
		tavor_ddr_hmc_cleanup(hmc);
	return err;
}

static_assert(TAVOR_MTT_BATCH <= TAVOR_WRITE_MTT_MAX);

static int tavor_ddr_write_mtt(struct tavor_hmc *hmc, u64 address, const u64 *pages, u32 count)
{
	struct tavor_ddr_hmc *ddr = hmc->priv;
	void __iomem *entry;
	u32 i;

	if (!ddr->mtt)
		return tavor_ddr_cmd_write_mtt(hmc->fw, address, pages, count);

	entry = ddr->mtt + (address - tavor_hmc_table(hmc, TAVOR_TABLE_MTT)->base);
	for (i = 0; i < count; i++, entry += TAVOR_MTT_ENTRY_SIZE)
		tavor_write64be(pages[i] | TAVOR_MTT_PRESENT, entry);
	return 0;
}

/* On these cards a region's key is the very word that its MPT entry holds. */
static void tavor_ddr_make_key(struct tavor_hmc *hmc, struct tavor_region *region)
{
	region->mpt_key = region->number;
	region->key = region->number;
}

static int tavor_ddr_expose_mpt(struct tavor_hmc *hmc)
{
	struct tavor_ddr_hmc *ddr = hmc->priv;

	if (!ddr->mtt)
		return -EOPNOTSUPP;
	ddr->mpt = tavor_ddr_iomap_table(hmc, TAVOR_TABLE_MPT);
	return ddr->mpt ? 0 : -ENOMEM;
}

static struct tavor_mpt_entry __iomem *tavor_ddr_mpt_entry(struct tavor_hmc *hmc, u32 index)
{
	struct tavor_ddr_hmc *ddr = hmc->priv;

	return ddr->mpt + index * tavor_hmc_table(hmc, TAVOR_TABLE_MPT)->entry_size;
}

static void tavor_ddr_store_mpt(struct tavor_hmc *hmc, u32 index,
				const struct tavor_mpt_entry *entry)
{
	struct tavor_mpt_entry __iomem *target = tavor_ddr_mpt_entry(hmc, index);

	iowrite32be(be32_to_cpu(entry->page_shift), &target->page_shift);
	iowrite32be(be32_to_cpu(entry->key), &target->key);
	tavor_write64be(be64_to_cpu(entry->start), &target->start);
	tavor_write64be(be64_to_cpu(entry->length), &target->length);
	iowrite32be(be32_to_cpu(entry->key), &target->local_key);
	iowrite32be(be32_to_cpu(entry->flags), &target->flags);
}

static void tavor_ddr_invalidate_mpt(struct tavor_hmc *hmc, u32 index)
{
	iowrite8(TAVOR_MPT_INVALID, tavor_ddr_mpt_entry(hmc, index));
}

const struct tavor_hmc_ops tavor_ddr_hmc_ops = {
	.init = tavor_ddr_hmc_init,
	.cleanup = tavor_ddr_hmc_cleanup,
	.write_mtt = tavor_ddr_write_mtt,
	.make_key = tavor_ddr_make_key,
	.fast_region_entries = 2,
	.expose_mpt = tavor_ddr_expose_mpt,
	.store_mpt = tavor_ddr_store_mpt,
	.invalidate_mpt = tavor_ddr_invalidate_mpt,
};
