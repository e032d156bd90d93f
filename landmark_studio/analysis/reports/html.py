"""Tables and charts as one HTML page that needs nothing else to open."""

from collections.abc import Collection, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.reports.charts import Chart
from landmark_studio.analysis.reports.tables import Table, cell_text

# Okabe and Ito's colours, which colour-blind eyes tell apart, with grey in place of black.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888", "#b5a800")
_DASHES = ("none", "7 3", "2 3")
_MOST_TICK_STEPS = 6  # along an axis

# A chart's size, and the edges of its plotting area, in SVG units from the top left.
_WIDTH = 480
_HEIGHT = 300
_LEFT = 52
_RIGHT = 466
_TOP = 10
_BOTTOM = 256

_STYLE = """
:root { color-scheme: light dark; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1040px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.5em; } h2 { font-size: 1.05em; margin: 1.6em 0 .5em; }
section { overflow-x: auto; } p { margin: .3em 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #8884; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
figure { display: inline-block; vertical-align: top; width: 480px; max-width: 100%;
  margin: 0 24px 0 0; }
figcaption span { white-space: nowrap; margin-right: 1em; font-size: .9em; display: inline-block; }
svg { max-width: 100%; } svg text { fill: currentColor; font-size: 12px; }
polyline { fill: none; stroke-width: 2; stroke-linejoin: round; } .grid { stroke: #8884; }
"""


class Markup(NamedTuple):
    """A part of a page that is HTML already, with the user's text in it escaped."""

    html: str


def html_page(title: str, notes: Sequence[str], parts: Sequence[Table | Chart | Markup]) -> str:
    """Return a whole HTML page. Empty tables and charts are left out."""
    body = [f"<h1>{escape(title)}</h1>"]
    body += [f"<p>{escape(note)}</p>" for note in notes]
    body += map(_part_html, parts)
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n<body>\n"
        + "\n".join(filter(None, body))
        + "\n</body></html>\n"
    )


def _part_html(part: Table | Chart | Markup) -> str:
    if isinstance(part, Markup):
        return part.html
    return _table_html(part) if isinstance(part, Table) else _chart_html(part)


def _table_html(table: Table) -> str:
    if not table.rows:
        return ""
    rows = ["".join(f"<th>{escape(name)}</th>" for name in table.header)]
    for row in table.rows:
        rows.append("".join(f"<td>{escape(cell_text(cell))}</td>" for cell in row))
    lines = "".join(f"<tr>{cells}</tr>\n" for cells in rows)
    caption = f"<p>{escape(table.caption)}</p>" if table.caption else ""
    return f"<section><h2>{escape(table.title)}</h2>{caption}<table>\n{lines}</table></section>"


def _chart_html(chart: Chart) -> str:
    curves = [curve for curve in chart.curves if len(curve.x)]
    if not curves:
        return ""
    all_x = np.concatenate([curve.x for curve in curves])
    all_y = np.concatenate([curve.y for curve in curves])
    x_ticks = chart.x_ticks or _round_ticks(np.array(chart.x_range or all_x))
    y_ticks = _round_ticks(all_y)

    shapes = []
    for value, text in x_ticks.items():
        x = _to_svg(value, x_ticks, _LEFT, _RIGHT)
        shapes.append(f'<path class="grid" d="M{x:.1f} {_TOP}V{_BOTTOM}"/>')
        shapes.append(svg_text(text, x, _BOTTOM + 16))
    for value, text in y_ticks.items():
        y = _to_svg(value, y_ticks, _BOTTOM, _TOP)
        shapes.append(f'<path class="grid" d="M{_LEFT} {y:.1f}H{_RIGHT}"/>')
        shapes.append(svg_text(text, _LEFT - 6, y + 4, anchor="end"))
    shapes.append(svg_text(chart.x_label, (_LEFT + _RIGHT) / 2, _HEIGHT - 8))
    y_label = svg_text(chart.y_label, -(_TOP + _BOTTOM) / 2, 12)
    shapes.append(f'<g transform="rotate(-90)">{y_label}</g>')

    legend = []
    for index, curve in enumerate(curves):
        colour = COLOURS[index % len(COLOURS)]
        stroke = f'stroke="{colour}" stroke-dasharray="{_DASHES[index % len(_DASHES)]}"'
        thinned = curve.thinned(max(x_ticks))
        xs = _to_svg(thinned.x, x_ticks, _LEFT, _RIGHT)
        ys = _to_svg(thinned.y, y_ticks, _BOTTOM, _TOP)
        places = list(zip(xs, ys, strict=True))
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        shapes.append(f'<polyline {stroke} points="{points}"/>')
        if chart.x_ticks or len(places) == 1:
            for x, y in places:
                shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>')
        swatch = f'<svg width="26" height="10"><polyline {stroke} points="0,5 24,5"/></svg>'
        legend.append(f"<span>{swatch} {escape(curve.name)}</span>")
    return (
        f"<figure><h2>{escape(chart.title)}</h2>"
        f'<svg role="img" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {_HEIGHT}">{"".join(shapes)}</svg>'
        f"<figcaption>{''.join(legend)}</figcaption></figure>"
    )


def svg_text(text: str, x: NDArray | float, y: NDArray | float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _to_svg(values: NDArray | float, ticks: Collection[float], start: int, end: int) -> NDArray:
    """Place values on an axis whose first tick is drawn at `start`, and its last at `end`."""
    return np.asarray(np.interp(values, [min(ticks), max(ticks)], [start, end]))


def _round_ticks(values: NDArray) -> dict[float, str]:
    """Return round numbers that span `values`, each with its text."""
    low = float(values.min())
    high = float(values.max())
    if high - low < 1e-9:
        low -= 0.5
        high += 0.5
    power_of_ten = 10 ** np.floor(np.log10((high - low) / _MOST_TICK_STEPS))
    steps = [multiple * power_of_ten for multiple in (1, 2, 5, 10)]
    step = next(step for step in steps if step * _MOST_TICK_STEPS >= high - low)
    ticks = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
    ticks += 0.0  # turns -0 into 0
    return {float(tick): f"{tick:g}" for tick in ticks}
