# SPDX-License-Identifier: GPL-2.0
"""A card that fails while a small host writes dirty pages to an SRP disk."""

import pytest
from faults import NO_BACK_OFF, Card
from kernel_log import KernelLog
from srp import SrpDisk
from tavorlab import wait_for
from tavorlab.node import KERNEL_WARNING

pytestmark = pytest.mark.lab(memory=256, append=NO_BACK_OFF)

ROUNDS = 10
# SDEV_CANCEL and SDEV_DEL
BLOCKED_WHILE_REMOVED = r"failed to block \S+ in state [34]$"


def check_warnings(node, log):
    """Allow only the race in ib_srp that differences.rst describes."""
    report = node.kernel_warnings()
    warnings = [line for line in report if KERNEL_WARNING.match(line)]
    assert all("scsi_device_block" in line for line in warnings), report
    assert len(warnings) == log.count(BLOCKED_WHILE_REMOVED), report


@pytest.mark.long
@pytest.mark.spoils
def test_card_fails_under_writeback(lab):
    node, card = lab[2], Card(lab[2])
    disk = SrpDisk(node, lab[1])
    disk.serve()
    node.run("modprobe ib_srp reconnect_delay=1 && sysctl vm.dirty_ratio=5")
    for _ in range(ROUNDS):
        disk.log_in()
        log, enough = KernelLog(node), card.stats()["completions"] + 50
        writer = node.start(f"while dd if=/dev/zero of={disk.device} bs=1M "
                            "count=32 conv=nocreat,fsync; do :; done")
        wait_for(lambda: card.stats()["completions"] > enough, "writeback")
        card.fault("catastrophic")
        log.wait("mthca0 recovered")
        assert "dd: " in writer.wait().stderr
        check_warnings(node, log)
        log.close()
        lab.bring_up()
