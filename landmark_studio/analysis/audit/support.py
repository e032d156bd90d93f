"""How well the image bears out a label where it is. A rare shape is not a wrong one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit.usual import Array, Rows, median
from landmark_studio.labels import Points
from landmark_studio.labels.matching import known_mean

EVEN = 0.25  # of a landmark's usual support: a loss that speaks neither for nor against a label
WEIGHT = 1.5  # log odds for losing all of it, at one point
MOST_POINTS = 9  # more add nothing, since neighbours see the same pixels
LEAST_SPREAD = 0.04  # of a whole shape's support


class Evidence(NamedTuple):
    """The model's fits, and the image's support at each label and at each fitted point."""

    fits: Points
    at_labels: Array
    at_fits: Array

    def take(self, rows: Rows) -> Evidence:
        return Evidence(*(column[rows] for column in self))


class Support(NamedTuple):
    losses: Array  # (count, n): at the label against the fit, as a share of the usual support
    at_fits: Array  # (count,): of the whole fit, as such a share
    lost: Array  # (count,): how little the labels have of the fit's support, in robust spreads

    @classmethod
    def of(cls, evidence: Evidence, trusted: Rows) -> Support:
        level = median(evidence.at_fits[trusted], 1).clip(0.5)
        at_labels = evidence.at_labels / level
        at_fits = np.where(np.isfinite(at_labels), evidence.at_fits / level, np.nan)
        losses = at_fits - at_labels
        whole = mean_over(losses) / mean_over(at_fits).clip(0.3)
        whole -= median(whole[trusted], 0)
        spread = max(1.48 * median(np.abs(whole[trusted]), 0), LEAST_SPREAD)
        # A few points say less about the whole than many.
        share = (np.isfinite(losses).sum(axis=1) / MOST_POINTS).clip(0, 1)
        losses -= median(losses[trusted], 0)
        spreads = np.sqrt(mean_over(losses[trusted].T ** 2)) + 0.05
        losses *= np.median(spreads) / spreads  # a point that can slide along an edge counts less
        return cls(losses, mean_over(at_fits), whole / spread * share**0.5)

    def take(self, rows: Rows) -> Support:
        return Support(*(column[rows] for column in self))

    def against(self, named: NDArray[np.bool_]) -> Array:
        """The log odds that it adds against these points of each instance."""
        loss = mean_over(np.where(named, self.losses, np.nan)).clip(-1, 1)
        return WEIGHT * (loss - EVEN) * np.sqrt(named.sum(axis=1).clip(0, MOST_POINTS))


def mean_over(values: Array) -> Array:
    """Each row's mean of its known values; 0 without any."""
    return np.nan_to_num(known_mean(values))
