"""The base class for a table in which each row is one mark."""

from typing import NamedTuple

from landmark_studio.formats.builtin.annotators.marks import Mark, MarkFile
from landmark_studio.formats.builtin.tables.table_rows import RowLayout
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Record
from landmark_studio.formats.syntax.delimited import DelimitedText, Row
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span


class MarkTable(NamedTuple):
    """What is kept of the table. A mark's `place` is its index in `rows`."""

    delimited: DelimitedText
    headings: list[str]
    rows: list[Row]


class MarkRows(MarkFile[MarkTable]):
    image_heading: str

    @property
    def row_layout(self) -> RowLayout:
        delimited, headings, _ = self.document.extra
        return RowLayout(delimited, headings, headings.index(self.image_heading))

    def context(self, image: str, record: Record) -> dict[str, object]:
        return self.row_layout.context()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        return self.row_layout.adapted(image, excerpt)

    def span_of(self, document: Document[Mark, MarkTable], mark: Mark) -> Span:
        return document.extra.rows[mark.place].span

    def record_starts(self, document: Document[Mark, MarkTable]) -> list[int]:
        return [row.span[0] for row in document.extra.rows]

    def insert_row(
        self, patch: Patch, image: str, cells: dict[str, str], place: int | None
    ) -> None:
        """Add a row with these cells, which are given by heading."""
        table = self.document.extra
        line = table.delimited.line(cells.get(heading, "") for heading in table.headings)
        rows = self.item_list(image)
        rows.insert(patch, len(table.rows) if place is None else place, line)
