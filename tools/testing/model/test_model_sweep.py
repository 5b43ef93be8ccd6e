# SPDX-License-Identifier: GPL-2.0
"""Random register writes, doorbells and packets against the model.

Pure noise would die at the first check, so most of it is valid work with a few
bits changed. The model is built with ASan and UBSan. All seeds but the run's
own are fixed, since not every one reaches all of DEEP. Each seed also picks the
card's readings, and seeds 0 to 3 have all of them.
"""

import random
from collections import Counter

import bare_mem_free as icm
import pytest
from bare_card import (BAR0, BAR2, BY_EVENT, CARD, CQ, CQ_RING, CQN, DATA, DDR,
                       EQ, EQ_RING, HCR, KERNEL_PAGE, KEY, LID, MGM, MLX, MPT,
                       MS, MTT, PD, PEER_LID, QKEY, RAM_END, RC, RDB, RECEIVE,
                       RESET, SEND, UC, UD, VECTOR, WQES, BareCard, box, hca,
                       packet, pointer, port_info, region, smp, words)
from seed import SEED
from tavorlab import LabError

SRQN, PAGED_KEY, WINDOW_KEY = 0x40, 0x1111, 0x1212
GROUP = b"\xff\x12" + bytes(14)
ON_SRQ = {0xac: 1 << 24 | SRQN}
ALTERNATE = {0x40: 1 << 24, 0x44: PEER_LID}
# 0x408 and 0x409 are each other's peers, over the port's own loop.
QPS = {0x400: (MLX, {}), 0x402: (MLX, {}), 0x404: (RC, ALTERNATE),
       0x405: (UC, {}), 0x406: (UD, {}), 0x407: (RC, ON_SRQ),
       0x408: (RC, {0x14: 0x409, 0x24: LID}),
       0x409: (RC, {0x14: 0x408, 0x24: LID} | ON_SRQ)}
EDGES = (0, 1, 0xff, 0x100, 0xffff, 0xffffff, 1 << 31, 0xffffffff, KEY, DDR,
         MPT, HCR, RAM_END - 4)
# The sweep is worth little unless it gets this far.
DEEP = ("completions error_completions retransmissions rnr_naks sequence_naks "
        "ack_timeouts packets_looped inline_segments traps qkey_refusals "
        "commands_failed violations_dma violations_ring syncs "
        "stale_translations violations_region").split()


class Sweep:
    FAMILY, PROPERTIES = BareCard, ""
    DEEP = DEEP + ["doorbells_srq"]
    LAYOUT, MTT_ENTRIES, MTT_ON_BUS = {}, MTT + 1024, MTT + 1024
    #: What the host writes at random, beside the registers of every card.
    AREAS = ((MPT + 16 * 64, 3 * 64), (MTT + 1024, 128), (MGM, 256),
             (RDB, 2048), (DDR, 16 << 20))
    FAULT = "ecr-glitch"

    def __init__(self, card, seed):
        self.card = card
        self.dice = random.Random(seed)
        self.pick = self.dice.choice
        self.last_sent = []

    def mutate(self, data, chance=0.25):
        data = bytearray(data)
        while len(data) >= 4 and self.dice.random() < chance:
            at = self.dice.randrange(len(data) // 4) * 4
            if self.dice.random() < 0.7:
                data[at + self.dice.randrange(4)] ^= 1 << self.dice.randrange(8)
            else:
                data[at:at + 4] = words(self.pick(EDGES))
        return bytes(data)

    def number(self, *usual):
        return int.from_bytes(self.mutate(words(self.pick(usual)), 0.1), "big")

    def paged_region(self):
        return region(self.card.stored_key(PAGED_KEY), {
            0: 0x2fd00, 0x14: DATA, 0x18: words(0, 16 << 12),
            0x30: self.MTT_ENTRIES})

    def hca(self):
        return hca()

    def ring_context(self):
        return box({0: self.pick((0x100, 0x100, 0x300)), 0x1c: KEY,
                    8: self.pick((CQ_RING, EQ_RING)),
                    0x0c: self.dice.randrange(10) << 24 | 2}, 64)

    def srq(self):
        return box({4: 4, 8: PD, 0x0c: KEY, 0x10: KERNEL_PAGE}, 32)

    def set_up(self):
        card = self.card
        card.set("fault", "none")
        card.set("cable", "1 plug")
        card.qmp("system_reset")
        card.start(self.LAYOUT)
        card.write(self.MTT_ON_BUS, b"".join(words(0, DATA + (page << 12) | 1)
                                             for page in range(16)))
        card.must("SW2HW_MPT", self.paged_region(), PAGED_KEY & 0xff)
        card.create_region(WINDOW_KEY, {0: 0x20000})
        card.must("SW2HW_SRQ", self.srq(), SRQN)
        card.must("WRITE_MGM", box({0x10: GROUP, 0x20: 1 << 31 | 0x406}), 2)
        card.must("CONF_SPECIAL_QP", 0, 0x400, 0)
        card.must("CONF_SPECIAL_QP", 0, 0x402, 1)
        for qpn, (service, changes) in QPS.items():
            card.create_qp(service, qpn, changes)

    def mad(self):
        attribute = self.pick((0x01, 0x10, 0x11, 0x12, 0x14, 0x15, 0x16, 0x17,
                               0x18))
        mad = smp(self.pick((1, 2, 7)), attribute,
                  port_info(0, {4: self.pick((0, 5))}))
        return self.mutate(b"\1" + bytes([self.pick((1, 4, 0x81))]) + mad[2:],
                           0.6)

    def list(self):
        return b"".join(self.pick((
            pointer(self.pick((8, 8, 300, 5000)), DATA + self.pick((0, 4090)),
                    self.pick((KEY, PAGED_KEY))),
            words(1 << 31 | self.pick([12] * 9 + [0])) + bytes(12)))
            for _ in range(self.pick((0, 1, 1, 1, 3))))

    def remote(self):
        return words(0, DATA, self.pick((KEY, PAGED_KEY, WINDOW_KEY)))

    def send(self):
        qpn = self.pick(list(QPS))
        remote = self.remote() + bytes(4)
        opcode, segments = self.pick((
            (0x00, b""), (0x0a, self.list()), (0x0b, self.list()),
            (0x08, remote + self.list()), (0x09, remote + self.list()),
            (0x10, remote + pointer(700)),
            (self.pick((0x11, 0x12)), remote + bytes(16) + pointer(8)),
            (0x18, words(7 << 29, 0, WINDOW_KEY, PAGED_KEY, 0, DATA, 0, 999))))
        if QPS[qpn][0] == UD:
            opcode, segments = 0x0a, self.datagram_segments(self.mutate(words(
                1 << 24 | PD, self.pick((LID, PEER_LID, 0x80c000)), 0x3100, 0)
                + GROUP))
        elif QPS[qpn][0] == MLX:
            wire = packet(0x64, bytes(8) + self.mad(), self.pick((0, 1)))[:-2]
            opcode, segments = 0x0a, box({0: 1 << 31 | 288, 4: wire}, 304)
        self.post_send(qpn, opcode, segments)

    def datagram_segments(self, vector):
        self.card.write(VECTOR, vector)
        return box({4: KEY, 12: VECTOR, 0x20: 0x406, 0x24: QKEY},
                   48) + pointer(99)

    def post_send(self, qpn, opcode, segments):
        # It may link to itself, as a chain without end.
        at = WQES + self.dice.randrange(8) * 1024
        link = self.pick([(0, 0)] * 30 + [(at | opcode, len(segments) // 16)])
        self.card.post_send(
            self.number(opcode) & 0x3f, self.mutate(segments), qpn, at, link,
            (self.dice.randrange(16), LID << 16))

    def receive(self):
        at = WQES + 0x8000 + self.dice.randrange(4) * 64
        self.card.write(at, self.mutate(
            words(at | 1, 0x82, 0, 0) + pointer(self.pick((64, 9000, 9000)))
            + pointer(0, 0, 0x100), 0.1))
        number, units = self.pick([(SRQN, 0)] + [(qpn, 2) for qpn in QPS])
        self.card.ring(RECEIVE, at | units, number << 8 | self.number(2) & 0xff)

    def request(self):
        size = self.pick((0, 40, 256))
        reth = self.remote() + words(self.pick((size, 512)))
        opcode, body = self.pick((
            (self.pick((*range(6), 0x16, 0x17)), bytes(size)),
            (self.pick((6, 10, 11)), reth + bytes(size)),
            (self.pick((7, 8, 9)), bytes(size)), (0x0c, reth),
            (self.pick((0x13, 0x14)), self.remote() + bytes(16))))
        qpn = self.pick((0x404, 0x405, 0x407))
        return packet(opcode | (0x20 if qpn == 0x405 else 0), body, qpn,
                      self.dice.randrange(3))

    def response(self):
        syndrome = self.pick((0, 0, 0, 0x21, 0x60, 0x61, 0x62, 0x63)) << 24
        opcode, body = self.pick(((0x11, b""), (0x11, b""), (0x12, bytes(8)),
                                  (0x0d, bytes(256)), (0x10, bytes(8))))
        psn = self.pick(self.last_sent).psn if self.last_sent else 0
        return packet(opcode, words(syndrome) + body,
                      self.pick((0x404, 0x407)), psn)

    def datagram(self):
        return self.pick((
            packet(0x64, words(self.pick((QKEY, 1)), 5) + bytes(60), 0x406),
            packet(0x64, words(0x80010000, 1) + self.mad(), self.pick((0, 1))),
            packet(0x64, words(QKEY, 5), 0xffffff, dlid=0xc000,
                   grh=bytes(24) + GROUP)))

    def cable(self):
        make = self.pick((self.request, self.response, self.datagram))
        self.card.send(self.mutate(make()))

    def cable_noise(self):
        self.card.send_frame(
            self.pick((0, 0, 0, 0, 1, 2, 9)), self.dice.randrange(4),
            self.dice.randbytes(self.pick((0, 7, 26, 66, 3000))))

    def ring_doorbell(self):
        doorbell, number = self.pick(((CQ, CQN), (EQ, 0)))
        self.card.ring(doorbell, self.dice.randrange(7) << 24 | number,
                       self.number(0, 1, CQN, 0xffffffff), self.pick((1, 2, 3)))

    def command(self):
        qpn = self.pick(list(QPS))
        context = self.card.qp_box(
            QPS[qpn][0], qpn, QPS[qpn][1] | {0: QPS[qpn][0] << 16 | self.pick(
                (0, 1, 3)) << 11}, self.dice.getrandbits(17))
        ring = self.ring_context()
        opcodes, given, modifier = self.pick((
            ([*range(0x19, 0x23), 0x2d, 0x38], context, qpn),
            ([*range(0x19, 0x23), 0x2d, 0x38], context, qpn),
            ((0x0d, 0x0e, 0x0f, 0x39), self.paged_region()[:64],
             PAGED_KEY & 0xff),
            ((0x10, 0x11, 0x2f), words(0, self.MTT_ENTRIES, 0, 0), 4),
            (range(0x12, 0x16), ring, self.pick((0, 1))),
            ((0x16, 0x17, 0x18, 0x2c), ring, CQN + self.pick((0, 1))),
            ((0x35, 0x36, 0x37, 0x40), self.srq(), SRQN),
            ((0x24,), self.mad(), self.pick((1, 2))),
            ((0x25, 0x26, 0x27), box({0x10: GROUP}, 64), 2),
            (range(0x44), self.hca(), self.pick((0, 1, 0x400)))))
        self.card.post(self.pick(opcodes), self.mutate(given, 0.5),
                       self.number(modifier), self.pick((0, 0, 0, 0, 1, 3, 5)),
                       self.pick((0, BY_EVENT)))
        self.card.run()

    def remap(self):
        """Some of the steps by which stores map or invalidate a region."""
        card = self.card
        entry = card.TABLES_ON_BUS + card.MPT + (PAGED_KEY & 0xff) * 64
        stored = box({0: self.paged_region()[:64],
                      0x20: card.stored_key(PAGED_KEY)}, 64)
        for step in self.dice.choices((
                lambda: card.write(entry, b"\xf0"),
                lambda: card.write(entry, self.mutate(stored, 0.4)),
                lambda: card.write(self.MTT_ON_BUS,
                                   self.mutate(words(0, DATA | 1), 0.5)),
                lambda: (card.post("SYNC_TPT"), card.run())), k=2):
            step()

    def reopen(self):
        for name, given in ("CLOSE_HCA", 0), ("INIT_HCA", self.hca()[:0x140]):
            self.card.post(name, given and self.mutate(given, 0.9))
            self.card.run()

    def register(self):
        start, size = self.pick((
            (HCR, 0x20), (BAR0 + 0x80700, 16), (BAR0 + 0x82000, 0x210),
            (BAR0, 1 << 20), (BAR2 + KERNEL_PAGE * 4096, 0x40), (BAR2, 8 << 20),
            *self.AREAS))
        width = self.pick((1, 2, 4, 4, 4, 8, 8))
        address = start + self.dice.randrange(size) // width * width
        if self.dice.random() < 0.2:
            self.card.read(address, width)
        else:
            self.card.write(address, self.dice.randbytes(width))

    def fault(self, request):
        try:
            self.card.set("fault", request)
        except LabError as error:
            assert "the card has no CQ" in str(error)

    def upset(self):
        card = self.card
        self.pick((
            lambda: card.configure(CARD, self.dice.randrange(0x20) * 4,
                                   self.dice.getrandbits(32)),
            lambda: card.write(RESET, words(1)), self.reopen, self.reopen,
            lambda: self.fault(self.pick((
                "catastrophic", "cmd-late ms=1 count=3", "cmd-hang", "all-ones",
                "pci-error", "cmd-fail nth=2", "reset-ignored", self.FAULT,
                "eq-move-ignored", "eq-move-lost", "sync-ignored",
                "nop-refused", "nop-refused quiet", "send-invalidate",
                f"cqe-replace cqn={CQN} send opcode=0xff wqe=0")))))()

    def wait(self):
        self.card.run(self.pick([2000] * 40 + [30_000] * 10))
        self.last_sent = self.card.sent()[-8:] or self.last_sent

    def time_out(self):
        """Bus mastering is off, or an endless chain would run all the while."""
        self.card.configure(CARD, 4, 2)
        self.card.run(200 * MS)
        self.card.configure(CARD, 4, 6)

    def actions(self):
        """Each with its weight."""
        return {self.send: 50, self.receive: 40, self.cable: 70, self.wait: 40,
                self.ring_doorbell: 15, self.command: 20, self.register: 15,
                self.cable_noise: 2, self.time_out: 3, self.upset: 1,
                self.remap: 8}

    def round(self, steps):
        actions = self.actions()
        self.set_up()
        for action in self.dice.choices(list(actions), actions.values(),
                                        k=steps):
            action()


class MemFreeSweep(Sweep):
    FAMILY, PROPERTIES = icm.BareMemFreeCard, "ipoib-checksum=on,"
    DEEP = DEEP + ("violations_icm violations_doorbell violations_wqe "
                   "checksums_inserted checksums_verified dirty_pages_refused "
                   "doorbells_cq_arm doorbells_eq_index cmd_UNMAP_FA").split()
    LAYOUT, MTT_ENTRIES = icm.CHECKSUMS, icm.MTT + 0x1000
    MTT_ON_BUS = icm.ICM + MTT_ENTRIES
    AREAS = ((icm.ICM + icm.MPT + 16 * 64, 3 * 64), (MTT_ON_BUS, 128),
             (icm.ICM + icm.MGM, 256), (icm.ICM + icm.QP_TABLE, 8),
             (icm.record(0), 256), (icm.record(480), 256), (icm.EQ_ARM, 8),
             (icm.EQ_CONSUMERS, 16))
    FAULT = "error-receives-lost; icm-check"
    IP_PACKET = icm.ip_packet(icm.TCP, bytes(40))

    def srq(self):
        return icm.srq(SRQN)

    def hca(self):
        return icm.hca(self.LAYOUT)

    def ring_context(self):
        return box({0: self.pick((0, 0x900, 0xa00, 0xb00)), 0x1c: KEY, 0x18: PD,
                    8: self.pick((CQ_RING, EQ_RING)), 0x34: 511,
                    0x0c: self.dice.randrange(10) << 24 | 2}, 64)

    def set_up(self):
        super().set_up()
        self.card.prepare_srq(SRQN)

    def datagram_segments(self, vector):
        self.card.write(VECTOR, self.mutate(self.IP_PACKET, 0.5))
        return (vector + words(0x406, QKEY, 0, 0)
                + pointer(len(self.IP_PACKET), VECTOR))

    def post_send(self, qpn, opcode, segments):
        self.card.post_sends(
            [(self.number(opcode) & 0x1f, self.mutate(segments))]
            * self.pick((1, 1, 1, 3)), qpn,
            (self.dice.randrange(64) | 1, LID << 16))

    def receive(self):
        scatter = self.mutate(pointer(self.pick((64, 9000, 9000))), 0.1)
        if self.dice.random() < 0.2:
            self.card.post_shared_receive(scatter)
        else:
            self.card.post_receive(scatter, self.pick([0x406, *QPS]))

    def datagram(self):
        return self.pick((super().datagram(), packet(
            0x64, words(QKEY, 5) + self.mutate(self.IP_PACKET), 0x406)))

    def ring_doorbell(self):
        card, counter = self.card, self.number(0, 0, 1, 2)
        self.pick((
            lambda: card.ring(CQ, self.dice.randrange(4) << 28
                              | self.dice.randrange(5) << 24 | CQN, counter,
                              self.pick((1, 2, 3))),
            lambda: card.ring(SEND, self.number(1 << 24, 2 << 24 | 0x30a),
                              self.pick(list(QPS)) << 8 | self.number(1) & 63),
            lambda: card.consume(counter), lambda: card.arm_eq(0),
            lambda: card.consume_events(0, counter)))()

    def map_or_unmap(self):
        address = self.pick((
            icm.RDB, icm.MTT + 0x1000, icm.MPT + 0x1000, icm.KERNEL_RECORDS,
            self.dice.randrange(0x210) << 12))
        if self.dice.random() < 0.5:
            self.card.post("UNMAP_ICM", self.number(address),
                           self.number(1, 1, 64))
        else:
            self.card.post("MAP_ICM", self.mutate(icm.piece(
                self.pick((icm.SPARE, icm.FIRMWARE, RAM_END)),
                self.pick((0, 0, 6)), address), 0.5), self.number(1))
        self.card.run()

    def reopen(self):
        """Go some of the way down, and try to come up again."""
        down = [("CLOSE_HCA", 0, 0), ("UNMAP_ICM_AUX", 0, 0),
                ("UNMAP_FA", 0, 0)]
        up = icm.START_UP + [("INIT_HCA", self.hca()[:0x140], 0)]
        depth, height = self.pick(((1, 1), (2, 4), (3, len(up))))
        for name, given, modifier in down[:depth] + up[-height:]:
            self.card.post(name, self.mutate(given, 0.5)
                           if isinstance(given, bytes) else self.number(given),
                           self.number(modifier))
            self.card.run()

    def actions(self):
        return super().actions() | {self.map_or_unmap: 12}

    def round(self, steps):
        super().round(steps)
        self.reopen()


@pytest.mark.parametrize("kind", [Sweep, MemFreeSweep], ids=["ddr", "icm"])
def test_random_input_cannot_break_the_model(kind, long):
    reached = Counter()
    for seed in (*range(21 if long else 4), SEED):
        print("seed", seed)
        with kind.FAMILY(f"{kind.PROPERTIES}sync-us=15,reading={seed}",
                         sanitize=True) as card:
            sweep = kind(card, seed)
            for _ in range(200 if long else 20):
                sweep.round(120)
            before = card.stats()
            reached.update(before)
            sweep.set_up()
            assert card.stats()["violations"] == before["violations"]
            assert "Sanitizer" not in card.log()
    assert [name for name in kind.DEEP if not reached[name]] == []
