"""The debugger's work over a whole data set, for the window's background process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from landmark_studio.analysis.evaluation.diagnosis import BilboCases, find_cases, match_cases
from landmark_studio.analysis.evaluation.predictions import predicted_shapes, shapes_of
from landmark_studio.analysis.folds import split_folds
from landmark_studio.assist.models import ModelChoice, ModelChooser
from landmark_studio.assist.training import MOST_IMAGES, train_models
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Points, Sample, Scheme
from landmark_studio.labels.derive import Derivation, match_schemes
from landmark_studio.locate import Model
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import spread
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind


def bilbo_cases(
    address: WorkspaceAddress, choice: ModelChoice, progress: Progress = silent
) -> list[BilboCases]:
    """MLLL on the labelled images, each by the model that the window shows for it."""
    with address.open() as workspace:
        models = ModelChooser(workspace, choice)
        if models.needs_training():
            *_, models.trained = train_models(address, progress)
        groups: dict[Model, list[Sample]] = defaultdict(list)
        for sample in _spread(workspace.dataset(progress).labelled()).samples:
            if model := models.for_image(sample.image)[0]:
                groups[model].append(sample)
        cases = [
            find_cases(
                Dataset(workspace.scheme, samples), model, f"Fold {n} of {len(groups)}", progress
            )
            for n, (model, samples) in enumerate(groups.items(), 1)
        ]
    return [each for each in cases if each]


@dataclass(frozen=True, eq=False)
class ForeignShapes:
    """Predictions made elsewhere, cut to the points that they share with the labels."""

    shared: Derivation  # from the labels' scheme to those points
    points: Points  # (objects, points, 2)
    rows: Mapping[str, tuple[int, int]]  # of `points`, by image
    models: Sequence[ShapeModel | None] = ()  # BILBO's, for each fold and last for other images
    fold_of: Mapping[str, int] = field(default_factory=dict)
    cases: Sequence[BilboCases] = ()

    @property
    def scheme(self) -> Scheme:
        return self.shared.scheme

    def of(self, image: str) -> Points:
        return self.points[slice(*self.rows.get(image, (0, 0)))]

    def model_for(self, image: str) -> ShapeModel | None:
        """One that has not seen the image's labels."""
        return self.models[self.fold_of.get(image, -1)] if self.models else None


def load_predictions(
    address: WorkspaceAddress, path: Path, progress: Progress = silent
) -> Iterator[ForeignShapes]:
    """Yields the predictions as soon as they are read, and again with BILBO's models."""
    predictions = read_dataset(open_source(path), progress)
    with address.open() as workspace:
        dataset, excluded = workspace.dataset(progress), set(workspace.marks(MarkKind.EXCLUDED))
    ours, theirs = match_schemes(Derivation.identity(dataset.scheme), predictions.scheme)
    points: list[Points] = []
    rows = {}
    for sample, shapes in zip(
        dataset.samples, predicted_shapes(dataset.samples, predictions), strict=True
    ):
        if shapes := [shape for shape in shapes if np.isfinite(shape).any()]:
            rows[sample.image] = len(points), len(points) + len(shapes)
            points += shapes
    if not points:
        raise StudioError(f"{path}: has no points for these images")
    foreign = ForeignShapes(ours, theirs.points(np.array(points)), rows)
    yield foreign

    labelled = _spread(dataset.labelled())
    if not labelled.samples:
        return
    split, shared = split_folds(labelled, progress, exclude=excluded), ours.dataset(labelled)
    models = [_shapes(split.training(shared, fold)) for fold in (*range(split.count), None)]
    cases = [
        match_cases(split.held_out(labelled, fold), foreign.of, model, ours)
        for fold, model in enumerate(models[:-1])
        if model
    ]
    yield replace(foreign, models=models, fold_of=dict(split.fold_of), cases=[*filter(None, cases)])


def _shapes(dataset: Dataset) -> ShapeModel | None:
    with suppress(StudioError):
        return shapes_of(dataset)
    return None


def _spread(dataset: Dataset) -> Dataset:
    return Dataset(dataset.scheme, spread(dataset.samples, MOST_IMAGES))
