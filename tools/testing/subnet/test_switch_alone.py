# SPDX-License-Identifier: GPL-2.0
"""The switch with no guest, under ASan: the test is at each cable's far end."""

import contextlib
import random
import socket
import struct
import threading

import pytest
from bare_card import box, packet, word, words
from seed import SEED
from tavorlab import build, wait_for
from tavorlab.switch import Switch

PERMISSIVE = 0xffff
GET, SET, TRAP, REPRESS = 1, 2, 5, 7
NODE_INFO, SWITCH_INFO, PORT_INFO, UNICAST, MULTICAST = 17, 18, 21, 25, 27
OWN_LID = 9
#: More than the sockets and the switch can hold between them.
FLOOD = 4000


def frame(kind, argument=0, data=b""):
    return struct.pack(">BBH", kind, argument, len(data)) + data


def management(mad, dlid=PERMISSIVE):
    return frame(0, 0, packet(0x64, bytes(8) + mad, qpn=0, dlid=dlid,
                              slid=PERMISSIVE))


def directed(method, attribute, modifier=0, data=b"", path=b"\1"):
    """As it leaves a card, with the hop pointer at 1."""
    return box({0: 0x01810100 | method, 4: 1 << 8 | len(path), 20: modifier,
                16: attribute << 16, 32: 0xffffffff, 64: data, 129: path}, 256)


def datagram(dlid, number=0):
    return frame(0, 0, packet(0x64, bytes(8) + words(number) * 512, dlid=dlid))


class End:
    """A host's end of a cable."""

    def __init__(self, connection):
        connection.settimeout(60)
        self.send, self._stream = connection.sendall, connection.makefile("rb")
        self.send(frame(1, 3))

    def receive(self):
        """The next packet's bytes after its DETH."""
        while True:
            kind, _, size = struct.unpack(">BBH", self._stream.read(4))
            wire = self._stream.read(size)
            if kind == 0:
                return wire[28:-6]

    def ask(self, *request, **options):
        self.send(management(directed(*request, **options)))
        answer = self.receive()
        assert word(answer, 4) >> 16 == 0x8000
        return answer[64:128]


@pytest.fixture
def build_switch(tmp_path):
    """Takes sockets by port, or None for a cable whose End it returns."""
    switches = []
    with contextlib.ExitStack() as stack:
        def start(cables):
            ends = []
            for port in [port for port, end in cables.items() if not end]:
                ours, cables[port] = socket.socketpair()
                ends.append(End(stack.enter_context(ours)))
            switches.append(Switch(build.qemu(sanitize=True), tmp_path, cables))
            stack.callback(switches[-1].power_off)
            return ends

        yield start
        assert [line for each in switches for line in each.problems()] == []


@pytest.fixture
def hosts(build_switch):
    """Three on Active ports 1, 2 and 20, with LIDs 1, 2 and 3."""
    ends = build_switch(dict.fromkeys((1, 2, 20)))
    for end, port in zip(ends, (1, 2, 20)):
        for state in 3, 4:
            end.ask(SET, PORT_INFO, port, box({32: state << 24}, 64))
    ends[0].ask(SET, SWITCH_INFO, 0, box({4: 63}, 64))
    ends[0].ask(SET, UNICAST, 0, bytes([255, 1, 2, 20, *[255] * 5, 0]))
    return ends


def test_directed_route_through_two_switches(build_switch):
    left, right = socket.socketpair()
    (host,), _ = build_switch({1: None, 5: left}), build_switch({7: right})
    wait_for(lambda: word(host.ask(GET, PORT_INFO, 5), 32) >> 24 & 15 == 2,
             "the link")
    assert host.ask(GET, NODE_INFO)[36] == 1
    assert host.ask(GET, NODE_INFO, path=b"\1\5")[36] == 7


def test_multicast_goes_to_the_members_but_the_sender(hosts):
    for mask, ports in (0, 1 << 1), (1, 1 << 20 - 16):
        hosts[0].ask(SET, MULTICAST, mask << 28 | 1, words(ports))
    hosts[0].send(datagram(0xc021, 7) + b"".join(map(datagram, (2, 3))))
    assert [word(hosts[2].receive(), 0) for _ in range(2)] == [7, 0]
    assert word(hosts[1].receive(), 0) == 0
    assert hosts[0].ask(GET, NODE_INFO)[36] == 1


def test_link_trap_is_repeated_until_repressed(hosts):
    manager = hosts[0]
    manager.ask(SET, PORT_INFO, 0, box({16: OWN_LID << 16 | 1}, 64))
    hosts[1].send(frame(2, 1))
    trap = manager.receive()
    assert (trap[3], word(trap, 68)) == (TRAP, 128 << 16 | OWN_LID)
    assert manager.receive() == trap
    manager.send(management(trap[:3] + bytes([REPRESS]) + trap[4:], OWN_LID))
    threading.Timer(1.5, hosts[2].send, [datagram(1, 7)]).start()
    assert word(manager.receive(), 0) == 7


def test_each_dropped_packet_is_counted(hosts):
    def errors(port):
        """Malformed, without a route, discarded, and badly directed"""
        query = box({0: 0x01040100 | GET, 16: 0x12 << 16, 64: port << 16}, 256)
        hosts[0].send(frame(0, 0, packet(0x64, words(0x80010000, 1) + query,
                                         qpn=1, dlid=OWN_LID, slid=1)))
        return struct.unpack_from(">H2xHH6xH", hosts[0].receive(), 64 + 8)

    hosts[0].ask(SET, PORT_INFO, 0, box({16: OWN_LID << 16}, 64))
    hosts[0].ask(SET, UNICAST, 0, bytes([255, 1, 5, *[255] * 6, 0]))
    hosts[0].send(frame(0, 0, bytes(3)) + 2 * datagram(4) + 3 * datagram(2) +
                  4 * management(directed(GET, NODE_INFO, path=b"\1\x63")))
    assert errors(1) == (1, 2, 0, 4)
    assert errors(5) == (0, 0, 3, 0)


def flood(sender, dlid, ending=b""):
    thread = threading.Thread(target=sender.send, daemon=True, args=[b"".join(
        datagram(dlid, number) for number in range(FLOOD)) + ending])
    thread.start()
    return thread


def test_slow_host_holds_its_sender_back_and_loses_nothing(hosts):
    sending = flood(hosts[0], 2)
    sending.join(0.5)
    assert sending.is_alive()
    assert [word(hosts[1].receive(), 0) for _ in range(FLOOD)] == \
        list(range(FLOOD))


@pytest.mark.long
def test_dead_host_does_not_hold_its_sender_for_ever(hosts):
    flood(hosts[0], 2, ending=datagram(3, 7))
    assert word(hosts[2].receive(), 0) == 7


def test_random_frames_do_no_harm(build_switch, long):
    dice = random.Random(SEED)
    ends = build_switch(dict.fromkeys((1, 24)))
    repair = frame(1, 3) + frame(2, 0) + b"".join(
        management(directed(SET, PORT_INFO, port, box({32: state << 24}, 64)))
        for port in (1, 24) for state in (3, 4))

    def small():
        return dice.choice([0, 1, 1, 2, 3, 4, 24, 25, 63, 64, 255])

    def random_frame():
        mad = bytearray(directed(
            dice.choice([GET, SET]), dice.randrange(16, 28),
            dice.choice([small(), dice.getrandbits(10), dice.getrandbits(32)]),
            bytes(small() for _ in range(64))))
        for _ in range(dice.randrange(4)):
            mad[dice.choice([1, 3, 4, 6, 7, 17, 33, 65, 129, 130])] = small()
        if mad[23] == 1:
            # Nothing could enable the sender's own port again.
            mad[64 + 33] = 0
        lid = dice.choice([PERMISSIVE, small(), dice.getrandbits(16)])
        query = box({0: 0x01040100 | mad[3], 16: 0x12 << 16, 64: mad[64:]}, 256)
        return dice.choice([
            *[management(mad, lid)] * 9, datagram(lid),
            frame(0, 0, packet(0x64, words(0x80010000, 1) + query, qpn=1,
                               dlid=lid, slid=small())),
            frame(dice.randrange(4), small(), dice.randbytes(small())),
            repair + frame(0, 0, dice.randbytes(3000))])

    answers = []

    def read_all(end):
        with contextlib.suppress(OSError, struct.error):
            while True:
                answers.append(end.receive()[:16])

    for end in ends:
        threading.Thread(target=read_all, args=[end], daemon=True).start()
    count = 300_000 if long else 10_000
    for _ in range(count):
        ends[0].send(random_frame())
    last = directed(GET, NODE_INFO)
    ends[0].send(repair + management(last[:8] + b"the last" + last[16:]))
    wait_for(lambda: any(b"the last" in mad for mad in answers), "the switch")
    assert len(answers) > count / 10
