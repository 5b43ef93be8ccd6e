# SPDX-License-Identifier: GPL-2.0
"""RC, UC and UD between two hosts. Every case runs both ways at once."""

import pytest
from helpers import both_peers, ping_both_ways, wait_port
from programs import converse, every_case

pytestmark = pytest.mark.main


def on_both(lab, command, **actions):
    return converse((lab[1], command), (lab[2], command), **actions)


@both_peers
@every_case("verbs-traffic", but=("lossy_cable", "pulled_cable"))
def test_traffic(lab, case):
    on_both(lab, case)


@both_peers
@every_case("verbs-errors")
def test_errors(lab, case):
    on_both(lab, case)


@both_peers
@pytest.mark.long
def test_five_percent_loss(lab, long):
    def lose(percent):
        """One end's setting holds for both directions."""
        lab[1].cable(1, f"loss {percent} 1")

    lost = lab[1].stats()["packets_lost"]
    on_both(lab, f"verbs-traffic lossy_cable {10 if long else 1}",
            lose=lambda: lose(5))
    lose(0)
    assert lab[1].stats()["packets_lost"] > lost + 50


@both_peers
@pytest.mark.two_ports("to migrate to")
@pytest.mark.long
def test_migration_across_a_pulled_cable(lab):
    on_both(lab, "verbs-traffic pulled_cable",
            pull=lambda: lab[1].cable(1, "pull"))
    wait_port(lab[1], "DOWN")
    lab[1].cable(1, "plug")
    lab.wait_active()
    ping_both_ways(lab)
