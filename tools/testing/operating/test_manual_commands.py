# SPDX-License-Identifier: GPL-2.0
"""The manual's commands. Those of install.rst are tested in ../install."""

import re
import textwrap

import pytest
from helpers import wait_port
from tavorlab import base


def blocks(page):
    text = (base.CHECKOUT / f"Documentation/{page}.rst").read_text()
    return [textwrap.dedent(block) for block, _ in re.findall(
        r"^(?!\.\. ).*::\n\n(( +)\S.*\n(?:\2.*\n)*)", text, re.MULTILINE)]


def run(node, block):
    return node.out(f"set -e -o pipefail\n{block}wait")


def test_operating_and_troubleshooting(node):
    output = "\n".join(run(node, block) for page in ("operating",
                                                     "troubleshooting")
                       for block in blocks(page))
    node.run("echo 0 >/sys/kernel/tracing/events/tavor/enable")
    for expected in ("board.id", "name mtt", "drv_card_qpn", "stray_events",
                     "tavor_cmd_done", "state healthy", "card: running"):
        assert expected in output


@pytest.mark.lab(nodes=1, driver="none")
@pytest.mark.spoils
def test_checking_a_real_card_and_parameters(node):
    probe, link, traffic, _, counters, again = blocks("real-card")
    assert "mthca0: board" in run(node, probe)
    run(node, link)
    for port in (1, 2):
        wait_port(node, "ACTIVE", port)
    output = run(node, traffic)
    assert output.count("iters in") == 4 and output.count("BW average") == 2
    assert "invalid data" not in output
    assert re.findall(r":(\d+)", run(node, counters)) == ["0"] * 4

    node.run("dmesg --clear")
    run(node, again)
    assert "INTx" in node.dmesg(clear=True)
    node.run("rmmod ib_tavor")
    run(node, *blocks("parameters"))
    assert "INTx" in node.dmesg()


@pytest.mark.long
def test_checking_ipoib_on_a_real_card(node):
    assert "1000 received" in run(node, blocks("real-card")[3])
