"""Bounding boxes in label files: the one that a new instance gets, and how one follows an edit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.labels import Points
from landmark_studio.labels.boxes import Box

type BoxEdges = Box
"""A box in a label file, in the units that the function at hand states."""

MARGIN = 0.1
"""The share of the points' extent that is added on each side of a box that a trainer crops by."""

_TIGHT = 0.999  # pixels between box and points; more than rounding to whole pixels leaves
_INSIDE = 0.5  # pixels by which rounding may have left a point outside its box
_UNCHANGED = 1e-9  # in the file's units


class BoxLayout(Enum):
    """What the numbers of a box mean, along each axis."""

    CORNERS = auto()
    START_AND_SIZE = auto()
    CENTRE_AND_SIZE = auto()


@dataclass(frozen=True)
class BoxCells:
    """Where the numbers of a box stand in a label file, for x and for y."""

    text: Text
    xs: Sequence[Span]
    ys: Sequence[Span]
    layout: BoxLayout = BoxLayout.CORNERS

    def edges(self) -> BoxEdges:
        """Read the box, in the file's own units."""
        return np.transpose([self._read_axis(self.xs), self._read_axis(self.ys)])

    def changes(self, edges: BoxEdges) -> Iterator[tuple[Span, float]]:
        """Yield the numbers that get another value if the box is to have these edges."""
        for spans, (low, high) in zip((self.xs, self.ys), edges.T.tolist(), strict=True):
            old_numbers = [self.text.number(span) for span in spans]
            new_numbers = self._numbers_for(low, high, old_numbers)
            for span, old, new in zip(spans, old_numbers, new_numbers, strict=True):
                if abs(new - old) > _UNCHANGED:
                    yield span, new

    def _read_axis(self, spans: Sequence[Span]) -> tuple[float, float]:
        numbers = [self.text.number(span) for span in spans]
        if self.layout is BoxLayout.CORNERS:
            return float(np.min(numbers)), float(np.max(numbers))
        start, size = numbers
        if self.layout is BoxLayout.CENTRE_AND_SIZE:
            start -= size / 2
        return start, start + size

    def _numbers_for(self, low: float, high: float, old_numbers: list[float]) -> list[float]:
        if self.layout is BoxLayout.START_AND_SIZE:
            return [low, high - low]
        if self.layout is BoxLayout.CENTRE_AND_SIZE:
            return [(low + high) / 2, high - low]
        # There may be two corners or four, in any order. Each stays on its side.
        on_low_side = [number == min(old_numbers) for number in old_numbers]
        if all(on_low_side):  # a box without width or height
            on_low_side[-1] = False
        return [low if is_low else high for is_low in on_low_side]


def box_around(points: Points, margin: float = 0.0) -> BoxEdges:
    """Return the box round these points, in pixels, with `margin` of its size added on each side.

    It has an area even if the points lie in a row.
    """
    extent = _extent(points)
    size = extent[1] - extent[0]
    padding = margin * np.where(size < 1, size.max(), size)
    return _at_least_one_pixel(np.array([extent[0] - padding, extent[1] + padding]))


def box_after_edit(box: BoxEdges, old: Points, new: Points) -> BoxEdges:
    """Return the box of an instance whose points go from `old` to `new`, all in pixels.

    A box that was their tight extent follows them. Any other grows to keep those that it held.
    """
    was_present = np.isfinite(old[:, 0])
    is_present = np.isfinite(new[:, 0])
    if not is_present.any():
        return box
    has_no_area = (box[1] <= box[0]).any()
    if has_no_area and not was_present.any():
        return box_around(new)

    old_extent = _extent(old)
    new_extent = _extent(new)
    if was_present.any() and _nearly_equal(box, old_extent):
        return _at_least_one_pixel(np.where(old_extent == new_extent, box, new_extent))

    # A box that this program made may have been saved before all its points were placed.
    gained_points = (is_present & ~was_present).any()
    if gained_points and _nearly_equal(box, box_around(old, MARGIN)):
        return box_around(new, MARGIN)

    was_inside = ((old >= box[0] - _INSIDE) & (old <= box[1] + _INSIDE)).all(axis=1)
    has_moved = (old != new).any(axis=1)
    to_enclose = np.vstack([box, new[was_inside & is_present & has_moved]])
    return _at_least_one_pixel(_extent(to_enclose))


def _nearly_equal(one: BoxEdges, other: BoxEdges) -> bool:
    return bool((np.abs(one - other) < _TIGHT).all())


def _extent(points: Points) -> BoxEdges:
    present = points[np.isfinite(points[:, 0])]
    if not len(present):
        return np.full((2, 2), 0.5)  # widened to a pixel, this reaches from 0 to 1
    return np.array([present.min(axis=0), present.max(axis=0)])


def _at_least_one_pixel(box: BoxEdges) -> BoxEdges:
    padding = np.maximum(1 - (box[1] - box[0]), 0) / 2
    return np.array([box[0] - padding, box[1] + padding])
