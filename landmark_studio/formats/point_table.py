"""Writing and reading the point table, this program's own CSV with one row for each point.

Its columns are image,instance,index,landmark,x,y,state, and more may follow. This module deals
with the rows. `builtin/tables/long_table.py` opens such a table as a data set.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from math import isnan, nan
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from landmark_studio.formats.record import Style
from landmark_studio.formats.syntax.delimited import (
    HEADER_ROWS_SEARCHED,
    DelimitedText,
    Row,
    as_path_text,
    as_text,
    cell_for,
    from_text,
    plain_heading,
)
from landmark_studio.formats.syntax.text import NO_VALUE, Span, Text, is_small_number, quoted
from landmark_studio.labels import Instance, Scheme, State
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.media.search import clean_name
from landmark_studio.media.video.names import FrameName, is_video, video_frame_named
from landmark_studio.support.limits import MAX_SET_FILE_BYTES
from landmark_studio.support.wording import printable

COLUMNS = ("image", "instance", "index", "landmark", "x", "y", "state")
# How the tables of corrections and of differences begin. They have x and y, but are no labels.
OWN_TABLE_STARTS = (
    "time,action,image,instance,index,landmark,old_x,",
    "other,difference,distance,image,instance,",
)
FRAME_COLUMN = "frame"  # a further column, which counts from 0 where `image` is a video
IMAGE_HEADINGS = r"(image|img|file|photo|frame|picture)(file)?(name|path|id)?|path|filepath"
TABLE_STYLE = Style(6)
CONFIDENCE_DECIMALS = 3
_STATE_WORDS = {state.value: state.name.lower() for state in State}

# What other programs' long tables call the same columns.
_OTHER_HEADINGS = {
    "image": rf"{IMAGE_HEADINGS}|specimen|id",
    "instance": r"(instance|individual|object|face|person|animal)(id)?",
    "index": r"index|idx|(landmark|point|keypoint)(index|idx|id|number)",
    "landmark": r"(landmark|point|keypoint|bodypart|part|node|label)(name)?|name|lm",
    "x": r"x(px|pos|coord)?",
    "y": r"y(px|pos|coord)?",
    "state": r"state|visibility|v",
}
_WEAK_HEADINGS = ("id", "frame")  # these may be mere counters, so any other match wins
_STATE_BY_WORD = {word: state for state in State for word in (state.name.lower(), str(state.value))}
_CACHED_IMAGES = 4096
_ABSENT = -1  # as a column, this is the empty value that `PointTable.padded` puts last


class PointRow(NamedTuple):
    """One row of a point table. `x` and `y` are NaN if the point is missing."""

    image: Path  # absolute
    instance: int
    index: int | None  # type: ignore[assignment]  # None if the table has only names
    landmark: str  # empty if the table has only indices
    x: float
    y: float
    state: State
    extra: dict[str, str]  # the further columns, by heading in lower case
    line: int


class PointWriter:
    """Writes a point table row by row.

    Open `stream` as UTF-8 with `newline=""`. `folder` is where the table will lie, and `extra`
    has the headings of further columns. To resume a table, append to it with `header=False`.
    An image is given by its address. For frames, `extra` should include `frame_column(images)`.
    """

    def __init__(
        self,
        stream: TextIO,
        folder: Path,
        scheme: Scheme,
        extra: Sequence[str] = (),
        header: bool = True,
    ) -> None:
        self._stream = stream
        self._extra_headings = extra
        self._name_cells = [_spell_cell(name) for name in scheme.names]
        folder = absolute(folder)

        @lru_cache(_CACHED_IMAGES)
        def image_cells(image: Path) -> tuple[str, int | None]:
            name = relative_name(image, folder)
            frame = video_frame_named(name) if FRAME_COLUMN in extra else None
            name, number = frame or (name, None)
            return cell_for(as_path_text(name)), number

        self._image_cells = image_cells
        if header:
            stream.write(",".join([*COLUMNS, *extra]) + "\n")

    def write_point(
        self, image: Path, instance: int, index: int, xy: Iterable[float], state: int, **extra: Any
    ) -> None:
        """Write one row. `extra` has the values of the further columns, by heading."""
        image_cell, extra[FRAME_COLUMN] = self._image_cells(image)
        cells = [image_cell, str(instance), str(index), self._name_cells[index]]
        cells += ["" if state == State.MISSING else _spell_cell(float(value)) for value in xy]
        cells.append(_STATE_WORDS[state])
        cells += [_spell_cell(extra.get(heading)) for heading in self._extra_headings]
        self._stream.write(",".join(cells) + "\n")

    def write_instance(
        self,
        image: Path,
        number: int,
        instance: Instance,
        confidence: Sequence[float] = (),
        **extra: Any,
    ) -> None:
        """Write a row for each point of an instance.

        `confidence` has a value for each point. The other further columns are the same for all.
        """
        # What the rows share is spelled once, since `predict` writes millions of them.
        image_cell, extra[FRAME_COLUMN] = self._image_cells(image)
        start = f"{image_cell},{number}"
        further = {heading: _spell_cell(extra.get(heading)) for heading in self._extra_headings}
        rows = []
        points = zip(instance.points.tolist(), instance.states.tolist(), strict=True)
        for index, ((x, y), state) in enumerate(points):
            is_missing = state == State.MISSING
            if confidence and "confidence" in further:
                value = None if is_missing else round(confidence[index], CONFIDENCE_DECIMALS)
                further["confidence"] = _spell_cell(value)
            place = "," if is_missing else f"{_spell_cell(x)},{_spell_cell(y)}"
            cells = start, str(index), self._name_cells[index], place, _STATE_WORDS[state]
            rows.append(",".join([*cells, *further.values()]) + "\n")
        self._stream.write("".join(rows))


def frame_column(images: Iterable[str]) -> list[str]:
    """Return the further column that a table of these images needs, if any is a frame."""
    return [FRAME_COLUMN] if any(map(video_frame_named, images)) else []


def composed(name: str) -> str:
    """Join each accent to its letter. macOS may store them apart, but the name is the same."""
    return unicodedata.normalize("NFC", name)


def _spell_cell(value: Any) -> str:
    if isinstance(value, str):
        return cell_for(as_text(value))
    if value is None or isnan(value):
        return ""
    return TABLE_STYLE.spell(float(value))


def read_rows(path: Path) -> Iterator[PointRow]:
    """Yield the rows of a point table. Raises `StudioError` at one that makes no sense."""
    text = Text.read(path, MAX_SET_FILE_BYTES)
    table = PointTable(DelimitedText(text))
    folder = absolute(path).parent
    further_columns = {
        column: heading
        for column, heading in enumerate(table.headings)
        if column not in table.columns.values()
    }

    spellings: dict[str, str] = {}

    def as_first_spelled(name: str) -> str:
        return spellings.setdefault(composed(name), name)

    @lru_cache(_CACHED_IMAGES)
    def image_path(name: str) -> Path:
        return absolute(folder / as_first_spelled(clean_name(name)))

    line = 1
    counted_to = 0
    for row in table.rows():
        line += text.string.count(text.newline[-1], counted_to, row.span[0])
        counted_to = row.span[0]
        point = table.read_point(row)
        yield PointRow(
            image_path(point.image),
            table.whole_number(point.instance or "0", row),
            point.index,
            as_first_spelled(point.landmark),
            point.x,
            point.y,
            point.state,
            {heading: from_text(row.values[at]) for at, heading in further_columns.items()},
            line,
        )


@dataclass(slots=True)
class PointValues:
    """The checked values of one row, with its image and instance still as the table names them.

    For a frame, `image` is its `FrameName`.
    """

    image: str
    instance: str
    index: int | None
    landmark: str
    x: float
    y: float
    state: State


class PointTable:
    """The text of a point table, or of another program's table with one row for each point.

    `columns` says in which column each of `COLUMNS` is, for those that the table has.
    `headings` are all its headings, in lower case.
    """

    def __init__(self, delimited: DelimitedText) -> None:
        self.delimited = delimited
        self.text = delimited.text
        found = find_header(delimited)
        if found is None:
            raise self.text.error(0, f"expected a header with the columns {','.join(COLUMNS)}")
        self.header, self.columns = found
        self.headings = [heading.lower() for heading in self.header.values]
        for name in COLUMNS:
            if self.headings.count(name) > 1:
                raise self.text.error(self.header.span[0], f"two columns are headed {name}")
        self.frame_column = None
        if FRAME_COLUMN in self.headings and self.headings[self.columns["image"]] != FRAME_COLUMN:
            self.frame_column = self.headings.index(FRAME_COLUMN)
        self._pick_values = itemgetter(*(self.column(name) for name in COLUMNS))
        self._fewest_cells = max(self.columns["x"], self.columns["y"]) + 1

    def column(self, name: str) -> int:
        """Return where a `padded` row has one of `COLUMNS`. It is empty if the table lacks it."""
        return self.columns.get(name, _ABSENT)

    def rows(self, start: int = 0) -> Iterator[Row]:
        """Yield the `padded` rows of points, from the position `start` or else from the first."""
        start = start or self.header.span[1]
        return map(self.padded, self.delimited.data_rows(start, self.header, self.columns["image"]))

    def row_at(self, span: Span) -> Row:
        return self.padded(Row(span, self.delimited.values(span)))

    def value_under(self, heading: str, row: Span) -> str:
        """Return a row's value in the column with this heading, or "" if it has none."""
        values = dict(zip(self.headings, self.delimited.values(row), strict=False))
        return values.get(heading, "")

    def padded(self, row: Row) -> Row:
        """Fill up a row so that it has a value for each heading, and an empty one after those."""
        width = len(self.headings)
        values = row.values
        if len(values) != width and (len(values) < self._fewest_cells or any(values[width:])):
            cause = f"has {len(values)} cells where the header has {width}"
            raise self.text.error(row.span[0], cause)
        values += [""] * max(1, width + 1 - len(values))
        return row

    def read_point(self, row: Row) -> PointValues:
        """Check and convert the values of a `padded` row."""
        text = self.text
        position = row.span[0]
        image, instance, index, landmark, x_word, y_word, state_word = self._pick_values(row.values)
        x = text.value_of(x_word, position)
        y = text.value_of(y_word, position)
        state = _STATE_BY_WORD.get(state_word.lower())
        if state is None:
            if state_word.lower() not in NO_VALUE:
                cause = f"{quoted(state_word)} is not visible, occluded or missing"
                raise text.error(position, cause)
            state = State.MISSING if isnan(x) and isnan(y) else State.VISIBLE
        if state is State.MISSING:
            x = y = nan
        elif isnan(x) or isnan(y):
            raise text.error(position, "x or y is empty, but the point is not marked missing")
        if not image:
            raise text.error(position, "the image is not named")
        if not (index or landmark):
            raise text.error(position, "the landmark is not named")
        if self.frame_column is not None and is_video(image):
            frame = row.values[self.frame_column]
            if not frame:
                raise text.error(position, "the image is a video, but its frame is not given")
            image = str(FrameName(image, self.whole_number(frame, row)))
        number = self.whole_number(index, row) if index else None
        return PointValues(image, instance, number, printable(from_text(landmark)), x, y, state)

    def whole_number(self, word: str, row: Row) -> int:
        """Read a count from 0, which a spreadsheet may have spelled as 3.0."""
        if is_small_number(word):
            return int(word)
        value = self.text.value_of(word, row.span[0])
        if not value.is_integer() or value < 0:
            raise self.text.error(row.span[0], f"{quoted(word)} is not a count from 0")
        return int(value)


def find_header(delimited: DelimitedText) -> tuple[Row, dict[str, int]] | None:
    """Find the header of a table of points, and the column of each of `COLUMNS` that it has."""
    for row in islice(delimited.rows(), HEADER_ROWS_SEARCHED):
        columns = _columns_named_in([plain_heading(value) for value in row.values])
        names_landmarks = "index" in columns or "landmark" in columns
        if names_landmarks and {"image", "x", "y"} <= columns.keys():
            return row, columns
    return None


def _columns_named_in(headings: list[str]) -> dict[str, int]:
    columns = {name: headings.index(name) for name in COLUMNS if name in headings}
    for name, pattern in _OTHER_HEADINGS.items():
        if name in columns:
            continue
        matching = [
            column
            for column, heading in enumerate(headings)
            if re.fullmatch(pattern, heading) and column not in columns.values()
        ]
        if matching:
            columns[name] = min(matching, key=lambda column: headings[column] in _WEAK_HEADINGS)
    return columns
