"""A wide table that holds its images too, as that of Kaggle's Facial Keypoints Detection does.

nose_x,nose_y,Image
44.5,57.0,238 236 237 ...

One cell of each row lists the pixels, row by row. The image is square unless the table has the
columns width and height. A row is an image, so it stays when its points are removed.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from math import isqrt
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from landmark_studio.formats.builtin.tables.wide_columns import (
    PointColumns,
    image_column_of,
    points_named_in,
)
from landmark_studio.formats.builtin.tables.wide_scheme import WideRearrangement
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.delimited import (
    HEADER_ROWS_SEARCHED,
    DelimitedText,
    Row,
    as_path_text,
    as_text,
    has_digits,
)
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import NO_VALUE, Span, Text, is_small_number
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import absolute
from landmark_studio.media.reference import Size
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError

_PIXELS = re.compile(r'(?:^|[,;\t]) *"?(?:\d{1,5} ){63}', re.MULTILINE)
_MOST_EXPORTED_VALUES = 2**19  # of one image; more would make a row too long to read
_WHITE = 255


@dataclass(frozen=True)
class TableImage(ImageFile):
    """An image whose pixels are numbers in a table. No file lies at its `path`."""

    numbers: str = field(default="", repr=False)
    table_size: Size | None = None  # None for a square

    def fingerprint(self) -> str:
        return f"{self!r} {crc32(self.numbers.encode(errors='replace'))}"

    def embedded(self) -> bytes:
        from PIL import Image

        try:
            values = np.array(self.numbers.split(), np.uint16)
            side = isqrt(len(values))
            width, height = self.table_size or (side, side)
            pixels = values.reshape(height, width, -1)
            if values.max() <= _WHITE:
                pixels = pixels.astype(np.uint8)
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        except ValueError, OverflowError, TypeError:
            cause = "its pixels in the table are not whole numbers that fill a square"
            raise StudioError(f"{self.path}: {cause}, or the stated width and height") from None
        data = io.BytesIO()
        image.save(data, "PNG", compress_level=0)
        return data.getvalue()


class _Table(NamedTuple):
    delimited: DelimitedText
    headings: list[str]  # in lower case
    points: dict[str, PointColumns]
    pixels: int  # the column
    rows: dict[str, Span]  # by image, labelled or not


type _Rows = Document[Span, _Table]


class PixelTable(FilePerSet[Span, _Table]):
    format = "pixel-table"
    title = "table with pixels"
    suffixes = (".csv", ".tsv")
    export_name = "pixels"

    holds_missing = True
    holds_names = True
    max_instances = 1

    @classmethod
    def recognises(cls, sample: str) -> bool:
        try:
            return bool(_PIXELS.search(sample) and _find_header(DelimitedText.of_sample(sample)))
        except StudioError:
            return False

    # Reading

    def scan(self, text: Text) -> _Rows:
        delimited = DelimitedText(text)
        header = _find_header(delimited)
        first = next(_data_rows(delimited, header), None) if header else None
        if header is None or first is None:
            raise text.error(0, "expected columns of x and y, and one with the pixels")
        points = points_named_in(header.values)
        text.within_limit(len(points), 0)
        headings = [heading.lower() for heading in header.values]
        pixels = max(range(len(first.values)), key=lambda column: len(first.values[column]))
        document: _Rows = Document(text, {}, _Table(delimited, headings, points, pixels, {}))
        name_column = image_column_of(first)
        coordinates = [column for point in points.values() for column in point[:2]]
        for number, (span, values) in enumerate(_data_rows(delimited, header), 1):
            if len(values) < max(len(headings), len(first.values)):
                cause = f"has {len(values)} cells where the header has {len(headings)}"
                raise text.error(span[0], cause)
            image = f"row {number}.png" if name_column is None else clean_name(values[name_column])
            entries = document.entries_for(image, span[0])
            if document.extra.rows.setdefault(image, span) != span:
                raise text.error(span[0], f"{image} has a row already")
            if any(values[column].lower() not in NO_VALUE for column in coordinates):
                entries.append(span)
        if self.is_opening:
            self.use_names(list(points))
            words = [first.values[column] for column in coordinates]
            self.style = replace(self.style, comma=delimited.has_decimal_commas(words))
        return document

    def has_same_landmarks(self, document: _Rows) -> bool:
        return list(document.extra.points) == list(self.document.extra.points)

    def parse(self, document: _Rows, entries: list[Span]) -> list[Record]:
        return [Record.of(document.text, row, _cells(document.extra, row)) for row in entries]

    def image_path(self, image: str) -> Path:
        return absolute(self.root / image)

    def has_image(self, image: str) -> bool:
        return image in self.document.extra.rows

    def reference(self, image: str) -> ImageFile:
        if self._export_images or not self.has_image(image):
            return super().reference(image)
        table = self.document.extra
        values = table.delimited.values(table.rows[image])
        cells = dict(zip(table.headings, values, strict=False))
        width = cells.get("width", "")
        height = cells.get("height", "")
        is_sized = is_small_number(width) and is_small_number(height)
        size = (int(width), int(height)) if is_sized else None
        return TableImage(self.image_path(image), False, None, values[table.pixels], size)

    # Changing the scheme

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        delimited, headings, points, _, rows = self.document.extra
        patch = patches.of(self.document.text)
        rearrangement = WideRearrangement(delimited, len(headings), list(points.values()), change)
        if header := _find_header(delimited):
            rearrangement.write_names(patch, header)
        missing = dict.fromkeys(range(len(change.new)), self.missing_point)
        for row in rows.values():
            rearrangement.write_row(patch, row, missing)

    def changes_records(self, change: SchemeChange) -> bool:
        return False  # `write_scheme` changes all rows, labelled or not

    # Writing

    def capacity(self, image: str) -> int | None:
        return 1 if self.has_image(image) else 0

    def write_number(self, patch: Patch, span: Span, word: str) -> None:
        patch.replace(span, self.document.extra.delimited.spelled_for(span, word))

    def remove(self, patch: Patch, record: Record) -> None:
        for span in self.pieces(record).values():
            patch.replace(span, self.blank)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        table = self.document.extra
        cells = _cells(table, table.rows[change.image])
        for (x, y), point in zip(cells, shapes[0].points, strict=True):
            self.write_number(patch, x, point.x)
            self.write_number(patch, y, point.y)

    def template(self) -> str:
        axes = [as_text(f"{name}_{axis}") for name in self.scheme.names for axis in "xy"]
        rows = [["file", *axes, "width", "height", "pixels"]]
        for image in self.images:
            pixels = self.reference(image).pixels()
            if pixels.size > _MOST_EXPORTED_VALUES:
                raise StudioError(f"{self.image_path(image)}: is too large for a row of a table")
            height, width = pixels.shape[:2]
            numbers = " ".join(map(str, pixels.ravel().tolist()))
            rows.append([as_path_text(image), *[""] * len(axes), str(width), str(height), numbers])
        spelling = DelimitedText(Text(self.path, ""), ",")
        return "".join(spelling.line(row) + "\n" for row in rows)

    # Undoing a save. Each coordinate is a piece, and is only ever overwritten.

    def id_of(self, image: str, record: Record) -> str | None:
        return ""  # the image has one record, so any id will do

    def pieces(self, record: Record) -> dict[str, Span]:
        return _named_cells(self.document.extra, record.span)

    def item_list(self, image: str) -> ItemList:
        return LineList(Text(self.path, ""), [])

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        table = self.document.extra
        if rewrite.image not in table.rows or self.records_staying(rewrite):
            raise StudioError(f"{self.path}: {rewrite.image} has no place for its points")
        for name, span in _named_cells(table, table.rows[rewrite.image]).items():
            if name in excerpt.pieces:
                patches.of(self.document.text).replace(span, excerpt.pieces[name].text)


def _find_header(delimited: DelimitedText) -> Row | None:
    rows = islice(delimited.rows(), HEADER_ROWS_SEARCHED)
    return next((row for row in rows if points_named_in(row.values)), None)


def _data_rows(delimited: DelimitedText, header: Row) -> Iterator[Row]:
    return filter(has_digits, delimited.data_rows(header.span[1], header, 0))


def _cells(table: _Table, row: Span) -> list[list[Span]]:
    cells = table.delimited.cells(row, len(table.headings))
    return [[cells[x], cells[y]] for x, y, *_ in table.points.values()]


def _named_cells(table: _Table, row: Span) -> dict[str, Span]:
    """The cells have their quotes, which a save may add."""
    names = [f"{name} {axis}" for name in table.points for axis in "xy"]
    cells = map(table.delimited.with_quotes, chain.from_iterable(_cells(table, row)))
    return dict(zip(names, cells, strict=True))
