"""The joint method's prior: a Gaussian distribution over whole shapes.

Shapes are in unit space. As a vector of length 2n, a shape is x0, y0, x1, y1, and so on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.basics import geometry
from landmark_studio.locate.basics.arrays import Affine, Complex, Doubles, Floats, Indices, Mask
from landmark_studio.locate.basics.geometry import (
    FLIP,
    align,
    as_complex,
    as_points,
    fit_factor_and_shift,
    fit_similarity,
    invert,
    transform,
)
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.shape import ShapeModel

# Motion that the prior allows beyond what the labels show. These are standard deviations, and the
# widths over which neighbours move together, as fractions of the shape's extent.
_POSE_DEVIATION = 0.145
_FADING_BEND = 0.095  # its variance is divided by the number of shapes, plus _IMAGINED_SHAPES
_LASTING_BEND = 0.007
_BEND_WIDTH = 0.25
_LOCAL_DEVIATION = 0.008
_LOCAL_WIDTH = 0.08
_POINT_DEVIATION = 0.0065
_IMAGINED_SHAPES = 10

# The prior's weight against the score maps, and the power by which it grows as points crowd.
_WEIGHT = 1.3
_CROWDING_POWER = 0.6

# A shape is an outlier if it is this much farther from the mean than the median one.
_OUTLIER_FACTOR = 3.5
_NEAREST_OUTLIER = 0.02  # of the shape's extent
_FEWEST_FOR_OUTLIERS = 5  # shapes

_LIMB_DEVIATION = 0.053  # of the shape's extent; faces in the wild stay under it

_MOST_SHAPES = 2000  # to learn from
_MOST_INCOMPLETE = 400  # shapes with gaps, which are slower
_FILLING_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class ShapePrior(StoredFields):
    """The mean and covariance of registered shapes."""

    mean: Points
    seen: Mask  # which landmarks were ever labelled
    covariance: Floats

    SHAPES: ClassVar = {"mean": "n 2", "seen": "n", "covariance": "n 2 n 2"}
    LIMITS: ClassVar = {"mean": (-100, 100), "covariance": (-1e4, 1e4)}

    @cached_property
    def complex_mean(self) -> Complex:
        return as_complex(self.mean)

    @cached_property
    def extent(self) -> float:
        """The longer side of the mean shape's bounding box."""
        return geometry.extent(self.mean)

    @cached_property
    def has_limbs(self) -> bool:
        """Whether the shape varies so much that one point says little of where another is."""
        variances = self.covariance.reshape(self.mean.size, -1).diagonal()
        return bool(np.sqrt(variances.mean()) > _LIMB_DEVIATION * self.extent)

    @cached_property
    def free_covariance(self) -> Doubles:
        """The (2n, 2n) covariance, widened so that position, size and angle are nearly free."""
        centred = self.mean - self.mean[self.seen].mean(axis=0)
        scaling = centred.ravel()
        turning = (centred[:, ::-1] * FLIP).ravel()
        shifts = np.tile(np.eye(2), len(centred)) * self.extent
        motions = _POSE_DEVIATION * np.array([scaling, turning, *shifts])
        return self.covariance.reshape(self.mean.size, -1) + motions.T @ motions

    @cached_property
    def precision(self) -> Doubles:
        """The inverse of `free_covariance`."""
        return np.asarray(np.linalg.inv(self.free_covariance), float)

    @cached_property
    def weight(self) -> float:
        """The prior's weight against the score maps, which share pixels where points crowd."""
        crowding = _nearness(self.mean[self.seen], _LOCAL_WIDTH).sum(axis=1).mean()
        return float(_WEIGHT * crowding**_CROWDING_POWER)

    def pose_of(self, points: Points) -> Affine:
        """Register the mean to (..., n, 2) points. NaN unless two of them are known and apart."""
        return fit_similarity(np.where(self.seen[:, None], self.mean, np.nan), points)

    def deviation_of(self, points: Points) -> Points:
        """Return complete (n, 2) points minus the mean shape that is registered to them."""
        shape = as_complex(points)
        factor, shift = fit_factor_and_shift(self.complex_mean[self.seen], shape[self.seen])
        return as_points(shape - factor * self.complex_mean - shift)

    def conditional(self, points: Points) -> tuple[Points, Doubles]:
        """Predict each of (n, 2) points from the others, which may have gaps.

        Return the (n, 2) expected positions and their (n, 2, 2) covariances, in the image. All is
        NaN unless two points are known and apart.
        """
        pose = self.pose_of(points)
        if np.isnan(pose).any():
            return np.full((len(points), 2), np.nan), np.full((len(points), 2, 2), np.nan)
        offsets = (transform(invert(pose), points) - self.mean).ravel()
        gaps = np.isnan(offsets) | ~np.repeat(self.seen, 2)
        offsets, gap_covariance = _fill_gaps(self.precision, offsets, gaps)

        # Integrating the gaps out leaves a precision over the known points alone.
        links = self.precision[:, gaps]
        precision = self.precision - links @ gap_covariance[np.ix_(gaps, gaps)] @ links.T
        known = ~gaps[::2]
        covariances = diagonal_blocks(gap_covariance)
        covariances[known] = np.linalg.inv(diagonal_blocks(precision)[known])
        residuals = np.matvec(covariances, (precision @ offsets).reshape(-1, 2))
        expected = self.mean + offsets.reshape(-1, 2) - residuals
        return transform(pose, expected), pose[:, :2] @ covariances @ pose[:, :2].T


def diagonal_blocks(matrix: NDArray) -> NDArray:
    """Return the (n, 2, 2) blocks of a (2n, 2n) matrix that belong to single points."""
    points = np.arange(len(matrix) // 2)
    return matrix.reshape(len(points), 2, -1, 2)[points, :, points]


def fit_shape_prior(
    shape: ShapeModel,
    shapes: Points,
    mirror_order: Indices | None = None,
    check_cancelled: Callable[[], None] = lambda: None,
) -> ShapePrior:
    """Learn the prior from (count, n, 2) labels, which may have gaps and mistakes.

    With a `mirror_order`, their mirror images count too.
    """
    aligned = _sound_shapes(shape, shapes, mirror_order)
    mean = finite_mean(aligned, 0)
    mean = np.where(np.isnan(mean), shape.mean, mean)
    offsets = (align(aligned, shape.masked(mean)) - mean).reshape(len(aligned), mean.size)
    gaps = np.isnan(offsets) & np.repeat(shape.seen, 2)
    offsets = np.nan_to_num(offsets)
    count = max(len(offsets), 1)
    smooth = _smooth_covariance(mean, count)

    def prior_from(products: Doubles) -> ShapePrior:
        covariance = (products / count + smooth).reshape(len(mean), 2, -1, 2)
        return ShapePrior(mean, shape.seen, covariance.astype(np.float32))

    prior = prior_from(offsets.T @ offsets)
    incomplete = np.flatnonzero(gaps.any(axis=1))
    if not len(incomplete):
        return prior
    # Expectation-maximisation: fill the gaps by the prior so far, and learn it again.
    for _ in range(_FILLING_ROUNDS):
        products = np.zeros_like(smooth)
        for row in incomplete:
            check_cancelled()
            offsets[row], gap_covariance = _fill_gaps(prior.precision, offsets[row], gaps[row])
            products += 0.5 * gap_covariance  # in full, the smooth terms would pile up
        products += offsets.T @ offsets
        prior = prior_from(products)
    return prior


def _sound_shapes(shape: ShapeModel, shapes: Points, mirror_order: Indices | None) -> Points:
    """Return a bounded sample of the shapes, aligned with the mean, and without outliers."""
    incomplete = int(np.isnan(shapes[:, shape.seen]).any(axis=(1, 2)).sum())
    stride = max(len(shapes) // _MOST_SHAPES, incomplete // _MOST_INCOMPLETE) + 1
    shapes = shapes[::stride]
    if mirror_order is not None:
        shapes = np.concatenate([shapes, shapes[:, mirror_order] * FLIP])
    aligned = align(shapes, shape.masked(shape.mean))
    aligned = aligned[np.isfinite(aligned).any(axis=(1, 2))]
    if len(aligned) < _FEWEST_FOR_OUTLIERS:
        return aligned
    # One swapped pair would teach the prior that the two may cross.
    distances = np.sqrt(np.nanmean((aligned - shape.mean) ** 2, axis=(1, 2)))
    farthest = max(_OUTLIER_FACTOR * np.median(distances), _NEAREST_OUTLIER * shape.extent)
    return aligned[distances <= farthest]


def _fill_gaps(precision: Doubles, offsets: Doubles, gaps: Mask) -> tuple[Doubles, Doubles]:
    """Put the gaps of (2n,) offsets at their conditional mean.

    Also return the (2n, 2n) covariance of the result, which is zero outside the gaps.
    """
    offsets = np.where(gaps, 0, offsets)
    among_gaps = np.linalg.inv(precision[np.ix_(gaps, gaps)])
    offsets[gaps] = -among_gaps @ (precision[gaps] @ offsets)
    covariance = np.zeros_like(precision)
    covariance[np.ix_(gaps, gaps)] = among_gaps
    return offsets, covariance


def _smooth_covariance(mean: Points, count: int) -> Doubles:
    """Return the (2n, 2n) covariance of what `count` shapes are too few to show.

    Neighbours move together, and each point moves a little on its own.
    """
    bend_variance = _FADING_BEND**2 / (count + _IMAGINED_SHAPES) + _LASTING_BEND**2
    bends = bend_variance * _nearness(mean, _BEND_WIDTH)
    local = _LOCAL_DEVIATION**2 * _nearness(mean, _LOCAL_WIDTH)
    local += _POINT_DEVIATION**2 * np.eye(len(mean))
    return np.kron(geometry.extent(mean) ** 2 * (bends + local), np.eye(2)).astype(float)


def _nearness(points: Points, width: float) -> Doubles:
    """Return an (n, n) Gaussian kernel between points. `width` is a fraction of their extent."""
    squared_distances = ((points[:, None] - points) ** 2).sum(axis=2)
    return np.exp(-0.5 * squared_distances / (width * geometry.extent(points)) ** 2)
