"""Keeping the variation between shapes, which a search tends to smooth away.

The prior draws the solution towards the mean shape, and so does a blend with a coarser level.
Templates do too, where labels follow the whole shape more than the spot under them. Training
measures all three on fits to its labels, and removes as much as the error of those fits allows.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.geometry import as_points, invert, transform
from landmark_studio.locate.joint.posterior import with_weaker_prior
from landmark_studio.locate.joint.search import Calibration, step_back
from landmark_studio.locate.joint.shape_prior import ShapePrior
from landmark_studio.locate.trace import LevelFit

# The candidates for the fields of `Calibration` that have these names.
_PRIOR_SHARES = 1.0, 0.3
_KEPT = 0.0, 0.2, 0.4
_STRETCHES = np.linspace(0, 0.3, 31)

_FEWEST_TRIALS = 3
_DEFAULT_KEPT = 0.3  # where the trials are fewer
# The share by which a stretch may raise the error, times the number of labels. Few labels measure
# the error too roughly to speak against one.
_ERROR_TOLERANCE = 0.15
_LEAST_VARIANCE = 1e-12

_COMMON_TRIALS = 10  # what all landmarks' bias counts for in one landmark's own


class LabelledFit(NamedTuple):
    """The last level's fit to a training instance, and the prior that it was solved with."""

    prior: ShapePrior
    fit: LevelFit
    labels: Points  # (n, 2) in the fit's unit space, NaN without a label


def label_bias(trials: Sequence[LabelledFit], prior: ShapePrior) -> Points:
    """Measure the (n, 2) offsets from the solution to the labels, in unit space.

    Labellers lean to one side, which templates that also learn mirror images cannot follow.
    """
    errors = [np.zeros_like(prior.mean)]  # so that each landmark has at least one value
    errors += [trial.labels - as_points(trial.fit.unit_points) for trial in trials]
    own = np.nanmedian(errors, axis=0)
    common = own[prior.seen].mean(axis=0)
    return common + (own - common) * len(errors) / (len(errors) + _COMMON_TRIALS)


def keep_variation(trials: Sequence[LabelledFit], bias: Points, instances: int) -> Calibration:
    """Return a calibration with this `bias`, whose other steps to the answer suit the trials."""
    calibration = replace(Calibration.neutral(len(bias)), bias=bias)
    if len(trials) < _FEWEST_TRIALS:
        return replace(calibration, kept=_DEFAULT_KEPT)

    labels = np.array([trial.labels for trial in trials])
    steps_back = np.array([step_back(trial.fit) for trial in trials])
    solutions = {
        share: np.array([with_weaker_prior(trial.fit, trial.prior, share) for trial in trials])
        for share in _PRIOR_SHARES
    }
    answers = {
        (share, kept): as_points(solutions[share] + kept * steps_back) + bias
        for share, kept in product(_PRIOR_SHARES, _KEPT)
    }
    share, kept = min(answers, key=lambda choice: _mean_error(answers[choice], labels))
    stretch = _best_stretch(trials, answers[share, kept], labels, instances)
    return replace(calibration, prior_share=share, kept=kept, stretch=stretch)


def _best_stretch(
    trials: Sequence[LabelledFit], answers: Points, labels: Points, instances: int
) -> float:
    """Return the stretch under which the answers vary as the labels do, if the error allows it."""
    label_variance = answer_variance = _LEAST_VARIANCE
    deviations = []
    for trial, answer in zip(trials, answers, strict=True):
        label_variance += _main_variance(trial.prior, trial.labels)
        with_same_gaps = np.where(np.isnan(trial.labels), np.nan, answer)
        answer_variance += _main_variance(trial.prior, with_same_gaps)
        deviations.append(trial.prior.deviation_of(answer))
    matching = np.sqrt(label_variance / answer_variance) - 1

    candidates: Doubles = np.minimum(_STRETCHES, max(matching, 0))
    errors = np.array(
        [_mean_error(answers + each * np.array(deviations), labels) for each in candidates]
    )
    is_affordable = errors <= errors[0] * (1 + _ERROR_TOLERANCE / instances)
    return float(candidates[is_affordable].max())


def _main_variance(prior: ShapePrior, points: Points) -> float:
    """Return a shape's squared distance from the mean, weighted by the variance of each direction.

    The weights favour the main components of shape over the labels' noise, which has no direction.
    """
    offsets = np.nan_to_num(transform(invert(prior.pose_of(points)), points) - prior.mean).ravel()
    return float(offsets @ prior.covariance.reshape(len(offsets), -1) @ offsets)


def _mean_error(answers: Points, labels: Points) -> float:
    return float(np.nanmean(np.linalg.norm(answers - labels, axis=-1)))
