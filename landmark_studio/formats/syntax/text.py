"""The text of a label file, in which everything is addressed by its position.

Formats keep the position of each number that they read, so that a save can replace just those
characters. `patch.py` does the replacing.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import nan
from pathlib import Path

from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import encoding_of, read_file
from landmark_studio.support.limits import MAX_COLUMNS, MAX_COORDINATE, MAX_POINTS

Span = tuple[int, int]
"""The start and end of a stretch of text, in characters, as in a slice."""

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
"""The words, in lower case, that stand for a missing number."""

BYTE_ORDER_MARK = "\ufeff"
LINE_END = re.compile(r"\r\n|\n|\r")

# Tables for `str.translate`, between the bytes that `decoded` lets pass and their letters.
_HIGH_BYTES = bytes(range(128, 256))
_PASSED_BYTES = _HIGH_BYTES.decode("ascii", "surrogateescape")
_WINDOWS_LETTERS = _HIGH_BYTES.decode("cp1252", "surrogateescape")
FROM_WINDOWS_1252 = str.maketrans(_PASSED_BYTES, _WINDOWS_LETTERS)
TO_WINDOWS_1252 = str.maketrans(_WINDOWS_LETTERS, _PASSED_BYTES)

_LINE = re.compile(r"[^\s\ufeff\x1a](?:[^\r\n]*[^\s\x1a])?")  # DOS ends a file with \x1a
_TRAILING_SPACE = re.compile(r"[ \t]+(?=[\r\n]|\Z)")
_WORD = re.compile(r"[^\s;,]+(?:,[^\s;,]+)*")  # commas within are decimal commas
_BETWEEN_COMMAS = re.compile(r"[^\s;,]+")
_HALF_CHARACTER = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")  # surrogates, but for passed bytes

# Lengths in characters.
_CHECKED_FOR_BINARY = 256
_SEARCHED_FOR_LINE_END = 2**20
_SEARCHED_FOR_INDENT = 200
_LONGEST_LINE = 40 * MAX_COLUMNS
_LONGEST_QUOTE = 40


@dataclass(frozen=True, eq=False)
class Text:
    """The content of one label file, with the means to read lines and numbers from it.

    Bytes that are not UTF-8 pass through unchanged, and so does a byte order mark.
    """

    path: Path
    string: str
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path, limit: int) -> Text:
        """Read a file of at most `limit` bytes. Raises `StudioError` if it is not text."""
        data = read_file(path, limit)
        encoding = encoding_of(data)
        with suppress(UnicodeError):
            string = decoded(data, encoding)
            if "\0" not in string[:_CHECKED_FOR_BINARY]:
                return cls(path, string, encoding)
        raise StudioError(f"{path}: is binary, or UTF-16 that is unmarked or cut; save it as UTF-8")

    def __getitem__(self, span: Span) -> str:
        return self.string[span[0] : span[1]]

    @cached_property
    def newline(self) -> str:
        """The line end that the file uses."""
        found = LINE_END.search(self.string, 0, _SEARCHED_FOR_LINE_END)
        return found[0] if found else "\n"

    @cached_property
    def has_other_bytes(self) -> bool:
        """Whether some bytes are not UTF-8, and have been let pass."""
        return bool(re.search(f"[{_PASSED_BYTES}]", self.string))

    def error(self, position: int, cause: str) -> StudioError:
        """Return an error to raise, which names the file and the line of `position`."""
        line = self.string.count(self.newline[-1], 0, position) + 1
        return StudioError(f"{self.path}, line {line}: {cause}")

    def lines(
        self, comment: str | tuple[str, ...] = (), within: Span | None = None
    ) -> Iterator[Span]:
        """Yield the lines that are not blank and do not start with `comment`, without space."""
        start, end = within or (0, len(self.string))
        for line in _LINE.finditer(self.string, start, end):
            if not self.string.startswith(comment, line.start()):
                yield line.span()

    def words(self, line: Span) -> list[Span]:
        """Split a line at space and semicolons, or failing those at commas."""
        if line[1] - line[0] > _LONGEST_LINE:
            raise self.error(line[0], f"the line is too long for the limit of {MAX_POINTS} points")
        words = [word.span() for word in _WORD.finditer(self.string, *line)]
        if len(words) > 1:
            return words
        return [word.span() for word in _BETWEEN_COMMAS.finditer(self.string, *line)]

    def pair(self, line: Span) -> list[Span]:
        """Split a line that must hold an x and a y."""
        words = self.words(line)
        if len(words) != 2:
            raise self.error(line[0], f"expected x and y, found {quoted(self[line])}")
        return words

    def number(self, span: Span) -> float:
        """Read the number at `span`, or NaN if the text there says that there is none."""
        return self.value_of(self.string[span[0] : span[1]], span[0])

    def value_of(self, word: str, position: int) -> float:
        """Read `word` as `number` does. An error names the line of `position`."""
        try:
            # Python would take 1_000 for a number, so the underscore is spoiled.
            value = float(word.replace(",", ".").replace("_", "?").replace("−", "-"))
        except ValueError:
            if word.strip().lower() in NO_VALUE:
                return nan
            raise self.error(position, f"{quoted(word)} is not a number") from None
        if abs(value) > MAX_COORDINATE:
            raise self.error(position, f"{quoted(word)} is beyond the limit of {MAX_COORDINATE:g}")
        return value

    def count(self, span: Span) -> int:
        """Read a number that says how many points follow."""
        value = self.number(span)
        if not value.is_integer() or value < 0:
            raise self.error(span[0], f"expected the number of points, found {quoted(self[span])}")
        return self.within_limit(int(value), span[0])

    def within_limit(self, points: int, position: int) -> int:
        """Return this number of points, or raise if one instance may not have so many."""
        if points > MAX_POINTS:
            raise self.error(position, f"more than the limit of {MAX_POINTS} points")
        return points

    def with_trailing_space(self, span: Span) -> Span:
        """Extend a span to the end of its line, if only space follows it."""
        space = _TRAILING_SPACE.match(self.string, span[1])
        return (span[0], space.end()) if space else span

    def line_indent(self, position: int) -> str:
        """Return the space at the start of the line that `position` is on."""
        line = LINE_END.split(self._just_before(position))[-1]
        if len(line) >= _SEARCHED_FOR_INDENT:
            return ""
        return line.removesuffix(line.lstrip(" \t"))

    def indent(self, position: int) -> str | None:
        """Return the space before `position` on its line, or None if anything else precedes it."""
        before = self._just_before(position)
        stripped = before.rstrip(" \t")
        starts_line = not stripped.strip(BYTE_ORDER_MARK) or stripped[-1] in "\r\n"
        return before[len(stripped) :] if starts_line else None

    def _just_before(self, position: int) -> str:
        return self.string[max(0, position - _SEARCHED_FOR_INDENT) : position]


def spliced(string: str, replacements: Iterable[tuple[Span, str]]) -> str:
    """Replace these spans of a short string, each with its new text."""
    for (start, end), new in sorted(replacements, reverse=True):
        string = string[:start] + new + string[end:]
    return string


def decoded(data: bytes, encoding: str) -> str:
    """Decode a file so that `encoded` gives back the same bytes, even invalid ones."""
    return data.decode(encoding, _error_handler(encoding))


def encoded(string: str, encoding: str = "utf-8") -> bytes:
    """Encode the text of a file, with any invalid bytes as they were read."""
    try:
        return string.encode(encoding, _error_handler(encoding))
    except UnicodeEncodeError:
        # A JSON escape can name half of a character, which only an escape can write back.
        escaped = _HALF_CHARACTER.sub(lambda half: f"\\u{ord(half[0]):x}", string)
        return escaped.encode(encoding, _error_handler(encoding))


def _error_handler(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"


def as_in_file(name: str) -> str:
    """Turn the codes that `wording.printable` shows for invalid bytes back into those bytes."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda match: chr(int(match[1], 16)), name)


def quoted(found: str) -> str:
    """Quote some of a file's text for a message, cut short if it is long."""
    if len(found) > _LONGEST_QUOTE:
        found = found[:_LONGEST_QUOTE] + "…"
    return repr(found)


def is_small_number(word: str, most_digits: int = 8) -> bool:
    """Whether a word is a whole number that is short enough to be a count, an index or an id."""
    return word.isdecimal() and len(word) <= most_digits
