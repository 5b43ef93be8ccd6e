# SPDX-License-Identifier: GPL-2.0
"""The results as a table in reStructuredText, which is also fit to read."""

import textwrap
from dataclasses import dataclass
from typing import Sequence

from .rows import Row

HEADINGS = ("Row", "Work", "Measure", "ib_mthca", "ib_tavor", "Ratio", "Least")
FIGURE_COLUMNS = (3, 4, 5, 6)


@dataclass(frozen=True)
class Result:
    row: Row
    mthca: float
    tavor: float

    @property
    def ratio(self) -> float | None:
        return self.tavor / self.mthca if self.mthca else None

    @property
    def regressed(self) -> bool:
        limit = self.row.limit
        return bool(limit and not limit.holds(self.mthca, self.tavor))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.4g}"


def _cells(result: Result) -> list[str]:
    row, ratio = result.row, result.ratio
    return [row.name, row.work, row.unit, number(result.mthca),
            number(result.tavor), "" if ratio is None else f"{ratio:.3f}",
            number(row.floor.value) if row.floor else ""]


def table(results: Sequence[Result]) -> str:
    lines = [list(HEADINGS), *map(_cells, results)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    heading, *body = ("  ".join(
        cell.rjust(width) if i in FIGURE_COLUMNS else cell.ljust(width)
        for i, (cell, width) in enumerate(zip(line, widths))).rstrip()
        for line in lines)
    rule = "  ".join("=" * width for width in widths)
    return "\n".join([rule, heading, rule, *body, rule])


def reasons(results: Sequence[Result]) -> str:
    names: dict[str, list[str]] = {}
    for result in results:
        if result.row.floor:
            names.setdefault(result.row.floor.reason, []).append(
                result.row.name)
    return "\n".join(
        textwrap.fill(f"- {', '.join(rows)}: {reason}.", 80,
                      subsequent_indent="  ", break_on_hyphens=False)
        for reason, rows in names.items())


def text(results: Sequence[Result]) -> str:
    parts = [table(results)]
    if worse := [result.row.name for result in results if result.regressed]:
        parts.append(textwrap.fill(f"Regressed: {', '.join(worse)}.", 80,
                                   break_on_hyphens=False))
    if why := reasons(results):
        parts += ["Why the hardware allows no less:", why]
    return "\n\n".join(parts) + "\n"
