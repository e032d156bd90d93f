"""The wide tables of three face data sets, whose layouts are known: MUCT, CelebA and WFLW."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from landmark_studio.formats.boxes import BoxCells, BoxEdges
from landmark_studio.formats.builtin.tables.wide_columns import PointColumns, WideColumns
from landmark_studio.formats.builtin.tables.wide_table import WideTable
from landmark_studio.formats.record import Frame, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan
from landmark_studio.formats.syntax.delimited import DelimitedText, Row, cell_for
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.labels import Points, Scheme, builtin_scheme
from landmark_studio.media.listing import Listing

_WHOLE_PIXELS = Style(decimals=0)

_MUCT_HEADER = re.compile(r"(?im)^\W?name\W+tag\W+x0+\W+y0+\b")
_MUCT_HEADER_WITHIN = 2000  # characters
_MUCT_TAG_COLUMN = 1
_MUCT_CENTRED_SHARE = 0.1  # of negative x, above which a table counts from the image's centre

_CELEBA_START = re.compile(r"\s*\d+\s*[\r\n]\s*\"?[^\r\n]{1,200}?_x\"?\s+\S[^\r\n]{0,200}_y\b")

# A row of WFLW has the points, the corners of a box, some attributes, and the image.
_WFLW_POINTS = 98
_WFLW_ATTRIBUTES = 6
_WFLW_BOX_COLUMN = 2 * _WFLW_POINTS
_WFLW_IMAGE_COLUMN = _WFLW_BOX_COLUMN + 4 + _WFLW_ATTRIBUTES
_WFLW_ROW = re.compile(
    rf"\s*(?:[-+\d.,eE]++[ \t]++){{{_WFLW_IMAGE_COLUMN}}}[^\r\n]*\.[A-Za-z]{{3}}"
)


class _KnownTable(WideTable):
    """A wide table that is recognised for certain, and whose layout is never in doubt."""

    exif = False
    holds_names = False

    save_note = ""  # tells the user what else holds the same labels, and goes stale

    @classmethod
    def is_found_in_folder(cls, path: Path) -> bool:
        return True

    def settle_layout(self, columns: WideColumns, rows: list[Row], values: Points) -> None:
        pass

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        plan = super().finish(patches, changes)
        return replace(plan, notes=(self.save_note,)) if self.save_note else plan


class Muct(_KnownTable):
    """MUCT's CSV files, with the columns name, tag, x00, y00 and so on."""

    format = "muct"
    title = "MUCT"
    suffixes = (".csv",)
    blank = "0"
    missing_value = 0.0
    export_name = "muct-opencv"
    save_note = "MUCT's other tables and its mirrored faces still hold the old points."

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_MUCT_HEADER.search(sample[:_MUCT_HEADER_WITHIN]))

    def default_scheme(self, count: int) -> Scheme:
        scheme = builtin_scheme("muct-76")
        return scheme if count == len(scheme) else Scheme.numbered(count)

    def settle_layout(self, columns: WideColumns, rows: list[Row], values: Points) -> None:
        # Of its two tables, one counts from the middle of the image, so half its x are negative.
        is_centred = len(values) > 0 and (values[:, 0] < 0).mean() > _MUCT_CENTRED_SHARE
        if is_centred and "opencv" not in self.path.name:
            self.layout = replace(self.layout, y_axis=self.layout.y_axis or "centre")

    def frame(self, image: str) -> Frame:
        frame = super().frame(image)
        if self.layout.y_axis != "centre":
            return frame
        x, y = frame.offset
        return replace(frame, offset=(x, y - 1))  # so that MUCT's two tables agree

    def image_path(self, image: str) -> Path:
        return super().image_path(image if Path(image).suffix else image + ".jpg")

    def other_cells(self, shape: Shape) -> dict[int, str]:
        return {_MUCT_TAG_COLUMN: "0"}

    def template(self) -> str:
        headings = "".join(f",x{index:02},y{index:02}" for index in range(len(self.scheme)))
        return f"name,tag{headings}\n"


class CelebA(_KnownTable):
    """CelebA's lists: the number of rows, a header, then the rows, all parted by spaces."""

    format = "celeba"
    title = "CelebA"
    suffixes = (".txt",)
    style = _WHOLE_PIXELS
    export_name = "list_landmarks"

    holds_missing = False
    holds_names = True
    holds_empty = False
    max_instances = 1

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_CELEBA_START.match(sample))

    def image_path(self, image: str) -> Path:
        path = super().image_path(image)
        # The aligned and the original photographs have the same names, but other points.
        is_wrong_kind = self.path.stem == "list_landmarks_celeba" and "align" in path.parent.name
        if is_wrong_kind and not self.options.images:
            return self.root / image
        return path

    def capacity(self, image: str) -> int | None:
        """An image that has more rows than it should keeps them."""
        return max(self.max_instances, len(self.document.entries.get(image, [])))

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        """Keep the number of rows in the first line right."""
        row_count = self._count_rows()
        for change in changes:
            row_count += len(change.added) - sum(kept is None for kept in change.kept)
        source_on_disk = self.source_on_disk or self
        if row_count != source_on_disk._count_rows():
            text = self.document.text
            first_line = next(text.lines())
            if text[first_line].isdecimal():
                patches.of(text).replace(first_line, str(row_count))
        return super().finish(patches, changes)

    def _count_rows(self) -> int:
        return sum(map(len, self.document.entries.values()))

    def template(self) -> str:
        return "0\n" + " ".join(cell_for(heading, " ") for heading in self.point_headings()) + "\n"


class Wflw(_KnownTable):
    """WFLW's lists, which have no header."""

    format = "wflw"
    title = "WFLW"
    suffixes = (".txt",)
    style = Style(decimals=6, padded=True)
    export_name = "list_98pt_rect_attr"
    file_noun = "a WFLW list"

    holds_missing = False
    holds_empty = False
    point_count = _WFLW_POINTS
    extras = "boxes and attributes"

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_WFLW_ROW.match(sample))

    def default_scheme(self, count: int) -> Scheme:
        return builtin_scheme("wflw-98")

    def load(self, listing: Listing | None) -> None:
        super().load(listing)
        if "test" in self.path.name and os.path.isdir(self.root.parent / "list_98pt_test"):
            self.save_note = (
                "WFLW's other test lists, in list_98pt_test, still hold the old points."
            )

    def find_columns(self, delimited: DelimitedText) -> WideColumns:
        points: list[PointColumns] = [(x, x + 1) for x in range(0, 2 * _WFLW_POINTS, 2)]
        return WideColumns(None, _WFLW_IMAGE_COLUMN, points, names=[], data_start=0)

    def other_cells(self, shape: Shape) -> dict[int, str]:
        edges = _rounded_outwards(np.reshape(shape.bounds(), (2, 2)))
        box = [_WHOLE_PIXELS.spell(value) for value in edges.ravel()]
        attributes = ["0"] * _WFLW_ATTRIBUTES
        return dict(enumerate(box + attributes, _WFLW_BOX_COLUMN))

    def box_cells(self, record: Record) -> BoxCells | None:
        cells = self.structure.delimited.cells(record.span)
        left, top, right, bottom = cells[_WFLW_BOX_COLUMN : _WFLW_BOX_COLUMN + 4]
        return BoxCells(record.text, [left, right], [top, bottom])

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: BoxEdges) -> None:
        has_moved = edges != box.edges()
        for span, value in box.changes(np.where(has_moved, _rounded_outwards(edges), edges)):
            patch.replace(span, _WHOLE_PIXELS.spell(value))

    def template(self) -> str:
        return ""


def _rounded_outwards(edges: BoxEdges) -> BoxEdges:
    return np.array([np.floor(edges[0]), np.ceil(edges[1])])
