"""The point lists that 3D Slicer saves for a flat image, as .mrk.json or as the older .fcsv.

Positions are millimetres. In the coordinate system LPS, x runs right and y down from the centre of
the first pixel. In RAS both are negated. A pixel is 1 mm unless a JPEG or TIFF states its size.
"""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.side_files import LongEnding
from landmark_studio.formats.syntax.delimited import DelimitedText, cell_for
from landmark_studio.formats.syntax.json_text import JsonNode, number_for, spell_json
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import Edits, edited, relist
from landmark_studio.formats.syntax.text import Span, Text, quoted
from landmark_studio.labels import State
from landmark_studio.labels.scheme_change import NEW, SchemeChange
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.wording import printable

_AUTOMATIC_LABEL = re.compile(r"|.*-\d+")  # such as F-1, or the list's own name and a number
_THICKNESS = 1.0  # millimetres; the points on one slice differ by no more in z
_MM_PER_JPEG_UNIT = {1: 25.4, 2: 10.0}
_MM_PER_TIFF_UNIT = {2: 25.4, 3: 10.0}
_TIFF_RESOLUTIONS = (282, 283)
_TIFF_UNIT = 296
_SCHEMA = (
    "https://raw.githubusercontent.com/Slicer/Slicer/main/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
_CSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_CSV_LABEL = 11
_CSV_STATUS = 14  # since Slicer 5; the header does not list it
_CSV_PLACED = "2"
_CSV_SKIPPED = "3"
_CSV_SYSTEM = re.compile(r"#\s*CoordinateSystem\s*=\s*(\w+)")
_SYSTEM_BY_NUMBER = {"0": "RAS", "1": "LPS"}  # before Slicer 4.11


class _ControlPoint(NamedTuple):
    span: Span
    label: str
    cells: list[Span]  # of x, y and z; empty if it has not been placed


class _PointList(NamedTuple):
    system: str
    points: list[_ControlPoint]


class _Slicer(FilePerImage):
    style = Style(decimals=4)
    blank = "0"
    extras = "descriptions and display settings"

    holds_missing = True
    holds_names = True

    _goes_by_labels = False

    @abstractmethod
    def read_list(self, text: Text) -> _PointList:
        """Read a file's control points, in its own order."""

    @abstractmethod
    def new_point(self, number: int, label: str) -> str:
        """Spell a control point that is yet to be placed."""

    @abstractmethod
    def relabelled(self, text: Text, point: _ControlPoint, label: str) -> Edits:
        """Return what gives a control point another label."""

    def survey(self) -> None:
        files = [[point.label for point in each.points] for each in self.sample(self.read_list)]
        labels = max(files, key=len, default=[])
        are_names = not any(map(_AUTOMATIC_LABEL.fullmatch, labels))
        are_shared = all(set(others) <= set(labels) for others in files)
        if labels and are_names and are_shared and len(set(labels)) == len(labels):
            self._goes_by_labels = True
            if set(labels) != set(self.scheme.names):
                self.use_names(labels)
        else:
            super().survey()
        with suppress(StudioError):  # a broken image is reported when it is shown
            self._note_spacing()

    def _note_spacing(self) -> None:
        image = next(filter(self.has_labels, self.images), None)
        if image and (width := self._spacing_of(image)[0]) != 1:
            self.remarks.append(
                f"A pixel is taken to be as large as its image file says, {width:.4g} mm in "
                f"{image}. If the spacing was set to 1 in Slicer, give --units pixels."
            )

    def _spacing_of(self, image: str) -> tuple[float, float]:
        path = self.reference(image).path
        is_in_pixels = self.options.layout and self.options.layout.units == "pixels"
        return (1, 1) if is_in_pixels or not path.is_file() else _spacing(path)

    def system_of(self, image: str) -> str:
        return next((self.read_list(text).system for text in self.texts(image)), "LPS")

    def frame(self, image: str) -> Frame:
        sign = -1 if self.system_of(image) == "RAS" else 1
        width, height = self._spacing_of(image)
        return Frame((-self.origin, -self.origin), (sign / width, sign / height))

    def parse(self, text: Text) -> list[Record]:
        system, points = self.read_list(text)
        if system not in ("LPS", "RAS"):
            raise text.error(0, f"the coordinate system is {quoted(system)}, not LPS or RAS")
        if not points:
            raise text.error(len(text.string), "there are no points")
        depths = [text.number(point.cells[2]) for point in points if point.cells]
        if depths and max(depths) - min(depths) > _THICKNESS:
            raise text.error(points[0].span[0], "the points differ in z, and 3D cannot be opened")
        if self._goes_by_labels:
            points = self._in_scheme_order(text, points)
        cells = [point.cells[:2] for point in points]
        return [Record.of(text, (0, len(text.string)), cells, extra=points)]

    def _in_scheme_order(self, text: Text, points: list[_ControlPoint]) -> list[_ControlPoint]:
        by_label = {printable(point.label): point for point in points}
        if len(points) != len(self.scheme):
            return points  # it is refused for its count
        for name in self.scheme.names:
            if name not in by_label and not all(map(_AUTOMATIC_LABEL.fullmatch, by_label)):
                raise text.error(0, f"no point has the label {quoted(name)}, as in other files")
        return [
            by_label.get(name, point) for name, point in zip(self.scheme.names, points, strict=True)
        ]

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        points: list[_ControlPoint] = record.extra
        items = []
        number = len(points)
        for name, old in zip(change.new.names, change.order, strict=True):
            if old == NEW:
                number += 1
                items.append(
                    self.new_point(number, name if self._goes_by_labels else f"F-{number}")
                )
            else:
                is_renamed = self._goes_by_labels and name != change.old.names[old]
                edits = self.relabelled(record.text, points[old], name) if is_renamed else []
                items.append(edited(record.text, points[old].span, edits))
        relist(patch, sorted(point.span for point in points), items, self.point_separator)

    def new_labels(self) -> list[str]:
        if self._goes_by_labels or self._export_images:
            return list(self.scheme.names)
        return [f"F-{number}" for number in range(1, len(self.scheme) + 1)]


class SlicerJson(_Slicer, LongEnding):
    format = "slicer"
    title = "3D Slicer markups"
    suffixes = (".mrk.json", ".json")
    point_separator = ", "

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return '"markups"' in sample and '"controlPoints"' in sample

    def read_list(self, text: Text) -> _PointList:
        markups = JsonNode.root(text)["markups"].expect(list, "markups")
        if len(markups.value) != 1:
            raise markups.error(f"there are {len(markups.value)} markups; save one in each file")
        markup = markups.items[0].expect(dict, "a markup")
        nodes = markup["controlPoints"].expect(list, "controlPoints").items
        return _PointList(
            str(markup.value.get("coordinateSystem", "LPS")), list(map(_json_point, nodes))
        )

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        for index, point in points.items():
            node = JsonNode(record.text, record.extra[index].span[0])
            if point.state is State.MISSING:
                node.set(patch, "positionStatus", "missing")
            elif record.values.present[index]:
                self.write_point(patch, record, index, point)
            else:
                position = [number_for(point.x), number_for(point.y), _depth(record)]
                node.set(patch, "position", position)
                node.set(patch, "positionStatus", "defined")

    def new_point(self, number: int, label: str) -> str:
        point = {"label": label, "position": [0.0, 0.0, 0.0], "positionStatus": "missing"}
        return json.dumps(point, ensure_ascii=False)

    def relabelled(self, text: Text, point: _ControlPoint, label: str) -> Edits:
        node = JsonNode(text, point.span[0])
        return [(node["label"].span, json.dumps(label, ensure_ascii=False))]

    def render(self, image: str, shapes: list[Shape]) -> str:
        points = [
            {
                "label": label,
                "position": [number_for(x), number_for(y), 0.0],
                "positionStatus": "missing" if state is State.MISSING else "defined",
            }
            for label, (x, y, state) in zip(self.new_labels(), shapes[0].points, strict=True)
        ]
        system = self.system_of(image)
        markup = {"type": "Fiducial", "coordinateSystem": system, "controlPoints": points}
        return spell_json({"@schema": _SCHEMA, "markups": [markup]})


class SlicerCsv(_Slicer):
    format = "fcsv"
    title = "3D Slicer .fcsv"
    suffixes = (".fcsv",)

    def read_list(self, text: Text) -> _PointList:
        stated = _CSV_SYSTEM.search(text.string)
        system = _SYSTEM_BY_NUMBER.get(stated[1], stated[1]) if stated else "RAS"
        delimited = DelimitedText(text, ",")
        points = []
        for span, values in delimited.rows():
            if values[0].startswith("#"):
                continue
            if len(values) < 4:
                raise text.error(span[0], f"expected an id, x, y and z, found {quoted(text[span])}")
            label = values[_CSV_LABEL if len(values) > _CSV_LABEL else 0]  # Slicer 3 has it first
            is_placed = len(values) <= _CSV_STATUS or values[_CSV_STATUS] in ("", _CSV_PLACED)
            cells = delimited.cells(span, len(values))[1:4] if is_placed else []
            points.append(_ControlPoint(span, label, cells))
        return _PointList(system, points)

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        delimited = DelimitedText(record.text, ",")
        for index, point in points.items():
            if point.state is State.MISSING:
                cells = {_CSV_STATUS: _CSV_SKIPPED}
            elif record.values.present[index]:
                cells = point.cells_in([1, 2])
            else:
                cells = {1: point.x, 2: point.y, 3: f"{_depth(record):g}", _CSV_STATUS: _CSV_PLACED}
            delimited.write(patch, record.extra[index].span, cells)

    def new_point(self, number: int, label: str) -> str:
        return _csv_row(number, label, self.missing_point)

    def relabelled(self, text: Text, point: _ControlPoint, label: str) -> Edits:
        delimited = DelimitedText(text, ",")
        cells = delimited.cells(point.span)
        cell = cells[_CSV_LABEL if len(cells) > _CSV_LABEL else 0]
        return [(cell, delimited.spelled_for(cell, label))]

    def render(self, image: str, shapes: list[Shape]) -> str:
        lines = [
            "# Markups fiducial file version = 5.0",
            f"# CoordinateSystem = {self.system_of(image)}",
            f"# columns = {_CSV_COLUMNS}",
        ]
        labelled = zip(self.new_labels(), shapes[0].points, strict=True)
        lines += [_csv_row(number, *pair) for number, pair in enumerate(labelled, 1)]
        return "\n".join(lines) + "\n"


def _csv_row(number: int, label: str, point: Point) -> str:
    status = _CSV_SKIPPED if point.state is State.MISSING else _CSV_PLACED
    return f"{number},{point.x},{point.y},0,0,0,0,1,1,1,0,{cell_for(label)},,,{status},0"


def _json_point(node: JsonNode) -> _ControlPoint:
    value = node.expect(dict, "a control point").value
    cells = []
    if value.get("positionStatus", "defined") == "defined" and "position" in value:
        position = node["position"].expect(list, "position")
        if len(position.value) != 3:
            raise position.error("a position needs x, y and z")
        for coordinate in position.value:
            position.number(coordinate)
        cells = [item.digits for item in position.items]
    return _ControlPoint(node.span, str(value.get("label", "")), cells)


def _depth(record: Record) -> float:
    """Return the z of the slice that a record's points lie on."""
    return next((record.text.number(point.cells[2]) for point in record.extra if point.cells), 0.0)


def _spacing(image: Path) -> tuple[float, float]:
    """Return the width and height of a pixel in millimetres, as Slicer reads them."""
    from PIL import Image

    try:
        with Image.open(image) as header:
            tags: Any = getattr(header, "tag_v2", None)
            info = header.info
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        cause = f"its pixel size cannot be read ({cause_of(error)}); set the units to pixels"
        raise StudioError(f"{image}: {cause}") from None
    if tags is None:
        unit = _MM_PER_JPEG_UNIT.get(info.get("jfif_unit", 0))
        across, down = info.get("jfif_density", (0, 0))
    else:
        unit = _MM_PER_TIFF_UNIT.get(tags.get(_TIFF_UNIT, 2))
        across, down = (float(tags.get(tag, 0)) for tag in _TIFF_RESOLUTIONS)
    return (unit / across, unit / down) if unit and across > 0 and down > 0 else (1.0, 1.0)
