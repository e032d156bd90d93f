"""Reading and editing CSV and similar tables while keeping the position of every cell."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import BYTE_ORDER_MARK, Span, Text
from landmark_studio.media.listing import has_image_suffix
from landmark_studio.support.limits import MAX_COLUMNS
from landmark_studio.support.wording import printable

HEADER_ROWS_SEARCHED = 20  # title rows may come before the header

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_QUOTED_NUMBER = re.compile(r', *"[-.\d]*" *(?:[,\r\n]|$)')
_TOTALS = frozenset({"total", "totals", "sum", "mean", "average"})
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d?,\d{3}")
_FAILED_FORMULA = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LONGEST_ROW = 100 * MAX_COLUMNS  # characters

# The delimiter is guessed from this much of a file.
_SAMPLE_CHARACTERS = 2**18
_SAMPLE_LINES = 30
_DELIMITERS = "\t;|,"  # commas come last, because they may be decimal commas


class Row(NamedTuple):
    """A row of a table: where it stands, and its values without quotes and surrounding space."""

    span: Span
    values: list[str]


class DelimitedText:
    """The text of a table, as spreadsheets and scripts write it.

    If no delimiter is given, it is guessed. The delimiter " " means any run of spaces and tabs.
    """

    def __init__(self, text: Text, delimiter: str | None = None) -> None:
        self.text = text
        self.delimiter = delimiter or _guess_delimiter(text)
        if self.delimiter == " ":
            self._cell = re.compile(rf"[ \t]*({_QUOTED}|[^ \t]+)")
            self._row = re.compile(r"[^\r\n]+")
        else:
            escaped = re.escape(self.delimiter)
            unquoted = rf"(?:[^{escaped}]*[^{escaped} ])?"
            self._cell = re.compile(rf" *({_QUOTED}|{unquoted}) *(?:{escaped}|$)")
            # A row without quotes is one line. A quoted cell may hold line ends.
            any_cell = rf"(?: *{_QUOTED})?+[^{escaped}\r\n]*+"
            row_with_quotes = rf"(?=[^\r\n]){any_cell}(?:{escaped}{any_cell})*+"
            self._row = re.compile(rf'[^"\r\n]++(?!")|{row_with_quotes}')

    @classmethod
    def of_sample(cls, sample: str) -> DelimitedText:
        """Make a table of a piece of a file, in order to recognise its format."""
        return cls(Text(Path(), sample))

    def rows(self, start: int = 0) -> Iterator[Row]:
        """Yield the rows that are not blank, from the position `start` on."""
        if start == 0 and self.text.string.startswith(BYTE_ORDER_MARK):
            start = len(BYTE_ORDER_MARK)
        for match in self._row.finditer(self.text.string, start):
            values = self.values(match.span())
            if any(values):
                yield Row(match.span(), values)

    def data_rows(self, start: int, header: Row | None, image_column: int) -> Iterator[Row]:
        """Yield those of the `rows` that pass `holds_data`."""
        return (row for row in self.rows(start) if holds_data(row, header, image_column))

    def values(self, row: Span) -> list[str]:
        """Return the values of a row, without quotes and surrounding space."""
        line = self.text[row]
        if len(line) > MAX_COLUMNS and (
            line.count(self.delimiter) > MAX_COLUMNS or len(line) > _LONGEST_ROW
        ):
            raise self.text.error(row[0], f"the row is beyond the limit of {MAX_COLUMNS} columns")
        if self.delimiter == " ":
            return [self.text[cell].replace('""', '"') for cell in self.cells(row)]
        if '"' in line:
            try:
                values = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise self.text.error(row[0], f"the quotes do not match: {error}") from None
        else:
            values = line.split(self.delimiter)
        return list(map(str.strip, values))

    def cells(self, row: Span, width: int = 0) -> list[Span]:
        """Return where each value of a row stands, within any quotes.

        A row with fewer than `width` cells is filled up with empty spans at its end.
        """
        string = self.text.string
        position, row_end = row
        cells = []
        while position < row_end:
            match = self._cell.match(string, position, row_end)
            if match is None:
                break
            start, end = match.span(1)
            is_quoted = end - start > 1 and string[start] == string[end - 1] == '"'
            cells.append((start + 1, end - 1) if is_quoted else (start, end))
            position = match.end()
        return cells + [(row_end, row_end)] * (width - len(cells))

    def write(self, patch: Patch, row: Span, values: dict[int, str]) -> None:
        """Set cells of a row, by column. A row that stops short is lengthened."""

        # Several calls may lengthen one row, so its cells are written together at the end.
        def start_collecting() -> dict[int, str]:
            collected: dict[int, str] = {}
            patch.last_steps.append(lambda: self._write_row(patch, row, collected))
            return collected

        patch.shared(row, start_collecting).update(values)

    def _write_row(self, patch: Patch, row: Span, values: dict[int, str]) -> None:
        width = len(self.values(row))
        cells = self.cells(row, width)
        for column, value in values.items():
            if column >= width:
                continue
            cell = cells[column]
            if self._has_quotes_for_its_comma(cell):  # they go with it, so that undo leaves none
                patch.replace(self.with_quotes(cell), cell_for(value, self.delimiter))
            else:
                patch.replace(cell, self.spelled_for(cell, value))
        last_column = max(values, default=0)
        further = [values.get(column, "") for column in range(width, last_column + 1)]
        if any(further):
            patch.insert(row[1], self.delimiter + self.line(further))

    def _has_quotes_for_its_comma(self, cell: Span) -> bool:
        return self.delimiter == "," and "," in self.text[cell] and not self._quotes_any_number

    @cached_property
    def _quotes_any_number(self) -> bool:
        """Whether the table has quotes round numbers or empty cells, which need none."""
        return bool(_QUOTED_NUMBER.search(self.text.string))

    def is_in_quotes(self, cell: Span) -> bool:
        return self.text.string.startswith('"', cell[1])

    def with_quotes(self, cell: Span) -> Span:
        start, end = cell
        return (start - 1, end + 1) if self.is_in_quotes(cell) else cell

    def spelled_for(self, cell: Span, value: str) -> str:
        """Spell a value to stand in place of this cell, which may have quotes around it."""
        if self.is_in_quotes(cell):
            return value.replace('"', '""')
        return cell_for(value, self.delimiter)

    def line(self, values: Iterable[str]) -> str:
        """Spell a new row, without its line end."""
        return self.delimiter.join(cell_for(value, self.delimiter) for value in values)

    def has_decimal_commas(self, words: Sequence[str]) -> bool:
        """Whether these coordinates are written with decimal commas.

        Raises if they mix the likes of 1,024 and 512, where the comma may also part thousands.
        """
        with_comma = [word for word in words if re.fullmatch(r"-?\d+,\d+", word)]
        most_digits = max((len(word) for word in words if word.isdecimal()), default=0)
        if with_comma and most_digits == 3 and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)):
            cause = f"{with_comma[0]} may have a decimal or a thousands comma; write it without"
            raise self.text.error(self.text.string.find(with_comma[0]), cause)
        return bool(with_comma)


def cell_at(values: list[str], column: int) -> str:
    """Return a row's value in a column, which is empty if the row stops short of it."""
    return values[column] if column < len(values) else ""


def holds_data(row: Row, header: Row | None, image_column: int) -> bool:
    """Whether a row is neither a comment, nor a total, nor a repeat of the header."""
    values = row.values
    is_comment = starts_comment(values[0]) and not has_image_suffix(values[0])
    is_total = image_column < len(values) and values[image_column].lower() in _TOTALS
    is_header = header is not None and values == header.values
    return not (is_comment or is_total or is_header)


def starts_comment(text: str) -> bool:
    """Whether a line that begins like this is a comment. A spreadsheet's #DIV/0! is a value."""
    return text.startswith("#") and not _FAILED_FORMULA.match(text)


def has_digits(row: Row) -> bool:
    """Whether a row can hold numbers, unlike one that gives the units below a header."""
    return any(character.isdigit() for value in row.values for character in value)


def describe_other_columns(headings: Sequence[str], used: Collection[int]) -> str:
    """Name the columns that are not `used`, as a phrase for a format's `extras`."""
    others = [heading for column, heading in enumerate(headings) if heading and column not in used]
    return f"further columns ({printable(', '.join(others))})" if others else ""


def plain_heading(heading: str) -> str:
    """Keep only a heading's letters and digits, in lower case: "File Name" becomes "filename"."""
    return re.sub(r"[\W_]", "", heading.lower())


def cell_for(value: str, delimiter: str = ",") -> str:
    """Spell a value as a cell, with quotes if it needs them."""
    if delimiter in value or '"' in value or "\n" in value or "\r" in value:
        return '"' + value.replace('"', '""') + '"'
    if not value and delimiter == " ":  # an empty cell between spaces would vanish
        return "NA"
    return value


def is_formula(value: str) -> bool:
    """Whether a spreadsheet would run a cell that holds this."""
    return value.startswith(_FORMULA_STARTS)


def as_text(value: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    return "'" + value if is_formula(value.lstrip("'")) else value


def from_text(value: str) -> str:
    """Remove the apostrophe that `as_text` added."""
    if value.startswith("'") and is_formula(value.lstrip("'")):
        return value[1:]
    return value


def as_path_text(name: str) -> str:
    """Put ./ before an image's name that would be taken for a formula or a comment, or trimmed."""
    return "./" + name if name.startswith((*_FORMULA_STARTS, "#", " ")) else name


def _guess_delimiter(text: Text) -> str:
    """Return the first delimiter that is common in the first lines, or " " if none is."""
    head = Text(text.path, text.string[:_SAMPLE_CHARACTERS])
    lines = [re.sub(_QUOTED, "", head[line]) for line in islice(head.lines("#"), _SAMPLE_LINES)]
    lines_with = {
        delimiter: sum(line.count(delimiter) > 1 for line in lines) for delimiter in _DELIMITERS
    }
    most = max(lines_with.values())
    lines_with_spaces = sum(len(line.split()) > 4 for line in lines)
    if not most or lines_with_spaces > 3 * most:
        return " "
    return next(delimiter for delimiter, count in lines_with.items() if 2 * count >= most)
