# SPDX-License-Identifier: GPL-2.0
"""The rows that compare two costs, as a bar chart in SVG."""

from html import escape
from typing import Sequence

from .report import Result

LABELS, PLOT, VALUES = 440, 360, 110
TOP, LINE, BAR, BOTTOM = 64, 22, 14, 12
TICKS = (0, 0.25, 0.5, 0.75, 1)
INK, GRID, FILL = "#222", "#ddd", "#2a6fb0"


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return (f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" '
            f'fill="{INK}">{escape(words)}</text>')


def _grid_line(x: float, top: float, bottom: float) -> str:
    return f'<path d="M{x:.1f} {top:.1f}V{bottom:.1f}" stroke="{GRID}"/>'


def svg(results: Sequence[Result]) -> str:
    bars = [(result, result.ratio) for result in results
            if result.row.limit and result.row.limit.kind == "ratio"
            and result.ratio is not None]
    scale = PLOT / max([1, *(ratio for _, ratio in bars)])
    width, height = LABELS + PLOT + VALUES, TOP + LINE * len(bars) + BOTTOM
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(width / 2, 22, "What ib_tavor spends where ib_mthca spends 1. "
              "Shorter is cheaper.", "middle")]
    for tick in TICKS:
        x = LABELS + tick * scale
        parts += [_grid_line(x, TOP - 6, height - BOTTOM),
                  _text(x, TOP - 12, f"{tick:g}", "middle")]
    for line, (result, ratio) in enumerate(bars):
        y = TOP + line * LINE
        parts += [
            _text(LABELS - 8, y + BAR - 3,
                  f"{result.row.work}: {result.row.unit}", "end"),
            f'<rect x="{LABELS}" y="{y}" width="{ratio * scale:.1f}" '
            f'height="{BAR}" fill="{FILL}"/>',
            _text(LABELS + PLOT + 10, y + BAR - 3, f"{ratio:.3f}")]
    return "\n".join([*parts, "</svg>"]) + "\n"
