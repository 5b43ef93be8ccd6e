# SPDX-License-Identifier: GPL-2.0
"""Management datagrams, which travel on the kernel's own QP0 and QP1."""

import fcntl
import itertools
import os
import struct
from pathlib import Path

from .cards import Port, read
from .outcome import PATIENCE, Failed, blocking_for

# From <rdma/ib_user_mad.h>: IB_USER_MAD_REGISTER_AGENT2 and its request, and
# ib_user_mad_hdr, whose first part is in host order.
REGISTER_AGENT = 0xc0281b04
REGISTRATION = struct.Struct("=II32x")
ENVELOPE = struct.Struct("=5I")
ADDRESS = struct.Struct(">IIHB33x")

HEADER = struct.Struct(">4B2xxBQH2xI")
MAD_SIZE = 256
BODY_SIZE = MAD_SIZE - HEADER.size
GSI_QKEY = 0x80010000
PERMISSIVE_LID = 0xffff
CLASS_SMP, CLASS_SA, CLASS_DIRECTED_SMP = 0x01, 0x03, 0x81
METHOD_GET = 1
NODE_INFO, GUID_INFO, PKEY_TABLE, SM_INFO = 0x11, 0x14, 0x16, 0x20
#: Where a port's GUID is in its NodeInfo.
PORT_GUID = slice(20, 28)
SMP_DATA = slice(40, 104)


class NoAnswer(Failed):
    pass


class BadStatus(Failed):
    pass


def _device_file(port: Port) -> str:
    for entry in port.card.path.glob("infiniband_mad/umad*"):
        if int(read(entry / "port")) == port.number:
            return str(Path("/dev/infiniband", entry.name))
    raise Failed("the port has no umad device: modprobe ib_umad")


class Agent:
    """Sends Gets from one of a port's two special QPs, and changes nothing."""

    def __init__(self, port: Port, qpn: int) -> None:
        self.port, self.qpn = port, qpn
        self._file = os.open(_device_file(port), os.O_RDWR)
        self._id = REGISTRATION.unpack(fcntl.ioctl(
            self._file, REGISTER_AGENT, REGISTRATION.pack(0, qpn)))[0]
        self._transactions = itertools.count(1)

    def get(self, lid: int, mad_class: int, attribute: int, body: bytes = b"",
            hops: int = 0, sl: int = 0, tries: int = 4, block: int = 0
            ) -> tuple[int, bytes]:
        """The answer's status, and all that follows its common header."""
        milliseconds = (PATIENCE - 1) * 1000 // tries
        version = 2 if mad_class == CLASS_SA else 1
        os.write(self._file, b"".join([
            ENVELOPE.pack(self._id, 0, milliseconds, tries - 1, 0),
            ADDRESS.pack(self.qpn, GSI_QKEY if self.qpn else 0, lid, sl),
            HEADER.pack(1, mad_class, version, METHOD_GET, hops,
                        next(self._transactions), attribute, block),
            body.ljust(BODY_SIZE, b"\0")]))
        start = ENVELOPE.size + ADDRESS.size
        with blocking_for(f"completion of a MAD on QP{self.qpn}"):
            answer = os.read(self._file, start + MAD_SIZE)
        if error := ENVELOPE.unpack_from(answer)[1]:
            raise NoAnswer(f"a MAD on QP{self.qpn} got no answer: "
                           f"{os.strerror(error)}")
        # The top bit is the direction of a directed route.
        status = int.from_bytes(answer[start + 4:start + 6], "big") & 0x7fff
        return status, answer[start + HEADER.size:]

    def get_directed(self, attribute: int, hops: int, block: int = 0) -> bytes:
        """Ask the port itself, or with one hop its neighbour."""
        body = struct.pack(">8xHH92xxB", PERMISSIVE_LID, PERMISSIVE_LID,
                           self.port.number if hops else 0)
        status, answer = self.get(PERMISSIVE_LID, CLASS_DIRECTED_SMP,
                                  attribute, body, hops, block=block)
        if status:
            raise BadStatus(f"a Get of attribute {attribute:#x} has status "
                            f"{status:#x}")
        return answer[SMP_DATA]

    def manager_answers(self) -> bool:
        """A port stays active after its subnet manager has gone."""
        try:
            status, _ = self.get(self.port.value("sm_lid"), CLASS_SMP, SM_INFO)
        except NoAnswer:
            return False
        return not status

    def reaches(self, other: Port) -> bool:
        """On another subnet, that port's LID is a stranger's, or nobody's."""
        try:
            _, answer = self.get(other.value("lid"), CLASS_SMP, NODE_INFO)
        except NoAnswer:
            return False
        return answer[SMP_DATA][PORT_GUID] == other.gid[8:]
