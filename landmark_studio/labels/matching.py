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
    matches: list[int | None] = [None] * len(labels)
    if not (len(labels) and len(found)):
        return matches
    shapes, radii = np.array(found), np.array([shape_radius(shape) for shape in found])
    gaps = np.array([_gaps(label, shapes, radii) for label in labels])
    rows, columns = np.nonzero(gaps <= REACH)
    for at in np.argsort(gaps[rows, columns], kind="stable"):
        if matches[rows[at]] is None and columns[at] not in matches:
            matches[rows[at]] = int(columns[at])
    return matches


def _gaps(label: Points, shapes: Points, radii: NDArray) -> NDArray[np.float64]:
    """How far each shape is from the label, in radii of the larger; NaN if one has no points."""
    distances = known_mean(np.linalg.norm(shapes - label, axis=2))
    if np.isnan(distances).any():  # no point in common
        centres = np.linalg.norm(known_mean(shapes, 1) - known_mean(label, 0), axis=1)
        distances = np.where(np.isnan(distances), centres, distances)
    radii = np.maximum(radii, shape_radius(label))
    # Two lone points give no scale, so the nearest is taken however far it is.
    return distances / np.where(radii > 0, radii, (1 + distances) / REACH)
