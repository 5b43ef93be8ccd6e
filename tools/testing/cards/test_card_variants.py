# SPDX-License-Identifier: GPL-2.0
"""Each kind of card, each way of interrupting, and loading again and again."""

import re

import pytest
from helpers import (client_server, labs, pci_address, ping, ping_both_ways,
                     transfer, wait_port)

TYPES = {"5a44": "MT23108", "6278": "MT25208 (MT23108 compat mode)"}
TRACE_EVENTS = """set -e; cd /sys/kernel/tracing
echo ib_dispatch_event ib_unregister_device >set_ftrace_filter
echo function >current_tracer"""
END_TRACE = """set -e; cd /sys/kernel/tracing
cat trace; echo nop >current_tracer; echo >set_ftrace_filter"""


def pair(msix, hidden, iommu):
    """A 5a44 and a 6278, one of them Topspin's."""
    return dict(iommu=iommu, card=f"1:id=5a44 2:id=6278 msix={msix} "
                f"ddr-hidden={hidden} {1 if iommu else 2}:vendor=1867")


def ud_pingpong(server, client):
    command = "ibv_ud_pingpong --iters 20 --events"
    for result in client_server(server, command, client,
                                f"{command} {server.address}", 18515):
        assert "20 iters in" in result.stdout


def interrupts(node):
    """How many interrupts the card's handlers got, by kind."""
    counts = {}
    for count, chip in re.findall(rf"^ *\d+: +(\d+) +(\S+) .*{node.driver}",
                                  node.out("cat /proc/interrupts"), re.M):
        kind = "msix" if "MSI" in chip else "intx"
        counts[kind] = counts.get(kind, 0) + int(count)
    return counts


# Any two settings meet in some node.
@labs(msix=pair("on", "off", False), intx_hidden=pair("off", "on", False),
      msix_hidden_iommu=pair("on", "on", True),
      intx_iommu=pair("off", "off", True))
@pytest.mark.spoils
def test_card(lab):
    before = {node: interrupts(node) for node in lab}
    ping_both_ways(lab)
    transfer(lab[1], lab[2], 2)
    ud_pingpong(lab[1], lab[2])

    for node in lab:
        card = node.config.card_options(node.number)
        device = f"/sys/bus/pci/devices/{pci_address(node)}"
        assert node.out(f"cat {device}/vendor {device}/device").split() == [
            f"0x{card.get('vendor', '15b3')}", f"0x{card['id']}"]
        assert node.out(f"cat {device}/infiniband/mthca0/hca_type") == \
            TYPES[card["id"]]
        kind = "msix" if card["msix"] == "on" else "intx"
        assert interrupts(node).keys() == {kind}
        assert interrupts(node)[kind] > before[node][kind]
        assert ("resource4" in node.out(f"ls {device}").split()) == \
            (card["ddr-hidden"] == "off")
        if lab.config.iommu:
            assert node.out(f"cat {device}/iommu_group/type") == "DMA"

    # Leaving its groups is quick only while a node can reach OpenSM.
    for node in reversed(lab.nodes):
        node.unload()
        assert node.stats()["objects"] == 0


@labs(oldest=dict(kernel="6.1"), newest=dict(kernel="latest"))
def test_other_stock_kernel(lab):
    ping_both_ways(lab)
    transfer(lab[1], lab[2], 2)
    ud_pingpong(lab[1], lab[2])


@pytest.mark.lab(nodes=1, driver="none")
@pytest.mark.parametrize("name, events", [("tavor", 0), ("mthca", 2)])
def test_no_event_outlives_the_device(node, name, events):
    """ib_tavor leaves with its links up. The lab drops ib_mthca's first."""
    node.load(name)
    wait_port(node, "INIT")
    node.run(TRACE_EVENTS)
    node.unload()
    calls = re.findall(r": (ib_\w+) <-", node.out(END_TRACE))
    assert calls == ["ib_dispatch_event"] * events + ["ib_unregister_device"]


@pytest.mark.lab(kernel="debug")
@pytest.mark.leaks
def test_rounds_of_load_traffic_and_unload(lab, driver, long):
    node = lab[2]
    for _ in range(20 if long else 3):
        node.unload()
        assert node.stats()["objects"] == 0
        assert node.out(f"grep -c {pci_address(node)} "
                        "/sys/kernel/debug/dma-api/dump || true") == "0"
        node.load(driver)
        lab.sweep()
        lab.wait_active()
        node.configure_ipoib()
        ping(node, lab[1].address, "-s 8000")
        ud_pingpong(lab[1], node)
