# SPDX-License-Identifier: GPL-2.0
"""tools/lab/lab, as a user runs it."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import copy_checkout, in_root
from lab_process import (BARE, LAB, UNPRIVILEGED, descendants, is_running,
                         lab_command)
from tavorlab import base, cache, layers, sources, wait_for


def end_with_signal(process, number):
    """Signal the lab, and fail unless all that it started goes with it."""
    started = descendants(process.pid)
    assert started
    process.send_signal(number)
    assert process.wait(60) == (-number if number == signal.SIGKILL
                                else 128 + number)
    wait_for(lambda: not any(map(is_running, started)), "its children", 10)


@pytest.mark.parametrize("options, message", [
    ("--nodes 9", "invalid choice"),
    ("--kernel 5.4", "invalid choice"),
    ("--driver mlx4", "unknown driver 'mlx4'"),
    ("--nodes 1 --driver tavor,mthca", "one for each node"),
    ("--card ddr", "is not KEY=VALUE"),
    ("--card id=6340", "id must be one of 5a44, 6278, 6282, 6274, 5e8c"),
    ("--card id=5a44+6282", "give one value, or one for each card"),
    ("--card ddr=lots", "ddr must be a number of MiB"),
    ("--card msix=yes", "msix must be on or off"),
    ("--card 3:srq=off", "there is no node 3"),
    ("--memory 16", "at least 256 MiB"),
    ("--timeout 0", "is not a time in seconds"),
    ("--share /no/such/folder", "not a folder"),
    ("--pcap /no/such/folder/file", "no folder /no/such/folder"),
    ("--package ../hello", "not the name of a Debian package"),
    ("--package gcc-", "not the name of a Debian package"),
    ("--package hello --ram", "no added packages"),
    ("--icount", "one node with one CPU"),
    ("--icount --nodes 1 --switch", "and no switch"),
    ("--nodes 7 --cards 2", "the switch has ports for 12 cards"),
    ("--nodes 3 --cards 0 --driver none", "nothing for a switch"),
    ("--systemd", "systemd finds no ib_tavor"),
    ("--systemd --driver mthca --kernel debug", "modules of Debian's kernels"),
    ("--systemd --driver mthca --gdb", "before gdb could attach"),
    ("--kernel-tree . --kernel 6.1", "not both"),
    ("--kernel-tree /no/such/folder", "is not a built kernel"),
    ("--param =1", "is not NAME=VALUE"),
    ("--param msi_x=0 --driver none", "no module takes the parameters"),
    ("--param msi-x=0 --param dyndbg --param fmr_reserved_mtts=1 --param "
     "cmd_timeout_ms=1 --param num_qps=1", "has a parameter 'num_qps'")])
def test_bad_option(options, message):
    result = lab_command("run", *options.split(), "--", "true")
    assert result.returncode == 2 and message in result.stderr


def test_card_option_that_the_model_refuses():
    result = lab_command("run", *BARE, "--card", "colour=red", "--", "true")
    assert result.returncode == 1 and "colour" in result.stderr


@pytest.mark.long
def test_nodes_are_ready_and_stay_up(tmp_path, driver):
    """Node 1 ends at once, and must still answer node 2."""
    script = """echo "$LAB_NODE $(id -u)" >/mnt/share/$LAB_NODE; printf %s "$0"
        [ $LAB_NODE = 1 ] || { ping -qc2 -i.2 -w20 192.0.2.1 >&2 && exit 7; }"""
    result = lab_command("run", "--driver", driver, "--share", tmp_path, "--",
                         "sh", "-c", script, "it's  one word")
    assert result.returncode == 7
    assert sorted(result.stdout.splitlines()) == ["[1] it's  one word",
                                                  "[2] it's  one word"]
    assert "node 2: the command ended with status 7" in result.stderr
    assert [(tmp_path / name).read_text() for name in "12"] == ["1 0\n",
                                                                "2 0\n"]


@pytest.mark.long
def test_udev_has_loaded_the_driver_and_named_its_device():
    script = """cat /sys/module/ib_mthca/parameters/num_qp
        ls /sys/class/infiniband
        cat /sys/class/net/ib0/carrier"""
    result = lab_command("run", "--nodes", "1", "--systemd", "--driver",
                         "mthca", "--param", "num_qp=4096", "--", "sh", "-ec",
                         script)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == ["4096", "ibp1s0", "1"]


@pytest.mark.long
def test_timeout():
    result = lab_command("run", *BARE, "--timeout", "1", "--", "sleep", "99")
    assert result.returncode == 124 and "timed out after 1 s" in result.stderr


def test_warning_and_violation_fail_a_command_that_succeeds():
    # The card's registers may be read only in whole words.
    script = """echo '<4>WARNING: CPU: 0 PID: 1 at nowhere' >/dev/kmsg
        cd /sys/bus/pci/devices/0000:01:00.0 && echo 1 >enable
        read -r bar _ <resource
        busybox devmem $((bar + 0x80698)) 8"""
    result = lab_command("run", *BARE, "--", "sh", "-ec", script)
    assert result.returncode == 1
    assert "ended with status" not in result.stderr
    assert "the kernel warned" in result.stderr
    assert "tavor: violation: " in result.stderr


@pytest.mark.long
def test_panic_names_its_log():
    result = lab_command("run", *BARE, "--", "sh", "-c",
                         "echo c >/proc/sysrq-trigger")
    assert result.returncode == 1
    assert "Kernel panic" in result.stderr and "node1.console" in result.stderr


@pytest.mark.long
def test_shell_runs_a_script():
    result = lab_command("shell", *BARE, input="hostname\nexit 3\n")
    assert (result.returncode, result.stdout) == (3, "node1\n")


@pytest.mark.long
def test_shell_on_a_terminal_passes_ctrl_c_to_the_guest():
    ours, theirs = pty.openpty()
    with subprocess.Popen([LAB, "shell", *BARE], stdin=theirs, stdout=theirs,
                          stderr=theirs) as process:
        os.close(theirs)
        for awaited, keys in ((b"# ", b"tty; sleep 999\r"), (b"/pts/", b"\x03"),
                              (b"# ", b"exit 4\r")):
            seen = b""
            while awaited not in seen:
                seen += os.read(ours, 4096)
            time.sleep(1)
            os.write(ours, keys)
        assert process.wait(60) == 4
    os.close(ours)


@pytest.mark.long
def test_package_is_added_without_privilege():
    """This package has a dependency, makes a user and gives files to it."""
    result = lab_command(*UNPRIVILEGED, LAB, "run", *BARE, "--package",
                         "nfs-common", "--", "sh", "-ec",
                         "id -u; id -un statd; rpcinfo -p 2>&1 | grep -q "
                         "portmapper; showmount --version; exit 7",
                         program="unshare")
    assert result.returncode == 7, result.stderr
    assert result.stdout.startswith("0\nstatd\nshowmount for ")
    assert "statd" not in (layers.root() / "etc/passwd").read_text()
    assert not (layers.root() / "usr/sbin/showmount").exists()

    result = lab_command("exec", "--package", "nfs-common", "--", "showmount",
                         "--version")
    assert result.stdout.startswith("showmount for ")
    assert "lab: building" not in result.stderr


@pytest.mark.long
def test_unknown_package_is_named():
    """To apt, a name with a dot could also be a pattern."""
    result = lab_command("exec", "--package", "h.llo", "--", "true")
    assert result.returncode == 1
    assert "Unable to locate package h.llo" in result.stderr
    assert not list(cache.directory("root-packages").glob("*.new"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_interrupted_run_leaves_no_machine(number):
    with subprocess.Popen([LAB, "run", *BARE, "--", "sh", "-c",
                           "echo up; sleep 999"],
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        end_with_signal(process, number)


@pytest.fixture
def clone(tmp_path):
    """A checkout whose lab has never built the test module that it holds."""
    folder = copy_checkout(tmp_path) / "tools/testing/kernel"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "Kbuild").write_text(f"# {os.urandom(8).hex()}\nobj-m := one.o\n")
    return tmp_path


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_interrupted_build_is_not_taken_for_finished(clone, number):
    """This build never ends by itself, so a second run must start it anew."""
    folder = clone / "tools/testing/kernel"
    with open(folder / "Kbuild", "a") as kbuild:
        kbuild.write("$(shell touch /opt/out/half-made; sleep 999)\n")
    entries = cache.directory("test-modules")
    for _ in range(2):
        with subprocess.Popen([clone / "tools/lab/lab", "build", "guest"],
                              stderr=subprocess.PIPE, text=True) as process:
            assert "lab: building the test modules\n" in process.stderr
            wait_for(lambda: list(entries.glob("*/half-made")), "the build")
            end_with_signal(process, number)
        left = [path.parent for path in entries.glob("*/half-made")]
        assert all(path.suffix == ".new" for path in left)
        assert number == signal.SIGKILL or not left


@pytest.mark.long
def test_failed_build_names_its_cause_and_its_log(clone):
    (clone / "tools/testing/kernel/one.c").write_text("#error on purpose\n")
    result = lab_command("build", "guest", program=clone / "tools/lab/lab")
    assert result.returncode == 1 and "on purpose" in result.stderr
    assert "on purpose" in Path(result.stderr.split()[-1]).read_text()


def test_missing_host_tool_is_named(tmp_path):
    result = lab_command(LAB, "build", program=sys.executable, env={
        "PATH": str(tmp_path), "TAVOR_LAB_CACHE": str(tmp_path)})
    assert result.returncode == 1
    assert "apt-get install -y bubblewrap" in result.stderr


def test_setup_installs_with_sudo(tmp_path):
    """The host is a folder of programs, whose sudo only records its command."""
    for name, script in (("sudo", f'echo "$@" >{tmp_path}/asked'),
                         ("apt-get", "exit 1"), ("mmdebstrap", "exit 1")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    result = lab_command(*UNPRIVILEGED, sys.executable, LAB, "setup",
                         program=shutil.which("unshare"),
                         env={"PATH": str(tmp_path)})
    assert result.returncode == 0, result.stderr
    assert "apt-get install -y bubblewrap uidmap python3-pytest-xdist " in \
        (tmp_path / "asked").read_text()


def test_patch_that_no_longer_applies_is_named(tmp_path):
    """As when Debian's QEMU has gained the same correction."""
    patch = sources.RECIPES / "patches/stale-int3.patch"
    name = "target/i386/tcg/excp_helper.c"
    (tmp_path / name).parent.mkdir(parents=True)
    shutil.copy(base.qemu_tree() / "src" / name, tmp_path / name)
    result = in_root("env", "-C", "/mnt/share",
                     sources.RECIPES / "apply-patches.sh", patch,
                     share=tmp_path, check=False)
    assert result.returncode == 1
    assert "stale-int3.patch no longer applies" in result.stderr


def test_exec_finds_every_layer():
    script = """ls test_demo.py $KDIR/.config /boot/vmlinuz-6.1.* /opt/linux
        which tshark dkms sparse sphinx-build powerpc64-linux-gnu-gcc
        cut -d . -f 1 /etc/debian_version; exit 5"""
    result = lab_command("exec", "--", "sh", "-ec", script,
                         cwd=Path(__file__).parent)
    assert result.returncode == 5 and result.stdout.endswith("\n13\n")
