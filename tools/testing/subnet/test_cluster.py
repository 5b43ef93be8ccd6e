# SPDX-License-Identifier: GPL-2.0
"""What two hosts cannot show. test_switch.py has IPoIB among all of them."""

import re

import pytest
from cluster import four_hosts, ring
from faults import Card
from helpers import lid, ping, port_file, transfer, wait_port
from programs import converse
from srp import BACKING_FILE, SrpDisk
from tavorlab import wait_for

pytestmark = four_hosts

GROUP = "239.1.2.3"
PINGS = 100


def test_multicast_reaches_only_members(lab, node):
    def check(*members):
        def answering(options):
            output = node.run(f"ping -n -L -I ib0 {options} {GROUP}",
                              check=False).stdout
            return set(re.findall(r"bytes from ([\d.]+):", output))

        expected = {member.address for member in members}
        wait_for(lambda: answering("-c 3 -i 0.1 -W 1") == expected,
                 f"answers from {expected}")
        before = {each: each.stats()["packets_received"] for each in lab}
        assert answering(f"-c {PINGS} -i 0.01 -W 1") == expected
        # The switch, and not the card, must keep the packets from the others.
        assert {each for each in lab.nodes[1:] if each.stats()[
            "packets_received"] >= before[each] + PINGS} == set(members)

    def membership(verb, *nodes):
        for each in nodes:
            each.run(f"ip address {verb} {GROUP}/32 dev ib0 autojoin")

    lab.run("echo 0 >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts")
    membership("add", lab[2], lab[3])
    check(lab[2], lab[3])
    membership("delete", lab[2])
    membership("add", lab[4])
    check(lab[3], lab[4])
    membership("delete", lab[3], lab[4])


@pytest.mark.long
def test_three_initiators_on_one_srp_target(lab):
    """Each writes its own part at once, and then reads all the parts."""
    target = lab[2]
    first, *others = disks = [SrpDisk(lab[number], target, use_srq=True)
                              for number in (1, 3, 4)]
    first.serve()
    for disk in others:
        target.run(f"mkdir -p {disk.acl}/lun_0 && "
                   f"ln -s {disk.group}/lun/lun_0 {disk.acl}/lun_0/disk")
    for disk in disks:
        disk.log_in()
        disk.initiator.run("head -c 2M /dev/urandom >/tmp/part")

    for job in [disk.initiator.start(
            f"dd if=/tmp/part of={disk.device} bs=256K seek={8 * place} "
            "oflag=direct") for place, disk in enumerate(disks)]:
        job.wait()
    written = [disk.initiator.out("cksum </tmp/part") for disk in disks]
    read_parts = ("for part in 0 1 2; do dd if={} bs=2M skip=$part count=1 "
                  "status=none {} | cksum; done")
    for job in [target.start(read_parts.format(BACKING_FILE, "")), *(
            disk.initiator.start(read_parts.format(disk.device, "iflag=direct"))
            for disk in disks)]:
        assert job.wait().stdout.splitlines() == written

    for disk in disks:
        disk.log_out()
    for disk in others:
        target.run(f"rm {disk.acl}/lun_0/disk && "
                   f"rmdir {disk.acl}/lun_0 {disk.acl}")
    first.stop_serving()


@pytest.mark.long
def test_standby_sm_takes_over(lab, own_sm):
    master, standby, witness = lab[1], lab[2], lab[4]
    lab.start_sm(options="--priority 9")
    witness.wait_until("sminfo | grep 'priority 9 .*MASTER'")
    standby.run("cat >/tmp/standby.conf", stdin=b"sminfo_polling_timeout 1000\n"
                b"polling_retry_number 3\n")
    standby.run(f"lab-sm start {standby.guid(1):#x} --priority 1 "
                "--config /tmp/standby.conf")
    witness.wait_until(f"sminfo {lid(standby)} | grep STANDBY")
    lids = [lid(node) for node in lab]
    assert int(port_file(witness, "sm_lid"), 16) == lid(master)

    master.run("lab-sm stop")
    for node in lab:
        node.wait_until(f"sminfo | grep 'sm lid {lid(standby)} .*MASTER'")
    assert [lid(node) for node in lab] == lids
    # A link that comes back needs an SM, and IPoIB on it needs the SA.
    witness.cable(1, "pull")
    wait_port(witness, "DOWN")
    witness.cable(1, "plug")
    wait_port(witness, "ACTIVE")
    for source, target in ring(lab):
        ping(source, target.address)


def test_path_migrates_when_one_host_loses_a_cable(lab):
    """Node 1's links stay up, so it learns of the loss only by timeouts."""
    before = [node.stats()["path_migrations"] for node in lab]
    converse(*((node, "verbs-traffic pulled_cable") for node in lab.nodes[:2]),
             pull=lambda: lab[2].cable(1, "pull"))
    assert [node.stats()["path_migrations"] - count
            for node, count in zip(lab, before)] == [2, 2, 0, 0]
    lab[2].cable(1, "plug")
    lab.wait_active()
    ping(lab[2], lab[1].address)


@pytest.mark.long
def test_bond_keeps_a_connection_across_two_ports(lab):
    host, peer = lab[2], lab[4]
    host.run(f"""set -e
        modprobe bonding max_bonds=0
        ip link add bond0 type bond mode active-backup miimon 100 num_grat_arp 9
        ip address flush ib0
        for port in ib0 ib1; do
            ip link set $port down
            ip link set $port master bond0
        done
        ip address add {host.address}/24 dev bond0
        ip link set bond0 up""")
    host.wait_until("grep 1 /sys/class/net/ib0/carrier && "
                    "grep 1 /sys/class/net/ib1/carrier")
    host.run("ip link set bond0 type bond active_slave ib0")
    ping(host, peer.address)
    host.start("socat TCP-LISTEN:7,reuseaddr PIPE")
    echo = peer.start(f"socat - TCP:{host.address}:7,retry=60", stdin=None)
    echo.write(b"at first\n")
    echo.expect("at first")

    for pulled, active in (1, "ib1"), (2, "ib0"):
        host.cable(pulled, "pull")
        host.wait_until(f"grep {active} /sys/class/net/bond0/bonding/"
                        "active_slave")
        echo.write(f"over {active}\n".encode())
        echo.expect(f"over {active}")
        transfer(peer, host, 1)
        host.cable(pulled, "plug")
        host.wait_until(f"grep 1 /sys/class/net/ib{pulled - 1}/carrier")

    host.run("ip link delete bond0 && ip link set ib1 down")
    host.configure_ipoib()
    lab.run("ip neighbour flush all")
    ping(peer, host.address)


@pytest.mark.tavor_only("does not survive a card that fails")
def test_others_do_not_feel_a_recovery(lab):
    victim, others = lab[2], [lab[1], lab[3], lab[4]]
    ping(lab[3], victim.address)
    ping(lab[1], lab[4].address)
    watchers = [node.start("ibv_asyncwatch") for node in others]
    for watcher in watchers:
        watcher.expect("async event FD")
    lab[3].start("rping -s -V")
    lab[3].wait_until("rdma resource show cm_id | grep LISTEN")
    reliable = lab[4].start(f"stdbuf -oL rping -c -V -v -a {lab[3].address}")
    reliable.expect("rdma-ping-1:")
    datagrams = lab[1].start(f"ping -n -i 0.1 {lab[4].address}")
    lab[3].start(f"ping -n -q -i 0.1 {victim.address}")
    errors = [node.stats()["error_completions"] for node in others]

    resets = victim.stats()["resets"]
    Card(victim).fault("catastrophic")
    wait_for(lambda: victim.stats()["resets"] > resets, "the reset")
    victim.wait_until("dmesg | grep 'mthca0 recovered'")
    wait_port(victim, "ACTIVE")
    victim.configure_ipoib()
    ping(victim, lab[3].address)

    reliable.expect(f"rdma-ping-{reliable.stdout.count('ping data') + 9}:")
    datagrams.expect(f"icmp_seq={datagrams.stdout.count('icmp_seq') + 3} ")
    answered = list(map(int, re.findall(r"icmp_seq=(\d+) ", datagrams.stdout)))
    assert answered == list(range(1, len(answered) + 1))
    assert [node.stats()["error_completions"] for node in others] == errors
    assert not any("event_type" in watcher.stdout for watcher in watchers)
