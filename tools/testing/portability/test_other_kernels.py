# SPDX-License-Identifier: GPL-2.0
"""Other kernels, other architectures, and building inside a kernel tree.

test_lint.py builds for each stock kernel with W=1, and allows no warning.
"""

import re
import subprocess

import pytest
from helpers import (copy_checkout, in_long_run, in_root, labs, pci_address,
                     ping_both_ways, pingpong, transfer)
from tavorlab import base, in_tree, layers, sandbox

FOLDER = "drivers/infiniband/hw/tavor"
COMMON = ("PCI=y NET=y INET=y SMP=y MODULES=y INFINIBAND=y WERROR=y "
          "INFINIBAND_USER_ACCESS=y FTRACE=y ENABLE_DEFAULT_TRACERS=y")
#: ARCH, the compiler's prefix, and options. The frame limits are the defaults.
ARCHITECTURES = {
    "i386": ("i386", "", "X86_32=y FRAME_WARN=1024"),
    "ppc64": ("powerpc", "powerpc64-linux-gnu-",
              "PPC64=y PPC_BOOK3S_64=y PPC_PSERIES=y CPU_BIG_ENDIAN=y "
              "PPC_64K_PAGES=y FRAME_WARN=2048")}


def compile_module(architecture):
    """Build in the kernel's tree. Return a folder with ib_tavor.o."""
    name, prefix, options = ARCHITECTURES[architecture]
    return in_tree.build(f"the driver for {architecture}", [
        "in-tree.sh", name, prefix, f"{FOLDER}/", f"{FOLDER}/ib_tavor.o",
        *f"{COMMON} {options} INFINIBAND_TAVOR=m".split()])


@pytest.mark.parametrize("architecture, header", [
    ("i386", "ELF32 .* little endian .* Intel 80386"),
    ("ppc64", "ELF64 .* big endian .* PowerPC64")], ids=list(ARCHITECTURES))
@pytest.mark.long
def test_compiles_in_a_kernel_tree(architecture, header):
    built = compile_module(architecture)
    described = in_root("readelf", "--file-header", "--symbols", "--wide",
                        "/mnt/share/ib_tavor.o", share=built).stdout
    assert re.search(header, " ".join(described.split()))
    needed = re.findall(r" UND (\w+)", described)
    assert "ib_register_device" in needed
    # The kernel has none of libgcc's 64-bit division.
    assert not [name for name in needed if re.fullmatch(r"__\w+di[234]", name)]
    assert "CONFIG_NET_DEVLINK=y" in (built / ".config").read_text()


def make(folder, *words, over={}):
    """Run make in the root, with some of its files replaced."""
    return subprocess.run(sandbox.wrap(
        layers.root(), ["make", "-s", "-C", "/opt/work", *words], read=over,
        write={"/opt/work": folder}), text=True, capture_output=True)


def refusal(result):
    """The one line that is not make's own account of having failed."""
    assert result.returncode
    lines = [line for line in (result.stdout + result.stderr).splitlines()
             if not re.match(r"make(\[\d\])?: \*\*\* \[.*\] Error", line)]
    assert len(lines) == 1, lines
    return lines[0]


@pytest.mark.parametrize("kernel", ["6.12", *in_long_run("6.1", "latest")])
def test_unsupported_kernel_gets_one_line(kernel, tmp_path):
    checkout = copy_checkout(tmp_path / "checkout")
    chosen = base.kernel(kernel)
    kdir = f"KDIR={chosen.headers}"
    for option in ("CONFIG_PCI", "CONFIG_INFINIBAND", "CONFIG_NET_DEVLINK"):
        line = refusal(make(checkout, kdir, f"{option}="))
        assert "ib_tavor needs a kernel with" in line and option in line

    # As before 6.0, when devlink had no functions for a caller with its lock.
    header = in_root("realpath", f"/usr/lib/modules/{chosen.release}/source/"
                     "include/net/devlink.h").stdout.strip()
    old = tmp_path / "devlink.h"
    old.write_text((chosen.root / header[1:]).read_text().replace("devl_", ""))
    line = refusal(make(checkout, kdir, over={header: old}))
    assert "ib_tavor needs Linux 6.1 or newer" in line

    assert "no kernel headers" in refusal(make(checkout, "KDIR=/nowhere"))
    cleaned = make(checkout, kdir, "clean")
    assert (cleaned.returncode, cleaned.stderr) == (0, "")


@labs(oldest=dict(kernel="6.1"), newest=dict(kernel="latest"))
@pytest.mark.long
def test_traffic_and_recovery(lab):
    ping_both_ways(lab)
    transfer(lab[1], lab[2], 2)
    for transport in "rc", "ud":
        pingpong(lab[1], lab[2], transport)

    node = lab[2]
    node.fault("catastrophic")
    node.wait_until("dmesg | grep -q 'mthca0 recovered'")
    device = f"pci/{pci_address(node)}"
    assert "state healthy error 1 recover 1" in node.out(
        f"devlink health show {device} reporter fw_fatal")
    assert "driver ib_tavor" in node.out(f"devlink dev info {device}")
    lab.bring_up()
    ping_both_ways(lab)
    pingpong(lab[1], lab[2], "rc")
