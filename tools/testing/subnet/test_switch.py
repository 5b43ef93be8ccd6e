# SPDX-License-Identifier: GPL-2.0
"""The switch, as stock OpenSM and infiniband-diags see it."""

import re

import pytest
from cluster import four_hosts, port_counters, ring, switch_lid
from helpers import MIB, fields, labs, lid, ping, port_file, transfer, wait_port
from tavorlab import switch

#: The switch is proven by a driver that is not ours.
subnets = labs(
    four_hosts=four_hosts.kwargs,
    mthca=dict(nodes=3, driver="mthca", card="2:id=6282 3:id=6274"),
    eight_hosts=dict(
        nodes=8, memory=512, driver="tavor,mthca," * 3 + "tavor,tavor",
        card="3:id=6278 4:id=6282 5:id=6282 6:id=6274 7:id=6274 8:id=5e8c"),
    one_host=dict(nodes=1, switch=True, cards=2, card="id=5a44+6274"),
    long=["mthca", "eight_hosts", "one_host"])
several_hosts = pytest.mark.parametrize("lab", subnets.args[1][:-1],
                                        indirect=True)


def cabling(lab):
    """The GUID of the port at the far end of each of the switch's cables."""
    return {lab.config.switch_port(node.number, port, card):
            node.guid(port, card)
            for node in lab for card in range(lab.config.cards)
            for port in node.kind(card).ports}


def discovered(node):
    return {int(port): int(guid, 16) for port, guid in re.findall(
        r'^\[(\d+)\]\s+"H-\w+"\[\d\]\((\w+)\).* 4xSDR$',
        node.out("ibnetdiscover"), re.MULTILINE)}


def routes(node):
    return {int(port): int(guid, 16) for port, guid in re.findall(
        r"^0x\w+ (\d+) : .* portguid (\w+):",
        node.out(f"ibroute {switch_lid(node)}"), re.MULTILINE)}


@subnets
def test_discovery_and_routes_agree_with_the_cabling(lab):
    for node in lab[1], lab.nodes[-1]:
        assert discovered(node) == cabling(lab)
    assert routes(node) == {0: switch.GUID} | cabling(lab)


@several_hosts
def test_traced_route_crosses_the_switch(lab):
    for source, target in ring(lab):
        port = target.kind().ports[-1]
        hops = re.findall(
            r"^\[(\d+)\] -> \w+ port \{(\w+)\}\[(\d+)\]", source.out(
                f"ibtracert {lid(source)} {lid(target, port)}"), re.MULTILINE)
        assert [tuple(int(word, 0) for word in hop) for hop in hops] == [
            (1, switch.GUID, lab.config.switch_port(source.number)),
            (lab.config.switch_port(target.number, port), target.guid(port),
             port)]


@four_hosts
def test_route_of_a_lid_and_then_ports(lab, node):
    found = fields(node.out(f"smpquery -c nodeinfo {switch_lid(node)} "
                            f"0,{lab.config.switch_port(2, 2)}"))
    assert int(found["PortGuid"], 16) == lab[2].guid(2)


@several_hosts
def test_counters_follow_the_traffic(lab, node):
    source, target, hub = lab[2], lab.nodes[-1], switch_lid(node)
    ports = [lab.config.switch_port(each.number)
             for each in (source, target, node)]
    node.run("set -e; " + "".join(
        f"perfquery -R {hub} {port}; " for port in ports)
        + f"perfquery -R {lid(source)} 1")
    transfer(source, target, 1)
    sent = port_counters(node, lid(source), 1)["PortXmitData"]
    entered, left, aside = (port_counters(node, hub, port) for port in ports)

    # Queries, sweeps and neighbour discovery add a little.
    for size in sent, entered["PortRcvData"], left["PortXmitData"]:
        assert MIB < size < 1.25 * MIB
    for size in entered["PortXmitData"], aside["PortXmitData"]:
        assert size < MIB / 4
    assert left["PortXmitPkts"] > MIB / 2048
    assert left["PortXmitDiscards"] == entered["PortRcvErrors"] == 0


@several_hosts
def test_ipoib_between_all_hosts(lab):
    for source, target in ring(lab):
        ping(source, target.address)
        transfer(source, target, 1)
    lab.run(f"set -e; for n in $(seq {len(lab.nodes)}); do "
            "ping -c 1 -s 5000 -w 30 node$n; done")


@several_hosts
@pytest.mark.long
def test_trap_tells_the_sm_of_a_link(lab, node, own_sm):
    """OpenSM never sweeps by itself here, so only a trap can make it look."""
    log = f"/run/opensm/{node.guid(1):#x}/log"
    lab.start_sm(options="--sweep 0 --debug 2")
    node.wait_until(f"grep -q 'SUBNET UP' {log}")
    far, hub = lab.nodes[-1], switch_lid(node)
    port = lab.config.switch_port(far.number)
    downs = port_counters(node, hub, port)["LinkDownedCounter"]

    far.cable(1, "pull")
    node.wait_until(f"grep -q 'num:128 .* from LID:{hub} ' {log}", 30)
    node.wait_until(f"! ibroute {hub} | grep ' {port:03} : '", 30)
    assert port not in discovered(node)
    assert port_counters(node, hub, port)["LinkDownedCounter"] == downs + 1
    assert port_file(lab[2], "state") == "4: ACTIVE"
    far.cable(1, "plug")
    wait_port(far, "ACTIVE")

    node.run(f"ibportstate {hub} {port} disable")
    wait_port(far, "DOWN")
    node.run(f"ibportstate {hub} {port} enable")
    wait_port(far, "ACTIVE")
    ping(far, node.address)
