# SPDX-License-Identifier: GPL-2.0
"""Measure ib_tavor and ib_mthca on the same kernel and model."""

import argparse
import dataclasses
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Sequence

from tavorlab import Config, Lab, LabError, base, build
from tavorlab.errors import say

from . import chart, report, tools
from .rows import CARDS, DRIVERS, NVME, ROWS, Bench, Experiment, Row
from .tools import Figures

#: By card, driver and experiment
Measured = dict[tuple[str, str, Experiment], Figures]


def select(names: Sequence[str]) -> list[Row]:
    """The rows that have one of these names, or a name that begins so."""
    def matches(row: Row, name: str) -> bool:
        return f"{row.name}-".startswith(f"{name}-")

    for name in names:
        if not any(matches(row, name) for row in ROWS):
            raise LabError(f"there is no row '{name}': --list shows them")
    return [row for row in ROWS
            if not names or any(matches(row, name) for name in names)]


def _run_bench(rows: Sequence[Row], options: argparse.Namespace, bench: Bench,
               card: str, driver: str) -> Measured:
    experiments: dict[Experiment, str] = {}
    for row in rows:
        if row.experiment.bench is bench and card in row.cards and \
                driver in row.experiment.drivers:
            experiments.setdefault(row.experiment, row.name)
    figures: Measured = {}
    if not experiments:
        return figures
    with Lab(dataclasses.replace(bench.config, kernel=options.kernel,
                                 card=f"id={card}")) as lab:
        if bench.up:
            tools.bring_up(lab, driver, bench.parameters * (driver == "tavor"))
        for experiment, name in experiments.items():
            say(f"ib_{driver} on the {card}: {name}")
            found = figures[card, driver, experiment] = experiment.run(lab,
                                                                       driver)
            if options.verbose:
                print("".join(f"    {name} {report.number(value)}\n"
                              for name, value in found.items() if value),
                      end="", file=sys.stderr)
        if problems := lab.problems():
            raise LabError("\n".join(problems))
    return figures


def measure(rows: Sequence[Row], options: argparse.Namespace) -> Measured:
    # A lab that starts without a driver would go on after a failed build.
    build.driver(base.kernel(options.kernel))
    benches = dict.fromkeys(row.experiment.bench for row in rows)
    cards = [options.card] if options.card else CARDS
    runs = [(bench, card, driver)
            for bench in benches for card in cards for driver in DRIVERS]
    with ThreadPoolExecutor(options.jobs) as pool:
        parts = pool.map(partial(_run_bench, rows, options), *zip(*runs))
        return {key: found for part in parts for key, found in part.items()}


def results(rows: Sequence[Row], figures: Measured) -> list[report.Result]:
    def figure(row: Row, card: str, driver: str) -> float | None:
        return figures.get((card, driver, row.experiment), {}).get(row.figure)

    return [report.Result(row, card, figure(row, card, "mthca"), tavor)
            for row in rows for card in row.cards
            if (tavor := figure(row, card, "tavor")) is not None]


def _draw(path: Path, rows: Sequence[Row], figures: Measured) -> None:
    path.write_text(chart.ratios(results(rows, figures)))
    if rates := {card: found for (card, _, experiment), found in figures.items()
                 if experiment is NVME}:
        path.with_stem(f"{path.stem}-sync").write_text(chart.sync_delays(rates))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="a row's name or its first words, such as "
                        "post-send-16 or poll (default: all)")
    parser.add_argument("--list", action="store_true",
                        help="name the rows, and measure nothing")
    parser.add_argument("--kernel", default=Config.kernel, choices=[
        name for name in base.KERNELS if name != "debug"])
    parser.add_argument("--card", choices=CARDS,
                        help="measure one family (default: both)")
    parser.add_argument("--jobs", type=int, default=1, choices=range(1, 9),
                        metavar="N", help="sets of machines at a time")
    parser.add_argument("--chart", type=Path, metavar="FILE",
                        help="also draw the ratios, as SVG, and with the nvme "
                        "row a second chart, whose name ends in -sync")
    parser.add_argument("--verbose", action="store_true",
                        help="show every counter that each experiment moved")
    return parser


def main() -> int:
    options = _parser().parse_args()
    rows = select(options.rows)
    if options.list:
        for row in rows:
            print(f"{row.name:24}{row.work}: {row.unit}")
        return 0
    if options.chart and not options.chart.parent.is_dir():
        raise LabError(f"cannot write {options.chart}: there is no folder "
                       f"{options.chart.parent}")

    figures = measure(rows, options)
    print(report.text(results(rows, figures)), end="")
    if options.chart:
        _draw(options.chart, rows, figures)
    return 0
