# SPDX-License-Identifier: GPL-2.0
"""The charts, in SVG."""

import math
from html import escape
from typing import Sequence

from .report import Result
from .rows import CARDS
from .storage import DEPTHS, SYNC_MICROSECONDS, rate_name
from .tools import Figures

LABELS, PLOT, MARGIN = 380, 400, 60
TOP, LINE, BAR = 80, 24, 9
TICKS = (0, 0.25, 0.5, 0.75, 1)
HEIGHT, RATE_TICKS = 260, 4
INK, GRID = "#222", "#ddd"
COLOURS = dict(zip(CARDS, ("#2a6fb0", "#d9822b")))


def _text(x: float, y: float, words: str, anchor: str = "start",
          colour: str = INK, size: int = 12) -> str:
    return (f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" '
            f'fill="{colour}" font-size="{size}">{escape(words)}</text>')


def _line(*points: tuple[float, float], style: str = f'stroke="{GRID}"') -> str:
    path = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
    return f'<path d="M{path}" fill="none" {style}/>'


def _picture(width: float, height: float, title: str, parts: list[str]) -> str:
    legend = [_text(width / 2 + 60 * place - 30, 42, card, "middle", colour)
              for place, (card, colour) in enumerate(COLOURS.items())]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(width / 2, 22, title, "middle"), *legend, *parts, "</svg>\n"])


def ratios(results: Sequence[Result]) -> str:
    """Bars for the rows that compare two costs."""
    bars = [(result, result.ratio) for result in results
            if result.row.limit and result.row.limit.kind == "ratio"
            and result.ratio is not None]
    rows = list(dict.fromkeys(result.row for result, _ in bars))
    scale = PLOT / max([1, *(ratio for _, ratio in bars)])
    bottom, parts = TOP + LINE * len(rows), []
    for tick in TICKS:
        x = LABELS + tick * scale
        parts += [_line((x, TOP - 6), (x, bottom)),
                  _text(x, TOP - 12, f"{tick:g}", "middle")]
    parts += [_text(LABELS - 8, TOP + line * LINE + BAR + 4,
                    f"{row.work}: {row.unit}", "end")
              for line, row in enumerate(rows)]
    for result, ratio in bars:
        y = TOP + rows.index(result.row) * LINE + CARDS.index(result.card) * BAR
        parts += [
            f'<rect x="{LABELS}" y="{y}" width="{ratio * scale:.1f}" '
            f'height="{BAR}" fill="{COLOURS[result.card]}"/>',
            _text(LABELS + ratio * scale + 4, y + BAR - 1, f"{ratio:.3f}",
                  size=9)]
    return _picture(LABELS + PLOT + MARGIN, bottom + LINE,
                    "What ib_tavor spends where ib_mthca spends 1. "
                    "Shorter is cheaper.", parts)


def sync_delays(cards: dict[str, Figures]) -> str:
    """Requests a second against the delay, for each card and depth."""
    curves = {(card, depth): [figures[rate_name(depth, delay)]
                              for delay in SYNC_MICROSECONDS]
              for card, figures in cards.items() for depth in DEPTHS}
    step = math.ceil(max(map(max, curves.values())) / RATE_TICKS / 1000) * 1000
    places = [MARGIN + PLOT * i / (len(SYNC_MICROSECONDS) - 1)
              for i in range(len(SYNC_MICROSECONDS))]

    def level(rate: float) -> float:
        return TOP + HEIGHT * (1 - rate / step / RATE_TICKS)

    parts = [_text(x, level(0) + 18, f"{delay:,} µs", "middle")
             for x, delay in zip(places, SYNC_MICROSECONDS)]
    for rate in range(0, step * RATE_TICKS + 1, step):
        parts += [_line((MARGIN, level(rate)), (MARGIN + PLOT, level(rate))),
                  _text(MARGIN - 6, level(rate) + 4, f"{rate:,}", "end")]
    for (card, depth), rates in curves.items():
        dashes = ' stroke-dasharray="5 4"' * (depth == min(DEPTHS))
        parts.append(_line(
            *zip(places, map(level, rates)),
            style=f'stroke="{COLOURS[card]}" stroke-width="2"{dashes}'))
    parts.append(_text(MARGIN + PLOT / 2, 62, f"solid: depth {max(DEPTHS)}; "
                       f"dashed: depth {min(DEPTHS)}", "middle"))
    return _picture(PLOT + 2 * MARGIN, level(0) + LINE + 6,
                    "NVMe reads of 4 KiB a second, against the time that "
                    "SYNC_TPT takes", parts)
