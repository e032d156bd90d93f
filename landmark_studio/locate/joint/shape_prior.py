"""A Gaussian over whole shapes in the unit frame, as x0, y0, x1, y1, ..."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.labels.matching import known_mean
from landmark_studio.locate.basics import geometry
from landmark_studio.locate.basics.arrays import Affine, Complex, Matrix
from landmark_studio.locate.basics.geometry import (
    FLIP,
    align,
    as_complex,
    fit_similarity,
    invert,
    transform,
)
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.basics.shape import ShapeModel

# Deviations and widths, as fractions of the shape's extent.
_POSE = 0.145
_BEND, _BEND_WIDTH = 0.095, 0.25  # a smooth bend, which fades as shapes accumulate
_BEND_SHAPES = 10  # the count that it starts from
_LASTING_BEND = 0.007
_LOCAL, _LOCAL_WIDTH = 0.008, 0.08
_FLOOR = 0.0065
_WEIGHT = 1.3
_OUTLIER = 3.5  # times the median distance from the mean
_MOST_SHAPES, _MOST_INCOMPLETE = 2000, 400


@dataclass(frozen=True, eq=False)
class ShapePrior(Stored):
    mean: Points
    seen: NDArray[np.bool_]
    covariance: NDArray[np.float32]  # (n, 2, n, 2), of registered shapes

    SHAPES: ClassVar = {"mean": "n 2", "seen": "n", "covariance": "n 2 n 2"}
    LIMITS: ClassVar = {"mean": (-100, 100), "covariance": (-1e4, 1e4)}

    @cached_property
    def places(self) -> Complex:
        return as_complex(self.mean)

    @cached_property
    def extent(self) -> float:
        return geometry.extent(self.mean)

    @cached_property
    def free_covariance(self) -> Matrix:
        """(2n, 2n), with position, size and angle nearly free."""
        centred = self.mean - self.mean[self.seen].mean(axis=0)
        shifts = np.tile(np.eye(2), len(centred)) * self.extent
        moves = _POSE * np.array([centred.ravel(), (centred[:, ::-1] * FLIP).ravel(), *shifts])
        return self.covariance.reshape(self.mean.size, -1) + moves.T @ moves

    @cached_property
    def precision(self) -> Matrix:
        return np.asarray(np.linalg.inv(self.free_covariance), float)

    @cached_property
    def weight(self) -> float:
        """Against the score maps, which count the same pixels again where points crowd."""
        crowding = _nearness(self.mean[self.seen], _LOCAL_WIDTH).sum(axis=1).mean()
        return float(_WEIGHT * crowding**0.6)

    def pose_of(self, points: Points) -> Affine:
        return fit_similarity(np.where(self.seen[:, None], self.mean, np.nan), points)

    def conditional(self, points: Points) -> tuple[Points, Matrix]:
        """Where the other points expect each point, and its (n, 2, 2) covariance, in the image.

        `points` may have gaps. All is NaN unless two of them are known and apart.
        """
        pose, count = self.pose_of(points), len(points)
        if np.isnan(pose).any():
            return np.full((count, 2), np.nan), np.full((count, 2, 2), np.nan)
        offsets = (transform(invert(pose), points) - self.mean).ravel()
        gaps = np.isnan(offsets) | ~np.repeat(self.seen, 2)
        offsets, doubt = _filled(self.precision, offsets, gaps)
        # Integrating the gaps out leaves a precision over the known points alone.
        links = self.precision[:, gaps]
        precision = self.precision - links @ doubt[np.ix_(gaps, gaps)] @ links.T
        known, spread = ~gaps[::2], diagonal_blocks(doubt)
        spread[known] = np.linalg.inv(diagonal_blocks(precision)[known])
        pulls = np.matvec(spread, (precision @ offsets).reshape(-1, 2))
        expected = self.mean + offsets.reshape(-1, 2) - pulls
        return transform(pose, expected), pose[:, :2] @ spread @ pose[:, :2].T


def diagonal_blocks(matrix: NDArray) -> NDArray:
    """The (n, 2, 2) blocks of single points."""
    each = np.arange(len(matrix) // 2)
    return matrix.reshape(len(each), 2, -1, 2)[each, :, each]


def fit_shape_prior(
    shape: ShapeModel,
    shapes: Points,
    order: NDArray[np.intp] | None = None,
    pulse: Callable[[], None] = lambda: None,
) -> ShapePrior:
    """From (count, n, 2) labels with gaps and mistakes, and their mirror images by `order`."""
    incomplete = np.isnan(shapes[:, shape.seen]).any(axis=(1, 2)).sum()
    shapes = shapes[:: max(len(shapes) // _MOST_SHAPES, incomplete // _MOST_INCOMPLETE) + 1]
    if order is not None:
        shapes = np.concatenate([shapes, shapes[:, order] * FLIP])
    aligned = align(shapes, shape.masked(shape.mean))
    aligned = aligned[np.isfinite(aligned).any(axis=(1, 2))]
    # One swapped pair would teach the prior that the two may cross.
    distances = np.sqrt(np.nanmean((aligned - shape.mean) ** 2, axis=(1, 2)))
    if len(aligned) > 4:
        aligned = aligned[distances <= max(_OUTLIER * np.median(distances), 0.02 * shape.extent)]
    mean = np.where(np.isnan(found := known_mean(aligned, 0)), shape.mean, found)
    offsets = (align(aligned, shape.masked(mean)) - mean).reshape(len(aligned), mean.size)
    gaps = np.isnan(offsets) & np.repeat(shape.seen, 2)
    offsets, count = np.nan_to_num(offsets), max(len(offsets), 1)
    smooth = _smooth_covariance(mean, count)

    def prior(products: Matrix) -> ShapePrior:
        covariance = (products / count + smooth).reshape(len(mean), 2, -1, 2)
        return ShapePrior(mean, shape.seen, covariance.astype(np.float32))

    products = offsets.T @ offsets
    partial = np.flatnonzero(gaps.any(axis=1))
    for _ in range(3 if len(partial) else 0):  # expectation-maximisation
        precision, products = prior(products).precision, np.zeros_like(products)
        for row in partial:
            pulse()
            offsets[row], doubt = _filled(precision, offsets[row], gaps[row])
            products += 0.5 * doubt  # in full, the smooth terms would pile up
        products += offsets.T @ offsets
    return prior(products)


def _filled(precision: Matrix, offsets: Matrix, gaps: NDArray[np.bool_]) -> tuple[Matrix, Matrix]:
    """`offsets` with their gaps at the conditional mean, and the covariance that this leaves."""
    offsets, doubt = np.where(gaps, 0, offsets), np.zeros_like(precision)
    inverse = doubt[np.ix_(gaps, gaps)] = np.linalg.inv(precision[np.ix_(gaps, gaps)])
    offsets[gaps] = -inverse @ (precision[gaps] @ offsets)
    return offsets, doubt


def _smooth_covariance(mean: Points, count: int) -> Matrix:
    """What `count` shapes cannot show: neighbours move together, and each point a little alone."""
    bends = (_BEND**2 / (count + _BEND_SHAPES) + _LASTING_BEND**2) * _nearness(mean, _BEND_WIDTH)
    local = _LOCAL**2 * _nearness(mean, _LOCAL_WIDTH) + _FLOOR**2 * np.eye(len(mean))
    return np.kron(geometry.extent(mean) ** 2 * (bends + local), np.eye(2)).astype(float)


def _nearness(points: Points, width: float) -> Matrix:
    """A Gaussian kernel between points, whose `width` is a fraction of their extent."""
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    return np.exp(-0.5 * squares / (width * geometry.extent(points)) ** 2)
