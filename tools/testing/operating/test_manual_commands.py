# SPDX-License-Identifier: GPL-2.0
"""The manual's commands. ../install and ../check test those of their pages."""

import pytest
from helpers import manual_blocks


def run(node, block):
    return node.out(f"set -e -o pipefail\n{block}wait")


def test_operating_and_troubleshooting(node):
    output = "\n".join(run(node, block) for page in ("operating",
                                                     "troubleshooting")
                       for block in manual_blocks(page))
    node.run("echo 0 >/sys/kernel/tracing/events/tavor/enable")
    for expected in ("board.id", "name mtt", "drv_card_qpn", "stray_events",
                     "tavor_cmd_done", "state healthy", "card: running"):
        assert expected in output


@pytest.mark.lab(nodes=1, driver="none")
@pytest.mark.spoils
def test_parameters(node):
    node.run("dmesg --clear")
    run(node, *manual_blocks("parameters"))
    assert "INTx" in node.dmesg()
