"""The text of a label file, addressed by position, and patches to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from math import nan
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import PIECE, encoding_of, read_file
from landmark_studio.support.limits import MAX_COLUMNS, MAX_COORDINATE, MAX_POINTS

Span = tuple[int, int]
T = TypeVar("T")

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})

_LINE = re.compile(r"[^\s\ufeff\x1a](?:[^\r\n]*[^\s\x1a])?")
_LINE_END = re.compile(r"\r\n|\n|\r")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n|\n|\r|\Z)")
_TRAILING_SPACE = re.compile(r"[ \t]+(?=[\r\n]|\Z)")
_WORD = re.compile(r"[^\s;,]+(?:,[^\s;,]+)*")  # commas within are decimal commas
_BETWEEN_COMMAS = re.compile(r"[^\s;,]+")


@dataclass(frozen=True, eq=False)
class Text:
    """Bytes that are not UTF-8 pass through unchanged, and so does a byte order mark."""

    path: Path
    string: str
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path, limit: int) -> Text:
        data = read_file(path, limit)
        encoding = encoding_of(data)
        with suppress(UnicodeError):
            if "\0" not in (string := data.decode(encoding, _errors(encoding)))[:256]:
                return cls(path, string, encoding)
        raise StudioError(f"{path}: is binary, or UTF-16 that is unmarked or cut; save it as UTF-8")

    def __getitem__(self, span: Span) -> str:
        return self.string[span[0] : span[1]]

    @cached_property
    def newline(self) -> str:
        found = _LINE_END.search(self.string, 0, 2**20)
        return found[0] if found else "\n"

    def error(self, position: int, cause: str) -> StudioError:
        line = self.string.count(self.newline[-1], 0, position) + 1
        return StudioError(f"{self.path}, line {line}: {cause}")

    def lines(
        self, comment: str | tuple[str, ...] = (), within: Span | None = None
    ) -> Iterator[Span]:
        """The lines that are neither blank nor comments, without the space around them."""
        for line in _LINE.finditer(self.string, *(within or ())):
            if not self.string.startswith(comment, line.start()):
                yield line.span()

    def words(self, line: Span) -> list[Span]:
        """The fields of a line, parted by space or semicolons, or failing those by commas."""
        if line[1] - line[0] > 40 * MAX_COLUMNS:
            raise self.error(line[0], f"the line is too long for the limit of {MAX_POINTS} points")
        words = [word.span() for word in _WORD.finditer(self.string, *line)]
        if len(words) > 1:
            return words
        return [word.span() for word in _BETWEEN_COMMAS.finditer(self.string, *line)]

    def pair(self, line: Span) -> list[Span]:
        words = self.words(line)
        if len(words) != 2:
            raise self.error(line[0], f"expected x and y, found {quoted(self[line])}")
        return words

    def number(self, span: Span) -> float:
        return self.value_of(self.string[span[0] : span[1]], span[0])

    def value_of(self, word: str, position: int) -> float:
        """The number that `word` spells, or NaN if it says that there is none."""
        try:
            value = float(word.replace(",", ".").replace("_", "?").replace("−", "-"))
        except ValueError:
            if word.strip().lower() in NO_VALUE:
                return nan
            raise self.error(position, f"{quoted(word)} is not a number") from None
        if abs(value) > MAX_COORDINATE:
            raise self.error(position, f"{quoted(word)} is beyond the limit of {MAX_COORDINATE:g}")
        return value

    def count(self, span: Span) -> int:
        """A stated number of points."""
        value = self.number(span)
        if not value.is_integer() or value < 0:
            raise self.error(span[0], f"expected the number of points, found {quoted(self[span])}")
        return self.within_limit(int(value), span[0])

    def within_limit(self, points: int, position: int) -> int:
        if points > MAX_POINTS:
            raise self.error(position, f"more than the limit of {MAX_POINTS} points")
        return points

    def line_indent(self, position: int) -> str:
        """The space at the start of the line that `position` is on."""
        line = _LINE_END.split(self.string[max(0, position - 200) : position])[-1]
        return line[: len(line) - len(line.lstrip(" \t"))] if len(line) < 200 else ""

    def with_trailing_space(self, span: Span) -> Span:
        rest = _TRAILING_SPACE.match(self.string, span[1])
        return span[0], rest.end() if rest else span[1]

    def indent(self, position: int) -> str | None:
        """The space before `position` on its line, or None if anything else precedes it."""
        before = self.string[max(0, position - 200) : position]
        stripped = before.rstrip(" \t")
        at_start = not stripped.strip("\ufeff") or stripped[-1] in "\r\n"
        return before[len(stripped) :] if at_start else None


class Patch:
    """Replacements in one text. Positions always refer to the original."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.removes_file = self.moves_lines = False
        self.last_steps: list[Callable[[], None]] = []  # edits that depend on all the others
        self.splices: list[tuple[int, int, str]] = []  # in order, once the result is known
        self._replaced: dict[Span, str] = {}
        self._shared: dict[Any, Any] = {}
        self._appended: list[str] = []

    def replace(self, span: Span, new: str) -> None:
        """Overrides an earlier replacement of the same span.

        A line feed in `new` becomes the file's own line end.
        """
        self._replaced[span] = _LINE_END.sub(self.text.newline, new)

    def insert(self, position: int, new: str) -> None:
        self.replace((position, position), self._replaced.get((position, position), "") + new)

    def shared(self, key: Any, make: Callable[[], T]) -> T:
        """Something that all the edits of this patch share, such as the next free id."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def delete(self, span: Span) -> None:
        """Remove the span, with its lines if it has them to itself."""
        self.moves_lines = True
        indent, rest = self.text.indent(span[0]), _REST_OF_LINE.match(self.text.string, span[1])
        alone = indent is not None and rest
        self.replace((span[0] - len(indent or ""), rest.end()) if alone and rest else span, "")

    def append_lines(self, lines: Iterable[str]) -> None:
        self._appended += lines

    @cached_property
    def result(self) -> Text:
        encoding = self.text.encoding
        return replace(self.text, string=self._encoded.decode(encoding, _errors(encoding)))

    @cached_property
    def _encoded(self) -> bytes:
        """Built from small pieces, since each whole copy of a large file takes long to allocate."""
        data, last = BytesIO(), ""
        for piece in filter(None, self._pieces()):
            data.write(encoded(piece, self.text.encoding))
            last = piece[-1]
        if self._appended:
            newline = self.text.newline
            lines = newline.join(self._appended)
            ends_line = last in ("", "\ufeff", "\n", "\r")
            data.write(
                encoded(lines + newline if ends_line else newline + lines, self.text.encoding)
            )
        return data.getvalue()

    def _pieces(self) -> Iterator[str]:
        for step in self.last_steps:
            step()
        self.splices = sorted((*span, new) for span, new in self._replaced.items())
        string, done = self.text.string, 0
        for start, end, new in [*self.splices, (len(string), 0, "")]:
            if start < done:
                raise self.text.error(start, "two edits overlap")
            yield from (string[at : min(at + PIECE, start)] for at in range(done, start, PIECE))
            yield new
            done = end

    def moved(self, positions: ArrayLike, side: Literal["left", "right"]) -> NDArray[np.int64]:
        """Where positions outside the splices lie in `result`, on this side of an insertion."""
        starts = [start for start, _, _ in self.splices]
        shifts = np.cumsum([0, *(len(new) - (end - start) for start, end, new in self.splices)])
        return positions + shifts[np.searchsorted(starts, positions, side)]

    def data(self) -> bytes | None:
        return None if self.removes_file else self._encoded


class Patches(dict[Path, Patch]):
    """The patches of one save, one for each file."""

    def __init__(self) -> None:
        super().__init__()
        self.insertions: dict[tuple[Text, str], list[Any]] = {}  # by list; see `rewriting`

    def of(self, text: Text) -> Patch:
        if text.path not in self:
            self[text.path] = Patch(text)
        return self[text.path]


def spliced(string: str, replacements: Iterable[tuple[Span, str]]) -> str:
    for (start, end), new in sorted(replacements, reverse=True):
        string = string[:start] + new + string[end:]
    return string


def encoded(string: str, encoding: str = "utf-8") -> bytes:
    return string.encode(encoding, _errors(encoding))


def _errors(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"


def as_in_file(name: str) -> str:
    """The inverse of `readable`."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda match: chr(int(match[1], 16)), name)


def quoted(found: str) -> str:
    return repr(found if len(found) <= 40 else found[:40] + "…")
