// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The card's PCI resources. */

#include <linux/dma-mapping.h>

#include "fw/fw.h"

static int tavor_reject_bar(struct tavor_fw *fw, int bar, const char *role, u64 expected)
{
	u64 found = pci_resource_len(fw->pdev, bar);

	dev_err(fw->dev, "BAR %d (%s) %s: found %llu KiB, expected %llu KiB\n", bar, role,
		found ? "has the wrong size" : "is missing", found / SZ_1K, expected / SZ_1K);
	return -ENODEV;
}

static u64 tavor_bar_size(struct pci_dev *pdev, int bar)
{
	return pci_resource_flags(pdev, bar) & IORESOURCE_MEM ? pci_resource_len(pdev, bar) : 0;
}

/* BARs 2 and 4 can be judged only once firmware has said what lies behind them. */
int tavor_pci_check_bars(struct tavor_fw *fw)
{
	struct tavor_caps *caps = &fw->caps;
	u64 uar_size = (u64)caps->tables[TAVOR_TABLE_UAR].max * PAGE_SIZE;

	if (tavor_bar_size(fw->pdev, TAVOR_BAR_UAR) < uar_size)
		return tavor_reject_bar(fw, TAVOR_BAR_UAR, "doorbells", uar_size);
	if (!caps->ddr_hidden && caps->ddr_size && !tavor_bar_size(fw->pdev, TAVOR_BAR_DDR)) {
		dev_warn(fw->dev, "BAR %d (card memory) is missing: going on as if it were hidden\n",
			 TAVOR_BAR_DDR);
		caps->ddr_hidden = true;
	}
	if (!caps->ddr_hidden && tavor_bar_size(fw->pdev, TAVOR_BAR_DDR) < caps->ddr_size)
		return tavor_reject_bar(fw, TAVOR_BAR_DDR, "card memory", caps->ddr_size);
	return 0;
}

/* Not the default, since some hosts cannot take the largest reads. */
void tavor_pci_tune(struct tavor_fw *fw)
{
	struct pci_dev *pdev = fw->pdev;
	int err = 0;

	if (pci_is_pcie(pdev))
		err = pcie_set_readrq(pdev, SZ_4K);
	else if (pci_find_capability(pdev, PCI_CAP_ID_PCIX))
		err = pcix_set_mmrbc(pdev, pcix_get_max_mmrbc(pdev));
	if (err)
		dev_warn(fw->dev, "cannot raise the PCI read size: %pe\n", ERR_PTR(err));
}

int tavor_pci_claim(struct tavor_fw *fw, struct pci_dev *pdev)
{
	int err;

	fw->pdev = pdev;
	fw->dev = &pdev->dev;
	if (tavor_bar_size(pdev, TAVOR_BAR_CR) != TAVOR_CR_SIZE)
		return tavor_reject_bar(fw, TAVOR_BAR_CR, "registers", TAVOR_CR_SIZE);

	err = dma_set_mask_and_coherent(fw->dev, DMA_BIT_MASK(64));
	if (err)
		return err;
	dma_set_max_seg_size(fw->dev, SZ_2G);

	err = pci_enable_device(pdev);
	if (err)
		return err;
	/* An earlier owner may have left the card running. */
	pci_clear_master(pdev);

	err = pci_request_regions(pdev, KBUILD_MODNAME);
	if (err)
		goto err_disable;

	fw->cr = pci_iomap(pdev, TAVOR_BAR_CR, 0);
	if (!fw->cr) {
		err = -ENOMEM;
		goto err_regions;
	}

	err = tavor_config_init(fw);
	if (err)
		goto err_unmap;
	return 0;

err_unmap:
	pci_iounmap(pdev, fw->cr);
err_regions:
	pci_release_regions(pdev);
err_disable:
	pci_disable_device(pdev);
	return err;
}

void tavor_pci_release(struct tavor_fw *fw)
{
	tavor_config_cleanup(fw);
	pci_iounmap(fw->pdev, fw->cr);
	pci_release_regions(fw->pdev);
	pci_disable_device(fw->pdev);
}
