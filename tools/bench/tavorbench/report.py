# SPDX-License-Identifier: GPL-2.0
"""The results as a table in reStructuredText, which is also fit to read."""

import textwrap
from dataclasses import dataclass
from typing import Sequence

from .rows import Row

WORD_HEADINGS = ["Row", "Work", "Measure"]


@dataclass(frozen=True)
class Result:
    row: Row
    card: str
    #: None if ib_mthca cannot do the work
    mthca: float | None
    tavor: float

    @property
    def ratio(self) -> float | None:
        return self.tavor / self.mthca if self.mthca else None

    @property
    def regressed(self) -> bool:
        limit = self.row.limit_on(self.card)
        return bool(limit and not limit.holds(self.mthca or 0, self.tavor))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.4g}"


def _figures(result: Result | None) -> list[str]:
    if not result:
        return ["", "", ""]
    return ["" if result.mthca is None else number(result.mthca),
            number(result.tavor),
            "" if result.ratio is None else f"{result.ratio:.3f}"]


def table(results: Sequence[Result]) -> str:
    """A line for each row, with three columns for each card."""
    found = {(result.row, result.card): result for result in results}
    cards = sorted({result.card for result in results})
    lines = [WORD_HEADINGS + [heading for card in cards for heading in (
        f"{card}: ib_mthca", "ib_tavor", "Ratio")]]
    for row in dict.fromkeys(result.row for result in results):
        lines.append([row.name, row.work, row.unit] + [
            cell for card in cards
            for cell in _figures(found.get((row, card)))])

    widths = [max(map(len, column)) for column in zip(*lines)]
    heading, *body = ("  ".join(
        cell.ljust(width) if i < len(WORD_HEADINGS) else cell.rjust(width)
        for i, (cell, width) in enumerate(zip(line, widths))).rstrip()
        for line in lines)
    rule = "  ".join("=" * width for width in widths)
    return "\n".join([rule, heading, rule, *body, rule])


def text(results: Sequence[Result]) -> str:
    parts = [table(results)]
    if worse := [f"{result.row.name} on the {result.card}"
                 for result in results if result.regressed]:
        parts.append(textwrap.fill(f"Regressed: {', '.join(worse)}.", 80,
                                   break_on_hyphens=False))
    return "\n\n".join(parts) + "\n"
