"""The records of a DeepLabCut project, with one animal or several.

An image has one row, and each individual has its own columns in it. So a record is never added
or removed as text: its cells are filled or emptied.
"""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import nan
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.builtin.dlc import lightning_pose
from landmark_studio.formats.builtin.dlc.columns import narrowed, widened
from landmark_studio.formats.builtin.dlc.config import track_of
from landmark_studio.formats.builtin.dlc.files import CONFIG_NAME
from landmark_studio.formats.builtin.dlc.project import DlcProject
from landmark_studio.formats.builtin.dlc.remarks import NOT_FOR_TRAINING
from landmark_studio.formats.builtin.dlc.scheme import rearrange_table, write_config
from landmark_studio.formats.builtin.dlc.table import DlcTable, refuse_formulas
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.fitting import with_spare_tracks
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.formats.syntax.yaml_config import CONFIG_SUFFIXES
from landmark_studio.formats.syntax.yaml_editing import YamlEditor
from landmark_studio.labels import Instances
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent

_CREATE_AGAIN = "In DeepLabCut, create the training data set again."
_EMPTY_ROW = "row of "  # starts the `empty_entry` of an image that has a row, without points


class _Individual(NamedTuple):
    """One individual in one table."""

    table: DlcTable
    image: str
    name: str
    columns: list[list[int]]  # for each point those of x and y, or none if the table lacks it


class DeepLabCut(DlcProject):
    format = "dlc"
    title = "DeepLabCut"
    suffixes = (".csv", ".h5")

    holds_missing = True
    holds_names = True
    has_unique_tracks = True
    has_firm_ids = True

    # Set only on a source that `rewritten` made, where an earlier text had fewer columns: the
    # names of the pieces that each image lacked, and the width that each table had.
    _pieces_taken_back: Mapping[str, set[str]] = {}
    _earlier_widths: Mapping[Path, int] = {}

    # Reading

    def has_labels(self, image: str) -> bool:
        return bool(self.records(image))

    def records(self, image: str) -> list[Record[_Individual]]:
        row = self.image_rows[image].row if image in self.image_rows else None
        if row is None:
            return []
        table = self.table_of(image)
        row_cells = table.delimited.cells(row.span, table.width)
        records = []
        for name, columns in self.columns_by_individual(table).items():
            cells = [[row_cells[column] for column in point] for point in columns]
            record = Record.of(
                table.text, row.span, cells, extra=_Individual(table, image, name, columns)
            )
            if record.values.present.any():
                record.values = replace(record.values, track=track_of(name))
                records.append(record)
        return records

    def confidences_of(self, record: Record[_Individual]) -> Sequence[float] | None:
        table, _, name, _ = record.extra
        if not table.likelihoods:
            return None
        cells = table.delimited.cells(record.span, table.width)
        columns = (table.likelihoods.get((name, part)) for part in self.body_parts)
        return [nan if column is None else table.text.number(cells[column]) for column in columns]

    def own_numbers(self, image: str) -> list[int] | None:
        individuals = list(self._columns(image))
        return [individuals.index(record.extra.name) for record in self.records(image)]

    def _columns(self, image: str) -> dict[str, list[list[int]]]:
        return self.columns_by_individual(self.table_of(image))

    # Writing

    def capacity(self, image: str) -> int | None:
        return len(self._columns(image))

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        tables = {self.table_of(change.image) for change in changes if self._needs_columns(change)}
        if not tables:
            return super().plan(changes, progress)
        wider = copy.copy(self)
        wider.texts_in_memory = dict(self.texts_in_memory) | {
            table.text.path: widened(table, table.lacking(self.wanted_columns()))
            for table in tables
        }
        wider.read_from_patches(Patches())
        return PatchingSource.plan(wider, changes, progress)

    def _needs_columns(self, change: Change) -> bool:
        """Whether the change has a point that its table has no columns for."""
        columns = self._columns(change.image)
        for instance in filter(None, [*change.kept, *change.added]):
            own = columns.get(instance.track or next(iter(columns), ""), [])
            if any(
                is_present and not pair
                for is_present, pair in zip(instance.present, own, strict=False)
            ):
                return True
        return False

    def assign_tracks(self, change: Change, records: list[Record], losses: list[str]) -> Instances:
        """An instance that names no individual is taken only if just one is left."""
        if not self.holds_tracks:
            return super().assign_tracks(change, records, losses)
        individuals = self._columns(change.image)
        in_image = {instance.track for instance in (*change.kept, *change.added) if instance}
        free = [name for name in individuals if name not in in_image]
        added = []
        for instance in with_spare_tracks(change.added, free if len(free) == 1 else []):
            if instance.track is None:
                losses.append("an instance until you say which individual it is")
            elif instance.track not in individuals:
                losses.append(f"{instance.track}, who has no columns")
            else:
                added.append(instance)
        return tuple(added)

    def write_point(
        self, patch: Patch, record: Record[_Individual], index: int, point: Point
    ) -> None:
        table, _, _, columns = record.extra
        table.delimited.write(patch, record.span, point.cells_in(columns[index]))

    def remove(self, patch: Patch, record: Record[_Individual]) -> None:
        table, _, _, columns = record.extra
        table.delimited.write(patch, record.span, dict.fromkeys(chain(*columns), ""))

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        columns = self._columns(change.image)
        cells: dict[int, str] = {}
        for shape in shapes:
            individual = shape.values.track or next(iter(columns))
            for point, point_columns in zip(shape.points, columns[individual], strict=True):
                cells |= point.cells_in(point_columns)
        self._write_cells(patches, change.image, cells)

    def _write_cells(self, patches: Patches, image: str, cells: dict[int, str]) -> None:
        """Set cells of the image's row, by column. The image gets a row if it has none."""
        table = self.table_of(image)
        row = self.image_rows[image].row
        patch = patches.of(table.text)
        if row:
            table.delimited.write(patch, row.span, cells)
            return

        # Several calls may fill the new row, so it is written at the end.
        def begin_row() -> dict[int, str]:
            new_row = dict(zip(table.header.key_columns, table.key_for(image), strict=True))

            def append_row() -> None:
                values = [new_row.get(column, "") for column in range(table.width)]
                patch.append_lines([table.delimited.line(values)])

            patch.last_steps.append(append_row)
            return new_row

        patch.shared(image, begin_row).update(cells)

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        files: dict[Path, bytes | None] = {}
        for twins in self._twins:
            if twins.csv in patches:
                files |= twins.new_contents(self._finished_text(patches[twins.csv]))
        if self._holds_machine_labels:
            return Plan(files, notes=(NOT_FOR_TRAINING,))
        is_trained_on = any(path.suffix == ".h5" for path in files) and not self._export_images
        return Plan(files, notes=(_CREATE_AGAIN,) if is_trained_on else ())

    # Changing the scheme

    def check_scheme(self, change: SchemeChange) -> None:
        super().check_scheme(change)
        if self._has_config and self.path != self.root:
            cause = f"is only a part of its project; open {self.root} to change the body parts"
            raise StudioError(f"{self.path}: {cause}")
        refuse_formulas(self.path, [*change.added, *change.renamed.values()])

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        if self._has_config:
            editor = YamlEditor(patches, self.root / CONFIG_NAME)
            write_config(editor, self._config, change, self._shows_unique)
        elif not self._is_project:
            lightning_pose.write_configs(patches, self.path, change)
        if change.moves_points or change.renamed:
            for twins in self._twins:
                if any(path.exists() for path in twins.files):
                    patch = patches.of(twins.table.text)
                    rearrange_table(patch, twins.table, change, self._shows_unique)

    def changes_records(self, change: SchemeChange) -> bool:
        return False  # `write_scheme` changes whole tables

    def finish_scheme(self, patches: Patches) -> Plan:
        files = super().finish_scheme(patches).files
        for twins in self._twins:
            if twins.csv in files:
                files |= twins.new_contents(patches[twins.csv].result, keep_order=False)
        if files and self._has_config:
            return Plan(files, notes=(_CREATE_AGAIN,))
        is_alone = bool(files) and not (self._is_project or self._holds_machine_labels)
        has_config = any(path.suffix.lower() in CONFIG_SUFFIXES for path in patches)
        return Plan(files, notes=(lightning_pose.NO_CONFIG,) if is_alone and not has_config else ())

    # Undoing a save. Each number is a piece, and is only ever overwritten.

    def id_of(self, image: str, record: Record[_Individual]) -> str | None:
        return record.extra.name

    def pieces(self, record: Record[_Individual]) -> dict[str, Span]:
        cells = (record.cells[index] for index in range(len(self.body_parts)))
        taken_back = self._pieces_taken_back.get(record.extra.image, ())
        spans = self._by_piece_name(record.extra.name, cells)
        return {name: span for name, span in spans.items() if name not in taken_back}

    def item_list(self, image: str) -> ItemList:
        return LineList(self.table_of(image).text, [])

    def context(self, image: str, record: Record[_Individual]) -> dict[str, object]:
        return {"individual": record.extra.name}

    def revert(
        self, patches: Patches, image: str, record: Record[_Individual], excerpt: Excerpt
    ) -> None:
        self._write_excerpt(patches, image, record.extra.name, excerpt)

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        individual = excerpt.context["individual"]
        if any(record.extra.name == individual for record in self.records_staying(rewrite)):
            raise StudioError(f"{rewrite.image}: the columns of {individual} are taken")
        self._write_excerpt(patches, rewrite.image, individual, excerpt)

    def _write_excerpt(
        self, patches: Patches, image: str, individual: str, excerpt: Excerpt
    ) -> None:
        columns = self._by_piece_name(individual, self._columns(image).get(individual, ()))
        texts = {name: piece.text for name, piece in excerpt.pieces.items()}
        cells = {column: texts.get(name, "") for name, column in columns.items()}
        self._write_cells(patches, image, cells)

        if gained := columns.keys() - texts.keys():  # the table had no such columns then
            table = self.table_of(image)
            patch = patches.of(table.text)
            patch.shared("gained", dict[str, set[str]]).setdefault(image, set()).update(gained)
            patch.shared("widths", list[int]).append(_first_column(table, individual, gained))

    def read_from_patches(self, patches: Patches) -> None:
        super().read_from_patches(patches)
        for path, patch in patches.items():
            gained = patch.shared("gained", dict[str, set[str]])
            self._pieces_taken_back = {**self._pieces_taken_back, **gained}
            if widths := patch.shared("widths", list[int]):
                self._earlier_widths = {**self._earlier_widths, path: min(widths)}

    def _finished_text(self, patch: Patch) -> Text:
        """The columns that a save added go again, once all that was put in them is undone."""
        widths = list(patch.shared("widths", list[int]))
        if patch.text.path in self._earlier_widths:
            widths.append(self._earlier_widths[patch.text.path])
        return narrowed(DlcTable(patch.result), min(widths)) if widths else patch.result

    def _by_piece_name[T](self, individual: str, points: Iterable[Sequence[T]]) -> dict[str, T]:
        """Name the x and y that are given for each body part, as in "mouse1/snout/x"."""
        return {
            f"{individual}/{part}/{axis}": value
            for part, point in zip(self.body_parts, points, strict=False)
            for axis, value in zip("xy", point, strict=False)
        }

    def empty_entry(self, image: str) -> str | None:
        """It is empty for an image without a row. A table that may gain columns adds its width."""
        if image not in self.image_rows:
            return None
        table = self.table_of(image)
        has_row = self.image_rows[image].row is not None
        if table.lacking(self.wanted_columns()):
            return f"{_EMPTY_ROW if has_row else ''}{table.width}"
        return None if has_row else ""

    def vacate(self, patch: Patch, change: Change, records: list[Record[_Individual]]) -> bool:
        """The row goes, unless it holds more or is the last: HDF5 cannot hold a table of none."""
        entry = change.empty_entry or ""
        if width := entry.removeprefix(_EMPTY_ROW):
            patch.shared("widths", list[int]).append(int(width))
        table = self.table_of(change.image)
        row = self.image_rows[change.image].row
        vacated = patch.shared("vacated", list[str])
        if row is None or entry.startswith(_EMPTY_ROW) or len(vacated) + 1 == len(table.rows):
            return False
        own_columns = {column for record in records for column in chain(*record.extra.columns)}
        other_columns = set(range(len(row.values))) - {*table.header.key_columns, *own_columns}
        if any(row.values[column] for column in other_columns):
            return False
        vacated.append(change.image)
        patch.delete(row.span)
        return True


def _first_column(table: DlcTable, individual: str, pieces: Collection[str]) -> int:
    """Return the first column that any individual has for the body parts of these pieces."""
    return min(
        min(pair)
        for parts in table.individuals.values()
        for part, pair in parts.items()
        if f"{individual}/{part}/x" in pieces
    )
