"""What correct labels are like: a normal distribution of their deviations.

A deviation has one or two blocks of (n, 2) offsets, in rulers: the label less the mean shape,
and, once the image was looked at, the label less the model's fit. A wrong point is off by the
same amount in both.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points, Scheme
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import (
    as_complex,
    as_points,
    extent,
    procrustes_mean,
    similarity,
)

Array = NDArray[Any]
Rows = NDArray[np.intp]

FLOOR = 0.003  # rulers; no labeller is more exact
IMAGINED = 12  # shapes' worth of the smooth guess, which is all that a tiny set has to go by
SMOOTH = 0.9, 0.4  # the share of each block's variance that neighbours have in common
USUAL_SPREAD = 0.03, 0.015  # of each block, in rulers, until the set tells otherwise
WILD = 30  # times as far from the middle as most points, or in rulers: no slip, but a wrong number
MOST_SHAPES = 3000  # to learn from


def spread_over(count: int, most: int) -> Rows:
    """At most `most` evenly spaced indices."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def median(values: Array, otherwise: float) -> Array:
    """Of the known values along the first axis."""
    if not len(values):
        return np.full(values.shape[1:], otherwise, float)
    return np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=0), otherwise)


def mean_shape(scheme: Scheme, shapes: Points) -> Points:
    """Centred, with a ruler of length 1. All NaN unless some shape has two points apart."""
    some = shapes[is_registrable(shapes)]
    if not len(some):
        return np.full((len(scheme), 2), np.nan)
    some = some[spread_over(len(some), MOST_SHAPES)]
    mean = procrustes_mean(some)
    aligned = in_frames(robust_poses(mean, some), some)
    mean = median(aligned, np.nan)
    return (mean - np.nanmean(mean, axis=0)) / ruler_length(scheme, mean)


def is_registrable(shapes: Points) -> NDArray[np.bool_]:
    return (np.fmax.reduce(shapes, axis=1) > np.fmin.reduce(shapes, axis=1)).any(axis=1)


def robust_poses(mean: Points, shapes: Points) -> Affine:
    """The similarities from `mean` to (count, n, 2) shapes, which stray points do not sway."""
    known = np.isfinite(shapes[..., 0] + mean[:, 0])
    z, w = np.nan_to_num(as_complex(mean)), np.nan_to_num(as_complex(shapes))
    reach = np.linalg.norm(shapes - median(shapes.swapaxes(0, 1), 0)[:, None], axis=2)
    known &= ~(reach > WILD * median(reach.T, 0)[:, None]) | (known.sum(axis=1) < 3)[:, None]
    weights, size = known.astype(float), extent(mean)
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(6):
            weights /= weights.sum(axis=1, keepdims=True)
            z_mean, w_mean = (np.sum(weights * each, axis=1, keepdims=True) for each in (z, w))
            centred = z - z_mean
            factor = np.sum(weights * centred.conj() * (w - w_mean), axis=1, keepdims=True)
            factor /= np.sum(weights * abs(centred) ** 2, axis=1, keepdims=True)
            factor[~(abs(factor) > 1e-9)] = np.nan
            weights = known / (1 + (abs((w - w_mean) / factor - centred) / (0.1 * size)) ** 2)
    return similarity(factor[:, 0], (w_mean - factor * z_mean)[:, 0])


def in_frames(poses: Affine, shapes: Points) -> Points:
    """Each shape before its pose. NaN where that is."""
    with np.errstate(invalid="ignore"):
        factor, shift = (as_complex(poses[:, None, :, column]) for column in (0, 2))
        return as_points((as_complex(shapes) - shift) / factor)


@dataclass(frozen=True)
class Usual:
    centre: Array  # (blocks * n * 2,)
    precision: Array

    @classmethod
    def learn(cls, deviations: Array, mean: Points) -> Usual:
        """From (count, blocks, n, 2) deviations, which are NaN where unknown."""
        flat = deviations.reshape(len(deviations), np.prod(deviations.shape[1:]))
        flat = flat[~(np.abs(flat) > WILD).any(axis=1)]
        known = np.isfinite(flat)
        centre = np.sum(flat, axis=0, where=known) / (known.sum(axis=0) + 1)
        guess = _smooth_guess(deviations, mean)
        loose = np.zeros_like(guess)
        loose[: mean.size, : mean.size] = _similarity_motion(mean)
        covariance = guess
        # Expectation maximisation: a gap is filled in from the points that are there.
        for _ in range(1 if known.all() else 3):
            total, precision = IMAGINED * guess, np.linalg.inv(covariance + loose)
            filled = np.nan_to_num(flat - centre)
            for rows, gaps in patterns(known):
                doubt = np.linalg.inv(precision[np.ix_(gaps, gaps)])
                filled[np.ix_(rows, gaps)] = -filled[rows] @ precision[:, gaps] @ doubt
                total[np.ix_(gaps, gaps)] += len(rows) * doubt
            covariance = (total + filled.T @ filled) / (len(flat) + IMAGINED)
        floor = FLOOR**2 * np.eye(len(centre))
        return cls(centre, np.linalg.inv(covariance + loose + floor))

    def without(self, gaps: Rows) -> Array:
        """The precision when nothing is known about these coordinates."""
        part = self.precision[:, gaps]
        return self.precision - part @ np.linalg.solve(part[gaps], part.T)


def patterns(known: NDArray[np.bool_]) -> Iterator[tuple[Rows, Rows]]:
    """The rows that lack the same columns, and those columns."""
    groups: dict[bytes, list[int]] = {}
    for row, bits in enumerate(np.packbits(known, axis=1)):
        groups.setdefault(bits.tobytes(), []).append(row)
    for rows in groups.values():
        yield np.array(rows), np.flatnonzero(~known[rows[0]])


def _smooth_guess(deviations: Array, mean: Points) -> Array:
    """A covariance in which each point has its robust spread, and neighbours move together."""
    from scipy.linalg import block_diag

    places = np.nan_to_num(mean) / extent(mean)
    nearness = np.exp(-(np.linalg.norm(places[:, None] - places, axis=2) ** 2) / (2 * 0.2**2))
    blocks = []
    for block in range(deviations.shape[1]):
        squares = (deviations[:, block] ** 2).sum(axis=2)
        counts = np.isfinite(squares).sum(axis=0)
        logs = np.log(median(squares, 1) / (2 * np.log(2)) + FLOOR**2)
        usual = (logs @ counts + len(mean) * np.log(USUAL_SPREAD[block] ** 2)) / (
            counts.sum() + len(mean)
        )
        spread = np.exp((counts * logs + IMAGINED * usual) / (counts + IMAGINED) / 2)
        together = SMOOTH[block] * nearness + (1 - SMOOTH[block]) * np.eye(len(mean))
        blocks.append(np.kron(together * np.outer(spread, spread), np.eye(2)))
    return block_diag(*blocks)


def _similarity_motion(mean: Points) -> Array:
    """Registration is never exact, so a shift, turn or scaling of a shape tells nothing."""
    x, y = np.nan_to_num(mean).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    motions = np.array([(one, zero), (zero, one), (x, y), (-y, x)]).mT.reshape(4, -1)
    return motions.T @ motions
