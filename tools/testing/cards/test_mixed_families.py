# SPDX-License-Identifier: GPL-2.0
"""A mem-free card under ib_tavor, with each family under each driver."""

import pytest
from helpers import directions, labs, ping_both_ways, pingpong, transfer
from srp import BACKING_FILE, SrpDisk

# Node 1 offloads its checksums, and node 2's kernel checks and makes its own.
PEERS = {f"{card}_{driver}": dict(
    driver=f"tavor,{driver}", card=f"1:id=6282 1:ipoib-checksum=on 2:id={card}")
    for card in ("5a44", "6274") for driver in ("mthca", "tavor")}
every_peer = labs(**PEERS, long=list(PEERS)[1:])

pytestmark = pytest.mark.usefixtures("tavor_only")


def checksum_errors(node):
    return int(node.out("nstat -asz TcpInCsumErrors").split()[-2])


@every_peer
def test_ipoib_with_checksum_offload(lab, node):
    before = node.stats()
    ping_both_ways(lab)
    for source, target in directions(lab):
        transfer(source, target, 2)
    for name in "checksums_inserted", "checksums_verified":
        assert node.stats()[name] > before[name] + 1000
    assert [checksum_errors(each) for each in lab] == [0, 0]


@labs(offload=PEERS["5a44_mthca"])
def test_damaged_packet_is_not_passed_as_checked(lab, node):
    errors = checksum_errors(node)
    ping_both_ways(lab)
    node.fault("bit-flip")
    lab[2].run(f"timeout 2 socat - TCP:{node.address}:9", check=False)
    node.fault("none")
    assert checksum_errors(node) > errors


@every_peer
def test_rc(lab):
    for server, client in directions(lab):
        pingpong(server, client, "rc")


@every_peer
def test_srp(lab, long):
    for initiator, target in directions(lab)[:2 if long else 1]:
        with SrpDisk(initiator, target) as disk:
            written = initiator.out(
                "head -c 2M /dev/urandom >/tmp/data && cksum </tmp/data && "
                f"dd if=/tmp/data of={disk.device} bs=256K oflag=direct")
            assert written == target.out(f"head -c 2M {BACKING_FILE} | cksum")
            assert written == initiator.out(
                f"dd if={disk.device} bs=256K count=8 iflag=direct | cksum")
