"""The values that a format and the shared code pass to each other.

A format reads a `Record`, and is given a `Point` or a `Shape` to write. Its `Frame` says how the
file's numbers relate to image coordinates, and its `Style` how they are spelled.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.formats.boxes import box_around
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.labels import Instance, Points, State
from landmark_studio.support.limits import MAX_POINTS

NO_EXTRA: Any = None
"""The default for a field `extra`, whatever type a format gives that field."""

_PLAIN_NUMBER = r"-?[0-9]{1,8}+(?:\.[0-9]*+)?+"
_PLAIN_LINES = re.compile(
    rf"\s*+(?:{_PLAIN_NUMBER}[ \t]++{_PLAIN_NUMBER} *+[\r\n]\s*+){{,{MAX_POINTS}}}+"
)

# Bounds on the decimals that an edited number copies from its neighbours.
_FEWEST_PADDED_DECIMALS = 2
_MOST_PADDED_DECIMALS = 10
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class LazyCells:
    """Stands in for `Record.cells`, and finds a point's cells only when that point is edited."""

    size: int
    find: Callable[[int], Sequence[Span]]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Sequence[Span]:
        return self.find(index)


@dataclass
class Record[Extra]:
    """One instance in a label file: its values, and where in the text they stand."""

    text: Text
    span: Span  # of the whole record
    cells: Sequence[Sequence[Span]] | LazyCells  # for each point, where x, y and any flag stand
    values: Instance  # in the file's own coordinate frame
    extra: Extra = NO_EXTRA  # whatever else the format needs in order to edit it

    @classmethod
    def of(
        cls,
        text: Text,
        span: Span,
        cells: Sequence[Sequence[Span]],
        states: ArrayLike = State.VISIBLE,
        extra: Any = None,
    ) -> Record:
        """Read a record from its cells. A point without cells, or without numbers, is missing."""
        text.within_limit(len(cells), span[0])
        nowhere = np.nan, np.nan
        points = [
            (text.number(cell[0]), text.number(cell[1])) if cell else nowhere for cell in cells
        ]
        return cls(text, span, cells, Instance.of(points, states, key=0), extra)

    @classmethod
    def of_lines(cls, text: Text, span: Span) -> Record:
        """Read a record from lines that each hold an x and a y."""

        @cache
        def find_cells() -> list[list[Span]]:
            lines = islice(text.lines("#", span), MAX_POINTS + 1)
            return [text.pair(line) for line in lines]

        if not _PLAIN_LINES.fullmatch(text.string, *span):
            return cls.of(text, span, find_cells())
        # Plain numbers are read four times as fast without their positions.
        values = Instance.of(list(map(float, text[span].split())), key=0)
        return cls(text, span, LazyCells(len(values), lambda index: find_cells()[index]), values)

    def with_states(self, states: ArrayLike) -> Record[Extra]:
        return replace(self, values=Instance.of(self.values.points, states, key=0))

    def write_flag(self, patch: Patch, index: int, flag: int) -> None:
        """Set a point's visibility flag, and keep its spelling, such as 2 or 2.000000."""
        span = self.cells[index][2]
        with_zeros = re.fullmatch(r"\d([.,]0*)", self.text[span])
        decimals = with_zeros[1] if with_zeros else ""
        patch.replace(span, f"{int(flag)}{decimals}")

    def words(self) -> list[str]:
        """Return the x and y of each point that is present, as the file spells them."""
        present = np.flatnonzero(self.values.present).tolist()
        return [self.text[span] for index in present for span in self.cells[index][:2]]


def flag_states(flags: ArrayLike, holds_occluded: bool) -> NDArray[np.int64]:
    """Convert visibility flags as COCO and YOLO have them: 0 is missing and 1 is occluded.

    Any other positive number, such as 2 or a model's confidence, is visible. So is 1, in a file
    that cannot say occluded.
    """
    flags = np.asarray(flags)
    if_present = np.where((flags == 1) & holds_occluded, State.OCCLUDED, State.VISIBLE)
    return np.where(flags > 0, if_present, State.MISSING)


def flag_for(state: State, holds_occluded: bool) -> int:
    """Return a state's visibility flag. A file that cannot say occluded has just 0 and 1."""
    if holds_occluded:
        return state.value
    return 0 if state is State.MISSING else 1


class Point(NamedTuple):
    """A point to write, with x and y spelled as strings in the file's coordinate frame.

    In an edit, a coordinate that has not moved is None and keeps its bytes. A point that is new
    to the file has both. A missing point has the format's `blank` for both.
    """

    x: Any
    y: Any
    state: State

    def cells_in(self, columns: Sequence[int]) -> dict[int, str]:
        """Return the coordinates to write into a table, given the columns of x and y."""
        pairs = zip(columns, (self.x, self.y), strict=False)
        return {column: word for column, word in pairs if word is not None}


@dataclass(frozen=True)
class Shape:
    """A new instance to write."""

    points: list[Point]
    values: Instance  # the same points as numbers, in the file's own coordinate frame
    pixels: tuple[float, float] = (1.0, 1.0)  # in one unit of the file's x and y

    def bounds(self, margin: float = 0.0) -> tuple[float, float, float, float]:
        """Return the left, top, right and bottom of the points, in the file's units.

        `margin` widens each side by that share of the points' extent.
        """
        box = box_around(self.values.points * self.pixels, margin) / self.pixels
        left, top, right, bottom = box.ravel().tolist()
        return left, top, right, bottom


@dataclass(frozen=True)
class Frame:
    """A label file's coordinate frame: image coordinates are its values * `scale` + `offset`."""

    offset: tuple[float, float]
    scale: tuple[float, float] = (1.0, 1.0)

    @property
    def pixels(self) -> tuple[float, float]:
        """The number of pixels in one unit of the file's x and y."""
        return abs(self.scale[0]), abs(self.scale[1])

    def from_file(self, values: Points) -> Points:
        return values * self.scale + self.offset

    def to_file(self, points: Points) -> Points:
        return (points - self.offset) / self.scale

    def instance_of(self, record: Record, key: int = 0) -> Instance:
        """Return a record's instance in image coordinates."""
        values = record.values
        points = self.from_file(values.points)
        return Instance(points, values.states, values.authors, key, values.track, values.specimen)


@dataclass(frozen=True)
class Style:
    """How a file spells its coordinates."""

    decimals: int = 3
    padded: bool = False  # whether zeros fill up all the decimals
    whole: str = ""  # what follows a whole number: nothing, "." or ".0"
    comma: bool = False  # whether the decimal mark is a comma

    def like(self, words: Sequence[str]) -> Style:
        """Return the style of these numbers, but never so coarse as to lose sub-pixel precision."""
        if not words or not self.decimals:
            return self
        parts = [word.replace(",", ".").partition(".") for word in words]
        lengths = {len(decimals) for _, _, decimals in parts}
        longest = max(lengths)
        comma = self.comma or any("," in word for word in words)

        are_padded = len(lengths) == 1 and len(words) > 2  # one point could agree by chance
        if are_padded and self._fewest_decimals <= longest <= _MOST_PADDED_DECIMALS:
            return Style(longest, padded=True, comma=comma)

        whole = ""
        if all(dot for _, dot, _ in parts):
            whole = "." if 0 in lengths else ".0"
        decimals = max(self.decimals, min(longest, _MOST_DECIMALS))
        return Style(decimals, whole=whole, comma=comma)

    @property
    def most_rounding(self) -> float:
        """The most by which writing changes a number, in this style or any that is `like` it."""
        return 0.5 / 10 ** min(self.decimals, self._fewest_decimals)

    @property
    def _fewest_decimals(self) -> int:
        return max(_FEWEST_PADDED_DECIMALS, self.decimals - 1)

    def spell(self, value: float) -> str:
        word = f"{value:z.{self.decimals}f}"
        if self.decimals and not self.padded:
            word = word.rstrip("0")
            if word.endswith("."):
                word = word[:-1] + self.whole
        return word.replace(".", ",") if self.comma else word
