"""Labelling from nothing: the scheme, the next image to label, and proposals for the whole set."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from landmark_studio.assist.learning import Assessment, assess, propose_all
from landmark_studio.assist.training import TrainedModels
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.session.session import Notice
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.labels import Instances, Scheme
from landmark_studio.support.wording import counted
from landmark_studio.workspace.address import WorkspaceAddress

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


class Labelling(QObject):
    """Assesses each new model, but only once the user has shown an interest in labelling."""

    assessed = Signal()

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._bench, self._session, self._workspace = bench, bench.session, bench.session.workspace
        self.history: dict[int, Assessment] = {}  # by number of labelled images
        self.latest: Assessment | None = None
        self._is_wanted = False
        self._assessed: TrainedModels | None = None
        self._assessing: Job | None = None
        self._proposing: Job | None = None
        self._offered: set[str] = set()
        bench.commands.add(
            [
                Command("scheme", "Edit#scheme", "Landmark Scheme…", self._choose_scheme),
                Command(
                    "suggest",
                    "Go#image",
                    "Most Informative Unlabelled Image",
                    self._suggest,
                    ("G",),
                ),
                Command(
                    "propose-all",
                    "Model#start",
                    "Propose for All Unlabelled Images",
                    self._propose_all,
                    (),
                    self._can_propose,
                ),
            ]
        )
        self._session.prediction_changed.connect(self._assess)
        if not self._session.predictor.models.has_labels():
            self._greet()

    def watch(self) -> None:
        self._is_wanted = True
        self._assess()

    def _greet(self) -> None:
        self._is_wanted = True
        if self._workspace.options.scheme is None:
            text = "No labels yet. Faces get the starter's points; other objects need a scheme."
            self._session.noticed.emit(
                Notice(text, "offer", ("Choose a Scheme…", self._choose_scheme))
            )

    def _choose_scheme(self) -> None:
        from landmark_studio.gui.features.labelling.scheme_dialog import SchemeDialog

        def use(scheme: Scheme) -> None:
            self._workspace.set_scheme(scheme)
            QTimer.singleShot(0, self._bench, partial(self._bench.reopen, self._workspace.path))

        is_own = self._session.predictor.models.has_labels() or self._workspace.options.scheme
        SchemeDialog(self._session.scheme if is_own else None, use, self._bench).open()

    def _assess(self) -> None:
        predictor = self._session.predictor
        if (trained := predictor.models.trained) is None or trained is self._assessed:
            return
        if self._assessing or not (
            self._is_wanted and predictor.is_up_to_date and trained.has_folds
        ):
            return

        def done(assessment: Assessment) -> None:
            self.latest = self.history[assessment.labelled] = assessment
            self._bench.images.offer_ranking("Model's doubt", assessment.doubt)
            self._session.predictor.accuracy = describe_error(assessment)
            self.assessed.emit()

        def ended() -> None:
            self._assessing = None
            self._assess()

        self._assessed, reference = trained, WorkspaceAddress.to(self._workspace)
        self._assessing = self._session.jobs.start(
            "Assessing the model", assess, reference, trained, done=done, ended=ended
        )

    def _suggest(self) -> None:
        """Never waits for a model: the last assessment serves, or else the order of the list."""
        self.watch()
        session = self._session
        self._offered.add(session.image)
        doubt = self.latest.doubt if self.latest else {}
        order = [*sorted(doubt, key=lambda image: -doubt[image]), *session.order]
        waiting = (image for image in order if not self._workspace.has_labels(image))
        if (
            image := next((image for image in waiting if image not in self._offered), None)
        ) is not None:
            session.show(image)
        else:
            self._offered.clear()
            session.tell("Every image without labels has been offered.")

    def _can_propose(self) -> bool:
        prediction = self._session.prediction
        return self._proposing is None and bool(
            self._session.predictor.models.trained or (prediction and prediction.model)
        )

    def _propose_all(self) -> None:
        session, count = self._session, 0
        model, _ = session.predictor.models.for_image("")  # as for an image that no model has seen

        def keep(batch: Mapping[str, Instances]) -> None:
            nonlocal count
            wanted = {image: session.rejections.others(image, batch[image]) for image in batch}
            self._workspace.propose(wanted)
            for image, proposals in wanted.items():  # an image labelled meanwhile gets none
                keys = {one.key for one in self._workspace.instances(image)}
                count += any(one.key in keys for one in proposals)

        def ended() -> None:
            self._proposing = None
            session.reload_labels(())
            session.tell(
                f"{counted(count, 'image')} got proposals. They stay unconfirmed, and out of the "
                f"label files, until {key_of('accept')} accepts them."
            )

        self._proposing = session.jobs.start(
            "Proposing labels",
            propose_all,
            WorkspaceAddress.to(self._workspace),
            model,
            item=keep,
            ended=ended,
        )


def describe_error(assessment: Assessment) -> str:
    if assessment.pixels is None or assessment.share is None:
        return ""
    return f"error {assessment.pixels:.1f} px" + f", {assessment.missed} missed" * bool(
        assessment.missed
    )
