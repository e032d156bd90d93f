"""Working out what the numbers in the rows of a YOLO set mean.

A row has the class, the centre and size of a box, and then the points. Each point is a pair, or a
triple with a visibility flag. In predictions that Ultralytics has saved, the third number is a
confidence, and the row may end with the confidence of the box and the id of a track.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.builtin.yolo.config import YoloConfig, keypoint_shape
from landmark_studio.formats.syntax.text import Text
from landmark_studio.support.errors import StudioError

type Row = list[str]

FIRST_POINT = 5  # the class and the four numbers of the box come before it
# How many values a point has.
WITH_FLAG = 3
WITHOUT_FLAG = 2

_MOST_TRAILING = 2
_FLAG = re.compile(r"[012]([.,]0*)?")
_BOX_SLACK = 0.1  # the share of its size by which a box may miss its points
# Shares of the points that lie in their boxes.
_CLEARLY_MORE = 0.1
_NEARLY_ALL = 0.8


class PointLayout(NamedTuple):
    """How the values that follow the box divide into points."""

    points: int
    width: int = WITH_FLAG  # the number of values for each point
    trailing: int = 0  # the number of values after the last point

    @property
    def end(self) -> int:
        """The index in a row of the first value after the points."""
        return FIRST_POINT + self.points * self.width

    def third_values(self, rows: Sequence[Row]) -> list[str]:
        """Return the flag or confidence of every point."""
        if self.width != WITH_FLAG:
            return []
        return [word for row in rows for word in row[FIRST_POINT + 2 : self.end : WITH_FLAG]]

    def fits(self, row: Row) -> bool:
        """Whether the row is such points, and then at most what a prediction ends with."""
        return len(row) >= self.end and _is_prediction_ending(row[self.end :])

    def reordered(self, row: Row, order: Sequence[int], blank: str) -> Row:
        """Return the row with its points in this order. One with the index -1 is missing."""
        missing = [blank, blank, "0"][: self.width]
        points = []
        for index in order:
            start = FIRST_POINT + self.width * index
            points += row[start : start + self.width] if index >= 0 else missing
        return row[:FIRST_POINT] + points + row[self.end :]


class ChosenLayout(NamedTuple):
    layout: PointLayout
    config: YoloConfig | None = None  # the YAML file that states it
    remarks: Sequence[str] = ()


def choose_layout(
    path: Path, rows: list[Row], configs: list[YoloConfig], count: int
) -> ChosenLayout:
    """Settle what the values of a set's rows mean. `count` is the size of a known scheme, or 0."""
    length = mode(map(len, rows)) if rows else 0
    usual = [row for row in rows if len(row) == length]
    stated = [(layout, config) for config in configs if (layout := _stated_layout(config))]
    stated.sort(key=lambda each: each[0].end != length)
    for layout, config in stated:
        if all(map(layout.fits, usual)):
            return ChosenLayout(layout._replace(trailing=max(length - layout.end, 0)), config)
    if not rows:
        if not count:
            raise StudioError(f"{path}: holds no YOLO rows with keypoints")
        return ChosenLayout(PointLayout(count))
    likely = _likely_layout(usual, have_one_length=len(usual) == len(rows))
    if likely is None:
        cause = "look like outlines, not keypoints; a data.yaml with kpt_shape would settle it"
        raise StudioError(f"{path}: its YOLO rows {cause}")
    read_as = f"they are read as {likely.points} points of {likely.width} values"
    remarks = []
    if stated:
        remarks.append(f"The YAML file's kpt_shape does not fit the rows, so {read_as}.")
    elif not all(map(is_flag, likely.third_values(usual))):
        remarks.append(f"No YAML file has a kpt_shape for the rows; {read_as}.")
    return ChosenLayout(likely, remarks=remarks)


def rows_in(text: Text) -> list[Row]:
    return [[text[word] for word in text.words(line)] for line in text.lines("#")]


def is_box_only(row: Row) -> bool:
    """A detector's prediction has its confidence after the box."""
    return len(row) in (FIRST_POINT, FIRST_POINT + 1)


def is_flag(word: str) -> bool:
    return bool(_FLAG.fullmatch(word))


def _is_prediction_ending(words: Row) -> bool:
    """Whether the values could be a confidence, a track's id, both, or there are none."""
    if len(words) == _MOST_TRAILING:
        return words[1].isdecimal() and words[1] != "0" and not is_flag(words[0])
    return len(words) < _MOST_TRAILING


def _stated_layout(config: YoloConfig) -> PointLayout | None:
    """Return the layout that `kpt_shape` gives, if the file has a valid one."""
    shape = re.fullmatch(r"([1-9]\d{0,3}) ([23])", " ".join(keypoint_shape(config)))
    return PointLayout(int(shape[1]), int(shape[2])) if shape else None


def _likely_layout(rows: Sequence[Row], have_one_length: bool) -> PointLayout | None:
    """Tell the layout from the values of equally long rows, or return None if there is none.

    `have_one_length` says that the set has no other rows. Outlines differ in length.
    """
    values = len(rows[0]) - FIRST_POINT
    layouts = [
        PointLayout((values - trailing) // width, width, trailing)
        for trailing in range(_MOST_TRAILING + 1)
        for width in (WITHOUT_FLAG, WITH_FLAG)
        if values > trailing and (values - trailing) % width == 0
    ]
    layouts = [layout for layout in layouts if all(map(layout.fits, rows))]
    for layout in layouts:
        flags = layout.third_values(rows)
        if flags and all(map(is_flag, flags)) and (not layout.trailing or max(flags) >= "2"):
            return layout
    if not have_one_length:
        return None
    # Read in the wrong way, confidences become coordinates, and points leave their boxes.
    best = None
    share_to_beat = -1.0
    for layout in layouts:
        share = _share_in_boxes(layout, rows)
        if share > share_to_beat and (share >= _NEARLY_ALL or not layout.trailing):
            best = layout
            share_to_beat = share + _CLEARLY_MORE
    return best


def _share_in_boxes(layout: PointLayout, rows: Sequence[Row]) -> float:
    """Return the share of the points that lie in their row's box. Missing ones do not count."""
    with suppress(ValueError):  # a broken row is reported when its image is read
        numbers = np.array([[float(word.replace(",", ".")) for word in row] for row in rows])
        points = numbers[:, FIRST_POINT : layout.end].reshape(len(rows), -1, layout.width)
        if (points[..., 2:] < 0).any():  # no confidence is negative
            return 0
        positions = points[..., :2]
        reach = numbers[:, None, 3:FIRST_POINT] * (0.5 + _BOX_SLACK)
        is_inside = (np.abs(positions - numbers[:, None, 1:3]) <= reach).all(axis=2)
        is_placed = (positions > 0).any(axis=2)
        return float(is_inside[is_placed].mean()) if is_placed.any() else 0
    return 0
