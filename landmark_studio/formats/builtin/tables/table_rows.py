"""Rows that were copied out of a table, and are to go back after its columns may have changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.syntax.delimited import Sheet, as_path_text
from landmark_studio.formats.syntax.text import Patch, Text
from landmark_studio.labels.scheme import earlier_places
from landmark_studio.media.search import clean_name


@dataclass(frozen=True)
class RowLayout:
    """How a table's rows are laid out now. `headings` is empty if it has no header."""

    sheet: Sheet
    headings: Sequence[str]
    image_column: int

    def context(self) -> dict[str, object]:
        return {"headings": list(self.headings), "delimiter": self.sheet.delimiter}

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        """With the present columns, delimiter and name of the image."""
        if excerpt.context != self.context():
            rows = (self._laid_out(piece.text, excerpt) for piece in excerpt.pieces.values())
            excerpt = excerpt.with_texts(rows, context=self.context())
        if clean_name(self.cell(excerpt, self.image_column)) != image:
            return self.with_cell(excerpt, self.image_column, as_path_text(image))
        return excerpt

    def cell(self, excerpt: Excerpt, column: int) -> str:
        """Of the excerpt's first row."""
        row = next(iter(excerpt.pieces.values())).text
        values = self._alone(row, self.sheet.delimiter).values((0, len(row)))
        return values[column] if column < len(values) else ""

    def with_cell(self, excerpt: Excerpt, column: int, value: str) -> Excerpt:
        rows = []
        for row, _ in excerpt.pieces.values():
            sheet = self._alone(row, self.sheet.delimiter)
            sheet.write(patch := Patch(sheet.text), (0, len(row)), {column: value})
            rows.append(patch.result.string)
        return excerpt.with_texts(rows)

    def _laid_out(self, row: str, excerpt: Excerpt) -> str:
        cells = self._alone(row, excerpt.context["delimiter"]).values((0, len(row)))
        old, new = excerpt.context["headings"], self.headings
        if old and new:
            places = earlier_places(old, new)
            cells = [cells[place] if 0 <= place < len(cells) else "" for place in places]
        return self.sheet.line(cells)

    def _alone(self, row: str, delimiter: str) -> Sheet:
        return Sheet(Text(self.sheet.text.path, row), delimiter)
