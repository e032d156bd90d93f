"""Working out which columns hold what, in a table with one row for each instance."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice
from typing import NamedTuple

from landmark_studio.formats.boxes import BoxLayout
from landmark_studio.formats.point_table import IMAGE_HEADINGS
from landmark_studio.formats.syntax.delimited import (
    HEADER_ROWS_SEARCHED,
    DelimitedText,
    Row,
    from_text,
    plain_heading,
)
from landmark_studio.formats.syntax.text import NO_VALUE, is_small_number
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.media.listing import has_image_suffix

type PointColumns = tuple[int, ...]
"""The columns of one point: x, y and perhaps a visibility flag."""

_AXIS = r"(?P<axis>x|y|v|vis|visibility)"
_POINT_HEADINGS = [
    re.compile(rf"(?P<name>.+?)[ _.:-]+{_AXIS}", re.IGNORECASE),  # nose_x
    re.compile(rf"{_AXIS}(?:[ _.:-]+|(?=\d))(?P<name>.+)", re.IGNORECASE),  # x_nose, x1
    re.compile(r"(?P<name>.+)(?P<axis>x|y)", re.IGNORECASE),  # noseX
]
_COORDINATE_HEADING = re.compile(r".+_[xy]|[xy]\d+", re.IGNORECASE)
_BOX_NAME = re.compile(r"(b?box|rect|crop|roi)([ _.-].*)?|min|max", re.IGNORECASE)
# The headings of a box's four numbers, as `plain_heading` gives them.
_BOX_HEADINGS = {
    BoxLayout.CORNERS: [
        r"(b?box)?(xmin|minx)|b?boxx1",
        r"(b?box)?(ymin|miny)|b?boxy1",
        r"(b?box)?(xmax|maxx)|b?boxx2",
        r"(b?box)?(ymax|maxy)|b?boxy2",
    ],
    BoxLayout.START_AND_SIZE: [
        r"b?box(x|left)",
        r"b?box(y|top)",
        r"b?box(w|width)",
        r"b?box(h|height)",
    ],
}
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

_ROWS_READ = HEADER_ROWS_SEARCHED + 10
_ROWS_COMPARED_WITH_HEADER = 3
# Only so many characters are matched, so that a huge cell takes no time.
_LONGEST_HEADING = 200
_LONGEST_NUMBER = 50


class BoxColumns(NamedTuple):
    xs: list[int]
    ys: list[int]
    layout: BoxLayout


@dataclass(frozen=True)
class WideColumns:
    """What the columns of a wide table hold."""

    header: Row | None
    image: int  # the column that names the image
    points: list[PointColumns]
    names: list[str]  # of the points; empty if no header names them
    data_start: int  # where in the text the rows of data begin

    @property
    def headings(self) -> list[str]:
        return self.header.values if self.header else []

    @property
    def have_flags(self) -> bool:
        """Whether every point has a column for its visibility."""
        return all(len(point) > 2 for point in self.points)

    @cached_property
    def box(self) -> BoxColumns | None:
        """The columns of a bounding box, if the headings name exactly one."""
        headings = list(map(plain_heading, self.headings))
        for layout, patterns in _BOX_HEADINGS.items():
            found = [_matching_columns(pattern, headings) for pattern in patterns]
            if all(len(columns) == 1 for columns in found):
                columns = list(chain.from_iterable(found))
                return BoxColumns(columns[::2], columns[1::2], layout)
        return None

    def unpaired_headings(self) -> list[str]:
        """Return the headings of each x that has no y, and the reverse."""
        taken = set(chain.from_iterable(self.points))
        others = [heading for column, heading in enumerate(self.headings) if column not in taken]
        coordinates = filter(_COORDINATE_HEADING.fullmatch, others)
        return [heading for heading in coordinates if not _BOX_NAME.fullmatch(heading)]


def find_columns(delimited: DelimitedText, layout: TableLayout) -> WideColumns | None:
    """Find the columns by a header that names x and y, or else by where the numbers are."""
    rows = list(islice(delimited.rows(), _ROWS_READ))
    for number, row in enumerate(rows[:HEADER_ROWS_SEARCHED]):
        points = points_named_in(row.values)
        # A lone x1 and y1 may well be the corner of something else.
        if len(points) > 1 or any(not name.isdecimal() for name in points):
            return _columns_by_header(row, points, rows[number + 1 :], layout)
    for number, row in enumerate(rows[:HEADER_ROWS_SEARCHED]):
        image_column = image_column_of(row)
        if image_column is not None:
            has_header = number > 0 and len(rows[number - 1].values) == len(row.values)
            header = rows[number - 1] if has_header else None
            return _columns_by_numbers(header, row, image_column, layout)
    return None


def match_heading(heading: str) -> re.Match[str] | None:
    """Find the groups `name` and `axis` in the heading of a point's column."""
    matches = (pattern.fullmatch(heading[:_LONGEST_HEADING]) for pattern in _POINT_HEADINGS)
    return next(filter(None, matches), None)


def points_named_in(headings: list[str]) -> dict[str, PointColumns]:
    """Return the columns of each point whose x and y these headings name."""
    columns: dict[str, dict[str, int]] = {}  # by the name of the point, then by x, y or v
    first_spellings: dict[str, str] = {}
    for column, heading in enumerate(headings):
        match = match_heading(from_text(heading))
        if match and not _BOX_NAME.fullmatch(match["name"]):
            name = first_spellings.setdefault(match["name"].lower(), match["name"])
            axis = match["axis"][0].lower()
            columns.setdefault(name, {}).setdefault(axis, column)
    names = list(columns)
    if all(map(is_small_number, names)):  # numbers say the order themselves
        names.sort(key=int)
    points = {}
    for name in names:
        by_axis = columns[name]
        if "x" in by_axis and "y" in by_axis:
            points[name] = tuple(by_axis[axis] for axis in "xyv" if axis in by_axis)
    return points


def _columns_by_header(
    header: Row, named: dict[str, PointColumns], rows: list[Row], layout: TableLayout
) -> WideColumns | None:
    headings = header.values
    points = list(named.values())
    if _lacks_first_heading(headings, points, rows):
        headings = ["image", *headings]
        points = [tuple(column + 1 for column in point) for point in points]

    image = layout.image
    if image is None and rows:
        image = image_column_of(rows[0])
    if image is None:  # then one that is headed like an image's, or else the first that is left
        taken = set(chain.from_iterable(points))
        headed_so = _matching_columns(IMAGE_HEADINGS, list(map(plain_heading, headings)))
        candidates = [*headed_so, *range(len(headings))]
        image = next((column for column in candidates if column not in taken), None)
    if image is None:
        return None
    return WideColumns(Row(header.span, headings), image, points, list(named), header.span[1])


def _lacks_first_heading(headings: list[str], points: list[PointColumns], rows: list[Row]) -> bool:
    """Whether the header skips the column of images, as that of R and of CelebA does."""
    if min(chain.from_iterable(points)) > 0:
        return False
    if not rows:
        return len(headings) == 2 * len(points)
    return all(len(row.values) == len(headings) + 1 for row in rows[:_ROWS_COMPARED_WITH_HEADER])


def _columns_by_numbers(
    header: Row | None, first_row: Row, image_column: int, layout: TableLayout
) -> WideColumns | None:
    """Take the longest run of numbers in the first row for coordinates, unless `layout` says."""
    values = first_row.values
    groups = groupby(range(len(values)), key=lambda column: _is_number(values[column]))
    runs = [list(columns) for are_numbers, columns in groups if are_numbers]
    run = max(runs, key=len, default=[0])

    first = layout.first
    if first is None:  # an odd number at the start, such as an id, is left out
        first = run[len(run) % 2] if len(run) > 1 else 0
    count = layout.points
    if count is None:
        count = (run[-1] + 1 - first) // 2
        if count < 2:  # too few numbers to guess from
            return None
    if count < 1 or first + 2 * count > len(values):
        return None

    points: list[PointColumns]
    if layout.columns == "xxyy":
        points = [(x, x + count) for x in range(first, first + count)]
    elif layout.columns == "yxyx":
        points = [(y + 1, y) for y in range(first, first + 2 * count, 2)]
    else:
        points = [(x, x + 1) for x in range(first, first + 2 * count, 2)]
    image = image_column if layout.image is None else layout.image
    return WideColumns(header, image, points, [], first_row.span[0])


def _matching_columns(pattern: str, headings: list[str]) -> list[int]:
    return [column for column, heading in enumerate(headings) if re.fullmatch(pattern, heading)]


def image_column_of(row: Row) -> int | None:
    """Return the first column in which a row has the name of an image file."""
    for column, value in enumerate(row.values):
        if has_image_suffix(value):
            return column
    return None


def _is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word[:_LONGEST_NUMBER])) or word.lower() in NO_VALUE
