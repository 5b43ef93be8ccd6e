# SPDX-License-Identifier: GPL-2.0
"""The benchmark, and those of its counts that no timing can change."""

import subprocess
from xml.etree import ElementTree

import pytest
from tavorbench import chart, cli, counts, report, tools
from tavorbench.rows import DDR, DRIVERS, MEM_FREE, Limit
from tavorlab import LabError, base

#: performance.rst tells why.
FEWEST_MODPROBE_COMMANDS = 43


def bench(*arguments):
    return subprocess.run([base.CHECKOUT / "tools/bench/bench", *arguments],
                          text=True, capture_output=True)


def results(rows, figures):
    return {result.row.name: result for result in cli.results(rows, figures)}


def check_run(run):
    assert run.returncode == 0 and "Regressed:" not in run.stdout, \
        run.stdout + run.stderr


def check_bounds(found):
    for result in found.values():
        assert not result.regressed, report.text([result])


@pytest.mark.lab(nodes=1, driver="none")
def test_modprobe_is_within_its_limit(lab):
    (row,) = cli.select(["modprobe"])
    found = results([row], {
        (DDR, driver, row.experiment): counts.loading(lab, driver, repeats=1)
        for driver in DRIVERS})
    check_bounds(found)
    assert found["modprobe"].tavor >= FEWEST_MODPROBE_COMMANDS


@pytest.mark.lab(nodes=1, driver="none")
def test_exact_counts_are_within_their_limits(lab, node):
    rows = [row for row in cli.select(["command", "huge-pages", "multicast"])
            if row.unit != "instructions"]
    figures = {}
    for driver in DRIVERS:
        tools.bring_up(lab, driver)
        figures |= {(DDR, driver, experiment): experiment.run(lab, driver)
                    for experiment in {row.experiment for row in rows}}
        lab.stop_sm()
        node.run("rmmod verbs_bench")
        node.unload()

    found = results(rows, figures)
    check_bounds(found)
    assert found["command-reads"].tavor == 1
    # Five for the command register, and two doorbells for the event
    assert found["command-accesses"].tavor == 7
    assert found["multicast"].tavor == 3
    assert 1 <= found["huge-pages"].tavor <= 128
    assert found["huge-pages"].mthca == 65536


@pytest.mark.lab(nodes=1, driver="none", cpus=counts.CQS, kernel="6.12")
@pytest.mark.spoils
@pytest.mark.long
def test_vectors_interrupt_different_cpus_and_share_no_lock(lab, driver):
    tools.bring_up(lab, driver)
    assert counts.vectors(lab, driver) == {"cpus": counts.CQS, "shared": 0}
    # With two CQs on each vector, each vector's lock is shared.
    assert counts.vectors(lab, driver, 2 * counts.CQS) == {
        "cpus": counts.CQS, "shared": counts.CQS}


def test_locks_belong_to_the_interrupt_on_their_own_cpu():
    trace = "".join(f"sh-9 [00{cpu}] d.h1. 9.1: {event}\n" for cpu, event in (
        (0, "irq_handler_entry: irq=30 name=ib_tavor-comp0@pci:0000:01:00.0"),
        (1, "irq_handler_entry: irq=29 name=ib_tavor-cmd@pci:0000:01:00.0"),
        (1, "_raw_spin_lock: (_raw_spin_lock+0x4/0x30) lock=0xa"),
        (0, "_raw_spin_lock: (_raw_spin_lock+0x4/0x30) lock=0xb"),
        (0, "irq_handler_exit: irq=30 ret=handled"),
        (0, "_raw_spin_lock: (_raw_spin_lock+0x4/0x30) lock=0xc")))
    assert counts.locks_by_interrupt(trace) == [{"0xb"}]


@pytest.mark.parametrize("spoilt", [
    [{"0xa"}, set()], [{"0xa"}, {"0xb"}, {"0xc"}]], ids=["hidden", "extra"])
def test_spoilt_trace_is_not_counted(monkeypatch, spoilt):
    whole = [{"0xa"}, {"0xa"}]
    traces = iter([spoilt, whole] + [spoilt] * tools.REPEATS)
    monkeypatch.setattr(counts, "workload", lambda *_: {})
    monkeypatch.setattr(counts, "_trace_locks", lambda *_: ({}, next(traces)))
    assert counts.vectors({1: None}, "tavor", 2) == {"shared": 1}
    with pytest.raises(LabError, match="each take a lock"):
        counts.vectors({1: None}, "tavor", 2)


@pytest.mark.long
def test_posting_and_polling_are_measured_and_drawn(tmp_path):
    run = bench("post", "poll", "--card", MEM_FREE,
                "--chart", tmp_path / "chart.svg")
    check_run(run)
    (line,) = (line for line in run.stdout.splitlines()
               if line.startswith("poll-recv-1 "))
    mthca, tavor, ratio = line.split()[-3:]
    assert 0 < float(tavor) < float(mthca)
    assert float(ratio) == pytest.approx(float(tavor) / float(mthca), abs=0.01)
    assert ratio in ElementTree.parse(tmp_path / "chart.svg").getroot(
        ).itertext()


@pytest.mark.long
def test_no_row_has_regressed():
    run = bench()
    check_run(run)


def test_regression_is_named():
    first, second = cli.select(["post-send"])
    found = [report.Result(first, DDR, 100, 80),
             report.Result(second, MEM_FREE, 100, 71)]
    assert "Regressed: post-send-16 on the 6282." in report.text(found)
    words = list(ElementTree.fromstring(chart.ratios(found)).itertext())
    assert "0.800" in words and "0.710" in words


@pytest.mark.parametrize("kind, meets, misses", [
    ("ratio", 20, 21), ("at most", 2, 3), ("at least", 2, 1)])
def test_kinds_of_limit(kind, meets, misses):
    assert Limit(kind, 2).holds(10, meets)
    assert not Limit(kind, 2).holds(10, misses)


@pytest.mark.parametrize("arguments, message", [
    (["post-sen"], "there is no row 'post-sen'"),
    (["--chart", "/nowhere/chart.svg"], "there is no folder /nowhere")])
def test_bad_input_is_refused_before_any_boot(arguments, message):
    run = bench(*arguments)
    assert run.returncode == 1 and message in run.stderr
