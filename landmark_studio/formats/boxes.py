"""Boxes round instances: the one that a new instance gets, and how one follows an edit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.syntax.text import Patch, Span, Text
from landmark_studio.labels import Points

Edges = NDArray[np.float64]
"""(2, 2) pixels: the left and top, then the right and bottom."""

MARGIN = 0.1  # of the points' extent, on each side of a new box that a trainer crops by
_TIGHT = 0.999  # pixels between box and points; more than rounding to whole pixels leaves
_INSIDE = 0.5  # pixels by which rounding may have left a point outside its box


@dataclass(frozen=True)
class BoxCells:
    """Where the numbers of a box stand, for x and for y.

    They are its "corners", its "start" and size, or its "centre" and size.
    """

    text: Text
    xs: Sequence[Span]
    ys: Sequence[Span]
    layout: Literal["corners", "start", "centre"] = "corners"

    def edges(self) -> Edges:
        """In the file's own units."""
        return np.transpose([self._range(spans) for spans in (self.xs, self.ys)])

    def write(self, patch: Patch, edges: Edges, spell: Callable[[float], str]) -> None:
        """Numbers that keep their value keep their bytes."""
        for spans, (low, high) in zip((self.xs, self.ys), edges.T.tolist(), strict=True):
            old = [self.text.number(span) for span in spans]
            if self.layout == "corners":
                is_low = [value == min(old) for value in old]
                if all(is_low):  # a box without width or height
                    is_low[-1] = False
                new = [low if first else high for first in is_low]
            else:
                new = [low if self.layout == "start" else (low + high) / 2, high - low]
            for span, was, value in zip(spans, old, new, strict=True):
                if abs(value - was) > 1e-9:
                    patch.replace(span, spell(value))

    def _range(self, spans: Sequence[Span]) -> tuple[float, float]:
        numbers = [self.text.number(span) for span in spans]
        if self.layout == "corners":
            return float(np.min(numbers)), float(np.max(numbers))
        position, size = numbers
        start = position if self.layout == "start" else position - size / 2
        return start, start + size


def box_around(points: Points, margin: float = 0.0) -> Edges:
    """Widened by a share of the extent. It has an area even if the points lie in a row."""
    extent = _extent(points)
    size = extent[1] - extent[0]
    pad = margin * np.where(size < 1, size.max(), size)
    return _with_area(np.array([extent[0] - pad, extent[1] + pad]))


def followed(box: Edges, old: Points, new: Points) -> Edges:
    """The box of an instance whose points go from `old` to `new`.

    A box that was their tight extent follows them. Any other grows to keep those that it held.
    """
    had, has = np.isfinite(old[:, 0]), np.isfinite(new[:, 0])
    if not has.any():
        return box
    before, after = _extent(old), _extent(new)
    if (box[1] <= box[0]).any() and not had.any():
        return box_around(new)
    if had.any() and (np.abs(box - before) < _TIGHT).all():
        return _with_area(np.where(before == after, box, after))
    is_ours = (np.abs(box - box_around(old, MARGIN)) < _TIGHT).all()
    if is_ours and (has & ~had).any():  # it was saved before all its points were placed
        return box_around(new, MARGIN)
    held = ((old >= box[0] - _INSIDE) & (old <= box[1] + _INSIDE)).all(axis=1)
    corners = np.vstack([box, new[held & has & (old != new).any(axis=1)]])
    return _with_area(_extent(corners))


def _extent(points: Points) -> Edges:
    present = points[np.isfinite(points[:, 0])]
    if not len(present):
        return np.array([[0.5, 0.5], [0.5, 0.5]])
    return np.array([present.min(axis=0), present.max(axis=0)])


def _with_area(box: Edges) -> Edges:
    """At least a pixel wide and high."""
    lack = np.maximum(1 - (box[1] - box[0]), 0) / 2
    return np.array([box[0] - lack, box[1] + lack])
