"""Labelling with a model that learns: how good it is, what to label next, and its proposals."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from landmark_studio.analysis.parallel import parallel_map
from landmark_studio.errors import StudioError
from landmark_studio.labels import Instances, Sample, Scheme
from landmark_studio.labels.matching import match_shapes, ruler_length, shape_radius
from landmark_studio.locate import Model
from landmark_studio.progress import Progress, silent, tracked
from landmark_studio.workspace.models import Trained, has_labels, proposals_of, spread
from landmark_studio.workspace.reference import Reference
from landmark_studio.workspace.workspace import Workspace

MOST_CHECKED = 60  # labelled images behind the error
MOST_RANKED = 150  # unlabelled images looked at for the next suggestion
BATCH = 20


@dataclass(frozen=True)
class Assessment:
    """Errors are means over labelled points, by models that did not train on them."""

    labelled: int
    pixels: float | None
    share: float | None  # of the scheme's ruler
    missed: int
    doubt: Mapping[str, float]  # of unlabelled images: uncertainty over size; 1 if none is found


def assess(reference: Reference, trained: Trained, progress: Progress = silent) -> Assessment:
    with reference.open() as workspace:
        scheme, labelled = workspace.scheme, list(trained.fold_of)
        checked = _samples(workspace, spread(labelled, MOST_CHECKED))
        # Each new label shifts the spread, so that in time all of a large set is looked at.
        waiting = _samples(workspace, spread(_unlabelled(workspace), MOST_RANKED, len(labelled)))
    errors: list[tuple[float, float] | None] = []
    for sample in tracked(checked, "Checking the model", progress):
        if model := trained.folds[trained.fold_of[sample.image]]:
            with suppress(StudioError):
                errors += _errors(model, scheme, sample)
    doubts = parallel_map(partial(_doubt, trained.full), waiting, "Choosing an image", progress)
    doubt = {sample.image: value for sample, value in zip(waiting, doubts, strict=True)}
    found = [error for error in errors if error is not None]
    pixels, share = np.mean(found, axis=0).tolist() if found else (None, None)
    return Assessment(len(labelled), pixels, share, len(errors) - len(found), doubt)


def propose_all(
    reference: Reference, model: Model, progress: Progress = silent
) -> Iterator[dict[str, Instances]]:
    """Batches of proposals for the images without labels, for `Workspace.propose`."""
    with reference.open() as workspace:
        scheme, samples = workspace.scheme, _samples(workspace, _unlabelled(workspace))
    batch = {}
    found = parallel_map(partial(_proposals, model, scheme), samples, "Proposing", progress)
    for sample, instances in zip(samples, found, strict=True):
        batch[sample.image] = instances
        if len(batch) == BATCH or sample is samples[-1]:
            yield batch
            batch = {}


def _unlabelled(workspace: Workspace) -> list[str]:
    return [image for image in workspace.images if not has_labels(workspace, image)]


def _samples(workspace: Workspace, images: Sequence[str]) -> list[Sample]:
    samples = []
    for image in images:
        with suppress(StudioError):  # the image list shows what is broken
            samples.append(workspace.sample(image))
    return samples


def _errors(model: Model, scheme: Scheme, sample: Sample) -> list[tuple[float, float] | None]:
    labels = [instance.points for instance in sample.instances if instance.present.sum() > 1]
    found = [result.shapes[model.default_method] for result in model.locate(sample.load())]
    errors: list[tuple[float, float] | None] = []
    for label, index in zip(labels, match_shapes(labels, found), strict=True):
        distances = np.hypot(*(found[index] - label).T) if index is not None else np.array([])
        distances = distances[np.isfinite(distances)]
        mean = float(distances.mean()) if distances.size else None
        errors.append(None if mean is None else (mean, mean / ruler_length(scheme, label)))
    return errors


def _doubt(model: Model, sample: Sample) -> float:
    try:
        results = model.locate(sample.load())
    except StudioError:
        return 0.0
    # Not the confidence, which is 1 for every image once the model is good.
    spreads = [
        np.sqrt(np.nanmean(result.covariance.trace(axis1=1, axis2=2)))
        / shape_radius(result.shapes[model.default_method])
        for result in results
        if result.covariance is not None
    ]
    return float(max(spreads, default=1))


def _proposals(model: Model, scheme: Scheme, sample: Sample) -> Instances:
    try:
        results = model.locate(sample.load())
    except StudioError:
        return ()
    return proposals_of(model, results, scheme)
