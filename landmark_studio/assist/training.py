"""The models that the window learns from a data set, and their cache."""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from landmark_studio import locate
from landmark_studio.assist.settings import locating_settings, training_settings
from landmark_studio.labels import Dataset
from landmark_studio.locate import Model, Settings
from landmark_studio.support.directories import cache_directory, name_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import stamp
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.training_set import training_set

MOST_IMAGES = 2000  # spread over a larger set; more would add time and little accuracy
LANDMARKER_SOURCE = Path(locate.__file__).parent


@dataclass(frozen=True)
class TrainedModels:
    """`folds[fold_of[image]]` has not seen that image, and `full` has seen no others."""

    full: Model
    folds: Sequence[Model | None]
    fold_of: Mapping[str, int]
    has_folds: bool = True  # else they are still being trained

    def with_folds_of(self, older: TrainedModels) -> TrainedModels:
        """Meanwhile the older models serve: the older full one has not seen the new labels."""
        fold_of = {image: older.fold_of.get(image, len(older.folds)) for image in self.fold_of}
        return TrainedModels(self.full, [*older.folds, older.full], fold_of, has_folds=False)


def train_models(
    reference: WorkspaceAddress, progress: Progress = silent
) -> Iterator[TrainedModels | None]:
    """Models of the labels as they are now: from the cache, or the full one and then all."""
    from landmark_studio.analysis.folds import can_train, split_folds, train_folds

    with reference.open() as workspace:
        dataset = training_set(workspace, progress, most=MOST_IMAGES)
        settings, source = training_settings(workspace), workspace.source
    home = cache_directory() / "models" / name_for(source.path)
    folder = home / _fingerprint(dataset, settings)
    if (cached := _load(folder)) or not can_train(dataset):
        yield cached
        return
    started = time.perf_counter()
    full = locate.train(dataset, settings, progress)
    seconds = time.perf_counter() - started
    yield TrainedModels(
        full, [None], {sample.image: 0 for sample in dataset.samples}, has_folds=False
    )
    split = split_folds(dataset, progress)
    seconds *= 1 - 1 / max(split.count, 2)
    folds = train_folds(dataset, settings, split, progress, seconds=seconds)
    yield (trained := TrainedModels(full, folds, split.fold_of))
    with suppress(OSError, StudioError):  # a full disk costs only the cache
        _store(trained, folder)


def learned_model(reference: WorkspaceAddress, progress: Progress = silent) -> Model:
    """The model of all the labels as they are now, under all the adopted settings."""
    if (trained := next(train_models(reference, progress))) is None:
        raise StudioError(f"{reference.path}: has no labels to train on")
    with reference.open() as workspace:
        return trained.full.with_settings(locating_settings(workspace, trained.full))


def _fingerprint(dataset: Dataset, settings: Settings) -> str:
    # The landmarker's own files count too, so that an upgrade trains anew.
    code = [(str(file), stamp(file)) for file in sorted(LANDMARKER_SOURCE.rglob("*.py"))]
    images = [sample.reference.fingerprint() for sample in dataset.samples]
    digest = hashlib.sha256(repr((dataset.scheme, settings, code, images)).encode())
    for sample in dataset.samples:
        digest.update(repr((sample.image, len(sample.instances))).encode())
        for instance in sample.instances:
            digest.update(instance.points.tobytes() + instance.states.tobytes())
    return digest.hexdigest()[:24]


def _load(folder: Path) -> TrainedModels | None:
    with suppress(OSError, ValueError, KeyError, StudioError):
        index = json.loads((folder / "folds.json").read_bytes())
        folds = [name and Model.load(folder / name) for name in index["folds"]]
        return TrainedModels(Model.load(folder / "full.model"), folds, index["fold_of"])
    return None


def _store(trained: TrainedModels, folder: Path) -> None:
    """Only the newest models of a data set are kept. The index comes last, as a seal."""
    shutil.rmtree(folder.parent, ignore_errors=True)
    folder.mkdir(parents=True)
    names = [model and f"{number}.model" for number, model in enumerate(trained.folds)]
    for name, model in zip(["full.model", *names], [trained.full, *trained.folds], strict=True):
        if name and model:
            model.save(folder / str(name))
    (folder / "folds.json").write_text(json.dumps({"folds": names, "fold_of": trained.fold_of}))
