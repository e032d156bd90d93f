"""Keeps the window's models trained, and runs them on the images in view."""

import time
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import replace

from PySide6.QtCore import QTimer

from landmark_studio.assist.models import ModelChoice, ModelChooser
from landmark_studio.assist.training import TrainedModels, train_models
from landmark_studio.gui.session.jobs import Job, Jobs
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import METHODS
from landmark_studio.locate.trace import Result
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress

PREVIEW_SECONDS = 0.2  # between two, as the objects of a crowd come in
SETTLE_SECONDS = 0.5  # after an edit, before the models learn from it
QUICK_SECONDS = 8  # of a training
SPARE_TIME = 3  # seconds more to wait for each that the last training took beyond those


class Predictor:
    """`ready` is called on the UI thread whenever a prediction or a model has arrived."""

    def __init__(
        self,
        workspace: Workspace,
        jobs: Jobs,
        choice: ModelChoice,
        pixels: Callable[[str], Pixels],
        ready: Callable[[], None],
    ) -> None:
        self.models = ModelChooser(workspace, choice)
        self._workspace, self._jobs, self._pixels, self._ready = workspace, jobs, pixels, ready
        self.accuracy = ""  # of the learned models, once someone has measured it
        self._images: Sequence[str] = ()
        self._methods: frozenset[str] = frozenset()
        self._starts: dict[str, list[Callable[..., Result]]] = {}
        self._predictions = Prefetcher[str, Prediction](
            self._predict, lambda image: ready(), threads=1, spare=2
        )
        self._training: Job | None = None
        self._is_stale, self._last_seconds = False, 0.0
        self._timer = QTimer(singleShot=True)
        self._timer.timeout.connect(self.train)

    def close(self) -> None:
        self._timer.stop()
        self._predictions.close()

    @property
    def is_training(self) -> bool:
        return self._training is not None

    @property
    def is_up_to_date(self) -> bool:
        return not (self.is_training or self._timer.isActive())

    @property
    def is_settled(self) -> bool:
        return self.is_up_to_date and self._predictions.is_idle

    def get(self, image: str) -> Prediction | None:
        value = self._predictions.get(image)
        if isinstance(value, StudioError):
            return Prediction(self._workspace.scheme, about=str(value))
        return value

    def want(self, images: Sequence[str], methods: Collection[str]) -> None:
        """Names that are not methods are passed over."""
        self._images, methods = images, set(methods) & set(METHODS)
        if not self._methods.issuperset(methods):
            self._methods = self._methods.union(methods)
            self._predictions.forget()
        self._predictions.want(images)

    def start_from(self, image: str, start: Callable[..., Result]) -> None:
        """Also run `start`, a `Model` method with the place filled in, on this image."""
        self._starts.setdefault(image, []).append(start)
        self.refresh()

    def refresh(self) -> None:
        self._predictions.forget()
        self._predictions.want(self._images)
        self._ready()

    def use(self, choice: ModelChoice) -> None:
        self.models.choose(choice)
        self._starts.clear()
        self.train()
        self.refresh()

    def labels_changed(self) -> None:
        """Train again soon. Large sets wait longer, so that training does not hog the machine."""
        self._is_stale = True
        if not self.is_training and not self._timer.isActive():
            spare = SPARE_TIME * max(0, self._last_seconds - QUICK_SECONDS)
            self._timer.start(round(1000 * (SETTLE_SECONDS + spare)))

    def train(self) -> None:
        self._timer.stop()
        self._is_stale = self.is_training
        if self.is_training or not self.models.needs_training():
            return
        started = time.monotonic()

        def ended() -> None:
            seconds = time.monotonic() - started
            self._training, self._last_seconds = None, seconds
            if self._is_stale:
                self.labels_changed()
            self._ready()

        self._training = self._jobs.start(
            "Learning from the labels",
            train_models,
            WorkspaceAddress.to(self._workspace),
            item=self._adopt,
            ended=ended,
        )

    def _adopt(self, trained: TrainedModels | None) -> None:
        if trained and not trained.has_folds and (older := self.models.trained):
            trained = trained.with_folds_of(older)
        self.models.trained = trained
        self.refresh()

    def _predict(self, image: str) -> Generator[Prediction, None, Prediction]:
        model, about = self.models.for_image(image)
        prediction = Prediction(self._workspace.scheme, model, about)
        if model is None:
            return prediction
        wanted = self._methods | {model.default_method}
        methods = [method for method in model.methods if method in wanted]
        pixels = self._pixels(image)
        results, due = [], 0.0
        for result in model.locate_each(pixels, methods, trace=True):
            results.append(result)
            if time.monotonic() > due and image not in self._starts:
                yield replace(prediction, results=tuple(results), is_preview=True)
                due = time.monotonic() + PREVIEW_SECONDS
        started = None
        for start in self._starts.get(image, ()):
            try:
                started = result = start(model, pixels, methods=methods, trace=True)
            except StudioError:  # from points that this model has not learned
                started = None
                continue
            shapes = [other.shapes[model.default_method] for other in results]
            (same,) = match_shapes([result.shapes[model.default_method]], shapes)
            results = [other for i, other in enumerate(results) if i != same] + [result]
        return replace(prediction, results=results, started=started)
