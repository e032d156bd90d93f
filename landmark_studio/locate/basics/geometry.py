"""Similarity transforms (shift, turn and scale) and mean shapes.

A shape is an (n, 2) array of x, y. Unless a function says otherwise, it also takes a stack of
shapes or transforms with any leading axes, and passes over points that are NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from landmark_studio.labels import Points
from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.basics.arrays import Affine, Complex, Mask

FLIP = np.array([-1.0, 1.0])
"""Multiplying points by this mirrors them left to right."""

LEAST_SCALE = 1e-9  # a similarity that shrinks more than this has collapsed to a point
_PROCRUSTES_ROUNDS = 6


def transform(affine: Affine, points: ArrayLike) -> Points:
    """Apply (..., 2, 3) transforms to (..., n, 2) points."""
    return np.asarray(points) @ affine[..., :2].mT + affine[..., None, :, 2]


def invert(affine: Affine) -> Affine:
    """Return the transform that undoes `affine`."""
    linear = np.linalg.inv(affine[..., :2])
    return np.concatenate([linear, -linear @ affine[..., 2:]], axis=-1)


def compose(outer: Affine, inner: Affine) -> Affine:
    """Return the transform that applies `inner` first and `outer` second."""
    result = outer[..., :2] @ inner
    result[..., 2] += outer[..., 2]
    return result


def similarity(factor: ArrayLike, shift: ArrayLike = 0) -> Affine:
    """Return the transform z -> factor * z + shift, where a point z is x + iy.

    The length of the complex `factor` is the scale, and its angle is the turn.
    """
    if isinstance(factor, complex) and isinstance(shift, complex):  # a fast path
        return np.array(
            [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
        )
    columns = np.empty((*np.broadcast(factor, shift).shape, 3), complex)
    columns[..., 0] = factor
    columns[..., 1] = np.asarray(factor) * 1j
    columns[..., 2] = shift
    return np.ascontiguousarray(as_points(columns).mT)


def factor_of(pose: Affine) -> Complex:
    """Return the `factor` that `similarity` made a transform from."""
    return as_complex(pose[..., 0])


def shift_of(pose: Affine) -> Complex:
    """Return the `shift` that `similarity` made a transform from."""
    return as_complex(pose[..., 2])


def as_complex(points: ArrayLike) -> Complex:
    """Turn (..., 2) points into (...) numbers x + iy."""
    return np.array(points, float, order="C").view(complex)[..., 0]


def as_points(numbers: ArrayLike) -> Points:
    """Turn (...) numbers x + iy into (..., 2) points."""
    return np.ascontiguousarray(numbers, complex)[..., None].view(float)


def grid_to_image(pose: Affine, scale: float, origin: ArrayLike) -> Affine:
    """Return the transform that places a grid of cells in the image.

    The grid is upright in the unit space of `pose`, and has `scale` cells to a unit. Its first cell
    lies `origin` (x, y) cells from the origin of that space.
    """
    return compose(pose, similarity(1 / scale, as_complex(origin) / scale))


def fit_similarity(source: Points, target: Points) -> Affine:
    """Return the similarity that maps `source` onto `target` with the least squared error.

    It is NaN unless both shapes have the same two points known and apart.
    """
    z = as_complex(source)
    w = as_complex(target)
    if z.ndim == w.ndim == 1:
        quick_factor, quick_shift = fit_factor_and_shift(z, w)
        if abs(quick_factor) > LEAST_SCALE:  # false if there is a gap, which makes it NaN
            return similarity(quick_factor, quick_shift)

    z, w = np.broadcast_arrays(z, w)
    known = np.isfinite(z) & np.isfinite(w)
    with np.errstate(invalid="ignore", divide="ignore"):
        z_mean = z.sum(-1, where=known) / known.sum(-1)
        w_mean = w.sum(-1, where=known) / known.sum(-1)
        z = z - z_mean[..., None]
        w = w - w_mean[..., None]
        factor = (z.conj() * w).sum(-1, where=known) / (abs(z) ** 2).sum(-1, where=known)
    factor = np.where(abs(factor) > LEAST_SCALE, factor, np.nan)
    return similarity(factor, w_mean - factor * z_mean)


def fit_factor_and_shift(source: Complex, target: Complex) -> tuple[complex, complex]:
    """Fit a similarity to one pair of shapes without gaps, much faster than `fit_similarity`."""
    source_mean = complex(source.sum()) / len(source)
    target_mean = complex(target.sum()) / len(target)
    centred = source - source_mean
    squares = complex(np.vdot(centred, centred)) or np.nan
    factor = complex(np.vdot(centred, target - target_mean)) / squares
    return factor, target_mean - factor * source_mean


def fit_mirrored(source: Points, target: Points) -> Affine:
    """Return the best map from `source` onto `target` that is a reflection and a similarity."""
    return fit_similarity(source * FLIP, target) * [-1, 1, 1]


def align(shapes: Points, reference: Points) -> Points:
    """Shift, turn and scale each shape so that it lies on `reference`."""
    return transform(invert(fit_similarity(reference, shapes)), shapes)


def extent(points: Points) -> float:
    """Return the longer side of the bounding box of one shape."""
    return float((np.nanmax(points, axis=0) - np.nanmin(points, axis=0)).max())


def rectangle(low: ArrayLike, high: ArrayLike) -> Points:
    """Return the (4, 2) corners, clockwise, from the top left `low` and the bottom right `high`."""
    left, top = np.asarray(low)
    right, bottom = np.asarray(high)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], dtype=float)


def runs_anticlockwise(box: Points) -> Mask:
    """Say whether (..., 4, 2) corners run anticlockwise, as those of a mirrored box do."""
    corners = as_complex(box)
    diagonals = corners[..., 2:] - corners[..., :2]
    return (diagonals[..., 0].conj() * diagonals[..., 1]).imag < 0


def clockwise(box: Points) -> Points:
    """Return a box's (4, 2) corners, with left and right exchanged if it is a mirrored one."""
    return box[[1, 0, 3, 2]] if runs_anticlockwise(box) else box


def region_around(centre: Points, reach: float) -> Points:
    """Return the top left and bottom right of the square that extends `reach` from `centre`."""
    return centre + reach * np.array([[-1], [1]])


def procrustes_mean(shapes: Points) -> Points:
    """Return the mean of (count, n, 2) shapes after they are aligned with each other.

    The mean is centred on the origin, about one unit across, and turned as the shapes are on
    average.
    """
    most_complete = np.isfinite(shapes).sum(axis=(1, 2)).argmax()
    mean = shapes[most_complete]
    for _ in range(_PROCRUSTES_ROUNDS):
        mean = (mean - np.nanmean(mean, axis=0)) / extent(mean)
        mean = finite_mean(transform(fit_similarity(shapes, mean), shapes), 0)
    angles = np.angle(factor_of(fit_similarity(mean, shapes)))
    mean_angle = np.angle(np.nansum(np.exp(1j * angles)))
    return transform(similarity(np.exp(1j * mean_angle)), mean)
