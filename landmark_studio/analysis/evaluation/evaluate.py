"""How far a model's points lie from the labels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from textwrap import shorten
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.evaluation.scores import ALL, Evaluation, Measure
from landmark_studio.analysis.folds import FOLDS, Split, split_folds, train_folds
from landmark_studio.analysis.grouping import group_images
from landmark_studio.labels import Dataset, Points, Sample, Scheme
from landmark_studio.labels.derive import Derivation, match_schemes, select_points
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import METHODS, Model, Settings
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent

MOST_SUBSETS = 1000
BOOSTING_ROUNDS = 100


@dataclass(frozen=True)
class Protocol:
    """What is compared, and how the folds of a cross-validation are made.

    `points` is as `select_points` takes it; `subsets` and `group_by` as `group_images` does.
    """

    points: str | None = None
    methods: Sequence[str] = ()  # none: all that the model has
    measure: Measure = field(default_factory=Measure)
    subsets: str | None = None
    folds: int = FOLDS
    group_by: str | None = None
    exclude: Collection[str] = ()  # images that are evaluated, but never trained on
    scheduler: str | None = None

    def split(self, dataset: Dataset, progress: Progress) -> Split:
        count, rule = self.folds, self.group_by
        return split_folds(
            dataset, progress, count, rule, exclude=self.exclude, scheduler=self.scheduler
        )


class Found(NamedTuple):
    """What was predicted for one labelled object."""

    shapes: dict[str, Points]
    passes: Sequence[Points] = ()
    box: Points | None = None


class Outcome(NamedTuple):
    """Of one image."""

    found: Sequence[Found | None]  # for each labelled object
    unlabelled: int = 0  # objects that were found besides
    problem: str | None = None  # why the image could not be read
    seen: bool = False  # whether the model trained on it


def evaluate_model(
    dataset: Dataset, model: Model, protocol: Protocol, progress: Progress = silent
) -> Evaluation:
    """Images that the model trained on are left out, unless there are no others."""
    dataset = checked(dataset, protocol)
    match_schemes(select_points(dataset.scheme, protocol.points), model.scheme)
    outcomes = locate_labelled(dataset, model, protocol, "Evaluating", progress)
    title, notes = "Errors of the model", []
    if all(outcome.seen for outcome in outcomes.values() if not outcome.problem):
        title = "Errors of the model on its own training images"
        notes.append("Errors on new images will be larger: cross-validate to measure them.")
    elif seen := [image for image, outcome in outcomes.items() if outcome.seen]:
        outcomes = {image: outcome for image, outcome in outcomes.items() if not outcome.seen}
        notes.append(f"Images left out because the model trained on them: {len(seen)}.")
    methods = protocol.methods or model.methods
    return assemble(title, dataset, outcomes, model.scheme, methods, protocol, notes)


def cross_validate(
    dataset: Dataset, settings: Settings, protocol: Protocol, progress: Progress = silent
) -> Evaluation:
    """Evaluate each fold with a model that is trained on the others."""
    dataset = checked(dataset, protocol)
    settings, split = able_to_run(settings, protocol.methods), protocol.split(dataset, progress)
    chosen = select_points(dataset.scheme, protocol.points).dataset(dataset)
    models = train_folds(chosen, settings, split, progress, scheduler=protocol.scheduler)
    usable = {fold: model for fold, model in enumerate(models) if model}
    if not usable:
        raise too_few()
    outcomes: dict[str, Outcome] = {}
    for fold, model in usable.items():
        stage = f"Evaluating fold {fold + 1} of {split.count}"
        outcomes |= locate_labelled(split.held_out(dataset, fold), model, protocol, stage, progress)
    title = f"Errors by {split.count}-fold cross-validation"
    methods, notes = protocol.methods or model.methods, split_notes(split, dataset, outcomes)
    return assemble(title, dataset, outcomes, model.scheme, methods, protocol, notes)


def checked(dataset: Dataset, protocol: Protocol) -> Dataset:
    """The labelled images. What is wrong with the protocol is raised before any long work."""
    dataset = dataset.labelled()
    if not dataset.samples:
        raise StudioError("There are no labels to evaluate against")
    if unknown := [method for method in protocol.methods if method not in METHODS]:
        raise StudioError(f"No method is named {unknown[0]!r}; use {', '.join(METHODS)}")
    protocol.measure.unit(dataset.scheme)
    select_points(dataset.scheme, protocol.points)
    _subsets([sample.image for sample in dataset.samples], protocol.subsets)
    return dataset


def able_to_run(settings: Settings, methods: Sequence[str]) -> Settings:
    """Viola-Jones is trained only when it is asked for."""
    if "viola-jones" in methods and not settings.viola_jones:
        return settings.updated({"viola_jones": BOOSTING_ROUNDS})
    return settings


def too_few() -> StudioError:
    return StudioError(
        "Cross-validation needs at least two different labelled images that can be read"
    )


def split_notes(split: Split, dataset: Dataset, evaluated: Collection[str]) -> list[str]:
    counts = {
        "Images kept out of training": len(split.excluded & split.fold_of.keys()),
        "Images left out because no model can be trained without them": len(dataset)
        - len(evaluated),
        "Near-duplicate pairs in different folds, because most images form one chain": split.parted,
    }
    return [f"{text}: {count}." for text, count in counts.items() if count]


def locate_labelled(
    dataset: Dataset, model: Model, protocol: Protocol, stage: str, progress: Progress
) -> dict[str, Outcome]:
    """Run the model on each image, and pair what it finds with the labels."""
    ours, theirs = _shared_points(dataset.scheme, model.scheme, protocol.points)
    work = partial(_locate, model, list(protocol.methods or model.methods), ours, theirs)
    outcomes = parallel_map(work, dataset.samples, stage, progress, scheduler=protocol.scheduler)
    return {sample.image: found for sample, found in zip(dataset.samples, outcomes, strict=True)}


def _shared_points(
    labels: Scheme, other: Scheme, points: str | None
) -> tuple[Derivation, Derivation]:
    """Objects are paired by all the points in common, however few of them are evaluated."""
    chosen = select_points(labels, points)
    return match_schemes(chosen if chosen.scheme == other else Derivation.identity(labels), other)


def _locate(
    model: Model, methods: list[str], ours: Derivation, theirs: Derivation, sample: Sample
) -> Outcome:
    try:
        picture = Picture(sample.load())
    except StudioError as error:
        return Outcome([None] * len(sample.instances), problem=str(error))
    results = model.locate(picture, {"prior", *methods}, trace="troll" in methods)
    labels = [ours.points(instance.points) for instance in sample.instances]
    # The finder's box counts first, so that a fit which drifts away is an error and not a miss.
    by_box, by_fit = (
        match_shapes(labels, [theirs.points(result.shapes[method]) for result in results])
        for method in ("prior", methods[-1])
    )
    found: list[Found | None] = []
    for first, second in zip(by_box, by_fit, strict=True):
        index = second if first is None and second not in by_box else first
        if index is None:
            found.append(None)
            continue
        result = results[index]
        passes = [each.corrected for each in result.passes.get("troll", ())]
        found.append(Found(result.shapes, passes, result.box))
    return Outcome(found, len(results) - sum(map(bool, found)), seen=model.has_seen(picture))


def assemble(
    title: str,
    dataset: Dataset,
    outcomes: dict[str, Outcome],
    scheme: Scheme,
    methods: Iterable[str],
    protocol: Protocol,
    notes: Sequence[str] = (),
) -> Evaluation:
    """The evaluation of the images that have an outcome, whose shapes are in `scheme`."""
    chosen = select_points(dataset.scheme, protocol.points)
    ours, theirs = match_schemes(chosen, scheme)
    samples = [sample for sample in dataset.samples if sample.image in outcomes]
    images = [sample.image for sample in samples for _ in sample.instances]
    found = [each for sample in samples for each in outcomes[sample.image].found]
    lacking = np.full((len(scheme), 2), np.nan)

    def stacked(shapes: Iterable[Points]) -> NDArray[np.float64]:
        return theirs.points(np.array(list(shapes)))

    problems = [outcome.problem for outcome in outcomes.values() if outcome.problem]
    if len(problems) == len(outcomes):
        raise StudioError(problems[0])
    notes = list(notes)
    if absent := [name for name in chosen.scheme.names if name not in ours.scheme.names]:
        names = shorten(", ".join(absent), 120, placeholder=" …")
        notes.append(f"Landmarks that are not predicted: {len(absent)} ({names}).")
    if problems:
        notes.append(f"Unreadable images, counted as missed: {len(problems)}. {problems[0]}")
    if unlabelled := sum(outcome.unlabelled for outcome in outcomes.values()):
        notes.append(f"Objects found that match no label: {unlabelled}.")
    pass_count = max((len(each.passes) for each in found if each), default=0)
    return Evaluation(
        title,
        ours,
        images,
        [number for sample in samples for number in range(len(sample.instances))],
        np.array([instance.points for sample in samples for instance in sample.instances]),
        {m: stacked(each.shapes[m] if each else lacking for each in found) for m in methods},
        [
            stacked(each.passes[: number + 1][-1] if each else lacking for each in found)
            for number in range(pass_count)
        ],
        _subsets(images, protocol.subsets),
        notes,
        protocol.measure,
    )


def _subsets(images: Sequence[str], rule: str | None) -> dict[str, NDArray[np.bool_]]:
    if not rule:
        return {}
    distinct = list(dict.fromkeys(images))
    group_of = dict(zip(distinct, group_images(distinct, rule), strict=True))
    groups = np.array([group_of[image] or "(other)" for image in images])
    names = np.unique(groups).tolist()
    if len(names) > MOST_SUBSETS:
        raise StudioError(f"{rule}: makes {len(names)} subsets; the limit is {MOST_SUBSETS}")
    return {f"({name})" if name == ALL else name: groups == name for name in names}
