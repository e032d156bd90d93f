"""A wide table: a CSV or similar file with one row for each instance, and columns for each point.

image,nose_x,nose_y,tail_x,tail_y
a.jpg,10.5,20,30,40
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells
from landmark_studio.formats.builtin.tables.table_rows import RowLayout
from landmark_studio.formats.builtin.tables.wide_columns import (
    WideColumns,
    find_columns,
    image_column_of,
)
from landmark_studio.formats.builtin.tables.wide_scheme import WideRearrangement
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.laid_out import LaidOutFormat
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.point_table import OWN_TABLE_STARTS
from landmark_studio.formats.record import Point, Record, Shape, flag_for, flag_states
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.delimited import (
    DelimitedText,
    Row,
    as_path_text,
    as_text,
    cell_for,
    describe_other_columns,
    plain_heading,
)
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.formats.table_layout import AmbiguousTable, TableLayout, are_fractions
from landmark_studio.labels import Points, State
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.listing import Listing
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

_SPECIMEN_HEADINGS = ("", "id", "specimen", "specimen_id", "individual")
_WORDS_FOR_MISSING = ("NA", "NaN", "nan", "-1")
_LARGEST_SCORE = 2  # the features and class scores that pandas writes mostly stay below this
_FRAME_HEADINGS = ("frameidx", "frameindex")  # as `plain_heading` gives them

# How many of the first rows are used for each purpose.
_ROWS_FOR_SPELLING = 200
_ROWS_FOR_LAYOUT = 50
_ROWS_FOR_PREVIEW = 10


@dataclass(frozen=True)
class WideStructure:
    """What is kept of a wide table besides the spans of its rows."""

    delimited: DelimitedText
    columns: WideColumns
    width: int  # the number of cells in a row


type _WideDocument = Document[Span, WideStructure]


class WideTable(LaidOutFormat, FilePerSet[Span, WideStructure]):
    format = "wide"
    title = "wide table"
    suffixes: tuple[str, ...] = (".csv", ".tsv", ".txt")
    exif = True
    is_table = True
    range_rule = "a point at the very position that stands for a missing one"

    holds_missing = True
    holds_names = True
    holds_empty = True

    missing_value = -1.0  # as both x and y, it marks a missing point

    @property
    def structure(self) -> WideStructure:
        return self.document.extra

    # Opening

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return _columns_in(sample) is not None

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        return filter(cls.is_found_in_folder, super().find(listing))

    @classmethod
    def is_found_in_folder(cls, path: Path) -> bool:
        """Whether a recognised file counts as labels even if the user has not named it.

        Numbers under headings that name no points are about something else. Headings that only
        count the columns, as pandas writes them, say nothing either way.
        """
        sample = peek_text(path)
        columns = _columns_in(sample)
        if columns is None:
            return False
        return bool(columns.names) or columns.header is None or _has_counted_pixels(sample, columns)

    def find_columns(self, delimited: DelimitedText) -> WideColumns | None:
        return find_columns(delimited, self.layout)

    def scan(self, text: Text) -> _WideDocument:
        delimited = DelimitedText(text)
        columns = self.find_columns(delimited)
        if columns is None:
            if self.is_opening or next(delimited.rows(), None):
                raise text.error(0, "found no image column with x and y columns beside it")
            # A table without a header has lost its last row.
            return Document(text, {}, replace(self.structure, delimited=delimited))
        text.within_limit(len(columns.points), 0)

        data_rows = partial(delimited.data_rows, columns.data_start, columns.header, columns.image)
        first_rows = list(islice(data_rows(), _ROWS_FOR_SPELLING))
        _refuse_video_frames(text, columns, first_rows)
        fewest_cells = max(columns.image, *chain.from_iterable(columns.points)) + 1
        width = max(fewest_cells, len(columns.headings))
        if first_rows:
            width = max(width, len(first_rows[0].values))
        document: _WideDocument = Document(text, {}, WideStructure(delimited, columns, width))
        for span, values in data_rows():
            if len(values) < fewest_cells or any(values[width:]):
                raise text.error(span[0], f"has {len(values)} cells where others have {width}")
            document.entries_for(values[columns.image], span[0]).append(span)

        if self.is_opening:
            self._choose_scheme(columns)
            self._learn_dialect(document.extra, first_rows)
            records = self.parse(document, [row.span for row in first_rows[:_ROWS_FOR_LAYOUT]])
            self.settle_layout(columns, first_rows, _present_values(records))
        return document

    def _choose_scheme(self, columns: WideColumns) -> None:
        if columns.names and not _are_consecutive_numbers(columns.names):
            self.use_names(columns.names)
        else:
            self.use_count(len(columns.points))
        for heading in columns.unpaired_headings():
            self.remarks.append(f"The column {heading} has no partner, so is no point.")

    def _learn_dialect(self, structure: WideStructure, rows: list[Row]) -> None:
        """Learn from the header and the first rows what the table holds, and how it spells it."""
        columns = structure.columns
        if columns.header:
            used = {columns.image, *chain.from_iterable(columns.points)}
            self.extras = describe_other_columns(columns.headings, used)
        coordinate_columns = [column for point in columns.points for column in point[:2]]
        flag_columns = [column for point in columns.points for column in point[2:]]
        words = [row.values[column] for row in rows for column in coordinate_columns]
        flags = {row.values[column] for row in rows for column in flag_columns}
        # Without a 2 among the flags, 1 means visible.
        self.holds_occluded = "2" in flags and columns.have_flags
        self.style = replace(self.style, comma=structure.delimited.has_decimal_commas(words))
        if self.holds_missing and not self.blank:
            self.blank = next((word for word in _WORDS_FOR_MISSING if word in words), "")

    def settle_layout(self, columns: WideColumns, rows: list[Row], values: Points) -> None:
        """Raise `AmbiguousTable` unless the header and the options together say enough.

        `rows` are the table's first rows, and `values` their (n, 2) coordinates as written.
        """
        # Tables of specimens come from morphometrics, where y may count upwards as in TPS.
        has_specimens = False
        if columns.names and columns.image < len(columns.headings):
            has_specimens = columns.headings[columns.image].lower() in _SPECIMEN_HEADINGS
        are_small = are_fractions(values)
        in_doubt = {
            "y_axis": has_specimens or not columns.names,
            "columns": not columns.names,
            "units": are_small,
        }
        answers = self.layout.to_json()
        questions = [field for field in in_doubt if in_doubt[field] and field not in answers]
        if not questions:
            return
        guess = TableLayout(
            y_axis="up" if has_specimens else "down",
            columns="xyxy",
            units="fractions" if are_small else "pixels",
            image=columns.image,
            first=min(columns.points[0]),
            points=len(columns.points),
        )
        preview = [row.values for row in rows[:_ROWS_FOR_PREVIEW]]
        layout = replace(guess, **answers)
        raise AmbiguousTable(self.path, columns.headings, preview, layout, questions)

    def trust_flags(self) -> None:
        self.holds_occluded = self.structure.columns.have_flags

    def has_same_landmarks(self, document: _WideDocument) -> bool:
        old = self.structure.columns
        new = document.extra.columns
        return new.names == old.names and len(new.points) == len(old.points)

    # Reading

    def parse(self, document: _WideDocument, entries: list[Span]) -> list[Record]:
        return [self._record(document.extra, row) for row in entries]

    def _record(self, structure: WideStructure, row: Span) -> Record:
        text = structure.delimited.text
        row_cells = structure.delimited.cells(row, structure.width)
        cells = [[row_cells[column] for column in point] for point in structure.columns.points]
        record = Record.of(text, row, cells)
        flags = [text.number(cell[2]) if len(cell) > 2 else State.VISIBLE.value for cell in cells]
        states = flag_states(flags, self.holds_occluded)
        states[self._means_missing(record.values.points)] = State.MISSING
        return record.with_states(states)

    def _means_missing(self, values: Points) -> NDArray[np.bool_]:
        return (values == self.missing_value).all(axis=1) & self.holds_missing

    # Writing

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        return self._means_missing(values) | super().out_of_range(image, values)

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        cells: dict[int, str] = {}
        for index, point in points.items():
            has_new_state = point.state != record.values.states[index]
            cells |= self._point_cells(index, point, with_flag=has_new_state)
        self.structure.delimited.write(patch, record.span, cells)

    def write_number(self, patch: Patch, span: Span, word: str) -> None:
        patch.replace(span, self.structure.delimited.spelled_for(span, word))

    def _point_cells(self, index: int, point: Point, with_flag: bool) -> dict[int, str]:
        columns = self.structure.columns.points[index]
        cells = point.cells_in(columns)
        if with_flag and len(columns) > 2:
            cells[columns[2]] = str(flag_for(point.state, self.holds_occluded))
        return cells

    def box_cells(self, record: Record) -> BoxCells | None:
        """Nothing says what a table's box means, so it counts only if it holds its points."""
        columns = self.structure.columns.box
        if columns is None:
            return None
        cells = self.structure.delimited.cells(record.span, self.structure.width)
        xs = [cells[column] for column in columns.xs]
        ys = [cells[column] for column in columns.ys]
        box = BoxCells(record.text, xs, ys, columns.layout)
        with suppress(StudioError):  # the cells hold no numbers
            top_left, bottom_right = box.edges()
            points = record.values.points
            is_outside = (points < top_left - 1) | (points > bottom_right + 1)
            if not is_outside.any():
                return box
        return None

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        structure = self.structure
        for shape in shapes:
            cells = self.other_cells(shape) | {structure.columns.image: as_path_text(change.image)}
            for index, point in enumerate(shape.points):
                cells |= self._point_cells(index, point, with_flag=True)
            values = [cells.get(column, "") for column in range(structure.width)]
            patch.append_lines([structure.delimited.line(values)])

    def other_cells(self, shape: Shape) -> dict[int, str]:
        """Return what a new row has besides its image and points, by column."""
        return {}

    def point_headings(self) -> list[str]:
        return [as_text(f"{name}_{axis}") for name in self.scheme.names for axis in "xy"]

    def template(self) -> str:
        return ",".join(map(cell_for, ["image", *self.point_headings()])) + "\n"

    # Changing the scheme

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        columns = self.structure.columns
        if columns.header is None:
            return
        patch = patches.of(self.document.text)
        rearrangement = self._rearrangement(patch, change)
        if columns.names and not _are_consecutive_numbers(columns.names):
            rearrangement.write_names(patch, columns.header)
        else:  # without names, the headings may count the columns
            rearrangement.write_numbers(patch, columns.header, step=1 if columns.names else 2)

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        self._rearrangement(patch, change).write_row(patch, record.span, added, self.holds_occluded)

    def _rearrangement(self, patch: Patch, change: SchemeChange) -> WideRearrangement:
        structure = self.structure
        table = structure.delimited, structure.width, structure.columns.points
        return patch.shared("scheme", lambda: WideRearrangement(*table, change))

    # Undoing a save

    def record_starts(self, document: _WideDocument) -> Iterable[int]:
        return (start for rows in document.entries.values() for start, _ in rows)

    def context(self, image: str, record: Record) -> dict[str, object]:
        return self._row_layout().context()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        return self._row_layout().adapted(image, excerpt)

    def _row_layout(self) -> RowLayout:
        columns = self.structure.columns
        return RowLayout(self.structure.delimited, columns.headings, columns.image)


def _columns_in(sample: str) -> WideColumns | None:
    if sample.startswith(OWN_TABLE_STARTS):
        return None
    try:
        return find_columns(DelimitedText.of_sample(sample), TableLayout())
    except StudioError:
        return None


def _has_counted_pixels(sample: str, columns: WideColumns) -> bool:
    """Whether the headings count the columns, and the first row's numbers can be pixels."""
    taken = sorted(chain.from_iterable(columns.points))
    if not _are_consecutive_numbers([columns.headings[column] for column in taken]):
        return False
    delimited = DelimitedText.of_sample(sample)
    row = next(delimited.rows(columns.data_start))
    try:
        values = np.array([delimited.text.value_of(row.values[column], 0) for column in taken])
    except StudioError:
        return False
    return bool(np.mean(values > _LARGEST_SCORE) > 0.5)


def _refuse_video_frames(text: Text, columns: WideColumns, rows: list[Row]) -> None:
    """Raise if the rows are frames of a video, whose tracks would be taken for images."""
    counts_frames = any(plain_heading(heading) in _FRAME_HEADINGS for heading in columns.headings)
    if counts_frames and all(image_column_of(row) is None for row in rows):
        raise StudioError(
            f"{text.path}: holds frames of a video, but does not name it; save the frames as "
            "images and add a column with their file names"
        )


def _are_consecutive_numbers(names: list[str]) -> bool:
    """Whether the names merely count the points, from 0 or from 1."""
    unpadded = [name.lstrip("0") or "0" for name in names]
    return any(unpadded == list(map(str, range(first, first + len(names)))) for first in (0, 1))


def _present_values(records: list[Record]) -> Points:
    present = [record.values.points[record.values.present] for record in records]
    return np.concatenate([np.empty((0, 2)), *present])
