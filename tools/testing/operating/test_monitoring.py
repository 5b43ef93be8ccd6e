# SPDX-License-Identifier: GPL-2.0
"""What an owner sees of the driver through the stock tools."""

import contextlib
import errno
import json
import re

import pytest
from helpers import PINGPONG_PORT, TRACING, labs, pci_address, ping
from kernel_consumer import Consumer, End, State, Status, Type, refused

#: For tests that load a driver themselves
unloaded = pytest.mark.lab(nodes=1, driver="none")
either_card = labs(pci_x={}, express=dict(card="id=6278"),
                   mem_free=dict(card="id=6274"), long=["express", "mem_free"])


def counters(node, port=1):
    return json.loads(node.out(f"rdma -j statistic show link mthca0/{port}"))[0]


def resources(node, kind, owner):
    listed = json.loads(node.out(f"rdma -j resource show {kind} -dd"))
    return [entry for entry in listed if entry["comm"] == owner]


def driver_log(node):
    return re.findall(r"ib_tavor 0000:\S+ (.*)", node.dmesg(clear=True))


@contextlib.contextmanager
def waiting_server(node):
    """A process with a region of 100000 bytes, a CQ and a QP of 50 receives."""
    job = node.start("exec ibv_rc_pingpong --size 100000 --rx-depth 50")
    node.wait_until(f"ss -ltn | grep -q :{PINGPONG_PORT}")
    yield
    job.kill()
    job.wait(check=False)


@contextlib.contextmanager
def tracing(node, *events):
    """Give a list that holds, after the block, the lines that were traced."""
    lines = []
    node.run(f"cd {TRACING} && : >trace && echo {' '.join(events)} >set_event")
    yield lines
    lines += re.findall(r" \d+\.\d+: (\w+: .*)", node.out(
        f"cd {TRACING} && : >set_event && cat trace"))


def restart_ipoib(node):
    node.run("ip link set ib0 down")
    node.configure_ipoib()


def test_resource_details_of_a_process(node):
    with waiting_server(node):
        (qp,), (cq,), regions = (resources(node, kind, "ibv_rc_pingpong")
                                 for kind in ("qp", "cq", "mr"))
    assert (qp["drv_card_qpn"], qp["drv_rq_depth"]) == (qp["lqpn"], 50)
    assert qp["drv_uar"] != resources(node, "qp", "ib_ipoib")[0]["drv_uar"]
    assert "drv_rq_outstanding" not in qp
    assert cq["drv_ring_entries"] == 64
    region, = [region for region in regions if region["mrlen"] == 100000]
    assert [region[f"drv_{name}"] for name in (
        "page_size", "mtt_entries", "mtt_segments")] == [4096, 25, 4]


def test_resource_details_of_the_kernel(node):
    qp, = [qp for qp in resources(node, "qp", "ib_ipoib")
           if qp["state"] == "RTS" and qp["type"] == "UD"]
    assert qp["drv_rq_outstanding"] == int(
        node.out("cat /sys/module/ib_ipoib/parameters/recv_queue_size"))
    # QP0 and QP1 of two ports, which are four other numbers to the card.
    special = resources(node, "qp", "ib_core")
    assert sorted(qp["lqpn"] for qp in special) == [0, 0, 1, 1]
    assert len({qp["drv_card_qpn"] for qp in special} - {0, 1}) == 4


def test_outstanding_work_is_counted_all_round_the_ring(node):
    def outstanding():
        qp, = resources(node, "qp", "verbs_consumer")
        return qp["drv_rq_outstanding"]

    with Consumer(node) as consumer:
        end = End(consumer, 1, Type.UD, depth=2)
        end.aim(end)
        end.bring_up()
        end.modify(State.ERR)
        for _ in range(3):
            end.receive_many(range(2))
            assert outstanding() == 2
            end.received(0, 1, status=Status.FLUSHED)
            assert outstanding() == 0


@pytest.mark.every_card
def test_counters_follow_the_card(node):
    before, card_before = counters(node), node.stats()["commands"]
    with waiting_server(node):
        during = counters(node)
        held = sum(region["drv_mtt_segments"]
                   for region in resources(node, "mr", "ibv_rc_pingpong"))
    node.fault("event type=ecc")
    node.wait_until("dmesg | grep -q 'corrected an ECC error'")
    card_after = node.stats()["commands"]
    after = counters(node, node.kind().ports[-1])

    def rise(name, now=after):
        return now[name] - before[name]

    # OpenSM may cause commands between a look at the driver and at the card.
    assert rise("commands") >= card_after - card_before > 0
    assert rise("mtt_segments_used", during) == held
    assert rise("mtt_segments_used") == rise("command_errors") == 0
    assert (rise("mtt_allocations"), rise("ecc_corrections")) == (3, 1)
    assert set(after) - {"ifname", "port"} == set(node.out(
        "ls /sys/class/infiniband/mthca0/hw_counters").split()) - {"lifespan"}


@pytest.mark.every_card
def test_tracepoints_give_names(node):
    with tracing(node, "tavor:*") as lines:
        restart_ipoib(node)
        with waiting_server(node):
            qpn = resources(node, "qp", "ibv_rc_pingpong")[0]["lqpn"]
    trace = "\n".join(lines).replace(f" {pci_address(node)} ", " ")
    for expected in (
            f"tavor_cmd_start: RST2INIT_QP op_mod=0 modifier={qpn:#x}",
            "tavor_cmd_done: RST2INIT_QP status=OK err=0",
            "tavor_event: COMMAND_DONE ", "tavor_event: COMPLETION ",
            f"tavor_qp_transition: qp={qpn:#x} RESET -> INIT .* err=0",
            "tavor_qp_transition: qp=.* RTS -> ERR ",
            "tavor_error_completion: qp=.* receive .*: WR flushed",
            f"tavor_hmc_alloc: qp first={qpn:#x} count=1 err=0",
            "tavor_hmc_alloc: mtt .* count=4 err=0",
            f"tavor_hmc_free: qp first={qpn:#x} count=1 err=0"):
        assert re.search(f"^{expected}", trace, re.MULTILINE), expected
    assert "UNKNOWN" not in trace


@pytest.mark.parametrize("event, field, name", [
    ("tavor_cmd_start", "opcode", "RST2INIT_QP"),
    ("tavor_cmd_done", "opcode", "RST2INIT_QP"),
    ("tavor_cmd_done", "status", "OK"),
    ("tavor_event", "type", "COMMAND_DONE")])
def test_tracepoints_are_filtered_by_name(node, event, field, name):
    path = f"{TRACING}/events/tavor/{event}/filter"
    node.run(f"""echo '{field} == "{name}"' >{path}""")
    with tracing(node, f"tavor:{event}") as lines, waiting_server(node):
        pass
    node.run(f"echo 0 >{path}")
    assert lines and all(name in line for line in lines)


@pytest.mark.lab(kernel="6.12")
def test_tracepoints_cost_nothing_while_off(lab, node):
    """Not even the names are looked up. The debug kernel has no kprobes."""
    lookups = {"ib_wc_status_msg", "tavor_opcode_name", "tavor_event_name"}

    def seen(*events):
        with tracing(node, "kprobes:*", *events) as lines:
            restart_ipoib(node)
            ping(node, lab[2].address)
        return {line.split(":")[0] for line in lines}

    node.run(f"cat >{TRACING}/kprobe_events", stdin="".join(
        f"p:{name} {name}\n" for name in lookups).encode())
    assert seen() == set()
    assert seen("tavor:*") >= lookups
    node.run(f": >{TRACING}/kprobe_events")


@pytest.mark.lab(kernel="6.12")
def test_refusal_gives_its_reason_through_dynamic_debug(node):
    def logged(flag):
        node.run(f"echo 'module ib_tavor {flag}' >/proc/dynamic_debug/control")
        node.dmesg(clear=True)
        with Consumer(node) as consumer:
            end = End(consumer, 1, Type.RC)
            end.aim(end)
            refused(errno.EINVAL, end.receive)
            refused(errno.EINVAL, end.modify, State.RTS)
            refused(errno.EINVAL, consumer, "cq", size=1 << 20)
        return node.dmesg(clear=True)

    try:
        log = logged("+p")
    finally:
        quiet = logged("-p")
    for reason in (r"RQ 0x\w+ refused work request \w+: the QP's state does",
                   r"QP 0x\w+ cannot go from RESET to RTS",
                   r"cqe is 1048576, and must be 1 to \d+"):
        assert re.search(f"mthca0: {reason}", log), log
        assert not re.search(reason, quiet)


def test_refused_command_is_told_by_name(node):
    errors = counters(node)["command_errors"]
    node.dmesg(clear=True)
    node.fault("cmd-fail op=SW2HW_CQ status=8")
    with tracing(node, "tavor:tavor_cmd_done") as lines:
        result = node.run("ibv_rc_pingpong", check=False)
    node.fault("none")
    assert "Couldn't create CQ" in result.stderr
    line, = driver_log(node)
    assert re.fullmatch(r"SW2HW_CQ \(.*\) failed: BEYOND_LIMITS \(0x08\)", line)
    assert any("SW2HW_CQ status=BEYOND_LIMITS err=-" in line for line in lines)
    assert counters(node)["command_errors"] == errors + 1


@unloaded
@either_card
def test_probe_and_devlink_tell_the_identity(node):
    board, firmware, memory = {
        "5a44": ("MT_0030000001", "3.5.0", "128 MiB of card memory"),
        "6278": ("MT_00B0010001", "4.8.200", "128 MiB of card memory"),
        "6274": ("MT_03B0120001", "1.2.0", "tables in host memory")
    }[node.kind().id]
    node.dmesg(clear=True)
    node.run("modprobe ib_tavor")
    assert driver_log(node) == [f"mthca0: board {board}, firmware {firmware}, "
                                f"{memory}, MSI-X"]
    device = f"pci/{pci_address(node)}"
    info = json.loads(node.out(f"devlink -j dev info {device}"))["info"][device]
    assert info["driver"] == "ib_tavor"
    assert info["versions"]["fixed"]["board.id"] == board
    assert info["versions"]["running"] == {"fw": firmware}
    node.run("rmmod ib_tavor")
    assert driver_log(node) == []


@unloaded
@pytest.mark.parametrize("command, step", [
    ("SYS_EN", "start the firmware"), ("QUERY_DEV_LIM", "use the card"),
    ("INIT_HCA", "enable the tables"), ("SW2HW_EQ", "set up interrupts"),
    ("INIT_IB", "register the RDMA device")])
def test_failed_probe_says_what_failed(node, command, step):
    node.dmesg(clear=True)
    node.fault(f"cmd-fail op={command} status=3")
    node.run("modprobe ib_tavor && rmmod ib_tavor")
    node.fault("none")
    first, second = driver_log(node)[:2]
    assert re.fullmatch(rf"{command} \(.*\) failed: BAD_PARAMETER \(0x03\)",
                        first)
    assert re.fullmatch(rf"cannot {step}: -E[A-Z]+", second)


def pci_settings(node, driver, parameters):
    """Whether MSI-X is on, how the interrupts came, and the PCI read size."""
    address = pci_address(node)
    control = "CAP_EXP+8.w" if node.kind().express else "CAP_PCIX+2.w"
    saved = node.out(f"setpci -s {address} {control}")
    before = node.stats()
    with node.cables_out():
        config = node.out(f"modprobe ib_{driver} {parameters} && "
                          f"lspci -vv -s {address} && rmmod ib_{driver} && "
                          f"setpci -s {address} {control}={saved}")
    assert f"driver in use: ib_{driver}" in config
    total, intx = (node.stats()[name] - before[name]
                   for name in ("interrupts", "interrupts_intx"))
    return (re.search(r"MSI-X: Enable(.)", config)[1],
            {"intx": intx > 0, "msix": total > intx},
            int(re.search(r"(?: RBC=|MaxReadReq )(\d+)", config)[1]))


@unloaded
@either_card
@pytest.mark.parametrize("parameters, msix, read_size", [
    pytest.param("", True, 512, marks=pytest.mark.long),
    ("msi_x=0", False, 512), ("tune_pci=1", True, 4096)])
def test_pci_parameters_are_as_in_ib_mthca(node, parameters, msix, read_size):
    expected = "+" if msix else "-", {"intx": not msix, "msix": msix}, read_size
    for driver in ("mthca", "tavor"):
        assert pci_settings(node, driver, parameters) == expected, driver
