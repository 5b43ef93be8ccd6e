# SPDX-License-Identifier: GPL-2.0
"""tavor-check passes a sound card, and names what is wrong with another."""

import json
import re

import pytest
from faults import FAST_REG, Card, parameters, sinai
from helpers import labs, manual_blocks, wait_port
from tavorlab import wait_for

REPORT = "/tmp/report"
WITHOUT_LINK = {"device", "contexts", "flush", "vectors", "events", "growth",
                "tables/1", "tables/2", "counters"}
ALL = WITHOUT_LINK | {"pages", "huge-pages", "srq", "multicast"} | {
    f"{name}/{port}" for port in (1, 2)
    for name in ("qp0", "qp1", "rc", "uc", "ud", "cable", "ipoib")}

one_node = pytest.mark.lab(nodes=1)


class Run:
    """What tavor-check printed, checked against its summary and its status."""

    def __init__(self, result):
        print(result.output)
        self.output = result.stdout
        #: (card, check, verdict, text)
        self.lines = re.findall(r"^(0000:\S+) +(\S+) +(ok|FAIL|skip) +(.+)",
                                self.output, re.MULTILINE)
        self.passed, self.failed, self.skipped = (
            {name: text for _, name, said, text in self.lines if said == kind}
            for kind in ("ok", "FAIL", "skip"))
        # It has tests of its own, on the only machines that do not skip it.
        self.skipped.pop("fast-reg", None)
        counts = [sum(line[2] == kind for line in self.lines)
                  for kind in ("ok", "FAIL", "skip")]
        assert "{} passed, {} failed, {} skipped".format(*counts) in self.output
        assert (result.status, result.stderr) == (bool(self.failed), "")
        if self.failed:
            assert f"Failed: {', '.join(self.failed)}\n" in self.output


def start(node, words=""):
    # The pipe ends only once no process holds it.
    return node.start(f"set -o pipefail; tavor-check --report {REPORT} {words}"
                      " | cat")


def finish(job):
    return Run(job.wait(300, check=False))


def check(node, words=""):
    return finish(start(node, words))


@one_node
def test_sound_card_under_other_names_and_its_report(node, tavor_only):
    guid = f"{node.guid(1):016x}"
    name = f"ibx{guid[4:]}"
    node.run(f"""set -e
        rdma dev set mthca0 name ibp1s0
        ip link set ib1 name {name} up
        say() {{ echo "<6>infiniband ibp1s0: $*" >/dev/kmsg; }}
        cd /sys/class/infiniband/ibp1s0
        say planted $(cat node_guid ports/1/gids/0 /sys/class/net/ib0/address)
        say planted $(uname -n) $(<node_desc) {node.address}
        echo '<6>login of somebody' >/dev/kmsg""")
    node.wait_until(f"[[ $(</sys/class/net/{name}/carrier) = 1 ]]")
    settings = "ip -4 address show ib0; rdma link; sysctl vm.nr_hugepages"
    before, resets = node.out(settings), node.stats()["resets"]
    run = check(node)
    assert (node.out(settings), node.stats()["resets"]) == (before, resets)
    node.run(f"ip link set {name} down && ip link set {name} name ib1 && "
             "rdma dev set ibp1s0 name mthca0")
    assert set(run.passed) == ALL
    assert re.search(r"fast-reg +skip +it needs .* fast_reg=1", run.output)
    assert run.passed["device"].startswith("ibp1s0, ib_tavor")
    assert "transparent" in run.passed["huge-pages"]

    report = node.out(f"cat {REPORT}")
    for fact in (run.passed["multicast"], "0 failed", "15b3:5a44", "max_qp:",
                 "node_guid:", "planted <removed>", node.out("uname -r")):
        assert fact in report
    for secret in (guid[4:12], "node1", node.address, "somebody", "fe80:",
                   node.out("cat /sys/class/infiniband/*/node_desc")):
        assert secret not in report
        assert secret not in re.sub(r"[-:.]", "", report)


@pytest.mark.lab(driver="tavor,mthca")
@pytest.mark.long
def test_both_drivers_with_cables_to_another_host(lab):
    for node, job in [(node, start(node)) for node in lab]:
        run = finish(job)
        skipped = {"cable/1", "cable/2", "ipoib/2"} | (
            {"counters"} if node.driver == "mthca" else set())
        assert (set(run.passed), set(run.skipped)) == (ALL - skipped, skipped)
        assert f"ib_{node.driver}" in run.passed["device"]
        assert run.skipped["ipoib/2"] == "ib1 is down"


@labs(sinai=sinai.kwargs, arbel=dict(nodes=1, card="id=6282"))
@pytest.mark.long
def test_mem_free_card(node, tavor_only):
    run = check(node)
    if len(node.kind().ports) == 2:
        assert set(run.passed) == ALL - {"ipoib/2"}
    else:
        assert set(run.passed) == {
            name for name in ALL if "/2" not in name} - {"cable/1"}
    node.fault("error-receives-lost")
    assert_failures(check(node, "flush contexts"), {"flush": "no completion"})
    node.fault("none")


@pytest.mark.lab(nodes=1, append=FAST_REG)
@pytest.mark.every_card
def test_fast_registration(node, tavor_only):
    text = check(node, "fast-reg").passed["fast-reg"]
    microseconds = int(re.search(r"SYNC_TPT takes (\d+) us", text)[1])
    assert microseconds >= node.card_property("sync-us")
    node.fault("sync-ignored")
    assert_failures(check(node, "fast-reg"),
                    {"fast-reg": "revocation: the write was allowed"})
    node.fault("none")


@one_node
@pytest.mark.long
def test_no_cable(lab, node, tavor_only):
    with node.cables_out():
        run = check(node)
    lab.bring_up()
    assert set(run.passed) == WITHOUT_LINK
    assert run.skipped == dict.fromkeys(ALL - WITHOUT_LINK, "no link")


def assert_failures(run, expected):
    """These checks and no others fail, and their lines have these words."""
    assert set(run.failed) == set(expected)
    for name, words in expected.items():
        assert words in run.failed[name]


@one_node
def test_card_that_damages_data(node):
    """Not qp1, whose MAD comes back with its bit flipped twice."""
    node.fault("bit-flip")
    run = check(node, "events pages huge-pages srq multicast rc uc ud cable "
                "ipoib")
    node.fault("none")
    assert_failures(run, dict.fromkeys(
        ALL - WITHOUT_LINK - {"qp0/1", "qp0/2", "qp1/1", "qp1/2", "ipoib/2"},
        "wrong data"))


@one_node
@pytest.mark.long
@pytest.mark.spoils
@pytest.mark.parametrize("name", ["qp1", "ipoib"])
def test_dead_qp1(node, name, tavor_only):
    qp, = json.loads(node.out(
        "rdma -j -dd resource show qp link mthca0/1 type GSI"))
    node.fault(f"cq-overrun qpn={qp['drv_card_qpn']} send")
    assert "QP1" in check(node, f"--timeout 15 {name}").failed[f"{name}/1"]


@one_node
@pytest.mark.long
@pytest.mark.spoils
@pytest.mark.parametrize("fault, checks, expected", [
    ("msix-lost vector=2", "contexts vectors events",
     {"vectors": "no event on completion vector 0"}),
    ("msix-lost vector=0; multicast-lost", "vectors events growth multicast ud",
     {"events": "no IBV_EVENT_SQ_DRAINED", "growth": "no IBV_EVENT_SQ_DRAINED",
      "multicast": "no completion"}),
    ("eq-move-lost", "events growth", {"growth": "no IBV_EVENT_SQ_DRAINED"}),
    ("cmd-fail op=QUERY_QP", "contexts events",
     {"contexts": "Failed to query QP", "counters": "command_errors grew"})],
    ids=["vector", "events-and-multicast", "move", "command"])
def test_broken_card(node, fault, checks, expected, tavor_only):
    node.fault(fault)
    assert_failures(check(node, checks), expected)


@one_node
@pytest.mark.long
@pytest.mark.spoils
def test_cable_that_loses_everything(lab, node):
    lab.stop_sm()
    node.cable(1, "loss 100 1")
    assert_failures(check(node, "qp0 rc"),
                    dict.fromkeys(["qp0/1", "qp0/2"], "no answer"))


def check_with_reset(lab, words):
    """The lab's OpenSM has to be started again when its card is back."""
    lab.stop_sm()
    node = lab[1]
    resets, job = node.stats()["resets"], start(node, f"--reset {words}")
    wait_for(lambda: node.stats()["resets"] > resets, "the reset")
    node.wait_until("test -e /dev/infiniband/umad1")
    lab.bring_up()
    return finish(job)


@one_node
@pytest.mark.long
def test_reset(lab, tavor_only):
    run = check_with_reset(lab, "ud")
    once = ["device", "ud/1", "ud/2", "counters"]
    assert [line[1:3] for line in run.lines] == [
        (name, "ok") for name in (*once, "reset", *once)]


@one_node
@pytest.mark.long
@pytest.mark.spoils
def test_reset_after_which_no_manager_comes(lab, node, tavor_only):
    lab.stop_sm()
    assert_failures(check(node, "--reset events"), {"reset": "subnet manager"})


@one_node
@pytest.mark.long
@pytest.mark.spoils
def test_card_that_hangs_and_is_left_stopped(lab, node, tavor_only):
    node.fault("cmd-hang op=QUERY_QP")
    run = check(node, "--timeout 5")
    assert_failures(run, {"contexts": "is stuck in the kernel"})
    assert run.skipped == dict.fromkeys(ALL - {"device", "contexts"},
                                        "contexts did not finish")
    stuck = re.search(r"process (\d+)", run.failed["contexts"])[1]
    assert node.out(f"ps -o state= {stuck}") == "D"

    lab.stop_sm()
    with parameters(node, catas_reset_disable=1):
        node.fault("catastrophic")
        wait_for(lambda: Card(node).health()["state"] == "error", "the stop")
    run = check_with_reset(lab, "vectors")
    assert_failures(run, {"device": "may be stopped"})
    assert [line[1:3] for line in run.lines[-4:]] == [
        (name, "ok") for name in ("reset", "device", "vectors", "counters")]
    assert "card stopped: catastrophic error" in node.out(f"cat {REPORT}")


@one_node
@pytest.mark.long
@pytest.mark.spoils
def test_card_that_does_not_survive_its_reset(lab, node, tavor_only):
    lab.stop_sm()
    node.fault("cmd-fail op=SYS_EN count=0")
    assert_failures(check(node, "--reset events"),
                    {"reset": "no working device"})


@pytest.mark.lab(nodes=1, driver="none", cards=2, card="id=6278", cpus=2)
@pytest.mark.long
@pytest.mark.spoils
def test_two_cards_from_boot_to_a_subnet(lab, node, tavor_only):
    assert_failures(check(node), {"device": "bound to no driver"})

    node.load("tavor")
    node.fault("msix-lost vector=3", card=1)
    run = check(node, "vectors qp0 rc")
    assert_failures(run, {"vectors": "no event on completion vector 1"})
    assert [line[0] for line in run.lines if line[2] == "FAIL"] == [
        Card(node, 1).address]
    assert run.passed["vectors"].endswith("each of 2")
    assert {"qp0/1", "qp0/2"} <= set(run.passed)
    assert "no subnet manager" in run.skipped["rc/1"]

    # Each card is a subnet, and both have the same LIDs.
    node.fault("none", card=1)
    node.run(f"echo 1 >{Card(node, 1).path}/reset")
    lab.bring_up()
    cables = [line for line in check(node, "cable").lines if "/" in line[1]]
    assert [(verdict, text.split()[-1]) for _, _, verdict, text in cables] == [
        ("ok", Card(node, card).address) for card in (0, 0, 1, 1)]


@one_node
@pytest.mark.long
def test_huge_pages_of_each_kind(node):
    setting = "/sys/kernel/mm/transparent_hugepage/enabled"
    usual = re.search(r"\[(\w+)\]", node.out(f"cat {setting}"))[1]
    node.run(f"echo never >{setting}")
    assert "no huge pages" in check(node, "huge-pages").skipped["huge-pages"]
    node.run("sysctl vm.nr_hugepages=2")
    assert "reserved" in check(node, "huge-pages").passed["huge-pages"]
    node.run(f"sysctl vm.nr_hugepages=0 && echo {usual} >{setting}")


@pytest.mark.lab(nodes=1, driver="mthca", card="srq=off")
@pytest.mark.long
def test_what_ib_mthca_and_old_firmware_lack_is_skipped(node):
    resets = node.stats()["resets"]
    run = check(node, "--reset srq cable")
    assert set(run.passed) == {"device", "cable/1", "cable/2"}
    assert set(run.skipped) == {"srq", "counters", "reset"}
    assert node.stats()["resets"] == resets


def assert_refuses(node, command, words):
    result = node.run(command, check=False)
    assert (result.status, result.stdout) == (2, "")
    assert words in result.stderr


@one_node
@pytest.mark.parametrize("command, words", [
    ("python3 -S $(which tavor-check)", "install python3-pyverbs"),
    *(pytest.param(*case, marks=pytest.mark.long) for case in [
        ("setpriv --reuid 1234 tavor-check", "as root"),
        ("PATH=/opt/lab/bin tavor-check", "install pciutils"),
        ("tavor-check gremlins", "'gremlins' is not one of"),
        ("tavor-check --timeout nan", "--timeout must"),
        ("tavor-check --report /absent/file", "cannot write the report")])])
def test_refusal(node, command, words):
    assert_refuses(node, command, words)


@pytest.mark.lab(nodes=1, driver="none", cards=0)
@pytest.mark.long
def test_no_card(node):
    assert_refuses(node, "tavor-check", "this host has no MT23108")


@pytest.mark.lab(nodes=1, driver="none")
@pytest.mark.long
@pytest.mark.spoils
def test_commands_of_the_manual(node):
    prepare, run, reload = manual_blocks("real-card")
    node.run("modprobe ib_tavor")
    for interrupts in "MSI-X", "INTx":
        if interrupts == "INTx":
            node.run(f"set -e\n{reload}")
            node.wait_until("! pgrep -x opensm")
        node.run(f"set -e\n{prepare}")
        for port in (1, 2):
            wait_port(node, "ACTIVE", port)
        node.wait_until("[[ $(</sys/class/net/ib0/carrier) = 1 ]]")
        result = finish(node.start(f"cd /tmp && {run}"))
        assert set(result.passed) == ALL - {"ipoib/2"}
        assert f"card memory, {interrupts}" in node.out(
            f"cat /tmp/{result.output.split()[-1]}")
