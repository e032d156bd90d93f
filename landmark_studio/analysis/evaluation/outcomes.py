"""Pairing what a model finds with the labels, and gathering the pairs into an `Evaluation`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.evaluation.protocol import Protocol
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.labels import Dataset, Points, Sample, Scheme
from landmark_studio.labels.derive import Derivation, match_schemes, select_points
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Model
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress

_BOX_METHOD = "prior"  # the mean shape in the finder's box
_PASS_METHOD = "troll"  # the method whose passes are measured one by one
_LONGEST_NAME_LIST = 120  # characters, in a note


class FoundObject(NamedTuple):
    """What was predicted for one labelled object, in the predictor's own scheme."""

    shapes: dict[str, Points]  # by method
    passes: Sequence[Points] = ()  # the shape after each of TROLL's passes
    box: Points | None = None  # the finder's


class ImageOutcome(NamedTuple):
    """What was predicted for one image."""

    found: Sequence[FoundObject | None]  # for each labelled object; None if it was missed
    unlabelled: int = 0  # how many further objects were found
    problem: str | None = None  # why the image could not be read
    was_trained_on: bool = False


def locate_labelled(
    dataset: Dataset, model: Model, protocol: Protocol, stage: str, progress: Progress
) -> dict[str, ImageOutcome]:
    """Run the model on each image, and pair what it finds with the labels. The keys are images."""
    # Objects are paired by all the points in common, however few of them are evaluated.
    compared = select_points(dataset.scheme, protocol.points)
    if compared.scheme != model.scheme:
        compared = Derivation.identity(dataset.scheme)
    from_labels, from_model = match_schemes(compared, model.scheme)
    methods = list(protocol.methods or model.methods)
    work = partial(_locate_in_image, model, methods, from_labels, from_model)
    outcomes = parallel_map(work, dataset.samples, stage, progress, scheduler=protocol.scheduler)
    return {sample.image: each for sample, each in zip(dataset.samples, outcomes, strict=True)}


def _locate_in_image(
    model: Model,
    methods: list[str],
    from_labels: Derivation,
    from_model: Derivation,
    sample: Sample,
) -> ImageOutcome:
    try:
        picture = Picture(sample.load())
    except StudioError as error:
        return ImageOutcome([None] * len(sample.instances), problem=str(error))
    results = model.locate(picture, {_BOX_METHOD, *methods}, trace=_PASS_METHOD in methods)
    labels = [from_labels.points(instance.points) for instance in sample.instances]

    def match_by(method: str) -> list[int | None]:
        return match_shapes(labels, [from_model.points(each.shapes[method]) for each in results])

    # The finder's box counts first, so that a fit which drifts away is an error and not a miss.
    by_box = match_by(_BOX_METHOD)
    found: list[FoundObject | None] = []
    for index, index_by_fit in zip(by_box, match_by(methods[-1]), strict=True):
        if index is None and index_by_fit not in by_box:
            index = index_by_fit
        if index is None:
            found.append(None)
            continue
        result = results[index]
        passes = [each.corrected for each in result.passes.get(_PASS_METHOD, ())]
        found.append(FoundObject(result.shapes, passes, result.box))
    matched = len(found) - found.count(None)
    return ImageOutcome(found, len(results) - matched, was_trained_on=model.has_seen(picture))


def evaluation_of(
    title: str,
    dataset: Dataset,
    outcomes: Mapping[str, ImageOutcome],
    scheme: Scheme,
    methods: Iterable[str],
    protocol: Protocol,
    notes: Sequence[str] = (),
) -> Evaluation:
    """Gather the images that have an outcome into an evaluation. Their shapes are in `scheme`."""
    chosen = select_points(dataset.scheme, protocol.points)
    from_labels, from_predictions = match_schemes(chosen, scheme)
    unpredicted = [name for name in chosen.scheme.names if name not in from_labels.scheme.names]
    notes = [*notes, *_notes_on(outcomes, unpredicted)]

    images = []
    numbers = []
    labels = []
    found: list[FoundObject | None] = []
    for sample in dataset.samples:
        if sample.image in outcomes:
            found += outcomes[sample.image].found
            for number, instance in enumerate(sample.instances):
                images.append(sample.image)
                numbers.append(number)
                labels.append(instance.points)

    missed = np.full((len(scheme), 2), np.nan)
    shapes = {}
    for method in methods:
        by_object = [each.shapes[method] if each else missed for each in found]
        shapes[method] = from_predictions.points(np.array(by_object))
    passes = []
    for count in range(1, max((len(each.passes) for each in found if each), default=0) + 1):
        # An object on which TROLL stopped early keeps its last shape.
        by_object = [each.passes[:count][-1] if each else missed for each in found]
        passes.append(from_predictions.points(np.array(by_object)))
    return Evaluation(
        title=title,
        points=from_labels,
        images=images,
        instances=numbers,
        labels=np.array(labels),
        shapes=shapes,
        passes=passes,
        subsets=protocol.subset_masks(images),
        notes=notes,
        measure=protocol.measure,
    )


def _notes_on(outcomes: Mapping[str, ImageOutcome], unpredicted: Sequence[str]) -> list[str]:
    """Tell of what the errors leave out. Raise if no image could be read."""
    problems = [outcome.problem for outcome in outcomes.values() if outcome.problem]
    if len(problems) == len(outcomes):
        raise StudioError(problems[0])
    notes = []
    if unpredicted:
        names = shorten(", ".join(unpredicted), _LONGEST_NAME_LIST, placeholder=" …")
        notes.append(f"Landmarks that are not predicted: {len(unpredicted)} ({names}).")
    if problems:
        notes.append(f"Unreadable images, counted as missed: {len(problems)}. {problems[0]}")
    unlabelled = sum(outcome.unlabelled for outcome in outcomes.values())
    if unlabelled:
        notes.append(f"Objects found that match no label: {unlabelled}.")
    return notes
