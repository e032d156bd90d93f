"""A table with one row for each point, as a data set. A plain folder of images gets one."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.tables.table_rows import RowLayout
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.point_table import COLUMNS, Table, find_header
from landmark_studio.formats.record import Frame, LazyCells, Point, Record, Shape, Style
from landmark_studio.formats.registry import PLAIN_TABLE
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.delimited import (
    Row,
    Sheet,
    as_path_text,
    as_text,
    from_text,
    other_columns,
)
from landmark_studio.formats.syntax.items import Items, Lines
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text, as_in_file, quoted
from landmark_studio.formats.table_layout import checked, frame_for
from landmark_studio.labels import Instance, Instances, Scheme, State, builtin_schemes
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing, natural_key
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek

Spans = NDArray[np.int64]


class _Rows(NamedTuple):
    table: Table
    spans: Spans  # of every row; a document's entries are arrays of row numbers
    points: dict[tuple[int | None, str], int]  # where each index and name was first read


class LongTable(FilePerSet):
    format, title, suffixes = "csv", "point table", (".csv", ".tsv", ".txt")
    is_table = exif = holds_missing = holds_occluded = holds_empty = holds_names = True
    _index_of: Mapping[int | str, int] = {}  # by a row's name, or else by its index
    _spellings: Mapping[int, tuple[int | None, str]] = {}  # the index and name that rows have
    _numeric_states = False

    @classmethod
    def recognises(cls, sample: str) -> bool:
        try:
            return find_header(Sheet.of_sample(sample)) is not None
        except StudioError:
            return False

    @classmethod
    def is_report(cls, path: Path) -> bool:
        try:
            table = Table(Sheet.of_sample(peek(path)))
            first = next(table.rows(), None)
        except StudioError:
            return False
        if "source" in table.headings and path.name != PLAIN_TABLE:
            return not first or first.values[table.headings.index("source")] == "model"
        return "proposed_x" in table.headings

    def load(self, listing: Listing | None) -> None:
        if self.path.name == PLAIN_TABLE:
            is_same = listing and listing.path == self.path.parent
            self.images = (listing if listing and is_same else Listing(self.path.parent)).images()
        found = set(self.images)
        super().load(listing)
        named = self.document.entries.keys()
        if named and found and not named & found:  # a table about images elsewhere
            self.images = list(named)

    def read_text(self) -> Text:
        text = super().read_text() if self.path.exists() else Text(self.path, "")
        return text if text.string.strip("\ufeff \r\n") else Text(self.path, self.template())

    def template(self) -> str:
        further = {"exif": not self.exif, "track": self.holds_tracks}
        return ",".join([*COLUMNS, *(name for name in further if further[name])]) + "\n"

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        self.style = Style(6)
        self.holds_tracks, self.tracks = bool(self.tracks), ()
        return super().begin(images, most)

    def scan(self, text: Text) -> Document:
        table = Table(Sheet(text))
        document = self._index_rows(table, {}, np.empty((0, 2), np.int64))
        self._learn_points(table, document.extra.points)
        if self.is_opening:
            self._learn_dialect(table, [row.values for row in islice(table.rows(), 500)])
        return document

    def after(self, patch: Patch) -> Document:
        """A table may have millions of rows, so only new ones are read."""
        spans = self.document.extra.spans
        if patch.moves_lines or not len(spans):
            return super().after(patch)
        table = Table(Sheet(patch.result))
        spans = np.column_stack(
            [patch.moved(spans[:, 0], "left"), patch.moved(spans[:, 1], "right")]
        )
        return self._index_rows(table, self.document.entries, spans)

    def _index_rows(self, table: Table, known: dict[str, list[Any]], spans: Spans) -> Document:
        """Check and index the rows that follow those at `spans`."""
        numbers, bounds = defaultdict[str, list[int]](list), array("q")
        points: dict[tuple[int | None, str], int] = {}
        for number, row in enumerate(
            table.rows(int(spans[-1, 1]) if len(spans) else 0), len(spans)
        ):
            image, _, index, name, _, _, _ = table.point(row)
            numbers[image].append(number)
            bounds.extend(row.span)
            if (index, name) not in points:
                points[index, name] = row.span[0]
                table.sheet.text.within_limit(max(len(points), index or 0), row.span[0])
        spans = np.vstack([spans, np.reshape(bounds, (-1, 2))])
        entries = {image: list(rows) for image, rows in known.items()}
        document = Document(table.sheet.text, entries, _Rows(table, spans, points))
        for image, rows in numbers.items():
            document.entries_for(image, int(spans[rows[0], 0])).append(np.array(rows))
        return document

    def _learn_dialect(self, table: Table, rows: list[list[str]]) -> None:
        self.holds_occluded = "state" in table.columns
        labels = (row[table.columns.get("instance", -1)] for row in rows)
        self.holds_tracks = "track" in table.headings or any(map(_is_name, labels))
        headings = ["" if heading in ("exif", "track") else heading for heading in table.headings]
        self.extras = other_columns(headings, table.columns.values())
        if not rows:
            return
        first = dict(zip(table.headings, rows[0], strict=False))
        if self.options.exif is None and first.get("exif", "").lower() in ("ignored", "applied"):
            self.exif = False
        self._numeric_states = rows[0][table.columns.get("state", -1)].isdecimal()
        words = [row[table.columns[axis]] for row in rows for axis in "xy"]
        self.style = replace(self.style, comma=table.sheet.has_decimal_commas(words))

    def _learn_points(self, table: Table, points: dict[tuple[int | None, str], int]) -> None:
        """Rows are matched by name. Their indices only order the scheme."""
        indexed = [index for index, _ in points if index is not None]
        is_ours = set(COLUMNS) <= set(table.headings)  # other tables may count from 1
        base = int(min(indexed, default=0) == 1 and not is_ours)
        names: dict[int, str] = {}
        for (index, name), position in points.items():
            if index is not None and names.setdefault(index - base, name) != name:
                cause = f"index {index} is both {quoted(names[index - base])} and {quoted(name)}"
                raise table.sheet.text.error(position, cause)
        unindexed = [name for index, name in points if index is None and name not in names.values()]
        if all(name.isdecimal() for name in unindexed):
            unindexed.sort(key=natural_key)
        names |= dict(enumerate(unindexed, max(names, default=-1) + 1))
        if names and (self.is_opening or not self.scheme) and not self._covers(names):
            self.use_names(_complete(names))
        known = {name: index for index, name in enumerate(self.scheme.names)}
        by_name = all(name in known for name in names.values())
        index_of: dict[int | str, int] = dict(known.items())
        for index, name in names.items():
            if not by_name and (name.isdecimal() or not name) and index < len(self.scheme):
                index_of[name or index + base] = index
        for (index, name), position in points.items():
            if (name or index) not in index_of:
                raise table.sheet.text.error(position, f"{name or index} is no landmark of the set")
        self._spellings = {i: (i + base, name) for i, name in enumerate(self.scheme.names)} | {
            index_of[name or index or 0]: (index, name) for index, name in points
        }
        self._index_of = index_of

    def _covers(self, names: Mapping[int, str]) -> bool:
        return set(names.values()) <= set(self.scheme.names)

    def reference(self, image: str) -> ImageFile:
        """The rows may say that this image is turned, though others are not."""
        usual, (table, spans, _) = super().reference(image), self.document.extra
        entries = self.document.entries.get(image)
        if entries and self.options.exif is None and "exif" in table.headings:
            span = tuple(spans[entries[0][0]].tolist())
            cells = dict(zip(table.headings, table.sheet.values(span), strict=False))
            if cells.get("exif", "").lower() == "applied":
                return usual.by_rule(True)
        return usual

    def frame(self, image: str) -> Frame:
        return frame_for(
            checked(self.options.layout, self.path),
            self.origin,
            lambda: self.reference(image).size(),
        )

    def parse(self, document: Document, entries: list[Any]) -> list[Record]:
        table: Table = document.extra.table
        size, instances = len(self.scheme), dict[str, dict[int, tuple[Span, Any]]]()
        for numbers in entries:
            for span in map(tuple, document.extra.spans[numbers].tolist()):
                row = table.padded(Row(span, table.sheet.values(span)))
                _, label, index, name, *point = table.point(row)
                rows = instances.setdefault(label or "0", {})
                if (slot := self._index_of[name or index or 0]) in rows:
                    cause = f"{name or index} comes twice in one instance"
                    raise document.text.error(span[0], cause)
                rows[slot] = span, point
        records = []
        for label in sorted(instances, key=natural_key):
            values = np.zeros((size, 3))
            for slot, (_, point) in instances[label].items():
                values[slot] = point
            spans = {slot: span for slot, (span, _) in instances[label].items()}
            span = min(spans.values())
            instance = Instance.of(
                values[:, :2], values[:, 2], key=0, track=_track(table, span, label)
            )
            cells = LazyCells(size, partial(_coordinate_cells, table, spans))
            records.append(Record(document.text, span, cells, instance, (label, spans)))
        return records

    def capacity(self, image: str) -> int | None:
        return None if "instance" in self.document.extra.table.columns else 1

    def id_of(self, image: str, record: Record) -> str | None:
        return record.extra[0]

    def own_numbers(self, image: str) -> list[int] | None:
        labels = [record.extra[0] for record in self.records(image)]
        are_numbers = all(label.isdecimal() and len(label) < 9 for label in labels)
        return [int(label) for label in labels] if are_numbers else None

    def pieces(self, record: Record) -> dict[str, Span]:
        return {self.scheme.names[slot]: span for slot, span in record.extra[1].items()}

    def items(self, image: str) -> Items:
        return Lines(self.document.text, self.document.extra.spans[:, 0])

    def context(self, image: str, record: Record) -> dict[str, object]:
        return self._row_layout().context()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        return self._row_layout().adapted(image, excerpt)

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        layout, column = self._row_layout(), self.document.extra.table.columns.get("instance")
        if column is None:
            return excerpt
        taken = patches.of(self.document.text).shared(
            ("labels", rewrite.image), lambda: {each.extra[0] for each in self.staying(rewrite)}
        )
        if (label := layout.cell(excerpt, column) or "0") in taken:
            label = _label_after(max(taken, key=natural_key))
            excerpt = layout.with_cell(excerpt, column, label)
        taken.add(label)
        return excerpt

    def _row_layout(self) -> RowLayout:
        table: Table = self.document.extra.table
        return RowLayout(table.sheet, table.headings, table.columns["image"])

    def with_tracks(
        self, change: Change, records: list[Record], unsupported: list[str]
    ) -> Instances:
        if not self.holds_tracks or "track" in self.document.extra.table.headings:
            return super().with_tracks(change, records, unsupported)
        taken = {r.values.track for r, new in zip(records, change.kept, strict=False) if new}
        added = []
        for one in change.added:
            if one.track and one.track in taken:
                unsupported.append(f"{one.track}, who is in the image already")
            else:
                taken.add(one.track)
                added.append(one)
        return tuple(added)

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        table: Table = self.document.extra.table
        label, spans = record.extra
        if index not in spans:
            image = table.sheet.values(record.span)[table.columns["image"]]
            further = {"exif": self._exif_word(image), "track": record.values.track}
            patch.append_lines([self._line(image, label, further, index, point)])
            return
        values = {"x": point.x, "y": point.y}
        if point.state != record.values.states[index]:
            values["state"] = self._state_word(point.state)
        cells = {table.columns.get(name, -1): v for name, v in values.items() if v is not None}
        cells.pop(-1, None)
        table.sheet.write(patch, spans[index], cells)

    def remove(self, patch: Patch, record: Record) -> None:
        for span in record.extra[1].values():
            patch.delete(span)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        records = zip(self.records(change.image), change.kept, strict=True)
        last = max((record.extra[0] for record, new in records if new), key=natural_key, default="")
        image = as_path_text(change.image)
        exif = self._exif_word(image)
        for count, shape in enumerate(shapes, 1):
            label, further = _label_after(last, count), {"exif": exif, "track": shape.values.track}
            if shape.values.track and "track" not in self.document.extra.table.headings:
                label = as_text(shape.values.track)
            patch.append_lines(
                self._line(image, label, further, *point) for point in enumerate(shape.points)
            )

    def _line(
        self, image: str, label: str, further: Mapping[str, str | None], slot: int, point: Point
    ) -> str:
        table: Table = self.document.extra.table
        index, name = self._spellings[slot]
        words = [image, label, "" if index is None else str(index), as_text(as_in_file(name))]
        words += [point.x, point.y, self._state_word(point.state)]
        cells = [as_text(further.get(heading) or "") for heading in table.headings]
        for heading, word in zip(COLUMNS, words, strict=True):
            if heading in table.columns:
                cells[table.columns[heading]] = word
        return table.sheet.line(cells)

    def _exif_word(self, cell: str) -> str:
        return "" if self.exif else self.reference(clean_name(cell)).exif_word()

    def _state_word(self, state: State) -> str:
        return str(state.value) if self._numeric_states else state.name.lower()


def _label_after(last: str, steps: int = 1) -> str:
    """For the `instance` column."""
    is_number = last.isdecimal() and len(last) < 12
    return f"{last}_{steps}" if last and not is_number else str(int(last or -1) + steps)


def _is_name(label: str) -> bool:
    return not re.fullmatch(r"[\d.,]*", label)


def _track(table: Table, row: Span, label: str) -> str | None:
    """Without a column for it, an instance that has a name and no number is that individual."""
    if "track" not in table.headings:
        return from_text(label) if _is_name(label) else None
    cells = dict(zip(table.headings, table.sheet.values(row), strict=False))
    return from_text(cells.get("track", "")) or None


def _coordinate_cells(table: Table, rows: Mapping[int, Span], index: int) -> list[Span]:
    cells = table.sheet.cells(rows[index], len(table.headings))
    return [cells[table.columns[axis]] for axis in "xy"]


def _complete(names: Mapping[int, str]) -> tuple[str, ...]:
    """All the names of a scheme of which a table, such as an audit, may show only some."""
    size = max(names) + 1
    if len(names) < size:
        for scheme in builtin_schemes().values():
            if size <= len(scheme) and all(scheme.names[i] == name for i, name in names.items()):
                return scheme.names
    return tuple(names.get(i) or number for i, number in enumerate(Scheme.numbered(size).names))
