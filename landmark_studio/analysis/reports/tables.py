"""A table as plain data, and as text or CSV."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from landmark_studio.formats.syntax.delimited import as_text

type Cell = str | int | float | None


class Precise(float):
    """A cell that keeps its significant digits, such as a mean square of a few millionths."""

    def text(self) -> str:
        return f"{self:.4g}"


@dataclass(frozen=True)
class Table:
    """A table whose first column names the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""  # what the figures mean, where the header cannot say it

    def lines(self) -> list[str]:
        """Return the table as lines of aligned text, however wide they get."""
        texts = [self.header]
        for row in self.rows:
            texts.append([cell_text(cell) for cell in row])
        name_width, *widths = (max(map(len, column)) for column in zip(*texts, strict=True))
        lines = []
        for name, *cells in texts:
            figures = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
            lines.append("  ".join([name.ljust(name_width), *figures]))
        return lines


def cell_text(cell: Cell) -> str:
    """Return a table's cell as it is shown."""
    if cell is None:
        return "–"
    if isinstance(cell, Precise):
        return cell.text()
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return str(cell)


_DECIMALS = 6


def as_csv(table: Table) -> bytes:
    """Return the contents of a CSV file. What could not be measured is an empty cell."""
    stream = io.StringIO(newline="")
    writer = csv.writer(stream, lineterminator="\n")
    for row in (table.header, *table.rows):
        writer.writerow(map(_csv_cell, row))
    return stream.getvalue().encode(errors="surrogateescape")


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, float) and not isinstance(cell, Precise):
        return round(cell, _DECIMALS)
    return as_text(cell) if isinstance(cell, str) else cell
