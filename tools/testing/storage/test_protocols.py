# SPDX-License-Identifier: GPL-2.0
"""NFS, NVMe, iSER, SRP and RDS on fast registration, with the data checked."""

import json

import pytest
from faults import NO_BACK_OFF
from helpers import MIB, in_long_run, labs
from kernel_log import KernelLog
from run_plan import STOCK_KERNELS
from storage import (DEPTH, KIB, PROTOCOLS, TIMEOUT, Nvme, connected,
                     rds_client, rds_server, storage_hosts)
from tavorlab import LabError

pytestmark = storage_hosts

MIXED = "1:id=5a44 2:id=6274 "
#: Node 2 is the client. The readings are those that cache most.
MACHINES = {
    f"{kernel}-{family}": dict(kernel=kernel, card=f"{cards} {reading}")
    for kernel, reading in zip(STOCK_KERNELS, ("mtt-cache=by-address", "",
                                               "sync-empties=start"))
    for family, cards in dict(ddr="1:id=6274 2:id=5a44", icm=MIXED).items()} | {
    f"two-cpus-iommu-{card}": dict(cpus=2, iommu=True, card=f"id={card}")
    for card in ("6278", "6282")}
QUICK, QUICK_PROTOCOLS = "6.12-icm", ("nfs", "nvme")
everywhere = labs(**MACHINES, long=set(MACHINES) - {QUICK})


def jobs(long):
    """Sequential and random, from one sector to more than any region holds."""
    counts = {512: 4 * DEPTH, 4 * KIB: 4 * DEPTH, 68 * KIB + 512: 2 * DEPTH,
              MIB: DEPTH, 4 * MIB: DEPTH // 4} if long else {
        512: DEPTH, 68 * KIB + 512: DEPTH // 2, 4 * MIB: 1}
    return [dict(rw=order, bs=size, size=size * count)
            for size, count in counts.items()
            for order in ("write", "randwrite")]


def global_keys(node, module):
    return [pd for pd in json.loads(node.out("rdma -j resource show pd"))
            if pd["comm"] == module and "unsafe_global_rkey" in pd]


@everywhere
@pytest.mark.parametrize("protocol", (*QUICK_PROTOCOLS, *in_long_run(
    *(name for name in PROTOCOLS if name not in QUICK_PROTOCOLS))))
def test_fio(lab, protocol, long, tavor_only):
    server, client = lab
    storage = connected(protocol, client, server)
    syncs = client.stats()["syncs"]
    storage.fio(*jobs(long))
    assert client.stats()["syncs"] > syncs
    assert not global_keys(client, f"ib_{protocol}")
    storage.disconnect()


@everywhere
def test_rds(lab, long, tavor_only):
    server, client = lab
    syncs, serving = client.stats()["syncs"], rds_server(lab, server)
    rds_client(client, server, 300 if long else 8).wait(TIMEOUT)
    assert serving.status is None, serving.stderr
    assert client.stats()["syncs"] > syncs


@pytest.mark.long
@pytest.mark.lab(driver="mthca,tavor")
@pytest.mark.parametrize("protocol", ("nfs", "iser", "srp"))
def test_server_on_mthca(lab, protocol, tavor_only):
    storage = connected(protocol, lab[2], lab[1])
    storage.fio(*jobs(long=False))
    storage.disconnect()


@pytest.mark.long
@pytest.mark.lab(append=NO_BACK_OFF)
@pytest.mark.spoils
def test_only_the_client_needs_fast_reg(lab, tavor_only):
    """Also shows what troubleshooting.rst quotes, and SRP's global key."""
    server, client = lab
    storage, log = connected("srp", client, server), KernelLog(client)
    assert global_keys(client, "ib_srp")
    storage.disconnect()
    for protocol, complaint in (
            ("nvme", "Memory registrations not supported"),
            ("iser", "IB device does not support memory registrations"),
            ("nfs", "'frwr' mode is not supported by device")):
        with pytest.raises(LabError, match="ended with status"):
            connected(protocol, client, server)
        log.wait(complaint)

    client.unload()
    client.load("tavor", "fast_reg=1")
    lab.bring_up()
    for protocol in "nvme", "nfs":
        connected(protocol, client, server).fio(*jobs(long=False))


@pytest.mark.long
@pytest.mark.spoils
def test_modern_server_cannot_serve(lab, tavor_only):
    server, client = lab
    storage, log = Nvme(client, server), KernelLog(client)
    storage.serve()
    server.fault("send-invalidate")
    with pytest.raises(LabError, match="ended with status"):
        storage.connect()
    log.wait("Connect command failed")
    server.fault("none")
    storage.connect()
    storage.fio(*jobs(long=False))
