"""What correct labels are like: a normal distribution of their deviations.

An instance's *deviation* has one or two *blocks* of (n, 2) offsets, in rulers. The first is the
aligned label minus the mean shape. Once the image has been looked at, the second is the label minus
the model's fit. A wrong point is off by the same amount in both.
"""

from dataclasses import dataclass

import numpy as np

from landmark_studio.analysis.audit.statistics import group_by_gaps, known_median
from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles, Indices
from landmark_studio.locate.basics.geometry import extent

_LEAST_SPREAD = 0.003  # in rulers; no labeller is more exact
_WILD_DEVIATION = 30  # in rulers: no slip, but a wrong number
_FILLING_ROUNDS = 3

# A guess at the covariance, which is all that a tiny set has to go by. Pairs are by block.
_GUESS_SHAPES = 12  # what the guess counts for
_GUESSED_SPREAD = 0.03, 0.015  # in rulers
_SHARED_VARIANCE = 0.9, 0.4  # the part that neighbouring points have in common
_NEIGHBOUR_DISTANCE = 0.2  # of the shape's extent

_MEDIAN_CHI_SQUARED = 2 * np.log(2)  # of a point's squared distance, in units of its variance


@dataclass(frozen=True)
class DeviationModel:
    """The normal distribution of deviations, each flattened to blocks * n * 2 numbers."""

    centre: Doubles
    precision: Doubles  # the inverse of the covariance

    @classmethod
    def learn(cls, deviations: Doubles, mean: Points) -> DeviationModel:
        """Learn from (count, blocks, n, 2) deviations, which are NaN where unknown."""
        flat = deviations.reshape(len(deviations), np.prod(deviations.shape[1:]))
        flat = flat[~(np.abs(flat) > _WILD_DEVIATION).any(axis=1)]
        known = np.isfinite(flat)
        centre = np.sum(flat, axis=0, where=known) / (known.sum(axis=0) + 1)
        guess = _guessed_covariance(deviations, mean)
        pose_freedom = np.zeros_like(guess)
        pose_freedom[: mean.size, : mean.size] = _pose_covariance(mean)

        # Expectation-maximisation: each gap is filled in from the points that are there.
        covariance = guess
        for _ in range(1 if known.all() else _FILLING_ROUNDS):
            precision = np.linalg.inv(covariance + pose_freedom)
            products = _GUESS_SHAPES * guess
            filled = np.nan_to_num(flat - centre)
            for rows, gaps in group_by_gaps(known):
                gap_covariance = np.linalg.inv(precision[np.ix_(gaps, gaps)])
                filled[np.ix_(rows, gaps)] = -filled[rows] @ precision[:, gaps] @ gap_covariance
                products[np.ix_(gaps, gaps)] += len(rows) * gap_covariance
            covariance = (products + filled.T @ filled) / (len(flat) + _GUESS_SHAPES)
        floor = _LEAST_SPREAD**2 * np.eye(len(centre))
        return cls(centre, np.linalg.inv(covariance + pose_freedom + floor).astype(float))

    def precision_without(self, gaps: Indices) -> Doubles:
        """Return the precision with these coordinates integrated out. Their rows become zero."""
        links = self.precision[:, gaps]
        return self.precision - links @ np.linalg.solve(links[gaps], links.T)


def _guessed_covariance(deviations: Doubles, mean: Points) -> Doubles:
    """Return a covariance in which each point has its own spread, and neighbours move together."""
    from scipy.linalg import block_diag

    places = np.nan_to_num(mean) / extent(mean)
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    nearness = np.exp(-(distances**2) / (2 * _NEIGHBOUR_DISTANCE**2))
    blocks = []
    for block in range(deviations.shape[1]):
        spreads = _robust_spreads(deviations[:, block], _GUESSED_SPREAD[block])
        shared = _SHARED_VARIANCE[block]
        correlations = shared * nearness + (1 - shared) * np.eye(len(mean))
        blocks.append(np.kron(correlations * np.outer(spreads, spreads), np.eye(2)))
    return block_diag(*blocks)


def _robust_spreads(offsets: Points, guess: float) -> Doubles:
    """Return each landmark's standard deviation in (count, n, 2) offsets.

    Each is drawn towards that of all landmarks, and that one towards `guess`.
    """
    squares = (offsets**2).sum(axis=2)
    counts = np.isfinite(squares).sum(axis=0)
    landmarks = len(counts)
    own = np.log(known_median(squares, 1) / _MEDIAN_CHI_SQUARED + _LEAST_SPREAD**2)
    common = (own @ counts + landmarks * np.log(guess**2)) / (counts.sum() + landmarks)
    log_variances = (counts * own + _GUESS_SHAPES * common) / (counts + _GUESS_SHAPES)
    return np.exp(log_variances / 2)


def _pose_covariance(mean: Points) -> Doubles:
    """Return a wide covariance of shifts, scalings and turns, since alignment is never exact."""
    x, y = np.nan_to_num(mean).T
    ones = np.ones_like(x)
    zeros = np.zeros_like(x)
    motions = np.array([(ones, zeros), (zeros, ones), (x, y), (-y, x)]).mT.reshape(4, -1)
    return motions.T @ motions
