"""An agreement as a file: JSON, or one HTML page that needs nothing else to open."""

import json
from html import escape

from landmark_studio.analysis.agreement.drawing import draw_offsets
from landmark_studio.analysis.agreement.result import SourceAgreement
from landmark_studio.analysis.agreement.tables import TABLES, short_tables, summary, units
from landmark_studio.analysis.reports.html import COLOURS, Markup, html_page, svg_text
from landmark_studio.labels import Points

_WORST_IMAGES = 100  # that are listed
_WIDTH = 720
_HEIGHT = 440


def as_json(agreement: SourceAgreement) -> bytes:
    """Return the notes, and each table as a list of rows whose keys are its headings."""
    content: dict[str, object] = {"version": 1, "notes": [*summary(agreement), units(agreement)]}
    for name, make in TABLES.items():
        table = make(agreement)
        content[name] = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    return json.dumps(content, allow_nan=False).encode()


def as_html(agreement: SourceAgreement) -> bytes:
    """Return a page with all the tables, and the offsets on the mean shape."""
    first, *further = short_tables(agreement, _WORST_IMAGES).values()
    title = f"Agreement of {', '.join(agreement.sources[:-1])} and {agreement.sources[-1]}"
    notes = [*summary(agreement), units(agreement)]
    page = html_page(title, notes, [first, _offset_figure(agreement), *further])
    return page.encode(errors="backslashreplace")


def _offset_figure(agreement: SourceAgreement) -> Markup:
    drawing = draw_offsets(agreement, _WIDTH, _HEIGHT)
    if not drawing.arrows:
        return Markup("")
    shapes = [_polyline(edge, "#8886", 1) for edge in drawing.edges]
    for x, y in drawing.landmarks:
        shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="#888"/>')
    for name, (x, y) in drawing.names:
        shapes.append(svg_text(name, x, y - 6, "start" if x < _WIDTH / 2 else "end"))
    for arrow in drawing.arrows:
        colour = COLOURS[arrow.source % len(COLOURS)]
        shapes.append(_polyline(arrow.line, colour, 3 if arrow.is_systematic else 1))
    legend = [
        f'<span><b style="color:{COLOURS[index % len(COLOURS)]}">→</b> {escape(name)}</span>'
        for index, name in enumerate(agreement.sources[1:])
    ]
    return Markup(
        f'<figure style="width:{_WIDTH}px"><h2>Offsets on the mean shape</h2>'
        f'<svg role="img" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {_HEIGHT}">{"".join(shapes)}</svg>'
        f"<figcaption>{''.join(legend)}<p>{escape(drawing.caption)}</p></figcaption></figure>"
    )


def _polyline(points: Points, colour: str, width: int) -> str:
    places = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline stroke="{colour}" style="stroke-width:{width}" points="{places}"/>'
