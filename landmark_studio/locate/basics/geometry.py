"""Similarity transforms and mean shapes. Every function takes stacks, and skips NaN points."""

import numpy as np
from numpy.typing import ArrayLike

from landmark_studio.labels import Points
from landmark_studio.labels.matching import known_mean
from landmark_studio.locate.basics.arrays import Affine, Complex

FLIP = np.array([-1.0, 1.0])


def transform(affine: Affine, points: ArrayLike) -> Points:
    """Apply (..., 2, 3) to (..., n, 2)."""
    return np.asarray(points) @ affine[..., :2].mT + affine[..., None, :, 2]


def invert(affine: Affine) -> Affine:
    linear = np.linalg.inv(affine[..., :2])
    return np.concatenate([linear, -linear @ affine[..., 2:]], axis=-1)


def compose(outer: Affine, inner: Affine) -> Affine:
    """The transform that applies `inner`, then `outer`."""
    result = outer[..., :2] @ inner
    result[..., 2] += outer[..., 2]
    return result


def similarity(factor: ArrayLike, shift: ArrayLike = 0) -> Affine:
    """The map z -> factor * z + shift of the plane, with points as x + iy."""
    if isinstance(factor, complex) and isinstance(shift, complex):
        return np.array(
            [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
        )
    columns = np.empty((*np.broadcast(factor, shift).shape, 3), complex)
    columns[..., 0], columns[..., 1], columns[..., 2] = factor, np.multiply(factor, 1j), shift
    return np.ascontiguousarray(as_points(columns).mT)


def as_complex(points: ArrayLike) -> Complex:
    return np.array(points, float, order="C").view(complex)[..., 0]


def as_points(numbers: ArrayLike) -> Points:
    """The reverse of `as_complex`."""
    return np.ascontiguousarray(numbers, complex)[..., None].view(float)


def grid(pose: Affine, scale: float, origin: ArrayLike) -> Affine:
    """To the image from a grid with `scale` cells to a unit of `pose`, which starts at the cell
    `origin` (..., 2)."""
    return compose(pose, similarity(1 / scale, as_complex(origin) / scale))


def fit_similarity(source: Points, target: Points) -> Affine:
    """The least-squares similarity from `source` to `target`; NaN unless two points differ."""
    z, w = as_complex(source), as_complex(target)
    if z.ndim == w.ndim == 1 and abs((whole := fit_factor_and_shift(z, w))[0]) > 1e-9:
        return similarity(*whole)
    z, w = np.broadcast_arrays(z, w)
    both = np.isfinite(z) & np.isfinite(w)
    with np.errstate(invalid="ignore", divide="ignore"):
        z_mean, w_mean = (v.sum(-1, where=both) / both.sum(-1) for v in (z, w))
        z, w = z - z_mean[..., None], w - w_mean[..., None]
        factor = (z.conj() * w).sum(-1, where=both) / (abs(z) ** 2).sum(-1, where=both)
    factor = np.where(abs(factor) > 1e-9, factor, np.nan)
    return similarity(factor, w_mean - factor * z_mean)


def fit_factor_and_shift(z: Complex, w: Complex) -> tuple[complex, complex]:
    """The same for one shape without gaps, in a fraction of the time."""
    z_mean, w_mean = complex(z.sum()) / len(z), complex(w.sum()) / len(w)
    centred = z - z_mean
    factor = complex(np.vdot(centred, w - w_mean)) / (complex(np.vdot(centred, centred)) or np.nan)
    return factor, w_mean - factor * z_mean


def fit_mirrored(source: Points, target: Points) -> Affine:
    """As `fit_similarity`, with a reflection."""
    return fit_similarity(source * FLIP, target) * [-1, 1, 1]


def align(shapes: Points, reference: Points) -> Points:
    """Each shape in the frame of `reference`."""
    return transform(invert(fit_similarity(reference, shapes)), shapes)


def extent(points: Points) -> float:
    """The longer side of the bounding box."""
    return float((np.nanmax(points, axis=0) - np.nanmin(points, axis=0)).max())


def rectangle(low: ArrayLike, high: ArrayLike) -> Points:
    """Corners, clockwise from the top left."""
    (left, top), (right, bottom) = np.asarray(low), np.asarray(high)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], dtype=float)


def procrustes_mean(shapes: Points) -> Points:
    """The mean of (count, n, 2) shapes after alignment, turned as they are on average."""
    mean = shapes[np.isfinite(shapes).sum(axis=(1, 2)).argmax()]
    for _ in range(6):
        mean = (mean - np.nanmean(mean, axis=0)) / extent(mean)
        mean = known_mean(transform(fit_similarity(shapes, mean), shapes), 0)
    factors = as_complex(fit_similarity(mean, shapes)[..., 0])
    turn = np.angle(np.nansum(np.exp(1j * np.angle(factors))))
    return transform(similarity(np.exp(1j * turn)), mean)
