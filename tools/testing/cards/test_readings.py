# SPDX-License-Identifier: GPL-2.0
"""ib_tavor under each reading of the points that the reference leaves open."""

import pytest
from helpers import labs, pingpong
from kernel_consumer import Consumer, Type, check_traffic, loop
from kernel_log import KernelLog
from run_plan import LONG_READINGS, READINGS

# What the main tests lack: two CPUs ask for a vector that may be lost, and half
# the cards have only INTx. Each seed gets the family that it has not there.
SEEDS = {f"reading{seed}": dict(
    nodes=1, cpus=2,
    card=f"reading={seed} msix={'off' if seed % 4 < 2 else 'on'} "
    f"id={'6282' if seed % 3 == 1 else '5a44'}")
    for seed in LONG_READINGS}


def readings(node):
    text = node.qmp("qom-get", path="/machine/peripheral/card0",
                    property="readings")
    return dict(map(str.split, text.splitlines()))


def check_kernel_verbs(node):
    with Consumer(node) as consumer:
        for transport in Type:
            sender, receiver = loop(consumer, transport, managed=True)
            for _ in range(3):
                check_traffic(sender, receiver)
            receiver.receive_many(range(4))
            for end in sender, receiver:
                assert consumer("drain", on=end.qp).ms < 5000


def check_user_verbs(node):
    """Each vector that the device offers must interrupt."""
    vectors = int(node.out("verbs-cq count_vectors"))
    msix = node.config.card_options(1)["msix"] == "on"
    lost = msix and readings(node)["high-vectors"] == "lost"
    assert vectors == (2 if msix and not lost else 1)
    assert ("MSI-X vector 3 does not arrive" in node.dmesg()) == lost
    for vector in range(vectors):
        node.run(f"verbs-cq raise_interrupts {vector} 20")
    pingpong(node, node, "rc")
    node.run("verbs-qp flush_on_error && verbs-qp migration_on_request")


@labs(**SEEDS, long=list(SEEDS)[len(READINGS):])
@pytest.mark.spoils
def test_driver_bears_the_readings(lab, node, long, tavor_only):
    check_user_verbs(node)
    check_kernel_verbs(node)
    if long:
        node.run("tavor-check --report /dev/null tables vectors events")
    assert node.out("cd /sys/class/infiniband/mthca0/hw_counters && "
                    "cat card_failures stray_*").split() == ["0"] * 3

    log, resets = KernelLog(node), node.stats()["resets"]
    node.unload()
    assert log.count("card stopped") == 0
    assert (node.stats()["objects"], node.stats()["resets"]) == (0, resets)
