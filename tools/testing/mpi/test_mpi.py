# SPDX-License-Identifier: GPL-2.0
"""Debian's MPICH and Open MPI over four hosts, set up as the manual says."""

import functools
import re
import tempfile
from pathlib import Path

import pytest
from cluster import MPI_PACKAGES, four_hosts
from helpers import MIB, in_root, manual_blocks
from tavorlab import layers

pytestmark = four_hosts

#: Each rank sends at least this much to the next.
SENT = 7 * MIB
MTU = 2048


@functools.cache
def compiled(library):
    with tempfile.TemporaryDirectory() as folder:
        in_root(f"mpicc.{library}", "-O2", "-Wall", "-Wextra", "-Werror",
                "-Itools/testing/guest/lib", "tools/testing/mpi/mpi-job.c",
                "tools/testing/guest/lib/check.c", "-o", "/mnt/share/job",
                root=layers.with_packages(layers.root(), MPI_PACKAGES),
                share=Path(folder))
        return Path(folder, "job").read_bytes()


def from_manual(words):
    block, = (block for block in manual_blocks("mpi") if words in block)
    return block


def run_job(lab, command):
    """Return for each host the bytes that went over verbs, and over IPoIB."""
    def counts():
        return [(node.stats()["packets_sent"], *map(int, node.out(
            "cd /sys/class/net/ib0/statistics; cat tx_packets tx_bytes")
            .split())) for node in lab]

    program = compiled(re.search(r"mpiexec\.(\w+)", command)[1])
    for node in lab:
        node.run("cat >/tmp/job && chmod +x /tmp/job", stdin=program)
    before = counts()
    output = lab[1].out(f"cd /tmp; {command}", 600)
    assert sorted(re.findall("^rank .*", output, re.MULTILINE)) == [
        f"rank {node.number - 1} of 4 is right on node{node.number}"
        for node in lab], output
    grown = [[new - old for old, new in zip(*pair)]
             for pair in zip(before, counts())]
    return [((card - ipoib) * MTU, size) for card, ipoib, size in grown]


def check_over_verbs(lab, command):
    for verbs, ipoib in run_job(lab, command):
        assert verbs > SENT and ipoib < SENT / 16


def test_mpich(lab):
    check_over_verbs(lab, from_manual("mpiexec.mpich"))


@pytest.mark.long
def test_open_mpi_over_ucx(lab):
    check_over_verbs(lab, from_manual("--mca pml ucx"))


@pytest.mark.long
def test_open_mpi_over_libfabric(lab):
    check_over_verbs(lab, from_manual("--mca mtl ofi"))


@pytest.mark.long
def test_open_mpi_left_alone_uses_tcp(lab):
    """So the counters can tell the two apart."""
    command = re.sub(r"--mca \w+ ucx", "", from_manual("--mca pml ucx"))
    for verbs, ipoib in run_job(lab, command):
        assert verbs < SENT / 4 and ipoib > SENT


@pytest.mark.long
@pytest.mark.spoils
def test_cards_that_udev_has_renamed(lab):
    lab.run("rdma dev set mthca0 name ibp1s0")
    for node in lab:
        node.run("cat >/etc/ucx/ucx.conf",
                 stdin=from_manual("FLUSH_MODE").encode())
    check_over_verbs(lab, from_manual("mpiexec.mpich"))
    check_over_verbs(lab, from_manual("--mca pml ucx"))
