"""Delimited text as spreadsheets and scripts write it, with the position of every cell."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.syntax.text import Patch, Span, Text
from landmark_studio.media.listing import IMAGE_SUFFIXES
from landmark_studio.support.limits import MAX_COLUMNS
from landmark_studio.support.wording import readable

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_IMAGES = tuple(IMAGE_SUFFIXES | {suffix.upper() for suffix in IMAGE_SUFFIXES})
_TOTALS = frozenset({"total", "totals", "sum", "mean", "average"})
_THOUSANDS = re.compile(r"-?[1-9]\d?,\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    span: Span
    values: list[str]


class Sheet:
    def __init__(self, text: Text, delimiter: str | None = None) -> None:
        self.text = text
        self.delimiter = delimiter or _delimiter_of(text)
        mark = re.escape(self.delimiter)
        if self.delimiter == " ":
            self._cell = re.compile(rf"[ \t]*({_QUOTED}|[^ \t]+)")
            self._row = re.compile(r"[^\r\n]+")
        else:
            self._cell = re.compile(rf" *({_QUOTED}|(?:[^{mark}]*[^{mark} ])?) *(?:{mark}|$)")
            cell = rf"(?: *{_QUOTED})?+[^{mark}\r\n]*+"
            quoting = rf"(?=[^\r\n]){cell}(?:{mark}{cell})*+"
            self._row = re.compile(rf'[^"\r\n]++(?!")|{quoting}')

    @classmethod
    def of_sample(cls, sample: str) -> Sheet:
        return cls(Text(Path(), sample))

    def rows(self, start: int = 0) -> Iterator[Row]:
        """The rows that are not blank. Values come without quotes and surrounding space."""
        start = start or int(self.text.string.startswith("\ufeff"))
        for match in self._row.finditer(self.text.string, start):
            values = self.values(match.span())
            if any(values):
                yield Row(match.span(), values)

    def data_rows(self, start: int, header: Row | None, name: int) -> Iterator[Row]:
        """Without comments, repeats of the header and totals. `name` is the images' column."""
        for row in self.rows(start):
            is_comment = row.values[0].startswith("#") and not row.values[0].endswith(_IMAGES)
            is_total = name < len(row.values) and row.values[name].lower() in _TOTALS
            if not (is_comment or is_total or (header and row.values == header.values)):
                yield row

    def values(self, row: Span) -> list[str]:
        line = self.text[row]
        if len(line) > MAX_COLUMNS and (
            line.count(self.delimiter) > MAX_COLUMNS or len(line) > 100 * MAX_COLUMNS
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
        """Where each value stands, within any quotes. A short row ends in empty spans."""
        string, cells, position = self.text.string, [], row[0]
        while position < row[1] and (match := self._cell.match(string, position, row[1])):
            start, end = match.span(1)
            is_quoted = end - start > 1 and string[start] == string[end - 1] == '"'
            cells.append((start + 1, end - 1) if is_quoted else (start, end))
            position = match.end()
        return cells + [(row[1], row[1])] * (width - len(cells))

    def write(self, patch: Patch, row: Span, values: dict[int, str]) -> None:
        """Set cells of a row by column, lengthening a row that stops short."""

        def collect() -> dict[int, str]:
            collected: dict[int, str] = {}
            patch.last_steps.append(lambda: self._write(patch, row, collected))
            return collected

        patch.shared(row, collect).update(values)

    def _write(self, patch: Patch, row: Span, values: dict[int, str]) -> None:
        cells, count = self.cells(row), len(self.values(row))
        cells += [(row[1], row[1])] * (count - len(cells))
        for column, value in values.items():
            if column < count:
                in_quotes = self.text.string[cells[column][1] : cells[column][1] + 1] == '"'
                patch.replace(cells[column], value if in_quotes else self.cell(value))
        beyond = [values.get(column, "") for column in range(count, max(values, default=0) + 1)]
        if any(beyond):
            patch.insert(row[1], self.delimiter + self.line(beyond))

    def cell(self, value: str) -> str:
        return cell_for(value, self.delimiter)

    def line(self, values: Iterable[str]) -> str:
        return self.delimiter.join(map(self.cell, values))

    def has_decimal_commas(self, words: Sequence[str]) -> bool:
        """Judged by some coordinates. Among whole numbers, 1,024 may mean two things."""
        commas = [word for word in words if re.fullmatch(r"-?\d+,\d+", word)]
        digits = max((len(word) for word in words if word.isdecimal()), default=0)
        if commas and digits == 3 and all(map(_THOUSANDS.fullmatch, commas)):
            cause = f"{commas[0]} may have a decimal or a thousands comma; write it without"
            raise self.text.error(self.text.string.find(commas[0]), cause)
        return bool(commas)


def other_columns(headings: Sequence[str], used: Collection[int]) -> str:
    """For `Source.extras`."""
    others = [heading for column, heading in enumerate(headings) if heading and column not in used]
    return f"further columns ({readable(', '.join(others))})" if others else ""


def cell_for(value: str, delimiter: str = ",") -> str:
    if delimiter in value or '"' in value or "\n" in value or "\r" in value:
        return '"' + value.replace('"', '""') + '"'
    return value or ("NA" if delimiter == " " else "")


def is_formula(value: str) -> bool:
    """Whether a spreadsheet would run a cell that holds this."""
    return value.startswith(_FORMULA_STARTS)


def as_text(value: str) -> str:
    """Guard a name that a spreadsheet would run as a formula."""
    return "'" + value if value.lstrip("'").startswith(_FORMULA_STARTS) else value


def from_text(value: str) -> str:
    """The inverse of `as_text`."""
    return value[1:] if value[:1] == "'" and as_text(value) != value else value


def as_path_text(name: str) -> str:
    """Guard an image's name likewise, in a way that leaves it a valid path."""
    return "./" + name if name.startswith((*_FORMULA_STARTS, "#", " ")) else name


def _delimiter_of(text: Text) -> str:
    """Commas come last, as they may be decimal commas; space is for files that have no other."""
    head = Text(text.path, text.string[: 2**18])
    lines = [re.sub(_QUOTED, "", head[line]) for line in islice(head.lines("#"), 30)]
    counts = {mark: sum(line.count(mark) > 1 for line in lines) for mark in "\t;|,"}
    most = max(counts.values())
    if 3 * most < sum(len(line.split()) > 4 for line in lines) or not most:
        return " "
    return next(mark for mark, count in counts.items() if 2 * count >= most)
