# SPDX-License-Identifier: GPL-2.0
"""iPXE's driver, which owes nothing to ib_mthca, runs on the mem-free model."""

import random

import pytest
from ipxe import Ipxe

FILE_SIZE = 1_000_003
# The other node can answer only once iPXE has brought their link up.
SCRIPT = """#!ipxe
set net0/ip 192.0.2.2
set net0/netmask 255.255.255.0
ifopen net0
echo The port is open
:fetch
imgfetch --timeout 3000 http://192.0.2.1/file || goto retry
ifclose net0
echo The port is closed
shell
:retry
sleep 1
goto fetch
"""


@pytest.mark.lab(nodes=1, driver="mthca", loose_cables=True, card="id=6282")
@pytest.mark.spoils
@pytest.mark.long
@pytest.mark.parametrize("card_id", ["6274", "6282"])
def test_ipxe_downloads_a_file(lab, node, card_id):
    data = random.Random(card_id).randbytes(FILE_SIZE)
    node.run("mkdir /tmp/www && cat >/tmp/www/file", stdin=data)
    node.start("busybox httpd -f -h /tmp/www")
    with Ipxe(lab.logs, card_id, node.cable_ends[0, 1], SCRIPT) as ipxe:
        ipxe.expect("The port is open")
        lab.start_sm()
        lab.wait_active(ports=[1])
        node.configure_ipoib()

        ipxe.expect("The port is closed")
        # Debian builds it without the commands that make digests.
        assert ipxe.heap().count(data) == 1
        stats = ipxe.stats()
        assert ipxe.violations() == []
    assert stats["packets_received"] > FILE_SIZE // 2048
    # It starts the card once to probe it, and once more to open the port.
    assert stats["cmd_INIT_HCA"] == stats["cmd_UNMAP_FA"] == 2
    assert stats["firmware_pages"] == stats["icm_pages_left"] == 0
