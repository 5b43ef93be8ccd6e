# SPDX-License-Identifier: GPL-2.0
"""The check of multicast, judged by which QPs get each packet."""

import os
import time

from .cards import Card
from .outcome import Failed, expect_data
from .verbs import IBV, QKEY, Device, End

#: Enough for some to share a hash chain, in a table of the default size.
GROUPS = 160
# The subnet manager is not told of the groups. It gives out this LID last, so
# no switch forwards their packets.
GROUP_LID = 0xfffe
MULTICAST_QPN = 0xffffff
SIZE = 64
QUIET_SECONDS = 0.1


def _send_to(sender: End, gid: bytes, members: list[End]) -> None:
    """A packet that reached any other QP is the next one that it reads."""
    what, data = "a multicast packet", os.urandom(SIZE)
    sender.aim(GROUP_LID, MULTICAST_QPN, QKEY, gid)
    sender.send(data, what)
    for end in members:
        expect_data(what, end.receive(what), data)
        end.post_receive(SIZE)


def multicast(card: Card) -> str:
    port = card.active_port()
    with Device(card) as device:
        sender, *ends = (End(device, port, IBV.QPT_UD).start()
                         for _ in range(3))
        count = min(GROUPS, device.limits.max_mcast_grp // 4)
        # A group has both QPs or either. Or else one joins it, and leaves.
        groups = {b"\xff\x12" + os.urandom(14): members for members in
                  ([ends, ends[:1], ends[1:], []] * count)[:count]}
        for end in ends:
            end.post_receive(SIZE)
        for gid, members in groups.items():
            for end in members or ends[:1]:
                end.set_membership(gid, GROUP_LID, True)
        for gid, members in groups.items():
            if not members:
                ends[0].set_membership(gid, GROUP_LID, False)
        for gid, members in groups.items():
            _send_to(sender, gid, members)
        time.sleep(QUIET_SECONDS)
        if any(end.cq.poll()[0] for end in ends):
            raise Failed("a QP got a packet of a group that it is not in")
        for gid, members in groups.items():
            for end in members:
                end.set_membership(gid, GROUP_LID, False)
    return f"{count} groups reach their members and no others"
