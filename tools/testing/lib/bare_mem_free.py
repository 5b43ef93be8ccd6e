# SPDX-License-Identifier: GPL-2.0
"""A mem-free card without a guest. See bare_card.py."""

from collections import Counter

from bare_card import (BAR0, CQ, CQN, KERNEL_PAGE, KEY, LOG_RING, PD, PEER_LID,
                       PEER_QPN, QKEY, QPN, RC, SEND, WQES, BareCard, box,
                       pointer, words)

PAGE = 4096
EQ_ARM, EQ_CONSUMERS = BAR0 + 0x61748, BAR0 + 0x72000

# Host memory. All of ICM is one piece there, and SPARE is never written.
FIRMWARE, AUX, ICM, SPARE = 0x800000, 0x1000000, 0x1200000, 0x1400000
FIRMWARE_PAGES, AUX_PAGES, ICM_SIZE = 1284, 3, 2 << 20
# ICM
QP_TABLE, EXTENDED_QP_TABLE, SRQ_TABLE, CQ_TABLE = 0, 0x80000, 0xa0000, 0xa4000
EQ_TABLE, MGM, MPT, RDB = 0xa8000, 0xb0000, 0xb4000, 0xc0000
MTT, UAR_CONTEXTS = 0x100000, 0x180000
KERNEL_RECORDS = UAR_CONTEXTS + KERNEL_PAGE * PAGE

CONSUMER_RECORD, ARM_RECORD, SEND_RECORD, RECEIVE_RECORD, SRQ_RECORD = range(
    1, 6)
# Every work queue has this many slots.
SLOTS, SEND_STRIDE, RECEIVE_STRIDE = 8, 512, 64
SRQN, SRQ_WQES, SRQ_INDEX = 0x80, WQES + 0x40000, 400
ARM_SOLICITED, ARM_NEXT, ARM_AT_COUNTER = 1, 2, 3
CHECKSUMS = {0x14: 7 << 3 | 1}
TCP, UDP = 6, 17


def piece(bus_address, log_pages=0, icm_address=0):
    """An entry of a page list."""
    return words(icm_address >> 32, icm_address & 0xffffffff, 0,
                 bus_address | log_pages)


#: The commands before INIT_HCA. Both areas get more pages than they need.
START_UP = [
    ("MAP_FA", piece(FIRMWARE, 10) + piece(FIRMWARE + 1024 * PAGE, 9), 2),
    ("RUN_FW", 0, 0), ("SET_ICM_SIZE", ICM_SIZE, 0),
    ("MAP_ICM_AUX", piece(AUX, 2), 1), ("MAP_ICM", piece(ICM, 9), 1)]


def hca(changes={}):
    return box({0x14: 1, 0x34: QP_TABLE | 11, 0x64: EXTENDED_QP_TABLE,
                0x4c: SRQ_TABLE | 8, 0x54: CQ_TABLE | 8, 0x84: EQ_TABLE | 6,
                0x94: RDB, 0xc4: MGM, 0xd0: 6, 0xd4: 8, 0xd8: 4, 0xf4: MPT,
                0xf8: 8, 0x104: MTT, 0x128: 2 << 8, 0x13c: UAR_CONTEXTS}
               | changes)


def srq(srqn=SRQN, changes={}):
    return box({0: 3 << 24 | srqn, 4: KEY, 8: SRQ_INDEX, 0x14: SRQ_WQES,
                0x0c: 2 << 29 | KERNEL_PAGE, 0x18: PD} | changes, 48)


def record(index, page=KERNEL_PAGE):
    """Where a doorbell record lies in host memory."""
    return ICM + UAR_CONTEXTS + page * PAGE + 8 * index


def cq_records(cqn):
    """The indexes of the arm record and the consumer record."""
    return cqn % 16, 511 - cqn % 16


def qp_records(qpn):
    """The indexes of the send record and the receive record."""
    return 16 + qpn % 16, 495 - qpn % 16


def receive_slot(number, qpn=QPN):
    return WQES + qpn % 16 * 0x4000 + number % SLOTS * RECEIVE_STRIDE


def send_slot(number, qpn=QPN):
    return receive_slot(0, qpn) + 0x1000 + number % SLOTS * SEND_STRIDE


def datagram_segment(rate=0):
    return box({0: 1 << 24 | PD, 4: PEER_LID, 8: 3 << 12 | rate << 8, 0x1c: 2,
                0x20: PEER_QPN, 0x24: QKEY}, 48)


def ones_complement_sum(data):
    return int.from_bytes(data + bytes(len(data) % 2), "big") % 0xffff or 0xffff


def ip_packet(protocol, segment, fragment=0):
    """IPv4 behind an IPoIB header, with both checksums put in."""
    def with_checksum(data, at, before=b""):
        checksum = 0xffff - ones_complement_sum(before + data)
        return box({0: data, at: checksum.to_bytes(2, "big")}, len(data))

    header = words(0x45000000 | 20 + len(segment), fragment,
                   64 << 24 | protocol << 16, 0x0a000001, 0x0a000002)
    pseudo_header = header[12:] + words(protocol << 16 | len(segment))
    return (words(0x0800 << 16) + with_checksum(header, 10) + with_checksum(
        segment, 16 if protocol == TCP else 6, pseudo_header))


class BareMemFreeCard(BareCard):
    PROPERTIES = "device-id=0x6282"
    MPT, MTT, TABLES_ON_BUS = MPT, MTT, ICM

    # Bringing the card up

    def start_firmware(self):
        self.clear(FIRMWARE, 1536 * PAGE)
        self.clear(AUX, 4 * PAGE)
        self.clear(ICM, ICM_SIZE)
        for command in START_UP:
            self.must(*command)

    def open_hca(self, layout={}):
        self._posted = Counter()
        self._pages = {}
        self.start_firmware()
        self.must("INIT_HCA", hca(layout))

    def unmap(self, address, pages=1):
        return self.command("UNMAP_ICM", address & -PAGE, pages)

    def map(self, address, to=None):
        """Map the page of an address, by default to its usual place."""
        address &= -PAGE
        return self.command("MAP_ICM", piece(to or ICM + address, 0, address),
                            1)

    def stored_key(self, key):
        return (key & 0xff) << 24 | key >> 8

    def label(self, index, kind, number, page=KERNEL_PAGE):
        self.write(record(index, page), words(0, number << 8 | kind << 5))

    def create_eq(self, eqn, address, state=9, log=LOG_RING):
        self._new_ring(address, log)
        self.must("SW2HW_EQ", box({0: state << 8, 8: address, 0x0c: log << 24,
                                   0x14: 63, 0x18: PD, 0x1c: KEY}), eqn)

    def cq_box(self, cqn, address, log=LOG_RING, page=KERNEL_PAGE, changes={}):
        arm, consumer = cq_records(cqn)
        return box({8: address, 0x0c: log << 24 | page, 0x18: PD, 0x1c: KEY,
                    0x34: consumer, 0x38: arm} | changes)

    def create_cq(self, cqn, address, log=LOG_RING, page=KERNEL_PAGE,
                  changes={}):
        """The records get their labels afterwards, as from libmthca."""
        self._new_ring(address, log)
        self.must("SW2HW_CQ", self.cq_box(cqn, address, log, page, changes),
                  cqn)
        for index, kind in zip(cq_records(cqn), (ARM_RECORD, CONSUMER_RECORD)):
            self.label(index, kind, cqn, page)

    def qp_box(self, service=RC, qpn=QPN, changes={}, options=0):
        send, receive = qp_records(qpn)
        return super().qp_box(service, qpn, {
            0x08: 1 << 29 | 31 << 24 | 3 << 19 | 2 << 16 | 3 << 11 | 5 << 8,
            0x80: send_slot(0, qpn), 0x84: send, 0x98: RDB + qpn % 64 * 128,
            0xa0: receive_slot(0, qpn), 0xa4: receive} | changes, options)

    def prepare_qp(self, qpn=QPN, page=KERNEL_PAGE):
        """Write what a driver does before RST2INIT."""
        self._pages[qpn] = page
        self._posted["send", qpn] = self._posted["receive", qpn] = 0
        for index, kind in zip(qp_records(qpn), (SEND_RECORD, RECEIVE_RECORD)):
            self.label(index, kind, qpn, page)
        for number in range(SLOTS):
            self.write(send_slot(number, qpn),
                       words(send_slot(number + 1, qpn), 0))
            self.write(receive_slot(number, qpn),
                       words(receive_slot(number + 1, qpn), 2, 0, 0))

    def create_qp(self, service=RC, qpn=QPN, changes={}):
        self.prepare_qp(qpn, changes.get(0x0c, KERNEL_PAGE))
        super().create_qp(service, qpn, changes)

    def prepare_srq(self, srqn=SRQN, order=range(SLOTS)):
        """Label the record, and link the slots in an order that starts at 0."""
        self.label(SRQ_INDEX, SRQ_RECORD, srqn)
        self._srq_slots = [SRQ_WQES + slot * RECEIVE_STRIDE for slot in order]
        for number, address in enumerate(self._srq_slots):
            self.write(address, words(self._srq_slots[(number + 1) % SLOTS], 0,
                                      0, 0))

    # Queues

    def write_send(self, opcode, segments=b"", qpn=QPN, control=(1, 0)):
        """Write the next WQE and the link to it. Returns its number."""
        number = self._posted["send", qpn]
        self._posted["send", qpn] += 1
        self.write(send_slot(number, qpn) + 8, words(*control) + segments)
        self.write(send_slot(number - 1, qpn), words(
            send_slot(number, qpn) | opcode, 0x80 | 1 + len(segments) // 16))
        return number

    def ring_sends(self, first, count, opcode, units=1, qpn=QPN):
        page = self._pages[qpn]
        self.write(record(qp_records(qpn)[0], page), words(first + count))
        self.ring(SEND, count << 24 | first << 8 | opcode, qpn << 8 | units,
                  page)

    def post_sends(self, batch, qpn=QPN, control=(1, 0)):
        """Post (opcode, segments) pairs with one doorbell."""
        numbers = [self.write_send(*wqe, qpn, control) for wqe in batch]
        opcode, segments = batch[0]
        self.ring_sends(numbers[0], len(batch), opcode, 1 + len(segments) // 16,
                        qpn)

    def post_send(self, opcode, segments=b"", qpn=QPN, control=(1, 0)):
        self.post_sends([(opcode, segments)], qpn, control)

    def _post_scatter_list(self, segments, slot, queue, record_address):
        self._posted[queue] += 1
        self.write(slot + 16, (segments + pointer(0, 0, 0x100))[:48])
        self.write(record_address, words(self._posted[queue]))

    def post_receive(self, segments, qpn=QPN):
        self._post_scatter_list(
            segments, receive_slot(self._posted["receive", qpn], qpn),
            ("receive", qpn), record(qp_records(qpn)[1], self._pages[qpn]))

    def post_shared_receive(self, segments):
        self._post_scatter_list(
            segments, self._srq_slots[self._posted["srq"] % SLOTS], "srq",
            record(SRQ_INDEX))

    def consume(self, counter, cqn=CQN):
        self.write(record(cq_records(cqn)[1]), words(counter))

    def arm_cq(self, counter, sequence=1, command=ARM_NEXT):
        self.ring(CQ, sequence << 28 | command << 24 | CQN, counter)

    def arm_eq(self, eqn):
        self.write(EQ_ARM + 4 * (eqn < 32), words(1 << eqn % 32))

    def consume_events(self, eqn, counter):
        self.write(EQ_CONSUMERS + 8 * eqn, words(counter))
