"""Bounding boxes, and telling which shape lies in which of them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.instance import Points

type Box = NDArray[np.float64]
"""An upright box as a (2, 2) array: its left and top, then its right and bottom."""

_SLACK = 0.1  # the share of its size by which a box may miss the points of its object


def corners_of(box: Box) -> Points:
    """Return the four corners, clockwise from the top left."""
    (left, top), (right, bottom) = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def extent_of(points: Points) -> Box:
    """Return the smallest box round the points that have a position. There must be one."""
    return np.array([np.fmin.reduce(points), np.fmax.reduce(points)])


def area_of(box: Box) -> float:
    return float(np.prod(np.maximum(box[1] - box[0], 0)))


def holds(box: Box, points: Points, slack: float = _SLACK) -> bool:
    """Whether most of the points lie in the box, once it is widened by `slack` of its size."""
    known = points[np.isfinite(points[:, 0])]
    margin = slack * (box[1] - box[0])
    is_inside = ((known >= box[0] - margin) & (known <= box[1] + margin)).all(axis=1)
    return bool(2 * is_inside.sum() > len(known))


def match_boxes[Key](boxes: Mapping[Key, Box], shapes: Sequence[Points]) -> dict[Key, int]:
    """Return, for each box that holds a shape, the index of that shape.

    The shapes that fill a box best go first, and no shape is used twice.
    """
    pairs = [
        (key, index)
        for key, box in boxes.items()
        for index, shape in enumerate(shapes)
        if holds(box, shape)
    ]
    pairs.sort(key=lambda pair: -_overlap(boxes[pair[0]], shapes[pair[1]]))
    matches: dict[Key, int] = {}
    for key, index in pairs:
        if key not in matches and index not in matches.values():
            matches[key] = index
    return matches


def _overlap(box: Box, shape: Points) -> float:
    """Return the intersection over union of a box and the pixels that a shape spans."""
    extent = extent_of(shape) + np.array([[-0.5], [0.5]])
    shared = area_of(np.array([np.maximum(box[0], extent[0]), np.minimum(box[1], extent[1])]))
    return shared / (area_of(box) + area_of(extent) - shared)
