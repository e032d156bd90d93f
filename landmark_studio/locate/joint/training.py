"""Training the joint method in one pass over the images.

The pass stops a few times to try the model so far on the instances that come next. Those
held-out errors choose how many levels to keep, and calibrate the ellipses.
"""

from dataclasses import replace

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.examples import Examples
from landmark_studio.locate.basics.geometry import fit_mirrored
from landmark_studio.locate.joint.calibration import (
    Trial,
    best_depth,
    calibrate,
    label_bias,
    try_on,
)
from landmark_studio.locate.joint.level_training import Disc, LevelLearner, Plan
from landmark_studio.locate.joint.search import MOST_LEVELS, Calibration, Joint
from landmark_studio.locate.joint.shape_prior import ShapePrior, fit_shape_prior

_COARSEST = 32, 7  # cells across the shape, and searched either way
_FINER_RADIUS = 4
_MOST_ENLARGEMENT = 1.3  # cells of a finer level to a pixel
_FEW = 8  # instances, under which the outer taps are not worth their time
_ENOUGH_EXAMPLES = 5
_ENOUGH_SAMPLES = 600
_TRIED = 24  # instances after each stop
_FIRST_STOP = 12  # where a large set decides on its finer levels, since they are slow to learn


def train_joint(examples: Examples, shapes: Points) -> Joint:
    """`shapes` are the labels of all instances, in the order of `examples`."""
    shape, order, total = examples.shape, examples.mirror_order, len(shapes)
    prior = fit_shape_prior(shape, shapes, order, examples.pulse)
    learners = _learners(examples, prior, shapes)
    neutral = Calibration.neutral(len(prior.mean))

    stops = {total // 2, total * 3 // 4} - {0}
    if len(learners) > 3 and total > 4 * _FIRST_STOP:
        stops.add(_FIRST_STOP)
    trials: list[Trial] = []
    early, due = None, set[int]()
    for example in examples.stream("Learning templates", _ENOUGH_EXAMPLES, mirror=False):
        done = example.number
        if reached := {stop for stop in stops if stop <= done}:
            stops -= reached
            if len(trials) >= _FIRST_STOP:
                del learners[best_depth(trials, len(learners)) :]
            if total // 2 in reached:
                trials.clear()  # a dozen labels err more than the final model will
            # Trials start on the second level, which therefore stands in for the first.
            levels = [each.level(examples.pulse) for each in learners[1:]]
            early_prior = fit_shape_prior(shape, shapes[:done], order, examples.pulse)
            early = Joint((levels[0], *levels), early_prior, neutral)
            end = min(total, 2 * done, *stops)
            due = set(np.linspace(done, end - 1, _TRIED).astype(int).tolist())
        if early and done in due:
            due.remove(done)
            trials += try_on(early, example)
        for learner in learners:
            learner.add(example)

    del learners[best_depth(trials, len(learners)) :]
    joint = Joint(tuple(each.level(examples.pulse) for each in learners), prior, neutral)
    bias = neutral.bias if order is None else label_bias(joint, examples)
    return replace(joint, calibration=calibrate(trials, bias, len(learners)))


def _learners(examples: Examples, prior: ShapePrior, shapes: Points) -> list[LevelLearner]:
    """Three levels, and finer ones as far as the images have the pixels."""
    settings, order, extent = examples.settings, examples.mirror_order, examples.shape.extent
    sizes = [
        _COARSEST,
        (settings.coarse_size, settings.coarse_radius),
        (settings.fine_size, settings.fine_radius),
    ]
    pixels = extent * np.nanmedian(np.linalg.norm(prior.pose_of(shapes)[..., 0], axis=1))
    finest = min(_MOST_ENLARGEMENT * pixels, 1024) if len(shapes) > 1 else 0
    while len(sizes) < MOST_LEVELS and 2 * sizes[-1][0] <= finest:
        sizes.append((2 * sizes[-1][0], _FINER_RADIUS))

    turn = 0.0
    if order is not None:
        mean = examples.shape.masked(prior.mean)
        flip = fit_mirrored(mean, mean[order])
        turn = float(np.arctan2(-flip[1, 0], -flip[0, 0]) / 2)
    count = len(shapes) * examples.copies(_ENOUGH_EXAMPLES)
    plan = Plan(
        np.array([each.shrinkage for each in settings.for_landmarks(examples.dataset.scheme)]),
        order,
        turn,
        Disc(2.3 if len(shapes) < _FEW else 3.2),
        samples=max(settings.background_samples, _ENOUGH_SAMPLES // count),
        seed=settings.seed,
    )
    return [LevelLearner(plan, cells / extent, radius) for cells, radius in sizes]
