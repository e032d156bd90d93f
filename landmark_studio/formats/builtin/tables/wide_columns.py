"""Which columns of a table with one row for each instance hold what."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import Literal

from landmark_studio.formats.point_table import IMAGE_HEADINGS
from landmark_studio.formats.syntax.delimited import Row, Sheet, from_text
from landmark_studio.formats.syntax.text import NO_VALUE
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.media.listing import IMAGE_SUFFIXES

_AXIS = r"(?P<axis>x|y|v|vis|visibility)"
_HEADINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<name>.+?)[ _.:-]+{_AXIS}",
        rf"{_AXIS}(?:[ _.:-]+|(?=\d))(?P<name>.+)",
        r"(?P<name>.+)(?P<axis>x|y)",
    )
]
_BOX_NAMES = re.compile(r"(b?box|rect|crop|roi)([ _.-].*)?|min|max", re.IGNORECASE)
_BOX_HEADINGS: dict[Literal["corners", "start"], list[str]] = {
    "corners": [
        rf"(b?box)?({axis}{end}|{end}{axis})|b?box{axis}{number}"
        for end, number in (("min", 1), ("max", 2))
        for axis in "xy"
    ],
    "start": [rf"b?box({word})" for word in ("x|left", "y|top", "w|width", "h|height")],
}
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Columns:
    header: Row | None
    image: int
    points: list[tuple[int, ...]]  # the columns of x, y and perhaps a visibility flag
    names: list[str]  # empty if no header names the points
    start: int  # where in the text the data begin

    @cached_property
    def box(self) -> tuple[list[int], Literal["corners", "start"]] | None:
        """The columns of a box's x, y and its other corner or its size, if headings name them."""
        headings = [
            re.sub(r"[\W_]", "", h.lower()) for h in (self.header.values if self.header else [])
        ]
        for layout, patterns in _BOX_HEADINGS.items():
            found = [[c for c, h in enumerate(headings) if re.fullmatch(p, h)] for p in patterns]
            if all(len(columns) == 1 for columns in found):
                return [columns[0] for columns in found], layout
        return None

    @property
    def lone(self) -> list[str]:
        """Headings of an x without its y, or the reverse."""
        taken = {column for point in self.points for column in point}
        return [
            heading
            for column, heading in enumerate(self.header.values if self.header else [])
            if column not in taken and re.fullmatch(r"(?i).+_[xy]|[xy]\d+", heading)
            if not _BOX_NAMES.fullmatch(heading)
        ]


def find_columns(sheet: Sheet, layout: TableLayout) -> Columns | None:
    """By the header if it names x and y columns, or else by where the numbers are."""
    rows = list(islice(sheet.rows(), 30))
    for place, row in enumerate(rows[:20]):
        named = _named_points(row.values)
        if len(named) > 1 or (named and not next(iter(named)).isdecimal()):
            return _by_header(row, named, rows[place + 1 :], layout)
    for place, row in enumerate(rows[:20]):
        if _image_column([row]) is not None:
            above = rows[place - 1] if place else None
            header = above if above and len(above.values) == len(row.values) else None
            return _by_numbers(header, rows[place:], layout)
    return None


def _named_points(headings: list[str]) -> dict[str, tuple[int, ...]]:
    axes: dict[str, dict[str, int]] = {}
    spellings: dict[str, str] = {}
    for column, heading in enumerate(headings):
        matches = (pattern.fullmatch(from_text(heading)[:200]) for pattern in _HEADINGS)
        if (match := next(filter(None, matches), None)) and not _BOX_NAMES.fullmatch(match["name"]):
            name = spellings.setdefault(match["name"].lower(), match["name"])
            axes.setdefault(name, {}).setdefault(match["axis"][0].lower(), column)
    if all(name.isdecimal() and len(name) < 9 for name in axes):  # numbers say the order themselves
        axes = dict(sorted(axes.items(), key=lambda item: int(item[0])))
    return {
        name: tuple(found[axis] for axis in "xyv" if axis in found)
        for name, found in axes.items()
        if found.keys() >= {"x", "y"}
    }


def _by_header(
    header: Row, named: dict[str, tuple[int, ...]], rows: list[Row], layout: TableLayout
) -> Columns | None:
    headings, points = header.values, list(named.values())
    # R and CelebA give the first column no heading.
    is_short = all(len(row.values) == len(headings) + 1 for row in rows[:3])
    if min(map(min, points)) == 0 and is_short and (rows or len(headings) == 2 * len(points)):
        headings, points = ["image", *headings], [tuple(c + 1 for c in point) for point in points]
    taken = {column for point in points for column in point}
    others = [column for column in range(len(headings)) if column not in taken]
    titled = [
        c for c in others if re.fullmatch(IMAGE_HEADINGS, re.sub(r"[\W_]", "", headings[c].lower()))
    ]
    image = _image_column(rows) if layout.image is None else layout.image
    image = next(iter(titled + others), None) if image is None else image
    if image is None:
        return None
    return Columns(Row(header.span, headings), image, points, list(named), header.span[1])


def _by_numbers(header: Row | None, rows: list[Row], layout: TableLayout) -> Columns | None:
    first_row = rows[0].values
    runs = [
        list(run)
        for is_number, run in groupby(range(len(first_row)), lambda c: _is_number(first_row[c]))
        if is_number
    ]
    run = max(runs, key=len, default=[0])
    first = layout.first
    if first is None:
        first = run[len(run) % 2] if len(run) > 1 else 0
    size = (run[-1] + 1 - first) // 2 if layout.points is None else layout.points
    fewest = 2 if layout.points is None else 1
    if size < fewest or first + 2 * size > len(first_row):
        return None
    points: list[tuple[int, ...]] = {
        "xyxy": [(first + 2 * i, first + 2 * i + 1) for i in range(size)],
        "yxyx": [(first + 2 * i + 1, first + 2 * i) for i in range(size)],
        "xxyy": [(first + i, first + size + i) for i in range(size)],
    }[layout.columns or "xyxy"]  # type: ignore[assignment]
    image = _image_column(rows) if layout.image is None else layout.image
    assert image is not None  # the first row was chosen for naming one
    return Columns(header, image, points, [], rows[0].span[0])


def _image_column(rows: list[Row]) -> int | None:
    values = rows[0].values if rows else []
    suffixes = tuple(IMAGE_SUFFIXES)
    return next((c for c, value in enumerate(values) if value.lower().endswith(suffixes)), None)


def _is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word[:50])) or word.lower() in NO_VALUE
