"""Offering the pretrained features when they would help, and getting them."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from landmark_studio.analysis.advice import NO_FACE, POOR_FIT
from landmark_studio.assist.model_choice import STARTER_DESCRIPTION
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask, choose_folder
from landmark_studio.gui.widgets.notices import Notice, NoticeButton, NoticeLevel
from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.locate.backbone import weights
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress

DECLINED = "declined_pretrained_features"  # the name of that preference
COST = f"{weights.MEGABYTES} MB from {weights.HOST}"
ABOUT = (
    "Pretrained features help a model with objects that bend, turn or are partly hidden. They are "
    "Meta's DINOv2 network (Apache 2.0 licence), and run on this computer.\n\n"
    f"The download is {COST}. Without a network, bring over {weights.FILE_NAME} of "
    f"{weights.REPOSITORY}, and choose its folder."
)


class PretrainedFeatures(QObject):
    """The command that gets the features, and the one offer of them. Nothing connects unasked."""

    changed = Signal()  # a download has begun or ended

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._page = context.page
        self._session = context.session
        self._predictor = context.session.predictor
        self._job: Job | None = None
        self._may_offer = not recall(DECLINED, False)
        title = "Get the Pretrained Features…"
        context.commands.add(
            [Command("download", "Model#train", title, self._ask, enabled=lambda: not self._job)]
        )
        self._session.viewer.prediction_changed.connect(self._offer_if_helpful)
        self._session.jobs.failed.connect(self._offer_if_needed)
        self._predictor.weights_needed.connect(self._offer_for_model_file)
        self._offer_for_model_file()

    @property
    def would_improve_fit(self) -> bool:
        """Whether the model of the labels fits poorly, and the features are yet to be fetched."""
        models = self._predictor.models
        is_poor = models.choice is None and models.trained and models.trained.full.wants_backbone
        return bool(is_poor) and self._job is None and weights.weights_file() is None

    def download(self, source: Path | None = None) -> None:
        """Get the features in the background, from the hub or a folder, and then use them."""
        if self._job is not None:
            return

        def failed(error: StudioError) -> None:
            self._session.messages.complain(str(error), NoticeButton("Try Again…", self._ask))

        def ended() -> None:
            self._job = None
            self.changed.emit()

        self._may_offer = False
        self._session.messages.withdraw_standing_offer()
        self._job = self._session.jobs.start(
            "Getting the pretrained features",
            partial(_download, source),
            done=self._use_features,
            failed=failed,
            ended=ended,
            own_process=False,  # it mostly waits
        )
        self.changed.emit()

    def _ask(self) -> None:
        title = "Get the pretrained features"
        from_folder = partial(choose_folder, self._page, title, self.download)
        text = ABOUT
        if weights.weights_file() is not None:
            text += "\n\nThey are here already, and will be replaced only if they are damaged."
        ask(self._page, title, text, {"Download": self.download, "From a Folder…": from_folder})

    def _use_features(self, _: Path) -> None:
        predictor = self._predictor
        self._session.messages.tell("The pretrained features are ready, and used where they help.")
        if predictor.waiting_model is not None:
            predictor.use(predictor.waiting_model)
        else:
            predictor.restart_training()
            predictor.refresh()

    def _offer_if_helpful(self) -> None:
        if not self._may_offer:
            return
        if self.would_improve_fit:
            reason = POOR_FIT
        elif self._starter_finds_no_face() and weights.weights_file() is None:
            reason = f"No face was found here. {NO_FACE}"
        else:
            return
        self._may_offer = False
        self._session.messages.post(
            Notice(
                f"{reason} Download them, {COST}?",
                NoticeLevel.OFFER,
                NoticeButton("Download", self.download),
                refusal=NoticeButton("No, Thanks", self._decline),
            )
        )

    def _starter_finds_no_face(self) -> bool:
        prediction = self._session.scene.prediction
        if prediction is None or prediction.about != STARTER_DESCRIPTION:
            return False
        return not prediction.results

    def _decline(self) -> None:
        remember(DECLINED, True)
        self._session.messages.tell("If you change your mind, they are in the Model menu.")

    def _offer_for_model_file(self) -> None:
        if path := self._predictor.waiting_model:
            self._may_offer = False
            self._session.messages.withdraw_standing_offer()
            self._session.messages.post(
                Notice(
                    f"{path.name} is not in use yet: it needs the pretrained features, {COST}.",
                    NoticeLevel.WARNING,
                    NoticeButton("Get Them…", self._ask),
                    refusal=NoticeButton("Close", lambda: None),  # other notices must not end it
                )
            )

    def _offer_if_needed(self, message: str) -> None:
        """Add a button to the error of a job that has loaded such a model file by itself."""
        if weights.COMMAND in message:
            self._session.messages.complain(message, NoticeButton("Get Them…", self._ask))


def _download(source: Path | None, progress: Progress) -> Path:
    def report(stage: str, done: int, total: int) -> None:
        progress(f"{done} of {total} megabytes" if total else "", done, total)

    return weights.download(report, source)
