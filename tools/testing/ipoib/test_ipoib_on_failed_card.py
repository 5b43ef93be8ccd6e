# SPDX-License-Identifier: GPL-2.0
"""IPoIB on a card that has failed."""

import pytest
from faults import Card, parameters
from helpers import ping_both_ways, port_file


@pytest.mark.every_card
@pytest.mark.every_kernel
def test_stopped_card_takes_the_carrier_with_it(lab, tavor_only):
    """A bond fails over only then."""
    node, card = lab[2], Card(lab[2])
    events = node.start("ibv_asyncwatch")
    events.expect("async event FD")
    with parameters(node, catas_reset_disable=1):
        card.fault("catastrophic")
        for port in card.kind.ports:
            events.expect(rf"IBV_EVENT_PORT_ERR \(10\), port {port}", 30)
        events.kill()
        node.wait_until("[[ $(</sys/class/net/ib0/carrier) = 0 ]]", 30)
        assert "DOWN" in port_file(node, "state")
        card.recover()
    lab.bring_up()
    ping_both_ways(lab)
