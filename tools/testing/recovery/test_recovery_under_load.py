# SPDX-License-Identifier: GPL-2.0
"""Recoveries under IPoIB traffic and a mounted SRP disk."""

import pytest
from faults import (NOTICE_SECONDS, RETURN_SECONDS, Card, KernelLog,
                    keep_pinging, timed, two_nodes)
from helpers import ping, ping_both_ways
from srp import MOUNT_POINT, SrpDisk
from tavorlab import LabError

FAULTS = ("catastrophic", "all-ones", "eq-overflow")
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


def log_in_again(disk):
    """A new QP with an old number makes the target drop its stale session."""
    try:
        disk.log_in()
    except LabError:
        assert "stale connection" in disk.initiator.dmesg()
        disk.log_in()


@timed(two_nodes, pytest.mark.leaks)
def test_recoveries_leave_nothing_behind(lab, long):
    node, card = lab[2], Card(lab[2])
    disk = SrpDisk(node, lab[1])
    disk.serve()
    # Until it has tried to reconnect, ib_srp keeps its commands and the device.
    node.run("modprobe ib_srp reconnect_delay=1")
    disk.log_in()
    disk.make_file_system()
    disk.mount()
    node.run(f"echo 0 >{KEPT} && sync")
    held = card.holdings()

    for done in range(50 if long else 5):
        fail_under_load(lab, card, FAULTS[done % len(FAULTS)])
        disk.unmount()
        lab.sweep()
        lab.wait_active()
        node.configure_ipoib()
        ping(node, lab[1].address)
        log_in_again(disk)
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
