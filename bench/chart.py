"""Draws the chart of docs/speed.svg: for each case, the fastest peer's time over rowpart's.

The SVG is written directly, so that the same figures give the same bytes on every machine.
"""

import math
from html import escape

from comparisons import APART, Comparison, Row

PANEL_WIDTH, LINE_HEIGHT, MARGIN = 530, 16, 14  # pixels
NAMES_END, AXIS_START, AXIS_WIDTH, PEERS_START = 186, 204, 180, 422
TICKS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16)
TICK_LABELS = ("1/8", "1/4", "1/2", "1", "2", "4", "8", "16")
FASTER, SLOWER, INK, GRID = "#2b6cb0", "#d9541e", "#222222", "#e0e0e0"


def x_of(ratio: float) -> float:
    """On a logarithmic axis. A longer bar stops at the axis's end, and its label has the figure."""
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return AXIS_START + AXIS_WIDTH * min(max(share, 0), 1)


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{attributes}>{escape(words.replace("`", ""))}</text>'


def rectangle(left: float, right: float, top: float, height: float, colour: str) -> str:
    place = f'x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}"/>'


def draw_row(row: Row, y: float) -> list[str]:
    name = text(NAMES_END, y, row.case, ' text-anchor="end"')
    if isinstance(row.ours, str):
        return [name, text(x_of(1) + 5, y, f"rowpart {row.ours}", f' fill="{SLOWER}"')]
    peer, figure = row.peers_by_rank[0]
    ratio = figure / row.ours
    left, right = sorted((x_of(1), x_of(ratio)))
    bar = rectangle(left, right, y - 9, 11, SLOWER if row.winners else FASTER)
    return [name, bar, text(right + 4, y, f"{ratio:.2f}"), text(PEERS_START, y, peer)]


def draw_panel(comparisons: list[Comparison]) -> tuple[list[str], float]:
    """The panel's shapes, and its height."""
    shapes, y = [], 0.0
    for comparison in comparisons:
        rows = [row for row in comparison.rows if row.peers_by_rank]
        y += 2 * LINE_HEIGHT
        shapes.append(text(NAMES_END, y, comparison.title, ' text-anchor="end" font-weight="bold"'))
        for tick, label in zip(TICKS, TICK_LABELS, strict=True):
            x, colour = x_of(tick), INK if tick == 1 else GRID
            shapes.append(text(x, y, label, ' text-anchor="middle" font-size="10"'))
            shapes.append(rectangle(x - 0.5, x + 0.5, y + 4, len(rows) * LINE_HEIGHT + 1, colour))
        for row in rows:
            y += LINE_HEIGHT
            shapes += draw_row(row, y)
    return shapes, y


def draw_chart(panels: list[list[Comparison]]) -> str:
    title = "The fastest peer's time over rowpart's, on one H100"
    key = f"Above 1 rowpart is faster; below 1, the peer. {APART} marks a separate run."
    shapes = [
        text(MARGIN, MARGIN + 10, title, ' font-size="14" font-weight="bold"'),
        text(MARGIN, MARGIN + 10 + LINE_HEIGHT, key),
    ]
    top = MARGIN + 2 * LINE_HEIGHT
    drawn = [draw_panel(panel) for panel in panels]
    for index, (panel_shapes, _) in enumerate(drawn):
        shapes += [f'<g transform="translate({index * PANEL_WIDTH} {top})">', *panel_shapes, "</g>"]
    width, height = len(panels) * PANEL_WIDTH, top + max(height for _, height in drawn) + MARGIN
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height:.0f}"'
        f' font-family="Helvetica, Arial, sans-serif" font-size="11" fill="{INK}">'
    )
    return "\n".join([start, rectangle(0, width, 0, height, "white"), *shapes, "</svg>\n"])
