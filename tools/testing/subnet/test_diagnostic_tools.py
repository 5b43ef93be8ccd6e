# SPDX-License-Identifier: GPL-2.0
"""The stock tools of rdma-core and infiniband-diags."""

import re

import pytest
from helpers import (both_peers, directions, fields, lid, mthca_peer_first,
                     ping, port_file)
from tavorlab import base

pytestmark = pytest.mark.main

#: By PCI id: the type that sysfs shows, and the node description's first words.
NAMES = {"5a44": ("MT23108", "MT23108 InfiniHost"),
         "6278": ("MT25208 (MT23108 compat mode)", "MT25208 InfiniHostEx"),
         "6282": ("MT25208", "MT25208 InfiniHostEx"),
         "6274": ("MT25204", "MT25204 InfiniHostLx"),
         "5e8c": ("MT25204", "MT25204 InfiniHostLx")}


def test_ibstat(lab):
    for node in lab:
        output, kind = node.out("ibstat"), node.kind()
        assert (f"CA 'mthca0'\n\tCA type: {NAMES[kind.id][0]}\n"
                f"\tNumber of ports: {len(kind.ports)}") in output
        assert f"Node GUID: {node.guid():#018x}" in output
        for port in kind.ports:
            assert re.search(
                rf"Port {port}:\s+State: Active\s+Physical state: LinkUp\s+"
                rf"Rate: 10\s+Base lid: {lid(node, port)}\s+LMC: 0\s+"
                rf"SM lid: {lid(lab[1], port)}\s+Capability mask: \w+\s+"
                rf"Port GUID: {node.guid(port):#018x}", output), output


def test_ibstatus(node):
    output = node.out("ibstatus mthca0:1")
    assert "fe80:0000:0000:0000:0002:c902:0000:0101" in output
    assert "4: ACTIVE" in output and "10 Gb/sec (4X SDR)" in output


def test_ibv_devinfo(node):
    output = " ".join(node.out("ibv_devinfo -v").split())
    part, ports = int(node.kind().id, 16), len(node.kind().ports)
    for expected in ("hca_id: mthca0", "node_guid: 0002:c902:0000:0100",
                     "vendor_id: 0x02c9", f"vendor_part_id: {part}",
                     f"phys_port_cnt: {ports}", "gid_tbl_len: 32",
                     "active_mtu: 2048 (4)", f"port_lid: {lid(node)} ",
                     "GID[ 0]: fe80:0000:0000:0000:0002:c902:0000:"
                     f"010{ports}"):
        assert expected in output
    assert output.count("state: PORT_ACTIVE (4)") == ports


@mthca_peer_first
def test_smpquery(lab):
    for asker, other in directions(lab):
        for route, node in (("-D {} 0", asker), ("-D {} 0,1", other),
                            (f"{{}} {lid(asker)}", asker),
                            (f"{{}} {lid(other)}", other)):
            info = fields(asker.out("smpquery " + route.format("nodeinfo")))
            assert int(info["PortGuid"], 16) == node.guid(1)
        port = fields(asker.out(f"smpquery portinfo {lid(other)} 1"))
        assert (port["Lid"], port["LinkState"]) == (str(lid(other)), "Active")
        assert "0: 0xffff 0x0000" in asker.out(f"smpquery pkeys {lid(other)}")


def test_node_description(lab):
    path = "/sys/class/infiniband/mthca0/node_desc"
    old = lab[2].out(f"cat {path}")
    assert old == f"{NAMES[lab[2].kind().id][1]} Mellanox Technologies"
    lab[2].run(f"printf 'the second host' >{path}")
    answer = lab[1].out(f"smpquery nodedesc {lid(lab[2])}")
    lab[2].run(f"printf '{old}' >{path}")
    assert answer.endswith(".the second host")


@both_peers
@pytest.mark.long
def test_saquery(lab):
    for asker, other in directions(lab):
        nodes = asker.out("saquery NodeRecord")
        assert all(f"{node.guid(1):#018x}" in nodes for node in lab)
        path = fields(asker.out(
            f"saquery --src-to-dst {lid(asker)}:{lid(other)}"))
        assert (path["slid"], path["dlid"]) == (str(lid(asker)),
                                                str(lid(other)))


@both_peers
@pytest.mark.long
def test_ibnetdiscover_and_iblinkinfo(lab):
    for asker, other in directions(lab):
        topology = asker.out("ibnetdiscover")
        link = rf'\[1\]\({asker.guid(1):x}\)\s+"H-{other.guid():016x}"\[1\]'
        assert re.search(f"{link}.* 4xSDR", topology), topology
        links = asker.out("iblinkinfo")
        assert len(re.findall(r"4X +2.5 Gbps +Active/ +LinkUp", links)) == 2


@both_peers
@pytest.mark.long
def test_ibping(lab):
    for server, client in directions(lab):
        serving = server.start("ibping --Server")
        client.wait_until(f"ibping -c 1 -t 200 {lid(server)} | grep -q Pong")
        output = client.out(f"ibping -f -c 20 {lid(server)}")
        assert "20 packets transmitted, 20 received" in output
        serving.kill()


@both_peers
def test_perfquery(lab):
    for asker, other in directions(lab):
        query = f"{lid(other)} 1"
        ping(asker, other.address, "-s 1000", count=30)
        before = fields(asker.out(f"perfquery {query}"))
        assert int(before["PortRcvPkts"]) >= 30
        assert int(before["PortXmitData"]) >= 30 * 1000 // 4
        assert int(port_file(other, "counters/port_rcv_packets")) >= \
            int(before["PortRcvPkts"])
        asker.run(f"perfquery --Reset_only {query}")
        after = fields(asker.out(f"perfquery {query}"))
        assert int(after["PortRcvPkts"]) < int(before["PortRcvPkts"])


def test_only_the_cards_vendor_classes_go_to_firmware(lab, own_sm):
    """The model's firmware refuses the attribute, as the MAD layer would."""
    target, count = lid(lab[2]), 20
    lab.stop_sm()

    def reaches_firmware(mad_class):
        before = lab[2].stats()["cmd_MAD_IFC"]
        statuses = lab[1].out(f"get-mad {target} {mad_class} {count}")
        assert statuses.split() == ["0xc"] * count
        return lab[2].stats()["cmd_MAD_IFC"] - before >= count

    assert list(filter(reaches_firmware, (0x09, 0x0a, 0x0b))) == [0x09, 0x0a]


@pytest.mark.two_ports("to reset while the first carries the subnet")
def test_ibportstate(lab):
    command = "ibportstate --Ca mthca0 --Port 2 --Direct 0 2"
    assert fields(lab[2].out(f"{command} query"))["LinkState"] == "Active"
    before = int(port_file(lab[1], "counters/link_downed", 2))
    lab[2].run(f"{command} reset")
    assert int(port_file(lab[1], "counters/link_downed", 2)) > before
    lab.wait_active()


SAME_ANSWERS = (
    "ibstat", "ibstatus", "ibv_devinfo -v", "ibv_devices",
    "smpquery nodeinfo 1", "smpquery nodedesc 2", "smpquery portinfo 1 1",
    "smpquery portinfo 2 2", "smpquery pkeys 2", "saquery NodeRecord",
    "ibnetdiscover | grep -v generated", "iblinkinfo", "ibportstate 2 2 query",
    "perfquery 2 2 | grep -v -E '(Data|Pkts):'",
    "cd /sys/class/infiniband/mthca0 && "
    "grep . board_id fw_ver hca_type hw_rev node_* sys_image_guid")


def documented_differences():
    """The attributes in the manual's table, each in its first column."""
    page = (base.CHECKOUT / "Documentation/differences.rst").read_text()
    return set(re.findall(r"^ +\* - ``(\w+)``$", page, re.MULTILINE))


@pytest.mark.lab(nodes=1)
@pytest.mark.spoils
@pytest.mark.two_ports("for the tools to ask about")
def test_both_drivers_give_the_same_answers(lab, node):
    allowed = documented_differences()

    def answers():
        return {command: [line for line in node.out(command).splitlines()
                          if line.strip().split(":")[0] not in allowed]
                for command in SAME_ANSWERS}

    ours = answers()
    node.unload()
    node.load("mthca")
    lab.bring_up()
    for command, theirs in answers().items():
        assert ours[command] == theirs, command
