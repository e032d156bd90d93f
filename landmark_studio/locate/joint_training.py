"""Training the joint method in one pass over the images.

On the way, the model so far is tried on the instances that come next. Those held-out errors
choose how many levels to keep, and calibrate the ellipses.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate import geometry
from landmark_studio.locate.examples import Example, Examples
from landmark_studio.locate.geometry import as_points, invert, transform
from landmark_studio.locate.joint import MOST_LEVELS, Calibration, Fit, Joint
from landmark_studio.locate.level_training import LevelLearner
from landmark_studio.locate.shape_prior import ShapePrior, diagonal_blocks, fit_shape_prior

_COARSEST = 32, 7  # cells across the shape, and searched either way
_FINER_RADIUS = 4
_ENOUGH_EXAMPLES = 10
_ENOUGH_SAMPLES = 600
_TRIED = 24  # instances after each stop
_FIRST_STOP = 12  # where a large set decides on its finer levels, since they are slow to learn
_CHI_SQUARED_90 = -2 * np.log(0.1)
_USUAL_GAIN = 3.0


class _Trial(NamedTuple):
    errors: Points  # (levels, n, 2), from the second level on: label less answer, unit frame
    blocks: NDArray[np.float64]  # (levels, n, 2, 2): the covariances that were claimed
    support: float  # on the second level
    presence: float


def train_joint(examples: Examples, shapes: Points) -> Joint:
    """`shapes` are the labels of all instances, in the order of `examples`."""
    shape, order, total = examples.shape, examples.mirror_order, len(shapes)
    scheme = examples.dataset.scheme
    shrinkage = np.array([each.shrinkage for each in examples.settings.for_landmarks(scheme)])
    prior = fit_shape_prior(shape, shapes, order)
    learners = _learners(examples, prior, shapes)

    def so_far(prior: ShapePrior) -> Joint:
        levels = tuple(each.finish(shrinkage, lambda *_: examples.pulse()) for each in learners)
        return Joint(levels, prior, Calibration.neutral(len(scheme)))

    stops = {total // 2, total * 3 // 4} - {0}
    if len(learners) > 3 and total > 4 * _FIRST_STOP:
        stops.add(_FIRST_STOP)
    trials: list[_Trial] = []
    early, last = None, -1
    for example in examples.stream("Learning templates", _ENOUGH_EXAMPLES, mirror=False):
        if example.number > last >= 0:
            if reached := {stop for stop in stops if stop <= example.number}:
                del learners[_best_depth(trials, len(learners), 6) :]
                if last < total // 2:
                    trials.clear()
                stops -= reached
                early = so_far(fit_shape_prior(shape, shapes[: example.number], order))
                span = min(min(stops, default=total), 2 * example.number) - example.number
                due = example.number + np.linspace(0, span - 1, _TRIED).round()
            if early and example.number in due:
                trials.append(_try(early, example))
        last = example.number
        for learner in learners:
            learner.add(example)
    del learners[_best_depth(trials, len(learners), 1) :]
    joint = so_far(prior)
    bias = _bias(joint, examples) if order is not None else np.zeros_like(prior.mean)
    return replace(joint, calibration=_calibrate(trials, bias, len(learners), total))


def _learners(examples: Examples, prior: ShapePrior, shapes: Points) -> list[LevelLearner]:
    """Three levels, and finer ones as far as the images have the pixels."""
    settings, order, size = examples.settings, examples.mirror_order, examples.shape.extent
    plan = [
        _COARSEST,
        (settings.coarse_size, settings.coarse_radius),
        (settings.fine_size, settings.fine_radius),
    ]
    pixels = size * np.nanmedian(np.linalg.norm(prior.pose_of(shapes)[..., 0], axis=1))
    while len(shapes) > 1 and len(plan) < MOST_LEVELS - 1 and 2 * plan[-1][0] <= pixels:
        plan.append((2 * plan[-1][0], _FINER_RADIUS))
    turn = 0.0
    if order is not None:
        mean = examples.shape.masked(prior.mean)
        flip = geometry.fit_mirrored(mean, mean[order])
        turn = float(np.arctan2(-flip[1, 0], -flip[0, 0]) / 2)
    count = len(shapes) * examples.copies(_ENOUGH_EXAMPLES)
    samples = max(settings.background_samples, _ENOUGH_SAMPLES // count)
    return [
        LevelLearner(cells / size, radius, turn, len(prior.mean), order, samples, settings.seed)
        for cells, radius in plan
    ]


def _errors(example: Example, fit: Fit) -> Points:
    labels = np.where(example.present[:, None], transform(example.pose, example.points), np.nan)
    return transform(invert(fit.scan.pose), labels) - as_points(fit.unit)


def _try(joint: Joint, example: Example) -> _Trial:
    start = transform(example.pose, joint.prior.mean)
    fits = joint.descend(example.picture, start, range(len(joint.levels)))
    return _Trial(
        np.array([_errors(example, fit) for fit in fits[2:]]),
        np.array([diagonal_blocks(joint.error_covariance(fit)) for fit in fits[2:]]),
        fits[1].overall,
        joint.presence(fits),
    )


def _best_depth(trials: list[_Trial], depth: int, needed: int) -> int:
    """How many levels to keep: each finer one must have lowered the error."""
    if len(trials) < needed:
        return depth
    errors = np.concatenate([trial.errors[: depth - 2] for trial in trials], axis=1)
    errors = np.linalg.norm(errors, axis=2)
    errors = errors[:, np.isfinite(errors[0])]
    if not errors.size:
        return depth
    means = errors.clip(0, 3 * np.median(errors)).mean(axis=1)
    return 3 + int(np.argmin(means * 1.02 ** np.arange(len(means))))


def _bias(joint: Joint, examples: Examples) -> Points:
    """How far the labels lie from the answer, as a rule: labellers lean to one side."""
    dataset = examples.dataset
    chosen = np.unique(np.linspace(0, len(dataset) - 1, 128).round().astype(int))
    some = replace(
        examples, dataset=dataset.take(chosen), settings=replace(examples.settings, copies=1)
    )
    errors = [np.zeros_like(joint.prior.mean)]
    for example in some.stream("Calibrating", mirror=False):
        start = transform(example.pose, example.points)
        fits = joint.descend(example.picture, start, range(len(joint.levels))[-2:])
        errors.append(_errors(example, fits[-1]))
    each = np.nanmedian(errors, axis=0)
    common = each[joint.prior.seen].mean(axis=0)
    return common + (each - common) * len(errors) / (len(errors) + 15)


def _calibrate(trials: list[_Trial], bias: Points, depth: int, total: int) -> Calibration:
    if not trials:
        return Calibration(bias, np.full(len(bias), _USUAL_GAIN), 0.25, 0.03)
    errors = np.array([trial.errors[depth - 3] for trial in trials]) - bias
    blocks = np.array([trial.blocks[depth - 3] for trial in trials])
    squares = np.vecdot(errors, np.matvec(np.linalg.inv(blocks), errors))
    logs = np.log(squares.clip(1e-3))
    known = np.isfinite(logs)
    deviations = np.nansum(logs - np.nanmean(logs), axis=0)
    gains = np.exp(deviations / (known.sum(axis=0) + 10))
    gains *= np.quantile((squares / gains)[known], 0.9) / _CHI_SQUARED_90
    gains *= 1 + 1.5 / len(trials)  # a few instances understate the tail
    support = np.median([trial.support for trial in trials])
    presence = np.median([trial.presence for trial in trials])
    return Calibration(bias, gains.clip(0.01, 1e4), float(0.82 * support), float(0.25 * presence))
