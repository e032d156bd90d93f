"""Fitting rows that were copied out of a table to its columns, which may have changed since."""

from collections.abc import Sequence
from dataclasses import dataclass

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.syntax.delimited import DelimitedText, as_path_text
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Text
from landmark_studio.labels.scheme import old_indices
from landmark_studio.media.search import clean_name


@dataclass(frozen=True)
class RowLayout:
    """How a table's rows are laid out now. `headings` is empty if it has no header."""

    delimited: DelimitedText
    headings: Sequence[str]
    image_column: int

    def context(self) -> dict[str, object]:
        """Return what an excerpt remembers of this layout."""
        return {"headings": list(self.headings), "delimiter": self.delimited.delimiter}

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        """Give an excerpt's rows the present columns, delimiter and name of the image."""
        if excerpt.context != self.context():
            rows = (self._convert_row(piece.text, excerpt) for piece in excerpt.pieces.values())
            excerpt = excerpt.with_texts(rows, context=self.context())
        if clean_name(self.cell(excerpt, self.image_column)) != image:
            return self.with_cell(excerpt, self.image_column, as_path_text(image))
        return excerpt

    def cell(self, excerpt: Excerpt, column: int) -> str:
        """Return the value that the excerpt's first row has in this column."""
        first_piece = next(iter(excerpt.pieces.values()))
        values = self._values(first_piece.text, self.delimited.delimiter)
        return values[column] if column < len(values) else ""

    def with_cell(self, excerpt: Excerpt, column: int, value: str) -> Excerpt:
        """Set this column in each of the excerpt's rows."""
        rows = []
        for piece in excerpt.pieces.values():
            table = self._table_of(piece.text, self.delimited.delimiter)
            patch = Patch(table.text)
            table.write(patch, (0, len(piece.text)), {column: value})
            rows.append(patch.result.string)
        return excerpt.with_texts(rows)

    def _convert_row(self, row: str, excerpt: Excerpt) -> str:
        values = self._values(row, excerpt.context["delimiter"])
        old_headings = excerpt.context["headings"]
        if old_headings and self.headings:
            old_columns = old_indices(old_headings, self.headings)
            values = [values[old] if 0 <= old < len(values) else "" for old in old_columns]
        return self.delimited.line(values)

    def _values(self, row: str, delimiter: str) -> list[str]:
        return self._table_of(row, delimiter).values((0, len(row)))

    def _table_of(self, row: str, delimiter: str) -> DelimitedText:
        return DelimitedText(Text(self.delimited.text.path, row), delimiter)
