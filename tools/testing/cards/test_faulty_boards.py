# SPDX-License-Identifier: GPL-2.0
"""Boards, firmware and BIOSes with the faults that owners have reported."""

import re

import pytest
from faults import Card, one_card, parameters, two_express_cards
from helpers import in_long_run, pci_address
from kernel_log import KernelLog
from tavorlab import wait_for
from verb_steps import LIFE, TEAR_DOWN

pytestmark = one_card

# BAR, its size in KiB, and what the driver must say
BAD_BARS = [
    (0, 512, "(registers) has the wrong size: found 512 KiB, expected 1024"),
    (0, 0, "(registers) is missing: found 0 KiB, expected 1024"),
    (2, 4096, "(doorbells) has the wrong size: found 4096 KiB, expected 8192"),
    (2, 0, "(doorbells) is missing: found 0 KiB, expected 8192"),
    (4, 8192, "(card memory) has the wrong size: found 8192 KiB, "
     "expected 131072")]
UNPLACED_SLOT = 0x17
BAD_SLOT = 0x18
# Card 0 has no bridge. The next has one, and too much memory for 32 bits.
odd_boards = pytest.mark.lab(
    card="bridge=off", driver="none", qemu=" ".join([
        "-device tavor-bridge,id=big,addr=5",
        "-device tavor,bus=big,addr=0,ddr=2048,loopback=on",
        f"-device tavor,addr={UNPLACED_SLOT:x},loopback=on,firmware=3.3.5,"
        "fault=bar-missing:bar=4",
        *(f"-device tavor,addr={BAD_SLOT + slot:x},fault="
          + (f"bar-size:bar={bar}:size={size << 10}" if size
             else f"bar-missing:bar={bar}")
          for slot, (bar, size, _) in enumerate(BAD_BARS))]))


def probe_with(card, fault):
    """Return the log of a new probe, and the error if it fails."""
    card.unbind()
    card.fault(fault)
    log = KernelLog(card.node)
    return log, card.node.run(card.binding, check=False).stderr


def probe_without_fault(card):
    card.unbind()
    card.fault("none")
    card.bind()


@pytest.mark.every_card
def test_lost_msi_x_falls_back_to_intx(node, card):
    log, error = probe_with(card, "msix-lost")
    assert not error
    assert log.count("MSI-X messages do not arrive; falling back to INTx") == 1
    before = card.stats()["interrupts_intx"]
    card.check_works()
    assert card.stats()["interrupts_intx"] > before
    line, = node.out("grep ib_tavor /proc/interrupts").splitlines()
    assert "IO-APIC" in line

    # One lost read of the event cause register is no failure of the card.
    if not card.kind.mem_free:
        fired = card.stats()["faults_fired"]
        card.fault("ecr-glitch")
        card.check_works()
        assert card.stats()["faults_fired"] == fired + 1
    assert log.count("card stopped") == 0
    probe_without_fault(card)


@pytest.mark.leaks
@pytest.mark.every_card
def test_probe_without_any_interrupt_fails_and_a_later_one_works(card):
    log, error = probe_with(card, "irq-lost")
    assert error
    assert log.count(r"no interrupt arrives on IRQ \d+; check the BIOS") == 1
    assert log.count("card stopped|timed out") == 0
    card.check_released()
    card.fault("none")
    card.bind()
    card.check_works()


@pytest.mark.parametrize("fault", [
    "eq-move-lost", *in_long_run("eq-move-ignored", "cmd-fail op=MAP_EQ nth=3",
                                 "cmd-fail op=MAP_EQ nth=4")])
@pytest.mark.every_card
def test_firmware_that_cannot_move_events_gets_fixed_queues(card, fault):
    log, error = probe_with(card, fault)
    assert not error
    assert log.count("events cannot be moved between queues") == 1
    assert log.count("card stopped") == 0
    # Firmware that has lost the mapping gets the proof's NOP without one.
    assert len(card.node.violations()) == (fault == "eq-move-lost")
    card.check_works()
    assert card.stats()["eqs"] == 3
    assert re.search(r"max_qp:\s+10\d{3}\n", card.node.out("ibv_devinfo -v"))
    probe_without_fault(card)


@pytest.mark.every_card
def test_firmware_without_srqs(node, card):
    log, error = probe_with(card, "no-srq")
    assert not error
    assert log.count(r"firmware [\d.]+ has no SRQs, so max_srq is 0") == 1
    assert re.search(r"max_srq:\s+0\n", node.out("ibv_devinfo -v"))
    card.activate()
    process = card.process()
    for verb in LIFE:
        if verb == "create_srq":
            assert process.call(verb) == "EOPNOTSUPP"
        elif verb == TEAR_DOWN[0]:
            process.must("write", verb)
        elif "srq" not in verb:
            process.must(verb)
    probe_without_fault(card)


def check_settings_survive(card, settings):
    """Tune registers, given by function, and reset in both possible ways."""
    def read():
        return {address: card.node.out(
            f"setpci -s {address} "
            + " ".join(word.split("=")[0] for word in words.split())).split()
            for address, words in settings.items()}

    usual = read()
    for address, words in settings.items():
        card.node.run(f"setpci -s {address} {words}")
    tuned = read()
    assert all(old != new for address in settings
               for old, new in zip(usual[address], tuned[address]))

    resets = card.stats()["resets"]
    card.unbind()
    card.bind()
    assert read() == tuned
    with parameters(card.node, catas_reset_disable=1):
        card.fault("catastrophic")
        wait_for(lambda: card.health()["state"] == "error", "the report")
        card.recover()
    assert read() == tuned
    assert card.stats()["resets"] == resets + 2


def test_pci_x_settings_survive_the_reset(card):
    bridge = card.above()
    check_settings_survive(card, {
        card.address: "CAP_PCIX+2.w=003a LATENCY_TIMER=48 CACHE_LINE_SIZE=20",
        bridge: "CAP_PCIX+a.w=0010 CAP_PCIX+e.w=0018 LATENCY_TIMER=50 "
                "SEC_LATENCY_TIMER=58"})


@two_express_cards
@pytest.mark.every_card
def test_pci_express_settings_survive_the_reset(card):
    check_settings_survive(card, {
        card.address: "CAP_EXP+8.w=4000:7000 CAP_EXP+10.w=0008:0008 "
                      "CACHE_LINE_SIZE=20"})


@odd_boards
@pytest.mark.spoils
@pytest.mark.long
def test_odd_boards(node):
    """A board without a bridge, BARs above 4 GiB, and BARs that are wrong."""
    bridgeless = Card(node, 0)
    big = pci_address(node, -1)
    registers = f"setpci -s {big} 10.l 14.l 18.l 1c.l 20.l 24.l; " \
        "setpci -s 00:05.0 18.l 20.l 24.l 28.l 2c.l"
    placed, log = node.out(registers), KernelLog(node)
    node.load("tavor")

    for slot, (bar, _, message) in enumerate(BAD_BARS):
        address = f"0000:00:{BAD_SLOT + slot:x}.0"
        assert log.count(re.escape(f"{address}: BAR {bar} {message} KiB")) == 1
        node.run(f"test ! -e /sys/bus/pci/devices/{address}/driver")

    unplaced = f"0000:00:{UNPLACED_SLOT:x}.0"
    assert log.count(f"{unplaced}: BAR 4 .* as if it were hidden") == 1
    assert log.count(f"{unplaced}: firmware 3.3.5 is old: .* to 3.5.0") == 1
    assert log.count("is old") == 1
    Card(node, address=unplaced).process().must(*LIFE)

    assert bridgeless.address == "0000:00:04.0"
    bridgeless.fault("catastrophic")
    log.wait(f"{bridgeless.address}: mthca0 recovered")
    bridgeless.check_works()

    starts = node.out(f"cut -d ' ' -f 1 /sys/bus/pci/devices/{big}/resource")
    assert all(int(starts.split()[bar], 16) >= 1 << 32 for bar in (2, 4))
    assert node.out(registers) == placed
    Card(node, address=big).process().must(*LIFE)
