# SPDX-License-Identifier: GPL-2.0
"""The card leaves and returns: unbinding, unplugging, suspend and kexec."""

import pytest
from faults import (LEAVE_SECONDS, Card, keep_pinging, on_stock, one_card,
                    parameters, quiet_card, timed, two_cpus, two_express_cards,
                    two_nodes)
from helpers import ping_both_ways
from kernel_log import KernelLog
from srp import BACKING_FILE, MOUNT_POINT, SrpDisk
from tavorlab import wait_for
from tavorlab.node import KERNEL_WARNING

pytestmark = [pytest.mark.every_card, pytest.mark.every_kernel]

FIRMWARE_DISABLED = 0
BUS_MASTER = 4
# A surprise removal, by writes to Slot Control. QEMU drops the card as soon as
# the slot's power and indicator are off. The hot-plug interrupt is masked until
# the power is back, so that Linux finds a powered slot with no card in it.
PULL = " ".join(f"CAP_EXP+18.w={change}"
                for change in ("0:20", "700:700", "100:700", "20:20"))


def check_cut_off(process):
    process.must("await_fatal_event")
    assert process.call("query_qp") == "EIO"


@one_card
def test_unbind_cuts_a_busy_process_off(card):
    process = card.busy_process()
    card.unbind()
    check_cut_off(process)
    card.check_released()
    card.bind()
    card.check_works()


@one_card
@pytest.mark.tavor_only("frees the device under such a consumer")
def test_unbind_waits_for_a_consumer_that_frees_late(node, card):
    log = KernelLog(node)
    node.run("modprobe late_consumer")
    unbound = log.mark(card.unbinding)
    assert log.wait("waiting for a kernel consumer") \
        < log.wait("freeing the PD") < unbound
    node.run("rmmod late_consumer")
    card.bind()


@timed(two_nodes)
@pytest.mark.long
def test_unbind_with_traffic_and_a_process(lab):
    node, card = lab[2], Card(lab[2])
    process, log = card.busy_process(), KernelLog(node)
    keep_pinging(lab)

    log.within(LEAVE_SECONDS, log.mark(), log.mark(card.unbinding), "unbinding")
    assert log.count("card stopped") == 0
    check_cut_off(process)
    card.check_released()

    # The process keeps neither the module nor the next owner's doorbell page.
    node.unload()
    node.load("tavor")
    lab.bring_up()
    ping_both_ways(lab)


def replug(node, card):
    log = KernelLog(node)
    node.plug(card.index)
    log.wait(f"{card.address}: mthca.: board")
    card.check_works()
    # Once any driver has left, pciehp retakes a lock of its own out of order.
    # Lockdep says so, and is off from then on.
    if report := "\n".join(node.kernel_warnings()):
        assert len(KERNEL_WARNING.findall(report)) == 1, report
        assert "reset_lock" in report and "[ib_" not in report, report


@timed(two_express_cards, pytest.mark.spoils)
@pytest.mark.long
def test_hot_unplug_with_traffic_and_a_process(node, card):
    process, log = card.busy_process(), KernelLog(node)
    node.unplug()
    start = log.wait("will power off in 5 sec|off due to button press") + 5
    log.within(LEAVE_SECONDS, start, log.mark(), "unplugging")
    assert log.count("card stopped") == 0
    check_cut_off(process)
    replug(node, card)


@timed(two_express_cards, pytest.mark.spoils)
@pytest.mark.parametrize("first", ["remove", "recovery"])
@pytest.mark.long
def test_surprise_removal_with_traffic_and_a_process(node, card, first):
    """Either the PCI core or the driver may be the first to miss the card."""
    process, log = card.busy_process(), KernelLog(node)
    if first == "recovery":
        card.fault("all-ones persistent")
        log.wait("card stopped: its registers read as all ones")
    slot = f"setpci -s {card.above()}"
    pulled = log.mark(f"{slot} {PULL}")
    gone = log.mark(f"while [ -e {card.path} ]; do sleep 0.1; done")
    log.within(LEAVE_SECONDS, pulled, gone, "removing")
    assert log.count("card stopped") == log.count("Card not present") == 1
    check_cut_off(process)
    # Until Linux has put the light out, it can misread a new card's events.
    node.wait_until(f"(( (0x$({slot} CAP_EXP+18.w) & 0x700) == 0x700 ))")
    replug(node, card)


# QEMU wakes without extended configuration space, and so without PCI errors.
@two_express_cards
@pytest.mark.spoils
@pytest.mark.leaks
def test_suspend_and_resume(node):
    cards = [quiet_card(node, 0), quiet_card(node, 1)]
    names = [card.name() for card in cards]
    process, log = cards[0].busy_process(), KernelLog(node)
    node.suspend()
    assert log.count("Waking up from system sleep state S3") == 1
    assert log.count("card stopped") == 0
    check_cut_off(process)
    assert [card.name() for card in cards] == names
    for card in cards:
        card.check_works()


@on_stock(two_express_cards)
@pytest.mark.spoils
@pytest.mark.long
def test_suspend_with_a_mounted_disk(lab, node):
    """Removing the disk syncs it, which hangs if the suspend has begun."""
    lab.bring_up()
    disk = SrpDisk(node, node)
    disk.serve()
    disk.log_in()
    disk.make_file_system()
    disk.mount()
    node.run(f"echo kept >{MOUNT_POINT}/file")
    node.suspend()
    disk.unmount()
    node.run(f"lab-sm stop; grep -q kept {BACKING_FILE}")
    Card(node).check_works()


@one_card
def test_reset_through_sysfs_restarts_the_card(node, card):
    process, log = card.busy_process(), KernelLog(node)
    node.run(f"echo 1 >{card.path}/reset")
    assert log.count("card stopped") == 0
    check_cut_off(process)
    card.check_works()


@one_card
def test_remove_does_not_wait_out_a_failing_recovery(node, card):
    log = KernelLog(node)
    with parameters(node, cmd_timeout_ms=2000):
        card.fault(f"cmd-hang op={card.start_command} count=0; catastrophic")
        log.wait(f"card stopped: {card.start_command} timed out")
        card.unbind()
    assert log.count(f"{card.start_command} timed out") < 3
    card.fault("none")
    card.bind()


@two_cpus
@pytest.mark.two_ports("for a trap from beside the subnet manager")
def test_move_to_another_namespace_and_back(lab, node, card):
    """The core restarts its MAD layer, on which the trap agents rest.

    It also enables the driver again, where fast registration is set up.
    """
    node.run("ip netns add far && ip netns attach home 1 && "
             "rdma dev set mthca0 netns far && "
             "ip netns exec far rdma dev set mthca0 netns home && "
             "ip netns delete far && ip netns delete home")
    lab.start_sm()
    lab.wait_active()
    traps = node.stats()["traps_repressed"]
    node.run("exec 3<>/dev/infiniband/issm1")
    wait_for(lambda: node.stats()["traps_repressed"] > traps, "a trap")
    lab.stop_sm()
    assert node.out("cat /proc/[0-9]*/comm | "
                    "grep -c -E '^(kworker/R-)?tavor_s'") == "1"
    card.unbind()
    card.check_released()
    card.bind()


@one_card
def test_probe_of_a_card_that_was_left_running(node, card):
    if card.kind.express:
        pytest.skip("only a 5a44 has a bridge that can cut it off")
    # The commands that would shut the card down never reach it.
    card.fault("all-ones persistent")
    card.unbind()
    card.fault("none")
    left = card.stats()
    assert left["firmware_state"] != FIRMWARE_DISABLED
    assert left["objects"] and left["bus_master"]
    # So its own bridge has to keep it from the memory that is free now.
    command = node.out(f"setpci -s {card.above()} COMMAND")
    assert not int(command, 16) & BUS_MASTER
    card.bind()
    card.check_works()


# Not on one_card, whose coverage counts the new kernel would wipe
@pytest.mark.lab(kernel="debug", nodes=1)
@pytest.mark.spoils
@pytest.mark.long
def test_shutdown_stops_the_card_before_a_kexec(node, card):
    card.busy_process()
    node.run("kexec --load /opt/lab/vmlinuz --initrd /opt/lab/initrd "
             "--reuse-cmdline")
    node.start("kexec --exec")
    node.wait_for_boot(2)

    stats = card.stats()
    assert stats["firmware_state"] == FIRMWARE_DISABLED
    assert stats["objects"] == stats["bus_master"] == 0
    node.load("tavor")
    card.check_works()
