# SPDX-License-Identifier: GPL-2.0
"""Experiments on storage, with the client and the server on one machine.

ib_tavor has fast_reg=1, and ib_mthca does the best that it can.
"""

import json
import re
import statistics

from tavorlab import Lab, Node

from . import tools
from .tools import Figures

PACKAGES = ("fio", "nfs-kernel-server")
FILE_MIB = 32
DEPTHS = 1, 32
SYNC_MICROSECONDS = 1, 10, 30, 100, 300, 1000, 3000
NVME_REQUESTS = 2048
CONFIGFS = "/sys/kernel/config"


def _difference(node: Node, command: str, count: int) -> float:
    """What one more of {count} costs, without the command's own start."""
    def cost(repeats: int) -> float:
        return statistics.median(
            tools.instructions(node, command.format(count=repeats))
            for _ in range(tools.REPEATS))

    few = count // 8
    return (cost(count) - cost(few)) / (count - few)


def nfs(lab: Lab, driver: str) -> Figures:
    """Through the page cache, from a file in the server's memory."""
    node = lab[1]
    transport = "rdma,port=20049" if driver == "tavor" else "tcp"
    with tools.far_end(node, "connected"):
        node.run(f"""set -e
            modprobe -a nfsd rpcrdma
            mount -t nfsd nfsd /proc/fs/nfsd
            mount -t tmpfs export /srv
            fallocate -l {FILE_MIB}M /srv/file
            dd if=/dev/zero of=/srv/file bs=1M count={FILE_MIB} conv=notrunc
            exportfs -o rw,insecure,no_root_squash,fsid=0 '*:/srv'
            rpc.mountd -N 3
            rpc.nfsd -N 3 --grace-time 10 --rdma=20049
            nsenter --net=/run/netns/far mount -t nfs \\
                -o vers=4.2,proto={transport} {node.address}:/ /mnt""",
                 tools.PATIENCE)
        cost = _difference(
            node, "dd if=/mnt/file of=/dev/null bs=1M count={count}; "
            "dd if=/mnt/file iflag=nocache count=0", FILE_MIB)
        node.run("umount /mnt; rpc.nfsd 0; pkill mountd", tools.PATIENCE)
    return {"instructions": cost}


def _ram_disks(node: Node) -> None:
    node.run(f"""set -e
        modprobe brd rd_nr=2 rd_size={FILE_MIB * 1024 * 2}
        modprobe configfs
        mountpoint -q {CONFIGFS} || mount -t configfs none {CONFIGFS}""")


def _disk(node: Node, pattern: str) -> str:
    node.wait_until(f"test -b {pattern}")
    return node.out(f"echo {pattern}")


def srp(lab: Lab, driver: str) -> Figures:
    """One request at a time, so that none shares a sync with another."""
    node = lab[1]
    _ram_disks(node)
    gid = node.out("tr -d : </sys/class/infiniband/*/ports/2/gids/0")
    store = f"{CONFIGFS}/target/core/iblock_0/disk"
    group = f"{CONFIGFS}/target/srpt/0x{gid}/tpgt_1"
    acl = f"{group}/acls/{node.guid(1):#034x}"
    node.run(f"""set -e
        modprobe -a target_core_iblock ib_srpt sd_mod
        modprobe ib_srp cmd_sg_entries=255
        mkdir -p {store} {group}/lun/lun_0 {acl}/lun_0
        echo udev_path=/dev/ram0 >{store}/control
        echo 1 >{store}/enable
        ln -s {store} {group}/lun/lun_0/disk
        ln -s {group}/lun/lun_0 {acl}/lun_0/disk
        echo 1 >{group}/enable""", tools.PATIENCE)
    target = re.findall(f"id_ext=.*dgid={gid}\\S+", node.out("ibsrpdm -c"))[0]
    node.run(f"echo {target},max_sect=2048 "
             ">/sys/class/infiniband_srp/srp-mthca0-1/add_target")
    read = f"dd if={_disk(node, '/dev/sd?')} of=/dev/null iflag=direct"
    figures = {"4k": _difference(node, read + " bs=4k count={count}", 1024),
               "1m": _difference(node, read + " bs=1M count={count}", 64)}
    node.run("rmmod ib_srp", tools.PATIENCE)
    return figures


def rate_name(depth: int, microseconds: int) -> str:
    return f"depth {depth}, {microseconds} us"


def _read_nvme(lab: Lab, disk: str, depth: int, microseconds: int) -> Figures:
    node, requests = lab[1], NVME_REQUESTS if depth > 1 else NVME_REQUESTS // 8
    node.card_property("sync-us", microseconds)
    syncs = node.stats()["syncs"]
    report = json.loads(node.out(
        f"fio --name=read --filename={disk} --thread --ioengine=libaio "
        f"--direct=1 --rw=randread --bs=4k --iodepth={depth} "
        f"--number_ios={requests} --output-format=json", tools.PATIENCE))
    return {"rate": report["jobs"][0]["read"]["iops"],
            "syncs": (node.stats()["syncs"] - syncs) / requests}


def nvme(lab: Lab, driver: str) -> Figures:
    """Rates are in the model's time, in which an instruction takes 1 ns."""
    node = lab[1]
    _ram_disks(node)
    with tools.far_end(node, "datagram"):
        node.run(f"""set -e
            modprobe -a nvmet-rdma nvme-rdma
            cd {CONFIGFS}/nvmet
            mkdir -p subsystems/disk/namespaces/1 ports/1
            echo 1 >subsystems/disk/attr_allow_any_host
            echo /dev/ram1 >subsystems/disk/namespaces/1/device_path
            echo 1 >subsystems/disk/namespaces/1/enable
            for pair in trtype=rdma adrfam=ipv4 traddr=0.0.0.0 trsvcid=4420; do
                echo ${{pair#*=}} >ports/1/addr_${{pair%=*}}
            done
            ln -s $PWD/subsystems/disk ports/1/subsystems/
            echo transport=rdma,traddr={node.address},trsvcid=4420,nqn=disk \\
                >/dev/nvme-fabrics""", tools.PATIENCE)
        disk = _disk(node, "/dev/nvme?n1")
        runs = {(depth, delay): _read_nvme(lab, disk, depth, delay)
                for depth in DEPTHS for delay in SYNC_MICROSECONDS}
    return {rate_name(*setting): run["rate"] for setting, run in runs.items()
            } | {"syncs": runs[max(DEPTHS), 100]["syncs"]}
