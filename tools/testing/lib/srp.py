# SPDX-License-Identifier: GPL-2.0
"""A disk that ib_srpt serves on one node and ib_srp uses on the other."""

import re

from helpers import port_file
from tavorlab.node import KERNEL_WARNING

BACKING_FILE = "/tmp/srp-disk"
BACKSTORE = "/sys/kernel/config/target/core/fileio_0/disk"
FABRIC = "/sys/kernel/config/target/srpt"
MOUNT_POINT = "/tmp/srp"


class SrpDisk:
    """From 'with SrpDisk(...) as disk' on, disk.device is the initiator's.

    The steps can also be taken one by one: after the initiator's card has
    been restarted, log_in() finds the same disk again. If the block raises,
    nothing is undone, since the machines are then thrown away.
    """

    def __init__(self, initiator, target, use_srq=False, mebibytes=32):
        self.initiator, self.target = initiator, target
        self.use_srq, self.mebibytes = use_srq, mebibytes
        gid = port_file(target, "gids/0").replace(":", "")
        self.group = f"{FABRIC}/0x{gid}/tpgt_1"
        self.acl = f"{self.group}/acls/{initiator.guid(1):#034x}"
        self.device = None

    def __enter__(self):
        self.serve()
        self.log_in()
        return self

    def __exit__(self, kind, *_):
        if not kind:
            self.log_out()
            self.stop_serving()

    def serve(self):
        size = self.mebibytes << 20
        control = (f"fd_dev_name={BACKING_FILE},fd_dev_size={size},"
                   "fd_buffered_io=1")
        self.target.run(f"""set -e
            modprobe -a target_core_file ib_srpt
            mountpoint -q /sys/kernel/config ||
                mount -t configfs none /sys/kernel/config
            mkdir -p {BACKSTORE} {self.group}/lun/lun_0 {self.acl}/lun_0
            echo {control} >{BACKSTORE}/control
            truncate -s {size} {BACKING_FILE}
            echo 1 >{BACKSTORE}/enable
            ln -s {BACKSTORE} {self.group}/lun/lun_0/disk
            ln -s {self.group}/lun/lun_0 {self.acl}/lun_0/disk
            echo {int(self.use_srq)} >{self.group}/attrib/use_srq
            echo 1 >{self.group}/enable""")

    def stop_serving(self):
        self.target.run(f"""set -e
            echo 0 >{self.group}/enable
            rm {self.acl}/lun_0/disk
            rmdir {self.acl}/lun_0 {self.acl}
            rm {self.group}/lun/lun_0/disk
            rmdir {self.group}/lun/lun_0 {self.group} $(dirname {self.group}) \
                {FABRIC} {BACKSTORE} $(dirname {BACKSTORE})
            rmmod ib_srpt
            rm {BACKING_FILE}""")
        self.check_target_warnings()

    def check_target_warnings(self):
        """Fail for any warning but the one that ib_srpt gives on every card.

        With use_srq a channel has no cache of request buffers, and ib_srpt
        of Linux 6.12 releases that cache all the same.
        """
        report = self.target.kernel_warnings()
        assert all(self.use_srq and "srpt_cache_put" in line
                   for line in report if KERNEL_WARNING.match(line)), report

    def log_in(self, options=""):
        """Find the target by its MADs. Options are add_target's: ",a=1"."""
        node = self.initiator
        node.run("modprobe -a sd_mod ib_srp")
        address = re.search(r"id_ext=\S+", node.out(
            "until ibsrpdm -c -d /dev/infiniband/umad0 | grep id_ext; "
            "do sleep 1; done"))[0]
        node.run(f"echo {address}{options} "
                 ">/sys/class/infiniband_srp/srp-mthca0-1/add_target")
        name = "ls /sys/class/scsi_disk/*/device/block"
        node.wait_until(f"test -b /dev/$({name})")
        self.device = f"/dev/{node.out(name)}"

    def log_out(self):
        self.initiator.run("rmmod ib_srp")
        self.device = None

    def make_file_system(self):
        self.initiator.run(f"mkfs.ext4 -q -E nodiscard {self.device}")

    def mount(self):
        self.initiator.run(f"mkdir -p {MOUNT_POINT} && "
                           f"mount -t ext4 {self.device} {MOUNT_POINT}")

    def unmount(self):
        self.initiator.run(f"umount {MOUNT_POINT}")
