# SPDX-License-Identifier: GPL-2.0
"""The model without a guest: QEMU's qtest protocol in place of a driver.

The test owns the clock, the host's memory and the far end of cable 1. Layouts
are written out from the hardware reference.
"""

import fcntl
import re
import socket
import struct
import subprocess
import tempfile
import termios
from collections import namedtuple

from tavorlab import build, layers, sandbox
from tavorlab.qmp import Qmp

MS = 1_000_000
BRIDGE, CARD = 4 << 11, 1 << 16
BAR0, BAR2, DDR = 0xc000_0000, 0xc080_0000, 0xd000_0000
HCR, RESET, ERROR_BUFFER = BAR0 + 0x80680, BAR0 + 0xf0010, BAR0 + 0x82a50
CAUSES = BAR0 + 0x80704
GO, BY_EVENT = 1 << 23, 1 << 22

# Host memory
INBOX, OUTBOX, EQ_RING, CQ_RING = 0x10000, 0x11000, 0x20000, 0x30000
WQES, VECTOR, DATA, RAM_END = 0x100000, 0x1ff000, 0x200000, 64 << 20
# Card memory
QP_TABLE, MPT, MGM, RDB, MTT = (
    DDR + offset for offset in (0, 0xa0000, 0xb0000, 0xc0000, 0x100000))

KERNEL_PAGE, USER_PAGE = 2, 3
SEND, RECEIVE, CQ, EQ = 0x10, 0x18, 0x20, 0x28
RC, UC, UD, MLX = 0, 1, 3, 7
# In either family, a key whose two low bytes are equal has that byte as index.
PD, KEY, CQN, QPN, QKEY = 7, 0xab1010, 0x80, 0x404, 0x1234
LID, PEER_LID, PEER_QPN = 1, 2, 0x77
LOG_RING = 8

OPCODES = dict(
    SYS_EN=0x01, SYS_DIS=0x02, QUERY_DEV_LIM=0x03, QUERY_FW=0x04,
    INIT_HCA=0x07, CLOSE_HCA=0x08, INIT_IB=0x09, SET_IB=0x0c, SW2HW_MPT=0x0d,
    HW2SW_MPT=0x0f, READ_MTT=0x10, WRITE_MTT=0x11, MAP_EQ=0x12, SW2HW_EQ=0x13,
    HW2SW_EQ=0x14, SW2HW_CQ=0x16, HW2SW_CQ=0x17, QUERY_CQ=0x18, RST2INIT=0x19,
    INIT2RTR=0x1a, RTR2RTS=0x1b, RTS2RTS=0x1c, TO_ERROR=0x1e, RTS2SQD=0x1f,
    TO_RESET=0x21, QUERY_QP=0x22, CONF_SPECIAL_QP=0x23, MAD_IFC=0x24,
    WRITE_MGM=0x26, MGID_HASH=0x27, RESIZE_CQ=0x2c, NOP=0x31, SW2HW_SRQ=0x35,
    ARM_SRQ=0x40, CLOSE_IB=0x0a, SYNC_TPT=0x2f, HW2SW_SRQ=0x36, QUERY_SRQ=0x37,
    READ_MGM=0x25, RUN_FW=0xff6, ENABLE_LAM=0xff8, UNMAP_ICM=0xff9,
    MAP_ICM=0xffa, UNMAP_ICM_AUX=0xffb, MAP_ICM_AUX=0xffc, SET_ICM_SIZE=0xffd,
    UNMAP_FA=0xffe, MAP_FA=0xfff)

Packet = namedtuple("Packet", "opcode qpn psn body")


def words(*values):
    return struct.pack(f">{len(values)}I", *values)


def word(data, offset):
    return int.from_bytes(data[offset:offset + 4], "big")


def box(fields, size=0x200):
    """Bytes from {offset: word, or bytes}."""
    data = bytearray(size)
    for offset, value in fields.items():
        value = words(value) if isinstance(value, int) else value
        data[offset:offset + len(value)] = value
    return bytes(data)


def pointer(length, address=DATA, key=KEY):
    return words(length, key, 0, address)


def hca(changes={}):
    return box({0x14: 1, 0x34: QP_TABLE | 11, 0x64: DDR + 0x80000,
                0x4c: DDR + 0x90000 | 7, 0x54: DDR + 0x94000 | 8,
                0x84: DDR + 0x98000 | 6, 0xc4: MGM, 0xd0: 6, 0xd4: 8, 0xd8: 4,
                0xf4: MPT, 0xf8: 8, 0x104: MTT} | changes)


def region(key, changes={}):
    """By default all memory, physical, with every right."""
    return box({0x00: 0x2ff00, 0x08: key, 0x0c: PD, 0x18: b"\xff" * 8}
               | changes)


def packet(opcode, body=b"", qpn=QPN, psn=0, dlid=LID, slid=PEER_LID,
           ack=True, pkey=0xffff, grh=b""):
    """From LRH to VCRC. The body is the extension headers and the payload."""
    pad = -len(body) % 4
    size = 8 + len(grh) + 12 + len(body) + pad + 4
    lrh = struct.pack(">BBHHH", 0 if qpn else 0xf0, 3 if grh else 2, dlid,
                      size // 4, slid)
    bth = struct.pack(">BBHII", opcode, 0x40 | pad << 4, pkey, qpn,
                      ack << 31 | psn & 0xffffff)
    return lrh + grh + bth + body + bytes(pad + 6)


def smp(method, attribute, data=b"", mkey=0):
    return box({0: 0x01010100 | method, 16: attribute << 16, 28: mkey,
                64: data}, 256)


def port_info(state, changes={}):
    return box({16: LID << 16 | PEER_LID, 32: state << 24, 36: 4 << 28}
               | changes, 64)


class BareCard:
    """A card whose tables lie in its own memory."""

    PROPERTIES = "ddr=16"
    #: Where the card finds two tables, and what the host has to add to that.
    MPT, MTT, TABLES_ON_BUS = MPT, MTT, 0

    def __init__(self, properties="", sanitize=False):
        (self._qtest, qtest), (qmp, monitor), (self.cable, cable) = (
            socket.socketpair() for _ in range(3))
        theirs = {"test": qtest, "qmp": monitor, "cable": cable}
        line = ("/opt/qemu/qemu -nodefaults -display none -m 64 "
                "-machine q35,accel=qtest,sata=off,smbus=off "
                "-qtest chardev:test -qtest-log none -mon qmp,mode=control "
                "-device tavor-bridge,id=slot,addr=4 -device").split()
        line.append("tavor,id=card,bus=slot,addr=0,cable1=cable,"
                    + self.PROPERTIES + (properties and "," + properties))
        for name, end in theirs.items():
            line += ["-chardev", f"socket,id={name},fd={end.fileno()}"]
        self._log = tempfile.TemporaryFile("a+", errors="replace")
        self._process = subprocess.Popen(
            sandbox.wrap(layers.root("base"), line,
                         read={"/opt/qemu": build.qemu(sanitize)},
                         options=["--setenv", "ASAN_OPTIONS",
                                  "detect_leaks=0"]),
            stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log,
            pass_fds=[end.fileno() for end in theirs.values()])
        for end in theirs.values():
            end.close()
        self._qtest.settimeout(60)
        self.cable.settimeout(60)
        self._replies = self._qtest.makefile("r")
        self._qmp = Qmp(qmp)
        self._batch = []
        self._heard = b""
        self._consumed = {}
        self._calls_taken = 0

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self._process.kill()
        self._process.wait()
        if error:
            print(self.log()[-6000:])
        for resource in (self._log, self._replies, self._qtest, self.cable,
                         self._qmp):
            resource.close()

    def refusal(self):
        """Wait for a QEMU that cannot start, and return what it said."""
        assert self._process.wait(60) == 1
        return self.log()

    def log(self):
        self._log.seek(0)
        return self._log.read()

    # Requests that need no answer travel in batches.

    def _tell(self, request):
        self._batch.append(request)
        if len(self._batch) > 100:
            self._ask("endianness")

    def _ask(self, request):
        batch, self._batch = self._batch + [request], []
        self._qtest.sendall("".join(f"{line}\n" for line in batch).encode())
        for line in batch:
            reply = self._replies.readline()
            assert reply.startswith("OK"), f"{line[:80]}: {reply or 'no reply'}"
        return reply[3:].strip()

    def write(self, address, data):
        self._tell(f"write {address:#x} {len(data)} 0x{data.hex()}")

    def clear(self, address, size):
        self._tell(f"memset {address:#x} {size} 0")

    def read(self, address, size):
        return bytes.fromhex(self._ask(f"read {address:#x} {size}")[2:])

    def register(self, address):
        return word(self.read(address, 4), 0)

    def run(self, nanoseconds=20_000):
        self._tell(f"clock_step {nanoseconds}")

    def configure(self, function, offset, value=None):
        """Write a word of configuration space, or read it."""
        self._tell(f"outl 0xcf8 {1 << 31 | function | offset:#x}")
        if value is None:
            return int(self._ask("inl 0xcfc"), 16)
        self._tell(f"outl 0xcfc {value:#x}")

    def qmp(self, command, **arguments):
        self._ask("endianness")
        return self._qmp.execute(command, arguments)

    def set(self, name, value):
        self.qmp("qom-set", path="card", property=name, value=value)

    def stats(self):
        text = self.qmp("qom-get", path="card", property="stats")
        return {name: int(value)
                for name, value in map(str.split, text.splitlines())}

    def readings(self):
        text = self.qmp("qom-get", path="card", property="readings")
        return dict(map(str.split, text.splitlines()))

    def violations(self):
        """The count of each kind that has been called."""
        return {name.removeprefix("violations_"): count
                for name, count in self.stats().items()
                if name.startswith("violations_") and count}

    def calls(self):
        """Each violation since the last call, as 'kind: text'."""
        self.run()
        self._ask("endianness")
        lines = re.findall("^tavor: violation: (.*)", self.log(), re.MULTILINE)
        taken, self._calls_taken = self._calls_taken, len(lines)
        return lines[taken:]

    def expect(self, kind, says):
        """Take the one violation that has been called."""
        calls = self.calls()
        assert len(calls) == 1 and calls[0].startswith(f"{kind}: ") and \
            says in calls[0], f"expected '{kind}: ...{says}...', got {calls}"

    # Commands

    def post(self, name, given=0, modifier=0, op_modifier=0, flags=0, token=0):
        """'given' is a mailbox's bytes, or an immediate value."""
        if isinstance(given, bytes):
            self.write(INBOX, given)
            given = INBOX
        self.write(HCR, words(given >> 32, given & 0xffffffff, modifier, 0,
                              OUTBOX, token << 16))
        self.write(HCR + 0x18, words(
            GO | flags | op_modifier << 12 | OPCODES.get(name, name)))

    def command(self, *arguments, **options):
        """Run a polled command, and return its status."""
        self.post(*arguments, **options)
        self.run()
        status = self.register(HCR + 0x18)
        assert not status & GO
        return status >> 24

    def must(self, name, *arguments, **options):
        assert self.command(name, *arguments, **options) == 0, name

    def mad(self, request, check_key=False):
        self.must("MAD_IFC", request, 1, 0 if check_key else 3)
        return self.read(OUTBOX, 256)

    # Bringing the card up

    def map_bars(self):
        for offset, value in ((0x18, 0x010100), (0x20, 0xdff0c000), (4, 6)):
            self.configure(BRIDGE, offset, value)
        for offset, value in ((0x10, BAR0), (0x18, BAR2), (0x20, DDR), (4, 6)):
            self.configure(CARD, offset, value)

    def open_hca(self, layout={}):
        self.must("SYS_EN")
        self.must("INIT_HCA", hca(layout))

    def stored_key(self, key):
        """A key in the form that its MPT entry holds."""
        return key

    def create_region(self, key, changes={}):
        self.must("SW2HW_MPT", region(self.stored_key(key), changes),
                  key & 0xff)

    def start(self, layout={}):
        """One region, EQ and CQ, and port 1 Active."""
        self.map_bars()
        self.open_hca(layout)
        self.create_region(KEY)
        self.create_eq(0, EQ_RING)
        self.must("MAP_EQ", 0x1ffffe, 0)
        self.create_cq(CQN, CQ_RING)
        self.must("INIT_IB", words(0x4340, 32, 64), 1)
        self.send_frame(1, 3)
        for state in 3, 4:
            self.mad(smp(2, 0x15, port_info(state)))
        self.run(MS)
        assert [kind for kind, _ in self.events()] == [0x09]

    def _new_ring(self, address, log):
        self.write(address, (bytes(31) + b"\x80") * (1 << log))
        self._consumed[address] = 0

    def create_eq(self, eqn, address, state=1, log=LOG_RING, selector=63):
        self._new_ring(address, log)
        self.must("SW2HW_EQ", box({0: state << 8, 8: address, 0x14: selector,
                                   0x0c: log << 24 | KERNEL_PAGE}), eqn)

    def create_cq(self, cqn, address, log=LOG_RING, page=KERNEL_PAGE, eqn=0):
        self._new_ring(address, log)
        self.must("SW2HW_CQ", box({0: 1 << 18, 8: address, 0x14: eqn, 0x18: PD,
                                   0x0c: log << 24 | page, 0x1c: KEY}), cqn)

    def qp_box(self, service=RC, qpn=QPN, changes={}, options=0):
        """The MTU is 256, the ACK timeout 14, and both retry counts 2."""
        context = box({
            0x00: service << 16 | 3 << 11, 0x08: 1 << 29 | 31 << 24,
            0x0c: KERNEL_PAGE, 0x14: PEER_QPN, 0x20: 1 << 24,
            0x24: 2 << 29 | PEER_LID, 0x28: 14 << 27, 0x64: PD, 0x6c: KEY,
            0x70: 0xaf42e008, 0x7c: CQN, 0x90: 0x40e018, 0x94: 1 << 24,
            0x98: RDB + qpn % 64 * 128, 0x9c: CQN, 0xa8: QKEY} | changes, 0x100)
        return words(options, 0) + context

    def create_qp(self, service=RC, qpn=QPN, changes={}):
        for name in "RST2INIT", "INIT2RTR", "RTR2RTS":
            self.must(name, self.qp_box(service, qpn, changes), qpn)

    def qp_state(self, qpn=QPN):
        self.must("QUERY_QP", 0, qpn)
        return self.register(OUTBOX + 8) >> 28

    # Queues

    def ring(self, doorbell, first, second=0, page=KERNEL_PAGE):
        self.write(BAR2 + page * 4096 + doorbell, words(first, second))

    def post_send(self, opcode, segments=b"", qpn=QPN, at=WQES, link=(0, 0),
                  control=(0, 0), page=KERNEL_PAGE):
        self.write(at, words(*link, *control) + segments)
        self.ring(SEND, at | opcode, qpn << 8 | 1 + len(segments) // 16, page)

    def post_receive(self, segments, qpn=QPN, at=WQES + 0x8000):
        self.write(at, words(1, 0x80, 0, 0) + segments)
        self.ring(RECEIVE, at | 1 + len(segments) // 16, qpn << 8 | 1)

    def entries(self, ring):
        """The new entries of a ring, which is left as it is."""
        self.run()
        found = []
        while True:
            entry = self.read(ring + 32 * self._consumed[ring], 32)
            if entry[31] & 0x80:
                return found
            found.append(entry)
            self._consumed[ring] += 1

    def events(self, ring=EQ_RING):
        """The type and object of each new event."""
        return [(entry[1], word(entry, 4)) for entry in self.entries(ring)]

    def completions(self):
        """Each new one's opcode, and its syndrome or else its byte count."""
        return [(entry[28], entry[16] if entry[28] >= 0xfe else word(entry, 20))
                for entry in self.entries(CQ_RING)]

    # The cable

    def send_frame(self, kind, argument=0, data=b""):
        """Returns when the card has taken it."""
        self._ask("endianness")
        self.cable.sendall(struct.pack(">BBH", kind, argument, len(data))
                           + data)
        while any(fcntl.ioctl(self.cable, termios.TIOCOUTQ, bytes(4))):
            self._ask("endianness")

    def send(self, wire):
        self.send_frame(0, 0, wire)

    def sent(self):
        """The packets that the card has sent since the last call."""
        self.run()
        self._ask("endianness")
        while any(fcntl.ioctl(self.cable, termios.FIONREAD, bytes(4))):
            self._heard += self.cable.recv(1 << 20)
        packets, at = [], 0
        while at + 4 <= len(self._heard):
            end = at + 4 + (word(self._heard, at) & 0xffff)
            if end > len(self._heard):
                break
            kind, wire, at = self._heard[at], self._heard[at + 4:end], end
            if kind == 0:
                bth = wire[48 if wire[1] & 1 else 8:-6]
                packets.append(Packet(
                    bth[0], word(bth, 4) & 0xffffff, word(bth, 8) & 0xffffff,
                    bth[12:len(bth) - (bth[1] >> 4 & 3)]))
        self._heard = self._heard[at:]
        return packets
