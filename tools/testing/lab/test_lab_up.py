# SPDX-License-Identifier: GPL-2.0
"""A lab that stays up: 'lab up', 'ssh', 'status' and 'down'."""

import os
import pty
import shutil
import signal
import stat
import subprocess

import pytest
from helpers import copy_checkout, manual_blocks
from lab_process import (BARE, LAB, UNPRIVILEGED, descendants, is_running,
                         lab_command, lab_facts, lab_up)
from tavorlab import cache, wait_for

pytestmark = pytest.mark.usefixtures("own_lab_name")


def processes():
    keeper = int(lab_facts()["process"])
    return [keeper, *descendants(keeper)]


def check_gone(started):
    assert len(started) > 1
    wait_for(lambda: not any(map(is_running, started)), "their end", 30)
    assert not lab_facts()
    result = lab_command("ssh", "1", "true")
    assert result.returncode == 1
    # The second form is for when another test's lab is up.
    assert "no lab is up" in result.stderr or \
        f"no lab named {os.environ['TAVOR_LAB_NAME']} is up" in result.stderr


@pytest.mark.long
def test_up_ssh_and_down(own_lab_name):
    """All of it without privilege."""
    def lab(*arguments, **options):
        return lab_command(*UNPRIVILEGED, LAB, *arguments, program="unshare",
                           **options)

    assert lab("up", *BARE).returncode == 0
    started = processes()
    assert lab_facts()["command"] == "lab up --nodes 1 --driver none"
    assert stat.S_IMODE(os.stat(lab_facts()["logs"]).st_mode) == 0o700
    second = lab("up", *BARE)
    assert second.returncode == 1 and f"process: {started[0]}" in second.stderr

    data = os.urandom(1 << 19).hex()
    result = lab("ssh", "1", "tee /tmp/kept; echo $LAB_NODE >&2; exit 7",
                 input=data)
    assert (result.returncode, result.stderr) == (7, "1\n")
    assert result.stdout == data
    result = lab("ssh", "node1", "--", "wc", "-c", "/tmp/kept;", "labctl stats")
    assert result.stdout.startswith(f"{len(data)} /tmp/kept\ncommands 0\n")
    assert lab("ssh", "1", "printenv OMPI_ALLOW_RUN_AS_ROOT").stdout == "1\n"
    result = lab("down", env=os.environ | {"TAVOR_LAB_NAME": "mistyped"})
    assert own_lab_name in result.stderr
    result = lab("ssh", "2")
    assert result.returncode == 2 and "there is no node 2" in result.stderr

    assert lab("down").returncode == 0
    check_gone(started)
    assert lab("down").returncode == 0


@pytest.mark.parametrize("words, message", [
    ("up --ram", "has no sshd"), ("up --param colour=red", "'colour'"),
    ("ssh first", "is not a node")])
def test_bad_option(words, message):
    result = lab_command(*words.split())
    assert result.returncode == 2 and message in result.stderr
    assert not lab_facts()


@pytest.mark.long
def test_lab_that_cannot_start_is_not_up():
    result = lab_command("up", *BARE, "--card", "colour=red")
    assert result.returncode == 1 and "colour" in result.stderr
    assert not lab_facts()


@pytest.mark.long
def test_interrupted_up_leaves_no_machine():
    with subprocess.Popen([LAB, "up", *BARE]) as process:
        wait_for(lambda: "logs" in lab_facts() and len(processes()) > 2,
                 "the boot", 600)
        started = processes()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
    check_gone(started)


@pytest.mark.long
@pytest.mark.parametrize("mishap", ["killed", "stopped", "cache_deleted",
                                    "checkout_deleted"])
def test_lab_can_always_be_ended(mishap, own_lab_name, tmp_path):
    lab_up(*BARE, program=copy_checkout(tmp_path / "clone") / "tools/lab/lab")
    started = processes()
    if mishap == "killed":
        os.kill(started[0], signal.SIGKILL)
    elif mishap == "cache_deleted":
        (cache.directory("up") / own_lab_name).unlink()
    else:
        if mishap == "stopped":
            for process in started:
                os.kill(process, signal.SIGSTOP)
        else:
            shutil.rmtree(tmp_path / "clone")
        assert lab_command("down").returncode == 0
    check_gone(started)


@pytest.mark.long
def test_lab_that_waits_for_gdb_ends_with_its_cache(own_lab_name):
    lab_up("--nodes", "1", "--gdb")
    started = processes()
    (cache.directory("up") / own_lab_name).unlink()
    check_gone(started)


@pytest.mark.long
def test_warning_is_reported_while_gdb_holds_the_node():
    lab_up("--nodes", "1", "--gdb")
    with open(f"{lab_facts()['logs']}/node1.console", "a") as console:
        console.write("[ 9.0] WARNING: CPU: 0 PID: 1 at nowhere\n")
    result = lab_command("down")
    assert result.returncode == 1 and "the kernel warned" in result.stderr


@pytest.mark.long
def test_panic_leaves_the_other_node_and_is_reported():
    lab_up("--switch")
    lab_command("ssh", "1", "echo c >/proc/sysrq-trigger")
    wait_for(lambda: "node1.console" in lab_command("ssh", "1", "true").stderr,
             "the news")
    assert "LinkUp" in lab_command("ssh", "2", "ibstat").stdout
    result = lab_command("down")
    assert result.returncode == 1 and "Kernel panic" in result.stderr


@pytest.mark.long
def test_shell_on_a_terminal():
    lab_up(*BARE)
    ours, theirs = pty.openpty()
    with subprocess.Popen([LAB, "ssh", "1"], stdin=theirs, stdout=theirs,
                          stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, b"tty && labctl stats >/dev/null && exit 4; exit\n")
        assert process.wait(120) == 4
    os.close(ours)


@pytest.mark.long
def test_session_of_the_manual(tmp_path):
    session, = (block for block in manual_blocks("lab") if "mpiexec" in block)
    result = lab_command("-ec", session, program="sh",
                         cwd=copy_checkout(tmp_path))
    assert result.returncode == 0, result.stderr
    for number in range(1, 5):
        assert f"of 4 is right on node{number}\n" in result.stdout
    assert not lab_facts()
