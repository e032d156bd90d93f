"""How good the models are so far, and which images they would gain most from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from landmark_studio.analysis.evaluation.outcomes import locate_labelled
from landmark_studio.analysis.evaluation.protocol import Protocol
from landmark_studio.assist.adopted_settings import training_settings
from landmark_studio.assist.error_curve import (
    ErrorCurve,
    MeasuredError,
    ObjectError,
    mean_error,
    placed_by_hand,
    worked_on,
)
from landmark_studio.assist.frame_sample import quick_sample
from landmark_studio.assist.model_training import TrainedModels, fingerprint_of
from landmark_studio.labels import Dataset, Instance, Points, Sample, State
from landmark_studio.labels.matching import ruler_length, shape_radius
from landmark_studio.locate import Model
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.workspace import Workspace

MAX_CHECKED_IMAGES = 60  # labelled images on which the error is measured
MAX_RANKED_IMAGES = 150  # unlabelled images among which the next one to label is chosen

_FEWEST_CHECKED_IMAGES = 2  # one would be judged by models that learned only copies of it
_FEWER_WITH_BACKBONE = 4  # times, for both: the network is slow, and the answer is needed soon
_DOUBT_IF_NOT_FOUND = 1.0  # high, since such an image has most to teach
_DOUBT_IF_UNREADABLE = 0.0  # low, so that the image is never suggested


@dataclass(frozen=True)
class Assessment:
    """How accurate the window's models are so far, and which images they are unsure about."""

    curve: Sequence[MeasuredError]  # from the first that was measured on this set, up to now
    unchanged: int  # labelled images that hold only accepted proposals, and so do not count
    doubt: Mapping[str, float]  # by unlabelled image: the points' uncertainty over the shape's size

    @property
    def error(self) -> MeasuredError:
        return self.curve[-1]


def assess(
    address: WorkspaceAddress, trained: TrainedModels, progress: Progress = silent
) -> Assessment:
    """Measure the models' error on some labelled images, and their doubt on some unlabelled."""
    labelled = list(trained.fold_of)
    fewer = _FEWER_WITH_BACKBONE if trained.full.backbone else 1
    with address.open() as workspace:
        checked = Dataset(workspace.scheme, worked_on(_readable_samples(workspace, labelled)))
        fingerprint = fingerprint_of(checked, training_settings(workspace))
        curve = ErrorCurve(workspace.source.path)
        # Each new label shifts the sample, so that in time all of a large set is looked at.
        unlabelled = _unlabelled_images(workspace)
        most = MAX_RANKED_IMAGES // fewer
        candidates = quick_sample(workspace, unlabelled, most, len(labelled), progress)
        ranked = _readable_samples(workspace, candidates)

    # Accepted proposals carry what one model knew of a label into the folds that hold it out. So
    # the error is measured again only when a person has placed something.
    error = curve.recall(fingerprint)
    if error is None:
        error = MeasuredError(len(checked), fingerprint)
        if len(checked) >= _FEWEST_CHECKED_IMAGES:
            samples = even_sample(checked.samples, MAX_CHECKED_IMAGES // fewer)
            error = _with_figures(error, Dataset(checked.scheme, samples), trained, progress)
    curve.end_with(error)

    doubts = parallel_map(partial(doubt_about, trained.full), ranked, "Choosing an image", progress)
    return Assessment(
        curve=curve.points,
        unchanged=len(labelled) - len(checked),
        doubt={sample.image: doubt for sample, doubt in zip(ranked, doubts, strict=True)},
    )


def _unlabelled_images(workspace: Workspace) -> list[str]:
    return [image for image in workspace.images if not workspace.has_labels(image)]


def _readable_samples(workspace: Workspace, images: Sequence[str]) -> list[Sample]:
    samples = []
    for image in images:
        with suppress(StudioError):  # the window's image list shows what is broken
            samples.append(workspace.sample(image))
    return samples


def _with_figures(
    error: MeasuredError, dataset: Dataset, trained: TrainedModels, progress: Progress
) -> MeasuredError:
    in_pixels = []
    in_rulers = []
    missed = 0
    for label, points in _held_out_points(dataset, trained, progress):
        if points is None:
            missed += 1
            continue
        distances = np.linalg.norm(points - label.points, axis=1)
        is_compared = np.isfinite(distances)
        placed = distances[is_compared & placed_by_hand(label)]
        ruler = ruler_length(dataset.scheme, label.points)
        if len(placed) and ruler > 0:
            accepted = int(is_compared.sum()) - len(placed)
            in_pixels.append(ObjectError(placed, accepted))
            in_rulers.append(ObjectError(placed / ruler, accepted))
    if not in_pixels:
        return error._replace(missed=missed)
    return error._replace(pixels=mean_error(in_pixels), share=mean_error(in_rulers), missed=missed)


def _held_out_points(
    dataset: Dataset, trained: TrainedModels, progress: Progress
) -> Iterator[tuple[Instance, Points | None]]:
    """Yield each label of two points or more, with what a model that has not seen it finds."""
    for fold, model in enumerate(trained.folds):
        if model is None:
            continue
        samples = [sample for sample in dataset.samples if trained.fold_of[sample.image] == fold]
        method = model.default_method
        held_out = Dataset(dataset.scheme, samples)
        protocol = Protocol(methods=[method])
        outcomes = locate_labelled(held_out, model, protocol, "Checking the model", progress)
        for sample in samples:
            outcome = outcomes[sample.image]
            for label, found in zip(sample.instances, outcome.found, strict=True):
                if label.present.sum() > 1 and not outcome.problem:
                    yield label, found.shapes[method] if found else None


def doubt_about(model: Model, sample: Sample) -> float:
    """Return the points' standard deviation over the shape's radius, for the least sure object."""
    try:
        results = model.locate(sample.load())
    except StudioError:
        return _DOUBT_IF_UNREADABLE
    # The results' confidence would not do: it is 1 for every image once the model is good.
    doubts = []
    for result in results:
        if result.covariance is not None:
            variances = result.covariance.trace(axis1=1, axis2=2)
            if result.states is not None and (result.states == State.VISIBLE).any():
                # A hidden point is always in doubt, and has nothing to teach.
                variances = variances[result.states == State.VISIBLE]
            radius = shape_radius(result.shapes[model.default_method])
            doubts.append(np.sqrt(np.nanmean(variances)) / radius)
    return float(max(doubts, default=_DOUBT_IF_NOT_FOUND))
