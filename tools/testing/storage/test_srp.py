# SPDX-License-Identifier: GPL-2.0
"""SRP: the stock kernel consumer of RC QPs, RDMA and SRQs."""

import pytest
from helpers import in_long_run, labs
from srp import BACKING_FILE, MOUNT_POINT, SrpDisk

pytestmark = pytest.mark.main

#: Node 1 is the initiator.
every_role = labs(tavor=dict(), mthca_target=dict(driver="tavor,mthca"),
                  mthca_initiator=dict(driver="mthca,tavor"),
                  long=["mthca_target", "mthca_initiator"])

WRITE_FILES = f"""set -e
    mkdir /tmp/files
    cd /tmp/files
    for size in 1 511 4096 4097 70000 1048577 6000000; do
        head -c $size /dev/urandom >$size
    done
    cp * {MOUNT_POINT}
    dd if=1048577 of={MOUNT_POINT}/direct bs=16K count=64 oflag=direct
    head -c 1M 1048577 >direct"""


def target_srqs(node):
    return node.out("rdma resource show srq").count("[ib_srpt]")


@every_role
@pytest.mark.parametrize("use_srq", (*in_long_run(False), True),
                         ids=("plain", "srq"))
def test_file_system(lab, use_srq):
    initiator, target = lab
    with SrpDisk(initiator, target, use_srq) as disk:
        assert target_srqs(target) == use_srq
        disk.make_file_system()
        disk.mount()
        initiator.run(WRITE_FILES)
        disk.unmount()

        # What reached the target's own file, and then what comes back.
        expected = initiator.out("cd /tmp/files && cksum *")
        target.run(f"e2fsck -fn {BACKING_FILE}")
        assert expected == target.out(
            f"cd $(mktemp -d) && debugfs -R 'rdump / .' {BACKING_FILE} && "
            "rmdir lost+found && cksum * && rm -r $PWD")
        initiator.run(f"blockdev --flushbufs {disk.device}")
        disk.mount()
        initiator.run(f"diff -r -x lost+found /tmp/files {MOUNT_POINT}")
        disk.unmount()
    initiator.run("rm -r /tmp/files")
