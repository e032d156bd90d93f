"""Reading the blocks of a TPS file, each of which describes one specimen.

A block starts with LM= and the landmarks. Curves may follow, each as POINTS= and its points, and
then lines such as IMAGE=, ID= and SCALE=.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.record import Record
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.labels import Points, State

_LM_LINE = re.compile(
    r"(?<![^\r\n\ufeff])[ \t]*(?P<key>LM3?)[ \t]*=[ \t]*(?P<count>[^\s;]*)", re.IGNORECASE
)
_POINTS_LINE = re.compile(r"(?<=[\r\n])[ \t]*POINTS[ \t]*=[ \t]*(?P<count>[^\s;]*)", re.IGNORECASE)
_KEY_LINE_START = re.compile(r"(?<=[\r\n])[ \t]*+\w++[ \t]*+=")
_KEY_LINE = re.compile(r"(?P<key>\w+)[ \t]*=[ \t]*(?P<value>.*)")


@dataclass
class Specimen:
    """One block of the file. Its record has no points if it starts with LM=0."""

    lm_line: Span
    keys: dict[str, str]  # the lines after the points, such as IMAGE and SCALE
    record: Record[Specimen]
    is_all_zero: bool = False  # as geomorph's digitize2d lists one that is yet to be labelled
    curve_lengths: tuple[int, ...] = ()  # only if the record holds the points of its curves

    @property
    def has_curves(self) -> bool:
        return "POINTS" in self.keys

    @property
    def category(self) -> str:
        """The number of its points, or of those of each curve, as in "12+8"."""
        return "+".join(map(str, self.curve_lengths)) or str(len(self.record.cells))


class _PointLines(NamedTuple):
    record: Record
    end: int


def read_specimens(text: Text) -> list[Specimen]:
    lm_lines = list(_LM_LINE.finditer(text.string))
    if not lm_lines and next(text.lines("#"), None):
        raise text.error(0, "no record starts with LM=")
    ends = [line.start() for line in lm_lines[1:]] + [len(text.string)]
    return [_read_specimen(text, line, end) for line, end in zip(lm_lines, ends, strict=False)]


def keys_in(block: Text) -> dict[str, str]:
    """Return the lines such as IMAGE and SCALE of the text of one specimen."""
    lm_line = _LM_LINE.search(block.string)
    return _read_specimen(block, lm_line, len(block.string)).keys if lm_line else {}


def read_curves(specimen: Specimen) -> None:
    """Make the points of its curves, one curve after another, the record of a specimen."""
    text = specimen.record.text
    start, end = specimen.record.span
    cells = []
    lengths = []
    for line in _POINTS_LINE.finditer(text.string, start, end):
        curve = _read_points(text, line, end).record.cells
        cells += [curve[index] for index in range(len(curve))]
        lengths.append(len(curve))
    if cells:
        specimen.record = Record.of(text, (start, end), cells, extra=specimen)
        specimen.curve_lengths = tuple(lengths)
        _mark_negatives_missing(specimen)


def count_curve_points(specimen: Specimen) -> int:
    text = specimen.record.text
    lines = _POINTS_LINE.finditer(text.string, *specimen.record.span)
    return sum(text.count(line.span("count")) for line in lines)


def both_negative(values: Points) -> NDArray[np.bool_]:
    return values.max(axis=1) < 0


def _read_specimen(text: Text, lm_line: re.Match[str], end: int) -> Specimen:
    if lm_line["key"].upper() == "LM3":
        raise text.error(lm_line.start(), "LM3= holds 3D points, which have no place in an image")
    record, points_end = _read_points(text, lm_line, end)
    keys: dict[str, str] = {}
    record_end = lm_line.end() + len(text[record.span].rstrip())
    for line in text.lines("#", (points_end, end)):
        if match := _KEY_LINE.fullmatch(text[line]):
            keys.setdefault(match["key"].upper(), match["value"].strip('"'))
        record_end = line[1]
    record.span = lm_line.start("key"), record_end
    specimen = Specimen((lm_line.start("key"), lm_line.end()), keys, record)
    record.extra = specimen

    count = len(record.cells)
    if count:
        _mark_negatives_missing(specimen)
    if count > 1 and (record.values.points == 0).all():
        specimen.is_all_zero = True
        record.values = record.values.marked(range(count), State.MISSING)
    return specimen


def _read_points(text: Text, count_line: re.Match[str], end: int) -> _PointLines:
    """Read the points between a line that counts them and the next line with a key."""
    stated = text.count(count_line.span("count"))
    next_key = _KEY_LINE_START.search(text.string, count_line.end(), end)
    points_end = next_key.start() if next_key else end
    record = Record.of_lines(text, (count_line.end(), points_end))
    if len(record.cells) != stated:
        amount = "fewer" if len(record.cells) < stated else "more"
        raise text.error(count_line.start(), f"{amount} than the {stated} stated points follow")
    return _PointLines(record, points_end)


def _mark_negatives_missing(specimen: Specimen) -> None:
    if "IMAGE" in specimen.keys:  # without an image, as in scaled files, negatives are real
        record = specimen.record
        record.values = record.values.marked(both_negative(record.values.points), State.MISSING)
