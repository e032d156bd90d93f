"""Writing and reading the rows of a point table: image,instance,index,landmark,x,y,state."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from math import isnan, nan
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from landmark_studio.formats.record import Style
from landmark_studio.formats.syntax.delimited import (
    Row,
    Sheet,
    as_path_text,
    as_text,
    cell_for,
    from_text,
)
from landmark_studio.formats.syntax.text import NO_VALUE, Text, quoted
from landmark_studio.labels import Instance, Scheme, State
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.media.search import clean_name
from landmark_studio.support.limits import MAX_SET_FILE_BYTES
from landmark_studio.support.wording import readable

COLUMNS = ("image", "instance", "index", "landmark", "x", "y", "state")
IMAGE_HEADINGS = r"(image|img|file|photo|frame|picture)(file)?(name|path|id)?|path|filepath"

# What other programs' long tables call the same columns.
_HEADINGS = {
    "image": rf"{IMAGE_HEADINGS}|specimen|id",
    "instance": r"(instance|individual|object|face|person|animal)(id)?",
    "index": r"index|idx|(landmark|point|keypoint)(index|idx|id|number)",
    "landmark": r"(landmark|point|keypoint|bodypart|part|node|label)(name)?|name|lm",
    "x": r"x(px|pos|coord)?",
    "y": r"y(px|pos|coord)?",
    "state": r"state|visibility|v",
}
_STATES = {word: state for state in State for word in (state.name.lower(), str(state.value))}
_STYLE = Style(6)


class PointRow(NamedTuple):
    """One point. `x` and `y` are NaN if it is missing."""

    image: Path  # absolute
    instance: int
    index: int | None  # type: ignore[assignment]  # None if the table has only names
    landmark: str  # empty if it has only indices
    x: float
    y: float
    state: State
    extra: dict[str, str]  # further columns, by heading in lower case
    line: int


class PointWriter:
    """Streams a point table. Open `stream` as UTF-8 with `newline=""`; `folder` is where the
    table will lie. To resume a table, append to it with `header=False`."""

    def __init__(
        self,
        stream: TextIO,
        folder: Path,
        scheme: Scheme,
        extra: Sequence[str] = (),
        header: bool = True,
    ) -> None:
        self._stream, self._extra = stream, extra
        self._names = [cell_for(as_text(name)) for name in scheme.names]
        folder = absolute(folder)
        self._image_cell = lru_cache(4096)(
            lambda image: cell_for(as_path_text(relative_name(image, folder)))
        )
        if header:
            stream.write(",".join([*COLUMNS, *extra]) + "\n")

    def write_point(
        self, image: Path, instance: int, index: int, xy: Iterable[float], state: int, **extra: Any
    ) -> None:
        numbers = [_cell(float(value)) if state else "" for value in xy]
        further = [_cell(extra.get(heading)) for heading in self._extra]
        start = [self._image_cell(image), str(instance), str(index), self._names[index]]
        self._stream.write(",".join([*start, *numbers, State(state).name.lower(), *further]) + "\n")

    def write_instance(self, image: Path, number: int, instance: Instance, **extra: Any) -> None:
        """All its points, with the same further columns."""
        points = zip(instance.points.tolist(), instance.states.tolist(), strict=True)
        for index, (xy, state) in enumerate(points):
            self.write_point(image, number, index, xy, state, **extra)


def read_rows(path: Path) -> Iterator[PointRow]:
    """The points of a table in file order. Raises `StudioError` at a row that makes no sense."""
    table = Table(Sheet(Text.read(path, MAX_SET_FILE_BYTES)))
    text, folder = table.sheet.text, absolute(path).parent
    resolve = lru_cache(4096)(lambda name: absolute(folder / clean_name(name)))
    further = [(i, h) for i, h in enumerate(table.headings) if i not in table.columns.values()]
    line, counted = 1, 0
    for row in table.rows():
        line += text.string.count(text.newline[-1], counted, row.span[0])
        counted = row.span[0]
        image, instance, index, landmark, x, y, state = table.point(row)
        number = table.whole_number(instance or "0", row)
        extra = {heading: from_text(row.values[column]) for column, heading in further}
        yield PointRow(resolve(image), number, index, landmark, x, y, state, extra, line)


class Table:
    """A sheet with one row for each point, its columns found by their headings."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        header = find_header(sheet)
        if header is None:
            raise sheet.text.error(0, f"expected a header with the columns {','.join(COLUMNS)}")
        self.header, self.columns = header
        self.headings = [heading.lower() for heading in self.header.values]
        for name in COLUMNS:
            if self.headings.count(name) > 1:
                raise sheet.text.error(self.header.span[0], f"two columns are headed {name}")
        self._order = [self.columns.get(name, -1) for name in COLUMNS]
        self._pick = itemgetter(*self._order)

    def rows(self, start: int = 0) -> Iterator[Row]:
        rows = self.sheet.data_rows(
            start or self.header.span[1], self.header, self.columns["image"]
        )
        return map(self.padded, rows)

    def padded(self, row: Row) -> Row:
        """With a value for each column, and an empty one last for columns that are absent."""
        width, values = len(self.headings), row.values
        if len(values) != width and (len(values) <= max(self._order[4:6]) or any(values[width:])):
            cause = f"has {len(row.values)} cells where the header has {width}"
            raise self.sheet.text.error(row.span[0], cause)
        values += [""] * max(1, width + 1 - len(values))
        return row

    def point(self, row: Row) -> tuple[str, str, int | None, str, float, float, State]:
        """The row's values in the order of `COLUMNS`."""
        text, position = self.sheet.text, row.span[0]
        image, instance, index, landmark, x_word, y_word, word = self._pick(row.values)
        x, y = text.value_of(x_word, position), text.value_of(y_word, position)
        state = _STATES.get(word.lower())
        if state is None and word.lower() not in NO_VALUE:
            raise text.error(position, f"{quoted(word)} is not visible, occluded or missing")
        if state is State.MISSING or (isnan(x) and isnan(y) and state is None):
            x, y, state = nan, nan, State.MISSING
        elif isnan(x) or isnan(y):
            raise text.error(position, "x or y is empty, but the point is not marked missing")
        if not image or not (index or landmark):
            raise text.error(position, f"the {'landmark' if image else 'image'} is not named")
        number = self.whole_number(index, row) if index else None
        state = State.VISIBLE if state is None else state
        return image, instance, number, readable(from_text(landmark)), x, y, state

    def whole_number(self, word: str, row: Row) -> int:
        if word.isdecimal() and len(word) < 9:
            return int(word)
        value = self.sheet.text.value_of(word, row.span[0])
        if not value.is_integer() or value < 0:
            raise self.sheet.text.error(row.span[0], f"{quoted(word)} is not a count from 0")
        return int(value)


def find_header(sheet: Sheet) -> tuple[Row, dict[str, int]] | None:
    """The header, below any title rows, and the column of each of `COLUMNS` that it has."""
    for row in islice(sheet.rows(), 20):
        headings = [re.sub(r"[\W_]", "", value.lower()) for value in row.values]
        columns = {name: headings.index(name) for name in COLUMNS if name in headings}
        for name, pattern in _HEADINGS.items():
            fitting = [
                (heading in ("id", "frame"), column)  # these may be mere counters
                for column, heading in enumerate(headings)
                if re.fullmatch(pattern, heading) and column not in columns.values()
            ]
            if fitting:
                columns.setdefault(name, min(fitting)[1])
        if {"image", "x", "y"} <= columns.keys() and columns.keys() & {"index", "landmark"}:
            return row, columns
    return None


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return cell_for(as_text(value))
    return "" if value is None or isnan(value) else _STYLE.spell(float(value))
