"""Which model speaks for which image, and what it says in the scheme of a data set."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from landmark_studio.assist.settings import locating_settings, needs_training
from landmark_studio.assist.training import TrainedModels
from landmark_studio.labels import (
    Author,
    Instance,
    Instances,
    Points,
    Scheme,
    builtin_scheme,
)
from landmark_studio.locate import Model, Settings, starter_model
from landmark_studio.locate.trace import Result
from landmark_studio.support.wording import counted
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import STARTER_SCHEME, Workspace

ModelChoice = Path | Literal["starter"] | None
"""A model file, the starter model, or None to learn from the labels."""

STARTER_UNTIL = 10  # labelled images, in a set whose points the starter model knows


class ModelChooser:
    def __init__(self, workspace: Workspace, choice: ModelChoice = None) -> None:
        self._workspace = workspace
        self.trained: TrainedModels | None = None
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
        settings = locating_settings(self._workspace, model)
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
        has_own_settings = any(map(needs_training, self._workspace.marks(MarkKind.SETTINGS)))
        return len(self.trained.fold_of) < STARTER_UNTIL and not has_own_settings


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
