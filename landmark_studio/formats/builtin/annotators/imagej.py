"""The results tables of ImageJ and Fiji: a row for each point, with the columns X and Y.

A table is either named after its image, or has the column Label, which names an image in each row.
ImageJ takes a point's value from the pixel that its rounded position names, and ignores EXIF.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from math import isnan
from pathlib import Path

import numpy as np

from landmark_studio.formats.builtin.annotators.mark_rows import MarkRows, MarkTable
from landmark_studio.formats.builtin.annotators.marks import Mark, NewMark
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.point_table import find_header
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.side_files import SideFiles
from landmark_studio.formats.syntax.delimited import (
    HEADER_ROWS_SEARCHED,
    DelimitedText,
    Row,
    as_path_text,
    has_digits,
)
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import edited, relist
from landmark_studio.formats.syntax.text import Span, Text, is_small_number
from landmark_studio.labels.scheme_change import NEW, SchemeChange
from landmark_studio.media.listing import IMAGE_SUFFIXES, Listing, folded
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

_SUFFIXES = (".csv", ".tsv", ".txt", ".xls")  # ImageJ's .xls is text with tabs
_SEARCHED_FOR_HEADER = 2000  # characters
_IMAGE_IN_LABEL = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))}))(?::|$)", re.I)
_SUMMARY_LABELS = ("Mean", "SD", "Min", "Max")  # the rows that Results > Summarize adds
_BOX_HEADINGS = {"w", "h", "width", "height"}
_ROW_NUMBER = ""  # the heading of the column that counts the rows

type _Rows = Document[Mark, MarkTable]


def _delimiter_of_header(string: str) -> str | None:
    """Return the delimiter of the first line that has the headings X and Y, if one has."""
    for line in string[:_SEARCHED_FOR_HEADER].lower().splitlines():
        for delimiter in ",;\t| " if "x" in line else "":
            if {"x", "y"} <= {cell.strip('\ufeff" ') for cell in line.split(delimiter)}:
                return delimiter
    return None


def _delimited(text: Text) -> DelimitedText:
    return DelimitedText(text, _delimiter_of_header(text.string) or ",")


def _read_table(text: Text, most_rows: int | None = None) -> MarkTable:
    """Read a results table, with its headings in lower case and without any rows of statistics."""
    delimited = _delimited(text)
    for header in islice(delimited.rows(), HEADER_ROWS_SEARCHED):
        headings = [value.lower() for value in header.values]
        if "x" in headings and "y" in headings:
            break
    else:
        raise text.error(0, "expected a header with the columns X and Y")
    rows = list(
        islice(filter(has_digits, delimited.data_rows(header.span[1], header, 0)), most_rows)
    )
    if rows and len(rows[0].values) == len(headings) + 1:  # R leaves out the first heading
        headings.insert(0, _ROW_NUMBER)
    rows = [row for row in rows if not any(word in _SUMMARY_LABELS for word in row.values[:2])]
    for row in rows:
        if len(row.values) <= max(headings.index("x"), headings.index("y")):
            cause = f"has {len(row.values)} cells where the header has {len(headings)}"
            raise text.error(row.span[0], cause)
    return MarkTable(delimited, headings, rows)


def _start_of_table(sample: str) -> MarkTable | None:
    """Read the first rows of a file, if it is a table of points and not one of boxes."""
    if _delimiter_of_header(sample) is None:
        return None
    try:
        table = _read_table(Text(Path(), sample), most_rows=2)
    except StudioError:
        return None
    # With the measurement "Bounding rectangle", ImageJ adds BX, BY, Width and Height.
    has_boxes = bool(_BOX_HEADINGS & set(table.headings)) and "bx" not in table.headings
    return None if has_boxes or find_header(table.delimited) else table


def _xy_cells(table: MarkTable, row: Row) -> list[Span]:
    cells = table.delimited.cells(row.span, len(table.headings))
    return [cells[table.headings.index(axis)] for axis in "xy"]


def _image_in(table: MarkTable, row: Row) -> str:
    return _image_in_label(dict(zip(table.headings, row.values, strict=False)).get("label", ""))


def _image_in_label(label: str) -> str:
    """Return the image that a label names, without what follows it, as in a.tif:0012-0034."""
    match = _IMAGE_IN_LABEL.match(label)
    return clean_name(match[1] if match else label.partition(":")[0])


def _remarks_on(values: Sequence[Sequence[float]]) -> list[str]:
    if len(values) and (np.asarray(values) % 1 == 0.5).all():
        return [
            "All coordinates end in .5, and are read as they are. If they stand for the centres "
            "of pixels, as in older versions of ImageJ, set the origin to 0.5."
        ]
    return []


class ImagejFiles(SideFiles):
    format = "imagej"
    title = "ImageJ results for each image"
    suffixes = _SUFFIXES
    extras = "further columns"

    _delimiter = ","
    _headings: Sequence[str] = (" ", "X", "Y")

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return _start_of_table(sample) is not None

    def survey(self) -> None:
        super().survey()
        records = [record for (record,) in self.sample(self.parse)]
        self.remarks += _remarks_on([xy for record in records for xy in record.values.points])
        for table in self.sample(_read_table, most=1):
            self._delimiter = table.delimited.delimiter

    def parse(self, text: Text) -> list[Record]:
        table = _read_table(text)
        if not table.rows:
            raise text.error(len(text.string), "there are no points")
        cells = [_xy_cells(table, row) for row in table.rows]
        return [Record.of(text, (0, len(text.string)), cells)]

    def write_number(self, patch: Patch, span: Span, word: str) -> None:
        patch.replace(span, _delimited(patch.text).spelled_for(span, word))

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        """Each row keeps its other measurements, and the rows are numbered again."""
        delimited, headings, rows = _read_table(record.text)
        items = []
        for index, old in enumerate(change.order):
            if old == NEW:
                cells = {_ROW_NUMBER: str(index + 1), "x": added[index].x, "y": added[index].y}
                items.append(delimited.line(cells.get(heading, "") for heading in headings))
            else:
                number = delimited.cells(rows[old].span)[0], str(index + 1)
                is_numbered = headings[0] == _ROW_NUMBER
                items.append(edited(record.text, rows[old].span, [number] if is_numbered else []))
        relist(patch, [row.span for row in rows], items, "\n")

    def render(self, image: str, shapes: list[Shape]) -> str:
        rows = [(str(number), x, y) for number, (x, y, _) in enumerate(shapes[0].points, 1)]
        return "".join(self._delimiter.join(row) + "\n" for row in [self._headings, *rows])


class ImagejTable(MarkRows):
    format = "imagej-table"
    title = "ImageJ results table"
    suffixes = _SUFFIXES
    export_name = "Results"
    image_heading = "label"
    extras = "further columns"

    holds_missing = False
    holds_names = False
    max_instances = 1

    @classmethod
    def recognises(cls, sample: str) -> bool:
        """A label that names no image file is more likely the name of a landmark."""
        table = _start_of_table(sample)
        if table is None or "label" not in table.headings or not table.rows:
            return False
        images = [_image_in(table, row) for row in table.rows]
        is_repeated = len(images) == 2 and images[0] == images[1]
        return bool(images[0]) and (is_repeated or bool(_IMAGE_IN_LABEL.match(images[0])))

    @classmethod
    def is_emptied(cls, sample: str) -> bool:
        return (table := _start_of_table(sample)) is not None and not table.rows

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        return [path for path in super().find(listing) if not _is_named_after_its_image(path)]

    def scan(self, text: Text) -> _Rows:
        table = _read_table(text)
        if "label" not in table.headings:
            raise text.error(0, "there is no column Label; in ImageJ, measure with Display label")
        document: _Rows = Document(text, {}, table)
        columns = [table.headings.index(axis) for axis in "xy"]
        for place, row in enumerate(table.rows):
            image = _image_in(table, row)
            x, y = (text.value_of(row.values[column], row.span[0]) for column in columns)
            if isnan(x) != isnan(y):
                raise text.error(row.span[0], "X or Y is empty")
            document.entries_for(image, row.span[0]).append(Mark(image, place, "", "", x, y))
        if self.is_opening:
            marks = [mark for marks in document.entries.values() for mark in marks]
            self.remarks += _remarks_on([(mark.x, mark.y) for mark in marks])
            words = [row.values[column] for row in table.rows for column in columns]
            self.style = replace(self.style, comma=table.delimited.has_decimal_commas(words))
        return self.settle(document)

    def cells_of(self, document: _Rows, mark: Mark) -> list[Span]:
        return _xy_cells(document.extra, document.extra.rows[mark.place])

    def write_number(self, patch: Patch, span: Span, word: str) -> None:
        patch.replace(span, self.document.extra.delimited.spelled_for(span, word))

    def insert_marks(self, patch: Patch, marks: list[NewMark], place: int | None) -> None:
        rows = self.document.extra.rows
        last_number = rows[-1].values[0] if rows else ""
        first_number = int(last_number) + 1 if is_small_number(last_number) else len(rows) + 1
        numbers = patch.shared("row numbers", lambda: count(first_number))
        for image, _, _, (x, y, _) in marks:
            cells = {_ROW_NUMBER: str(next(numbers)), "label": as_path_text(image), "x": x, "y": y}
            self.insert_row(patch, image, cells, place)

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        layout = self.row_layout
        is_same_image = _image_in_label(layout.cell(excerpt, layout.image_column)) == image
        if is_same_image and excerpt.context == layout.context():
            return excerpt  # its labels keep what follows the image's name
        return super().adapted(image, excerpt)

    def template(self) -> str:
        return " ,Label,X,Y\n"


def _is_named_after_its_image(path: Path) -> bool:
    table = _start_of_table(peek_text(path))
    if table is None or not table.rows:
        return False
    return folded(Path(_image_in(table, table.rows[0])).stem) == folded(path.stem)
