# SPDX-License-Identifier: GPL-2.0
"""A cable or a card fails under each storage protocol's load."""

import time

import pytest
from faults import Card
from helpers import MIB, labs, ping_both_ways
from kernel_log import KernelLog
from run_plan import STOCK_KERNELS
from storage import (KIB, TIMEOUT, Srp, connected, each_protocol,
                     rds_client, rds_server, storage_hosts)
from tavorlab import wait_for

pytestmark = [storage_hosts, pytest.mark.long,
              pytest.mark.usefixtures("tavor_only")]

#: The client is node 2.
FAMILIES = dict(ddr=dict(card="1:id=6282 2:id=5a44"),
                icm=dict(card="1:id=5a44 2:id=6274"))
MACHINES = {f"{kernel}-{family}": dict(kernel=kernel, **fields)
            for kernel in STOCK_KERNELS for family, fields in FAMILIES.items()}
CABLE_OUT_SECONDS = 15
#: Consumers hold a recovery up: RDS's client for 20 s, and ib_srp for 15.
RECOVERY_SECONDS = 45
#: Written before the fault, and read after it
KEPT = dict(rw="write", bs=64 * KIB, size=2 * MIB)
AFTERWARDS = dict(rw="randwrite", bs=16 * KIB, size=MIB, offset=2 * MIB)


def wait_for_load(node, job):
    enough = node.stats()["syncs"] + 20
    wait_for(lambda: node.stats()["syncs"] > enough or job.status is not None,
             "the load", TIMEOUT)
    assert job.status is None, job.stdout + job.stderr


def pull_cable(lab):
    with lab[2].cables_out():
        time.sleep(CABLE_OUT_SECONDS)


def fail_card(node):
    log = KernelLog(node)
    Card(node).fault("catastrophic")
    log.within(RECOVERY_SECONDS, log.wait("card stopped"),
               log.wait("mthca0 recovered"), "the recovery")
    log.close()


FAULTS = dict(cable=pull_cable, server=lambda lab: fail_card(lab[1]),
              client=lambda lab: fail_card(lab[2]))


def suffer(lab, fault):
    FAULTS[fault](lab)
    lab.bring_up()
    ping_both_ways(lab)
    if fault == "server":
        Srp(lab[2], lab[1]).serve_again()


@labs(**MACHINES)
@each_protocol
@pytest.mark.parametrize("fault", FAULTS)
def test_fault_under_load(lab, protocol, fault):
    server, client = lab
    storage = connected(protocol, client, server)
    storage.fio(KEPT)
    load = client.start(f"exec disk-load run {storage.path} {KEPT['size']}",
                        stdin=None)
    wait_for_load(client, load)

    suffer(lab, fault)
    if load.status is None:
        load.write(b"")
    result = load.wait(TIMEOUT, check=False)
    assert "wrong data" not in result.stderr
    if fault == "client" and not storage.outlasts_recovery:
        assert result.status
        storage.connect()
    elif protocol == "srp":
        # By default its requests fail after 15 s, while it goes on trying.
        client.wait_until(f"dd if={storage.path} of=/dev/null count=1 "
                          "iflag=direct", TIMEOUT)
    else:
        assert not result.status
    # In two runs: fio replaces a file that is too short for any job of a run.
    storage.fio(KEPT | dict(rw="read"))
    storage.fio(AFTERWARDS)
    storage.disconnect()


@labs(**MACHINES)
@pytest.mark.parametrize("fault", FAULTS)
def test_fault_under_rds(lab, fault):
    """RDS drops the RDMA that a lost connection cuts off, so a run may end."""
    server, client = lab
    jobs = rds_server(lab, server), rds_client(client, server, 1 << 30)
    wait_for_load(client, jobs[1])
    suffer(lab, fault)
    for job in jobs:
        job.kill()
        assert "wrong data" not in job.wait(check=False).stderr

    rds_server(lab, server)
    rds_client(client, server, 8).wait(TIMEOUT)


@labs(**FAMILIES)
@pytest.mark.spoils
def test_reboot_ends_a_recovery_that_rds_holds_up(lab):
    server, client = lab
    jobs = rds_server(lab, server), rds_client(client, server, 1 << 30)
    wait_for_load(client, jobs[1])
    # The client now waits for an answer, with a region registered.
    server.run("pkill -STOP rds-rdma; sleep 2")
    card = Card(client)
    card.fault("catastrophic")
    client.wait_until("grep -q cma_remove_one /proc/*/stack")
    client.run("pkill -KILL rds-rdma; sleep 3; "
               "grep -q cma_remove_one /proc/*/stack")

    client.run("kexec --load /opt/lab/vmlinuz --initrd /opt/lab/initrd "
               "--reuse-cmdline")
    client.start("kexec --exec")
    client.wait_for_boot(2)
    assert not card.stats()["bus_master"]
    client.load("tavor")
    lab.bring_up()
    ping_both_ways(lab)


@labs(**{name: dict(memory=256, **fields) for name, fields in MACHINES.items()})
@each_protocol
@pytest.mark.spoils
def test_writeback_ends_on_a_small_host(lab, protocol):
    """The client dirties more than it has memory, over a small disk."""
    server, client = lab
    storage = connected(protocol, client, server)
    client.run("sysctl vm.dirty_ratio=90 vm.dirty_background_ratio=80")
    client.run("head -c 48M /dev/urandom >/tmp/data", TIMEOUT)
    # With this in memory too, the dirty pages can only go by reclaim.
    spare = int(client.out("awk '/MemAvailable/ {print $2}' /proc/meminfo"))
    client.run(f"fallocate -l {spare - 30000}K /dev/shm/ballast")
    client.run(f"dd if=/tmp/data of={storage.path} bs=1M conv=fsync", TIMEOUT)
    client.run(f"rm /dev/shm/ballast; dd if={storage.path} bs=1M count=48 "
               "iflag=direct | cmp - /tmp/data", TIMEOUT)
