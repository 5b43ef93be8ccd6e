# SPDX-License-Identifier: GPL-2.0
"""An owner's machine, as layers on the lab's root, and booting it.

Whatever compiles or indexes runs on the host, since an emulated CPU is too
slow. The guest then boots exactly what that left.
"""

import contextlib
import functools
import re
import subprocess
import textwrap

from faults import NO_BACK_OFF, PORT_ACTIVE, Card
from helpers import ping, ping_both_ways
from tavorlab import (Config, Lab, base, build, layers, sandbox, sources,
                      wait_for)
from tavorlab.errors import Timeout

KERNEL = "6.12"
FIRST_RELEASE = "d481648"
PACKAGED = ("Kbuild", "Makefile", "dkms.conf", "drivers", "include", "kunit",
            "tools/check", "tools/packaging", "Documentation/install.rst",
            "Documentation/operating.rst", "Documentation/real-card.rst")

#: ib_mthca in the barest initramfs, and options for ib_mthca.
#: Without the modules for other hardware, each depmod is many seconds shorter.
OWNER = """
cd /usr/lib/modules/{release}/kernel
rm -r sound net/netfilter
mv drivers/net/bonding net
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
    [ "$LAB_NODE" != "$PLAIN_NODE" ] || unset LAB_SYSTEMD
    exec /lab/busybox sh /lab/init
}
"""
#: Each of these units and modules would cost an emulated CPU seconds.
KERNEL_WORDS = " ".join([
    "boot=lab quiet loglevel=5 modprobe.blacklist=ib_iser,rpcrdma,ip_tables",
    NO_BACK_OFF,
    *(f"systemd.mask={unit}.service" for unit in (
        "srp_daemon", "srp_daemon_port@", "rdma-ndd", "systemd-binfmt",
        "e2scrub_reap"))])
CLONE = """
git init -q
git add .
git -c user.name=test -c user.email=test@test.invalid commit -q -m test
git clone -q file://$PWD /tmp/clone
cd /tmp/clone
"""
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


def manual(label, page="install"):
    """The block that a page gives after a '.. test: LABEL' comment."""
    text = (base.CHECKOUT / f"Documentation/{page}.rst").read_text()
    block = re.search(rf"^\.\. test: {label}\n.*?::[ \w]*\n\n(.*?)\n(\n|\Z)",
                      text, re.MULTILINE | re.DOTALL)[1]
    return textwrap.dedent(block).replace("sudo ", "") + "\n"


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


def installed(way):
    """The owner's root, once the manual's commands for that way have run."""
    script = (CLONE if way == "dkms" else "") + manual(way)
    return layers.add(owner(), f"the {way} installation", as_owner(script),
                      checkout())


def upgraded():
    """The owner's root with the package of 0.1.0, and then today's."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], check=True,
                             cwd=base.CHECKOUT, capture_output=True).stdout
    old = layers.add(owner(), "the first release", as_owner(
        "tar -xf release.tar && make deb && apt-get install ./build/*.deb"),
        {"release.tar": sources.File(archive, False)})
    return layers.add(old, "the upgrade", as_owner(manual("deb")), checkout())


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
def boot(root, initramfs=True, plain_node=0, **fields):
    """Machines in which the lab loads no RDMA module.

    A plain node has no systemd, which is slow to boot, and udev only in the
    initramfs.
    """
    if initramfs:
        fields["initrd"] = _initrd(root)
    with Lab(Config(kernel=KERNEL, driver="none", systemd=True, root=root,
                    append=f"{KERNEL_WORDS} PLAIN_NODE={plain_node}",
                    **fields)) as lab:
        for node in lab:
            # Without systemd the lab covers the root's modules with its own.
            node.run("umount /usr/lib/modules" if node.number == plain_node
                     else "udevadm settle --timeout 600", timeout=600)
        yield lab
        problems = lab.problems()
        assert not problems, "\n".join(problems)


def drivers(node):
    """The driver of each card that has one."""
    return node.out("lspci -k -d ::0c06 | "
                    "sed -n 's/.*driver in use: //p'").split()


def parameter(node, name, module="ib_tavor"):
    return node.out(f"cat /sys/module/{module}/parameters/{name}")


def initramfs_drivers(node):
    return re.findall(r"initramfs: .*/(ib_\w+)/", node.dmesg())


def wait_for_udev(node):
    """It loads the modules for OpenSM and IPoIB, and names the devices."""
    node.wait_until("[[ $(</sys/module/ib_umad/initstate) = live && "
                    "$(</sys/module/ib_ipoib/initstate) = live ]] && "
                    "udevadm settle", 300)


def interface(node, port=1):
    """The name of a port's IPoIB interface."""
    return node.out(f"grep -lx {port - 1} /sys/class/net/ib*/dev_port"
                    ).split("/")[4]


def ping_over_ipoib(lab):
    for node in lab:
        wait_for_udev(node)
    lab.start_sm()
    lab.wait_active()
    for node in lab:
        name = interface(node)
        node.run(f"ip address replace {node.address}/24 dev {name} && "
                 f"ip link set {name} up")
    ping_both_ways(lab)
    lab.stop_sm()


class ManagerHost:
    """Node 1, which runs Debian's OpenSM units. Nothing here restarts them."""

    def __init__(self, lab):
        self.lab, self.node, self.card = lab, lab[1], Card(lab[1])
        wait_for_udev(self.node)
        # At their first start the OpenSMs race to make this; a loser exits.
        self.node.run("mkdir /var/cache/opensm && systemctl unmask opensm")

    def unit(self, port, card=0):
        return f"opensm@{self.node.guid(port, card):#018x}.service"

    def managers(self):
        """The process id of each OpenSM, by its port's GUID."""
        return {int(guid, 16): int(pid) for pid, guid in re.findall(
            r"(\d+) \S+ --guid (\w+)",
            self.node.run("pgrep -ax opensm", check=False).stdout)}

    def log_size(self):
        return sum(map(int, self.node.out(
            "stat -c %s /var/log/opensm.*.log").split()))

    def restarts(self):
        """The process ids of the services that are to restart an OpenSM."""
        return self.node.run("pgrep -f '[i]b_tavor-opensm restart'",
                             check=False).stdout.split()

    def wait_for_restarts(self):
        """Wait until nothing is left that could start an OpenSM."""
        self.node.run("udevadm settle && while systemctl --quiet is-active "
                      "'ib_tavor-opensm-*'; do sleep 1; done")

    def wait_active(self, ports=(1, 2)):
        try:
            wait_for(lambda: all(self.card.stats()[f"port{port}_state"]
                                 == PORT_ACTIVE for port in ports),
                     "the ports to become ACTIVE", 60)
        except Timeout:
            print(self.node.run("journalctl -n 60 -o short-monotonic; "
                                "rdma link; tail /var/log/opensm.*",
                                check=False).stdout)
            raise

    def check_subnet(self):
        """The peer speaks first: a ping from here would renew its neighbour."""
        self.wait_active()
        ping(self.lab[2], self.node.address)

    def fail(self):
        """Make the card fail, and wait until the driver has started it."""
        starts = self.card.stats()["cmd_INIT_HCA"]
        self.card.fault("catastrophic")
        wait_for(lambda: self.card.stats()["cmd_INIT_HCA"] > starts, "a start")

    def reset(self, times=1):
        self.node.run(f"for _ in {{1..{times}}}; do "
                      f"echo 1 >{self.card.path}/reset || exit; done")

    def suspend(self):
        """Go only as far as freezing the processes, which this root survives.

        The driver has taken the card down by then.
        """
        self.node.run("echo 1 >/sys/module/suspend/parameters/pm_test_delay && "
                      "echo freezer >/sys/power/pm_test && "
                      "echo mem >/sys/power/state")

    def lose_card(self):
        """Have the driver leave the card off, and wait for OpenSM's end."""
        self.card.fault(f"cmd-fail op={self.card.start_command} count=0; "
                        "catastrophic")
        wait_for(lambda: "left off" in self.node.dmesg(clear=True),
                 "the driver to give up")
        self.node.run("udevadm settle")
        self.card.fault("none")
