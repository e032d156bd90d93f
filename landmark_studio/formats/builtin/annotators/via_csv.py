"""The CSV export of VIA 1 and 2: a row for each region, whose shape and attributes are JSON."""

import json
import re
from typing import Any

from landmark_studio.formats.builtin.annotators.mark_rows import MarkRows, MarkTable
from landmark_studio.formats.builtin.annotators.marks import Mark, NewMark
from landmark_studio.formats.builtin.annotators.via_regions import Region, Via
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.syntax.delimited import DelimitedText, Row, as_path_text
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import Edits
from landmark_studio.formats.syntax.text import Span, Text, is_small_number, quoted
from landmark_studio.media.search import clean_name

_SHAPE = "region_shape_attributes"
_ATTRIBUTES = "region_attributes"
_HEADER = f"filename,file_size,file_attributes,region_count,region_id,{_SHAPE},{_ATTRIBUTES}"
_SHAPE_HEADING = re.compile(rf'([,;\t]) *"?{_SHAPE}', re.IGNORECASE)
_POINT_SHAPE = re.compile(r'"name"+\s*:\s*"+point"')
_COORDINATES = [re.compile(rf'"{key}"+\s*:\s*"*([-+.\deE]+)') for key in ("cx", "cy")]

type _Rows = Document[Mark, MarkTable]


class ViaCsv(Via[MarkTable], MarkRows):
    format = "via-csv"
    title = "VIA CSV"
    suffixes = (".csv",)
    export_name = "via_export"
    image_heading = "filename"

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_SHAPE_HEADING.search(sample) and _POINT_SHAPE.search(sample))

    @classmethod
    def is_emptied(cls, sample: str) -> bool:
        return bool(_SHAPE_HEADING.search(sample))

    def scan(self, text: Text) -> _Rows:
        heading = _SHAPE_HEADING.search(text.string)
        if heading is None:
            raise text.error(0, f"expected a header with the columns filename and {_SHAPE}")
        delimited = DelimitedText(text, heading[1])
        header = next(row for row in delimited.rows() if row.span[1] >= heading.end())
        headings = [value.lstrip("#").lower() for value in header.values]
        if not {"filename", _SHAPE} <= set(headings):
            raise text.error(header.span[0], f"expected the columns filename and {_SHAPE}")
        rows = list(delimited.data_rows(header.span[1], header, headings.index("filename")))
        document: _Rows = Document(text, {}, MarkTable(delimited, headings, rows))
        regions = []
        for place, row in enumerate(rows):
            if len(row.values) <= headings.index(_SHAPE):
                cause = f"has {len(row.values)} cells where the header has {len(headings)}"
                raise text.error(row.span[0], cause)
            cells = dict(zip(headings, row.values, strict=False))
            image = clean_name(cells.get("filename", ""))
            document.entries_for(image, row.span[0])
            shape = _decode(text, row, cells[_SHAPE])
            attributes = _decode(text, row, cells.get(_ATTRIBUTES, ""))
            regions.append(Region(image, place, row.span[0], shape, attributes))
        return self.with_regions(document, regions)

    def cells_of(self, document: _Rows, mark: Mark) -> list[Span]:
        delimited, headings, rows = document.extra
        shape = delimited.cells(rows[mark.place].span, len(headings))[headings.index(_SHAPE)]
        matches = [pattern.search(document.text.string, *shape) for pattern in _COORDINATES]
        if not all(matches):
            raise document.text.error(shape[0], "a point needs numbers for cx and cy")
        return [match.span(1) for match in matches if match]

    def renamed(self, mark: Mark, name: str) -> Edits:
        delimited, headings, rows = self.document.extra
        row = rows[mark.place]
        column = headings.index(_ATTRIBUTES)
        attributes = _decode(delimited.text, row, row.values[column]) | {self._name_attribute: name}
        cell = delimited.cells(row.span, len(headings))[column]
        return [(cell, delimited.spelled_for(cell, _encode(attributes)))]

    def insert_marks(self, patch: Patch, marks: list[NewMark], place: int | None) -> None:
        image = marks[0].image
        others = patch.shared("rows by image", self._rows_by_image).setdefault(image, [])
        common = {"file_size": str(self.file_size(image)), "file_attributes": "{}"}
        common |= {"filename": as_path_text(image)} | (others[0] if others else {})
        regions = [row for row in others if row[_SHAPE] != "{}"]
        ids = [row.get("region_id", "") for row in regions]
        next_id = max(map(int, filter(is_small_number, ids)), default=-1) + 1
        for number, mark in enumerate(marks, next_id):
            shape, attributes = map(_encode, self.new_region(mark).values())
            count = str(len(regions) + len(marks))
            own = {"region_count": count, "region_id": str(number)}
            cells = common | own | {_SHAPE: shape, _ATTRIBUTES: attributes}
            others.append(cells)
            self.insert_row(patch, image, cells, place)

    def _rows_by_image(self) -> dict[str, list[dict[str, str]]]:
        _, headings, rows = self.document.extra
        by_image: dict[str, list[dict[str, str]]] = {}
        for row in rows:
            cells = dict(zip(headings, row.values, strict=False))
            by_image.setdefault(clean_name(cells["filename"]), []).append(cells)
        return by_image

    def template(self) -> str:
        return _HEADER + "\n"


def _decode(text: Text, row: Row, cell: str) -> Any:
    try:
        return json.loads(cell or "{}")
    except ValueError, RecursionError:
        raise text.error(row.span[0], f"{quoted(cell)} is not valid JSON") from None


def _encode(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
