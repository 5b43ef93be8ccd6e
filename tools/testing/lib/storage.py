# SPDX-License-Identifier: GPL-2.0
"""Each storage protocol, set up with the commands of the manual's page."""

import json

import pytest
from faults import FAST_REG, NO_BACK_OFF
from helpers import MIB, manual_blocks

PACKAGES = ("dbus", "fio", "nfs-common", "nfs-kernel-server", "nvme-cli",
            "open-iscsi", "targetcli-fb")
storage_hosts = pytest.mark.lab(packages=PACKAGES,
                                append=f"{FAST_REG} {NO_BACK_OFF}")
KIB = 1 << 10
DEPTH = 32
TIMEOUT = 900
FIO = (f"fio --thread --ioengine=libaio --iodepth={DEPTH} --verify=crc32c "
       "--direct=1 --verify_fatal=1 --verify_state_save=0 "
       "--output-format=json")


def manual_block(words):
    """The one block of the page that has these words."""
    block, = (block for block in manual_blocks("storage") if words in block)
    return block


class Storage:
    """A server's disk or folder, which the client has at 'path'."""

    #: Words that pick the manual's commands
    serving: str
    connecting: str
    #: The server's disk is /dev/ramN.
    disk = 0
    #: A command that prints the client's block device, once there is one
    finding: str
    #: Whether the client keeps its path through a recovery of its own card
    outlasts_recovery = True

    def __init__(self, client, server):
        self.client, self.server = client, server
        self.path = None

    def follow_manual(self, node, words):
        node.run(f"set -e; SERVER={self.server.address} "
                 f"DISK=/dev/ram{self.disk} "
                 f"INITIATOR={self.client.guid(1):016x}\n"
                 + manual_block(words), TIMEOUT)

    def serve(self):
        self.server.run(f"""set -e
            modprobe brd rd_nr=3 rd_size={256 * MIB // KIB}
            # For targetcli
            mkdir /run/dbus && dbus-daemon --system
            modprobe configfs
            mountpoint -q /sys/kernel/config ||
                mount -t configfs none /sys/kernel/config""")
        self.follow_manual(self.server, self.serving)

    def connect(self):
        self.client.run("modprobe sd_mod")
        self.follow_manual(self.client, self.connecting)
        self.client.wait_until(f"test -b /dev/$({self.finding})")
        self.path = f"/dev/{self.client.out(self.finding)}"

    def fio(self, *jobs):
        """Run jobs, each a dict of fio's options, in turn.

        Fail unless each has verified all of its bytes.
        """
        words = [FIO, f"--filename={self.path}"]
        for number, job in enumerate(jobs):
            words += [f"--name={number}", "--stonewall=1",
                      *(f"--{key}={value}" for key, value in job.items())]
        output = self.client.out(" ".join(words), TIMEOUT)
        results = json.loads(output[output.index("{"):])["jobs"]
        assert [(result["error"], result["read"]["io_bytes"])
                for result in results] == [(0, job["size"]) for job in jobs]


class Nfs(Storage):
    serving, connecting = "exportfs", "mount -t nfs"

    def serve(self):
        self.server.run("""set -e
            modprobe nfsd
            mount -t nfsd nfsd /proc/fs/nfsd
            mount -t tmpfs export /srv
            rpc.mountd -N 3
            rpc.nfsd -N 3 --grace-time 10 --lease-time 10
            # Newer kernels refuse this short cut, so their clients wait.
            echo Y >/proc/fs/nfsd/v4_end_grace || true""")
        self.follow_manual(self.server, self.serving)

    def connect(self):
        self.follow_manual(self.client, self.connecting)
        mount = self.client.out("grep ' /mnt nfs4 ' /proc/mounts")
        assert "vers=4.2" in mount and "proto=rdma" in mount
        self.path = "/mnt/file"

    def disconnect(self):
        self.client.run("umount /mnt")


class Nvme(Storage):
    serving, connecting = "modprobe nvmet-rdma", "nvme connect"
    finding = "ls /sys/block | grep -x 'nvme[0-9]*n1'"

    def disconnect(self):
        self.client.run("nvme disconnect --nqn disk")


def scsi_disk(driver):
    return ("for host in $(grep -lx " + driver +
            " /sys/class/scsi_host/*/proc_name); do "
            "ls ${host%/*}/device/{,*/}target*/*/block; done 2>/dev/null | "
            "grep -x 'sd.'")


class Iser(Storage):
    serving, connecting = "enable_iser", "--login"
    disk = 1
    finding = scsi_disk("iscsi_iser")

    def connect(self):
        self.client.run("""pgrep iscsid || {
            echo InitiatorName=iqn.2003-01.org.example:$(uname -n) \\
                >/etc/iscsi/initiatorname.iscsi
            mkdir -p /run/lock && modprobe ib_iser && iscsid; }""")
        super().connect()

    def disconnect(self):
        self.client.run("iscsiadm -m node --logout")


class Srp(Storage):
    serving, connecting = "modprobe ib_srpt", "ibsrpdm"
    disk = 2
    finding = scsi_disk("ib_srp")
    outlasts_recovery = False

    def disconnect(self):
        self.client.run("rmmod ib_srp")

    def serve_again(self):
        """For a server whose card has been restarted."""
        if not self.server.run("test -e /tmp/serves-srp", check=False).status:
            self.server.run("set -e; PORT=ib.fe80000000000000"
                            f"{self.server.guid(1):016x}\n"
                            + manual_block("/srpt delete"), TIMEOUT)
            self.serve()


PROTOCOLS = dict(nfs=Nfs, nvme=Nvme, iser=Iser, srp=Srp)
each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def connected(protocol, client, server):
    """The server is set up at its first use in a boot, and stays so."""
    storage = PROTOCOLS[protocol](client, server)
    if server.run(f"mkdir /tmp/serves-{protocol}", check=False).status == 0:
        storage.serve()
    storage.connect()
    return storage


def rds_server(lab, server):
    lab.run(manual_block("rds_rdma"))
    job = server.start(f"exec rds-rdma serve {server.address}")
    job.expect("ready")
    return job


def rds_client(client, server, rounds):
    return client.start(
        f"exec rds-rdma offer {client.address} {server.address} {rounds}")
