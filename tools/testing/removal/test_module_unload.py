# SPDX-License-Identifier: GPL-2.0
"""Unloading the module, and loading it again."""

import re

import pytest
from faults import two_nodes
from helpers import pci_address, ping, pingpong, wait_port

TRACE_EVENTS = """set -e; cd /sys/kernel/tracing
echo ib_dispatch_event ib_unregister_device >set_ftrace_filter
echo function >current_tracer"""
END_TRACE = """set -e; cd /sys/kernel/tracing
cat trace; echo nop >current_tracer; echo >set_ftrace_filter"""


@pytest.mark.lab(nodes=1, driver="none")
@pytest.mark.parametrize("name, events", [
    ("tavor", 0), pytest.param("mthca", 2, marks=pytest.mark.long)])
def test_no_event_outlives_the_device(node, name, events):
    """ib_tavor leaves with its links up. The lab drops ib_mthca's first."""
    node.load(name)
    wait_port(node, "INIT")
    node.run(TRACE_EVENTS)
    node.unload()
    calls = re.findall(r": (ib_\w+) <-", node.out(END_TRACE))
    assert calls == ["ib_dispatch_event"] * events + ["ib_unregister_device"]


@two_nodes
@pytest.mark.leaks
@pytest.mark.long
@pytest.mark.every_card
def test_rounds_of_load_traffic_and_unload(lab, driver, long):
    node = lab[2]
    for _ in range(20 if long else 2):
        node.unload()
        assert node.stats()["objects"] == 0
        assert node.out(f"grep -c {pci_address(node)} "
                        "/sys/kernel/debug/dma-api/dump || true") == "0"
        node.load(driver)
        lab.sweep()
        lab.wait_active()
        node.configure_ipoib()
        ping(node, lab[1].address, "-s 8000")
        pingpong(lab[1], node, "ud")
