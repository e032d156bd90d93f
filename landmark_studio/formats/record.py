"""An instance as a file spells it, and how its numbers relate to the one frame."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.formats.boxes import box_around
from landmark_studio.formats.syntax.text import Patch, Span, Text
from landmark_studio.labels import Instance, Points, State
from landmark_studio.support.limits import MAX_POINTS

_PLAIN = r"-?[0-9]{1,8}+(?:\.[0-9]*+)?+"
_PLAIN_LINES = re.compile(rf"\s*+(?:{_PLAIN}[ \t]++{_PLAIN} *+[\r\n]\s*+){{,{MAX_POINTS}}}+")


@dataclass(frozen=True)
class LazyCells:
    """Cells that are looked for only when a point is edited."""

    size: int
    find: Callable[[int], Sequence[Span]]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Sequence[Span]:
        return self.find(index)


@dataclass
class Record:
    """One instance in a label file."""

    text: Text
    span: Span
    cells: Sequence[Sequence[Span]] | LazyCells  # where each point has x, y and any flags
    values: Instance  # in the file's own frame
    extra: Any = None  # whatever the format needs in order to edit it

    @classmethod
    def of(
        cls,
        text: Text,
        span: Span,
        cells: Sequence[Sequence[Span]],
        states: ArrayLike = State.VISIBLE,
        extra: Any = None,
    ) -> Record:
        text.within_limit(len(cells), span[0])
        number, nowhere = text.number, (np.nan, np.nan)
        points = [(number(cell[0]), number(cell[1])) if cell else nowhere for cell in cells]
        return cls(text, span, cells, Instance.of(points, states, key=0), extra)

    @classmethod
    def of_lines(cls, text: Text, span: Span) -> Record:
        """From lines that each hold an x and a y."""
        cells = cache(lambda: [*map(text.pair, islice(text.lines("#", span), MAX_POINTS + 1))])
        if not _PLAIN_LINES.fullmatch(text.string, *span):
            return cls.of(text, span, cells())
        values = Instance.of([*map(float, text[span].split())], key=0)  # four times as fast
        return cls(text, span, LazyCells(len(values), lambda index: cells()[index]), values)

    def with_states(self, states: ArrayLike) -> Record:
        return replace(self, values=Instance.of(self.values.points, states, key=0))

    def write_flag(self, patch: Patch, index: int, flag: int) -> None:
        """Set a point's visibility flag, spelled 2 or 2.000000 as it was."""
        span = self.cells[index][2]
        whole = re.fullmatch(r"\d([.,]0*)", self.text[span])
        patch.replace(span, f"{int(flag)}{whole[1] if whole else ''}")

    def words(self) -> list[str]:
        """The coordinates that are present, as they are spelled."""
        present = np.flatnonzero(self.values.present).tolist()
        return [self.text[span] for index in present for span in self.cells[index][:2]]


def flag_states(flags: ArrayLike) -> NDArray[np.int64]:
    """COCO's and YOLO's flags: 0 is missing, 1 occluded. A model's confidence counts as visible."""
    flags = np.asarray(flags)
    return np.where(flags > 0, np.where(flags == 1, State.OCCLUDED, State.VISIBLE), State.MISSING)


class Point(NamedTuple):
    """A point as it is to be written. A coordinate that is None keeps its bytes."""

    x: Any
    y: Any
    state: State


@dataclass(frozen=True)
class Shape:
    """A new instance as it is to be written."""

    points: list[Point]
    values: Instance  # in the file's own frame
    pixels: tuple[float, float] = (1.0, 1.0)  # to one unit of that frame

    def bounds(self, margin: float = 0.0) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of the points, widened by a share of their extent."""
        box = box_around(self.values.points * self.pixels, margin) / self.pixels
        left, top, right, bottom = box.ravel().tolist()
        return left, top, right, bottom


@dataclass(frozen=True)
class Frame:
    """A position in the one frame is the file's value times `scale`, plus `offset`."""

    offset: tuple[float, float]
    scale: tuple[float, float] = (1.0, 1.0)

    @property
    def pixels(self) -> tuple[float, float]:
        """How many there are to one unit of the file."""
        return abs(self.scale[0]), abs(self.scale[1])

    def from_file(self, values: Points) -> Points:
        return values * self.scale + self.offset

    def to_file(self, points: Points) -> Points:
        return (points - self.offset) / self.scale


@dataclass(frozen=True)
class Style:
    """How coordinates are spelled."""

    decimals: int = 3
    padded: bool = False  # to all its decimals, with zeros
    whole: str = ""  # what follows a whole number: nothing, "." or ".0"
    comma: bool = False

    def like(self, words: Sequence[str]) -> Style:
        """The style of these numbers, but never so coarse as to lose sub-pixel precision."""
        if not words or not self.decimals:
            return self
        parts = [word.replace(",", ".").partition(".") for word in words]
        lengths = {len(decimals) for _, _, decimals in parts}
        comma = self.comma or any("," in word for word in words)
        if len(lengths) == 1 and max(2, self.decimals - 1) <= max(lengths) <= 10 and words[2:]:
            return Style(max(lengths), True, comma=comma)
        whole = "" if not all(dot for _, dot, _ in parts) else "." if 0 in lengths else ".0"
        return Style(max(self.decimals, min(max(lengths), 6)), False, whole, comma)

    def spell(self, value: float) -> str:
        word = f"{value:z.{self.decimals}f}"
        if self.decimals and not self.padded:
            word = word.rstrip("0")
            word = word[:-1] + self.whole if word.endswith(".") else word
        return word.replace(".", ",") if self.comma else word
