"""Telling which built-in scheme, if any, a set's unnamed points follow.

Their number alone says nothing, since a wing may have as many points as BioID's faces. So their
shapes are compared with the scheme's mean shape. Only the larger face schemes have one: a few
points fit anything, and bodies and hands take too many poses.
"""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.instance import Points
from landmark_studio.labels.scheme import Scheme, builtin_scheme, builtin_schemes

_SHAPES_COMPARED = 7
_FEWEST_POINTS = 12  # that a shape must have, and at least half of all
# Even turned faces stay below this `misfit`, and other objects well above it.
_LARGEST_MISFIT = 0.45
_PLACEHOLDERS = (0, -1)  # as both x and y, in formats that cannot say that a point is missing


def schemes_with(count: int) -> dict[str, Scheme]:
    """Return the built-in schemes that have this many points, by their short names."""
    return {name: scheme for name, scheme in builtin_schemes().items() if len(scheme) == count}


def can_recognise(count: int) -> bool:
    """Whether `recognise_scheme` knows a scheme with this many points."""
    return count in _mean_shapes()


def recognise_scheme(count: int, shapes: Iterable[Points]) -> Scheme | None:
    """Return the built-in scheme whose mean shape at least half of the first few `shapes` fit.

    The shapes have `count` points, with NaN for missing ones, in any coordinate frame.
    """
    if not can_recognise(count):
        return None
    name, mean = _mean_shapes()[count]
    telling = islice(filter(_has_enough_points, shapes), _SHAPES_COMPARED)
    fits = [misfit(shape, mean) < _LARGEST_MISFIT for shape in telling]
    return builtin_scheme(name) if fits and 2 * sum(fits) >= len(fits) else None


def misfit(shape: Points, mean: Points) -> float:
    """Return how far `shape` stays from `mean` after the best affine map, from 0 to 1.

    An affine map undoes most of a head's turn. It also undoes whatever a file's frame does, such
    as y upwards, y before x, or fractions of the image's size. The distance is a share of the
    mean's size, so a shape gains nothing by being flat or small.
    """
    present = _is_placed(shape)
    points = shape[present] - shape[present].mean(axis=0)
    target = mean[present] - mean[present].mean(axis=0)
    mapped = points @ np.linalg.lstsq(points, target)[0]
    return float(np.linalg.norm(mapped - target) / np.linalg.norm(target))


def _has_enough_points(shape: Points) -> bool:
    return bool(_is_placed(shape).sum() >= max(_FEWEST_POINTS, len(shape) / 2))


def _is_placed(shape: Points) -> NDArray[np.bool_]:
    x, y = shape.T
    return np.isfinite(x + y) & ~((x == y) & np.isin(x, _PLACEHOLDERS))


@cache
def _mean_shapes() -> dict[int, tuple[str, Points]]:
    """Return the name and mean shape of a scheme by its number of points, which no two share."""
    stored = json.loads((files("landmark_studio.resources") / "mean_shapes.json").read_bytes())
    return {len(shape): (name, np.array(shape)) for name, shape in stored.items()}
