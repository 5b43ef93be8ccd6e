# SPDX-License-Identifier: GPL-2.0
"""Every kind of card, with MSI-X or INTx, hidden memory and an IOMMU."""

import re

import pytest
from fast_regions import offers_fast_reg
from faults import FAST_REG
from helpers import (UNUSUAL_CARDS, labs, pci_address, ping_both_ways, pingpong,
                     transfer)
from kernel_consumer import Type, check_traffic, loop

TYPES = {"5a44": "MT23108", "6278": "MT25208 (MT23108 compat mode)",
         "6282": "MT25208", "6274": "MT25204", "5e8c": "MT25204"}


def pair(msix, hidden, iommu):
    """A 5a44 and a 6278, one of them Topspin's."""
    return dict(iommu=iommu, card=f"1:id=5a44 2:id=6278 msix={msix} "
                f"ddr-hidden={hidden} {1 if iommu else 2}:vendor=1867")


def interrupts(node):
    """How many interrupts the card's handlers got, by kind."""
    counts = {}
    for count, chip in re.findall(rf"^ *\d+: +(\d+) +(\S+) .*{node.driver}",
                                  node.out("cat /proc/interrupts"), re.M):
        kind = "msix" if "MSI" in chip else "intx"
        counts[kind] = counts.get(kind, 0) + int(count)
    return counts


# In the first four, every two settings meet in some node.
@labs(msix=pair("on", "off", False), intx_hidden=pair("off", "on", False),
      msix_hidden_iommu=pair("on", "on", True),
      intx_iommu=pair("off", "off", True), unusual=UNUSUAL_CARDS,
      mem_free=dict(iommu=True, card="1:id=5e8c 1:msix=off 1:static-rates=0 "
                    "2:id=6282 2:vendor=1867 2:local-memory=on"),
      long=["msix", "intx_hidden", "msix_hidden_iommu", "intx_iommu",
            "mem_free"])
@pytest.mark.spoils
def test_card(lab):
    before = {node: interrupts(node) for node in lab}
    ping_both_ways(lab)
    transfer(lab[1], lab[2], 2)
    pingpong(lab[1], lab[2], "ud")

    for node in lab:
        card = node.config.card_options(node.number)
        device = f"/sys/bus/pci/devices/{pci_address(node)}"
        assert node.out(f"cat {device}/vendor {device}/device").split() == [
            f"0x{card.get('vendor', '15b3')}", f"0x{card['id']}"]
        assert node.out(f"cat {device}/infiniband/mthca0/hca_type") == \
            TYPES[card["id"]]
        kind = "msix" if card.get("msix", "on") == "on" else "intx"
        assert interrupts(node).keys() == {kind}
        assert interrupts(node)[kind] > before[node][kind]
        assert ("resource4" in node.out(f"ls {device}").split()) == \
            ("local-memory" in card if node.kind().mem_free
             else card.get("ddr-hidden", "off") == "off")
        if lab.config.iommu:
            assert node.out(f"cat {device}/iommu_group/type") == "DMA"

    # Leaving its groups is quick only while a node can reach OpenSM.
    for node in reversed(lab.nodes):
        node.unload()
        assert node.stats()["objects"] == 0


@pytest.mark.long
@pytest.mark.lab(nodes=1, card="id=5a44 ddr-hidden=on", append=FAST_REG)
def test_hidden_memory_allows_no_fast_registration(node, consumer, tavor_only):
    assert node.dmesg().count("no fast registration: the host cannot") == 1
    assert not offers_fast_reg(consumer)
    check_traffic(*loop(consumer, Type.RC))
