"""Calibrating the joint method on its own errors.

Training tries the method on labelled instances before it learns from them. Those trials decide how
many levels to keep, how large the ellipses are, and how much support an object usually has.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.examples import Example, TrainingExamples
from landmark_studio.locate.basics.geometry import as_points, invert, transform
from landmark_studio.locate.joint.search import FEWEST_LEVELS, Calibration, JointSolver
from landmark_studio.locate.joint.shape_prior import diagonal_blocks
from landmark_studio.locate.trace import CHI_SQUARED_90, LevelFit

# `Calibration.doubtful` and `absent`, as shares of the trials' median support.
_DOUBTFUL_SHARE = 0.82
_ABSENT_SHARE = 0.25

# The values where nothing could be held out. The templates of one label give other objects no
# support to speak of, so the finder alone decides what is there.
_UNTRIED_GAIN = 5.0
_UNTRIED_DOUBTFUL = 0.4
_UNTRIED_ABSENT = -10.0

# `Calibration.kept` is the best of the candidates, drawn towards a default.
_KEPT_CANDIDATES = np.linspace(0, 0.6, 13)
_DEFAULT_KEPT = 0.3
_DEFAULT_KEPT_TRIALS = 2  # what the default counts for

_COMMON_TRIALS = 10  # what all landmarks' gain and bias count for in one landmark's own
_GAIN_LIMITS = 0.01, 1e4
_GAIN_MARGIN = 1.05

# A further level must lower the error by this factor. A few trials cannot speak against one.
_LEVEL_PRICE = 1.02
_LEVEL_DISCOUNT = 0.15  # divided by the number of trials
_LARGEST_ERROR = 3  # times the median; a lost shape says nothing about a level

# The bias is measured on some images plus a share of the set.
_FEWEST_BIAS_IMAGES = 20
_MOST_BIAS_IMAGES = 128
_BIAS_IMAGE_STRIDE = 8


class Trial(NamedTuple):
    """The method's errors on one instance that it had not learned from.

    Lengths are in unit space. A trial skips the coarsest level, so row 0 is the second level.
    """

    errors: Points  # (levels - 1, n, 2): label minus solution, NaN without a label
    covariances: Doubles  # (levels - 1, n, 2, 2): what the method expected, before calibration
    support: float  # of the shape on the second level
    presence: float  # see `JointSolver.presence`


def run_trial(joint: JointSolver, example: Example) -> Trial:
    """Solve for an example's shape, starting from the mean shape in the pose of its labels."""
    start = transform(example.pose, joint.prior.mean)
    fits = joint.descend(example.picture, start, range(1, len(joint.levels)))
    return Trial(
        errors=np.array([_errors(example, fit) for fit in fits]),
        covariances=np.array([diagonal_blocks(joint.error_covariance(fit)) for fit in fits]),
        support=fits[0].overall_support,
        presence=joint.presence(fits),
    )


def best_depth(trials: Sequence[Trial], depth: int) -> int:
    """Return how many of `depth` levels to keep. Each optional one must have lowered the error."""
    if not trials:
        return FEWEST_LEVELS
    candidates = slice(_last_row(FEWEST_LEVELS), _last_row(depth) + 1)
    errors = np.linalg.norm(np.hstack([trial.errors[candidates] for trial in trials]), axis=2)
    means = np.nanmean(errors.clip(0, _LARGEST_ERROR * np.nanmedian(errors)), axis=1)
    price = _LEVEL_PRICE - _LEVEL_DISCOUNT / len(trials)
    return FEWEST_LEVELS + int(np.argmin(means * price ** np.arange(len(means))))


def label_bias(joint: JointSolver, examples: TrainingExamples) -> Points:
    """Measure the (n, 2) offsets from the solution to the labels, in unit space.

    Labellers lean to one side, which templates that also learn mirror images cannot follow.
    """
    total = len(examples.dataset)
    count = min(_FEWEST_BIAS_IMAGES + total // _BIAS_IMAGE_STRIDE, _MOST_BIAS_IMAGES)
    chosen = np.unique(np.linspace(0, total - 1, count).round().astype(int))
    no_copies = replace(examples.settings, copies=1)
    subset = replace(examples, dataset=examples.dataset.take(chosen), settings=no_copies)
    errors = [np.zeros_like(joint.prior.mean)]  # so that each landmark has at least one value
    for example in subset.stream("Calibrating", mirror=False):
        labels = transform(example.pose, example.points)
        (fit,) = joint.descend(example.picture, labels, [len(joint.levels) - 1])
        errors.append(_errors(example, fit))
    own = np.nanmedian(errors, axis=0)
    common = own[joint.prior.seen].mean(axis=0)
    return common + (own - common) * len(errors) / (len(errors) + _COMMON_TRIALS)


def calibrate(trials: Sequence[Trial], bias: Points, depth: int) -> Calibration:
    """Return the calibration of a method with `depth` levels."""
    if not trials:
        gains = np.full(len(bias), _UNTRIED_GAIN)
        return Calibration(bias, _DEFAULT_KEPT, gains, _UNTRIED_DOUBTFUL, _UNTRIED_ABSENT)
    row = _last_row(depth)
    before_last = np.array([trial.errors[row - 1] for trial in trials]) - bias
    last = np.array([trial.errors[row] for trial in trials]) - bias
    kept = _best_blend(before_last, last)
    errors = last + kept * (before_last - last)
    covariances = np.array([trial.covariances[row] for trial in trials])
    return Calibration(
        bias=bias,
        kept=kept,
        gains=_ellipse_gains(errors, covariances),
        doubtful=_DOUBTFUL_SHARE * np.median([trial.support for trial in trials]),
        absent=_ABSENT_SHARE * np.median([trial.presence for trial in trials]),
    )


def _last_row(depth: int) -> int:
    """Return the row of a trial that holds the last of `depth` levels."""
    return depth - 2


def _ellipse_gains(errors: Points, covariances: Doubles) -> Doubles:
    """Return (n,) factors on the covariances, whose ellipses then hold 90% of the errors."""
    mahalanobis = np.vecdot(errors, np.matvec(np.linalg.inv(covariances), errors))
    known = np.isfinite(mahalanobis)
    logs = np.log(mahalanobis.clip(1e-3))
    gains = np.exp(np.nansum(logs - np.nanmean(logs), 0) / (known.sum(axis=0) + _COMMON_TRIALS))
    gains *= np.quantile((mahalanobis / gains)[known], 0.9) / CHI_SQUARED_90
    gains *= _GAIN_MARGIN + 1 / len(errors)  # a few instances understate the tail
    return gains.clip(*_GAIN_LIMITS)


def _best_blend(before_last: Points, last: Points) -> float:
    """Return the weight of the level before the last that gives the least error."""
    mean_errors = [
        np.nanmean(np.linalg.norm(last + weight * (before_last - last), axis=2))
        for weight in _KEPT_CANDIDATES
    ]
    best = _KEPT_CANDIDATES[np.argmin(mean_errors)]
    return float(np.average([best, _DEFAULT_KEPT], weights=[len(last), _DEFAULT_KEPT_TRIALS]))


def _errors(example: Example, fit: LevelFit) -> Points:
    """Return each label minus the solution, in the fit's unit space."""
    labels = np.where(example.present[:, None], transform(example.pose, example.points), np.nan)
    return transform(invert(fit.scores.pose), labels) - as_points(fit.unit_points)
