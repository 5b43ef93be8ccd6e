# SPDX-License-Identifier: GPL-2.0
"""A user's own kernel, debugger and QEMU command line."""

import re
import shlex
import shutil
import subprocess

import pytest
from helpers import in_root, manual_blocks
from lab_process import lab_command, lab_up
from tavorlab import Config, base, cache, layers, machine, sandbox

pytestmark = pytest.mark.usefixtures("own_lab_name")


@pytest.fixture
def tree():
    """The debug kernel's build folder, which make O= has filled."""
    return base.kernel("debug").mounts["/opt/debug"] / "build"


@pytest.mark.parametrize("old, new, options, message", [
    ("9P_FS=y", "", "", "lacks CONFIG_9P_FS\n"),
    ("INTEL_IOMMU=y", "", "--iommu", "lacks CONFIG_INTEL_IOMMU\n"),
    ("MTHCA=m", "", "--driver mthca", "lacks CONFIG_INFINIBAND_MTHCA\n"),
    ("MTHCA=m", "MTHCA=y", "", "has CONFIG_INFINIBAND_MTHCA built in"),
    ("", "", "", ".ko\n")])
def test_tree_that_cannot_serve_is_refused(tree, tmp_path, old, new, options,
                                           message):
    for name in ("arch", "include", "Module.symvers", "modules.order"):
        (tmp_path / name).symlink_to(tree / name)
    (tmp_path / ".config").write_text(
        (tree / ".config").read_text().replace(old, new))
    result = lab_command("up", "--kernel-tree", tmp_path, *options.split())
    assert result.returncode == 2 and message in result.stderr


@pytest.mark.long
def test_kernel_tree_is_booted(tree):
    result = lab_command("run", "--kernel-tree", tree, "--driver",
                         "tavor,mthca", "--append", "init_on_alloc=1", "--",
                         "sh", "-ec", "uname -r; ping -c 1 -w 60 node1")
    assert result.returncode == 0, result.stderr
    assert f"[1] {base.kernel('debug').release}\n" in result.stdout


@pytest.mark.long
@pytest.mark.parametrize("kernel", ["stock", "tree"])
def test_gdb_stops_in_the_probe(kernel, tree):
    said = lab_up("--nodes", "1", "--gdb",
                  *["--kernel-tree", tree] * (kernel == "tree"))
    command = shlex.split(re.search("waits for: (gdb .*)", said)[1])
    for step in ("break tavor_probe", "continue", "print/x pdev->device",
                 "list", "delete", "break ib_register_device", "continue",
                 "delete", "break device_add", "continue", "backtrace",
                 "delete", "detach"):
        command += ["-ex", step]
    output = subprocess.run(
        sandbox.wrap(layers.root(), [*command, "-batch"], read={
            str(path): path for path in (cache.directory(), base.CHECKOUT)}),
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        timeout=180).stdout
    for expected in (r"Breakpoint 1, tavor_probe .* at \S+\.c:\d+",
                     r"\$1 = 0x5a44", r"^\d+\s+.*tavor_probe\(",
                     "Breakpoint 2, .*ib_register_device", "#0 .*device_add"):
        assert re.search(expected, output, re.MULTILINE), output
    assert "State: Active" in lab_command("ssh", "1", "ibstat").stdout
    assert lab_command("down").returncode == 0


#: In place of the lab's first program
INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mount -o bind /opt/lab/modules /usr/lib/modules
modprobe -a ib_mthca ib_umad
until ibstat | grep LinkUp; do sleep 1; done
opensm --once && ibnetdiscover
echo o >/proc/sysrq-trigger; sleep 60
"""


@pytest.mark.long
def test_command_lines_of_the_manual(tmp_path):
    files = machine.images(Config(ram=True))
    shutil.copy(files.payload / "vmlinuz", tmp_path)
    shutil.copy(files.initrd / "initrd", tmp_path)
    (tmp_path / "init").write_text(INIT)
    in_root("sh", "-ec", "cd /mnt/share; chmod +x init; "
            "echo init | cpio -o -H newc >>initrd", share=tmp_path)
    lines, = (block for block in manual_blocks("lab") if "-chardev" in block)
    output = lab_command(
        "exec", "--qemu", "--share", tmp_path, "--", "sh", "-ec", lines,
        stdin=subprocess.DEVNULL).stdout
    assert re.search(r'^\[1\]\s+"H-0002c90200001000".* lid [1-9]', output,
                     re.MULTILINE), output
