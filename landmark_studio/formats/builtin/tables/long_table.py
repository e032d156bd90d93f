"""A table with one row for each point, as a data set. A plain folder of images gets one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from landmark_studio.formats.builtin.tables.long_index import (
    LandmarkCells,
    LongDocument,
    RowIndex,
    RowNumbers,
    TableLandmarks,
    index_rows,
)
from landmark_studio.formats.builtin.tables.long_records import (
    InstanceRows,
    id_after,
    is_name,
    read_records,
)
from landmark_studio.formats.builtin.tables.table_rows import RowLayout
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.laid_out import LaidOutFormat
from landmark_studio.formats.per_set import FilePerSet
from landmark_studio.formats.point_table import (
    COLUMNS,
    FRAME_COLUMN,
    TABLE_STYLE,
    PointTable,
    composed,
    find_header,
    frame_column,
)
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.registry import CLIP_TABLE, FOLDER_TABLES, PLAIN_TABLE
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.delimited import (
    DelimitedText,
    as_path_text,
    as_text,
    describe_other_columns,
)
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.relisting import Edits, rearrange_apart
from landmark_studio.formats.syntax.text import Span, Text, as_in_file, is_small_number
from landmark_studio.labels import Scheme, State
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing, natural_key, relative_name
from landmark_studio.media.search import clean_name
from landmark_studio.media.video.names import FrameName, is_video
from landmark_studio.media.video.search import VideoFinder
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

_ROWS_SAMPLED = 500
_CONFIDENCE_HEADINGS = ("confidence", "likelihood")


class LongTable(LaidOutFormat, FilePerSet[RowNumbers, RowIndex]):
    format = "csv"
    title = "point table"
    suffixes = (".csv", ".tsv", ".txt")
    exif = True
    is_table = True

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_empty = True
    holds_frames = True

    _index_of: Mapping[int | str, int] = {}  # in the scheme, by `LandmarkCells.key`
    _landmark_cells: Sequence[LandmarkCells] = ()  # for a new row of each landmark
    _has_numeric_states = False
    _clips: Sequence[Path] = ()  # those that a folder's table stands for, labelled or not

    @property
    def _table(self) -> PointTable:
        return self.document.extra.table

    # Opening

    @classmethod
    def recognises(cls, sample: str) -> bool:
        try:
            return find_header(DelimitedText.of_sample(sample)) is not None
        except StudioError:
            return False

    @classmethod
    def is_report(cls, path: Path) -> bool:
        try:
            table = PointTable(DelimitedText.of_sample(peek_text(path)))
            first = next(table.rows(), None)
        except StudioError:
            return False
        if "source" in table.headings and path.name not in FOLDER_TABLES:
            return not first or first.values[table.headings.index("source")] == "model"
        return "proposed_x" in table.headings

    def load(self, listing: Listing | None) -> None:
        if self.path.name == PLAIN_TABLE:  # it stands for all the images in its folder
            if listing is None or listing.path != self.path.parent:
                listing = Listing(self.path.parent)
            self.images = listing.images()
        elif self.path.name == CLIP_TABLE:
            self._clips = self._clips_in_folder(listing)
        listed = self.images
        super().load(listing)
        in_table = self.document.entries.keys()
        in_folder = set(listed) if in_table else set()
        if in_folder and not in_table <= in_folder:  # it may store an accent in the other way
            in_folder = set(map(self._as_in_table, in_folder))
            self.images = list(dict.fromkeys(map(self._as_in_table, self.images)))
        if in_table and in_folder and not in_table & in_folder:  # it is about images elsewhere
            self.images = []
            self.add_images(list(in_table))

    def _clips_in_folder(self, listing: Listing | None) -> list[Path]:
        if self.options.clip:
            return [self.options.clip]
        folder = self.path.parent
        videos = (listing or Listing(folder)).videos()
        return [video for video in videos if video.is_relative_to(folder)]

    def videos_to_list(self, named: list[str]) -> list[str]:
        """A clip that has moved within the folder keeps the name under which it has its labels."""
        finder = VideoFinder(self.path, self.options.images, named)
        names = {finder.path(video): video for video in named}
        clips = [names.get(clip) or relative_name(clip, self.root) for clip in self._clips]
        if self.options.clip and clips:
            self.asked_video = clips[0]
        return list(dict.fromkeys([*clips, *named]))

    def _as_in_table(self, image: str) -> str:
        return self.document.extra.images.get(composed(image), image)

    def adopt_scheme(self, scheme: Scheme) -> bool:
        if self.document.entries:
            return False
        self.options = replace(self.options, scheme=scheme)
        self.scheme = scheme
        self.document = self.scan(self.document.text)
        return True

    def read_text(self) -> Text:
        """A table that is empty or does not exist yet is read as one with just a header."""
        if self.path.exists():
            text = super().read_text()
            if text.string.strip("\ufeff \r\n"):
                return text
        return Text(self.path, self.template())

    def scan(self, text: Text) -> LongDocument:
        table = PointTable(DelimitedText(text))
        document = index_rows(table, {}, np.empty((0, 2), np.int64))
        landmarks = TableLandmarks(document.extra)
        if not landmarks.are_in(self.scheme) and (self.is_opening or not self.scheme):
            self.use_names(landmarks.scheme_names())
        index_of = landmarks.match(self.scheme)
        self._landmark_cells = landmarks.cells_for(self.scheme, index_of)
        self._index_of = index_of
        if self.is_opening:
            self._learn_dialect(table)
        return document

    def scan_patched(self, patch: Patch) -> LongDocument:
        """A table may have millions of rows, so only those that were appended are read."""
        old_spans = self.document.extra.spans
        if patch.moves_lines or not len(old_spans):
            return super().scan_patched(patch)
        table = PointTable(DelimitedText(patch.result))
        starts = patch.moved(old_spans[:, 0], "left")
        ends = patch.moved(old_spans[:, 1], "right")
        return index_rows(table, self.document.entries, np.column_stack([starts, ends]))

    def _learn_dialect(self, table: PointTable) -> None:
        """Learn from the header and the first rows what the table holds, and how it spells it."""
        rows = [row.values for row in islice(table.rows(), _ROWS_SAMPLED)]
        self.holds_occluded = "state" in table.columns
        instance_ids = (row[table.column("instance")] for row in rows)
        self.changes_tracks = "track" in table.headings
        self.has_unique_tracks = not self.changes_tracks  # then `instance` has their names
        self.holds_tracks = self.changes_tracks or any(map(is_name, instance_ids))
        understood = ["exif", "track"]
        if any(is_video(row[table.columns["image"]]) for row in rows):
            understood.append(FRAME_COLUMN)
        headings = ["" if heading in understood else heading for heading in table.headings]
        self.extras = describe_other_columns(headings, table.columns.values())
        if not rows:
            return
        first = dict(zip(table.headings, rows[0], strict=False))
        if self.options.exif is None and first.get("exif", "").lower() in ("ignored", "applied"):
            self.exif = False  # see `reference`
        self._has_numeric_states = rows[0][table.column("state")].isdecimal()
        words = [row[table.columns[axis]] for row in rows for axis in "xy"]
        self.style = replace(self.style, comma=table.delimited.has_decimal_commas(words))

    # Reading

    def reference(self, image: str) -> ImageFile:
        """The column `exif` may say that this image is turned, though others are not."""
        reference = super().reference(image)
        entries = self.document.entries.get(image)
        if entries and self.options.exif is None and "exif" in self._table.headings:
            (first_row,) = self.document.extra.spans_of(entries[0][:1])
            if self._table.value_under("exif", first_row).lower() == "applied":
                return reference.by_rule(True)
        return reference

    def records(self, image: str) -> list[Record]:
        return super().records(self._as_in_table(image))

    def parse(self, document: LongDocument, entries: list[RowNumbers]) -> list[Record]:
        return read_records(document.extra, entries, self._index_of, len(self.scheme))

    def confidences_of(self, record: Record[InstanceRows]) -> Sequence[float] | None:
        table = self._table
        heading = next((each for each in _CONFIDENCE_HEADINGS if each in table.headings), None)
        if heading is None:
            return None
        confidences = [np.nan] * len(self.scheme)
        for index, span in record.extra.spans.items():
            with suppress(StudioError):  # a word, such as "high"
                confidences[index] = table.text.value_of(table.value_under(heading, span), span[0])
        return confidences

    def own_numbers(self, image: str) -> list[int] | None:
        ids = [record.extra.id for record in self.records(image)]
        return list(map(int, ids)) if all(map(is_small_number, ids)) else None

    # Writing

    def capacity(self, image: str) -> int | None:
        return None if "instance" in self._table.columns else 1

    def write_point(
        self, patch: Patch, record: Record[InstanceRows], index: int, point: Point
    ) -> None:
        table = self._table
        instance_id, spans = record.extra
        if index not in spans:
            common = self._instance_cells(self._image_of(record), instance_id, record.values.track)
            patch.append_lines([self._new_row(common, self._landmark_cells[index], point)])
            return
        cells = point.cells_in([table.columns["x"], table.columns["y"]])
        if point.state != record.values.states[index] and "state" in table.columns:
            cells[table.columns["state"]] = self._state_word(point.state)
        table.delimited.write(patch, spans[index], cells)

    def write_track(self, patch: Patch, record: Record[InstanceRows], track: str | None) -> None:
        cell = {self._table.headings.index("track"): as_text(track or "")}
        for span in record.extra.spans.values():
            self._table.delimited.write(patch, span, cell)

    def remove(self, patch: Patch, record: Record[InstanceRows]) -> None:
        for span in record.extra.spans.values():
            patch.delete(span)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        kept_ids = [record.extra.id for record in change.kept_of(self.records(change.image))]
        last_id = max(kept_ids, key=natural_key, default="")
        for step, shape in enumerate(shapes, 1):
            track = shape.values.track
            if track and "track" not in self._table.headings:
                instance_id = as_text(track)
            else:
                instance_id = id_after(last_id, step)
            common = self._instance_cells(as_path_text(change.image), instance_id, track)
            patch.append_lines(
                self._new_row(common, landmark, point)
                for landmark, point in zip(self._landmark_cells, shape.points, strict=True)
            )

    def _image_of(self, record: Record) -> str:
        """Return the record's image as its row spells it."""
        return self._table.read_point(self._table.row_at(record.span)).image

    def _frame_in_column(self, image: str) -> FrameName | None:
        """A table without the column `frame` has the whole name, as in run.mp4#17, as its image."""
        return None if self._table.frame_column is None else self.frame_of(image)

    def _instance_cells(self, image_cell: str, instance_id: str, track: str | None) -> list[str]:
        """Return a new row with only the cells that all points of an instance share."""
        exif = "" if self.exif else self.reference(clean_name(image_cell)).exif_word()
        further = {"exif": exif, "track": as_text(track or "")}
        if frame := self._frame_in_column(image_cell):
            image_cell = frame.video
            further[FRAME_COLUMN] = str(frame.number)
        cells = [further.get(heading, "") for heading in self._table.headings]
        return self._with_values(cells, image=image_cell, instance=instance_id)

    def _new_row(self, instance_cells: list[str], landmark: LandmarkCells, point: Point) -> str:
        number, name = landmark
        cells = self._with_values(
            instance_cells,
            index="" if number is None else str(number),
            landmark=as_text(as_in_file(name)),
            x=point.x,
            y=point.y,
            state=self._state_word(point.state),
        )
        return self._table.delimited.line(cells)

    def _with_values(self, cells: list[str], **values: str) -> list[str]:
        """Copy a row, and set those of these `COLUMNS` that the table has."""
        cells = list(cells)
        for name, column in self._table.columns.items():
            if name in values:
                cells[column] = values[name]
        return cells

    def _state_word(self, state: State) -> str:
        return str(state.value) if self._has_numeric_states else state.name.lower()

    def template(self) -> str:
        headings = list(COLUMNS)
        if not self.exif:
            headings.append("exif")
        if self.holds_tracks or self.path.name == CLIP_TABLE:
            headings.append("track")
        headings += [FRAME_COLUMN] if self.path.name == CLIP_TABLE else frame_column(self.images)
        return ",".join(headings) + "\n"

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        self.style = TABLE_STYLE
        self.holds_tracks = bool(self.tracks)
        self.tracks = ()  # an instance need not be one of them
        return super().begin_export(images, most_untracked)

    # Changing the scheme

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        table = self._table
        delimited = table.delimited
        instance_id, spans = record.extra
        first_number = self._landmark_cells[0].number or 0

        def renamed(old: int, new: int) -> Edits:
            values = {}
            if old != new:
                values["index"] = str(first_number + new)
            if name := change.renamed.get(change.old.names[old]):
                values["landmark"] = as_text(as_in_file(name))
            cells = delimited.cells(spans[old], len(table.headings))
            for heading in values.keys() & table.columns.keys():
                cell = cells[table.columns[heading]]
                yield cell, delimited.spelled_for(cell, values[heading])

        rearrange_apart(patch, spans, change, renamed, patch.delete)
        common = self._instance_cells(self._image_of(record), instance_id, record.values.track)
        kept_rows = [span for old, span in spans.items() if old in change.new_index]
        if not kept_rows:
            return
        for index, point in added.items():
            landmark = LandmarkCells(first_number + index, change.new.names[index])
            patch.insert(max(kept_rows)[1], "\n" + self._new_row(common, landmark, point))

    # Undoing a save. Each row is a piece.

    def id_of(self, image: str, record: Record[InstanceRows]) -> str | None:
        return record.extra.id

    def pieces(self, record: Record[InstanceRows]) -> dict[str, Span]:
        return {self.scheme.names[index]: span for index, span in record.extra.spans.items()}

    def item_list(self, image: str) -> ItemList:
        starts = cast(Sequence[int], self.document.extra.spans[:, 0])  # too many to copy
        return LineList(self.document.text, starts)

    def context(self, image: str, record: Record) -> dict[str, object]:
        return self._row_layout().context()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        frame = self._frame_in_column(image)
        return self._row_layout().adapted(frame.video if frame else image, excerpt)

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        column = self._table.columns.get("instance")
        if column is None:
            return excerpt
        taken_ids = patches.of(self.document.text).shared(
            ("instance ids", rewrite.image),
            lambda: {record.extra.id for record in self.records_staying(rewrite)},
        )
        layout = self._row_layout()
        instance_id = layout.cell(excerpt, column) or "0"
        if instance_id in taken_ids:
            instance_id = id_after(max(taken_ids, key=natural_key))
            excerpt = layout.with_cell(excerpt, column, instance_id)
        taken_ids.add(instance_id)
        return excerpt

    def _row_layout(self) -> RowLayout:
        return RowLayout(self._table.delimited, self._table.headings, self._table.columns["image"])
