"""The second pass of training, which learns the steps from the last level to the answer.

With few labels, each instance is tried on templates that were learned without it. With many, one
instance hardly changes the templates, and their errors are enough to learn a regression from.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.basics.examples import Example, TrainingExamples
from landmark_studio.locate.basics.geometry import as_complex, transform
from landmark_studio.locate.joint.calibration import unit_labels
from landmark_studio.locate.joint.level import LinearLevel
from landmark_studio.locate.joint.level_training import LevelLearner
from landmark_studio.locate.joint.regression import TAP_RADIUS, moved
from landmark_studio.locate.joint.regression_training import (
    Case,
    fit_regression,
    make_case,
    most_cases,
)
from landmark_studio.locate.joint.search import Calibration, JointSolver
from landmark_studio.locate.joint.shape_prior import ShapePrior, fit_shape_prior
from landmark_studio.locate.joint.taps import TapDisc
from landmark_studio.locate.joint.variation import LabelledFit, keep_variation, label_bias

_MOST_LEFT_OUT = 20  # instances
_PRIOR_FOLDS = 4  # the instances that are left out share so many priors

_FEWEST_FOR_REGRESSION = 100  # instances
_FEWEST_CASES = 50  # that could be read and fit into memory
_MOST_TRIALS = 200  # that choose the steps after the regression


def to_leave_out(instances: int) -> list[int]:
    """Return the instances to try the templates without, or none if a regression is due."""
    if instances >= _FEWEST_FOR_REGRESSION:
        return []
    return _evenly_spread(_MOST_LEFT_OUT, instances)


def finish_by_leaving_out(
    learners: list[LevelLearner], prior: ShapePrior, examples: TrainingExamples, shapes: Points
) -> JointSolver:
    """Solve for the levels, and calibrate the answer on variants of the last two."""
    levels = [learner.level(examples.check_cancelled) for learner in learners[:-2]]
    variants = []
    for learner in learners[-2:]:
        numbers = learner.options.left_out
        level, by_instance = learner.level_and_variants(numbers, examples.check_cancelled)
        levels.append(level)
        variants.append(by_instance)
    joint = JointSolver(tuple(levels), prior, Calibration.neutral(len(prior.mean)))

    trials = _try_left_out(joint, variants, examples, shapes)
    bias = joint.calibration.bias if examples.mirror_order is None else label_bias(trials, prior)
    return replace(joint, calibration=keep_variation(trials, bias, len(shapes)))


def finish_with_regression(
    learners: list[LevelLearner], prior: ShapePrior, examples: TrainingExamples, instances: int
) -> JointSolver:
    """Solve for the levels, learn a regression from their errors, and calibrate the answer."""
    levels = tuple(learner.level(examples.check_cancelled) for learner in learners)
    joint = JointSolver(levels, prior, Calibration.neutral(len(prior.mean)))
    taps = TapDisc(TAP_RADIUS, levels[-1].features)
    random = np.random.default_rng(examples.settings.seed)

    cases: list[Case] = []
    trials = []
    numbers = _evenly_spread(most_cases(taps, len(prior.mean)), instances)
    for example in _examples_numbered(examples, numbers):
        start = transform(example.pose, prior.mean)
        solved = joint.solve_all_levels(example.picture, start)
        fit = solved[-1].fit
        labels = unit_labels(example, fit)
        if np.isfinite(prior.pose_of(labels)).all():
            errors = (as_complex(labels) - fit.unit_points) / fit.scores.step
            cases.append(make_case(taps, prior, solved, errors, cases, random))
            trials.append(LabelledFit(prior, fit, labels))

    if len(cases) >= _FEWEST_CASES:
        regression = fit_regression(cases, taps, examples.mirror_order, examples.check_cancelled)
        joint = replace(joint, regression=regression)
        trials = [
            trial._replace(fit=moved(trial.fit, case.moves_by(regression)))
            for trial, case in zip(trials, cases, strict=True)
        ]
    bias = label_bias(trials, prior)
    some = trials[:: len(trials) // _MOST_TRIALS + 1]
    return replace(joint, calibration=keep_variation(some, bias, instances))


def _try_left_out(
    joint: JointSolver,
    variants: list[dict[int, LinearLevel]],
    examples: TrainingExamples,
    shapes: Points,
) -> list[LabelledFit]:
    """Fit instances on the `variants` of the last levels that lack them, from their labels."""
    numbers = sorted(variants[0])
    if len(numbers) < 2:
        return []
    priors: dict[int, ShapePrior] = {}
    for first in range(min(_PRIOR_FOLDS, len(numbers))):
        fold = numbers[first::_PRIOR_FOLDS]
        others = np.delete(shapes, fold, axis=0)
        prior = fit_shape_prior(
            examples.shape, others, examples.mirror_order, examples.check_cancelled
        )
        priors |= dict.fromkeys(fold, prior)

    first_level = len(joint.levels) - len(variants)
    fits = []
    for example in _examples_numbered(examples, numbers):
        prior = priors[example.number]
        levels = *joint.levels[:first_level], *(each[example.number] for each in variants)
        points = transform(example.pose, example.points)
        *_, fit = replace(joint, levels=levels, prior=prior).descend(
            example.picture, points, range(first_level, len(levels))
        )
        labels = unit_labels(example, fit)
        if np.isfinite(prior.pose_of(labels)).all():
            fits.append(LabelledFit(prior, fit, labels))
    return fits


def _examples_numbered(examples: TrainingExamples, numbers: list[int]) -> Iterator[Example]:
    """Yield the instances that have these sorted numbers, reading only their images."""
    wanted = set(numbers)
    samples = []
    first = 0
    for sample in examples.dataset.samples:
        own = [each for number, each in enumerate(sample.instances, first) if number in wanted]
        if own:
            samples.append(replace(sample, instances=tuple(own)))
        first += len(sample.instances)
    dataset = Dataset(examples.dataset.scheme, samples)
    subset = replace(examples, dataset=dataset, settings=replace(examples.settings, copies=1))
    for example in subset.stream("Calibrating", mirror=False):
        yield replace(example, number=numbers[example.number])


def _evenly_spread(most: int, instances: int) -> list[int]:
    return np.unique(np.linspace(0, instances - 1, most).round().astype(int)).tolist()
