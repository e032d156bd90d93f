"""How sure a difference between two methods is, by a paired bootstrap over the images.

Objects in one image share its faults, so images are drawn, and not objects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from landmark_studio.analysis.evaluation.metrics import Tally
from landmark_studio.locate.basics.arrays import Doubles

CONFIDENCE = 95  # percent
RESAMPLES = 2000

_SEED = 0
_DRAWS_AT_ONCE = 2_000_000  # which bounds the memory


@dataclass(frozen=True)
class Difference:
    """One method's figure minus another's, with its interval. The fields are the keys in JSON."""

    difference: float | None
    low: float | None  # None with fewer than two images
    high: float | None
    images: int  # that the difference was measured on


def with_intervals[K](differences: Mapping[K, Tally], images: Sequence[str]) -> dict[K, Difference]:
    """Give each difference its percentile interval. `images` names each object's image."""
    if not differences:
        return {}
    _, numbers = np.unique(np.array(images, str), return_inverse=True)
    totals = np.array([np.bincount(numbers, each.totals) for each in differences.values()])
    counts = np.array([np.bincount(numbers, each.counts) for each in differences.values()])
    ratios = _resampled_ratios(totals, counts)
    tail = (100 - CONFIDENCE) / 2
    results = {}
    for row, (key, tally) in enumerate(differences.items()):
        measured = int(np.count_nonzero(counts[row]))
        low = high = None
        if measured > 1:
            low, high = np.nanpercentile(ratios[row], [tail, 100 - tail]).tolist()
        results[key] = Difference(tally.figure, low, high, measured)
    return results


def _resampled_ratios(totals: Doubles, counts: Doubles) -> Doubles:
    """Return (figures, RESAMPLES) ratios of sums from (figures, images) terms.

    All figures see the same draws, so an interval does not depend on what else is compared.
    """
    images = totals.shape[1]
    generator = np.random.default_rng(_SEED)
    at_once = max(1, _DRAWS_AT_ONCE // max(images, 1))
    ratios = []
    for start in range(0, RESAMPLES, at_once):
        draws = generator.integers(images, size=(min(at_once, RESAMPLES - start), images))
        times_drawn = np.array([np.bincount(each, minlength=images) for each in draws], float).T
        with np.errstate(invalid="ignore"):  # NaN where no drawn image has the figure
            ratios.append((totals @ times_drawn) / (counts @ times_drawn))
    return np.hstack(ratios)
