# SPDX-License-Identifier: GPL-2.0
"""Stock IPoIB, in datagram mode. OpenSM is always on node 1."""

import pytest
from helpers import directions, labs, ping, port_path, transfer

pytestmark = pytest.mark.main

every_pair = labs(tavor=dict(), sm_on_tavor=dict(driver="tavor,mthca"),
                  sm_on_mthca=dict(driver="mthca,tavor"),
                  long=["sm_on_tavor", "sm_on_mthca"])

PARTITIONS = b"""
Default=0x7fff, ipoib: ALL=full;
Second=0x0002, ipoib: ALL=full;
"""


class Link:
    """An IPoIB interface on both nodes, with addresses of both families."""

    def __init__(self, lab, name, prefix):
        self.lab, self.name, self.prefix = lab, name, prefix
        for node in lab:
            node.run(f"ip link set {name} up && "
                     f"ip address replace {self.ipv4(node)}/24 dev {name} && "
                     f"ip address replace {self.ipv6(node)}/64 dev {name} "
                     "nodad && "
                     "sysctl net.ipv4.icmp_echo_ignore_broadcasts=0")
        for node in lab:
            node.wait_until(f"grep -q 1 /sys/class/net/{name}/carrier")

    def ipv4(self, node):
        return f"{self.prefix}.{node.number}"

    def ipv6(self, node):
        return f"2001:db8:{self.prefix.split('.')[0]}::{node.number}"

    def ping(self, options=""):
        for source, target in directions(self.lab):
            ping(source, self.ipv4(target), options)
            ping(source, self.ipv6(target), options)

    def ping_fragments(self):
        def reassembled():
            return [int(result.stdout.split()[1]) for result in
                    self.lab.run("grep Ip6ReasmOKs /proc/net/snmp6")]

        before = reassembled()
        self.ping("-s 30000")
        assert all(new > old for old, new in zip(before, reassembled()))

    def ping_groups(self):
        """Only the other node joins, so only it can answer."""
        for source, target in directions(self.lab):
            ipv4, ipv6 = f"239.1.1.{target.number}", f"ff05::7:{target.number}"
            member = target.start(
                f"socat -u UDP4-RECV:7,ip-add-membership={ipv4}:{self.name} - &"
                f"socat -u UDP6-RECV:8,ipv6-join-group=[{ipv6}]:{self.name} -")
            for group in (ipv4, ipv6):
                ping(source, group, f"-I {self.name}")
            member.kill()


@pytest.fixture
def ib0(lab):
    return Link(lab, "ib0", "192.0.2")


@every_pair
def test_ping(ib0):
    ib0.ping()


@every_pair
def test_ping_in_fragments(ib0):
    ib0.ping_fragments()


@every_pair
def test_ping_multicast(ib0):
    ib0.ping_groups()


@every_pair
def test_tcp_stream(lab, long):
    for source, target in directions(lab):
        transfer(source, target, 100 if long else 4)


@every_pair
@pytest.mark.long
def test_child_in_a_second_partition(lab, own_sm, long):
    lab[1].run("cat >/tmp/partitions", stdin=PARTITIONS)
    lab.start_sm(options="--Pconfig /tmp/partitions")
    for node in lab:
        node.wait_until(f"grep -q 0x8002 {port_path('pkeys/*')}")
    lab.run("echo 0x8002 >/sys/class/net/ib0/create_child")
    child = Link(lab, "ib0.8002", "203.0.113")
    child.ping()
    child.ping_fragments()
    child.ping_groups()
    mebibytes = 100 if long else 1
    transfer(lab[1], lab[2], mebibytes, child.ipv4(lab[2]))
    received = lab[2].out("cat /sys/class/net/ib0.8002/statistics/rx_bytes")
    assert int(received) > mebibytes << 20
    lab.run("echo 0x8002 >/sys/class/net/ib0/delete_child")


@pytest.mark.lab(parameters="num_mcg=64")
@pytest.mark.spoils
@pytest.mark.long
def test_groups_that_share_hash_buckets(lab, ib0):
    """36 groups cannot each have one of 32 buckets to themselves."""
    groups = [f"239.2.0.{number}" for number in range(1, 37)]

    def change(action, chosen):
        lab[2].run("ip -batch -", stdin="".join(
            f"address {action} {group}/32 dev ib0 autojoin\n"
            for group in chosen).encode())

    def check(chosen):
        for group in chosen:
            lab[1].wait_until(f"ping -n -c 1 -W 0.3 -I ib0 {group}", 60)

    lab[2].run("sysctl net.ipv4.igmp_max_memberships=100")
    change("add", groups)
    check(groups)
    change("del", groups[::2])
    check(groups[1::2])
    change("add", groups[::2])
    check(groups)
