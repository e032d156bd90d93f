"""What the joint method learns from its own errors on labelled instances."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Matrix
from landmark_studio.locate.basics.examples import Example, Examples
from landmark_studio.locate.basics.geometry import as_points, invert, transform
from landmark_studio.locate.joint.search import CHI_SQUARED_90, Calibration, Fit, Joint
from landmark_studio.locate.joint.shape_prior import diagonal_blocks

_DOUBTFUL, _ABSENT = 0.82, 0.25  # of the median support
# The gain and those two supports where nothing could be held out. The templates of one label
# give other objects no support to speak of, so the finder alone decides what is there.
_UNTRIED = 5.0, 0.4, -10.0
_USUAL_KEPT = 0.3
_PRIOR_TRIALS = 10  # by which a landmark's own gain and bias are drawn towards the common ones


class Trial(NamedTuple):
    """One held-out instance, in the unit frame. Levels count from the second."""

    errors: Points  # (levels, n, 2): label less answer, NaN without a label
    claimed: Matrix  # (levels, n, 2, 2): their covariances before calibration
    support: float  # on the second level
    presence: float


def try_on(joint: Joint, example: Example) -> list[Trial]:
    """The trial from the mean shape in the labels' pose, unless no label can be compared."""
    if not example.present.any():
        return []
    start = transform(example.pose, joint.prior.mean)
    fits = joint.descend(example.picture, start, range(1, len(joint.levels)))
    errors = np.array([_errors(example, fit) for fit in fits])
    claimed = np.array([diagonal_blocks(joint.error_covariance(fit)) for fit in fits])
    return [Trial(errors, claimed, fits[0].overall, joint.presence(fits))]


def best_depth(trials: Sequence[Trial], depth: int) -> int:
    """How many of `depth` levels to keep: each finer one must have lowered the error."""
    if not trials:
        return 3
    errors = np.linalg.norm(np.hstack([trial.errors[1 : depth - 1] for trial in trials]), axis=2)
    means = np.nanmean(errors.clip(0, 3 * np.nanmedian(errors)), axis=1)
    price = 1.02 - 0.15 / len(trials)  # of a level; a few trials cannot speak against one
    return 3 + int(np.argmin(means * price ** np.arange(len(means))))


def label_bias(joint: Joint, examples: Examples) -> Points:
    """How far labels lie from the answer, as a rule: labellers lean to one side."""
    count = len(examples.dataset)
    chosen = np.unique(np.linspace(0, count - 1, min(20 + count // 8, 128)).round().astype(int))
    once = replace(examples.settings, copies=1)
    some = replace(examples, dataset=examples.dataset.take(chosen), settings=once)
    errors = [np.zeros_like(joint.prior.mean)]
    for example in some.stream("Calibrating", mirror=False):
        labels = transform(example.pose, example.points)
        (fit,) = joint.descend(example.picture, labels, [len(joint.levels) - 1])
        errors.append(_errors(example, fit))
    each = np.nanmedian(errors, axis=0)
    common = each[joint.prior.seen].mean(axis=0)
    return common + (each - common) * len(errors) / (len(errors) + _PRIOR_TRIALS)


def calibrate(trials: Sequence[Trial], bias: Points, depth: int) -> Calibration:
    """Scale the ellipses of the last of `depth` levels until they hold 90% of the labels."""
    if not trials:
        gain, doubtful, absent = _UNTRIED
        return Calibration(bias, _USUAL_KEPT, np.full(len(bias), gain), doubtful, absent)
    before, last = np.stack([trial.errors[depth - 3 : depth - 1] for trial in trials], 1) - bias
    kept = _best_share(before, last)
    errors = last + kept * (before - last)
    claimed = np.array([trial.claimed[depth - 2] for trial in trials])
    squares = np.vecdot(errors, np.matvec(np.linalg.inv(claimed), errors))
    logs, known = np.log(squares.clip(1e-3)), np.isfinite(squares)
    gains = np.exp(np.nansum(logs - np.nanmean(logs), 0) / (known.sum(axis=0) + _PRIOR_TRIALS))
    gains *= np.quantile((squares / gains)[known], 0.9) / CHI_SQUARED_90
    gains *= 1.05 + 1 / len(trials)  # a few instances understate the tail
    support, presence = np.median([(trial.support, trial.presence) for trial in trials], axis=0)
    return Calibration(bias, kept, gains.clip(0.01, 1e4), _DOUBTFUL * support, _ABSENT * presence)


def _best_share(before: Points, last: Points) -> float:
    """The share of the level before that gives the least error, drawn towards the usual one."""
    shares = np.linspace(0, 0.6, 13)
    means = [np.nanmean(np.linalg.norm(last + each * (before - last), axis=2)) for each in shares]
    return float(np.average([shares[np.argmin(means)], _USUAL_KEPT], weights=[len(last), 2]))


def _errors(example: Example, fit: Fit) -> Points:
    labels = np.where(example.present[:, None], transform(example.pose, example.points), np.nan)
    return transform(invert(fit.scan.pose), labels) - as_points(fit.unit)
