"""The most probable shape under all score maps and the shape prior.

Positions are x + iy. Each map, seen through a window round the current estimate, is summed up
as a Gaussian, and the Gaussian posterior over the whole shape gives the next estimate.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Complex, Matrix
from landmark_studio.locate.basics.geometry import as_points
from landmark_studio.locate.joint.level import Scan
from landmark_studio.locate.joint.shape_prior import ShapePrior, diagonal_blocks

_SHARPNESS = 2.0  # shrinkage flattens the scores
_LEAST_VARIANCE = 0.3  # of a peak, in cells squared
_DEGREES_OF_FREEDOM = 2.0  # of the Student's t that lets a stray peak go


def solve(
    scan: Scan, prior: ShapePrior, start: Complex, windows: Sequence[float], boost: float = 1
) -> tuple[Complex, Matrix]:
    """The shape in the unit frame, and each point's (2, 2) precision from the image alone.

    `windows` has the deviation, in cells, of each round's window. `boost` sharpens the scores.
    """
    from scipy.linalg.lapack import dposv

    size, count = float(abs(scan.step)), len(start)
    powers = _powers(scan.radius, scan.step / size)
    scores = scan.values.reshape(count, -1) * np.float32(_SHARPNESS * boost)
    # From here on, lengths are in cells, from the centre of each point's map.
    mean = (prior.places - scan.centres) / size
    point = (start - scan.centres) / size
    stiffness = prior.precision * (prior.weight * size**2)
    window = np.full((count, 3), -0.5, np.float32)
    for round_, width in enumerate(windows):
        window[:, :2] = as_points(point)
        weights = window @ powers[:3]
        weights *= width**-2
        weights += scores
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(np.maximum(weights, -40, out=weights), out=weights)
        moments = (weights @ powers.T).astype(float)
        peak, size_squared, squared = (moments / moments[:, 3:4]).view(complex).T
        # A symmetric matrix acts on z as even * z + oval * conj(z).
        even = (size_squared.real - abs(peak) ** 2) / 2 + _LEAST_VARIANCE
        oval = (squared - peak * peak) / 2
        scale = prior.seen / (even * even - abs(oval) ** 2)
        if round_:
            miss = peak - point
            surprise = scale * ((even * miss - oval * miss.conj()) * miss.conj()).real
            scale *= (_DEGREES_OF_FREEDOM + 2) / (_DEGREES_OF_FREEDOM + surprise)
        even, oval = even * scale, -oval * scale
        evidence = np.array([even + oval.real, oval.imag, oval.imag, even - oval.real])
        evidence = evidence.T.reshape(count, 2, 2)
        offset = peak - mean
        pull = even * offset + oval * offset.conj()
        system = with_blocks(stiffness, evidence)
        point = mean + dposv(system.T, pull.view(float), lower=1, overwrite_a=1)[1].view(complex)
    return scan.centres + point * size, evidence / size**2


def posterior_covariance(prior: ShapePrior, evidence: Matrix) -> Matrix:
    system: NDArray = with_blocks(prior.precision * prior.weight, evidence)
    return np.linalg.inv(system)


def with_blocks(matrix: Matrix, blocks: Matrix) -> Matrix:
    """A copy with (n, 2, 2) blocks added along its diagonal."""
    result = matrix.copy()
    result.ravel()[_block_places(len(blocks))] += blocks
    return result


@cache
def _block_places(count: int) -> NDArray[np.intp]:
    return diagonal_blocks(np.arange(4 * count**2).reshape(2 * count, -1))


@lru_cache(64)
def _powers(radius: int, direction: complex) -> NDArray[np.float32]:
    """Of each cell's position z: x, y, |z|², 1, and the two parts of z²."""
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    z = (columns + 1j * rows) * direction
    return np.array([z.real, z.imag, abs(z) ** 2, z.real**0, (z * z).real, (z * z).imag], "f4")
