"""Labelling with a model that learns: how good it is, what to label next, and its proposals."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from landmark_studio.analysis.evaluation.evaluate import Protocol, locate_labelled
from landmark_studio.assist.models import proposals_of
from landmark_studio.assist.training import TrainedModels
from landmark_studio.labels import Dataset, Instances, Sample, Scheme
from landmark_studio.labels.matching import mean_distance, ruler_length, shape_radius
from landmark_studio.locate import Model
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import spread
from landmark_studio.workspace.address import WorkspaceAddress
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


def assess(
    address: WorkspaceAddress, trained: TrainedModels, progress: Progress = silent
) -> Assessment:
    with address.open() as workspace:
        scheme, labelled = workspace.scheme, list(trained.fold_of)
        checked = _samples(workspace, spread(labelled, MOST_CHECKED))
        # Each new label shifts the spread, so that in time all of a large set is looked at.
        waiting = _samples(workspace, spread(_unlabelled(workspace), MOST_RANKED, len(labelled)))
    errors = []
    for fold, model in enumerate(trained.folds):
        held = [sample for sample in checked if trained.fold_of[sample.image] == fold]
        errors += _errors(Dataset(scheme, held), model, progress) if model else []
    doubts = parallel_map(partial(_doubt, trained.full), waiting, "Choosing an image", progress)
    doubt = {sample.image: value for sample, value in zip(waiting, doubts, strict=True)}
    found = [error for error in errors if np.isfinite(error).all()]
    pixels, share = np.mean(found, axis=0).tolist() if found else (None, None)
    return Assessment(len(labelled), pixels, share, len(errors) - len(found), doubt)


def propose_all(
    address: WorkspaceAddress, model: Model, progress: Progress = silent
) -> Iterator[dict[str, Instances]]:
    """Batches of proposals for the images without labels, for `Workspace.propose`."""
    with address.open() as workspace:
        scheme, samples = workspace.scheme, _samples(workspace, _unlabelled(workspace))
    batch = {}
    found = parallel_map(partial(_proposals, model, scheme), samples, "Proposing", progress)
    for sample, instances in zip(samples, found, strict=True):
        batch[sample.image] = instances
        if len(batch) == BATCH or sample is samples[-1]:
            yield batch
            batch = {}


def _unlabelled(workspace: Workspace) -> list[str]:
    return [image for image in workspace.images if not workspace.has_labels(image)]


def _samples(workspace: Workspace, images: Sequence[str]) -> list[Sample]:
    samples = []
    for image in images:
        with suppress(StudioError):  # the image list shows what is broken
            samples.append(workspace.sample(image))
    return samples


def _errors(dataset: Dataset, model: Model, progress: Progress) -> list[tuple[float, float]]:
    """For each labelled shape in pixels and in rulers; NaN if it was missed."""
    protocol, errors = Protocol(methods=[method := model.default_method]), []
    outcomes = locate_labelled(dataset, model, protocol, "Checking the model", progress)
    for sample in dataset.samples:
        outcome = outcomes[sample.image]
        for label, found in zip(sample.instances, outcome.found, strict=True):
            if label.present.sum() > 1 and not outcome.problem:
                pixels = mean_distance(found.shapes[method], label.points) if found else np.nan
                errors.append((pixels, pixels / ruler_length(dataset.scheme, label.points)))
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
