"""What BILBO and TROLL did to an object, and what other settings would do to a set."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.evaluation.evaluate import Protocol, locate_labelled
from landmark_studio.analysis.evaluation.scores import Measure
from landmark_studio.labels import Dataset, Points
from landmark_studio.labels.derive import Derivation, match_schemes
from landmark_studio.labels.matching import known_mean, match_shapes, mean_distance
from landmark_studio.locate import Model, Settings
from landmark_studio.locate.basics.geometry import invert, transform
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.bilbo import correct_many
from landmark_studio.locate.trace import Pass, ScoreMap
from landmark_studio.support.progress import Progress, silent

_NO_CHANGE = 1e-9


def outside_regions(maps: Sequence[ScoreMap], labels: Points) -> NDArray[np.intp]:
    """The landmarks whose label lies where the search did not look (Fig. 19)."""
    if not maps:
        return np.zeros(0, np.intp)
    cells = transform(invert(np.array([each.to_image for each in maps])), labels[:, None])[:, 0]
    ends = np.array([each.values.shape[::-1] for each in maps]) - 0.5
    return np.flatnonzero(((cells < -0.5) | (cells > ends)).any(axis=1))


@dataclass(frozen=True)
class PassReport:
    """Distances are means over the landmarks, in pixels."""

    before: Points  # the last pass's result, or where the first one started
    movement: float
    error: float
    replaced: NDArray[np.intp]
    outside: NDArray[np.intp]


def report_passes(passes: Sequence[Pass], labels: Points) -> list[PassReport]:
    """`labels` are in the model's scheme, NaN where there is none."""
    befores = [passes[0].start, *(each.corrected for each in passes[:-1])]
    return [
        PassReport(
            before,
            mean_distance(each.corrected, before),
            mean_distance(each.corrected, labels),
            np.flatnonzero(np.any([step.replaced for step in each.steps], axis=0)),
            outside_regions(each.maps, labels),
        )
        for each, before in zip(passes, befores, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class BilboCases:
    """A locator's points for labelled objects that `shape` has not seen, one row for each."""

    shape: ShapeModel
    images: Sequence[str]
    points: Points
    boxes: Points
    labels: Points  # of the points that labels and model share
    shared: Derivation  # from the model's points to those
    units: NDArray[np.float64]  # pixels in one unit of error

    def errors(self, settings: Settings | None) -> NDArray[np.float64]:
        """Eq. 20 for each object after BILBO, or without settings before it."""
        points = self.points
        if settings:
            points = correct_many(self.shape, points, self.boxes, settings)
        distances = np.linalg.norm(self.shared.points(points) - self.labels, axis=2)
        return known_mean(distances) / self.units


def find_cases(
    dataset: Dataset, model: Model, stage: str, progress: Progress = silent
) -> BilboCases | None:
    """From MLLL. None if it finds no labelled object in an image that is new to the model."""
    ours, theirs = match_schemes(Derivation.identity(dataset.scheme), model.scheme)
    outcomes = locate_labelled(dataset, model, Protocol(methods=["mlll"]), stage, progress)
    rows = [
        (sample.image, found.shapes["mlll"], found.box, instance.points)
        for sample in dataset.samples
        for instance, found in zip(sample.instances, outcomes[sample.image].found, strict=True)
        if found and not outcomes[sample.image].seen
    ]
    return _cases(rows, model.shape, ours, theirs)


def match_cases(
    dataset: Dataset, predicted: Callable[[str], Points], shape: ShapeModel, ours: Derivation
) -> BilboCases | None:
    """From each image's predictions made elsewhere, which are of the points that `ours` gives."""
    rows = []
    for sample in dataset.samples:
        shapes = list(predicted(sample.image))
        matches = match_shapes([ours.points(each.points) for each in sample.instances], shapes)
        rows += [
            (sample.image, shapes[index], shape.box_of(shapes[index]), instance.points)
            for instance, index in zip(sample.instances, matches, strict=True)
            if index is not None
        ]
    return _cases(rows, shape, ours, Derivation.identity(ours.scheme))


def _cases(
    rows: Sequence[tuple], shape: ShapeModel, ours: Derivation, theirs: Derivation
) -> BilboCases | None:
    if not rows:
        return None
    images, *columns = zip(*rows, strict=True)
    points, boxes, labels = map(np.array, columns)
    units = Measure().units(ours.source, labels)
    return BilboCases(shape, images, points, boxes, ours.points(labels), theirs, units)


@dataclass(frozen=True)
class Tally:
    """What BILBO does to a set. Errors are means, in percent of the ruler."""

    gains: dict[str, float]  # by image: the fall in its objects' errors
    before: float
    after: float

    @property
    def helped(self) -> dict[str, float]:
        return {image: gain for image, gain in self.gains.items() if gain > _NO_CHANGE}

    @property
    def harmed(self) -> dict[str, float]:
        return {image: -gain for image, gain in self.gains.items() if gain < -_NO_CHANGE}


def tally(cases: Iterable[BilboCases], settings: Settings) -> Tally:
    gains: dict[str, float] = {}
    errors = []
    for each in cases:
        pairs = zip(each.errors(None).tolist(), each.errors(settings).tolist(), strict=True)
        for image, (before, after) in zip(each.images, pairs, strict=True):
            if before >= 0:  # not NaN, which it is without a ruler
                gains[image] = gains.get(image, 0) + before - after
                errors.append((before, after))
    return Tally(gains, *(np.mean(errors, axis=0).tolist() if errors else (np.nan, np.nan)))
