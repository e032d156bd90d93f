"""The figures that benchmarks report besides the mean error: AUC, PCK and OKS.

Each is a `Tally` over the objects, so that it can be resampled. Arrays have a row for each object,
and NaN in place of a point that was not predicted, which counts as wholly wrong.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landmark_studio.locate.basics.arrays import Doubles, Mask

_OKS_THRESHOLDS = np.linspace(0.5, 0.95, 10)  # COCO's


class Tally(NamedTuple):
    """A figure as each object's share in a ratio of sums. Both are 0 for an object left out."""

    totals: Doubles
    counts: Doubles

    @classmethod
    def of(cls, values: Doubles) -> Tally:
        """Return the tally whose figure is the mean of the values that are not NaN."""
        return cls(np.nan_to_num(values), np.isfinite(values).astype(float))

    @property
    def figure(self) -> float | None:
        count = self.counts.sum()
        return float(self.totals.sum() / count) if count else None

    def minus(self, other: Tally) -> Tally:
        """Return the tally of the difference, over the objects that both count."""
        counts = np.minimum(self.counts, other.counts)
        return Tally(np.where(counts > 0, self.totals - other.totals, 0), counts)


@dataclass(frozen=True)
class Agreement:
    """How well a method agrees with the labels, from 0 to 1. The fields are the keys in JSON."""

    auc: float | None  # the area under the cumulative error curve, up to the failure threshold
    pck: float | None  # the share of the labelled points that are correct
    oks: float | None  # the mean object keypoint similarity
    oks_50: float | None  # the share of the objects whose OKS is 0.5 or more
    oks_75: float | None
    oks_recall: float | None  # the mean of such shares from 0.5 to 0.95, which is COCO's AR

    @classmethod
    def of(cls, auc: Tally, pck: Tally, oks: Tally) -> Agreement:
        def share_from(*thresholds: float) -> float | None:
            reached = oks.totals[:, None] >= np.array(thresholds)
            return Tally(reached.mean(axis=1), oks.counts).figure

        shares = share_from(0.5), share_from(0.75), share_from(*_OKS_THRESHOLDS)
        return cls(auc.figure, pck.figure, oks.figure, *shares)


def area_under_curve(object_errors: Doubles, limit: float) -> Tally:
    """Tally the area under the cumulative error curve from 0 to `limit`, as a share of the most.

    The curve rises by one step at each object's error, so the area is exact.
    """
    if not limit:
        return Tally.of(np.full(len(object_errors), np.nan))
    return Tally.of(np.fmax(1 - object_errors / limit, 0))


def correct_keypoints(errors: Doubles, is_labelled: Mask, threshold: float) -> Tally:
    """Tally the share of the labelled points whose error is at most `threshold`."""
    return Tally((errors <= threshold).sum(axis=1, dtype=float), is_labelled.sum(1, dtype=float))


def keypoint_similarity(
    distances: Doubles, is_labelled: Mask, areas: Doubles, sigmas: Doubles
) -> Tally:
    """Tally OKS as COCO defines it, from pixels. An object whose area is NaN is left out."""
    exponents = distances**2 / (2 * areas[:, None] * (2 * sigmas) ** 2)
    similarities = np.nansum(np.exp(-exponents), axis=1) / is_labelled.sum(axis=1)
    return Tally.of(np.where(np.isnan(areas), np.nan, similarities))
