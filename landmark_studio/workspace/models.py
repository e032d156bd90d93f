"""Which model speaks for which image, and the cache of the models learned from a data set."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio import locate
from landmark_studio.errors import StudioError
from landmark_studio.labels import (
    Author,
    Dataset,
    Instance,
    Instances,
    Points,
    Scheme,
    builtin_scheme,
)
from landmark_studio.locate import SETTINGS, Model, Settings, starter_model
from landmark_studio.locate.trace import Result
from landmark_studio.progress import Progress, silent, tracked
from landmark_studio.workspace.directories import cache_directory, name_for
from landmark_studio.workspace.reference import Reference
from landmark_studio.workspace.saving import counted
from landmark_studio.workspace.settings import KIND
from landmark_studio.workspace.workspace import STARTER_SCHEME, Workspace

T = TypeVar("T")

ModelChoice = Path | Literal["starter"] | None
"""A model file, the starter model, or None to learn from the labels."""

MOST_IMAGES = 2000  # spread over a larger set; more would add time and little accuracy
STARTER_UNTIL = 10  # labelled images, in a set whose points the starter model knows


@dataclass(frozen=True)
class Trained:
    """`folds[fold_of[image]]` has not seen that image, and `full` has seen no others."""

    full: Model
    folds: Sequence[Model | None]
    fold_of: Mapping[str, int]


class Models:
    def __init__(self, workspace: Workspace, choice: ModelChoice = None) -> None:
        self._workspace = workspace
        self.trained: Trained | None = None
        self._tuned: dict[tuple[Model, Settings], Model] = {}
        self.choose(choice)

    def choose(self, choice: ModelChoice) -> None:
        self._loaded = Model.load(choice) if isinstance(choice, Path) else None
        self.choice = choice

    def needs_training(self) -> bool:
        return self.choice is None and self.has_labels()

    def for_image(self, image: str) -> tuple[Model | None, str]:
        """The model, and a phrase that says which it is or why there is none."""
        model, about = self._best_for(image)
        return model and self._with_adopted_settings(model), about

    def _with_adopted_settings(self, model: Model) -> Model:
        """Those that need no training hold at once, and for any model."""
        marks = self._workspace.marks(KIND)
        settings = model.settings.updated(
            {k: v for k, v in marks.items() if not _needs_training(k)}
        )
        if settings == model.settings:
            return model
        tuned = self._tuned.get((model, settings)) or model.with_settings(settings)
        self._tuned = {**dict(list(self._tuned.items())[-4:]), (model, settings): tuned}
        return tuned

    def _best_for(self, image: str) -> tuple[Model | None, str]:
        trained = self.trained
        if isinstance(self.choice, Path):
            return self._loaded, f"Model: {self.choice.name}"
        if self.choice == "starter" or self._starter_is_best():
            return starter_model(), "Starter face model"
        if trained is None:
            return None, "No model yet" if self.has_labels() else "Label one image to get a model"
        if image not in trained.fold_of:
            return trained.full, f"Model learned from {counted(trained.full.instances, 'label')}"
        if (fold := trained.folds[trained.fold_of[image]]) is None:
            return None, "No model yet that has not seen this image"
        return fold, f"Model learned from {counted(fold.instances, 'label')} of other images"

    def has_labels(self) -> bool:
        workspace = self._workspace
        return bool(workspace.unsaved) or any(map(workspace.source.has_labels, workspace.images))

    def _starter_is_best(self) -> bool:
        knows_all = set(self._workspace.scheme.names) <= set(builtin_scheme(STARTER_SCHEME).names)
        if not knows_all or self.trained is None:
            return knows_all
        has_own_settings = any(map(_needs_training, self._workspace.marks(KIND)))
        return len(self.trained.fold_of) < STARTER_UNTIL and not has_own_settings


def has_labels(workspace: Workspace, image: str) -> bool:
    """Counting unsaved edits, and opening no label file that was not edited."""
    with suppress(StudioError):
        if image in workspace.touched:
            return workspace.sample(image).is_labelled
    return workspace.source.has_labels(image)


def columns_of(model: Model, scheme: Scheme) -> NDArray[np.intp]:
    """For each landmark of `scheme`, the model's of that name, or -1."""
    theirs = {name: index for index, name in enumerate(model.scheme.names)}
    return np.array([theirs.get(name, -1) for name in scheme.names], dtype=np.intp)


def taken(points: Points, columns: NDArray[np.intp]) -> Points:
    return np.where(columns[:, None] >= 0, points[columns], np.nan)


def proposals_of(model: Model, results: Sequence[Result], scheme: Scheme) -> Instances:
    columns = columns_of(model, scheme)
    shapes = (taken(result.shapes[model.default_method], columns) for result in results)
    proposals = (Instance.of(shape, authors=Author.PROPOSAL) for shape in shapes)
    return tuple(instance for instance in proposals if instance.present.any())


def train_models(reference: Reference, progress: Progress = silent) -> Trained | None:
    """Models of the labels as they are now, from the cache if they have not changed."""
    from landmark_studio.analysis.folds import cross_train

    with reference.open() as workspace:
        dataset, marks = _training_sample(workspace, progress), workspace.marks(KIND)
        settings = Settings().updated({k: v for k, v in marks.items() if _needs_training(k)})
        home = cache_directory() / "models" / name_for(workspace.source.path)
    if not len(dataset):
        return None
    folder = home / _fingerprint(dataset, settings)
    with suppress(OSError, ValueError, KeyError, StudioError):
        return _load(folder)
    models = cross_train(dataset, settings, progress)
    trained = Trained(models.full, models.folds, dict(models.fold_of))
    with suppress(OSError, StudioError):  # a full disk costs only the cache
        _store(trained, folder)
    return trained


def _needs_training(setting: str) -> bool:
    return SETTINGS[setting.partition("@")[0]].needs_training


def spread(items: Sequence[T], most: int = MOST_IMAGES, shift: int = 0) -> Sequence[T]:
    """At most `most` of them, evenly spaced. Another `shift` gives others."""
    step = len(items) // most + 1
    return items[shift % step :: step]


def _training_sample(workspace: Workspace, progress: Progress) -> Dataset:
    excluded = workspace.marks("excluded")
    images = [
        image
        for image in workspace.images
        if image not in excluded and has_labels(workspace, image)
    ]
    samples = []
    for image in tracked(spread(images), "Reading labels", progress):
        with suppress(StudioError):  # the image list shows what is broken
            sample = workspace.sample(image)
            has_shape = any(instance.present.sum() > 1 for instance in sample.instances)
            if has_shape and sample.path and sample.path.is_file():
                samples.append(sample)
    return Dataset(workspace.scheme, samples)


def _fingerprint(dataset: Dataset, settings: Settings) -> str:
    # The landmarker's own files count too, so that an upgrade trains anew.
    code = sorted(Path(locate.__file__).parent.glob("*.py"))
    files = [*code, *(sample.path for sample in dataset.samples if sample.path)]
    stamps = [(str(file), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    loaders = [repr(sample.load) for sample in dataset.samples]
    digest = hashlib.sha256(repr((dataset.scheme, settings, stamps, loaders)).encode())
    for sample in dataset.samples:
        digest.update(repr((sample.image, len(sample.instances))).encode())
        for instance in sample.instances:
            digest.update(instance.points.tobytes() + instance.states.tobytes())
    return digest.hexdigest()[:24]


def _load(folder: Path) -> Trained:
    index = json.loads((folder / "folds.json").read_bytes())
    folds = [name and Model.load(folder / name) for name in index["folds"]]
    return Trained(Model.load(folder / "full.model"), folds, index["fold_of"])


def _store(trained: Trained, folder: Path) -> None:
    """Only the newest models of a data set are kept. The index comes last, as a seal."""
    shutil.rmtree(folder.parent, ignore_errors=True)
    folder.mkdir(parents=True)
    names = [model and f"{number}.model" for number, model in enumerate(trained.folds)]
    for name, model in zip(["full.model", *names], [trained.full, *trained.folds], strict=True):
        if name and model:
            model.save(folder / str(name))
    (folder / "folds.json").write_text(json.dumps({"folds": names, "fold_of": trained.fold_of}))
