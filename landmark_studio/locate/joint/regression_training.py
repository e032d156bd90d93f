"""Learning the regression from the errors that the finished levels make on the training set.

Both of its parts are ridge regressions. The second learns what the first has left.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.matching import finite_mean
from landmark_studio.locate.basics.arrays import Complex, Floats, Indices
from landmark_studio.locate.basics.geometry import FLIP, as_points
from landmark_studio.locate.joint.regression import (
    LEVELS,
    Regression,
    SolvedLevel,
    deviation_in_cells,
    read_samples,
)
from landmark_studio.locate.joint.shape_prior import ShapePrior
from landmark_studio.locate.joint.taps import TapDisc

# Each solution is also read where it would be with a share of other solutions' errors added.
_MOVED_COPIES = 2
_MOVED_SHARE = 0.6

_STEPS_PER_UNIT = 100  # samples are kept as bytes, with this resolution
_MOST_BYTES = 72 << 20
_MOST_CASES = 1000

_LARGEST_ERROR = 3  # times a landmark's median; a lost shape or a wrong label counts as no more
_OWN_RIDGE = 5  # times the squared length of one instance's samples, with their copies
# Times the squared length of all samples of one solution. It grows with the number of solutions
# that are like each, as one person's are: they share their errors, and so say less.
_COMMON_RIDGE = 1
_RIDGE_PER_ALIKE = 0.08
_SHAPE_WEIGHT = 0.6  # of the shape's squared length, against that of the samples
_MOST_MODES = 64
_TINY = 1e-6


class Case(NamedTuple):
    """What one training instance teaches. Copy 0 is the solution itself; lengths are in cells."""

    samples: NDArray[np.uint8]  # (copies, n, sample length)
    errors: Complex  # (copies, n): label minus point, NaN without a label
    deviation: Complex  # (n,)

    def moves_by(self, regression: Regression) -> Complex:
        """Return the (n,) moves that a regression makes of the solution."""
        return regression.moves(_as_floats(self.samples[0]), self.deviation)


def most_cases(taps: TapDisc, landmarks: int) -> int:
    """Return how many cases fit into the memory that training may take."""
    bytes_each = (1 + _MOVED_COPIES) * landmarks * LEVELS * taps.sample_length
    return min(_MOST_CASES, _MOST_BYTES // bytes_each)


def make_case(
    taps: TapDisc,
    prior: ShapePrior,
    levels: Sequence[SolvedLevel],
    errors: Complex,
    earlier: Sequence[Case],
    random: np.random.Generator,
) -> Case:
    """Record a solution with these (n,) `errors`, and copies that add the errors of others."""
    moves = np.zeros((1 + _MOVED_COPIES, len(errors)), complex)
    for move in moves[1:]:
        other = earlier[int(random.integers(len(earlier)))].errors[0] if earlier else errors
        move += np.nan_to_num(other) * random.choice([-_MOVED_SHARE, _MOVED_SHARE])
    samples = np.array([read_samples(taps, levels, move) for move in moves]) * _STEPS_PER_UNIT + 0.5
    deviation = deviation_in_cells(prior, levels[-1].fit)
    return Case(samples.clip(0, 255).astype(np.uint8), errors - moves, deviation)


def fit_regression(
    cases: Sequence[Case],
    taps: TapDisc,
    mirror_order: Indices | None,
    check_cancelled: Callable[[], None],
) -> Regression:
    """Learn from the cases and, given a `mirror_order`, from their mirror images."""
    from scipy.linalg.blas import ssyrk

    length = LEVELS * taps.sample_length
    mirrored = np.arange(length).reshape(LEVELS, -1)[:, taps.mirrored].ravel()

    def with_mirror_images(vectors: Complex) -> Floats:
        """Turn (cases, ..., n) vectors into (rows, ..., n, 2)."""
        points = as_points(vectors).astype(np.float32)
        if mirror_order is None:
            return points
        return np.concatenate([points, points[..., mirror_order, :] * FLIP], dtype=np.float32)

    def samples_of(landmark: int, copies: slice = slice(None)) -> Floats:
        """Return (rows, copies, sample length)."""
        check_cancelled()
        own = np.array([case.samples[copies, landmark] for case in cases])
        if mirror_order is not None:
            partner = np.array([case.samples[copies, mirror_order[landmark]] for case in cases])
            own = np.concatenate([own, partner.take(mirrored, axis=-1)])
        return _as_floats(own)

    errors = with_mirror_images(_tamed(np.array([case.errors for case in cases])))
    rows, _, landmarks, _ = errors.shape

    # Each point from its own samples. Meanwhile the products of whole solutions are summed up.
    means = np.empty((landmarks, length), np.float32)
    own_weights = np.empty((landmarks, 2, length), np.float32)
    remaining = errors[:, 0].copy()
    products = np.zeros((rows, rows), np.float32)  # only the upper triangle is used
    for landmark in range(landmarks):
        samples = samples_of(landmark)
        means[landmark] = samples[:, 0].mean(axis=0)
        samples -= means[landmark]
        flat = samples.reshape(-1, length)
        scatter = flat.T @ flat
        ridge = _OWN_RIDGE * float(scatter.trace()) / len(cases)
        weights = _solve(scatter, ridge, flat.T @ errors[:, :, landmark].reshape(-1, 2))
        own_weights[landmark] = weights.T
        remaining[:, landmark] -= samples[:, 0] @ weights
        ssyrk(1, samples[:, 0].T, 1, products.T, trans=1, lower=1, overwrite_c=1)

    # All points from all samples, in the dual form, since solutions are fewer than their values.
    deviations = with_mirror_images(np.array([case.deviation for case in cases])).reshape(rows, -1)
    mean_deviation = deviations.mean(axis=0)
    deviations -= mean_deviation
    shape_factor = _SHAPE_WEIGHT * products.trace() / (np.sum(deviations**2) + _TINY)
    mean_square = float(products.trace()) / rows + _TINY
    squares = 2 * np.vdot(products, products) - np.sum(products.diagonal() ** 2)
    alike = float(squares) / rows / mean_square**2  # the sum of a row's squared correlations
    ridge = (_COMMON_RIDGE + _RIDGE_PER_ALIKE * alike) * mean_square
    ssyrk(shape_factor, deviations.T, 1, products.T, trans=1, lower=1, overwrite_c=1)
    remaining = remaining.reshape(rows, -1)
    duals = _solve(products, ridge, remaining)
    explained = remaining - ridge * duals
    modes = np.linalg.svd(explained, full_matrices=False).Vh[:_MOST_MODES]
    duals = modes @ duals.T
    mode_weights = np.empty((len(modes), *means.shape), np.float16)
    for landmark in range(landmarks):
        mode_weights[:, landmark] = duals @ (samples_of(landmark, slice(1))[:, 0] - means[landmark])
    shape_weights = shape_factor * duals @ deviations

    at_means = np.tensordot(mode_weights.astype(np.float32), means) + shape_weights @ mean_deviation
    return Regression(
        features=taps.features,
        own_weights=own_weights,
        mode_weights=mode_weights,
        shape_weights=shape_weights.reshape(len(modes), -1, 2),
        modes=modes.reshape(len(modes), -1, 2),
        intercept=-np.matvec(own_weights, means) - (at_means @ modes).reshape(-1, 2),
    )


def _tamed(errors: Complex) -> Complex:
    """Centre (cases, copies, n) errors for each landmark, shorten the longest, and fill gaps.

    Their mean is left to `Calibration.bias`, since mirror images would cancel it.
    """
    mean = np.nan_to_num(finite_mean(as_points(errors[:, 0]), 0)).view(complex)[:, 0]
    centred = errors - mean
    lengths = np.ma.masked_invalid(abs(centred))
    longest = _LARGEST_ERROR * np.ma.median(lengths, axis=(0, 1)).filled(0)
    return np.nan_to_num(centred) * np.minimum(1, longest / (lengths.filled(0) + _TINY))


def _solve(matrix: Floats, ridge: float, right_side: Floats) -> Floats:
    """Solve a system whose upper triangle is given, with a ridge added. The matrix is used up."""
    from scipy.linalg.lapack import sposv

    matrix.flat[:: len(matrix) + 1] += ridge + _TINY
    _, solution, _ = sposv(matrix.T, right_side, lower=1, overwrite_a=1)
    return solution


def _as_floats(samples: NDArray[np.uint8]) -> Floats:
    return samples * np.float32(1 / _STEPS_PER_UNIT)
