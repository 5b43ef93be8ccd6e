# SPDX-License-Identifier: GPL-2.0
"""An owner's machine, as layers on the lab's root, and booting it.

Whatever compiles or indexes runs on the host, since an emulated CPU is too
slow. The guest then boots exactly what that left.
"""

import contextlib
import functools
import re
import subprocess

from helpers import ping_both_ways
from tavorlab import Config, Lab, base, build, layers, sandbox, sources

KERNEL = "6.12"
PACKAGED = ("Kbuild", "Makefile", "dkms.conf", "drivers", "include", "kunit",
            "tools/packaging", "Documentation/install.rst")

#: ib_mthca in the barest initramfs, and options for ib_mthca.
#: Without the modules for other hardware, each depmod is many seconds shorter.
OWNER = """
cd /usr/lib/modules/{release}/kernel
rm -r sound net/netfilter
find drivers fs -mindepth 1 -maxdepth 1 | grep -v -E \
    '/(infiniband|virtio|char|scsi|9p|netfs|overlayfs|configfs|autofs)$' |
    xargs rm -r
depmod {release}
echo 'options ib_mthca num_cq=4096 msi_x=0 fmr_reserved_mtts=1024' \
    >/etc/modprobe.d/site.conf
printf '%s\\n' MODULES=list BUSYBOX=n RESUME=none \
    >/etc/initramfs-tools/conf.d/site
echo ib_mthca >>/etc/initramfs-tools/modules
update-initramfs -c -k {release}
"""

#: Where Debian's initramfs would mount the root, hand over to the lab's init.
MOUNT_ROOT = b"""
mountroot() {
    for card in /sys/bus/pci/drivers/ib_*/0000:*; do
        echo "initramfs: $card" >/dev/kmsg
    done
    udevadm control --exit
    umount /dev/pts
    /lab/busybox rm -r /dev/pts /dev/fd /dev/stdin /dev/stdout /dev/stderr
    exec /lab/busybox sh /lab/init
}
"""
#: Each of these units and modules would cost an emulated CPU seconds.
KERNEL_WORDS = " ".join([
    "boot=lab quiet loglevel=5 modprobe.blacklist=ib_iser,rpcrdma,ip_tables",
    *(f"systemd.mask={unit}.service" for unit in (
        "srp_daemon", "srp_daemon_port@", "rdma-ndd", "systemd-binfmt",
        "e2scrub_reap"))])
JOIN_INITRD = """
mkdir -p more/lab more/scripts
cp mount-root more/scripts/lab
cd more
cpio --quiet -i init 'modules*' <../lab-initrd
mv init lab
cp /usr/bin/busybox lab
cp /boot/initrd.img-{release} /opt/out/initrd
truncate -s %4 /opt/out/initrd
find . | cpio --quiet -o -H newc >>/opt/out/initrd
"""


def release():
    return base.kernel(KERNEL).release


@functools.cache
def owner():
    return layers.add(layers.root("tools"), "the owner's root",
                      OWNER.format(release=release()))


@functools.cache
def checkout():
    return sources.snapshot(*PACKAGED)


def manual(label):
    """The commands that install.rst gives after a '.. test: LABEL' comment."""
    text = (base.CHECKOUT / "Documentation/install.rst").read_text()
    block = re.search(rf"^\.\. test: {label}\n.*?::\n\n(.*?)\n(\n|\Z)", text,
                      re.MULTILINE | re.DOTALL)[1]
    return block.replace("sudo ", "") + "\n"


def as_owner(script):
    """Make a script see the guest's kernel as the running one."""
    return f"""
mkdir /tmp/bin
printf '%s\\n' '#!/bin/sh' '[ "$*" != -r ] || exec echo {release()}' \
    'exec /usr/bin/uname "$@"' >/tmp/bin/uname
chmod +x /tmp/bin/uname
export PATH=/tmp/bin:$PATH DEBIAN_FRONTEND=noninteractive MAKEFLAGS=-j$(nproc)
echo 'APT::Get::Assume-Yes "true"; APT::Sandbox::User "root";' >/tmp/apt.conf
export APT_CONFIG=/tmp/apt.conf
{script}"""


def look(root, script):
    """Run a script, read-only, on the host, and return what it prints."""
    result = subprocess.run(sandbox.wrap(root, ["sh", "-e", "-c", script]),
                            text=True, capture_output=True)
    assert not result.returncode, result.stdout + result.stderr
    return result.stdout


def log(root):
    return (root / layers.LOG).read_text()


def _initrd(root):
    payload = build.payload(base.kernel(KERNEL), need_driver=False)
    files = {"mount-root": MOUNT_ROOT,
             "lab-initrd": (payload / "initrd").read_bytes()}
    return layers.add(
        root, "the owner's initramfs", JOIN_INITRD.format(release=release()),
        {name: sources.File(data, False) for name, data in files.items()}
    ) / layers.OUT


@contextlib.contextmanager
def boot(root, initramfs=True, systemd=True, **fields):
    """Machines in which the lab loads no RDMA module.

    Without systemd, which is slow to boot, udev runs only in the initramfs.
    """
    if initramfs:
        fields["initrd"] = _initrd(root)
    with Lab(Config(kernel=KERNEL, driver="none", systemd=systemd,
                    root=root, append=KERNEL_WORDS, **fields)) as lab:
        # Without systemd the lab covers the root's modules with its own.
        lab.run("udevadm settle --timeout 600" if systemd
                else "umount /usr/lib/modules", timeout=600)
        yield lab
        problems = lab.problems()
        assert not problems, "\n".join(problems)


def drivers(node):
    """The driver of each card that has one."""
    return node.out("lspci -k -d ::0c06 | "
                    "sed -n 's/.*driver in use: //p'").split()


def initramfs_drivers(node):
    return re.findall(r"initramfs: .*/(ib_\w+)/", node.dmesg())


def ping_over_ipoib(lab):
    """Udev must have loaded the modules for it, and has named the devices."""
    for node in lab:
        node.wait_until("test -d /sys/module/ib_umad -a "
                        "-d /sys/module/ib_ipoib && udevadm settle", 300)
    lab.start_sm()
    lab.wait_active()
    for node in lab:
        name = node.out("grep -lx 0 /sys/class/net/ib*/dev_port").split("/")[4]
        node.run(f"ip address replace {node.address}/24 dev {name} && "
                 f"ip link set {name} up")
    ping_both_ways(lab)
    lab.stop_sm()
