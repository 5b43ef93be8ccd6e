/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PCI configuration space, with the capabilities where real cards have them. */
#include "qemu/osdep.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "hw/pci/pcie.h"
#include "hw/pci/pcie_aer.h"
#include "qapi/error.h"
#include "qemu/range.h"
#include "tavor.h"

enum {
    /* Where the capabilities lie on a PCI-X card, and on an Express one. */
    PCIX_CARD_MSIX = 0x40,
    PCIX_CARD_VPD = 0x50,
    PCIX_CARD_MSI = 0x60,
    PCIX_CARD_PCIX = 0x70,

    PCIE_CARD_PM = 0x40,
    PCIE_CARD_VPD = 0x48,
    PCIE_CARD_PCIE = 0x60,
    PCIE_CARD_MSIX = 0x84,
    PCIE_CARD_MSI = 0x90,
    PCIE_CARD_AER = 0x100,

    FLASH_WINDOW = 0x58,
    FLASH_WINDOW_SIZE = 8,
    MSIX_TABLE = 0x82000,
    MSIX_PENDING = 0x82200,
};

/* A name, a part number and the end tag. */
static const uint8_t vpd[] =
    "\x82\x0a\x00" "InfiniHost" "\x90\x0a\x00" "PN\x07" "MT23108" "\x78";

static unsigned vpd_offset(Tavor *t)
{
    return t->chip->pci_express ? PCIE_CARD_VPD : PCIX_CARD_VPD;
}

static bool add_vpd_capability(Tavor *t, Error **errp)
{
    PCIDevice *pci = PCI_DEVICE(t);
    unsigned at = vpd_offset(t);

    if (pci_add_capability(pci, PCI_CAP_ID_VPD, at, PCI_CAP_VPD_SIZEOF,
                           errp) < 0) {
        return false;
    }
    pci_set_word(pci->wmask + at + PCI_VPD_ADDR, 0xffff);
    return true;
}

/* The F flag flips when a transfer is done. The VPD is read-only. */
static void transfer_vpd(Tavor *t)
{
    uint8_t *capability = PCI_DEVICE(t)->config + vpd_offset(t);
    uint16_t request = pci_get_word(capability + PCI_VPD_ADDR);

    for (unsigned i = 0; i < 4; i++) {
        size_t at = (request & PCI_VPD_ADDR_MASK) + i;

        capability[PCI_VPD_DATA + i] = at < sizeof(vpd) ? vpd[at] : 0;
    }
    pci_set_word(capability + PCI_VPD_ADDR, request ^ PCI_VPD_ADDR_F);
}

static bool add_msix_capability(Tavor *t, unsigned at, Error **errp)
{
    PCIDevice *pci = PCI_DEVICE(t);
    MemoryRegion *bar = &t->bars[BAR_REGISTERS / 2];

    if (!t->has_msix || t->bar_sizes[BAR_REGISTERS / 2] < REGISTERS_SIZE) {
        return true;
    }
    if (msix_init(pci, TAVOR_VECTORS, bar, BAR_REGISTERS, MSIX_TABLE, bar,
                  BAR_REGISTERS, MSIX_PENDING, at, errp) < 0) {
        return false;
    }
    for (int i = 0; i < TAVOR_VECTORS; i++) {
        msix_vector_use(pci, i);
    }
    return true;
}

static bool add_msi_capability(Tavor *t, unsigned at, Error **errp)
{
    return msi_init(PCI_DEVICE(t), at, TAVOR_VECTORS, true, false, errp) >= 0;
}

static bool add_pcix_capability(PCIDevice *pci, Error **errp)
{
    if (pci_add_capability(pci, PCI_CAP_ID_PCIX, PCIX_CARD_PCIX,
                           PCI_CAP_PCIX_SIZEOF_V0, errp) < 0) {
        return false;
    }
    pci_set_word(pci->wmask + PCIX_CARD_PCIX + PCI_X_CMD,
                 PCI_X_CMD_DPERR_E | PCI_X_CMD_ERO | PCI_X_CMD_MAX_READ |
                 PCI_X_CMD_MAX_SPLIT);
    pci_set_long(pci->config + PCIX_CARD_PCIX + PCI_X_STATUS,
                 PCI_X_STATUS_64BIT | PCI_X_STATUS_133MHZ |
                 PCI_X_STATUS_MAX_READ | PCI_X_STATUS_MAX_SPLIT);
    pci_word_test_and_set_mask(pci->config + PCI_STATUS, PCI_STATUS_66MHZ);
    pci->wmask[PCI_LATENCY_TIMER] = 0xff;
    return true;
}

static bool add_pcie_capability(PCIDevice *pci, Error **errp)
{
    uint8_t *config = pci->config + PCIE_CARD_PCIE;
    uint8_t *writable = pci->wmask + PCIE_CARD_PCIE;

    if (pcie_endpoint_cap_v1_init(pci, PCIE_CARD_PCIE) < 0) {
        error_setg(errp, "cannot add the PCI Express capability");
        return false;
    }
    pcie_cap_deverr_init(pci);
    pci_set_word(config + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_READRQ_512B);
    pci_word_test_and_set_mask(writable + PCI_EXP_DEVCTL,
                               PCI_EXP_DEVCTL_RELAX_EN |
                               PCI_EXP_DEVCTL_PAYLOAD | PCI_EXP_DEVCTL_READRQ);
    pci_set_word(writable + PCI_EXP_LNKCTL,
                 PCI_EXP_LNKCTL_ASPMC | PCI_EXP_LNKCTL_RCB |
                 PCI_EXP_LNKCTL_CCC | PCI_EXP_LNKCTL_ES);
    pci_set_long_by_mask(config + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_MLW, 8);
    pci_set_long_by_mask(config + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_PN, 8);
    pci_set_word_by_mask(config + PCI_EXP_LNKSTA, PCI_EXP_LNKSTA_NLW, 8);
    return pcie_aer_init(pci, 1, PCIE_CARD_AER, PCI_ERR_SIZEOF, errp) >= 0;
}

static bool add_pm_capability(PCIDevice *pci, Error **errp)
{
    if (pci_pm_init(pci, PCIE_CARD_PM, errp) < 0) {
        return false;
    }
    pci_set_word(pci->config + PCIE_CARD_PM + PCI_PM_PMC, 2);
    pci_set_word(pci->wmask + PCIE_CARD_PM + PCI_PM_CTRL,
                 PCI_PM_CTRL_STATE_MASK);
    return true;
}

/* In reverse order, since QEMU puts each at the head of the list. */
static bool add_capabilities(Tavor *t, Error **errp)
{
    PCIDevice *pci = PCI_DEVICE(t);

    if (t->chip->pci_express) {
        return add_pcie_capability(pci, errp) &&
               add_msix_capability(t, PCIE_CARD_MSIX, errp) &&
               add_msi_capability(t, PCIE_CARD_MSI, errp) &&
               add_vpd_capability(t, errp) && add_pm_capability(pci, errp);
    }
    return add_pcix_capability(pci, errp) &&
           add_msi_capability(t, PCIX_CARD_MSI, errp) &&
           add_vpd_capability(t, errp) &&
           add_msix_capability(t, PCIX_CARD_MSIX, errp);
}

bool tavor_config_init(Tavor *t, Error **errp)
{
    PCIDevice *pci = PCI_DEVICE(t);

    pci_config_set_vendor_id(pci->config, t->vendor_id);
    pci_config_set_device_id(pci->config, t->device_id);
    pci_config_set_revision(pci->config, t->chip->revision);
    pci_config_set_interrupt_pin(pci->config, 1);
    pci_set_word(pci->config + PCI_SUBSYSTEM_VENDOR_ID, t->vendor_id);
    pci_set_word(pci->config + PCI_SUBSYSTEM_ID, t->device_id);
    if (!add_capabilities(t, errp)) {
        return false;
    }
    memcpy(t->power_on_config, pci->config, PCI_CONFIG_SPACE_SIZE);
    return true;
}

void tavor_config_destroy(Tavor *t)
{
    PCIDevice *pci = PCI_DEVICE(t);
    MemoryRegion *bar = &t->bars[BAR_REGISTERS / 2];

    msix_uninit(pci, bar, bar);
    msi_uninit(pci);
    if (t->chip->pci_express) {
        pcie_aer_exit(pci);
        pcie_cap_v1_exit(pci);
    }
}

/* The PCI core wipes the rest of the header, and the MSI-X table. */
void tavor_config_reset(Tavor *t)
{
    PCIDevice *pci = PCI_DEVICE(t);

    pci->config[PCI_LATENCY_TIMER] = 0;
    memcpy(pci->config + PCI_CONFIG_HEADER_SIZE,
           t->power_on_config + PCI_CONFIG_HEADER_SIZE,
           PCI_CONFIG_SPACE_SIZE - PCI_CONFIG_HEADER_SIZE);
}

uint32_t tavor_config_read(PCIDevice *pci, uint32_t address, int size)
{
    Tavor *t = TAVOR(pci);

    tavor_uar_enter_and_deliver_posted(t);
    if (t->resetting || t->faults.off_the_bus) {
        return MAKE_64BIT_MASK(0, size * 8);
    }
    return pci_default_read_config(pci, address, size);
}

void tavor_config_write(PCIDevice *pci, uint32_t address, uint32_t value,
                        int size)
{
    Tavor *t = TAVOR(pci);

    tavor_uar_enter_and_deliver_posted(t);
    if (t->faults.off_the_bus || (t->resetting && t->faults.reset_hangs)) {
        return;
    }
    if (t->resetting) {
        tavor_violation(t, VIOLATION_RESET,
                        "configuration write at 0x%x during reset", address);
        return;
    }
    if (ranges_overlap(address, size, FLASH_WINDOW, FLASH_WINDOW_SIZE)) {
        tavor_violation(t, VIOLATION_CONFIG,
                        "write to the flash window at 0x%x", address);
    }
    pci_default_write_config(pci, address, value, size);
    if (t->chip->pci_express) {
        pcie_aer_write_config(pci, address, value, size);
    }
    if (range_covers_byte(address, size, vpd_offset(t) + PCI_VPD_ADDR + 1)) {
        transfer_vpd(t);
    }
    /* Work may have been waiting for bus mastering. */
    tavor_engine_wake(t);
}

void tavor_config_signal_error(Tavor *t, bool fatal)
{
    PCIDevice *pci = PCI_DEVICE(t);
    PCIEAERErr error = {
        .status = fatal ? PCI_ERR_UNC_MALF_TLP : PCI_ERR_UNC_COMP_TIME,
        .source_id = pci_requester_id(pci),
    };

    if (t->chip->pci_express) {
        pcie_aer_inject_error(pci, &error);
    } else {
        pci_word_test_and_set_mask(pci->config + PCI_STATUS,
                                   PCI_STATUS_REC_MASTER_ABORT |
                                   PCI_STATUS_SIG_SYSTEM_ERROR);
    }
}
