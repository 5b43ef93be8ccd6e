/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Interrupts. An EQ's selector names an INTx pin or an MSI or MSI-X vector. */
#include "qemu/osdep.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "tavor.h"

enum {
    LAST_LOW_PIN = 39,
    NO_INTERRUPT = 60,
    HIGH_PIN = 63,
    FIRST_VECTOR = 0x80,
    LAST_VECTOR = 0xbf,
    /* No shipped driver has used an MSI-X vector above this. */
    LAST_PROVEN_VECTOR = 2,
};

bool tavor_interrupt_is_intx(unsigned selector)
{
    return selector <= LAST_LOW_PIN || selector == HIGH_PIN;
}

bool tavor_interrupt_is_valid(unsigned selector)
{
    return tavor_interrupt_is_intx(selector) || selector == NO_INTERRUPT ||
           (selector >= FIRST_VECTOR && selector <= LAST_VECTOR);
}

static bool send_msi_or_msix(Tavor *t, unsigned vector)
{
    PCIDevice *pci = PCI_DEVICE(t);

    if (vector >= TAVOR_VECTORS || t->faults.lost_vectors & BIT(vector) ||
        !tavor_can_dma(t)) {
        return false;
    }
    if (msix_enabled(pci)) {
        if (t->readings.high_vectors_lost && vector > LAST_PROVEN_VECTOR &&
            vector % 2) {
            return false;
        }
        msix_notify(pci, vector);
    } else if (msi_enabled(pci) && vector < msi_nr_vectors_allocated(pci)) {
        msi_notify(pci, vector);
    } else {
        return false;
    }
    t->stats.by_vector[vector]++;
    return true;
}

static bool assert_intx(Tavor *t, unsigned pin)
{
    PCIDevice *pci = PCI_DEVICE(t);

    if (pin != t->inta_pin || msix_enabled(pci) || msi_enabled(pci)) {
        return false;
    }
    pci_irq_assert(pci);
    t->stats.interrupts_intx++;
    return true;
}

void tavor_interrupt_raise(Tavor *t, unsigned selector)
{
    if (selector == NO_INTERRUPT) {
        return;
    }
    /* While the card ignores writes, the driver could never deassert INTx. */
    if (!t->faults.interrupts_lost && !t->faults.off_the_bus &&
        !t->reads_all_ones &&
        (selector >= FIRST_VECTOR ? send_msi_or_msix(t, selector - FIRST_VECTOR)
                                  : assert_intx(t, selector))) {
        t->stats.interrupts++;
    } else {
        t->stats.interrupts_lost++;
    }
}
