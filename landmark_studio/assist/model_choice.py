"""Choosing the model that serves an image."""

from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from landmark_studio import locate
from landmark_studio.assist.added_landmarks import lacking_added
from landmark_studio.assist.adopted_settings import locating_settings, needs_training
from landmark_studio.assist.model_training import TrainedModels
from landmark_studio.labels import builtin_scheme
from landmark_studio.labels.starter_recipes import STARTER_SCHEME, starter_recipes, starter_serves
from landmark_studio.locate import Settings
from landmark_studio.support.wording import counted
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace

if TYPE_CHECKING:
    from landmark_studio.locate import Model


STARTER: Final = "starter"
NO_MODEL: Final = "none"
STARTER_DESCRIPTION = "Starter face model"
LEARNED_DESCRIPTION = "Model learned from"  # how that of a model of the set's labels begins

type ModelChoice = Path | Literal["starter", "none"] | None
"""What the user wants to predict with: a model file, the bundled face model, nothing, or None.

None means models that are learned from the data set's own labels.
"""

MIN_IMAGES_TO_BEAT_STARTER = 10  # labelled images, in a set whose landmarks the starter knows
MIN_IMAGES_TO_BEAT_RECIPES = 3  # in another face scheme, whose customs only its own labels teach
_MAX_ADJUSTED_MODELS = 5  # enough for the full model and its folds


class ServingModel(NamedTuple):
    """The model for one image, with a phrase that says which it is or why there is none."""

    model: Model | None
    description: str


class ModelChooser:
    """Decides which model predicts for each image of a data set.

    If the user has chosen no model, a labelled image gets one that has not trained on it, since
    a model that has would merely repeat the labels. The owner of the chooser does the training,
    and sets `trained`.
    """

    def __init__(self, workspace: Workspace, choice: ModelChoice = None) -> None:
        self._workspace = workspace
        self.trained: TrainedModels | None = None
        self._adjusted: dict[tuple[Model, Settings], Model] = {}
        self.choose(choice)

    def choose(self, choice: ModelChoice) -> None:
        """Take the user's choice. Raises `StudioError` if it is a file that cannot be loaded."""
        model = None
        if isinstance(choice, Path):
            from landmark_studio.assist.model_landmarks import with_present_names  # slow to import

            model = with_present_names(locate.Model.load(choice), self._workspace)
        self._model_from_file = model
        self.choice = choice

    def has_labels(self) -> bool:
        """Whether the data set has any label file or unsaved edit to learn from."""
        workspace = self._workspace
        return workspace.has_unsaved_labels or workspace.source.has_any_labels()

    def needs_training(self) -> bool:
        """Whether models are to be learned from the labels."""
        return self.choice is None and self.has_labels()

    def for_image(self, image: str) -> ServingModel:
        """Return the model that serves the image, under the data set's adopted settings."""
        model, description = self._best_for(image)
        if model is not None:
            model = self._with_adopted_settings(model)
        return ServingModel(model, description)

    def _best_for(self, image: str) -> ServingModel:
        trained = self.trained
        if self.choice == NO_MODEL:
            return ServingModel(None, "No model")
        if isinstance(self.choice, Path):
            return ServingModel(self._model_from_file, f"Model: {self.choice.name}")
        if self.choice == STARTER or self._starter_is_best():
            return ServingModel(locate.starter_model(), STARTER_DESCRIPTION)
        if trained is None:
            reason = "No model yet" if self.has_labels() else "Label one image to get a model"
            return ServingModel(None, reason)
        # The full model knows an added landmark best, and cannot repeat a label that is not there.
        if image not in trained.fold_of or lacking_added(self._workspace, image):
            labels = counted(trained.full.instances, "label")
            return ServingModel(trained.full, f"{LEARNED_DESCRIPTION} {labels}")
        fold_model = trained.folds[trained.fold_of[image]]
        if fold_model is None:
            return ServingModel(None, "Label another image to get a model for this one")
        labels = counted(fold_model.instances, "label")
        return ServingModel(fold_model, f"{LEARNED_DESCRIPTION} {labels} of other images")

    def _starter_is_best(self) -> bool:
        scheme = self._workspace.scheme
        if not starter_serves(scheme):
            return False
        if self.trained is None:
            return True
        adopted = self._workspace.marks(MarkKind.SETTINGS)
        if any(needs_training(setting) for setting in adopted):
            return False
        is_derived = bool(starter_recipes(builtin_scheme(STARTER_SCHEME), scheme))
        enough = MIN_IMAGES_TO_BEAT_RECIPES if is_derived else MIN_IMAGES_TO_BEAT_STARTER
        return len(self.trained.fold_of) < enough

    def _with_adopted_settings(self, model: Model) -> Model:
        """Apply the adopted settings that need no training. They hold at once, for any model."""
        settings = locating_settings(self._workspace, model)
        if settings == model.settings:
            return model
        # Callers tell models apart by identity, so the same request must give the same object.
        adjusted = self._adjusted.get((model, settings)) or model.with_settings(settings)
        recent = list(self._adjusted.items())[-(_MAX_ADJUSTED_MODELS - 1) :]
        self._adjusted = dict(recent) | {(model, settings): adjusted}
        return adjusted
