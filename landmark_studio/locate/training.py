"""From labels to a model."""

from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain

import numpy as np

from landmark_studio.labels import Dataset
from landmark_studio.locate.basics.examples import Examples
from landmark_studio.locate.basics.shape import fit_shape_model
from landmark_studio.locate.finding.finder import FinderFit, train_finder
from landmark_studio.locate.joint.training import train_joint
from landmark_studio.locate.model import Model
from landmark_studio.locate.paper.haar import train_haar
from landmark_studio.locate.paper.pixels import rebuild_subspaces, train_subspaces
from landmark_studio.locate.paper.prior import fit_histograms
from landmark_studio.locate.settings import PRESETS, Settings, Stage
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent


def train(
    dataset: Dataset,
    settings: Settings = PRESETS["default"],
    progress: Progress = silent,
    *,
    finder: FinderFit | None = None,
    reuse: Model | None = None,
) -> Model:
    """Learn from the confirmed labels. Images that cannot be read are listed in `Model.skipped`.

    `finder` is one already fitted to exactly these samples. `reuse` is a model of these same
    labels under other settings: whatever the change leaves valid is taken from it.
    """
    each_landmark = settings.for_landmarks(dataset.scheme)
    if reuse and (stage := reuse.settings.stage_of_change(settings)) < Stage.TRAINING:
        if stage == Stage.RUN:
            return reuse.with_settings(settings)
        if subspaces := rebuild_subspaces(reuse.subspaces, each_landmark, progress):
            return replace(reuse, settings=settings, subspaces=subspaces)

    usable, places = _usable(dataset)
    shapes = np.array([each.points for sample in usable.samples for each in sample.instances])
    with _one_blas_thread():
        if reuse:
            found, shape = reuse.finder, reuse.shape
        else:
            fit = finder or train_finder(usable, progress)
            boxes = [fit.boxes[i][j] for i, j in places] if finder else list(chain(*fit.boxes))
            found, shape = fit.finder, fit_shape_model(shapes, boxes)

        examples = Examples(usable, shape, settings, progress)
        joint = train_joint(examples, shapes)
    return Model(
        dataset.scheme,
        settings,
        found,
        shape,
        fit_histograms(shape, shapes, dataset.scheme),
        joint,
        len(shapes),
        np.array(sorted(examples.checksums), np.uint32),
        train_subspaces(examples) if settings.templates == "pixels" else (),
        train_haar(examples) if settings.viola_jones else None,
        tuple(examples.skipped.values()),
    )


def _one_blas_thread() -> AbstractContextManager[object]:
    """The products are small, and NumPy's and SciPy's idle threads would hinder each other."""
    import scipy.linalg  # noqa: F401  (so that its library is limited too)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _usable(dataset: Dataset) -> tuple[Dataset, list[tuple[int, int]]]:
    """The instances that can be registered, and where each was in `dataset`."""
    samples, places = [], []
    for i, sample in enumerate(dataset.samples):
        kept = []
        for j, instance in enumerate(each.confirmed() for each in sample.instances):
            if len(instance) != len(dataset.scheme):
                raise StudioError(
                    f"{sample.image}: instance {j} has {len(instance)} points, "
                    f"but the scheme has {len(dataset.scheme)}"
                )
            points = instance.points[instance.present]
            if (points != points[:1]).any():
                kept.append(instance)
                places.append((i, j))
        if kept:
            samples.append(replace(sample, instances=tuple(kept)))
    if not samples:
        raise StudioError("Nothing to train on: label at least two points of one object")
    return Dataset(dataset.scheme, samples), places
