"""A delimited table with one row for each instance."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells
from landmark_studio.formats.builtin.tables.table_rows import RowLayout
from landmark_studio.formats.builtin.tables.wide_columns import Columns, find_columns
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Frame, Point, Record, Shape, flag_states
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.delimited import (
    Row,
    Sheet,
    as_path_text,
    as_text,
    cell_for,
    other_columns,
)
from landmark_studio.formats.syntax.text import Patch, Span, Text
from landmark_studio.formats.table_layout import AmbiguousTable, TableLayout, checked, frame_for
from landmark_studio.labels import Points, State
from landmark_studio.media.listing import Listing
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek

_SPECIMEN_KEYS = ("", "id", "specimen", "specimen_id", "individual")


@dataclass(frozen=True)
class Wide:
    sheet: Sheet
    columns: Columns
    width: int


class WideTable(FilePerSet):
    format, title = "wide", "wide table"
    suffixes: tuple[str, ...] = (".csv", ".tsv", ".txt")
    is_table = exif = holds_missing = holds_empty = holds_names = True
    range_rule = "a point at the very position that stands for a missing one"
    sentinel = -1.0  # as both x and y, it marks a missing point
    layout = TableLayout()

    @classmethod
    def columns_in(cls, sample: str) -> Columns | None:
        try:
            return find_columns(Sheet.of_sample(sample), TableLayout())
        except StudioError:
            return None

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return cls.columns_in(sample) is not None

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        # Numbers under other headings are about something else, unless the user says otherwise.
        for path in super().find(listing):
            if (columns := cls.columns_in(peek(path))) and (columns.names or not columns.header):
                yield path

    def find_columns(self, sheet: Sheet) -> Columns | None:
        return find_columns(sheet, self.layout)

    def scan(self, text: Text) -> Document:
        sheet = Sheet(text)
        if self.is_opening:
            self.layout = checked(self.options.layout, self.path)
        columns = self.find_columns(sheet)
        if columns is None and not self.is_opening and not next(sheet.rows(), None):
            return Document(text, {}, replace(self.document.extra, sheet=sheet))
        if columns is None:
            raise text.error(0, "found no image column with x and y columns beside it")
        text.within_limit(len(columns.points), 0)
        needed = max(columns.image, *map(max, columns.points)) + 1
        rows = partial(sheet.data_rows, columns.start, columns.header, columns.image)
        first = list(islice(rows(), 200))
        width = max([needed, *(len(row.values) for row in [columns.header, *first[:1]] if row)])
        document = Document(text, {}, Wide(sheet, columns, width))
        for span, values in rows():
            if len(values) < needed or any(values[width:]):
                raise text.error(span[0], f"has {len(values)} cells where others have {width}")
            document.entries_for(values[columns.image], span[0]).append(span)
        if self.is_opening:
            self._settle(document, first)
        return document

    def _settle(self, document: Document, rows: list[Row]) -> None:
        sheet, columns = document.extra.sheet, document.extra.columns
        size = len(columns.points)
        counted = [[str(n) for n in range(first, first + size)] for first in (0, 1)]
        if not columns.names or [name.lstrip("0") or "0" for name in columns.names] in counted:
            self.use_count(size)
        else:
            self.use_names(columns.names)
        self.remarks += [
            f"The column {name} has no partner, so is no point." for name in columns.lone
        ]
        if columns.header:
            used = {columns.image, *chain(*columns.points)}
            self.extras = other_columns(columns.header.values, used)
        words = [row.values[c] for row in rows for point in columns.points for c in point[:2]]
        flags = {row.values[c] for row in rows for point in columns.points for c in point[2:]}
        self.holds_occluded = "2" in flags and all(len(point) > 2 for point in columns.points)
        self.style = replace(self.style, comma=sheet.has_decimal_commas(words))
        if self.holds_missing and not self.blank:
            self.blank = next((w for w in ("NA", "NaN", "nan", "-1") if w in words), "")
        records = self.parse(document, [row.span for row in rows[:50]])
        values = np.concatenate(
            [np.empty((0, 2)), *(r.values.points[r.values.present] for r in records)]
        )
        self.settle_layout(columns, rows, values)

    def settle_layout(self, columns: Columns, rows: list[Row], values: Points) -> None:
        """Raise `AmbiguousTable` unless the header and the options together say enough."""
        header = columns.header.values if columns.header else []
        # Tables of specimens come from morphometrics, where y may count upwards as in TPS.
        keys = header[columns.image : columns.image + 1] if columns.names else []
        of_specimens = any(key.lower() in _SPECIMEN_KEYS for key in keys)
        are_small = len(values) > 0 and np.abs(values).max() <= 1.5
        doubts = {
            "y_axis": of_specimens or not columns.names,
            "columns": not columns.names,
            "units": are_small,
        }
        questions = [
            key for key, doubt in doubts.items() if doubt and key not in self.layout.to_json()
        ]
        if questions:
            guess: dict[str, Any] = {
                "image": columns.image,
                "first": min(columns.points[0]),
                "points": len(columns.points),
                "columns": "xyxy",
                "y_axis": "up" if of_specimens else "down",
                "units": "fractions" if are_small else "pixels",
            }
            first = [row.values for row in rows[:10]]
            raise AmbiguousTable(
                self.path, header, first, TableLayout(**guess | self.layout.to_json()), questions
            )

    def trust_flags(self) -> None:
        self.holds_occluded = all(len(point) > 2 for point in self.document.extra.columns.points)

    def has_same_landmarks(self, document: Document) -> bool:
        old, new = self.document.extra.columns, document.extra.columns
        return (old.names, len(old.points)) == (new.names, len(new.points))

    def box_cells(self, record: Record) -> BoxCells | None:
        """No owner says what these columns mean, so only a box that holds its points counts."""
        table: Wide = self.document.extra
        if table.columns.box is None:
            return None
        columns, layout = table.columns.box
        cells = table.sheet.cells(record.span, table.width)
        spans = [cells[column] for column in columns]
        box, points = BoxCells(record.text, spans[::2], spans[1::2], layout), record.values.points
        with suppress(StudioError):  # not numbers
            low, high = box.edges()
            if not ((points < low - 1) | (points > high + 1)).any():
                return box
        return None

    def record_starts(self, document: Document) -> Iterable[int]:
        return (start for rows in document.entries.values() for start, _ in rows)

    def context(self, image: str, record: Record) -> dict[str, object]:
        return self._row_layout().context()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        return self._row_layout().adapted(image, excerpt)

    def _row_layout(self) -> RowLayout:
        table: Wide = self.document.extra
        header = table.columns.header
        return RowLayout(table.sheet, header.values if header else [], table.columns.image)

    def frame(self, image: str) -> Frame:
        return frame_for(self.layout, self.origin, lambda: self.reference(image).size())

    def parse(self, document: Document, entries: list[Span]) -> list[Record]:
        table: Wide = document.extra
        text, records = document.text, []
        for span in entries:
            row = table.sheet.cells(span, table.width)
            cells = [[row[column] for column in point] for point in table.columns.points]
            record = Record.of(text, span, cells)
            states = flag_states([text.number(cell[2]) if cell[2:] else 2 for cell in cells])
            if not self.holds_occluded:
                states[states == State.OCCLUDED] = State.VISIBLE
            states[self._is_sentinel(record.values.points)] = State.MISSING
            records.append(record.with_states(states))
        return records

    def _is_sentinel(self, values: Points) -> NDArray[np.bool_]:
        return (
            (values[:, 0] == self.sentinel) & (values[:, 1] == self.sentinel) & self.holds_missing
        )

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        return self._is_sentinel(values) | super().out_of_range(image, values)

    def _words(self, index: int, point: Point, with_flag: bool = True) -> dict[int, str]:
        flag = str(point.state.value if self.holds_occluded else int(bool(point.state)))
        words = [point.x, point.y, flag if with_flag else None]
        columns = self.document.extra.columns.points[index]
        return {c: word for c, word in zip(columns, words, strict=False) if word is not None}

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        words: dict[int, str] = {}
        for index, point in points.items():
            words |= self._words(index, point, point.state != record.values.states[index])
        self.document.extra.sheet.write(patch, record.span, words)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        table: Wide = self.document.extra
        for shape in shapes:
            words = self.other_cells(shape) | {table.columns.image: as_path_text(change.image)}
            for item in enumerate(shape.points):
                words |= self._words(*item)
            patch.append_lines([table.sheet.line(words.get(c, "") for c in range(table.width))])

    def other_cells(self, shape: Shape) -> dict[int, str]:
        """What a new row has besides its image and points, by column."""
        return {}

    def headings(self) -> list[str]:
        return [as_text(f"{name}_{axis}") for name in self.scheme.names for axis in "xy"]

    def template(self) -> str:
        return ",".join(map(cell_for, ["image", *self.headings()])) + "\n"
