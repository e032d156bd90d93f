"""Predictions made elsewhere: their errors, and what BILBO makes of them."""

from collections.abc import Sequence

import numpy as np

from landmark_studio.analysis.evaluation.evaluate import Found, Outcome, Protocol, assemble, checked
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.grouping import match_names
from landmark_studio.labels import Dataset, Points, Sample
from landmark_studio.labels.derive import Derivation, match_schemes
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Settings
from landmark_studio.locate.basics.shape import ShapeModel, fit_shape_model
from landmark_studio.locate.bilbo import correct_many
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, tracked

GIVEN, CORRECTED = "predictions", "predictions-bilbo"


def evaluate_predictions(
    dataset: Dataset,
    predictions: Dataset,
    protocol: Protocol,
    progress: Progress = silent,
    bilbo: Settings | None = None,
) -> Evaluation:
    """With `bilbo`, each prediction is also corrected by the shapes of the other folds' labels."""
    dataset = checked(dataset, protocol)
    ours, theirs = match_schemes(Derivation.identity(dataset.scheme), predictions.scheme)
    shared, outcomes = ours.dataset(dataset), {}
    pairs = list(zip(shared.samples, predicted_shapes(dataset.samples, predictions), strict=True))
    for sample, shapes in tracked(pairs, "Matching", progress):
        shapes = [theirs.points(shape) for shape in shapes]
        matches = match_shapes([instance.points for instance in sample.instances], shapes)
        found = [None if index is None else Found({GIVEN: shapes[index]}) for index in matches]
        outcomes[sample.image] = Outcome(found, len(shapes) - sum(map(bool, found)))

    notes = []
    if lacking := sum(not shapes for _, shapes in pairs):
        notes.append(f"Images without a prediction, counted as missed: {lacking}.")
    if bilbo:
        split = protocol.split(shared, progress)
        for fold in tracked(range(split.count), "Correcting", progress):
            shape_model = shapes_of(split.training(shared, fold))
            held = split.held_out(shared, fold).samples
            results = [each for sample in held for each in outcomes[sample.image].found if each]
            points = corrected(shape_model, [each.shapes[GIVEN] for each in results], bilbo)
            for each, shape in zip(results, points, strict=True):
                each.shapes[CORRECTED] = shape
    methods = [GIVEN, CORRECTED] if bilbo else [GIVEN]
    title = "Errors of the predictions"
    return assemble(title, dataset, outcomes, ours.scheme, methods, protocol, notes)


def predicted_shapes(samples: Sequence[Sample], predictions: Dataset) -> list[list[Points]]:
    """The predictions for each sample: of the same image file, or else of one named alike."""
    others = predictions.samples
    places = match_names(*([str(s.path) for s in side] for side in (samples, others)))
    shapes = [[] if at is None else [i.points for i in others[at].instances] for at in places]
    if not any(shapes):
        raise StudioError(f"The predictions are for none of the images, such as {samples[0].image}")
    return shapes


def shapes_of(dataset: Dataset) -> ShapeModel:
    """BILBO's model from labels alone."""
    shapes = [i.points for sample in dataset.samples for i in sample.instances]
    shapes = [points for points in shapes if np.isfinite(points[:, 0]).sum() > 2]
    if not shapes:
        raise StudioError("BILBO needs other labelled images, with three points or more")
    return fit_shape_model(np.array(shapes), [None] * len(shapes))


def corrected(model: ShapeModel, shapes: Sequence[Points], settings: Settings) -> Points:
    """BILBO on each shape, in the box that it implies. One that implies none stays as it is."""
    points = np.array(shapes).reshape(-1, *model.mean.shape)
    boxes = model.box_of(points)
    usable = np.isfinite(boxes).all(axis=(1, 2))
    if usable.any():
        points[usable] = correct_many(model, points[usable], boxes[usable], settings)
    return points
