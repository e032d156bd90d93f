"""One HTML file with tables and SVG plots, which needs nothing else to open."""

import json
from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.figures import Chart, Table, cell_text
from landmark_studio.analysis.evaluation.scores import ALL, Evaluation
from landmark_studio.analysis.evaluation.tune import Sweep

# Okabe and Ito's colours, which colour-blind eyes tell apart, with grey in place of black.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888", "#b5a800")
DASHES = ("none", "7 3", "2 3")
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 480, 300, 52, 466, 10, 256
WORST_OBJECTS = 25
PLOTTED_SUBSETS = 6

STYLE = """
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


def evaluation_report(evaluation: Evaluation) -> str:
    scopes = [(group, ALL) for group in evaluation.groups if group != ALL]
    if len(evaluation.subsets) <= PLOTTED_SUBSETS:
        scopes += [(ALL, subset) for subset in evaluation.subsets]
    worst = figures.worst_first(evaluation, evaluation.best_method)[:WORST_OBJECTS]
    return html_report(
        evaluation.title,
        figures.captions(evaluation),
        [
            figures.method_table(evaluation),
            figures.cumulative_chart(evaluation),
            figures.improvement_chart(evaluation),
            figures.subset_table(evaluation),
            figures.pass_table(evaluation),
            *(figures.cumulative_chart(evaluation, *scope) for scope in scopes),
            figures.landmark_table(evaluation),
            figures.object_table(evaluation, worst),
        ],
    )


def sweep_report(sweep: Sweep) -> str:
    notes = [sweep.verdict(), *figures.captions(sweep.evaluation)]
    return html_report(sweep.title, notes, [sweep.chart(), sweep.table()])


def as_html(result: Evaluation | Sweep) -> bytes:
    html = sweep_report(result) if isinstance(result, Sweep) else evaluation_report(result)
    return html.encode(errors="backslashreplace")  # file names need not be text


def as_json(result: Evaluation | Sweep) -> bytes:
    return json.dumps(result.to_json(), allow_nan=False).encode()


def html_report(title: str, notes: Sequence[str], parts: Sequence[Table | Chart]) -> str:
    """Empty tables and charts are left out."""
    body = [f"<h1>{escape(title)}</h1>", *(f"<p>{escape(note)}</p>" for note in notes)]
    body += [_table(part) if isinstance(part, Table) else _figure(part) for part in parts]
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{STYLE}</style></head>\n<body>\n"
        + "\n".join(filter(None, body))
        + "\n</body></html>\n"
    )


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    header = "".join(f"<th>{escape(name)}</th>" for name in table.header)
    rows = ("".join(f"<td>{escape(cell_text(cell))}</td>" for cell in row) for row in table.rows)
    lines = "".join(f"<tr>{cells}</tr>\n" for cells in (header, *rows))
    return f"<section><h2>{escape(table.title)}</h2><table>\n{lines}</table></section>"


def _figure(chart: Chart) -> str:
    curves = [curve for curve in chart.curves if len(curve.x)]
    if not curves:
        return ""
    xs = np.concatenate([curve.x for curve in curves])
    y_ticks = _ticks(np.concatenate([curve.y for curve in curves]))
    x_ticks = chart.x_ticks or _ticks(np.array(chart.x_range or xs))

    def to_x(x: NDArray | float) -> NDArray:
        return _scaled(x, list(x_ticks), LEFT, RIGHT)

    def to_y(y: NDArray | float) -> NDArray:
        return _scaled(y, list(y_ticks), BOTTOM, TOP)

    drawn, legend = [], []
    for value, text in x_ticks.items():
        drawn.append(f'<path class="grid" d="M{to_x(value):.1f} {TOP}V{BOTTOM}"/>')
        drawn.append(_text(text, to_x(value), BOTTOM + 16))
    for value, text in y_ticks.items():
        drawn.append(f'<path class="grid" d="M{LEFT} {to_y(value):.1f}H{RIGHT}"/>')
        drawn.append(_text(text, LEFT - 6, to_y(value) + 4, "end"))
    drawn.append(_text(chart.x_label, (LEFT + RIGHT) / 2, HEIGHT - 8))
    drawn.append(f'<g transform="rotate(-90)">{_text(chart.y_label, -(TOP + BOTTOM) / 2, 12)}</g>')
    for index, curve in enumerate(curves):
        colour = COLOURS[index % len(COLOURS)]
        stroke = f'stroke="{colour}" stroke-dasharray="{DASHES[index % len(DASHES)]}"'
        thin = curve.thinned(max(x_ticks))
        places = list(zip(to_x(thin.x), to_y(thin.y), strict=True))
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        drawn.append(f'<polyline {stroke} points="{points}"/>')
        if chart.x_ticks or len(places) == 1:
            drawn += [
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in places
            ]
        swatch = f'<svg width="26" height="10"><polyline {stroke} points="0,5 24,5"/></svg>'
        legend.append(f"<span>{swatch} {escape(curve.name)}</span>")
    return (
        f"<figure><h2>{escape(chart.title)}</h2>"
        f'<svg role="img" width="{WIDTH}" viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(drawn)}</svg>'
        f"<figcaption>{''.join(legend)}</figcaption></figure>"
    )


def _text(text: str, x: NDArray | float, y: NDArray | float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _scaled(values: NDArray | float, ticks: Sequence[float], start: float, end: float) -> NDArray:
    return np.asarray(np.interp(values, [min(ticks), max(ticks)], [start, end]))


def _ticks(values: NDArray) -> dict[float, str]:
    """Round numbers that span `values`, with their text."""
    low, high = float(values.min()), float(values.max())
    if high - low < 1e-9:
        low, high = low - 0.5, high + 0.5
    power = 10 ** np.floor(np.log10((high - low) / 6))
    step = next(size * power for size in (1, 2, 5, 10) if size * power * 6 >= high - low)
    ticks = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step + 0.0
    return {float(tick): f"{tick:g}" for tick in ticks}
