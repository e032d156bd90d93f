"""The most probable shape, given all landmarks' score maps and the shape prior.

Each map is turned into a probability, weighted by a Gaussian window round the current estimate,
and summed up by its mean and covariance. With the Gaussian prior, one linear system then gives the
next estimate. This is repeated with ever narrower windows.

Positions are x + iy. A symmetric 2 by 2 matrix is written as a real `circular` and a complex
`elliptic` part: it maps z to circular * z + elliptic * conj(z).
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Complex, Doubles, Floats, Indices
from landmark_studio.locate.basics.geometry import as_points
from landmark_studio.locate.joint.shape_prior import ShapePrior, diagonal_blocks
from landmark_studio.locate.trace import LevelFit, ScoreStack

_SHARPNESS = 2.0  # a factor on the scores, which the templates' shrinkage has flattened
_LEAST_VARIANCE = 0.3  # of a peak, in cells squared
_DEGREES_OF_FREEDOM = 2.0  # of the Student's t that lets a stray peak go
_LEAST_LOG_WEIGHT = -40  # lower ones would give denormal numbers, which are slow


def solve(
    scores: ScoreStack,
    prior: ShapePrior,
    start: Complex,
    windows: Sequence[float],
    sharpening: float = 1,
) -> tuple[Complex, Doubles]:
    """Return the (n,) shape, and the (n, 2, 2) precision that the image alone gives each point.

    These and `start` are in unit space. `windows` has the standard deviation of each round's
    window, in cells. `sharpening` is a further factor on the scores.
    """
    from scipy.linalg.lapack import dposv

    count = len(start)
    cell_size = float(abs(scores.step))
    monomials = _monomials(scores.radius, scores.step / cell_size)
    log_likelihoods = scores.values.reshape(count, -1) * np.float32(_SHARPNESS * sharpening)

    # From here on, lengths are in cells, from the centre of each point's map.
    prior_mean = (prior.complex_mean - scores.centres) / cell_size
    prior_precision = prior.precision * (prior.weight * cell_size**2)
    estimate = (start - scores.centres) / cell_size
    for round_number, width in enumerate(windows):
        weights = _windowed(log_likelihoods, monomials, estimate, width)
        moments = (weights @ monomials.T).astype(float)
        peak, mean_abs_square, mean_square = (moments / moments[:, 3:4]).view(complex).T

        # The covariance of each peak, and the factor that inverts it.
        circular = (mean_abs_square.real - abs(peak) ** 2) / 2 + _LEAST_VARIANCE
        elliptic = (mean_square - peak * peak) / 2
        factor = prior.seen / (circular * circular - abs(elliptic) ** 2)
        if round_number > 0:  # a peak that disagrees with the last solution counts for less
            miss = peak - estimate
            mahalanobis = factor * ((circular * miss - elliptic * miss.conj()) * miss.conj()).real
            factor *= (_DEGREES_OF_FREEDOM + 2) / (_DEGREES_OF_FREEDOM + mahalanobis)

        # The precision of each peak, and the linear system for the offset from the prior's mean.
        circular = circular * factor
        elliptic = -elliptic * factor
        entries = [circular + elliptic.real, elliptic.imag, elliptic.imag, circular - elliptic.real]
        precisions = np.array(entries).T.reshape(count, 2, 2)
        offset = peak - prior_mean
        right_side = circular * offset + elliptic * offset.conj()
        system = _plus_blocks(prior_precision, precisions)
        _, solution, _ = dposv(system.T, right_side.view(float), lower=1, overwrite_a=1)
        estimate = prior_mean + solution.view(complex)
    return scores.centres + estimate * cell_size, precisions / cell_size**2


def with_weaker_prior(fit: LevelFit, prior: ShapePrior, share: float) -> Complex:
    """Return the (n,) solution that a fit's peaks give under a `share` of the prior's weight."""
    from scipy.linalg.lapack import dposv

    if share == 1:
        return fit.unit_points
    # At the solution the peaks balance the prior's pull. The part that is taken away moves it.
    precision = prior.precision * prior.weight
    pull = precision @ (fit.unit_points - prior.complex_mean).view(float)
    system = _plus_blocks(share * precision, fit.precisions)
    _, move, _ = dposv(system.T, (1 - share) * pull, lower=1, overwrite_a=1)
    return fit.unit_points + move.view(complex)


def posterior_covariance(prior: ShapePrior, precisions: Doubles) -> Doubles:
    """Return the (2n, 2n) covariance of a solution, from the precisions that `solve` gave."""
    system: NDArray = _plus_blocks(prior.precision * prior.weight, precisions)
    return np.linalg.inv(system)


def _windowed(log_likelihoods: Floats, monomials: Floats, centres: Complex, width: float) -> Floats:
    """Return the (n, cells) likelihoods times a Gaussian round each centre, at most 1."""
    # Up to a constant, -|z - c|² / 2 is x * Re(c) + y * Im(c) - |z|² / 2.
    coefficients = np.full((len(centres), 3), -0.5, np.float32)
    coefficients[:, :2] = as_points(centres)
    logs = coefficients @ monomials[:3]
    logs *= width**-2
    logs += log_likelihoods
    logs -= logs.max(axis=1, keepdims=True)
    np.maximum(logs, _LEAST_LOG_WEIGHT, out=logs)
    return np.exp(logs, out=logs)


def _plus_blocks(matrix: Doubles, blocks: Doubles) -> Doubles:
    """Return a copy of a (2n, 2n) matrix with (n, 2, 2) blocks added along its diagonal."""
    result = matrix.copy()
    result.ravel()[_block_indices(len(blocks))] += blocks
    return result


@cache
def _block_indices(count: int) -> Indices:
    return diagonal_blocks(np.arange(4 * count**2).reshape(2 * count, -1))


@lru_cache(64)
def _monomials(radius: int, direction: complex) -> Floats:
    """Return x, y, |z|², 1, Re(z²) and Im(z²) of each cell's position z, as (6, cells)."""
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    z = (columns + 1j * rows) * direction
    square = z * z
    ones = np.ones(len(z))
    return np.array([z.real, z.imag, abs(z) ** 2, ones, square.real, square.imag], np.float32)
