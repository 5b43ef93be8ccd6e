# SPDX-License-Identifier: GPL-2.0
"""A card that fails is noticed, stopped, reported and started again."""

import pytest
from faults import (NOTICE_SECONDS, RETURN_SECONDS, on_stock, one_card,
                    parameters, quiet_card, timed, two_express_cards)
from helpers import in_long_run
from kernel_log import KernelLog
from tavorlab import wait_for
from verb_steps import SET_UP, TEAR_DOWN

pytestmark = [one_card, pytest.mark.every_card, pytest.mark.every_kernel]

TIMEOUT_MS = 1500
LEFT_OFF = "the card keeps failing and is left off"


def check_recovery(card, strike, cause, earliest=0, resets=1):
    """Fail the card under a busy process, and follow it until it works."""
    name, idle, health = card.name(), card.holdings(), card.health()
    process, log = card.busy_process(), KernelLog(card.node)
    resets += card.stats()["resets"]

    struck = log.mark()
    strike(process)
    noticed = log.wait("card stopped: ")
    returned = log.wait(f"{name} recovered")
    log.within(NOTICE_SECONDS, struck + earliest, noticed, "noticing")
    log.within(RETURN_SECONDS, noticed, returned, "coming back")
    assert log.count("card stopped: ") == 1

    # The process has rung doorbells all through the reset, and still does.
    process.must("await_fatal_event")
    assert process.call("alloc_pd") == "EIO"
    dropped = card.stats()["doorbells_dropped"]
    card.node.run("sleep 0.1")
    assert card.stats()["doorbells_dropped"] == dropped

    assert (card.name(), card.stats()["resets"]) == (name, resets)
    now = card.health()
    assert (now["state"], now["error"], now["recover"]) == \
        ("healthy", health["error"] + 1, health["recover"] + 1)
    diagnosis = card.reporter("diagnose")
    assert diagnosis["card"] == "running" and cause in diagnosis["cause"]
    card.check_works()
    card.check_holds(idle)


@pytest.mark.parametrize("fault, cause", [
    ("catastrophic", "catastrophic error (internal error)"),
    ("catastrophic cause=5 quiet", "catastrophic error (internal parity"),
    ("eq-overflow", "overflowed"),
    ("all-ones", "its registers read as all ones")])
def test_failed_card_comes_back(card, fault, cause):
    check_recovery(card, lambda _: card.fault(fault), cause)


@timed(two_express_cards)
@pytest.mark.parametrize("fault", ["cmd-hang", *in_long_run("cmd-stuck")])
def test_command_that_never_ends_fails_the_card_at_its_timeout(card, fault):
    def strike(process):
        card.fault(f"{fault} op=QUERY_SRQ")
        assert process.call("query_srq") == "ETIMEDOUT"

    with parameters(card.node, cmd_timeout_ms=TIMEOUT_MS):
        check_recovery(card, strike, "QUERY_SRQ timed out", TIMEOUT_MS / 1000)


# A card that can still be reached is also reset before the PCI core gets it.
@timed(two_express_cards)
@pytest.mark.parametrize("fault, resets", [("pci-error fatal", 1),
                                           ("pci-error", 2)])
def test_pci_error_spares_the_other_card(node, card, fault, resets):
    other = quiet_card(node, 1)
    bystander, before = other.busy_process(), other.stats()
    check_recovery(card, lambda _: card.fault(fault), "PCI error",
                   resets=resets)
    other.wait_for_traffic()
    bystander.must("query_qp")
    assert other.stats()["resets"] == before["resets"]
    assert other.stats()["error_completions"] == before["error_completions"]
    assert other.counter("card_failures") == other.health()["error"] == 0


# Without the I/O APIC there are so few IRQs that the cards share one.
@pytest.mark.lab(cards=2, parameters="msi_x=0", append="noapic")
@pytest.mark.long
def test_failure_on_a_shared_irq_spares_the_other_card(node, card):
    other = quiet_card(node, 1)
    line, = node.out("grep ib_tavor /proc/interrupts").splitlines()
    assert card.address in line and other.address in line
    bystander = other.busy_process()
    check_recovery(card, lambda _: card.fault("all-ones"), "all ones")
    bystander.must("query_qp")
    assert other.counter("card_failures") == 0


def test_one_slow_command_is_no_failure(card):
    process = card.process().must(*SET_UP)
    log, failures = KernelLog(card.node), card.counter("card_failures")
    start = log.mark()
    other = card.process().must("open")
    card.fault(f"cmd-late op=QUERY_SRQ ms={NOTICE_SECONDS + 1}000")
    process.begin("query_srq")
    wait_for(lambda: card.stats()["commands_in_flight"], "the command")
    other.must("query_port", "alloc_pd", "reg_mr")
    assert card.stats()["commands_in_flight"], "the others had to wait"
    assert process.answers()[-1] == "ok"
    assert log.mark() - start > NOTICE_SECONDS + 1
    assert card.counter("card_failures") == failures


def test_late_command_cannot_write_to_a_stopped_cards_host(card):
    process = card.process().must(*SET_UP)
    with parameters(card.node, cmd_timeout_ms=300, catas_reset_disable=1):
        card.fault("cmd-late op=QUERY_SRQ ms=3000")
        assert process.call("query_srq") == "ETIMEDOUT"
        stopped = card.stats()
        assert stopped["commands_in_flight"] and not stopped["bus_master"]
        wait_for(lambda: not card.stats()["commands_in_flight"], "its end")
        assert card.stats()["dma_blocked"] > stopped["dma_blocked"]
        assert card.stats()["dma_writes"] == stopped["dma_writes"]
    card.recover()


def test_stopped_card_refuses_creates_and_allows_destroys(card):
    idle, resets = card.holdings(), card.stats()["resets"]
    process, log = card.process().must(*SET_UP), KernelLog(card.node)
    with parameters(card.node, catas_reset_disable=1):
        card.fault("catastrophic")
        process.must("await_fatal_event")
        stopped = card.stats()
        assert not stopped["bus_master"]
        log.wait("catas_reset_disable is set: the card stays stopped")

        for verb in ("alloc_pd", "reg_other_mr", "create_cq", "create_srq",
                     "create_qp", "modify_srq", "query_srq", "drain_qp"):
            assert (verb, process.call(verb)) == (verb, "EIO")
        # For these, the library has an errno of its own.
        assert "ok" not in (process.call("resize_cq"), process.call("open"))
        process.must(*TEAR_DOWN)

        assert card.stats()["commands"] == stopped["commands"]
        assert card.stats()["resets"] == resets
        assert card.reporter("diagnose")["card"] == "stopped"
        assert card.health()["state"] == "error"
        card.recover()
    assert card.health()["state"] == "healthy"
    card.check_holds(idle)


def test_reporter_shows_the_error_buffer_and_obeys_the_operator(node, card):
    reporter = f"{card.devlink} reporter fw_fatal"
    node.run(f"devlink health dump clear {reporter} && "
             f"devlink health set {reporter} auto_recover false")
    resets = card.stats()["resets"]
    card.recover()
    card.fault("catastrophic cause=4")
    wait_for(lambda: card.health()["state"] == "error", "the report")
    assert not card.stats()["bus_master"]
    assert card.stats()["resets"] == resets

    card.recover()
    dump = card.reporter("dump show")
    assert dump["cause"] == "catastrophic error (card memory data error)"
    assert int(dump["error_buffer"][0], 16) >> 24 == 4
    assert dump["error_buffer"] == card.reporter("diagnose")["error_buffer"]
    assert card.stats()["resets"] == resets + 1
    node.run(f"devlink health set {reporter} auto_recover true")


def test_start_is_tried_again_if_the_mad_layer_fails(card):
    log = KernelLog(card.node)
    card.fault("cmd-fail op=INIT2RTR_QP; catastrophic")
    log.wait("recovered")
    assert log.count("Couldn't open port") == 1
    card.check_works()


@pytest.mark.parametrize("fault", [
    "cmd-fail op=INIT_HCA count=0; catastrophic",
    *in_long_run("reset-hang; catastrophic")])
def test_card_that_keeps_failing_is_left_off(card, fault):
    name, log = card.name(), KernelLog(card.node)
    card.fault(fault)
    log.wait(f"{LEFT_OFF}; to try again: devlink health recover {card.devlink}")
    resets = card.stats()["resets"]
    assert not card.name() and not card.stats()["bus_master"]
    assert card.reporter("diagnose")["card"] == "off"
    assert card.health()["state"] == "error"
    card.node.run(f"sleep {NOTICE_SECONDS}")
    assert card.stats()["resets"] == resets

    card.fault("none")
    card.recover()
    assert (card.name(), card.health()["state"]) == (name, "healthy")
    assert log.count(LEFT_OFF) == 1
    card.check_works()


def test_restarts_back_off_and_end(node, card):
    log = KernelLog(node)
    with parameters(node, relapse_ms=3_600_000):
        started = 0
        for relapse, seconds in enumerate((0, 2, 4, 8), 1):
            card.fault("catastrophic")
            if seconds:
                waiting = log.wait(f"{relapse} times in a row: waiting "
                                   f"{seconds} s")
            started = log.wait("recovered", after=started)
            assert not seconds or started - waiting >= seconds
        card.fault("catastrophic")
        log.wait(LEFT_OFF)
    assert log.count("in a row") == 3
    assert card.reporter("diagnose")["card"] == "off"
    card.recover()


def test_card_that_stops_during_its_restart_has_not_recovered(card):
    """Once the ports are open, no step of the start needs the card."""
    log, health = KernelLog(card.node), card.health()
    card.node.run("modprobe ib_ipoib")
    # IPoIB sends the first such command, as the device is registered.
    with parameters(card.node, cmd_timeout_ms=TIMEOUT_MS):
        card.fault("cmd-hang op=SW2HW_CQ nth=3; catastrophic")
        stopped = log.wait("the card stopped while it was being started")
        assert log.wait("recovered") > stopped
    assert log.count("recovered") == 1
    assert card.health()["recover"] == health["recover"] + 1
    card.node.run("modprobe -r ib_ipoib")


def test_card_that_ignores_its_reset_never_masters_the_bus_again(node, card):
    """Its contexts still point at memory that has been freed."""
    process, log = card.busy_process(), KernelLog(node)
    card.fault("reset-ignored; catastrophic answering")
    log.wait("card stopped")
    stopped = card.stats()
    log.wait(LEFT_OFF)
    assert log.count("seems to have ignored its reset") > 0
    process.kill()

    # A new probe does not know of the failure.
    card.unbind()
    assert node.run(card.binding, check=False).status
    after = card.stats()
    assert not after["bus_master"]
    for name in "dma_reads", "dma_writes":
        assert after[name] == stopped[name]
    if not card.kind.mem_free:
        refusal, = node.violations()
        assert "SYS_EN" in refusal

    card.fault("none")
    card.bind()
    card.check_works()


@on_stock(two_express_cards)
@pytest.mark.long
def test_card_that_keeps_hanging_a_command_is_left_off(node, card):
    """A relapse counts from when the command began, not from its timeout."""
    log = KernelLog(node)
    with parameters(node, cmd_timeout_ms=3000, relapse_ms=3000):
        card.fault("cmd-hang op=SW2HW_SRQ count=0")
        user = node.start(
            "while sleep 0.1; do printf '%s\\n' open alloc_pd create_srq | "
            f"verb-steps {card.name()}; done")
        log.wait(LEFT_OFF)
    user.kill()
    card.fault("none")
    card.recover()


# The scan also finds what the failures above have leaked.
@pytest.mark.leaks
def test_given_name_and_description_survive_a_recovery(node, card):
    description = f"{card.path}/infiniband/*/node_desc"
    node.run("rdma dev set mthca0 name storage && "
             f"echo -n rack 7 | tee {description}")
    log = KernelLog(node)
    card.fault("catastrophic")
    log.wait("storage recovered")
    assert (card.name(), node.out(f"cat {description}")) == \
        ("storage", "rack 7")
    node.run("rdma dev set storage name mthca0")
