# SPDX-License-Identifier: GPL-2.0
"""Recoveries under IPoIB traffic and a mounted SRP disk."""

import pytest
from faults import (NOTICE_SECONDS, RETURN_SECONDS, Card, keep_pinging, timed,
                    two_nodes)
from helpers import ping, ping_both_ways
from kernel_log import KernelLog
from srp import MOUNT_POINT, SrpDisk

FAULTS = ("catastrophic", "all-ones", "eq-overflow")
ROUNDS = {"6.12": 50, "debug": 12}
SHORT_ROUNDS = 3
KEPT = f"{MOUNT_POINT}/kept"


def fail_under_load(lab, card, fault):
    node, log = card.node, KernelLog(card.node)
    pings = keep_pinging(lab)
    writer = node.start(
        f"while dd if=/dev/zero of={MOUNT_POINT}/scratch bs=64k count=4 "
        "oflag=direct status=none; do echo written; done")
    writer.expect("written")

    struck = log.mark()
    card.fault(fault)
    noticed = log.wait("card stopped: ")
    returned = log.wait("mthca0 recovered")
    log.within(NOTICE_SECONDS, struck, noticed, "noticing")
    log.within(RETURN_SECONDS, noticed, returned, "coming back")
    assert "dd: " in writer.wait().stderr
    for job in pings:
        job.kill()
    log.close()


@timed(two_nodes, pytest.mark.leaks)
@pytest.mark.long
@pytest.mark.every_card
@pytest.mark.every_kernel
def test_recoveries_leave_nothing_behind(lab, long):
    node, card = lab[2], Card(lab[2])
    # A recovery would also drop the groups that earlier tests had ib0 join.
    node.run("rmmod ib_ipoib && modprobe ib_ipoib")
    node.configure_ipoib()
    disk = SrpDisk(node, lab[1])
    disk.serve()
    # Until it has tried to reconnect, ib_srp keeps its commands and the device.
    node.run("modprobe ib_srp reconnect_delay=1")
    disk.log_in()
    disk.make_file_system()
    disk.mount()
    node.run(f"echo 0 >{KEPT} && sync")
    held = card.holdings()

    for done in range(ROUNDS[lab.config.kernel] if long else SHORT_ROUNDS):
        fail_under_load(lab, card, FAULTS[done % len(FAULTS)])
        disk.unmount()
        lab.sweep()
        lab.wait_active()
        node.configure_ipoib()
        ping(node, lab[1].address)
        disk.log_in()
        disk.mount()
        assert node.out(f"cat {KEPT}") == str(done)
        node.run(f"echo {done + 1} >{KEPT} && sync")

    card.check_holds(held)
    disk.unmount()
    disk.log_out()
    disk.stop_serving()
    card.unbind()
    card.check_released()
    card.bind()
    lab.bring_up()
    ping_both_ways(lab)
