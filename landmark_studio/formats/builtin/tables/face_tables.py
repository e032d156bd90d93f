"""The wide tables of three face data sets, whose layouts are known."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from landmark_studio.formats.boxes import BoxCells, Edges
from landmark_studio.formats.builtin.tables.wide_columns import Columns
from landmark_studio.formats.builtin.tables.wide_table import WideTable
from landmark_studio.formats.record import Record, Shape, Style
from landmark_studio.formats.source import Change, Plan
from landmark_studio.formats.syntax.delimited import Row, Sheet, cell_for
from landmark_studio.formats.syntax.text import Patch, Patches
from landmark_studio.labels import Points, Scheme
from landmark_studio.media.listing import Listing
from landmark_studio.support.errors import StudioError


class _KnownTable(WideTable):
    exif = holds_names = False
    stale = ""  # what else holds the same labels

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        return super(WideTable, cls).find(listing)

    def settle_layout(self, columns: Columns, rows: list[Row], values: Points) -> None:
        """Nothing is in doubt."""

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        return replace(super().finish(patches, changes), notes=(self.stale,) * bool(self.stale))


class Muct(_KnownTable):
    format, title, suffixes = "muct", "MUCT", (".csv",)
    export_name, sentinel, blank = "muct-opencv", 0.0, "0"
    stale = "MUCT's other tables and its mirrored faces still hold the old points."

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.search(r"(?im)^\W?name\W+tag\W+x0+\W+y0+\b", sample[:2000]))

    def use_count(self, count: int) -> None:
        if len(self.scheme) != count:  # its first 68 points are not iBUG's
            self.scheme = Scheme.numbered(count)

    def settle_layout(self, columns: Columns, rows: list[Row], values: Points) -> None:
        # Of its two tables, one counts from the middle of the image, so half its x are negative.
        if len(values) and (values[:, 0] < 0).mean() > 0.1 and "opencv" not in self.path.name:
            self.layout = replace(self.layout, y_axis=self.layout.y_axis or "centre")

    def image_path(self, image: str) -> Path:
        return super().image_path(image if Path(image).suffix else image + ".jpg")

    def other_cells(self, shape: Shape) -> dict[int, str]:
        return {1: "0"}

    def template(self) -> str:
        return "name,tag" + "".join(f",x{i:02},y{i:02}" for i in range(len(self.scheme))) + "\n"


class CelebA(_KnownTable):
    format, title, suffixes = "celeba", "CelebA", (".txt",)
    export_name, style = "list_landmarks", Style(0)
    holds_names, holds_missing, holds_empty = True, False, False

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(
            re.match(r"\s*\d+\s*[\r\n]\s*\"?[^\r\n]{1,200}?_x\"?\s+\S[^\r\n]{0,200}_y\b", sample)
        )

    def image_path(self, image: str) -> Path:
        path = super().image_path(image)
        # The aligned and the original photographs have the same names, but other points.
        is_other = self.path.stem == "list_landmarks_celeba" and "align" in path.parent.name
        return self.root / image if is_other and not self.options.images else path

    def capacity(self, image: str) -> int | None:
        return max(1, len(self.document.entries.get(image, [])))

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        text = self.document.text
        gained = sum(len(c.added) - sum(new is None for new in c.kept) for c in changes)
        total, stored = self._rows() + gained, (self.underlying or self)._rows()
        if total != stored and text[first := next(text.lines())].isdecimal():
            patches.of(text).replace(first, str(total))
        return super().finish(patches, changes)

    def _rows(self) -> int:
        return sum(map(len, self.document.entries.values()))

    def template(self) -> str:
        return "0\n" + " ".join(cell_for(heading, " ") for heading in self.headings()) + "\n"


class Wflw(_KnownTable):
    format, title, suffixes = "wflw", "WFLW", (".txt",)
    export_name, style = "list_98pt_rect_attr", Style(6, padded=True)
    holds_missing = holds_empty = False
    extras = "boxes and attributes"

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.match(r"\s*(?:[-+\d.,eE]++[ \t]++){206}[^\r\n]*\.[A-Za-z]{3}", sample))

    def use_count(self, count: int) -> None:
        if count != 98:
            raise StudioError(f"{self.path}: a WFLW list holds 98 points, not {count}")
        super().use_count(count)

    def load(self, listing: Listing | None) -> None:
        super().load(listing)
        if "test" in self.path.name and os.path.isdir(self.root.parent / "list_98pt_test"):
            self.stale = "WFLW's other test lists, in list_98pt_test, still hold the old points."

    def find_columns(self, sheet: Sheet) -> Columns:
        return Columns(None, 206, [(2 * i, 2 * i + 1) for i in range(98)], [], 0)

    def other_cells(self, shape: Shape) -> dict[int, str]:
        box = [f"{value:z.0f}" for value in _outwards(np.reshape(shape.bounds(), (2, 2))).ravel()]
        return dict(enumerate(box + ["0"] * 6, 196))  # the box, then six attributes

    def box_cells(self, record: Record) -> BoxCells | None:
        spans = self.document.extra.sheet.cells(record.span)[196:200]
        return BoxCells(record.text, spans[::2], spans[1::2])

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: Edges) -> None:
        box.write(patch, np.where(edges == box.edges(), edges, _outwards(edges)), Style(0).spell)

    def template(self) -> str:
        return ""


def _outwards(edges: Edges) -> Edges:
    """To whole pixels."""
    return np.array([np.floor(edges[0]), np.ceil(edges[1])])
