"""Fitting each labelled instance with a model that has seen neither its image nor a copy of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.statistics import evenly_spaced
from landmark_studio.analysis.audit.support import ImageEvidence
from landmark_studio.analysis.duplicates import (
    NEAR_DUPLICATE,
    signature,
    signature_of,
    similar_pairs,
)
from landmark_studio.analysis.folds import Split, assign_folds, neighbouring_frames, train_folds
from landmark_studio.labels import Dataset, Instance, Instances, Points, Sample, State
from landmark_studio.labels.matching import finite_mean, match_shapes, mean_distance
from landmark_studio.locate import Model, Settings, train
from landmark_studio.locate.backbone.solver import GuidedSolver
from landmark_studio.locate.basics.arrays import Doubles, Floats
from landmark_studio.locate.basics.geometry import invert, transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.trace import Result
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress

_MOST_TRAINING_IMAGES = 500  # more add time and little accuracy
_FOLDS_BELOW = (16, 4), (200, 3)  # so many images cannot spare half, and get so many folds
_FOLDS = 2
_TOKEN_SHARE = 0.5  # of the support: tokens know the part, and gradients the exact place
_FAR_CELL = 1000  # outside any map

# If labels and fit have less mean support than these, the object is looked for elsewhere.
_POOR_LABEL_SUPPORT = 0.6
_POOR_FIT_SUPPORT = 1.0
_BETTER_SUPPORT = 0.1  # by which an object elsewhere must beat the fit


class FittingTask(NamedTuple):
    """One image to fit."""

    sample: Sample
    starts: Points  # (instances, n, 2): the labels with their obvious faults mended; NaN to skip
    may_be_astray: bool = True  # whether a poor label's object is to be looked for elsewhere


class FittedImage(NamedTuple):
    """What was found in one image."""

    evidence: ImageEvidence  # a row for each instance
    size: tuple[int, int] | None = None  # width and height
    signature: Floats | None = None  # as `duplicates.signature` gives it
    error: str = ""  # why the image could not be read, in which case the two above are None


@dataclass(frozen=True)
class HeldOutFitter:
    """A model for each fold of a data set. `models[k]` has not seen the images of fold k."""

    models: Sequence[Model | None]
    fold_of: dict[str, int]  # by image, for those that the models were trained on
    signatures: Floats  # of those images, in the same order

    @classmethod
    def train(cls, dataset: Dataset, progress: Progress, scheduler: str | None) -> HeldOutFitter:
        """Train the models on the labels of `dataset`, or on an even sample of a large one."""
        if not len(dataset):
            return cls([], {}, np.zeros(0, np.float32))
        chosen = dataset.take(evenly_spaced(len(dataset), _MOST_TRAINING_IMAGES))
        rows = parallel_map(signature, chosen.samples, "Comparing", progress, scheduler=scheduler)
        signatures = np.array(list(rows))
        # Unlike an evaluation, an audit gains from having seen the same subject in other images.
        copies = [pair for pair in similar_pairs(signatures) if pair.similarity >= NEAR_DUPLICATE]
        count = next((count for few, count in _FOLDS_BELOW if len(chosen) < few), _FOLDS)
        neighbours = neighbouring_frames([sample.image for sample in chosen.samples])
        folds = assign_folds([None] * len(chosen), neighbours + copies, count)
        fold_of = {sample.image: fold for sample, fold in zip(chosen.samples, folds, strict=True)}
        # A fold with no readable image would fail, and those images get a finding of their own.
        readable = chosen.take(np.flatnonzero(signatures.any(axis=1)))
        split = Split(fold_of)
        models = train_folds(readable, Settings(), split, progress, scheduler=scheduler)
        # The folds' evidence is weighed on one scale, so all use the network if one needs it.
        backbone = next((model.backbone for model in models if model and model.backbone), None)
        for fold, model in enumerate(models):
            if backbone and model and not model.backbone:
                training = split.training(readable, fold)
                models[fold] = train(training, Settings(backbone=backbone), progress)
        return cls(models, fold_of, signatures)

    def __call__(self, task: FittingTask) -> FittedImage:
        """Fit all instances of one image."""
        sample, starts, may_be_astray = task
        evidence = ImageEvidence.blank(*starts.shape[:2])
        try:
            pixels = sample.load()
        except StudioError as error:
            return FittedImage(evidence, error=str(error))
        image_signature = signature_of(pixels)
        model = self.model_for(sample.image, image_signature)
        if model:
            picture = Picture(pixels)
            _fit_near_labels(model, picture, sample.instances, starts, evidence)
            if may_be_astray:
                _find_lost_objects(model, picture, sample.instances, evidence)
        height, width = pixels.shape[:2]
        return FittedImage(evidence, (width, height), image_signature)

    def model_for(self, image: str, image_signature: Floats) -> Model | None:
        """Return the model that has not seen this image, or else the image most like it."""
        if image in self.fold_of:
            return self.models[self.fold_of[image]]
        if not self.fold_of:
            return None
        most_alike = int(np.argmax(self.signatures @ image_signature))
        return self.models[list(self.fold_of.values())[most_alike]]


def _fit_near_labels(
    model: Model, picture: Picture, labels: Instances, starts: Points, evidence: ImageEvidence
) -> None:
    """Fill in each instance's row of `evidence`."""
    for row, start in enumerate(starts):
        try:
            result = model.refine(picture, start)
        except StudioError:  # too few points
            continue
        evidence.put(row, _evidence_of(model, picture, result, labels[row]))


def _find_lost_objects(
    model: Model, picture: Picture, labels: Instances, evidence: ImageEvidence
) -> None:
    """Where labels and fit both miss the object, replace the fit by the nearest unclaimed one."""
    has_poor_labels = finite_mean(evidence.label_support) < _POOR_LABEL_SUPPORT
    has_poor_fit = finite_mean(evidence.fit_support) < _POOR_FIT_SUPPORT
    is_lost = has_poor_labels & has_poor_fit
    if not is_lost.any():
        return
    unclaimed = objects_apart_from(list(evidence.fits[~is_lost]), model, picture)
    for row in np.flatnonzero(is_lost).tolist():
        if not unclaimed:
            break
        label = labels[row]
        distances = [mean_distance(each.shapes["joint"], label.points) for each in unclaimed]
        nearest = int(np.argmin(distances))
        other = _evidence_of(model, picture, unclaimed[nearest], label)
        gain = finite_mean(other.fit_support) - finite_mean(evidence.fit_support[row])
        if gain > _BETTER_SUPPORT:
            evidence.put(row, other)
            del unclaimed[nearest]


def objects_apart_from(shapes: list[Points], model: Model, picture: Picture) -> list[Result]:
    """Find the objects in the image that none of these shapes stands for."""
    found = model.locate(picture)
    claimed = match_shapes(shapes, [result.shapes["joint"] for result in found])
    return [result for index, result in enumerate(found) if index not in claimed]


def _evidence_of(model: Model, picture: Picture, result: Result, label: Instance) -> ImageEvidence:
    """Return one row of evidence. The image says nothing about a label that is marked occluded."""
    assert result.confidence is not None
    fit = result.shapes["joint"]
    at_label = _support(model, picture, result, label.points)
    at_label[label.states != State.VISIBLE] = np.nan
    return ImageEvidence(fit, result.confidence, at_label, _support(model, picture, result, fit))


def _support(model: Model, picture: Picture, result: Result, points: Points) -> Doubles:
    """Return the support of (n, 2) points by gradients, and by any tokens of the result."""
    support = model.support(picture, points)
    if not (isinstance(model.joint, GuidedSolver) and result.fit and result.fit.tokens):
        return support
    from scipy.ndimage import map_coordinates

    maps = result.fit.tokens._replace(pose=result.fit.scores.pose).maps()
    cells = transform(invert(maps[0].to_image), np.nan_to_num(points))
    heights = [
        map_coordinates(each.values, [[row], [column]], mode="grid-constant")[0]
        for each, (column, row) in zip(maps, cells.clip(-_FAR_CELL, _FAR_CELL), strict=True)
    ]
    return support + _TOKEN_SHARE * (heights / model.joint.locator.usual_heights - support)
