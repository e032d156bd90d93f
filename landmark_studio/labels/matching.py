"""Which found object is which labelled one, and what their errors are measured against."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.instance import Points
from landmark_studio.labels.scheme import Scheme

# Two shapes are one object if their points lie, on average, within this many radii of each
# other. Faces that touch are three radii apart; a fit that has gone badly wrong is under one.
REACH = 1.5


def known_mean(values: NDArray, axis: int | None = -1) -> NDArray[np.float64]:
    """Of the finite values, and NaN without any. Over an object's distances, this is Eq. 20."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.sum(values, axis, where=known) / known.sum(axis)


def mean_distance(first: Points, second: Points) -> float:
    """Over the points that both have; NaN without any."""
    return float(known_mean(np.linalg.norm(first - second, axis=1)))


def shape_radius(points: Points) -> float:
    """The root mean square distance of the known points from their centre; 0 without any."""
    known = points[np.isfinite(points).all(axis=1)]
    return float(np.sqrt(known.var(axis=0).sum())) if len(known) else 0.0


def ruler_length(scheme: Scheme, points: Points) -> float:
    """The distance that normalises errors, in pixels. NaN for fewer than two distinct points.

    It is the scheme's ruler, such as the eye distance. Failing that it is the shape's size:
    twice its radius, which for two points is their distance.
    """
    if scheme.ruler is not None:
        first, second = scheme.ruler
        length = float(np.linalg.norm(points[first] - points[second]))
        if length > 0:
            return length
    return 2 * shape_radius(points) or float("nan")


def match_shapes(labels: Sequence[Points], found: Sequence[Points]) -> list[int | None]:
    """For each labelled shape, the index of the found shape that is the same object, or None.

    The closest pairs go first, and no shape is used twice. Either side may have NaN points.
    """
    gaps = sorted(
        (gap, row, column)
        for row, label in enumerate(labels)
        for column, shape in enumerate(found)
        if (gap := _gap(label, shape)) <= REACH
    )
    matches: list[int | None] = [None] * len(labels)
    for _, row, column in gaps:
        if matches[row] is None and column not in matches:
            matches[row] = column
    return matches


def _gap(first: Points, second: Points) -> float:
    """How far apart two shapes are, in radii of the larger; infinite if one has no points."""
    if np.isnan(first).all() or np.isnan(second).all():
        return float("inf")
    distances = np.linalg.norm(first - second, axis=1)
    if np.isnan(distances).all():  # no point in common
        distances = np.linalg.norm(np.nanmean(first, axis=0) - np.nanmean(second, axis=0))
    radius = max(shape_radius(first), shape_radius(second))
    # Two lone points give no scale, so the nearest is taken however far it is.
    distance = float(np.nanmean(distances))
    return distance / radius if radius else REACH * distance / (1 + distance)
