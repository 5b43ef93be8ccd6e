# SPDX-License-Identifier: GPL-2.0
"""Node 2 is big-endian ppc64 with 64 KiB pages, or 32-bit x86.

Node 1 is an ordinary one, so a mistake in byte order or width is on one side
only, and shows.
"""

import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from fast_regions import PAGE, Pair, Region, offers_fast_reg
from faults import FAST_REG
from helpers import MIB, client_server, directions, labs, ping, transfer
from kernel_consumer import (INLINE, SIGNALLED, Consumer, End, Op, Type,
                             check_traffic, connect, each, noise)
from programs import converse, every_case

pytestmark = [pytest.mark.long, pytest.mark.lab(cpus=2),
              pytest.mark.tavor_only("is not in these kernels")]

#: What uname says, the page size in KiB, and the byte order
HOSTS = {"ppc64": ("ppc64", 64, ">"), "i386": ("i686", 4, "<")}
CARDS = "5a44", "6282"
PAIRS = [(host, card) for host in HOSTS for card in CARDS]


def hosts(pairs=PAIRS, **fields):
    return labs(**{f"{host}-{card}": dict(architecture=host, card=f"id={card}",
                                          **fields) for host, card in pairs})


def byte_order(node):
    return HOSTS[node.config.architecture][2] if node.number == 2 else "<"


@pytest.fixture
def consumers(lab):
    with Consumer(lab[1]) as ordinary, Consumer(lab[2]) as other:
        yield ordinary, other


def both_ways(consumers, transport, **options):
    """A connection as (requester, responder), and then the other way round."""
    ends = connect(*(End(consumer, 1, transport, **options)
                     for consumer in consumers))
    return ends, ends[::-1]


def check_ipoib(lab):
    for options in "", "-s 30000":
        ping(lab[1], lab[2].address, options)
    for source, target in directions(lab):
        transfer(source, target, 2)


@hosts()
def test_is_that_host_with_the_driver_built_in(lab):
    node = lab[2]
    machine, page_kib, _ = HOSTS[lab.config.architecture]
    assert node.out("uname -m") == machine
    assert node.out("LD_SHOW_AUXV=1 uname | grep AT_PAGESZ").split() == [
        "AT_PAGESZ:", str(page_kib << 10)]
    assert node.out("grep -c ^processor /proc/cpuinfo") == "2"
    assert "ib_tavor" not in node.out("cat /proc/modules")
    assert "/ib_tavor" in node.out(
        "ls -l /sys/class/infiniband/mthca0/device/driver")
    assert node.out("cat /sys/class/infiniband/mthca0/node_guid") \
        .replace(":", "") == f"{node.guid():016x}"


@hosts()
def test_ipoib(lab):
    check_ipoib(lab)


@hosts()
@each()
def test_kernel_send(consumers, transport):
    for sender, receiver in both_ways(consumers, transport, inline=40):
        data = noise(2000, sender.consumer.node.number)
        sender.store(data, 1)
        receiver.receive(1, [(3, receiver.header + 5), (100, 3000)])
        receiver.receive(2, [(PAGE, 100)])
        sender.post(
            sender.work(3, Op.SEND_IMM, [(1, 700), (701, 1300)],
                        immediate=0xc0ffee01),
            sender.work(4, Op.SEND, [(1, 37)], flags=SIGNALLED | INLINE))
        sender.sent(3, 4)
        gathered, inline = receiver.received(1, 2)
        assert (gathered.length, gathered.immediate, inline.length) == (
            receiver.header + 2000, 0xc0ffee01, receiver.header + 37)
        assert receiver.load(5, 3 + receiver.header) \
            + receiver.load(1995, 100) == data
        assert receiver.load(37, PAGE + receiver.header) == data[:37]


@hosts()
def test_kernel_rdma_and_atomics(consumers):
    start, added = 0x1122334455667788, 0x1ffffffff
    for requester, target in both_ways(consumers, Type.RC):
        here, there = (byte_order(end.consumer.node) + "Q"
                       for end in (requester, target))
        data = noise(9000, requester.consumer.node.number)
        requester.store(data, 16)
        target.store(struct.pack(there, start))
        requester.post(
            requester.work(0, Op.WRITE, [(16, 9000)], remote=9),
            requester.work(1, Op.READ, [(10001, 9000)], remote=9),
            requester.work(2, Op.FETCH_ADD, [(0, 8)], compare_add=added),
            requester.work(3, Op.COMPARE_SWAP, [(8, 8)],
                           compare_add=start + added, swap=start))
        requester.sent(0, 1, 2, 3)
        assert target.load(9000, 9) == requester.load(9000, 10001) == data
        assert requester.load(16) == \
            struct.pack(here, start) + struct.pack(here, start + added)
        assert target.load(8) == struct.pack(there, start)


@hosts()
@every_case("verbs-traffic", but=("lossy_cable", "pulled_cable"))
def test_user_traffic(lab, case):
    converse((lab[1], case), (lab[2], case))


@hosts()
@every_case("verbs-errors")
def test_user_errors(lab, case):
    converse((lab[1], case), (lab[2], case))


@hosts([(host, "5a44") for host in HOSTS])
def test_translations_go_by_command_only_on_32_bits(lab):
    assert bool(lab[2].stats().get("cmd_WRITE_MTT")) == (
        lab.config.architecture == "i386")


@hosts()
def test_recovery(lab):
    lab[2].fault("catastrophic")
    lab[2].wait_until("dmesg | grep -q 'mthca0 recovered'")
    lab.bring_up()
    check_ipoib(lab)
    with Consumer(lab[1]) as ordinary, Consumer(lab[2]) as other:
        for ends in both_ways((ordinary, other), Type.RC):
            check_traffic(*ends)


@hosts()
def test_two_cpus_ring_doorbells(lab):
    """On 32 bits a doorbell is two stores. The model reports a torn one."""
    def stream(number):
        source, target = directions(lab)[number % 2]
        command = f"tcp-stream send {target.address} {6000 + number} {4 * MIB}"
        received, sent = client_server(
            target, f"tcp-stream receive {6000 + number}", source, command,
            6000 + number, timeout=600)
        assert received.stdout == sent.stdout

    with ThreadPoolExecutor() as pool:
        list(pool.map(stream, range(4)))


class DistantPair(Pair):
    """The owner of the regions is on node 2, and its peer on node 1."""

    def __init__(self, consumers):
        self.consumer = consumers[0]
        (self.peer, self.owner), _ = both_ways(consumers, Type.RC)


@hosts([pair for pair in PAIRS if pair != ("i386", "5a44")], append=FAST_REG)
def test_fast_registration(consumers):
    assert offers_fast_reg(consumers[1])
    pair = DistantPair(consumers)
    region, keys = Region(pair.owner), []
    scattered = (3 * PAGE + 77, PAGE - 77), (PAGE, PAGE), (6 * PAGE, 1001)
    for pieces, page_size in ((scattered, PAGE),
                              ([(5 * PAGE, 3 * PAGE), (0, 100)], 4 * PAGE)):
        region.register(*pieces, page_size=page_size)
        pair.check_reaches(region, *pieces)
        for offset in -1, 0, region.length - 1, region.length:
            assert pair.allows(region.key, region.iova + offset, 1, Op.READ) \
                == (0 <= offset < region.length)
        assert not any(pair.allows(key, region.iova) for key in keys)
        keys.append(region.key)
    region.invalidate()
    assert not pair.allows(region.key, region.iova)


@hosts([("i386", "5a44")], append=FAST_REG)
def test_no_fast_registration_without_a_view_of_the_tables(lab, consumers):
    assert list(map(offers_fast_reg, consumers)) == [True, False]
    line, = lab[2].out("dmesg | grep 'fast registration'").splitlines()
    assert line.endswith("the host cannot reach the card's tables")
    for ends in both_ways(consumers, Type.RC):
        check_traffic(*ends)
