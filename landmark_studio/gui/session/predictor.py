"""The models of a session: keeping them trained, and running them on the images in view."""

import time
from collections.abc import Callable, Collection, Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from landmark_studio.assist.added_landmarks import lacking_added, results_for
from landmark_studio.assist.model_choice import ModelChoice, ModelChooser
from landmark_studio.assist.model_training import TrainedModels, cached_models, train_models
from landmark_studio.assist.waiting_boxes import joined, results_in_boxes
from landmark_studio.gui.session.image_cache import ImageCache
from landmark_studio.gui.session.jobs import Job, JobRunner
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import METHODS
from landmark_studio.locate.backbone import weights
from landmark_studio.locate.trace import Result
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.boxes import waiting_boxes

if TYPE_CHECKING:
    from landmark_studio.locate import Model

PREVIEW_SECONDS = 0.2  # between two previews, while the objects of a crowd come in

# Training starts a moment after an edit. If the last training was slow, it waits longer still,
# so that a large set does not keep the machine busy all the time. With few labels it never does:
# each one makes the next proposals better.
TRAINING_DELAY_SECONDS = 0.5
QUICK_TRAINING_SECONDS = 8
DELAY_PER_SLOW_SECOND = 3
FEW_LABELS = 60

type ManualStart = Callable[..., Result]
"""`Model.refine` or `Model.locate_in`, with the user's points or box filled in."""


class Predictor(QObject):
    """Trains models from the labels in the background, and predicts for the images in view."""

    updated = Signal()  # a prediction or a model has arrived, or a training has ended
    weights_needed = Signal()  # `waiting_model` has been set

    def __init__(
        self, workspace: Workspace, jobs: JobRunner, images: ImageCache, choice: ModelChoice
    ) -> None:
        super().__init__()
        self.models = ModelChooser(workspace)
        self.waiting_model: Path | None = None  # chosen, but it needs the pretrained features
        self._choose(choice)
        self.accuracy = ""  # a phrase on the learned models' error, once that has been measured
        self._workspace = workspace
        self._jobs = jobs
        self._images = images
        self._wanted_images: Sequence[str] = ()
        self._wanted_methods: frozenset[str] = frozenset()
        self._manual_starts: dict[str, list[ManualStart]] = {}  # by image
        self._predictions = Prefetcher[str, Prediction](
            self._predict, lambda image: self.updated.emit(), threads=1, spare=2
        )
        self._training: Job | None = None
        self._must_train_again = False  # the labels changed while a training ran
        self._is_restarting = False  # the running training was cancelled to make way for a new one
        self._last_training_seconds = 0.0
        self._cached_at: int | None = None  # the revision of the labels in `load_cached_models`
        self._training_timer = QTimer(self, singleShot=True)
        self._training_timer.timeout.connect(self.train)

    def close(self) -> None:
        self._training_timer.stop()
        self._predictions.close()

    @property
    def is_training(self) -> bool:
        return self._training is not None

    @property
    def is_up_to_date(self) -> bool:
        """Whether no training is running or due."""
        return not (self.is_training or self._training_timer.isActive())

    @property
    def is_settled(self) -> bool:
        """Whether the models are up to date and all wanted predictions have arrived."""
        return self.is_up_to_date and self._predictions.is_idle

    # Predicting

    @property
    def model_for_new_images(self) -> Model | None:
        """The model that serves an image on which none was trained."""
        return self.models.for_image("").model

    def get(self, image: str) -> Prediction | None:
        """Return the prediction for an image, or None if it has not arrived."""
        value = self._predictions.get(image)
        if isinstance(value, StudioError):
            return Prediction(self._workspace.source, about=str(value))
        return value

    def want(self, images: Sequence[str], layers: Collection[str]) -> None:
        """Predict for these images, with every method that is among `layers`."""
        self._wanted_images = images
        methods = set(layers) & set(METHODS)
        if not self._wanted_methods.issuperset(methods):
            self._wanted_methods = self._wanted_methods.union(methods)
            self._predictions.forget()
        self._predictions.want(images)

    def add_manual_start(self, image: str, start: ManualStart) -> None:
        """From now on, also run the model from a place that the user gave in this image."""
        self._manual_starts.setdefault(image, []).append(start)
        self.refresh()

    def refresh(self) -> None:
        """Drop all predictions and make them again."""
        self._predictions.forget()
        self._predictions.want(self._wanted_images)
        self.updated.emit()

    def _predict(self, image: str) -> Generator[Prediction, None, Prediction]:
        """Yield previews while objects are found, and return the whole. This runs on a thread."""
        source = self._workspace.source
        model, about = self.models.for_image(image)
        if model is None:
            return Prediction(source, about=about)
        wanted = self._wanted_methods | {model.default_method}
        methods = [method for method in model.methods if method in wanted]
        pixels = self._images.load(image).pixels
        results = []
        next_preview = 0.0
        for result in model.locate_each(pixels, methods, trace=True):
            results.append(result)
            if time.monotonic() > next_preview and image not in self._manual_starts:
                yield Prediction(source, model, about, tuple(results), is_preview=True)
                next_preview = time.monotonic() + PREVIEW_SECONDS
        started = None
        for start in self._manual_starts.get(image, ()):
            try:
                started = start(model, pixels, methods=methods, trace=True)
            except StudioError:  # it starts from points that this model has not learned
                started = None
            else:
                results = _with_result(results, started, model.default_method)
        if model.scheme.names == source.scheme.names:
            labels = lacking_added(self._workspace, image)
            own = results_for(model, pixels, results, labels, methods=methods, trace=True)
            results += [new for new in own if new and all(new is not old for old in results)]
        in_boxes = {}
        if boxes := waiting_boxes(self._workspace, image):
            instances = self._workspace.instances(image)
            in_boxes = results_in_boxes(
                model, pixels, results, instances, boxes, methods=methods, trace=True
            )
            results = joined(results, in_boxes)
        return Prediction(source, model, about, results, started_by_hand=started, in_boxes=in_boxes)

    # Training

    def use(self, choice: ModelChoice) -> None:
        """Switch to a model file, to the starter model, or with None to the learned models."""
        self._choose(choice)
        if self.waiting_model is not None:
            self.weights_needed.emit()
            return
        self._manual_starts.clear()
        self.train()
        self.refresh()

    def _choose(self, choice: ModelChoice) -> None:
        self.waiting_model = None
        try:
            self.models.choose(choice)
        except StudioError as error:
            if not isinstance(choice, Path) or weights.COMMAND not in str(error):
                raise
            self.waiting_model = choice

    def load_cached_models(self) -> None:
        """Take any cached models now. That blocks, but spares starting a process."""
        if self.models.needs_training() and (cached := cached_models(self._workspace)):
            self._cached_at = self._workspace.revision
            self._adopt(cached)

    def train_soon(self) -> None:
        """Schedule a training, because the labels or the settings have changed."""
        self._must_train_again = True
        if self.is_up_to_date:
            slow_seconds = max(0, self._last_training_seconds - QUICK_TRAINING_SECONDS)
            if self.models.trained and self.models.trained.full.instances <= FEW_LABELS:
                slow_seconds = 0
            delay = TRAINING_DELAY_SECONDS + DELAY_PER_SLOW_SECOND * slow_seconds
            self._training_timer.start(round(1000 * delay))

    def train(self) -> None:
        """Start a training now if one is needed, or after the one that is running."""
        self._training_timer.stop()
        self._must_train_again = self.is_training
        is_cached = self._cached_at == self._workspace.revision
        if self.is_training or is_cached or not self.models.needs_training():
            return
        start_time = time.monotonic()

        def ended() -> None:
            self._training = None
            self._last_training_seconds = time.monotonic() - start_time
            if self._is_restarting:
                self._is_restarting = False
                self.train()
            elif self._must_train_again:
                self.train_soon()
            self.updated.emit()

        address = WorkspaceAddress.to(self._workspace)
        self._training = self._jobs.start(
            "Learning from the labels",
            train_models,
            address,
            item=self._adopt,
            ended=ended,
            is_routine=True,
        )

    def restart_training(self) -> None:
        """Start a training now, and give up the one that is running."""
        if self._training is None:
            self.train()
        else:
            self._is_restarting = True
            self._training.cancel()

    def _adopt(self, trained: TrainedModels | None) -> None:
        older = self.models.trained
        if trained and older and not trained.has_folds:
            trained = trained.with_folds_of(older)  # until the new folds have been trained too
        self.models.trained = trained
        self.refresh()


def _with_result(results: list[Result], new: Result, method: str) -> list[Result]:
    """Return the results with `new` at their end, and without any other of the same object."""
    shapes = [result.shapes[method] for result in results]
    (same,) = match_shapes([new.shapes[method]], shapes)
    others = [result for index, result in enumerate(results) if index != same]
    return [*others, new]
